//! Writes a simplified case as a query again, for a stronger solver. Trusted.
//!
//! By now most wrap-around is gone and every atom has bounds, so this query is often much easier
//! than the one that we were given. Z3 is far better at integers than at wide multipliers, and the
//! other way round for bit operations. So a case with a `BitAnd` is written in bit-vectors just
//! wide enough that nothing wraps, and any other in integers.
//!
//! ```text
//! (a & b) == c,  with all three in 0..=255      is written in 9 bits, not in 32
//! ```
//!
//! # Why it is sound
//!
//! The query has the facts of the case and the ranges of their atoms, which follow from the case.
//! In bit-vectors, every value that is compared or is an atom's operand fits as a signed number, so
//! the operations agree with those on integers. If no width is enough, integers are used, and
//! `BitAnd` becomes an uninterpreted function, which only adds solutions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra::{Algebra, Atom, AtomId, Formula, FormulaId, Name, Poly};
use super::case::Case;
use super::interval::Interval;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term, eval};
use crate::solver::query::{Evaluator, Model, Query};

const MAX_WIDTH: u32 = 100;

/// A function of the raised query.
#[derive(PartialEq, Eq)]
enum Function {
    /// It stands for `BitAnd` on integers.
    BitAnd,
    Named(Name),
}

pub(super) struct Raised {
    pub query: Query,
    sort: Sort,
    /// By their ids in the query.
    functions: Vec<Function>,
    atoms: FxHashMap<AtomId, Term>,
    formulas: FxHashMap<FormulaId, Term>,
}

impl Raised {
    pub fn new(algebra: &mut Algebra, case: &Case) -> Raised {
        let atoms = case.atoms(algebra);
        let bitwise = atoms.iter().any(|&atom| matches!(algebra.atom(atom), Atom::BitAnd(..)));
        let sort = if bitwise { sufficient_sort(algebra, &atoms, &case.facts) } else { Sort::Int };
        let mut raised = Raised {
            query: Query::default(),
            sort,
            functions: vec![Function::BitAnd],
            atoms: FxHashMap::default(),
            formulas: FxHashMap::default(),
        };
        for atom in atoms {
            let term = raised.atom(algebra, atom);
            raised.atoms.insert(atom, term);
            let bounded = raised.within(term, algebra.atom_range(atom));
            raised.query.facts.push(bounded);
        }
        for &fact in &case.facts {
            let fact = raised.formula(algebra, fact);
            raised.query.facts.push(fact);
        }
        raised
    }

    /// The value of each application under a model of the query.
    pub fn choices(&self, algebra: &Algebra, model: Model) -> FxHashMap<AtomId, i128> {
        let mut evaluator = Evaluator::new(&self.query.terms, model);
        let mut choices = FxHashMap::default();
        for (&atom, &term) in &self.atoms {
            if algebra.is_application(atom)
                && let Some(value) = evaluator.value(term)
                && let Ok(value) = i128::try_from(eval::signed(&value, self.sort))
            {
                choices.insert(atom, value);
            }
        }
        choices
    }

    fn less(&self) -> Op {
        if self.sort == Sort::Int { Op::Less } else { Op::SignedLess }
    }

    fn within(&mut self, term: Term, range: Interval) -> Term {
        let (less, terms) = (self.less(), &mut self.query.terms);
        let [low, high] = [range.low, range.high].map(|end| terms.constant(self.sort, end));
        if range.width() == 0 {
            return terms.eq(term, low);
        }
        let sides = [
            range.has_low().then(|| terms.at_most(less, low, term)),
            range.has_high().then(|| terms.at_most(less, term, high)),
        ];
        terms.all(sides.into_iter().flatten())
    }

    fn poly(&mut self, poly: &Poly) -> Term {
        let terms = &mut self.query.terms;
        let mut sum = terms.constant(self.sort, poly.constant);
        for term in &poly.terms {
            let factor = terms.constant(self.sort, term.coefficient.abs());
            let product = terms.binary(Op::Mul, self.atoms[&term.atom], factor);
            sum = terms.binary(if term.coefficient < 0 { Op::Sub } else { Op::Add }, sum, product);
        }
        sum
    }

    fn formula(&mut self, algebra: &Algebra, id: FormulaId) -> Term {
        if let Some(&known) = self.formulas.get(&id) {
            return known;
        }
        let term = stacker::maybe_grow(1 << 16, 1 << 22, || match algebra.formula(id) {
            Formula::Within(terms, range) => {
                let sum = self.poly(&Poly::of(terms));
                self.within(sum, *range)
            }
            Formula::Differs(terms, value) => {
                let sum = self.poly(&Poly::of(terms));
                let equal = self.within(sum, Interval::point(*value));
                self.query.terms.not(equal)
            }
            formula @ (Formula::All(parts) | Formula::Any(parts)) => {
                let parts: Vec<Term> =
                    parts.iter().map(|&part| self.formula(algebra, part)).collect();
                if matches!(formula, Formula::All(_)) {
                    self.query.terms.all(parts)
                } else {
                    self.query.terms.any(parts)
                }
            }
        });
        self.formulas.insert(id, term);
        term
    }

    fn apply(&mut self, function: Function, arguments: &[Term]) -> Term {
        let known = self.functions.iter().position(|other| *other == function);
        let number = known.unwrap_or_else(|| {
            self.functions.push(function);
            self.functions.len() - 1
        });
        self.query.terms.make(Op::Apply(FunctionId::new(number)), self.sort, arguments)
    }

    /// The atoms below it have their terms already.
    fn atom(&mut self, algebra: &Algebra, id: AtomId) -> Term {
        let operands: Vec<Term> =
            algebra.atom(id).operands().into_iter().map(|poly| self.poly(poly)).collect();
        let (sort, terms) = (self.sort, &mut self.query.terms);
        match algebra.atom(id) {
            Atom::Ite(condition, ..) => {
                let condition = self.formula(algebra, *condition);
                self.query.terms.ite(condition, operands[0], operands[1])
            }
            Atom::Apply(symbol, _) => self.apply(Function::Named(symbol.name), &operands),
            Atom::Product(factors) => {
                let mut product = self.atoms[&factors[0]];
                for factor in &factors[1..] {
                    product = terms.binary(Op::Mul, product, self.atoms[factor]);
                }
                product
            }
            Atom::Div(..) => euclidean(terms, operands[0], operands[1]).quotient,
            Atom::Mod(..) => euclidean(terms, operands[0], operands[1]).remainder,
            Atom::BitAnd(..) if sort == Sort::Int => self.apply(Function::BitAnd, &operands),
            Atom::BitAnd(..) => terms.binary(Op::BitAnd, operands[0], operands[1]),
            Atom::Pow2(_) if sort == Sort::Int => terms.make(Op::Pow2, sort, &operands),
            Atom::Pow2(_) => {
                let [zero, one] = [0, 1].map(|value| terms.constant(sort, value));
                let is_negative = terms.binary(Op::SignedLess, operands[0], zero);
                let power = terms.binary(Op::Shl, one, operands[0]);
                terms.ite(is_negative, one, power)
            }
        }
    }
}

struct Divided {
    quotient: Term,
    remainder: Term,
}

/// In bit-vectors the divisor must be positive.
fn euclidean(terms: &mut Pool, a: Term, b: Term) -> Divided {
    let sort = terms.sort(a);
    if sort == Sort::Int {
        let quotient = terms.binary(Op::Div, a, b);
        return Divided { quotient, remainder: terms.binary(Op::Rem, a, b) };
    }
    // These round towards zero, which is one too high if the remainder comes out negative.
    let quotient = terms.binary(Op::SignedDiv, a, b);
    let remainder = terms.binary(Op::SignedRem, a, b);
    let zero = terms.constant(sort, 0);
    let is_negative = terms.binary(Op::SignedLess, remainder, zero);
    let (lower, larger) = (terms.offset(quotient, -1), terms.binary(Op::Add, remainder, b));
    Divided {
        quotient: terms.ite(is_negative, lower, quotient),
        remainder: terms.ite(is_negative, larger, remainder),
    }
}

/// Bit-vectors that hold every value in the case, or `Int` if there are none.
fn sufficient_sort(algebra: &mut Algebra, atoms: &[AtomId], facts: &[FormulaId]) -> Sort {
    let (mut all, mut formulas) = (Interval::point(0), facts.to_vec());
    for &id in atoms {
        all = all.hull(algebra.atom_range(id));
        let atom = algebra.atom(id).clone();
        match &atom {
            Atom::Div(_, divisor) | Atom::Mod(_, divisor) if algebra.range(divisor).low <= 0 => {
                return Sort::Int;
            }
            Atom::Ite(condition, ..) => formulas.push(*condition),
            _ => {}
        }
        for operand in atom.operands() {
            all = all.hull(algebra.range(operand));
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(id) = formulas.pop() {
        if !seen.insert(id) {
            continue;
        }
        let (terms, compared) = match algebra.formula(id).clone() {
            Formula::Within(terms, range) => (terms, range),
            Formula::Differs(terms, value) => (terms, Interval::point(value)),
            Formula::All(parts) | Formula::Any(parts) => {
                formulas.extend(parts);
                continue;
            }
        };
        all = all.hull(algebra.range(&Poly::of(&terms)));
        if compared.has_low() {
            all = all.hull(Interval::point(compared.low));
        }
        if compared.has_high() {
            all = all.hull(Interval::point(compared.high));
        }
    }
    // The bits of the largest magnitude, and one for the sign.
    let width = all.high.max(-all.low).max(1).ilog2() + 2;
    if width <= MAX_WIDTH { Sort::Bv(width) } else { Sort::Int }
}
