//! Polynomials and formulas over the integers, and what is known of their ranges. Trusted.
//!
//! A polynomial is a constant plus a sum of *atoms* with coefficients. An atom is anything that is
//! not a linear combination: a variable, a product, a quotient and so on. Atoms and formulas are
//! interned, so equal ones have one id, and the linear solver can take each atom as one unknown.
//!
//! ```text
//! (y + 1) * w + x % 4       is      1 * [w] + 1 * [y * w] + 1 * [x % 4] + 0
//! 2 * x + 4 * y <= 7        is      [x] + 2 * [y] within ..=3
//! ```
//!
//! The [`Context`] has the bounds that hold in the case at hand. From them interval arithmetic
//! gives each polynomial a range: with `x` in `0..=31` and `y` in `0..=7`, `32 * y + x` is in
//! `0..=255`.
//!
//! # Why it is sound
//!
//! A range may be too wide but is never too narrow, as long as the context holds. The search saves
//! the context before each branch and puts it back afterwards. Atoms and formulas outlive that,
//! since they have a meaning of their own. Coefficients are computed with checks, and an overflow
//! sets [`Algebra::overflowed`], which turns the final answer into `Unknown`.

use std::cell::Cell;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::interval::{INFINITY, Interval, LIMIT, gcd_of_all};
use crate::ir::{FunctionId, Id, Sort, Term, define_id};

define_id!(AtomId, "atom");
define_id!(FormulaId, "formula");

/// An atom times a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Monomial {
    pub atom: AtomId,
    pub coefficient: i128,
}

/// Sorted by atom, and no coefficient is zero.
pub(super) type Terms = SmallVec<[Monomial; 3]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Poly {
    pub terms: Terms,
    pub constant: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Function(FunctionId),
    /// A term that this arithmetic cannot express, or that a fact defines.
    Opaque(Term),
    /// A variable, divided by a number that divides it.
    Part(AtomId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    pub name: Name,
    pub sort: Sort,
    /// A bit-vector's values are taken as signed or as unsigned, whichever suits its uses.
    pub range: Interval,
}

/// Anything that is not a linear combination.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atom {
    /// With no arguments it is a variable.
    Apply(Symbol, Vec<Poly>),
    /// Two or more atoms that are not products, sorted.
    Product(SmallVec<[AtomId; 3]>),
    /// Euclidean. Nothing is known of either where the divisor is zero.
    Div(Poly, Poly),
    Mod(Poly, Poly),
    Ite(FormulaId, Poly, Poly),
    /// On two's complement integers of unlimited width.
    BitAnd(Poly, Poly),
    /// 1 if the exponent is negative.
    Pow2(Poly),
}

/// In negation normal form. The terms of a literal have no common factor, and the first is
/// positive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Formula {
    Within(Terms, Interval),
    Differs(Terms, i128),
    All(Vec<FormulaId>),
    Any(Vec<FormulaId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connective {
    All,
    Any,
}

/// A polynomial as `factor * quotient + rest`.
pub(super) struct Factored {
    pub quotient: Poly,
    pub rest: Poly,
}

/// Whether a search for atoms looks inside an [`Atom::Ite`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conditionals {
    Enter,
    Skip,
}

/// What holds in the case that is being examined. Everything that is built meanwhile is simplified
/// with it.
#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    pub bounds: FxHashMap<AtomId, Interval>,
    /// The ranges of sums of several atoms.
    pub sums: FxHashMap<Terms, Interval>,
    pub truths: FxHashMap<FormulaId, bool>,
    /// Variables that have been replaced, in order, each with its replacement.
    pub solved: IndexMap<AtomId, Poly, FxBuildHasher>,
    /// A memo for [`Algebra::atom_range`]. A stale entry is only weaker.
    pub ranges: FxHashMap<AtomId, Interval>,
}

#[derive(Default)]
pub(super) struct Algebra {
    atoms: IndexSet<Atom, FxBuildHasher>,
    formulas: IndexSet<Formula, FxBuildHasher>,
    negations: FxHashMap<FormulaId, FormulaId>,
    pub context: Context,
    /// A number or a polynomial grew too large, so nothing computed since can be trusted.
    pub overflowed: Cell<bool>,
}

/// Powers of two up to this exponent are written as numbers.
pub(super) const MAX_EXPONENT: i128 = 100;
const MAX_PRODUCT_TERMS: usize = 2000;
const MAX_DEGREE: usize = 24;
/// Two coefficients below this can be multiplied with room to spare.
const SMALL_COEFFICIENT: i128 = 1 << 48;

impl Poly {
    pub fn constant(constant: i128) -> Poly {
        Poly { terms: Terms::new(), constant }
    }

    pub fn of(terms: &[Monomial]) -> Poly {
        Poly { terms: Terms::from_slice(terms), constant: 0 }
    }

    pub fn atom(atom: AtomId) -> Poly {
        Poly::of(&[Monomial { atom, coefficient: 1 }])
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The atom, if the polynomial is just that plus its constant.
    pub fn only_atom(&self) -> Option<AtomId> {
        match self.terms[..] {
            [Monomial { atom, coefficient: 1 }] => Some(atom),
            _ => None,
        }
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.terms.iter().map(|term| term.atom)
    }

    pub fn has(&self, atom: AtomId) -> bool {
        self.atoms().any(|own| own == atom)
    }

    /// The greatest common divisor of the coefficients, leaving out the constant.
    pub fn content(&self) -> i128 {
        gcd_of_all(self.terms.iter().map(|term| term.coefficient))
    }

    /// The terms divided by their common factor, and that factor. Its sign makes the first term
    /// positive.
    pub fn primitive(&self) -> (Terms, i128) {
        let sign = self.terms.first().map_or(1, |term| term.coefficient.signum());
        let factor = sign * self.content();
        let mut terms = Terms::from_slice(&self.terms);
        if factor != 1 {
            for term in &mut terms {
                term.coefficient /= factor;
            }
        }
        (terms, factor)
    }
}

impl Formula {
    /// Of a formula that has parts.
    pub fn connective(&self) -> Connective {
        if matches!(self, Formula::All(_)) { Connective::All } else { Connective::Any }
    }
}

impl Atom {
    pub fn operands(&self) -> SmallVec<[&Poly; 2]> {
        match self {
            Atom::Apply(_, arguments) => arguments.iter().collect(),
            Atom::Product(_) => SmallVec::new(),
            Atom::Div(a, b) | Atom::Mod(a, b) | Atom::Ite(_, a, b) | Atom::BitAnd(a, b) => {
                smallvec::smallvec![a, b]
            }
            Atom::Pow2(a) => smallvec::smallvec![a],
        }
    }
}

impl Algebra {
    pub fn atom(&self, id: AtomId) -> &Atom {
        &self.atoms[id.index()]
    }

    pub fn formula(&self, id: FormulaId) -> &Formula {
        &self.formulas[id.index()]
    }

    pub fn is_variable(&self, id: AtomId) -> bool {
        matches!(self.atom(id), Atom::Apply(_, arguments) if arguments.is_empty())
    }

    pub fn is_product(&self, id: AtomId) -> bool {
        matches!(self.atom(id), Atom::Product(_))
    }

    pub fn is_application(&self, id: AtomId) -> bool {
        matches!(self.atom(id), Atom::Apply(..))
    }

    pub fn intern(&mut self, atom: Atom) -> Poly {
        Poly::atom(AtomId::new(self.atoms.insert_full(atom).0))
    }

    pub fn intern_formula(&mut self, formula: Formula) -> FormulaId {
        FormulaId::new(self.formulas.insert_full(formula).0)
    }

    /// `a * b + c`, checked.
    pub fn fused(&self, a: i128, b: i128, c: i128) -> i128 {
        let result = a.checked_mul(b).and_then(|product| product.checked_add(c));
        result.filter(|value| value.unsigned_abs() < LIMIT as u128 / 4).unwrap_or_else(|| {
            self.overflowed.set(true);
            1
        })
    }

    /// `a + factor * b`.
    pub fn add_scaled(&self, mut a: Poly, factor: i128, b: &Poly) -> Poly {
        a.constant = self.fused(factor, b.constant, a.constant);
        for &Monomial { atom, coefficient } in &b.terms {
            match a.terms.binary_search_by_key(&atom, |term| term.atom) {
                Ok(at) => {
                    let term = &mut a.terms[at];
                    term.coefficient = self.fused(factor, coefficient, term.coefficient);
                }
                Err(at) => {
                    let coefficient = self.fused(factor, coefficient, 0);
                    a.terms.insert(at, Monomial { atom, coefficient });
                }
            }
        }
        a.terms.retain(|term| term.coefficient != 0);
        a
    }

    pub fn sub(&self, a: &Poly, b: &Poly) -> Poly {
        self.add_scaled(a.clone(), -1, b)
    }

    pub fn scale(&self, a: &Poly, factor: i128) -> Poly {
        self.add_scaled(Poly::default(), factor, a)
    }

    pub fn shift(&self, mut a: Poly, amount: i128) -> Poly {
        a.constant = self.fused(1, amount, a.constant);
        a
    }

    pub fn factors(&self, id: AtomId) -> SmallVec<[AtomId; 3]> {
        if let Atom::Product(factors) = self.atom(id) {
            factors.clone()
        } else {
            smallvec::smallvec![id]
        }
    }

    pub fn product(&mut self, mut factors: SmallVec<[AtomId; 3]>) -> Poly {
        factors.sort_unstable();
        match factors[..] {
            [] => Poly::constant(1),
            [only] => Poly::atom(only),
            _ => self.intern(Atom::Product(factors)),
        }
    }

    pub fn mul(&mut self, a: &Poly, b: &Poly) -> Poly {
        let mut sum = self.add_scaled(self.scale(b, a.constant), b.constant, &Poly::of(&a.terms));
        for x in &a.terms {
            for y in &b.terms {
                let factors: SmallVec<_> =
                    self.factors(x.atom).into_iter().chain(self.factors(y.atom)).collect();
                if factors.len() > MAX_DEGREE || a.terms.len() * b.terms.len() > MAX_PRODUCT_TERMS {
                    self.overflowed.set(true);
                    return Poly::default();
                }
                let product = self.product(factors);
                sum = self.add_scaled(sum, self.fused(x.coefficient, y.coefficient, 0), &product);
            }
        }
        sum
    }

    /// Takes a factor out of every term that has it, so that no term of the rest does.
    pub fn factor_out(&mut self, poly: &Poly, factor: AtomId) -> Factored {
        let (mut quotient, mut rest) = (Poly::default(), Poly::constant(poly.constant));
        for &term in &poly.terms {
            let mut factors = self.factors(term.atom);
            match factors.iter().position(|&own| own == factor) {
                Some(at) => {
                    factors.remove(at);
                    let others = self.product(factors);
                    quotient = self.add_scaled(quotient, term.coefficient, &others);
                }
                None => rest.terms.push(term),
            }
        }
        Factored { quotient, rest }
    }

    pub fn term_range(&mut self, term: Monomial) -> Interval {
        self.atom_range(term.atom).scale(term.coefficient)
    }

    pub fn range(&mut self, poly: &Poly) -> Interval {
        let mut range = Interval::point(0);
        for &term in &poly.terms {
            range = range.plus(self.term_range(term));
        }
        if poly.terms.len() > 1 && !self.context.sums.is_empty() {
            let (terms, factor) = poly.primitive();
            if let Some(known) = self.context.sums.get(&terms) {
                range = narrow(range, known.scale(factor));
            }
        }
        range.shift(poly.constant)
    }

    /// A slower and better range, which cancels the polynomial's widest term against each known sum
    /// that has it. If `i - n` is known to be negative, `i + 1` is `(i - n) + n + 1`, so at most
    /// `n`.
    pub fn range_by_sums(&mut self, poly: &Poly) -> Interval {
        let is_small =
            |terms: &Terms| terms.iter().all(|term| term.coefficient.abs() < SMALL_COEFFICIENT);
        let mut range = self.range(poly);
        let widest = poly.terms.iter().max_by_key(|&&term| self.term_range(term).width());
        let Some(&widest) = widest.filter(|_| is_small(&poly.terms)) else { return range };
        let mut sums = Vec::new();
        for (terms, &known) in &self.context.sums {
            if is_small(terms)
                && let Some(term) = terms.iter().find(|term| term.atom == widest.atom)
            {
                sums.push((Poly::of(terms), term.coefficient, known));
            }
        }
        let own = widest.coefficient;
        for (sum, theirs, known) in sums {
            // `theirs * poly = rest + own * sum`, apart from the constant.
            let rest = self.add_scaled(self.scale(&Poly::of(&poly.terms), theirs), -own, &sum);
            let multiple = self.range(&rest).plus(known.scale(own));
            range = narrow(range, multiple.unscale(theirs).shift(poly.constant));
        }
        range
    }

    /// Never empty.
    pub fn atom_range(&mut self, id: AtomId) -> Interval {
        if let Some(&range) = self.context.ranges.get(&id) {
            return range;
        }
        let natural = stacker::maybe_grow(1 << 16, 1 << 22, || self.natural_range(id));
        let range = self.context.bounds.get(&id).map_or(natural, |&known| narrow(natural, known));
        self.context.ranges.insert(id, range);
        range
    }

    /// What an atom's operands say of it.
    pub fn natural_range(&mut self, id: AtomId) -> Interval {
        if let Atom::Apply(symbol, _) = self.atom(id) {
            return symbol.range;
        }
        match self.atom(id).clone() {
            Atom::Apply(symbol, _) => symbol.range,
            Atom::Product(factors) => {
                factors.iter().fold(Interval::point(1), |p, &f| p.times(self.atom_range(f)))
            }
            Atom::Div(a, b) => self.range(&a).quotients(self.range(&b)),
            Atom::Mod(a, b) => self.range(&a).remainders(self.range(&b)),
            Atom::Ite(condition, a, b) => {
                let otherwise = self.not(condition);
                self.range_if(&a, condition).hull(self.range_if(&b, otherwise))
            }
            Atom::BitAnd(a, b) => {
                let mut range = Interval::ALL;
                for operand in [self.range(&a), self.range(&b)] {
                    if operand.low >= 0 {
                        range = range.meet(Interval::new(0, operand.high));
                    }
                }
                range
            }
            Atom::Pow2(exponent) => {
                let Interval { low, high } = self.range(&exponent);
                let largest = if high > MAX_EXPONENT { INFINITY } else { 1 << high.max(0) };
                Interval::new(1 << low.clamp(0, MAX_EXPONENT), largest)
            }
        }
    }

    /// A polynomial's range where a condition holds, which matters for `min` and `max`.
    pub fn range_if(&mut self, poly: &Poly, condition: FormulaId) -> Interval {
        let range = self.range(poly);
        let (own, factor) = poly.primitive();
        match self.formula(condition) {
            Formula::Within(terms, known) if *terms == own => {
                narrow(range, known.scale(factor).shift(poly.constant))
            }
            _ => range,
        }
    }

    pub fn truth(&mut self, value: bool) -> FormulaId {
        self.intern_formula(if value { Formula::All(Vec::new()) } else { Formula::Any(Vec::new()) })
    }

    pub fn as_truth(&self, id: FormulaId) -> Option<bool> {
        match self.formula(id) {
            Formula::All(parts) if parts.is_empty() => Some(true),
            Formula::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = FormulaId>) -> FormulaId {
        self.join(Connective::All, parts)
    }

    pub fn any(&mut self, parts: impl IntoIterator<Item = FormulaId>) -> FormulaId {
        self.join(Connective::Any, parts)
    }

    pub fn join(
        &mut self,
        connective: Connective,
        parts: impl IntoIterator<Item = FormulaId>,
    ) -> FormulaId {
        let mut flat: IndexSet<FormulaId, FxBuildHasher> = IndexSet::default();
        for part in parts {
            match (self.formula(part), connective) {
                (Formula::All(inner), Connective::All) | (Formula::Any(inner), Connective::Any) => {
                    flat.extend(inner)
                }
                // The neutral constant has no parts, and went above. So this one decides the whole.
                _ if self.as_truth(part).is_some() => return part,
                _ => flat.extend([part]),
            }
        }
        let flat: Vec<FormulaId> = flat.into_iter().collect();
        match (&flat[..], connective) {
            (&[only], _) => only,
            (_, Connective::All) => self.intern_formula(Formula::All(flat)),
            (_, Connective::Any) => self.intern_formula(Formula::Any(flat)),
        }
    }

    /// Does not consult the context.
    pub fn not(&mut self, id: FormulaId) -> FormulaId {
        if let Some(&known) = self.negations.get(&id) {
            return known;
        }
        let negation = match self.formula(id).clone() {
            Formula::Within(terms, range) if range.width() == 0 => {
                self.intern_formula(Formula::Differs(terms, range.low))
            }
            Formula::Within(terms, range) => {
                let below = range.has_low().then(|| Interval::up_to(range.low - 1));
                let above = range.has_high().then(|| Interval::from(range.high + 1));
                let sides = below.into_iter().chain(above);
                let sides: Vec<_> = sides
                    .map(|side| self.intern_formula(Formula::Within(terms.clone(), side)))
                    .collect();
                self.any(sides)
            }
            Formula::Differs(terms, value) => {
                self.intern_formula(Formula::Within(terms, Interval::point(value)))
            }
            Formula::All(parts) | Formula::Any(parts) => {
                let negated: Vec<_> = stacker::maybe_grow(1 << 16, 1 << 22, || {
                    parts.iter().map(|&part| self.not(part)).collect()
                });
                match self.formula(id).connective() {
                    Connective::All => self.any(negated),
                    Connective::Any => self.all(negated),
                }
            }
        };
        self.negations.insert(id, negation);
        negation
    }

    /// These atoms and every atom below them or in these formulas, each once, operands first.
    pub fn atoms_below(
        &self,
        atoms: &[AtomId],
        formulas: &[FormulaId],
        conditionals: Conditionals,
    ) -> Vec<AtomId> {
        let (mut atoms, mut formulas) = (atoms.to_vec(), formulas.to_vec());
        let (mut seen, mut opened) =
            (vec![false; self.atoms.len()], vec![false; self.formulas.len()]);
        while !atoms.is_empty() || !formulas.is_empty() {
            while let Some(id) = formulas.pop() {
                match self.formula(id) {
                    _ if std::mem::replace(&mut opened[id.index()], true) => {}
                    Formula::Within(terms, _) | Formula::Differs(terms, _) => {
                        atoms.extend(terms.iter().map(|term| term.atom))
                    }
                    Formula::All(parts) | Formula::Any(parts) => formulas.extend(parts),
                }
            }
            while let Some(id) = atoms.pop() {
                match self.atom(id) {
                    _ if std::mem::replace(&mut seen[id.index()], true) => {}
                    Atom::Product(factors) => atoms.extend(factors),
                    Atom::Ite(..) if conditionals == Conditionals::Skip => {}
                    atom => {
                        atoms.extend(atom.operands().iter().flat_map(|poly| poly.atoms()));
                        if let Atom::Ite(condition, ..) = atom {
                            formulas.push(*condition);
                        }
                    }
                }
            }
        }
        (0..seen.len()).filter(|&at| seen[at]).map(AtomId::new).collect()
    }
}

/// The intersection. If that is empty the case is impossible, and either range will do.
fn narrow(range: Interval, known: Interval) -> Interval {
    let both = range.meet(known);
    if both.is_empty() { range } else { both }
}
