//! A short proof of some faults alone, for callers that try many variants of one kernel.

use super::ladder::{Effort, Ladder};
use super::{Proof, Prover, Wanted};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::ir::Kernel;
use crate::ir::cfg::Cfg;
use crate::ir::scenario::Scenario;
use crate::summary::{Precision, Unroll};

pub(crate) enum Probed {
    /// Proved, as [`super::prove`] would, though perhaps only because no thread meets the
    /// preconditions.
    Absent {
        by_z3: bool,
    },
    /// One of the faults may happen like this. If it is `vague`, a loop invariant may be all that
    /// is missing.
    Possible {
        scenario: Scenario,
        vague: bool,
    },
    Undecided,
}

/// Adds the work that it does, which does not depend on the machine, to `work`.
pub(crate) fn probe(
    kernel: &Kernel,
    cfg: &Cfg,
    checks: &Checks,
    wanted: Wanted,
    use_z3: bool,
    deadline: &Deadline,
    work: &mut u64,
) -> Result<Probed, TimedOut> {
    let ladder = Ladder::new(checks, deadline);
    let clock = std::time::Instant::now();
    let probed = Prover { kernel, cfg, checks, ladder: &ladder, proof: Proof::default(), clock }
        .probe(wanted, use_z3);
    *work += ladder.work();
    deadline.check().and(probed)
}

impl Prover<'_> {
    fn probe(&mut self, wanted: Wanted, use_z3: bool) -> Result<Probed, TimedOut> {
        let precision = Precision { unroll: Unroll::Irregular, trust_ghosts: false, racy: &[] };
        let mut round = self.start(precision)?;
        self.sweep(&mut round, wanted)?;
        if round.summary.can_unroll_more && !round.is_exact() {
            let mut unrolled = self.start(Precision { unroll: Unroll::Constant, ..precision })?;
            self.sweep(&mut unrolled, &|fault| round.open.contains_key(fault))?;
            round = unrolled;
        }
        for effort in [Effort::Arithmetic].into_iter().chain(use_z3.then_some(Effort::Brief)) {
            // One fault that stays open settles the matter.
            while let Some(&first) =
                round.open.keys().next().filter(|_| !round.open.values().any(|it| it.solvable))
            {
                round.close(effort, &|fault| *fault == first);
                if round.open.contains_key(&first) {
                    break;
                }
            }
        }
        let by_z3 = self.ladder.has_asked_z3();
        let otherwise =
            if round.open.is_empty() { Probed::Absent { by_z3 } } else { Probed::Undecided };
        Ok(round.any_scenario().map_or(otherwise, |scenario| Probed::Possible {
            scenario,
            vague: round.may_lack_invariant(),
        }))
    }
}
