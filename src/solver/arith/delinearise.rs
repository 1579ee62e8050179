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
//! Other rules prepare for that one, and [`quotients`] has those for division.
//!
//! | rule | shows |
//! |---|---|
//! | [`rule_out_wrap`] | an index such as `y * w + x` does not wrap around |
//! | [`unwrap_difference`] | two indices that may wrap around are too close to do so differently |
//! | [`decide_conditional`] | a test of a sign, as in signed division, always goes one way |
//! | [`lies_apart`] | one part of a buffer ends before the next begins |
//!
//! # Why it is sound
//!
//! Each rule is a theorem of the integers, with side conditions of the form `p >= 0`. [`Signs`]
//! proves those from the facts of the case before the rule is used. So only consequences are added.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::algebra::{Algebra, Atom, AtomId, Conditionals, Factored, Formula, FormulaId, Poly};
use super::case::{Case, Contradiction};
use super::interval::{INFINITY, Interval, gcd};
use super::relax::{Relaxation, Row, slacks};
use super::rewrite::WRAPPING;
use super::signs::Signs;
use super::{escapes, quotients};

/// The most wrapping operations and conditions that are looked at in one step.
const MAX_OBSTACLES: usize = 24;
const MAX_DIVISIONS: usize = 32;
/// How many factors of a sum are tried as its base.
const MAX_BASES: usize = 3;
/// The longest chain of strides that is put in order.
const MAX_LEVELS: usize = 8;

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

/// A sum as `base * quotient + rest`.
struct Digits {
    base: Poly,
    quotient: Poly,
    rest: Poly,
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
    if !atoms.iter().any(|atom| is_symbolic_division(atom) || algebra.is_product(*atom)) {
        return Ok(false);
    }
    let is_obstacle =
        |&atom: &AtomId| as_wrap(algebra, atom).is_some() || as_sign_test(algebra, atom).is_some();
    let obstacles: Vec<AtomId> =
        atoms.into_iter().filter(is_obstacle).take(MAX_OBSTACLES).collect();
    // A division in any other disjunction can wait until that is split.
    let (disjunctions, mut facts) = (escapes::disjunctions(algebra, case), case.facts.clone());
    facts
        .retain(|it| !matches!(algebra.formula(*it), Formula::Any(_)) || disjunctions.contains(it));
    let atoms = algebra.atoms_below(&obstacles, &facts, Conditionals::Enter).into_iter();
    let divisions: Vec<AtomId> = atoms.filter(is_symbolic_division).take(MAX_DIVISIONS).collect();
    // The laws of these atoms are needed too, although no fact may have them at its top.
    let mut others = Vec::new();
    for test in obstacles.iter().filter_map(|&atom| as_sign_test(algebra, atom)) {
        others.extend(test.sum.atoms());
    }
    others.extend(obstacles.iter().chain(&divisions));
    others.extend(disjunctions.iter().flat_map(|&fact| escapes::atoms(algebra, fact)));
    let rows = Relaxation::plain(algebra, case, &others).rows;
    let mut signs = Signs { algebra, rows, work: *work, is_thorough: false };
    let changed = apply(&mut signs, case, &obstacles, &divisions, &disjunctions);
    *work = signs.work;
    changed
}

fn apply(
    signs: &mut Signs,
    case: &mut Case,
    obstacles: &[AtomId],
    divisions: &[AtomId],
    disjunctions: &[FormulaId],
) -> Result<bool, Contradiction> {
    let mut divisions = quotients::divisions(signs.algebra, divisions);
    for is_thorough in [false, true] {
        signs.is_thorough = is_thorough;
        if is_thorough && signs.is_impossible() {
            return Err(Contradiction);
        }
        quotients::describe(signs, &mut divisions);
        if remove_obstacles(signs, case, obstacles)? {
            return Ok(true);
        }
        for &disjunction in disjunctions {
            if escapes::prune(signs, case, disjunction)? {
                return Ok(true);
            }
        }
        if narrow_sums(signs.algebra, case).iter().any(|sum| lies_apart(signs, sum)) {
            return Err(Contradiction);
        }
        if split_some_index(signs, case)? | quotients::equate_all(signs, case, &divisions)? {
            // The coordinates are now equal, which mostly says that the two threads are one.
            let is_one = case.facts.iter().any(|&fact| is_false_difference(signs, fact));
            return if is_one { Err(Contradiction) } else { Ok(true) };
        }
    }
    Ok(false)
}

fn remove_obstacles(
    signs: &mut Signs,
    case: &mut Case,
    obstacles: &[AtomId],
) -> Result<bool, Contradiction> {
    let mut changed = false;
    for &atom in obstacles {
        changed |= rule_out_wrap(signs, case, atom)? || decide_conditional(signs, case, atom)?;
    }
    if !changed && !signs.is_thorough {
        for sum in narrow_sums(signs.algebra, case) {
            changed |= unwrap_difference(signs, case, &sum)?;
        }
    }
    Ok(changed)
}

/// Whether the formula says that some things differ, and they are all equal.
fn is_false_difference(signs: &mut Signs, formula: FormulaId) -> bool {
    match signs.algebra.formula(formula).clone() {
        Formula::Differs(terms, value) => signs.is_zero(&Poly { terms, constant: -value }),
        Formula::Any(parts) => parts.into_iter().all(|part| is_false_difference(signs, part)),
        _ => false,
    }
}

/// The sums that the facts keep within a narrow range, as they do the distance of two indices.
fn narrow_sums(algebra: &Algebra, case: &Case) -> Vec<Row> {
    let mut sums = IndexSet::new();
    for &fact in &case.facts {
        if let Formula::Within(terms, _) = algebra.formula(fact)
            && let Some(&range) = algebra.context.sums.get(terms)
            && range.width() < WRAPPING
        {
            sums.insert((terms, range));
        }
    }
    sums.into_iter().map(|(terms, range)| Row { poly: Poly::of(terms), range }).collect()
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

/// Without its remainders, a sum is off by a multiple of their period. If it is within one period
/// of its range, that multiple is zero.
fn unwrap_difference(signs: &mut Signs, case: &mut Case, sum: &Row) -> Result<bool, Contradiction> {
    let (algebra, mut period) = (&mut *signs.algebra, 0);
    let mut plain = Poly::default();
    for term in &sum.poly.terms {
        let mut value = Poly::atom(term.atom);
        if let Some(wrap) = as_wrap(algebra, term.atom) {
            period = gcd(period, algebra.fused(term.coefficient, wrap.modulus, 0));
            value = wrap.value;
        }
        plain = algebra.add_scaled(plain, term.coefficient, &value);
    }
    if period == 0 || signs.products(&plain).is_empty() {
        return Ok(false);
    }
    let near = Interval::new(sum.range.high - period + 1, sum.range.low + period - 1);
    let rooms = slacks(signs.algebra, &plain, near, INFINITY);
    if !rooms.iter().all(|room| signs.by_cancellation(room)) {
        return Ok(false);
    }
    case.drop_bounds_of(signs.algebra, &sum.poly.terms);
    let unwrapped = signs.algebra.literal(&plain, sum.range);
    case.suppose(signs.algebra, unwrapped)?;
    Ok(true)
}

/// Whether a sum is always above its range, or always below. The distance of two indices of one
/// form has both signs, and is not tried.
fn lies_apart(signs: &mut Signs, sum: &Row) -> bool {
    let products = signs.products(&sum.poly);
    if signs.is_thorough || products.iter().map(|it| it.coefficient.signum()).sum::<i128>() == 0 {
        return false;
    }
    let sides = [Interval::from(sum.range.high + 1), Interval::up_to(sum.range.low - 1)];
    sides.into_iter().any(|side| {
        let room = slacks(signs.algebra, &sum.poly, side, INFINITY);
        signs.work > 0 && room.iter().all(|room| signs.cancels(room))
    })
}

/// Splits the first narrow sum that [`split_index`] can, into as many digits as it has.
fn split_some_index(signs: &mut Signs, case: &mut Case) -> Result<bool, Contradiction> {
    for sum in narrow_sums(signs.algebra, case) {
        let (mut pending, mut digits) = (vec![sum.clone()], Vec::new());
        while let Some(Row { poly, range }) = pending.pop() {
            match split_index(signs, &poly, range) {
                Some(Digits { quotient, rest, .. }) => pending.extend([
                    Row { poly: quotient, range: Interval::point(0) },
                    Row { poly: rest, range },
                ]),
                None => digits.push(Row { poly, range }),
            }
        }
        if digits.len() > 1 {
            case.drop_bounds_of(signs.algebra, &sum.poly.terms);
            for digit in digits {
                let fact = signs.algebra.literal(&digit.poly, digit.range);
                case.suppose(signs.algebra, fact)?;
                signs.rows.push(digit);
            }
            return Ok(true);
        }
    }
    Ok(false)
}

/// For each stride, how many others it lies above by facts such as `n * s <= t`.
fn levels(signs: &Signs) -> FxHashMap<AtomId, usize> {
    let mut steps = Vec::new();
    for Row { poly, range } in &signs.rows {
        if let [a, b] = poly.terms[..] {
            for (stride, extent) in [(a, b), (b, a)] {
                let is_above =
                    if stride.coefficient > 0 { range.has_low() } else { range.has_high() };
                if is_above && signs.algebra.is_product(extent.atom) {
                    steps.extend(
                        signs.algebra.factors(extent.atom).iter().map(|&it| (it, stride.atom)),
                    );
                }
            }
        }
    }
    let mut levels = FxHashMap::default();
    for _ in 0..MAX_LEVELS {
        for &(lower, upper) in &steps {
            let least = levels.get(&lower).map_or(1, |level| level + 1);
            levels.entry(upper).and_modify(|level| *level = least.max(*level)).or_insert(least);
        }
    }
    levels
}

/// The sum as `w * q + r`, such that it can lie in the range only if `q` is zero.
fn split_index(signs: &mut Signs, sum: &Poly, range: Interval) -> Option<Digits> {
    let mut ways = signs.factorings(sum);
    // The quotient should be a difference, of two threads' coordinates.
    ways.retain(|(_, way)| way.quotient.terms.len() + usize::from(way.quotient.constant != 0) > 1);
    let levels = if ways.len() > 1 { levels(signs) } else { FxHashMap::default() };
    ways.sort_by_key(|(base, way)| {
        (signs.products(&way.rest).len(), std::cmp::Reverse(levels.get(base)))
    });
    let mut tried = Vec::new();
    for (factor, way) in ways {
        let plain = with_common_factors(signs.algebra, factor, way);
        if tried.len() == MAX_BASES || tried.contains(&plain.base) {
            continue;
        }
        tried.push(plain.base.clone());
        for way in with_longer_base(signs, &plain).into_iter().chain([plain]) {
            // A negative quotient is a positive one of the negated sum.
            if [1, -1].into_iter().all(|sign| overshoots(signs, &way, sign, range.scale(sign).high))
            {
                return Some(way);
            }
        }
    }
    None
}

/// Moves to the base each positive factor that all of the quotient has.
fn with_common_factors(algebra: &mut Algebra, factor: AtomId, way: Factored) -> Digits {
    let (mut base, Factored { mut quotient, rest }) = (Poly::atom(factor), way);
    for common in algebra.factors(quotient.terms[0].atom) {
        let inner = algebra.factor_out(&quotient, common);
        if inner.rest == Poly::default() && algebra.atom_range(common).low > 0 {
            (base, quotient) = (algebra.mul(&base, &Poly::atom(common)), inner.quotient);
        }
    }
    Digits { base, quotient, rest }
}

/// `w * q + (c * q + r)` as `(w + c) * q + r`, for a stride such as `w + 1` that is not negative.
/// For one such as `16 - w`, both factors are negated.
fn with_longer_base(signs: &mut Signs, digits: &Digits) -> Option<Digits> {
    let (algebra, quotient) = (&mut *signs.algebra, digits.quotient.clone());
    let more = algebra.take_multiples(&digits.rest, algebra.leading_term(&quotient)?).quotient;
    let moved = algebra.mul(&more, &quotient);
    let (base, rest) =
        (algebra.add_scaled(more, 1, &digits.base), algebra.sub(&digits.rest, &moved));
    let is_shorter = rest.terms.len() + quotient.terms.len() <= digits.rest.terms.len();
    [1, -1].into_iter().filter(|_| is_shorter).find_map(|sign| {
        let [base, quotient] = [&base, &quotient].map(|it| signs.algebra.scale(it, sign));
        signs.is_non_negative(&base).then(|| Digits { base, quotient, rest: rest.clone() })
    })
}

/// Whether `w * q + r > high` wherever `q > 0`, with `q` and `r` times the sign. The base `w` is
/// not negative.
fn overshoots(signs: &mut Signs, digits: &Digits, sign: i128, high: i128) -> bool {
    let algebra = &mut *signs.algebra;
    let (quotient, rest) =
        (algebra.scale(&digits.quotient, sign), algebra.scale(&digits.rest, sign));
    // A positive `q` is at least `step`, so `w * q` is at least `w * step`.
    let step = gcd(quotient.content(), quotient.constant);
    if algebra.range(&quotient).high < step {
        return true;
    }
    let (surplus, smallest) =
        (algebra.shift(quotient.clone(), -step), algebra.range(&digits.base).low.max(0));
    let mut least = algebra.shift(algebra.add_scaled(rest.clone(), step, &digits.base), -high - 1);
    // What is left of `w * q` is at least `smallest * surplus`. That matters where a part of `q`
    // is in `r`.
    if quotient.atoms().any(|atom| rest.has(atom)) {
        least = algebra.add_scaled(least, smallest, &surplus);
    }
    signs.rows.push(Row { poly: surplus, range: Interval::from(0) });
    let proved = signs.is_non_negative(&least);
    signs.rows.pop();
    proved
}
