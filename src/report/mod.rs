//! Results as the user sees them, with positions resolved, and the formats in which they are
//! written.

pub(crate) mod allow;
mod baseline;
mod digest;
mod fail_on;
mod fold;
mod github;
mod human;
mod json;
mod junit;
mod kinds;
mod listing;
mod model;
mod sarif;
mod short;
mod summary;
pub(crate) mod wording;

use std::io;

use codespan_reporting::term::termcolor::WriteColor;

pub(crate) use baseline::{Baseline, Known, KnownRaces, Statements};
pub(crate) use fail_on::{FailOn, Level};
pub(crate) use human::write_message;
pub(crate) use listing::{Launch, Listed};
pub use model::{Entry, Finding, Location};
pub(crate) use model::{
    Excuse, FileReport, Fix, LaunchResult, Message, Rule, Stats, TestResult, Warning,
};
pub(crate) use sarif::uri;
pub(crate) use summary::Summary;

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

/// How much a report for people says. The formats for programs always have everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Detail {
    Quiet,
    #[default]
    Normal,
    Verbose,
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

    /// For `verify`.
    pub fn writer(self, detail: Detail) -> Box<dyn Writer> {
        match self {
            Format::Human if detail != Detail::Verbose => Box::new(digest::Digest::new(detail)),
            _ => self.writer_by_file(detail),
        }
    }

    /// For `list`. `None` if the format is one for findings alone.
    pub fn list_writer(self) -> Option<Box<dyn Writer>> {
        match self {
            Format::Human | Format::Short => Some(Box::new(listing::ListText::default())),
            Format::Json => Some(Box::new(listing::ListJson::default())),
            Format::Sarif | Format::Junit | Format::Github => None,
        }
    }

    /// For `test` and `check`, which judge each file by itself.
    pub fn writer_by_file(self, detail: Detail) -> Box<dyn Writer> {
        match self {
            Format::Human => Box::new(human::Human(detail)),
            Format::Short => Box::new(short::Short(detail)),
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

/// As in "1 file" and "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Replaces, one for one, the characters that would steer a terminal or break a line.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

#[cfg(test)]
mod tests {
    use codespan_reporting::term::termcolor::NoColor;

    use super::*;
    use crate::base::source::{Diagnostic, SourceMap, Span};
    use crate::verdict::{Alarm, Class, Judgement, Kind, Ruling, Verdict};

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
        let (mut out, mut writer) = (NoColor::new(Vec::new()), format.writer(Detail::Normal));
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
