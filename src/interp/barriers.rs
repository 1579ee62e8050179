//! Arriving at barriers, diverging at them, and opening them.
//!
//! A thread that gets to a barrier waits. It is compared with those of its group that have arrived
//! since the last one opened. If two are at different barriers, or in different iterations, or one
//! has returned, neither can ever join the other, so that is divergence. Two threads are enough to
//! show it.
//!
//! A barrier opens only when the whole group has been started and waits at it. What it orders is
//! then recorded in one of two ways:
//!
//! ```text
//! BARRIER() for all           one time for the group: all that came before is ordered
//! a cluster's, or flags       a clock that the threads concerned share
//! ```
//!
//! The first is the usual case and costs nothing. Either way the threads pass on what each knew to
//! be ordered, so that order is transitive. The barriers of a warp are in [`super::warps`].

use super::clocks::{Agent, Epoch};
use super::machine::{BySpace, COMMON_SPACES, Harm, Machine};
use super::threads::{State, Thread, ids_below};
use super::value::{Marks, Value};
use super::warps::Purpose;
use super::{Observed, Obstacle};
use crate::ir::{Action, Barrier, Count, Scope, Space, eval};

/// How many different places of arrival are compared with each other.
const MAX_ARRIVALS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Arrival {
    pub scope: Scope,
    orders: BySpace<bool>,
    /// What it adds to the count, if the barrier has one.
    vote: bool,
    vote_marks: Marks,
}

impl Thread {
    fn arrival(&self) -> Option<&Arrival> {
        if let State::Waiting(arrival) = &self.state { Some(arrival) } else { None }
    }

    fn waits_for(&self, scope: Scope) -> bool {
        self.arrival().is_some_and(|arrival| arrival.scope == scope)
    }
}

impl Machine<'_> {
    pub fn arrive(&mut self, thread: usize, barrier: &Barrier) {
        let Some(arrival) = self.evaluate_arrival(thread, barrier) else { return };
        if let Scope::Warp(mut width) = barrier.scope {
            // A run divides a group in the usual way, so its subgroups are warps.
            if let Some(subgroup) = barrier.subgroup {
                let Some(size) = self.decisive(thread, subgroup.size) else { return };
                width = u32::try_from(size).unwrap_or(width);
            }
            let purpose = Purpose::Barrier(arrival);
            return self.attend(thread, width, barrier.mask, barrier.attendance, purpose);
        }
        self.threads[thread].state = State::Waiting(arrival);
        self.note_arrival(thread, barrier.scope);
    }

    /// `None` if the thread has halted instead.
    fn evaluate_arrival(&mut self, thread: usize, barrier: &Barrier) -> Option<Arrival> {
        let shared = self.decisive(thread, barrier.orders_shared)?.is_one();
        let global = self.decisive(thread, barrier.orders_global)?.is_one();
        let vote = barrier.count.map_or(Value::exact(0), |count| self.value(thread, count.vote));
        Some(Arrival {
            scope: barrier.scope,
            orders: BySpace { shared, global },
            vote: vote.number().is_one(),
            vote_marks: vote.marks,
        })
    }

    /// Compares a thread that has arrived, at a barrier or at the end, with those that came before
    /// it.
    pub fn note_arrival(&mut self, thread: usize, scope: Scope) {
        let excused =
            self.threads[thread].state == State::Returned && self.program.checks.allow_early_exit;
        if excused || self.rehearsal {
            return;
        }
        let group = self.threads[thread].group;
        if self.is_at_new_place(thread, &self.groups[group].arrivals) {
            self.record_divergence(thread, self.groups[group].arrivals.clone());
            self.groups[group].arrivals.push(thread);
        }
        let cluster = self.groups[group].cluster;
        if scope >= Scope::Cluster
            && self.program.uses.clusters
            && self.is_at_new_place(thread, &self.clusters[cluster].arrivals)
        {
            if !self.program.checks.only_intra_group {
                self.record_divergence(thread, self.clusters[cluster].arrivals.clone());
            }
            self.clusters[cluster].arrivals.push(thread);
        }
        if scope == Scope::Grid && self.is_at_new_place(thread, &self.grid_arrivals) {
            if !self.program.checks.only_intra_group {
                self.record_divergence(thread, self.grid_arrivals.clone());
            }
            self.grid_arrivals.push(thread);
        }
    }

    /// Whether none of these threads is where this one is, and there is room for one more.
    fn is_at_new_place(&self, thread: usize, arrivals: &[usize]) -> bool {
        // All returns are one place.
        let place = |index: usize| {
            let thread = &self.threads[index];
            thread.arrival().map(|_| (thread.at, &thread.iterations))
        };
        arrivals.len() < MAX_ARRIVALS && arrivals.iter().all(|&other| place(other) != place(thread))
    }

    fn record_divergence(&mut self, thread: usize, others: Vec<usize>) {
        for other in others {
            if self.is_new([self.site(other), self.site(thread)], Harm::Harmful) {
                let visits = vec![self.visit(other), self.visit(thread)];
                let inputs = self.threads[other].path_inputs | self.threads[thread].path_inputs;
                self.record(Observed::Divergence, visits, inputs);
            }
        }
    }

    /// Opens each barrier that has all its threads, and starts the threads that one lacks. Whether
    /// any can move now.
    pub fn open_barriers(&mut self) -> bool {
        let threads = self.threads.len();
        let mut opened = self.open_warps() | self.open_named();
        // `is_gathered` is asked twice: to start the missing threads, and then with those counted.
        for group in 0..self.groups.len() {
            if self.is_gathered(group, Scope::Group)
                && self.complete(group)
                && self.is_gathered(group, Scope::Group)
            {
                self.open(&[group], Scope::Group);
                opened = true;
            }
        }
        for cluster in 0..self.clusters.len() {
            if self.is_cluster_gathered(cluster)
                && self.complete_cluster(cluster)
                && self.is_cluster_gathered(cluster)
            {
                self.open(&self.clusters[cluster].groups.clone(), Scope::Cluster);
                opened = true;
            }
        }
        if self.is_grid_gathered() && self.complete_grid() && self.is_grid_gathered() {
            self.open(&Vec::from_iter(0..self.groups.len()), Scope::Grid);
            self.grid_arrivals.clear();
            opened = true;
        }
        opened || self.threads.len() > threads
    }

    fn counts_as_arrived(&self, thread: &Thread, scope: Scope) -> bool {
        thread.waits_for(scope)
            || (thread.state == State::Returned && self.program.checks.allow_early_exit)
    }

    /// Whether all the group's threads that have started are at one barrier.
    fn is_gathered(&self, group: usize, scope: Scope) -> bool {
        let group = &self.groups[group];
        group.arrivals.len() == 1
            && group.threads.iter().all(|&t| self.counts_as_arrived(&self.threads[t], scope))
    }

    fn is_cluster_gathered(&self, cluster: usize) -> bool {
        let cluster = &self.clusters[cluster];
        let has_arrived =
            |thread: usize| self.counts_as_arrived(&self.threads[thread], Scope::Cluster);
        cluster.arrivals.len() == 1 && self.threads_of(&cluster.groups).into_iter().all(has_arrived)
    }

    fn is_grid_gathered(&self) -> bool {
        self.grid_arrivals.len() == 1
            && self.threads.iter().all(|thread| self.counts_as_arrived(thread, Scope::Grid))
    }

    pub fn complete_grid(&mut self) -> bool {
        let launch = self.sizes();
        let most_threads = (self.room() + self.threads.len()) as u64;
        let most_groups = most_threads / launch.threads_in_group().max(1);
        let Some(ids) = ids_below(launch.num_groups, most_groups as usize) else {
            self.obstacles.insert(Obstacle::TooManyThreads);
            return false;
        };
        ids.into_iter().all(|id| {
            let group = self.group(&id);
            self.complete(group)
        })
    }

    fn open(&mut self, groups: &[usize], scope: Scope) {
        let (threads, now) = (self.threads_of(groups), self.tick());
        for space in COMMON_SPACES {
            let covered = self.covered(&threads, space);
            if covered.len() < threads.len() {
                self.meet(&covered, space);
                continue;
            }
            for &group in groups {
                self.groups[group].ordered[space] = now;
            }
            if scope == Scope::Grid {
                self.grid_ordered[space] = now;
            }
            if self.program.uses.has_protocol() {
                let peers = groups.iter().filter(|_| scope == Scope::Cluster);
                let deeds = peers.map(|&group| Epoch { agent: Agent::Group(group), time: now });
                self.pool(&threads, space, deeds.collect());
            }
        }
        for &group in groups {
            self.share_fences(group);
            self.groups[group].opened = now;
            self.groups[group].arrivals.clear();
            if scope >= Scope::Cluster {
                self.clusters[self.groups[group].cluster].arrivals.clear();
            }
            self.pass_barrier(&self.groups[group].threads.clone());
        }
    }

    /// Those whose fence flags cover a space. One that has returned covers both.
    pub fn covered(&self, threads: &[usize], space: Space) -> Vec<usize> {
        threads
            .iter()
            .copied()
            .filter(|&t| self.threads[t].arrival().is_none_or(|a| a.orders[space]))
            .collect()
    }

    /// Lets the threads go on, each with the count of their votes if its barrier has one.
    pub fn pass_barrier(&mut self, threads: &[usize]) {
        let (mut count, mut marks) = (0, Marks::default());
        for arrival in threads.iter().filter_map(|&thread| self.threads[thread].arrival()) {
            count += u64::from(arrival.vote);
            marks |= arrival.vote_marks;
        }
        for &index in threads {
            let thread = &mut self.threads[index];
            let (Some(arrival), at) = (thread.arrival(), thread.at) else { continue };
            if arrival.scope >= Scope::Group {
                thread.after = Some(at);
                thread.waits += 1;
            }
            thread.state = State::Running;
            thread.at.index += 1;
            if let Action::Barrier(barrier) = &self.kernel.statement(at).action
                && let Some(Count { target, .. }) = barrier.count
            {
                let count = eval::wrap(count.into(), self.kernel.variables[target].sort);
                self.assign(index, target, Value::scalar(count, marks));
            }
        }
    }
}
