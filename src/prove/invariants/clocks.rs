//! Guesses the invariants that tie a loop's ghosts to each other and to its variables. Nothing here
//! is trusted.

use rustc_hash::FxHashMap;

use crate::ir::{Op, Sort, Term};
use crate::summary::linear::convert;
use crate::summary::{Carried, Known, LoopSummaryId, ObligationKind, Summary};

/// The most variables that are compared with each other.
const MAX_COUNTS: usize = 12;

pub(super) fn guess(summary: &mut Summary, id: LoopSummaryId) -> Vec<Known> {
    if summary.ghosts.is_empty() {
        return Vec::new();
    }
    let mut guesses = from_steps_on_rings(summary, id);
    for (count, value) in [summary.likely_forms(id), likely_values(summary, id)].concat() {
        let subject = summary.function_of(count);
        guesses.push(Known { condition: summary.terms.eq(count, value), subject });
    }
    guesses
}

/// A stage and a parity keep step with the counts of a ring. So what a step in the loop demands is
/// likely to hold at its head, for the threads that have the step's role.
fn from_steps_on_rings(summary: &mut Summary, id: LoopSummaryId) -> Vec<Known> {
    let mut guesses = Vec::new();
    for obligation in summary.obligations.clone() {
        let nest = summary.nest(&obligation.site);
        let depth = nest.iter().position(|&around| around == id);
        let (ObligationKind::Protocol(_), Some(depth)) = (obligation.kind, depth) else { continue };
        let (own, terms) = (&summary.loops[id], &mut summary.terms);
        let mut holds = terms.not(obligation.condition);
        for &inner in nest[depth + 1..].iter().rev() {
            let inner = &summary.loops[inner];
            let firsts = inner.carried.iter().map(|variable| (variable.value, variable.first));
            let mut at_first = firsts.chain([(inner.counter, terms.int(0))]).collect();
            holds = terms.substitute(holds, &mut at_first);
        }
        if let Some(variable) = own.carried.iter().find(|it| terms.contains(holds, it.value)) {
            let mut role = terms.conjuncts(obligation.site.guard);
            let counters = || nest[depth..].iter().map(|&inner| summary.loops[inner].counter);
            role.retain(|&branch| counters().all(|counter| !terms.contains(branch, counter)));
            let role = terms.all(role);
            let condition = terms.implies(role, holds);
            guesses.push(Known { condition, subject: summary.function_of(variable.value) });
        }
    }
    guesses
}

/// A count with no closed form may be constant, may keep its distance from another, or may catch up
/// with some limit in each iteration.
fn likely_values(summary: &mut Summary, id: LoopSummaryId) -> Vec<(Term, Term)> {
    let (own, terms) = (&summary.loops[id], &mut summary.terms);
    let is_count = |it: &&Carried| {
        matches!(terms.sort(it.value), Sort::Int | Sort::Bv(_))
            && it.next != own.latch.phase
            && !terms.mentions(it.next, |op| op == Op::Select)
    };
    let counts: Vec<Carried> =
        own.carried.iter().filter(is_count).copied().take(MAX_COUNTS).collect();
    let is_ghost = |it: &Carried| own.latch.clock.contains(&it.next);
    let (zero, previous) = (terms.int(0), terms.offset(own.counter, -1));
    let firsts = counts.iter().map(|it| (it.value, it.first));
    let mut from_start = FxHashMap::from_iter(firsts.chain([(own.counter, previous)]));
    let mut guesses = Vec::new();
    for (at, count) in counts.iter().enumerate() {
        if is_ghost(count) {
            guesses.extend(
                [count.first, terms.constant(terms.sort(count.value), 0)]
                    .map(|it| (count.value, it)),
            );
        }
        let (is_later, caught_up) =
            (terms.less(zero, own.counter), terms.substitute(count.next, &mut from_start));
        guesses.push((count.value, terms.ite(is_later, caught_up, count.first)));
        for other in &counts[..at] {
            let [now, first] = [other.value, other.first].map(|it| terms.as_signed(it));
            let moved = terms.binary(Op::Sub, now, first);
            let moved = convert(terms, moved, terms.sort(count.value));
            guesses.push((count.value, terms.binary(Op::Add, count.first, moved)));
        }
    }
    guesses
}
