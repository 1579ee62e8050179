//! Group copies, such as OpenCL's `async_work_group_copy`. Trusted.
//!
//! A copy may move any of its elements at any time until it is waited for, and a barrier does not
//! end it. So barrier intervals cannot say what it conflicts with. Instead each copy statement has
//! a record in the thread's state: whether it is pending, its event, and the ranges that it reads
//! and writes. The record's fields are slots, so branches and loops treat them as they treat
//! variables.
//!
//! ```text
//! e = copy(to: tile, from: input, 64);    pending := true
//! barrier();
//! x = tile[tid];                          obligation: not (pending and 0 <= tid < 64)
//! wait(e);                                pending := pending and event != e
//! y = tile[tid];                          pending is false, so no obligation
//! ```
//!
//! # Why it is sound
//!
//! The whole group starts a copy with the same arguments, so every thread has the same record, and
//! each checks against it whatever it does between its own start and its own wait. The copy's read
//! and write are also logged as accesses. That pairs them with what a slower thread does before it
//! starts the copy, and with what other groups do.
//!
//! Three things do not fit in a record, and each is an obligation that it does not happen:
//!
//! - the same statement starts a second copy while its first is pending;
//! - a copy writes one cell twice, because its step is less than an element;
//! - a copy that other groups could meet is still pending at a grid barrier.

use super::execute::{Executor, Slot, State};
use super::memory::NewAccess;
use super::{Footprint, Manner, ObligationKind};
use crate::ir::{Action, GroupCopy, Kernel, Mode, Op, Place, Point, Sort, Space, Term};

/// The fields of a copy's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum CopyField {
    IsPending,
    Event,
    SourceStart,
    SourceExtent,
    TargetStart,
    TargetExtent,
}

impl CopyField {
    pub const ALL: [CopyField; 6] = [
        CopyField::IsPending,
        CopyField::Event,
        CopyField::SourceStart,
        CopyField::SourceExtent,
        CopyField::TargetStart,
        CopyField::TargetExtent,
    ];
}

/// The source of a copy or its target, with the fields of the record that describe it.
struct Side<'a> {
    mode: Mode,
    first_element: &'a Place,
    step: Term,
    start: CopyField,
    extent: CopyField,
}

fn sides(copy: &GroupCopy) -> [Side<'_>; 2] {
    let source = Side {
        mode: Mode::Read,
        first_element: &copy.from,
        step: copy.from_step,
        start: CopyField::SourceStart,
        extent: CopyField::SourceExtent,
    };
    let target = Side {
        mode: Mode::Write,
        first_element: &copy.to,
        step: copy.to_step,
        start: CopyField::TargetStart,
        extent: CopyField::TargetExtent,
    };
    [source, target]
}

/// Every copy statement of a kernel.
pub(super) fn find_copies(kernel: &Kernel) -> Vec<Point> {
    let statements = kernel.blocks.ids().flat_map(|block| kernel.statements(block));
    let copies = statements.filter(|(_, statement)| matches!(statement.action, Action::Copy(_)));
    copies.map(|(point, _)| point).collect()
}

/// How the three things that do not fit in a record are reported.
fn race_with_itself(copy: Point) -> ObligationKind {
    ObligationKind::Copy([(copy, Mode::Write); 2])
}

impl<'a> Executor<'a> {
    fn copy_at(&self, point: Point) -> &'a GroupCopy {
        match &self.kernel.statement(point).action {
            Action::Copy(copy) => copy,
            _ => unreachable!("only copies have records"),
        }
    }

    /// A field of the record of a copy that has not started: false, or zero.
    pub(super) fn idle_copy(&mut self, point: Point, field: CopyField) -> Term {
        let (copy, terms) = (self.copy_at(point), &mut self.summary.terms);
        let sort = match field {
            CopyField::IsPending => Sort::Bool,
            CopyField::Event => terms.sort(copy.event),
            CopyField::SourceStart => terms.sort(copy.from.index[0]),
            CopyField::TargetStart => terms.sort(copy.to.index[0]),
            CopyField::SourceExtent | CopyField::TargetExtent => Sort::Int,
        };
        terms.constant(sort, 0)
    }

    pub(super) fn start_copy(&mut self, point: Point, state: &mut State, copy: &GroupCopy) {
        let is_pending = self.read(state, Slot::Copy(point, CopyField::IsPending));
        self.add_obligation(state, is_pending, race_with_itself(point));
        // The state changes only at the end, so that the copy is not checked against itself.
        let mut record = Vec::new();
        for side in sides(copy) {
            let footprint = self.range_of_side(point, state, copy.count, &side);
            record.push((Slot::Copy(point, side.start), footprint.index[0]));
            record.push((Slot::Copy(point, side.extent), footprint.extent));
            let access = NewAccess {
                point,
                object: side.first_element.object,
                mode: side.mode,
                manner: Manner::Copy,
                footprint,
                value: None,
            };
            self.log(state, access);
        }
        self.forget_contents(state, copy.to.object);
        let event = self.event_of(point, state, copy);
        record.push((Slot::Copy(point, CopyField::IsPending), self.summary.terms.bool(true)));
        record.push((Slot::Copy(point, CopyField::Event), event));
        state.slots.extend(record);
        state.slots.insert(Slot::Variable(copy.handle), event);
    }

    /// From the first element to the end of the last, with the gaps between them. For the target it
    /// adds the obligation that the elements do not overlap.
    fn range_of_side(
        &mut self,
        point: Point,
        state: &State,
        count: Term,
        side: &Side,
    ) -> Footprint {
        let mut footprint = self.footprint(state, side.first_element);
        let count = self.evaluate(state, count);
        let step = self.evaluate(state, side.step);
        let terms = &mut self.summary.terms;
        let (count, step) = (terms.as_unsigned(count), terms.as_unsigned(step));
        let steps = terms.offset(count, -1);
        let last_element = terms.binary(Op::Mul, steps, step);
        footprint.extent = terms.offset(last_element, side.first_element.size);
        if side.mode == Mode::Write && !self.checks.only_divergence {
            let (one, size) = (terms.int(1), terms.int(side.first_element.size));
            let (has_several, step_is_short) = (terms.less(one, count), terms.less(step, size));
            let elements_overlap = terms.all([has_several, step_is_short]);
            self.add_obligation(state, elements_overlap, race_with_itself(point));
        }
        footprint
    }

    /// The event that the copy was given. If that is zero, the statement's own number, from 1 up.
    fn event_of(&mut self, point: Point, state: &State, copy: &GroupCopy) -> Term {
        let given = self.evaluate(state, copy.event);
        let number = self.copies.iter().position(|&other| other == point).map_or(0, |at| at + 1);
        let terms = &mut self.summary.terms;
        let sort = terms.sort(given);
        let (none, own) = (terms.constant(sort, 0), terms.constant(sort, number));
        let is_new = terms.eq(given, none);
        terms.ite(is_new, own, given)
    }

    /// Other groups cannot see this thread's record, so no copy that they could meet may outlast a
    /// grid barrier.
    pub(super) fn check_copies_at_grid_barrier(&mut self, state: &State) {
        if self.checks.only_divergence {
            return;
        }
        for point in self.copies.clone() {
            let copy = self.copy_at(point);
            let can_race_across_groups = |object| {
                self.kernel.objects[object].space == Space::Global
                    && self.summary.interference.is_written(object)
            };
            if can_race_across_groups(copy.from.object) || can_race_across_groups(copy.to.object) {
                let is_pending = self.read(state, Slot::Copy(point, CopyField::IsPending));
                self.add_obligation(state, is_pending, race_with_itself(point));
            }
        }
    }

    pub(super) fn wait(&mut self, state: &mut State, event: Term) {
        let event = self.evaluate(state, event);
        for point in self.copies.clone() {
            let is_pending = self.read(state, Slot::Copy(point, CopyField::IsPending));
            let own_event = self.read(state, Slot::Copy(point, CopyField::Event));
            let terms = &mut self.summary.terms;
            let ends = if terms.sort(own_event) == terms.sort(event) {
                terms.eq(own_event, event)
            } else {
                terms.bool(false)
            };
            let goes_on = terms.not(ends);
            let stays_pending = terms.and(is_pending, goes_on);
            state.slots.insert(Slot::Copy(point, CopyField::IsPending), stays_pending);
        }
    }

    /// Adds the obligation that an access conflicts with no pending copy.
    pub(super) fn check_against_copies(&mut self, state: &State, access: &NewAccess) {
        if self.checks.only_divergence {
            return;
        }
        for point in self.copies.clone() {
            for side in sides(self.copy_at(point)) {
                let one_writes = side.mode == Mode::Write || access.mode == Mode::Write;
                if side.first_element.object != access.object || !one_writes {
                    continue;
                }
                let is_pending = self.read(state, Slot::Copy(point, CopyField::IsPending));
                let start = self.read(state, Slot::Copy(point, side.start));
                let extent = self.read(state, Slot::Copy(point, side.extent));
                let moving = Footprint { index: smallvec::smallvec![start], extent };
                let overlaps = moving.overlaps(&access.footprint, &mut self.summary.terms);
                let conflicts = self.summary.terms.and(is_pending, overlaps);
                let kind = ObligationKind::Copy([(point, side.mode), (access.point, access.mode)]);
                self.add_obligation(state, conflicts, kind);
            }
        }
    }
}
