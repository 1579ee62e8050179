//! The linear relaxation of a case. Trusted.
//!
//! Each atom is taken as an unknown of its own, a *column*, and is tied to its operands by whatever
//! linear laws it obeys. Disjunctions and disequalities are left out.
//!
//! ```text
//! q = a div 4              0 <= a - 4 * q <= 3
//! r = a mod 4              r == a - 4 * q
//! m = min(a, b)            m <= a,  m <= b
//! p = y * w                p >= w,  from (y - 1) * w >= 0,  if y >= 1 and w >= 0
//! ```
//!
//! # Why it is sound
//!
//! Every row is a fact of the case, a law of arithmetic, or a product of two things that are not
//! negative. So the real values of the atoms in any solution of the case satisfy all rows. If the
//! rows have no solution, neither has the case. A solution of the rows is only a candidate.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::algebra::{Algebra, Atom, AtomId, Formula, Poly};
use super::case::Case;
use super::interval::{Interval, all_ones_above};
use super::omega::{self, Entry, GaveUp, System};

/// Further bounds come from a type rather than from the kernel, and in a product only make the
/// numbers large.
const NEAR: i128 = 1 << 30;

/// That a polynomial lies in a range.
#[derive(Clone)]
pub(super) struct Row {
    pub poly: Poly,
    pub range: Interval,
}

#[derive(Default)]
pub(super) struct Relaxation {
    columns: IndexSet<AtomId, FxBuildHasher>,
    pub rows: Vec<Row>,
}

impl Relaxation {
    pub fn new(algebra: &mut Algebra, case: &Case) -> Relaxation {
        let mut relaxation = Relaxation::plain(algebra, case, &[]);
        relaxation.multiply(algebra);
        relaxation
    }

    /// The facts, and the laws of their atoms and of these others.
    pub fn plain(algebra: &mut Algebra, case: &Case, others: &[AtomId]) -> Relaxation {
        let mut relaxation =
            Relaxation { columns: others.iter().copied().collect(), rows: Vec::new() };
        for &fact in &case.facts {
            if let Formula::Within(terms, range) = algebra.formula(fact) {
                relaxation.add(Poly::of(terms), *range);
            }
        }
        let mut done = 0;
        while let Some(&atom) = relaxation.columns.get_index(done) {
            relaxation.define(algebra, atom);
            done += 1;
        }
        relaxation
    }

    pub fn has(&self, atom: AtomId) -> bool {
        self.columns.contains(&atom)
    }

    pub fn add(&mut self, poly: Poly, range: Interval) {
        self.columns.extend(poly.atoms());
        self.rows.push(Row { poly, range });
    }

    /// Adds the laws that tie an atom to its operands.
    fn define(&mut self, algebra: &mut Algebra, atom: AtomId) {
        let this = Poly::atom(atom);
        match algebra.atom(atom).clone() {
            Atom::Product(factors) => self.columns.extend(factors),
            Atom::Div(a, b) | Atom::Mod(a, b) if algebra.range(&b).low > 0 => {
                let quotient = algebra.intern(Atom::Div(a.clone(), b.clone()));
                let whole = algebra.mul(&quotient, &b);
                let left = algebra.sub(&a, &whole);
                if quotient != this {
                    self.add(algebra.sub(&left, &this), Interval::point(0));
                    if b.as_constant().is_none() {
                        self.add(algebra.sub(&b, &this), Interval::from(1));
                    }
                } else if let Some(divisor) = b.as_constant() {
                    self.add(left, Interval::new(0, divisor - 1));
                } else {
                    self.add(algebra.sub(&left, &b), Interval::up_to(-1));
                    self.add(left, Interval::from(0));
                }
            }
            Atom::BitAnd(a, b) => {
                let [p, q] = [&a, &b].map(|operand| algebra.range(operand));
                if p.low >= 0 && q.low >= 0 {
                    self.add(algebra.sub(&a, &this), Interval::from(0));
                    self.add(algebra.sub(&b, &this), Interval::from(0));
                    // `a + b - (a & b)` is `a | b`, which has no higher bit than they have.
                    let either = algebra.sub(&algebra.add_scaled(a, 1, &b), &this);
                    self.add(either, Interval::up_to(all_ones_above(p.high.max(q.high))));
                }
            }
            // A maximum is at least each of its operands, and so on.
            Atom::Ite(condition, a, b) => {
                let otherwise = algebra.not(condition);
                for (taken, other, when) in [(&a, &b, condition), (&b, &a, otherwise)] {
                    let gap = algebra.sub(taken, other);
                    let (plain, range) = (algebra.range(&gap), algebra.range_if(&gap, when));
                    if range != plain && !other.terms.is_empty() {
                        self.add(algebra.sub(&this, other), range.hull(Interval::point(0)));
                    }
                }
            }
            Atom::Pow2(exponent) => self.add(algebra.sub(&this, &exponent), Interval::from(1)),
            _ => {}
        }
    }

    /// The atoms that are a factor of some product.
    pub fn factors(&self, algebra: &Algebra) -> IndexSet<AtomId, FxBuildHasher> {
        let products = self.columns.iter().filter(|&&atom| algebra.is_product(atom));
        products.flat_map(|&atom| algebra.factors(atom)).collect()
    }

    /// Multiplies rows and bounds by the bounds of a factor, where that needs no new column. This
    /// is what shows that `y * w + x` differs for different `y` when `0 <= x < w`.
    fn multiply(&mut self, algebra: &mut Algebra) {
        let factors = self.factors(algebra);
        if factors.is_empty() {
            return;
        }
        let mut known = self.rows.clone();
        for &atom in &self.columns {
            known.push(Row { poly: Poly::atom(atom), range: sign(algebra.atom_range(atom)) });
        }
        for factor in factors {
            // The atoms whose product with this factor is a column.
            let mut cofactors = Vec::new();
            for &atom in &self.columns {
                let quotient = algebra.factor_out(&Poly::atom(atom), factor).quotient;
                cofactors.extend(quotient.atoms().next());
            }
            let (bounds, factor) = (sign(algebra.atom_range(factor)), Poly::atom(factor));
            for Row { poly, range } in &known {
                if !poly.atoms().all(|atom| cofactors.contains(&atom)) {
                    continue;
                }
                if let Some(value) = range.as_point() {
                    let product = algebra.mul(&factor, &algebra.shift(poly.clone(), -value));
                    self.add(product, Interval::point(0));
                    continue;
                }
                for slack in slacks(algebra, poly, *range, NEAR) {
                    for other in slacks(algebra, &factor, bounds, NEAR) {
                        let product = algebra.mul(&slack, &other);
                        self.add(product, Interval::from(0));
                    }
                }
            }
        }
    }

    /// A value for each column, or `None` if there can be none.
    pub fn solve(
        &self,
        algebra: &mut Algebra,
        work: &mut i64,
    ) -> Result<Option<FxHashMap<AtomId, i128>>, GaveUp> {
        let column =
            |atom| self.columns.get_index_of(&atom).expect("a row's atoms are columns") as u32;
        let row = |Row { poly, range }: &Row| {
            let mut sum = omega::Sum::new();
            for term in &poly.terms {
                sum.push(Entry { column: column(term.atom), coefficient: term.coefficient });
            }
            sum.sort_unstable();
            omega::Row { sum, range: range.shift(-poly.constant) }
        };
        let bounds = self.columns.iter().map(|&atom| algebra.atom_range(atom)).collect();
        let solution = System { bounds, rows: self.rows.iter().map(row).collect() }.solve(work)?;
        Ok(solution.map(|values| self.columns.iter().copied().zip(values).collect()))
    }
}

/// The end of a range that is nearer to zero, if that tells the sign. The other end seldom helps a
/// proof.
fn sign(range: Interval) -> Interval {
    match range {
        _ if range.width() == 0 => range,
        _ if range.low >= 0 => Interval::from(range.low),
        _ if range.high <= 0 => Interval::up_to(range.high),
        _ => Interval::ALL,
    }
}

/// The distances from a polynomial to the ends of its range, which are not negative. Ends past
/// `far` are left out.
pub(super) fn slacks(algebra: &Algebra, poly: &Poly, range: Interval, far: i128) -> Vec<Poly> {
    let near = |end: i128| end.abs() < far;
    let above = near(range.low).then(|| algebra.shift(poly.clone(), -range.low));
    let below = near(range.high).then(|| algebra.shift(algebra.scale(poly, -1), range.high));
    above.into_iter().chain(below).collect()
}
