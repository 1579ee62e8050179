//! A document's report in the protocol's terms.

use std::collections::HashMap;
use std::path::Path;

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, Diagnostic, DiagnosticRelatedInformation,
    DiagnosticSeverity, Hover, HoverContents, MarkupContent, MarkupKind, NumberOrString, Position,
    Range, TextEdit, Uri, WorkspaceEdit,
};

use super::position::{Lines, uri_of};
use crate::base::files;
use crate::report::{Entry, FileReport, Finding, Location, Message, count};

pub(super) struct Results {
    uri: Uri,
    /// The text that was checked.
    lines: Lines,
    problems: Vec<Problem>,
    kernels: Vec<KernelHover>,
}

/// What to say when the pointer is on a kernel's name.
struct KernelHover {
    name: Range,
    summary: String,
}

struct Problem {
    diagnostic: Diagnostic,
    fix: Option<QuickFix>,
}

struct QuickFix {
    title: String,
    edit: TextEdit,
    /// The lines on which it is offered: those of the accesses.
    lines: Vec<u32>,
}

/// Converts the locations of one report, in the document or in other files.
struct Converter<'a> {
    name: String,
    uri: &'a Uri,
    lines: &'a Lines,
    others: HashMap<String, Option<Lines>>,
}

impl Results {
    pub fn new(path: &Path, uri: &Uri, text: String, report: &FileReport) -> Results {
        let lines = Lines::new(text);
        let mut converter = Converter {
            name: path.display().to_string(),
            uri,
            lines: &lines,
            others: HashMap::new(),
        };
        let (mut problems, mut kernels) = (Vec::new(), Vec::new());
        for entry in &report.entries {
            for finding in entry.shown_findings() {
                problems.push(converter.finding(entry, finding));
            }
            if let Some(name) = entry.location.as_ref().and_then(|at| converter.own(at)) {
                kernels.push(KernelHover { name, summary: summary(entry) });
            }
        }
        if let Some(error) = &report.error {
            problems.push(converter.message(error, DiagnosticSeverity::ERROR));
        }
        for warning in &report.warnings {
            problems.push(converter.message(&warning.message, DiagnosticSeverity::WARNING));
        }
        Results { uri: uri.clone(), lines, problems, kernels }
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

    /// A fix holds only for the very text that was checked. One that ends several races is offered
    /// once.
    pub fn quick_fixes(&self, range: Range, text_now: &str) -> Vec<CodeActionOrCommand> {
        if text_now != self.lines.text {
            return Vec::new();
        }
        let mut offered: Vec<&QuickFix> = Vec::new();
        for fix in self.problems.iter().filter_map(|problem| problem.fix.as_ref()) {
            let is_here =
                fix.lines.iter().any(|line| (range.start.line..=range.end.line).contains(line));
            if is_here && offered.iter().all(|other| other.edit != fix.edit) {
                offered.push(fix);
            }
        }
        offered.into_iter().map(|fix| CodeActionOrCommand::CodeAction(self.action(fix))).collect()
    }

    fn action(&self, fix: &QuickFix) -> CodeAction {
        let fixed = self
            .problems
            .iter()
            .filter(|problem| problem.fix.as_ref().is_some_and(|it| it.edit == fix.edit));
        CodeAction {
            title: fix.title.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(fixed.map(|problem| problem.diagnostic.clone()).collect()),
            edit: Some(WorkspaceEdit::new([(self.uri.clone(), vec![fix.edit.clone()])].into())),
            is_preferred: Some(true),
            ..CodeAction::default()
        }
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
        (at.file == self.name).then(|| self.lines.range(at))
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
        let shown = places.iter().position(|at| at.file == self.name);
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

    fn finding(&mut self, entry: &Entry, finding: &Finding) -> Problem {
        let places: Vec<_> = finding.spans.iter().chain(&finding.context).collect();
        let severity = if finding.is_error() {
            DiagnosticSeverity::ERROR
        } else {
            DiagnosticSeverity::WARNING
        };
        let diagnostic = Diagnostic {
            severity: Some(severity),
            code: Some(NumberOrString::String(finding.kind.name().to_owned())),
            ..self.diagnostic(&places, entry.location.as_ref(), self.explain(entry, finding))
        };
        let fix = finding.fix.as_ref().and_then(|fix| {
            let accesses =
                finding.spans.iter().filter_map(|at| self.own(at)).chain([diagnostic.range]);
            Some(QuickFix {
                title: format!("Add `{}` at line {}", fix.text.trim(), fix.range.line),
                edit: TextEdit::new(self.own(&fix.range)?, fix.text.clone()),
                lines: accesses.flat_map(|range| range.start.line..=range.end.line).collect(),
            })
        });
        Problem { diagnostic, fix }
    }

    /// The whole finding as text, since not every editor shows related locations.
    fn explain(&self, entry: &Entry, finding: &Finding) -> String {
        let mut lines = vec![finding.message.clone()];
        for at in finding.spans.iter().filter(|at| !at.label.is_empty()) {
            let place =
                if at.file == self.name { format!("line {}", at.line) } else { at.position() };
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
        Problem { diagnostic: Diagnostic { severity: Some(severity), ..diagnostic }, fix: None }
    }
}
