//! The order in which a run's threads move.
//!
//! Threads take turns, and each runs until it waits, ends or has used up its turn. After each round
//! the barriers that have all their threads are opened. Any such order is a real one. The race
//! detector does not need two accesses to be close in time, so the order matters only for the
//! values that are read.
//!
//! When no thread gets anywhere, the run takes up what it has held back: the threads that the
//! others may be waiting for, a slow transfer, or the thread that is starved.
//!
//! Under `--warp-sync` a whole warp takes a turn, and its lanes run each statement together.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::machine::{COMMON_SPACES, Machine};
use super::threads::{Blocked, State, Thread, ids_below};
use super::{Event, Order, ThreadId};
use crate::ir::{Block, Exit};

/// How many statements a thread runs before the others get a turn. An actor gets more.
const TURN: u32 = 1 << 10;
const ACTOR_TURN: u32 = 1 << 14;
/// A warp's turn is counted in blocks, each of which is taken to have this many statements.
const BLOCK_LENGTH: u32 = 16;
/// After so many rounds in which threads polled and nothing changed, they need help.
const PATIENCE: u32 = 3;
/// No more groups are started for the sake of a flag once there are so many.
const MAX_GROUPS: usize = 64;
/// The lanes that [`Order::Shuffled`] keeps together.
const SHUFFLED_WIDTH: u32 = 32;

/// Threads that take a turn together: one thread, or the lanes of a warp.
pub(super) type Unit = SmallVec<[usize; 1]>;

impl Machine<'_> {
    /// Runs until `enough` accepts an event, no thread can move, or the run is stopped.
    pub fn execute(&mut self, enough: &dyn Fn(&Event) -> bool) {
        let lock_step = self.program.checks.warp_sync.is_some();
        self.start_actors();
        if self.eval.test_input.whole_groups || lock_step {
            let all_started = (0..self.groups.len()).all(|group| self.complete(group));
            // Lock step needs every lane, and it needs the loops to tell which lanes are behind.
            self.stopped |= lock_step && (!all_started || self.program.cfg.is_none());
        }
        if self.eval.test_input.whole_grid && self.launch.is_some() {
            self.complete_grid();
        }
        let (mut judged, mut vain_rounds) = (0, 0);
        while !self.exhausted() {
            self.eval.steps += self.threads.len() as u64 / 2;
            let (mut moved, signals) = (false, self.signals);
            for unit in self.units() {
                if !self.is_held_back(unit[0]) {
                    moved |=
                        if lock_step { self.run_warp(&unit) } else { self.run_thread(unit[0]) };
                }
                if self.events[judged..].iter().any(enough) || self.stopped {
                    return;
                }
                judged = self.events.len();
            }
            let is_stalled = !self.open_barriers() && !moved;
            vain_rounds += u32::from(std::mem::take(&mut self.has_polled_in_vain));
            if self.signals != signals {
                vain_rounds = 0;
            }
            if is_stalled || vain_rounds == PATIENCE {
                vain_rounds = 0;
                if !self.take_up_more(is_stalled) && is_stalled {
                    return self.report_deadlocks();
                }
            }
        }
    }

    /// Whether there was anything left to take up.
    fn take_up_more(&mut self, is_stalled: bool) -> bool {
        let threads = self.threads.len();
        let is_blocked = |thread: &Thread| match thread.state {
            State::Blocked(_) => true,
            State::Returned | State::Halted => false,
            _ => !is_stalled && thread.lap.is_some(),
        };
        let blocked: Vec<usize> =
            (0..threads).filter(|&it| is_blocked(&self.threads[it])).collect();
        for &thread in &blocked {
            self.complete_cluster(self.groups[self.threads[thread].group].cluster);
        }
        if self.threads.len() > threads || self.land() {
            return true;
        }
        if threads > 0 && self.is_held_back(0) && self.run_thread(0) && is_stalled {
            return true;
        }
        let looks_further = |thread: &Thread| match thread.state {
            State::Blocked(Blocked::Spinning { reads_flags, .. }) => {
                reads_flags || thread.polls_global
            }
            _ => !is_stalled || thread.polls_global,
        };
        if blocked.iter().any(|&it| looks_further(&self.threads[it])) {
            self.start_more_groups();
        }
        self.threads.len() > threads
    }

    /// Doubles their number, from the lowest ids up, since a group mostly waits for those below it.
    fn start_more_groups(&mut self) {
        let Some(launch) = self.launch else { return };
        let wanted = MAX_GROUPS.min(2 * self.groups.len());
        let ids = ids_below(launch.num_groups, usize::MAX).into_iter().flatten();
        for id in ids.take(wanted) {
            let group = self.group(&id);
            self.complete(group);
        }
    }

    /// In lock step no lane can be left behind.
    pub fn is_starved(&self, thread: usize) -> bool {
        thread == 0
            && self.eval.test_input.order == Order::Starved
            && self.program.checks.warp_sync.is_none()
    }

    /// Once there are phases, it is held only at its waits, so that it can be seen to miss one.
    fn is_held_back(&self, thread: usize) -> bool {
        self.is_starved(thread)
            && (self.mbarriers.is_empty() || self.threads[thread].vigil.is_some())
    }

    /// Lets a blocked thread try again, if what it waits for has changed.
    fn wake(&mut self, thread: usize) {
        let State::Blocked(blocked) = self.threads[thread].state else { return };
        let has_changed = match blocked {
            Blocked::Paused => true,
            Blocked::Uninitialised => false,
            Blocked::Phase { barrier, phase } => {
                self.mbarriers[barrier].phase != phase || self.mbarriers[barrier].is_retired
            }
            Blocked::Own { barrier } => !self.is_in_open_phase(thread, barrier),
            Blocked::Warpgroup { count } => self.has_warpgroup_issued(thread, count),
            Blocked::Spinning { signals, .. } => self.signals != signals,
        };
        if has_changed {
            self.threads[thread].state = State::Running;
        }
    }

    /// In the order in which they take their turns.
    fn units(&self) -> Vec<Unit> {
        let mut units: Vec<Unit> = match self.program.checks.warp_sync {
            Some(width) => (0..self.groups.len()).flat_map(|it| self.warps(it, width)).collect(),
            None => (0..self.threads.len()).map(|thread| smallvec::smallvec![thread]).collect(),
        };
        match self.eval.test_input.order {
            Order::Backward => units.reverse(),
            Order::Shuffled { seed } => units.sort_by_cached_key(|unit| {
                FxBuildHasher.hash_one((seed, self.now, self.warp(unit[0], SHUFFLED_WIDTH)))
            }),
            _ => {}
        }
        units
    }

    fn start_actors(&mut self) {
        let test_input = self.eval.test_input;
        let mut actors: Vec<ThreadId> = test_input.distinct_actors().collect();
        if test_input.order == Order::Swapped {
            actors.reverse();
        }
        // With no grid there is one group, and the preconditions say who is in it.
        if self.launch.is_none() {
            self.group(&Default::default());
            let frame = self.frame(test_input.actors.first().cloned().unwrap_or_default());
            for clause in &self.program.clauses {
                if clause.varies && !clause.quantified {
                    self.membership |= self.eval.value(clause.condition, &frame).marks.inputs;
                }
            }
        }
        for actor in actors {
            self.spawn(actor);
        }
    }

    fn turn(&self, thread: usize) -> u32 {
        match self.threads[thread].frame.actor {
            _ if self.eval.test_input.order == Order::Interleaved => 1,
            Some(_) => ACTOR_TURN,
            None => TURN,
        }
    }

    fn is_running(&self, thread: usize) -> bool {
        self.threads[thread].state == State::Running
    }

    /// Says whether the thread could move.
    fn run_thread(&mut self, thread: usize) -> bool {
        self.wake(thread);
        let (was_running, events) = (self.is_running(thread), self.events.len());
        self.groups[self.threads[thread].group].has_moved = true;
        for done in 0..self.turn(thread) {
            // A long turn is cut short for an event, which may be all that is wanted.
            let has_news = self.events.len() > events && done >= TURN;
            if !self.is_running(thread) || has_news || self.exhausted() {
                break;
            }
            self.step(thread);
        }
        was_running
    }

    /// The lanes that are furthest behind move together, so those that part meet again where their
    /// paths join. Says whether any moved.
    fn run_warp(&mut self, lanes: &[usize]) -> bool {
        let mut moved = false;
        lanes.iter().for_each(|&lane| self.wake(lane));
        self.groups[self.threads[lanes[0]].group].has_moved = true;
        for _ in 0..self.turn(lanes[0]).div_ceil(BLOCK_LENGTH) {
            let running = || lanes.iter().copied().filter(|&lane| self.is_running(lane));
            let Some(least) = running().map(|lane| self.progress(lane)).min() else { break };
            let active: Vec<usize> = running().filter(|&it| self.progress(it) == least).collect();
            let at = self.threads[active[0]].at;
            let block = &self.kernel.blocks[at.block];
            for index in at.index as usize..=block.statements.len() {
                // In lock step no lane is merely slow, so a lane that stops holds up its warp.
                let has_stopped =
                    |state: &State| matches!(state, State::Halted | State::Blocked(_));
                let is_held_up = lanes.iter().any(|&it| has_stopped(&self.threads[it].state));
                if is_held_up || self.exhausted() {
                    return moved;
                }
                if !active.iter().all(|&lane| self.is_running(lane)) {
                    break;
                }
                if needs_order(block, index) {
                    for space in COMMON_SPACES {
                        self.meet(&active, space);
                    }
                }
                for &lane in &active {
                    self.step(lane);
                }
                // Lanes that meet among themselves stay ahead of the others.
                if self.threads[active[0]].state == State::InWarp {
                    self.open_warps();
                }
                moved = true;
            }
        }
        moved
    }

    /// A key that grows as a thread runs. It has the rank of the header and the iteration for each
    /// loop around the thread, and then the rank of its block and the index of its statement.
    fn progress(&self, thread: usize) -> SmallVec<[(u32, u32); 5]> {
        let Thread { at, iterations, .. } = &self.threads[thread];
        let shape = &self.program.shapes[at.block];
        let loops = shape.headers.iter().copied().zip(iterations.iter().copied());
        loops.chain([(shape.rank, at.index)]).collect()
    }
}

/// Lanes in lock step are ordered at every statement. It only has to be recorded before an access,
/// and before a branch, where they may part.
fn needs_order(block: &Block, index: usize) -> bool {
    match block.statements.get(index) {
        Some(statement) => !statement.action.accesses().is_empty(),
        None => matches!(block.exit, Exit::Branch { .. }),
    }
}
