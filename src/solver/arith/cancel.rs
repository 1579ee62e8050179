//! Proves that a polynomial is not negative, by cancelling its negative terms against known
//! inequalities. Trusted.
//!
//! With `x < n` and `n * s <= t`, an element of a row lies before the next row:
//!
//! ```text
//! t - x * s - s       less (n - 1 - x) * s     is
//! t - n * s           less t - n * s           is
//! 0
//! ```
//!
//! # Why it is sound
//!
//! There is one rule. If `f >= 0`, `c >= 0`, `k > 0` and `k * (p + 1) - c * f > 0`, then `p >= 0`.
//! Each `f` is a known inequality, a bound of an atom, a product of two bounds, or a sum of
//! those. The rest is a search for where to use the rule.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::algebra::{Algebra, AtomId, Monomial, Poly};
use super::interval::gcd;
use super::relax::slacks;
use super::rewrite::WRAPPING;

/// The most goals whose steps are tried.
const MAX_GOALS: usize = 64;
/// The same, where the first goal has no product, and so a short proof if any.
const MAX_LINEAR_GOALS: usize = 16;
/// No step is taken that makes a larger number or a longer product, so none overflows.
const MAX_NUMBER: i128 = 1 << 100;
const MAX_DEGREE: usize = 10;

/// The search takes the goal that costs least: so much for each negative term that is left, and so
/// much for each step on the way to it. Steps that give more away cost more.
const TERM_COST: usize = 8;
const FACT_COST: usize = 1;
const BOUND_COST: usize = 2;
const WEAKENING_COST: usize = 3;

/// Something that is not negative, and has the term that is to be cancelled.
struct Step {
    slack: Poly,
    cost: usize,
}

pub(super) struct Cancellation<'a> {
    pub algebra: &'a mut Algebra,
    /// Polynomials that are not negative.
    pub facts: Vec<Poly>,
    pub work: &'a mut i64,
}

fn magnitude(poly: &Poly) -> i128 {
    poly.terms.iter().map(|term| term.coefficient.abs()).fold(poly.constant.abs(), i128::max)
}

/// The limits of types help only a goal that is itself about such a limit.
fn is_about_limits(poly: &Poly) -> bool {
    poly.constant >= WRAPPING
}

impl Cancellation<'_> {
    pub fn proves(&mut self, goal: &Poly) -> bool {
        if !self.keep_useful_facts(goal) {
            return false;
        }
        let mut queue = BinaryHeap::from([Reverse((0, 0, goal.clone()))]);
        let mut seen = FxHashSet::default();
        let has_product = goal.atoms().any(|atom| self.algebra.is_product(atom));
        for _ in 0..if has_product { MAX_GOALS } else { MAX_LINEAR_GOALS } {
            let Some(Reverse((_, spent, goal))) = queue.pop() else { break };
            let Some(term) = self.hardest_term(&goal) else { continue };
            *self.work -= self.facts.len() as i64 / 8;
            for Step { slack, cost } in self.steps(&goal, term) {
                *self.work -= 2;
                let Some(rest) = self.cancel(&goal, term, &slack) else { continue };
                let range = self.algebra.range(&rest);
                if range.low >= 0 {
                    return true;
                }
                if range.high >= 0 && seen.insert(rest.clone()) {
                    let left = rest.terms.iter().filter(|&&it| self.is_far_below(it)).count();
                    queue.push(Reverse((TERM_COST * left + spent + cost, spent + cost, rest)));
                }
            }
        }
        false
    }

    /// Keeps the facts that lead up to the goal's positive terms, and says whether each of its
    /// negative terms has such a way. Most goals that are false end here.
    fn keep_useful_facts(&mut self, goal: &Poly) -> bool {
        let (algebra, at_limit) = (&mut *self.algebra, is_about_limits(goal));
        let side = |algebra: &Algebra, poly: &Poly, sign: i128| -> SmallVec<[AtomId; 8]> {
            let terms = poly.terms.iter().filter(|term| term.coefficient.signum() == sign);
            terms.flat_map(|term| algebra.factors(term.atom)).collect()
        };
        let mut bounded: FxHashSet<AtomId> = side(algebra, goal, 1).into_iter().collect();
        let is_bounded = |algebra: &mut Algebra, bounded: &FxHashSet<AtomId>, atom: AtomId| {
            bounded.contains(&atom) || {
                let range = algebra.atom_range(atom);
                range.low < 0 || range.high < WRAPPING.max(goal.constant.saturating_add(1))
            }
        };
        let mut pending = std::mem::take(&mut self.facts);
        pending.retain(|fact| at_limit || !is_about_limits(fact));
        loop {
            *self.work -= pending.len() as i64 / 4;
            let before = self.facts.len();
            for fact in std::mem::take(&mut pending) {
                if side(algebra, &fact, 1).iter().all(|&it| is_bounded(algebra, &bounded, it)) {
                    bounded.extend(side(algebra, &fact, -1));
                    self.facts.push(fact);
                } else {
                    pending.push(fact);
                }
            }
            if self.facts.len() == before {
                return side(algebra, goal, -1).iter().all(|&it| is_bounded(algebra, &bounded, it));
            }
        }
    }

    /// Whether the term needs more than its range.
    fn is_far_below(&mut self, term: Monomial) -> bool {
        let low = self.algebra.term_range(term).low;
        low < if self.algebra.is_product(term.atom) { 0 } else { -WRAPPING }
    }

    /// Long products come first, since what they leave often cancels the shorter ones.
    fn hardest_term(&mut self, goal: &Poly) -> Option<Monomial> {
        let mut negative = goal.terms.clone();
        negative.retain(|term| self.algebra.term_range(*term).low < 0);
        let hardness = |&term: &Monomial| (self.algebra.degree(term.atom), self.is_far_below(term));
        negative.into_iter().max_by_key(hardness)
    }

    fn steps(&mut self, goal: &Poly, term: Monomial) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.algebra.degree(term.atom) > MAX_DEGREE || magnitude(goal) > MAX_NUMBER {
            return steps;
        }
        let (algebra, at_limit) = (&mut *self.algebra, is_about_limits(goal));
        for fact in &self.facts {
            steps.extend(by_fact(algebra, fact, term, FACT_COST));
        }
        for factor in algebra.factors(term.atom) {
            let range = algebra.atom_range(factor);
            let far = if at_limit { MAX_NUMBER } else { WRAPPING };
            for bound in slacks(algebra, &Poly::atom(factor), range, far) {
                // A type's limit must leave something that the goal's own limit covers.
                if !is_about_limits(&bound) || algebra.term_range(term).low >= -goal.constant {
                    steps.extend(by_fact(algebra, &bound, term, BOUND_COST));
                }
            }
        }
        if term.coefficient > 0 {
            return steps;
        }
        // A positive multiple of the term outweighs it, and a limit on a multiple is one on it.
        for larger in goal.terms.iter().filter(|other| other.coefficient > 0) {
            let least = algebra.atom_range(term.atom).low.min(WRAPPING);
            let excess = excess(algebra, larger.atom, term.atom, least);
            steps.extend(excess.map(|slack| Step { slack, cost: BOUND_COST }));
        }
        for fact in &self.facts {
            let weaker = weakened(algebra, fact, term.atom);
            steps.extend(weaker.and_then(|fact| by_fact(algebra, &fact, term, WEAKENING_COST)));
        }
        steps
    }

    /// A goal without the term, which implies this one.
    fn cancel(&mut self, goal: &Poly, term: Monomial, slack: &Poly) -> Option<Poly> {
        let theirs = slack.terms.iter().find(|own| own.atom == term.atom)?.coefficient;
        let common = gcd(theirs, term.coefficient);
        let (scale, times) = (theirs.abs() / common, term.coefficient.abs() / common);
        let fits = |poly, factor| magnitude(poly).saturating_mul(factor) < MAX_NUMBER;
        if theirs.signum() != term.coefficient.signum() || !fits(goal, scale) || !fits(slack, times)
        {
            return None;
        }
        let scaled = self.algebra.shift(self.algebra.scale(goal, scale), scale - 1);
        let mut rest = self.algebra.add_scaled(scaled, -times, slack);
        // `g * q + c >= 0` is `q + floor(c / g) >= 0`.
        if let content @ 2.. = rest.content() {
            rest.constant = rest.constant.div_euclid(content);
            rest.terms.iter_mut().for_each(|term| term.coefficient /= content);
        }
        Some(rest)
    }
}

/// A multiple of the fact that has this term, with the same sign.
fn by_fact(algebra: &mut Algebra, fact: &Poly, term: Monomial, cost: usize) -> Option<Step> {
    for own in fact.terms.iter().filter(|own| (own.coefficient > 0) == (term.coefficient > 0)) {
        if let Some(cofactor) = algebra.cofactor(term.atom, own.atom)
            && algebra.range(&cofactor).low >= 0
            && fact.atoms().all(|atom| algebra.degree(atom) <= MAX_DEGREE)
        {
            let cost = cost + fact.terms.len() / 4;
            return Some(Step { slack: algebra.mul(fact, &cofactor), cost });
        }
    }
    None
}

/// A short limit on a product, as a limit on just those of its factors that this atom has.
fn weakened(algebra: &mut Algebra, fact: &Poly, atom: AtomId) -> Option<Poly> {
    let is_limited = |term: &&Monomial| term.coefficient < 0 && algebra.is_product(term.atom);
    let limited = *fact.terms.iter().find(is_limited).filter(|_| fact.terms.len() <= 2)?;
    let (mut common, wanted) = (algebra.factors(limited.atom), algebra.factors(atom));
    common.retain(|factor| wanted.contains(factor));
    let common = algebra.product(common).only_atom()?;
    let excess = excess(algebra, limited.atom, common, 0)?;
    (limited.coefficient > -WRAPPING)
        .then(|| algebra.add_scaled(fact.clone(), -limited.coefficient, &excess))
}

/// `(e - low) * (m - least)`, if the larger atom is `e * m`, `e >= low > 0` and `m >= least`.
fn excess(algebra: &mut Algebra, larger: AtomId, smaller: AtomId, least: i128) -> Option<Poly> {
    let others = algebra.cofactor(larger, smaller).filter(|_| larger != smaller)?;
    let low = algebra.range(&others).low.min(WRAPPING);
    if low <= 0 || least < 0 || algebra.atom_range(smaller).low < least {
        return None;
    }
    let (e, m) = (algebra.shift(others, -low), algebra.shift(Poly::atom(smaller), -least));
    Some(algebra.mul(&e, &m))
}
