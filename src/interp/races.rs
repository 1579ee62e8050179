//! The race detector: it finds two accesses that conflict and that nothing orders.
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
//! - all that [`super::clocks`] keeps: barriers of every kind, lock step, release and acquire;
//! - the wait for a group copy, and the end of a transfer;
//! - an [`Action::MaybeBarrier`]. We cannot follow that. If it may lie between the two, the pair is
//!   an [`Obstacle::MaybeBarrier`], and no event.

use dashu_int::IBig;

use super::clocks::{Agent, Epoch, Strength, View};
use super::machine::{Harm, Index, Instance, Machine};
use super::{Collision, Gap, Iterations, Launch, Observed, Obstacle, Site, Visit};
use crate::ir::{Action, Mode, Point, Scope, Space};

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub mode: Mode,
    /// The scope of an atomic.
    pub scope: Option<Scope>,
    /// Which of the group's copies makes it, or which of the run's transfers.
    pub copy: Option<usize>,
    pub transfer: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub thread: usize,
    pub point: Point,
    pub access: Access,
    pub time: u64,
    /// What was read or written, if that is known.
    pub value: Option<IBig>,
    /// It is a copy's write, and changes the cell. A later read may still come before it.
    pub changes: bool,
    pub iterations: Iterations,
    pub after: Option<Point>,
    /// Those that chose its path and its address.
    pub inputs: u64,
    pub may_have_waited: bool,
    pub ends_of_loads: u32,
}

/// A cell or a row that two accesses touch.
#[derive(Clone, Copy)]
pub(super) struct Overlap<'i> {
    pub instance: Instance,
    pub index: &'i Index,
    /// It is only the first of many.
    pub is_range: bool,
}

impl Access {
    pub fn plain(mode: Mode) -> Access {
        Access { mode, scope: None, copy: None, transfer: None }
    }

    /// Whether the thread makes it itself.
    pub fn is_own(self) -> bool {
        self.copy.is_none() && self.transfer.is_none()
    }
}

impl Machine<'_> {
    /// Records a race, if the access that is being made has one with this earlier one.
    pub fn compare(&mut self, old: &Record, new: &Record, overlap: Overlap) {
        if !self.conflict(old, new) {
            return;
        }
        let object = &self.kernel.objects[overlap.instance.object];
        let strength = if object.is_volatile { Strength::Observed } else { Strength::Acquired };
        let view = self.view(new.thread, object.space);
        let is_one_group = self.threads[old.thread].group == self.threads[new.thread].group;
        let is_coherent =
            object.coherence >= Some(if is_one_group { Scope::Group } else { Scope::Grid });
        if !is_coherent || !self.is_ordered(old, new, &view, object.space, strength) {
            if !self.has_observed(old, &view, overlap) {
                let wait =
                    old.access.transfer.map(|it| self.transfers[it].first_wait(old.access.mode));
                self.collide(old, new, overlap, wait.map_or(Gap::Order, |wait| Gap::End { wait }));
            }
        } else if self.crosses_proxies(old, new) && !self.is_fenced(old, &view, object.space) {
            self.collide(old, new, overlap, Gap::ProxyFence);
        }
    }

    /// Whether two accesses to one cell are a race unless something orders them.
    fn conflict(&self, old: &Record, new: &Record) -> bool {
        if old.access.mode == Mode::Read && new.access.mode == Mode::Read {
            return false;
        }
        let groups = [old, new].map(|record| self.threads[record.thread].group);
        let same_group = groups[0] == groups[1];
        let is_atomic_for_both = |record: &Record| match record.access.scope {
            None => false,
            Some(Scope::Grid) => true,
            Some(Scope::Cluster) => {
                self.groups[groups[0]].cluster == self.groups[groups[1]].cluster
            }
            Some(Scope::Group) => same_group,
            Some(Scope::Warp(width)) => {
                self.warp(old.thread, width) == self.warp(new.thread, width)
            }
        };
        let distinct = match (old.access.copy, new.access.copy) {
            (None, None) => old.thread != new.thread || old.access.transfer != new.access.transfer,
            // Any thread of the group may be the one that moves an element.
            (first, second) => !same_group || (first != second && self.has_several_members()),
        };
        distinct && !(is_atomic_for_both(old) && is_atomic_for_both(new))
    }

    fn has_several_members(&self) -> bool {
        self.launch.map_or(self.threads.len() > 1, |launch| launch.group_size != [1; 3])
    }

    /// Whether an access by a thread or a transfer is over at the moment of a view.
    fn precedes(&self, old: &Record, view: &View, strength: Strength) -> bool {
        let own = Epoch { agent: Agent::Thread(old.thread), time: old.time };
        match old.access.transfer {
            Some(transfer) => self.is_over(transfer, old.access.mode, view, strength),
            None => self.knows(view, own, strength),
        }
    }

    fn is_ordered(
        &self,
        old: &Record,
        new: &Record,
        view: &View,
        space: Space,
        strength: Strength,
    ) -> bool {
        let (first, second) = (&self.threads[old.thread], &self.threads[new.thread]);
        let (group, same_group) = (&self.groups[first.group], first.group == second.group);
        let Some(copy) = old.access.copy else {
            // Any thread may move a copy's elements, so it gains nothing from the place in its
            // group of the one that started it.
            if new.access.copy.is_some() && same_group && self.is_copy_apart(old, new) {
                return old.time < group.ordered[space];
            }
            return self.precedes(old, view, strength);
        };
        // A copy is over for a thread that has waited for it, or has synchronised since another
        // did.
        let waits = &group.copies[copy].waits;
        let barrier =
            if same_group { group.opened.max(second.met) } else { self.grid_ordered[space] };
        (same_group && second.has_waited.get(copy) == Some(&true))
            || waits.first().is_some_and(|wait| wait.time < barrier)
            || (!same_group && waits.iter().any(|&wait| self.knows(view, wait, strength)))
    }

    /// Whether only a barrier can order an access before a copy of its own group.
    fn is_copy_apart(&self, old: &Record, copy: &Record) -> bool {
        self.spans_warps() || (old.thread == copy.thread && self.threads[old.thread].met < old.time)
    }

    /// Whether the earlier access is an atomic update that an atomic read has seen since.
    fn has_observed(&self, old: &Record, view: &View, overlap: Overlap) -> bool {
        let flag = || self.flags.get_index_of(&(overlap.instance, overlap.index.clone()));
        let is_seen = |flag| {
            self.knows(view, Epoch { agent: Agent::Flag(flag), time: old.time }, Strength::Observed)
        };
        old.access.scope.is_some() && old.access.mode == Mode::Write && flag().is_some_and(is_seen)
    }

    /// Whether the earlier access is an ordinary write, and the later goes through the proxy.
    fn crosses_proxies(&self, old: &Record, new: &Record) -> bool {
        let uses_proxy =
            |it: &Record| it.access.transfer.is_some_and(|it| self.transfers[it].uses_proxy);
        old.access.mode == Mode::Write && uses_proxy(new) && !uses_proxy(old)
    }

    /// Whether a proxy fence comes after an access, and before the moment of a view.
    fn is_fenced(&mut self, old: &Record, view: &View, space: Space) -> bool {
        let lies_between = |thread: usize| {
            let fences = &self.threads[thread].fences.proxies[space];
            let known = fences.partition_point(|fence| {
                let epoch = Epoch { agent: Agent::Thread(thread), time: fence.time - 1 };
                self.knows(view, epoch, Strength::Acquired)
            });
            fences[..known].last().is_some_and(|it| self.precedes(old, it, Strength::Acquired))
        };
        if lies_between(old.thread) || lies_between(view.thread) {
            return true;
        }
        let is_fenced = (0..self.threads.len()).any(lies_between);
        self.eval.steps += self.threads.len() as u64 / 4;
        is_fenced
    }

    /// Whether a group is known to hold threads that lock step does not keep together.
    fn spans_warps(&self) -> bool {
        let size = self.launch.map_or(0, Launch::threads_in_group);
        self.program.checks.warp_sync.is_some_and(|width| size > u64::from(width))
    }

    /// Whether code that is not modelled, such as a barrier or a lock, may have made one thread
    /// wait for what the other does after its access.
    fn may_wait_for(&mut self, waiter: &Record, other: &Record) -> bool {
        let signals = |action: &Action| match action {
            Action::MaybeBarrier | Action::Fence(_) | Action::Counting(_) => true,
            Action::Atomic { order, .. } => order.releases,
            _ => false,
        };
        if other.access.mode == Mode::Read
            && other.ends_of_loads < waiter.ends_of_loads
            && self.threads[other.thread].group == self.threads[waiter.thread].group
        {
            return true;
        }
        if !waiter.may_have_waited {
            return false;
        }
        let later = self.kernel.points_after(other.point, |_| false);
        self.eval.steps += later.len() as u64;
        later.into_iter().any(|point| signals(&self.kernel.statement(point).action))
    }

    /// Records an unordered conflict, as an event if the checks that were asked for call it one.
    fn collide(&mut self, old: &Record, new: &Record, overlap: Overlap, gap: Gap) {
        let space = self.kernel.objects[overlap.instance.object].space;
        if old.access.transfer.is_some_and(|it| self.is_over_for_warpgroup(it, new.thread, space)) {
            self.obstacles.insert(Obstacle::OtherWarp([old.point, new.point]));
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
            let index = if overlap.is_range { Index::new() } else { overlap.index.clone() };
            self.racy.insert((overlap.instance, index));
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
            self.record_race([old, new], overlap, gap, harm);
        }
    }

    fn record_race(&mut self, records: [&Record; 2], overlap: Overlap, gap: Gap, harm: Harm) {
        let visit = |record: &Record| Visit {
            site: Site::Statement(record.point),
            iterations: record.iterations.clone(),
            after: record.after,
            steps: self.steps_around(record.thread, record.time),
            ..self.visit(record.thread)
        };
        let collision = Collision {
            object: overlap.instance.object,
            index: overlap.index.to_vec(),
            earlier: 0,
            gap,
            modes: records.map(|r| r.access.mode),
            equal: harm == Harm::Benign,
        };
        let visits = records.map(visit).into();
        self.record(Observed::Race(collision), visits, records[0].inputs | records[1].inputs);
    }
}
