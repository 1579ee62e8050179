//! Tries a solution of the linear relaxation on the real facts.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::algebra::{Algebra, Atom, AtomId, Formula, FormulaId, Name, Poly, Symbol};
use super::interval::LIMIT;
use super::rewrite::MAX_EXPONENT;
use crate::ir::eval;
use crate::solver::query::Model;

pub(super) struct Trial {
    /// What the relaxation chose. Only the choices for applications are kept to; the rest is
    /// computed.
    pub chosen: FxHashMap<AtomId, i128>,
    /// For each function and arguments, the first application that has them, and its value.
    pub table: IndexMap<(Symbol, Vec<i128>), (AtomId, i128), FxBuildHasher>,
    atoms: FxHashMap<AtomId, Option<i128>>,
    formulas: FxHashMap<FormulaId, Option<bool>>,
}

impl Trial {
    pub fn new(algebra: &mut Algebra, chosen: FxHashMap<AtomId, i128>) -> Trial {
        let mut constrained: Vec<AtomId> = chosen.keys().copied().collect();
        constrained.retain(|&atom| matches!(algebra.atom(atom), Atom::Apply(..)));
        constrained.sort_unstable();
        let mut trial = Trial {
            chosen,
            table: IndexMap::default(),
            atoms: FxHashMap::default(),
            formulas: FxHashMap::default(),
        };
        for atom in constrained {
            trial.atom(algebra, atom);
        }
        trial
    }

    /// `None` if it divides by zero or grows too large.
    pub fn poly(&mut self, algebra: &mut Algebra, poly: &Poly) -> Option<i128> {
        let add = |sum: i128, &(atom, a): &(AtomId, i128)| {
            sum.checked_add(self.atom(algebra, atom)?.checked_mul(a)?)
        };
        poly.terms
            .iter()
            .try_fold(poly.constant, add)
            .filter(|value| value.unsigned_abs() < LIMIT as u128 / 4)
    }

    pub fn atom(&mut self, algebra: &mut Algebra, id: AtomId) -> Option<i128> {
        if let Some(&known) = self.atoms.get(&id) {
            return known;
        }
        let value = stacker::maybe_grow(1 << 16, 1 << 22, || self.compute(algebra, id));
        self.atoms.insert(id, value);
        value
    }

    pub fn arguments(&mut self, algebra: &mut Algebra, arguments: &[Poly]) -> Option<Vec<i128>> {
        arguments.iter().map(|argument| self.poly(algebra, argument)).collect()
    }

    fn compute(&mut self, algebra: &mut Algebra, id: AtomId) -> Option<i128> {
        match algebra.atom(id).clone() {
            Atom::Apply(symbol, arguments) => {
                let key = (symbol, self.arguments(algebra, &arguments)?);
                let replacement =
                    algebra.context.solved.iter().find(|solved| solved.0 == id).cloned();
                let value = match replacement {
                    Some((_, poly)) => self.poly(algebra, &poly)?,
                    None => self
                        .chosen
                        .get(&id)
                        .copied()
                        .unwrap_or_else(|| algebra.atom_range(id).smallest()),
                };
                Some(self.table.entry(key).or_insert((id, value)).1)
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
                let all = matches!(algebra.formula(id), Formula::All(_));
                let values: Vec<Option<bool>> =
                    parts.iter().map(|&part| self.holds(algebra, part)).collect();
                if values.contains(&Some(!all)) {
                    Some(!all)
                } else {
                    (!values.contains(&None)).then_some(all)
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
            context.bounds.keys().chain(context.solved.iter().map(|s| &s.0)).copied().collect();
        variables.retain(|&atom| algebra.is_variable(atom));
        variables.sort_unstable();
        for atom in variables {
            self.atom(algebra, atom);
        }
        let entries = self.table.into_iter().filter_map(|((symbol, arguments), (_, value))| {
            let Name::Function(function) = symbol.name else { return None };
            Some((
                (function, arguments.into_iter().map(IBig::from).collect()),
                eval::wrap(value.into(), symbol.sort),
            ))
        });
        Model(entries.collect())
    }
}
