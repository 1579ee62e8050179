//! Symbolic values, and what the host's variables hold.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::llvm::parse::Register;
use crate::ir::{FunctionId, Op, Pool, Sort, Table, Term};

/// A call, by the path of calls that leads to it.
pub(super) type FrameId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Object<'t> {
    Local(FrameId, Register),
    Global(&'t str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value<'t> {
    /// A boolean or a bit-vector. As a pointer, it leads to nothing that we track, or to something
    /// that has escaped.
    Bits(Term),
    /// The offset is `None` if it is not a constant.
    Address(Object<'t>, Option<u64>),
    Function(&'t str),
    Either(Rc<(Term, Value<'t>, Value<'t>)>),
}

/// The size and the value of each cell that is known, by offset. Cells do not overlap.
pub(super) type Cells<'t> = BTreeMap<u64, (u64, Value<'t>)>;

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
    /// For a pointer that was made from another: that one, and the bytes between them as an
    /// integer.
    pub derived: FxHashMap<Term, (Term, Term)>,
}

/// Wider values are not tracked.
pub(super) const MAX_BYTES: u64 = 16;

impl<'t> World<'t> {
    pub fn unknown(&mut self, sort: Sort, name: &'t str) -> Term {
        self.pool.make(Op::Apply(self.symbols.push(name)), sort, &[])
    }

    pub fn escape(&mut self, value: &Value<'t>) {
        match value {
            Value::Bits(_) => {}
            Value::Address(object, _) => drop(self.escaped.insert(*object)),
            Value::Function(name) => drop(self.escaped_functions.insert(name)),
            Value::Either(choice) => {
                [&choice.1, &choice.2].into_iter().for_each(|side| self.escape(side))
            }
        }
    }

    /// Unknown code can reach every global but the prelude's own.
    fn is_exposed(&self, object: Object<'t>) -> bool {
        self.escaped.contains(&object)
            || matches!(object, Object::Global(name) if !name.starts_with("__racefree"))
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
        let is_leaf = |value: &Value| !matches!(value, Value::Either(_));
        match (then, otherwise) {
            _ if then == otherwise || self.pool.is(condition, 1) => then.clone(),
            _ if self.pool.is(condition, 0) => otherwise.clone(),
            (&Value::Bits(a), &Value::Bits(b)) if self.pool.sort(a) == self.pool.sort(b) => {
                Value::Bits(self.choose_bits(condition, a, b))
            }
            _ if is_leaf(then) && is_leaf(otherwise) => {
                Value::Either(Rc::new((condition, then.clone(), otherwise.clone())))
            }
            _ => {
                [then, otherwise].into_iter().for_each(|side| self.escape(side));
                Value::Bits(self.unknown(Sort::Bv(64), ""))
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
        for (object, mine) in std::mem::take(&mut first.memory) {
            let theirs = second.memory.remove(&object).unwrap_or_default();
            let merged = if Rc::ptr_eq(&mine, &theirs) {
                mine
            } else {
                self.merge_cells(condition, &mine, &theirs)
            };
            first.memory.insert(object, merged);
        }
        second
            .memory
            .values()
            .flat_map(|cells| cells.values())
            .for_each(|(_, value)| self.escape(value));
        condition
    }

    fn merge_cells(
        &mut self,
        condition: Term,
        first: &Cells<'t>,
        second: &Cells<'t>,
    ) -> Rc<Cells<'t>> {
        let (mut merged, mut rest) = (Cells::new(), second.clone());
        for (&offset, (size, value)) in first {
            match rest
                .get(&offset)
                .filter(|other| other.0 == *size)
                .is_some()
                .then(|| rest.remove(&offset))
                .flatten()
            {
                Some((_, other)) => {
                    drop(merged.insert(offset, (*size, self.choose(condition, value, &other))))
                }
                None => self.escape(value),
            }
        }
        rest.values().for_each(|(_, value)| self.escape(value));
        Rc::new(merged)
    }

    /// Makes an object's contents unknown. The addresses in it may still be there, so they escape.
    pub fn forget(&mut self, state: &mut State<'t>, object: Object<'t>) {
        if let Some(cells) = state.memory.remove(&object) {
            cells.values().for_each(|(_, value)| self.escape(value));
        }
    }

    /// The effect of unknown code.
    pub fn forget_exposed(&mut self, state: &mut State<'t>) {
        let exposed: Vec<Object> =
            state.memory.keys().copied().filter(|&object| self.is_exposed(object)).collect();
        exposed.into_iter().for_each(|object| self.forget(state, object));
    }

    /// The effect of an unknown write through a pointer.
    pub fn forget_target(&mut self, state: &mut State<'t>, pointer: &Value<'t>) {
        match pointer {
            Value::Address(object, _) => self.forget(state, *object),
            Value::Either(choice) => {
                [&choice.1, &choice.2].into_iter().for_each(|side| self.forget_target(state, side))
            }
            Value::Bits(_) => self.forget_exposed(state),
            Value::Function(_) => {}
        }
    }

    /// The known cells of a range, cut to fit it, by their offset in it.
    pub fn read_cells(&mut self, state: &State<'t>, pointer: &Value<'t>, size: u64) -> Cells<'t> {
        let mut found = Cells::new();
        let &Value::Address(object, Some(start)) = pointer else {
            self.expose_contents(state, pointer);
            return found;
        };
        let end = start.saturating_add(size);
        for (&offset, (length, value)) in
            state.memory.get(&object).into_iter().flat_map(|cells| cells.range(..end))
        {
            let (from, to) = (offset.max(start), (offset + length).min(end));
            match *value {
                _ if from >= to => {}
                _ if to - from == *length => {
                    drop(found.insert(from - start, (*length, value.clone())))
                }
                Value::Bits(term) => {
                    let part =
                        self.pool.extract(term, (from - offset) as u32 * 8, (to - from) as u32 * 8);
                    found.insert(from - start, (to - from, Value::Bits(part)));
                }
                _ => self.escape(value),
            }
        }
        found
    }

    /// Any address that an object holds may have been read.
    fn expose_contents(&mut self, state: &State<'t>, pointer: &Value<'t>) {
        match pointer {
            Value::Address(object, _) => {
                state
                    .memory
                    .get(object)
                    .iter()
                    .flat_map(|cells| cells.values())
                    .for_each(|cell| self.escape(&cell.1));
            }
            Value::Either(choice) => [&choice.1, &choice.2]
                .into_iter()
                .for_each(|side| self.expose_contents(state, side)),
            Value::Bits(_) | Value::Function(_) => {}
        }
    }

    pub fn write_cells(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        size: u64,
        new: Cells<'t>,
    ) {
        let exact = match *pointer {
            Value::Address(object, Some(start)) => {
                start.checked_add(size).map(|end| (object, start, end))
            }
            _ => None,
        };
        if exact.is_none_or(|(object, ..)| self.is_exposed(object)) {
            new.values().for_each(|(_, value)| self.escape(value));
        }
        let Some((object, start, end)) = exact else { return self.forget_target(state, pointer) };
        let mut cells = self.read_cells(state, &Value::Address(object, Some(0)), start);
        let after = self.read_cells(state, &Value::Address(object, Some(end)), u64::MAX);
        cells.extend(new.into_iter().map(|(offset, cell)| (start + offset, cell)));
        cells.extend(after.into_iter().map(|(offset, cell)| (end + offset, cell)));
        state.memory.insert(object, Rc::new(cells));
    }

    /// Reads 1 to [`MAX_BYTES`] bytes. What was unknown gets a name, so that the next read agrees.
    pub fn load(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        size: u64,
        name: &'t str,
    ) -> Value<'t> {
        let sort = |bytes: u64| Sort::Bv(bytes as u32 * 8);
        match pointer {
            Value::Either(choice) => {
                let (then, otherwise) = (
                    self.load(state, &choice.1, size, name),
                    self.load(state, &choice.2, size, name),
                );
                return self.choose(choice.0, &then, &otherwise);
            }
            &Value::Address(object, None)
                if let Some(entries) = self.table(state, object, size) =>
            {
                let value = self.unknown(sort(size), name);
                let cases: Vec<Term> =
                    entries.into_iter().map(|entry| self.pool.eq(value, entry)).collect();
                state.path.push(self.pool.any(cases));
                return Value::Bits(value);
            }
            _ => {}
        }
        let cells = self.read_cells(state, pointer, size);
        if let Some((_, value)) = cells.get(&0).filter(|cell| cell.0 == size) {
            return value.clone();
        }
        let (mut parts, mut filled) = (Vec::new(), 0);
        for (offset, cell) in
            cells.iter().map(|(&offset, cell)| (offset, Some(cell))).chain([(size, None)])
        {
            if filled < offset {
                parts.push(self.unknown(sort(offset - filled), name));
            }
            if let Some((length, value)) = cell {
                parts.push(self.bits(value, sort(*length)));
                filled = offset + length;
            }
        }
        let whole = parts.into_iter().reduce(|low, high| self.pool.binary(Op::Concat, high, low));
        let value = Value::Bits(whole.expect("a load has at least one byte"));
        if cells.is_empty() && matches!(pointer, Value::Address(_, Some(_))) {
            self.write_cells(state, pointer, size, [(0, (size, value.clone()))].into());
        }
        value
    }

    /// The entries of an object that holds nothing but constants of one size.
    fn table(&self, state: &State<'t>, object: Object<'t>, size: u64) -> Option<Vec<Term>> {
        let cells = state.memory.get(&object)?;
        let constant = |cell: &(u64, Value)| match *cell {
            (length, Value::Bits(term)) if length == size && self.pool.value(term).is_some() => {
                Some(term)
            }
            _ => None,
        };
        let is_full = self.sizes.get(&object) == Some(&(cells.len() as u64 * size));
        cells.values().map(constant).collect::<Option<_>>().filter(|_| is_full)
    }
}
