//! Quick fixes: add a barrier, record a condition in the configuration, or allow a finding.

use std::path::{Path, PathBuf};

use lsp_types::{
    CodeAction, CodeActionKind, CreateFile, CreateFileOptions, DocumentChangeOperation,
    DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier, Range, ResourceOp,
    TextDocumentEdit, TextEdit, Uri, WorkspaceEdit,
};

use super::position::Lines;
use super::results::Results;
use crate::base::files;
use crate::driver::options::record::{Records, addition};
use crate::report::{Entry, FileReport, Finding, Location, allow};
use crate::verdict::Kind;

/// The reason in a new comment, for the user to replace.
const REASON: &str = "TODO: say why this is safe";

/// A quick fix for one finding.
pub(super) struct Offer {
    /// The lines on which it is offered.
    lines: Vec<u32>,
    remedy: Remedy,
}

#[derive(PartialEq)]
enum Remedy {
    Fix {
        title: String,
        edit: TextEdit,
    },
    /// For the entry with this index in the document's report.
    Record(usize),
    Allow {
        kind: Kind,
        edit: TextEdit,
    },
}

/// A finding as a document shows it.
pub(super) struct Subject<'a> {
    pub entry: &'a Entry,
    /// That of the entry, if it is in the document's own report.
    pub index: Option<usize>,
    pub finding: &'a Finding,
    pub shown_at: Range,
}

/// The configuration in which a document's conditions go.
pub(super) struct Target {
    /// Canonical.
    pub path: PathBuf,
    pub uri: Uri,
    /// `None` if it has to be created.
    pub text: Option<String>,
}

/// A document whose text is the one that was checked.
pub(super) struct Actions<'a> {
    pub path: &'a Path,
    pub uri: &'a Uri,
    pub report: &'a FileReport,
    pub results: &'a Results,
    pub target: &'a dyn Fn() -> Option<Target>,
}

impl Subject<'_> {
    /// `own` gives the range of a location that is in the document.
    pub fn offers(&self, text: &Lines, own: &dyn Fn(&Location) -> Option<Range>) -> Vec<Offer> {
        let Subject { entry, index, finding, shown_at } = *self;
        let lines_of = |range: Range| range.start.line..=range.end.line;
        let accesses = finding.spans.iter().filter_map(own).chain([shown_at]);
        let lines: Vec<u32> = accesses.flat_map(lines_of).collect();
        let fix = finding.fix.as_ref().and_then(|fix| {
            let title = format!("Add `{}` at line {}", fix.text.trim(), fix.range.line);
            Some(Remedy::Fix { title, edit: TextEdit::new(own(&fix.range)?, fix.text.clone()) })
        });
        let record = index.filter(|_| finding.condition.is_some()).map(Remedy::Record);
        let on_all_lines = |remedy| Offer { lines: lines.clone(), remedy };
        let mut offers = Vec::from_iter(fix.into_iter().chain(record).map(on_all_lines));

        let declaration = entry.location.iter().filter(|_| finding.spans.is_empty());
        for at in finding.spans.iter().chain(declaration).filter(|_| finding.kind != Kind::Input) {
            if let Some((range, edit)) = own(at).zip(comment_above(at.line, finding.kind, text)) {
                let remedy = Remedy::Allow { kind: finding.kind, edit };
                offers.push(Offer { lines: lines_of(range).collect(), remedy });
            }
        }
        offers
    }
}

/// `None` if the line continues the one above, as in a macro, which a comment would cut short.
fn comment_above(line: u32, kind: Kind, text: &Lines) -> Option<TextEdit> {
    if text.reported_line(line - 1).is_some_and(|above| above.trim_end().ends_with('\\')) {
        return None;
    }
    let code = text.reported_line(line)?;
    let indentation = &code[..code.len() - code.trim_start_matches([' ', '\t']).len()];
    let comment = format!("{indentation}{} {REASON}{}", allow::comment_for(kind), text.ending());
    let start = text.position(line, 1);
    Some(TextEdit::new(Range::new(start, start), comment))
}

impl Actions<'_> {
    /// The best first. One that serves several findings is offered once.
    pub fn at(&self, range: Range) -> Vec<CodeAction> {
        let is_here = |line: &u32| (range.start.line..=range.end.line).contains(line);
        let mut remedies: Vec<&Remedy> = Vec::new();
        for offer in self.results.problems.iter().flat_map(|problem| &problem.offers) {
            if offer.lines.iter().any(is_here) && !remedies.contains(&&offer.remedy) {
                remedies.push(&offer.remedy);
            }
        }
        remedies.sort_by_key(|remedy| match remedy {
            Remedy::Fix { .. } => 0,
            Remedy::Record(_) => 1,
            Remedy::Allow { .. } => 2,
        });
        remedies.into_iter().filter_map(|remedy| self.action(remedy)).collect()
    }

    fn action(&self, remedy: &Remedy) -> Option<CodeAction> {
        let (title, edit) = match remedy {
            Remedy::Fix { title, edit } => (title.clone(), change(self.uri, edit.clone())),
            Remedy::Record(index) => self.record(&self.report.entries[*index])?,
            Remedy::Allow { kind, edit } => (
                format!("Allow this finding ({kind}) with a comment"),
                change(self.uri, edit.clone()),
            ),
        };
        let problems = self.results.problems.iter();
        let served = problems.filter(|it| it.offers.iter().any(|offer| offer.remedy == *remedy));
        Some(CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(served.map(|problem| problem.diagnostic.clone()).collect()),
            edit: Some(edit),
            // Editors apply a preferred fix unasked, so only one that is proved may be.
            is_preferred: Some(matches!(remedy, Remedy::Fix { .. })),
            ..CodeAction::default()
        })
    }

    fn record(&self, entry: &Entry) -> Option<(String, WorkspaceEdit)> {
        let tables = Records::of(self.report, |it| std::ptr::eq(it, entry)).tables;
        let Target { path, uri, text } = (self.target)()?;
        let name = path.file_name()?.display();
        let title = format!("Record the condition `{}` in {name}", tables.first()?.condition);
        let lines = Lines::new(text.clone().unwrap_or_default());
        let added = addition(&lines.text, path.parent()?, &[(files::located(self.path), tables)]);
        let edit = TextEdit::new(Range::new(lines.end(), lines.end()), added.ok()?);
        Some((title, if text.is_some() { change(&uri, edit) } else { creation(uri, edit) }))
    }
}

fn change(uri: &Uri, edit: TextEdit) -> WorkspaceEdit {
    WorkspaceEdit::new([(uri.clone(), vec![edit])].into())
}

fn creation(uri: Uri, edit: TextEdit) -> WorkspaceEdit {
    let options = Some(CreateFileOptions { overwrite: Some(false), ignore_if_exists: Some(false) });
    let create = CreateFile { uri: uri.clone(), options, annotation_id: None };
    let text_document = OptionalVersionedTextDocumentIdentifier { uri, version: None };
    let fill = TextDocumentEdit { text_document, edits: vec![OneOf::Left(edit)] };
    let steps = vec![
        DocumentChangeOperation::Op(ResourceOp::Create(create)),
        DocumentChangeOperation::Edit(fill),
    ];
    WorkspaceEdit {
        document_changes: Some(DocumentChanges::Operations(steps)),
        ..WorkspaceEdit::default()
    }
}
