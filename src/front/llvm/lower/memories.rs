//! Every piece of memory that a kernel can point to, and what the walks have learned of each.
//!
//! The table outlives a walk. A walk starts from the best case for each memory, such as "no pointer
//! is ever stored here", and calls a `learn_` method when it sees otherwise. If it may already have
//! relied on the best case, it is *stale*, and another walk follows. Facts only grow, so the walks
//! come to an end.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::source_types::SourceType;
use super::strides::Pattern;
use super::value::{MemoryId, Range, Target};
use super::{Distance, PointerArgument};
use crate::base::source::Span;
use crate::front::llvm::parse::{Module, NodeId, Operand, Register};
use crate::front::llvm::{Language, names};
use crate::ir::{Layout, Space, Table, define_id};

// One inlined copy of a function.
define_id!(Context, "context");

impl Context {
    /// Of two contexts that are both running, whether this one leads to the other. A context is
    /// numbered when it is first called, so after its callers.
    pub fn calls(self, other: Context) -> bool {
        self < other
    }
}

/// What a piece of memory is, in terms that are the same in every walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin<'m> {
    /// An `alloca`, or the copy behind a `byval` parameter.
    Slot(Context, Register),
    /// No real memory: it takes a phi's value along an edge.
    Phi(Context, Register),
    /// No real memory: it takes the value of a call or a choice to where the paths meet.
    Result,
    /// No real memory: the registers of the `asm` statement that is running.
    Assembly,
    /// The buffer of one of the kernel's pointer arguments.
    Argument(PointerArgument),
    /// The buffer of the pointer that the host left at an offset in some memory.
    Pointee {
        holder: MemoryId,
        offset: u64,
    },
    /// All that the pointers which the host left in some memory point to, as one memory whose
    /// offsets are whole addresses.
    AllPointees {
        holder: MemoryId,
    },
    /// All that one call of `malloc` or `new` allocates.
    Heap(Context),
    Global(&'m str),
    /// Every `extern __shared__` array.
    DynamicShared,
    Function(&'m str),
}

/// What the program says of a memory.
#[derive(Debug)]
pub(super) struct Memory<'m> {
    pub origin: Origin<'m>,
    /// A slot has none. See [`Memories::name`].
    pub name: Option<String>,
    pub span: Option<Span>,
    /// A slot's variable in the debug information, which gives its name, span and layout when they
    /// are wanted.
    pub variable: Option<NodeId>,
    pub space: Space,
    pub length: Option<u64>,
    pub layout: Layout,
    pub is_read_only: bool,
    /// What its address is known to be a multiple of.
    pub alignment: u64,
    /// The contents of a constant.
    pub table: Option<Rc<Operand<'m>>>,
    /// The initialiser of any other variable, if it has an address in it. The host may replace it.
    pub initializer: Option<Rc<Operand<'m>>>,
}

/// What the walks have seen the kernel do with a memory.
#[derive(Debug, Default)]
pub(super) struct Learned {
    /// A slot that has to be an object, since it is accessed at an offset that is no constant.
    is_demoted: bool,
    /// A buffer whose pointer the kernel tests for null.
    pub is_nullable: bool,
    /// An allocation whose pointer may reach another thread.
    pub is_published: bool,
    /// A buffer for which a launch may pass null.
    pub is_passed_null: bool,
    pub alias: Option<Alias>,
    /// The functions and variables that the kernel compares a buffer's pointer with.
    pub candidates: BTreeSet<MemoryId>,
    /// The targets of the pointers that the kernel stores in it.
    pub holds: BTreeSet<Target>,
    /// The kernel may store a null pointer in it.
    pub holds_null: bool,
    /// Where the kernel stores something that is no pointer, but may be part of one.
    pub overwritten: BTreeSet<Pattern>,
    /// A pointer has been loaded from it, so `holds` and `overwritten` have been relied on.
    pub is_read_for_pointers: bool,
    /// A pointer is loaded from it at an offset that is no constant.
    pub is_indexed_for_pointers: bool,
    /// The offsets that `__requires_fresh_array` names.
    pub fresh: BTreeSet<u64>,
}

/// A buffer is part of another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Alias {
    pub of: MemoryId,
    pub start: Distance,
}

pub(super) struct Memories<'m, 't> {
    pub module: &'m Module<'t>,
    pub language: Language,
    memories: Table<MemoryId, Memory<'m>>,
    learned: Table<MemoryId, Learned>,
    origins: FxHashMap<Origin<'m>, MemoryId>,
    /// The targets of all pointers that are kept in memory, in the order of their tags.
    tagged: IndexSet<Target>,
    /// What the shuffled values that are as wide as a pointer point to. A number counts as
    /// [`Target::Unknown`].
    shuffled: BTreeSet<Target>,
    is_stale: bool,
    /// This walk has united two buffers, and so may have folded a comparison of them.
    has_united: bool,
}

impl<'m> Index<MemoryId> for Memories<'m, '_> {
    type Output = Memory<'m>;

    fn index(&self, memory: MemoryId) -> &Memory<'m> {
        &self.memories[memory]
    }
}

impl<'m> IndexMut<MemoryId> for Memories<'m, '_> {
    fn index_mut(&mut self, memory: MemoryId) -> &mut Memory<'m> {
        &mut self.memories[memory]
    }
}

impl<'m, 't> Memories<'m, 't> {
    pub fn new(module: &'m Module<'t>, language: Language) -> Self {
        Memories {
            module,
            language,
            memories: Table::default(),
            learned: Table::default(),
            origins: FxHashMap::default(),
            tagged: IndexSet::new(),
            shuffled: BTreeSet::new(),
            is_stale: false,
            has_united: false,
        }
    }

    pub fn find(&self, origin: Origin<'m>) -> Option<MemoryId> {
        self.origins.get(&origin).copied()
    }

    /// The memory of this origin. If it is new, it is private and has no name.
    pub fn intern(&mut self, origin: Origin<'m>) -> MemoryId {
        *self.origins.entry(origin).or_insert_with(|| {
            self.learned.push(Learned::default());
            self.memories.push(Memory {
                origin,
                name: None,
                span: None,
                variable: None,
                space: Space::Private,
                length: None,
                layout: Layout::default(),
                is_read_only: false,
                alignment: 1,
                table: None,
                initializer: None,
            })
        })
    }

    /// A stack slot of `size` bytes.
    pub fn allocate(&mut self, context: Context, register: Register, size: u64) -> MemoryId {
        let slot = self.intern(Origin::Slot(context, register));
        self[slot].length = Some(size);
        slot
    }

    pub fn origins(&self) -> impl Iterator<Item = Origin<'m>> {
        self.memories.iter().map(|(_, memory)| memory.origin)
    }

    /// Whether its contents are kept as terms.
    pub fn is_promoted(&self, memory: MemoryId) -> bool {
        matches!(
            self[memory].origin,
            Origin::Slot(..) | Origin::Phi(..) | Origin::Result | Origin::Assembly
        ) && !self.learned[memory].is_demoted
    }

    /// The user's name for it.
    pub fn name(&self, memory: MemoryId) -> String {
        let memory = &self[memory];
        if let Origin::Function(symbol) = memory.origin {
            return names::readable(symbol);
        }
        let declared = || self.module.variable_name(memory.variable?);
        memory.name.clone().or_else(declared).unwrap_or_else(|| "temporary".into())
    }

    /// The user's name for a part of a slot, such as `i` or `position.x`.
    pub fn part_name(&self, slot: MemoryId, range: Range) -> Option<String> {
        let variable = self[slot].variable?;
        let name = self.module.variable_name(variable)?;
        let ty = SourceType::of_variable(self.module, variable)?;
        Some(name + &ty.part(range.start, range.size().into()).path)
    }

    pub fn pointer_bits(&self) -> u32 {
        self.module.pointer_bits(0)
    }

    /// Whether LLVM's address space is the language's constant memory.
    pub fn is_constant_space(&self, address_space: u32) -> bool {
        match self.language {
            Language::OpenCl => address_space == 2,
            Language::Cuda => address_space == 4,
        }
    }
}

/// Where a variable or a buffer in one of LLVM's address spaces lives.
pub(super) fn space(address_space: u32) -> Space {
    if address_space == 3 { Space::Shared } else { Space::Global }
}

/// What is learned.
impl Memories<'_, '_> {
    pub fn learned(&self, memory: MemoryId) -> &Learned {
        &self.learned[memory]
    }

    /// Whether the walk that has ended relied on something that it then found to be false.
    pub fn take_stale(&mut self) -> bool {
        self.has_united = false;
        std::mem::take(&mut self.is_stale)
    }

    /// The number that stands for a target in a stored pointer. It is 0 for one that is never
    /// stored, and for null.
    pub fn tag(&self, target: Target) -> usize {
        self.tagged.get_index_of(&target).map_or(0, |position| position + 1)
    }

    pub fn greatest_tag(&self) -> usize {
        self.tagged.len()
    }

    pub fn demote(&mut self, slot: MemoryId) {
        self.is_stale |= set(&mut self.learned[slot].is_demoted);
    }

    /// In `p = a != b ? a : 0; if (p)`, only a walk that has folded the comparison sees a test of `a`.
    /// Another walk follows such a one, so that decides.
    pub fn learn_nullable(&mut self, buffer: MemoryId) {
        self.is_stale |= !self.has_united && set(&mut self.learned[buffer].is_nullable);
    }

    /// Another thread may come by a pointer to this target.
    pub fn learn_published(&mut self, target: Target) {
        if let Some(id) = target.memory().filter(|&id| matches!(self[id].origin, Origin::Heap(_))) {
            self.is_stale |= set(&mut self.learned[id].is_published);
        }
    }

    /// Says whether all that the kernel shuffles has this target.
    pub fn learn_shuffled(&mut self, target: Target) -> bool {
        self.is_stale |= self.shuffled.insert(target) && self.shuffled.len() == 2;
        self.shuffled.len() == 1
    }

    pub fn learn_passed_null(&mut self, buffer: MemoryId) {
        self.learned[buffer].is_passed_null = true;
    }

    pub fn learn_holds_null(&mut self, memory: MemoryId) {
        self.is_stale |= set(&mut self.learned[memory].holds_null);
    }

    pub fn learn_read_for_pointers(&mut self, memory: MemoryId) {
        self.is_stale |= set(&mut self.learned[memory].is_read_for_pointers);
    }

    pub fn learn_indexed_for_pointers(&mut self, memory: MemoryId) {
        self.is_stale |= set(&mut self.learned[memory].is_indexed_for_pointers);
    }

    pub fn learn_candidate(&mut self, buffer: MemoryId, candidate: MemoryId) {
        self.is_stale |= self.learned[buffer].candidates.insert(candidate);
    }

    pub fn learn_fresh(&mut self, memory: MemoryId, offset: u64) {
        self.is_stale |= self.learned[memory].fresh.insert(offset);
    }

    pub fn learn_held(&mut self, memory: MemoryId, targets: impl IntoIterator<Item = Target>) {
        for target in targets {
            if self[memory].space != Space::Private {
                self.learn_published(target);
            }
            self.tagged.insert(target);
            let learned = &mut self.learned[memory];
            self.is_stale |= learned.holds.insert(target) && learned.is_read_for_pointers;
        }
    }

    pub fn learn_overwritten(&mut self, memory: MemoryId, bytes: Pattern) {
        let learned = &mut self.learned[memory];
        self.is_stale |= learned.overwritten.insert(bytes) && learned.is_read_for_pointers;
    }

    /// Makes two buffers one. `start` is that of the later in the earlier.
    pub fn unite(&mut self, a: MemoryId, b: MemoryId, start: Distance) {
        let (a, b) = (self.whole(a), self.whole(b));
        if a != b {
            self.learned[a.max(b)].alias = Some(Alias { of: a.min(b), start });
            (self.is_stale, self.has_united) = (true, true);
        }
    }

    /// Whether another buffer is part of this one.
    pub fn has_aliases(&self, buffer: MemoryId) -> bool {
        self.learned.iter().any(|(_, it)| it.alias.is_some_and(|alias| alias.of == buffer))
    }

    /// The buffer that this one is part of, or else itself.
    pub fn whole(&self, mut buffer: MemoryId) -> MemoryId {
        while let Some(alias) = self.learned[buffer].alias {
            buffer = alias.of;
        }
        buffer
    }
}

/// Sets a flag, and says whether that is news.
fn set(flag: &mut bool) -> bool {
    !std::mem::replace(flag, true)
}
