//! JUnit XML: a suite for each file, and a case for each kernel.

use std::io;

use codespan_reporting::term::termcolor::WriteColor;

use super::short::describe;
use super::{Entry, FailOn, FileReport, Status, Summary, Writer, human};

pub(super) struct Junit;

struct Case {
    name: String,
    seconds: f64,
    /// `None` for one that passes.
    problem: Option<Problem>,
}

struct Problem {
    element: &'static str,
    message: String,
    details: String,
}

impl Writer for Junit {
    fn start(&mut self, out: &mut dyn WriteColor) -> io::Result<()> {
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"racefree\">")
    }

    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        let cases = cases(report);
        if cases.is_empty() {
            return Ok(());
        }
        let file = attribute(&report.file);
        write!(out, r#"  <testsuite name="{file}" tests="{}""#, cases.len())?;
        for (name, element) in
            [("failures", "failure"), ("errors", "error"), ("skipped", "skipped")]
        {
            let problems = cases.iter().flat_map(|case| &case.problem);
            write!(
                out,
                r#" {name}="{}""#,
                problems.filter(|problem| problem.element == element).count()
            )?;
        }
        writeln!(out, r#" time="{:.3}">"#, cases.iter().map(|case| case.seconds).sum::<f64>())?;
        for Case { name, seconds, problem } in cases {
            let name = attribute(&name);
            write!(
                out,
                r#"    <testcase name="{name}" classname="{file}" file="{file}" time="{seconds:.3}""#
            )?;
            let Some(Problem { element, message, details }) = problem else {
                writeln!(out, "/>")?;
                continue;
            };
            writeln!(
                out,
                ">\n      <{element} message=\"{}\">{}</{element}>",
                attribute(&message),
                text(&details)
            )?;
            writeln!(out, "    </testcase>")?;
        }
        let warnings: Vec<_> =
            report.warnings.iter().map(|warning| text(&warning.message.text)).collect();
        if !warnings.is_empty() {
            writeln!(out, "    <system-out>{}</system-out>", warnings.join("\n"))?;
        }
        writeln!(out, "  </testsuite>")
    }

    fn finish(&mut self, out: &mut dyn WriteColor, _: &Summary) -> io::Result<()> {
        writeln!(out, "</testsuites>")
    }
}

fn cases(report: &FileReport) -> Vec<Case> {
    let whole = |element, message: Option<&super::Message>| {
        let details = report.entries.iter().map(details).collect();
        let problem =
            message.map(|message| Problem { element, message: message.text.clone(), details });
        let seconds = report.entries.iter().fold(0.0, |sum, entry| sum + entry.seconds);
        vec![Case { name: report.file.clone(), seconds, problem }]
    };
    match (&report.error, &report.test) {
        (Some(error), _) => whole("error", Some(error)),
        (None, Some(_)) => whole("failure", report.unmet()),
        (None, None) => report.entries.iter().map(|entry| kernel(entry, report.fail_on)).collect(),
    }
}

/// What fails the run fails its case. An `unknown` is an error, since the check did not come to an
/// end.
fn kernel(entry: &Entry, fail_on: FailOn) -> Case {
    let element = match fail_on.status_of(entry) {
        Status::Success => "skipped",
        Status::Failed => "failure",
        Status::Undecided | Status::Broken => "error",
    };
    let failing = entry.findings.iter().filter(|finding| fail_on.fails(finding));
    let first = failing.chain(entry.open_findings()).chain(&entry.findings).next();
    let message = first.map(|finding| format!("{}: {}", entry.verdict, finding.message));
    let problem = message.map(|message| Problem { element, message, details: details(entry) });
    Case { name: entry.title().unwrap_or(entry.file.clone()), seconds: entry.seconds, problem }
}

fn details(entry: &Entry) -> String {
    let lines = entry
        .open_findings()
        .flat_map(|found| [vec![describe(entry, found)], human::explanation(found)]);
    lines.flatten().map(|line| line + "\n").collect()
}

/// XML has no way at all to write most control characters.
fn text(text: &str) -> String {
    let forbidden = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.replace(forbidden, "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn attribute(value: &str) -> String {
    text(value).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}
