//! Polynomials and formulas over the integers, interned, with what is known of their ranges.

use std::cell::Cell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::interval::{INFINITY, Interval, LIMIT, gcd};
use crate::ir::{FunctionId, Id, Sort, Term, define_id};

define_id!(AtomId, "atom");
define_id!(FormulaId, "formula");

/// Atoms with their coefficients: sorted, and none is zero.
pub(super) type Terms = SmallVec<[(AtomId, i128); 3]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Poly {
    pub terms: Terms,
    pub constant: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Function(FunctionId),
    /// A term that this arithmetic cannot express.
    Opaque(Term),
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

/// What holds in the case that is being examined. Everything that is built meanwhile is simplified
/// with it.
#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    pub bounds: FxHashMap<AtomId, Interval>,
    /// The ranges of sums of several atoms.
    pub sums: FxHashMap<Terms, Interval>,
    pub truths: FxHashMap<FormulaId, bool>,
    /// Variables that have been replaced, in order.
    pub solved: Vec<(AtomId, Poly)>,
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

const MAX_PRODUCT_TERMS: usize = 2000;
const MAX_DEGREE: usize = 24;

impl Poly {
    pub fn constant(constant: i128) -> Poly {
        Poly { terms: Terms::new(), constant }
    }

    pub fn of(terms: &[(AtomId, i128)]) -> Poly {
        Poly { terms: Terms::from_slice(terms), constant: 0 }
    }

    pub fn atom(atom: AtomId) -> Poly {
        Poly::of(&[(atom, 1)])
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The greatest common divisor of the coefficients, leaving out the constant.
    pub fn content(&self) -> i128 {
        self.terms.iter().fold(0, |g, term| if g == 1 { 1 } else { gcd(term.1, g) })
    }

    /// The terms divided by their signed common factor, and that factor.
    pub fn primitive(&self) -> (Terms, i128) {
        let factor = self.content() * self.terms.first().map_or(1, |term| term.1.signum());
        (
            self.terms
                .iter()
                .map(|&(atom, a)| (atom, if factor == 1 { a } else { a / factor }))
                .collect(),
            factor,
        )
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
        for &(atom, coefficient) in &b.terms {
            match a.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => a.terms[at].1 = self.fused(factor, coefficient, a.terms[at].1),
                Err(at) => a.terms.insert(at, (atom, self.fused(factor, coefficient, 0))),
            }
        }
        a.terms.retain(|term| term.1 != 0);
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
        for &(x, p) in &a.terms {
            for &(y, q) in &b.terms {
                let factors: SmallVec<_> =
                    self.factors(x).into_iter().chain(self.factors(y)).collect();
                if factors.len() > MAX_DEGREE || a.terms.len() * b.terms.len() > MAX_PRODUCT_TERMS {
                    self.overflowed.set(true);
                    return Poly::default();
                }
                let product = self.product(factors);
                sum = self.add_scaled(sum, self.fused(p, q, 0), &product);
            }
        }
        sum
    }

    /// `q` and `r` such that the polynomial is `factor * q + r`, and no term of `r` has that
    /// factor.
    pub fn factor_out(&mut self, poly: &Poly, factor: AtomId) -> (Poly, Poly) {
        let (mut quotient, mut rest) = (Poly::default(), Poly::constant(poly.constant));
        for &(atom, coefficient) in &poly.terms {
            let mut factors = self.factors(atom);
            match factors.iter().position(|&f| f == factor) {
                Some(at) => {
                    factors.remove(at);
                    let others = self.product(factors);
                    quotient = self.add_scaled(quotient, coefficient, &others);
                }
                None => rest.terms.push((atom, coefficient)),
            }
        }
        (quotient, rest)
    }

    pub fn range(&mut self, poly: &Poly) -> Interval {
        let mut range = Interval::point(0);
        for &(atom, coefficient) in &poly.terms {
            range = range.plus(self.atom_range(atom).scale(coefficient));
        }
        if poly.terms.len() > 1 && !self.context.sums.is_empty() {
            let (terms, factor) = poly.primitive();
            range = self
                .context
                .sums
                .get(&terms)
                .map_or(range, |known| narrow(range, known.scale(factor)));
        }
        range.shift(poly.constant)
    }

    /// A slower and better range, which cancels the polynomial's widest term against each known sum
    /// that has it.
    pub fn range_by_sums(&mut self, poly: &Poly) -> Interval {
        let mut range = self.range(poly);
        let widest =
            poly.terms.iter().max_by_key(|&&(atom, a)| self.atom_range(atom).scale(a).width());
        let Some(&(atom, own)) =
            widest.filter(|_| poly.terms.iter().all(|term| term.1.abs() < 1 << 48))
        else {
            return range;
        };
        let sums = self
            .context
            .sums
            .iter()
            .filter(|(terms, _)| terms.iter().all(|term| term.1.abs() < 1 << 48));
        let sums = sums.filter_map(|(terms, &known)| {
            Some((Poly::of(terms), terms.iter().find(|t| t.0 == atom)?.1, known))
        });
        for (sum, theirs, known) in sums.collect::<Vec<_>>() {
            let rest = self.add_scaled(self.scale(&Poly::of(&poly.terms), theirs), -own, &sum);
            range = narrow(
                range,
                self.range(&rest).plus(known.scale(own)).unscale(theirs).shift(poly.constant),
            );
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
            Atom::Div(a, b) => match (self.range(&a), self.range(&b)) {
                (a, b) if b.low > 0 => a.floor_div(b.low).hull(match b.has_high() {
                    true => a.floor_div(b.high),
                    false => Interval::point(if a.low < 0 { -1 } else { 0 })
                        .hull(Interval::point(a.high.signum().min(0))),
                }),
                _ => Interval::ALL,
            },
            Atom::Mod(a, b) => match (self.range(&a), self.range(&b)) {
                (a, b) if b.low > 0 => {
                    Interval::new(0, if a.low >= 0 { a.high.min(b.high - 1) } else { b.high - 1 })
                }
                _ => Interval::ALL,
            },
            Atom::Ite(condition, a, b) => {
                let otherwise = self.not(condition);
                self.range_if(&a, condition).hull(self.range_if(&b, otherwise))
            }
            Atom::BitAnd(a, b) => {
                let positive =
                    [self.range(&a), self.range(&b)].into_iter().filter(|range| range.low >= 0);
                positive.fold(Interval::ALL, |range, operand| {
                    range.meet(Interval::new(0, operand.high))
                })
            }
            Atom::Pow2(exponent) => {
                let Interval { low, high } = self.range(&exponent);
                Interval::new(
                    1 << low.clamp(0, 100),
                    if high > 100 { INFINITY } else { 1 << high.max(0) },
                )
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

    /// The conjunction if `all`, or else the disjunction.
    pub fn join(&mut self, all: bool, parts: impl IntoIterator<Item = FormulaId>) -> FormulaId {
        let mut flat: IndexSet<FormulaId, FxBuildHasher> = IndexSet::default();
        for part in parts {
            match (self.formula(part), all) {
                (Formula::All(inner), true) | (Formula::Any(inner), false) => flat.extend(inner),
                _ if self.as_truth(part).is_some() => return part,
                _ => flat.extend([part]),
            }
        }
        let flat: Vec<FormulaId> = flat.into_iter().collect();
        match flat[..] {
            [only] => only,
            _ => self.intern_formula(if all { Formula::All(flat) } else { Formula::Any(flat) }),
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
                self.join(false, sides)
            }
            Formula::Differs(terms, value) => {
                self.intern_formula(Formula::Within(terms, Interval::point(value)))
            }
            Formula::All(parts) | Formula::Any(parts) => {
                let all = matches!(self.formula(id), Formula::Any(_));
                let parts: Vec<_> = stacker::maybe_grow(1 << 16, 1 << 22, || {
                    parts.iter().map(|&p| self.not(p)).collect()
                });
                self.join(all, parts)
            }
        };
        self.negations.insert(id, negation);
        negation
    }

    /// Every atom below these, each once, operands first. `conditions` says whether to look into
    /// those of `Ite`s.
    pub fn atoms_below(
        &self,
        atoms: &[AtomId],
        formulas: &[FormulaId],
        conditions: bool,
    ) -> Vec<AtomId> {
        let (mut atoms, mut formulas) = (atoms.to_vec(), formulas.to_vec());
        let (mut seen, mut opened) =
            (vec![false; self.atoms.len()], vec![false; self.formulas.len()]);
        while !atoms.is_empty() || !formulas.is_empty() {
            while let Some(id) = formulas.pop() {
                match self.formula(id) {
                    _ if std::mem::replace(&mut opened[id.index()], true) => {}
                    Formula::Within(terms, _) | Formula::Differs(terms, _) => {
                        atoms.extend(terms.iter().map(|t| t.0))
                    }
                    Formula::All(parts) | Formula::Any(parts) => formulas.extend(parts),
                }
            }
            while let Some(id) = atoms.pop() {
                match self.atom(id) {
                    _ if std::mem::replace(&mut seen[id.index()], true) => {}
                    Atom::Product(factors) => atoms.extend(factors),
                    Atom::Ite(..) if !conditions => {}
                    atom => {
                        atoms.extend(
                            atom.operands().iter().flat_map(|poly| &poly.terms).map(|term| term.0),
                        );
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
