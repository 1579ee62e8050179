//! The queries that say that a ring is used safely. Trusted.
//!
//! The summary's own obligations make each thread keep to the plan. What is left depends on how
//! the threads interleave:
//!
//! | hazard | what would happen |
//! |---|---|
//! | early | a thread adds to a phase while the one before it, on the same barrier, is open |
//! | lapped | the barrier completes the next phase too, before a waiter has looked |
//! | stuck | a wait never ends |
//!
//! The first two are a [cut](crate::prove::order::gates) that ends at the step, with a level that is
//! too low or too high.
//!
//! For the third, take the state in which no thread can go on, and let each level be the number of
//! phases that are complete. If a thread waits at a gate, then some *laggard* has not finished its
//! part of that phase. The laggard has returned, or waits at a gate itself, or waits for a lane of
//! its warp that does. The query has one laggard for each gate, so it covers cycles of any length.

use super::builder::{Builder, Frame, THREADS};
use crate::ir::{Op, Sort, Term};
use crate::prove::obligations::protocol::Hazard;
use crate::prove::order::gates::{Closure, Cut, due, ghost, has_share, warp};
use crate::summary::{Event, EventKind, Gate, Ghost, Site};

pub(super) fn encode(builder: &mut Builder, event: &Event, hazard: Hazard) {
    let (frame, mut cut) = (THREADS[0], Cut::new(builder, Closure::Time, Vec::new()));
    let (EventKind::Arrive { gate: gate @ Gate::Ring(ring), phase, .. }
    | EventKind::Contribute { gate: gate @ Gate::Ring(ring), phase }
    | EventKind::Wait { gate: gate @ Gate::Ring(ring), phase, .. }) = event.kind
    else {
        unreachable!("only a step on a ring has hazards")
    };
    builder.assume_reached(frame, &event.site);
    let ends = cut.ends_at(builder, frame, &event.site);
    builder.assert(ends);
    cut.hold_back_warp(builder, &event.site);
    let lap = i64::from(builder.context.summary.plan.rings[ring].length);
    let (phase, level) = (builder.term(frame, phase), cut.level(builder, frame, gate));
    let terms = &mut builder.terms;
    let (previous, next) = (terms.offset(phase, -lap), terms.offset(phase, lap));
    let is_wrong = match hazard {
        Hazard::Early => terms.at_most(Op::Less, level, previous),
        Hazard::Lapped => terms.less(next, level),
        Hazard::Stuck => terms.at_most(Op::Less, level, phase),
    };
    builder.assert(is_wrong);
    match hazard {
        Hazard::Early | Hazard::Lapped => cut.assume_relays(builder),
        Hazard::Stuck => Deadlock::new(builder, cut, gate).assume_laggards(builder),
    }
}

/// The query that a thread waits for ever at this operation of its warp.
pub(in crate::prove) fn held_at(builder: &mut Builder, meeting: &Event) {
    let cut = Cut::new(builder, Closure::Time, Vec::new());
    let (mut deadlock, frame) = (Deadlock { cut, is_blocking: Vec::new() }, THREADS[0]);
    builder.assume_reached(frame, &meeting.site);
    let holdup = deadlock.lane_that_waits(builder, frame);
    let facts = [
        is_held(builder, frame, &meeting.site, holdup),
        deadlock.cut.holds(builder, frame, &meeting.site),
    ];
    facts.into_iter().for_each(|fact| builder.assert(fact));
}

/// A lane that waits at a gate.
#[derive(Clone, Copy)]
struct Holdup {
    exists: Term,
    /// How many meetings it has come to.
    meetings: Term,
}

/// That a thread at this operation of its warp waits for that lane.
fn is_held(builder: &mut Builder, frame: Frame, site: &Site, holdup: Holdup) -> Term {
    let own = ghost(builder, frame, site, Ghost::Meetings);
    let is_behind = builder.terms.at_most(Op::Less, holdup.meetings, own);
    builder.terms.and(holdup.exists, is_behind)
}

struct Deadlock<'a> {
    cut: Cut<'a>,
    /// For each gate but the warps', whether some thread waits there.
    is_blocking: Vec<(Gate, Term)>,
}

impl<'a> Deadlock<'a> {
    fn new(builder: &mut Builder, cut: Cut<'a>, first: Gate) -> Self {
        let gates = cut.gates().into_iter().filter(|&gate| gate != Gate::Warp);
        let flag = |gate| match gate == first {
            true => (gate, builder.terms.bool(true)),
            false => (gate, builder.fresh(Sort::Bool)),
        };
        Deadlock { is_blocking: gates.map(flag).collect(), cut }
    }

    fn assume_laggards(mut self, builder: &mut Builder) {
        let events = &builder.context.summary.events;
        for (gate, is_blocking) in self.is_blocking.clone() {
            let laggard = builder.some_neighbour(THREADS[0]);
            let laggard = builder.in_some_iterations(laggard);
            let (mut cases, mut holdup) = (Vec::new(), None);
            for (number, event) in events.iter().enumerate() {
                let mut conditions = match event.kind {
                    // To return while others are at a barrier is divergence, which is ruled out.
                    EventKind::Return if matches!(gate, Gate::Ring(_)) => Vec::new(),
                    EventKind::Wait { .. } if builder.context.summary.blocks(event) => {
                        vec![self.waits(builder, laggard, event)]
                    }
                    EventKind::Meet if !builder.context.lemmas.free_meetings.contains(&number) => {
                        let holdup =
                            *holdup.get_or_insert_with(|| self.lane_that_waits(builder, laggard));
                        vec![is_held(builder, laggard, &event.site, holdup)]
                    }
                    _ => continue,
                };
                let Some(is_there) = builder.may_reach(laggard, &event.site) else { continue };
                conditions.push(is_there);
                conditions.push(self.cut.ends_at(builder, laggard, &event.site));
                conditions.push(self.lags(builder, laggard, &event.site, gate));
                cases.push(builder.terms.all(conditions));
            }
            let has_share = has_share(builder, laggard, gate);
            let somewhere = builder.terms.any(cases);
            let exists = builder.terms.and(has_share, somewhere);
            let law = builder.terms.implies(is_blocking, exists);
            builder.assert(law);
        }
    }

    /// That a thread at this wait cannot go on.
    fn waits(&mut self, builder: &mut Builder, frame: Frame, event: &Event) -> Term {
        let EventKind::Wait { gate, phase, .. } = event.kind else {
            return builder.terms.bool(false);
        };
        let (phase, level) = (builder.term(frame, phase), self.cut.level(builder, frame, gate));
        let is_open = builder.terms.at_most(Op::Less, level, phase);
        let flag = self.is_blocking.iter().find(|&&(own, _)| own == gate);
        flag.map_or(is_open, |&(_, is_blocking)| builder.terms.and(is_open, is_blocking))
    }

    /// That a thread at this site has not made all its arrivals in the open phase, or owes it bytes.
    fn lags(&mut self, builder: &mut Builder, frame: Frame, site: &Site, gate: Gate) -> Term {
        let level = self.cut.level(builder, frame, gate);
        let phases = builder.terms.offset(level, 1);
        let (due, arrived) =
            (due(builder, frame, gate, phases), ghost(builder, frame, site, Ghost::Arrived(gate)));
        let is_late = builder.terms.less(arrived, due);
        let Gate::Ring(ring) = gate else { return is_late };
        let Some(owed) = builder.context.summary.ghost(site, Ghost::Owed(ring)) else {
            return is_late;
        };
        let (owed, terms) = (builder.term(frame, owed), &mut builder.terms);
        let zero = terms.int(0);
        let conditions = [terms.less(zero, owed), terms.eq(arrived, due)];
        let owes = terms.all(conditions);
        terms.or(is_late, owes)
    }

    /// Some lane of this thread's warp.
    fn lane_that_waits(&mut self, builder: &mut Builder, of: Frame) -> Holdup {
        let lane = builder.some_neighbour(THREADS[0]);
        let (lane, meetings) = (builder.in_some_iterations(lane), builder.fresh(Sort::Int));
        let mut cases = Vec::new();
        for event in &builder.context.summary.events {
            if builder.context.summary.blocks(event)
                && let Some(is_there) = builder.may_reach(lane, &event.site)
            {
                let own = ghost(builder, lane, &event.site, Ghost::Meetings);
                let conditions = [
                    is_there,
                    self.waits(builder, lane, event),
                    self.cut.ends_at(builder, lane, &event.site),
                    builder.terms.eq(own, meetings),
                ];
                cases.push(builder.terms.all(conditions));
            }
        }
        let [ours, theirs] = [of, lane].map(|frame| warp(builder, frame));
        let (same_warp, somewhere) = (builder.terms.eq(ours, theirs), builder.terms.any(cases));
        Holdup { exists: builder.terms.and(same_warp, somewhere), meetings }
    }
}
