//! One line for each finding, as compilers write them: `file:line:column: severity[kind]: message`.

use std::io;

use codespan_reporting::term::termcolor::WriteColor;

use super::human::{describe_stats, format_errors};
use super::{
    Detail, Entry, FileReport, Finding, Location, Message, Rule, Summary, Writer, printable,
};
use crate::verdict::Verdict;

pub(super) struct Short(pub Detail);

impl Writer for Short {
    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        let mut lines = Vec::new();
        for entry in &report.entries {
            lines.extend(entry.shown_findings().map(|finding| describe(entry, finding)));
            if report.ill_formed
                && entry.verdict == Verdict::Rejected
                && entry.open_findings().next().is_some()
            {
                lines.push(format_errors(entry));
            }
            let at = position(&entry.file, entry.location.as_ref());
            lines.extend(
                entry.stats.iter().map(|stats| format!("{at}: note: {}", describe_stats(stats))),
            );
        }
        let mut remark = |level: &str, rule: Rule, message: &Message| {
            let at = position(&report.file, message.location.as_deref());
            lines.push(format!("{at}: {level}[{}]: {}", rule.name(), message.text));
        };
        for warning in &report.warnings {
            remark("warning", warning.rule, &warning.message);
        }
        if let Some(unmet) = report.unmet() {
            remark("error", Rule::Expectation, unmet);
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\n', " "))))
    }

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()> {
        if summary.files > 0 && self.0 != Detail::Quiet {
            writeln!(out, "{summary}")
        } else {
            Ok(())
        }
    }
}

fn position(file: &str, location: Option<&Location>) -> String {
    location.map_or_else(|| format!("{file}:1:1"), Location::position)
}

pub(super) fn describe(entry: &Entry, finding: &Finding) -> String {
    let at = position(&entry.file, finding.spans.first().or(entry.location.as_ref()));
    let mut line = format!("{at}: {}[{}]: {}", finding.severity(), finding.kind, finding.message);
    let kernel = entry.title().map(|title| format!("in {title}"));
    let others = finding.spans.iter().skip(1).map(|other| format!("see {}", other.position()));
    let remarks: Vec<_> = kernel.into_iter().chain(others).collect();
    if !remarks.is_empty() {
        line += &format!(" ({})", remarks.join("; "));
    }
    line
}
