//! Proves what it can of a kernel, and says what is left.
//!
//! The trusted part decides what has been proved. [`obligations`] lists the verification conditions
//! of a summary, [`encode`] turns each into a query, with the help of [`order`], [`lemmas`] and
//! [`invariants`], and the [`ledger`] keeps the account. Only the ledger can make a [`Proved`].
//!
//! The [`strategy`] is not trusted. It chooses the summaries, the order of the work and the effort
//! for each query, and it has no way to close a condition but to ask the ledger to prove it.

mod context;
mod encode;
mod invariants;
mod ledger;
mod lemmas;
mod obligations;
mod order;
mod strategy;
#[cfg(test)]
mod tests;
mod transcript;

use crate::base::budget::Effort;
use crate::base::settings::Dump;
use crate::base::source::Span;
use crate::base::stats::Stats;
use crate::ir::scenario::Scenario;
use crate::ir::{Assumption, BlockId, Kernel, Mode, ObjectId, Point};
pub(crate) use ledger::{Proved, Selection};
pub(crate) use lemmas::dividers::fast_division;
pub(crate) use strategy::counterexample::{Decision, Wanted, find_counterexample};
pub(crate) use strategy::impossible::is_impossible;
pub(crate) use strategy::prove;
pub(crate) use strategy::reach::{Question, Reach, Situation};
pub(crate) use transcript::Record;

/// A way in which a kernel may go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Fault {
    /// The first actor makes the first access, and the second actor the second. Against a group
    /// copy the two may be one thread.
    Race([AccessAt; 2]),
    /// The first actor arrives at this barrier, and the second arrives elsewhere.
    Divergence(Point),
    /// An `Assert` that fails, or an `Unsupported` that is reached.
    Reaches(Point),
    /// A loop that has more than one entry, so that nothing was proved.
    Irreducible(BlockId),
}

/// A statement's read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct AccessAt {
    pub point: Point,
    pub mode: Mode,
}

/// What to prove, and how hard to try. With less effort a proof is as sound, but leaves more open.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub selection: Selection<'a>,
    /// The most that one query gets.
    pub effort: Effort,
    /// Whether the open faults get scenarios. Without them, every open fault is listed, and not
    /// only one for each pair of places in the source.
    pub wants_scenarios: bool,
    /// Objects whose races are taken to happen, so that the faults that they lead to are found too.
    pub racy: &'a [ObjectId],
    pub dump: Option<Dump>,
    pub before_long_work: Option<Listener<'a>>,
}

/// Is told of faults that are worth a witness, when a proof is about to become long. What it is
/// told depends on the kernel alone. It answers whether it has seen one happen.
pub(crate) type Listener<'a> = &'a (dyn Fn(&[OpenFault]) -> bool + Sync);

impl Default for Request<'_> {
    fn default() -> Self {
        Request {
            selection: Selection::Everything,
            effort: Effort::Full,
            wants_scenarios: true,
            racy: &[],
            dump: None,
            before_long_work: None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Proof {
    pub conclusion: Conclusion,
    /// The objects on which some race is open, sorted.
    pub racy: Vec<ObjectId>,
    pub assumptions: Vec<Assumption>,
    /// An assertion about the other thread of a pair was left out.
    pub skipped_assertion: bool,
    pub stats: Stats,
    /// In units of [`work`](crate::base::budget::work).
    pub work: u64,
    /// What [`Request::dump`] asked for.
    pub transcript: Vec<Record>,
}

#[derive(Debug)]
pub(crate) enum Conclusion {
    Proved(Proved),
    /// Every selected fault is ruled out but these. They come in a fixed order.
    Open(Vec<OpenFault>),
    /// The work stopped before every fault had been looked at. These are open, and others may be.
    Incomplete(Vec<OpenFault>),
    /// Nothing satisfies the axioms and preconditions, so a proof would say nothing.
    Vacuous,
}

/// A fault that was not ruled out.
#[derive(Clone, Debug)]
pub(crate) struct OpenFault {
    pub fault: Fault,
    /// Guesses at a witness, the smallest first. The summary over-approximates, so they may be
    /// spurious.
    pub scenarios: Vec<Scenario>,
    /// Why there is no scenario, or no better one.
    pub gave_up: Option<GaveUp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    SolverLimit,
    TimeLimit,
}

impl Fault {
    /// The memory that it is a race on.
    pub fn object(self, kernel: &Kernel) -> Option<ObjectId> {
        let Fault::Race(sides) = self else { return None };
        let [first, second] = sides.map(|it| kernel.statement(it.point).action.accesses());
        let mut objects = first.into_iter().map(|(object, _)| object);
        objects.find(|object| second.iter().any(|(other, _)| other == object))
    }

    /// Where it is in the source. A fault at one place has that twice.
    pub fn spans(self, kernel: &Kernel) -> [Span; 2] {
        let span = |point: Point| kernel.statement(point).span;
        match self {
            Fault::Race(accesses) => accesses.map(|access| span(access.point)),
            Fault::Divergence(point) | Fault::Reaches(point) => [span(point); 2],
            Fault::Irreducible(block) => [kernel.blocks[block].span; 2],
        }
    }
}

impl OpenFault {
    pub fn without_scenarios(fault: Fault) -> OpenFault {
        OpenFault { fault, scenarios: Vec::new(), gave_up: None }
    }
}

impl Conclusion {
    /// The faults that are known to be open.
    pub fn open(&self) -> &[OpenFault] {
        match self {
            Conclusion::Open(faults) | Conclusion::Incomplete(faults) => faults,
            Conclusion::Proved(_) | Conclusion::Vacuous => &[],
        }
    }

    /// The same, if every other selected fault is ruled out.
    pub fn all_open(&self) -> Option<&[OpenFault]> {
        matches!(self, Conclusion::Proved(_) | Conclusion::Open(_)).then(|| self.open())
    }
}
