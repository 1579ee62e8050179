//! The laws of division by a symbol. Trusted.
//!
//! A kernel cuts a flat index into coordinates by a chain of divisions. These rules bound each
//! coordinate, and lead back from equal coordinates to equal indices.
//!
//! | rule | shows |
//! |---|---|
//! | [`bound`] | `i / w < h`, from `i < w * h` |
//! | [`compare`] | `(i / w) / h <= j / (w * h)`, from `i <= j` |
//! | [`drop_remainder`] | `(i / w) % h` is `i / w`, if that is below `h` |
//! | [`relate`] | numbers with one quotient differ as their remainders do |
//!
//! # Why it is sound
//!
//! Each is a theorem of the integers for positive divisors. [`Signs`] proves its side conditions.

use indexmap::IndexSet;

use super::algebra::{Algebra, Atom, AtomId, Monomial, Poly};
use super::case::{Case, Contradiction};
use super::interval::Interval;
use super::relax::Row;
use super::rewrite::Division;
use super::signs::Signs;

/// How many products are tried as the limit of one dividend.
const MAX_LIMITS: usize = 6;

/// Its divisor is positive.
#[derive(Clone, PartialEq, Eq)]
struct Fraction {
    dividend: Poly,
    divisor: Poly,
}

pub(super) struct Divided {
    written: Fraction,
    /// One with the same quotient, whose dividend is no quotient.
    flat: Fraction,
    quotient: Poly,
    remainder: Poly,
    is_bounded: bool,
}

impl Divided {
    fn is_factor_of(&self, algebra: &Algebra, product: AtomId) -> bool {
        algebra.factors(product).iter().any(|&factor| self.quotient.has(factor))
    }
}

fn as_fraction(algebra: &mut Algebra, atom: AtomId) -> Option<Fraction> {
    let (Atom::Div(dividend, divisor) | Atom::Mod(dividend, divisor)) = algebra.atom(atom).clone()
    else {
        return None;
    };
    (algebra.range(&divisor).low > 0).then_some(Fraction { dividend, divisor })
}

fn flatten(algebra: &mut Algebra, mut fraction: Fraction) -> Fraction {
    while let Some(Monomial { atom, coefficient: 1 }) = fraction.dividend.as_monomial()
        && matches!(algebra.atom(atom), Atom::Div(..))
        && let Some(inner) = as_fraction(algebra, atom)
    {
        fraction = Fraction { divisor: algebra.mul(&inner.divisor, &fraction.divisor), ..inner };
    }
    fraction
}

/// The divisions that give these quotients and remainders, each once.
pub(super) fn divisions(algebra: &mut Algebra, atoms: &[AtomId]) -> Vec<Divided> {
    let mut found: Vec<Divided> = Vec::new();
    for &atom in atoms {
        if let Some(written) = as_fraction(algebra, atom)
            && found.iter().all(|known| known.written != written)
        {
            let Fraction { dividend, divisor } = &written;
            let quotient = algebra.intern(Atom::Div(dividend.clone(), divisor.clone()));
            let remainder = if matches!(algebra.atom(atom), Atom::Mod(..)) {
                Poly::atom(atom)
            } else {
                algebra.divide(dividend, divisor, Division::Remainder)
            };
            let flat = flatten(algebra, written.clone());
            found.push(Divided { written, flat, quotient, remainder, is_bounded: false });
        }
    }
    found
}

/// Adds to the rows what is known of each quotient.
pub(super) fn describe(signs: &mut Signs, divisions: &mut [Divided]) {
    for at in 0..divisions.len() {
        if !signs.is_thorough {
            divisions[..at].iter().for_each(|other| compare(signs, &divisions[at], other));
        }
        if !divisions[at].is_bounded {
            divisions[at].is_bounded = bound(signs, &divisions[at], divisions);
        }
    }
}

/// Quotients by one divisor are in the order of their dividends.
fn compare(signs: &mut Signs, first: &Divided, second: &Divided) {
    if first.flat.divisor != second.flat.divisor {
        return;
    }
    let gap = signs.algebra.sub(&first.flat.dividend, &second.flat.dividend);
    let (mut range, reach) = (Interval::ALL, signs.algebra.range(&gap));
    // The numbers of two threads have one form, and are in no order.
    let are_twins =
        gap.constant == 0 && gap.terms.iter().map(|it| it.coefficient).sum::<i128>() == 0;
    for side in [Interval::from(0), Interval::up_to(0)] {
        if reach.within(side) || (!are_twins && signs.is_within(&gap, side)) {
            range = range.meet(side);
        }
    }
    if range != Interval::ALL {
        signs.rows.push(Row { poly: signs.algebra.sub(&first.quotient, &second.quotient), range });
    }
}

/// `a / b < k` if `a < k * b`. The candidates for `k * b` are the products that a row has beside
/// all of `a`, shortest row first, or as its only product if that is not the law of a division.
fn bound(signs: &mut Signs, division: &Divided, all: &[Divided]) -> bool {
    let Fraction { dividend, divisor } = &division.flat;
    let Some(divisor_term) = divisor.as_monomial() else { return false };
    let (mut near, mut far) = (Vec::new(), Vec::new());
    for row in &signs.rows {
        let products = signs.products(&row.poly);
        let sizes = products.iter().map(|&it| Monomial { coefficient: it.coefficient.abs(), ..it });
        if dividend.atoms().all(|atom| row.poly.has(atom)) {
            near.extend(sizes.map(|size| (row.poly.terms.len(), size)));
        } else if let [product] = products[..]
            && !signs.is_thorough
            && !all.iter().any(|it| it.is_factor_of(signs.algebra, product.atom))
        {
            far.extend(sizes);
        }
    }
    near.sort_by_key(|&(length, _)| length);
    // The quotient of something with the same parts, or by the same divisor, is no size.
    let is_kin = |it: &&Divided| {
        it.flat.divisor == *divisor || it.flat.dividend.atoms().any(|atom| dividend.has(atom))
    };
    let kin: Vec<AtomId> = all.iter().filter(is_kin).flat_map(|it| it.quotient.atoms()).collect();
    let mut counts = IndexSet::new();
    for product in near.into_iter().map(|(_, size)| size).chain(far) {
        if !signs.algebra.factors(product.atom).iter().any(|factor| kin.contains(factor)) {
            counts.extend(signs.algebra.exact_quotient(product, divisor_term));
        }
    }
    for count in counts.into_iter().take(MAX_LIMITS) {
        let limit = signs.algebra.mul(&count, divisor);
        let room = signs.algebra.shift(signs.algebra.sub(&limit, dividend), -1);
        if signs.is_non_negative(&room) {
            let poly = signs.algebra.sub(&count, &division.quotient);
            signs.rows.push(Row { poly, range: Interval::from(1) });
            return true;
        }
    }
    false
}

/// Adds the equations that follow, and says whether any is news. The last division of a chain
/// comes first, as its equation leads to that of the one before.
pub(super) fn equate_all(
    signs: &mut Signs,
    case: &mut Case,
    divisions: &[Divided],
) -> Result<bool, Contradiction> {
    let mut changed = false;
    for division in divisions {
        changed |= drop_remainder(signs, case, division)?;
    }
    for (at, first) in divisions.iter().enumerate().rev() {
        for second in &divisions[..at] {
            changed |= relate(signs, case, first, second)?;
        }
    }
    Ok(changed)
}

/// Adds that two polynomials are equal, and says whether that is news.
fn equate(signs: &mut Signs, case: &mut Case, a: &Poly, b: &Poly) -> Result<bool, Contradiction> {
    let same = signs.algebra.equal(a, b);
    case.assume(signs.algebra, same)?;
    signs.rows.push(Row { poly: signs.algebra.sub(a, b), range: Interval::point(0) });
    Ok(signs.algebra.as_truth(same) != Some(true))
}

/// A remainder is its dividend if that is below the divisor.
fn drop_remainder(
    signs: &mut Signs,
    case: &mut Case,
    division: &Divided,
) -> Result<bool, Contradiction> {
    let Fraction { dividend, divisor } = &division.written;
    let is_used =
        signs.rows.iter().any(|row| division.remainder.atoms().any(|it| row.poly.has(it)));
    if !is_used || division.flat == division.written || signs.algebra.range(dividend).low < 0 {
        return Ok(false);
    }
    let room = signs.algebra.shift(signs.algebra.sub(divisor, dividend), -1);
    Ok(signs.follows_linearly(&room) && equate(signs, case, &division.remainder, dividend)?)
}

fn relate(
    signs: &mut Signs,
    case: &mut Case,
    first: &Divided,
    second: &Divided,
) -> Result<bool, Contradiction> {
    if first.written.divisor != second.written.divisor {
        return Ok(false);
    }
    let algebra = &mut *signs.algebra;
    let dividends = algebra.sub(&first.written.dividend, &second.written.dividend);
    let quotients = algebra.sub(&first.quotient, &second.quotient);
    let remainders = algebra.sub(&first.remainder, &second.remainder);
    let zero = Poly::default();
    if algebra.range(&dividends) == Interval::point(0) {
        return Ok(
            equate(signs, case, &quotients, &zero)? | equate(signs, case, &remainders, &zero)?
        );
    }
    if !signs.is_zero(&quotients) {
        return Ok(false);
    }
    let gap = if signs.is_zero(&remainders) { &zero } else { &remainders };
    equate(signs, case, &dividends, gap)
}
