//! Asynchronous transfers, and the proxy through which some of them go. Trusted.
//!
//! A transfer is logged where it starts, as an access that *lasts*: [`Lasting`] says until when.
//! The prover compares it with whatever any thread does in that time, its own issuer included.
//!
//! An ordinary write reaches the asynchronous proxy only through a proxy fence. So as far as that
//! proxy is concerned, the write lasts until its thread's next such fence, and it is logged a second
//! time to say so. The fence may also be the issuer's, which [`Ghost::Unfenced`] tells.
//!
//! # Why it is sound
//!
//! Each ghost that ends an access is a lower bound on what is over. One that lags only makes the
//! access last longer.

use indexmap::IndexSet;
use smallvec::smallvec;

use super::clock::{Gate, Ghost};
use super::execute::{Executor, State};
use super::memory::NewAccess;
use super::{Footprint, Manner, Summary};
use crate::ir::{Action, Completion, Drain, Kernel, Mode, Point, Queue, Space, Term, Transfer};

const SPACES: [Space; 2] = [Space::Shared, Space::Global];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Lasting {
    /// Until its group is drained.
    InQueue(Queue),
    /// Until a phase of this ring is complete. [`super::Access::value`] is the phase.
    InPhase(usize),
    /// The same, for the barrier on which it ends. Only the barrier's invalidation conflicts with it.
    Landing(usize),
    /// An ordinary write, until a proxy fence follows it.
    Unfenced,
    /// The write of a transfer in [`Queue::Copies`], until a proxy fence follows its end.
    UnfencedCopy,
}

/// An access is not over while `now`, at some later place, is at most what `start` was at its own.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub now: Ghost,
    pub start: Ghost,
}

impl Lasting {
    pub fn uses_proxy(self) -> bool {
        matches!(self, Lasting::InQueue(Queue::Bulk | Queue::Matrices) | Lasting::InPhase(_))
    }

    /// Whether it is the second log of a write, which only the proxy sees.
    pub fn is_unfenced(self) -> bool {
        matches!(self, Lasting::Unfenced | Lasting::UnfencedCopy)
    }

    /// All of these hold for as long as its own thread has not ended it.
    pub fn bounds(self, summary: &Summary, mode: Mode, space: Space) -> Vec<Bound> {
        let bound = |&now: &Ghost| {
            let start = match (self, now) {
                (Lasting::InQueue(queue), Ghost::Drained(drain))
                    if drain.queue == queue && (mode == Mode::Read || !drain.reads_only) =>
                {
                    Ghost::Commits(queue)
                }
                (Lasting::Unfenced, Ghost::ProxyFences(own)) if own == space => now,
                (Lasting::UnfencedCopy, Ghost::FencedCopies(own)) if own == space => {
                    Ghost::Commits(Queue::Copies)
                }
                _ => return None,
            };
            Some(Bound { now, start })
        };
        summary.ghosts.iter().filter_map(bound).collect()
    }

    /// What holds at an arrival of its own thread, unless the phase waits for it.
    pub fn bound_at_arrival(self, summary: &Summary, gate: Gate) -> Option<Bound> {
        let (Lasting::InQueue(Queue::Copies), Gate::Ring(ring)) = (self, gate) else { return None };
        let tracked = Ghost::Tracked(ring);
        summary.ghosts.contains(&tracked).then_some(Bound { now: tracked, start: tracked })
    }
}

pub(super) fn ghosts_of_transfers(kernel: &Kernel, ghosts: &mut IndexSet<Ghost>) {
    let transfers = || {
        kernel.actions().filter_map(|(_, action)| match action {
            Action::Transfer(transfer) => Some(transfer),
            _ => None,
        })
    };
    let has_copies = transfers().any(|transfer| !transfer.uses_proxy());
    for transfer in transfers() {
        if let Completion::Queue(queue) = transfer.completion {
            ghosts.insert(Ghost::Commits(queue));
        }
        for (extent, _) in transfer.extents().filter(|_| transfer.uses_proxy()) {
            let space = kernel.objects[extent.object].space;
            ghosts.extend([Ghost::ProxyFences(space), Ghost::Unfenced(space)]);
            ghosts.extend(has_copies.then_some(Ghost::FencedCopies(space)));
        }
    }
    for (_, action) in kernel.actions() {
        if let Action::Drain(drain) = action
            && ghosts.contains(&Ghost::Commits(drain.queue))
        {
            ghosts.insert(Ghost::Drained(*drain));
        }
    }
}

impl Executor<'_> {
    pub(super) fn transfer(&mut self, point: Point, state: &mut State, transfer: &Transfer) {
        // A thread that may end early leaves no barrier behind by which to place its transfers.
        if self.checks.allow_early_exit {
            return self.forbid(point, state);
        }
        match &transfer.completion {
            Completion::Queue(queue) => {
                self.log_transfer(point, state, transfer, Lasting::InQueue(*queue), None);
            }
            Completion::Barrier(place) => self.send(point, state, transfer, place),
        }
    }

    pub(super) fn log_transfer(
        &mut self,
        point: Point,
        state: &mut State,
        transfer: &Transfer,
        lasting: Lasting,
        phase: Option<Term>,
    ) {
        for (extent, mode) in transfer.extents() {
            let index = smallvec![self.evaluate(state, extent.start)];
            let footprint = Footprint { index, extent: self.evaluate(state, extent.bytes) };
            let (object, manner) = (extent.object, Manner::Lasting(lasting));
            self.log(state, NewAccess { point, object, mode, manner, footprint, value: phase });
        }
    }

    /// Logs a write a second time, if the proxy may come to its object.
    pub(super) fn log_unfenced(&mut self, state: &mut State, write: usize) {
        let access = &self.summary.accesses[write];
        let lasting = match access.manner {
            _ if matches!(self.kernel.statement(access.point).action, Action::Counting(_)) => {
                return;
            }
            Manner::Plain | Manner::Atomic(_) => Lasting::Unfenced,
            Manner::Lasting(Lasting::InQueue(Queue::Copies)) => Lasting::UnfencedCopy,
            _ => return,
        };
        if access.mode == Mode::Write && self.summary.interference.meets_proxy(access.object) {
            let (manner, space) =
                (Manner::Lasting(lasting), self.kernel.objects[access.object].space);
            let second = super::Access { manner, value: None, change: None, ..access.clone() };
            self.summary.accesses.push(second);
            self.set_flag(state, Ghost::Unfenced(space), true);
        }
    }

    /// The thread may have learnt of writes that no proxy fence has followed.
    pub(super) fn may_acquire(&mut self, state: &mut State) {
        for space in SPACES {
            self.set_flag(state, Ghost::Unfenced(space), true);
        }
    }

    pub(super) fn drain(&mut self, state: &mut State, drain: Drain) {
        let commits = self.ghost(state, Ghost::Commits(drain.queue));
        let over = self.summary.terms.offset(commits, -i64::from(drain.pending));
        self.set_ghost(state, Ghost::Drained(drain), over);
        if drain.queue == Queue::Copies {
            self.may_acquire(state);
        }
    }

    pub(super) fn proxy_fence(&mut self, state: &mut State, only: Option<Space>) {
        let mut over = self.summary.terms.int(0);
        let copies = Lasting::InQueue(Queue::Copies);
        for bound in copies.bounds(&self.summary, Mode::Write, Space::Shared) {
            let drained = self.ghost(state, bound.now);
            let is_more = self.summary.terms.less(over, drained);
            over = self.summary.terms.ite(is_more, drained, over);
        }
        for space in SPACES.into_iter().filter(|&space| only.is_none_or(|only| only == space)) {
            self.count(state, Ghost::ProxyFences(space));
            self.set_ghost(state, Ghost::FencedCopies(space), over);
            self.set_flag(state, Ghost::Unfenced(space), false);
        }
    }
}
