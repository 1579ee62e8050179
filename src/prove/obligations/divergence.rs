//! Lists the ways in which two threads can part before a barrier. Trusted.
//!
//! If one thread arrives at a barrier in some iterations of the loops around it, and another does
//! not, then there is an outermost loop at which their paths differ. There, the second thread
//! either does not enter the loop, or leaves it sooner. If there is no such loop, it takes another
//! branch in the innermost iteration.
//!
//! ```text
//! if (a) for (i = 0; i < n; i++) if (b) barrier();
//! ```
//!
//! Here the threads can part in three ways: `Skips(0)` if they disagree on `a`, `Leaves(0)` if they
//! disagree on `n`, and `Skips(1)` if they disagree on `b` in some iteration. No condition is
//! needed if all three are uniform.
//!
//! A lane may miss an operation with [`Attendance::Live`], so long as none waits for ever. Suppose
//! that two lanes do wait for each other, at operations that do not match. Either the lane at the
//! later one missed the earlier, or the two have been out of step since one that it missed before.
//! So it is enough that a lane which misses an operation never comes to one that does not match it.

use super::{Relation, Vc, is_uniform};
use crate::base::settings::Checks;
use crate::ir::{Attendance, Scope};
use crate::summary::{Arrival, Summary, Uniformity};

/// How a thread misses a barrier, having kept in step through this many of the loops around it.
#[derive(Clone, Copy, Debug)]
pub(in crate::prove) enum Parting {
    /// It does not enter the next loop, or takes another branch than the barrier's.
    Skips(usize),
    /// It leaves the next loop in an earlier iteration.
    Leaves(usize),
}

/// The conditions that together say that the threads meet at this entry of [`Summary::barriers`].
pub(in crate::prove) fn conditions(summary: &Summary, checks: &Checks, barrier: usize) -> Vec<Vc> {
    let arrival = &summary.barriers[barrier];
    let mut relations = Vec::new();
    if !is_uniform(summary, &arrival.site, Uniformity::Group) {
        relations.push(Relation::SameGroup);
    }
    let spans_groups = arrival.scope > Scope::Group && !checks.only_intra_group;
    if spans_groups && !is_uniform(summary, &arrival.site, Uniformity::Launch) {
        relations.push(Relation::OtherGroups);
    }
    // If a thread may end while others wait, only its arrival at another barrier is a fault.
    let alternatives: Vec<Option<usize>> =
        if checks.allow_early_exit && arrival.scope == Scope::Group {
            (0..summary.barriers.len()).map(Some).collect()
        } else {
            vec![None]
        };
    let mut conditions = Vec::new();
    for relation in relations {
        for parting in partings(summary, arrival) {
            for &instead in &alternatives {
                conditions.push(Vc::Divergence { barrier, parting, relation, instead });
            }
        }
    }
    let mask = arrival.meeting.mask.filter(|_| arrival.meeting.convoy.is_none());
    if mask.is_some_and(|mask| summary.uniformity(mask.bits) > Uniformity::Group) {
        conditions.push(Vc::MasksDiffer(barrier));
    }
    conditions
}

/// The lanes of a convoy were together in the loops around it.
fn partings(summary: &Summary, arrival: &Arrival) -> impl Iterator<Item = Parting> + use<> {
    let together = arrival.meeting.convoy.as_ref().map_or(0, |site| summary.nest(site).len());
    let depth = summary.nest(&arrival.site).len();
    (together..=depth).map(Parting::Skips).chain((together..depth).map(Parting::Leaves))
}

/// What is left to prove of one of those conditions if it fails, and a lane may miss the operation.
pub(in crate::prove) fn weaken(summary: &Summary, condition: Vc) -> Vec<Vc> {
    let Vc::Divergence { barrier, parting, relation, .. } = condition else {
        return vec![condition];
    };
    let arrival = &summary.barriers[barrier];
    // The proof that no thread is stuck at a ring counts on the lanes keeping together.
    if arrival.meeting.attendance == Attendance::All || !summary.plan.rings.is_empty() {
        return vec![condition];
    }
    let is_fixed =
        |it: &Arrival| it.meeting.mask.is_none_or(|mask| summary.terms.value(mask.bits).is_some());
    let kind =
        |it: &Arrival| (it.scope, it.meeting.operation, it.meeting.attendance, it.meeting.mask);
    let matches = |other: &Arrival| kind(other) == kind(arrival) && is_fixed(other);
    let others = summary.barriers.iter().enumerate();
    others
        .filter(|(_, other)| may_follow(summary, arrival, other) && !matches(other))
        .map(|(other, _)| Vc::Divergence { barrier, parting, relation, instead: Some(other) })
        .collect()
}

/// Whether a thread can come to `later` after the place of `earlier`.
pub(in crate::prove) fn may_follow(summary: &Summary, earlier: &Arrival, later: &Arrival) -> bool {
    later.site.order > earlier.site.order
        || !summary.common_counters(&earlier.site, &later.site).is_empty()
}
