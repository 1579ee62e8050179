//! Follows the variables that each turn of a loop moves by a constant step or factor.
//!
//! ```text
//! for (int i = 0; i < n; i += 16)          i >= 0 && i % 16 == 0
//! for (int t = 32; t < 256; t *= 2)        t is 32, 64, 128 or 256
//! for (int k = 2; k <= n; k <<= 1)         k is a power of two, or has wrapped to 0
//! ```
//!
//! # Why it is sound
//!
//! Each fact holds of the variable's first value, and every way round the loop keeps it. So it also
//! asks nothing of a run that never gets to the loop, where the variable's unknown is free.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Site;
use super::memory::World;
use super::occurrence::Counter;
use super::powers::Powers;
use crate::ir::{Op, Term};

/// The most values that are listed for one variable.
const MAX_VALUES: usize = 12;

/// What one way round a loop does to a variable.
#[derive(Debug)]
pub(super) struct Progress {
    /// It certainly stands for what the variable holds at the head.
    pub at_head: Term,
    pub first: Term,
    /// `None` if it is not known.
    pub next: Option<Term>,
    /// It is older than each unknown of the turn.
    pub is_even: Term,
    /// Some conditions of the way round.
    pub path: Vec<Term>,
}

impl<'t> World<'t> {
    /// Whether more may be said of a counter than that it counts.
    pub fn strides_or_scales(&mut self, counter: &Counter) -> bool {
        let Counter { at_head, next, .. } = *counter;
        self.step(counter).is_some_and(|it| it.abs() > 1)
            || Powers::default().keeps(&self.pool, at_head, next)
    }

    /// Tells each launch what holds of the variables that it gets. No witness may choose them for
    /// that, so the facts keep nothing else from a witness either.
    pub fn explain_progressions(&mut self, sites: &mut [Site<'t>]) {
        // An outer loop's variables come first.
        let mut variables = BTreeMap::<Term, Vec<Progress>>::new();
        for progress in std::mem::take(&mut self.progress) {
            variables.entry(progress.at_head).or_default().push(progress);
        }
        let (mut powers, mut facts) = (Powers::default(), FxHashMap::default());
        for (at_head, rounds) in variables {
            let Progress { first, next, .. } = rounds[0];
            let Some(next) = next.filter(|_| rounds.iter().all(|it| it.next == next)) else {
                continue;
            };
            let counter = Counter { at_head, first, next };
            let listed = match &rounds[..] {
                [only] if self.step(&counter).is_none() => self.listed_values(&counter, only),
                _ => None,
            };
            powers.add(&self.pool, &counter);
            facts.insert(at_head, listed.unwrap_or_else(|| self.facts_of_steps(&counter)));
        }
        let always = self.pool.bool(true);
        for site in sites {
            let mut passed = Vec::from_iter(site.passed());
            passed.retain(|&it| !self.may_be_pointer(it));
            let unknowns = self.unknowns_in(passed.iter().copied());
            let mut own =
                Vec::from_iter(unknowns.iter().filter_map(|it| facts.get(it)).flatten().copied());
            own.extend(passed.into_iter().filter_map(|it| powers.fact(&mut self.pool, it)));
            for fact in self.conjuncts_of(&own) {
                if fact != always && !site.path.contains(&fact) {
                    site.path.push(fact);
                    site.counting.residues.insert(fact, always);
                }
            }
        }
    }

    /// `None` unless the loop's own tests stop the variable after a few constants.
    fn listed_values(&mut self, counter: &Counter, round: &Progress) -> Option<Vec<Term>> {
        let Counter { at_head, first: mut value, next } = *counter;
        let mut tests = self.conjuncts_of(&round.path);
        tests.retain(|&test| {
            self.unknowns_in([test]).iter().all(|&it| it == at_head || it < round.is_even)
        });
        let goes_on = self.pool.all(tests);
        let (mut cases, mut facts) = (vec![self.pool.eq(at_head, value)], Vec::new());
        while cases.len() <= MAX_VALUES && self.pool.value(value).is_some() {
            let mut fixed = FxHashMap::from_iter([(at_head, value)]);
            let went_on = self.pool.substitute(goes_on, &mut fixed);
            value = self.pool.substitute(next, &mut fixed);
            let is_next = self.pool.eq(at_head, value);
            let is_repeated = cases.contains(&is_next);
            if self.pool.is(went_on, 0) || is_repeated {
                facts.push(self.pool.any(cases));
                return Some(facts);
            }
            cases.push(is_next);
            facts.push(self.pool.implies(is_next, went_on));
        }
        None
    }

    fn facts_of_steps(&mut self, counter: &Counter) -> Vec<Term> {
        let Counter { at_head, first, next } = *counter;
        let Some(step) = self.step(counter) else { return Vec::new() };
        let (pool, mut facts) = (&mut self.pool, Vec::new());
        let cannot_wrap = pool.op(next) == Op::NoSignedWrap;
        if cannot_wrap {
            let (low, high) = if step > 0 { (first, at_head) } else { (at_head, first) };
            facts.push(pool.at_most(Op::SignedLess, low, high));
        }
        let size = step.unsigned_abs();
        if size > 1 && (cannot_wrap || size.is_power_of_two()) {
            let [size, zero] = [size, 0].map(|it| pool.constant(pool.sort(at_head), it));
            let remainder = if cannot_wrap { Op::SignedRem } else { Op::Rem };
            let [at_first, now] = [first, at_head].map(|it| pool.binary(remainder, it, size));
            facts.extend((at_first == zero).then(|| pool.eq(now, zero)));
        }
        self.without_overflow.extend(facts.iter().filter(|_| cannot_wrap));
        facts
    }
}
