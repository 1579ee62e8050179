//! The state of a run: its threads, memory, barriers and events.

use std::collections::VecDeque;
use std::rc::Rc;

use dashu_int::IBig;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::clocks::Joins;
use super::clusters::Cluster;
use super::evaluate::{Evaluator, Frame, TRACE_LENGTH};
use super::log::Log;
use super::mbarriers::{Landing, Mbarrier};
use super::named::{Name, NamedBarrier};
use super::releases::Released;
use super::threads::{Group, Thread};
use super::transfers::Issued;
use super::value::{Marks, Value};
use super::warps::Warp;
use super::{
    Breach, Event, Iterations, Launch, Observed, Obstacle, Program, Run, Site, TestInput, Visit,
};
use crate::base::deadline::Deadline;
use crate::ir::{FunctionId, Kernel, ObjectId, Point, Space, Term, Threads};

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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Harm {
    /// A race with equal values.
    Benign,
    Harmful,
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
    /// The threads that have used a place where there was none.
    pub too_early: Vec<(usize, (Instance, Index))>,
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
        eval.evaluate_table_facts();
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
            too_early: Vec::new(),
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

    pub fn finish(mut self) -> Run {
        if !self.eval.tables.hold(self.kernel) {
            self.events.clear();
            self.obstacles.insert(Obstacle::Preconditions);
        }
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
        let traced = self.eval.trace.len();
        let wrapped_condition = self.kernel.unwrapped.iter().position(|&(_, condition)| {
            self.eval.value(condition, &Frame::default()).truth() == Ok(false)
        });
        self.eval.trace.truncate(traced);
        let launch = self.launch;
        self.events.push(Event { what, visits, constants, launch, wrapped, wrapped_condition });
    }
}
