//! Writes a simplified case as a query again, for a stronger solver. Trusted: the query follows
//! from the case.
//!
//! Z3 is far better at integers than at wide multipliers, and the other way round for bit
//! operations. So a case with a `BitAnd` is written in bit-vectors just wide enough that nothing
//! wraps, and any other in integers.

use rustc_hash::FxHashMap;

use super::algebra::{Algebra, Atom, AtomId, Formula, FormulaId, Name, Poly};
use super::case::Case;
use super::interval::Interval;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term, eval};
use crate::solver::query::{Model, Query};

const MAX_WIDTH: u32 = 100;

pub(super) struct Raised {
    pub query: Query,
    sort: Sort,
    /// Each application's function in the query is numbered by this list.
    names: Vec<Name>,
    atoms: FxHashMap<AtomId, Term>,
    formulas: FxHashMap<FormulaId, Term>,
}

impl Raised {
    pub fn new(algebra: &mut Algebra, case: &Case) -> Raised {
        let atoms = algebra.atoms_below(&[], &case.facts, true);
        let bitwise = atoms.iter().any(|&atom| matches!(algebra.atom(atom), Atom::BitAnd(..)));
        let sort = if bitwise { sufficient_sort(algebra, &atoms, &case.facts) } else { Sort::Int };
        let (query, names) = (Query::default(), Vec::new());
        let mut raised = Raised {
            query,
            sort,
            names,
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
        let mut evaluator = crate::solver::query::Evaluator::new(&self.query.terms, model);
        let applications =
            self.atoms.iter().filter(|(atom, _)| matches!(algebra.atom(**atom), Atom::Apply(..)));
        let value = |(&atom, &term)| {
            Some((atom, i128::try_from(eval::signed(&evaluator.value(term)?, self.sort)).ok()?))
        };
        applications.filter_map(value).collect()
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
        let start = terms.constant(self.sort, poly.constant);
        poly.terms.iter().fold(start, |sum, (atom, coefficient)| {
            let factor = terms.constant(self.sort, coefficient.abs());
            let term = terms.binary(Op::Mul, self.atoms[atom], factor);
            terms.binary(if *coefficient < 0 { Op::Sub } else { Op::Add }, sum, term)
        })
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

    fn atom(&mut self, algebra: &Algebra, id: AtomId) -> Term {
        let operands: Vec<Term> =
            algebra.atom(id).operands().into_iter().map(|poly| self.poly(poly)).collect();
        let condition = if let Atom::Ite(condition, ..) = algebra.atom(id) {
            Some(self.formula(algebra, *condition))
        } else {
            None
        };
        let (sort, terms) = (self.sort, &mut self.query.terms);
        match (algebra.atom(id), condition) {
            (_, Some(condition)) => terms.ite(condition, operands[0], operands[1]),
            (Atom::Apply(symbol, _), _) => {
                let number =
                    self.names.iter().position(|&name| name == symbol.name).unwrap_or_else(|| {
                        self.names.push(symbol.name);
                        self.names.len() - 1
                    });
                terms.make(Op::Apply(FunctionId::new(1 + number)), sort, &operands)
            }
            (Atom::Product(factors), _) => {
                factors[1..].iter().fold(self.atoms[&factors[0]], |product, f| {
                    terms.binary(Op::Mul, product, self.atoms[f])
                })
            }
            (Atom::Div(..), _) => euclidean(terms, operands[0], operands[1]).0,
            (Atom::Mod(..), _) => euclidean(terms, operands[0], operands[1]).1,
            (Atom::BitAnd(..), _) if sort == Sort::Int => {
                terms.make(Op::Apply(FunctionId::new(0)), sort, &operands)
            }
            (Atom::BitAnd(..), _) => terms.binary(Op::BitAnd, operands[0], operands[1]),
            _ if sort == Sort::Int => terms.make(Op::Pow2, sort, &operands),
            _ => {
                let [zero, one] = [0, 1].map(|value| terms.constant(sort, value));
                let (negative, power) = (
                    terms.binary(Op::SignedLess, operands[0], zero),
                    terms.binary(Op::Shl, one, operands[0]),
                );
                terms.ite(negative, one, power)
            }
        }
    }
}

/// The quotient and the remainder. In bit-vectors the divisor is positive.
fn euclidean(terms: &mut Pool, a: Term, b: Term) -> (Term, Term) {
    let sort = terms.sort(a);
    if sort == Sort::Int {
        return (terms.binary(Op::Div, a, b), terms.binary(Op::Rem, a, b));
    }
    let (quotient, remainder) =
        (terms.binary(Op::SignedDiv, a, b), terms.binary(Op::SignedRem, a, b));
    let zero = terms.constant(sort, 0);
    let negative = terms.binary(Op::SignedLess, remainder, zero);
    let (lower, larger) = (terms.offset(quotient, -1), terms.binary(Op::Add, remainder, b));
    (terms.ite(negative, lower, quotient), terms.ite(negative, larger, remainder))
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
        all =
            atom.operands().into_iter().fold(all, |all, operand| all.hull(algebra.range(operand)));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(id) = formulas.pop() {
        let (terms, ends) = match algebra.formula(id).clone() {
            _ if !seen.insert(id) => continue,
            Formula::Within(terms, range) => (
                terms,
                [range.has_low().then_some(range.low), range.has_high().then_some(range.high)],
            ),
            Formula::Differs(terms, value) => (terms, [Some(value), None]),
            Formula::All(parts) | Formula::Any(parts) => {
                formulas.extend(parts);
                continue;
            }
        };
        all = ends
            .into_iter()
            .flatten()
            .fold(all.hull(algebra.range(&Poly::of(&terms))), |all, end| {
                all.hull(Interval::point(end))
            });
    }
    let width = all.high.max(-all.low).max(1).ilog2() + 2;
    if width <= MAX_WIDTH { Sort::Bv(width) } else { Sort::Int }
}
