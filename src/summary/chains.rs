//! What a thread has released and acquired through atomics and fences. Trusted.
//!
//! This runs only for the objects in [`super::Precision::chained`], whose races intervals could not
//! rule out. It sets the ghosts from which `prove::order::chains` finds a release and an acquire
//! between two accesses:
//!
//! ```text
//! *box = 7;
//! __threadfence();                    Released := here
//! atomicExch(flag, 1);
//!
//! while (atomicAdd(flag, 0) == 0) {}  Observed, with SeenCell and SeenValue
//! __threadfence();                    Acquired := Observed
//! x = *box;
//! ```
//!
//! Any atomic that changes a cell from zero is taken to lock it, and any that changes it back to
//! unlock it. The prover relies on that only where it has shown that the threads use the cell so.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::clock::{EventKind, Ghost, Reach};
use super::execute::{Executor, State};
use super::{Change, Precision};
use crate::ir::{Action, Exit, Fence, Kernel, ObjectId, Op, Order, Point, Scope, Sort, Space};
use crate::ir::{Term, VarId};

/// The most atomics whose results are followed.
const MAX_OBSERVERS: usize = 8;

/// Whether a kernel has both a release and an acquire.
pub(crate) fn may_have_chains(kernel: &Kernel) -> bool {
    let orders = || kernel.actions().filter_map(|(_, action)| action.order());
    orders().any(|order| order.releases)
        && kernel.actions().any(|(_, action)| matches!(action, Action::Atomic { .. }))
}

pub(super) fn ghosts_of_chains(
    kernel: &Kernel,
    precision: Precision,
    ghosts: &mut IndexSet<Ghost>,
) {
    let mut reaches = IndexSet::<Reach>::new();
    for &object in precision.chained {
        let space = kernel.objects[object].space;
        reaches.insert(Reach { scope: Scope::Group, space });
        reaches.extend((space == Space::Global).then_some(Reach { scope: Scope::Grid, space }));
    }
    if reaches.is_empty() {
        return;
    }
    for &reach in &reaches {
        ghosts.extend([Ghost::LastBarrier(reach.space), Ghost::Unreleased(reach)]);
        ghosts.extend([Ghost::Released(reach), Ghost::ReleasedForGroup(reach)]);
    }
    let used = used_variables(kernel);
    let observers = kernel.actions().filter_map(|(point, action)| match action {
        Action::Atomic { target, place, .. } if used.contains(target) => {
            let is_flat = matches!(place.index[..], [at] if kernel.terms.sort(at) == Sort::Int);
            (is_flat && kernel.objects[place.object].space != Space::Private)
                .then_some((point, place.object))
        }
        _ => None,
    });
    for (point, object) in observers.take(MAX_OBSERVERS) {
        ghosts.extend([Ghost::Observed(point), Ghost::SeenCell(point), Ghost::SeenValue(point)]);
        ghosts.extend([Ghost::Holds(object), Ghost::HeldCell(object)]);
        for &reach in &reaches {
            ghosts.extend([Ghost::Acquired(point, reach), Ghost::Guarded(object, reach)]);
        }
    }
}

/// The variables that something other than an atomic reads.
fn used_variables(kernel: &Kernel) -> FxHashSet<VarId> {
    let others = kernel.actions().filter(|(_, action)| !matches!(action, Action::Atomic { .. }));
    let conditions = kernel.blocks.iter().filter_map(|(_, block)| match block.exit {
        Exit::Branch { condition, .. } => Some(condition),
        _ => None,
    });
    let mut used = FxHashSet::default();
    kernel.terms.walk(others.flat_map(|(_, action)| action.operands()).chain(conditions), |term| {
        if let Op::Var(variable) = kernel.terms.op(term) {
            used.insert(variable);
        }
        true
    });
    used
}

/// An atomic that has been run.
pub(super) struct Observation {
    pub point: Point,
    pub object: ObjectId,
    pub cell: Term,
    pub old: Term,
    pub change: Option<Change>,
    pub scope: Scope,
    pub order: Order,
}

impl Executor<'_> {
    fn reaches(&self) -> Vec<Reach> {
        let reach = |ghost: &Ghost| if let Ghost::Released(it) = ghost { Some(*it) } else { None };
        self.summary.ghosts.iter().filter_map(reach).collect()
    }

    fn reaches_of(&self, scope: Scope, order: Order) -> Vec<Reach> {
        let mut reaches = self.reaches();
        reaches.retain(|reach| scope >= reach.scope && order.covers(reach.space));
        reaches
    }

    pub(super) fn fence(&mut self, point: Point, state: &mut State, fence: Fence) {
        self.may_acquire(state);
        if fence.may_be_weaker {
            return;
        }
        if fence.is_sequential && !self.precision.chained.is_empty() {
            self.record(point, state, EventKind::Fence(fence));
        }
        for reach in
            self.reaches_of(fence.scope, fence.order).into_iter().filter(|_| fence.order.acquires)
        {
            for ghost in self.summary.ghosts.clone() {
                let (from, to) = match ghost {
                    Ghost::Observed(point) => (ghost, Ghost::Acquired(point, reach)),
                    Ghost::Holds(object) => (ghost, Ghost::Guarded(object, reach)),
                    _ => continue,
                };
                let value = self.ghost(state, from);
                self.set_ghost(state, to, value);
            }
            self.set_flag(state, Ghost::Unreleased(reach), true);
        }
        self.release(state, fence.scope, fence.order);
    }

    /// For a fence this is the thread's state. A releasing atomic releases only through its own
    /// write, so for that it is a copy.
    pub(super) fn release(&mut self, state: &mut State, scope: Scope, order: Order) {
        for reach in self.reaches_of(scope, order).into_iter().filter(|_| order.releases) {
            let here = self.summary.terms.int(self.steps);
            let barrier = self.ghost(state, Ghost::LastBarrier(reach.space));
            self.set_ghost(state, Ghost::Released(reach), here);
            self.set_ghost(state, Ghost::ReleasedForGroup(reach), barrier);
            self.set_flag(state, Ghost::Unreleased(reach), false);
        }
    }

    /// Notes an access, which the releases so far do not cover.
    pub(super) fn touch(&mut self, state: &mut State, object: ObjectId) {
        if self.precision.chained.contains(&object) {
            self.leave_unreleased(state);
        }
    }

    pub(super) fn leave_unreleased(&mut self, state: &mut State) {
        for reach in self.reaches() {
            self.set_flag(state, Ghost::Unreleased(reach), true);
        }
    }

    pub(super) fn observe(&mut self, state: &mut State, seen: Observation) {
        let Observation { point, object, cell, old, change, scope, order } = seen;
        let acquiring = if order.acquires { self.reaches_of(scope, order) } else { Vec::new() };
        self.set_flag(state, Ghost::Observed(point), true);
        self.set_ghost(state, Ghost::SeenCell(point), cell);
        self.set_ghost(state, Ghost::SeenValue(point), old);
        for reach in self.reaches() {
            self.set_flag(state, Ghost::Acquired(point, reach), acquiring.contains(&reach));
        }

        let Some(change) = change.filter(|_| self.has_ghost(Ghost::Holds(object))) else { return };
        let terms = &mut self.summary.terms;
        let (locks, unlocks) = (change.locks(terms), change.unlocks(terms));
        let (yes, no) = (terms.bool(true), terms.bool(false));
        let mut updates = vec![(Ghost::Holds(object), yes, Some(no))];
        updates.push((Ghost::HeldCell(object), cell, None));
        for reach in self.reaches() {
            let is_guarded = if acquiring.contains(&reach) { yes } else { no };
            updates.push((Ghost::Guarded(object, reach), is_guarded, Some(no)));
            updates.push((Ghost::Unreleased(reach), yes, None));
        }
        for (ghost, locked, unlocked) in updates {
            let before = self.ghost(state, ghost);
            let otherwise = self.summary.terms.ite(unlocks, unlocked.unwrap_or(before), before);
            let after = self.summary.terms.ite(locks, locked, otherwise);
            self.set_ghost(state, ghost, after);
        }
    }
}
