//! Follows the loops that compute a logarithm.
//!
//! ```text
//! int s = 0;
//! while ((1 << s) < d) s++;        s == 0 || (1 < d && (1 << (s - 1)) < d)
//! ```
//!
//! With the condition on which the loop ends, that leaves one value for `s`.
//!
//! # Why it is sound
//!
//! The counter starts at 0, the loop has one way round, and that adds 1. So at the head of any
//! later turn, the conditions on the way round have held for 0 and for one less than the counter.
//! They speak of nothing else that the loop changes.

use rustc_hash::FxHashMap;

use super::Site;
use super::memory::{Source, World};
use crate::ir::{Op, Term};

/// A larger condition might be left out of a launch, and then say nothing of the counter.
const MAX_TERM: usize = 40;

#[derive(Debug)]
pub(super) struct Logarithm {
    /// The counter at the head of the loop.
    counter: Term,
    goes_on: Term,
    /// Tells the loop from others.
    is_even: Term,
}

impl<'t> World<'t> {
    /// `next` is the counter after a turn, and `path` the conditions of that turn.
    pub fn logarithm(
        &mut self,
        is_even: Term,
        [counter, next]: [Term; 2],
        path: &[Term],
    ) -> Option<Logarithm> {
        let one = self.pool.constant(self.pool.sort(counter), 1);
        let sums = [self.pool.offset(counter, 1), self.pool.no_signed_wrap(Op::Add, counter, one)];
        let goes_on = self.pool.all(path.iter().copied());
        let (pool, mut size, mut has_power) = (&self.pool, 0, false);
        pool.walk([goes_on], |term| {
            size += 1;
            has_power |= pool
                .parts(term, Op::Shl)
                .is_some_and(|[base, by]| pool.is(base, 1) && pool.contains(by, counter));
            true
        });
        let is_closed = self.unknowns_in([goes_on]).iter().all(|&it| it == counter || it < is_even);
        (sums.contains(&next) && has_power && is_closed && size <= MAX_TERM).then_some(Logarithm {
            counter,
            goes_on,
            is_even,
        })
    }

    /// Tells each launch that is passed a logarithm what it is.
    pub fn explain_logarithms(&mut self, sites: &mut [Site<'t>]) {
        let passed = Vec::from_iter(sites.iter().map(|site| self.unknowns_in(site.passed())));
        for Logarithm { counter, goes_on, is_even } in std::mem::take(&mut self.logarithms) {
            if self.guesses.loops.iter().filter(|it| it.is_even == is_even).count() != 1 {
                continue;
            }
            let (zero, previous) =
                (self.pool.constant(self.pool.sort(counter), 0), self.pool.offset(counter, -1));
            let turns = [zero, previous].map(|value| {
                self.pool.substitute(goes_on, &mut FxHashMap::from_iter([(counter, value)]))
            });
            let (is_first, went_on) = (self.pool.eq(counter, zero), self.pool.all(turns));
            let fact = self.pool.or(is_first, went_on);
            let needed = self.unknowns_in([goes_on]);
            if let Op::Apply(symbol) = self.pool.op(counter)
                && !needed.iter().any(|&it| it != counter && self.is_unread(it))
            {
                self.symbols[symbol].source = Source::Input;
            }
            for (site, passed) in sites.iter_mut().zip(&passed) {
                if !passed.contains(&counter) {
                    site.restricted.insert(counter);
                    continue;
                }
                // Only with both conditions in view is every value that they allow a real one.
                let about = site.path.iter().copied().filter(|&it| self.pool.contains(it, counter));
                let tested = self.unknowns_in(about);
                if tested.is_empty() || !needed.iter().chain(&tested).all(|it| passed.contains(it))
                {
                    site.restricted.insert(counter);
                }
                site.path.push(fact);
            }
        }
    }
}
