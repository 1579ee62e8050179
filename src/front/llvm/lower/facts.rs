//! What one walk over a kernel hands to the next. Facts only grow, so the walks come to an end.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Distance;
use super::cells::Range;
use super::outline::Outline;
use super::value::{Target, Targets};
use crate::base::source::Span;
use crate::front::llvm::parse::{Label, NodeId, Operand, Register};
use crate::ir::{Id, Layout, Sort, Space, Table, define_id};

define_id!(MemoryId, "memory");
// One inlined copy of a function. A callee's is greater than its caller's.
define_id!(Context, "context");

/// What a piece of memory is, in terms that are the same in every walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin<'m> {
    /// An `alloca`, or the copy behind a `byval` parameter.
    Slot(Context, Register),
    /// No real memory: it takes a phi's value along an edge.
    Phi(Context, Register),
    /// No real memory: it takes the value of a call or a choice to where the paths meet.
    Result,
    /// The buffer of a kernel's parameter, or of the pointer at an offset in it.
    Argument(usize, u64),
    /// The buffer of a pointer that the host left at an offset in some memory, or of all those in
    /// it.
    Pointee(MemoryId, Option<u64>),
    Global(&'m str),
    /// Every `extern __shared__` array.
    DynamicShared,
    Function(&'m str),
}

#[derive(Debug)]
pub(super) struct Memory<'m> {
    pub origin: Origin<'m>,
    pub name: String,
    pub span: Option<Span>,
    /// A slot's variable in the debug information, which gives its name, span and layout when they
    /// are wanted.
    pub variable: Option<NodeId>,
    pub space: Space,
    pub length: Option<u64>,
    pub layout: Layout,
    pub read_only: bool,
    /// What its address is known to be a multiple of.
    pub alignment: u64,
    /// The contents of a constant.
    pub table: Option<Rc<Operand<'m>>>,
    /// A slot that has to be an object, since it is accessed at an offset that is no constant.
    pub demoted: bool,
    /// A buffer whose pointer the kernel tests for null.
    pub nullable: bool,
    pub alias: Option<Alias>,
    /// The functions and variables that the kernel compares a buffer's pointer with.
    pub candidates: BTreeSet<MemoryId>,
    /// The targets of the pointers that the kernel stores in it.
    pub holds: BTreeSet<Target>,
    /// The kernel may store a null pointer in it.
    pub holds_null: bool,
    /// The bytes at constant offsets where the kernel stores something that is no pointer.
    pub overwritten: BTreeSet<Range>,
    /// A pointer has been loaded from it, so `holds` has been relied on.
    pub read_for_pointers: bool,
    /// A pointer is loaded from it at an offset that is no constant.
    pub indexed_for_pointers: bool,
    /// The offsets that `__requires_fresh_array` names.
    pub fresh: BTreeSet<u64>,
}

/// A buffer is part of another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Alias {
    pub of: MemoryId,
    pub start: Distance,
}

/// How a value that changes in a loop is kept in variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Bits(Sort),
    Pointer { targets: Targets, moves: bool },
}

#[derive(Default)]
pub(super) struct Facts<'m> {
    /// The current walk has relied on something that it then found to be false.
    pub changed: bool,
    pub memories: Table<MemoryId, Memory<'m>>,
    origins: FxHashMap<Origin<'m>, MemoryId>,
    /// The caller, the call's position in it, and the callee.
    contexts: IndexSet<(Option<Context>, (Label, usize), &'m str)>,
    /// The parts of slots that change in each loop.
    pub carried: FxHashMap<(Context, Label), BTreeMap<(MemoryId, Range), Form>>,
    /// The targets of all pointers that are kept in memory. Their positions tag them there.
    pub tags: IndexSet<Target>,
    pub outlines: FxHashMap<&'m str, Rc<Outline<'m>>>,
}

impl<'m> Facts<'m> {
    pub fn find(&self, origin: Origin<'m>) -> Option<MemoryId> {
        self.origins.get(&origin).copied()
    }

    /// The memory of this origin. If it is new, it is private and has no name.
    pub fn memory(&mut self, origin: Origin<'m>) -> MemoryId {
        *self.origins.entry(origin).or_insert_with(|| {
            self.memories.push(Memory {
                origin,
                name: String::new(),
                span: None,
                variable: None,
                space: Space::Private,
                length: None,
                layout: Layout::default(),
                read_only: false,
                alignment: 1,
                table: None,
                demoted: false,
                nullable: false,
                alias: None,
                candidates: BTreeSet::new(),
                holds: BTreeSet::new(),
                holds_null: false,
                overwritten: BTreeSet::new(),
                read_for_pointers: false,
                indexed_for_pointers: false,
                fresh: BTreeSet::new(),
            })
        })
    }

    pub fn context(
        &mut self,
        caller: Option<Context>,
        call: (Label, usize),
        callee: &'m str,
    ) -> Context {
        Context::new(self.contexts.insert_full((caller, call, callee)).0)
    }

    /// Whether its contents are kept as terms.
    pub fn is_promoted(&self, memory: MemoryId) -> bool {
        let memory = &self.memories[memory];
        matches!(memory.origin, Origin::Slot(..) | Origin::Phi(..) | Origin::Result)
            && !memory.demoted
    }

    /// Sets one of a memory's flags.
    pub fn learn(
        &mut self,
        memory: MemoryId,
        flag: impl for<'a> FnOnce(&'a mut Memory<'m>) -> &'a mut bool,
    ) {
        self.changed |= !std::mem::replace(flag(&mut self.memories[memory]), true);
    }

    pub fn learn_held(&mut self, memory: MemoryId, targets: impl IntoIterator<Item = Target>) {
        for target in targets {
            self.tags.insert(target);
            self.changed |= self.memories[memory].holds.insert(target)
                && self.memories[memory].read_for_pointers;
        }
    }

    pub fn learn_overwritten(&mut self, memory: MemoryId, range: Range) {
        let memory = &mut self.memories[memory];
        self.changed |= memory.overwritten.insert(range) && memory.read_for_pointers;
    }

    /// Makes two buffers one. `start` is that of the later in the earlier.
    pub fn unite(&mut self, a: MemoryId, b: MemoryId, start: Distance) {
        let root = |start| {
            std::iter::successors(Some(start), |&m| Some(self.memories[m].alias?.of)).last()
        };
        if let (Some(a), Some(b)) = (root(a), root(b))
            && a != b
        {
            self.memories[a.max(b)].alias = Some(Alias { of: a.min(b), start });
            self.changed = true;
        }
    }
}
