//! Rings of counting barriers, and what a plan of them must satisfy. Trusted.
//!
//! A pipeline of three stages has three `full` barriers, and goes round them. Taken together they
//! are one gate, a *ring*, whose phase `n` is phase `n div 3` of barrier `n mod 3`. A barrier on its
//! own is a ring of one.

use std::collections::BTreeMap;

use crate::ir::{ObjectId, Point, Pool, Term, WINDOW};
use crate::summary::warps::LANES;

/// The size of an `mbarrier`.
pub(super) const BYTES: u32 = 8;
const NAMED_BARRIERS: i64 = 16;
pub(super) const MAX_COUNT: u32 = (1 << 20) - 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Plan {
    pub rings: Vec<Ring>,
    /// The rings on which each statement may make a step.
    pub of_statement: BTreeMap<Point, Vec<usize>>,
}

/// Where barriers are: at offsets in an object, or at the ids of a group's named barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bank {
    Memory(ObjectId),
    Named,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ring {
    pub bank: Bank,
    pub first: i64,
    pub stride: u32,
    pub length: u32,
    /// A thread's first lap of waits is for the phases before the first, and so passes at once.
    pub has_lead: bool,
    /// Who arrives in each phase, by rising rank.
    pub shares: Vec<Share>,
}

/// The threads with the ranks `first`, `first + every` and so on, each of which makes `weight`
/// arrivals in each phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Share {
    pub first: u32,
    pub every: u32,
    pub threads: u32,
    pub weight: u32,
}

impl Share {
    pub fn last(self) -> u32 {
        self.first + (self.threads - 1) * self.every
    }

    pub fn holds(self, terms: &mut Pool, rank: Term) -> Term {
        let is_inside = terms.is_in_range(rank, self.first, self.last() + 1);
        let (place, wanted) =
            (terms.remainder(rank, self.every), terms.int(self.first % self.every));
        let is_in_step = terms.eq(place, wanted);
        terms.and(is_inside, is_in_step)
    }
}

impl Ring {
    pub fn lead(&self) -> u32 {
        if self.has_lead { self.length } else { 0 }
    }

    pub fn cells(&self) -> impl Iterator<Item = i64> + use<> {
        let (first, stride) = (self.first, i64::from(self.stride));
        (0..i64::from(self.length)).map(move |at| first + at * stride)
    }

    /// The arrivals that a phase gets.
    pub fn total(&self) -> u32 {
        self.shares.iter().map(|share| share.threads * share.weight).sum()
    }

    pub(super) fn has_cell(&self, terms: &mut Pool, cell: Term) -> Term {
        let cells: Vec<Term> = self.cells().map(|own| terms.int(own)).collect();
        let cases: Vec<Term> = cells.into_iter().map(|own| terms.eq(cell, own)).collect();
        terms.any(cases)
    }

    /// The barrier to which a phase of the ring belongs.
    pub(super) fn cell_of(&self, terms: &mut Pool, phase: Term) -> Term {
        let place = terms.remainder(phase, self.length);
        let distance = terms.times(place, self.stride);
        terms.offset(distance, self.first)
    }

    /// Whether a phase of the ring is an odd one of its barrier.
    pub(super) fn parity_of(&self, terms: &mut Pool, phase: Term) -> Term {
        let lap = terms.quotient(phase, self.length);
        let (odd, one) = (terms.remainder(lap, 2), terms.int(1));
        terms.eq(odd, one)
    }

    pub fn takes_arrivals_of(&self, terms: &mut Pool, rank: Term) -> Term {
        let cases: Vec<Term> = self.shares.iter().map(|share| share.holds(terms, rank)).collect();
        terms.any(cases)
    }

    /// A function of the thread's weight. It means nothing for a thread that has no share.
    pub fn by_weight(
        &self,
        terms: &mut Pool,
        rank: Term,
        function: impl Fn(&mut Pool, u32) -> Term,
    ) -> Term {
        let mut result = function(terms, self.shares[self.shares.len() - 1].weight);
        for share in self.shares.iter().rev().skip(1) {
            let end = terms.int(share.last() + 1);
            let (is_below, own) = (terms.less(rank, end), function(terms, share.weight));
            result = terms.ite(is_below, own, result);
        }
        result
    }

    fn is_valid(&self, threads: u32, has_group_barriers: bool) -> bool {
        let is_plain = |share: &Share| {
            share.every > 0 && share.threads > 0 && (1..=MAX_COUNT).contains(&share.weight)
        };
        let are_shares_apart = self.shares.iter().all(is_plain)
            && self.shares.is_sorted_by(|a, b| a.last() < b.first)
            && self.shares.last().is_some_and(|share| share.last() < threads);
        // A named barrier counts whole warps, and the group's own barrier is number 0.
        let is_of_warps = |share: &Share| {
            (share.every, share.weight, share.first % LANES, share.threads % LANES) == (1, 1, 0, 0)
        };
        let cells = match self.bank {
            Bank::Memory(_) => 0..i64::from(WINDOW - BYTES),
            Bank::Named if self.shares.iter().all(is_of_warps) && !self.has_lead => {
                i64::from(has_group_barriers)..NAMED_BARRIERS
            }
            Bank::Named => return false,
        };
        are_shares_apart
            && self.total() <= MAX_COUNT
            && self.length > 0
            && self.cells().all(|cell| cells.contains(&cell))
    }
}

impl Plan {
    /// Whether each ring is well formed, and no two barriers overlap.
    pub(in crate::summary) fn is_valid(&self, threads: u32, has_group_barriers: bool) -> bool {
        let cells = self.rings.iter().flat_map(|ring| ring.cells().map(|cell| (ring.bank, cell)));
        let mut cells = Vec::from_iter(cells);
        cells.sort_unstable();
        let size = |bank| if bank == Bank::Named { 1 } else { i64::from(BYTES) };
        cells.is_sorted_by(|a, b| a.0 != b.0 || a.1 + size(a.0) <= b.1)
            && self.rings.iter().all(|ring| ring.is_valid(threads, has_group_barriers))
    }
}
