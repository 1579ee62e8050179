//! Turns the paths on the command line into a list of files, each once, in a fixed order.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ignore::WalkBuilder;

use crate::base::files::relative_to;
use crate::front;
use crate::report::Message;

pub(super) struct Found {
    pub path: PathBuf,
    /// It was on the command line itself, and not only under a folder there.
    pub named: bool,
    /// Why it cannot be looked at.
    pub error: Option<Message>,
}

/// One of several parts of a set of files. A file's part depends on its path alone, not on the
/// other files.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shard {
    index: u64,
    count: u64,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        match text.split_once('/').map(|(part, count)| (part.parse::<u64>(), count.parse())) {
            Some((Ok(part), Ok(count))) if (1..=count).contains(&part) => {
                Ok(Shard { index: part - 1, count })
            }
            _ => Err("expected K/N, with K from 1 to N"),
        }
    }
}

impl Shard {
    pub fn holds(self, file: &Path) -> bool {
        let name = relative_to(&std::env::current_dir().unwrap_or_default(), file);
        let hash = blake3::hash(name.as_bytes());
        let number =
            hash.as_bytes()[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        number % self.count == self.index
    }
}

pub(super) fn discover(paths: &[PathBuf]) -> Vec<Found> {
    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut found = Vec::new();
    for path in paths {
        if path.is_dir() {
            found.append(&mut search(path));
        } else {
            found.push(Found { path: path.clone(), named: true, error: None });
        }
    }
    if found.len() > 1 {
        let named: HashSet<_> =
            found.iter().filter(|file| file.named).map(|file| identity(&file.path)).collect();
        let mut seen = HashSet::new();
        found.retain_mut(|file| {
            let identity = identity(&file.path);
            file.named = named.contains(&identity);
            seen.insert(identity)
        });
    }
    found
}

fn search(folder: &Path) -> Vec<Found> {
    // Outside a repository, the `.gitignore` files above the folder belong to something else.
    let in_repository =
        folder.canonicalize().is_ok_and(|path| path.ancestors().any(|up| up.join(".git").exists()));
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false)
        .git_ignore(true)
        .git_exclude(true)
        .parents(in_repository)
        .require_git(in_repository);
    walk.follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    let mut found = Vec::new();
    for entry in walk.build() {
        let (path, cause) = match &entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                (entry.path(), None)
            }
            Ok(_) => continue,
            Err(error) => match unreadable(error).zip(error.io_error()) {
                Some((path, cause)) => (path, Some(cause)),
                None => continue,
            },
        };
        if (front::for_path(path).is_some() && !front::is_header(path))
            || (cause.is_some() && path.is_dir())
        {
            let path = path
                .strip_prefix(".")
                .ok()
                .filter(|rest| rest.file_name().is_some())
                .unwrap_or(path);
            let error = cause.map(|cause| {
                Message::new(format!("cannot read {}: {}", path.display(), cause.kind()))
            });
            found.push(Found { path: path.to_owned(), named: false, error });
        }
    }
    if found.is_empty() {
        let error = Message::new(format!(
            "there are no {} files under {}",
            front::extensions_in_words(),
            folder.display()
        ));
        found.push(Found { path: folder.to_owned(), named: true, error: Some(error) });
    }
    found
}

/// The path that an error is about. A cycle of links has none, and loses no file.
fn unreadable(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => unreadable(err),
        _ => None,
    }
}
