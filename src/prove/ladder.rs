//! Puts a query to the solvers, cheapest first.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::ir::{Id, Op, Term};
use crate::solver::query::{Answer, Query};
use crate::solver::{arith, smt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effort {
    /// A few milliseconds, and no Z3.
    Quick,
    /// Some tens of milliseconds, and no Z3.
    Arithmetic,
    /// A glance by Z3, for callers that ask about many variants of a kernel.
    Brief,
    /// A fraction of a second of Z3 for each hard case.
    Normal,
    Full,
}

/// What is counted for `--stats`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Count {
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

pub(super) struct Ladder<'a> {
    pub deadline: &'a Deadline,
    checks: &'a Checks,
    counts: [AtomicU64; COUNT_NAMES.len()],
}

impl<'a> Ladder<'a> {
    pub fn new(checks: &'a Checks, deadline: &'a Deadline) -> Self {
        Ladder { deadline, checks, counts: Default::default() }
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

    /// The work so far, in units of about one quick query.
    pub fn work(&self) -> u64 {
        let count = |what: Count| self.counts[what as usize].load(Ordering::Relaxed);
        count(Count::Queries) + 50 * count(Count::Z3Calls)
    }

    pub fn has_asked_z3(&self) -> bool {
        self.counts[Count::Z3Calls as usize].load(Ordering::Relaxed) > 0
    }

    pub fn decide(&self, query: &Query, effort: Effort) -> Answer {
        self.climb(query, effort).0
    }

    /// The answer, and whether Z3 had a part in it.
    pub fn climb(&self, query: &Query, effort: Effort) -> (Answer, bool) {
        if self.deadline.check().is_err() {
            return (Answer::Unknown, false);
        }
        self.count(Count::Queries, 1);
        let (work, rlimit) = match effort {
            Effort::Quick => (15_000, 0),
            Effort::Arithmetic => (50_000, 0),
            Effort::Brief => (50_000, 200_000),
            Effort::Normal => (200_000, 1_000_000),
            Effort::Full => (4_000_000, 20_000_000),
        };
        let mut asked_z3 = false;
        let mut z3 = |query: &Query| {
            asked_z3 = true;
            self.count(Count::Z3Calls, 1);
            smt::solve(query, rlimit, self.deadline.remaining())
        };
        let mut answer = Answer::Unknown;
        if Effort::Quick < effort && effort < Effort::Full {
            answer = self.probe(query);
        }
        if effort < Effort::Full && matches!(answer, Answer::Unknown) {
            answer = arith::solve(query, work, None, self.deadline);
        }
        if rlimit > 0 && matches!(answer, Answer::Unknown) {
            answer = arith::solve(query, work, Some(&mut z3), self.deadline);
        }
        if rlimit > 0 && matches!(answer, Answer::Unknown) {
            answer = z3(query);
        }
        if self.checks.cross_check && matches!(answer, Answer::Unsat) {
            self.repeat(query);
        }
        self.save(query, &answer);
        (answer, asked_z3)
    }

    /// Looks for a small solution of a query that is not linear.
    pub fn probe(&self, query: &Query) -> Answer {
        let mut answers =
            [2, 8, 64].into_iter().map(|width| arith::probe(query, width, 15_000, self.deadline));
        answers.find(|answer| matches!(answer, Answer::Sat(_))).unwrap_or(Answer::Unknown)
    }

    /// Has Z3 decide the query as it stands, with none of our arithmetic. A contradiction is our
    /// bug.
    fn repeat(&self, query: &Query) {
        self.count(Count::Repeated, 1);
        let query = without_overflow(query);
        match smt::solve(&query, 100_000, self.deadline.remaining()) {
            Answer::Unsat => self.count(Count::Confirmed, 1),
            Answer::Sat(model) => assert!(!query.satisfied_by(&model), "Z3 contradicts a proof"),
            Answer::Unknown => {}
        }
    }

    /// A file is named by its contents, so that runs agree and repeats collapse.
    fn save(&self, query: &Query, answer: &Answer) {
        if let Some(folder) = &self.checks.dump_smt {
            let text = smt::dump(&without_overflow(query), answer);
            let path =
                folder.join(format!("{}.smt2", &blake3::hash(text.as_bytes()).to_hex()[..16]));
            std::fs::write(&path, text)
                .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        }
    }
}

/// The query, with the added condition that no signed arithmetic in it overflows.
pub(super) fn without_overflow(query: &Query) -> Query {
    let Query { mut terms, mut facts } = query.clone();
    for term in (0..terms.len()).map(Term::new) {
        if let Some([value]) = terms.parts(term, Op::NoSignedWrap) {
            let width = terms.sort(term).width();
            facts.push(crate::summary::fits(&mut terms, value, width, true));
        }
    }
    Query { terms, facts }
}
