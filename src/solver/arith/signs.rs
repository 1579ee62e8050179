//! Proves that a polynomial is not negative, by taking its products apart until the Omega test can
//! tell. Trusted.
//!
//! To show that `y * w + x` is below `h * w`, given `y < h` and `0 <= x < w`:
//!
//! ```text
//! h * w - y * w - x - 1 >= 0      is w * (h - y) + (-x - 1)
//! h - y >= 1                      follows linearly, and w >= 0, so it is enough that
//! w - x - 1 >= 0                  which follows linearly too
//! ```
//!
//! # Why it is sound
//!
//! [`super::cancel`] is tried first. Beyond it there are three rules, and the rest is a search for where to use them.
//!
//! - The known rows and `p < 0` have no solution, even with each product taken as an unknown.
//! - `w * q + r >= 0`, if `w >= 0`, `q >= k` and `w * k + r >= 0`.
//! - `p >= 0`, if a row says `s >= 0`, and `m * p - n * s >= 0` for some positive `m` and `n`.
//!
//! `false` only means that no proof was found.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::algebra::{Algebra, AtomId, Factored, Monomial, Poly};
use super::cancel::Cancellation;
use super::interval::{INFINITY, Interval};
use super::relax::{Relaxation, Row, slacks};
use super::rewrite::WRAPPING;

/// How many steps a proof may chain, and the most work that one linear system may take.
const MAX_DEPTH: u32 = 4;
const LINEAR_WORK: i64 = 1_500;
/// A cofactor may fall this far below zero, as in a tile that overhangs the end of a matrix.
const OVERHANG: i128 = 256;
/// How many factors and how many rows one step tries.
const MAX_FACTORS: usize = 2;
const MAX_ROWS: usize = 4;
/// A bound past this is not used.
const HUGE: i128 = 1 << 64;

pub(super) struct Signs<'a> {
    pub algebra: &'a mut Algebra,
    /// What is known.
    pub rows: Vec<Row>,
    pub work: i64,
    /// Whether the slower rules are tried where cancellation fails.
    pub is_thorough: bool,
}

impl Signs<'_> {
    /// The terms that are products.
    pub fn products(&self, poly: &Poly) -> Vec<Monomial> {
        poly.terms.iter().copied().filter(|term| self.algebra.is_product(term.atom)).collect()
    }

    /// The polynomial with each factor of its products taken out in turn, if that is not negative.
    pub fn factorings(&mut self, poly: &Poly) -> Vec<(AtomId, Factored)> {
        let products = self.products(poly);
        let mut factors: IndexSet<AtomId> =
            products.iter().flat_map(|term| self.algebra.factors(term.atom)).collect();
        factors.retain(|&factor| self.algebra.atom_range(factor).low >= 0);
        factors.into_iter().map(|factor| (factor, self.algebra.factor_out(poly, factor))).collect()
    }

    pub fn is_within(&mut self, poly: &Poly, range: Interval) -> bool {
        slacks(self.algebra, poly, range, INFINITY).iter().all(|slack| self.is_non_negative(slack))
    }

    pub fn is_non_negative(&mut self, poly: &Poly) -> bool {
        self.by_range(poly).unwrap_or_else(|| {
            self.by_cancellation(poly)
                || (self.is_thorough
                    && (self.follows_linearly(poly)
                        || self.by_factor(poly, MAX_DEPTH - 1)
                        || self.by_row(poly, MAX_DEPTH - 1)))
        })
    }

    /// The quickest of the proofs, and the one that follows long chains of sizes and strides.
    pub fn by_cancellation(&mut self, poly: &Poly) -> bool {
        self.by_range(poly).unwrap_or_else(|| self.cancels(poly))
    }

    /// The same, with no regard to the range, which a fact about this very sum may have narrowed.
    pub fn cancels(&mut self, poly: &Poly) -> bool {
        let mut facts = Vec::new();
        for row in &self.rows {
            // The distance of two indices, or how one wraps around, is what the goals are
            // about, and no help with them.
            let is_distance = row.poly.terms.len() > 2
                && self.products(&row.poly).len() > 1
                && self.algebra.range(&row.poly).width() < WRAPPING;
            let is_wrap = row.poly.terms.iter().any(|it| it.coefficient.abs() >= WRAPPING);
            if !is_distance && !is_wrap {
                facts.extend(slacks(self.algebra, &row.poly, row.range, 2 * HUGE));
            }
        }
        Cancellation { algebra: self.algebra, facts, work: &mut self.work }.proves(poly)
    }

    /// Whether that follows linearly.
    pub fn is_zero(&mut self, poly: &Poly) -> bool {
        [1, -1].into_iter().all(|sign| {
            let side = self.algebra.scale(poly, sign);
            self.by_range(&side).unwrap_or_else(|| self.follows_linearly(&side))
        })
    }

    /// A later step of a proof, which may not subtract a row.
    fn prove(&mut self, poly: &Poly, depth: u32) -> bool {
        self.by_range(poly).unwrap_or_else(|| {
            self.follows_linearly(poly) || (depth > 0 && self.by_factor(poly, depth - 1))
        })
    }

    /// The answer, if the polynomial's range gives it or there is no work left to find a better
    /// one.
    fn by_range(&mut self, poly: &Poly) -> Option<bool> {
        let range = self.algebra.range(poly);
        (range.low >= 0 || range.high < 0 || self.work < 0).then_some(range.low >= 0)
    }

    /// `w * q + r` is at least `w * k + r` if `w >= 0` and `q >= k`.
    fn by_factor(&mut self, poly: &Poly, depth: u32) -> bool {
        let mut ways = self.factorings(poly);
        ways.sort_by_key(|(_, Factored { quotient, rest })| {
            (self.products(rest).len(), std::cmp::Reverse(quotient.terms.len()))
        });
        for (factor, Factored { quotient, rest }) in ways.into_iter().take(MAX_FACTORS) {
            if let Some(k) = self.lower_bound(&quotient, depth) {
                let least = self.algebra.add_scaled(rest, k, &Poly::atom(factor));
                if self.prove(&least, depth) {
                    return true;
                }
            }
        }
        false
    }

    /// The first of a few likely lower bounds that can be proved.
    fn lower_bound(&mut self, poly: &Poly, depth: u32) -> Option<i128> {
        let known = self.algebra.range(poly).low;
        let mut guesses = IndexSet::from([poly.content(), 1, 0, -OVERHANG]);
        guesses.retain(|&guess| guess > known);
        if known.abs() < HUGE {
            guesses.insert(known);
        }
        guesses.into_iter().find(|guess| {
            let excess = self.algebra.shift(poly.clone(), -guess);
            self.prove(&excess, depth)
        })
    }

    /// Subtracts a multiple of a row that bounds a product from above, such as
    /// `2^31 - width * height >= 0`.
    fn by_row(&mut self, poly: &Poly, depth: u32) -> bool {
        for slack in self.limits_on_products(poly).into_iter().take(MAX_ROWS) {
            // The two are scaled so that their constants, which are the limits, are about equal.
            let ratio = |a: &Poly, b: &Poly| {
                (a.constant + 1).checked_div(b.constant + 1).filter(|&ratio| ratio > 1)
            };
            let scales = match (ratio(poly, &slack), ratio(&slack, poly)) {
                (Some(ratio), _) => vec![(1, 1), (1, ratio)],
                (_, Some(ratio)) if ratio < 1 << 16 => vec![(2 * ratio, 1), (ratio, 1)],
                _ => vec![(1, 1)],
            };
            for (own, theirs) in scales {
                let rest = self.algebra.add_scaled(self.algebra.scale(poly, own), -theirs, &slack);
                if self.prove(&rest, depth) {
                    return true;
                }
            }
        }
        false
    }

    /// Short polynomials that the rows show not to be negative. Each subtracts one product, which
    /// shares a factor with a product that this polynomial subtracts.
    fn limits_on_products(&self, poly: &Poly) -> Vec<Poly> {
        let subtracted = self.products(poly).into_iter().filter(|term| term.coefficient < 0);
        let factors: FxHashSet<AtomId> =
            subtracted.flat_map(|term| self.algebra.factors(term.atom)).collect();
        let mut limits = Vec::new();
        for row in &self.rows {
            for slack in slacks(self.algebra, &row.poly, row.range, HUGE) {
                if let [product] = self.products(&slack)[..]
                    && product.coefficient < 0
                    && slack.terms.len() <= 2
                    && self.algebra.factors(product.atom).iter().any(|it| factors.contains(it))
                {
                    limits.push(slack);
                }
            }
        }
        limits
    }

    /// Asks the rows that are tied to the polynomial, and have no products but its own.
    pub fn follows_linearly(&mut self, poly: &Poly) -> bool {
        let is_foreign = |atom| self.algebra.is_product(atom) && !poly.has(atom);
        let mut unused: Vec<&Row> =
            self.rows.iter().filter(|row| !row.poly.atoms().any(is_foreign)).collect();
        let mut relaxation = Relaxation::default();
        relaxation.add(poly.clone(), Interval::up_to(-1));
        while let Some(at) =
            unused.iter().position(|row| row.poly.atoms().any(|atom| relaxation.has(atom)))
        {
            let row = unused.swap_remove(at);
            relaxation.add(row.poly.clone(), row.range);
        }
        self.refutes(&relaxation)
    }

    /// Whether the equations and the rows with no products contradict each other.
    pub fn is_impossible(&mut self) -> bool {
        let mut relaxation = Relaxation::default();
        for row in &self.rows {
            if row.range.width() == 0 || self.products(&row.poly).is_empty() {
                relaxation.add(row.poly.clone(), row.range);
            }
        }
        self.refutes(&relaxation)
    }

    fn refutes(&mut self, relaxation: &Relaxation) -> bool {
        let mut allowed = LINEAR_WORK;
        let solved = relaxation.solve(self.algebra, &mut allowed);
        self.work -= LINEAR_WORK - allowed + self.rows.len() as i64 / 4;
        matches!(solved, Ok(None))
    }
}
