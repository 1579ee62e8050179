//! The rules for statements, and for the places that they access.

use dashu_int::IBig;

use super::{Checked, Problem, Validator, find, is_bit_vector, require, same_sort};
use crate::ir::{Action, Barrier, Check, Count, GroupCopy, Place, Scope, Sort, Update, VarId};

impl Validator<'_> {
    pub(super) fn action(&mut self, action: &Action) -> Checked {
        for operand in action.operands() {
            match action {
                Action::Assert { check: Check::CachedRead, .. } => drop(self.closed_term(operand)?),
                _ => self.operand(operand)?,
            }
        }
        match action {
            Action::Assign { target, value } => self.has_sort(*value, self.variable(*target)?),
            Action::Havoc { target, .. } => self.variable(*target).map(drop),
            Action::Load { target, place, .. } => {
                same_sort(self.place(place)?, self.variable(*target)?)
            }
            Action::Store { place, value } => self.has_sort(*value, self.place(place)?),
            Action::Atomic { target, place, update, scope } => {
                lanes(*scope)?;
                let sort = self.element(place)?;
                same_sort(sort, self.variable(*target)?)?;
                match *update {
                    Update::Keep => Ok(()),
                    Update::Add(amount) => bit_vector(sort).and(self.has_sort(amount, sort)),
                    Update::Set(value) => self.has_sort(value, sort),
                }
            }
            Action::Clobber { object } => find(&self.kernel.objects, *object).map(drop),
            Action::Copy(copy) => self.copy(copy),
            Action::Wait { event } => bit_vector(self.kernel.terms.sort(*event)),
            Action::Barrier(barrier) => self.barrier(barrier),
            Action::Assume { condition, .. } | Action::Assert { condition, .. } => {
                self.has_sort(*condition, Sort::Bool)
            }
            Action::Fence
            | Action::MaybeBarrier
            | Action::Unsupported { .. }
            | Action::ThreadCopy(_) => Ok(()),
        }
    }

    fn variable(&self, id: VarId) -> Checked<Sort> {
        Ok(find(&self.kernel.variables, id)?.sort)
    }

    /// The sort of a place's value.
    fn place(&self, place: &Place) -> Checked<Sort> {
        let (object, terms) = (find(&self.kernel.objects, place.object)?, &self.kernel.terms);
        let mut sort = object.sort;
        for &index in &place.index {
            let Sort::Map(map) = sort else { return Err(Problem::TooManyIndices) };
            self.has_sort(index, map.index())?;
            sort = map.element();
        }
        let last = place.index.last().copied();
        let is_on_a_line =
            last.is_some_and(|it| terms.sort(it) == Sort::Int) && is_bit_vector(sort);
        let is_whole_cells = place.size > 0 && place.size.is_multiple_of(object.stride);
        let fits = is_whole_cells && (place.size == 1 || is_on_a_line);
        require(fits, Problem::Size { size: place.size })?;
        if let Some(offset) = last.and_then(|index| terms.value(index)) {
            require((offset % IBig::from(object.stride)).is_zero(), Problem::Misaligned)?;
        }
        let cells = place.size / object.stride;
        Ok(if cells == 1 { sort } else { Sort::Bv(cells * sort.width()) })
    }

    /// The same, for a place that must not be a whole row.
    fn element(&self, place: &Place) -> Checked<Sort> {
        let sort = self.place(place)?;
        require(!matches!(sort, Sort::Map(_)), Problem::NotAnElement)?;
        Ok(sort)
    }

    fn copy(&self, copy: &GroupCopy) -> Checked {
        same_sort(self.element(&copy.from)?, self.element(&copy.to)?)?;
        let (&[to], &[from]) = (&copy.to.index[..], &copy.from.index[..]) else {
            return Err(Problem::NotAnElement);
        };
        for term in [from, copy.count, copy.to_step, copy.from_step] {
            self.has_sort(term, self.kernel.terms.sort(to))?;
        }
        let handle = self.variable(copy.handle)?;
        bit_vector(handle)?;
        self.has_sort(copy.event, handle)
    }

    fn barrier(&self, barrier: &Barrier) -> Checked {
        lanes(barrier.scope)?;
        self.has_sort(barrier.orders_shared, Sort::Bool)?;
        self.has_sort(barrier.orders_global, Sort::Bool)?;
        if let Some(mask) = barrier.mask {
            require(matches!(barrier.scope, Scope::Warp(_)), Problem::MaskWithoutWarp)?;
            bit_vector(self.kernel.terms.sort(mask))?;
        }
        if let Some(Count { target, vote }) = barrier.count {
            bit_vector(self.variable(target)?)?;
            self.has_sort(vote, Sort::Bool)?;
        }
        Ok(())
    }
}

fn lanes(scope: Scope) -> Checked {
    require(scope != Scope::Warp(0), Problem::NoLanes)
}

fn bit_vector(found: Sort) -> Checked {
    require(is_bit_vector(found), Problem::NotBitVector { found })
}
