//! Reads a value from the host's memory, and names what is unknown there.

use super::lineage::Use;
use super::memory::{Cell, Cells, Object, Offset, Source, State, Value, World};
use super::occurrence::Pick;
use crate::ir::{Op, Sort, Term};

/// What a load expects to find.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'t> {
    /// From 1 to [`super::memory::MAX_BYTES`].
    pub size: u64,
    pub is_pointer: bool,
    pub name: &'t str,
}

fn bytes(size: u64) -> Sort {
    Sort::Bv(size as u32 * 8)
}

impl<'t> World<'t> {
    pub fn load(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        wanted: Wanted<'t>,
    ) -> Value<'t> {
        let value = self.read_or_name(state, pointer, wanted);
        if let Value::Address { object: Object::Global(variable), offset: Offset::Constant(offset) } =
            *pointer
            && let Some(term) = value.term().filter(|&it| self.pool.value(it).is_none())
        {
            self.log.note_read(term, variable, offset);
        }
        value
    }

    /// What was unknown gets a name, so that the next read agrees.
    fn read_or_name(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        wanted: Wanted<'t>,
    ) -> Value<'t> {
        let Wanted { size, is_pointer, name } = wanted;
        if let Value::Either(choice) = pointer {
            let then = self.load(state, &choice.then, wanted);
            let otherwise = self.load(state, &choice.otherwise, wanted);
            return self.choose(choice.condition, &then, &otherwise);
        }
        let may_pick_null = is_pointer
            && matches!(*pointer, Value::Address { object, offset: Offset::Variable(_) }
                if self.holds_null(state, object));
        if let Value::Address { object, offset: Offset::Variable(offset) } = *pointer
            && !may_pick_null
            && let Some(entries) = self.table(state, object, size)
        {
            // The index is assumed to be in range.
            let value = self.unknown(bytes(size), name, Source::Input);
            let pick = Pick { value, offset, entry_size: size, entries: entries.len() as u64 };
            self.guesses.picks.push(pick);
            let cases: Vec<Term> = entries.iter().map(|&it| self.pool.eq(value, it)).collect();
            let is_entry = self.pool.any(cases);
            self.in_range.insert(is_entry);
            state.path.push(is_entry);
            return Value::Bits(value);
        }
        let cells = self.read_cells(state, pointer, size);
        if let Some(cell) = cells.get(&0).filter(|cell| cell.size == size) {
            return cell.value.clone();
        }
        if !cells.is_empty() {
            return Value::Bits(self.concatenate(&cells, size, name));
        }
        let place = self.locate(pointer);
        let term = self.unknown(bytes(size), name, self.source_at(place));
        if is_pointer {
            if let Value::Address { object, offset: Offset::Variable(_) } = *pointer {
                self.note_picked(state, object, term);
            }
            self.note_pointer_at(pointer, 0, term, Use::Load);
        }
        if let Some((object, Offset::Constant(start))) = place {
            let cell = Cell { size, value: Value::Bits(term) };
            self.replace_cells(state, object, start, size, Cells::from([(0, cell)]));
        }
        Value::Bits(term)
    }

    pub fn note_overwritten(&mut self, object: Object<'t>) {
        if let Object::Pointee(pointer) = object {
            self.overwritten.insert(self.base(pointer));
        }
    }

    /// What a caller's pointer leads to is an input too, until it may have been given a value that
    /// was lost.
    fn source_at(&self, place: Option<(Object<'t>, Offset)>) -> Source {
        match place {
            Some((object @ Object::Pointee(pointer), Offset::Constant(offset)))
                if !self.touched.contains(&(object, offset))
                    && !self.overwritten.contains(&self.base(pointer))
                    && self.allocation(object).is_none()
                    && !self.is_unread(pointer) =>
            {
                Source::Input
            }
            _ => Source::Unread,
        }
    }

    /// The little-endian number that some cells make, with unknowns between them.
    pub fn concatenate(&mut self, cells: &Cells<'t>, size: u64, name: &'t str) -> Term {
        let (mut parts, mut filled) = (Vec::new(), 0);
        for (&offset, cell) in cells {
            if filled < offset {
                parts.push(self.unknown(bytes(offset - filled), name, Source::Unread));
            }
            parts.push(self.bits(&cell.value, bytes(cell.size)));
            filled = offset + cell.size;
        }
        if filled < size {
            parts.push(self.unknown(bytes(size - filled), name, Source::Unread));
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
        let is_full = self.types.get(&object)?.size() == entries.len() as u64 * size;
        is_full.then_some(entries)
    }
}
