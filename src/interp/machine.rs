//! The state of a run: its threads, groups, memory and events.
//!
//! Threads start only when they are needed. At first there are only the actors. The rest of a group
//! joins when a barrier waits for it, so a race between two threads of a huge launch costs two
//! threads.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::barriers::Arrival;
use super::clocks::{Clock, Joins};
use super::clusters::Cluster;
use super::copies::StartedCopy;
use super::evaluate::{Evaluator, Frame, Pair, TRACE_LENGTH};
use super::history::History;
use super::log::Log;
use super::mbarriers::{Landing, Mbarrier, Vigil};
use super::named::{Name, NamedBarrier, Ticket};
use super::polling::Lap;
use super::ranges::Wanted;
use super::releases::{Fences, Released};
use super::schedule::Unit;
use super::transfers::{Backlog, Issued};
use super::value::{Marks, Value};
use super::warps::{Attendee, Warp};
use super::{
    Breach, Event, Iterations, Key, Launch, Observed, Obstacle, Program, Run, Site, TestInput,
    ThreadId, Visit,
};
use crate::base::deadline::Deadline;
use crate::ir::{FunctionId, Kernel, ObjectId, Point, Queue, Space, Term, Threads};

/// Limits on a run's memory: its threads, and their variables taken together.
const MAX_THREADS: usize = 1 << 14;
const MAX_VARIABLES: usize = 1 << 22;
const MAX_EVENTS: usize = 256;
/// The most steps between two looks at the limits.
const CLOCK_INTERVAL: u64 = 20_000;

/// One copy of an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    pub object: ObjectId,
    /// The index of its thread or its group, or 0 if it is global.
    pub owner: usize,
}

/// The spaces that threads have in common.
pub(super) const COMMON_SPACES: [Space; 2] = [Space::Shared, Space::Global];

/// Something for each of the [`COMMON_SPACES`], since a barrier may order one and not the other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct BySpace<T> {
    pub shared: T,
    pub global: T,
}

impl<T> std::ops::Index<Space> for BySpace<T> {
    type Output = T;
    fn index(&self, space: Space) -> &T {
        if space == Space::Global { &self.global } else { &self.shared }
    }
}

impl<T> std::ops::IndexMut<Space> for BySpace<T> {
    fn index_mut(&mut self, space: Space) -> &mut T {
        if space == Space::Global { &mut self.global } else { &mut self.shared }
    }
}

/// That of a cell, or the shorter one of a row.
pub(super) type Index = SmallVec<[IBig; 1]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// At a barrier for its group, or for more.
    Waiting(Arrival),
    /// At an operation of its warp, which its [`Thread::attendee`] describes.
    InWarp,
    Blocked(Blocked),
    Returned,
    /// It can never go on, or is not followed any further.
    Halted,
}

/// What has to change before a thread tries again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blocked {
    /// Nothing: it only lets the others have a turn.
    Paused,
    /// The phase of this `mbarrier`.
    Phase { barrier: usize, phase: u64 },
    /// The phase of its own arrival at this named barrier.
    Own { barrier: usize },
    /// Its warpgroup has to issue so many matrix operations.
    Warpgroup { count: usize },
    /// [`Machine::signals`], for it is in a loop that only polls.
    Spinning { signals: u64, reads_flags: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Harm {
    /// A race with equal values.
    Benign,
    Harmful,
}

pub(super) struct Thread {
    pub frame: Frame,
    pub group: usize,
    /// `x + X * (y + Y * z)`.
    pub linear: IBig,
    pub at: Point,
    pub iterations: Iterations,
    pub state: State,
    /// The last group or grid barrier that it passed.
    pub after: Option<Point>,
    /// The inputs that chose its path.
    pub path_inputs: u64,
    /// The first few inputs that it read.
    pub trace: Vec<(Key, IBig)>,
    pub clocks: BySpace<Clock>,
    /// When it last met other threads, released or acquired.
    pub met: u64,
    /// It has passed something that may order it after others, in a way that we cannot follow.
    pub may_have_waited: bool,
    pub attendee: Option<Box<Attendee>>,
    pub fences: Fences,
    pub backlogs: BTreeMap<Queue, Backlog>,
    pub tickets: Vec<Ticket>,
    pub vigil: Option<Vigil>,
    /// It has waited at an `mbarrier` that any thread of the grid can reach.
    pub polls_global: bool,
    pub lap: Option<Box<Lap>>,
    /// How many waits it has passed.
    pub waits: u32,
    pub history: History,
    /// Whether it has waited for each of the group's copies that it has started.
    pub has_waited: Vec<bool>,
}

#[derive(Default)]
pub(super) struct Group {
    pub id: [IBig; 3],
    pub threads: Vec<usize>,
    /// Whether all of its threads have started. `None` until that is tried.
    pub complete: Option<bool>,
    /// When a barrier last ordered the space for all its threads.
    pub ordered: BySpace<u64>,
    /// When any barrier last opened.
    pub opened: u64,
    /// A thread at each of the places where some have arrived since.
    pub arrivals: Vec<usize>,
    pub cluster: usize,
    pub has_moved: bool,
    /// How many of its threads have returned.
    pub returned: u64,
    /// The thread that made its last atomic access.
    pub signaller: Option<usize>,
    pub copies: Vec<StartedCopy>,
}

pub(super) struct Machine<'a> {
    pub kernel: &'a Kernel,
    pub program: &'a Program<'a>,
    pub eval: Evaluator<'a>,
    deadline: &'a Deadline,
    next_clock_check: u64,
    pub stopped: bool,
    pub launch: Option<Launch>,
    pub threads: Vec<Thread>,
    pub groups: Vec<Group>,
    pub clusters: Vec<Cluster>,
    /// The threads of each warp that has been started.
    pub lanes: FxHashMap<Warp, Rc<[usize]>>,
    /// The warps in which some lane waits, and when the last one came.
    pub meetings: FxHashMap<Warp, u64>,
    pub joins: Joins,
    /// The cells on which there have been atomics.
    pub flags: IndexMap<(Instance, Index), Released, FxBuildHasher>,
    pub mbarriers: Vec<Mbarrier>,
    /// Which of them is at each place now.
    pub initialised: FxHashMap<(Instance, Index), usize>,
    pub named: IndexMap<Name, NamedBarrier, FxBuildHasher>,
    pub transfers: Vec<Issued>,
    /// The transfer that is each warp's matrix operation with this ordinal.
    pub matrices: FxHashMap<(Warp, usize), usize>,
    pub in_flight: VecDeque<Landing>,
    /// Counts the changes of flags and of phases.
    pub signals: u64,
    /// Some thread has gone round a loop in this round, and seen no such change.
    pub has_polled_in_vain: bool,
    /// Something that we cannot follow may have taken steps at barriers, or may yet.
    pub may_be_unblocked: bool,
    pub memory: FxHashMap<Instance, Value>,
    pub logs: FxHashMap<Instance, Log>,
    /// How many cells the logs have in all.
    pub logged: usize,
    /// Counts accesses, fences and meetings.
    pub now: u64,
    /// This and `grid_arrivals` are as in [`Group`], for the whole grid.
    pub grid_ordered: BySpace<u64>,
    pub grid_arrivals: Vec<usize>,
    /// The threads that have passed each `assume` about a pair.
    pub passed: FxHashMap<(Point, Iterations), Vec<Frame>>,
    /// Whether each `assume` met so far is about a pair.
    pub paired: FxHashMap<Term, bool>,
    /// Threads run alone, only to check the preconditions in the body, and leave no trace in shared
    /// memory.
    pub rehearsal: bool,
    /// The cells and rows on which this run saw a race, and those that it was told of.
    pub racy: FxHashSet<(Instance, Index)>,
    pub distrusted: FxHashSet<(Instance, Index)>,
    /// How many events there were after the first statement that raced.
    pub early_events: Option<usize>,
    pub events: Vec<Event>,
    /// The sites of each event, sorted, with the worst that was seen there.
    seen: FxHashMap<[Site; 2], Harm>,
    pub obstacles: IndexSet<Obstacle, FxBuildHasher>,
    pub breaches: Vec<Breach>,
    /// The inputs that decide which threads exist.
    pub membership: u64,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program<'a>,
        test_input: &'a TestInput,
        steps: u64,
        deadline: &'a Deadline,
    ) -> Machine<'a> {
        let mut eval = Evaluator::new(program, test_input, steps);
        let mut size = |function: FunctionId| {
            eval.constant(function).real().and_then(|size| u64::try_from(size).ok()).unwrap_or(0)
        };
        let launch = match &program.kernel.threads {
            Threads::Set { .. } => None,
            Threads::Grid(grid) => Some(Launch {
                group_size: grid.group_size.map(&mut size),
                num_groups: grid.num_groups.map(&mut size),
            }),
        };
        Machine {
            kernel: program.kernel,
            program,
            eval,
            deadline,
            next_clock_check: 0,
            stopped: false,
            launch,
            threads: Vec::new(),
            groups: Vec::new(),
            clusters: Vec::new(),
            lanes: FxHashMap::default(),
            meetings: FxHashMap::default(),
            joins: Joins::default(),
            flags: IndexMap::default(),
            mbarriers: Vec::new(),
            initialised: FxHashMap::default(),
            named: IndexMap::default(),
            transfers: Vec::new(),
            matrices: FxHashMap::default(),
            in_flight: VecDeque::new(),
            signals: 0,
            has_polled_in_vain: false,
            may_be_unblocked: false,
            memory: FxHashMap::default(),
            logs: FxHashMap::default(),
            logged: 0,
            now: 1,
            grid_ordered: BySpace::default(),
            grid_arrivals: Vec::new(),
            passed: FxHashMap::default(),
            paired: FxHashMap::default(),
            rehearsal: false,
            racy: FxHashSet::default(),
            distrusted: FxHashSet::default(),
            early_events: None,
            events: Vec::new(),
            seen: FxHashMap::default(),
            obstacles: IndexSet::default(),
            breaches: Vec::new(),
            membership: 0,
        }
    }

    pub fn finish(self) -> Run {
        let mut inputs = self.eval.constants_in(u64::MAX);
        let waits = self.threads.iter().map(|thread| thread.waits).max().unwrap_or(0);
        for thread in self.threads {
            if thread.frame.actor.is_some() {
                inputs.extend(thread.trace);
            }
        }
        let obstacles = self.obstacles.into_iter().collect();
        Run {
            events: self.events,
            obstacles,
            breaches: self.breaches,
            inputs,
            waits,
            steps: self.eval.steps,
        }
    }

    pub fn events_before_racy_values(&self) -> usize {
        self.early_events.unwrap_or(self.events.len())
    }

    /// Whether the run must end.
    pub fn exhausted(&mut self) -> bool {
        if self.eval.steps >= self.next_clock_check && !self.stopped {
            self.next_clock_check = self.eval.steps + CLOCK_INTERVAL.min(self.eval.step_limit / 8);
            if self.eval.steps > self.eval.step_limit {
                self.stop(Obstacle::StepLimit);
            } else if self.deadline.check().is_err() {
                self.stop(Obstacle::TimeLimit);
            }
        }
        self.stopped
    }

    fn stop(&mut self, obstacle: Obstacle) {
        self.obstacles.insert(obstacle);
        self.stopped = true;
    }

    /// All ones for a kernel with no grid.
    pub fn sizes(&self) -> Launch {
        self.launch.unwrap_or(Launch::SINGLE)
    }

    pub fn warp(&self, thread: usize, width: u32) -> Warp {
        let (thread, width) = (&self.threads[thread], width.max(1));
        Warp { group: thread.group, width, number: (&thread.linear).div_euclid(IBig::from(width)) }
    }

    pub fn warps(&self, group: usize, width: u32) -> Vec<Unit> {
        let mut warps: IndexMap<Warp, Unit, FxBuildHasher> = IndexMap::default();
        for &thread in &self.groups[group].threads {
            warps.entry(self.warp(thread, width)).or_default().push(thread);
        }
        warps.into_values().collect()
    }

    /// Those that have started.
    pub fn threads_of(&self, groups: &[usize]) -> Vec<usize> {
        groups.iter().flat_map(|&group| &self.groups[group].threads).copied().collect()
    }

    /// The index of the group with this id, which is made if need be.
    pub fn group(&mut self, id: &[IBig; 3]) -> usize {
        self.groups.iter().position(|group| group.id == *id).unwrap_or_else(|| {
            let cluster = self.enrol(self.groups.len(), id);
            self.groups.push(Group { id: id.clone(), cluster, ..Group::default() });
            self.groups.len() - 1
        })
    }

    pub fn frame(&self, id: ThreadId) -> Frame {
        let actors = &self.eval.test_input.actors;
        let Launch { group_size, num_groups } = self.sizes();
        let low_bits = |number: IBig| number & u64::MAX;
        let group_number = low_bits(linear(&id.group, num_groups));
        let per_group = group_size.into_iter().fold(1, u64::wrapping_mul);
        Frame {
            actor: actors.iter().position(|actor| *actor == id),
            group_actor: actors.iter().position(|actor| actor.group == id.group),
            number: low_bits(linear(&id.local, group_size))
                .wrapping_add(group_number.wrapping_mul(per_group)),
            group_number,
            id,
            variables: Vec::new(),
        }
    }

    pub fn spawn(&mut self, id: ThreadId) -> usize {
        let (index, group) = (self.threads.len(), self.group(&id.group));
        self.eval.steps += 20 + self.kernel.variables.len() as u64 / 8;
        self.groups[group].threads.push(index);
        self.threads.push(Thread {
            linear: linear(&id.local, self.sizes().group_size),
            frame: self.frame(id),
            group,
            at: Point { block: self.kernel.entry, index: 0 },
            iterations: Iterations::new(),
            state: State::Running,
            after: None,
            path_inputs: self.membership,
            trace: Vec::new(),
            clocks: BySpace::default(),
            met: 0,
            may_have_waited: false,
            attendee: None,
            fences: Fences::default(),
            backlogs: BTreeMap::new(),
            tickets: Vec::new(),
            vigil: None,
            polls_global: false,
            lap: None,
            waits: 0,
            history: History::default(),
            has_waited: Vec::new(),
        });
        index
    }

    /// How many more threads may start.
    pub fn room(&self) -> usize {
        MAX_THREADS
            .min(MAX_VARIABLES / self.kernel.variables.len().max(1))
            .saturating_sub(self.threads.len())
    }

    /// Starts the rest of a group, if that can be done.
    pub fn complete(&mut self, group: usize) -> bool {
        if let Some(known) = self.groups[group].complete {
            return known;
        }
        let members = self.members(self.room());
        self.groups[group].complete = Some(members.is_some());
        let Some(members) = members else {
            self.obstacles.insert(Obstacle::TooManyThreads);
            return false;
        };
        let started = self.groups[group].threads.iter().map(|&it| &self.threads[it].frame.id.local);
        let started: FxHashSet<[IBig; 3]> = started.cloned().collect();
        for local in members.into_iter().filter(|local| !started.contains(local)) {
            self.spawn(ThreadId { group: self.groups[group].id.clone(), local });
        }
        true
    }

    /// The local ids of a group, unless there are more than `limit` or they are not known for sure.
    pub fn members(&mut self, limit: usize) -> Option<Vec<[IBig; 3]>> {
        let Threads::Set { id } = self.kernel.threads else {
            return Some(ids_below(self.launch?.group_size, limit)?.collect());
        };
        let mut wanted = Vec::new();
        for clause in self.program.clauses.iter().filter(|it| it.varies && !it.paired) {
            wanted.push(Wanted { condition: clause.condition, truth: true });
        }
        let mut members = Vec::new();
        let anyone = self.frame(ThreadId::default());
        for candidate in self.eval.candidates(id, &[], &wanted, limit, Pair::alone(&anyone))? {
            let local = [candidate, IBig::ZERO, IBig::ZERO];
            let frame = self.frame(ThreadId { local, ..ThreadId::default() });
            let truths: Vec<_> =
                wanted.iter().map(|it| self.eval.value(it.condition, &frame).truth()).collect();
            if truths.contains(&Ok(false)) {
                continue;
            }
            if truths.iter().any(Result::is_err) {
                return None;
            }
            members.push(frame.id.local);
        }
        self.eval.trace.clear();
        Some(members)
    }

    /// The copy of an object that a thread sees.
    pub fn instance(&self, thread: usize, object: ObjectId) -> Instance {
        let owner = match self.kernel.objects[object].space {
            Space::Private => thread,
            Space::Shared => self.threads[thread].group,
            Space::Global => 0,
        };
        Instance { object, owner }
    }

    /// Moves the inputs that were just read to the thread that read them.
    pub fn keep_trace(&mut self, thread: usize) {
        let trace = &mut self.threads[thread].trace;
        for input in self.eval.trace.drain(..) {
            if trace.len() < TRACE_LENGTH && !trace.contains(&input) {
                trace.push(input);
            }
        }
    }

    /// Where a thread is now.
    pub fn site(&self, thread: usize) -> Site {
        let at = self.threads[thread].at;
        let is_in_block = (at.index as usize) < self.kernel.blocks[at.block].statements.len();
        if is_in_block { Site::Statement(at) } else { Site::Exit(at.block) }
    }

    pub fn visit(&self, index: usize) -> Visit {
        let thread = &self.threads[index];
        Visit {
            thread: thread.frame.id.clone(),
            site: self.site(index),
            iterations: thread.iterations.clone(),
            after: thread.after,
            inputs: thread.trace.clone(),
            steps: self.steps_around(index, self.now + 1),
        }
    }

    /// Whether an event is worth recording: none as bad has been seen at these sites. From now on
    /// one has.
    pub fn is_new(&mut self, mut sites: [Site; 2], harm: Harm) -> bool {
        sites.sort();
        let is_known = self.seen.get(&sites).is_some_and(|&worst| worst >= harm);
        if is_known || self.events.len() >= MAX_EVENTS {
            return false;
        }
        self.seen.insert(sites, harm);
        true
    }

    /// `inputs` has the bits of those that mattered.
    pub fn record(&mut self, what: Observed, mut visits: Vec<Visit>, inputs: u64) {
        for visit in &mut visits {
            visit.inputs.retain(|(key, _)| self.program.bit(key.source) & inputs != 0);
        }
        let (constants, wrapped) = (self.eval.constants_in(inputs), inputs & Marks::WRAPPED != 0);
        self.events.push(Event { what, visits, constants, launch: self.launch, wrapped });
    }
}

fn linear([x, y, z]: &[IBig; 3], size: [u64; 3]) -> IBig {
    x + size[0] * (y + size[1] * z)
}

/// Every id below a size, x fastest, unless there are more than `limit`.
pub(super) fn ids_below(
    [x, y, z]: [u64; 3],
    limit: usize,
) -> Option<impl Iterator<Item = [IBig; 3]>> {
    let count = x.checked_mul(y)?.checked_mul(z).filter(|&count| count <= limit as u64)?;
    Some((0..count).map(move |at| [at % x, at / x % y, at / x / y].map(IBig::from)))
}
