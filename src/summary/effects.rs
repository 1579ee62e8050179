//! What each statement does to the symbolic state, and what it adds to the summary. Trusted.
//!
//! Statements that touch memory are in [`super::memory`], and group copies in [`super::copies`].
//!
//! An `assume` becomes a fact, which holds only for the sites after it. An `assert` becomes an
//! obligation, and is not assumed afterwards. Whatever we do not model becomes the obligation that
//! no thread gets there.

use std::collections::BTreeMap;

use super::execute::{Executor, Slot, State};
use super::{
    Arrival, Claim, Gate, Ghost, LANES, Manner, Meeting, Obligation, ObligationKind, Origin,
    Uniformity,
};
use crate::ir::{Action, Barrier, Count, Op, Point, Scope, Sort, Space, Term, VarId};

impl Executor<'_> {
    pub(super) fn run_statement(&mut self, point: Point, action: &Action, state: &mut State) {
        match action {
            Action::Assign { target, value } => {
                let value = self.evaluate(state, *value);
                state.slots.insert(Slot::Variable(*target), value);
            }
            Action::Havoc { target, .. } => {
                self.havoc(state, *target, Origin::Choice(point), Uniformity::Thread);
            }
            Action::Load { target, place, ghost } => {
                let manner = if *ghost { Manner::Ghost } else { Manner::Plain };
                self.load(point, state, *target, place, manner);
            }
            Action::Store { place, value } => self.store(point, state, place, *value),
            Action::Atomic { target, place, update, scope, order } => {
                self.atomic(point, state, *target, place, update, (*scope, *order));
            }
            Action::Clobber { object } => self.clobber(point, state, *object),
            Action::Copy(copy) => self.start_copy(point, state, copy),
            Action::Wait { event } => self.wait(state, *event),
            Action::Barrier(barrier) => self.barrier(point, state, barrier),
            Action::Collective(collective) => self.collective(point, state, collective),
            Action::Counting(counting) => self.counting(point, state, counting),
            Action::Fence(fence) => self.fence(point, state, *fence),
            Action::ProxyFence(space) => self.proxy_fence(state, *space),
            Action::Transfer(transfer) => self.transfer(point, state, transfer),
            Action::Commit(queue) => self.count(state, Ghost::Commits(*queue)),
            Action::Drain(drain) => self.drain(state, *drain),
            // No proof rests on it.
            Action::MaybeBarrier | Action::MayEndLoads => {}
            Action::Assume { condition, precondition: false } => {
                if let Some(assumed) = self.assumed(state, *condition) {
                    self.learn_conjuncts(assumed);
                }
            }
            Action::Assume { condition, precondition: true } => {
                self.precondition_in_body(state, *condition);
            }
            Action::Assert { condition, .. } => self.assert(point, state, *condition),
            Action::Unsupported { .. } => {
                let always = self.summary.terms.bool(true);
                self.add_obligation(state, always, ObligationKind::Statement(point));
            }
        }
    }

    /// Gives a variable a value of which nothing is known.
    pub(super) fn havoc(
        &mut self,
        state: &mut State,
        target: VarId,
        origin: Origin,
        uniformity: Uniformity,
    ) {
        let value = self.fresh(origin, uniformity, self.kernel.variables[target].sort);
        state.slots.insert(Slot::Variable(target), value);
    }

    /// It must be proved that no thread gets here with `condition` true.
    pub(super) fn add_obligation(&mut self, state: &State, condition: Term, kind: ObligationKind) {
        if !self.summary.terms.is(condition, 0) {
            let site = self.site(state);
            self.summary.obligations.push(Obligation { site, condition, kind });
        }
    }

    /// A rule of synchronisation: it must be proved that `holds` is true for any thread here.
    pub(super) fn demand(&mut self, point: Point, state: &State, holds: Term) {
        let fails = self.summary.terms.not(holds);
        self.add_obligation(state, fails, ObligationKind::Protocol(point));
    }

    pub(super) fn forbid(&mut self, point: Point, state: &State) {
        let never = self.summary.terms.bool(false);
        self.demand(point, state, never);
    }

    fn assert(&mut self, point: Point, state: &State, condition: Term) {
        let condition = self.evaluate(state, condition);
        if self.summary.terms.mentions(condition, |op| op == Op::Other) {
            self.summary.skipped_assertion = true;
        } else {
            let fails = self.summary.terms.not(condition);
            self.add_obligation(state, fails, ObligationKind::Statement(point));
        }
    }

    /// What an `assume` says here, or `None` if it is dropped. To drop one is always sound.
    fn assumed(&mut self, state: &State, condition: Term) -> Option<Assumed> {
        let condition = self.evaluate(state, condition);
        let mut guard = self.paths.guard(state.path);
        let terms = &mut self.summary.terms;
        if terms.mentions(condition, |op| op == Op::Other) {
            // It binds a pair of threads that are both here, which has no clear meaning in a loop.
            if !self.iterations.is_empty() {
                return None;
            }
            let other_is_here = terms.make(Op::Other, Sort::Bool, &[guard]);
            guard = terms.and(guard, other_is_here);
        }
        Some(Assumed { guard, condition, implication: terms.implies(guard, condition) })
    }

    /// One fact for each conjunct, so that a query can take only those that concern it.
    fn learn_conjuncts(&mut self, assumed: Assumed) {
        for conjunct in self.summary.terms.conjuncts(assumed.condition) {
            self.learn(assumed.guard, Claim::Holds(conjunct), None);
        }
    }

    /// It binds every thread from the start, if it can be said in terms of the state there.
    fn precondition_in_body(&mut self, state: &mut State, condition: Term) {
        let Some(assumed) = self.assumed(state, condition) else { return };
        if self.is_initial(assumed.implication) {
            self.require(state, vec![assumed.implication]);
        } else {
            self.learn_conjuncts(assumed);
        }
    }

    fn barrier(&mut self, point: Point, state: &mut State, barrier: &Barrier) {
        if barrier.scope == Scope::Grid {
            self.check_copies_at_grid_barrier(state);
        }
        // A barrier counts as ordering only if constants say so. Otherwise it is passed over, and
        // the intervals on its two sides are one.
        let shared_flag = self.evaluate(state, barrier.orders_shared);
        let global_flag = self.evaluate(state, barrier.orders_global);
        let orders_shared = self.summary.terms.is(shared_flag, 1);
        let orders_global = self.summary.terms.is(global_flag, 1);

        if let Some(subgroup) = barrier.subgroup {
            self.summary.subgroup = Some(self.evaluate(state, subgroup.id));
        }
        let index = if let Scope::Warp(width) = barrier.scope {
            let meeting = self.meeting(point, state, width, barrier.mask, barrier.attendance);
            self.meet(point, state, width, meeting)
        } else {
            self.push_arrival(point, state, barrier.scope, Meeting::OF_GROUP)
        };
        let arrival = &mut self.summary.barriers[index];
        (arrival.orders_shared, arrival.orders_global) = (orders_shared, orders_global);
        let phase = self.fresh(Origin::Passed(Some(index)), Uniformity::Launch, Sort::Int);
        self.pass_gates(point, state, index);
        state.slots.insert(Slot::Phase, phase);
        if let Some(Count { target, vote }) = barrier.count {
            let vote = self.evaluate(state, vote);
            let uniformity =
                if barrier.scope < Scope::Group { Uniformity::Thread } else { Uniformity::Group };
            self.havoc(state, target, Origin::Other, uniformity);
            if barrier.scope == Scope::Group && self.innermost_loop.is_none() {
                let count = self.read(state, Slot::Variable(target));
                self.summary.barriers[index].poll = Some(super::Poll { vote, count });
            }
        }
        for (id, object) in self.kernel.objects.iter() {
            let ordered = if object.space == Space::Shared { orders_shared } else { orders_global };
            if ordered && self.barrier_may_change(state, id, barrier.scope) {
                self.refresh_view(state, id, index);
            }
            if ordered && self.warp_views.contains(&id) {
                self.refresh_warp_view(state, id, index);
            }
        }
    }

    /// Logs an arrival that orders nothing, and returns its index.
    pub(super) fn push_arrival(
        &mut self,
        point: Point,
        state: &State,
        scope: Scope,
        meeting: Meeting,
    ) -> usize {
        let site = self.site(state);
        self.summary.barriers.push(Arrival {
            point,
            site,
            scope,
            meeting,
            orders_shared: false,
            orders_global: false,
            views: BTreeMap::new(),
            poll: None,
        });
        self.summary.barriers.len() - 1
    }

    /// Counts a barrier in the ghosts.
    fn pass_gates(&mut self, point: Point, state: &mut State, index: usize) {
        if self.summary.ghosts.is_empty() {
            return;
        }
        let arrival = self.summary.barriers[index].clone();
        let releases = arrival.orders_shared && arrival.orders_global;
        self.may_acquire(state);
        if arrival.scope == Scope::Warp(LANES) && arrival.meeting.mask.is_none() {
            self.arrive(point, state, Gate::Warp, releases);
            self.count(state, Ghost::Awaited(Gate::Warp));
        }
        if arrival.is_of_warp() {
            return;
        }
        self.leave_unreleased(state);
        if arrival.scope >= Scope::Cluster {
            self.arrive_at_cluster(point, state, releases);
        }
        self.arrive(point, state, Gate::Group, releases);
        self.await_phase(point, state, Gate::Group);
        if arrival.scope >= Scope::Cluster {
            self.count(state, Ghost::Awaited(Gate::Cluster));
        }
        for space in [Space::Shared, Space::Global].into_iter().filter(|&it| arrival.orders(it)) {
            let here = self.summary.terms.int(arrival.site.order);
            self.set_ghost(state, Ghost::LastBarrier(space), here);
        }
    }
}

/// The meaning of an `assume` at its place.
struct Assumed {
    guard: Term,
    condition: Term,
    /// `guard ==> condition`.
    implication: Term,
}
