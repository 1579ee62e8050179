//! The account of what has been proved about one summary. Trusted.
//!
//! A ledger starts in debt: its [`Balance`] is charged for every barrier, obligation and access of
//! the summary. Listing exchanges those for verification conditions. A condition then leaves the
//! balance in one of three ways: a solver answers `Unsat`, its accesses cannot conflict, or it is
//! entered as open. An open condition is removed only by `Unsat`, here or in another ledger of the
//! same kernel.
//!
//! ```text
//! a[t] = 0; barrier(); x = a[t + 1];      // `a` is shared
//!
//! charged    1 barrier, and 2 accesses for each of 6 pairings and for copies
//! listed     the barrier is uniform, and the read has no write beside it; 1 pair is left
//! settled    write against write: Unsat
//! ```
//!
//! [`Proved`] needs a balance of zero and nothing open. So whatever is forgotten, skipped or cut
//! short, here or in the strategy, ends in `unknown`. The ledger encodes and solves each condition
//! itself. Its caller only says when, and with how much effort.

mod listing;
mod page;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Fault;
use super::context::{Lemmas, Problem, ProofContext};
use super::encode::builder::{Builder, Facts};
use super::encode::protocol;
use super::invariants::guesses::Guesses;
use super::invariants::houdini;
use super::lemmas::dividers::Dividers;
use super::lemmas::{gatherings, locks, tickets};
use super::obligations::parallel::PAIRINGS;
use super::obligations::{Balance, Relation, Vc};
use crate::base::budget::{Effort, work};
use crate::base::deadline::TimedOut;
use crate::ir::FunctionId;
use crate::solver::query::Answer;
use crate::summary::{Event, EventKind, Geometry, Precision, Summary, Unroll, summarise};
use listing::{Listed, Meetings};
pub(super) use page::Page;
use page::attempt;

/// Every verification condition of a kernel has been proved. It cannot be made outside this module.
#[derive(Debug)]
pub(crate) struct Proved(());

/// The preconditions were not found to contradict each other.
#[derive(Clone, Copy)]
pub(super) struct NotVacuous {
    is_proved: bool,
}

impl NotVacuous {
    /// Whether the solvers gave up, so that the report must list it as an assumption.
    pub fn is_assumed(self) -> bool {
        !self.is_proved
    }
}

/// Which faults a ledger is about. It says nothing of the others.
#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    Everything,
    Only(&'a (dyn Fn(&Fault) -> bool + Sync)),
}

impl Selection<'_> {
    pub(super) fn contains(self, fault: &Fault) -> bool {
        match self {
            Selection::Everything => true,
            Selection::Only(test) => test(fault),
        }
    }
}

/// The conditions of one fault that have not been proved. There is at least one.
#[derive(Debug)]
pub(super) struct Open {
    pub conditions: Vec<Vc>,
    /// The first of them has a solution, so more effort is of no use.
    pub is_satisfiable: bool,
}

pub(super) struct Ledger<'a> {
    problem: &'a Problem<'a>,
    selection: Selection<'a>,
    summary: Summary,
    /// The summary leaves out no execution.
    covers_every_execution: bool,
    geometry: Geometry,
    lemmas: Lemmas,
    balance: Balance,
    /// Listed, and still in the balance.
    listed: Listed,
    meetings: Meetings,
    open: IndexMap<Fault, Open>,
}

impl<'a> Ledger<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        precision: Precision,
        selection: Selection<'a>,
    ) -> Result<Self, TimedOut> {
        // Each round doubts a further statement, so this ends.
        let mut doubted = FxHashSet::default();
        loop {
            let summary = summarise(problem.subject(), precision, &doubted)?;
            problem.deadline.charge(work::of_summary(summary.terms.len()));
            let mut ledger = Ledger::of(problem, summary, precision, selection);
            ledger.check_meetings();
            let misplaced = ledger.misplaced_trust();
            if misplaced.is_empty() {
                return Ok(ledger);
            }
            problem.deadline.check()?;
            doubted.extend(misplaced);
        }
    }

    fn of(
        problem: &'a Problem<'a>,
        mut summary: Summary,
        precision: Precision,
        selection: Selection<'a>,
    ) -> Self {
        let geometry = Geometry::new(problem.kernel, &mut summary);
        // Each access is looked at once for each pairing, and once more as a possible copy.
        let accesses = summary.accesses.len() * (PAIRINGS.len() + 1);
        let singles = summary.barriers.len() + summary.events.len() + summary.obligations.len();
        let with = |dividers| Lemmas { dividers, ..Lemmas::default() };
        let dividers = Dividers::find(&summary, |it| {
            ProofContext::new(problem, &summary, &geometry, with(it))
        });
        Ledger {
            problem,
            selection,
            balance: Balance::owing(singles + accesses),
            summary,
            covers_every_execution: !matches!(precision.unroll, Unroll::UpTo(_)),
            geometry,
            lemmas: with(dividers),
            listed: Listed::default(),
            meetings: Meetings::default(),
            open: IndexMap::new(),
        }
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn context(&self) -> ProofContext<'_> {
        ProofContext::new(self.problem, &self.summary, &self.geometry, self.lemmas.clone())
    }

    pub fn open(&self) -> &IndexMap<Fault, Open> {
        &self.open
    }

    /// Whether every selected fault is either ruled out or open.
    pub fn is_complete(&self) -> bool {
        self.balance.is_settled()
    }

    /// Whether a specification's load may see another thread's write. If so, the summary is wrong
    /// about that load, and nothing that was proved from it counts.
    pub fn doubts_ghosts(&self) -> bool {
        let mut conditions = self.open.values().flat_map(|open| &open.conditions);
        conditions.any(|condition| condition.is_about_a_ghost(&self.summary))
    }

    /// Whether a selected fault that is not open is ruled out.
    fn is_conclusive(&self) -> bool {
        self.covers_every_execution && self.is_complete() && !self.doubts_ghosts()
    }

    pub fn has_ruled_out_its_selection(&self) -> bool {
        self.is_conclusive() && self.open.is_empty()
    }

    /// The only way to a [`Proved`].
    pub fn proved(&self, _: NotVacuous) -> Option<Proved> {
        let is_about_everything = matches!(self.selection, Selection::Everything);
        (is_about_everything && self.has_ruled_out_its_selection()).then_some(Proved(()))
    }

    /// `None` if no thread satisfies the preconditions.
    pub fn check_vacuity(&self) -> Option<NotVacuous> {
        let context = self.context();
        let query = Builder::new(&context, Relation::Alone, Facts::All).finish().query;
        match self.problem.portfolio.solve(&query, Effort::Normal) {
            Answer::Unsat => None,
            Answer::Sat(_) => Some(NotVacuous { is_proved: true }),
            Answer::Unknown => Some(NotVacuous { is_proved: false }),
        }
    }

    /// Works through the conditions of each of these faults, up to the first that stays open.
    pub fn close(&mut self, effort: Effort, faults: Selection) {
        let context =
            ProofContext::new(self.problem, &self.summary, &self.geometry, self.lemmas.clone());
        let mut undecided = Vec::new();
        for (fault, open) in &mut self.open {
            if !open.is_satisfiable && faults.contains(fault) {
                undecided.push(open);
            }
        }
        undecided.into_par_iter().for_each(|open| {
            let mut proved = 0;
            for condition in &open.conditions {
                match attempt(&context, condition, effort) {
                    Answer::Unsat => proved += 1,
                    answer => {
                        open.is_satisfiable = matches!(answer, Answer::Sat(_));
                        break;
                    }
                }
            }
            open.conditions.drain(..proved);
        });
        self.open.retain(|_, open| !open.conditions.is_empty());
    }

    /// Removes the faults that another ledger has ruled out.
    ///
    /// Each summary covers every execution up to its first fault. So a fault that either ledger
    /// rules out is not the first fault of any execution. To depart from the plan counts as a fault,
    /// so the two must have the same.
    pub fn cite(&mut self, other: &Ledger) {
        let is_alike =
            std::ptr::eq(self.problem, other.problem) && self.summary.plan == other.summary.plan;
        if is_alike && other.is_conclusive() {
            self.open.retain(|fault, _| {
                !other.selection.contains(fault) || other.open.contains_key(fault)
            });
        }
    }

    /// Proves what it can of some guessed loop invariants about these symbols. Returns whether any
    /// is new.
    pub fn infer_invariants(&mut self, symbols: FxHashSet<FunctionId>, guesses: Guesses) -> bool {
        let candidates = houdini::candidates(&mut self.summary, symbols, guesses);
        if candidates.is_empty() {
            return false;
        }
        let mut context = self.context();
        houdini::infer(&mut context, candidates);
        let invariants = context.lemmas.invariants;
        let is_new = invariants != self.lemmas.invariants;
        self.lemmas.invariants = invariants;
        is_new
    }

    /// Looks for atomic counters that hand out distinct tickets. Returns whether there is one.
    pub fn find_counters(&mut self) -> bool {
        self.lemmas.counters = tickets::find_counters(&self.context());
        !self.lemmas.counters.is_empty()
    }

    /// Proves what it can of the meetings of warps, which keeps them out of the queries on deadlock.
    pub fn find_free_meetings(&mut self) {
        if self.summary.events.is_empty() {
            return;
        }
        let context = self.context();
        let is_free = |&(_, event): &(usize, &Event)| {
            matches!(event.kind, EventKind::Meet) && {
                let mut builder = Builder::new(&context, Relation::Alone, Facts::Relevant);
                protocol::held_at(&mut builder, event);
                builder.proves_impossible()
            }
        };
        let events = self.summary.events.par_iter().enumerate();
        self.lemmas.free_meetings = events.filter(is_free).map(|(number, _)| number).collect();
    }

    /// Looks for the locks and the counters through which the chained objects may be ordered.
    pub fn find_chains(&mut self) {
        let context = self.context();
        let found = (locks::find(&context), gatherings::find(&context));
        (self.lemmas.locks, self.lemmas.gatherings) = found;
    }

    /// From now on, queries trace what is read after a barrier to the thread that wrote it.
    pub fn follow_values(&mut self) {
        self.lemmas.follows_values = true;
    }

    /// Forgets which conditions had solutions, since new lemmas may rule those out.
    pub fn forget_solutions(&mut self) {
        for open in self.open.values_mut() {
            open.is_satisfiable = false;
        }
    }
}
