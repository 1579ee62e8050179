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

use super::{Relation, Vc, is_uniform};
use crate::base::settings::Checks;
use crate::ir::Scope;
use crate::summary::{Summary, Uniformity};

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
    let spans_groups = arrival.scope == Scope::Grid && !checks.only_intra_group;
    if spans_groups && !is_uniform(summary, &arrival.site, Uniformity::Launch) {
        relations.push(Relation::OtherGroups);
    }
    // If a thread may end while others wait, only its arrival at another barrier is a fault.
    let alternatives: Vec<Option<usize>> =
        if checks.allow_early_exit && arrival.scope == Scope::Group {
            let blocks_a_group = |&other: &usize| summary.barriers[other].scope >= Scope::Group;
            (0..summary.barriers.len()).filter(blocks_a_group).map(Some).collect()
        } else {
            vec![None]
        };
    let depth = summary.nest(&arrival.site).len();
    let mut conditions = Vec::new();
    for relation in relations {
        for parting in (0..=depth).map(Parting::Skips).chain((0..depth).map(Parting::Leaves)) {
            for &instead in &alternatives {
                conditions.push(Vc::Divergence { barrier, parting, relation, instead });
            }
        }
    }
    conditions
}
