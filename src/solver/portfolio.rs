//! Puts a query to the solvers, cheapest first.
//!
//! Trusted only to pass on an answer as it was given: which solvers are asked, and with how much
//! effort, decides no more than whether there is one.

use std::sync::atomic::{AtomicU64, Ordering};

use super::arith::{Miss, Sample};
use super::memo::{Key, Solved};
use super::query::{Answer, Query};
use super::{arith, smt};
use crate::base::budget::{Effort, work};
use crate::base::deadline::Deadline;
use crate::base::settings::Checks;

/// Where a solution is looked for. The last is for an index that wraps around.
const SAMPLES: [Sample; 7] = {
    use Sample::{Near, Window};
    [Window(2), Near(2), Near(5), Window(8), Near(64), Window(64), Near(1 << 16)]
};
/// Z3's `rlimit` for repeating a proof.
const CROSS_CHECK_LIMIT: u32 = 100_000;

pub(crate) struct Decided {
    pub answer: Answer,
    pub used_z3: bool,
}

/// What is counted for `--stats`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Count {
    PairsInHulls,
    PairsByArithmetic,
    PairsByZ3,
    Queries,
    Z3Calls,
    Invariants,
    Repeated,
    Confirmed,
}

const COUNT_NAMES: [&str; 8] = [
    "pairs decided in groups",
    "pairs decided by arithmetic",
    "pairs decided by Z3",
    "queries",
    "calls to Z3",
    "loop invariants found",
    "proofs put to Z3 again",
    "proofs that Z3 repeated",
];

pub(crate) struct Portfolio<'a> {
    pub deadline: &'a Deadline,
    checks: &'a Checks,
    counts: [AtomicU64; COUNT_NAMES.len()],
    unproved: AtomicU64,
    work: AtomicU64,
    waste: AtomicU64,
}

impl<'a> Portfolio<'a> {
    pub fn new(checks: &'a Checks, deadline: &'a Deadline) -> Self {
        let (counts, unproved, work, waste) = Default::default();
        Portfolio { deadline, checks, counts, unproved, work, waste }
    }

    pub fn count(&self, what: Count, amount: usize) {
        self.counts[what as usize].fetch_add(amount as u64, Ordering::Relaxed);
    }

    pub fn counts(&self) -> Vec<(&'static str, u64)> {
        let shown =
            if self.checks.cross_check { COUNT_NAMES.len() } else { Count::Repeated as usize };
        COUNT_NAMES
            .into_iter()
            .zip(self.counts.iter().map(|count| count.load(Ordering::Relaxed)))
            .take(shown)
            .collect()
    }

    /// The [`work`] on queries so far.
    pub fn work(&self) -> u64 {
        self.work.load(Ordering::Relaxed)
    }

    /// The part of that which decided nothing.
    pub fn waste(&self) -> u64 {
        self.waste.load(Ordering::Relaxed)
    }

    /// How many queries have had any answer but `Unsat`.
    pub fn unproved(&self) -> u64 {
        self.unproved.load(Ordering::Relaxed)
    }

    pub fn solve(&self, query: &Query, effort: Effort) -> Answer {
        self.decide(query, effort).answer
    }

    /// A quick query, and one with this effort if that decides nothing.
    pub fn solve_gradually(&self, query: &Query, most: Effort) -> Answer {
        match self.solve(query, Effort::Quick) {
            Answer::Unknown if most > Effort::Quick => self.solve(query, most),
            answer => answer,
        }
    }

    pub fn decide(&self, query: &Query, effort: Effort) -> Decided {
        if self.deadline.check().is_err() {
            return Decided { answer: Answer::Unknown, used_z3: false };
        }
        self.count(Count::Queries, 1);
        let key = Key::new(query, effort);
        let Solved { answer, z3_calls, z3_failures } = key.recall().unwrap_or_else(|| {
            let solved = self.ask_solvers(query, effort);
            if !self.deadline.was_disturbed() {
                key.remember(solved.clone());
            }
            solved
        });
        let (used_z3, is_decided) = (z3_calls > 0, !matches!(answer, Answer::Unknown));
        self.count(Count::Z3Calls, z3_calls);
        let cost = work::of_query(query.terms.len(), effort, is_decided)
            + work::of_z3(effort, z3_calls, z3_failures);
        self.deadline.charge(cost);
        self.work.fetch_add(cost, Ordering::Relaxed);
        self.waste.fetch_add(if is_decided { 0 } else { cost }, Ordering::Relaxed);
        self.unproved.fetch_add(u64::from(!matches!(answer, Answer::Unsat)), Ordering::Relaxed);
        tracing::trace!(?effort, facts = query.facts.len(), used_z3, "query: {answer}");
        if self.checks.cross_check && matches!(answer, Answer::Unsat) {
            self.repeat(query);
        }
        self.save(query, &answer);
        Decided { answer, used_z3 }
    }

    fn ask_solvers(&self, query: &Query, effort: Effort) -> Solved {
        let (steps, mut z3_calls, mut z3_failures) = (effort.arithmetic_steps(), 0, 0);
        let mut answer = Answer::Unknown;
        // The full effort only follows a normal one, which has tried these.
        if Effort::Proof < effort && effort < Effort::Full {
            answer = self.find_small_solution(query);
        }
        if effort < Effort::Full && matches!(answer, Answer::Unknown) {
            answer = arith::solve(query, steps, None, self.deadline);
        }
        if let (Answer::Unknown, Some(limit)) = (&answer, effort.z3_limit()) {
            let mut z3 = |query: &Query| {
                let answer = smt::solve(query, limit, self.deadline);
                z3_calls += 1;
                z3_failures += usize::from(matches!(answer, Answer::Unknown));
                answer
            };
            // First Z3 gets the cases that our arithmetic cannot close, then the query as it is.
            answer = arith::solve(query, steps, Some(&mut z3), self.deadline);
            if matches!(answer, Answer::Unknown) {
                answer = z3(query);
            }
        }
        Solved { answer, z3_calls, z3_failures }
    }

    /// For a query that is not linear. It never answers `Unsat`.
    fn find_small_solution(&self, query: &Query) -> Answer {
        let (steps, mut is_window_too_hard) = (Effort::Quick.arithmetic_steps(), false);
        for sample in SAMPLES {
            // A wider window is harder still.
            let is_window = matches!(sample, Sample::Window(_));
            if is_window && is_window_too_hard {
                continue;
            }
            match arith::find_small_solution(query, sample, steps, self.deadline) {
                Ok(model) => return Answer::Sat(model),
                Err(miss) => is_window_too_hard |= is_window && miss == Miss::TooHard,
            }
        }
        Answer::Unknown
    }

    /// Has Z3 decide the query as it stands, with none of our arithmetic. A contradiction is our
    /// bug.
    fn repeat(&self, query: &Query) {
        self.count(Count::Repeated, 1);
        let query = query.without_overflow();
        match smt::solve(&query, CROSS_CHECK_LIMIT, self.deadline) {
            Answer::Unsat => self.count(Count::Confirmed, 1),
            Answer::Sat(model) => assert!(!query.satisfied_by(&model), "Z3 contradicts a proof"),
            Answer::Unknown => {}
        }
    }

    /// A file is named by its contents, so that runs agree and repeats collapse.
    fn save(&self, query: &Query, answer: &Answer) {
        if let Some(folder) = &self.checks.dump_smt {
            let text = smt::dump(&query.without_overflow(), answer);
            let path =
                folder.join(format!("{}.smt2", &blake3::hash(text.as_bytes()).to_hex()[..16]));
            std::fs::write(&path, text)
                .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        }
    }
}
