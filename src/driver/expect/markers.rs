//! Line markers, with which a test kernel says where its findings are.
//!
//! ```text
//! tile[tid] = in[tid];       //~ race
//! out[tid] = tile[tid + 1];  //~ race, invalid-access
//! ```
//!
//! A file that has markers must have them in the right places and in no others: the marked lines
//! are exactly the lines of that file on which a span of a finding starts, kind for kind.

use std::collections::HashSet;

use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::report::{Finding, count};
use crate::verdict::Kind;

const OPENER: &str = "//~";

/// The most mismatches that one message spells out.
const MAX_NAMED: usize = 5;

/// A kind of finding on one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Mark {
    line: u32,
    kind: Kind,
}

/// The markers of one file.
pub(super) struct Markers<'a> {
    file: FileId,
    sources: &'a SourceMap,
    marked: HashSet<Mark>,
}

impl<'a> Markers<'a> {
    /// Fails at the first marker that is not a list of kinds.
    pub fn read(file: FileId, sources: &'a SourceMap) -> Result<Self, Diagnostic> {
        let mut markers = Markers { file, sources, marked: HashSet::new() };
        for (line, text) in (1..).zip(sources.file(file).text.lines()) {
            let Some((_, names)) = text.split_once(OPENER) else { continue };
            // A row of tildes only divides the file.
            if names.starts_with('~') && names.trim_start_matches('~').trim().is_empty() {
                continue;
            }
            for name in names.split(',').map(str::trim) {
                let kind = name.parse().map_err(|kinds| {
                    let message = format!("the marker on line {line} names `{name}`, but {kinds}");
                    Diagnostic::at(markers.span_of(line), message)
                })?;
                markers.marked.insert(Mark { line, kind });
            }
        }
        Ok(markers)
    }

    /// Fails if the findings are not where the markers say. A file with no markers says nothing.
    pub fn check(&self, findings: &[&Finding]) -> Result<(), Diagnostic> {
        if self.marked.is_empty() {
            return Ok(());
        }
        let path = self.sources.file(self.file).path.display().to_string();
        let mut found = HashSet::new();
        for finding in findings {
            for at in finding.spans.iter().filter(|at| at.file == path) {
                found.insert(Mark { line: at.line, kind: finding.kind });
            }
        }
        let mut mismatches: Vec<&Mark> = self.marked.symmetric_difference(&found).collect();
        mismatches.sort_by_key(|mark| (mark.line, mark.kind.name()));
        let Some(first) = mismatches.first() else { return Ok(()) };
        let mut parts: Vec<String> =
            mismatches.iter().take(MAX_NAMED).map(|mark| self.describe(mark)).collect();
        if mismatches.len() > MAX_NAMED {
            parts.push(format!("and {}", count(mismatches.len() - MAX_NAMED, "other")));
        }
        Err(Diagnostic::at(self.span_of(first.line), parts.join("; ")))
    }

    fn describe(&self, mismatch: &Mark) -> String {
        let Mark { line, kind } = mismatch;
        if self.marked.contains(mismatch) {
            format!("line {line} is marked `{kind}`, but has no such finding")
        } else {
            format!("line {line} has a finding of kind `{kind}`, but no such marker")
        }
    }

    fn span_of(&self, line: u32) -> Span {
        let (start, text) = self.sources.file(self.file).line(line).unwrap_or_default();
        Span { file: self.file, start, end: start + text.len() as u32 }
    }
}
