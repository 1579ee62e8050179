//! The barriers at which an access that lasts may still be going on. Trusted.
//!
//! ```text
//! for (i = 0; i < n; i++) {
//!     wait_group(1);
//!     barrier();
//!     copy(slot[(i + 2) % 3]);
//!     commit();
//! }
//! ```
//!
//! The copy of iteration `i` is left over at the barrier of iteration `j` if `i < j`, and if the
//! waits up to there have not ended it. Here that means `j == i + 1`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Member;
use crate::ir::{Op, Point, Sort, Space, Term};
use crate::summary::reaching::{ReachingBarrier, Source};
use crate::summary::{Access, Origin, Site, Summary, Uniformity};

/// Each of these accesses that lasts, under each of the `cuts` that it may outlast.
pub(super) fn left_overs(
    summary: &mut Summary,
    is_wanted: impl Fn(&Access) -> bool,
    cuts: &FxHashSet<Point>,
    space: Space,
) -> Vec<Member> {
    let accesses = summary.accesses.iter().enumerate();
    let lasting = accesses.filter(|(_, access)| access.lasting().is_some() && is_wanted(access));
    let lasting: Vec<usize> = lasting.map(|(at, _)| at).collect();
    let mut members = Vec::new();
    for barrier in 0..summary.barriers.len() {
        if lasting.is_empty() || !cuts.contains(&summary.barriers[barrier].point) {
            continue;
        }
        // The thread passes the barrier in other iterations than those in which it starts.
        let site = summary.barriers[barrier].site.clone();
        let mut later = FxHashMap::default();
        for id in summary.nest(&site) {
            let iteration = summary.symbol(Origin::Other, Uniformity::Thread, Sort::Int, &[]);
            later.insert(summary.loops[id].counter, iteration);
        }
        let iterations = site.iterations.iter().map(|it| *later.get(it).unwrap_or(it)).collect();
        let opening = |condition| {
            let iterations = Clone::clone(&iterations);
            ReachingBarrier { source: Source::Barrier(barrier), iterations, condition }
        };
        for &access in &lasting {
            let condition = outlasts(summary, access, &site, &mut later, space);
            if !summary.terms.is(condition, 0) {
                members.push(Member { access, reaching: opening(condition), is_left_over: true });
            }
        }
    }
    members
}

/// That an access starts before a thread is at a site, and is not over there.
fn outlasts(
    summary: &mut Summary,
    access: usize,
    site: &Site,
    later: &mut FxHashMap<Term, Term>,
    space: Space,
) -> Term {
    let access = summary.accesses[access].clone();
    let mut starts_before = summary.terms.bool(access.site.order < site.order);
    for counter in summary.common_counters(&access.site, site).into_iter().rev() {
        starts_before = summary.terms.is_earlier(counter, later[&counter], starts_before);
    }
    let mut conditions = vec![starts_before];
    for bound in access
        .lasting()
        .into_iter()
        .flat_map(|it| it.bounds(summary, access.mode, space))
        .collect::<Vec<_>>()
    {
        if let (Some(now), Some(start)) =
            (summary.ghost(site, bound.now), summary.ghost(&access.site, bound.start))
        {
            let now = summary.terms.substitute(now, later);
            conditions.push(summary.terms.at_most(Op::Less, now, start));
        }
    }
    summary.terms.all(conditions)
}
