//! Remembers accesses, and finds two that conflict and that nothing orders.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::machine::{Index, Machine};
use super::step::Address;
use super::value::Value;
use super::{Collision, Iterations, Observed, Obstacle, Site, Visit};
use crate::ir::{Mode, ObjectId, Point, Scope, Space};

/// Past this many cells, only the actors' accesses to new ones are remembered. Past twice as many,
/// nobody's.
const MAX_LOGGED: usize = 1 << 18;
/// How many of one statement's accesses to one cell are remembered: for each group, and in all.
/// Forgetting an access can hide a race, but never invents one.
const PER_GROUP: usize = 3;
const PER_STATEMENT: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub mode: Mode,
    /// The scope of an atomic.
    pub scope: Option<Scope>,
    /// Which of the group's copies makes it.
    pub transfer: Option<usize>,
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
    inputs: u64,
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
}

impl Access {
    pub fn plain(mode: Mode) -> Access {
        Access { mode, scope: None, transfer: None }
    }
}

impl Machine<'_> {
    pub fn note_fence(&mut self, thread: usize) {
        self.now += 1;
        self.threads[thread].handoff.fence = self.now;
        self.groups[self.threads[thread].group].handoff.fence = self.now;
    }

    pub fn note_atomic(&mut self, thread: usize, writes: bool) {
        self.now += 1;
        let thread = &mut self.threads[thread];
        for handoff in [&mut thread.handoff, &mut self.groups[thread.group].handoff] {
            handoff.atomic = self.now;
            if writes {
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
        let (instance, object) = (address.instance, &self.kernel.objects[address.instance.0]);
        if object.space == Space::Private || self.rehearsal {
            return;
        }
        self.now += 1;
        let changes = access.transfer.is_some() && access.mode == Mode::Write && {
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
            inputs: this.control | address.marks.inputs,
        };
        let space = usize::from(object.space == Space::Global);
        let mut log = std::mem::take(self.logs.entry(instance).or_default());
        log.has_rows |= !is_cell;
        let overlapping: smallvec::SmallVec<[(&Index, &Vec<Record>); 1]> = if !is_cell {
            self.eval.steps += log.records.len() as u64;
            log.records
                .iter()
                .filter(|(other, _)| other.iter().zip(index).all(|(a, b)| a == b))
                .collect()
        } else if log.has_rows {
            (0..=index.len())
                .filter_map(|length| log.records.get_key_value(&index[..length]))
                .collect()
        } else {
            log.records.get_key_value(index).into_iter().collect()
        };
        for (other, records) in overlapping {
            self.eval.steps += records.len() as u64 / 2;
            for old in records {
                if self.conflict(old, &new) && !self.is_ordered(old, &new, space) {
                    self.collide(
                        old,
                        &new,
                        address,
                        if other.len() > index.len() { other } else { index },
                    );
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

    fn remember(&self, records: &mut Vec<Record>, new: Record, space: usize) {
        let group = self.threads[new.thread].group;
        let (mut in_all, mut in_group, mut own) = (0, 0, None);
        for (at, old) in records.iter().enumerate() {
            if (old.point, old.access.mode) != (new.point, new.access.mode) {
                continue;
            }
            in_all += 1;
            if self.threads[old.thread].group != group {
                continue;
            }
            in_group += 1;
            if old.time < self.groups[group].ordered[space] && old.access.transfer.is_none() {
                return records[at] = new;
            }
            if old.thread == new.thread {
                own = Some((at, old.value == new.value));
            }
        }
        let has_room = in_group < PER_GROUP && in_all < PER_STATEMENT;
        match own {
            // The first of a thread's equal accesses makes the smaller witness, until it has met
            // other threads.
            Some((at, true))
                if new.access.transfer.is_none()
                    && self.threads[new.thread].met < records[at].time => {}
            Some((at, same)) if same || !has_room => records[at] = new,
            _ if has_room || self.threads[new.thread].frame.actor.is_some() => records.push(new),
            _ => {}
        }
    }

    fn conflict(&self, old: &Record, new: &Record) -> bool {
        let same_group = self.threads[old.thread].group == self.threads[new.thread].group;
        let holds_both = |record: &Record| match record.access.scope {
            None => false,
            Some(Scope::Grid) => true,
            Some(Scope::Group) => same_group,
            Some(Scope::Warp(width)) => {
                same_group && self.warp_of(old.thread, width) == self.warp_of(new.thread, width)
            }
        };
        let distinct = match (old.access.transfer, new.access.transfer) {
            (None, None) => old.thread != new.thread,
            (first, second) => !same_group || (first != second && self.has_several_members()),
        };
        let writes = old.access.mode == Mode::Write || new.access.mode == Mode::Write;
        writes && distinct && !(holds_both(old) && holds_both(new))
    }

    fn has_several_members(&self) -> bool {
        self.launch.map_or(self.threads.len() > 1, |[size, _]| size != [1; 3])
    }

    fn is_ordered(&self, old: &Record, new: &Record, space: usize) -> bool {
        let (first, second) = (&self.threads[old.thread], &self.threads[new.thread]);
        let (group, same_group) = (&self.groups[first.group], first.group == second.group);
        let Some(transfer) = old.access.transfer else {
            let met = second.clocks[space].get(&old.thread).is_some_and(|&time| old.time < time);
            // Any thread may move a copy's elements, so it gains nothing from whom the one that
            // started it has met.
            let met = met && (new.access.transfer.is_none() || !self.spans_warps());
            return met
                || old.time < self.grid_ordered[space]
                || (same_group && old.time < group.ordered[space]);
        };
        let done = group.transfers[transfer].waited;
        let barrier =
            if same_group { group.opened.max(second.met) } else { self.grid_ordered[space] };
        (same_group && second.transfers.get(transfer) == Some(&true))
            || done.is_some_and(|time| time < barrier)
    }

    /// Whether a group is known to hold threads that lock step does not keep together.
    fn spans_warps(&self) -> bool {
        let size = self.launch.map_or(0, |[size, _]| size.into_iter().fold(1, u64::saturating_mul));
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

    fn collide(&mut self, old: &Record, new: &Record, address: &Address, index: &Index) {
        if self.may_be_chained(old, new) {
            self.obstacles.insert(Obstacle::Chain([old.point, new.point]));
            return;
        }
        let overtakes = old.changes && new.access.mode == Mode::Read;
        let equal = old.value.as_ref().zip(new.value.as_ref()).map(|(a, b)| a == b && !overtakes);
        if equal != Some(true) {
            self.racy.insert((address.instance, index.clone()));
        }
        let checks = self.program.checks;
        let apart = self.threads[old.thread].group != self.threads[new.thread].group;
        if checks.only_divergence || (checks.only_intra_group && apart) {
            return;
        }
        if checks.allow_benign && equal.is_none() {
            self.obstacles.insert(Obstacle::UnknownValues([old.point, new.point]));
        }
        let equal = equal.unwrap_or(checks.allow_benign);
        if !(equal && checks.allow_benign)
            && self.is_new([old.point, new.point].map(Site::Statement), equal)
        {
            self.record_race(address.instance.0, index, [old, new], equal);
        }
    }

    fn record_race(&mut self, object: ObjectId, index: &Index, records: [&Record; 2], equal: bool) {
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
            equal,
        };
        let visits = records.map(visit).into();
        self.record(Observed::Race(collision), visits, records[0].inputs | records[1].inputs);
    }
}
