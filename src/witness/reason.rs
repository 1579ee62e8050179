//! Why no run showed a fault that the prover left open.

use super::FaultKind;
use super::search::Attempt;
use crate::interp::{Obstacle, Program, Site, Taint};
use crate::ir::{Action, Kernel, Point};
use crate::prove::{Fault, GaveUp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The construct is not modelled, so there is nothing to run.
    Unsupported,
    /// One access is a guess at what unknown code touches. No run can ever confirm that.
    UnknownCode,
    TimeLimit,
    /// Fences of unknown strength may order the accesses, and the runs took them to.
    MayBeOrdered,
    /// They conflicted, unless one warp's wait covers its whole warpgroup.
    OtherWarp,
    /// They conflict, but something that is not modelled may order them.
    MaybeBarrier,
    /// The accesses conflicted, but equal values are allowed, and theirs are not known.
    UnknownValues,
    /// The run depended on a value that the interpreter cannot vouch for.
    Tainted(Site, Taint),
    TooManyThreads,
    StepLimit,
    SolverLimit,
    /// No input was found that surely meets the preconditions in every thread.
    Preconditions,
    /// Every run was fine. The fault may well be spurious.
    NotSeen,
}

impl Reason {
    /// Of all that stood in the way, the one that is of most use to know.
    pub(super) fn likeliest(attempt: &Attempt, program: &Program) -> Reason {
        let kernel = program.kernel;
        let (fault, gave_up) = (attempt.open.fault, attempt.open.gave_up);
        let has = |obstacle| attempt.obstacles.contains(&obstacle);
        let between_accesses = |obstacle: fn([Point; 2]) -> Obstacle| match fault {
            Fault::Race([a, b]) => {
                has(obstacle([a.point, b.point])) || has(obstacle([b.point, a.point]))
            }
            _ => false,
        };
        let tainted = attempt.obstacles.iter().find_map(|obstacle| match *obstacle {
            Obstacle::Taint(site, taint) => Some(Reason::Tainted(site, taint)),
            _ => None,
        });
        if attempt.key.kind == FaultKind::Unsupported {
            Reason::Unsupported
        } else if rests_on_unknown_code(fault, kernel) {
            Reason::UnknownCode
        } else if gave_up == Some(GaveUp::TimeLimit) || has(Obstacle::TimeLimit) {
            Reason::TimeLimit
        } else if between_accesses(Obstacle::OtherWarp) {
            Reason::OtherWarp
        } else if between_accesses(Obstacle::MaybeBarrier) {
            Reason::MaybeBarrier
        } else if between_accesses(Obstacle::UnknownValues) {
            Reason::UnknownValues
        } else if let Some(tainted) = tainted {
            tainted
        } else if has(Obstacle::TooManyThreads) {
            Reason::TooManyThreads
        } else if has(Obstacle::StepLimit) {
            Reason::StepLimit
        } else if gave_up == Some(GaveUp::SolverLimit) {
            Reason::SolverLimit
        } else if has(Obstacle::Preconditions) {
            Reason::Preconditions
        } else if matches!(fault, Fault::Race(_))
            && program.uses.vague_fences
            && program.uses.atomics
        {
            Reason::MayBeOrdered
        } else {
            Reason::NotSeen
        }
    }
}

pub(super) fn rests_on_unknown_code(fault: Fault, kernel: &Kernel) -> bool {
    let is_guess = |point| matches!(kernel.statement(point).action, Action::Clobber { .. });
    matches!(fault, Fault::Race(accesses) if accesses.iter().any(|it| is_guess(it.point)))
}
