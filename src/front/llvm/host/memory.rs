//! Symbolic values, and what the host's variables hold.
//!
//! Each object is a map of the cells whose contents are known. A byte that no cell covers is
//! unknown. What an untracked pointer points to is an object too, but one that may overlap others.
//!
//! ```text
//! int n = 4, m = 8;    n: {0: 4}, m: {0: 8}
//! scanf("%d", &n);     m: {0: 8}               n has escaped, and unknown code has run
//! ```
//!
//! # Why it is sound
//!
//! One invariant holds: *a pointer that we do not track points to no object, or to an exposed
//! one.* So whenever an address is dropped, turned into a number or stored where unknown code can
//! read it, its object *escapes*, for good. Unknown code, and a write through an untracked pointer,
//! then need only make the exposed objects unknown. What lies behind an untracked pointer is always
//! exposed, and is made unknown by a write to any other object that may overlap it.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::escapes::Escapes;
use super::lineage::{Lineage, Use};
use super::logarithms::Logarithm;
use super::nulls::Nulls;
use super::occurrence::Guesses;
use super::order::Access;
use super::origins::Origin;
use super::progressions::Progress;
use super::quotients::Quotient;
use super::tensors::Tensors;
use super::writes::{Contents, Log, Size};
use crate::front::llvm::parse::{Register, Type};
use crate::ir::{FunctionId, Op, Pool, Sort, Table, Term};

/// Wider values are not tracked.
pub(super) const MAX_BYTES: u64 = 16;

/// How the names of the prelude's own globals start. Unknown code cannot reach those.
const PRELUDE_PREFIX: &str = "__racefree";

/// A call, by the path of calls that leads to it.
pub(super) type FrameId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Object<'t> {
    Local(FrameId, Register),
    Global(&'t str),
    /// The memory from an untracked pointer on.
    Pointee(Term),
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Offset {
    Constant(u64),
    /// An integer.
    Variable(Term),
}

/// Why a value is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// It comes from a caller, the user or the machine, and so can really be anything.
    Input,
    /// It was not followed. No fault may be confirmed by a choice of its value.
    Unread,
}

#[derive(Debug)]
pub(super) struct Unknown<'t> {
    pub name: &'t str,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value<'t> {
    /// A boolean or a bit-vector. As a pointer, it is not tracked.
    Bits(Term),
    Address {
        object: Object<'t>,
        offset: Offset,
    },
    Function(&'t str),
    Either(Rc<Choice<'t>>),
}

/// One of two values.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Choice<'t> {
    pub condition: Term,
    pub then: Value<'t>,
    pub otherwise: Value<'t>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Cell<'t> {
    /// In bytes.
    pub size: u64,
    pub value: Value<'t>,
}

/// The cells that are known, by offset. They do not overlap.
pub(super) type Cells<'t> = BTreeMap<u64, Cell<'t>>;

/// What holds at one point of the program, if it is reached.
#[derive(Clone, Debug, Default)]
pub(super) struct State<'t> {
    pub path: Vec<Term>,
    pub memory: BTreeMap<Object<'t>, Rc<Cells<'t>>>,
}

/// Makes terms, and remembers the objects and the functions that unknown code can reach.
#[derive(Debug, Default)]
pub(super) struct World<'t> {
    pub pool: Pool,
    pub symbols: Table<FunctionId, Unknown<'t>>,
    pub escaped: FxHashSet<Object<'t>>,
    pub escaped_functions: FxHashSet<&'t str>,
    /// The objects whose address lost code may have kept, up to this point of the walk.
    pub lent: FxHashSet<Object<'t>>,
    /// Where it is known.
    pub types: FxHashMap<Object<'t>, Type>,
    /// The places behind untracked pointers that have had a known value.
    pub touched: FxHashSet<(Object<'t>, u64)>,
    /// The untracked pointers through which something unknown may have been written.
    pub overwritten: FxHashSet<Term>,
    pub guesses: Guesses<'t>,
    pub logarithms: Vec<Logarithm>,
    pub progress: Vec<Progress>,
    /// The conditions that hold because a number is taken not to overflow.
    pub without_overflow: FxHashSet<Term>,
    /// In the order of the walk.
    pub accesses: Vec<Access<'t>>,
    /// The conditions that hold because an index is taken to be inside its table.
    pub in_range: FxHashSet<Term>,
    pub lineage: Lineage<'t>,
    pub escapes: Escapes<'t>,
    pub nulls: Nulls<'t>,
    pub log: Log<'t>,
    /// The untracked pointers that were made from another.
    pub origins: FxHashMap<Term, Origin>,
    /// The floating-point unknowns that are followed.
    pub quotients: FxHashMap<Term, Quotient>,
    /// Those that are 2 to the power of an `int`, with that.
    pub exponents: FxHashMap<Term, Term>,
    pub tensors: Tensors,
    /// The root's.
    pub parameters: Vec<Term>,
}

impl<'t> Object<'t> {
    pub fn at(self, offset: u64) -> Value<'t> {
        Value::Address { object: self, offset: Offset::Constant(offset) }
    }
}

impl Value<'_> {
    pub fn term(&self) -> Option<Term> {
        if let Value::Bits(term) = *self { Some(term) } else { None }
    }

    pub fn choices(&self) -> usize {
        match self {
            Value::Either(choice) => choice.then.choices() + choice.otherwise.choices(),
            _ => 1,
        }
    }
}

impl<'t> State<'t> {
    pub fn cell(&self, object: Object<'t>, offset: u64) -> Option<&Cell<'t>> {
        self.memory.get(&object)?.get(&offset)
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell<'t>> {
        self.memory.values().flat_map(|cells| cells.values())
    }

    pub fn holds(&self, cell: &Cell<'t>) -> bool {
        self.cells().any(|it| it == cell)
    }
}

impl<'t> World<'t> {
    /// The world for another walk. Only what has escaped is kept.
    pub fn restart(self) -> World<'t> {
        World {
            escaped: self.escaped,
            escaped_functions: self.escaped_functions,
            ..World::default()
        }
    }

    pub fn unknown(&mut self, sort: Sort, name: &'t str, source: Source) -> Term {
        self.pool.make(Op::Apply(self.symbols.push(Unknown { name, source })), sort, &[])
    }

    /// Whether it depends on a value that was not followed.
    pub fn is_unread(&self, term: Term) -> bool {
        let is_unread =
            |op| matches!(op, Op::Apply(it) if self.symbols[it].source == Source::Unread);
        self.pool.mentions(term, is_unread)
    }

    pub fn escape(&mut self, value: &Value<'t>) {
        match value {
            Value::Bits(_) => {}
            Value::Address { object, .. } => {
                self.escaped.insert(*object);
            }
            Value::Function(name) => {
                self.escaped_functions.insert(name);
            }
            Value::Either(choice) => {
                self.escape(&choice.then);
                self.escape(&choice.otherwise);
            }
        }
    }

    pub fn escape_cells(&mut self, cells: &Cells<'t>) {
        for cell in cells.values() {
            self.escape(&cell.value);
        }
    }

    /// Whether unknown code can reach it.
    fn is_exposed(&self, object: Object<'t>) -> bool {
        match object {
            Object::Local(..) => self.escaped.contains(&object) || self.lent.contains(&object),
            Object::Global(name) => !name.starts_with(PRELUDE_PREFIX),
            Object::Pointee(_) => true,
        }
    }

    /// The allocation that an object certainly lies in.
    pub fn allocation(&self, object: Object<'t>) -> Option<Term> {
        let Object::Pointee(pointer) = object else { return None };
        Some(self.base(pointer)).filter(|base| self.lineage.allocations.contains(base))
    }

    /// Of two different objects.
    fn may_overlap(&self, first: Object<'t>, second: Object<'t>) -> bool {
        let is_anywhere = |it| matches!(it, Object::Pointee(_)) && self.allocation(it).is_none();
        let allocation = self.allocation(first);
        // The root's caller has no pointer to the root's own variables.
        let is_older = |pointee, other| {
            matches!((pointee, other), (Object::Pointee(it), Object::Local(..))
                if self.parameters.contains(&self.base(it)))
        };
        let may_reach =
            |it, other| is_anywhere(it) && self.is_exposed(other) && !is_older(it, other);
        may_reach(first, second)
            || may_reach(second, first)
            || (allocation.is_some() && allocation == self.allocation(second))
    }

    /// The object that a pointer points into, and where.
    pub fn locate(&self, pointer: &Value<'t>) -> Option<(Object<'t>, Offset)> {
        match *pointer {
            Value::Address { object, offset } => Some((object, offset)),
            Value::Bits(term) => Some(match self.base_and_offset(term) {
                (base, offset @ Offset::Constant(_)) => (Object::Pointee(base), offset),
                _ => (Object::Pointee(term), Offset::Constant(0)),
            }),
            Value::Function(_) | Value::Either(_) => None,
        }
    }

    /// Adds a pointer to the history of the place that another points to.
    pub fn note_pointer_at(&mut self, place: &Value<'t>, start: u64, pointer: Term, by: Use) {
        let (object, offset) = match place {
            &Value::Address { object, offset } => (object, offset),
            &Value::Bits(term) => {
                let (base, offset) = self.base_and_offset(term);
                (Object::Pointee(base), offset)
            }
            Value::Either(choice) => {
                self.note_pointer_at(&choice.then, start, pointer, by);
                return self.note_pointer_at(&choice.otherwise, start, pointer, by);
            }
            Value::Function(_) => return,
        };
        let start = self.pool.int(start);
        let offset = self.add_offset(offset, start);
        self.note_held(object, offset, pointer, by);
    }

    /// `bytes` is an integer.
    pub fn add_offset(&mut self, offset: Offset, bytes: Term) -> Offset {
        let sum = match offset {
            Offset::Constant(start) => self.pool.offset(bytes, start),
            Offset::Variable(start) => self.pool.binary(Op::Add, start, bytes),
        };
        self.as_offset(sum)
    }

    pub fn as_offset(&self, bytes: Term) -> Offset {
        let constant = self.pool.value(bytes).and_then(|it| u32::try_from(it).ok());
        constant.map_or(Offset::Variable(bytes), |it| Offset::Constant(it.into()))
    }

    /// A value as a term. An address that becomes a number escapes.
    pub fn bits(&mut self, value: &Value<'t>, sort: Sort) -> Term {
        match *value {
            Value::Bits(term) if self.pool.sort(term) == sort => term,
            _ => {
                self.escape(value);
                self.unknown(sort, "", Source::Unread)
            }
        }
    }

    /// Makes an object's contents unknown.
    pub fn forget(&mut self, state: &mut State<'t>, object: Object<'t>) {
        let Some(cells) = state.memory.get_mut(&object) else { return };
        let faded = self.fade_cells(cells);
        if faded.is_empty() {
            state.memory.remove(&object);
        } else if faded != **cells {
            // Cells that two paths still share cost nothing to merge.
            *cells = Rc::new(faded);
        }
    }

    fn forget_if(&mut self, state: &mut State<'t>, test: impl Fn(&Self, Object<'t>) -> bool) {
        let objects: Vec<Object> =
            state.memory.keys().copied().filter(|&it| test(self, it)).collect();
        for object in objects {
            self.forget(state, object);
        }
    }

    /// The effect of unknown code.
    pub fn forget_exposed(&mut self, state: &mut State<'t>) {
        self.forget_if(state, Self::is_exposed);
    }

    /// The effect on other objects of a write to this one.
    fn forget_overlapping(&mut self, state: &mut State<'t>, written: Object<'t>) {
        if self.is_exposed(written) {
            self.forget_if(state, |world, it| it != written && world.may_overlap(written, it));
        }
    }

    /// The effect of an unknown write through a pointer.
    pub fn forget_target(&mut self, state: &mut State<'t>, pointer: &Value<'t>) {
        if let Value::Either(choice) = pointer {
            self.forget_target(state, &choice.then);
            self.forget_target(state, &choice.otherwise);
        } else if !pointer.term().is_some_and(|it| self.pool.is(it, 0))
            && let Some((object, _)) = self.locate(pointer)
        {
            self.note_overwritten(object);
            self.forget(state, object);
            self.note_assigned(state, object);
            self.forget_overlapping(state, object);
        }
    }

    /// The effect on one object of an unknown write that arrives late.
    pub fn forget_object_at(&mut self, state: &mut State<'t>, pointer: &Value<'t>) {
        if let Some((object, _)) = self.locate(pointer) {
            self.note_overwritten(object);
            self.forget(state, self.ancestor(object));
            self.forget(state, object);
        }
    }

    /// The known cells of a range, cut to fit it, by their offset in it.
    pub fn read_cells(&mut self, state: &State<'t>, pointer: &Value<'t>, size: u64) -> Cells<'t> {
        self.note_read(pointer);
        let Some((object, Offset::Constant(start))) = self.locate(pointer) else {
            self.expose_contents(state, pointer);
            return Cells::new();
        };
        let Some(cells) = state.memory.get(&object) else { return Cells::new() };
        let found = self.slice(cells, start, size);
        for term in found.values().filter_map(|cell| cell.value.term()) {
            self.lineage.unobserved.remove(&term);
        }
        found
    }

    fn slice(&mut self, cells: &Cells<'t>, start: u64, size: u64) -> Cells<'t> {
        let mut found = Cells::new();
        let end = start.saturating_add(size);
        for (&offset, cell) in cells.range(..end) {
            let (from, to) = (offset.max(start), (offset + cell.size).min(end));
            if from >= to {
                continue;
            }
            let size = to - from;
            if size == cell.size {
                found.insert(from - start, cell.clone());
            } else if let Value::Bits(term) = cell.value {
                self.lineage.unobserved.remove(&term);
                let part = self.pool.extract(term, (from - offset) as u32 * 8, size as u32 * 8);
                found.insert(from - start, Cell { size, value: Value::Bits(part) });
            } else {
                self.escape(&cell.value);
            }
        }
        found
    }

    /// Any address that an object holds may have been read.
    fn expose_contents(&mut self, state: &State<'t>, pointer: &Value<'t>) {
        match pointer {
            Value::Address { object, .. } => {
                if let Some(cells) = state.memory.get(object) {
                    self.escape_cells(cells);
                }
            }
            Value::Either(choice) => {
                self.expose_contents(state, &choice.then);
                self.expose_contents(state, &choice.otherwise);
            }
            Value::Bits(_) | Value::Function(_) => {}
        }
    }

    /// Overwrites a range. The bytes of it that `new` does not cover become unknown.
    pub fn write_cells(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        size: u64,
        new: Cells<'t>,
    ) {
        self.note_write(pointer);
        let is_the_preludes = matches!(*pointer, Value::Address { object: object @ Object::Global(_), .. } if !self.is_exposed(object));
        if !is_the_preludes && !matches!(pointer, Value::Address { object: Object::Local(..), .. })
        {
            self.log_write(state, pointer, Size::Constant(size), Contents::Stored(new.clone()));
        }
        for (&offset, cell) in &new {
            self.note_stored(state, pointer, offset, &cell.value);
            self.note_store_near_locals(state, pointer, &cell.value);
            self.note_device_cell(pointer, offset, cell);
            let term = cell.value.term().filter(|it| self.lineage.pointers.contains(it));
            if let Some(term) = term.or_else(|| self.untracked(cell)) {
                self.note_pointer_at(pointer, offset, term, Use::Store);
            }
        }
        if let Some((object, Offset::Constant(start))) = self.locate(pointer)
            && start.checked_add(size).is_some()
        {
            if let Some(input) = new.get(&0).and_then(|it| self.as_input(it.value.term()?)) {
                self.guesses.stored_inputs.insert((object, start), input);
            }
            self.forget_overlapping(state, object);
            self.replace_cells(state, object, start, size, new);
            if let Object::Pointee(element) = object
                && self.base(element) != element
            {
                self.note_assigned(state, Object::Pointee(self.base(element)));
            }
        } else {
            self.escape_cells(&new);
            self.forget_target(state, pointer);
            if let Value::Address { object, offset: Offset::Variable(offset) } = *pointer {
                self.note_fill(state, object, offset);
            }
        }
    }

    pub fn replace_cells(
        &mut self,
        state: &mut State<'t>,
        object: Object<'t>,
        start: u64,
        size: u64,
        new: Cells<'t>,
    ) {
        if self.is_exposed(object) {
            self.escape_cells(&new);
        }
        if new.values().map(|cell| cell.size).sum::<u64>() < size {
            self.note_overwritten(object);
        }
        if matches!(object, Object::Pointee(_)) {
            self.touched.extend(new.keys().map(|offset| (object, start + offset)));
        }
        let (old, end) = (state.memory.remove(&object).unwrap_or_default(), start + size);
        let (mut cells, after) = (self.slice(&old, 0, start), self.slice(&old, end, u64::MAX));
        cells.extend(new.into_iter().map(|(offset, cell)| (start + offset, cell)));
        cells.extend(after.into_iter().map(|(offset, cell)| (end + offset, cell)));
        state.memory.insert(object, Rc::new(cells));
    }
}
