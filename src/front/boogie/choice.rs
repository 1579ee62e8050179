//! Finds out when the conditions at the targets of a `goto` leave a thread no choice.
//!
//! `goto A, B` may go either way, and the `assume` at the start of each target blocks a thread that
//! chose wrongly. That is how Bugle writes every `if`:
//!
//! ```text
//! goto A, B;
//! A: assume c; ...          =>      branch c, A, B
//! B: assume !c; ...
//! ```
//!
//! Lowered word for word, each thread would toss a coin, and no branch would be uniform. So the
//! targets are tried in order, and one is taken if its condition holds. Where a later target may be
//! possible too, the coin stays, so no execution is lost. The tests here look only at the form of
//! the conditions. If one misses that two conditions exclude each other, a needless coin is left.

use rustc_hash::FxHashSet;

use crate::ir::{Op, Pool, Term};

/// Past this many targets they are not compared in pairs.
const MAX_COMPARED: usize = 1024;
/// How deep De Morgan's laws are followed.
const MAX_DEPTH: u32 = 6;

pub(super) struct Plan {
    /// For each target but the last: given its own condition, whether a later target is possible
    /// too.
    pub rivals: Vec<Term>,
    /// Whether the last condition is known to hold if no earlier target is taken.
    pub exhaustive: bool,
}

/// `conditions` has one for each target, and is not empty.
pub(super) fn plan(terms: &mut Pool, conditions: &[Term]) -> Plan {
    let conjuncts: Vec<Vec<Term>> =
        conditions.iter().map(|&condition| terms.conjuncts(condition)).collect();
    let last = conditions.len() - 1;
    let mut rivals = vec![terms.bool(false); last];
    let mut any_later = conditions[last];
    for index in (0..last).rev() {
        let excludes = |later: usize| {
            opposite(terms, conditions[index], conditions[later], MAX_DEPTH)
                || any_contradict(terms, &conjuncts[index], &conjuncts[later])
        };
        if last > MAX_COMPARED || !(index + 1..=last).all(excludes) {
            rivals[index] = any_later;
        }
        any_later = terms.or(conditions[index], any_later);
    }

    // A thread passes a target with no rival only if its condition is false.
    let mut known_false = Vec::new();
    for (&condition, &rival) in conditions.iter().zip(&rivals) {
        if terms.is(rival, 0) {
            known_false.push(condition);
        }
    }
    let known_true: FxHashSet<Term> = known_false.iter().map(|&it| terms.not(it)).collect();
    let exhaustive = conjuncts[last].iter().all(|conjunct| known_true.contains(conjunct))
        || known_false.iter().any(|&it| opposite(terms, it, conditions[last], MAX_DEPTH));
    Plan { rivals, exhaustive }
}

fn any_contradict(terms: &Pool, first: &[Term], second: &[Term]) -> bool {
    first.iter().any(|&a| second.iter().any(|&b| contradict(terms, a, b)))
}

/// Whether two conditions are seen never to hold together.
fn contradict(terms: &Pool, a: Term, b: Term) -> bool {
    let distinct_cases = match (terms.parts(a, Op::Eq), terms.parts(b, Op::Eq)) {
        (Some([x, j]), Some([y, k])) => {
            x == y && j != k && terms.value(j).is_some() && terms.value(k).is_some()
        }
        _ => false,
    };
    distinct_cases || terms.is(a, 0) || terms.is(b, 0) || opposite(terms, a, b, MAX_DEPTH)
}

/// Whether one condition is seen to be the other's negation.
fn opposite(terms: &Pool, a: Term, b: Term, depth: u32) -> bool {
    let inner = |x, y| depth > 0 && opposite(terms, x, y, depth - 1);
    match (terms.op(a), terms.operands(a), terms.op(b), terms.operands(b)) {
        (Op::Constant(_), _, Op::Constant(_), _) => a != b,
        (Op::Not, &[x], _, _) if x == b => true,
        (_, _, Op::Not, &[y]) if y == a => true,
        (Op::And, &[p, q], Op::Or, &[r, s]) | (Op::Or, &[p, q], Op::And, &[r, s]) => {
            (inner(p, r) && inner(q, s)) || (inner(p, s) && inner(q, r))
        }
        _ => false,
    }
}
