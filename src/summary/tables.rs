//! What a thread learns when it loads from a table of which a precondition states a fact. Trusted.
//!
//! ```text
//! requires __bounded(t, 0, n) && __sorted(t);
//! x := t[i];                    0 <= x && x < n;    entry(i, x, 1)
//! ```
//!
//! `entry` has the origin [`Origin::Entry`], and says that the kernel reads this entry. The prover
//! relates each two of them that a query has.
//!
//! # Why it is sound
//!
//! A [fact](crate::ir::TableFact) is about the entries that are read, and each claim is made only
//! on the path of a load that gives the entry's first contents. So an index that no thread reads,
//! as the `i` of `i < n ? t[i] : 0` may be, gets no claim, and no execution is excluded by what
//! lies there. The length of a run is used whether or not it is read. One that neither the kernel nor
//! a precondition reads can be taken to be 0, which changes no execution and meets every law.

use super::execute::{Executor, State};
use super::{Claim, Origin, Uniformity};
use crate::ir::{FunctionId, ObjectId, Op, Property, Sort, StatedFact, TableFact, Term};

/// The facts of a kernel, each with its `entry`.
pub(super) type Tables = Vec<(StatedFact, FunctionId)>;

impl Executor<'_> {
    pub(super) fn find_tables(&mut self) -> Tables {
        let mut tables = Tables::new();
        for stated in self.kernel.table_facts().into_iter().filter(|it| it.fact.fits(self.kernel)) {
            let (origin, uniformity) = (Origin::Entry(stated.fact), Uniformity::Launch);
            tables.push((stated, self.summary.symbols.push(super::Symbol { origin, uniformity })));
        }
        tables
    }

    /// The thread has loaded `value` from the cell at the byte `at`.
    pub(super) fn learn_entry(&mut self, state: &State, object: ObjectId, at: Term, value: Term) {
        for (stated, entry) in self.tables.clone() {
            if stated.fact.table.object != object {
                continue;
            }
            let contents = self.summary.first_contents[object];
            let first = self.summary.terms.select(contents, &[at]);
            let first = self.summary.fixed_or_same(first);
            let is_first = self.summary.terms.eq(value, first);
            let applies = self.applies(state, stated, at, first);
            let claim = match stated.bounds {
                Some(bounds) => {
                    let [low, high] = bounds.map(|bound| self.evaluate(state, bound));
                    let terms = &mut self.summary.terms;
                    let number = terms.as_int(first, stated.fact.table.signed);
                    let sides = [terms.at_most(Op::Less, low, number), terms.less(number, high)];
                    terms.all(sides)
                }
                None => {
                    let length = self.run_length(stated.fact, at);
                    self.summary.terms.make(Op::Apply(entry), Sort::Bool, &[at, first, length])
                }
            };
            let guard = self.summary.terms.all([self.paths.guard(state.path), is_first, applies]);
            self.learn(guard, Claim::Holds(claim), self.summary.function_of(contents));
        }
    }

    /// The length of the run that starts at the entry at the byte `at`, or 1 if the fact has no runs.
    fn run_length(&mut self, fact: TableFact, at: Term) -> Term {
        let terms = &mut self.summary.terms;
        let Some(lengths) = fact.lengths else { return terms.int(1) };
        let mut there = at;
        if lengths.size != fact.table.size {
            let size = terms.int(fact.table.size);
            let index = terms.binary(Op::Div, at, size);
            there = terms.times(index, lengths.size);
        }
        let length = terms.select(self.summary.first_contents[lengths.object], &[there]);
        let length = self.summary.fixed_or_same(length);
        self.summary.terms.as_int(length, lengths.signed)
    }

    /// That the fact holds, and is about this entry.
    fn applies(&mut self, state: &State, stated: StatedFact, at: Term, value: Term) -> Term {
        let holds = self.evaluate(state, stated.term);
        let mut conditions = Vec::new();
        if !self.summary.preconditions.contains(&holds) {
            conditions.push(holds);
        }
        if stated.fact.property == Property::InjectiveOrNegative {
            let terms = &mut self.summary.terms;
            let (zero, number) = (terms.int(0), terms.as_int(value, stated.fact.table.signed));
            conditions.push(terms.at_most(Op::Less, zero, number));
        }
        if let Some(length) = stated.length {
            let length = self.evaluate(state, length);
            let terms = &mut self.summary.terms;
            let (start, end) = (terms.int(0), terms.times(length, stated.fact.table.size));
            conditions.extend([terms.at_most(Op::Less, start, at), terms.less(at, end)]);
        }
        self.summary.terms.all(conditions)
    }
}
