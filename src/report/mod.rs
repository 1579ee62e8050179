//! Results as the user sees them, with positions resolved, and the formats in which they are
//! written.

pub(crate) mod allow;
mod baseline;
mod fail_on;
mod fold;
mod github;
mod human;
mod json;
mod junit;
mod kinds;
mod model;
mod sarif;
mod short;
pub(crate) mod wording;

use std::collections::BTreeMap;
use std::fmt;
use std::io;

use codespan_reporting::term::termcolor::WriteColor;

use crate::verdict::Verdict;
pub(crate) use baseline::{Baseline, Known, KnownRaces, Statements};
pub(crate) use fail_on::{FailOn, Level};
pub(crate) use human::write_message;
pub use model::{Entry, Finding, Location};
pub(crate) use model::{Excuse, FileReport, Message, Rule, Stats, TestResult, Warning};
pub(crate) use sarif::uri;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Findings shown in their source
    #[default]
    Human,
    /// One line for each finding
    Short,
    /// One JSON document
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for test dashboards
    Junit,
    /// Annotations for GitHub Actions
    Github,
}

/// Writes a report file by file, so that a long run shows its results as it goes and does not keep
/// them.
pub(crate) trait Writer {
    fn start(&mut self, _out: &mut dyn WriteColor) -> io::Result<()> {
        Ok(())
    }

    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()>;

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()>;
}

impl Format {
    /// Whether a file's entries may be written a few at a time, before the rest of its report.
    pub fn is_by_kernel(self) -> bool {
        matches!(self, Format::Human | Format::Short)
    }

    pub fn writer(self) -> Box<dyn Writer> {
        match self {
            Format::Human => Box::new(human::Human),
            Format::Short => Box::new(short::Short),
            Format::Json => Box::new(json::Json::default()),
            Format::Sarif => Box::new(sarif::Sarif::default()),
            Format::Junit => Box::new(junit::Junit),
            Format::Github => Box::new(github::Github),
        }
    }
}

/// What a run has to say to a script. Later ones win.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    #[default]
    Success,
    Undecided,
    Failed,
    Broken,
}

/// The totals of a run.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub status: Status,
    pub files: usize,
    pub cached: usize,
    /// The number of kernels with each verdict.
    verdicts: BTreeMap<Verdict, usize>,
    allowed: usize,
    known: usize,
    tests: usize,
    unmet: usize,
    pub seconds: f64,
}

impl Summary {
    pub fn add(&mut self, report: &FileReport) {
        self.status = self.status.max(report.status());
        self.files += usize::from(!report.entries.is_empty());
        self.cached += usize::from(report.cached && !report.entries.is_empty());
        self.tests += usize::from(report.test.is_some());
        self.unmet += usize::from(report.unmet().is_some());
        for entry in &report.entries {
            *self.verdicts.entry(entry.verdict).or_default() += 1;
            for finding in &entry.findings {
                self.allowed += usize::from(matches!(finding.excuse, Some(Excuse::Allowed(_))));
                self.known += usize::from(finding.excuse == Some(Excuse::Baseline));
            }
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.tests > 0 {
            let met = self.tests - self.unmet;
            write!(f, "{}: {met} as expected, {} not", count(self.tests, "file"), self.unmet)?;
        } else {
            let kernels = count(self.verdicts.values().sum(), "kernel");
            write!(f, "{kernels} in {}", count(self.files, "file"))?;
            let mut verdicts = Vec::from_iter(&self.verdicts);
            verdicts.sort_by_key(|(verdict, _)| match verdict {
                Verdict::Verified => 0,
                Verdict::Defect => 1,
                Verdict::Unknown => 2,
                Verdict::Rejected => 3,
            });
            for (index, (&verdict, number)) in verdicts.into_iter().enumerate() {
                let separator = if index == 0 { ":" } else { "," };
                let word = if verdict == Verdict::Defect { "with defects" } else { verdict.name() };
                write!(f, "{separator} {number} {word}")?;
            }
        }
        for (number, what) in [(self.allowed, "allowed"), (self.known, "in the baseline")] {
            if number > 0 {
                write!(f, "; {} {what}", count(number, "finding"))?;
            }
        }
        match self.cached {
            0 => write!(f, " ({:.2} s)", self.seconds),
            cached => write!(f, " ({:.2} s, {} cached)", self.seconds, count(cached, "file")),
        }
    }
}

/// As in "1 file" and "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Replaces, one for one, the characters that would steer a terminal or break a line.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

#[cfg(test)]
mod tests {
    use codespan_reporting::term::termcolor::NoColor;

    use super::*;
    use crate::base::source::{Diagnostic, SourceMap, Span};
    use crate::verdict::{Alarm, Class, Judgement, Kind, Ruling};

    fn written_with_a_fix(format: Format) -> String {
        let mut sources = SourceMap::default();
        let file = sources.add("k.cu", b"a[i] = 1;\n\nx = a[j];\n");
        let labels = [(0, 4), (15, 19)]
            .map(|(start, end)| (Span { file, start, end }, "here".to_owned()))
            .to_vec();
        let race = Ruling {
            alarm: Alarm::Unsupported(Diagnostic { labels, ..Diagnostic::new("on {a}") }),
            class: Class { kind: Kind::Race, is_confirmed: true },
            allowed: None,
        };
        let judgement = Judgement { verdict: Verdict::Defect, rulings: vec![race] };
        let mut entry = Entry::new("k.cu", judgement, None, &[], &sources);
        let range = Location::new(Span { file, start: 11, end: 11 }, String::new(), &sources);
        entry.findings[0].fix =
            Some(model::Fix { message: "add a barrier".into(), range, text: "sync();\n".into() });
        let (mut out, mut writer) = (NoColor::new(Vec::new()), format.writer());
        writer.start(&mut out).unwrap();
        writer
            .file(&mut out, &FileReport { entries: vec![entry], ..FileReport::default() })
            .unwrap();
        writer.finish(&mut out, &Summary::default()).unwrap();
        String::from_utf8(out.into_inner()).unwrap()
    }

    #[test]
    fn a_fix_is_help_in_the_terminal() {
        let text = written_with_a_fix(Format::Human);
        for part in
            ["1 │ a[i] = 1;", "3 │ x = a[j];", "help: add a barrier", "at k.cu:3:1: `sync();`"]
        {
            assert!(text.contains(part), "{text}");
        }
    }

    #[test]
    fn a_fix_is_a_replacement_in_sarif() {
        let log: serde_json::Value =
            serde_json::from_str(&written_with_a_fix(Format::Sarif)).unwrap();
        let result = &log["runs"][0]["results"][0];
        let replacement = &result["fixes"][0]["artifactChanges"][0]["replacements"][0];
        assert_eq!(replacement["insertedContent"]["text"], "sync();\n");
        assert_eq!(replacement["deletedRegion"]["startLine"], 3);
        assert!(result["message"]["text"].as_str().unwrap().starts_with("on {{a}}"));
    }
}
