//! The statements that order accesses without being a barrier for a whole group, and what each
//! means. They follow the memory model of PTX.
//!
//! Two conflicting accesses race unless one *happens before* the other. That is the transitive
//! closure of program order, of barriers, and of the edges that are described here.

use smallvec::{SmallVec, smallvec};

use super::{Mode, ObjectId, Op, Place, Scope, Space, Term, VarId};

/// What an atomic or a fence orders.
///
/// A *release* is an atomic write that `releases`, or any atomic write after a fence that does.
/// An *acquire* is an atomic read that `acquires`, or any atomic read before a fence that does. If
/// the read sees that write, or a later atomic update of it, then all that came before the release
/// happens before all that comes after the acquire. The scopes of both atomics and of both fences
/// must hold both threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Order {
    pub acquires: bool,
    pub releases: bool,
    /// It orders accesses to this space alone, and only through an atomic in it, as in OpenCL.
    pub only: Option<Space>,
}

impl Order {
    pub const RELAXED: Order = Order { acquires: false, releases: false, only: None };
    pub const BOTH: Order = Order { acquires: true, releases: true, only: None };

    pub fn covers(self, space: Space) -> bool {
        self.only.is_none_or(|only| only == space)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fence {
    pub scope: Scope,
    pub order: Order,
    /// The language may give it less strength than this. So no proof rests on it, and a race that
    /// it would order is not confirmed.
    pub may_be_weaker: bool,
    /// Such fences happen in one order. So two of them release and acquire even where a barrier
    /// stands between a fence and the atomic of another thread.
    pub is_sequential: bool,
}

impl Fence {
    /// One of which we know neither the scope nor the order.
    pub const VAGUE: Fence =
        Fence { scope: Scope::Grid, order: Order::BOTH, may_be_weaker: true, is_sequential: true };
}

/// Which lanes must come to an operation of a warp. Anything else is barrier divergence, and so is
/// a lane that is not in its own mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Attendance {
    /// Each lane of the mask returns, or comes with the same mask to an operation of the same
    /// kind, which may be another statement. CUDA's `*_sync` functions ask for this.
    Live,
    /// Each lane of the mask comes to this statement, in the same iterations.
    All,
}

/// An operation for which some lanes of a warp meet. It orders no memory.
#[derive(Clone, Debug)]
pub(crate) struct Collective {
    /// The lanes are those of [`Scope::Warp`] with this width.
    pub width: u32,
    /// A bit for each lane that takes part. `None` is all of them. Lanes that the group is too
    /// small to have do not count.
    pub mask: Option<Term>,
    pub attendance: Attendance,
    /// The variable that gets the result.
    pub exchange: Option<(VarId, Exchange)>,
}

/// What the lanes that meet give each other. A set of lanes is a bit-vector with a bit for each.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exchange {
    /// The value of the lane whose number is the bit-vector `source`. If that lane does not take
    /// part, the result is a guess.
    Shuffle { value: Term, source: Term },
    /// The set of the lanes whose vote, a boolean, is true.
    Ballot { vote: Term },
    /// The set of the lanes that give the same value as this one.
    Match { value: Term },
    /// All the values combined. `op` is `Add` or a bitwise operation.
    Combine { op: Op, value: Term },
    /// The least or the greatest value, in the order `less`.
    Extreme { less: Op, is_greatest: bool, value: Term },
    /// Some set of lanes that are at this statement together, with this one among them. All of
    /// them get the same set. Nobody has to come, and there is no mask.
    Active,
}

/// A step at a barrier that counts arrivals, wherever in the code they are made.
///
/// It goes through *phases*, numbered from 0. A phase completes when it has all its arrivals, and
/// as many bytes have landed as were expected. All that came before a releasing arrival happens
/// before all that follows a wait which saw that phase, or a later one, complete.
///
/// These are barrier divergence: a step on a barrier that is not initialised, more arrivals than a
/// phase has room for, an arrival while the phase before may still be open, a waiter that the
/// barrier can overtake by a whole phase, and a wait that can never end.
#[derive(Clone, Debug)]
pub(crate) struct Counting {
    pub barrier: CountingBarrier,
    pub step: Step,
}

#[derive(Clone, Debug)]
pub(crate) enum CountingBarrier {
    /// An `mbarrier`: eight bytes of memory. [`Step::Init`] and [`Step::Invalidate`] are plain
    /// writes of them, and any other step is an atomic update.
    Memory(Place),
    /// One of a group's named barriers. It needs no `Init`, since each arrival says how many
    /// threads it waits for. Both terms are integers.
    Named { id: Term, threads: Term },
    /// The one at which every thread of the cluster arrives once in each phase. A thread that has
    /// returned counts as arrived.
    Cluster,
}

/// Counts and numbers of bytes are integers. A parity is true for an odd phase.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// Starts phase 0. Each phase needs this many arrivals.
    Init {
        count: Term,
    },
    Invalidate,
    Arrive(Arrive),
    /// The present phase also waits for this many bytes.
    Expect {
        bytes: Term,
    },
    /// The present phase also waits for the thread's earlier transfers in [`Queue::Copies`].
    AwaitCopies,
    /// Blocks until the present phase has not this parity. It acquires from the threads of `scope`,
    /// and with `None` from nobody. With a `target` it does not block, and acquires only if it
    /// sets that to true. It may set it to false for no reason.
    Wait {
        parity: Term,
        scope: Option<Scope>,
        target: Option<VarId>,
    },
    /// At a named barrier or the cluster's: blocks until the phase of the thread's last arrival is
    /// complete, and acquires.
    WaitForOwn,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrive {
    pub count: Term,
    /// It releases to the threads of this scope, and with `None` to nobody.
    pub scope: Option<Scope>,
    /// It gets the parity of the phase that the arrival belongs to.
    pub parity: Option<VarId>,
    /// Later phases need that many fewer arrivals.
    pub drops: bool,
    /// It happens only when the thread's earlier transfers in [`Queue::Copies`] are over, and
    /// releases those and nothing else.
    pub is_deferred: bool,
}

/// An asynchronous operation, which is a thread of its own. It starts after all that its issuer
/// has done, and ends only as `completion` says. No barrier or fence ends it.
///
/// If it has both spans, it copies: what the source is too short for becomes zero. With only a
/// target, what it writes is a guess.
#[derive(Clone, Debug)]
pub(crate) struct Transfer {
    pub source: Option<Extent>,
    pub target: Option<Extent>,
    pub completion: Completion,
}

/// Some bytes of an object whose one index counts bytes. All the terms are integers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub object: ObjectId,
    pub start: Term,
    pub bytes: Term,
    /// If only some of those bytes are touched: the start and the size of a part that surely is.
    /// A proof allows for them all, and a witness uses only this part.
    pub surely: Option<[Term; 2]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Completion {
    /// It joins the issuer's open group in this queue.
    Queue(Queue),
    /// Its end lands the target's bytes on the barrier here, which releases this transfer and
    /// nothing else.
    Barrier(Place),
}

/// Each thread has one of each. [`super::Action::Commit`] closes a group, even an empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Queue {
    /// `cp.async`.
    Copies,
    /// `cp.async.bulk` into global memory.
    Bulk,
    /// `wgmma`. All lanes of a warp issue, commit and wait together, and a wait ends the transfers
    /// of them all. It does not end those of other warps.
    Matrices,
}

/// Ends the transfers in all the thread's committed groups but the newest `pending`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Drain {
    pub queue: Queue,
    pub pending: u32,
    /// It ends their reads, and says nothing of their writes.
    pub reads_only: bool,
}

impl Transfer {
    /// Whether it goes through the asynchronous proxy. An ordinary write then happens before it
    /// only if a [`super::Action::ProxyFence`] lies on the way between the two.
    pub fn uses_proxy(&self) -> bool {
        !matches!(self.completion, Completion::Queue(Queue::Copies))
    }

    pub fn extents(&self) -> impl Iterator<Item = (Extent, Mode)> + use<> {
        let source = self.source.map(|extent| (extent, Mode::Read));
        source.into_iter().chain(self.target.map(|extent| (extent, Mode::Write)))
    }

    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut Term; 6]> {
        let mut terms = SmallVec::new();
        for extent in self.source.iter_mut().chain(&mut self.target) {
            terms.extend([&mut extent.start, &mut extent.bytes]);
            terms.extend(extent.surely.iter_mut().flatten());
        }
        if let Completion::Barrier(place) = &mut self.completion {
            terms.extend(&mut place.index);
        }
        terms
    }
}

impl Exchange {
    /// Operations meet only if this is the same.
    pub fn kind(self) -> impl Eq + Copy + std::hash::Hash + use<> {
        std::mem::discriminant(&self)
    }
}

impl Collective {
    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut Term; 6]> {
        let mut terms = SmallVec::from_iter(&mut self.mask);
        match self.exchange.as_mut().map(|(_, exchange)| exchange) {
            Some(Exchange::Shuffle { value, source }) => terms.extend([value, source]),
            Some(
                Exchange::Ballot { vote: value }
                | Exchange::Match { value }
                | Exchange::Combine { value, .. }
                | Exchange::Extreme { value, .. },
            ) => terms.push(value),
            Some(Exchange::Active) | None => {}
        }
        terms
    }
}

impl Counting {
    pub fn is_of_cluster(&self) -> bool {
        matches!(self.barrier, CountingBarrier::Cluster)
    }

    pub(super) fn target_mut(&mut self) -> Option<&mut VarId> {
        match &mut self.step {
            Step::Arrive(Arrive { parity: target, .. }) | Step::Wait { target, .. } => {
                target.as_mut()
            }
            _ => None,
        }
    }

    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut Term; 6]> {
        let mut terms = match &mut self.barrier {
            CountingBarrier::Memory(place) => place.index.iter_mut().collect(),
            CountingBarrier::Named { id, threads } => smallvec![id, threads],
            CountingBarrier::Cluster => SmallVec::new(),
        };
        match &mut self.step {
            Step::Init { count: term }
            | Step::Arrive(Arrive { count: term, .. })
            | Step::Expect { bytes: term }
            | Step::Wait { parity: term, .. } => terms.push(term),
            Step::Invalidate | Step::AwaitCopies | Step::WaitForOwn => {}
        }
        terms
    }
}
