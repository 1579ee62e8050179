//! `// racefree: allow(KIND) reason` comments, which accept a finding on their line.

use std::collections::HashSet;

use crate::base::source::{Diagnostic, FileId, Line, SourceMap, Span};
use crate::report::{Excuse, FileReport, Message, Rule, Warning};
use crate::verdict::Kind;

const MARKER: &str = "racefree:";

struct Comment<'a> {
    /// Where the marker starts in its line.
    offset: usize,
    kinds: Vec<&'a str>,
    reason: &'a str,
}

fn comment(line: &str) -> Option<Comment<'_>> {
    let opens_comment = |at: usize| {
        let before = line[..at].trim_end();
        (before.ends_with("//") || before.ends_with("/*")) && !ends_in_string(before)
    };
    let offset = line.match_indices(MARKER).map(|(at, _)| at).find(|&at| opens_comment(at))?;
    let (kinds, reason) =
        line[offset + MARKER.len()..].trim_start().strip_prefix("allow(")?.split_once(')')?;
    let reason = reason.split("*/").next().unwrap_or(reason).trim();
    Some(Comment { offset, kinds: kinds.split(',').map(str::trim).collect(), reason })
}

/// Whether the start of a line leaves a string literal open.
fn ends_in_string(text: &str) -> bool {
    let (mut characters, mut in_string) = (text.char_indices(), false);
    while let Some((at, character)) = characters.next() {
        let rest = &text[at..];
        match character {
            '\\' => drop(characters.next()),
            '"' => in_string = !in_string,
            '/' if !in_string && rest.starts_with("//") => return false,
            '\'' if !in_string && rest.starts_with("'\"'") => drop(characters.next()),
            _ => {}
        }
    }
    in_string
}

fn comment_on(line: Line, sources: &SourceMap) -> Option<Comment<'_>> {
    let (_, text) = sources.file(line.file).line(line.number)?;
    comment(text)
}

pub(crate) fn has_comment(line: Line, sources: &SourceMap) -> bool {
    comment_on(line, sources).is_some()
}

/// The reason that a comment on this line gives for allowing this kind of finding.
pub(crate) fn reason(line: Line, kind: Kind, sources: &SourceMap) -> Option<String> {
    let comment = comment_on(line, sources)?;
    comment.kinds.contains(&kind.name()).then(|| comment.reason.to_owned())
}

/// The numbers of the lines in a file that have an allowed finding, each with its kind.
fn allowed_lines(report: &FileReport, file: &str) -> HashSet<(u32, Kind)> {
    let mut lines = HashSet::new();
    for entry in &report.entries {
        for finding in &entry.findings {
            if matches!(finding.excuse, Some(Excuse::Allowed(_))) {
                let declaration = entry.location.iter().filter(|_| finding.spans.is_empty());
                let places = finding.spans.iter().chain(declaration).filter(|at| at.file == file);
                lines.extend(places.map(|at| (at.line, finding.kind)));
            }
        }
    }
    lines
}

/// Warnings about the comments in a file that accepted nothing. Headers are left alone, since other
/// files use them.
pub(crate) fn unused(file: FileId, sources: &SourceMap, report: &FileReport) -> Vec<Warning> {
    let source = sources.file(file);
    if !source.text.contains(MARKER) {
        return Vec::new();
    }
    let used = allowed_lines(report, &source.path.display().to_string());
    let mut warnings = Vec::new();
    for (number, (start, line)) in (1..).map_while(|number| Some((number, source.line(number)?))) {
        let Some(comment) = comment(line) else { continue };
        let span =
            Span { file, start: start + comment.offset as u32, end: start + line.len() as u32 };
        for name in comment.kinds {
            let warning = match name.parse() {
                Ok(Kind::Input) => Diagnostic::at(span, "errors in the input cannot be allowed"),
                Ok(kind) if used.contains(&(number, kind)) => continue,
                Ok(_) => Diagnostic::at(
                    span,
                    format!("unused `allow({name})`: this line has no such finding"),
                )
                .help("remove the comment, or move it to the line of the finding"),
                Err(kinds) => {
                    Diagnostic::at(span, format!("`{name}` is not a kind of finding")).help(kinds)
                }
            };
            let message = Message::resolve(warning, sources);
            warnings.push(Warning { rule: Rule::UnusedAllow, message });
        }
    }
    warnings
}
