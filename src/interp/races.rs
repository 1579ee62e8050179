//! The race detector: it remembers accesses, and finds two that conflict and that nothing orders.
//!
//! Each access gets a time, and is compared with the earlier ones to its cell.
//!
//! ```text
//! time 5    thread 1 writes A[1]
//! time 9    a barrier opens            the group is ordered up to time 9
//! time 12   thread 0 reads A[1]        ordered after the write, as 5 < 9
//! time 20   thread 1 writes A[1]       not ordered after the read, as 9 < 12: a race
//! ```
//!
//! # Why a race is real
//!
//! Both accesses happened in this run, at addresses and on paths that no tainted value chose. So
//! what remains is to miss nothing that orders them:
//!
//! - group and grid barriers, by their times;
//! - warp barriers and lock step, by the threads' vector clocks;
//! - the wait for a group copy;
//! - a release and an acquire, made of fences and atomics. We do not follow those. If the two
//!   threads have done anything that could be such a chain, the pair is an [`Obstacle::Chain`], and
//!   no event;
//! - an [`Action::MaybeBarrier`], in the same way.
//!
//! Only a few accesses are kept for each cell. To forget one can hide a race, but never invents
//! one.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::machine::{Harm, Index, Machine};
use super::memory::Address;
use super::value::Value;
use super::{Collision, Iterations, Launch, Observed, Obstacle, Site, Visit};
use crate::ir::{Action, Mode, ObjectId, Point, Scope, Space};

/// Past this many cells, only the actors' accesses to new ones are remembered. Past twice as many,
/// nobody's.
const MAX_LOGGED: usize = 1 << 18;
/// How many of one statement's accesses to one cell are remembered: for each group, and in all.
const PER_GROUP: usize = 3;
const PER_STATEMENT: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub mode: Mode,
    /// The scope of an atomic.
    pub scope: Option<Scope>,
    /// Which of the group's copies makes it.
    pub copy: Option<usize>,
}

#[derive(Clone, Debug)]
struct Record {
    thread: usize,
    point: Point,
    access: Access,
    time: u64,
    /// What was read or written, if that is known.
    value: Option<IBig>,
    /// It is a copy's write, and changes the cell. A later read may still come before it.
    changes: bool,
    iterations: Iterations,
    after: Option<Point>,
    /// Those that chose its path and its address.
    inputs: u64,
    may_have_waited: bool,
}

/// The accesses to one instance of an object.
#[derive(Default)]
pub(super) struct Log {
    /// By the index of a cell, or the shorter one of a row.
    records: IndexMap<Index, Vec<Record>, FxBuildHasher>,
    has_rows: bool,
}

/// When a thread, or any thread of a group, last did what a release and acquire chain is made of.
#[derive(Clone, Copy, Default)]
pub(super) struct Handoff {
    fence: u64,
    /// The time of the last fence that an atomic write has followed.
    released: u64,
    atomic: u64,
    /// The thread has passed an [`Action::MaybeBarrier`].
    pub may_have_waited: bool,
}

impl Log {
    /// The accesses to a cell and to each row that has it.
    fn around_cell(&self, index: &Index) -> SmallVec<[(&Index, &Vec<Record>); 1]> {
        let shortest = if self.has_rows { 0 } else { index.len() };
        let prefixes = (shortest..=index.len()).map(|length| &index[..length]);
        prefixes.filter_map(|prefix| self.records.get_key_value(prefix)).collect()
    }

    /// The accesses to anything that overlaps a row.
    fn around_row(&self, index: &Index) -> SmallVec<[(&Index, &Vec<Record>); 1]> {
        let overlaps = |other: &Index| other.iter().zip(index).all(|(a, b)| a == b);
        self.records.iter().filter(|(other, _)| overlaps(other)).collect()
    }
}

impl Access {
    pub fn plain(mode: Mode) -> Access {
        Access { mode, scope: None, copy: None }
    }
}

impl Machine<'_> {
    pub fn note_fence(&mut self, thread: usize) {
        self.now += 1;
        self.threads[thread].handoff.fence = self.now;
        self.groups[self.threads[thread].group].handoff.fence = self.now;
    }

    pub fn note_atomic(&mut self, thread: usize, mode: Mode) {
        self.now += 1;
        let thread = &mut self.threads[thread];
        for handoff in [&mut thread.handoff, &mut self.groups[thread.group].handoff] {
            handoff.atomic = self.now;
            if mode == Mode::Write {
                handoff.released = handoff.fence;
            }
        }
    }

    /// Compares an access to one cell or row with the earlier ones, and remembers it.
    pub fn watch(
        &mut self,
        thread: usize,
        address: &Address,
        index: &Index,
        value: &Value,
        access: Access,
    ) {
        let (instance, object) = (address.instance, &self.kernel.objects[address.instance.object]);
        if object.space == Space::Private || self.rehearsal {
            return;
        }
        self.now += 1;
        let changes = access.copy.is_some() && access.mode == Mode::Write && {
            let before = self.eval.read(&self.memory[&instance], object.sort, index);
            before.real().zip(value.real()).is_some_and(|(before, after)| before != after)
        };
        let this = &self.threads[thread];
        let is_cell = index.len() == object.sort.indices().len();
        let new = Record {
            thread,
            point: this.at,
            access,
            time: self.now,
            value: value.real().filter(|_| is_cell).cloned(),
            changes,
            iterations: this.iterations.clone(),
            after: this.after,
            inputs: this.path_inputs | address.marks.inputs,
            may_have_waited: this.handoff.may_have_waited,
        };
        let space = object.space;
        let mut log = std::mem::take(self.logs.entry(instance).or_default());
        log.has_rows |= !is_cell;
        let overlapping = if is_cell {
            log.around_cell(index)
        } else {
            self.eval.steps += log.records.len() as u64;
            log.around_row(index)
        };
        for (other, records) in overlapping {
            self.eval.steps += records.len() as u64 / 2;
            let narrower = if other.len() > index.len() { other } else { index };
            for old in records {
                if self.conflict(old, &new) && !self.is_ordered(old, &new, space) {
                    self.collide(old, &new, address, narrower);
                }
            }
        }
        let limit =
            if self.threads[thread].frame.actor.is_some() { 2 * MAX_LOGGED } else { MAX_LOGGED };
        if let Some(records) = log.records.get_mut(index) {
            self.remember(records, new, space);
        } else if self.logged < limit {
            self.logged += 1;
            log.records.insert(index.clone(), vec![new]);
        }
        self.eval.steps += 6;
        self.logs.insert(instance, log);
    }

    /// Adds an access to those of its cell, or puts it in place of one by the same statement.
    fn remember(&self, records: &mut Vec<Record>, new: Record, space: Space) {
        let thread = &self.threads[new.thread];
        let (mut in_all, mut in_group, mut own) = (0, 0, None);
        for (at, old) in records.iter().enumerate() {
            if old.point != new.point || old.access.mode != new.access.mode {
                continue;
            }
            in_all += 1;
            if self.threads[old.thread].group != thread.group {
                continue;
            }
            in_group += 1;
            // It can no longer race in its group, and for other groups the new one does as well.
            if old.time < self.groups[thread.group].ordered[space] && old.access.copy.is_none() {
                records[at] = new;
                return;
            }
            if old.thread == new.thread {
                own = Some(at);
            }
        }
        let has_room = in_group < PER_GROUP && in_all < PER_STATEMENT;
        if let Some(at) = own {
            let is_repeat = records[at].value == new.value;
            // The first of a thread's equal accesses makes the smaller witness, until it has met
            // other threads.
            if is_repeat && new.access.copy.is_none() && thread.met < records[at].time {
                return;
            }
            if is_repeat || !has_room {
                records[at] = new;
                return;
            }
        }
        if has_room || thread.frame.actor.is_some() {
            records.push(new);
        }
    }

    /// Whether two accesses to one cell are a race unless something orders them.
    fn conflict(&self, old: &Record, new: &Record) -> bool {
        let same_group = self.threads[old.thread].group == self.threads[new.thread].group;
        let is_atomic_for_both = |record: &Record| match record.access.scope {
            None => false,
            Some(Scope::Grid) => true,
            Some(Scope::Group | Scope::Cluster) => same_group,
            Some(Scope::Warp(width)) => {
                same_group && self.warp_of(old.thread, width) == self.warp_of(new.thread, width)
            }
        };
        let distinct = match (old.access.copy, new.access.copy) {
            (None, None) => old.thread != new.thread,
            // Any thread of the group may be the one that moves an element.
            (first, second) => !same_group || (first != second && self.has_several_members()),
        };
        let writes = old.access.mode == Mode::Write || new.access.mode == Mode::Write;
        writes && distinct && !(is_atomic_for_both(old) && is_atomic_for_both(new))
    }

    fn has_several_members(&self) -> bool {
        self.launch.map_or(self.threads.len() > 1, |launch| launch.group_size != [1; 3])
    }

    fn is_ordered(&self, old: &Record, new: &Record, space: Space) -> bool {
        let (first, second) = (&self.threads[old.thread], &self.threads[new.thread]);
        let (group, same_group) = (&self.groups[first.group], first.group == second.group);
        let Some(copy) = old.access.copy else {
            let met = second.clocks[space].get(&old.thread).is_some_and(|&time| old.time < time);
            // Any thread may move a copy's elements, so it gains nothing from whom the one that
            // started it has met.
            let met = met && (new.access.copy.is_none() || !self.spans_warps());
            return met
                || old.time < self.grid_ordered[space]
                || (same_group && old.time < group.ordered[space]);
        };
        // A copy is over for a thread that has waited for it, or has synchronised since another
        // did.
        let done = group.copies[copy].waited;
        let barrier =
            if same_group { group.opened.max(second.met) } else { self.grid_ordered[space] };
        (same_group && second.has_waited.get(copy) == Some(&true))
            || done.is_some_and(|time| time < barrier)
    }

    /// Whether a group is known to hold threads that lock step does not keep together.
    fn spans_warps(&self) -> bool {
        let size = self.launch.map_or(0, Launch::threads_in_group);
        self.program.checks.warp_sync.is_some_and(|width| size > u64::from(width))
    }

    /// Whether a fence and an atomic write came after the first access, and an atomic before the
    /// second: in the threads themselves, or in others of their groups that they have met since.
    fn may_be_chained(&self, old: &Record, new: &Record) -> bool {
        let side = |thread: usize| {
            let (thread, group) = (&self.threads[thread], &self.groups[self.threads[thread].group]);
            if thread.met.max(group.opened) > old.time { group.handoff } else { thread.handoff }
        };
        let (first, second) = (side(old.thread), side(new.thread));
        let released =
            first.released > old.time || (old.access.scope.is_some() && first.released > 0);
        released && second.atomic > old.time
    }

    /// Whether code that is not modelled, such as a barrier or a lock, may have made one thread
    /// wait for what the other does after its access.
    fn may_wait_for(&mut self, waiter: &Record, other: &Record) -> bool {
        let signals = |action: &Action| matches!(action, Action::MaybeBarrier | Action::Fence(_));
        if !waiter.may_have_waited {
            return false;
        }
        let later = self.kernel.points_after(other.point, |_| false);
        self.eval.steps += later.len() as u64;
        later.into_iter().any(|point| signals(&self.kernel.statement(point).action))
    }

    /// Records an unordered conflict, as an event if the checks that were asked for call it one.
    fn collide(&mut self, old: &Record, new: &Record, address: &Address, index: &Index) {
        if self.may_be_chained(old, new) {
            self.obstacles.insert(Obstacle::Chain([old.point, new.point]));
            return;
        }
        if self.may_wait_for(old, new) || self.may_wait_for(new, old) {
            self.obstacles.insert(Obstacle::MaybeBarrier([old.point, new.point]));
            return;
        }
        let overtakes = old.changes && new.access.mode == Mode::Read;
        let equal = match (&old.value, &new.value) {
            (Some(first), Some(second)) => Some(first == second && !overtakes),
            _ => None,
        };
        if equal != Some(true) {
            self.racy.insert((address.instance, index.clone()));
        }
        let checks = self.program.checks;
        let apart = self.threads[old.thread].group != self.threads[new.thread].group;
        if checks.only_divergence || (checks.only_intra_group && apart) {
            return;
        }
        let harm = match equal {
            Some(true) if checks.allow_benign => return,
            None if checks.allow_benign => {
                self.obstacles.insert(Obstacle::UnknownValues([old.point, new.point]));
                return;
            }
            Some(true) => Harm::Benign,
            Some(false) | None => Harm::Harmful,
        };
        if self.is_new([old.point, new.point].map(Site::Statement), harm) {
            self.record_race(address.instance.object, index, [old, new], harm);
        }
    }

    fn record_race(&mut self, object: ObjectId, index: &Index, records: [&Record; 2], harm: Harm) {
        let visit = |record: &Record| Visit {
            site: Site::Statement(record.point),
            iterations: record.iterations.clone(),
            after: record.after,
            ..self.visit(record.thread)
        };
        let collision = Collision {
            object,
            index: index.to_vec(),
            modes: records.map(|r| r.access.mode),
            equal: harm == Harm::Benign,
        };
        let visits = records.map(visit).into();
        self.record(Observed::Race(collision), visits, records[0].inputs | records[1].inputs);
    }
}
