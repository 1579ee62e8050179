//! Gets a file through clang although parts of it do not compile, and says what that lost.
//!
//! Real files need headers that the machine lacks, and one error anywhere makes clang print no code
//! at all. So we cut out the smallest piece of text round each error, and compile again:
//!
//! ```text
//! void run(Handle h, int *a) {          void run(__racefree_any h, int *a) {
//!   if (start(h) != OK) fail();   -->     if (__racefree_gap(0)) __racefree_gap(1);
//!   k<<<2, 64>>>(a);                      k<<<2, 64>>>(a);
//! }                                     }
//! ```
//!
//! Executable code gives way to a *gap*: a numbered call, which shows in the LLVM IR. A kernel that
//! can reach a gap is never checked, and the reader of host code takes a gap to change whatever the
//! lost text named. A declaration is blanked, which makes errors of its uses in turn.
//!
//! # How far this can be trusted
//!
//! All of this folder guesses: it finds declarations and statements by their brackets, and knows
//! macros only as bags of words. Clang judges each guess, but only in that the rest must compile.
//! It cannot tell whether the rest still *means* what it did. A blanked overload may leave a call
//! to another one, and a cut statement may have kept the address of a variable.
//!
//! So nothing leaves this folder but edited text, positions, and [`Losses`], which has one record
//! for each thing that was not read. The rest of the front end decides from those records what can
//! still be checked, and what a report must disclose.

mod cuts;
mod dialect;
mod edits;
mod includer;
mod losses;
mod macros;
mod outline;
mod statements;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::files::Files;
use super::invoke::{ErrorKind, Side};
use crate::base::source::{FileId, Span};
use crate::front::llvm::Language;
use cuts::{Cut, Cutter};
use edits::Edits;
use macros::Macros;
use outline::Outline;

pub(super) use includer::find as find_includer;
pub(super) use losses::{Cause, CompileError, Loss, Losses, Lost};
pub(crate) use statements::Statements;

/// The edits to a unit's files so far, and what they lost.
#[derive(Clone, Debug)]
pub(super) struct Recovery {
    language: Language,
    macros: Macros,
    edits: FxHashMap<FileId, Edits>,
    losses: Losses,
}

impl Recovery {
    pub fn new(language: Language, files: &Files) -> Self {
        Recovery {
            language,
            macros: Macros::new(language, files),
            edits: FxHashMap::default(),
            losses: Losses::default(),
        }
    }

    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// `None` if clang may read the file as it is.
    pub fn edited_text(&self, files: &Files, file: FileId) -> Option<String> {
        Some(self.edits.get(&file)?.apply(files.text(file)))
    }

    /// The token of the user's text that is at a position in the edited text.
    pub fn original_span(
        &self,
        files: &Files,
        file: FileId,
        line: u32,
        column: u32,
    ) -> Option<Span> {
        let source = files.sources.file(file);
        let (start, line) = source.line(line)?;
        let (start, column) = (start as usize, column.saturating_sub(1) as usize);
        let offset = match self.edits.get(&file) {
            Some(edits) => edits.original_offset(&source.text, start, column),
            None => start + column,
        };
        Some(files.span_at(file, offset.min(start + line.len())))
    }

    pub fn note_missing_header(&mut self, name: &str, side: Side) {
        let what = Lost::Header { name: name.to_owned() };
        if self.losses.iter().all(|loss| loss.what != what) {
            self.losses.push(Loss::new(what, side, Cause::NotFound));
        }
    }

    /// Respells or cuts out the code at each error. False if there is nothing left to change.
    pub fn repair(&mut self, files: &Files, errors: &[CompileError], side: Side) -> bool {
        let (mut outlines, mut has_respelt) = (FxHashMap::default(), false);
        let mut cuts: IndexMap<Cut, Vec<CompileError>> = IndexMap::new();
        for error in errors {
            if let (Language::Cuda, ErrorKind::HeaderNotFound(name)) = (self.language, &error.kind)
            {
                self.note_missing_header(name, side);
            }
            let Some(Span { file, start, .. }) = error.span() else { continue };
            let (text, offset) = (files.text(file), start as usize);
            let edits = self.edits.entry(file).or_default();
            if dialect::respell(&error.kind, text, offset, edits) {
                has_respelt = true;
                continue;
            }
            let outline = outlines.entry(file).or_insert_with(|| Outline::new(text));
            let cutter = Cutter { language: self.language, macros: &self.macros, file, outline };
            let choices = cutter.choices(text, offset, &error.kind);
            if let Some(cut) = choices.into_iter().find(|cut| !edits.covers(&cut.bytes())) {
                cuts.entry(cut).or_default().push(error.clone());
            }
        }
        let has_changed = has_respelt || !cuts.is_empty();
        // A cut overrides those that it holds.
        cuts.sort_by_key(|cut, _| cut.bytes().len());
        for (cut, errors) in cuts {
            self.apply(files, cut, errors, side);
        }
        has_changed
    }

    fn apply(&mut self, files: &Files, cut: Cut, errors: Vec<CompileError>, side: Side) {
        let (span, text, gap) = (cut.span, files.sources.text(cut.span), self.losses.next_gap());
        let replacement = cut.replacement(text, gap);
        self.edits.entry(span.file).or_default().replace(cut.bytes(), replacement);
        self.losses.push(Loss {
            what: cut.lost(text, gap),
            span: Some(span),
            side,
            why: Cause::Refused(errors),
            words: self.macros.expanded_words(text),
        });
    }

    /// The kernels that have a body in the text but no code, as a template has if nothing
    /// instantiates it. `marks` has each `__global__`, and `with_code` each kernel that has code.
    pub fn templates_without_code(
        &self,
        files: &Files,
        marks: &[Span],
        with_code: &[Span],
    ) -> Vec<Loss> {
        let (mut outlines, mut found) = (FxHashMap::default(), Vec::<Loss>::new());
        for &Span { file, start, .. } in marks {
            let outline = outlines.entry(file).or_insert_with(|| Outline::new(files.text(file)));
            let Some(token) = outline.token_at(start as usize) else { continue };
            let Some(declaration) = outline.declaration_at(token) else { continue };
            let is_macro =
                outline.text(token + 1) == "(" && self.macros.makes_template(outline.text(token));
            let bytes = outline.bytes(&declaration.range);
            let has_code =
                with_code.iter().any(|it| it.file == file && bytes.contains(&(it.start as usize)));
            if has_code || (declaration.body.is_none() && !is_macro) {
                continue;
            }
            let name = outline.tokens[outline.name(&declaration).unwrap_or(token)];
            let span = Some(files.span_at(file, name.start));
            if found.last().is_none_or(|last| last.span != span) {
                let what = Lost::Kernel { name: name.text.to_owned() };
                found.push(Loss { span, ..Loss::new(what, Side::Device, Cause::NotInstantiated) });
            }
        }
        found
    }
}
