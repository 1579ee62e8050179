//! Finds where the files went that a baseline names and the disk no longer has.
//!
//! The answer comes from the baseline and the tree, never from the files that a run happens to check.
//! So all shards, the editor and a run on one file agree on it. Each file that is gone has one
//! successor at most, so a copy of that successor inherits nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;

use super::record::Record;
use super::statements;
use crate::base::files;
use crate::base::text::template_name;
use crate::front::{self, c_tokens};

/// Records by the path of their file.
pub(super) type ByFile = BTreeMap<String, Vec<Record>>;

/// A file that has no records of its own.
struct Candidate {
    path: String,
    text: String,
    statements: String,
}

/// The files that have records and no longer exist.
pub(super) fn gone<'a>(folder: &Path, by_file: &'a ByFile) -> impl Iterator<Item = &'a String> {
    by_file.keys().filter(move |file| !folder.join(file).exists())
}

/// Whether a file could be the successor of one that is gone. This reads no other file.
pub(super) fn may_be_successor(folder: &Path, by_file: &ByFile, file: &str) -> bool {
    let gone: Vec<&String> = gone(folder, by_file).collect();
    let candidate = (!gone.is_empty()).then(|| Candidate::read(folder, file.to_owned())).flatten();
    candidate.is_some_and(|it| gone.iter().any(|&old| it.likeness(old, &by_file[old]).is_some()))
}

/// The old path of each file that has moved, by its new one.
pub(super) fn find(folder: &Path, by_file: &ByFile) -> BTreeMap<String, String> {
    let gone: Vec<&String> = gone(folder, by_file).collect();
    let roots: BTreeSet<PathBuf> = gone.iter().filter_map(|old| search_root(folder, old)).collect();
    let extensions: HashSet<_> = gone.iter().map(|old| Path::new(old).extension()).collect();
    let is_source =
        |path: &PathBuf| front::for_path(path).is_some() || extensions.contains(&path.extension());
    let paths = roots.iter().flat_map(|root| files_under(root)).filter(is_source);
    let paths: BTreeSet<String> = paths.map(|path| files::relative_to(folder, &path)).collect();

    let mut pairs = Vec::new();
    for path in paths.into_iter().filter(|path| !by_file.contains_key(path)) {
        let Some(new) = Candidate::read(folder, path) else { continue };
        for &old in &gone {
            if let Some(likeness) = new.likeness(old, &by_file[old]) {
                let distance = strsim::levenshtein(old, &new.path);
                let rank = (Reverse(likeness), !have_one_name(old, &new.path), distance);
                pairs.push((rank, old, new.path.clone()));
            }
        }
    }
    pairs.sort();
    let (mut moves, mut placed) = (BTreeMap::new(), HashSet::new());
    for (_, old, new) in pairs {
        if !moves.contains_key(&new) && placed.insert(old) {
            moves.insert(new, old.clone());
        }
    }
    moves
}

/// The repository, or else the folder that holds both the baseline and the old path.
fn search_root(folder: &Path, old: &str) -> Option<PathBuf> {
    let mut parts = Path::new(old).components().peekable();
    let mut shared = folder;
    while parts.next_if_eq(&Component::ParentDir).is_some() {
        shared = shared.parent()?;
    }
    let own = shared.join(parts.collect::<PathBuf>());
    let repository = own.ancestors().find(|it| it.join(".git").exists());
    // Where only the root of the disk holds both, the search keeps to what is left of the old path.
    let mut choices = repository.into_iter().chain([shared]).chain(own.ancestors());
    choices.find(|it| it.parent().is_some() && it.is_dir()).map(Path::to_owned)
}

fn files_under(root: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false);
    let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    entries.filter(|it| it.file_type().is_some_and(|kind| kind.is_file())).map(|it| it.into_path())
}

fn have_one_name(a: &str, b: &str) -> bool {
    Path::new(a).file_name() == Path::new(b).file_name()
}

impl Candidate {
    fn read(folder: &Path, path: String) -> Option<Candidate> {
        let text = String::from_utf8_lossy(&files::read(&folder.join(&path)).ok()?).into_owned();
        Some(Candidate { path, statements: statements::of_text(&text).join("\n"), text })
    }

    /// The thousandths that it has of what the records mention. `None` if that is too little to
    /// take it for their file: a kernel's name alone will do only where there was no code to find.
    fn likeness(&self, old: &str, records: &[Record]) -> Option<usize> {
        let (mut points, mut is_plausible) = (0, false);
        for record in records {
            let mut code = record.code.iter().flat_map(|code| &code.statements).peekable();
            let is_blank = code.peek().is_none();
            let has_code = !is_blank && code.all(|it| self.statements.contains(it));
            let has_header = record.header.as_ref().is_some_and(|it| self.text.contains(it));
            let has_kernel = record.kernel.as_deref().is_some_and(|it| self.names(it));
            points += 2 * usize::from(has_code || has_header) + usize::from(has_kernel);
            is_plausible |= has_code || has_header;
            is_plausible |= has_kernel && (is_blank || have_one_name(old, &self.path));
        }
        // A header has the code of its includers' records, and is seldom checked itself.
        let [was_header, is_header] = [old, &self.path].map(|it| front::is_header(it.as_ref()));
        (is_plausible && was_header == is_header).then(|| 1000 * points / (3 * records.len()))
    }

    /// `title` is as `ns::scan<4> [small]`.
    fn names(&self, title: &str) -> bool {
        let name = template_name(title.split(" [").next().unwrap_or(title));
        let name = name.rsplit("::").next().unwrap_or(name);
        self.text.contains(name) && c_tokens::words(&self.statements).any(|word| word == name)
    }
}
