//! Operations for which the lanes of a warp meet. Trusted.
//!
//! Each is logged as an [`Arrival`], with a [`Meeting`] that says which lanes must come. The prover
//! then shows either that they all come to this very statement, or at least that none waits for
//! ever.
//!
//! A shuffle has a known value, and a warp barrier gives its lanes one view of memory, only if the
//! lanes do come to the same statement. The summary takes that on trust, and marks the meeting. If
//! the prover cannot confirm it, it asks for another summary in which that statement is *doubted*.
//! This is no circle: up to the first meeting that a lane misses, every value is as the summary
//! says, so that miss is found.

mod exchange;
mod masks;

use std::mem::{Discriminant, discriminant};

use super::clock::{EventKind, Ghost};
use super::execute::{Executor, Slot, State};
use super::{Arrival, Origin, Site, Uniformity};
use crate::ir::{
    Action, Attendance, Collective, Exchange, ObjectId, Point, Scope, Sort, Term, eval,
};
pub(crate) use masks::Mask;

/// The width of the warps whose barriers are a [`super::Gate`].
pub(crate) const LANES: u32 = 32;

/// Who has to come to an [`Arrival`].
#[derive(Clone, Debug)]
pub(crate) struct Meeting {
    pub operation: Operation,
    pub attendance: Attendance,
    /// `None` is every thread of the scope.
    pub mask: Option<Mask>,
    /// The mask is the set of the lanes that were at this site together, in the same iterations.
    pub convoy: Option<Site>,
    /// Some value in the summary is right only if the lanes come to this very statement.
    pub is_trusted: bool,
}

/// Lanes can meet at different statements only if this is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Barrier,
    /// The arrival at the cluster's barrier, or the wait there.
    Half,
    Collective(Option<Discriminant<Exchange>>),
}

impl Meeting {
    pub(super) const OF_GROUP: Meeting = Meeting {
        operation: Operation::Barrier,
        attendance: Attendance::All,
        mask: None,
        convoy: None,
        is_trusted: false,
    };

    pub(super) fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let mask = self.mask.iter_mut().flat_map(|mask| [&mut mask.bits, &mut mask.includes]);
        mask.chain(self.convoy.iter_mut().flat_map(Site::terms_mut))
    }
}

/// A thread's place among the warps of some width. All three are integers.
#[derive(Clone, Copy)]
struct Lane {
    warp: Term,
    number: Term,
    /// The rank of the warp's first lane.
    first_rank: Term,
}

impl Executor<'_> {
    /// `None` if a thread's rank does not tell.
    fn lane(&mut self, width: u32) -> Option<Lane> {
        if self.summary.subgroup.is_some() {
            return None;
        }
        let geometry = self.geometry();
        let (rank, terms) = (geometry.rank?, &mut self.summary.terms);
        if geometry.shape.is_some_and(|shape| shape.threads() <= width) {
            let zero = terms.int(0);
            return Some(Lane { warp: zero, number: rank, first_rank: zero });
        }
        let warp = terms.quotient(rank, width);
        let (number, first_rank) = (terms.remainder(rank, width), terms.times(warp, width));
        Some(Lane { warp, number, first_rank })
    }

    /// A new unknown on which the lanes of a warp agree, in the same iterations and given the same
    /// `arguments`.
    fn shared_by_warp(&mut self, lane: Lane, sort: Sort, arguments: &[Term]) -> Term {
        self.symbol_of_warp(Origin::Other, lane, sort, arguments)
    }

    fn symbol_of_warp(&mut self, origin: Origin, lane: Lane, sort: Sort, more: &[Term]) -> Term {
        let all = [&self.iterations[..], &[lane.warp], more].concat();
        self.summary.symbol(origin, Uniformity::Group, sort, &all)
    }

    /// Reads a mask, and demands that the thread is in it.
    pub(super) fn meeting(
        &mut self,
        point: Point,
        state: &State,
        width: u32,
        mask: Option<Term>,
        attendance: Attendance,
    ) -> Meeting {
        let mut meeting = Meeting { attendance, ..Meeting::OF_GROUP };
        let Some(bits) = mask.map(|mask| self.evaluate(state, mask)) else { return meeting };
        let all = eval::pow2(width) - 1;
        if self.summary.terms.value(bits).is_some_and(|bits| bits & &all == all) {
            return meeting;
        }
        let mask = self.mask(bits);
        meeting.mask = Some(mask);
        meeting.convoy = self.convoys.get(&bits).cloned();
        match self.lane(width) {
            _ if meeting.convoy.is_some() => {}
            Some(lane) => {
                let is_in_mask = self.includes(mask, lane.number);
                self.demand(point, state, is_in_mask);
            }
            None => self.forbid(point, state),
        }
        meeting
    }

    /// Logs an operation of a warp, and returns its index.
    pub(super) fn meet(
        &mut self,
        point: Point,
        state: &mut State,
        width: u32,
        meeting: Meeting,
    ) -> usize {
        if self.has_ghost(Ghost::Meetings) {
            self.record(point, state, EventKind::Meet);
            if meeting.mask.is_none() && width == LANES {
                self.count(state, Ghost::Meetings);
            }
        }
        self.push_arrival(point, state, Scope::Warp(width), meeting)
    }

    pub(super) fn collective(&mut self, point: Point, state: &mut State, collective: &Collective) {
        let Collective { width, mask, attendance, exchange } = *collective;
        if let Some((target, Exchange::Active)) = exchange {
            self.havoc(state, target, Origin::Other, Uniformity::Thread);
            let (mask, site) = (self.read(state, Slot::Variable(target)), self.site(state));
            self.convoys.insert(mask, site);
            return;
        }
        let operation = Operation::Collective(exchange.map(|(_, it)| discriminant(&it)));
        let meeting = Meeting { operation, ..self.meeting(point, state, width, mask, attendance) };
        let arrival = match self.repeated_arrival(state, width, &meeting) {
            Some(earlier) => earlier,
            None => self.meet(point, state, width, meeting),
        };
        let Some((target, exchange)) = exchange else { return };
        let Arrival { point: first, meeting, .. } = &self.summary.barriers[arrival];
        let (mask, may_trust) = (meeting.mask, meeting.convoy.is_none() && self.may_trust(*first));
        match self.lane(width).filter(|_| may_trust) {
            Some(lane) => {
                let sort = self.kernel.variables[target].sort;
                let lanes = exchange::Lanes { width, own: lane, mask };
                let value = self.exchange(state, exchange, lanes, sort);
                state.slots.insert(Slot::Variable(target), value);
                self.summary.barriers[arrival].meeting.is_trusted = true;
            }
            None => self.havoc(state, target, Origin::Other, Uniformity::Thread),
        }
    }

    fn may_trust(&self, point: Point) -> bool {
        !self.doubted.contains(&point)
    }

    /// The last arrival, if the same lanes come to it as to this one, and the thread has waited for
    /// nothing since. It then stands for both.
    fn repeated_arrival(&mut self, state: &State, width: u32, meeting: &Meeting) -> Option<usize> {
        let here = self.site(state);
        let last = self.summary.barriers.last()?;
        let has_waited =
            self.summary.events.last().is_some_and(|it| it.site.order > last.site.order);
        let is_same = last.scope == Scope::Warp(width)
            && (last.site.guard, last.site.innermost_loop) == (here.guard, here.innermost_loop)
            && (last.meeting.operation, last.meeting.mask) == (meeting.operation, meeting.mask)
            && last.meeting.attendance == meeting.attendance;
        (is_same && !has_waited).then(|| self.summary.barriers.len() - 1)
    }

    /// The objects of which the lanes of a warp keep a common view. That needs every warp barrier
    /// to hold the same lanes.
    pub(super) fn find_warp_views(&self) -> Vec<ObjectId> {
        let mut widths = Vec::new();
        for (point, action) in self.kernel.actions() {
            if let Action::Barrier(barrier) = action
                && let Scope::Warp(width) = barrier.scope
            {
                let (terms, all) = (&self.kernel.terms, eval::pow2(width) - 1);
                let is_full = |mask| terms.value(mask).is_some_and(|bits| bits & &all == all);
                let flags = [barrier.orders_shared, barrier.orders_global];
                let is_plain = barrier.mask.is_none_or(is_full)
                    && flags.iter().all(|&flag| terms.value(flag).is_some());
                if !is_plain || !self.may_trust(point) {
                    return Vec::new();
                }
                widths.push(width);
            }
        }
        widths.dedup();
        if widths.len() == 1 { self.summary.interference.shared_by_lanes() } else { Vec::new() }
    }

    /// After a barrier that orders an object, the lanes of a warp see the same in it. This view
    /// shows only the stores since the last barrier of any scope. Another store to one of those
    /// cells would be earlier or a race, so they are handed over.
    pub(super) fn refresh_warp_view(
        &mut self,
        state: &mut State,
        object: ObjectId,
        arrival: usize,
    ) {
        let sort = self.kernel.objects[object].sort;
        let mut origin = Origin::Other;
        if self.summary.interference.view_shows_writes(object) {
            let before = self.read(state, Slot::WarpView(object));
            self.summary.barriers[arrival].views.insert(object, before);
            origin = Origin::Handed(object, arrival);
        }
        let view = match self.summary.barriers[arrival].scope {
            Scope::Warp(width) => match self.lane(width) {
                Some(lane) => self.symbol_of_warp(origin, lane, sort, &[]),
                None => self.fresh(Origin::Other, Uniformity::Thread, sort),
            },
            _ => self.fresh(origin, Uniformity::Group, sort),
        };
        self.summary.barriers[arrival].meeting.is_trusted = true;
        state.slots.insert(Slot::WarpView(object), view);
    }
}
