//! A decision procedure for the arithmetic of array indices, which spares most queries a call to
//! Z3.
//!
//! A query becomes polynomial constraints over the integers ([`lower`]). They are simplified with
//! each other's bounds ([`case`]), products are taken apart ([`digits`]), and the linear part
//! ([`relax`]) goes to the Omega test ([`omega`]). If that finds a solution which the real
//! constraints reject ([`trial`]), the case is split on the cause ([`split`]).

mod algebra;
mod case;
mod digits;
mod interval;
mod lower;
mod omega;
mod raise;
mod relax;
mod rewrite;
mod signs;
mod split;
#[cfg(test)]
mod tests;
mod trial;

use algebra::{Algebra, AtomId, FormulaId, Poly};
use case::{Case, Contradiction};
use interval::Interval;
use lower::Lowering;
use raise::Raised;
use relax::Relaxation;
use split::{Split, Splitter};
use trial::Trial;

use crate::base::deadline::Deadline;
use crate::ir::{Id, Op, Term};
use crate::solver::query::{Answer, Query};

/// How many times in a row a value is guessed.
const MAX_GUESSES: u32 = 4;
/// The most work that one linear system may take.
const LINEAR_WORK: i64 = 6_000;

/// The most work that one step on digits may take, and the most steps in a row.
const DIGITS_WORK: i64 = 30_000;
const MAX_SIMPLIFICATIONS: usize = 16;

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

/// Looks only for a solution in which every factor is within `width` of its smallest value. Never
/// `Unsat`.
pub(crate) fn probe(query: &Query, width: u32, work: i64, deadline: &Deadline) -> Answer {
    match (Search { work_on_digits: 0, ..Search::new(work, None, deadline) })
        .run(query, Some(width))
    {
        Answer::Unsat => Answer::Unknown,
        answer => answer,
    }
}

/// Small facts are read first: they are mostly bounds, which rule out wrap-around in the rest. The
/// others follow by how large a term they share with the first two, since the search splits on them
/// in this order.
fn read(
    query: &Query,
    lowering: &mut Lowering,
    algebra: &mut Algebra,
) -> Result<Case, Contradiction> {
    let terms = &query.terms;
    let mut central = vec![false; terms.len()];
    terms.walk(query.facts.iter().copied().take(2), |term| {
        !std::mem::replace(&mut central[term.index()], true)
    });
    // For each term: its depth, and that of its deepest part that is central.
    let mut depths: Vec<(u32, u32)> = Vec::with_capacity(terms.len());
    for (at, central) in central.into_iter().enumerate() {
        let below = terms.operands(Term::new(at)).iter().map(|operand| depths[operand.index()]);
        let (depth, shared) =
            below.fold((0, 0), |(a, b), (depth, shared)| (a.max(depth + 1), b.max(shared)));
        depths.push((depth, if central { depth } else { shared }));
    }
    let mut order: Vec<(usize, Term)> = query.facts.iter().copied().enumerate().collect();
    order.sort_by_key(|&(at, fact)| {
        let comparison = terms.parts(fact, Op::Not).map_or(fact, |[inner]| inner);
        let small = depths[comparison.index()].0 <= 1;
        (!small, at.min(2), std::cmp::Reverse(if small { 0 } else { depths[fact.index()].1 }))
    });
    let mut case = Case::default();
    lowering.find_names(algebra, &query.facts);
    for (_, fact) in order {
        let fact = lowering.formula(algebra, fact);
        case.assume(algebra, fact)?;
    }
    Ok(case)
}

struct Search<'a, 'b> {
    algebra: Algebra,
    work: i64,
    /// A budget of its own, which is spent only where it achieves nothing.
    work_on_digits: i64,
    oracle: Option<Oracle<'a>>,
    deadline: &'b Deadline,
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(work: i64, oracle: Option<Oracle<'a>>, deadline: &'b Deadline) -> Self {
        Search { algebra: Algebra::default(), work, work_on_digits: work, oracle, deadline }
    }

    fn run(mut self, query: &Query, window: Option<u32>) -> Answer {
        let mut lowering = Lowering::new(query);
        let case = read(query, &mut lowering, &mut self.algebra)
            .and_then(|case| self.narrow(case, window));
        let answer = case.map_or(Answer::Unsat, |case| self.examine(case, 0));
        match answer {
            _ if self.algebra.overflowed.get() => Answer::Unknown,
            Answer::Sat(model) if lowering.approximate && !query.satisfied_by(&model) => {
                Answer::Unknown
            }
            // A fact may have been simplified with its own consequences, which weakens the case.
            Answer::Sat(model) if query.refutes(&model) => Answer::Unknown,
            answer => answer,
        }
    }

    fn narrow(&mut self, mut case: Case, window: Option<u32>) -> Result<Case, Contradiction> {
        let Some(width) = window else { return Ok(case) };
        case.settle(&mut self.algebra, &mut self.work)?;
        let windows = split::windows(&mut self.algebra, &case, width.into());
        if windows.is_empty() {
            return Err(Contradiction);
        }
        windows.into_iter().try_for_each(|window| case.assume(&mut self.algebra, window))?;
        Ok(case)
    }

    fn simplify(&mut self, case: &mut Case) -> Result<(), Contradiction> {
        for _ in 0..MAX_SIMPLIFICATIONS {
            let mut left = self.work_on_digits.min(DIGITS_WORK);
            let allowed = left;
            if allowed <= 0 || !digits::simplify(&mut self.algebra, case, &mut left)? {
                self.work_on_digits -= allowed - left;
                return Ok(());
            }
            self.work -= (allowed - left) / 4;
            case.settle(&mut self.algebra, &mut self.work)?;
        }
        Ok(())
    }

    fn examine(&mut self, mut case: Case, guesses: u32) -> Answer {
        self.work -= 20;
        if self.work < 0 || self.algebra.overflowed.get() || self.deadline.check().is_err() {
            return Answer::Unknown;
        }
        if case.settle(&mut self.algebra, &mut self.work).is_err() {
            return Answer::Unsat;
        }
        if let Some(cases) = split::by_listed_factor(&self.algebra, &case) {
            return self.branch(case, &cases, guesses);
        }
        if self.simplify(&mut case).is_err() {
            return Answer::Unsat;
        }
        if let Some(condition) = split::by_divisor(&self.algebra, &case) {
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
                return match split::blind(&mut self.algebra, &case, &relaxation) {
                    Some(conditions) => self.branch(case, &conditions, guesses),
                    None => self.consult(&case),
                };
            }
        };
        let mut trial = Trial::new(&mut self.algebra, chosen);
        let mut splitter =
            Splitter { algebra: &mut self.algebra, relaxation: &relaxation, trial: &mut trial };
        let failures = splitter.failures(&case);
        if failures.is_empty() {
            return Answer::Sat(trial.into_model(&mut self.algebra));
        }
        match splitter.choose(&case, &failures) {
            Some(Split::On(conditions)) => self.branch(case, &conditions, guesses),
            Some(Split::Guess(conditions)) if self.oracle.is_none() && guesses < MAX_GUESSES => {
                self.branch(case, &conditions, guesses + 1)
            }
            Some(Split::Congruence(a, b)) => {
                let ways = self.congruence(a, b);
                let law = self.algebra.join(false, ways.clone());
                match case.assume(&mut self.algebra, law) {
                    _ if self.algebra.as_truth(law) == Some(true) => self.consult(&case),
                    Ok(()) => self.branch(case, &ways, guesses),
                    Err(Contradiction) => Answer::Unsat,
                }
            }
            _ => self.consult(&case),
        }
    }

    /// Two applications of one function are equal, or differ in an argument.
    fn congruence(&mut self, a: AtomId, b: AtomId) -> Vec<FormulaId> {
        let algebra = &mut self.algebra;
        let (first, second) = (algebra.atom(a).clone(), algebra.atom(b).clone());
        let mut ways = vec![algebra.equal(&Poly::atom(a), &Poly::atom(b))];
        for (x, y) in first.operands().into_iter().zip(second.operands()) {
            let difference = algebra.sub(x, y);
            ways.extend(
                [Interval::from(1), Interval::up_to(-1)]
                    .map(|side| algebra.within(&difference, side)),
            );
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

    fn consult(&mut self, case: &Case) -> Answer {
        let Some(oracle) = &mut self.oracle else { return Answer::Unknown };
        let raised = Raised::new(&mut self.algebra, case);
        self.work -= ORACLE_WORK;
        match oracle(&raised.query) {
            Answer::Sat(model) => {
                let chosen = raised.choices(&self.algebra, model);
                let mut trial = Trial::new(&mut self.algebra, chosen);
                let real = case
                    .facts
                    .iter()
                    .all(|&fact| trial.holds(&mut self.algebra, fact) == Some(true));
                if real {
                    Answer::Sat(trial.into_model(&mut self.algebra))
                } else {
                    Answer::Unknown
                }
            }
            answer => answer,
        }
    }
}
