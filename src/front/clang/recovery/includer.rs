//! Finds a file through which a header can be compiled.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::front::c_tokens::words;
use crate::front::clang::files::{Files, absolute};

/// How many folders up the search goes.
const MAX_LEVELS: usize = 3;
/// How far down from each.
const MAX_DEPTH: usize = 2;
const MAX_CANDIDATES: usize = 200;

/// The `.cu` files near a header, the nearest first. The search stays inside a repository.
fn candidates(header: &Path) -> IndexSet<PathBuf> {
    let mut found = IndexSet::new();
    let folders = header.ancestors().skip(1).take(MAX_LEVELS);
    for folder in folders.filter(|folder| folder.parent().is_some()) {
        for depth in 1..=MAX_DEPTH {
            let mut walk = WalkBuilder::new(folder);
            for entry in walk.max_depth(Some(depth)).sort_by_file_name(Ord::cmp).build().flatten() {
                if entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("cu")) {
                    found.insert(entry.into_path());
                }
            }
        }
        if found.len() >= MAX_CANDIDATES || folder.join(".git").exists() {
            break;
        }
    }
    found.truncate(MAX_CANDIDATES);
    found
}

/// The files nearby that include a header, directly or not.
pub(crate) struct Includers {
    pub nearest: FileId,
    /// The words of all that only the others read.
    pub other_words: FxHashSet<String>,
}

/// Adds the nearest to `sources`.
pub(crate) fn find(header: FileId, sources: &mut SourceMap, input: &Input) -> Option<Includers> {
    let shown = &sources.file(header).path;
    let real = shown.canonicalize().ok()?;
    let base = std::env::current_dir().ok().filter(|_| shown.is_relative());
    let folders: Vec<PathBuf> = input.include_dirs.iter().map(|folder| absolute(folder)).collect();
    let (mut found, mut seen) = (None::<Includers>, FxHashSet::default());
    for path in candidates(&real).into_iter().filter(|path| path.is_file()) {
        let Ok(bytes) = std::fs::read(&path) else { continue };
        let mut trial = SourceMap::default();
        let main = trial.add(&path, &bytes);
        let files = Files::scan(&mut trial, main, &[], &folders, &|_| false);
        if files.find(&real).is_none() {
            continue;
        }
        for file in files.ids() {
            let is_new = seen.insert(files.path(file).canonicalize().ok());
            if is_new && let Some(found) = &mut found {
                found.other_words.extend(words(files.text(file)).map(str::to_owned));
            }
        }
        found.get_or_insert_with(|| {
            let relative = base.as_ref().and_then(|base| path.strip_prefix(base).ok());
            let nearest = sources.add(relative.unwrap_or(&path), &bytes);
            Includers { nearest, other_words: FxHashSet::default() }
        });
    }
    found
}
