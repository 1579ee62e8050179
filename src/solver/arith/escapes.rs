//! Refutes the parts of a disjunction that are bounds, so that its equations are left. Trusted.
//!
//! Two accesses to a tensor meet at equal coordinates, unless a coordinate *escapes* its axis:
//!
//! ```text
//! (i1 / w == i2 / w && i1 % w == i2 % w) || i1 / w - i2 / w >= h || i2 / w - i1 / w >= h
//! ```
//!
//! With `i1 < w * h` and `i2 < w * h` neither escape can hold. A split would find that too, but
//! only after splits on whatever else the first candidate gets wrong.
//!
//! # Why it is sound
//!
//! A part is dropped only if [`Signs`] proves its negation from the facts of the case.

use super::algebra::{Algebra, AtomId, Formula, FormulaId, Poly};
use super::case::{Case, Contradiction};
use super::interval::INFINITY;
use super::relax::slacks;
use super::signs::Signs;

/// The most disjunctions that are looked at in one step.
const MAX_DISJUNCTIONS: usize = 2;

/// Whether it bounds a sum of several atoms on one side.
fn is_escape(algebra: &Algebra, part: FormulaId) -> bool {
    matches!(algebra.formula(part), Formula::Within(terms, range)
        if terms.len() > 1 && range.has_low() != range.has_high())
}

/// The facts whose parts are all escapes but one.
pub(super) fn disjunctions(algebra: &Algebra, case: &Case) -> Vec<FormulaId> {
    let has_escapes = |&fact: &FormulaId| match algebra.formula(fact) {
        Formula::Any(parts) => {
            let escapes = parts.iter().filter(|&&part| is_escape(algebra, part)).count();
            escapes > 1 && escapes + 1 == parts.len()
        }
        _ => false,
    };
    case.facts.iter().copied().filter(has_escapes).take(MAX_DISJUNCTIONS).collect()
}

/// The atoms whose laws may refute the escapes of a disjunction.
pub(super) fn atoms(algebra: &Algebra, disjunction: FormulaId) -> Vec<AtomId> {
    let Formula::Any(parts) = algebra.formula(disjunction) else { return Vec::new() };
    let sums = parts.iter().filter_map(|&part| match algebra.formula(part) {
        Formula::Within(terms, _) => Some(terms),
        _ => None,
    });
    sums.flatten().map(|term| term.atom).collect()
}

fn is_refuted(signs: &mut Signs, part: FormulaId) -> bool {
    let Formula::Within(terms, range) = signs.algebra.formula(part) else { return false };
    if !is_escape(signs.algebra, part) {
        return false;
    }
    let slack = slacks(signs.algebra, &Poly::of(terms), *range, INFINITY).remove(0);
    let shortfall = signs.algebra.shift(signs.algebra.scale(&slack, -1), -1);
    signs.is_non_negative(&shortfall)
        || (!signs.is_thorough && signs.work > 0 && signs.follows_linearly(&shortfall))
}

/// Drops the escapes that cannot hold, and says whether there were any.
pub(super) fn prune(
    signs: &mut Signs,
    case: &mut Case,
    disjunction: FormulaId,
) -> Result<bool, Contradiction> {
    let Formula::Any(mut parts) = signs.algebra.formula(disjunction).clone() else {
        return Ok(false);
    };
    let before = parts.len();
    parts.retain(|&part| !is_refuted(signs, part));
    if parts.len() == before {
        return Ok(false);
    }
    let rest = signs.algebra.any(parts);
    case.facts.retain(|&fact| fact != disjunction);
    case.suppose(signs.algebra, rest)?;
    Ok(true)
}
