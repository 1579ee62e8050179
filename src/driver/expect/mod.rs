//! `racefree test`: holds a file's results to the expectation in its header, and to its markers.

mod markers;

use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::driver::options::header::{self, Expectation};
use crate::report::{Excuse, FileReport, Finding, Message, TestResult};
use crate::verdict::Verdict;
use markers::Markers;

/// Records in the report whether the file is as expected. A report with no entries is left alone.
pub(super) fn hold_to_header(report: &mut FileReport, file: FileId, sources: &SourceMap) {
    let Some(worst) = report.entries.iter().map(|entry| entry.verdict).max() else { return };
    let findings: Vec<&Finding> = report.entries.iter().flat_map(|entry| &entry.findings).collect();
    match check(worst, &findings, file, sources) {
        Ok(()) => {
            for finding in report.entries.iter_mut().flat_map(|entry| &mut entry.findings) {
                finding.excuse.get_or_insert(Excuse::Expected);
            }
            report.test = Some(TestResult::Met);
        }
        Err(unmet) => report.test = Some(TestResult::Unmet(Message::resolve(unmet, sources))),
    }
}

fn check(
    worst: Verdict,
    findings: &[&Finding],
    file: FileId,
    sources: &SourceMap,
) -> Result<(), Diagnostic> {
    let markers = Markers::read(file, sources)?;
    let line = sources.file(file).line(1).map_or("", |(_, text)| text);
    let expectation = header::expectation(line).unwrap_or(Expectation::Pass);
    if !is_met(&expectation, worst, findings) {
        let span = Span { file, start: 0, end: line.len() as u32 };
        let wanted = describe(&expectation);
        return Err(Diagnostic::at(span, format!("expected {wanted}; the verdict is {worst}")));
    }
    markers.check(findings)
}

fn is_met(expectation: &Expectation, worst: Verdict, findings: &[&Finding]) -> bool {
    match expectation {
        Expectation::Pass => findings.iter().all(|finding| finding.excuse.is_some()),
        Expectation::Finding(kind) => findings
            .iter()
            .any(|finding| finding.kind == *kind && (finding.confirmed || !kind.is_fault())),
        Expectation::NotAllVerified => matches!(worst, Verdict::Defect | Verdict::Unknown),
        Expectation::Rejected => worst == Verdict::Rejected,
        Expectation::AnyFailure => worst != Verdict::Verified,
        Expectation::Unrecognised(_) => false,
    }
}

fn describe(expectation: &Expectation) -> String {
    match expectation {
        Expectation::Pass => "every kernel to be verified".to_owned(),
        Expectation::Finding(kind) if kind.is_fault() => {
            format!("a confirmed finding of kind `{kind}`")
        }
        Expectation::Finding(kind) => format!("a finding of kind `{kind}`"),
        Expectation::NotAllVerified => "a defect or an unknown".to_owned(),
        Expectation::Rejected => "the file to be rejected".to_owned(),
        Expectation::AnyFailure => "some kernel not to be verified".to_owned(),
        Expectation::Unrecognised(name) => format!("`{name}`, which is not a kind of finding"),
    }
}
