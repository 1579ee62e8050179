//! Tries a solution of the linear relaxation on the real facts. Not trusted: it can lead to `Sat`
//! or to a split, but never to `Unsat`.
//!
//! The relaxation gives each atom a value of its own, so it may choose `x = 2`, `y = 3` and
//! `x * y = 0`. Here only the values of variables and applications are kept, and all other atoms
//! are computed from them. Applications of one function to equal arguments all get the value of the
//! first.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::algebra::{
    Algebra, Atom, AtomId, Connective, Formula, FormulaId, MAX_EXPONENT, Name, Poly, Symbol,
};
use super::interval::LIMIT;
use crate::ir::eval;
use crate::solver::query::Model;

#[derive(PartialEq, Eq, Hash)]
struct Call {
    symbol: Symbol,
    arguments: Vec<i128>,
}

struct Outcome {
    /// The first application that was found to make this call.
    first: AtomId,
    value: i128,
}

pub(super) struct Candidate {
    /// What the relaxation chose. Only the choices for applications are kept to; the rest is
    /// computed.
    pub chosen: FxHashMap<AtomId, i128>,
    functions: IndexMap<Call, Outcome, FxBuildHasher>,
    atoms: FxHashMap<AtomId, Option<i128>>,
    formulas: FxHashMap<FormulaId, Option<bool>>,
}

impl Candidate {
    pub fn new(algebra: &mut Algebra, chosen: FxHashMap<AtomId, i128>) -> Candidate {
        let mut constrained: Vec<AtomId> = chosen.keys().copied().collect();
        constrained.retain(|&atom| algebra.is_application(atom));
        constrained.sort_unstable();
        let mut candidate = Candidate {
            chosen,
            functions: IndexMap::default(),
            atoms: FxHashMap::default(),
            formulas: FxHashMap::default(),
        };
        for atom in constrained {
            candidate.atom(algebra, atom);
        }
        candidate
    }

    /// `None` if it divides by zero or grows too large.
    fn poly(&mut self, algebra: &mut Algebra, poly: &Poly) -> Option<i128> {
        let mut sum = poly.constant;
        for term in &poly.terms {
            sum = sum.checked_add(self.atom(algebra, term.atom)?.checked_mul(term.coefficient)?)?;
        }
        (sum.unsigned_abs() < LIMIT as u128 / 4).then_some(sum)
    }

    /// The sum of a polynomial's terms, with the values that the relaxation chose for them.
    pub fn chosen_sum(&self, poly: &Poly) -> Option<i128> {
        let mut sum = 0;
        for term in &poly.terms {
            sum += self.chosen.get(&term.atom)?.checked_mul(term.coefficient)?;
        }
        Some(sum)
    }

    pub fn atom(&mut self, algebra: &mut Algebra, id: AtomId) -> Option<i128> {
        if let Some(&known) = self.atoms.get(&id) {
            return known;
        }
        let value = stacker::maybe_grow(1 << 16, 1 << 22, || self.compute(algebra, id));
        self.atoms.insert(id, value);
        value
    }

    fn call(&mut self, algebra: &mut Algebra, symbol: Symbol, arguments: &[Poly]) -> Option<Call> {
        let values = arguments.iter().map(|argument| self.poly(algebra, argument));
        Some(Call { symbol, arguments: values.collect::<Option<_>>()? })
    }

    /// The application that gave the function its value at these arguments.
    pub fn first_application(
        &mut self,
        algebra: &mut Algebra,
        symbol: Symbol,
        arguments: &[Poly],
    ) -> Option<AtomId> {
        let call = self.call(algebra, symbol, arguments)?;
        Some(self.functions.get(&call)?.first)
    }

    fn compute(&mut self, algebra: &mut Algebra, id: AtomId) -> Option<i128> {
        match algebra.atom(id).clone() {
            Atom::Apply(symbol, arguments) => {
                let call = self.call(algebra, symbol, &arguments)?;
                let value = if let Some(replacement) = algebra.context.solved.get(&id).cloned() {
                    self.poly(algebra, &replacement)?
                } else if let Some(&chosen) = self.chosen.get(&id) {
                    chosen
                } else {
                    algebra.atom_range(id).smallest()
                };
                Some(self.functions.entry(call).or_insert(Outcome { first: id, value }).value)
            }
            Atom::Product(factors) => {
                factors.iter().try_fold(1, |p: i128, &f| p.checked_mul(self.atom(algebra, f)?))
            }
            Atom::Div(a, b) => self.poly(algebra, &a)?.checked_div_euclid(self.poly(algebra, &b)?),
            Atom::Mod(a, b) => self.poly(algebra, &a)?.checked_rem_euclid(self.poly(algebra, &b)?),
            Atom::Ite(condition, a, b) => {
                let side = if self.holds(algebra, condition)? { a } else { b };
                self.poly(algebra, &side)
            }
            Atom::BitAnd(a, b) => Some(self.poly(algebra, &a)? & self.poly(algebra, &b)?),
            Atom::Pow2(exponent) => {
                self.poly(algebra, &exponent).filter(|&e| e <= MAX_EXPONENT).map(|e| 1 << e.max(0))
            }
        }
    }

    pub fn holds(&mut self, algebra: &mut Algebra, id: FormulaId) -> Option<bool> {
        if let Some(&known) = self.formulas.get(&id) {
            return known;
        }
        let value = stacker::maybe_grow(1 << 16, 1 << 22, || match algebra.formula(id).clone() {
            Formula::Within(terms, range) => {
                Some(range.contains(self.poly(algebra, &Poly::of(&terms))?))
            }
            Formula::Differs(terms, value) => Some(self.poly(algebra, &Poly::of(&terms))? != value),
            Formula::All(parts) | Formula::Any(parts) => {
                // One part with this value decides the whole, even if others have none.
                let decisive = algebra.formula(id).connective() == Connective::Any;
                let values: Vec<Option<bool>> =
                    parts.iter().map(|&part| self.holds(algebra, part)).collect();
                if values.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    (!values.contains(&None)).then_some(!decisive)
                }
            }
        });
        self.formulas.insert(id, value);
        value
    }

    /// The values of the query's functions, those that the context fixed or replaced included.
    pub fn into_model(mut self, algebra: &mut Algebra) -> Model {
        let context = &algebra.context;
        let mut variables: Vec<AtomId> =
            context.bounds.keys().chain(context.solved.keys()).copied().collect();
        variables.retain(|&atom| algebra.is_variable(atom));
        variables.sort_unstable();
        for atom in variables {
            self.atom(algebra, atom);
        }
        let mut model = Model::default();
        for (Call { symbol, arguments }, Outcome { value, .. }) in self.functions {
            if let Name::Function(function) = symbol.name {
                let arguments = arguments.into_iter().map(IBig::from).collect();
                model.0.insert((function, arguments), eval::wrap(value.into(), symbol.sort));
            }
        }
        model
    }
}
