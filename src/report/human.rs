//! Findings in their source, in the manner of rustc, and the report that has each one in full.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use codespan_reporting::diagnostic::{Diagnostic, Label, LabelStyle, Severity};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::{Color, ColorSpec, WriteColor};
use codespan_reporting::term::{self, Styles, StylesWriter};
use indexmap::IndexMap;

use super::{
    Detail, Entry, Excuse, FileReport, Finding, Location, Message, Stats, Summary, TestResult,
    Writer, count, printable,
};
use crate::verdict::Verdict;

pub(super) struct Human(pub Detail);

impl Writer for Human {
    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        if let Some(TestResult::Met) = report.test {
            return write_line(out, "ok", Color::Green, &report.file);
        }
        let is_verbose = self.0 == Detail::Verbose;
        for entry in &report.entries {
            let accepted = entry.findings.iter().filter(|it| is_verbose && it.excuse.is_some());
            for finding in entry.shown_findings().chain(accepted) {
                write_finding(out, entry, finding)?;
            }
            if report.ill_formed && entry.verdict == Verdict::Rejected {
                writeln!(out, "{}", format_errors(entry))?;
            }
            write_verdict(out, entry, self.0)?;
        }
        if is_verbose && report.is_skipped() && report.warnings.is_empty() {
            let text = format!("{} has no kernel to check", report.file);
            write_line(out, "skipped", Color::Cyan, &text)?;
        }
        for warning in &report.warnings {
            write_message(out, Severity::Warning, &warning.message)?;
        }
        match report.unmet() {
            Some(unmet) => {
                write_line(out, "FAILED", Color::Red, &format!("{}: {}", report.file, unmet.text))
            }
            None => Ok(()),
        }
    }

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()> {
        if summary.files == 0 || self.0 == Detail::Quiet {
            return Ok(());
        }
        writeln!(out)?;
        summary.write_table(out)
    }
}

pub(super) fn format_errors(entry: &Entry) -> String {
    format!("{} format errors detected in {}", entry.findings.len(), printable(&entry.file))
}

pub(super) fn write_bold(out: &mut dyn WriteColor, color: Color, text: &str) -> io::Result<()> {
    out.set_color(ColorSpec::new().set_fg(Some(color)).set_bold(true))?;
    write!(out, "{text}")?;
    out.reset()
}

pub(super) fn write_line(
    out: &mut dyn WriteColor,
    word: &str,
    color: Color,
    text: &str,
) -> io::Result<()> {
    write_bold(out, color, &format!("{word:>8}"))?;
    writeln!(out, " {}", printable(text))
}

/// Goes under the text of a [`write_line`].
pub(super) fn write_remark(out: &mut dyn WriteColor, text: &str) -> io::Result<()> {
    writeln!(out, "{:8} {}", "", printable(text))
}

fn write_verdict(out: &mut dyn WriteColor, entry: &Entry, detail: Detail) -> io::Result<()> {
    let color = match entry.verdict {
        Verdict::Verified => Color::Green,
        Verdict::Unknown => Color::Yellow,
        Verdict::Defect | Verdict::Rejected => Color::Red,
    };
    let mut text = entry.name_and_file();
    let excused = entry.findings.len() - entry.open_findings().count();
    if excused > 0 {
        text += &format!(" ({} accepted)", count(excused, "finding"));
    }
    write_line(out, entry.verdict.name(), color, &text)?;
    let are_shown = entry.verdict == Verdict::Verified || detail == Detail::Verbose;
    let assumptions = entry.assumptions.iter().filter(|_| are_shown);
    let lines = assumptions.map(|text| format!("assumes: {text}"));
    let lines = lines.chain(entry.notes.iter().map(|text| format!("note: {text}")));
    for line in lines.chain(entry.stats.iter().map(describe_stats)) {
        write_remark(out, &line)?;
    }
    Ok(())
}

pub(super) fn describe_stats(stats: &Stats) -> String {
    let times =
        stats.seconds.iter().map(|(stage, seconds)| format!("{stage} {:.1} ms", seconds * 1e3));
    let counts = stats.counts.iter().map(|(name, count)| format!("{name} {count}"));
    format!("stats: {}", times.chain(counts).collect::<Vec<_>>().join(", "))
}

/// The lines under a finding's source: its witness, and what to do.
pub(super) fn explanation(finding: &Finding) -> Vec<String> {
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    let fix = finding.fix.iter().map(|fix| {
        format!("help: {}\nat {}: `{}`", fix.message, fix.range.position(), fix.text.trim())
    });
    finding.notes.iter().cloned().chain(help).chain(fix).collect()
}

pub(super) fn write_finding(
    out: &mut dyn WriteColor,
    entry: &Entry,
    finding: &Finding,
) -> io::Result<()> {
    let severity = match finding.excuse {
        Some(_) => Severity::Note,
        None if finding.is_error() => Severity::Error,
        None => Severity::Warning,
    };
    let head = Diagnostic::new(severity).with_code(finding.kind.name());
    let primary = finding.spans.iter().map(|location| (LabelStyle::Primary, location));
    let mut labels: Vec<_> =
        primary.chain(finding.context.iter().map(|at| (LabelStyle::Secondary, at))).collect();
    if labels.is_empty() {
        labels.extend(entry.location.iter().map(|at| (LabelStyle::Primary, at)));
    }
    let mut notes = explanation(finding);
    notes.extend(finding.excuse.iter().map(|excuse| match excuse {
        Excuse::Allowed(reason) => format!("accepted by a comment: {reason}"),
        Excuse::Baseline => "accepted by the baseline".to_owned(),
        Excuse::Expected => "expected by the file's header".to_owned(),
        Excuse::Recorded => "its condition is now recorded".to_owned(),
    }));
    emit(out, head, &finding.message, &labels, notes)
}

pub(crate) fn write_message(
    out: &mut dyn WriteColor,
    severity: Severity,
    message: &Message,
) -> io::Result<()> {
    let labels: Vec<_> =
        message.location.iter().map(|location| (LabelStyle::Primary, &**location)).collect();
    let notes = message.help.iter().map(|help| format!("help: {help}")).collect();
    emit(out, Diagnostic::new(severity), &message.text, &labels, notes)
}

fn emit(
    out: &mut dyn WriteColor,
    mut diagnostic: Diagnostic<usize>,
    message: &str,
    labels: &[(LabelStyle, &Location)],
    notes: Vec<String>,
) -> io::Result<()> {
    let lines = |text: &str| text.lines().map(printable).collect::<Vec<_>>().join("\n");
    let excerpts = Excerpts::new(labels.iter().map(|&(_, location)| location));
    diagnostic.message = lines(message);
    for &(style, location) in labels {
        match excerpts.range(location) {
            Some((file, range)) => {
                diagnostic
                    .labels
                    .push(Label::new(style, file, range).with_message(printable(&location.label)));
            }
            None => diagnostic
                .notes
                .push(printable(format!("at {} {}", location.position(), location.label).trim())),
        }
    }
    diagnostic.notes.extend(notes.iter().map(|note| lines(note)));
    let styles = Styles::default();
    match term::emit_to_write_style(
        &mut StylesWriter::new(out, &styles),
        &Default::default(),
        &excerpts,
        &diagnostic,
    ) {
        Err(Error::Io(error)) => Err(error),
        other => other.map_err(io::Error::other),
    }
}

/// The quoted lines of each file, joined into a text for the renderer.
struct Excerpts<'a>(IndexMap<&'a str, Excerpt>);

#[derive(Default)]
struct Excerpt {
    text: String,
    /// Each line's number in its file, and its place in `text` with its line break.
    lines: Vec<(u32, Range<usize>)>,
}

impl<'a> Excerpts<'a> {
    fn new(locations: impl Iterator<Item = &'a Location>) -> Self {
        let mut quoted: IndexMap<&str, BTreeMap<u32, &str>> = IndexMap::new();
        for location in locations.filter(|location| location.quoted[0].is_some()) {
            let lines = (location.line..).zip(&location.quoted);
            let lines = lines.map(|(number, text)| (number, text.as_deref().unwrap_or("...")));
            quoted.entry(&location.file).or_default().extend(lines);
        }
        Excerpts(quoted.into_iter().map(|(file, lines)| (file, Excerpt::new(lines))).collect())
    }

    /// The part of a location that lies on its first line.
    fn range(&self, location: &Location) -> Option<(usize, Range<usize>)> {
        location.quoted[0].as_ref()?;
        let (file, _, excerpt) = self.0.get_full(location.file.as_str())?;
        let (_, line) = excerpt.lines.iter().find(|(number, _)| *number == location.line)?;
        let text = &excerpt.text[line.start..line.end - 1];
        let offset = |column: u32| {
            text.char_indices().nth(column as usize - 1).map_or(text.len(), |(at, _)| at)
        };
        let end = if location.end_line == location.line {
            offset(location.end_column)
        } else {
            text.len()
        };
        Some((file, line.start + offset(location.column)..line.start + end))
    }
}

impl Excerpt {
    fn new(lines: BTreeMap<u32, &str>) -> Excerpt {
        let mut excerpt = Excerpt::default();
        for (number, text) in lines {
            let start = excerpt.text.len();
            excerpt.text += &(printable(text) + "\n");
            excerpt.lines.push((number, start..excerpt.text.len()));
        }
        excerpt
    }
}

impl<'a> Files<'a> for Excerpts<'_> {
    type FileId = usize;
    type Name = String;
    type Source = &'a str;

    fn name(&'a self, file: usize) -> Result<String, Error> {
        self.0.get_index(file).map(|(name, _)| printable(name)).ok_or(Error::FileMissing)
    }

    fn source(&'a self, file: usize) -> Result<&'a str, Error> {
        Ok(&self.0[file].text)
    }

    fn line_index(&'a self, file: usize, byte: usize) -> Result<usize, Error> {
        let line = self.0[file].lines.iter().find(|(_, range)| range.contains(&byte));
        line.map(|(number, _)| *number as usize - 1).ok_or(Error::FileMissing)
    }

    fn line_range(&'a self, file: usize, index: usize) -> Result<Range<usize>, Error> {
        let line = self.0[file].lines.iter().find(|(number, _)| *number as usize == index + 1);
        Ok(line.map_or(0..0, |(_, range)| range.clone()))
    }
}
