//! Looks in the repository for what its build gives the compiler: the headers that it finds through
//! `-I`, and the macros that it defines by `-D`.
//!
//! These are guesses, so a report lists each that was used. Clang is given such a header
//! after all its own folders, so it never hides a header of the user's or of the system.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;

use super::invoke::toolkit;
use super::recovery;

/// How many folders up the search goes. It stops sooner at the root of a repository.
const MAX_LEVELS: usize = 4;

/// The most subfolders of one folder that are looked into.
const MAX_SUBFOLDERS: usize = 4096;

const BUILD_FILES: [&str; 5] =
    ["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "setup.py"];

/// What a folder of headers is usually called.
const USUAL_NAMES: [&str; 2] = ["include", "inc"];

/// The folders round one source file.
pub(super) struct Search {
    /// Its own folder and those above it, the nearest first.
    levels: Vec<PathBuf>,
}

/// Whether a header is worth looking for: it is neither the system's nor a well-known library's.
pub(super) fn applies(name: &str, is_quoted: bool) -> bool {
    let descends = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    descends
        && name.contains('.')
        && !recovery::is_of_library(name, is_quoted)
        && !Path::new("/usr/include").join(name).exists()
        && !toolkit::has(name)
}

impl Search {
    pub fn new(main: &Path) -> Search {
        let real = main.canonicalize().unwrap_or_else(|_| main.to_owned());
        let (temporary, home) = (std::env::temp_dir(), std::env::home_dir());
        let mut levels = Vec::new();
        for folder in real.ancestors().skip(1).take(MAX_LEVELS) {
            // What lies side by side in these has nothing in common.
            if folder.components().count() < 3
                || folder == temporary
                || Some(folder) == home.as_deref()
            {
                break;
            }
            levels.push(folder.to_owned());
            if folder.join(".git").exists() {
                break;
            }
        }
        Search { levels }
    }

    /// The likeliest files for a header, no two of them alike. Only one in quotes is looked for in
    /// folders that neither their name nor a build file points to.
    pub fn candidates(&self, name: &str, is_quoted: bool) -> Vec<PathBuf> {
        let others = self.levels.iter().filter(|_| is_quoted).map(|level| subfolders(level));
        for folders in self.likely_folders().chain(others) {
            let (mut texts, mut found) = (IndexSet::new(), Vec::new());
            for path in folders.iter().map(|folder| folder.join(name)).filter(|it| it.is_file()) {
                if std::fs::read(&path).is_ok_and(|text| texts.insert(text)) {
                    found.push(path.canonicalize().unwrap_or(path));
                }
            }
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// For the cache: where a header that is not in quotes is looked for.
    pub fn places(&self, name: &str) -> Vec<PathBuf> {
        self.likely_folders().flatten().map(|folder| folder.join(name)).collect()
    }

    /// Where a build file may be, the nearest first.
    pub fn build_files(&self) -> impl Iterator<Item = PathBuf> {
        self.levels.iter().flat_map(|level| BUILD_FILES.map(|file| level.join(file)))
    }

    /// The macros that the nearest makefile defines, as `NAME` or `NAME=VALUE`.
    pub fn macros(&self) -> Vec<String> {
        let is_makefile = |path: &PathBuf| path.extension().is_none() && path.is_file();
        let text = self.build_files().find(is_makefile).map(std::fs::read_to_string);
        let text = text.and_then(Result::ok).unwrap_or_default();
        plain_macros(&text).into_iter().map(str::to_owned).collect()
    }

    /// In groups that are equally likely, the likeliest first.
    fn likely_folders(&self) -> impl Iterator<Item = Vec<PathBuf>> {
        self.levels.iter().flat_map(|level| [named_by_build(level), with_usual_names(level)])
    }
}

fn with_usual_names(folder: &Path) -> Vec<PathBuf> {
    let mut all = vec![folder.to_owned()];
    all.extend(USUAL_NAMES.map(|name| folder.join(name)));
    all
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut all: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    all.sort();
    all.iter().take(MAX_SUBFOLDERS).flat_map(|path| with_usual_names(path)).collect()
}

/// The folders that a folder's build files may name. They are never run.
fn named_by_build(folder: &Path) -> Vec<PathBuf> {
    let mut found = IndexSet::new();
    for path in BUILD_FILES.iter().map(|file| folder.join(file)).filter(|path| path.is_file()) {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        found.extend(relative_paths(&text).map(|path| folder.join(path)));
    }
    found.into_iter().collect()
}

/// The words that look like paths, with no `-I`. A variable at the start of one, as in
/// `${CMAKE_CURRENT_SOURCE_DIR}/../common`, is taken for the folder of the build file.
fn relative_paths(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.split('#').next());
    let words =
        lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"',=".contains(c)));
    words.filter_map(|word| {
        let (word, flag) = (word.trim_end_matches([')', ']']), word.strip_prefix("-I"));
        let word = if flag.is_some() { &word[2..] } else { word };
        let path = match word.rsplit_once(['}', ')']) {
            Some((_, rest)) => rest.strip_prefix('/')?,
            None => word.rsplit(['(', '[']).next()?,
        };
        let is_relative = !path.is_empty() && !path.starts_with('/');
        ((flag.is_some() || word.contains('/')) && is_relative).then_some(path)
    })
}

/// The `-D` flags of a makefile that stand under no condition, and that give a name one plain value.
fn plain_macros(makefile: &str) -> Vec<&str> {
    let (mut found, mut depth) = (IndexSet::new(), 0_usize);
    for line in makefile.lines().filter_map(|line| line.split('#').next()) {
        match line.trim_start().split([' ', '\t', '(']).next() {
            Some("ifeq" | "ifneq" | "ifdef" | "ifndef") => depth += 1,
            Some("endif") => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            _ => found.extend(line.split_whitespace().filter_map(defined_by)),
        }
    }
    let is_plain = |flag: &str| {
        flag.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && flag.chars().all(|c| c.is_ascii_alphanumeric() || "_=.-".contains(c))
    };
    let is_alone = |flag| found.iter().filter(|it| macro_name(it) == macro_name(flag)).count() == 1;
    found.iter().copied().filter(|flag| is_plain(flag) && is_alone(flag)).collect()
}

/// The first flag of a variable may follow its `=` with no space.
fn defined_by(word: &str) -> Option<&str> {
    word.strip_prefix("-D").or_else(|| word.split_once('=')?.1.strip_prefix("-D"))
}

pub(super) fn macro_name(definition: &str) -> &str {
    definition.split_once('=').map_or(definition, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_macros_with_one_certain_value_are_taken() {
        let text = "F = -DA -DB=2 -DC=$(C) -DE=1 # -DG\nifeq ($(X),1)\n F += -DH\nendif\nx: ; cc -DE=2 -DA";
        assert_eq!(plain_macros(text), ["A", "B=2"]);
        assert_eq!(plain_macros("F=-DA=1 -DB=1\nG+=-DB=2"), ["A=1"]);
    }

    #[test]
    fn build_files_name_folders_in_several_ways() {
        let text = "FLAGS := -O3 -I../a -Ib -I /usr/c # -Id\n\
                    include_directories(${CMAKE_SOURCE_DIR}/../e ../f)\nX=-I$(ROOT)/g ['h/i']";
        assert_eq!(Vec::from_iter(relative_paths(text)), ["../a", "b", "../e", "../f", "g", "h/i"]);
    }
}
