//! Group copies. The whole group starts one with the same arguments, so each thread tracks it in
//! its own state, and any access that it makes before it has waited is checked against that record.

use super::execute::{Executor, Slot, State};
use super::{Footprint, Manner, ObligationKind};
use crate::ir::{Action, GroupCopy, Mode, ObjectId, Op, Point, Sort, Space, Term};

/// The parts of a record: whether it is pending, its event, and the start and extent of its source
/// and its target.
pub(super) const PARTS: u8 = 6;
const PENDING: u8 = 0;
const EVENT: u8 = 1;
const SIDES: [(u8, Mode); 2] = [(2, Mode::Read), (4, Mode::Write)];

impl<'a> Executor<'a> {
    fn copy_at(&self, point: Point) -> &'a GroupCopy {
        match &self.kernel.statement(point).action {
            Action::Copy(copy) => copy,
            _ => unreachable!("only copies have records"),
        }
    }

    /// A part of the record of a copy that has not started.
    pub(super) fn idle_copy(&mut self, point: Point, part: u8) -> Term {
        let (copy, terms) = (self.copy_at(point), &mut self.summary.terms);
        let [event, from, to] =
            [copy.event, copy.from.index[0], copy.to.index[0]].map(|term| terms.sort(term));
        terms.constant([Sort::Bool, event, from, Sort::Int, to, Sort::Int][part as usize], 0)
    }

    pub(super) fn start_copy(&mut self, point: Point, state: &mut State, copy: &GroupCopy) {
        let pending = self.read(state, Slot::Copy(point, PENDING));
        self.obligation(state, pending, ObligationKind::Copy([(point, Mode::Write); 2]));
        let mut record = Vec::new();
        for ((part, mode), (place, step)) in
            SIDES.into_iter().zip([(&copy.from, copy.from_step), (&copy.to, copy.to_step)])
        {
            let mut footprint = self.footprint(state, place);
            let [count, step] = [copy.count, step].map(|term| self.evaluate(state, term));
            let terms = &mut self.summary.terms;
            let [count, step] = [count, step].map(|term| terms.as_unsigned(term));
            let steps = terms.offset(count, -1);
            let last = terms.binary(Op::Mul, steps, step);
            footprint.extent = terms.offset(last, place.size);
            if mode == Mode::Write && !self.checks.only_divergence {
                let [one, size] = [1, place.size].map(|value| terms.int(value));
                let piles_up = [terms.less(one, count), terms.less(step, size)];
                let piles_up = terms.all(piles_up);
                self.obligation(state, piles_up, ObligationKind::Copy([(point, Mode::Write); 2]));
            }
            record.extend([(part, footprint.index[0]), (part + 1, footprint.extent)]);
            self.record(point, state, (place.object, mode, Manner::Copy), footprint, None);
        }
        self.forget(state, copy.to.object);
        let given = self.evaluate(state, copy.event);
        let number = self
            .interference
            .copies
            .iter()
            .position(|&other| other == point)
            .map_or(0, |at| at + 1);
        let terms = &mut self.summary.terms;
        let [none, own] = [0, number].map(|value| terms.constant(terms.sort(given), value));
        let is_new = terms.eq(given, none);
        let event = terms.ite(is_new, own, given);
        record.extend([(PENDING, terms.bool(true)), (EVENT, event)]);
        state.slots.extend(record.into_iter().map(|(part, term)| (Slot::Copy(point, part), term)));
        state.slots.insert(Slot::Variable(copy.handle), event);
    }

    /// Other groups cannot see this thread's record, so no copy that they could meet may outlast a
    /// grid barrier.
    pub(super) fn meet_grid(&mut self, state: &State) {
        for point in self.interference.copies.clone() {
            let copy = self.copy_at(point);
            let is_open = |object| {
                self.kernel.objects[object].space == Space::Global
                    && self.interference.written.contains(&object)
            };
            if !self.checks.only_divergence
                && (is_open(copy.from.object) || is_open(copy.to.object))
            {
                let pending = self.read(state, Slot::Copy(point, PENDING));
                self.obligation(state, pending, ObligationKind::Copy([(point, Mode::Write); 2]));
            }
        }
    }

    pub(super) fn wait(&mut self, state: &mut State, event: Term) {
        let event = self.evaluate(state, event);
        for point in self.interference.copies.clone() {
            let [pending, own] =
                [PENDING, EVENT].map(|part| self.read(state, Slot::Copy(point, part)));
            let terms = &mut self.summary.terms;
            let ends = if terms.sort(own) == terms.sort(event) {
                terms.eq(own, event)
            } else {
                terms.bool(false)
            };
            let goes_on = terms.not(ends);
            state.slots.insert(Slot::Copy(point, PENDING), terms.and(pending, goes_on));
        }
    }

    pub(super) fn meet_copies(
        &mut self,
        state: &State,
        access: (Point, Mode),
        object: ObjectId,
        footprint: &Footprint,
    ) {
        for point in self.interference.copies.clone() {
            let copy = self.copy_at(point);
            for ((part, mode), place) in SIDES.into_iter().zip([&copy.from, &copy.to]) {
                if place.object == object
                    && mode.max(access.1) == Mode::Write
                    && !self.checks.only_divergence
                {
                    let [pending, start, extent] = [PENDING, part, part + 1]
                        .map(|part| self.read(state, Slot::Copy(point, part)));
                    let moving = Footprint { index: smallvec::smallvec![start], extent };
                    let overlaps = moving.overlaps(footprint, &mut self.summary.terms);
                    let condition = self.summary.terms.and(pending, overlaps);
                    self.obligation(
                        state,
                        condition,
                        ObligationKind::Copy([(point, mode), access]),
                    );
                }
            }
        }
    }
}
