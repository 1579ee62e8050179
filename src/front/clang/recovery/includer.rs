//! Finds a file through which a header can be compiled, or a `.cu` file that serves as one.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::front::c_tokens::{tokens, words};
use crate::front::clang::files::{Files, absolute};
use crate::front::has_extension;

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
                if is_source(entry.path()) {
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

/// The `.cu` files in a source file's folder and the one above whose `#include` lines name it, or
/// all of them if a header there does. A file with a `main` is a program, whoever includes it.
pub(crate) fn includers_of_source(source: &Path, text: &str) -> IndexSet<PathBuf> {
    let mut found = IndexSet::new();
    let Ok(real) = source.canonicalize() else { return found };
    if !is_source(&real) || words(text).any(|word| word == "main") {
        return found;
    }
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    let ends = [format!("{name}\""), format!("{name}>")];
    let names_it = |path: &PathBuf| {
        let bytes =
            if path.is_file() { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
        let text = String::from_utf8_lossy(&bytes);
        let has_name = |text: &str| ends.iter().any(|end| text.contains(end));
        has_name(&text) && tokens(&text).any(|it| it.directive().is_some() && has_name(it.text))
    };
    for folder in real.ancestors().skip(1).take(2) {
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<PathBuf> = entries.filter(|it| *it != real).collect();
        paths.sort();
        let is_header = |it: &&PathBuf| {
            it.extension().is_some_and(|it| ["h", "hpp", "cuh"].iter().any(|own| it == *own))
        };
        let is_in_header = paths.iter().filter(is_header).take(MAX_CANDIDATES).any(names_it);
        let sources = paths.into_iter().filter(|it| is_source(it)).take(MAX_CANDIDATES);
        found.extend(sources.filter(|it| is_in_header || names_it(it)));
        if folder.join(".git").exists() {
            break;
        }
    }
    found
}

fn is_source(path: &Path) -> bool {
    has_extension(path, &["cu", "hip"])
}

/// The files nearby that include a header, directly or not.
pub(crate) struct Includers {
    pub nearest: FileId,
    /// The words of all that only the others read.
    pub other_words: FxHashSet<String>,
}

/// The nearest `.cu` file that includes a header of any extension, directly or not.
pub(crate) fn nearest_includer(header: &Path, input: &Input) -> Option<PathBuf> {
    let real = header.canonicalize().ok()?;
    let folders: Vec<PathBuf> = input.include_dirs.iter().map(|folder| absolute(folder)).collect();
    candidates(&real).into_iter().filter(|path| path.is_file()).find(|path| {
        let mut trial = SourceMap::default();
        let main = trial.add(path, &std::fs::read(path).unwrap_or_default());
        Files::scan(&mut trial, main, &[], &folders, &|_| false).find(&real).is_some()
    })
}

/// Adds the nearest to `sources`.
pub(crate) fn find(header: FileId, sources: &mut SourceMap, input: &Input) -> Option<Includers> {
    let shown = &sources.file(header).path;
    let real = shown.canonicalize().ok()?;
    let base = std::env::current_dir().ok().filter(|_| shown.is_relative());
    let folders: Vec<PathBuf> = input.include_dirs.iter().map(|folder| absolute(folder)).collect();
    let (mut found, mut seen) = (None::<Includers>, FxHashSet::default());
    let near = if crate::front::is_header(shown) {
        candidates(&real)
    } else {
        includers_of_source(&real, &sources.file(header).text)
    };
    for path in near.into_iter().filter(|path| path.is_file()) {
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
