//! Lists what has to be proved of a summary. Trusted.
//!
//! A kernel is correct if no execution has a *first* fault. Before its first fault, the threads of
//! a group pass the same barriers in the same iterations, and no thread changes a cell that another
//! reads between two barriers. So each condition here may rely on the summary, and on the absence
//! of all earlier faults, without arguing in a circle.
//!
//! There are five kinds of condition:
//!
//! - no two threads part ways before a barrier ([`divergence`]);
//! - no two accesses that may happen in parallel overlap ([`parallel`] and [`classes`]);
//! - no thread fails one of the summary's own obligations, such as an assertion;
//! - no counting barrier is overrun or waited at for ever ([`protocol`]);
//! - the threads of a group agree on each group copy.
//!
//! A condition that is never listed is never checked. To catch that, every listing is accounted for
//! in a [`Balance`].

pub(super) mod classes;
pub(super) mod divergence;
mod left_overs;
pub(super) mod parallel;
pub(super) mod protocol;

use std::sync::Arc;

use super::order::warps::Warps;
use super::{AccessAt, Fault};
use crate::summary::reaching::ReachingBarrier;
use crate::summary::{Access, Manner, ObligationKind, Site, Summary, Uniformity};
use divergence::Parting;
use protocol::Hazard;

/// A verification condition: a situation that must be impossible.
#[derive(Clone, Debug)]
pub(super) enum Vc {
    /// Two threads make these accesses, in no fixed order, to one cell.
    Race { members: [Member; 2], relation: Relation, warps: Option<Arc<Warps>> },
    /// One thread gets to a barrier, and another has gone past it. `instead` is a barrier at which
    /// that one arrives, where it matters that it did not just end.
    Divergence { barrier: usize, parting: Parting, relation: Relation, instead: Option<usize> },
    /// Two lanes come to this entry of [`Summary::barriers`]. The first has the second in its mask,
    /// but their masks differ.
    MasksDiffer(usize),
    /// This entry of [`Summary::events`] goes wrong.
    Protocol { event: usize, hazard: Hazard },
    /// A thread fails this entry of [`Summary::obligations`].
    Obligation(usize),
    /// This entry of [`Summary::accesses`] is a group copy whose arguments may differ between
    /// threads, which the model of copies does not cover. So no thread may get there.
    UnevenCopy(usize),
}

/// The threads that a condition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Relation {
    Alone,
    /// One thread at two times, of which the first starts an access that lasts.
    SameThread,
    SameGroup,
    OtherGroups,
}

/// An access, in one of the barrier intervals that it can be in.
#[derive(Clone, Debug)]
pub(super) struct Member {
    /// An index into [`Summary::accesses`].
    pub access: usize,
    /// The barrier that opens the interval.
    pub reaching: ReachingBarrier,
    /// It lasts, and started before that barrier.
    pub is_left_over: bool,
}

/// A count of the things that still have to be accounted for.
///
/// The count is charged before a listing starts, from the sizes of the summary's tables. Each step
/// of the listing exchanges what it has dealt with for what that gave: a barrier for its
/// conditions, or n accesses for their n(n + 1)/2 pairs. A loop that ends early leaves its other
/// items in the count, which then never gets to zero.
#[derive(Debug)]
pub(super) struct Balance(u64);

impl Balance {
    pub fn owing(items: usize) -> Balance {
        Balance(items as u64)
    }

    pub fn exchange(&mut self, items: usize, for_items: usize) {
        self.0 += for_items as u64;
        self.credit(items);
    }

    pub fn credit(&mut self, items: usize) {
        self.0 = self.0.checked_sub(items as u64).expect("nothing is accounted for twice");
    }

    pub fn is_settled(&self) -> bool {
        self.0 == 0
    }
}

impl AccessAt {
    pub(super) fn of(access: &Access) -> AccessAt {
        AccessAt { point: access.point, mode: access.mode }
    }
}

impl Vc {
    pub fn fault(&self, summary: &Summary) -> Fault {
        let at = |access: usize| AccessAt::of(&summary.accesses[access]);
        match self {
            Vc::Race { members, .. } => Fault::Race(members.each_ref().map(|it| at(it.access))),
            Vc::UnevenCopy(access) => Fault::Race([at(*access); 2]),
            Vc::Divergence { barrier, .. } | Vc::MasksDiffer(barrier) => {
                Fault::Divergence(summary.barriers[*barrier].point)
            }
            Vc::Protocol { event, .. } => Fault::Reaches(summary.events[*event].point),
            Vc::Obligation(obligation) => match summary.obligations[*obligation].kind {
                ObligationKind::Statement(point) | ObligationKind::Protocol(point) => {
                    Fault::Reaches(point)
                }
                ObligationKind::Copy(pair) => {
                    Fault::Race(pair.map(|(point, mode)| AccessAt { point, mode }))
                }
            },
        }
    }

    /// Whether it is the proof that a specification's load sees no other thread's write. That is no
    /// fault of the kernel, but the summary relies on it.
    pub fn is_about_a_ghost(&self, summary: &Summary) -> bool {
        let is_ghost = |member: &Member| summary.accesses[member.access].manner == Manner::Ghost;
        matches!(self, Vc::Race { members, .. } if members.iter().any(is_ghost))
    }
}

/// Whether an access is a group copy on which the threads of a group may disagree.
pub(super) fn is_uneven_copy(summary: &Summary, access: &Access) -> bool {
    let mut terms = access.footprint.index.iter().chain([&access.footprint.extent]);
    access.manner == Manner::Copy
        && (!is_uniform(summary, &access.site, Uniformity::Group)
            || terms.any(|&term| summary.uniformity(term) > Uniformity::Group))
}

/// Whether all these threads get to a site in the same iterations, judged by the symbols in its
/// guard and in the conditions of the loops around it.
fn is_uniform(summary: &Summary, site: &Site, among: Uniformity) -> bool {
    let loops = summary.nest(site).into_iter().map(|id| summary.loops[id].continues);
    loops.chain([site.guard]).all(|condition| summary.uniformity(condition) <= among)
}
