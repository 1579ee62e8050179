//! One case of a search: its facts, simplified with each other's help. Trusted.
//!
//! Each fact tells the context what it says about bounds. Then all facts are built again under the
//! better context, which may give new bounds, and so on for a few rounds.
//!
//! ```text
//! 0 <= t < 64      i == t      (4 * i) mod 2^32 > 300
//!
//! round 1    t is in 0..=63, and i is replaced by t
//! round 2    4 * t cannot wrap, and is at most 252, so the last fact is false
//! ```
//!
//! # Why it is sound
//!
//! Every bound in the context follows from the facts, and every rewriting keeps a formula's value
//! wherever the context holds. So each solution of the old facts is one of the new. The converse
//! can fail, as when a fact is simplified away by a bound that came from it. That only adds
//! solutions, and the search checks a solution against the query before it answers `Sat`.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::algebra::{
    Algebra, Atom, AtomId, Conditionals, Formula, FormulaId, Monomial, Poly, Terms,
};
use super::interval::{Interval, leftovers};
use super::rewrite::Division;
use super::substitute;

const MAX_ROUNDS: usize = 8;

/// The facts contradict each other.
pub(super) struct Contradiction;

/// What the context does not hold: every fact but the bounds of variables. None is a conjunction.
#[derive(Clone, Debug, Default)]
pub(super) struct Case {
    pub facts: Vec<FormulaId>,
    /// The context has learnt something since the facts were last simplified.
    stale: bool,
}

impl Case {
    /// Every atom in the facts, operands first.
    pub fn atoms(&self, algebra: &Algebra) -> Vec<AtomId> {
        algebra.atoms_below(&[], &self.facts, Conditionals::Enter)
    }

    /// Adds a fact, and tells the context.
    pub fn assume(&mut self, algebra: &mut Algebra, fact: FormulaId) -> Result<(), Contradiction> {
        match algebra.formula(fact).clone() {
            Formula::All(parts) => {
                return parts.into_iter().try_for_each(|part| self.assume(algebra, part));
            }
            Formula::Any(parts) if parts.is_empty() => return Err(Contradiction),
            Formula::Within(terms, range) => {
                self.learn(algebra, &terms, range)?;
                // Two inequalities may have closed in on an equality.
                if let Some(&known) = algebra.context.sums.get(&terms)
                    && known.width() == 0
                    && known != range
                {
                    return self.replace_by_equality(algebra, &terms, known);
                }
                if let [only] = terms[..]
                    && algebra.is_variable(only.atom)
                {
                    return Ok(());
                }
            }
            Formula::Differs(terms, value) => {
                let reach = algebra.range(&Poly::of(&terms));
                if !reach.contains(value) {
                    return Ok(());
                }
                if value == reach.low || value == reach.high {
                    let side = if value == reach.low {
                        Interval::from(value + 1)
                    } else {
                        Interval::up_to(value - 1)
                    };
                    let bound = algebra.literal(&Poly::of(&terms), side);
                    return self.assume(algebra, bound);
                }
            }
            Formula::Any(_) => {}
        }
        let negation = algebra.not(fact);
        algebra.context.truths.insert(negation, false);
        match algebra.context.truths.insert(fact, true) {
            Some(false) => return Err(Contradiction),
            Some(true) => {}
            None => self.stale = true,
        }
        if !self.facts.contains(&fact) {
            self.facts.push(fact);
        }
        Ok(())
    }

    /// Puts an equality in place of all the facts that bound its sum.
    fn replace_by_equality(
        &mut self,
        algebra: &mut Algebra,
        sum: &Terms,
        value: Interval,
    ) -> Result<(), Contradiction> {
        let equality = algebra.intern_formula(Formula::Within(sum.clone(), value));
        let first = self.facts.iter().position(|&fact| bounds_sum(algebra, fact, sum));
        let at = first.unwrap_or(self.facts.len());
        self.drop_bounds_of(algebra, sum);
        self.facts.insert(at, equality);
        self.assume(algebra, equality)
    }

    /// To drop facts is always sound.
    pub fn drop_bounds_of(&mut self, algebra: &Algebra, sum: &Terms) {
        self.facts.retain(|&fact| !bounds_sum(algebra, fact, sum));
    }

    /// Adds the condition of a split. It goes to the front, as it bears on what has just failed.
    pub fn suppose(
        &mut self,
        algebra: &mut Algebra,
        condition: FormulaId,
    ) -> Result<(), Contradiction> {
        let before = self.facts.len();
        self.assume(algebra, condition)?;
        let kept = before.min(self.facts.len());
        self.facts.rotate_left(kept);
        Ok(())
    }

    /// Simplifies with a consequence of the facts, without making it one.
    pub fn note(
        &mut self,
        algebra: &mut Algebra,
        poly: &Poly,
        range: Interval,
    ) -> Result<(), Contradiction> {
        let (terms, factor) = poly.primitive();
        self.stale = true;
        self.learn(algebra, &terms, range.shift(-poly.constant).unscale(factor))
    }

    /// Records a sum's range, and what that leaves for each of its atoms.
    fn learn(
        &mut self,
        algebra: &mut Algebra,
        terms: &Terms,
        mut range: Interval,
    ) -> Result<(), Contradiction> {
        if terms.len() > 1 {
            let known = algebra.context.sums.entry(terms.clone()).or_insert(Interval::ALL);
            *known = known.meet(range);
            range = *known;
        }
        let parts: SmallVec<[Interval; 6]> =
            terms.iter().map(|&term| algebra.term_range(term)).collect();
        if range.is_empty() {
            return Err(Contradiction);
        }
        for (&Monomial { atom, coefficient }, left) in terms.iter().zip(leftovers(range, &parts)) {
            let old = algebra.atom_range(atom);
            let new = old.meet(left.unscale(coefficient));
            if new.is_empty() {
                return Err(Contradiction);
            }
            self.bound_factors(algebra, atom, new)?;
            if new != old {
                algebra.context.bounds.insert(atom, new);
                algebra.context.ranges.insert(atom, new);
                // Bounds can creep for ever, so only a large step is worth another round.
                self.stale |= terms.len() == 1 || new.width() <= old.width() / 2;
                if new.width() == 0 && terms.len() > 1 && !algebra.is_variable(atom) {
                    let fixed = algebra.literal(&Poly::atom(atom), new);
                    self.assume(algebra, fixed)?;
                }
            }
        }
        Ok(())
    }

    /// A factor of a product of positive numbers is at most what the least values of the others
    /// leave.
    fn bound_factors(
        &mut self,
        algebra: &mut Algebra,
        atom: AtomId,
        range: Interval,
    ) -> Result<(), Contradiction> {
        let factors = algebra.factors(atom);
        if factors.len() > 1
            && range.has_high()
            && factors.iter().all(|&factor| algebra.atom_range(factor).low > 0)
        {
            for at in 0..factors.len() {
                let mut most = range.high;
                for other in (0..factors.len()).filter(|&other| other != at) {
                    most /= algebra.atom_range(factors[other]).low;
                }
                self.learn(algebra, &Poly::atom(factors[at]).terms, Interval::up_to(most))?;
            }
        }
        Ok(())
    }

    /// Simplifies every fact until nothing much changes.
    pub fn propagate(
        &mut self,
        algebra: &mut Algebra,
        work: &mut i64,
    ) -> Result<(), Contradiction> {
        for _ in 0..MAX_ROUNDS {
            self.stale |= substitute::solve_equalities(algebra, &mut self.facts);
            if !std::mem::take(&mut self.stale) {
                break;
            }
            algebra.context.ranges.clear();
            let mut rebuild = Rebuild {
                atoms: algebra.context.solved.clone().into_iter().collect(),
                ..Rebuild::default()
            };
            for fact in std::mem::take(&mut self.facts) {
                let fact = rebuild.fact(algebra, fact);
                self.assume(algebra, fact)?;
            }
            *work -= (rebuild.atoms.len() + rebuild.formulas.len() + self.facts.len()) as i64;
        }
        Ok(())
    }
}

fn bounds_sum(algebra: &Algebra, fact: FormulaId, sum: &Terms) -> bool {
    matches!(algebra.formula(fact), Formula::Within(own, _) if own == sum)
}

/// Builds formulas again under the present context.
#[derive(Default)]
struct Rebuild {
    atoms: FxHashMap<AtomId, Poly>,
    formulas: FxHashMap<FormulaId, FormulaId>,
}

impl Rebuild {
    /// A fact, which must not be simplified away by the knowledge that came from it.
    fn fact(&mut self, algebra: &mut Algebra, fact: FormulaId) -> FormulaId {
        match algebra.formula(fact).clone() {
            Formula::Within(terms, range) => {
                let poly = match terms[..] {
                    [Monomial { atom, .. }] if !algebra.is_variable(atom) => {
                        self.parts_of(algebra, atom)
                    }
                    _ => self.poly(algebra, &Poly::of(&terms)),
                };
                algebra.literal(&poly, range)
            }
            Formula::Differs(terms, value) => {
                let poly = self.poly(algebra, &Poly::of(&terms));
                let equal = algebra.literal(&poly, Interval::point(value));
                algebra.not(equal)
            }
            _ => self.operands_of(algebra, fact),
        }
    }

    fn formula(&mut self, algebra: &mut Algebra, id: FormulaId) -> FormulaId {
        if let Some(&known) = self.formulas.get(&id) {
            return known;
        }
        let mut result = algebra.recall(id);
        if result == id {
            result = stacker::maybe_grow(1 << 16, 1 << 22, || self.operands_of(algebra, id));
            result = algebra.recall(result);
        }
        self.formulas.insert(id, result);
        result
    }

    fn operands_of(&mut self, algebra: &mut Algebra, id: FormulaId) -> FormulaId {
        match algebra.formula(id).clone() {
            Formula::Within(terms, range) => {
                let poly = self.poly(algebra, &Poly::of(&terms));
                algebra.within(&poly, range)
            }
            Formula::Differs(terms, value) => {
                let poly = self.poly(algebra, &Poly::of(&terms));
                let equal = algebra.within(&poly, Interval::point(value));
                algebra.not(equal)
            }
            Formula::All(parts) | Formula::Any(parts) => {
                let parts: Vec<_> =
                    parts.into_iter().map(|part| self.formula(algebra, part)).collect();
                algebra.join(algebra.formula(id).connective(), parts)
            }
        }
    }

    fn poly(&mut self, algebra: &mut Algebra, poly: &Poly) -> Poly {
        let mut sum = Poly::constant(poly.constant);
        for term in &poly.terms {
            let value = self.atom(algebra, term.atom);
            sum = algebra.add_scaled(sum, term.coefficient, &value);
        }
        algebra.fold_remainders(sum)
    }

    fn atom(&mut self, algebra: &mut Algebra, id: AtomId) -> Poly {
        if let Some(known) = self.atoms.get(&id).cloned() {
            // A variable may have been replaced by one that was itself replaced, or fixed, later.
            let replaced = algebra.is_variable(id) && known != Poly::atom(id);
            return if replaced { self.poly(algebra, &known) } else { known };
        }
        let fixed =
            algebra.context.bounds.get(&id).and_then(|range| range.as_point()).map(Poly::constant);
        let result = fixed.unwrap_or_else(|| {
            stacker::maybe_grow(1 << 16, 1 << 22, || self.parts_of(algebra, id))
        });
        self.atoms.insert(id, result.clone());
        result
    }

    fn parts_of(&mut self, algebra: &mut Algebra, id: AtomId) -> Poly {
        if algebra.is_variable(id) {
            return Poly::atom(id);
        }
        match algebra.atom(id).clone() {
            Atom::Apply(symbol, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.poly(algebra, argument)).collect();
                algebra.intern(Atom::Apply(symbol, arguments))
            }
            Atom::Product(factors) => {
                let mut product = Poly::constant(1);
                for factor in factors {
                    let factor = self.atom(algebra, factor);
                    product = algebra.mul(&product, &factor);
                }
                product
            }
            Atom::Div(a, b) => {
                let (a, b) = (self.poly(algebra, &a), self.poly(algebra, &b));
                algebra.divide(&a, &b, Division::Quotient)
            }
            Atom::Mod(a, b) => {
                let (a, b) = (self.poly(algebra, &a), self.poly(algebra, &b));
                algebra.divide(&a, &b, Division::Remainder)
            }
            Atom::Ite(condition, a, b) => {
                let condition = self.formula(algebra, condition);
                if let Some(holds) = algebra.as_truth(condition) {
                    return self.poly(algebra, if holds { &a } else { &b });
                }
                let (a, b) = (self.poly(algebra, &a), self.poly(algebra, &b));
                algebra.ite(condition, &a, &b)
            }
            Atom::BitAnd(a, b) => {
                let (a, b) = (self.poly(algebra, &a), self.poly(algebra, &b));
                algebra.bit_and(&a, &b)
            }
            Atom::Pow2(exponent) => {
                let exponent = self.poly(algebra, &exponent);
                algebra.pow2(&exponent)
            }
        }
    }
}
