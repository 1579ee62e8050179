//! Arriving at barriers, diverging at them, and opening them.

use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, RemEuclid};
use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::{Machine, State, Thread, ids_below};
use super::value::{Marks, Value};
use super::{Observed, Obstacle};
use crate::ir::{Action, Barrier, Count, Scope, eval};

/// How many different places of arrival are compared with each other.
const MAX_ARRIVALS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Arrival {
    scope: Scope,
    /// For shared and for global memory.
    orders: [bool; 2],
    mask: Option<IBig>,
    vote: (bool, Marks),
}

impl Thread {
    fn arrival(&self) -> Option<&Arrival> {
        if let State::Waiting(arrival) = &self.state { Some(arrival) } else { None }
    }

    fn waits_for(&self, scope: Scope) -> bool {
        self.arrival().is_some_and(|arrival| arrival.scope == scope)
    }

    fn is_named_by(&self, mask: Option<&IBig>, width: u32) -> bool {
        let lane =
            usize::try_from((&self.linear).rem_euclid(IBig::from(width.max(1)))).unwrap_or(0);
        mask.is_none_or(|mask| mask.bit(lane))
    }
}

impl Machine<'_> {
    /// `None` if the thread has halted instead.
    pub fn arrive(&mut self, thread: usize, barrier: &Barrier) -> Option<()> {
        let shared = self.decisive(thread, barrier.orders_shared)?;
        let global = self.decisive(thread, barrier.orders_global)?;
        let mask = match barrier.mask {
            Some(mask) => Some(self.decisive(thread, mask)?),
            None => None,
        };
        let vote = barrier.count.map_or(Value::exact(0), |count| self.value(thread, count.vote));
        if let Scope::Warp(width) = barrier.scope
            && !self.threads[thread].is_named_by(mask.as_ref(), width)
        {
            barrier.count.and_then(|Count { target, .. }| {
                self.assign(thread, target, Value::doubtful(super::Taint::Guess))
            });
            return Some(());
        }
        let (orders, vote) =
            ([shared.is_one(), global.is_one()], (vote.number().is_one(), vote.marks));
        self.threads[thread].state =
            State::Waiting(Arrival { scope: barrier.scope, orders, mask, vote });
        self.note_arrival(thread, barrier.scope);
        Some(())
    }

    /// Compares a thread that has arrived, at a barrier or at the end, with those that came before
    /// it.
    pub fn note_arrival(&mut self, thread: usize, scope: Scope) {
        let excused =
            self.threads[thread].state == State::Returned && self.program.checks.allow_early_exit;
        if matches!(scope, Scope::Warp(_)) || excused || self.rehearsal {
            return;
        }
        let group = self.threads[thread].group;
        let mut arrivals = std::mem::take(&mut self.groups[group].arrivals);
        self.compare_arrival(thread, &mut arrivals, true);
        self.groups[group].arrivals = arrivals;
        if scope == Scope::Grid {
            let mut arrivals = std::mem::take(&mut self.grid_arrivals);
            self.compare_arrival(thread, &mut arrivals, !self.program.checks.only_intra_group);
            self.grid_arrivals = arrivals;
        }
    }

    fn compare_arrival(&mut self, thread: usize, arrivals: &mut Vec<usize>, report: bool) {
        let place = |index: usize| {
            let thread = &self.threads[index];
            thread.arrival().map(|_| (thread.at, &thread.iterations))
        };
        if arrivals.len() == MAX_ARRIVALS
            || arrivals.iter().any(|&other| place(other) == place(thread))
        {
            return;
        }
        for &other in arrivals.iter().filter(|_| report) {
            let visits = vec![self.visit(other), self.visit(thread)];
            if self.is_new([visits[0].site, visits[1].site], false) {
                self.record(
                    Observed::Divergence,
                    visits,
                    self.threads[other].control | self.threads[thread].control,
                );
            }
        }
        arrivals.push(thread);
    }

    /// Opens each barrier that has all its threads, and starts the threads that one lacks. Whether
    /// any can move now.
    pub fn open_barriers(&mut self) -> bool {
        let (threads, mut opened) = (self.threads.len(), false);
        for group in 0..self.groups.len() {
            let members = || self.groups[group].threads.iter().map(|&thread| &self.threads[thread]);
            let warp = members().find_map(|thread| match thread.arrival()?.scope {
                Scope::Warp(width) => Some(width),
                _ => None,
            });
            if let Some(width) = warp {
                if self.complete(group) {
                    self.warps(group, width)
                        .iter()
                        .for_each(|lanes| opened |= self.open_in_warp(lanes, width));
                }
            } else if self.is_gathered(group, Scope::Group)
                && self.complete(group)
                && self.is_gathered(group, Scope::Group)
            {
                self.open(&[group], Scope::Group);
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

    fn is_grid_gathered(&self) -> bool {
        self.grid_arrivals.len() == 1
            && self.threads.iter().all(|thread| self.counts_as_arrived(thread, Scope::Grid))
    }

    fn complete_grid(&mut self) -> bool {
        let [size, count] = self.launch.unwrap_or([[1; 3]; 2]);
        let size = size.into_iter().fold(1, u64::saturating_mul).max(1);
        let Some(ids) =
            ids_below(count, ((self.room() + self.threads.len()) as u64 / size) as usize)
        else {
            self.obstacles.insert(Obstacle::TooManyThreads);
            return false;
        };
        ids.into_iter().all(|id| {
            let group = self.group(&id);
            self.complete(group)
        })
    }

    fn open(&mut self, groups: &[usize], scope: Scope) {
        let threads: Vec<usize> =
            groups.iter().flat_map(|&group| self.groups[group].threads.clone()).collect();
        self.now += 1;
        let now = self.now;
        for space in 0..2 {
            let covered = self.covered(&threads, space);
            if covered.len() < threads.len() {
                self.meet(&covered, space);
                continue;
            }
            groups.iter().for_each(|&group| self.groups[group].ordered[space] = now);
            if scope == Scope::Grid {
                self.grid_ordered[space] = now;
            }
        }
        for &group in groups {
            self.groups[group].opened = now;
            self.groups[group].arrivals.clear();
            self.release(&self.groups[group].threads.clone());
        }
    }

    /// Lanes meet when each that their mask names has returned, or waits with the same mask.
    fn open_in_warp(&mut self, lanes: &[usize], width: u32) -> bool {
        let mut opened = false;
        for &lane in lanes {
            let mask_of = |lane: usize| {
                let thread = &self.threads[lane];
                thread
                    .arrival()
                    .filter(|_| thread.waits_for(Scope::Warp(width)))
                    .map(|arrival| arrival.mask.as_ref())
            };
            let Some(mask) = mask_of(lane) else { continue };
            let named = || {
                lanes.iter().copied().filter(|&other| self.threads[other].is_named_by(mask, width))
            };
            if named().all(|other| {
                mask_of(other) == Some(mask) || self.threads[other].state == State::Returned
            }) {
                let named: Vec<usize> = named().collect();
                (0..2).for_each(|space| self.meet(&self.covered(&named, space), space));
                self.release(&named);
                opened = true;
            }
        }
        opened
    }

    /// Those whose fence flags cover a space. One that has returned covers both.
    fn covered(&self, threads: &[usize], space: usize) -> Vec<usize> {
        threads
            .iter()
            .copied()
            .filter(|&t| self.threads[t].arrival().is_none_or(|a| a.orders[space]))
            .collect()
    }

    /// Orders all that these threads have done, or know of, before all that they will do.
    pub fn meet(&mut self, threads: &[usize], space: usize) {
        if threads.len() < 2 {
            return;
        }
        self.now += 1;
        let (mut clock, mut merged) = (FxHashMap::default(), FxHashSet::default());
        for known in threads.iter().map(|&thread| &self.threads[thread].clocks[space]) {
            for (&other, &time) in
                merged.insert(Rc::as_ptr(known)).then(|| known.iter()).into_iter().flatten()
            {
                clock
                    .entry(other)
                    .and_modify(|latest: &mut u64| *latest = time.max(*latest))
                    .or_insert(time);
            }
        }
        clock.extend(threads.iter().map(|&thread| (thread, self.now)));
        self.eval.steps += (clock.len() * merged.len()) as u64;
        let clock = Rc::new(clock);
        for &thread in threads {
            self.threads[thread].clocks[space] = clock.clone();
            self.threads[thread].met = self.now;
        }
    }

    fn release(&mut self, threads: &[usize]) {
        let votes = threads
            .iter()
            .filter_map(|&thread| self.threads[thread].arrival())
            .map(|arrival| arrival.vote);
        let (count, marks) = votes.fold((0, Marks::default()), |(n, all), (yes, marks)| {
            (n + u64::from(yes), all | marks)
        });
        for &index in threads {
            let thread = &mut self.threads[index];
            let (Some(arrival), at) = (thread.arrival(), thread.at) else { continue };
            if arrival.scope >= Scope::Group {
                thread.after = Some(at);
            }
            (thread.state, thread.at.index) = (State::Running, at.index + 1);
            if let Action::Barrier(barrier) = &self.kernel.statement(at).action
                && let Some(Count { target, .. }) = barrier.count
            {
                let count = eval::wrap(count.into(), self.kernel.variables[target].sort);
                self.assign(index, target, Value::scalar(count, marks));
            }
        }
    }
}
