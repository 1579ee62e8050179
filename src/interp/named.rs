//! The counting barriers that are not in memory: a group's named barriers, and the cluster's.
//!
//! A named barrier counts whole warps, as the hardware does. A lane first waits for the others of
//! its warp that have not returned, and then they count as 32 threads.

use std::rc::Rc;

use dashu_int::IBig;

use super::machine::Machine;
use super::releases::{Channel, Released};
use super::threads::{Blocked, State};
use super::warps::Purpose;
use super::{Misuse, Taint};
use crate::ir::{Action, Arrive, Attendance, Counting, CountingBarrier, Scope, Space, Step};

const WARP_WIDTH: u32 = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name {
    InGroup { group: usize, id: IBig },
    Cluster(usize),
}

#[derive(Default)]
pub(super) struct NamedBarrier {
    /// The threads that have arrived in the present phase.
    arrived: Vec<usize>,
    /// How many they count as, and how many they wait for.
    counted: u64,
    expected: IBig,
    released: Released,
}

/// A thread's last arrival at one barrier.
pub(super) struct Ticket {
    barrier: usize,
    /// What its phase has released, once that is complete.
    completed: Option<Rc<Released>>,
}

impl Machine<'_> {
    /// `None` if the thread has halted instead.
    pub fn counting(&mut self, thread: usize, Counting { barrier, step }: &Counting) -> Option<()> {
        let group = self.threads[thread].group;
        let name = match barrier {
            CountingBarrier::Memory(place) => return self.mbarrier_step(thread, place, *step),
            CountingBarrier::Named { id, .. } => {
                Name::InGroup { group, id: self.decisive(thread, *id)? }
            }
            CountingBarrier::Cluster => Name::Cluster(self.groups[group].cluster),
        };
        let entry = self.named.entry(name);
        let index = entry.index();
        entry.or_default();
        match (step, barrier) {
            (Step::WaitForOwn, _) => self.wait_for_own(thread, index),
            (Step::Arrive(_), _) if self.is_in_open_phase(thread, index) => {
                self.misuse(thread, Misuse::EarlyArrival, None);
            }
            (Step::Arrive(_), CountingBarrier::Named { threads, .. }) => {
                let threads = self.decisive(thread, *threads)?;
                let purpose = Purpose::Named { barrier: index, threads };
                self.attend(thread, WARP_WIDTH, None, Attendance::Live, purpose);
            }
            (Step::Arrive(arrive), _) => self.sign_in(thread, index, arrive.scope),
            _ => self.halt(thread, Taint::Undefined),
        }
        Some(())
    }

    fn ticket(&self, thread: usize, barrier: usize) -> Option<&Ticket> {
        self.threads[thread].tickets.iter().find(|ticket| ticket.barrier == barrier)
    }

    pub fn is_in_open_phase(&self, thread: usize, barrier: usize) -> bool {
        self.ticket(thread, barrier).is_some_and(|ticket| ticket.completed.is_none())
    }

    fn sign_in(&mut self, thread: usize, barrier: usize, scope: Option<Scope>) {
        let mut released = std::mem::take(&mut self.named[barrier].released);
        self.release(thread, Channel::of_barrier(Space::Shared, scope), &mut released);
        self.named[barrier].released = released;
        self.named[barrier].arrived.push(thread);
        let tickets = &mut self.threads[thread].tickets;
        tickets.retain(|ticket| ticket.barrier != barrier);
        tickets.push(Ticket { barrier, completed: None });
    }

    /// Each lane is at an arrival.
    pub fn arrive_as_warp(&mut self, lanes: &[usize], barrier: usize, threads: &IBig) {
        let state = &self.named[barrier];
        if !state.arrived.is_empty() && state.expected != *threads {
            let counts = [state.expected.clone(), threads.clone()];
            self.misuse(lanes[0], Misuse::UnequalCounts { counts }, None);
            return lanes.iter().for_each(|&lane| self.threads[lane].state = State::Halted);
        }
        for &lane in lanes {
            if let Action::Counting(counting) = &self.kernel.statement(self.threads[lane].at).action
                && let Step::Arrive(Arrive { scope, .. }) = counting.step
            {
                self.sign_in(lane, barrier, scope);
            }
        }
        let state = &mut self.named[barrier];
        state.expected = threads.clone();
        state.counted += u64::from(WARP_WIDTH);
        if IBig::from(state.counted) >= state.expected {
            self.complete_phase(barrier);
        }
    }

    fn complete_phase(&mut self, barrier: usize) {
        let state = &mut self.named[barrier];
        let completed = Rc::new(state.released.clone());
        state.counted = 0;
        for thread in std::mem::take(&mut state.arrived) {
            let mut tickets = self.threads[thread].tickets.iter_mut();
            if let Some(ticket) = tickets.find(|ticket| ticket.barrier == barrier) {
                ticket.completed = Some(completed.clone());
            }
        }
        self.signals += 1;
    }

    fn wait_for_own(&mut self, thread: usize, barrier: usize) {
        match self.ticket(thread, barrier).map(|ticket| ticket.completed.clone()) {
            Some(Some(completed)) => {
                let channel = Channel::of_barrier(Space::Shared, Some(Scope::Grid));
                self.acquire(thread, channel, &completed);
                self.threads[thread].waits += 1;
            }
            Some(None) => self.threads[thread].state = State::Blocked(Blocked::Own { barrier }),
            None => self.misuse(thread, Misuse::EndlessWait, None),
        }
    }

    /// Whether a group has as many warps as the present phase waits for.
    fn fits_group(&self, barrier: usize) -> bool {
        let warps = self.sizes().threads_in_group().div_ceil(WARP_WIDTH.into());
        self.named[barrier].expected <= IBig::from(warps) * WARP_WIDTH
    }

    /// Completes the phases that lack only threads which have returned. At a named barrier those
    /// release nothing, unless early exits are allowed. Whether there was one.
    pub fn open_named(&mut self) -> bool {
        let mut opened = false;
        for barrier in 0..self.named.len() {
            let open = self.named.get_index(barrier).filter(|(_, it)| !it.arrived.is_empty());
            let (groups, scope) = match open.map(|(name, _)| name.clone()) {
                Some(Name::Cluster(cluster)) if self.complete_cluster(cluster) => {
                    (self.clusters[cluster].groups.clone(), Some(Scope::Cluster))
                }
                Some(Name::InGroup { group, .. })
                    if self.fits_group(barrier) && self.complete(group) =>
                {
                    (vec![group], self.program.checks.allow_early_exit.then_some(Scope::Group))
                }
                _ => continue,
            };
            let mut absent = self.threads_of(&groups);
            self.eval.steps += absent.len() as u64 / 2;
            absent.retain(|&thread| !self.is_in_open_phase(thread, barrier));
            if absent.iter().all(|&thread| self.threads[thread].state == State::Returned) {
                for thread in absent {
                    self.sign_in(thread, barrier, scope);
                }
                self.complete_phase(barrier);
                opened = true;
            }
        }
        opened
    }
}
