//! What each statement does to the symbolic state, and what it adds to the summary. Trusted.
//!
//! Statements that touch memory are in [`super::memory`], and group copies in [`super::copies`].
//!
//! An `assume` becomes a fact, which holds only for the sites after it. An `assert` becomes an
//! obligation, and is not assumed afterwards. Whatever we do not model becomes the obligation that
//! no thread gets there.

use std::collections::BTreeMap;

use super::execute::{Executor, Slot, State};
use super::{Arrival, Claim, Manner, Obligation, ObligationKind, Origin, Uniformity};
use crate::ir::{Action, Barrier, Count, Op, Point, Scope, Sort, Space, Term, VarId, eval};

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
            Action::Atomic { target, place, update, scope, .. } => {
                self.atomic(point, state, *target, place, update, *scope);
            }
            Action::Clobber { object } => self.clobber(point, state, *object),
            Action::Copy(copy) => self.start_copy(point, state, copy),
            Action::Wait { event } => self.wait(state, *event),
            Action::Barrier(barrier) => self.barrier(point, state, barrier),
            // No proof rests on these.
            Action::Fence(_) | Action::MaybeBarrier => {}
            Action::Assume { condition, precondition: false } => {
                if let Some(assumed) = self.assumed(state, *condition) {
                    self.learn_conjuncts(assumed);
                }
            }
            Action::Assume { condition, precondition: true } => {
                self.precondition_in_body(state, *condition);
            }
            Action::Assert { condition, .. } => self.assert(point, state, *condition),
            Action::Unsupported { .. }
            | Action::Collective(_)
            | Action::Counting(_)
            | Action::ProxyFence(_)
            | Action::Transfer(_)
            | Action::Commit(_)
            | Action::Drain(_) => {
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
        let has_every_lane = self.has_every_lane(state, barrier);
        let shared_flag = self.evaluate(state, barrier.orders_shared);
        let global_flag = self.evaluate(state, barrier.orders_global);
        let orders_shared = has_every_lane && self.summary.terms.is(shared_flag, 1);
        let orders_global = has_every_lane && self.summary.terms.is(global_flag, 1);

        let site = self.site(state);
        let index = self.summary.barriers.len();
        let phase = self.fresh(Origin::Passed(Some(index)), Uniformity::Launch, Sort::Int);
        self.summary.barriers.push(Arrival {
            point,
            site,
            scope: barrier.scope,
            orders_shared,
            orders_global,
            views: BTreeMap::new(),
        });
        state.slots.insert(Slot::Phase, phase);
        if let Some(Count { target, .. }) = barrier.count {
            let uniformity =
                if barrier.scope < Scope::Group { Uniformity::Thread } else { Uniformity::Group };
            self.havoc(state, target, Origin::Other, uniformity);
        }
        for (id, object) in self.kernel.objects.iter() {
            let ordered = if object.space == Space::Shared { orders_shared } else { orders_global };
            if ordered && self.barrier_may_change(state, id, barrier.scope) {
                self.refresh_view(state, id, index);
            }
        }
    }

    /// Whether the barrier has no mask, or a constant one that names the whole warp.
    fn has_every_lane(&mut self, state: &State, barrier: &Barrier) -> bool {
        let Some(mask) = barrier.mask else { return true };
        let mask = self.evaluate(state, mask);
        let lanes = if let Scope::Warp(width) = barrier.scope { width } else { 0 };
        let all = eval::pow2(lanes) - 1;
        self.summary.terms.value(mask).is_some_and(|bits| bits & &all == all)
    }
}

/// The meaning of an `assume` at its place.
struct Assumed {
    guard: Term,
    condition: Term,
    /// `guard ==> condition`.
    implication: Term,
}
