//! When an access that lasts is still going on. Trusted.
//!
//! It races with another access only if its end does not happen before that one. Its end comes
//! before a place of its own thread as the clock there says, and before another thread's only by
//! way of such a place. So it must still be going on at the last barrier, and at each arrival of
//! its thread that is in the [cut](super::gates).

use super::gates::{Cut, ghost, rank};
use crate::ir::{Op, Queue, Term};
use crate::prove::encode::builder::{Builder, Frame};
use crate::prove::obligations::Relation;
use crate::summary::{Access, Bound, Gate, Ghost, LANES, Lasting, Site};

#[derive(Clone, Copy)]
pub(in crate::prove) struct Ongoing<'a> {
    /// Its thread, in the iterations in which it started.
    pub frame: Frame,
    pub access: &'a Access,
    pub lasting: Lasting,
}

impl Ongoing<'_> {
    fn is_within(self, builder: &mut Builder, frame: Frame, site: &Site, bound: Bound) -> Term {
        let now = ghost(builder, frame, site, bound.now);
        let start = ghost(builder, self.frame, &self.access.site, bound.start);
        builder.terms.at_most(Op::Less, now, start)
    }

    /// That a thread with the same queue has not ended it by this site.
    pub fn survives(self, builder: &mut Builder, frame: Frame, site: &Site) -> Term {
        let context = builder.context;
        let space = context.kernel.objects[self.access.object].space;
        let bounds = self.lasting.bounds(context.summary, self.access.mode, space).into_iter();
        let conditions: Vec<Term> =
            bounds.map(|it| self.is_within(builder, frame, site, it)).collect();
        builder.terms.all(conditions)
    }

    /// Whether this thread's waits end it.
    fn shares_queue(self, builder: &mut Builder, frame: Frame) -> Term {
        if builder.thread(frame) == builder.thread(self.frame) {
            return builder.terms.bool(true);
        }
        if builder.relation == Relation::OtherGroups {
            return builder.terms.bool(false);
        }
        let width = if self.lasting == Lasting::InQueue(Queue::Matrices) { LANES } else { 1 };
        let ranks = [frame, self.frame].map(|frame| rank(builder, frame));
        let [ours, theirs] = ranks.map(|rank| builder.terms.quotient(rank, width));
        builder.terms.eq(ours, theirs)
    }

    /// That an arrival, whose phase has been seen complete, does not pass on its end.
    pub fn survives_arrival(
        self,
        builder: &mut Builder,
        frame: Frame,
        site: &Site,
        gate: Gate,
        releases: bool,
    ) -> Term {
        let mut conditions = Vec::from_iter(releases.then(|| self.survives(builder, frame, site)));
        let tracking = self.lasting.bound_at_arrival(builder.context.summary, gate);
        conditions.extend(tracking.map(|bound| self.is_within(builder, frame, site, bound)));
        let (survives, is_own) = (builder.terms.all(conditions), self.shares_queue(builder, frame));
        builder.terms.implies(is_own, survives)
    }

    /// What is so if it has not ended before the other access, which this thread makes here.
    pub fn assume_unfinished(
        self,
        builder: &mut Builder,
        cut: &mut Cut,
        other: Frame,
        site: &Site,
    ) {
        if let (Lasting::InPhase(ring) | Lasting::Landing(ring), Some(phase)) =
            (self.lasting, self.access.value)
            && cut.gates().contains(&Gate::Ring(ring))
        {
            let level = cut.level(builder, self.frame, Gate::Ring(ring));
            let phase = builder.term(self.frame, phase);
            let is_open = builder.terms.at_most(Op::Less, level, phase);
            builder.assert(is_open);
        }
        if self.lasting == Lasting::InQueue(Queue::Matrices) {
            let (survives, is_own) =
                (self.survives(builder, other, site), self.shares_queue(builder, other));
            let law = builder.terms.implies(is_own, survives);
            builder.assert(law);
        }
        if self.lasting.is_unfenced() {
            let space = builder.context.kernel.objects[self.access.object].space;
            let is_unfenced = ghost(builder, other, site, Ghost::Unfenced(space));
            builder.assert(is_unfenced);
        }
    }
}
