//! How much work each search may do.
//!
//! Work is counted, never timed, so that a search ends at the same point on every machine. Nothing
//! here is trusted: a stage that runs out of its budget leaves a question open.

/// With so many faults that no quick query has decided, the proof will be long.
pub(crate) const MANY_HARD_FAULTS: usize = 8;

/// The same, once so many queries of the first pass have proved nothing.
pub(crate) const MANY_FAILED_QUERIES: u64 = 100;

/// With no launch from the user, a proof gives up once so much [`work`] has decided nothing, or a
/// quarter of that if some fault has a solution.
pub(crate) const MAX_WASTE: u64 = 1_600_000;

/// How hard the solvers try on one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// A few milliseconds, and no Z3.
    Quick,
    /// Some tens of milliseconds, and no Z3.
    Proof,
    /// The same, after a search for a small solution.
    Arithmetic,
    /// A short run of Z3, for callers that ask about many variants of a kernel.
    Brief,
    /// A fraction of a second of Z3 for each hard case.
    Normal,
    Full,
}

impl Effort {
    /// The steps that our own arithmetic may take.
    pub fn arithmetic_steps(self) -> i64 {
        match self {
            Effort::Quick => 15_000,
            Effort::Proof | Effort::Arithmetic | Effort::Brief => 50_000,
            Effort::Normal => 200_000,
            Effort::Full => 4_000_000,
        }
    }

    /// With no launch from the user, queries on one object stop once so many have failed. They
    /// mostly lack one precondition.
    pub fn patience(self) -> usize {
        match self {
            Effort::Quick => 10,
            Effort::Proof | Effort::Arithmetic => 3,
            Effort::Brief | Effort::Normal | Effort::Full => 1,
        }
    }

    /// Z3's `rlimit`, if Z3 is asked at all.
    pub fn z3_limit(self) -> Option<u32> {
        match self {
            Effort::Quick | Effort::Proof | Effort::Arithmetic => None,
            Effort::Brief => Some(200_000),
            Effort::Normal => Some(1_000_000),
            Effort::Full => Some(20_000_000),
        }
    }
}

/// The search for a witness, in steps of the interpreter.
pub(crate) mod witness {
    /// For replaying one of the prover's scenarios.
    pub(crate) const REPLAY_STEPS: u64 = 25_000_000;
    /// For replaying all of a kernel's.
    pub(crate) const ALL_REPLAY_STEPS: u64 = 40_000_000;
    /// For variations on the scenarios of one fault.
    pub(crate) const VARIATION_STEPS: u64 = 3_000_000;
    /// For all of a kernel's variations.
    pub(crate) const ALL_VARIATION_STEPS: u64 = 8_000_000;
    /// For one run of whole groups through a protocol, and for all of a kernel's.
    pub(crate) const EXPLORATION_STEPS: u64 = 16_000_000;
    pub(crate) const ALL_EXPLORATION_STEPS: u64 = 64_000_000;
    /// With so many statements, a kernel with transfers gets one such run before its proof.
    pub(crate) const LARGE_KERNEL: usize = 250;
    pub(crate) const SHRINKING_STEPS: u64 = 1_000_000;
    /// What any run may take, even when its budget is nearly spent.
    pub(crate) const LEAST_STEPS: u64 = 20_000;
    /// Every scenario is first replayed for this long, so that a long one does not hold up the
    /// short ones.
    pub(crate) const BRIEF_STEPS: u64 = 50_000;
    /// Once one fault is reproduced the verdict is settled, and the others get this much less.
    pub(crate) const THRIFT: u64 = 8;
    pub(crate) const RANDOM_INPUTS: usize = 200;
    pub(crate) const REPAIR_ROUNDS: usize = 40;
}

/// The search for a sufficient precondition, in units of [`work`].
pub(crate) mod preconditions {
    /// For a whole kernel.
    pub(crate) const MAX_WORK: u64 = 6_000_000;
    /// For one alarm.
    pub(crate) const MAX_WORK_FOR_ONE: u64 = 1_500_000;
    /// For a search with no layout, where there is one.
    pub(crate) const MAX_WORK_AS_SECOND_CHOICE: u64 = 400_000;
    /// For the other alarms, once the candidates for one alarm have all met counterexamples.
    pub(crate) const MAX_WORK_AFTER_A_DEFECT: u64 = 600_000;
    /// What the check of a candidate costs beyond its queries and its summary.
    pub(crate) const CHECK_WORK: u64 = 5_000;
    /// The most candidates that Z3 is asked about.
    pub(crate) const MAX_CHECKS_WITH_Z3: u32 = 2;
}

/// The check of barriers that might end a race.
pub(crate) mod fixes {
    /// With more open faults than this, each check would take about as long as the proof did.
    pub(crate) const MAX_FAULTS: usize = 24;
    /// The most barriers that are tried in one kernel.
    pub(crate) const MAX_CHECKS: usize = 6;
    /// No further check is started after this much [`work`](super::work).
    pub(crate) const MAX_WORK: u64 = 2_000_000;
    /// The most statements in all the checks of one kernel, so that a large kernel gets few checks,
    /// or none.
    pub(crate) const MAX_STATEMENTS: usize = 6_000;
}

/// The instances of one template. Their budget is the [`work`] that `--timeout` stands for.
pub(crate) mod instances {
    /// Once an instance has a finding that no precondition removes, the others get this much less.
    pub(crate) const THRIFT: u64 = 6;
    /// With the budget spent, an instance gets this fraction of it.
    pub(crate) const LEAST_SHARE: u64 = 100;
    /// With so many statements, a kernel that is no template may be checked through its slice.
    pub(crate) const LARGE_KERNEL: usize = 60;
    /// In a file with more kernels and instances than this, races get no checked fixes.
    pub(crate) const FEW_KERNELS: usize = 48;
}

/// One measure for the work of all stages. A unit takes very roughly a microsecond.
pub(crate) mod work {
    use std::time::Duration;

    use super::Effort;

    pub(crate) fn within(time: Duration) -> u64 {
        time.as_micros().try_into().unwrap_or(u64::MAX)
    }

    pub(crate) fn of_summary(terms: usize) -> u64 {
        3 * terms as u64
    }

    /// To encode it, and to put it to our own arithmetic.
    pub(crate) fn of_query(terms: usize, effort: Effort, is_decided: bool) -> u64 {
        8 * terms as u64 + if is_decided { 0 } else { effort.arithmetic_steps() as u64 }
    }

    pub(crate) fn of_z3(effort: Effort, calls: usize, failures: usize) -> u64 {
        15_000 * calls as u64 + u64::from(effort.z3_limit().unwrap_or(0)) / 3 * failures as u64
    }

    pub(crate) fn of_replays(steps: u64) -> u64 {
        steps / 16
    }
}
