//! Says when a pointer among a launch's arguments is null.
//!
//! A pointer that the kernel does not test is assumed not to be null, unless the host's own code
//! may have made it so:
//!
//! ```text
//! int *p = nullptr;
//! for (int i = 0; i < n; i++) { k<<<1, 64>>>(p); p = d; }     p is unknown, and may be that null
//! ```

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::{Buffer, Pointer};
use super::evaluate::scalars;
use super::memory::{Cell, Object, Offset, Source, State, Value, World};
use crate::front::llvm::lower::PointerArgument;
use crate::front::llvm::lower::aims::{Field, Holder};
use crate::ir::{Op, Sort, Term};

/// The most choices that a pointer is taken apart into.
const MAX_CHOICES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Nullness {
    pub argument: PointerArgument,
    pub is_null: Term,
    /// The host's own code has made it so.
    pub is_made_null: Term,
    /// It is an offset from that null, which a test for null lets through.
    pub is_past_null: Term,
}

/// The pointers that a kernel takes to be valid, and that the host's own code may have made invalid.
#[derive(Clone, Debug, Default)]
pub(crate) struct InvalidPointers {
    /// The arguments that may be an offset from null.
    pub past_null: Vec<PointerArgument>,
    /// The places that may hold null.
    pub fields: Vec<Field>,
}

#[derive(Debug, Default)]
pub(super) struct Nulls<'t> {
    /// The unknown code that is running is not the program's, and so is unlikely to set a pointer
    /// that it is not given.
    pub are_kept: bool,
    /// The pointers that the host has compared with null, and so expects to be null at times.
    pub tested: IndexSet<Term>,
    /// The stores to an element of an array that a variable chooses.
    fills: Vec<Fill>,
    /// The places in buffers of the device to which the host has last written a null pointer.
    /// With no offset, it has filled the whole buffer with one byte.
    on_device: IndexSet<(Object<'t>, Option<u64>)>,
    /// For each pointer that was read from an array at a variable index, what the array held.
    picked: FxHashMap<Term, Vec<Term>>,
    /// The pointers whose place was handed to code that is taken to set it.
    assigned: FxHashSet<Term>,
}

#[derive(Debug)]
struct Fill {
    /// In bytes, as an integer.
    offset: Term,
    /// What the array holds after it, by offset.
    elements: Vec<(u64, Term)>,
}

impl<'t> World<'t> {
    /// The effect of a launch or of a library's function.
    pub fn forget_exposed_but_nulls(&mut self, state: &mut State<'t>) {
        self.nulls.are_kept = true;
        self.forget_exposed(state);
        self.nulls.are_kept = false;
    }

    pub fn note_fill(&mut self, state: &State<'t>, object: Object<'t>, offset: Term) {
        let cells = state.memory.get(&object).into_iter().flat_map(|it| it.iter());
        let elements = cells.filter_map(|(&at, cell)| Some((at, cell.value.term()?))).collect();
        self.nulls.fills.push(Fill { offset, elements });
    }

    /// A loop that fills an array is taken to set all of it, unless it is seen to end before.
    pub fn find_unfilled(&mut self) {
        for Fill { offset, elements } in std::mem::take(&mut self.nulls.fills) {
            let Some(filled) = self.all_values(offset) else { continue };
            for (at, element) in elements {
                if !filled.contains(&self.pool.int(at)) {
                    self.nulls.assigned.remove(&element);
                }
            }
        }
    }

    pub fn note_assigned(&mut self, state: &State<'t>, object: Object<'t>) {
        self.note_device_cells_set(object);
        let cells = state.memory.get(&object).into_iter().flat_map(|it| it.values());
        self.nulls.assigned.extend(cells.filter_map(|cell| cell.value.term()));
    }

    /// Notes that the host writes or copies a cell to `start` bytes past a pointer.
    pub fn note_device_cell(&mut self, to: &Value<'t>, start: u64, cell: &Cell<'t>) {
        let Some(place) = self.device_place(to).map(|(base, offset)| (base, Some(offset + start)))
        else {
            return;
        };
        if cell.value.term().is_some_and(|it| self.pool.is(it, 0)) {
            self.nulls.on_device.insert(place);
        } else {
            self.nulls.on_device.retain(|&it| it != place && it != (place.0, None));
        }
    }

    pub fn note_device_filled(&mut self, to: &Value<'t>) {
        self.nulls.on_device.extend(self.device_place(to).map(|(buffer, _)| (buffer, None)));
    }

    /// Notes that unknown code may set what a pointer leads to.
    fn note_device_cells_set(&mut self, object: Object<'t>) {
        let object = match object {
            Object::Pointee(pointer) => {
                Object::Pointee(self.base(self.unfaded(self.base(pointer))))
            }
            other => other,
        };
        self.nulls.on_device.retain(|&(it, _)| it != object);
    }

    /// A global variable may be the device's.
    fn device_place(&self, pointer: &Value<'t>) -> Option<(Object<'t>, u64)> {
        if let Value::Address {
            object: object @ Object::Global(_),
            offset: Offset::Constant(offset),
        } = *pointer
        {
            return Some((object, offset));
        }
        let (base, Offset::Constant(offset)) = self.base_and_offset(pointer.term()?) else {
            return None;
        };
        let base = self.base(self.unfaded(base));
        self.escapes.device_buffers.contains(&base).then_some((Object::Pointee(base), offset))
    }

    /// The nulls that these arguments and the variables lead to, at this point of the walk.
    pub fn null_fields(&self, pointers: &[Pointer<'t>]) -> Vec<Field> {
        let mut found = Vec::new();
        for &(object, offset) in &self.nulls.on_device {
            if let Object::Global(symbol) = object {
                found.push(Field { holder: Holder::Variable(symbol.to_owned()), offset });
            }
        }
        for pointer in pointers {
            let Some((buffer, start)) = self.device_place(&pointer.value) else { continue };
            let own = self.nulls.on_device.iter().filter(|&&(base, _)| base == buffer);
            for &(_, offset) in own.filter(|(_, offset)| offset.is_none_or(|it| it >= start)) {
                let (holder, offset) =
                    (Holder::Argument(pointer.argument), offset.map(|it| it - start));
                found.push(Field { holder, offset });
            }
        }
        found
    }

    pub fn note_picked(&mut self, state: &State<'t>, object: Object<'t>, pointer: Term) {
        let fields = self.types.get(&object).map(scalars).unwrap_or_default();
        let offsets = fields.iter().filter(|(_, ty)| ty.is_pointer());
        let held = offsets.filter_map(|&(offset, _)| state.cell(object, offset)?.value.term());
        self.nulls.picked.insert(pointer, held.collect());
    }

    /// Whether it is an array of pointers, of which one is null.
    pub fn holds_null(&self, state: &State<'t>, object: Object<'t>) -> bool {
        let fields = self.types.get(&object).map(scalars).unwrap_or_default();
        fields.iter().any(|&(offset, ty)| {
            let value = state.cell(object, offset).and_then(|cell| cell.value.term());
            ty.is_pointer() && value.is_some_and(|it| self.pool.is(it, 0))
        })
    }

    pub fn needs_failed_allocation(&mut self, path: &[Term]) -> bool {
        let mut allocations = self.unknowns_in(path.iter().copied());
        allocations.retain(|it| self.lineage.allocations.contains(it));
        let failures: Vec<Term> = allocations.into_iter().map(|it| self.is_zero(it)).collect();
        let successes: Vec<Term> = failures.into_iter().map(|it| self.pool.not(it)).collect();
        self.is_closed(path, &successes)
    }

    fn is_zero(&mut self, term: Term) -> Term {
        let zero = self.pool.constant(self.pool.sort(term), 0);
        self.pool.eq(term, zero)
    }

    /// `tests` is how many pointers the host had compared with null before the launch.
    pub fn nullness(&mut self, pointer: &Pointer<'t>, tests: usize) -> Nullness {
        let (mut is_null, mut is_made_null) = (self.pool.bool(false), self.pool.bool(false));
        let mut pending = vec![(self.pool.bool(true), pointer.value.clone())];
        let (mut alternatives, mut is_past_null) = (1, self.pool.bool(false));
        while let Some((chosen, value)) = pending.pop() {
            let (condition, then, otherwise) = match value {
                Value::Address { .. } | Value::Function(_) => continue,
                Value::Either(it) => (it.condition, it.then.clone(), it.otherwise.clone()),
                Value::Bits(term)
                    if self.lineage.allocations.contains(&self.base(term))
                        && !self.is_choice_of_tensors(term) =>
                {
                    if let Some(&is_empty) = self.tensors.empty.get(&term) {
                        let here = self.pool.and(chosen, is_empty);
                        is_null = self.pool.or(is_null, here);
                    }
                    continue;
                }
                Value::Bits(term) => match self.pool.parts(term, Op::Ite) {
                    Some([condition, then, otherwise])
                        if alternatives < MAX_CHOICES && !self.is_cached(term) =>
                    {
                        (condition, Value::Bits(then), Value::Bits(otherwise))
                    }
                    _ => {
                        let mut made = self.made_null(term, 0);
                        // No step from a valid pointer leads to null.
                        let both = [term, self.base(term)].map(|it| self.is_zero(it));
                        let mut is_zero = self.pool.all(both);
                        if self.base(term) != term && !self.pool.is(made, 0) {
                            // Past null it passes the kernel's test, and is no more valid for that.
                            let either = self.unknown(Sort::Bool, "null", Source::Unread);
                            let invalid = self.pool.and(made, either);
                            is_zero = self.pool.or(is_zero, invalid);
                            let here = self.pool.and(chosen, made);
                            is_past_null = self.pool.or(is_past_null, here);
                        }
                        if self.nulls.tested.get_index_of(&term).is_some_and(|at| at < tests) {
                            let occurs = self.unknown(Sort::Bool, "null", Source::Unread);
                            let is_expected = self.pool.and(is_zero, occurs);
                            made = self.pool.or(made, is_expected);
                        }
                        let [here, made] = [is_zero, made].map(|it| self.pool.and(chosen, it));
                        is_null = self.pool.or(is_null, here);
                        is_made_null = self.pool.or(is_made_null, made);
                        continue;
                    }
                },
            };
            alternatives += 1;
            let fails = self.pool.not(condition);
            pending.push((self.pool.and(chosen, condition), then));
            pending.push((self.pool.and(chosen, fails), otherwise));
        }
        Nullness { argument: pointer.argument, is_null, is_made_null, is_past_null }
    }

    /// Two views of one buffer need not both be empty.
    fn is_choice_of_tensors(&self, pointer: Term) -> bool {
        self.pool.parts(pointer, Op::Ite).is_some_and(|[_, then, otherwise]| {
            let is_data = |it| self.tensors.empty.contains_key(&it) || self.pool.op(it) == Op::Ite;
            !self.tensors.empty.is_empty() && (is_data(then) || is_data(otherwise))
        })
    }

    /// The condition under which a pointer is the host's own null, or is made from that.
    fn made_null(&mut self, pointer: Term, depth: usize) -> Term {
        let base = self.base(pointer);
        if self.pool.value(base).is_some() {
            let is_null = self.is_zero(base);
            let is_moved_by_unread = self.is_unread(pointer);
            return if is_moved_by_unread { self.is_zero(pointer) } else { is_null };
        }
        if !self.may_descend_from_null(base) {
            return self.pool.bool(false);
        }
        if depth < MAX_CHOICES {
            if let Some([condition, then, otherwise]) = self.pool.parts(base, Op::Ite) {
                let [then, otherwise] = [then, otherwise].map(|it| self.made_null(it, depth + 1));
                return self.pool.ite(condition, then, otherwise);
            }
            if self.unfaded(base) != base {
                let (was, is) = (self.made_null(self.unfaded(base), depth + 1), self.is_zero(base));
                return self.pool.and(was, is);
            }
        }
        self.is_zero(base)
    }

    /// Whether it is a buffer that is allocated anew when a key has changed, as in
    /// `if (n != last) { allocate(&p); last = n; }`. The first call is taken to allocate it.
    fn is_cached(&self, pointer: Term) -> bool {
        let Some([condition, then, otherwise]) = self.pool.parts(pointer, Op::Ite) else {
            return false;
        };
        let is_new = |side| self.lineage.allocations.contains(&self.unfaded(side));
        let leads_to_new = |&guard: &Term| {
            let is_negated = self.pool.parts(guard, Op::Not) == Some([condition])
                || self.pool.parts(condition, Op::Not) == Some([guard]);
            (guard == condition && is_new(then)) || (is_negated && is_new(otherwise))
        };
        let Some(compared) = self
            .pool
            .parts::<2>(self.pool.parts(condition, Op::Not).map_or(condition, |[it]| it), Op::Eq)
        else {
            return false;
        };
        let mut keys = compared.iter().filter_map(|it| self.log.readings.get(it));
        keys.any(|key| {
            let variable = Buffer::Variable(Object::Global(key.variable));
            let mut writes = self.log.writes().filter(|(_, write)| write.to.buffer == variable);
            writes.any(|(time, _)| self.log.events[time].path.iter().any(leads_to_new))
        })
    }

    fn may_descend_from_null(&mut self, pointer: Term) -> bool {
        let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            let base = self.base(pointer);
            if self.pool.is(base, 0) {
                return true;
            }
            if !seen.insert(base) || self.is_cached(base) {
                continue;
            }
            pending.extend(self.nulls.picked.get(&base).into_iter().flatten());
            if let Some([condition, then, otherwise]) = self.pool.parts(base, Op::Ite) {
                // In `if (!p) allocate(&p)`, the old pointer is kept only if it is not null.
                for (side, chosen) in [(then, condition), (otherwise, self.pool.not(condition))] {
                    let is_zero = self.is_zero(side);
                    if chosen != self.pool.not(is_zero) {
                        pending.push(side);
                    }
                }
            } else if !self.nulls.assigned.contains(&base) {
                let earlier = self.earlier_values(base);
                let is_set = |&it: &Term| it > base && self.nulls.assigned.contains(&it);
                if !earlier.iter().any(is_set) {
                    pending.extend(earlier);
                }
            }
        }
        false
    }
}
