//! Counting barriers in memory, as [`crate::ir::Counting`] describes them.
//!
//! A misuse is reported only when it happens in the run, so it needs no thread that was left out.
//! The step is then not taken and its thread halts, so the run is still the start of a real one.

use dashu_int::IBig;

use super::clocks::{Agent, Epoch, Strength};
use super::machine::Machine;
use super::memory::Address;
use super::races::Access;
use super::releases::{Channel, Released};
use super::threads::{Blocked, State};
use super::value::Value;
use super::{Misuse, Taint, Visit};
use crate::ir::{Arrive, Mode, Place, Point, Scope, Space, Step, VarId};

/// One initialisation of eight bytes.
#[derive(Default)]
pub(super) struct Mbarrier {
    pub phase: u64,
    pub is_global: bool,
    /// It has been invalidated, or initialised anew.
    pub is_retired: bool,
    expected: IBig,
    pending: IBig,
    bytes: IBig,
    /// By the present phase and those before it, and by those before it alone.
    released: Released,
    completed: Released,
    /// The arrivals and landings of the present phase, and of the one before until a wait sees it.
    steps: Vec<Epoch>,
    unseen: Vec<Epoch>,
}

/// What the end of some transfers does to a barrier.
pub(super) struct Landing {
    barrier: usize,
    effect: Effect,
    /// The statement that asked for it.
    origin: Visit,
    inputs: u64,
}

pub(super) enum Effect {
    /// The bytes of the transfer with this index.
    Bytes { transfer: usize, bytes: IBig },
    /// A deferred arrival, which releases these copies.
    Arrival { count: IBig, drops: bool, copies: Epoch },
}

/// A wait that has begun and not yet succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Vigil {
    pub point: Point,
    barrier: usize,
    parity: bool,
    /// The first phase in which it could succeed.
    due: u64,
}

impl Mbarrier {
    fn is_odd(&self) -> bool {
        self.phase % 2 == 1
    }
}

impl Machine<'_> {
    pub fn mbarrier_step(&mut self, thread: usize, place: &Place, step: Step) -> Option<()> {
        if let Step::Init { .. } | Step::Invalidate = step {
            return self.renew(thread, place, step);
        }
        let mode = if let Step::Wait { .. } = step { Mode::Read } else { Mode::Write };
        let barrier = self.mbarrier(thread, place, mode)?;
        match step {
            Step::Arrive(arrive) => self.arrive_at_mbarrier(thread, barrier, arrive)?,
            Step::Expect { bytes } => {
                let bytes = self.decisive(thread, bytes)?;
                self.mbarriers[barrier].bytes += bytes;
                self.advance(barrier);
            }
            Step::AwaitCopies => {
                self.mbarriers[barrier].pending += 1;
                self.defer_arrival(thread, barrier, IBig::ONE, false);
            }
            Step::Wait { parity, scope, target } => {
                let parity = self.decisive(thread, parity)?.is_one();
                self.wait_for_phase(thread, barrier, parity, scope, target);
            }
            Step::WaitForOwn => self.halt(thread, Taint::Undefined),
            Step::Init { .. } | Step::Invalidate => {}
        }
        Some(())
    }

    /// `None` if the thread has halted instead.
    fn barrier_address(&mut self, thread: usize, place: &Place) -> Option<Address> {
        let address = self.address(thread, place)?;
        self.threads[thread].path_inputs |= address.marks.inputs;
        let is_racy = self.distrusted.contains(&(address.instance, address.index.clone()));
        if let Some(taint) = address.marks.taint.or(is_racy.then_some(Taint::Race)) {
            self.halt(thread, taint);
            return None;
        }
        Some(address)
    }

    fn renew(&mut self, thread: usize, place: &Place, step: Step) -> Option<()> {
        let address = self.barrier_address(thread, place)?;
        let count = match step {
            Step::Init { count } => Some(self.decisive(thread, count)?),
            _ => self.mbarrier(thread, place, Mode::Write).map(|_| None)?,
        };
        self.store(
            thread,
            &address,
            Value::tainted(Taint::Guess),
            Some(Access::plain(Mode::Write)),
        );
        let key = (address.instance, address.index);
        if let Some(old) = self.initialised.remove(&key) {
            self.mbarriers[old].is_retired = true;
        }
        if let Some(count) = count {
            let is_global = self.kernel.objects[place.object].space == Space::Global;
            self.initialised.insert(key, self.mbarriers.len());
            let (expected, pending) = (count.clone(), count);
            self.mbarriers.push(Mbarrier { is_global, expected, pending, ..Mbarrier::default() });
        }
        self.signals += 1;
        Some(())
    }

    /// Makes an atomic access to a barrier, and gives its index. `None` if the thread has halted.
    pub fn mbarrier(&mut self, thread: usize, place: &Place, mode: Mode) -> Option<usize> {
        let address = self.barrier_address(thread, place)?;
        let access = Access { scope: Some(Scope::Grid), ..Access::plain(mode) };
        self.watch(thread, &address, &address.index, &Value::tainted(Taint::Guess), access);
        let key = (address.instance, address.index);
        let barrier = self.initialised.get(&key).copied();
        match (barrier, self.kernel.objects[place.object].space) {
            (Some(_), _) => {}
            // An earlier launch may have initialised it.
            (None, Space::Global) => self.halt(thread, Taint::Guess),
            (None, _) if self.program.checks.only_divergence => {
                self.misuse(thread, Misuse::Uninitialised, None);
            }
            // If another thread is about to initialise it, the fault is their race.
            (None, _) => {
                self.too_early.push((thread, key));
                self.threads[thread].state = State::Blocked(Blocked::Uninitialised);
            }
        }
        barrier
    }

    fn channel(&self, barrier: usize, scope: Option<Scope>) -> Channel {
        let is_global = self.mbarriers[barrier].is_global;
        Channel::of_barrier(if is_global { Space::Global } else { Space::Shared }, scope)
    }

    fn arrive_at_mbarrier(&mut self, thread: usize, barrier: usize, arrive: Arrive) -> Option<()> {
        let count = self.decisive(thread, arrive.count)?;
        let (state, channel) = (&self.mbarriers[barrier], self.channel(barrier, arrive.scope));
        let parity = Value::exact(u8::from(state.is_odd()));
        if arrive.is_deferred {
            self.defer_arrival(thread, barrier, count, arrive.drops);
        } else {
            // Unless a wait has seen the last phase complete, only its own arrivals can show that.
            let view = self.view(thread, channel.space);
            let is_early =
                !state.unseen.iter().all(|&it| self.knows(&view, it, Strength::Observed));
            self.eval.steps += state.unseen.len() as u64 / 4;
            if is_early || count > state.pending {
                let misuse = if is_early { Misuse::EarlyArrival } else { Misuse::TooManyArrivals };
                self.misuse(thread, misuse, None);
                return None;
            }
            let own = Epoch { agent: Agent::Thread(thread), time: self.tick() };
            let mut released = std::mem::take(&mut self.mbarriers[barrier].released);
            self.release(thread, channel, &mut released);
            self.mbarriers[barrier].released = released;
            self.mbarriers[barrier].steps.push(own);
            self.count_arrival(barrier, &count, arrive.drops);
        }
        if let Some(target) = arrive.parity {
            self.assign(thread, target, parity);
        }
        Some(())
    }

    fn count_arrival(&mut self, barrier: usize, count: &IBig, drops: bool) {
        let state = &mut self.mbarriers[barrier];
        state.pending -= count;
        if drops {
            state.expected -= count;
        }
        self.advance(barrier);
    }

    /// Completes the present phase, if it lacks nothing.
    fn advance(&mut self, barrier: usize) {
        let state = &mut self.mbarriers[barrier];
        if state.pending.is_zero() && state.bytes.is_zero() {
            state.phase += 1;
            state.pending = state.expected.clone();
            state.completed = state.released.clone();
            state.unseen = std::mem::take(&mut state.steps);
            self.signals += 1;
        }
    }

    fn defer_arrival(&mut self, thread: usize, barrier: usize, count: IBig, drops: bool) {
        let copies = Epoch { agent: Agent::Copies(thread), time: self.tick() };
        self.send(thread, barrier, Effect::Arrival { count, drops, copies });
    }

    /// It lands at once, or else when no thread can move.
    pub fn send(&mut self, thread: usize, barrier: usize, effect: Effect) {
        let (origin, inputs) = (self.visit(thread), self.threads[thread].path_inputs);
        self.in_flight.push_back(Landing { barrier, effect, origin, inputs });
        if !self.eval.test_input.has_slow_transfers {
            self.land();
        }
    }

    /// Lands the oldest that is in flight. Whether there was one.
    pub fn land(&mut self) -> bool {
        let Some(Landing { barrier, effect, origin, inputs }) = self.in_flight.pop_front() else {
            return false;
        };
        let landed = Epoch { agent: Agent::Landings(barrier), time: self.tick() };
        let after = Epoch { time: self.tick(), ..landed };
        let state = &mut self.mbarriers[barrier];
        state.steps.push(landed);
        self.eval.steps += state.released.transfers.raise([after]);
        match effect {
            Effect::Bytes { transfer, bytes } => {
                state.bytes -= bytes;
                self.transfers[transfer].end(landed, None, false);
                self.advance(barrier);
            }
            Effect::Arrival { count, .. } if count > state.pending => {
                self.record_misuse(Misuse::TooManyArrivals, vec![origin], inputs);
                // It has not landed, and might yet end a wait.
                self.may_be_unblocked = true;
            }
            Effect::Arrival { count, drops, copies } => {
                state.released.transfers.raise([copies]);
                self.count_arrival(barrier, &count, drops);
            }
        }
        true
    }

    fn wait_for_phase(
        &mut self,
        thread: usize,
        barrier: usize,
        parity: bool,
        scope: Option<Scope>,
        target: Option<VarId>,
    ) {
        let (state, point) = (&self.mbarriers[barrier], self.threads[thread].at);
        let (phase, succeeds) = (state.phase, state.is_odd() != parity);
        let fresh = Vigil { point, barrier, parity, due: phase + u64::from(!succeeds) };
        let vigil =
            self.threads[thread].vigil.take().filter(|it| Vigil { due: it.due, ..fresh } == *it);
        // A thread that only has a look does not care what it has missed.
        let insists = target.is_none() || self.program.spins_at(point);
        if vigil.is_some_and(|it| phase > it.due) {
            return self.misuse(thread, Misuse::Overtaken, None);
        }
        let dawdles = vigil.is_none() && self.is_starved(thread);
        if insists && (dawdles || !succeeds) {
            self.threads[thread].vigil = vigil.or(Some(fresh));
            if dawdles {
                self.threads[thread].state = State::Blocked(Blocked::Paused);
                return;
            }
        }
        if succeeds {
            let completed = std::mem::take(&mut self.mbarriers[barrier].completed);
            self.acquire(thread, self.channel(barrier, scope), &completed);
            self.mbarriers[barrier].completed = completed;
            self.mbarriers[barrier].unseen.clear();
            self.threads[thread].waits += 1;
        }
        match target {
            Some(target) => _ = self.assign(thread, target, Value::exact(u8::from(succeeds))),
            None if succeeds => {}
            None => self.threads[thread].state = State::Blocked(Blocked::Phase { barrier, phase }),
        }
        self.threads[thread].polls_global |= self.mbarriers[barrier].is_global;
    }
}
