//! Turns the positions in a module's debugging information into spans of the user's files.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::files::Files;
use super::recovery::{HostMentions, Recovery};
use crate::base::source::{FileId, Span};
use crate::front::c_tokens::tokens;
use crate::front::llvm::names;
use crate::front::llvm::parse::{Function, Location, Module, NodeId};

pub(super) struct Locator<'a, 't> {
    pub module: &'a Module<'t>,
    files: &'a Files<'a>,
    recovery: &'a Recovery,
    /// The user's file that each of the module's is, if it is one.
    known: RefCell<FxHashMap<NodeId, Option<FileId>>>,
}

impl<'a, 't> Locator<'a, 't> {
    pub fn new(files: &'a Files<'a>, recovery: &'a Recovery, module: &'a Module<'t>) -> Self {
        Locator { module, files, recovery, known: RefCell::default() }
    }

    /// `None` for a position in the prelude or in a system header.
    pub fn span(&self, location: &Location) -> Option<Span> {
        let find = || {
            let (name, folder) = self.module.file(location.file)?;
            self.files.find(&folder.join(name))
        };
        let file = (*self.known.borrow_mut().entry(location.file).or_insert_with(find))?;
        self.recovery.original_span(self.files, file, location.line, location.column)
    }

    pub fn is_used(&self, word: &str) -> bool {
        self.recovery.is_used(self.files, word)
    }

    pub fn host_mentions(&self) -> HostMentions {
        self.recovery.host_mentions(self.files)
    }

    /// A place in each of the user's functions that the module defines.
    pub fn functions(&self) -> Vec<Span> {
        let place = |function: &Function| {
            let line = self.module.location(function.attachment("dbg")?)?;
            let name = names::demangle(function.name);
            self.span(&line).map(|_| self.definition(function, &name))
        };
        self.module.functions.iter().filter_map(place).collect()
    }

    /// A function's name where it is defined, or else the start of the main file.
    pub fn definition(&self, function: &Function, name: &str) -> Span {
        let location = function.attachment("dbg").and_then(|id| self.module.location(id));
        let Some(line) = location.and_then(|it| self.span(&Location { column: 1, ..it })) else {
            return self.files.span_at(self.files.main(), 0);
        };
        let start = line.start as usize;
        let text = self.files.text(line.file)[start..].lines().next().unwrap_or("");
        let token = tokens(text).find(|token| token.text == names::unqualified(name));
        self.files.span_at(line.file, start + token.map_or(0, |token| token.start))
    }
}
