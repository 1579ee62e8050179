//! The rules for statements, and for the places that they access.

use dashu_int::IBig;

use super::{Checked, Problem, Validator, find, is_bit_vector, require, same_sort};
use crate::ir::{
    Action, Barrier, Check, Collective, Completion, Count, Counting, CountingBarrier, Exchange,
    GroupCopy, Place, Scope, Sort, Step, Subgroup, Term, Transfer, Update, VarId,
};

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
            Action::Atomic { target, place, update, scope, .. } => {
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
            Action::Collective(collective) => self.collective(collective),
            Action::Counting(counting) => self.counting(counting),
            Action::Transfer(transfer) => self.transfer(transfer),
            Action::Fence(_)
            | Action::ProxyFence(_)
            | Action::Commit(_)
            | Action::Drain(_)
            | Action::MaybeBarrier
            | Action::MayEndLoads
            | Action::Unsupported { .. } => Ok(()),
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
        if let Some(Subgroup { id, size }) = barrier.subgroup {
            let is_plain = matches!(barrier.scope, Scope::Warp(_)) && barrier.mask.is_none();
            require(is_plain, Problem::MaskWithoutWarp)?;
            self.has_sort(id, self.kernel.terms.sort(size))?;
        }
        if let Some(Count { target, vote }) = barrier.count {
            bit_vector(self.variable(target)?)?;
            self.has_sort(vote, Sort::Bool)?;
        }
        Ok(())
    }

    fn collective(&self, collective: &Collective) -> Checked {
        lanes(Scope::Warp(collective.width))?;
        let sort = |term| self.kernel.terms.sort(term);
        collective.mask.map(sort).map_or(Ok(()), bit_vector)?;
        let Some((target, exchange)) = collective.exchange else { return Ok(()) };
        let result = self.variable(target)?;
        match exchange {
            Exchange::Shuffle { value, source } => {
                bit_vector(sort(source)).and(self.has_sort(value, result))
            }
            Exchange::Ballot { vote } => bit_vector(result).and(self.has_sort(vote, Sort::Bool)),
            Exchange::Match { .. } | Exchange::Active => bit_vector(result),
            Exchange::Combine { value, .. } | Exchange::Extreme { value, .. } => {
                bit_vector(result).and(self.has_sort(value, result))
            }
        }
    }

    fn counting(&self, counting: &Counting) -> Checked {
        match counting.barrier {
            CountingBarrier::Memory(ref place) => drop(self.element(place)?),
            CountingBarrier::Named { id, threads } => self.integers([id, threads])?,
            CountingBarrier::Cluster => {}
        }
        let is_flag = |target: Option<VarId>| match target {
            Some(target) => same_sort(self.variable(target)?, Sort::Bool),
            None => Ok(()),
        };
        match counting.step {
            Step::Init { count: number } | Step::Expect { bytes: number } => {
                self.integers([number])
            }
            Step::Arrive(arrive) => self.integers([arrive.count]).and(is_flag(arrive.parity)),
            Step::Wait { parity, target, .. } => {
                self.has_sort(parity, Sort::Bool).and(is_flag(target))
            }
            Step::Invalidate | Step::AwaitCopies | Step::WaitForOwn => Ok(()),
        }
    }

    fn transfer(&self, transfer: &Transfer) -> Checked {
        for (extent, _) in transfer.extents() {
            find(&self.kernel.objects, extent.object)?;
            self.integers([extent.start, extent.bytes])?;
            self.integers(extent.surely.into_iter().flatten())?;
        }
        match &transfer.completion {
            Completion::Barrier(place) => self.element(place).map(drop),
            Completion::Queue(_) => Ok(()),
        }
    }

    fn integers(&self, terms: impl IntoIterator<Item = Term>) -> Checked {
        terms.into_iter().try_for_each(|term| self.has_sort(term, Sort::Int))
    }
}

fn lanes(scope: Scope) -> Checked {
    require(scope != Scope::Warp(0), Problem::NoLanes)
}

fn bit_vector(found: Sort) -> Checked {
    require(is_bit_vector(found), Problem::NotBitVector { found })
}
