//! `// racefree: allow(KIND) reason` comments, which accept a finding on their line. One that
//! stands alone accepts a finding on the next line of code. In Python they start with `#`.

use std::collections::HashSet;

use crate::base::source::{Diagnostic, FileId, Line, SourceFile, SourceMap, Span};
use crate::front::python;
use crate::report::{Excuse, FileReport, Message, Rule, Warning};
use crate::verdict::Kind;

const MARKER: &str = "racefree:";

/// How far above its line a comment may be, with only other comments between.
const MAX_DISTANCE: u32 = 20;

struct Comment<'a> {
    /// Where the marker starts in its line.
    offset: usize,
    kinds: Vec<&'a str>,
    reason: &'a str,
}

fn comment<'a>(line: &'a str, source: &SourceFile) -> Option<Comment<'a>> {
    let opens_comment = |at: usize| {
        let before = line[..at].trim_end();
        if python::is_source(&source.path) {
            return before.ends_with('#') && python::comment_start(before).is_some();
        }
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

/// Whether a line has a comment and no code.
fn is_only_comment(line: &str, source: &SourceFile) -> bool {
    let mut rest = line.trim_start();
    if python::is_source(&source.path) {
        return rest.starts_with('#');
    }
    while let Some((_, after)) = rest.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
        rest = after.trim_start();
        if rest.is_empty() {
            return true;
        }
    }
    rest.starts_with("//")
}

/// The comments for a line: its own, and then those that stand alone directly above it.
fn comments_for(line: Line, sources: &SourceMap) -> impl Iterator<Item = Comment<'_>> {
    let source = sources.file(line.file);
    let text = move |number| source.line(number).map(|(_, text)| text);
    let above = (line.number.saturating_sub(MAX_DISTANCE)..line.number).rev().map_while(text);
    text(line.number)
        .into_iter()
        .chain(above.take_while(|it| is_only_comment(it, source)))
        .filter_map(|it| comment(it, source))
}

/// The line whose findings a comment on this line accepts.
fn target(source: &SourceFile, number: u32) -> u32 {
    let has_code =
        |&it: &u32| source.line(it).is_none_or(|(_, text)| !is_only_comment(text, source));
    (number..=number + MAX_DISTANCE).find(has_code).unwrap_or(number)
}

pub(crate) fn has_comment(line: Line, sources: &SourceMap) -> bool {
    comments_for(line, sources).next().is_some()
}

/// What the comments for a line say, for the key of a cached result.
pub(crate) fn wording(line: Line, sources: &SourceMap) -> String {
    comments_for(line, sources).map(|it| format!("{:?}", (it.kinds, it.reason))).collect()
}

/// The reason that a comment for this line gives for allowing this kind of finding.
pub(crate) fn reason(line: Line, kind: Kind, sources: &SourceMap) -> Option<String> {
    let comment = comments_for(line, sources).find(|it| it.kinds.contains(&kind.name()))?;
    Some(comment.reason.to_owned())
}

/// A comment that allows this kind, up to its reason.
pub(crate) fn comment_for(kind: Kind) -> String {
    format!("// {MARKER} allow({kind})")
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
        let Some(comment) = comment(line, source) else { continue };
        let span =
            Span { file, start: start + comment.offset as u32, end: start + line.len() as u32 };
        let target = target(source, number);
        let which = if target == number { "this line" } else { "the line below" };
        for name in comment.kinds {
            let warning = match name.parse() {
                Ok(Kind::Input) => Diagnostic::at(span, "errors in the input cannot be allowed"),
                Ok(kind) if used.contains(&(target, kind)) => continue,
                Ok(_) => Diagnostic::at(
                    span,
                    format!("unused `allow({name})`: {which} has no such finding"),
                )
                .help("remove the comment, or move it to the line of the finding or the one above"),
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
