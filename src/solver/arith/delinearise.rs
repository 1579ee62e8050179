//! Delinearisation: takes apart the indices of arrays whose sizes are symbols. Trusted.
//!
//! If `0 <= x < w`, then `y * w + x` is a number with the digits `y` and `x` in base `w`. Two such
//! numbers are equal only if their digits are. That turns one fact about products into two linear
//! ones:
//!
//! ```text
//! y1 * w + x1 == y2 * w + x2          with x1 and x2 in 0..w
//! w * (y1 - y2) + (x1 - x2) == 0      x1 - x2 cannot make up a whole w, so
//! y1 - y2 == 0  and  x1 - x2 == 0
//! ```
//!
//! Other rules prepare for that one, or do the same for division:
//!
//! | rule | shows |
//! |---|---|
//! | [`rule_out_wrap`] | an index such as `y * w + x` does not wrap around |
//! | [`decide_conditional`] | a test of a sign, as in signed division, always goes one way |
//! | [`bound_quotient`] | `i / w < h`, from `i < w * h` |
//! | [`drop_remainder`] | `(i / w) % h` is `i / w`, if that is below `h` |
//! | [`relate_quotients`] | `i / (w * h)` is `(i / w) / h`; equal quotients cancel |
//!
//! # Why it is sound
//!
//! Each rule is a theorem of the integers, with side conditions of the form `p >= 0`. [`Signs`]
//! proves those from the facts of the case before the rule is used. So only consequences are added.

use indexmap::IndexSet;

use super::algebra::{Algebra, Atom, AtomId, Factored, Formula, Monomial, Poly};
use super::case::{Case, Contradiction};
use super::interval::{Interval, gcd};
use super::relax::{Relaxation, Row};
use super::rewrite::{Division, WRAPPING};
use super::signs::Signs;

/// The most wrapping operations and conditions that are looked at in one step.
const MAX_OBSTACLES: usize = 12;
const MAX_DIVISIONS: usize = 32;
/// How many factors of a sum are tried as its base.
const MAX_BASES: usize = 3;

/// A remainder that stands for wrap-around.
struct Wrap {
    value: Poly,
    modulus: i128,
}

/// A condition that tells `sum >= threshold` from `sum < threshold`.
struct SignTest {
    sum: Poly,
    threshold: i128,
}

/// A quotient whose divisor is positive.
struct Quotient {
    dividend: Poly,
    divisor: Poly,
}

/// Applies the first rule that fits, and says whether one did.
pub(super) fn simplify(
    algebra: &mut Algebra,
    case: &mut Case,
    work: &mut i64,
) -> Result<bool, Contradiction> {
    let atoms = case.atoms(algebra);
    let is_symbolic_division = |&atom: &AtomId| match algebra.atom(atom) {
        Atom::Div(_, divisor) | Atom::Mod(_, divisor) => divisor.as_constant().is_none(),
        _ => false,
    };
    let divisions: Vec<AtomId> =
        atoms.iter().copied().filter(is_symbolic_division).take(MAX_DIVISIONS).collect();
    if divisions.is_empty() && !atoms.iter().any(|&atom| algebra.is_product(atom)) {
        return Ok(false);
    }
    let is_obstacle =
        |&atom: &AtomId| as_wrap(algebra, atom).is_some() || as_sign_test(algebra, atom).is_some();
    let obstacles: Vec<AtomId> =
        atoms.into_iter().filter(is_obstacle).take(MAX_OBSTACLES).collect();
    // The laws of these atoms are needed too, although no fact may have them at its top.
    let mut others = Vec::new();
    for test in obstacles.iter().filter_map(|&atom| as_sign_test(algebra, atom)) {
        others.extend(test.sum.atoms());
    }
    others.extend(&obstacles);
    let rows = Relaxation::plain(algebra, case, &others).rows;
    let mut signs = Signs { algebra, rows, work: *work };
    let changed = apply(&mut signs, case, &obstacles, &divisions);
    *work = signs.work;
    changed
}

fn apply(
    signs: &mut Signs,
    case: &mut Case,
    obstacles: &[AtomId],
    divisions: &[AtomId],
) -> Result<bool, Contradiction> {
    if signs.is_impossible() {
        return Err(Contradiction);
    }
    let mut changed = false;
    for &atom in obstacles {
        changed |= rule_out_wrap(signs, case, atom)? || decide_conditional(signs, case, atom)?;
    }
    if changed {
        return Ok(true);
    }
    for &atom in divisions {
        bound_quotient(signs, atom);
    }
    if split_some_index(signs, case)? {
        return Ok(true);
    }
    for &first in divisions {
        changed |= drop_remainder(signs, case, first)?;
        for &second in divisions.iter().filter(|&&second| second != first) {
            changed |= relate_quotients(signs, case, first, second)?;
        }
    }
    Ok(changed)
}

fn as_wrap(algebra: &Algebra, atom: AtomId) -> Option<Wrap> {
    let Atom::Mod(value, modulus) = algebra.atom(atom) else { return None };
    let modulus = modulus.as_constant().filter(|&modulus| modulus >= WRAPPING)?;
    Some(Wrap { value: value.clone(), modulus })
}

fn as_sign_test(algebra: &Algebra, atom: AtomId) -> Option<SignTest> {
    let Atom::Ite(condition, ..) = algebra.atom(atom) else { return None };
    let Formula::Within(terms, range) = algebra.formula(*condition) else { return None };
    if range.has_low() == range.has_high() || terms.len() <= 1 {
        return None;
    }
    let threshold = if range.has_low() { range.low } else { range.high + 1 };
    Some(SignTest { sum: Poly::of(terms), threshold })
}

fn as_quotient(algebra: &mut Algebra, atom: AtomId) -> Option<Quotient> {
    let Atom::Div(dividend, divisor) = algebra.atom(atom).clone() else { return None };
    (algebra.range(&divisor).low > 0).then_some(Quotient { dividend, divisor })
}

/// Shows that a conditional always goes one way, as the sign of a dividend mostly does.
fn decide_conditional(
    signs: &mut Signs,
    case: &mut Case,
    atom: AtomId,
) -> Result<bool, Contradiction> {
    let Some(SignTest { sum, threshold }) = as_sign_test(signs.algebra, atom) else {
        return Ok(false);
    };
    for side in [Interval::from(threshold), Interval::up_to(threshold - 1)] {
        if !signs.algebra.range(&sum).within(side) && signs.is_within(&sum, side) {
            case.note(signs.algebra, &sum, side)?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// Shows that an operation does not wrap around. A signed one may be a period down, and a
/// difference on either side.
fn rule_out_wrap(signs: &mut Signs, case: &mut Case, atom: AtomId) -> Result<bool, Contradiction> {
    let Some(Wrap { value, modulus }) = as_wrap(signs.algebra, atom) else { return Ok(false) };
    let is_difference = signs.algebra.atom_range(atom) == Interval::point(0);
    let range = match value.constant {
        _ if is_difference => Interval::new(1 - modulus, modulus - 1),
        constant if constant < -modulus / 4 => Interval::new(-modulus, -1),
        _ => Interval::new(0, modulus - 1),
    };
    if signs.algebra.range(&value).within(range) || !signs.is_within(&value, range) {
        return Ok(false);
    }
    case.note(signs.algebra, &value, range)?;
    Ok(true)
}

/// `a / b < k` if `a < k * b`. The candidates for `k * b` are the products that some row has beside
/// all of `a`.
fn bound_quotient(signs: &mut Signs, atom: AtomId) {
    let Some(Quotient { dividend, divisor }) = as_quotient(signs.algebra, atom) else { return };
    let mut products = IndexSet::new();
    for row in &signs.rows {
        if dividend.atoms().all(|atom| row.poly.has(atom)) {
            for term in signs.products(&row.poly) {
                products.insert(Monomial { coefficient: term.coefficient.abs(), ..term });
            }
        }
    }
    for product in products {
        let algebra = &mut *signs.algebra;
        let Some(count) = exact_quotient(algebra, product, &divisor) else { continue };
        if algebra.factors(product.atom).contains(&atom) {
            continue;
        }
        let limit = algebra.mul(&count, &divisor);
        let room = algebra.shift(algebra.sub(&limit, &dividend), -1);
        if signs.is_non_negative(&room) {
            let poly = signs.algebra.sub(&count, &Poly::atom(atom));
            signs.rows.push(Row { poly, range: Interval::from(1) });
            return;
        }
    }
}

/// Splits the first sum with a narrow range that [`split_index`] can.
fn split_some_index(signs: &mut Signs, case: &mut Case) -> Result<bool, Contradiction> {
    let mut sums = IndexSet::new();
    for &fact in &case.facts {
        if let Formula::Within(terms, _) = signs.algebra.formula(fact) {
            sums.insert(Poly::of(terms));
        }
    }
    for sum in sums {
        if let Some(&range) = signs.algebra.context.sums.get(&sum.terms)
            && range.width() < WRAPPING
            && let Some(Factored { quotient, rest }) = split_index(signs, &sum, range)
        {
            case.drop_bounds_of(signs.algebra, &sum.terms);
            let low_digit = signs.algebra.literal(&rest, range);
            case.suppose(signs.algebra, low_digit)?;
            let high_digit = signs.algebra.literal(&quotient, Interval::point(0));
            case.suppose(signs.algebra, high_digit)?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// The sum as `w * q + r`, such that it can lie in the range only if `q` is zero.
fn split_index(signs: &mut Signs, sum: &Poly, range: Interval) -> Option<Factored> {
    let mut ways = signs.factorings(sum);
    // The quotient should be a difference, of two threads' coordinates.
    ways.retain(|(_, way)| way.quotient.terms.len() + usize::from(way.quotient.constant != 0) > 1);
    ways.sort_by_key(|(_, way)| signs.products(&way.rest).len());
    for (base, way) in ways.into_iter().take(MAX_BASES) {
        // A negative quotient is a positive one of the negated sum.
        let mut is_ruled_out = |sign: i128| {
            let quotient = signs.algebra.scale(&way.quotient, sign);
            let rest = signs.algebra.scale(&way.rest, sign);
            overshoots(signs, base, &quotient, &rest, range.scale(sign).high)
        };
        if is_ruled_out(1) && is_ruled_out(-1) {
            return Some(way);
        }
    }
    None
}

/// Whether `w * q + r > high` wherever `q > 0`. The factor `w` is not negative.
fn overshoots(signs: &mut Signs, factor: AtomId, quotient: &Poly, rest: &Poly, high: i128) -> bool {
    // A positive `q` is at least `step`, so `w * q` is at least `w * step`.
    let (step, algebra) = (gcd(quotient.content(), quotient.constant), &mut *signs.algebra);
    if algebra.range(quotient).high < step {
        return true;
    }
    let (surplus, smallest) =
        (algebra.shift(quotient.clone(), -step), algebra.atom_range(factor).low);
    let mut least =
        algebra.shift(algebra.add_scaled(rest.clone(), step, &Poly::atom(factor)), -high - 1);
    // What is left of `w * q` is at least `smallest * surplus`. That matters where the stride is
    // `w - 2`, which puts a part of `q` into `r`.
    if quotient.atoms().any(|atom| rest.has(atom)) {
        least = algebra.add_scaled(least, smallest, &surplus);
    }
    signs.rows.push(Row { poly: surplus, range: Interval::from(0) });
    let proved = signs.is_non_negative(&least);
    signs.rows.pop();
    proved
}

/// `a / b`, if `b` is one term and divides the other.
fn exact_quotient(algebra: &mut Algebra, a: Monomial, b: &Poly) -> Option<Poly> {
    let (&[b], 0) = (&b.terms[..], b.constant) else { return None };
    let mut quotient = Poly::of(&[Monomial { coefficient: a.coefficient / b.coefficient, ..a }]);
    for factor in algebra.factors(b.atom) {
        quotient = algebra.factor_out(&quotient, factor).quotient;
    }
    (a.coefficient % b.coefficient == 0 && quotient != Poly::default()).then_some(quotient)
}

/// Adds that two polynomials are equal, and says whether that is news.
fn equate(
    algebra: &mut Algebra,
    case: &mut Case,
    a: &Poly,
    b: &Poly,
) -> Result<bool, Contradiction> {
    let same = algebra.equal(a, b);
    case.assume(algebra, same)?;
    Ok(algebra.as_truth(same) != Some(true))
}

/// A remainder is its dividend if that is below the divisor.
fn drop_remainder(signs: &mut Signs, case: &mut Case, atom: AtomId) -> Result<bool, Contradiction> {
    let Atom::Mod(a, b) = signs.algebra.atom(atom).clone() else { return Ok(false) };
    let is_quotient =
        a.only_atom().is_some_and(|inner| matches!(signs.algebra.atom(inner), Atom::Div(..)));
    let room = signs.algebra.shift(signs.algebra.sub(&b, &a), -1);
    if !is_quotient || !signs.is_non_negative(&a) || !signs.is_non_negative(&room) {
        return Ok(false);
    }
    equate(signs.algebra, case, &Poly::atom(atom), &a)
}

/// `a / (b * c)` is `(a / b) / c`, and numbers with one quotient differ as their remainders do.
fn relate_quotients(
    signs: &mut Signs,
    case: &mut Case,
    first: AtomId,
    second: AtomId,
) -> Result<bool, Contradiction> {
    let algebra = &mut *signs.algebra;
    let (Some(a), Some(b)) = (as_quotient(algebra, first), as_quotient(algebra, second)) else {
        return Ok(false);
    };
    if a.dividend == b.dividend
        && let (&[product], 0) = (&a.divisor.terms[..], a.divisor.constant)
        && let Some(ratio) = exact_quotient(algebra, product, &b.divisor)
        && matches!(ratio.terms[..], [only] if algebra.is_variable(only.atom))
        && algebra.range(&ratio).low > 0
    {
        let nested = algebra.divide(&Poly::atom(second), &ratio, Division::Quotient);
        return equate(algebra, case, &Poly::atom(first), &nested);
    }
    // The rest is symmetric, so one order of the two is enough.
    if first < second || a.divisor != b.divisor {
        return Ok(false);
    }
    let gap = algebra.sub(&Poly::atom(first), &Poly::atom(second));
    let [a_rounded, b_rounded] = [a, b].map(|Quotient { dividend, divisor }| {
        let remainder = algebra.divide(&dividend, &divisor, Division::Remainder);
        algebra.sub(&dividend, &remainder)
    });
    let is_known = algebra.range(&algebra.sub(&a_rounded, &b_rounded)) == Interval::point(0);
    if is_known || !signs.is_within(&gap, Interval::point(0)) {
        return Ok(false);
    }
    equate(signs.algebra, case, &a_rounded, &b_rounded)
}
