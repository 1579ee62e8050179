//! Finds a file through which a header can be compiled.

use std::path::{Path, PathBuf};

use super::files::{Files, absolute};
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};

/// How many folders up the search goes, how far down from each, and how many files it tries.
const MAX_LEVELS: usize = 3;
const MAX_DEPTH: usize = 2;
const MAX_CANDIDATES: usize = 200;

/// The `.cu` files near a header, the nearest first. The search stays inside a repository.
fn candidates(header: &Path) -> indexmap::IndexSet<PathBuf> {
    let mut found = indexmap::IndexSet::new();
    for folder in
        header.ancestors().skip(1).take(MAX_LEVELS).filter(|folder| folder.parent().is_some())
    {
        for depth in 1..=MAX_DEPTH {
            let walk = ignore::WalkBuilder::new(folder)
                .max_depth(Some(depth))
                .sort_by_file_name(Ord::cmp)
                .build();
            let paths = walk.flatten().map(ignore::DirEntry::into_path);
            found.extend(
                paths.filter(|path| {
                    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cu"))
                }),
            );
        }
        if found.len() >= MAX_CANDIDATES || folder.join(".git").exists() {
            break;
        }
    }
    found.truncate(MAX_CANDIDATES);
    found
}

/// Adds the nearest file that includes the header, directly or not.
pub(super) fn find(header: FileId, sources: &mut SourceMap, input: &Input) -> Option<FileId> {
    let shown = &sources.file(header).path;
    let real = shown.canonicalize().ok()?;
    let base = std::env::current_dir().ok().filter(|_| shown.is_relative());
    let folders: Vec<PathBuf> = input.include_dirs.iter().map(|folder| absolute(folder)).collect();
    candidates(&real).into_iter().filter(|path| path.is_file()).find_map(|path| {
        let (bytes, mut scratch) = (std::fs::read(&path).ok()?, SourceMap::default());
        let main = scratch.add(&path, &bytes);
        Files::scan(&mut scratch, main, &[], &folders, &|_| false).find(&real)?;
        Some(sources.add(
            base.as_ref().and_then(|base| path.strip_prefix(base).ok()).unwrap_or(&path),
            &bytes,
        ))
    })
}
