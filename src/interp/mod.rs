//! Runs a kernel's threads on concrete inputs, and watches for faults. Trusted: `defect` means that
//! it saw one.
//!
//! A failed proof only says that a fault could not be ruled out. To report a defect, we run the
//! kernel on a [`TestInput`], which names a few threads, the *actors*, and gives values for what
//! the kernel leaves open. The interpreter shares none of the prover's reasoning, so each checks
//! the other.
//!
//! ```text
//! A[tid] := 1;            actors: threads 0 and 1 of 64
//! BARRIER();              both wait, so the other 62 are started, and run up to here
//! x := A[tid + 1];        thread 0 reads A[1]
//! A[tid] := x;            thread 1 writes A[1]; nothing orders the two, so that is an event
//! ```
//!
//! # Why an event is real
//!
//! - A run is the start of one real execution. Threads that it leaves out, or stops, are merely
//!   slow: no barrier opens without them.
//! - The launch and the inputs satisfy the preconditions, for every thread: see
//!   [`admit`](mod@admit).
//! - A value that we cannot vouch for carries a [`Taint`]. It may be computed with and stored, but
//!   it never chooses a path, an address that is watched, or the fate of an assertion.
//! - After a race, the cell may hold either value. So an event that comes after one counts only if
//!   it happens again in a second run, in which all that is read from such cells is tainted.
//!
//! A run with no event proves nothing.
//!
//! # Where things are
//!
//! | module | job |
//! |---|---|
//! | [`program`], [`test_input`] | what is worked out once for a kernel, and what one run is told |
//! | [`machine`], [`schedule`] | the state of a run, and the order in which its threads move |
//! | [`step`], [`memory`] | what one statement does |
//! | [`evaluate`], [`value`], [`float`], [`ranges`] | the values of terms, and their taints |
//! | [`barriers`], [`copies`] | what orders accesses, and divergence |
//! | [`races`] | the race detector |

mod admit;
mod barriers;
mod copies;
mod evaluate;
mod float;
mod machine;
mod memory;
mod program;
mod races;
mod ranges;
mod schedule;
mod step;
mod test_input;
mod value;

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::base::deadline::Deadline;
use crate::ir::{BlockId, Mode, ObjectId, Point};
pub(crate) use admit::{Breach, Whom};
use machine::Machine;
pub(crate) use program::Program;
pub(crate) use test_input::{Fill, Key, Order, Source, TestInput, ThreadId};
pub(crate) use value::Taint;

/// The iteration of each loop around a statement, outermost first.
pub(crate) type Iterations = SmallVec<[u32; 4]>;

/// A fault that happened.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub what: Observed,
    /// One for an assertion, two for a race or a divergence.
    pub visits: Vec<Visit>,
    /// The constants on which the threads' paths and addresses depended.
    pub constants: Vec<(Key, IBig)>,
    /// `None` for a kernel with no grid.
    pub launch: Option<Launch>,
    /// A path or an address depended on arithmetic that wrapped around.
    pub wrapped: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub group_size: [u64; 3],
    pub num_groups: [u64; 3],
}

#[derive(Clone, Debug)]
pub(crate) enum Observed {
    Race(Collision),
    Divergence,
    FailedAssert,
}

#[derive(Clone, Debug)]
pub(crate) struct Collision {
    pub object: ObjectId,
    /// A cell, or a row, that both accesses touch.
    pub index: Vec<IBig>,
    pub modes: [Mode; 2],
    /// Both read or write one value there.
    pub equal: bool,
}

/// A thread at a statement, or at the kernel's end.
#[derive(Clone, Debug)]
pub(crate) struct Visit {
    pub thread: ThreadId,
    pub site: Site,
    pub iterations: Iterations,
    /// The last group or grid barrier that it passed.
    pub after: Option<Point>,
    /// The first few cells and choices that it read and that may have mattered.
    pub inputs: Vec<(Key, IBig)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Site {
    Statement(Point),
    /// The exit of a block: a branch or a return.
    Exit(BlockId),
}

/// Why a run showed less than it might have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Obstacle {
    /// A path, an address or an assertion rested on a tainted value here.
    Taint(Site, Taint),
    /// These two accesses conflict, but fences and atomics might order them.
    Chain([Point; 2]),
    /// These two accesses conflict, but an `Action::MaybeBarrier` may order them.
    MaybeBarrier([Point; 2]),
    /// These two accesses conflict, but equal values are allowed, and theirs are not known.
    UnknownValues([Point; 2]),
    /// A barrier needs more threads than can be run, or infinitely many.
    TooManyThreads,
    /// The preconditions are false, or could not be checked for every thread.
    Preconditions,
    StepLimit,
    TimeLimit,
}

#[derive(Debug, Default)]
pub(crate) struct Run {
    /// At most one for each pair of sites.
    pub events: Vec<Event>,
    pub obstacles: Vec<Obstacle>,
    /// The preconditions that the test input makes false.
    pub breaches: Vec<Breach>,
    /// Some of the inputs that the actors read.
    pub inputs: Vec<(Key, IBig)>,
    /// The work done, which does not depend on the machine.
    pub steps: u64,
}

/// Runs a test input until `enough` accepts an event, no thread can move, or about `steps` steps
/// are spent.
pub(crate) fn run(
    program: &Program,
    test_input: &TestInput,
    steps: u64,
    enough: &dyn Fn(&Event) -> bool,
    deadline: &Deadline,
) -> Run {
    let start = || Machine::new(program, test_input, steps, deadline);
    let mut run = start().admit(Whom::Actors);
    if !run.obstacles.is_empty() {
        return run;
    }
    let mut first = start();
    first.execute(enough);
    let racy = std::mem::take(&mut first.racy);
    let early = first.events_before_racy_values();
    run.absorb(first.finish());
    if run.events.len() > early {
        // Later events may rest on a value that was read in a race. Only those count that happen
        // without one.
        run.events.truncate(early);
        let mut second = start();
        second.distrusted = racy;
        second.execute(enough);
        run.absorb(second.finish());
    }
    // To check every thread is costly, so it waits until there is something to report.
    if !run.events.is_empty() && program.preconditions_vary {
        let everyone = start().admit(Whom::Everyone);
        if !everyone.obstacles.is_empty() {
            run.events.clear();
        }
        run.absorb(everyone);
    }
    run
}

/// Checks a test input's preconditions and runs nothing: for the actors alone, or for the whole
/// launch.
pub(crate) fn admit(
    program: &Program,
    test_input: &TestInput,
    whom: Whom,
    steps: u64,
    deadline: &Deadline,
) -> Run {
    // If all threads have the same preconditions, the actors speak for everyone.
    let whom = if program.preconditions_vary { whom } else { Whom::Actors };
    Machine::new(program, test_input, steps, deadline).admit(whom)
}

impl Run {
    /// Keeps one event for each list of sites: the first, unless only a later one is harmful.
    fn absorb(&mut self, later: Run) {
        for event in later.events {
            self.events.retain(|known| {
                !(known.has_sites_of(&event) && known.is_benign() && !event.is_benign())
            });
            if !self.events.iter().any(|known| known.has_sites_of(&event)) {
                self.events.push(event);
            }
        }
        self.obstacles.extend(later.obstacles);
        self.breaches.extend(later.breaches);
        self.inputs.extend(later.inputs);
        self.steps += later.steps;
    }
}

impl Event {
    /// Whether it is a race with equal values.
    pub fn is_benign(&self) -> bool {
        matches!(self.what, Observed::Race(Collision { equal: true, .. }))
    }

    fn has_sites_of(&self, other: &Event) -> bool {
        let sites = |event: &Event| {
            event.visits.iter().map(|visit| visit.site).collect::<SmallVec<[Site; 2]>>()
        };
        sites(self) == sites(other)
    }
}

impl Launch {
    /// How a kernel with no grid is numbered.
    const SINGLE: Launch = Launch { group_size: [1; 3], num_groups: [1; 3] };

    /// It stops at the largest number that it can hold.
    fn threads_in_group(self) -> u64 {
        self.group_size.into_iter().fold(1, u64::saturating_mul)
    }
}

impl Site {
    pub fn point(self) -> Option<Point> {
        if let Site::Statement(point) = self { Some(point) } else { None }
    }

    pub fn block(self) -> BlockId {
        match self {
            Site::Statement(Point { block, .. }) | Site::Exit(block) => block,
        }
    }
}

impl Obstacle {
    /// Whether it names two accesses that did conflict.
    pub fn is_about_a_pair(&self) -> bool {
        matches!(self, Obstacle::Chain(_) | Obstacle::MaybeBarrier(_) | Obstacle::UnknownValues(_))
    }
}
