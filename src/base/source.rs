//! Source texts, positions in them, and errors that point at them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const MAX_QUOTED_CHARACTERS: usize = 200;

/// A file in a [`SourceMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FileId(pub u32);

/// A range of bytes in one file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }
}

/// A line of a file. Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Line {
    pub file: FileId,
    pub number: u32,
}

/// A fault in the input, which makes it `rejected`. The first label is the primary one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Diagnostic {
    pub message: String,
    pub labels: Vec<(Span, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), labels: Vec::new(), help: None }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).label(span, "")
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }
}

/// One file's text, with no byte-order mark.
#[derive(Debug)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        })
    }

    /// The line and column of a byte offset. Both count characters from 1.
    pub fn line_column(&self, offset: u32) -> (u32, u32) {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let start = self.line_starts()[line - 1] as usize;
        let before =
            self.text[start..].char_indices().take_while(|&(at, _)| start + at < offset as usize);
        (line as u32, before.count() as u32 + 1)
    }

    /// The byte offset at which a line (from 1) starts, and its text with no line ending.
    pub fn line(&self, line: u32) -> Option<(u32, &str)> {
        let start = *self.line_starts().get((line as usize).checked_sub(1)?)?;
        Some((start, self.text[start as usize..].lines().next().unwrap_or("")))
    }
}

/// The files that one input's spans refer to.
#[derive(Debug, Default)]
pub(crate) struct SourceMap {
    files: Vec<SourceFile>,
}

impl SourceMap {
    /// Adds a file. Bytes that are not UTF-8 become U+FFFD, and a byte-order mark is dropped.
    pub fn add(&mut self, path: impl Into<PathBuf>, bytes: &[u8]) -> FileId {
        let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))
            .into_owned();
        self.files.push(SourceFile { path: path.into(), text, line_starts: OnceLock::new() });
        FileId(self.files.len() as u32 - 1)
    }

    /// Exchanges a file's text for one of the same length and with the same line endings, so that
    /// a span is as good in either.
    pub fn swap_text(&mut self, id: FileId, text: &mut String) {
        debug_assert_eq!(self.file(id).text.len(), text.len());
        std::mem::swap(&mut self.files[id.0 as usize].text, text);
    }

    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.files.iter().position(|file| file.path == path).map(|index| FileId(index as u32))
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The line on which a span starts.
    pub fn line(&self, span: Span) -> u32 {
        self.file(span.file).line_column(span.start).0
    }

    /// The same, with its file.
    pub fn line_of(&self, span: Span) -> Line {
        Line { file: span.file, number: self.line(span) }
    }

    /// As `src/a.cu:12`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.file(span.file).path.display(), self.line(span))
    }

    /// The text of a span on one line, then its file's name and its line.
    pub fn quote(&self, span: Span) -> String {
        let text = self.text(span).trim_end_matches(';');
        let words = text.split_whitespace();
        let mut characters =
            words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
        let shown: String = characters.by_ref().take(MAX_QUOTED_CHARACTERS).collect();
        let more = if characters.next().is_some() { "..." } else { "" };
        let name = self.file(span.file).path.file_name().unwrap_or_default().display();
        format!("`{shown}{more}` ({name}:{})", self.line(span))
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.start as usize..span.end as usize]
    }
}
