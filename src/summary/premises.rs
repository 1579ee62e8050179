//! The preconditions, and the constants that they fix.

use rustc_hash::FxHashMap;

use super::execute::{Executor, State};
use super::{Origin, Uniformity};
use crate::ir::{Op, Sort, Term, Threads};

impl Executor<'_> {
    pub(super) fn assume_launch(&mut self, state: &mut State) {
        let kernel = self.kernel;
        let given: Vec<Term> = kernel
            .preconditions
            .iter()
            .map(|clause| self.evaluate(state, clause.condition))
            .collect();
        self.require(state, given);
        let Threads::Grid(grid) = &kernel.threads else { return };
        let mut bounds = std::mem::take(&mut self.summary.preconditions);
        for (&id, &size) in grid
            .local_id
            .iter()
            .zip(&grid.group_size)
            .chain(grid.group_id.iter().zip(&grid.num_groups))
        {
            let [id, size] =
                [id, size].map(|f| self.summary.constant(f, kernel.functions[f].result));
            let terms = &mut self.summary.terms;
            if terms.is(size, 1) {
                self.summary.fixed.insert(id, terms.constant(terms.sort(id), 0));
            }
            bounds.push(terms.less(id, size));
        }
        self.require(state, bounds);
    }

    /// Whether a term depends on nothing but the state in which the kernel starts.
    pub(super) fn is_initial(&self, term: Term) -> bool {
        !self.summary.terms.mentions(term, |op| match op {
            Op::Apply(function) => {
                !matches!(self.summary.symbols[function].origin, Origin::Given | Origin::Initial(_))
            }
            _ => false,
        })
    }

    /// Adds preconditions. Each constant that they fix is replaced from here on.
    pub(super) fn require(&mut self, state: &mut State, mut conditions: Vec<Term>) {
        let before = self.summary.fixed.len();
        let mut replacements = FxHashMap::default();
        for round in 0..8 {
            let known = self.summary.fixed.len();
            replacements = self.summary.fixed.iter().map(|(&term, &value)| (term, value)).collect();
            let terms = &mut self.summary.terms;
            conditions
                .iter_mut()
                .for_each(|condition| *condition = terms.substitute(*condition, &mut replacements));
            conditions =
                conditions.iter().flat_map(|&condition| terms.conjuncts(condition)).collect();
            for &condition in conditions.iter().filter(|_| round < 7) {
                if let Some((term, value)) = self.fixes(condition) {
                    self.summary.fixed.entry(term).or_insert(value);
                }
            }
            if self.summary.fixed.len() == known {
                break;
            }
        }
        if self.summary.fixed.len() > before {
            let stale = state.terms_mut().chain(&mut self.summary.preconditions);
            stale.for_each(|term| *term = self.summary.terms.substitute(*term, &mut replacements));
        }
        self.summary.preconditions.extend(conditions);
    }

    /// The constant or the cell that a condition gives a value, and that value.
    fn fixes(&mut self, condition: Term) -> Option<(Term, Term)> {
        let terms = &mut self.summary.terms;
        let (term, value) = match (terms.op(condition), terms.operands(condition)) {
            (Op::Eq, &[term, value]) if terms.value(value).is_some() => (term, value),
            (Op::Not, &[term]) => (term, terms.bool(false)),
            _ => (condition, terms.bool(true)),
        };
        let whole = terms
            .parts(term, Op::Select)
            .filter(|[_, at]| terms.value(*at).is_some())
            .map_or(term, |[map, _]| map);
        let simple =
            terms.operands(whole).is_empty() && !matches!(terms.sort(term), Sort::Opaque(_));
        let symbol = self.summary.symbols[self.summary.function_of(whole)?];
        (simple && symbol.uniformity == Uniformity::Launch).then_some((term, value))
    }
}
