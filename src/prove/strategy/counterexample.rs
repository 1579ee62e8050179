//! A short proof of some faults that stops at the first counterexample, for callers that try many
//! variants of one kernel. Not trusted.

use std::fmt;

use rustc_hash::FxHashSet;

use super::scenarios::{self, Manner};
use super::{Prover, has_solution, is_exact};
use crate::base::budget::Effort;
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::ir::Kernel;
use crate::ir::cfg::Cfg;
use crate::ir::scenario::Scenario;
use crate::prove::Fault;
use crate::prove::context::Problem;
use crate::prove::encode::builder::Facts;
use crate::prove::ledger::{Ledger, Selection};
use crate::summary::{Precision, Unroll};

pub(crate) enum Decision {
    /// The faults are ruled out, though perhaps only because no thread meets the preconditions.
    Absent {
        /// What that took.
        effort: Effort,
    },
    /// One of the faults may happen like this.
    Possible {
        scenario: Scenario,
    },
    Undecided,
}

/// What the caller wants to know, and the most effort that a query gets.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Wanted {
    /// Only whether the faults are absent.
    Proof(Effort),
    Counterexample(Effort),
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Decision::Absent { .. } => "absent",
            Decision::Possible { .. } => "possible",
            Decision::Undecided => "undecided",
        })
    }
}

/// Adds the work that it does, which does not depend on the
/// machine, to `work`.
pub(crate) fn find_counterexample(
    kernel: &Kernel,
    cfg: &Cfg,
    checks: &Checks,
    selection: Selection,
    wanted: Wanted,
    deadline: &Deadline,
    work: &mut u64,
) -> Result<Decision, TimedOut> {
    let problem = Problem::new(kernel, cfg, checks, None, deadline);
    let start = deadline.work();
    let decision = Prover { patience: Some(3), ..Prover::new(&problem) }
        .find_counterexample(selection, wanted);
    *work += deadline.work() - start;
    deadline.check().and(decision)
}

impl Prover<'_> {
    fn find_counterexample(
        &mut self,
        selection: Selection,
        wanted: Wanted,
    ) -> Result<Decision, TimedOut> {
        let precision = Precision { trust_ghosts: false, ..Precision::FIRST };
        let mut ledger = self.quick_ledger(precision, selection)?;
        if !ledger.summary().can_unroll_more || is_exact(&ledger) {
            return Ok(self.decide(&mut ledger, wanted));
        }
        // The first ledger is complete, so it has ruled out all but these.
        let left: FxHashSet<Fault> = ledger.open().keys().copied().collect();
        let is_left = |fault: &Fault| left.contains(fault);
        let precision = Precision { unroll: Unroll::Constant, ..precision };
        let mut unrolled = self.quick_ledger(precision, Selection::Only(&is_left))?;
        Ok(self.decide(&mut unrolled, wanted))
    }

    fn decide(&self, ledger: &mut Ledger, wanted: Wanted) -> Decision {
        let (Wanted::Proof(most) | Wanted::Counterexample(most)) = wanted;
        let mut needed = Effort::Quick;
        for effort in [most.clamp(Effort::Proof, Effort::Arithmetic), Effort::Brief]
            .into_iter()
            .filter(|&it| it <= most)
        {
            // One fault that stays open settles the matter.
            while let Some(&first) = ledger.open().keys().next()
                && !has_solution(ledger)
            {
                needed = effort;
                ledger.close(effort, Selection::Only(&|fault| *fault == first));
                if ledger.open().contains_key(&first) {
                    break;
                }
            }
        }
        if ledger.has_ruled_out_its_selection() {
            return Decision::Absent { effort: needed };
        }
        if let Wanted::Proof(_) = wanted {
            return Decision::Undecided;
        }
        let context = ledger.context();
        // A layout makes the whole query far harder, and says nothing of the other constants.
        let facts = if context.summary.views.is_empty() { Facts::All } else { Facts::Relevant };
        let manner = Manner { most, facts, is_small: false };
        let satisfiable = ledger.open().values().filter(|open| open.is_satisfiable);
        let conditions = satisfiable.map(|open| &open.conditions[0]);
        let found = conditions.take(2).find_map(|it| scenarios::find(&context, it, manner));
        let Some(scenario) = found else { return Decision::Undecided };
        Decision::Possible { scenario }
    }
}

impl<'a> Prover<'a> {
    /// A complete ledger, after the quick passes.
    fn quick_ledger<'s>(
        &mut self,
        precision: Precision,
        selection: Selection<'s>,
    ) -> Result<Ledger<'s>, TimedOut>
    where
        'a: 's,
    {
        let mut ledger = self.new_ledger(precision, selection)?;
        self.quick_passes(&mut ledger);
        if ledger.is_complete() { Ok(ledger) } else { Err(TimedOut) }
    }
}
