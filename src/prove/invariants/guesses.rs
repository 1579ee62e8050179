//! Guesses loop invariants. Nothing here is trusted: [`super::houdini`] keeps only what it can
//! prove.

use dashu_int::IBig;
use dashu_int::ops::Gcd;
use indexmap::IndexSet;

use super::clocks;
use crate::ir::{Op, Pool, Sort, Term};
use crate::summary::linear::Linear;
use crate::summary::{
    Carried, InductionVariable, Known, LoopSummary, LoopSummaryId, ObligationKind, Summary,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::prove) enum Guesses {
    NoWrapping,
    Everything,
}

/// Conditions over a loop's counter and variables, each with the variable that it is about.
pub(in crate::prove) fn guess(
    summary: &mut Summary,
    id: LoopSummaryId,
    which: Guesses,
) -> IndexSet<Known> {
    let the_loop = summary.loops[id].clone();
    let mut guesses = IndexSet::new();
    let general = |condition| Known { condition, subject: None };
    for &InductionVariable { width, unsigned, signed } in &the_loop.induction_variables {
        guesses.insert(general(summary.terms.fits_unsigned(unsigned, width)));
        guesses.insert(general(summary.terms.fits_signed(signed, width)));
    }
    if which == Guesses::NoWrapping {
        return guesses;
    }
    // The user's own invariants are assertions that nothing in the loop guards.
    for obligation in &summary.obligations {
        if obligation.site.innermost_loop == Some(id)
            && obligation.site.guard == the_loop.entry.guard
            && matches!(obligation.kind, ObligationKind::Statement(_))
        {
            let invariant = summary.terms.not(obligation.condition);
            guesses.extend(summary.terms.conjuncts(invariant).into_iter().map(general));
        }
    }
    guesses.extend(clocks::guess(summary, id));
    let terms = &mut summary.terms;
    guesses.extend(from_condition(terms, &the_loop).into_iter().map(general));
    for variable in &the_loop.carried {
        let Op::Apply(function) = terms.op(variable.value) else { continue };
        for condition in about_variable(terms, the_loop.counter, *variable) {
            guesses.insert(Known { condition, subject: Some(function) });
        }
    }
    guesses.retain(|guess| terms.value(guess.condition).is_none());
    guesses
}

fn orders(sort: Sort) -> &'static [Op] {
    match sort {
        Sort::Int => &[Op::Less],
        Sort::Bv(_) => &[Op::Less, Op::SignedLess],
        _ => &[],
    }
}

/// A loop that runs while `a < b` or `a != b` often stops at `a == b`.
fn from_condition(terms: &mut Pool, the_loop: &LoopSummary) -> Vec<Term> {
    let mut guesses = Vec::new();
    for condition in terms.conjuncts(the_loop.continues) {
        let unequal =
            terms.parts(condition, Op::Not).and_then(|[inner]| terms.parts(inner, Op::Eq));
        let is_carried = |variable: &Carried| terms.contains(condition, variable.value);
        if let Some([a, b]) = unequal {
            for &less in orders(terms.sort(a)) {
                guesses.extend([terms.at_most(less, a, b), terms.at_most(less, b, a)]);
            }
        } else if let less @ (Op::Less | Op::SignedLess) = terms.op(condition)
            && let &[a, b] = terms.operands(condition)
            && the_loop.carried.iter().any(is_carried)
        {
            guesses.push(terms.at_most(less, a, b));
        }
    }
    guesses
}

fn about_variable(terms: &mut Pool, counter: Term, variable: Carried) -> Vec<Term> {
    let Carried { value, first, next } = variable;
    let (sort, mut guesses) = (terms.sort(value), Vec::new());
    if sort == Sort::Bool {
        return vec![value, terms.not(value)];
    }
    if orders(sort).is_empty() {
        return guesses;
    }
    // The variable's next value on each path through the loop.
    let mut outcomes = Vec::new();
    terms.walk([next], |term| {
        outcomes.extend((terms.op(term) != Op::Ite && terms.sort(term) == sort).then_some(term));
        terms.op(term) == Op::Ite
    });
    let zero = terms.constant(sort, 0);
    for &less in orders(sort) {
        guesses.extend(
            [(first, value), (value, first), (zero, value)].map(|(a, b)| terms.at_most(less, a, b)),
        );
    }
    for limit in limits(terms, counter, variable, &outcomes) {
        for &less in orders(sort) {
            guesses.push(terms.at_most(less, value, limit));
            guesses.push(terms.binary(less, value, limit));
            guesses.push(terms.at_most(less, limit, value));
        }
    }
    guesses.extend(from_steps(terms, counter, variable, &outcomes));
    guesses
}

/// What a variable is reset to, compared with or reduced by. Any of these may bound it.
fn limits(terms: &Pool, counter: Term, variable: Carried, outcomes: &[Term]) -> IndexSet<Term> {
    const MAX_LIMITS: usize = 4;
    let is_invariant = |term: Term| !terms.contains(term, counter);
    let mut limits: IndexSet<Term> =
        outcomes.iter().copied().filter(|&t| is_invariant(t)).collect();
    terms.walk([variable.next], |term| {
        let may_bound = matches!(
            terms.op(term),
            Op::Less | Op::SignedLess | Op::Eq | Op::Rem | Op::SignedRem | Op::BitAnd
        );
        if may_bound && let &[a, b] = terms.operands(term) {
            for (limit, other) in [(a, b), (b, a)] {
                if terms.sort(limit) == terms.sort(variable.value)
                    && terms.contains(other, variable.value)
                    && is_invariant(limit)
                {
                    limits.insert(limit);
                }
            }
        }
        // A term that is older than the counter cannot mention the variable.
        term > counter && limits.len() < MAX_LIMITS
    });
    limits
}

/// If every path adds a multiple of something, the distance from the start is one too, and grows at
/// a bounded rate.
fn from_steps(terms: &mut Pool, counter: Term, variable: Carried, outcomes: &[Term]) -> Vec<Term> {
    let Carried { value, first, .. } = variable;
    let (sort, mut steps) = (terms.sort(value), Vec::new());
    for &outcome in outcomes {
        let mut step = Linear::of(terms, outcome);
        if !step.leaves.remove(&value).is_some_and(|factor| factor.is_one()) {
            return Vec::new();
        }
        steps.push(step);
    }
    let numbers = steps
        .iter()
        .flat_map(|step| step.leaves.values().chain([&step.constant]))
        .filter(|n| !n.is_zero());
    let mut units: IndexSet<Term> = steps
        .iter()
        .filter(|step| !step.leaves.is_empty())
        .map(|step| step.build(terms, sort))
        .collect();
    units.retain(|&unit| !terms.contains(unit, counter));
    let common = numbers
        .cloned()
        .reduce(|a, b| a.gcd(b).into())
        .map(|n: IBig| if n < IBig::ZERO { -n } else { n });
    units.extend(common.filter(|n| *n > IBig::ONE).map(|n| terms.constant(sort, n)));
    let (distance, zero) = (terms.binary(Op::Sub, value, first), terms.constant(sort, 0));
    let mut guesses = Vec::new();
    for unit in units {
        let remainder = terms.binary(Op::Rem, distance, unit);
        guesses.push(terms.eq(remainder, zero));
    }
    if steps.iter().all(|step| step.leaves.is_empty()) {
        let rates = || steps.iter().map(|step| step.constant.clone());
        let [slowest, fastest] = [rates().min(), rates().max()].map(|rate| {
            let rate = terms.int(rate.unwrap_or_default());
            terms.binary(Op::Mul, counter, rate)
        });
        let distance = terms.as_signed(distance);
        guesses.extend([
            terms.at_most(Op::Less, slowest, distance),
            terms.at_most(Op::Less, distance, fastest),
        ]);
    }
    guesses
}
