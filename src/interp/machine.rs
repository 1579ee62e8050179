//! The state of a run, and the order in which its threads move.

use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::barriers::Arrival;
use super::copies::Transfer;
use super::evaluate::{Evaluator, Frame, Pair, TRACE_LENGTH};
use super::races::{Handoff, Log};
use super::value::{Marks, Value};
use super::{
    Breach, Event, Iterations, Key, Observed, Obstacle, Order, Program, Run, Site, TestInput,
    ThreadId, Visit,
};
use crate::base::deadline::Deadline;
use crate::ir::{Exit, FunctionId, Kernel, ObjectId, Point, Space, Term, Threads};

/// Limits on a run's memory: its threads, and their variables taken together.
const MAX_THREADS: usize = 1 << 14;
const MAX_VARIABLES: usize = 1 << 22;
/// How many statements a thread runs before the others get a turn. An actor gets more.
const TURN: u32 = 1 << 10;
const ACTOR_TURN: u32 = 1 << 14;
const MAX_EVENTS: usize = 256;

/// One copy of an object: the launch's, or that of the group or thread with this index.
pub(super) type Instance = (ObjectId, usize);
pub(super) type Index = SmallVec<[IBig; 1]>;
/// For some other threads, the time before which their accesses are ordered before this one's next.
pub(super) type Clock = Rc<FxHashMap<usize, u64>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    Waiting(Arrival),
    Returned,
    /// Blocked, or not followed any further.
    Halted,
}

pub(super) struct Thread {
    pub frame: Frame,
    pub group: usize,
    /// `x + X * (y + Y * z)`.
    pub linear: IBig,
    pub at: Point,
    pub iterations: Iterations,
    pub state: State,
    pub after: Option<Point>,
    /// The inputs that chose its path.
    pub control: u64,
    pub trace: Vec<(Key, IBig)>,
    /// For shared and for global memory.
    pub clocks: [Clock; 2],
    /// When it last met other threads.
    pub met: u64,
    pub handoff: Handoff,
    /// Whether it has waited for each of the group's copies that it has started.
    pub transfers: Vec<bool>,
}

#[derive(Default)]
pub(super) struct Group {
    pub id: [IBig; 3],
    pub threads: Vec<usize>,
    /// Whether all of its threads have started. `None` until that is tried.
    pub complete: Option<bool>,
    /// For shared and for global memory, when a barrier last ordered it for all threads.
    pub ordered: [u64; 2],
    /// When any barrier last opened.
    pub opened: u64,
    /// A thread at each of the places where some have arrived since.
    pub arrivals: Vec<usize>,
    pub handoff: Handoff,
    pub transfers: Vec<Transfer>,
}

pub(super) struct Machine<'a> {
    pub kernel: &'a Kernel,
    pub program: &'a Program<'a>,
    pub eval: Evaluator<'a>,
    deadline: &'a Deadline,
    next_clock_check: u64,
    pub stopped: bool,
    /// The group size and the number of groups.
    pub launch: Option<[[u64; 3]; 2]>,
    pub threads: Vec<Thread>,
    pub groups: Vec<Group>,
    pub memory: FxHashMap<Instance, Value>,
    pub logs: FxHashMap<Instance, Log>,
    pub logged: usize,
    /// Counts accesses, fences and meetings.
    pub now: u64,
    pub grid_ordered: [u64; 2],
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
    /// The sites of each event, and whether it was benign.
    pub seen: FxHashSet<([Site; 2], bool)>,
    pub obstacles: IndexSet<Obstacle, FxBuildHasher>,
    pub breaches: Vec<Breach>,
    /// The inputs that decide which threads exist.
    pub membership: u64,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program<'a>,
        trial: &'a TestInput,
        steps: u64,
        deadline: &'a Deadline,
    ) -> Machine<'a> {
        let mut eval = Evaluator::new(program, trial, steps);
        let mut size = |function: FunctionId| {
            eval.constant(function).real().and_then(|size| u64::try_from(size).ok()).unwrap_or(0)
        };
        let launch = match &program.kernel.threads {
            Threads::Set { .. } => None,
            Threads::Grid(grid) => {
                Some([grid.group_size.map(&mut size), grid.num_groups.map(&mut size)])
            }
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
            memory: FxHashMap::default(),
            logs: FxHashMap::default(),
            logged: 0,
            now: 1,
            grid_ordered: [0; 2],
            grid_arrivals: Vec::new(),
            passed: FxHashMap::default(),
            paired: FxHashMap::default(),
            rehearsal: false,
            racy: FxHashSet::default(),
            distrusted: FxHashSet::default(),
            early_events: None,
            events: Vec::new(),
            seen: FxHashSet::default(),
            obstacles: IndexSet::default(),
            breaches: Vec::new(),
            membership: 0,
        }
    }

    pub fn finish(self) -> Run {
        let actors = self.threads.into_iter().filter(|thread| thread.frame.actor.is_some());
        let inputs = self
            .eval
            .constants_in(u64::MAX)
            .into_iter()
            .chain(actors.flat_map(|actor| actor.trace))
            .collect();
        let obstacles = self.obstacles.into_iter().collect();
        Run {
            events: self.events,
            obstacles,
            breaches: self.breaches,
            inputs,
            steps: self.eval.steps,
        }
    }

    pub fn events_before_racy_values(&self) -> usize {
        self.early_events.unwrap_or(self.events.len())
    }

    /// Whether the run must end.
    pub fn exhausted(&mut self) -> bool {
        if self.eval.steps >= self.next_clock_check && !self.stopped {
            self.next_clock_check = self.eval.steps + 20_000.min(self.eval.step_limit / 8);
            if self.eval.steps > self.eval.step_limit {
                self.stop(Obstacle::StepLimit);
            } else if self.deadline.check().is_err() {
                self.stop(Obstacle::TimeLimit);
            }
        }
        self.stopped
    }

    pub fn stop(&mut self, obstacle: Obstacle) {
        self.obstacles.insert(obstacle);
        self.stopped = true;
    }

    pub fn execute(&mut self, enough: &dyn Fn(&Event) -> bool) {
        let (trial, lock_step) = (self.eval.trial, self.program.checks.warp_sync);
        self.start_actors();
        if (trial.whole_groups || lock_step.is_some())
            && !(0..self.groups.len()).all(|group| self.complete(group))
        {
            self.stopped |= lock_step.is_some();
        }
        // Lock step follows the loops, so it needs them.
        self.stopped |= lock_step.is_some() && self.program.cfg.is_none();
        let mut judged = 0;
        while !self.exhausted() {
            let mut units: Vec<SmallVec<[usize; 1]>> = match lock_step {
                Some(width) => {
                    (0..self.groups.len()).flat_map(|group| self.warps(group, width)).collect()
                }
                None => (0..self.threads.len()).map(|thread| smallvec::smallvec![thread]).collect(),
            };
            self.eval.steps += self.threads.len() as u64 / 2;
            if trial.order == Order::Backward {
                units.reverse();
            }
            let mut moved = false;
            for unit in units {
                moved |= if lock_step.is_some() {
                    self.run_warp(&unit)
                } else {
                    self.run_thread(unit[0])
                };
                if self.events[judged..].iter().any(enough) || self.stopped {
                    return;
                }
                judged = self.events.len();
            }
            if !(self.open_barriers() | moved) {
                return;
            }
        }
    }

    fn start_actors(&mut self) {
        let trial = self.eval.trial;
        let mut actors: Vec<&ThreadId> =
            trial.actors.iter().collect::<IndexSet<_>>().into_iter().collect();
        if trial.order == Order::Swapped {
            actors.reverse();
        }
        if self.launch.is_none() {
            self.group(&Default::default());
            let frame = self.frame(trial.actors.first().cloned().unwrap_or_default());
            for clause in
                self.program.clauses.iter().filter(|clause| clause.varies && !clause.quantified)
            {
                self.membership |= self.eval.value(clause.condition, &frame).marks.inputs;
            }
        }
        for actor in actors {
            self.spawn(actor.clone());
        }
    }

    fn turn(&self, thread: usize) -> u32 {
        match self.threads[thread].frame.actor {
            _ if self.eval.trial.order == Order::Interleaved => 1,
            Some(_) => ACTOR_TURN,
            None => TURN,
        }
    }

    fn run_thread(&mut self, thread: usize) -> bool {
        let (running, events) = (self.threads[thread].state == State::Running, self.events.len());
        for done in 0..self.turn(thread) {
            let has_news = self.events.len() > events && done >= TURN;
            if self.threads[thread].state != State::Running || has_news || self.exhausted() {
                break;
            }
            self.step(thread);
        }
        running
    }

    /// The lanes that are furthest behind move together, so those that part meet again where their
    /// paths join.
    fn run_warp(&mut self, lanes: &[usize]) -> bool {
        let mut moved = false;
        for _ in 0..self.turn(lanes[0]).div_ceil(16) {
            let running =
                || lanes.iter().copied().filter(|&lane| self.threads[lane].state == State::Running);
            let Some(last) = running().map(|lane| self.progress(lane)).min() else { break };
            let active: Vec<usize> =
                running().filter(|&lane| self.progress(lane) == last).collect();
            let at = self.threads[active[0]].at;
            let block = &self.kernel.blocks[at.block];
            for index in at.index as usize..=block.statements.len() {
                if lanes.iter().any(|&lane| self.threads[lane].state == State::Halted)
                    || self.exhausted()
                {
                    return moved;
                }
                if active.iter().any(|&lane| self.threads[lane].state != State::Running) {
                    break;
                }
                let parts = matches!(block.exit, Exit::Branch { .. });
                if block
                    .statements
                    .get(index)
                    .map_or(parts, |statement| !statement.action.accesses().is_empty())
                {
                    (0..2).for_each(|space| self.meet(&active, space));
                }
                active.iter().for_each(|&lane| self.step(lane));
                moved = true;
            }
        }
        moved
    }

    /// A key that grows as a thread runs.
    fn progress(&self, thread: usize) -> SmallVec<[(u32, u32); 5]> {
        let Thread { at, iterations, .. } = &self.threads[thread];
        let shape = &self.program.shapes[at.block];
        shape
            .headers
            .iter()
            .copied()
            .zip(iterations.iter().copied())
            .chain([(shape.rank, at.index)])
            .collect()
    }

    pub fn warp_of(&self, thread: usize, width: u32) -> IBig {
        (&self.threads[thread].linear).div_euclid(IBig::from(width.max(1)))
    }

    pub fn warps(&self, group: usize, width: u32) -> Vec<SmallVec<[usize; 1]>> {
        let mut warps: IndexMap<IBig, SmallVec<[usize; 1]>, FxBuildHasher> = IndexMap::default();
        for &thread in &self.groups[group].threads {
            warps.entry(self.warp_of(thread, width)).or_default().push(thread);
        }
        warps.into_values().collect()
    }

    pub fn group(&mut self, id: &[IBig; 3]) -> usize {
        self.groups.iter().position(|group| group.id == *id).unwrap_or_else(|| {
            self.groups.push(Group { id: id.clone(), ..Group::default() });
            self.groups.len() - 1
        })
    }

    pub fn frame(&self, id: ThreadId) -> Frame {
        let actors = &self.eval.trial.actors;
        let [size, count] = self.launch.unwrap_or([[1; 3]; 2]);
        let low_bits = |number: IBig| number & u64::MAX;
        let group_number = low_bits(linear(&id.group, count));
        let per_group = size.into_iter().fold(1, u64::wrapping_mul);
        Frame {
            actor: actors.iter().position(|actor| *actor == id),
            group_actor: actors.iter().position(|actor| actor.group == id.group),
            number: low_bits(linear(&id.local, size))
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
        let clock = self
            .threads
            .first()
            .filter(|first| first.met == 0)
            .map(|first| first.clocks[0].clone());
        let clock = clock.unwrap_or_default();
        self.threads.push(Thread {
            linear: linear(&id.local, self.launch.map_or([1; 3], |[size, _]| size)),
            frame: self.frame(id),
            group,
            at: Point { block: self.kernel.entry, index: 0 },
            iterations: Iterations::new(),
            state: State::Running,
            after: None,
            control: self.membership,
            trace: Vec::new(),
            clocks: [clock.clone(), clock],
            met: 0,
            handoff: Handoff::default(),
            transfers: Vec::new(),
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
        for local in members {
            let id = ThreadId { group: self.groups[group].id.clone(), local };
            if !self.eval.trial.actors.contains(&id) {
                self.spawn(id);
            }
        }
        true
    }

    /// The local ids of a group, unless there are more than `limit` or they are not known for sure.
    pub fn members(&mut self, limit: usize) -> Option<Vec<[IBig; 3]>> {
        let id = match (&self.kernel.threads, self.launch) {
            (Threads::Set { id }, _) => *id,
            (Threads::Grid(_), launch) => return Some(ids_below(launch?[0], limit)?.collect()),
        };
        let clauses = self.program.clauses.iter().filter(|clause| clause.varies && !clause.paired);
        let wanted: Vec<(Term, bool)> = clauses.map(|clause| (clause.condition, true)).collect();
        let mut members = Vec::new();
        let anyone = self.frame(ThreadId { local: Default::default(), group: Default::default() });
        for candidate in self.eval.candidates(id, &[], &wanted, limit, Pair(&anyone, None))? {
            let frame = self.frame(ThreadId {
                local: [candidate, IBig::ZERO, IBig::ZERO],
                ..ThreadId::default()
            });
            let truths: Vec<_> =
                wanted.iter().map(|&(term, _)| self.eval.value(term, &frame).truth()).collect();
            if !truths.contains(&Ok(false)) {
                members.push(truths.iter().all(Result::is_ok).then_some(frame.id.local)?);
            }
        }
        self.eval.trace.clear();
        Some(members)
    }

    pub fn instance(&self, thread: usize, object: ObjectId) -> Instance {
        match self.kernel.objects[object].space {
            Space::Private => (object, thread),
            Space::Shared => (object, self.threads[thread].group),
            Space::Global => (object, 0),
        }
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
    pub fn visit(&self, index: usize) -> Visit {
        let thread = &self.threads[index];
        let in_block =
            (thread.at.index as usize) < self.kernel.blocks[thread.at.block].statements.len();
        Visit {
            thread: thread.frame.id.clone(),
            site: if in_block { Site::Statement(thread.at) } else { Site::Exit(thread.at.block) },
            iterations: thread.iterations.clone(),
            after: thread.after,
            inputs: thread.trace.clone(),
        }
    }

    /// Whether no such event has been recorded. From now on one has.
    pub fn is_new(&mut self, mut sites: [Site; 2], benign: bool) -> bool {
        sites.sort();
        self.events.len() < MAX_EVENTS
            && !self.seen.contains(&(sites, false))
            && self.seen.insert((sites, benign))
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
