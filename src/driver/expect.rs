//! Regression mode: holds a file's results to the expectation in its header.

use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::driver::options::header::{self, Expectation};
use crate::report::{Excuse, FileReport, Message, TestResult};
use crate::verdict::Verdict;

pub(super) fn hold_to_header(report: &mut FileReport, file: FileId, sources: &SourceMap) {
    let line = sources.file(file).line(1).map_or("", |(_, text)| text);
    let expectation = header::expectation(line).unwrap_or(Expectation::Pass);
    let worst = report.entries.iter().map(|entry| entry.verdict).max().unwrap_or(Verdict::Verified);
    let mut findings = report.entries.iter().flat_map(|entry| &entry.findings);
    let (met, wanted) = match expectation {
        Expectation::Pass => (
            findings.all(|finding| finding.excuse.is_some()),
            "every kernel to be verified".to_owned(),
        ),
        Expectation::Finding(kind) => (
            findings.any(|finding| finding.kind == kind && (finding.confirmed || !kind.is_fault())),
            format!(
                "a {}finding of kind `{kind}`",
                if kind.is_fault() { "confirmed " } else { "" }
            ),
        ),
        Expectation::NotAllVerified => (
            matches!(worst, Verdict::Defect | Verdict::Unknown),
            "a defect or an unknown".to_owned(),
        ),
        Expectation::Rejected => (worst == Verdict::Rejected, "the file to be rejected".to_owned()),
        Expectation::AnyFailure => {
            (worst != Verdict::Verified, "some kernel not to be verified".to_owned())
        }
        Expectation::Unrecognised(name) => {
            (false, format!("`{name}`, which is not a kind of finding"))
        }
    };
    report.test = Some(if met {
        for finding in report.entries.iter_mut().flat_map(|entry| &mut entry.findings) {
            finding.excuse.get_or_insert(Excuse::Expected);
        }
        TestResult::Met
    } else {
        let span = Span { file, start: 0, end: line.len() as u32 };
        let diagnostic = Diagnostic::at(span, format!("expected {wanted}; the verdict is {worst}"));
        TestResult::Unmet(Message::resolve(diagnostic, sources))
    });
}
