//! What each statement does to the symbolic state, and what it adds to the summary.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::execute::{Executor, Slot, State};
use super::{
    Access, Arrival, Claim, Footprint, Manner, Obligation, ObligationKind, Origin, Precision,
    Uniformity,
};
use crate::base::settings::Checks;
use crate::ir::{
    Action, Barrier, Kernel, Mode, ObjectId, Op, Place, Point, Scope, Sort, Space, Term, Update,
    VarId,
};
use crate::transform::intervals::intervals;

/// Where other threads' writes may show, although they are no fault.
#[derive(Default)]
pub(super) struct Interference {
    /// The objects that anything writes.
    pub written: FxHashSet<ObjectId>,
    /// Those that a store replaces whole, which may leave no trace in a thread's view.
    replaced: FxHashSet<ObjectId>,
    /// Those that atomics or copies write.
    unusual: FxHashSet<ObjectId>,
    /// The loads whose object is also written in one of their intervals.
    contested: FxHashSet<Point>,
    /// Lanes of a warp can be ordered within an interval.
    warps_order: bool,
    pub copies: Vec<Point>,
}

impl Interference {
    pub fn new(kernel: &Kernel, checks: &Checks, precision: Precision) -> Interference {
        let mut interference =
            Interference { warps_order: checks.warp_sync.is_some(), ..Interference::default() };
        let mut untrusted = !precision.racy.is_empty();
        for (point, statement) in kernel.blocks.ids().flat_map(|block| kernel.statements(block)) {
            interference.written.extend(writes(&statement.action));
            if !matches!(statement.action, Action::Store { .. }) {
                interference.unusual.extend(writes(&statement.action));
            }
            match &statement.action {
                Action::Barrier(barrier) if barrier.scope < Scope::Group => {
                    interference.warps_order = true
                }
                Action::Store { place, .. } if place.index.is_empty() => {
                    interference.replaced.insert(place.object);
                }
                Action::Copy(_) => interference.copies.push(point),
                Action::Load { ghost: true, .. } => untrusted = true,
                _ => {}
            }
        }
        if untrusted
            || interference.warps_order
            || checks.only_divergence
            || checks.only_intra_group
        {
            [Space::Shared, Space::Global]
                .into_iter()
                .for_each(|space| interference.find_contested(kernel, space));
        }
        interference
    }

    fn find_contested(&mut self, kernel: &Kernel, space: Space) {
        let flag = |barrier: &Barrier| {
            if space == Space::Shared { barrier.orders_shared } else { barrier.orders_global }
        };
        for interval in intervals(kernel, |_, barrier| {
            barrier.scope >= Scope::Group && kernel.terms.is(flag(barrier), 1)
        }) {
            let action = |&point: &Point| &kernel.statement(point).action;
            let written: FxHashSet<ObjectId> =
                interval.accesses.iter().map(action).flat_map(writes).collect();
            self.contested.extend(interval.accesses.iter().filter(|point| match action(point) {
                Action::Load { place, .. } => {
                    kernel.objects[place.object].space == space && written.contains(&place.object)
                }
                _ => false,
            }));
        }
    }
}

pub(super) fn writes(action: &Action) -> impl Iterator<Item = ObjectId> + use<> {
    action.accesses().into_iter().filter(|access| access.1 == Mode::Write).map(|access| access.0)
}

impl Executor<'_> {
    pub(super) fn run_statement(&mut self, point: Point, action: &Action, state: &mut State) {
        match action {
            Action::Assign { target, value } => {
                let value = self.evaluate(state, *value);
                state.slots.insert(Slot::Variable(*target), value);
            }
            Action::Havoc { target, .. } => {
                self.havoc(state, *target, Origin::Choice(point), Uniformity::Thread)
            }
            Action::Load { target, place, ghost } => {
                self.load(point, state, *target, place, *ghost)
            }
            Action::Store { place, value } => {
                let (footprint, value) =
                    (self.footprint(state, place), self.evaluate(state, *value));
                self.write(state, place, &footprint, value);
                self.record(
                    point,
                    state,
                    (place.object, Mode::Write, Manner::Plain),
                    footprint,
                    Some(value),
                );
            }
            Action::Atomic { target, place, update, scope } => {
                self.atomic(point, state, *target, place, update, *scope)
            }
            Action::Clobber { object } => {
                self.forget(state, *object);
                let everything =
                    Footprint { index: SmallVec::new(), extent: self.summary.terms.int(1) };
                self.record(point, state, (*object, Mode::Write, Manner::Plain), everything, None);
            }
            Action::Copy(copy) => self.start_copy(point, state, copy),
            Action::Wait { event } => self.wait(state, *event),
            Action::Barrier(barrier) => self.barrier(point, state, barrier),
            Action::Fence => {}
            Action::Assume { condition, precondition } => {
                self.assume(state, *condition, *precondition)
            }
            Action::Assert { condition, .. } => {
                let condition = self.evaluate(state, *condition);
                if self.summary.terms.mentions(condition, |op| op == Op::Other) {
                    self.summary.skipped_assertion = true;
                } else {
                    let fails = self.summary.terms.not(condition);
                    self.obligation(state, fails, ObligationKind::Statement(point));
                }
            }
            Action::Unsupported { .. } | Action::ThreadCopy(_) => {
                let always = self.summary.terms.bool(true);
                self.obligation(state, always, ObligationKind::Statement(point));
            }
        }
    }

    fn havoc(&mut self, state: &mut State, target: VarId, origin: Origin, uniformity: Uniformity) {
        let value = self.fresh(origin, uniformity, self.kernel.variables[target].sort);
        state.slots.insert(Slot::Variable(target), value);
    }

    pub(super) fn forget(&mut self, state: &mut State, object: ObjectId) {
        let contents =
            self.fresh(Origin::Other, Uniformity::Thread, self.kernel.objects[object].sort);
        state.slots.insert(Slot::Memory(object), contents);
    }

    pub(super) fn obligation(&mut self, state: &State, condition: Term, kind: ObligationKind) {
        if !self.summary.terms.is(condition, 0) {
            let site = self.site(state);
            self.summary.obligations.push(Obligation { site, condition, kind });
        }
    }

    fn assume(&mut self, state: &mut State, condition: Term, precondition: bool) {
        let (condition, mut guard) =
            (self.evaluate(state, condition), self.paths.guard(state.path));
        let terms = &mut self.summary.terms;
        if terms.mentions(condition, |op| op == Op::Other) {
            // It binds a pair of threads that are both here, which has no clear meaning in a loop.
            if !self.iterations.is_empty() {
                return;
            }
            let other = terms.make(Op::Other, Sort::Bool, &[guard]);
            guard = terms.and(guard, other);
        }
        let claim = terms.implies(guard, condition);
        if precondition && self.is_initial(claim) {
            return self.require(state, vec![claim]);
        }
        for part in self.summary.terms.conjuncts(condition) {
            self.learn(guard, Claim::Holds(part), None);
        }
    }

    pub(super) fn footprint(&mut self, state: &State, place: &Place) -> Footprint {
        let index = place.index.iter().map(|&term| self.evaluate(state, term)).collect();
        Footprint { index, extent: self.summary.terms.int(place.size) }
    }

    pub(super) fn record(
        &mut self,
        point: Point,
        state: &State,
        (object, mode, manner): (ObjectId, Mode, Manner),
        footprint: Footprint,
        value: Option<Term>,
    ) {
        if self.kernel.objects[object].space != Space::Private
            && self.interference.written.contains(&object)
        {
            if manner != Manner::Ghost {
                self.meet_copies(state, (point, mode), object, &footprint);
            }
            let site = self.site(state);
            self.summary.accesses.push(Access {
                point,
                site,
                object,
                mode,
                manner,
                footprint,
                value,
            });
        }
    }

    /// The index of each cell of a place, lowest first.
    fn cells(&mut self, place: &Place, footprint: &Footprint) -> Vec<SmallVec<[Term; 1]>> {
        let offsets = (0..place.size).step_by(self.kernel.objects[place.object].stride as usize);
        let cell = |offset: u32| {
            let mut index = footprint.index.clone();
            if let Some(last) = index.last_mut().filter(|_| offset > 0) {
                *last = self.summary.terms.offset(*last, offset);
            }
            index
        };
        offsets.map(cell).collect()
    }

    /// Whether a load may see another thread's write from the same interval with no fault reported.
    fn is_exposed(&self, point: Point, object: ObjectId, ghost: bool) -> bool {
        let (interference, checks, space) =
            (&self.interference, self.checks, self.kernel.objects[object].space);
        let untrusted = checks.only_divergence
            || self.precision.racy.contains(&object)
            || (ghost && !self.precision.trust_ghosts);
        let by_other_groups = space == Space::Global && (untrusted || checks.only_intra_group);
        let by_copies = untrusted && space != Space::Private && !interference.copies.is_empty();
        ((by_other_groups || by_copies) && interference.written.contains(&object))
            || ((untrusted || interference.warps_order) && interference.contested.contains(&point))
    }

    fn load(&mut self, point: Point, state: &mut State, target: VarId, place: &Place, ghost: bool) {
        let footprint = self.footprint(state, place);
        let exposed = self.is_exposed(point, place.object, ghost);
        if exposed {
            self.havoc(state, target, Origin::Choice(point), Uniformity::Thread);
        } else {
            let (memory, cells) =
                (self.read(state, Slot::Memory(place.object)), self.cells(place, &footprint));
            let (terms, fixed) = (&mut self.summary.terms, &self.summary.fixed);
            let cells: Vec<Term> = cells.iter().map(|index| terms.select(memory, index)).collect();
            let cells = cells.into_iter().map(|cell| fixed.get(&cell).copied().unwrap_or(cell));
            let value = cells.reduce(|low, high| terms.binary(Op::Concat, high, low));
            state.slots.insert(Slot::Variable(target), value.expect("a place has a cell"));
        }
        if !ghost || (self.precision.trust_ghosts && !exposed) {
            let (manner, value) = (
                if ghost { Manner::Ghost } else { Manner::Plain },
                state.slots[&Slot::Variable(target)],
            );
            self.record(point, state, (place.object, Mode::Read, manner), footprint, Some(value));
        }
    }

    fn write(&mut self, state: &mut State, place: &Place, footprint: &Footprint, value: Term) {
        let (mut memory, cells) =
            (self.read(state, Slot::Memory(place.object)), self.cells(place, footprint));
        let terms = &mut self.summary.terms;
        let width = terms.sort(value).width() / cells.len() as u32;
        for (at, index) in (0..).zip(&cells) {
            let part =
                if cells.len() == 1 { value } else { terms.extract(value, at * width, width) };
            memory = terms.store(memory, index, part);
        }
        state.slots.insert(Slot::Memory(place.object), memory);
    }

    fn atomic(
        &mut self,
        point: Point,
        state: &mut State,
        target: VarId,
        place: &Place,
        update: &Update,
        scope: Scope,
    ) {
        let footprint = self.footprint(state, place);
        let amount = if let Update::Add(amount) = update {
            Some(self.evaluate(state, *amount))
        } else {
            None
        };
        let mode = if matches!(update, Update::Keep) { Mode::Read } else { Mode::Write };
        let index = self.summary.accesses.len();
        self.record(
            point,
            state,
            (place.object, mode, Manner::Atomic(scope)),
            footprint.clone(),
            amount,
        );
        let origin = if self.summary.accesses.len() > index {
            Origin::Returned(index)
        } else {
            Origin::Choice(point)
        };
        self.havoc(state, target, origin, Uniformity::Thread);
        if mode == Mode::Write {
            let value =
                self.fresh(Origin::Other, Uniformity::Thread, self.kernel.variables[target].sort);
            self.write(state, place, &footprint, value);
        }
    }

    fn barrier(&mut self, point: Point, state: &mut State, barrier: &Barrier) {
        if barrier.scope == Scope::Grid {
            self.meet_grid(state);
        }
        let mask = barrier.mask.map(|mask| self.evaluate(state, mask));
        let lanes = if let Scope::Warp(width) = barrier.scope { width } else { 0 };
        let all = crate::ir::eval::pow2(lanes) - 1;
        let full = mask.is_none_or(|mask| {
            self.summary.terms.value(mask).is_some_and(|bits| bits & &all == all)
        });
        let [orders_shared, orders_global] =
            [barrier.orders_shared, barrier.orders_global].map(|flag| {
                let flag = self.evaluate(state, flag);
                full && self.summary.terms.is(flag, 1)
            });
        let site = self.site(state);
        let phase = self.fresh(
            Origin::Passed(Some(self.summary.barriers.len())),
            Uniformity::Launch,
            Sort::Int,
        );
        self.summary.barriers.push(Arrival {
            point,
            site,
            scope: barrier.scope,
            orders_shared,
            orders_global,
            views: Vec::new(),
        });
        state.slots.insert(Slot::Phase, phase);
        if let Some((target, _)) = barrier.count {
            self.havoc(
                state,
                target,
                Origin::Other,
                if barrier.scope < Scope::Group { Uniformity::Thread } else { Uniformity::Group },
            );
        }
        for (id, object) in self.kernel.objects.iter() {
            let ordered = if object.space == Space::Shared { orders_shared } else { orders_global };
            if ordered && self.may_change(state, id, barrier.scope) {
                self.hand_over(state, id);
            }
        }
    }

    fn hand_over(&mut self, state: &mut State, id: ObjectId) {
        let (object, barrier, checks) =
            (&self.kernel.objects[id], self.summary.barriers.len() - 1, self.checks);
        let unchecked = checks.only_divergence
            || checks.allow_early_exit
            || self.precision.racy.contains(&id)
            || (checks.only_intra_group && object.space == Space::Global);
        let mut origin = Origin::Other;
        if !unchecked
            && !self.interference.warps_order
            && !self.interference.unusual.contains(&id)
            && !self.interference.replaced.contains(&id)
        {
            let before = self.read(state, Slot::Memory(id));
            self.summary.barriers[barrier].views.push((id, before));
            origin = Origin::Handed(id, barrier);
        }
        let contents = self.fresh(origin, Uniformity::Group, object.sort);
        state.slots.insert(Slot::Memory(id), contents);
    }

    /// Whether a barrier can show a thread something new in an object: some path has written it
    /// since the group last agreed on it. Writes by other groups, and by threads that have ended,
    /// lie on no path to here.
    pub(super) fn may_change(&mut self, state: &State, object: ObjectId, scope: Scope) -> bool {
        let is_private = self.kernel.objects[object].space == Space::Private;
        if scope < Scope::Group || is_private || !self.interference.written.contains(&object) {
            return false;
        }
        let memory = self.read(state, Slot::Memory(object));
        let symbol =
            self.summary.function_of(memory).map(|function| self.summary.symbols[function]);
        let agreed = symbol.is_some_and(|s| {
            matches!(s.origin, Origin::Initial(_) | Origin::Handed(..) | Origin::Other)
                && s.uniformity <= Uniformity::Group
        });
        !agreed
            || scope == Scope::Grid
            || self.checks.allow_early_exit
            || self.interference.replaced.contains(&object)
    }
}
