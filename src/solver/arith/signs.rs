//! Proves that a polynomial is not negative, by taking its products apart until the Omega test can
//! tell. Trusted.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::algebra::{Algebra, Atom, AtomId, Poly};
use super::interval::{INFINITY, Interval};
use super::relax::{Relaxation, Row, slacks};

/// How many steps a proof may chain, and the most work that one linear system may take.
const MAX_DEPTH: u32 = 4;
const LINEAR_WORK: i64 = 1_500;
/// A cofactor may fall this far below zero, as in a tile that overhangs the end of a matrix.
const OVERHANG: i128 = 256;

pub(super) struct Signs<'a> {
    pub algebra: &'a mut Algebra,
    /// What is known.
    pub rows: Vec<Row>,
    pub work: i64,
}

impl Signs<'_> {
    pub fn products(&self, poly: &Poly) -> Vec<(AtomId, i128)> {
        poly.terms
            .iter()
            .copied()
            .filter(|term| matches!(self.algebra.atom(term.0), Atom::Product(_)))
            .collect()
    }

    /// The factors of its products that are not negative.
    pub fn factors(&mut self, poly: &Poly) -> Vec<AtomId> {
        let all: IndexSet<AtomId> =
            self.products(poly).iter().flat_map(|term| self.algebra.factors(term.0)).collect();
        all.into_iter().filter(|&factor| self.algebra.atom_range(factor).low >= 0).collect()
    }

    pub fn is_within(&mut self, poly: &Poly, range: Interval) -> bool {
        slacks(self.algebra, poly, range, INFINITY).iter().all(|slack| self.is_natural(slack))
    }

    /// Whether it is at least zero.
    pub fn is_natural(&mut self, poly: &Poly) -> bool {
        self.prove(poly, MAX_DEPTH, true)
    }

    fn prove(&mut self, poly: &Poly, depth: u32, may_borrow: bool) -> bool {
        let range = self.algebra.range(poly);
        if range.low >= 0 || range.high < 0 || self.work < 0 {
            return range.low >= 0;
        }
        self.follows_linearly(poly)
            || (depth > 0
                && (self.by_factor(poly, depth - 1)
                    || (may_borrow && self.by_row(poly, depth - 1))))
    }

    /// `w * q + r` is at least `w * k + r` if `w >= 0` and `q >= k`.
    fn by_factor(&mut self, poly: &Poly, depth: u32) -> bool {
        let mut ways: Vec<_> =
            self.factors(poly).into_iter().map(|w| (w, self.algebra.factor_out(poly, w))).collect();
        ways.sort_by_key(|(_, (quotient, rest))| {
            (self.products(rest).len(), std::cmp::Reverse(quotient.terms.len()))
        });
        ways.into_iter().take(2).any(|(factor, (quotient, rest))| {
            let (step, lowest) = (quotient.content(), self.algebra.range(&quotient).low);
            let mut bounds = [step, 1, 0, -OVERHANG]
                .into_iter()
                .filter(|&k| k > lowest)
                .collect::<IndexSet<_>>();
            bounds.extend(Some(lowest).filter(|&k| k.abs() < 1 << 64));
            let mut holds =
                |k: &i128| self.prove(&self.algebra.shift(quotient.clone(), -k), depth, false);
            let Some(k) = bounds.into_iter().find(&mut holds) else { return false };
            self.prove(&self.algebra.add_scaled(rest, k, &Poly::atom(factor)), depth, false)
        })
    }

    /// Subtracts a multiple of a row that bounds a product from above, such as
    /// `2^31 - width * height >= 0`.
    fn by_row(&mut self, poly: &Poly, depth: u32) -> bool {
        let harmful = self.products(poly).into_iter().filter(|term| term.1 < 0);
        let factors: FxHashSet<AtomId> =
            harmful.flat_map(|term| self.algebra.factors(term.0)).collect();
        let mut limits = Vec::new();
        for slack in
            self.rows.iter().flat_map(|(row, range)| slacks(self.algebra, row, *range, 1 << 64))
        {
            if let [(product, ..0)] = self.products(&slack)[..]
                && slack.terms.len() <= 2
                && self.algebra.factors(product).iter().any(|factor| factors.contains(factor))
            {
                limits.push(slack);
            }
        }
        limits.into_iter().take(4).any(|slack| {
            // The two are scaled so that their constants, which are the limits, are about equal.
            let ratio = |a: &Poly, b: &Poly| {
                (a.constant + 1).checked_div(b.constant + 1).filter(|&ratio| ratio > 1)
            };
            let scales = match (ratio(poly, &slack), ratio(&slack, poly)) {
                (Some(ratio), _) => vec![(1, 1), (1, ratio)],
                (_, Some(ratio)) if ratio < 1 << 16 => vec![(2 * ratio, 1), (ratio, 1)],
                _ => vec![(1, 1)],
            };
            scales.into_iter().any(|(own, theirs)| {
                self.prove(
                    &self.algebra.add_scaled(self.algebra.scale(poly, own), -theirs, &slack),
                    depth,
                    false,
                )
            })
        })
    }

    /// Asks the rows that are tied to the polynomial, and have no products but its own.
    fn follows_linearly(&mut self, poly: &Poly) -> bool {
        let own = self.products(poly);
        let is_plain = |row: &&Row| {
            self.products(&row.0).iter().all(|it| own.iter().any(|mine| mine.0 == it.0))
        };
        let mut rest: Vec<&Row> = self.rows.iter().filter(is_plain).collect();
        let mut relaxation = Relaxation::default();
        relaxation.add(poly.clone(), Interval::up_to(-1));
        while let Some(at) =
            rest.iter().position(|row| row.0.terms.iter().any(|term| relaxation.has(term.0)))
        {
            let (row, range) = rest.swap_remove(at);
            relaxation.add(row.clone(), *range);
        }
        self.refutes(&relaxation)
    }

    /// Whether the equations and the rows with no products contradict each other.
    pub fn is_impossible(&mut self) -> bool {
        let mut relaxation = Relaxation::default();
        for (row, range) in
            self.rows.iter().filter(|row| row.1.width() == 0 || self.products(&row.0).is_empty())
        {
            relaxation.add(row.clone(), *range);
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
