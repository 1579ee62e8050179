//! Reaching barriers: for a site, the barriers that can have opened the interval in which a thread
//! gets there. Trusted.
//!
//! This is "reaching definitions" for one variable, the *phase*. Every barrier assigns it a symbol
//! of its own, applied to the iterations of the loops around it. Two threads that have not diverged
//! are in one barrier interval exactly when they last passed the same barrier in the same
//! iterations.
//!
//! A site's phase is a term made of those symbols, of `if`s where branches joined, and of a loop's
//! symbol for the phase at its head. The search takes that term apart into a list of cases:
//!
//! ```text
//! while (i < N) {
//!     A[tid] := 1;        the kernel's start,       if k == 0
//!                         b in iteration k - 1,     if 0 < k
//!     b: BARRIER();
//!     x := A[tid + 1];    b in iteration k
//! }
//! ```
//!
//! The store in iteration `k + 1` and the load in iteration `k` both follow `b` in iteration `k`,
//! so they are in one interval, and race.
//!
//! If some path round the loop passes no barrier, the last one may lie any number of iterations
//! back. A new unknown then stands for its iteration. Each thread has its own.
//!
//! # Why it is sound
//!
//! For every real execution of a site, the list must have the true barrier, with a condition that
//! holds. Further entries, and conditions that are too weak, only pair more accesses. Conditions
//! come from the branches in the phase, which are exact, and from "no barrier in these iterations",
//! of which only the first and the last instance are kept.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Carried, LoopSummaryId, Origin, Summary, Uniformity};
use crate::ir::{Op, Pool, Sort, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Source {
    Start,
    /// An entry of [`Summary::barriers`].
    Barrier(usize),
    /// Whatever was last at the head of this loop. Only found while that loop is being worked out.
    Head(LoopSummaryId),
}

#[derive(Clone, Debug)]
pub(crate) struct ReachingBarrier {
    pub source: Source,
    /// Of the loops around the barrier, when it was passed.
    pub iterations: SmallVec<[Term; 2]>,
    /// Necessary for this to be the one.
    pub condition: Term,
}

type Cases = Rc<[ReachingBarrier]>;

pub(crate) struct ReachingBarriers {
    /// For each entry of [`Summary::barriers`], whether it ends an interval.
    ends_interval: Vec<bool>,
    of_phase: FxHashMap<Search<Term>, Cases>,
    at_head: FxHashMap<Search<LoopSummaryId>, Cases>,
    /// At the end of an iteration that goes round again, with [`Source::Head`] for the paths on
    /// which it has passed no barrier.
    at_latch: FxHashMap<LoopSummaryId, Cases>,
}

/// A search backwards from a phase, or from the head of a loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Search<T> {
    from: T,
    /// It goes no further than the head of this loop.
    stop: Option<LoopSummaryId>,
}

impl ReachingBarriers {
    /// Barriers that do not end an interval are passed over.
    pub fn new(ends_interval: Vec<bool>) -> ReachingBarriers {
        ReachingBarriers {
            ends_interval,
            of_phase: FxHashMap::default(),
            at_head: FxHashMap::default(),
            at_latch: FxHashMap::default(),
        }
    }

    /// The barriers that reach a site with this phase.
    pub fn of(&mut self, summary: &mut Summary, phase: Term) -> Cases {
        self.find(summary, phase, None)
    }

    fn find(&mut self, summary: &mut Summary, phase: Term, stop: Option<LoopSummaryId>) -> Cases {
        let key = Search { from: phase, stop };
        if let Some(known) = self.of_phase.get(&key) {
            return known.clone();
        }
        let found = stacker::maybe_grow(1 << 16, 1 << 22, || self.search(summary, phase, stop));
        let found = merge(&mut summary.terms, found);
        self.of_phase.insert(key, found.clone());
        found
    }

    fn search(
        &mut self,
        summary: &mut Summary,
        phase: Term,
        stop: Option<LoopSummaryId>,
    ) -> Vec<ReachingBarrier> {
        // A symbol's arguments are iterations. They are not always the plain counters: after a
        // loop, its last iteration stands in place of its counter.
        let iterations: SmallVec<[Term; 2]> = summary.terms.operands(phase).into();
        let condition = summary.terms.bool(true);
        let only =
            |source| vec![ReachingBarrier { source, iterations: iterations.clone(), condition }];
        match summary.origin(phase) {
            Some(Origin::Passed(None)) => only(Source::Start),
            Some(Origin::Passed(Some(barrier))) if self.ends_interval[barrier] => {
                only(Source::Barrier(barrier))
            }
            Some(Origin::Passed(Some(barrier))) => {
                let site = summary.barriers[barrier].site.clone();
                let before = self.find(summary, site.phase, stop);
                instantiate(&mut summary.terms, &before, &site.iterations, &iterations)
            }
            Some(Origin::Carried(id)) if Some(id) == stop => only(Source::Head(id)),
            Some(Origin::Carried(id)) => {
                let at_head = self.find_at_head(summary, id, phase, stop);
                let counters = &summary.loops[id].latch.iterations;
                instantiate(&mut summary.terms, &at_head, counters, &iterations)
            }
            _ => {
                let [condition, then, otherwise] =
                    summary.terms.parts(phase, Op::Ite).expect("phases only meet in branches");
                let then = self.find(summary, then, stop);
                let otherwise = self.find(summary, otherwise, stop);
                let terms = &mut summary.terms;
                let negation = terms.not(condition);
                [given(terms, &then, condition), given(terms, &otherwise, negation)].concat()
            }
        }
    }

    /// At the head of a loop, in the iteration that its counter names.
    fn find_at_head(
        &mut self,
        summary: &mut Summary,
        id: LoopSummaryId,
        phase: Term,
        stop: Option<LoopSummaryId>,
    ) -> Cases {
        let key = Search { from: id, stop };
        if let Some(known) = self.at_head.get(&key) {
            return known.clone();
        }
        let recurrence = recurrence_of(summary, id, phase);
        let at_latch = self.find_at_latch(summary, id, recurrence);
        let (free_paths, in_body): (Vec<ReachingBarrier>, Vec<ReachingBarrier>) =
            at_latch.iter().cloned().partition(|case| case.source == Source::Head(id));
        let counter = summary.loops[id].counter;
        let free = BarrierFree {
            counter,
            condition: summary.terms.any(free_paths.iter().map(|case| case.condition)),
            previous: summary.terms.offset(counter, -1),
        };

        // Either the barrier came before the loop, and no iteration so far has passed one..
        let zero = summary.terms.int(0);
        let on_entry = self.find(summary, recurrence.first, stop);
        let none_passed = free.since(&mut summary.terms, zero);
        let mut found = given(&mut summary.terms, &on_entry, none_passed);

        // ..or it came in some earlier iteration, and none after that has passed one.
        let earlier = if free_paths.is_empty() {
            free.previous
        } else {
            let counters = summary.loops[id].latch.iterations.clone();
            summary.symbol(Origin::Other, Uniformity::Thread, Sort::Int, &counters)
        };
        let terms = &mut summary.terms;
        let following = terms.offset(earlier, 1);
        let conditions = [
            terms.at_most(Op::Less, zero, earlier),
            terms.less(earlier, counter),
            free.since(terms, following),
        ];
        let in_earlier = instantiate(terms, &in_body, &[counter], &[earlier]);
        let condition = terms.all(conditions);
        found.extend(given(terms, &in_earlier, condition));

        let found: Cases = found.into();
        self.at_head.insert(key, found.clone());
        found
    }

    fn find_at_latch(
        &mut self,
        summary: &mut Summary,
        id: LoopSummaryId,
        recurrence: Carried,
    ) -> Cases {
        if !self.at_latch.contains_key(&id) {
            let found = self.find(summary, recurrence.next, Some(id));
            let continues = summary.loops[id].continues;
            self.at_latch.insert(id, given(&mut summary.terms, &found, continues).into());
        }
        self.at_latch[&id].clone()
    }
}

/// The iterations of a loop that go round with no barrier.
struct BarrierFree {
    counter: Term,
    /// That the iteration which the counter names is one.
    condition: Term,
    /// `counter - 1`.
    previous: Term,
}

impl BarrierFree {
    /// Necessary for no barrier to be passed from the head of iteration `first` to the head of this
    /// one. Of the iterations between, only the two ends are spelled out.
    fn since(&self, terms: &mut Pool, first: Term) -> Term {
        let ends = [first, self.previous].map(|iteration| {
            let mut at_iteration = FxHashMap::from_iter([(self.counter, iteration)]);
            terms.substitute_from(self.counter, self.condition, &mut at_iteration)
        });
        let none_between = terms.eq(first, self.counter);
        let ends_are_free = terms.all(ends);
        terms.or(none_between, ends_are_free)
    }
}

/// The recurrence of a loop's symbol, whatever iteration that is applied to.
fn recurrence_of(summary: &Summary, id: LoopSummaryId, symbol: Term) -> Carried {
    let mut carried = summary.loops[id].carried.iter();
    let found = carried.find(|it| summary.terms.op(it.value) == summary.terms.op(symbol));
    *found.expect("a carried symbol has a recurrence")
}

/// The same cases, each with one more condition.
fn given(terms: &mut Pool, cases: &[ReachingBarrier], condition: Term) -> Vec<ReachingBarrier> {
    let mut cases = cases.to_vec();
    for case in &mut cases {
        case.condition = terms.and(case.condition, condition);
    }
    cases
}

/// The same cases, with these values in place of these counters.
fn instantiate(
    terms: &mut Pool,
    cases: &[ReachingBarrier],
    counters: &[Term],
    values: &[Term],
) -> Vec<ReachingBarrier> {
    let pairs = counters.iter().copied().zip(values.iter().copied());
    let mut replacements: FxHashMap<Term, Term> =
        pairs.filter(|(counter, value)| counter != value).collect();
    let mut cases = cases.to_vec();
    let Some(&oldest) = replacements.keys().min() else { return cases };
    for case in &mut cases {
        for term in case.iterations.iter_mut().chain([&mut case.condition]) {
            *term = terms.substitute_from(oldest, *term, &mut replacements);
        }
    }
    cases
}

/// Drops the impossible cases, and joins those with the same barrier and iterations.
fn merge(terms: &mut Pool, cases: Vec<ReachingBarrier>) -> Cases {
    let mut merged: IndexMap<_, ReachingBarrier> = IndexMap::new();
    for case in cases {
        if terms.is(case.condition, 0) {
            continue;
        }
        merged
            .entry((case.source, case.iterations.clone()))
            .and_modify(|known| known.condition = terms.or(known.condition, case.condition))
            .or_insert(case);
    }
    merged.into_values().collect()
}
