//! A short proof of some faults alone, for callers that try many variants of one kernel.

use super::ladder::{Effort, Ladder};
use super::round::Round;
use super::{Fault, Proof, Prover};
use crate::ir::Kernel;
use crate::ir::cfg::Cfg;
use crate::ir::scenario::Scenario;
use crate::limits::{Deadline, TimedOut};
use crate::settings::Checks;
use crate::summary::{Strategy, Unroll};

pub(crate) enum Probed {
    /// Proved, as [`super::prove`] would, though perhaps only because no thread meets the preconditions.
    Absent,
    /// One of the faults may happen like this. If it is `vague`, a loop invariant may be all that is missing.
    Possible {
        scenario: Scenario,
        vague: bool,
    },
    Undecided,
}

type Wanted<'a> = &'a (dyn Fn(&Fault) -> bool + Sync);

/// Adds the work that it does, which does not depend on the machine, to `work`.
pub(crate) fn probe(
    kernel: &Kernel,
    cfg: &Cfg,
    checks: &Checks,
    wanted: Wanted,
    deadline: &Deadline,
    work: &mut u64,
) -> Result<Probed, TimedOut> {
    let ladder = Ladder::new(checks, deadline);
    let clock = std::time::Instant::now();
    let probed = Prover { kernel, cfg, checks, ladder: &ladder, proof: Proof::default(), clock }.probe(wanted);
    *work += ladder.work();
    deadline.check().and(probed)
}

impl Prover<'_> {
    fn probe(&mut self, wanted: Wanted) -> Result<Probed, TimedOut> {
        let strategy = Strategy { unroll: Unroll::Irregular, trust_ghosts: false, racy: &[] };
        let mut round = self.start(strategy)?;
        self.sweep(&mut round, wanted)?;
        if !round.open.is_empty() && round.summary.can_unroll_more && !has_exact_solution(&round) {
            let mut unrolled = self.start(Strategy { unroll: Unroll::Constant, ..strategy })?;
            self.sweep(&mut unrolled, &|fault| round.open.contains_key(fault))?;
            round = unrolled;
        }
        if !round.open.values().any(|open| open.solvable) {
            round.close(Effort::Normal);
        }
        let otherwise = if round.open.is_empty() { Probed::Absent } else { Probed::Undecided };
        Ok(round
            .any_scenario()
            .map_or(otherwise, |scenario| Probed::Possible { scenario, vague: round.may_lack_invariant() }))
    }
}

fn has_exact_solution(round: &Round) -> bool {
    let solved = round.open.iter().filter(|(_, open)| open.solvable).map(|(&fault, _)| fault);
    round.is_vague(&solved.collect::<Vec<_>>()).contains(&false)
}
