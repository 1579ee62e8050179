//! A run's threads and groups, and how they are started.
//!
//! Threads start only when they are needed. At first there are only the actors. The rest of a group
//! joins when a barrier waits for it, so a race between two threads of a huge launch costs two
//! threads.

use std::collections::BTreeMap;

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::barriers::Arrival;
use super::clocks::Clock;
use super::copies::StartedCopy;
use super::evaluate::{Frame, Pair};
use super::history::History;
use super::machine::{BySpace, Machine};
use super::mbarriers::Vigil;
use super::named::Ticket;
use super::polling::Lap;
use super::ranges::Wanted;
use super::releases::Fences;
use super::schedule::Unit;
use super::transfers::Backlog;
use super::warps::{Attendee, Warp};
use super::{Iterations, Key, Launch, Obstacle, ThreadId};
use crate::ir::{Point, Queue, Threads};

/// Limits on a run's memory: its threads, and their variables taken together.
const MAX_THREADS: usize = 1 << 14;
const MAX_VARIABLES: usize = 1 << 22;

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
    /// It has used an `mbarrier` that is not initialised, and never goes on.
    Uninitialised,
    /// The phase of its own arrival at this named barrier.
    Own { barrier: usize },
    /// Its warpgroup has to issue so many matrix operations.
    Warpgroup { count: usize },
    /// [`Machine::signals`], for it is in a loop that only polls.
    Spinning { signals: u64, reads_flags: bool },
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
    /// How often it has run an `Action::MayEndLoads`.
    pub ends_of_loads: u32,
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
    pub fences: super::releases::SharedFences,
}

impl Machine<'_> {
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
            ends_of_loads: 0,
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
