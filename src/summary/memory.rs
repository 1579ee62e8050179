//! A thread's view of memory, and the log of its accesses. Trusted.
//!
//! The view of an object is one term: what the group agreed on at the last barrier, with the
//! thread's own stores on top. A load selects from it. A barrier lets in the stores of the other
//! threads, so it replaces the view by a new unknown, which is the same for the whole group.
//!
//! ```text
//!                     the view of A           the log
//!                     A0
//! A[tid] := 7;        A0[tid := 7]            write A[tid]
//! x := A[tid];        (x is 7)                read A[tid]
//! BARRIER();          A1
//! y := A[tid + 1];    (y is A1[tid + 1])      read A[tid + 1]
//! ```
//!
//! `A1` has the origin [`Origin::Handed`], and the barrier keeps the view from just before it. From
//! the two the prover can conclude that `y` is 7, if there is a thread `tid + 1`.
//!
//! # Why it is sound
//!
//! The view leaves out what other threads write between barriers, so it is wrong for a kernel with
//! a race. But take any execution with a fault, and cut it at the first one. Up to there no load
//! has seen an unordered write, so every value is as the view says, and so are the guards and
//! addresses of the two accesses that make that first race. The prover therefore cannot rule that
//! race out.
//!
//! The argument needs every unordered write to be a fault that the proof looks for. Where it is
//! not, [`super::interference`] says so, and the load gives an unknown value.
//!
//! **The view is refreshed only at barriers.** Any new way for one thread to acquire another's
//! writes must refresh it too, or must be listed as interference. Otherwise stale values will prove
//! racy kernels.

use smallvec::SmallVec;

use super::chains::Observation;
use super::execute::{Executor, Slot, State};
use super::{Access, Change, Footprint, Manner, Origin, Uniformity};
use crate::ir::{Mode, ObjectId, Op, Order, Place, Point, Scope, Space, Term, Update, VarId};

/// An [`Access`], but for its site.
pub(super) struct NewAccess {
    pub point: Point,
    pub object: ObjectId,
    pub mode: Mode,
    pub manner: Manner,
    pub footprint: Footprint,
    pub value: Option<Term>,
}

impl Executor<'_> {
    pub(super) fn footprint(&mut self, state: &State, place: &Place) -> Footprint {
        let index = place.index.iter().map(|&term| self.evaluate(state, term)).collect();
        Footprint { index, extent: self.summary.terms.int(place.size) }
    }

    /// Logs an access and returns its index, unless its object cannot have a race.
    pub(super) fn log(&mut self, state: &mut State, access: NewAccess) -> Option<usize> {
        let is_private = self.kernel.objects[access.object].space == Space::Private;
        if self.kernel.objects[access.object].is_distributed && access.manner != Manner::Ghost {
            self.visit(state, &access);
        }
        if is_private || !self.summary.interference.is_written(access.object) {
            return None;
        }
        if access.manner != Manner::Ghost {
            self.check_against_copies(state, &access);
        }
        let NewAccess { point, object, mode, manner, footprint, value } = access;
        let site = self.site(state);
        let (index, change) = (self.summary.accesses.len(), None);
        let access = Access { point, site, object, mode, manner, footprint, value, change };
        self.summary.accesses.push(access);
        self.log_unfenced(state, index);
        self.touch(state, object);
        Some(index)
    }

    pub(super) fn load(
        &mut self,
        point: Point,
        state: &mut State,
        target: VarId,
        place: &Place,
        manner: Manner,
    ) {
        let (object, footprint) = (place.object, self.footprint(state, place));
        let is_unknown =
            self.summary.interference.load_may_see_other_threads(point, object, manner);
        let value = if is_unknown && manner == Manner::Plain && self.warp_views.contains(&object) {
            self.read_cells(state, Slot::WarpView(object), place, &footprint)
        } else if is_unknown {
            let sort = self.kernel.variables[target].sort;
            self.fresh(Origin::Choice(point), Uniformity::Thread, sort)
        } else {
            self.read_cells(state, Slot::Memory(object), place, &footprint)
        };
        if manner == Manner::Plain && self.tables.iter().any(|it| it.0.fact.table.object == object)
        {
            let width = 8 * self.kernel.objects[object].stride;
            for (at, index) in (0..).zip(self.cells(place, &footprint)) {
                let cell = self.summary.terms.extract(value, at * width, width);
                self.learn_entry(state, object, index[0], cell);
            }
        }
        state.slots.insert(Slot::Variable(target), value);
        // A ghost load is logged only so that the prover can check the trust that was put in it.
        if manner != Manner::Ghost || (self.precision.trust_ghosts && !is_unknown) {
            let (mode, value) = (Mode::Read, Some(value));
            self.log(state, NewAccess { point, object, mode, manner, footprint, value });
        }
    }

    pub(super) fn store(&mut self, point: Point, state: &mut State, place: &Place, value: Term) {
        let footprint = self.footprint(state, place);
        let value = self.evaluate(state, value);
        self.write_cells(state, place, &footprint, value);
        let access = NewAccess {
            point,
            object: place.object,
            mode: Mode::Write,
            manner: Manner::Plain,
            footprint,
            value: Some(value),
        };
        self.log(state, access);
    }

    /// Other atomics may come before and after it, so the old and the new value are both unknown.
    pub(super) fn atomic(
        &mut self,
        point: Point,
        state: &mut State,
        target: VarId,
        place: &Place,
        update: &Update,
        (scope, order): (Scope, Order),
    ) {
        let footprint = self.footprint(state, place);
        let (mode, amount) = match update {
            Update::Keep => (Mode::Read, None),
            Update::Add(amount) => (Mode::Write, Some(self.evaluate(state, *amount))),
            Update::Set(_) => (Mode::Write, None),
        };
        let access = NewAccess {
            point,
            object: place.object,
            mode,
            manner: Manner::Atomic(scope),
            footprint: footprint.clone(),
            value: amount,
        };
        let logged = self.log(state, access);
        let origin = logged.map_or(Origin::Choice(point), Origin::Returned);
        let is_chained = !self.precision.chained.is_empty();
        if let Some(index) = logged.filter(|_| is_chained && order.releases) {
            let mut releasing = state.clone();
            self.release(&mut releasing, scope, order);
            self.summary.accesses[index].site.clock = self.clock(&releasing);
        }
        self.havoc(state, target, origin, Uniformity::Thread);
        self.may_acquire(state);
        if is_chained && let &[cell] = &footprint.index[..] {
            let old = self.read(state, Slot::Variable(target));
            let change = match *update {
                Update::Set(value) => {
                    let is_blind = !self.kernel.terms.mentions(value, |op| op == Op::Var(target));
                    Some(Change { old, new: self.evaluate(state, value), is_blind })
                }
                _ => amount.map(|amount| {
                    let new = self.summary.terms.binary(Op::Add, old, amount);
                    Change { old, new, is_blind: false }
                }),
            };
            if let Some(index) = logged {
                self.summary.accesses[index].change = change;
            }
            let object = place.object;
            self.observe(state, Observation { point, object, cell, old, change, scope, order });
        }
        if mode == Mode::Write {
            let sort = self.kernel.variables[target].sort;
            let value = self.fresh(Origin::Other, Uniformity::Thread, sort);
            self.write_cells(state, place, &footprint, value);
        }
    }

    /// Unknown code counts as a write to the whole object.
    pub(super) fn clobber(&mut self, point: Point, state: &mut State, object: ObjectId) {
        self.forget_contents(state, object);
        let footprint = Footprint { index: SmallVec::new(), extent: self.summary.terms.int(1) };
        let (mode, manner) = (Mode::Write, Manner::Plain);
        self.log(state, NewAccess { point, object, mode, manner, footprint, value: None });
    }

    pub(super) fn forget_contents(&mut self, state: &mut State, object: ObjectId) {
        let sort = self.kernel.objects[object].sort;
        let contents = self.fresh(Origin::Other, Uniformity::Thread, sort);
        state.slots.extend(self.views_of(object).map(|slot| (slot, contents)));
    }

    /// The index of each cell of a place, lowest first.
    fn cells(&mut self, place: &Place, footprint: &Footprint) -> Vec<SmallVec<[Term; 1]>> {
        let stride = self.kernel.objects[place.object].stride;
        let mut cells = Vec::new();
        for offset in (0..place.size).step_by(stride as usize) {
            let mut index = footprint.index.clone();
            if offset > 0
                && let Some(last) = index.last_mut()
            {
                *last = self.summary.terms.offset(*last, offset);
            }
            cells.push(index);
        }
        cells
    }

    /// The cells' values in the thread's view, with the lowest address in the lowest bits.
    fn read_cells(
        &mut self,
        state: &State,
        view: Slot,
        place: &Place,
        footprint: &Footprint,
    ) -> Term {
        let view = self.read(state, view);
        let mut values = Vec::new();
        for index in self.cells(place, footprint) {
            let cell = self.summary.terms.select(view, &index);
            values.push(self.summary.fixed_or_same(cell));
        }
        let terms = &mut self.summary.terms;
        let whole = values.into_iter().reduce(|low, high| terms.binary(Op::Concat, high, low));
        whole.expect("a place has a cell")
    }

    fn write_cells(
        &mut self,
        state: &mut State,
        place: &Place,
        footprint: &Footprint,
        value: Term,
    ) {
        let cells = self.cells(place, footprint);
        for slot in self.views_of(place.object) {
            let mut view = self.read(state, slot);
            let terms = &mut self.summary.terms;
            let width = terms.sort(value).width() / cells.len() as u32;
            for (at, index) in (0..).zip(&cells) {
                let part =
                    if cells.len() == 1 { value } else { terms.extract(value, at * width, width) };
                view = terms.store(view, index, part);
            }
            state.slots.insert(slot, view);
        }
    }

    fn views_of(&self, object: ObjectId) -> impl Iterator<Item = Slot> + use<> {
        let of_warp = self.warp_views.contains(&object).then_some(Slot::WarpView(object));
        [Slot::Memory(object)].into_iter().chain(of_warp)
    }

    /// Whether a barrier can show a thread something new in an object.
    ///
    /// All threads of the group run this code, and the view covers every path to here. So if it is
    /// still the very symbol that the group last agreed on, no thread of the group has written the
    /// object since. Writes by other groups, and by threads that have ended, lie on no path to
    /// here.
    pub(super) fn barrier_may_change(
        &mut self,
        state: &State,
        object: ObjectId,
        scope: Scope,
    ) -> bool {
        let is_private = self.kernel.objects[object].space == Space::Private;
        // What a warp barrier lets in is interference: see `load_may_see_other_threads`.
        if scope < Scope::Group || is_private || !self.summary.interference.is_written(object) {
            return false;
        }
        let view = self.read(state, Slot::Memory(object));
        let symbol = self.summary.function_of(view).map(|function| self.summary.symbols[function]);
        let is_agreed = symbol.is_some_and(|symbol| {
            matches!(symbol.origin, Origin::Initial(_) | Origin::Handed(..) | Origin::Other)
                && symbol.uniformity <= Uniformity::Group
        });
        !is_agreed || scope > Scope::Group || self.summary.interference.has_hidden_writes(object)
    }

    /// Replaces the view by what the group agrees on after this entry of `Summary::barriers`.
    pub(super) fn refresh_view(&mut self, state: &mut State, object: ObjectId, barrier: usize) {
        let mut origin = Origin::Other;
        if self.summary.interference.barrier_keeps_written_values(object) {
            let before = self.read(state, Slot::Memory(object));
            self.summary.barriers[barrier].views.insert(object, before);
            origin = Origin::Handed(object, barrier);
        }
        let contents = self.fresh(origin, Uniformity::Group, self.kernel.objects[object].sort);
        state.slots.insert(Slot::Memory(object), contents);
    }
}
