//! From our paths, lines and columns to the protocol's URIs and UTF-16 positions.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lsp_types::{Position, Range, Uri};

use crate::report::{self, Location};

/// `None` for a document that is not a file.
pub(super) fn path_of(uri: &Uri) -> Option<PathBuf> {
    let is_file = uri.scheme().is_some_and(|scheme| scheme.as_str().eq_ignore_ascii_case("file"));
    is_file.then(|| OsStr::from_bytes(&uri.path().as_estr().decode().into_bytes()).into())
}

pub(super) fn uri_of(path: &Path) -> Option<Uri> {
    report::uri(std::path::absolute(path).ok()?.to_str()?).parse().ok()
}

/// A text, with the offsets at which its lines start.
pub(super) struct Lines {
    pub text: String,
    /// As reports count them: after a byte-order mark, and after each line feed.
    reported: Vec<usize>,
    /// As the protocol counts them: a carriage return alone ends a line too.
    protocol: Vec<usize>,
}

impl Lines {
    pub fn new(text: String) -> Lines {
        let mark = text.len() - text.strip_prefix('\u{feff}').unwrap_or(&text).len();
        let reported =
            std::iter::once(mark).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let ends =
            text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        let protocol = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        Lines { text, reported, protocol }
    }

    pub fn range(&self, at: &Location) -> Range {
        Range::new(self.position(at.line, at.column), self.position(at.end_line, at.end_column))
    }

    /// The text of a line, counted as the protocol does.
    pub fn line(&self, line: u32) -> Option<&str> {
        self.text[*self.protocol.get(line as usize)?..].split(['\r', '\n']).next()
    }

    /// The line ending of the text.
    pub fn ending(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    pub fn end(&self) -> Position {
        self.position(u32::MAX, 1)
    }

    /// The text of a line, counted as reports do.
    pub fn reported_line(&self, line: u32) -> Option<&str> {
        self.text[*self.reported.get((line as usize).checked_sub(1)?)?..].lines().next()
    }

    pub fn position(&self, line: u32, column: u32) -> Position {
        let start =
            self.reported.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len());
        let before = self.text[start..]
            .chars()
            .take(column.saturating_sub(1) as usize)
            .take_while(|&c| c != '\n');
        let offset = start + before.map(char::len_utf8).sum::<usize>();
        let line = self.protocol.partition_point(|&start| start <= offset) - 1;
        Position::new(
            line as u32,
            self.text[self.protocol[line]..offset].encode_utf16().count() as u32,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_utf16_units() {
        let lines = Lines::new("\u{feff}ab\r\né🧵x\ry\n".into());
        let found =
            [(1, 2), (2, 3), (2, 5), (9, 9)].map(|(line, column)| lines.position(line, column));
        assert_eq!(found.map(|at| (at.line, at.character)), [(0, 2), (1, 3), (2, 0), (3, 0)]);
    }

    #[test]
    fn odd_names_survive_a_round_trip() {
        let path = Path::new("/a b/é#?%[1].cu");
        assert_eq!(path_of(&uri_of(path).unwrap()).unwrap(), path);
        assert_eq!(path_of(&"untitled:k.cu".parse().unwrap()), None);
    }
}
