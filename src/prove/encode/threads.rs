//! Further threads in a query, beside its actors. Trusted.
//!
//! A rule often says "some thread has been at one of these sites". Such a thread gets copies of its
//! own of the summary's symbols. Nothing says that it differs from an actor, so it may well be one.

use super::builder::{Builder, Frame, Side, THREADS, Thread};
use crate::ir::{Sort, Term};
use crate::summary::Site;

impl Builder<'_> {
    /// That two threads agree on these terms.
    pub fn agree_in(&mut self, frames: [Frame; 2], terms: &[Term]) -> Term {
        let pairs: Vec<[Term; 2]> =
            terms.iter().map(|&term| frames.map(|frame| self.term(frame, term))).collect();
        let equal: Vec<Term> = pairs.into_iter().map(|[a, b]| self.terms.eq(a, b)).collect();
        self.terms.all(equal)
    }

    /// The thread with these local ids in the group of the frame's thread. It may not exist.
    pub fn neighbour_with_ids(&mut self, frame: Frame, ids: Vec<Term>) -> Frame {
        let of = self.group_of(frame);
        let number = self.neighbours.insert_full((of, Some(ids.clone()), 0)).0;
        let bare = self.frame_of(Thread::Neighbour { of, number });
        self.bind(bare, self.context.geometry.local_ids.iter().copied().zip(ids))
    }

    /// `None` if the sizes of a group are open, so that a rank does not give the ids.
    pub fn neighbour_of_rank(&mut self, frame: Frame, rank: Term) -> Option<Frame> {
        let geometry = self.context.geometry;
        let ids = match geometry.shape {
            Some(shape) => shape.ids(&mut self.terms, rank).to_vec(),
            None if self.terms.is(rank, 0) && !geometry.sizes.is_empty() => {
                let sort = self.context.summary.terms.sort(geometry.local_ids[0]);
                vec![self.terms.constant(sort, 0); geometry.local_ids.len()]
            }
            None => return None,
        };
        Some(self.neighbour_with_ids(frame, ids))
    }

    /// The first thread of an actor's group.
    pub fn leader(&mut self, of: Side) -> Option<Frame> {
        let zero = self.terms.int(0);
        self.neighbour_of_rank(of.frame(), zero)
    }

    /// One of the first actor's group.
    pub fn thread_of_rank(&mut self, rank: Term) -> Option<Frame> {
        self.neighbour_of_rank(THREADS[0], rank)
    }

    /// Any thread of the same group as the frame's.
    pub fn some_neighbour(&mut self, frame: Frame) -> Frame {
        let of = self.group_of(frame);
        let number = self.neighbours.insert_full((of, None, self.neighbours.len())).0;
        let frame = self.frame_of(Thread::Neighbour { of, number });
        self.assume_preconditions(frame);
        frame
    }

    /// Any thread of the launch.
    pub fn stranger(&mut self) -> Frame {
        let key = (Side::First, None, self.neighbours.len());
        let number = self.neighbours.insert_full(key).0;
        let frame = self.frame_of(Thread::Stranger(number));
        self.assume_preconditions(frame);
        frame
    }

    /// The same thread at another time: every loop's counter is a new unknown.
    pub fn in_some_iterations(&mut self, frame: Frame) -> Frame {
        let counters = self.context.summary.loops.iter().map(|(_, own)| own.counter);
        let bindings: Vec<_> = counters.map(|counter| (counter, self.fresh(Sort::Int))).collect();
        self.rebind(frame, bindings)
    }

    /// A new condition, under which the thread gets to this site. `None` if it plainly does not.
    pub fn may_reach(&mut self, frame: Frame, site: &Site) -> Option<Term> {
        let guard = self.term(frame, site.guard);
        if self.terms.is(guard, 0) {
            return None;
        }
        let is_there = self.fresh(Sort::Bool);
        self.assume_facts_if(frame, site.facts, is_there);
        Some(self.terms.and(is_there, guard))
    }

    pub fn assume_reached_if(&mut self, frame: Frame, site: &Site, condition: Term) {
        let guard = self.term(frame, site.guard);
        let law = self.terms.implies(condition, guard);
        self.assert(law);
        self.assume_facts_if(frame, site.facts, condition);
    }
}
