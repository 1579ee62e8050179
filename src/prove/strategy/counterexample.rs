//! A short proof of some faults that stops at the first counterexample, for callers that try many
//! variants of one kernel. Not trusted.

use rustc_hash::FxHashSet;

use super::{Prover, has_solution, is_exact, scenarios};
use crate::base::budget::Effort;
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::ir::Kernel;
use crate::ir::cfg::Cfg;
use crate::ir::scenario::Scenario;
use crate::prove::Fault;
use crate::prove::context::Problem;
use crate::prove::encode::builder::Facts;
use crate::prove::encode::conditions::{Values, encode};
use crate::prove::ledger::{Ledger, Selection};
use crate::summary::{Precision, Unroll};

pub(crate) enum Decision {
    /// The faults are ruled out, though perhaps only because no thread meets the preconditions.
    Absent {
        used_z3: bool,
    },
    /// One of the faults may happen like this.
    Possible {
        scenario: Scenario,
        may_lack_invariant: bool,
    },
    Undecided,
}

/// No query gets more than `effort`. Adds the work that it does, which does not depend on the
/// machine, to `work`.
pub(crate) fn find_counterexample(
    kernel: &Kernel,
    cfg: &Cfg,
    checks: &Checks,
    selection: Selection,
    effort: Effort,
    deadline: &Deadline,
    work: &mut u64,
) -> Result<Decision, TimedOut> {
    let problem = Problem::new(kernel, cfg, checks, None, deadline);
    let decision = Prover::new(&problem).find_counterexample(selection, effort);
    *work += problem.portfolio.work();
    deadline.check().and(decision)
}

impl Prover<'_> {
    fn find_counterexample(
        &mut self,
        selection: Selection,
        effort: Effort,
    ) -> Result<Decision, TimedOut> {
        let precision = Precision { trust_ghosts: false, ..Precision::FIRST };
        let mut ledger = self.quick_ledger(precision, selection)?;
        if !ledger.summary().can_unroll_more || is_exact(&ledger) {
            return Ok(self.decide(&mut ledger, effort));
        }
        // The first ledger is complete, so it has ruled out all but these.
        let left: FxHashSet<Fault> = ledger.open().keys().copied().collect();
        let is_left = |fault: &Fault| left.contains(fault);
        let precision = Precision { unroll: Unroll::Constant, ..precision };
        let mut unrolled = self.quick_ledger(precision, Selection::Only(&is_left))?;
        Ok(self.decide(&mut unrolled, effort))
    }

    fn decide(&self, ledger: &mut Ledger, most: Effort) -> Decision {
        for effort in [Effort::Arithmetic, Effort::Brief].into_iter().filter(|&it| it <= most) {
            // One fault that stays open settles the matter.
            while let Some(&first) = ledger.open().keys().next()
                && !has_solution(ledger)
            {
                ledger.close(effort, Selection::Only(&|fault| *fault == first));
                if ledger.open().contains_key(&first) {
                    break;
                }
            }
        }
        if ledger.has_ruled_out_its_selection() {
            return Decision::Absent { used_z3: self.problem.portfolio.has_used_z3() };
        }
        let context = ledger.context();
        let satisfiable = ledger.open().values().filter(|open| open.is_satisfiable);
        let mut conditions = satisfiable.map(|open| &open.conditions[0]);
        let found = conditions.clone().take(2).find_map(|it| scenarios::find_any(&context, it));
        let Some(scenario) = found else { return Decision::Undecided };
        let may_lack_invariant = conditions.all(|it| {
            !encode(&context, it, Values::Ignored, Facts::Relevant).built.loops.is_empty()
        });
        Decision::Possible { scenario, may_lack_invariant }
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
