//! The state of one kernel's lowering, around its [`Builder`].
//!
//! Statements and blocks are added through the methods here. They put each at its place in the CUDA
//! or OpenCL source, if the file has one, and keep what is known of earlier statements up to date.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Frame;
use super::locations::{Locations, Position};
use super::symbols::Symbols;
use super::syntax::{self, Unit};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::limits::MAX_STATEMENTS;
use crate::base::settings::Input;
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Attribute, Program};
use crate::ir::{
    Action, Assumption, BlockId, Builder, Call, Clause, Exit, Function, FunctionId, Kernel, Op,
    Place, Role, Sort, SourceLocation, Term, Threads, VarId, cfg,
};

/// The most terms and variables that expanding functions and inlining procedures may make.
const MAX_TERMS: usize = 4_000_000;
const STEPS_PER_CLOCK_CHECK: usize = 4096;

/// Why something could not be lowered.
#[derive(Debug)]
pub(super) enum Stop {
    /// It is not modelled. The statement that holds it becomes [`Action::Unsupported`].
    Unsupported(Span, String),
    /// The kernel as a whole is past the limit that this names.
    TooLarge(&'static str),
    TimedOut,
}

pub(super) type Lower<T> = Result<T, Stop>;

pub(super) fn unsupported<T>(span: Span, message: impl Into<String>) -> Lower<T> {
    Err(Stop::Unsupported(span, message.into()))
}

/// Why a value is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fresh {
    /// The program says that it may be anything, as `havoc` does.
    Arbitrary,
    /// It has a real value that we do not model, so no witness may rest on it.
    Guess,
}

/// Something to tell the user, provided that the kernel can get to the block in which it came up.
pub(super) enum Remark {
    Assumption(Assumption),
    Note(String),
}

struct PlacedRemark {
    block: BlockId,
    remark: Remark,
}

pub(super) struct Lowering<'a, 's> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub input: &'a Input,
    pub locations: &'a mut Locations<'s>,
    deadline: &'a Deadline,
    pub ir: Builder,
    pub symbols: Symbols,
    /// The procedure being lowered.
    pub frame: Frame<'a>,
    /// It and those that it is being inlined into.
    pub active: IndexSet<ast::ProcedureId>,
    pub callers: Option<Arc<Call>>,
    /// Where the latest marker put us in the CUDA or OpenCL source.
    pub location: Option<Position>,
    /// Each block that has been the current one, in the order of the text.
    pub entered: Vec<BlockId>,
    remarks: Vec<PlacedRemark>,
    /// The ghost loads since the last statement that could change their values.
    pub ghost_loads: FxHashMap<Place, Term>,
    /// The variables whose latest assignment depends on the other thread.
    from_other: FxHashSet<VarId>,
    /// The old values of the lower parts of the atomic operation being lowered.
    pub atomic_parts: Vec<Term>,
    /// How many barriers, statements and steps there have been so far.
    pub barriers: usize,
    statements: usize,
    steps: usize,
}

impl<'a, 's> Lowering<'a, 's> {
    /// `ir` has only its entry block.
    pub fn new(
        unit: &'a Unit,
        input: &'a Input,
        locations: &'a mut Locations<'s>,
        deadline: &'a Deadline,
        ir: Builder,
    ) -> Self {
        Lowering {
            unit,
            program: &unit.program,
            input,
            locations,
            deadline,
            symbols: Symbols::new(&unit.program),
            frame: Frame::new(ir.entry(), 0),
            active: IndexSet::new(),
            callers: None,
            location: None,
            entered: vec![ir.entry()],
            remarks: Vec::new(),
            ghost_loads: FxHashMap::default(),
            from_other: FxHashSet::default(),
            atomic_parts: Vec::new(),
            barriers: 0,
            statements: 0,
            steps: 0,
            ir,
        }
    }

    /// The kernel, with the remarks of the blocks that it can get to.
    pub fn finish(mut self, threads: Threads) -> Kernel {
        let incoming = cfg::incoming_edges(&self.ir.blocks, self.ir.entry());
        for PlacedRemark { block, remark } in self.remarks {
            match remark {
                _ if incoming[block] == 0 => {}
                Remark::Assumption(assumption) => self.ir.trust(assumption),
                Remark::Note(text) => self.ir.note(text),
            }
        }
        self.ir.finish(threads)
    }

    /// Counts a small piece of work against the limits.
    pub fn step(&mut self) -> Lower<()> {
        self.steps += 1;
        if self.ir.terms.len() + self.ir.variables.len() > MAX_TERMS {
            return Err(Stop::TooLarge("four million terms"));
        }
        if self.steps.is_multiple_of(STEPS_PER_CLOCK_CHECK) {
            self.deadline.check().map_err(|TimedOut| Stop::TimedOut)
        } else {
            Ok(())
        }
    }

    pub fn count_statement(&mut self) -> Lower<()> {
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            Err(Stop::TooLarge("a million statements"))
        } else {
            self.step()
        }
    }

    /// Turns something that is not modelled into a statement that says so, and carries on.
    pub fn recover<T>(&mut self, result: Lower<T>) -> Lower<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Stop::Unsupported(span, message)) => {
                self.emit(span, Action::Unsupported { message });
                Ok(None)
            }
            Err(stop) => Err(stop),
        }
    }

    pub fn new_block(&mut self, span: Span) -> BlockId {
        let span = self.source_span(span);
        self.ir.new_block(span)
    }

    pub fn enter(&mut self, block: BlockId) {
        self.ir.switch_to(block);
        self.entered.push(block);
        self.ghost_loads.clear();
    }

    /// Ends the current block. The caller enters another.
    pub fn end_block(&mut self, span: Span, exit: Exit) {
        let span = self.source_span(span);
        self.ir.end_block(span, exit);
    }

    /// Ends the current block with a jump to `next`, and enters that.
    pub fn continue_in(&mut self, span: Span, next: BlockId) {
        self.end_block(span, Exit::Jump(next));
        self.enter(next);
    }

    /// Goes on in a new block, and returns the old one, which can be added to later.
    pub fn split(&mut self, span: Span) -> BlockId {
        let (old, new) = (self.ir.current_block(), self.new_block(span));
        self.continue_in(span, new);
        old
    }

    pub fn emit(&mut self, span: Span, action: Action) {
        if !matches!(action, Action::Load { ghost: true, .. }) {
            self.ghost_loads.clear();
        }
        self.emit_in(self.ir.current_block(), span, action);
    }

    pub fn emit_in(&mut self, block: BlockId, span: Span, action: Action) {
        if self.unit.has_other
            && let Some(target) = action.target()
        {
            if self.depends_on_other(&action.operands()) {
                self.from_other.insert(target);
            } else {
                self.from_other.remove(&target);
            }
        }
        let location = self.source_location(span);
        self.ir.emit_in(block, location, action);
    }

    pub fn depends_on_other(&self, terms: &[Term]) -> bool {
        let is_other =
            |op| op == Op::Other || matches!(op, Op::Var(id) if self.from_other.contains(&id));
        self.unit.has_other && terms.iter().any(|&term| self.ir.terms.mentions(term, is_other))
    }

    /// Moves to the place that a `{:sourceloc_num}` names, if there is one.
    pub fn locate(&mut self, attributes: &[Attribute]) {
        if let Some(number) = syntax::number(self.program, attributes, "sourceloc_num") {
            self.location = self.locations.position(number);
        }
    }

    /// The span to show for this one of the Boogie text.
    pub fn source_span(&self, span: Span) -> Span {
        self.location.as_ref().map_or(span, |position| position.span)
    }

    /// The same, with the calls that the compiler inlined, and then those that we did.
    pub fn source_location(&self, span: Span) -> SourceLocation {
        let calls = self.location.as_ref().map_or(&[][..], |position| &position.calls);
        SourceLocation::inlined(self.source_span(span), calls, self.callers.clone())
    }

    pub fn remark(&mut self, remark: Remark) {
        self.remarks.push(PlacedRemark { block: self.ir.current_block(), remark });
    }

    /// Lists a piece of the user's text as taken on trust.
    pub fn trust(&mut self, clause: Clause, span: Span) {
        self.remark(Remark::Assumption(Assumption::Stated {
            clause,
            span: self.source_span(span),
        }));
    }

    /// A value that each thread chooses anew each time it gets here.
    pub fn fresh(&mut self, span: Span, sort: Sort, fresh: Fresh) -> Term {
        let target = self.ir.temporary(sort);
        self.havoc_variable(span, target, fresh);
        self.ir.read(target)
    }

    pub fn havoc_variable(&mut self, span: Span, target: VarId, fresh: Fresh) {
        self.emit(span, Action::Havoc { target, guess: fresh == Fresh::Guess });
    }

    pub fn new_function(
        &mut self,
        name: &str,
        arguments: &[Term],
        result: Sort,
        role: Role,
    ) -> FunctionId {
        self.ir.declare(Function::new(name, self.ir.sorts(arguments), result, role))
    }
}

/// Runs one level of a recursion whose depth the input decides.
pub(super) fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
