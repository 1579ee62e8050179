//! The faults that a run can see, and what it says of each.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::{Key, ThreadId};
use crate::ir::{BlockId, Mode, ObjectId, Point};

/// The iteration of each loop around a statement, outermost first.
pub(crate) type Iterations = SmallVec<[u32; 4]>;

/// A fault that happened.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub what: Observed,
    /// Two for a race, a divergence or an absent lane, and otherwise one.
    pub visits: Vec<Visit>,
    /// The constants on which the threads' paths and addresses depended.
    pub constants: Vec<(Key, IBig)>,
    /// `None` for a kernel with no grid.
    pub launch: Option<Launch>,
    /// A path or an address depended on arithmetic that wrapped around.
    pub wrapped: bool,
    /// The position in `Kernel::unwrapped` of a precondition that holds only since it wraps around.
    pub wrapped_condition: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub group_size: [u64; 3],
    pub num_groups: [u64; 3],
}

#[derive(Clone, Debug)]
pub(crate) enum Observed {
    Race(Collision),
    Divergence,
    FailedAssert,
    /// By the first visit.
    Misuse(Misuse),
    /// An access to the shared memory of the group with this rank in the cluster.
    AbsentPeer {
        rank: IBig,
        absence: Absence,
    },
}

/// A wrong use of a warp's operation, or of a counting barrier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Misuse {
    OutsideMask {
        mask: IBig,
    },
    /// The lane of the second visit is in the mask, and can never come.
    AbsentLane,
    Uninitialised,
    TooManyArrivals,
    /// The phase before may still be open.
    EarlyArrival,
    /// Two arrivals in one phase of a named barrier wait for these numbers of threads.
    UnequalCounts {
        counts: [IBig; 2],
    },
    /// The phase that it waited for is over, and so is the next.
    Overtaken,
    EndlessWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Absence {
    NoSuchRank,
    NotStarted,
    Ended,
}

/// What does not lie between the two accesses of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    Order,
    /// The earlier one is a transfer's, which is not known to have ended. This wait did end it.
    End {
        wait: Option<Point>,
    },
    /// They are ordered, but go through different proxies.
    ProxyFence,
}

#[derive(Clone, Debug)]
pub(crate) struct Collision {
    pub object: ObjectId,
    /// A cell, or a row, that both accesses touch.
    pub index: Vec<IBig>,
    pub modes: [Mode; 2],
    /// Which of the two came first in the run.
    pub earlier: usize,
    pub gap: Gap,
    /// Both read or write one value there.
    pub equal: bool,
}

/// A thread at a statement, or at the kernel's end.
#[derive(Clone, Debug)]
pub(crate) struct Visit {
    pub thread: ThreadId,
    pub site: Site,
    pub iterations: Iterations,
    /// The last group or grid barrier that it passed.
    pub after: Option<Point>,
    /// The first few cells and choices that it read and that may have mattered.
    pub inputs: Vec<(Key, IBig)>,
    pub steps: Steps,
}

/// The statements by which a thread synchronised around a visit, in the order in which it ran them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Steps {
    pub before: Vec<Point>,
    /// Up to the moment of the event.
    pub since: Vec<Point>,
    /// The last steps of another thread of its group, if that one made the group's atomics.
    pub of_signaller: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Site {
    Statement(Point),
    /// The exit of a block: a branch or a return.
    Exit(BlockId),
}

impl Event {
    /// Whether it is a race with equal values.
    pub fn is_benign(&self) -> bool {
        matches!(self.what, Observed::Race(Collision { equal: true, .. }))
    }

    pub(super) fn has_sites_of(&self, other: &Event) -> bool {
        let sites = |event: &Event| {
            event.visits.iter().map(|visit| visit.site).collect::<SmallVec<[Site; 2]>>()
        };
        sites(self) == sites(other)
    }
}

impl Launch {
    /// How a kernel with no grid is numbered.
    pub(super) const SINGLE: Launch = Launch { group_size: [1; 3], num_groups: [1; 3] };

    /// It stops at the largest number that it can hold.
    pub fn threads_in_group(self) -> u64 {
        self.group_size.into_iter().fold(1, u64::saturating_mul)
    }
}

impl Site {
    pub fn point(self) -> Option<Point> {
        if let Site::Statement(point) = self { Some(point) } else { None }
    }

    pub fn block(self) -> BlockId {
        match self {
            Site::Statement(Point { block, .. }) | Site::Exit(block) => block,
        }
    }
}
