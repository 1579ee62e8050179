//! The user's files of one translation unit, by the paths that clang knows them by.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::search::{self, Search};
use crate::base::source::{FileId, SourceMap, Span};
use crate::front::c_tokens::{Kind, tokens};

/// Larger headers are left to clang alone.
const MAX_HEADER_BYTES: u64 = 64 << 20;

pub(super) struct Files<'a> {
    pub sources: &'a mut SourceMap,
    /// The absolute path of each file, the main one first.
    paths: IndexMap<FileId, PathBuf>,
    by_path: FxHashMap<PathBuf, FileId>,
    /// The files before this one were handed to us, so the disk may hold another text.
    first_read: FileId,
    /// Every name in an `#include`.
    pub included: IndexSet<String>,
    /// Those of them that none of the user's folders holds.
    pub not_local: IndexSet<String>,
    /// Those of the latter that were looked for in the repository, each with the likeliest files.
    candidates: IndexMap<String, Vec<PathBuf>>,
}

pub(super) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// The header that an `#include` or a `__has_include` names.
struct Header<'a> {
    name: &'a str,
    /// It is in quotes, so the folder of the file that names it is searched first.
    is_quoted: bool,
}

fn header(operand: &str) -> Option<Header<'_>> {
    if let Some(rest) = operand.strip_prefix('"') {
        return Some(Header { name: rest.split_once('"')?.0, is_quoted: true });
    }
    Some(Header { name: operand.strip_prefix('<')?.split_once('>')?.0, is_quoted: false })
}

fn includes(text: &str) -> impl Iterator<Item = Header<'_>> {
    let directives = tokens(text).filter_map(|token| token.directive());
    directives.filter(|it| it.name == "include").filter_map(|it| header(it.rest))
}

/// The headers that a text includes outside all conditionals.
pub(super) fn certain_includes(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    tokens(text).filter_map(|token| token.directive()).filter_map(move |it| {
        depth += i32::from(it.name.starts_with("if")) - i32::from(it.name == "endif");
        Some(header(it.rest).filter(|_| it.name == "include" && depth == 0)?.name)
    })
}

/// The headers whose absence a text asks about.
pub(super) fn tested_headers(text: &str) -> impl Iterator<Item = &str> {
    let directives = tokens(text).filter_map(|token| token.directive());
    let operands = directives.flat_map(|it| it.rest.split("__has_include").skip(1));
    operands.filter_map(|operand| Some(header(operand.trim_start_matches([' ', '(']))?.name))
}

impl<'a> Files<'a> {
    /// Reads all that `main` and the `forced` includes may include, whatever conditions they stand
    /// under. A header that is `replaced` is not looked for in the `folders`.
    pub fn scan(
        sources: &'a mut SourceMap,
        main: FileId,
        forced: &[PathBuf],
        folders: &[PathBuf],
        replaced: &dyn Fn(&str) -> bool,
    ) -> Self {
        let real = absolute(&sources.file(main).path);
        // Clang gets the main file through an overlay, so it can have a name that is safe to read
        // back in messages.
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let path =
            real.with_file_name(name.replace(|c: char| c.is_control() || "\\\":".contains(c), "_"));
        let mut files = Files {
            first_read: FileId(sources.files().len() as u32),
            sources,
            by_path: [(path.clone(), main), (real.canonicalize().unwrap_or(real), main)]
                .into_iter()
                .collect(),
            paths: [(main, path)].into(),
            included: IndexSet::new(),
            not_local: IndexSet::new(),
            candidates: IndexMap::new(),
        };
        for path in forced {
            files.read(path);
        }
        files.follow(0, folders, replaced);
        files
    }

    /// Reads what the files from the `next` on include.
    fn follow(&mut self, mut next: usize, folders: &[PathBuf], replaced: &dyn Fn(&str) -> bool) {
        while let Some((&file, path)) = self.paths.get_index(next) {
            let own_folder = path.parent().map(Path::to_owned);
            let text = self.text(file).to_owned();
            for Header { name, is_quoted } in includes(&text) {
                let own_folder = own_folder.iter().filter(|_| is_quoted);
                let mut search = own_folder.chain(folders.iter().filter(|_| !replaced(name)));
                if !search.any(|folder| self.read(&folder.join(name)).is_some()) {
                    self.not_local.insert(name.to_owned());
                }
                self.included.insert(name.to_owned());
            }
            next += 1;
        }
    }

    /// Looks in the repository for the headers that [`Files::scan`] did not find, and reads each
    /// that has one candidate.
    pub fn search(&mut self, folders: &[PathBuf], replaced: &dyn Fn(&str) -> bool) {
        let (search, mut next) = (Search::new(self.path(self.main())), 0);
        while let Some(name) = self.not_local.get_index(next).cloned() {
            next += 1;
            let is_quoted = self.is_quoted(&name);
            let is_tested = |file| tested_headers(self.text(file)).any(|it| it == name);
            if replaced(&name) || !search::applies(&name, is_quoted) || self.ids().any(is_tested) {
                continue;
            }
            let (candidates, known) = (search.candidates(&name, is_quoted), self.paths.len());
            if let [only] = &candidates[..] {
                self.read(only);
                self.follow(known, folders, replaced);
            }
            self.candidates.insert(name, candidates);
        }
    }

    pub fn is_quoted(&self, header: &str) -> bool {
        let quoted = format!("\"{header}\"");
        self.ids().any(|file| self.text(file).contains(&quoted))
    }

    /// The file that the search took for a header.
    pub fn found(&self, header: &str) -> Option<FileId> {
        if let [only] = &self.candidates.get(header)?[..] { self.find(only) } else { None }
    }

    /// The files among which the search could not choose.
    pub fn rivals(&self, header: &str) -> &[PathBuf] {
        self.candidates.get(header).filter(|all| all.len() > 1).map_or(&[], Vec::as_slice)
    }

    pub fn main(&self) -> FileId {
        *self.paths.keys().next().expect("the main file is always there")
    }

    pub fn ids(&self) -> impl Iterator<Item = FileId> + use<> {
        self.paths.keys().copied().collect::<Vec<_>>().into_iter()
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.paths[&file]
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.sources.file(file).text
    }

    /// Whether clang would read other bytes from the disk than we hold.
    pub fn may_differ_from_disk(&self, file: FileId) -> bool {
        let on_disk = || self.path(file).metadata().map(|metadata| metadata.len()).ok();
        file < self.first_read || on_disk() != Some(self.text(file).len() as u64)
    }

    /// The file at a path that clang printed, if it is one of the user's.
    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.by_path.get(path).or_else(|| self.by_path.get(&path.canonicalize().ok()?)).copied()
    }

    /// Adds a file, unless it is known.
    pub fn read(&mut self, path: &Path) -> Option<FileId> {
        if let Some(&file) = self.by_path.get(path) {
            return Some(file);
        }
        let real = path.canonicalize().ok()?;
        let file = match self.by_path.get(&real) {
            Some(&file) => file,
            None => self.given(&real).or_else(|| self.load(&real))?,
        };
        self.paths.entry(file).or_insert_with(|| absolute(path));
        self.by_path.extend([(real, file), (path.to_owned(), file)]);
        Some(file)
    }

    fn given(&self, real: &Path) -> Option<FileId> {
        let is_it = |&file: &FileId| {
            self.sources.file(file).path.canonicalize().is_ok_and(|path| path == real)
        };
        (0..self.first_read.0).map(FileId).find(is_it)
    }

    /// Reports name a header relative to the current folder if they name the main file so.
    fn load(&mut self, real: &Path) -> Option<FileId> {
        let metadata = real.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > MAX_HEADER_BYTES {
            return None;
        }
        let bytes = std::fs::read(real).ok()?;
        let base = std::env::current_dir()
            .ok()
            .filter(|_| self.sources.file(self.main()).path.is_relative());
        let shown = base.and_then(|base| real.strip_prefix(base).ok()).unwrap_or(real);
        Some(self.sources.add(shown, &bytes))
    }

    /// The token at a byte offset.
    pub fn span_at(&self, file: FileId, offset: usize) -> Span {
        let text = self.text(file);
        let start = text.floor_char_boundary(offset);
        let token = tokens(&text[start..]).next().filter(|token| token.start == 0);
        let length = token
            .map_or(0, |token| if token.kind == Kind::Directive { 1 } else { token.text.len() });
        Span { file, start: start as u32, end: (start + length) as u32 }
    }
}
