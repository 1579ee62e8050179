//! Symbolic values, and what the host's variables hold.
//!
//! Only locals and globals are tracked, each as a map of the cells whose contents are known. A byte
//! that no cell covers is unknown, and so is all of the heap.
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
//! then need only make the exposed objects unknown.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::Origin;
use crate::front::llvm::parse::Register;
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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value<'t> {
    /// A boolean or a bit-vector. As a pointer, it is not tracked.
    Bits(Term),
    /// The offset is `None` if it is not a constant.
    Address {
        object: Object<'t>,
        offset: Option<u64>,
    },
    Function(&'t str),
    Either(Rc<Choice<'t>>),
}

/// One of two values, neither of which is a choice itself.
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
    /// The name of each unknown.
    pub symbols: Table<FunctionId, &'t str>,
    pub escaped: FxHashSet<Object<'t>>,
    pub escaped_functions: FxHashSet<&'t str>,
    /// In bytes, where it is known.
    pub sizes: FxHashMap<Object<'t>, u64>,
    /// The untracked pointers that were made from another.
    pub origins: FxHashMap<Term, Origin>,
}

impl<'t> Object<'t> {
    pub fn at(self, offset: u64) -> Value<'t> {
        Value::Address { object: self, offset: Some(offset) }
    }
}

impl<'t> State<'t> {
    pub fn cell(&self, object: Object<'t>, offset: u64) -> Option<&Cell<'t>> {
        self.memory.get(&object)?.get(&offset)
    }
}

fn bytes(size: u64) -> Sort {
    Sort::Bv(size as u32 * 8)
}

impl<'t> World<'t> {
    pub fn unknown(&mut self, sort: Sort, name: &'t str) -> Term {
        self.pool.make(Op::Apply(self.symbols.push(name)), sort, &[])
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
        self.escaped.contains(&object)
            || matches!(object, Object::Global(name) if !name.starts_with(PRELUDE_PREFIX))
    }

    /// A value as a term. An address that becomes a number escapes.
    pub fn bits(&mut self, value: &Value<'t>, sort: Sort) -> Term {
        match *value {
            Value::Bits(term) if self.pool.sort(term) == sort => term,
            _ => {
                self.escape(value);
                self.unknown(sort, "")
            }
        }
    }

    pub fn choose(
        &mut self,
        condition: Term,
        then: &Value<'t>,
        otherwise: &Value<'t>,
    ) -> Value<'t> {
        match (then, otherwise) {
            _ if then == otherwise || self.pool.is(condition, 1) => then.clone(),
            _ if self.pool.is(condition, 0) => otherwise.clone(),
            (&Value::Bits(a), &Value::Bits(b)) if self.pool.sort(a) == self.pool.sort(b) => {
                Value::Bits(self.choose_bits(condition, a, b))
            }
            (Value::Either(_), _) | (_, Value::Either(_)) => {
                self.escape(then);
                self.escape(otherwise);
                Value::Bits(self.unknown(Sort::Bv(64), ""))
            }
            _ => {
                let (then, otherwise) = (then.clone(), otherwise.clone());
                Value::Either(Rc::new(Choice { condition, then, otherwise }))
            }
        }
    }

    /// Joins two states that exclude each other, and returns the condition under which the first is
    /// the one.
    pub fn merge(&mut self, first: &mut State<'t>, mut second: State<'t>) -> Term {
        let common = first.path.iter().zip(&second.path).take_while(|(a, b)| a == b).count();
        let condition = self.pool.all(first.path.drain(common..));
        let other = self.pool.all(second.path.drain(common..));
        let either = self.pool.or(condition, other);
        if !self.pool.is(either, 1) {
            first.path.push(either);
        }
        for (object, cells) in &mut first.memory {
            let others = second.memory.remove(object).unwrap_or_default();
            if !Rc::ptr_eq(cells, &others) {
                *cells = Rc::new(self.merge_cells(condition, cells, &others));
            }
        }
        for cells in second.memory.values() {
            self.escape_cells(cells);
        }
        condition
    }

    /// A cell stays known only if both sides have it.
    fn merge_cells(&mut self, condition: Term, first: &Cells<'t>, second: &Cells<'t>) -> Cells<'t> {
        let mut merged = Cells::new();
        for (&offset, cell) in first {
            match second.get(&offset) {
                Some(other) if other.size == cell.size => {
                    let value = self.choose(condition, &cell.value, &other.value);
                    merged.insert(offset, Cell { size: cell.size, value });
                }
                _ => self.escape(&cell.value),
            }
        }
        for (offset, cell) in second {
            if !merged.contains_key(offset) {
                self.escape(&cell.value);
            }
        }
        merged
    }

    /// Makes an object's contents unknown. The addresses in it may still be there, so they escape.
    pub fn forget(&mut self, state: &mut State<'t>, object: Object<'t>) {
        if let Some(cells) = state.memory.remove(&object) {
            self.escape_cells(&cells);
        }
    }

    /// The effect of unknown code.
    pub fn forget_exposed(&mut self, state: &mut State<'t>) {
        let exposed: Vec<Object> =
            state.memory.keys().copied().filter(|&object| self.is_exposed(object)).collect();
        for object in exposed {
            self.forget(state, object);
        }
    }

    /// The effect of an unknown write through a pointer.
    pub fn forget_target(&mut self, state: &mut State<'t>, pointer: &Value<'t>) {
        match pointer {
            Value::Address { object, .. } => self.forget(state, *object),
            Value::Either(choice) => {
                self.forget_target(state, &choice.then);
                self.forget_target(state, &choice.otherwise);
            }
            Value::Bits(_) => self.forget_exposed(state),
            Value::Function(_) => {}
        }
    }

    /// The known cells of a range, cut to fit it, by their offset in it.
    pub fn read_cells(&mut self, state: &State<'t>, pointer: &Value<'t>, size: u64) -> Cells<'t> {
        let mut found = Cells::new();
        let &Value::Address { object, offset: Some(start) } = pointer else {
            self.expose_contents(state, pointer);
            return found;
        };
        let Some(cells) = state.memory.get(&object) else { return found };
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
        if let Value::Address { object, offset: Some(start) } = *pointer
            && let Some(end) = start.checked_add(size)
        {
            if self.is_exposed(object) {
                self.escape_cells(&new);
            }
            let mut cells = self.read_cells(state, &object.at(0), start);
            let after = self.read_cells(state, &object.at(end), u64::MAX);
            cells.extend(new.into_iter().map(|(offset, cell)| (start + offset, cell)));
            cells.extend(after.into_iter().map(|(offset, cell)| (end + offset, cell)));
            state.memory.insert(object, Rc::new(cells));
        } else {
            self.escape_cells(&new);
            self.forget_target(state, pointer);
        }
    }

    /// Reads 1 to [`MAX_BYTES`] bytes. What was unknown gets a name, so that the next read agrees.
    pub fn load(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        size: u64,
        name: &'t str,
    ) -> Value<'t> {
        if let Value::Either(choice) = pointer {
            let then = self.load(state, &choice.then, size, name);
            let otherwise = self.load(state, &choice.otherwise, size, name);
            return self.choose(choice.condition, &then, &otherwise);
        }
        if let Value::Address { object, offset: None } = *pointer
            && let Some(entries) = self.table(state, object, size)
        {
            let value = self.unknown(bytes(size), name);
            let cases: Vec<Term> = entries.iter().map(|&it| self.pool.eq(value, it)).collect();
            state.path.push(self.pool.any(cases));
            return Value::Bits(value);
        }
        let cells = self.read_cells(state, pointer, size);
        if let Some(cell) = cells.get(&0).filter(|cell| cell.size == size) {
            return cell.value.clone();
        }
        let value = Value::Bits(self.concatenate(&cells, size, name));
        if cells.is_empty() && matches!(pointer, Value::Address { offset: Some(_), .. }) {
            let cell = Cell { size, value: value.clone() };
            self.write_cells(state, pointer, size, Cells::from([(0, cell)]));
        }
        value
    }

    /// The little-endian number that some cells make, with unknowns between them.
    fn concatenate(&mut self, cells: &Cells<'t>, size: u64, name: &'t str) -> Term {
        let (mut parts, mut filled) = (Vec::new(), 0);
        for (&offset, cell) in cells {
            if filled < offset {
                parts.push(self.unknown(bytes(offset - filled), name));
            }
            parts.push(self.bits(&cell.value, bytes(cell.size)));
            filled = offset + cell.size;
        }
        if filled < size {
            parts.push(self.unknown(bytes(size - filled), name));
        }
        let whole = parts.into_iter().reduce(|low, high| self.pool.binary(Op::Concat, high, low));
        whole.expect("a load has at least one byte")
    }

    /// The entries of an object that holds nothing but constants of one size.
    fn table(&self, state: &State<'t>, object: Object<'t>, size: u64) -> Option<Vec<Term>> {
        let mut entries = Vec::new();
        for cell in state.memory.get(&object)?.values() {
            match cell.value {
                Value::Bits(term) if cell.size == size && self.pool.value(term).is_some() => {
                    entries.push(term);
                }
                _ => return None,
            }
        }
        let is_full = self.sizes.get(&object) == Some(&(entries.len() as u64 * size));
        is_full.then_some(entries)
    }
}
