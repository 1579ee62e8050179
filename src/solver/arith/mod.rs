//! A decision procedure for the arithmetic of array indices, which spares most queries a call to
//! Z3. Trusted when it answers `Unsat`.
//!
//! Indices are mostly linear, but for wrap-around and for products with a symbolic size. Z3 is slow
//! on both. So we read a query as polynomial constraints over the integers, use their bounds to get
//! rid of what is not linear, and solve the linear rest. If that is not enough, we split into
//! cases.
//!
//! ```text
//! y1 * w + x1 == y2 * w + x2      x1 < w      x2 < w      x1 != x2 || y1 != y2
//!
//! lower          the sides are equal modulo 2^32; if they are small, they are equal
//! delinearise    y1 == y2 and x1 == x2, since x1 - x2 cannot make up a whole w
//! propagate      both parts of the disjunction are false, so the answer is Unsat
//! ```
//!
//! # The search
//!
//! [`reading`] and [`lower`] make the first case. Then [`Search::examine`] does this to each case:
//!
//! 1. [`case`] simplifies the facts with each other's bounds, by the rules of [`rewrite`].
//! 2. [`delinearise`] takes products apart, [`quotients`] follows chains of division and
//!    [`escapes`] keeps coordinates on their axes. They ask [`signs`] for their side conditions.
//! 3. [`relax`] keeps what is linear, and [`omega`] solves that. With no solution the case is
//!    closed.
//! 4. [`candidate`] tries the solution on the real facts. If they hold, the answer is `Sat`.
//! 5. [`split`] picks conditions on the cause of the failure, and each gives a new case.
//! 6. If no split helps, [`raise`] writes the case as a query for the oracle, which is Z3.
//!
//! # Why it is sound
//!
//! Steps 1 to 3 and step 6 only draw consequences, so a case that they refute has no solution.
//! [`Search::branch`] ends every split with the case in which none of the conditions holds, so the
//! cases cover everything, whatever [`split`] chose. The answer is `Unsat` only if every case is
//! refuted. Running out of work gives `Unknown`. So does any overflow of our 128-bit numbers, which
//! sets a flag that is checked last.

mod algebra;
mod cancel;
mod candidate;
mod case;
mod delinearise;
mod escapes;
mod interval;
mod lower;
mod multiples;
mod omega;
mod quotients;
mod raise;
mod reading;
mod relax;
mod rewrite;
mod sample;
mod signs;
mod split;
mod substitute;
#[cfg(test)]
mod tests;

use algebra::{Algebra, AtomId, FormulaId, Poly};
use candidate::Candidate;
use case::{Case, Contradiction};
use interval::Interval;
use raise::Raised;
use reading::Reading;
use relax::Relaxation;
use split::{Split, Splitter};

use crate::base::deadline::Deadline;
use crate::solver::query::{Answer, Model, Query};

/// How many times in a row a value is guessed.
const MAX_GUESSES: u32 = 4;
/// The most work that one linear system may take.
const LINEAR_WORK: i64 = 6_000;

/// The most work that one step of delinearisation may take, and the most steps in a row.
const DELINEARISATION_WORK: i64 = 30_000;
const MAX_DELINEARISATIONS: usize = 16;

/// What a call to the oracle counts as.
const ORACLE_WORK: i64 = 20_000;

/// A solver for the cases that are too hard here.
pub(crate) type Oracle<'a> = &'a mut dyn FnMut(&Query) -> Answer;

/// Decides a query within an amount of work, of which a unit takes about half a microsecond.
pub(crate) fn solve(
    query: &Query,
    work: i64,
    oracle: Option<Oracle>,
    deadline: &Deadline,
) -> Answer {
    Search::new(work, oracle, deadline).run(query, None)
}

/// A few of the values that factors and divisors may have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sample {
    /// Each is within so much of its smallest value.
    Window(u32),
    /// Each size is as near to this as it can be, which leaves a linear problem.
    Near(u32),
}

/// Why a sample gave no solution. Neither says anything of the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    SampleHasNone,
    TooHard,
}

/// Looks only for a solution in the sample.
pub(crate) fn find_small_solution(
    query: &Query,
    sample: Sample,
    work: i64,
    deadline: &Deadline,
) -> Result<Model, Miss> {
    let search =
        Search { delinearisation_work: 0, is_sample: true, ..Search::new(work, None, deadline) };
    match search.run(query, Some(sample)) {
        Answer::Sat(model) => Ok(model),
        Answer::Unsat => Err(Miss::SampleHasNone),
        Answer::Unknown => Err(Miss::TooHard),
    }
}

struct Search<'a, 'b> {
    algebra: Algebra,
    work: i64,
    /// A budget of its own, which is spent only where it achieves nothing.
    delinearisation_work: i64,
    /// Only a solution is wanted, so a case that is too hard is passed over.
    is_sample: bool,
    oracle: Option<Oracle<'a>>,
    deadline: &'b Deadline,
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(work: i64, oracle: Option<Oracle<'a>>, deadline: &'b Deadline) -> Self {
        let algebra = Algebra::default();
        Search { algebra, work, delinearisation_work: work, is_sample: false, oracle, deadline }
    }

    fn run(mut self, query: &Query, sample: Option<Sample>) -> Answer {
        let Reading { case, is_approximate } = reading::first_case(query, &mut self.algebra);
        let case = case.and_then(|case| self.narrow(case, sample));
        let answer = case.map_or(Answer::Unsat, |case| self.examine(case, 0));
        match answer {
            _ if self.algebra.overflowed.get() => Answer::Unknown,
            Answer::Sat(model) if is_approximate && !query.satisfied_by(&model) => Answer::Unknown,
            // A fact may have been simplified with its own consequences, which weakens the case.
            Answer::Sat(model) if query.refutes(&model) => Answer::Unknown,
            answer => answer,
        }
    }

    /// Keeps the factors within a sample, if there is one. That drops solutions, so it proves
    /// nothing. A query with no factors has nothing to gain from it, and is given up.
    fn narrow(&mut self, mut case: Case, sample: Option<Sample>) -> Result<Case, Contradiction> {
        let Some(sample) = sample else { return Ok(case) };
        case.propagate(&mut self.algebra, &mut self.work)?;
        let (Sample::Window(size) | Sample::Near(size)) = sample;
        let windows = sample::windows(&mut self.algebra, &case, size.into());
        if windows.is_empty() {
            return Err(Contradiction);
        }
        if let Sample::Near(size) = sample {
            return sample::fix_sizes(&mut self.algebra, case, size.into(), &mut self.work);
        }
        for window in windows {
            case.assume(&mut self.algebra, window)?;
        }
        Ok(case)
    }

    fn delinearise(&mut self, case: &mut Case) -> Result<(), Contradiction> {
        for _ in 0..MAX_DELINEARISATIONS {
            let mut left = self.delinearisation_work.min(DELINEARISATION_WORK);
            let allowed = left;
            if allowed <= 0 || !delinearise::simplify(&mut self.algebra, case, &mut left)? {
                self.delinearisation_work -= allowed - left;
                return Ok(());
            }
            self.work -= (allowed - left) / 4;
            case.propagate(&mut self.algebra, &mut self.work)?;
        }
        Ok(())
    }

    /// Decides one case. `guesses` counts the guessed values on the way to it.
    fn examine(&mut self, mut case: Case, guesses: u32) -> Answer {
        self.work -= 20;
        if self.work < 0 || self.algebra.overflowed.get() || self.deadline.check().is_err() {
            return Answer::Unknown;
        }
        if case.propagate(&mut self.algebra, &mut self.work).is_err() {
            return Answer::Unsat;
        }
        if let Some(cases) = split::by_listed_factor(&self.algebra, &case) {
            return self.branch(case, &cases, guesses);
        }
        if let Some(condition) = split::by_sign_of_size(&mut self.algebra, &case) {
            return self.branch(case, &[condition], guesses);
        }
        if self.delinearise(&mut case).is_err() {
            return Answer::Unsat;
        }
        if let Some(condition) = split::by_divisor(&self.algebra, &case) {
            return self.branch(case, &[condition], guesses);
        }
        if let Some(condition) = split::by_dividend(&self.algebra, &case) {
            return self.branch(case, &[condition], guesses);
        }
        let relaxation = Relaxation::new(&mut self.algebra, &case);
        let mut allowed = LINEAR_WORK;
        let solved = relaxation.solve(&mut self.algebra, &mut allowed);
        self.work -= LINEAR_WORK - allowed;
        let chosen = match solved {
            Ok(Some(chosen)) => chosen,
            Ok(None) => return Answer::Unsat,
            Err(omega::GaveUp) => {
                return match split::without_candidate(&mut self.algebra, &case, &relaxation) {
                    Some(conditions) => self.branch(case, &conditions, guesses),
                    None => self.ask_oracle(&case),
                };
            }
        };
        let mut candidate = Candidate::new(&mut self.algebra, chosen);
        let mut splitter = Splitter {
            algebra: &mut self.algebra,
            relaxation: &relaxation,
            candidate: &mut candidate,
        };
        let failures = splitter.failures(&case);
        if failures.is_empty() {
            return Answer::Sat(candidate.into_model(&mut self.algebra));
        }
        match splitter.choose(&case, &failures) {
            Some(Split::On(conditions)) => self.branch(case, &conditions, guesses),
            Some(Split::Guess(conditions)) if self.oracle.is_none() && guesses < MAX_GUESSES => {
                self.branch(case, &conditions, guesses + 1)
            }
            Some(Split::Congruence(a, b)) => self.branch_on_congruence(case, a, b, guesses),
            _ => self.ask_oracle(&case),
        }
    }

    fn branch_on_congruence(
        &mut self,
        mut case: Case,
        a: AtomId,
        b: AtomId,
        guesses: u32,
    ) -> Answer {
        let ways = self.congruence(a, b);
        let law = self.algebra.any(ways.clone());
        // The case has this law already, so to split on it again would never end.
        if self.algebra.as_truth(law) == Some(true) {
            return self.ask_oracle(&case);
        }
        match case.assume(&mut self.algebra, law) {
            Ok(()) => self.branch(case, &ways, guesses),
            Err(Contradiction) => Answer::Unsat,
        }
    }

    /// Two applications of one function are equal, or differ in an argument.
    fn congruence(&mut self, a: AtomId, b: AtomId) -> Vec<FormulaId> {
        let algebra = &mut self.algebra;
        let (first, second) = (algebra.atom(a).clone(), algebra.atom(b).clone());
        let mut ways = vec![algebra.equal(&Poly::atom(a), &Poly::atom(b))];
        for (x, y) in first.operands().into_iter().zip(second.operands()) {
            let difference = algebra.sub(x, y);
            ways.push(algebra.within(&difference, Interval::from(1)));
            ways.push(algebra.within(&difference, Interval::up_to(-1)));
        }
        ways
    }

    /// Examines the case under each condition in turn, and at last under none of them.
    fn branch(&mut self, mut rest: Case, conditions: &[FormulaId], guesses: u32) -> Answer {
        stacker::maybe_grow(1 << 16, 1 << 22, || {
            for &condition in conditions {
                let (saved, mut case) = (self.algebra.context.clone(), rest.clone());
                if case.suppose(&mut self.algebra, condition).is_ok() {
                    match self.examine(case, guesses) {
                        Answer::Unsat => {}
                        Answer::Unknown if self.is_sample && self.work > 0 => {}
                        answer => return answer,
                    }
                }
                self.algebra.context = saved;
                let negation = self.algebra.not(condition);
                if rest.suppose(&mut self.algebra, negation).is_err() {
                    return Answer::Unsat;
                }
            }
            self.examine(rest, guesses)
        })
    }

    fn ask_oracle(&mut self, case: &Case) -> Answer {
        let Some(oracle) = &mut self.oracle else { return Answer::Unknown };
        let raised = Raised::new(&mut self.algebra, case);
        self.work -= ORACLE_WORK;
        match oracle(&raised.query) {
            Answer::Sat(model) => {
                let chosen = raised.choices(&self.algebra, model);
                let mut candidate = Candidate::new(&mut self.algebra, chosen);
                // The oracle's query may be weaker than the case, so its solution is checked.
                let holds = |&fact| candidate.holds(&mut self.algebra, fact) == Some(true);
                if case.facts.iter().all(holds) {
                    Answer::Sat(candidate.into_model(&mut self.algebra))
                } else {
                    Answer::Unknown
                }
            }
            answer => answer,
        }
    }
}
