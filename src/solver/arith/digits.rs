//! Takes apart the indices of arrays whose sizes are symbols. Trusted: it only draws consequences
//! of a case.
//!
//! `y * w + x` is a number with the digits `y` and `x` if `0 <= x < w`, and two such numbers are
//! equal only if their digits are. Each rule replaces a fact about products by simpler ones, until
//! the case is linear.

use super::algebra::{Algebra, Atom, AtomId, Formula, Poly};
use super::case::{Case, Contradiction};
use super::interval::{Interval, gcd};
use super::relax::Relaxation;
use super::rewrite::WRAPPING;
use super::signs::Signs;

/// The most wrapping operations and conditions that are looked at in one step.
const MAX_OBSTACLES: usize = 12;
const MAX_DIVISIONS: usize = 32;

/// Applies the first rule that fits, and says whether one did.
pub(super) fn simplify(
    algebra: &mut Algebra,
    case: &mut Case,
    work: &mut i64,
) -> Result<bool, Contradiction> {
    let atoms = algebra.atoms_below(&[], &case.facts, true);
    let is_symbolic_division = |&atom: &AtomId| matches!(algebra.atom(atom), Atom::Div(_, b) | Atom::Mod(_, b) if b.as_constant().is_none());
    let divisions: Vec<AtomId> =
        atoms.iter().copied().filter(is_symbolic_division).take(MAX_DIVISIONS).collect();
    if divisions.is_empty()
        && !atoms.iter().any(|&atom| matches!(algebra.atom(atom), Atom::Product(_)))
    {
        return Ok(false);
    }
    let is_obstacle =
        |&atom: &AtomId| wrap(algebra, atom).is_some() || sign_test(algebra, atom).is_some();
    let obstacles: Vec<AtomId> =
        atoms.into_iter().filter(is_obstacle).take(MAX_OBSTACLES).collect();
    let tested = obstacles
        .iter()
        .filter_map(|&atom| sign_test(algebra, atom))
        .flat_map(|(sum, _)| sum.terms);
    let others: Vec<AtomId> = tested.map(|term| term.0).chain(obstacles.iter().copied()).collect();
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
        changed |= unwrap(signs, case, atom)? || decide(signs, case, atom)?;
    }
    if changed {
        return Ok(true);
    }
    divisions.iter().for_each(|&atom| bound_quotient(signs, atom));
    if split_digits(signs, case)? {
        return Ok(true);
    }
    for &first in divisions {
        changed |= drop_remainder(signs, case, first)?;
        for &second in divisions.iter().filter(|&&second| second != first) {
            changed |= relate(signs, case, [first, second])?;
        }
    }
    Ok(changed)
}

fn wrap(algebra: &Algebra, atom: AtomId) -> Option<(Poly, i128)> {
    let Atom::Mod(value, modulus) = algebra.atom(atom) else { return None };
    Some((value.clone(), modulus.as_constant().filter(|&modulus| modulus >= WRAPPING)?))
}

/// The sum that a conditional compares with a number, and the least value on the upper side.
fn sign_test(algebra: &Algebra, atom: AtomId) -> Option<(Poly, i128)> {
    let Atom::Ite(condition, ..) = algebra.atom(atom) else { return None };
    let Formula::Within(terms, range) = algebra.formula(*condition) else { return None };
    let threshold = if range.has_low() { range.low } else { range.high + 1 };
    (range.has_low() != range.has_high() && terms.len() > 1).then(|| (Poly::of(terms), threshold))
}

/// Shows that a conditional always goes one way, as the sign of a dividend mostly does.
fn decide(signs: &mut Signs, case: &mut Case, atom: AtomId) -> Result<bool, Contradiction> {
    let Some((sum, threshold)) = sign_test(signs.algebra, atom) else { return Ok(false) };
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
fn unwrap(signs: &mut Signs, case: &mut Case, atom: AtomId) -> Result<bool, Contradiction> {
    let Some((value, modulus)) = wrap(signs.algebra, atom) else { return Ok(false) };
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
    let Some((a, b)) = quotient_parts(signs.algebra, atom) else { return };
    let has_dividend =
        |row: &Poly| a.terms.iter().all(|term| row.terms.iter().any(|other| other.0 == term.0));
    let rows = signs.rows.iter().filter(|row| has_dividend(&row.0));
    let products: indexmap::IndexSet<_> =
        rows.flat_map(|row| signs.products(&row.0)).map(|(it, c)| (it, c.abs())).collect();
    for product in products {
        let algebra = &mut *signs.algebra;
        let Some(count) = exact_quotient(algebra, product, &b)
            .filter(|_| !algebra.factors(product.0).contains(&atom))
        else {
            continue;
        };
        let limit = algebra.mul(&count, &b);
        let room = algebra.shift(algebra.sub(&limit, &a), -1);
        if signs.is_natural(&room) {
            return signs
                .rows
                .push((signs.algebra.sub(&count, &Poly::atom(atom)), Interval::from(1)));
        }
    }
}

/// If `w * q + r` lies in a range that `r` cannot make up a whole `w` for, then `q` is zero.
fn split_digits(signs: &mut Signs, case: &mut Case) -> Result<bool, Contradiction> {
    let sums = case.facts.iter().filter_map(|&fact| match signs.algebra.formula(fact) {
        Formula::Within(terms, _) => Some(Poly::of(terms)),
        _ => None,
    });
    for sum in sums.collect::<indexmap::IndexSet<_>>() {
        let Some(&range) =
            signs.algebra.context.sums.get(&sum.terms).filter(|range| range.width() < WRAPPING)
        else {
            continue;
        };
        let mut ways: Vec<_> = signs
            .factors(&sum)
            .into_iter()
            .map(|w| (w, signs.algebra.factor_out(&sum, w)))
            .collect();
        ways.retain(|(_, (quotient, _))| {
            quotient.terms.len() + usize::from(quotient.constant != 0) > 1
        });
        ways.sort_by_key(|(_, (_, rest))| signs.products(rest).len());
        for (factor, (quotient, rest)) in ways.into_iter().take(3) {
            let mut exceeds = |sign: i128| {
                let [quotient, rest] =
                    [&quotient, &rest].map(|poly| signs.algebra.scale(poly, sign));
                overshoots(signs, factor, &quotient, &rest, range.scale(sign).high)
            };
            if exceeds(1) && exceeds(-1) {
                let algebra = &mut *signs.algebra;
                case.facts
                    .retain(|&fact| !matches!(algebra.formula(fact), Formula::Within(own, _) if *own == sum.terms));
                for (digit, range) in [(rest, range), (quotient, Interval::point(0))] {
                    let fact = algebra.literal(&digit, range);
                    case.suppose(algebra, fact)?;
                }
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether `w * q + r > high` wherever `q > 0`. The factor `w` is not negative.
fn overshoots(signs: &mut Signs, factor: AtomId, quotient: &Poly, rest: &Poly, high: i128) -> bool {
    let (step, algebra) = (gcd(quotient.content(), quotient.constant), &mut *signs.algebra);
    if algebra.range(quotient).high < step {
        return true;
    }
    let (surplus, smallest) =
        (algebra.shift(quotient.clone(), -step), algebra.atom_range(factor).low);
    let mut least =
        algebra.shift(algebra.add_scaled(rest.clone(), step, &Poly::atom(factor)), -high - 1);
    // It matters where the stride is `w - 2`, which puts a part of `q` into `r`.
    if quotient.terms.iter().any(|term| rest.terms.iter().any(|other| other.0 == term.0)) {
        least = algebra.add_scaled(least, smallest, &surplus);
    }
    signs.rows.push((surplus, Interval::from(0)));
    let proved = signs.is_natural(&least);
    signs.rows.pop();
    proved
}

/// The dividend and the divisor of a quotient, if that is positive.
fn quotient_parts(algebra: &mut Algebra, atom: AtomId) -> Option<(Poly, Poly)> {
    let Atom::Div(a, b) = algebra.atom(atom).clone() else { return None };
    (algebra.range(&b).low > 0).then_some((a, b))
}

/// `a / b`, if `b` is one term and divides the other.
fn exact_quotient(algebra: &mut Algebra, a: (AtomId, i128), b: &Poly) -> Option<Poly> {
    let (&[(unit, scale)], 0) = (&b.terms[..], b.constant) else { return None };
    let whole = Poly::of(&[(a.0, a.1 / scale)]);
    let rest = algebra
        .factors(unit)
        .into_iter()
        .fold(whole, |rest, factor| algebra.factor_out(&rest, factor).0);
    (a.1 % scale == 0 && rest != Poly::default()).then_some(rest)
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
        matches!(a.terms[..], [(inner, 1)] if matches!(signs.algebra.atom(inner), Atom::Div(..)));
    let room = signs.algebra.shift(signs.algebra.sub(&b, &a), -1);
    Ok(is_quotient
        && signs.is_natural(&a)
        && signs.is_natural(&room)
        && equate(signs.algebra, case, &Poly::atom(atom), &a)?)
}

/// `a / (b * c)` is `(a / b) / c`, and numbers with one quotient differ as their remainders do.
fn relate(
    signs: &mut Signs,
    case: &mut Case,
    [first, second]: [AtomId; 2],
) -> Result<bool, Contradiction> {
    let algebra = &mut *signs.algebra;
    let Some(((a, divisor), (b, other))) =
        quotient_parts(algebra, first).zip(quotient_parts(algebra, second))
    else {
        return Ok(false);
    };
    if let (true, &[term], 0) = (a == b, &divisor.terms[..], divisor.constant)
        && let Some(rest) =
            exact_quotient(algebra, term, &other).filter(|rest| rest.terms.len() == 1)
        && algebra.is_variable(rest.terms[0].0)
        && algebra.range(&rest).low > 0
    {
        let nested = algebra.divide(&Poly::atom(second), &rest, true);
        return equate(algebra, case, &Poly::atom(first), &nested);
    }
    if first < second || divisor != other {
        return Ok(false);
    }
    let gap = algebra.sub(&Poly::atom(first), &Poly::atom(second));
    let [a, b] = [a, b].map(|dividend| {
        let remainder = algebra.divide(&dividend, &divisor, false);
        algebra.sub(&dividend, &remainder)
    });
    let is_known = algebra.range(&algebra.sub(&a, &b)) == Interval::point(0);
    Ok(!is_known
        && signs.is_within(&gap, Interval::point(0))
        && equate(signs.algebra, case, &a, &b)?)
}
