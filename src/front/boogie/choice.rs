//! Finds out when the conditions at the targets of a `goto` leave a thread no choice.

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
                || conjuncts[index]
                    .iter()
                    .any(|&a| conjuncts[later].iter().any(|&b| contradict(terms, a, b)))
        };
        if last > MAX_COMPARED || !(index + 1..=last).all(excludes) {
            rivals[index] = any_later;
        }
        any_later = terms.or(conditions[index], any_later);
    }
    let refused: Vec<Term> =
        (0..last).filter(|&index| terms.is(rivals[index], 0)).map(|i| conditions[i]).collect();
    let negations: FxHashSet<Term> =
        refused.iter().map(|&condition| terms.not(condition)).collect();
    let exhaustive = conjuncts[last].iter().all(|conjunct| negations.contains(conjunct))
        || refused.iter().any(|&condition| opposite(terms, condition, conditions[last], MAX_DEPTH));
    Plan { rivals, exhaustive }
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
