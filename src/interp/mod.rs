//! Runs a kernel's threads on concrete inputs, and watches for faults. Trusted: `defect` means that
//! it saw one.
//!
//! A run is the start of one real execution. Threads that it leaves out, or stops, are merely slow:
//! no barrier opens without them. A value that it cannot vouch for carries a [`Taint`]. Such a
//! value may be computed with and stored, but it never chooses a path, an address that is watched,
//! or the fate of an assertion.

mod admit;
mod barriers;
mod copies;
mod evaluate;
mod float;
mod machine;
mod program;
mod races;
mod ranges;
mod step;
mod test_input;
mod value;

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::base::deadline::Deadline;
use crate::ir::{BlockId, Mode, ObjectId, Point};
pub(crate) use admit::Breach;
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
    /// The group size and the number of groups, for a grid.
    pub launch: Option<[[u64; 3]; 2]>,
    /// A path or an address depended on arithmetic that wrapped around.
    pub wrapped: bool,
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
    /// A path, an address or an assertion rested on a doubtful value here.
    Taint(Site, Taint),
    /// These two accesses conflict, but fences and atomics might order them.
    Chain([Point; 2]),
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
    /// The preconditions that the trial makes false.
    pub breaches: Vec<Breach>,
    /// Some of the inputs that the actors read.
    pub inputs: Vec<(Key, IBig)>,
    /// The work done, which does not depend on the machine.
    pub steps: u64,
}

/// Runs a trial until `enough` accepts an event, no thread can move, or about `steps` steps are
/// spent.
pub(crate) fn run(
    program: &Program,
    trial: &TestInput,
    steps: u64,
    enough: &dyn Fn(&Event) -> bool,
    deadline: &Deadline,
) -> Run {
    let start = || Machine::new(program, trial, steps, deadline);
    let mut run = start().admit(admit::Whom::Actors);
    if !run.obstacles.is_empty() {
        return run;
    }
    let mut first = start();
    first.execute(enough);
    let (racy, early) = (std::mem::take(&mut first.racy), first.events_before_racy_values());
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
    if !run.events.is_empty() && program.preconditions_vary {
        let everyone = start().admit(admit::Whom::Everyone);
        if !everyone.obstacles.is_empty() {
            run.events.clear();
        }
        run.absorb(everyone);
    }
    run
}

/// Checks a trial's preconditions and runs nothing: for the actors alone, or for the whole launch.
pub(crate) fn admit(
    program: &Program,
    trial: &TestInput,
    everyone: bool,
    steps: u64,
    deadline: &Deadline,
) -> Run {
    let whom = if everyone && program.preconditions_vary {
        admit::Whom::Everyone
    } else {
        admit::Whom::Actors
    };
    Machine::new(program, trial, steps, deadline).admit(whom)
}

impl Run {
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
        matches!(self, Obstacle::Chain(_) | Obstacle::UnknownValues(_))
    }
}
