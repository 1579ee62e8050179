//! Reads the diagnostics that clang prints.

use std::path::Path;

/// What the prelude has clang say at each `__global__` that survives preprocessing.
const KERNEL_MARK: &str = "racefree: kernel";

/// What the stand-in for a missing header has clang say, before the header's name.
pub(super) const MISSING_MARK: &str = "racefree: missing ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position<'a> {
    pub path: &'a Path,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Error<'a> {
    pub text: &'a str,
    pub position: Option<Position<'a>>,
    pub notes: Vec<(Position<'a>, &'a str)>,
    /// The `#include` lines that lead to it, outermost first. Clang leaves them out if the last
    /// message had them.
    pub includers: Vec<Position<'a>>,
}

#[derive(Debug, Default)]
pub(super) struct Messages<'a> {
    pub errors: Vec<Error<'a>>,
    pub kernels: Vec<Position<'a>>,
    pub missing_headers: Vec<&'a str>,
}

impl<'a> Error<'a> {
    /// The header that it says is missing.
    pub fn missing_header(&self) -> Option<&'a str> {
        Some(self.text.strip_prefix('\'')?.split_once("' file not found")?.0)
    }
}

fn position(text: &str) -> Option<Position<'_>> {
    let (rest, column) = text.rsplit_once(':')?;
    let (path, line) = rest.rsplit_once(':')?;
    Some(Position { path: Path::new(path), line: line.parse().ok()?, column: column.parse().ok()? })
}

fn includer(line: &str) -> Option<Position<'_>> {
    let (path, line) =
        line.strip_prefix("In file included from ")?.strip_suffix(':')?.rsplit_once(':')?;
    Some(Position { path: Path::new(path), line: line.parse().ok()?, column: 1 })
}

/// A line's position, level and text.
fn split(line: &str) -> Option<(Option<Position<'_>>, &str, &str)> {
    let levels = ["fatal error: ", "error: ", "warning: ", "note: "];
    let at_level =
        |at: usize| levels.iter().find_map(|level| Some((*level, line[at..].strip_prefix(level)?)));
    let starts = std::iter::once(0).chain(line.match_indices(": ").map(|(at, _)| at + 2));
    starts.into_iter().find_map(|at| {
        let (level, text) = at_level(at)?;
        Some((position(&line[..at.saturating_sub(2)]), level.trim_end_matches(": "), text))
    })
}

pub(super) fn read(output: &str) -> Messages<'_> {
    let mut messages = Messages::default();
    let (mut includers, mut after_error) = (Vec::new(), false);
    for line in output.lines() {
        if let Some(position) = includer(line) {
            includers.push(position);
            continue;
        }
        let Some((position, level, text)) = split(line) else { continue };
        let includers = std::mem::take(&mut includers);
        match level {
            "note" => {
                if let Some(error) = messages.errors.last_mut().filter(|_| after_error) {
                    error.notes.extend(position.map(|position| (position, text)));
                }
                continue;
            }
            "warning" if text == KERNEL_MARK => messages.kernels.extend(position),
            "warning" => messages.missing_headers.extend(text.strip_prefix(MISSING_MARK)),
            _ if text.starts_with("too many errors") => {}
            _ => messages.errors.push(Error { text, position, notes: Vec::new(), includers }),
        }
        after_error = level != "warning";
    }
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_keep_their_notes_and_includers() {
        let output = "In file included from /a b/k.cu:3:\n\
                      /x: y/h.h:4:5: fatal error: 'q.h' file not found\n\
                      /a b/k.cu:9:1: note: error: here\n\
                      /a b/k.cu:11:2: warning: racefree: kernel\n\
                      /a b/k.cu:1:1: note: of the warning\n\
                      clang: error: unknown argument\n\
                      2 errors generated.";
        let messages = read(output);
        let at = |path, line, column| Position { path: Path::new(path), line, column };
        let [first, second] = &messages.errors[..] else { panic!("{messages:?}") };
        assert_eq!(
            (first.position, first.missing_header()),
            (Some(at("/x: y/h.h", 4, 5)), Some("q.h"))
        );
        assert_eq!(first.notes, [(at("/a b/k.cu", 9, 1), "error: here")]);
        assert_eq!(first.includers, [at("/a b/k.cu", 3, 1)]);
        assert_eq!((second.position, second.text), (None, "unknown argument"));
        assert_eq!(messages.kernels, [at("/a b/k.cu", 11, 2)]);
    }
}
