//! Keeps each untracked pointer's base and offset through arithmetic and choices.

use super::memory::{Offset, Source, Value, World};
use crate::ir::{Op, Sort, Term};

/// The pointer that another was made from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub base: Term,
    /// In bytes, as an integer.
    pub offset: Term,
}

impl<'t> World<'t> {
    pub fn origin(&mut self, pointer: Term) -> Origin {
        match self.origins.get(&pointer) {
            Some(&origin) => origin,
            None => Origin { base: pointer, offset: self.pool.int(0) },
        }
    }

    pub fn base(&self, pointer: Term) -> Term {
        self.origins.get(&pointer).map_or(pointer, |origin| origin.base)
    }

    pub fn base_and_offset(&self, pointer: Term) -> (Term, Offset) {
        match self.origins.get(&pointer) {
            Some(origin) => (origin.base, self.as_offset(origin.offset)),
            None => (pointer, Offset::Constant(0)),
        }
    }

    pub fn may_be_pointer(&self, term: Term) -> bool {
        self.lineage.pointers.contains(&term) || self.origins.contains_key(&term)
    }

    /// `bytes` is an integer.
    pub fn advance(&mut self, pointer: Term, bytes: Term) -> Term {
        let Origin { base, offset } = self.origin(pointer);
        let step = self.pool.make(Op::FromInt, self.pool.sort(pointer), &[bytes]);
        let moved = self.pool.binary(Op::Add, pointer, step);
        let offset = self.pool.binary(Op::Add, offset, bytes);
        if moved != base {
            self.origins.insert(moved, Origin { base, offset });
        }
        moved
    }

    pub fn share_base(&mut self, first: &Value, second: &Value) -> bool {
        let (&Value::Bits(first), &Value::Bits(second)) = (first, second) else { return false };
        self.base(first) == self.base(second) && self.pool.value(self.base(first)).is_none()
    }

    /// An unknown that, if the value is a pointer, lies in its buffer.
    pub fn anywhere_in_buffer(&mut self, value: Term) -> Term {
        let (base, sort) = (self.origin(value).base, self.pool.sort(value));
        let moved = self.new_pointer(value);
        let distance = self.unknown(sort, "distance", Source::Unread);
        let offset = self.pool.as_signed(distance);
        self.origins.insert(moved, Origin { base, offset });
        moved
    }

    /// Notes that a term has been cast between a pointer and an integer.
    pub fn note_cast(&mut self, pointer: Term) {
        let origin = self.origin(pointer);
        self.origins.insert(pointer, origin);
    }

    /// The result of arithmetic on one such integer stays in its buffer.
    pub fn note_arithmetic(&mut self, left: Term, right: Term, result: Term) {
        let pointer = match (self.origins.contains_key(&left), self.origins.contains_key(&right)) {
            (true, false) => left,
            (false, true) => right,
            _ => return,
        };
        if self.pool.value(result).is_some() {
            return;
        }
        let Origin { base, offset } = self.origin(pointer);
        let step = match self.pool.parts(result, Op::Add) {
            Some([a, b]) if a == pointer => b,
            Some([a, b]) if b == pointer => a,
            _ => self.pool.binary(Op::Sub, result, pointer),
        };
        let step = self.pool.as_signed(step);
        let offset = self.pool.binary(Op::Add, offset, step);
        self.origins.entry(result).or_insert(Origin { base, offset });
    }

    /// The other pointers that went into one through arithmetic which keeps no base, as in
    /// `p / 256 * 256` or `p + (q - p)`. It may lie in their buffers.
    pub fn computed_from(&self, pointer: Term) -> Vec<Term> {
        let (base, mut found) = (self.base(pointer), Vec::new());
        if self.pool.op(pointer) == Op::Ite {
            return found;
        }
        self.pool.walk([pointer], |part| {
            let is_source = part != pointer
                && self.may_be_pointer(part)
                && self.pool.value(part).is_none()
                && matches!(self.pool.op(part), Op::Apply(_));
            found.extend((is_source && self.base(part) != base).then_some(part));
            (part != base || self.pool.op(base) != Op::Ite) && self.pool.sort(part) != Sort::Bool
        });
        found
    }

    pub fn choose_bits(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if self.unfaded(then) == self.unfaded(otherwise)
            && let Some(faded) = self.fade(self.unfaded(then))
        {
            self.lineage.unobserved.remove(&faded);
            return faded;
        }
        let chosen = self.pool.ite(condition, then, otherwise);
        for side in [then, otherwise] {
            self.lineage.unobserved.remove(&side);
            if self.lineage.pointers.contains(&side) {
                self.lineage.pointers.insert(chosen);
            }
        }
        let (then, otherwise) = (self.origin(then), self.origin(otherwise));
        if then.base == otherwise.base && chosen != then.base {
            let offset = self.pool.ite(condition, then.offset, otherwise.offset);
            self.origins.insert(chosen, Origin { base: then.base, offset });
        }
        chosen
    }
}
