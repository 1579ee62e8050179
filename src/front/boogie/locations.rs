//! Positions in the CUDA or OpenCL source of a `.gbpl` file, from the `.loc` file beside it.
//!
//! `{:sourceloc_num 3}` names a record of that file. A record is a call stack, innermost frame
//! first, and a frame has four fields: line, column, file and directory.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use rustc_hash::FxHashMap;

use super::Dialect;
use crate::base::limits::MAX_FILE_BYTES;
use crate::base::source::{FileId, SourceMap, Span};

const RECORD_END: char = '\x1d';
const FRAME_END: char = '\x1e';
const FIELD_END: char = '\x1f';
/// The most frames of one record that are read.
const MAX_FRAMES: usize = 64;
/// The most bytes that a span covers, and the most characters that a quotation has.
const MAX_EXTENT: usize = 200;

/// A record, without the frames whose files do not exist.
#[derive(Clone)]
pub(super) struct Position {
    pub span: Span,
    /// The calls that the compiler inlined on the way there, innermost first.
    pub calls: Rc<[Span]>,
}

/// Records are resolved, and source files read, only as they are asked for.
pub(super) struct Locations<'a> {
    sources: &'a mut SourceMap,
    folder: PathBuf,
    records: Vec<String>,
    resolved: FxHashMap<usize, Option<Position>>,
    /// By the text of the file and directory fields.
    files: FxHashMap<String, Option<FileId>>,
}

/// Adds a regular file to the map, unless it is there already.
pub(super) fn load(sources: &mut SourceMap, path: &Path) -> io::Result<FileId> {
    if let Some(known) = sources.find(path) {
        return Ok(known);
    }
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES as u64 {
        return Err(io::Error::other("it is not a regular file within the limit of 64 MB"));
    }
    Ok(sources.add(path, &fs::read(path)?))
}

impl<'a> Locations<'a> {
    pub fn beside(file: FileId, sources: &'a mut SourceMap, dialect: Dialect) -> Locations<'a> {
        let path = sources.file(file).path.clone();
        let mut records = Vec::new();
        if dialect == Dialect::Bugle
            && let Ok(table) = load(sources, &path.with_extension("loc"))
        {
            records
                .extend(sources.file(table).text.split_terminator(RECORD_END).map(str::to_owned));
        }
        let folder = path.parent().map(Path::to_owned).unwrap_or_default();
        Locations {
            sources,
            folder,
            records,
            resolved: FxHashMap::default(),
            files: FxHashMap::default(),
        }
    }

    /// `None` if there is no such record, or none of its files exists.
    pub fn position(&mut self, number: usize) -> Option<Position> {
        if let Some(known) = self.resolved.get(&number) {
            return known.clone();
        }
        let record = std::mem::take(self.records.get_mut(number)?);
        let frames = record.split_terminator(FRAME_END).take(MAX_FRAMES);
        let spans: Vec<Span> = frames.filter_map(|text| self.frame(text)).collect();
        let position =
            spans.split_first().map(|(&span, calls)| Position { span, calls: calls.into() });
        self.resolved.insert(number, position.clone());
        position
    }

    fn frame(&mut self, text: &str) -> Option<Span> {
        let mut fields = text.splitn(3, FIELD_END);
        let line: u32 = fields.next()?.trim().parse().ok()?;
        let column: usize = fields.next()?.parse().ok()?;
        let file = self.file(fields.next()?)?;
        let source = self.sources.file(file);
        let (line_start, line) = source.line(line)?;
        // Compilers count columns in bytes, and write 0 where they know none.
        let within = match column.checked_sub(1) {
            Some(bytes) if bytes < line.len() => line.floor_char_boundary(bytes),
            _ => line.len() - line.trim_start().len(),
        };
        let start = line_start + within as u32;
        Some(Span { file, start, end: start + extent(&source.text[start as usize..]) as u32 })
    }

    fn file(&mut self, fields: &str) -> Option<FileId> {
        if let Some(&known) = self.files.get(fields) {
            return known;
        }
        let mut parts = fields.split(FIELD_END);
        let (name, directory) = (parts.next()?, parts.next().unwrap_or(""));
        let relative = Path::new(directory).join(name);
        let relative: PathBuf =
            relative.components().filter(|part| *part != Component::CurDir).collect();
        let candidates = [self.folder.join(relative), self.folder.join(name)];
        let file = candidates.iter().find_map(|path| load(self.sources, path).ok());
        self.files.insert(fields.to_owned(), file);
        file
    }

    /// A span's text on one line, and where it is: `` `n > 0` (kernel.cu:3) ``.
    pub fn quote(&self, span: Span) -> String {
        self.sources.quote(span)
    }
}

/// The length of the piece of C that a text starts with: a name with its subscripts and arguments,
/// or else all up to the end of the enclosing expression or of the line.
fn extent(text: &str) -> usize {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (named, mut depth) = (text.starts_with(in_name), 0);
    let text = &text[..text.floor_char_boundary(MAX_EXTENT)];
    let ends = |c: char| match c {
        '(' | '[' => {
            depth += 1;
            false
        }
        ')' | ']' => {
            depth -= 1;
            depth < 0
        }
        _ if depth > 0 => false,
        _ if named => !in_name(c) && c != '.',
        _ => matches!(c, ';' | ',' | '{' | '\r' | '\n'),
    };
    let end = text.find(ends).or_else(|| text.find(['\r', '\n'])).unwrap_or(text.len());
    text[..end].trim_end().len()
}
