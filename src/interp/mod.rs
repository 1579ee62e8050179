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
//!   slow: no barrier opens without them, and no wait is called endless while one might end it.
//! - The launch and the inputs satisfy the preconditions, for every thread: see
//!   [`admit`](mod@admit) and [`tables`].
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
//! | [`program`], [`uses`], [`test_input`] | what is worked out once for a kernel, and what one run is told |
//! | [`machine`], [`threads`], [`schedule`] | the state of a run, and the order in which its threads move |
//! | [`step`], [`memory`] | what one statement does |
//! | [`evaluate`], [`value`], [`float`], [`ranges`] | the values of terms, and their taints |
//! | [`clocks`], [`releases`] | happens-before, and what fences and atomics add to it |
//! | [`barriers`], [`warps`], [`clusters`] | threads that meet, and divergence |
//! | [`mbarriers`], [`named`] | barriers that count arrivals |
//! | [`copies`], [`transfers`] | asynchronous operations |
//! | [`polling`], [`deadlocks`] | threads that wait in a loop, or for ever |
//! | [`log`], [`races`] | the race detector |
//! | [`event`], [`history`] | what a run reports |

mod admit;
mod barriers;
mod clocks;
mod clusters;
mod copies;
mod deadlocks;
mod evaluate;
mod event;
mod float;
mod history;
mod log;
mod machine;
mod mbarriers;
mod memory;
mod named;
mod polling;
mod program;
mod races;
mod ranges;
mod releases;
mod schedule;
mod step;
mod tables;
mod test_input;
mod threads;
mod transfers;
mod uses;
mod value;
mod warps;

use dashu_int::IBig;

use crate::base::deadline::Deadline;
use crate::ir::Point;
pub(crate) use admit::{Breach, Whom};
pub(crate) use event::{
    Absence, Collision, Event, Gap, Iterations, Launch, Misuse, Observed, Site, Steps, Visit,
};
use machine::Machine;
pub(crate) use program::Program;
pub(crate) use test_input::{Fill, Key, Order, Source, TestInput, ThreadId};
pub(crate) use value::Taint;

/// Why a run showed less than it might have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Obstacle {
    /// A path, an address or an assertion rested on a tainted value here.
    Taint(Site, Taint),
    /// These two accesses conflict, unless one warp's wait ends the matrix operations of the others
    /// in its warpgroup.
    OtherWarp([Point; 2]),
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
    /// The most waits that one thread passed.
    pub waits: u32,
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
        self.waits = self.waits.max(later.waits);
        self.steps += later.steps;
    }
}

impl Obstacle {
    /// Whether it names two accesses that did conflict.
    pub fn is_about_a_pair(&self) -> bool {
        matches!(
            self,
            Obstacle::OtherWarp(_) | Obstacle::MaybeBarrier(_) | Obstacle::UnknownValues(_)
        )
    }
}
