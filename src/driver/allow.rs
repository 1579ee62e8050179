//! `// racefree: allow(KIND) reason` comments, which accept a finding on their line.

use std::collections::HashSet;

use crate::base::source::{Diagnostic, FileId, SourceFile, SourceMap, Span};
use crate::report::{Excuse, FileReport, Message};
use crate::verdict::{Kind, Verdict};

pub(super) const MARKER: &str = "racefree:";

struct Comment<'a> {
    /// Where the marker starts in its line.
    offset: usize,
    kinds: Vec<&'a str>,
    reason: &'a str,
}

fn comment(line: &str) -> Option<Comment<'_>> {
    let opens_comment =
        |at: usize| ["//", "/*"].iter().any(|opener| line[..at].trim_end().ends_with(opener));
    let offset = line.match_indices(MARKER).map(|(at, _)| at).find(|&at| opens_comment(at))?;
    let (kinds, reason) =
        line[offset + MARKER.len()..].trim_start().strip_prefix("allow(")?.split_once(')')?;
    let reason = reason.split("*/").next().unwrap_or(reason).trim();
    Some(Comment { offset, kinds: kinds.split(',').map(str::trim).collect(), reason })
}

/// The comments that accepted something: their file's name, their line, and the kind.
pub(super) type Used = HashSet<(String, u32, Kind)>;

/// Excuses the findings that have a comment on one of their lines. Their kernels become `unknown`.
pub(super) fn apply<'a>(
    report: &mut FileReport,
    files: impl Iterator<Item = &'a SourceFile>,
) -> Used {
    let mut used = Used::new();
    if report.entries.iter().all(|entry| entry.findings.is_empty()) {
        return used;
    }
    let files: Vec<_> = files.filter(|file| file.text.contains(MARKER)).collect();
    for entry in &mut report.entries {
        for finding in entry.findings.iter_mut().filter(|finding| finding.kind != Kind::Input) {
            for at in finding
                .spans
                .iter()
                .chain(entry.location.iter().filter(|_| finding.spans.is_empty()))
            {
                let file = files.iter().find(|file| file.path.to_string_lossy() == at.file);
                let comment = file.and_then(|file| comment(file.line(at.line)?.1));
                if let Some(comment) =
                    comment.filter(|comment| comment.kinds.contains(&finding.kind.name()))
                {
                    finding.excuse = Some(Excuse::Allowed(comment.reason.to_owned()));
                    used.insert((at.file.clone(), at.line, finding.kind));
                }
            }
        }
        if entry.verdict == Verdict::Defect
            && !entry.open_findings().any(|finding| finding.confirmed)
        {
            entry.verdict = Verdict::Unknown;
        }
    }
    used
}

/// Warnings about the comments in a file that accepted nothing. Headers are left alone, since other
/// files use them.
pub(super) fn unused(file: FileId, sources: &SourceMap, used: &Used) -> Vec<Message> {
    let source = sources.file(file);
    if !source.text.contains(MARKER) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for (number, (start, line)) in (1..).map_while(|number| Some((number, source.line(number)?))) {
        let Some(comment) = comment(line) else { continue };
        let span =
            Span { file, start: start + comment.offset as u32, end: start + line.len() as u32 };
        for name in comment.kinds {
            let warning = match name.parse() {
                Ok(Kind::Input) => Diagnostic::at(span, "errors in the input cannot be allowed"),
                Ok(kind) if used.contains(&(source.path.display().to_string(), number, kind)) => {
                    continue;
                }
                Ok(_) => Diagnostic::at(
                    span,
                    format!("unused `allow({name})`: this line has no such finding"),
                )
                .help("remove the comment, or move it to the line of the finding"),
                Err(kinds) => {
                    Diagnostic::at(span, format!("`{name}` is not a kind of finding")).help(kinds)
                }
            };
            warnings.push(Message::resolve(warning, sources));
        }
    }
    warnings
}
