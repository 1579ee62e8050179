//! What reports say of one document, in the protocol's terms.

use std::collections::HashMap;
use std::path::Path;

use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Hover, HoverContents,
    MarkupContent, MarkupKind, NumberOrString, Position, Range, Uri,
};

use super::actions::{self, Offer};
use super::position::{Lines, uri_of};
use crate::base::files;
use crate::report::{Entry, FailOn, FileReport, Finding, Level, Location, Message, count};

pub(super) struct Results {
    /// The text that was checked.
    pub lines: Lines,
    pub problems: Vec<Problem>,
    kernels: Vec<KernelHover>,
}

/// What to say when the pointer is on a kernel's name.
struct KernelHover {
    name: Range,
    summary: String,
}

pub(super) struct Problem {
    pub diagnostic: Diagnostic,
    pub offers: Vec<Offer>,
}

/// The names by which reports know a document: the editor's, and the real one if it is included.
pub(super) struct Names([String; 2]);

/// Converts the locations of reports, in the document or in other files.
struct Converter<'a> {
    names: Names,
    uri: &'a Uri,
    lines: &'a Lines,
    others: HashMap<String, Option<Lines>>,
}

impl Names {
    pub fn of(path: &Path) -> Names {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Names([path, &real].map(|path| path.display().to_string()))
    }

    fn hold(&self, at: &Location) -> bool {
        self.0.contains(&at.file)
    }

    /// Whether a report shows a finding in the document.
    pub fn are_in(&self, report: &FileReport) -> bool {
        let mut findings = report.entries.iter().flat_map(Entry::shown_findings);
        findings.any(|finding| finding.spans.iter().any(|at| self.hold(at)))
    }
}

impl Results {
    /// The document's own report, and what the reports on `others` have found in it.
    pub fn new(
        path: &Path,
        uri: &Uri,
        text: String,
        report: &FileReport,
        others: &[&FileReport],
    ) -> Results {
        let lines = Lines::new(text);
        let mut converter =
            Converter { names: Names::of(path), uri, lines: &lines, others: HashMap::new() };
        let (mut problems, mut kernels) = (Vec::new(), Vec::new());
        for (index, entry) in report.entries.iter().enumerate() {
            for finding in entry.shown_findings() {
                problems.push(converter.finding(entry, Some(index), finding, report.fail_on));
            }
            if let Some(name) = entry.location.as_ref().and_then(|at| converter.own(at)) {
                kernels.push(KernelHover { name, summary: summary(entry) });
            }
        }
        for other in others {
            for entry in &other.entries {
                for finding in entry.shown_findings() {
                    if !converter.is_in_text(finding) {
                        continue;
                    }
                    // Many kernels may call one function, and one mark on it is enough.
                    let new = converter.finding(entry, None, finding, other.fail_on);
                    let mark = |Problem { diagnostic, .. }: &Problem| {
                        (diagnostic.range, diagnostic.code.clone(), diagnostic.severity)
                    };
                    if problems.iter().all(|old| mark(old) != mark(&new)) {
                        problems.push(new);
                    }
                }
            }
        }
        if let Some(error) = &report.error {
            problems.push(converter.message(error, DiagnosticSeverity::ERROR));
        }
        for warning in &report.warnings {
            problems.push(converter.message(&warning.message, DiagnosticSeverity::WARNING));
        }
        Results { lines, problems, kernels }
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.problems.iter().map(|problem| problem.diagnostic.clone()).collect()
    }

    /// Tells of every instance and variant of the kernel whose name is here, unless its line has
    /// changed.
    pub fn hover(&self, at: Position, text_now: &str) -> Option<Hover> {
        let is_here = |kernel: &&KernelHover| (kernel.name.start..=kernel.name.end).contains(&at);
        let here: Vec<_> = self.kernels.iter().filter(is_here).collect();
        let range = Some(here.first()?.name);
        let mut paragraphs: Vec<&str> = here.iter().map(|kernel| kernel.summary.as_str()).collect();
        if text_now != self.lines.text {
            if Lines::new(text_now.to_owned()).line(at.line) != self.lines.line(at.line) {
                return None;
            }
            paragraphs.insert(0, "The file has changed since this check.");
        }
        let contents =
            MarkupContent { kind: MarkupKind::PlainText, value: paragraphs.join("\n\n") };
        Some(Hover { contents: HoverContents::Markup(contents), range })
    }
}

fn summary(entry: &Entry) -> String {
    let mut lines = vec![format!("{}: {}", entry.title().unwrap_or_default(), entry.verdict)];
    if !entry.findings.is_empty() {
        lines[0] += &format!(", with {}", count(entry.findings.len(), "finding"));
    }
    lines.extend(entry.assumptions.iter().map(|assumption| format!("assumes: {assumption}")));
    lines.extend(entry.notes.iter().map(|note| format!("note: {note}")));
    lines.join("\n")
}

impl Converter<'_> {
    /// The range of a location, if it is in the document.
    fn own(&self, at: &Location) -> Option<Range> {
        self.names.hold(at).then(|| self.lines.range(at))
    }

    /// `None` in a file that cannot be read.
    fn link(&mut self, at: &Location) -> Option<DiagnosticRelatedInformation> {
        let location = match self.own(at) {
            Some(range) => lsp_types::Location::new(self.uri.clone(), range),
            None => {
                let path = Path::new(&at.file);
                let read = || {
                    let bytes = files::read(path).ok()?;
                    Some(Lines::new(
                        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned(),
                    ))
                };
                let lines = self.others.entry(at.file.clone()).or_insert_with(read).as_ref()?;
                lsp_types::Location::new(uri_of(path)?, lines.range(at))
            }
        };
        let message = if at.label.is_empty() { "here".to_owned() } else { at.label.clone() };
        Some(DiagnosticRelatedInformation { location, message })
    }

    /// A diagnostic at the first of the places that is in the document, which links the others.
    fn diagnostic(
        &mut self,
        places: &[&Location],
        fallback: Option<&Location>,
        message: String,
    ) -> Diagnostic {
        let shown = places.iter().position(|at| self.names.hold(at));
        let range = shown.map(|index| places[index]).or(fallback).and_then(|at| self.own(at));
        let others = places.iter().enumerate().filter(|&(index, _)| Some(index) != shown);
        Diagnostic {
            range: range.unwrap_or_default(),
            source: Some("racefree".to_owned()),
            message,
            related_information: Some(others.filter_map(|(_, at)| self.link(at)).collect()),
            ..Diagnostic::default()
        }
    }

    /// Whether a finding has a place in the document. Other files' reports saw the text on disk.
    fn is_in_text(&self, finding: &Finding) -> bool {
        let is_unchanged = |at: &Location| {
            at.quoted[0].as_deref().is_none_or(|it| Some(it) == self.lines.reported_line(at.line))
        };
        let own = || finding.spans.iter().filter(|at| self.names.hold(at));
        own().next().is_some() && own().all(is_unchanged)
    }

    /// `index` is that of the entry, if it is in the document's own report.
    fn finding(
        &mut self,
        entry: &Entry,
        index: Option<usize>,
        finding: &Finding,
        fail_on: FailOn,
    ) -> Problem {
        let places: Vec<_> = finding.spans.iter().chain(&finding.context).collect();
        let severity = match fail_on.level(finding) {
            Level::Error => DiagnosticSeverity::ERROR,
            Level::Warning => DiagnosticSeverity::WARNING,
            Level::Note => DiagnosticSeverity::INFORMATION,
        };
        let diagnostic = Diagnostic {
            severity: Some(severity),
            code: Some(NumberOrString::String(finding.kind.name().to_owned())),
            ..self.diagnostic(&places, entry.location.as_ref(), self.explain(entry, finding))
        };
        let subject = actions::Subject { entry, index, finding, shown_at: diagnostic.range };
        Problem { offers: subject.offers(self.lines, &|at| self.own(at)), diagnostic }
    }

    /// The whole finding as text, since not every editor shows related locations.
    fn explain(&self, entry: &Entry, finding: &Finding) -> String {
        let mut lines = vec![finding.message.clone()];
        for at in finding.spans.iter().filter(|at| !at.label.is_empty()) {
            let place =
                if self.names.hold(at) { format!("line {}", at.line) } else { at.position() };
            lines.push(format!("{place}: {}", at.label));
        }
        lines.extend(entry.title().map(|title| format!("in {title}")));
        lines.extend(finding.notes.iter().cloned());
        lines.extend(finding.help.iter().map(|help| format!("help: {help}")));
        lines.join("\n")
    }

    fn message(&mut self, message: &Message, severity: DiagnosticSeverity) -> Problem {
        let help = message.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        let places = Vec::from_iter(message.location.as_deref());
        let diagnostic = self.diagnostic(&places, None, format!("{}{help}", message.text));
        Problem {
            diagnostic: Diagnostic { severity: Some(severity), ..diagnostic },
            offers: Vec::new(),
        }
    }
}
