//! Workflow commands, which GitHub Actions turns into annotations.

use std::io;

use codespan_reporting::term::termcolor::WriteColor;

use super::{FileReport, Level, Location, Summary, Writer};

pub(super) struct Github;

impl Writer for Github {
    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        let mut annotate = |level: &str, title: &str, at: Option<&Location>, text: &str| {
            let file = at.map_or(&report.file, |at| &at.file).trim_start_matches("./");
            let (file, title) = (property(file), property(title));
            writeln!(
                out,
                "::{level} file={file},{}title={title}::{}",
                at.map(range).unwrap_or_default(),
                data(text)
            )
        };
        for entry in &report.entries {
            for finding in entry.shown_findings() {
                let kernel =
                    entry.title().map(|kernel| format!(" in {kernel}")).unwrap_or_default();
                let title = format!("racefree: {}{kernel}", finding.kind);
                let others = finding
                    .spans
                    .iter()
                    .skip(1)
                    .map(|at| format!("\n{}: {}", at.position(), at.label));
                let text = finding.in_full() + &others.collect::<String>();
                let level = match report.fail_on.level(finding) {
                    Level::Error => "error",
                    Level::Warning => "warning",
                    Level::Note => "notice",
                };
                annotate(level, &title, finding.spans.first().or(entry.location.as_ref()), &text)?;
            }
        }
        let warnings = report.warnings.iter().map(|warning| ("warning", &warning.message));
        let errors = report.unmet().into_iter().chain(&report.error).map(|error| ("error", error));
        for (level, message) in warnings.chain(errors) {
            annotate(level, "racefree", message.location.as_deref(), &message.text)?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()> {
        writeln!(out, "{summary}")
    }
}

/// GitHub takes columns only within one line.
fn range(at: &Location) -> String {
    if at.line == at.end_line {
        format!("line={},col={},endColumn={},", at.line, at.column, at.end_column)
    } else {
        format!("line={},endLine={},", at.line, at.end_line)
    }
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
