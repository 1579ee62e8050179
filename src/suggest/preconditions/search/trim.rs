//! Turns a set of conjuncts that removes a fault into one that a person would write: drops what is
//! not needed, and weakens the rest.

use super::{Search, Set, in_halves, without};
use crate::base::budget::Effort;
use crate::base::deadline::TimedOut;
use crate::suggest::preconditions::candidates::{Guess, Kind};
use crate::suggest::preconditions::layouts::Nested;
use crate::suggest::preconditions::target::Target;

impl Search<'_> {
    /// Drops the conjuncts that are not needed, the dearest first. Most of those that were only
    /// presumed are needless, so they go in batches.
    pub(super) fn drop_needless(&mut self, target: &Target, mut set: Set) -> Result<Set, TimedOut> {
        set.sort_by_key(|&id| std::cmp::Reverse(self.candidates[id].cost));
        let part = |test: fn(&Guess) -> bool| -> Set {
            set.iter().copied().filter(|&id| test(&self.candidates[id])).collect()
        };
        let mut batches = Vec::from_iter(part(|it| !it.is_presumed).into_iter().map(|id| vec![id]));
        batches.extend([
            part(|it| it.is_presumed && it.prevents_overflow()),
            part(|it| it.is_presumed && !it.is_bound()),
            part(|it| it.is_presumed && it.kind == Kind::Sign),
        ]);
        in_halves(batches, |batch| {
            let rest: Set = set.iter().copied().filter(|id| !batch.contains(id)).collect();
            let is_hard = |id: &usize| {
                self.candidates[*id].is_bound() || self.candidates[*id].may_be_trivial()
            };
            let effort = if batch.iter().all(is_hard) { Effort::Proof } else { Effort::Quick };
            let suffices = self.suffices(target, &rest, effort)?;
            if suffices {
                set = rest;
            }
            Ok(suffices)
        })?;
        Ok(set)
    }

    /// Puts each of these candidates in the place of those that it weakens, if that suffices.
    pub(super) fn weaken(
        &mut self,
        target: &Target,
        mut set: Set,
        weaker: &[usize],
    ) -> Result<Set, TimedOut> {
        for &id in weaker {
            let weakens = &self.candidates[id].weakens;
            let (replaced, kept): (Set, Set) =
                set.iter().partition(|&&own| weakens.contains(&self.candidates[own].text));
            let other = [&kept[..], &[id]].concat();
            if !weakens.is_empty()
                && replaced.len() == weakens.len()
                && self.suffices(target, &other, Effort::Proof)?
            {
                set = other;
            }
        }
        Ok(set)
    }

    /// Puts plain comparisons in the place of a layout, if they suffice.
    pub(super) fn spell_out(
        &mut self,
        target: &Target,
        set: Set,
        layout: usize,
        nested: Nested,
    ) -> Result<Set, TimedOut> {
        let comparisons = nested.comparisons.into_iter().map(Guess::derived);
        let guesses = comparisons.chain(nested.bound.map(Guess::overflow_bound));
        let ids: Option<Set> = guesses.map(|guess| self.intern(guess)).collect();
        let Some(mut ids) = ids.filter(|_| set.contains(&layout)) else { return Ok(set) };
        ids.retain(|id| !set.contains(id) && !self.chosen.contains(id));
        let mut other = [without(&set, layout), ids.clone()].concat();
        if !self.is_non_trivial(&other) || !self.suffices(target, &other, Effort::Proof)? {
            return Ok(set);
        }
        // The comparisons may do the work of a bound, and the last one may be needless.
        for id in other.clone() {
            if self.candidates[id].is_bound()
                && self.suffices(target, &without(&other, id), Effort::Quick)?
            {
                other = without(&other, id);
            }
        }
        Ok(other)
    }

    /// Whether a set is proved to remove the fault, beside what is chosen.
    fn suffices(
        &mut self,
        target: &Target,
        set: &[usize],
        least: Effort,
    ) -> Result<bool, TimedOut> {
        let all = [&self.chosen, set].concat();
        Ok(!all.is_empty()
            && self.removes(std::slice::from_ref(target), &all, self.effort.max(least))?)
    }

    /// Drops what later conjuncts have made needless. The `newest` are known to be needed.
    pub(super) fn prune(&mut self, newest: usize) -> Result<(), TimedOut> {
        let removed = self.removed.clone();
        let older = self.chosen.len().saturating_sub(newest);
        let older = self.chosen[..older].to_vec();
        for id in older {
            let rest = without(&self.chosen, id);
            if !rest.is_empty()
                && self.candidates[id].fixes().is_none()
                && self.work < self.limit
                && self.removes(&removed, &rest, Effort::Quick)?
            {
                self.chosen = rest;
            }
        }
        Ok(())
    }
}
