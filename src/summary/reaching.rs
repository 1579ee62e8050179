//! Finds, for a site, the barriers that can have opened the interval in which a thread gets there.
//!
//! A site's phase is a term that names the barrier passed last, with the iterations in which it was
//! passed. Two threads that have not diverged are in one interval exactly when those agree.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{LoopSummaryId, Origin, Summary, Uniformity};
use crate::ir::{Op, Sort, Term};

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
    pub iterations: SmallVec<[Term; 2]>,
    /// Necessary for this to be the one.
    pub condition: Term,
}

pub(crate) struct ReachingBarriers {
    /// For each barrier, whether it ends an interval.
    cuts: Vec<bool>,
    /// With the loops' heads left unresolved from this loop inwards.
    memo: FxHashMap<(Term, Option<LoopSummaryId>), Rc<[ReachingBarrier]>>,
    heads: FxHashMap<(LoopSummaryId, Option<LoopSummaryId>), Rc<[ReachingBarrier]>>,
    turns: FxHashMap<LoopSummaryId, Rc<[ReachingBarrier]>>,
}

impl ReachingBarriers {
    pub fn new(cuts: Vec<bool>) -> ReachingBarriers {
        ReachingBarriers {
            cuts,
            memo: FxHashMap::default(),
            heads: FxHashMap::default(),
            turns: FxHashMap::default(),
        }
    }

    pub fn of(&mut self, summary: &mut Summary, phase: Term) -> Rc<[ReachingBarrier]> {
        self.find(summary, phase, None)
    }

    /// The search stops at the head of the loop `stop`.
    fn find(
        &mut self,
        summary: &mut Summary,
        phase: Term,
        stop: Option<LoopSummaryId>,
    ) -> Rc<[ReachingBarrier]> {
        if let Some(known) = self.memo.get(&(phase, stop)) {
            return known.clone();
        }
        let found = stacker::maybe_grow(1 << 16, 1 << 22, || self.search(summary, phase, stop));
        let found = merge(summary, found);
        self.memo.insert((phase, stop), found.clone());
        found
    }

    fn search(
        &mut self,
        summary: &mut Summary,
        phase: Term,
        stop: Option<LoopSummaryId>,
    ) -> Vec<ReachingBarrier> {
        let arguments: SmallVec<[Term; 2]> = summary.terms.operands(phase).into();
        let condition = summary.terms.bool(true);
        let only =
            |source| vec![ReachingBarrier { source, iterations: arguments.clone(), condition }];
        match summary.origin(phase) {
            Some(Origin::Passed(None)) => only(Source::Start),
            Some(Origin::Passed(Some(barrier))) if self.cuts[barrier] => {
                only(Source::Barrier(barrier))
            }
            Some(Origin::Passed(Some(barrier))) => {
                let site = summary.barriers[barrier].site.clone();
                let before = self.find(summary, site.phase, stop);
                instantiate(summary, &before, &site.iterations, &arguments)
            }
            Some(Origin::Carried(cycle)) if Some(cycle) == stop => only(Source::Head(cycle)),
            Some(Origin::Carried(cycle)) => {
                let at_head = self.at_head(summary, cycle, phase, stop);
                instantiate(
                    summary,
                    &at_head,
                    &summary.loops[cycle].latch.iterations.clone(),
                    &arguments,
                )
            }
            _ => {
                let [condition, then, otherwise] =
                    summary.terms.parts(phase, Op::Ite).expect("phases only meet in branches");
                let (then, otherwise) =
                    (self.find(summary, then, stop), self.find(summary, otherwise, stop));
                let negation = summary.terms.not(condition);
                [given(summary, &then, condition), given(summary, &otherwise, negation)].concat()
            }
        }
    }

    /// At the head of a loop, in the iteration that its counter names.
    fn at_head(
        &mut self,
        summary: &mut Summary,
        id: LoopSummaryId,
        phase: Term,
        stop: Option<LoopSummaryId>,
    ) -> Rc<[ReachingBarrier]> {
        if let Some(known) = self.heads.get(&(id, stop)) {
            return known.clone();
        }
        let cycle = summary.loops[id].clone();
        let recurrence = cycle
            .carried
            .iter()
            .find(|variable| summary.terms.op(variable.value) == summary.terms.op(phase));
        let recurrence = *recurrence.expect("a carried symbol has a recurrence");
        if !self.turns.contains_key(&id) {
            let turn = self.find(summary, recurrence.next, Some(id));
            self.turns.insert(id, given(summary, &turn, cycle.continues).into());
        }
        let (clear, cut): (Vec<ReachingBarrier>, Vec<ReachingBarrier>) =
            self.turns[&id].iter().cloned().partition(|o| o.source == Source::Head(id));
        let is_clear = summary.terms.any(clear.iter().map(|opener| opener.condition));
        let (counter, before) = (cycle.counter, summary.terms.offset(cycle.counter, -1));
        // That no barrier is passed from the head of iteration `first` to here. Only its two ends
        // are spelled out.
        let clear_from = |summary: &mut Summary, first: Term| {
            let terms = &mut summary.terms;
            let ends = [first, before].map(|at| {
                terms.substitute_from(counter, is_clear, &mut FxHashMap::from_iter([(counter, at)]))
            });
            let (none, ends) = (terms.eq(first, counter), terms.all(ends));
            terms.or(none, ends)
        };
        let zero = summary.terms.int(0);
        let (entering, untouched) =
            (self.find(summary, recurrence.first, stop), clear_from(summary, zero));
        let mut found = given(summary, &entering, untouched);
        let last = match clear[..] {
            [] => before,
            _ => summary.symbol(
                Origin::Other,
                Uniformity::Thread,
                Sort::Int,
                &cycle.latch.iterations,
            ),
        };
        let after = summary.terms.offset(last, 1);
        let conditions = [
            summary.terms.at_most(Op::Less, zero, last),
            summary.terms.less(last, counter),
            clear_from(summary, after),
        ];
        let (earlier, condition) =
            (instantiate(summary, &cut, &[counter], &[last]), summary.terms.all(conditions));
        found.extend(given(summary, &earlier, condition));
        let found: Rc<[ReachingBarrier]> = found.into();
        self.heads.insert((id, stop), found.clone());
        found
    }
}

fn given(
    summary: &mut Summary,
    openers: &[ReachingBarrier],
    condition: Term,
) -> Vec<ReachingBarrier> {
    openers
        .iter()
        .map(|o| ReachingBarrier {
            condition: summary.terms.and(o.condition, condition),
            ..o.clone()
        })
        .collect()
}

fn instantiate(
    summary: &mut Summary,
    openers: &[ReachingBarrier],
    counters: &[Term],
    values: &[Term],
) -> Vec<ReachingBarrier> {
    let mut replacements: FxHashMap<Term, Term> =
        counters.iter().copied().zip(values.iter().copied()).filter(|(a, b)| a != b).collect();
    let mut openers = openers.to_vec();
    if let Some(&oldest) = replacements.keys().min() {
        for term in openers
            .iter_mut()
            .flat_map(|opener| opener.iterations.iter_mut().chain([&mut opener.condition]))
        {
            *term = summary.terms.substitute_from(oldest, *term, &mut replacements);
        }
    }
    openers
}

fn merge(summary: &mut Summary, openers: Vec<ReachingBarrier>) -> Rc<[ReachingBarrier]> {
    let mut merged: indexmap::IndexMap<(Source, SmallVec<[Term; 2]>), Term> =
        indexmap::IndexMap::new();
    for ReachingBarrier { source, iterations, condition } in openers {
        let terms = &mut summary.terms;
        if !terms.is(condition, 0) {
            merged
                .entry((source, iterations))
                .and_modify(|old| *old = terms.or(*old, condition))
                .or_insert(condition);
        }
    }
    merged
        .into_iter()
        .map(|((source, iterations), condition)| ReachingBarrier { source, iterations, condition })
        .collect()
}
