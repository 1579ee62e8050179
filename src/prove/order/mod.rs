//! What orders two accesses inside one barrier interval. Trusted.
//!
//! Barrier intervals are the first filter: accesses in different intervals are never compared. Each
//! rule here adds terms to the query of a race, which say that this rule does not order the two.
//!
//! | module | what it reasons about |
//! |---|---|
//! | [`warps`] | lock step, and the barriers of a warp |
//! | [`gates`] | arrivals and waits |
//! | [`lasting`] | the ends of transfers, and proxy fences |
//! | [`chains`] | releases and acquires, through flags, tickets and locks |
//! | [`fences`] | the total order of sequential fences |

pub(super) mod chains;
mod fences;
pub(super) mod gates;
pub(super) mod lasting;
pub(super) mod warps;

use super::encode::builder::{Builder, Frame};
use super::obligations::Relation;
use crate::ir::{Scope, Space, Term};
use crate::summary::{Access, Manner, Site};
use gates::{Closure, Cut};
use lasting::Ongoing;

/// One side of a race: an access, or several that differ only in their cells and their order.
#[derive(Clone, Copy)]
pub(super) struct Party<'a> {
    pub frame: Frame,
    pub access: &'a Access,
    /// The least and the greatest [`Site::order`] among them.
    pub orders: [u32; 2],
}

impl<'a> Party<'a> {
    fn ongoing(self) -> Option<Ongoing<'a>> {
        let Party { frame, access, .. } = self;
        access.lasting().map(|lasting| Ongoing { frame, access, lasting })
    }
}

/// Adds what follows from the clocks of two accesses, if nothing orders them.
pub(super) fn assume_concurrent<'a>(builder: &mut Builder<'a>, parties: [Party<'a>; 2]) {
    assume_in_reach(builder, parties.map(|party| party.access));
    if builder.context.summary.ghosts.is_empty() {
        return;
    }
    let ongoing = parties.iter().filter_map(|party| party.ongoing()).collect();
    let (mut cut, mut overtaken) = (Cut::new(builder, Closure::HappensBefore, ongoing), Vec::new());
    for [own, other] in [parties, [parties[1], parties[0]]] {
        let (site, other_site) = (&own.access.site, &other.access.site);
        let Some(ongoing) = own.ongoing() else {
            let ends = cut.ends_at(builder, own.frame, site);
            builder.assert(ends);
            continue;
        };
        ongoing.assume_unfinished(builder, &mut cut, other.frame, other_site);
        if builder.relation == Relation::SameThread {
            let is_first = own.orders[0] < other.orders[1];
            let precedes =
                precedes(builder, (own.frame, site), (other.frame, other_site), is_first);
            let survives = ongoing.survives(builder, other.frame, other_site);
            overtaken.push(builder.terms.and(precedes, survives));
        }
    }
    // One thread races only with what it has started before.
    if builder.relation == Relation::SameThread {
        let either = builder.terms.any(overtaken);
        builder.assert(either);
    }
    cut.assume_issuers(builder);
    cut.assume_relays(builder);
}

/// Other groups share memory only within a cluster, and there atomics of that scope do not race.
fn assume_in_reach(builder: &mut Builder, accesses: [&Access; 2]) {
    if builder.relation != Relation::OtherGroups {
        return;
    }
    let is_atomic =
        |it: &&Access| matches!(it.manner, Manner::Atomic(own) if own >= Scope::Cluster);
    let is_shared = builder.context.kernel.objects[accesses[0].object].space == Space::Shared;
    if let Some(cluster) = &builder.context.geometry.cluster {
        if is_shared {
            let together = builder.agree(&cluster.ids);
            builder.assert(together);
        }
        if accesses.iter().all(is_atomic) {
            let together = builder.agree(&cluster.ids);
            builder.refute(together);
        }
    }
}

/// That a thread is at one site before it is at another. `is_first` says which comes first if both
/// are in the same iterations.
pub(super) fn precedes(
    builder: &mut Builder,
    (early_frame, early): (Frame, &Site),
    (late_frame, late): (Frame, &Site),
    is_first: bool,
) -> Term {
    let summary = builder.context.summary;
    let mut result = builder.terms.bool(is_first);
    for counter in summary.common_counters(early, late).into_iter().rev() {
        let [then, now] = [early_frame, late_frame].map(|frame| builder.term(frame, counter));
        result = builder.terms.is_earlier(then, now, result);
    }
    result
}
