//! The preconditions, and the constants that they fix. Trusted.
//!
//! A precondition such as `width == 16` is worth more as a substitution than as a fact. With the
//! number in place, `y * width + x` is linear and a loop up to `width` can be unrolled.
//!
//! ```text
//! requires width == 16 && size == width * 2 && tid < size;
//!
//! round 1    width is 16, which leaves    size == 32 && tid < size
//! round 2    size is 32, which leaves     tid < 32
//! ```
//!
//! # Why it is sound
//!
//! The preconditions hold for every thread, so the constant does have that value. Each condition is
//! rewritten rather than dropped: `width == 16` becomes `true`, but a second `width == 8` becomes
//! `false`, so a contradiction still shows. Only symbols that are the same for the whole launch are
//! replaced. The one exception is an id in a dimension of size 1, which can only be 0.

use rustc_hash::FxHashMap;

use super::execute::{Executor, State};
use super::{Filled, Origin, Uniformity};
use crate::ir::{Fill, FillSize, Op, Sort, Term, Threads};

/// How long a chain of constants that fix each other is followed.
const MAX_ROUNDS: usize = 8;

/// A constant, or a cell of an object's first contents, with the value that it must have.
struct Fixed {
    term: Term,
    value: Term,
}

impl Executor<'_> {
    /// Adds the kernel's preconditions, and that each id is below its size.
    pub(super) fn assume_launch(&mut self, state: &mut State) {
        let kernel = self.kernel;
        let clauses = kernel.preconditions.iter().map(|clause| clause.condition);
        let mut given: Vec<Term> = clauses.flat_map(|it| kernel.terms.conjuncts(it)).collect();
        for view in &kernel.views {
            if given.contains(&view.has_no_overlap) {
                given.retain(|&condition| condition != view.has_no_overlap);
                let view = view.map(|term| self.evaluate(state, term));
                self.summary.views.push(view);
            }
        }
        let given = given.into_iter().map(|condition| self.evaluate(state, condition)).collect();
        self.require(state, given);
        let Threads::Grid(grid) = &kernel.threads else { return };
        // An id may be fixed now, so the conditions so far are rewritten along with the bounds.
        let mut conditions = std::mem::take(&mut self.summary.preconditions);
        let within_group = grid.local_id.iter().zip(&grid.group_size);
        let within_grid = grid.group_id.iter().zip(&grid.num_groups);
        for (&id, &size) in within_group.chain(within_grid) {
            let [id, size] =
                [id, size].map(|f| self.summary.constant(f, kernel.functions[f].result));
            let terms = &mut self.summary.terms;
            if terms.is(size, 1) {
                self.summary.fixed.insert(id, terms.constant(terms.sort(id), 0));
            }
            conditions.push(terms.less(id, size));
        }
        self.require(state, conditions);
        self.assume_fills();
    }

    fn assume_fills(&mut self) {
        let (kernel, summary) = (self.kernel, &mut self.summary);
        for (id, object) in kernel.objects.iter() {
            let Some(Fill { cell, size }) = &object.fill else { continue };
            let size = match *size {
                FillSize::Bytes(bytes) => summary.terms.int(bytes),
                FillSize::Constant(bytes) => {
                    let bytes = summary.constant(bytes, kernel.functions[bytes].result);
                    summary.terms.as_unsigned(bytes)
                }
            };
            let cell = summary.terms.constant(object.sort.cell(), cell.clone());
            let last = summary.terms.offset(size, -i64::from(object.stride));
            summary.fills.insert(id, Filled { cell, last });
        }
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
        for round in 1..=MAX_ROUNDS {
            let known = self.summary.fixed.len();
            replacements = self.summary.fixed.iter().map(|(&term, &value)| (term, value)).collect();
            let terms = &mut self.summary.terms;
            for condition in &mut conditions {
                *condition = terms.substitute(*condition, &mut replacements);
            }
            conditions =
                conditions.iter().flat_map(|&condition| terms.conjuncts(condition)).collect();
            // The last round fixes nothing, since no round would follow to substitute it.
            if round < MAX_ROUNDS {
                for &condition in &conditions {
                    if let Some(Fixed { term, value }) = self.fixed_by(condition) {
                        self.summary.fixed.entry(term).or_insert(value);
                    }
                }
            }
            if self.summary.fixed.len() == known {
                break;
            }
        }
        if self.summary.fixed.len() > before {
            for term in state.terms_mut().chain(&mut self.summary.preconditions) {
                *term = self.summary.terms.substitute(*term, &mut replacements);
            }
        }
        self.summary.preconditions.extend(conditions);
    }

    /// Reads `c == 16`, `table[3] == 16`, `flag` and `!flag`.
    fn fixed_by(&mut self, condition: Term) -> Option<Fixed> {
        let terms = &mut self.summary.terms;
        let (term, value) = match (terms.op(condition), terms.operands(condition)) {
            (Op::Eq, &[term, value]) if terms.value(value).is_some() => (term, value),
            (Op::Not, &[term]) => (term, terms.bool(false)),
            _ => (condition, terms.bool(true)),
        };
        let symbol = match terms.parts(term, Op::Select) {
            Some([map, index]) if terms.value(index).is_some() => map,
            _ => term,
        };
        // The constants of an uninterpreted type are left to the solver.
        if !terms.operands(symbol).is_empty() || matches!(terms.sort(term), Sort::Opaque(_)) {
            return None;
        }
        let uniformity = self.summary.symbols[self.summary.function_of(symbol)?].uniformity;
        (uniformity == Uniformity::Launch).then_some(Fixed { term, value })
    }
}
