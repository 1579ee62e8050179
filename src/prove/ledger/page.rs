//! One worker's part of a ledger: every way in which a condition can be settled. Trusted.

use rustc_hash::FxHashSet;

use super::Selection;
use crate::base::budget::Effort;
use crate::ir::Term;
use crate::prove::Fault;
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Built, Facts};
use crate::prove::encode::conditions::{Values, encode, may_be_benign};
use crate::prove::encode::hull;
use crate::prove::obligations::classes::PairBlock;
use crate::prove::obligations::protocol::Hazard;
use crate::prove::obligations::{Relation, Vc};
use crate::prove::transcript::Solved;
use crate::solver::portfolio::{Count, Decided};
use crate::solver::query::Answer;

pub(in crate::prove) struct Page<'a> {
    context: &'a ProofContext<'a>,
    selection: Selection<'a>,
    holes: &'a [Term],
    entries: Entries,
    open_faults: FxHashSet<Fault>,
    /// Those on the earlier pages of its set of accesses.
    pub(super) earlier_failures: usize,
}

#[derive(Default)]
pub(super) struct Entries {
    /// How many conditions were proved, could not be races, or were not selected.
    pub settled: usize,
    pub open: Vec<OpenEntry>,
    /// The queries that proved nothing, by their weight.
    pub failures: usize,
}

pub(super) struct OpenEntry {
    pub condition: Vc,
    pub is_satisfiable: bool,
}

impl<'a> Page<'a> {
    pub(super) fn new(
        context: &'a ProofContext<'a>,
        selection: Selection<'a>,
        holes: &'a [Term],
    ) -> Self {
        let (entries, open_faults) = (Entries::default(), FxHashSet::default());
        Page { context, selection, holes, entries, open_faults, earlier_failures: 0 }
    }

    pub fn failures(&self) -> usize {
        self.earlier_failures + self.entries.failures
    }

    pub(super) fn into_entries(self) -> Entries {
        self.entries
    }

    /// Settles a block that holds no race or no selected one. Any other block comes back.
    ///
    /// Conditions about ghosts belong to every selection, since the summary relies on them.
    pub fn screen<'b>(&mut self, block: PairBlock<'b>) -> Option<PairBlock<'b>> {
        let summary = self.context.summary;
        let is_selected = || match self.selection {
            Selection::Everything => true,
            Selection::Only(test) => {
                block.is_about_a_ghost(summary) || block.has_fault(summary, test)
            }
        };
        if block.conflicts(summary) && is_selected() {
            return Some(block);
        }
        self.entries.settled += block.pairs();
        None
    }

    /// Settles a block if the hulls of its two runs cannot meet. Any other block comes back.
    pub fn attempt_hulls<'b>(&mut self, block: PairBlock<'b>) -> Option<PairBlock<'b>> {
        let (context, portfolio) = (self.context, self.context.portfolio);
        let built = hull::encode(context, self.holes, &block);
        let effort = Effort::Quick;
        let decided = decide(context, &built, effort, false);
        context.transcript.hulls(
            context,
            &block,
            Solved { built: &built, effort, decided: &decided },
        );
        if !matches!(decided.answer, Answer::Unsat) {
            self.entries.failures += weight_of_failure(&decided.answer);
            return Some(block);
        }
        portfolio.count(Count::PairsInHulls, block.pairs());
        self.entries.settled += block.pairs();
        None
    }

    /// Proves a block of one pair with a quick query, or enters it as open.
    pub fn attempt_pair(&mut self, block: PairBlock) {
        self.attempt(block.into_condition(self.context.summary));
    }

    /// Enters a block of one pair as open, with no query.
    pub fn defer_pair(&mut self, block: PairBlock) {
        let condition = block.into_condition(self.context.summary);
        self.enter(OpenEntry { condition, is_satisfiable: false });
    }

    /// Whether a block holds a selected fault that is not open on this page.
    pub fn has_new_fault(&self, block: &PairBlock) -> bool {
        let is_about_a_ghost = block.is_about_a_ghost(self.context.summary);
        block.has_fault(self.context.summary, |fault| {
            (is_about_a_ghost || self.selection.contains(fault))
                && !self.open_faults.contains(fault)
        })
    }

    pub(super) fn attempt_single(&mut self, condition: Vc) {
        if self.selection.contains(&condition.fault(self.context.summary)) {
            self.attempt(condition);
        } else {
            self.entries.settled += 1;
        }
    }

    fn attempt(&mut self, condition: Vc) {
        let answer = attempt(self.context, &condition, Effort::Quick);
        self.entries.failures += weight_of_failure(&answer);
        match answer {
            Answer::Unsat => self.entries.settled += 1,
            Answer::Sat(_) => self.enter(OpenEntry { condition, is_satisfiable: true }),
            Answer::Unknown => self.enter(OpenEntry { condition, is_satisfiable: false }),
        }
    }

    fn enter(&mut self, entry: OpenEntry) {
        self.open_faults.insert(entry.condition.fault(self.context.summary));
        self.entries.open.push(entry);
    }
}

/// A query that is not decided has used up its whole budget.
fn weight_of_failure(answer: &Answer) -> usize {
    match answer {
        Answer::Unsat => 0,
        Answer::Sat(_) => 1,
        Answer::Unknown => 3,
    }
}

/// Some facts have products, as the clocks of nested loops do. Those seldom matter, so they are
/// left out at first.
fn decide(context: &ProofContext, built: &Built, effort: Effort, keeps_order: bool) -> Decided {
    let query = &built.query;
    if let Some(lean) = &built.lean {
        let decided = context.portfolio.decide(lean, effort.min(Effort::Proof));
        if matches!(decided.answer, Answer::Unsat) {
            return decided;
        }
    }
    if context.has_nested_clocks
        && let Some(linear) = query.without_products(keeps_order)
        && let decided @ Decided { answer: Answer::Unsat, .. } =
            context.portfolio.decide(&linear, effort)
    {
        return decided;
    }
    context.portfolio.decide(query, effort)
}

/// Puts a condition to the solvers. `Unsat` means that it holds.
///
/// The values of two accesses are looked at only if the two cannot be kept apart.
pub(super) fn attempt(context: &ProofContext, condition: &Vc, effort: Effort) -> Answer {
    if context.portfolio.deadline.check().is_err() {
        return Answer::Unknown;
    }
    let ask = |values, facts| {
        let built = &encode(context, condition, values, facts).built;
        let is_stuck = matches!(condition, Vc::Protocol { hazard: Hazard::Stuck, .. });
        let decided = decide(context, built, effort, is_stuck);
        let solved = Solved { built, effort, decided: &decided };
        context.transcript.condition(context, condition, values, solved);
        decided
    };
    let has_relays = !context.summary.plan.rings.is_empty()
        && match condition {
            Vc::Race { relation, .. } => *relation != Relation::OtherGroups,
            Vc::Protocol { hazard, .. } => *hazard != Hazard::Stuck,
            _ => false,
        };
    if has_relays && matches!(ask(Values::Ignored, Facts::Near).answer, Answer::Unsat) {
        return Answer::Unsat;
    }
    let mut decided = ask(Values::Ignored, Facts::Relevant);
    if let Vc::Race { members, .. } = condition {
        if !matches!(decided.answer, Answer::Unsat) && may_be_benign(context, members) {
            decided = ask(Values::Differ, Facts::Relevant);
        }
        if let Decided { answer: Answer::Unsat, used_z3 } = decided {
            let count = if used_z3 { Count::PairsByZ3 } else { Count::PairsByArithmetic };
            context.portfolio.count(count, 1);
        }
    }
    decided.answer
}
