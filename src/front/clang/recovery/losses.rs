//! The record of all that was not read of a translation unit: what, where and why.

use rustc_hash::FxHashSet;

use crate::base::source::{Diagnostic, Span};
use crate::front::clang::invoke::{ErrorKind, Side};
use crate::front::llvm::gaps::{Gap, Gaps};

/// In the order in which they happened. A cut stays on record when a larger one swallows it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Losses(Vec<Loss>);

#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub what: Lost,
    /// In the user's text. `None` if it has no one place there.
    pub span: Option<Span>,
    /// The compilation that lost it first. The host's side also lacks all that the device's cut.
    pub side: Side,
    pub why: Cause,
    /// Every word of the text that was cut, and of the macros that it used.
    pub words: FxHashSet<String>,
    /// The template whose only instance in that text is compiled all the same.
    pub kept: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Lost {
    /// Executable code. The gap of this number stands in its place.
    Code { part: Part, gap: usize },
    /// A parameter or the name of a type in host code. A type whose values are unknown stands in
    /// its place.
    HostType,
    /// A declaration that is not marked as the device's, or a kernel's prototype. Reports do not
    /// mention it.
    HostDeclaration,
    /// A declaration that device code might have preferred to one that is left, such as an
    /// overload.
    Declaration,
    /// An `#include` line, with the header's name unless a macro gives it.
    Include { header: Option<String> },
    /// All that a header would have declared and defined.
    Header { name: String },
    /// A whole kernel, by its name in the text. It gets a result of its own.
    Kernel { name: String },
    /// A function that a macro without a definition may make a kernel. It gets a result too.
    PossibleKernel { name: String },
    /// A kernel of one of NVIDIA's libraries. It gets no result.
    LibraryKernel { symbol: String },
    /// All the launches in a unit that mentions some.
    HostCode,
    /// Host code that was not seen to run, but that lost code may call or a missing header may hold.
    AffectedCode,
    /// How host code is configured, where it tests a macro that a missing header may define.
    Configuration,
    /// Some of the launches of one kernel.
    Launches { symbol: String },
}

/// The pieces of a function that can be cut alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Body,
    /// A statement, or a label.
    Statement,
    /// What the parentheses of an `if`, `while` or `switch` hold.
    Condition,
    /// `for (...)`.
    LoopHead,
}

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    /// Clang gave these errors in it, of which there is at least one.
    Refused(Vec<CompileError>),
    /// No cuts made it compile, or clang crashed on it.
    BeyondRepair,
    NotFound,
    /// Any of these files may be the header.
    Ambiguous(Vec<std::path::PathBuf>),
    NotInstantiated,
    /// The reader of host code could not follow the calls that lead to it.
    NotFollowed,
    /// We chose not to read it, since it is a library's.
    Skipped,
}

/// One of clang's errors, placed in the user's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CompileError {
    pub kind: ErrorKind,
    pub diagnostic: Diagnostic,
}

impl Lost {
    /// Whether a namesake may take its place.
    pub(super) fn may_expose(&self) -> bool {
        matches!(
            self,
            Lost::HostType
                | Lost::HostDeclaration
                | Lost::Declaration
                | Lost::Kernel { .. }
                | Lost::PossibleKernel { .. }
        )
    }
}

impl CompileError {
    /// The user's code that is to blame, if any is.
    pub fn span(&self) -> Option<Span> {
        self.diagnostic.labels.first().map(|(span, _)| *span)
    }
}

impl Loss {
    /// A loss that is no cut of the text.
    pub fn new(what: Lost, side: Side, why: Cause) -> Loss {
        Loss { what, span: None, side, why, words: FxHashSet::default(), kept: None }
    }

    pub fn errors(&self) -> &[CompileError] {
        match &self.why {
            Cause::Refused(errors) => errors,
            _ => &[],
        }
    }

    pub fn kernel_name(&self) -> Option<&str> {
        match &self.what {
            Lost::Kernel { name } | Lost::PossibleKernel { name } => Some(name),
            _ => None,
        }
    }

    fn gap_number(&self) -> Option<usize> {
        match self.what {
            Lost::Code { gap, .. } => Some(gap),
            _ => None,
        }
    }
}

impl Extend<Loss> for Losses {
    fn extend<I: IntoIterator<Item = Loss>>(&mut self, losses: I) {
        self.0.extend(losses);
    }
}

impl Losses {
    pub fn push(&mut self, loss: Loss) {
        self.0.push(loss);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Loss> {
        self.0.iter()
    }

    pub fn on(&self, side: Side) -> impl Iterator<Item = &Loss> {
        self.iter().filter(move |loss| loss.side == side)
    }

    /// Whether code that was not read may launch the kernel with this unqualified name.
    pub fn may_hide_launch(&self, kernel: &str) -> bool {
        self.iter().any(|loss| loss.what == Lost::HostCode || loss.words.contains(kernel))
    }

    /// Whether code that was cut gives a graph's node its kernel or its parameters.
    pub fn holds_unread_node(&self) -> bool {
        let sets_node = |word: &String| {
            (word.starts_with("cudaGraph") || word.starts_with("hipGraph"))
                && ["KernelNodeSet", "AddKernelNode", "GraphAddNode", "GraphNodeSet", "ExecNodeSet"]
                    .iter()
                    .any(|part| word.contains(part))
        };
        self.iter().any(|loss| loss.words.iter().any(sets_node))
    }

    /// Whether even the launches of this kernel that were read may not be the program's.
    pub fn may_change_launch(&self, kernel: &str) -> bool {
        self.iter().any(|loss| loss.what == Lost::Configuration && loss.words.contains(kernel))
    }

    /// Whether text that was not read may instantiate the template with this unqualified name.
    pub fn may_hide_instance(&self, template: &str) -> bool {
        self.iter().any(|loss| {
            ![loss.kernel_name(), loss.kept.as_deref()].contains(&Some(template))
                && loss.words.contains(template)
        })
    }

    pub(super) fn lose_kept_instance(&mut self, cut: Span) {
        self.0.iter_mut().filter(|it| it.span == Some(cut)).for_each(|it| it.kept = None);
    }

    /// The first error of a declaration that was cut only because it has a lost one's name.
    pub fn namesake(&self) -> Option<&CompileError> {
        let mut errors = self.iter().filter(|loss| loss.what.may_expose()).flat_map(Loss::errors);
        errors.find(|error| error.kind == ErrorKind::Exposed)
    }

    /// The headers that were not found.
    pub fn missing_headers(&self) -> Vec<String> {
        let names = self.iter().filter_map(|loss| match &loss.what {
            Lost::Header { name } => Some(name.clone()),
            _ => None,
        });
        names.collect()
    }

    /// The headers whose `#include` the device's side cut.
    pub fn refused_headers(&self) -> Vec<String> {
        let names = self.on(Side::Device).filter_map(|loss| match &loss.what {
            Lost::Include { header } => header.clone(),
            _ => None,
        });
        names.collect()
    }

    /// The cuts that may have changed what device code means, though it still compiles.
    pub fn declarations(&self) -> Vec<Span> {
        let may_matter = |it: &&Loss| matches!(it.what, Lost::Declaration | Lost::Include { .. });
        self.on(Side::Device).filter(may_matter).filter_map(|loss| loss.span).collect()
    }

    pub fn gap(&self, number: usize) -> Option<&Loss> {
        self.iter().find(|loss| loss.gap_number() == Some(number))
    }

    /// The first gap on the device's side whose code held a word.
    pub fn gap_that_names(&self, word: &str) -> Option<&Loss> {
        self.on(Side::Device).find(|loss| loss.gap_number().is_some() && loss.words.contains(word))
    }

    pub(super) fn next_gap(&self) -> usize {
        self.0.iter().rev().find_map(Loss::gap_number).map_or(0, |last| last + 1)
    }

    /// What the reader of host code must allow for.
    pub fn gaps(&self) -> Gaps<'_> {
        let mut gaps = Gaps::default();
        for loss in self.iter() {
            gaps.all_words.extend(loss.words.iter().map(String::as_str));
            if let Lost::Code { part, gap } = loss.what {
                let jumps = ["return", "break", "continue", "goto"];
                let may_jump =
                    part == Part::Body || jumps.iter().any(|&it| loss.words.contains(it));
                gaps.by_number
                    .insert(gap, Gap { may_jump, may_name_any: false, words: &loss.words });
            }
        }
        gaps
    }
}
