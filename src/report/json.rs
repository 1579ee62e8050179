//! The JSON report. These types are its schema: fields may be added, and none may go.

use std::collections::BTreeMap;
use std::io;

use codespan_reporting::term::termcolor::WriteColor;
use serde::Serialize;

use super::{Entry, Excuse, FileReport, Finding, LaunchResult, Location, Message, Summary, Writer};

#[derive(Default)]
pub(super) struct Json {
    kernels: usize,
    errors: Vec<Remark>,
    warnings: Vec<Remark>,
    unmet: Vec<Remark>,
}

#[derive(Serialize)]
struct Kernel<'a> {
    file: &'a str,
    kernel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    architecture: Option<&'a str>,
    verdict: &'a str,
    seconds: f64,
    cached: bool,
    assumptions: &'a [String],
    notes: &'a [String],
    findings: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    launches: Vec<Launch<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stats: Option<Stats<'a>>,
}

#[derive(Serialize)]
struct Launch<'a> {
    launch: &'a str,
    verdict: &'a str,
    seconds: f64,
    also_proved_for: Option<&'a str>,
}

#[derive(Serialize)]
struct Stats<'a> {
    seconds: BTreeMap<&'a str, f64>,
    counts: BTreeMap<&'a str, u64>,
}

#[derive(Serialize)]
struct Item<'a> {
    kind: &'a str,
    confirmed: bool,
    message: &'a str,
    spans: Vec<Span>,
    context: Vec<Span>,
    notes: &'a [String],
    help: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Fix<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<&'a str>,
}

#[derive(Serialize)]
struct Fix<'a> {
    message: &'a str,
    span: Span,
    text: &'a str,
}

#[derive(Serialize)]
struct Span {
    file: String,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    label: String,
}

#[derive(Serialize)]
struct Remark {
    file: String,
    message: String,
    span: Option<Span>,
}

impl Writer for Json {
    fn start(&mut self, out: &mut dyn WriteColor) -> io::Result<()> {
        write!(out, r#"{{"version":1,"kernels":["#)
    }

    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        for entry in &report.entries {
            let separator = if self.kernels == 0 { "" } else { "," };
            write!(out, "{separator}\n{}", serde_json::to_string(&kernel(entry, report))?)?;
            self.kernels += 1;
        }
        let remark = |message: &Message| Remark {
            file: report.file.clone(),
            message: message.text.clone(),
            span: message.location.as_deref().map(span),
        };
        self.errors.extend(report.error.iter().map(remark));
        self.warnings.extend(report.warnings.iter().map(|warning| remark(&warning.message)));
        self.unmet.extend(report.unmet().map(remark));
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn WriteColor, _: &Summary) -> io::Result<()> {
        write!(out, "\n]")?;
        for (name, remarks) in
            [("errors", &self.errors), ("warnings", &self.warnings), ("unmet", &self.unmet)]
        {
            write!(out, r#","{name}":{}"#, serde_json::to_string(remarks)?)?;
        }
        writeln!(out, "}}")
    }
}

fn launch(result: &LaunchResult) -> Launch<'_> {
    Launch {
        launch: &result.launch,
        verdict: result.verdict.name(),
        seconds: (result.seconds * 1e6).round() / 1e6,
        also_proved_for: result.claim.as_deref(),
    }
}

fn kernel<'a>(entry: &'a Entry, report: &FileReport) -> Kernel<'a> {
    Kernel {
        file: &entry.file,
        kernel: entry.kernel.as_deref(),
        variant: entry.variant.as_deref(),
        architecture: entry.architecture.as_deref(),
        verdict: entry.verdict.name(),
        seconds: (entry.seconds * 1e6).round() / 1e6,
        launches: entry.launches.iter().map(launch).collect(),
        cached: report.cached || entry.cached,
        assumptions: &entry.assumptions,
        notes: &entry.notes,
        findings: entry.findings.iter().map(item).collect(),
        stats: entry.stats.as_ref().map(|stats| Stats {
            seconds: stats.seconds.iter().map(|(name, value)| (name.as_str(), *value)).collect(),
            counts: stats.counts.iter().map(|(name, value)| (name.as_str(), *value)).collect(),
        }),
    }
}

fn item(finding: &Finding) -> Item<'_> {
    Item {
        kind: finding.kind.name(),
        confirmed: finding.confirmed,
        message: &finding.message,
        spans: finding.spans.iter().map(span).collect(),
        context: finding.context.iter().map(span).collect(),
        notes: &finding.notes,
        help: finding.help.as_deref(),
        condition: finding.condition.as_deref(),
        fix: finding.fix.as_ref().map(|fix| Fix {
            message: &fix.message,
            span: span(&fix.range),
            text: &fix.text,
        }),
        accepted: finding.excuse.as_ref().map(|excuse| match excuse {
            Excuse::Allowed(_) => "comment",
            Excuse::Baseline => "baseline",
            Excuse::Expected => "header",
            Excuse::Recorded => "configuration",
        }),
    }
}

fn span(location: &Location) -> Span {
    let Location { file, line, column, end_line, end_column, label, .. } = location.clone();
    Span { file, line, column, end_line, end_column, label }
}
