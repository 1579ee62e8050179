//! The query of each kind of verification condition. Trusted.
//!
//! A race, for instance, has a solution only if all of this can hold at once:
//!
//! ```text
//! the threads are distinct, and in the set's relation
//! each passed the interval's barrier last, and in the same iterations
//! each gets to its access
//! the two footprints overlap
//! nothing else orders the two (see `order`)
//! ```
//!
//! Each line is true of a real race between these two accesses. So if the query has no solution,
//! there is no such race.

use smallvec::{SmallVec, smallvec};

use super::builder::{Builder, Built, Facts, Frame, THREADS};
use super::protocol;
use crate::ir::{ObjectId, Op, Scope, Sort, Term, WINDOW};
use crate::prove::context::ProofContext;
use crate::prove::lemmas::views;
use crate::prove::obligations::divergence::Parting;
use crate::prove::obligations::{Member, Relation, Vc};
use crate::prove::order::warps::Warps;
use crate::prove::order::{self, Party};
use crate::summary::reaching::{ReachingBarrier, Source};
use crate::summary::{Arrival, Footprint, Manner, Mask, ObligationKind, Site};

/// What is asked of the values of two accesses that [`may_be_benign`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::prove) enum Values {
    /// Nothing, which is the smaller query.
    Ignored,
    /// That they differ. It is asked inside the query, since one benign solution proves nothing.
    Differ,
}

pub(in crate::prove) struct Encoded {
    pub built: Built,
    pub relation: Relation,
    /// Under [`Facts::All`], for each actor, the iterations in which the fault would happen.
    pub iterations: SmallVec<[Vec<Term>; 2]>,
}

/// Where an actor is when the fault happens.
#[derive(Clone, Copy)]
struct Position<'a> {
    frame: Frame,
    site: &'a Site,
}

pub(in crate::prove) fn encode(
    context: &ProofContext,
    condition: &Vc,
    values: Values,
    facts: Facts,
) -> Encoded {
    let summary = context.summary;
    let relation = match condition {
        Vc::Race { relation, .. } | Vc::Divergence { relation, .. } => *relation,
        Vc::Obligation(_) | Vc::Protocol { .. } => Relation::Alone,
        Vc::UnevenCopy(_) | Vc::MasksDiffer(_) => Relation::SameGroup,
    };
    let mut builder = Builder::new(context, relation, facts);
    let both_at = |frames: [Frame; 2], site| frames.map(|frame| Position { frame, site }).into();
    let positions: SmallVec<[Position; 2]> = match condition {
        Vc::Race { members, warps, .. } => {
            let frames = race(&mut builder, members, warps.as_deref(), values);
            let site = |side: usize| &summary.accesses[members[side].access].site;
            [0, 1].map(|side| Position { frame: frames[side], site: site(side) }).into()
        }
        Vc::Divergence { barrier, parting, instead, .. } => {
            let other = divergence(&mut builder, *barrier, *parting, *instead);
            both_at([THREADS[0], other], &summary.barriers[*barrier].site)
        }
        Vc::Obligation(obligation) => {
            let (obligation, frame) = (&summary.obligations[*obligation], THREADS[0]);
            builder.assume_branches(frame, obligation.condition);
            builder.assume_reached(frame, &obligation.site);
            match obligation.kind {
                ObligationKind::Copy(_) => both_at([frame; 2], &obligation.site),
                ObligationKind::Statement(_) | ObligationKind::Protocol(_) => {
                    smallvec![Position { frame, site: &obligation.site }]
                }
            }
        }
        Vc::MasksDiffer(barrier) => {
            let arrival = &summary.barriers[*barrier];
            both_at(masks_differ(&mut builder, arrival), &arrival.site)
        }
        Vc::Protocol { event, hazard } => {
            let event = &summary.events[*event];
            protocol::encode(&mut builder, event, *hazard);
            smallvec![Position { frame: THREADS[0], site: &event.site }]
        }
        Vc::UnevenCopy(access) => {
            let site = &summary.accesses[*access].site;
            builder.assume_reached(THREADS[0], site);
            both_at(THREADS, site)
        }
    };
    let mut iterations = SmallVec::new();
    if facts == Facts::All {
        for Position { frame, site } in positions {
            iterations.push(site.iterations.iter().map(|&it| builder.term(frame, it)).collect());
        }
    }
    Encoded { built: builder.finish(), relation, iterations }
}

/// Puts both threads in the same execution of an interval, and returns their frames.
pub(super) fn share_interval(
    builder: &mut Builder,
    reaching: [&ReachingBarrier; 2],
    frames: [Frame; 2],
) -> [Frame; 2] {
    let summary = builder.context.summary;
    let Source::Barrier(barrier) = reaching[0].source else { return frames };
    let (site, [first, mut second]) = (&summary.barriers[barrier].site, frames);
    // Where a counter itself must agree, the second thread simply uses the first's.
    for (at, (&a, &b)) in reaching[0].iterations.iter().zip(&reaching[1].iterations).enumerate() {
        if a == site.iterations[at] && b == a {
            second = builder.at(second, &[b], first, &[a]);
        }
    }
    for (&a, &b) in reaching[0].iterations.iter().zip(&reaching[1].iterations) {
        let (a, b) = (builder.term(first, a), builder.term(second, b));
        let same = builder.terms.eq(a, b);
        builder.assert(same);
    }
    [first, second]
}

/// The cells of a distributed object are counted from the first group of the cluster.
pub(super) fn footprint(
    builder: &mut Builder,
    frame: Frame,
    object: ObjectId,
    footprint: &Footprint,
) -> Footprint {
    let context = builder.context;
    let mut index: SmallVec<[Term; 1]> =
        footprint.index.iter().map(|&term| builder.evaluated(frame, term)).collect();
    if let (Some(cluster), [at]) = (&context.geometry.cluster, &mut index[..])
        && context.kernel.objects[object].is_distributed
    {
        let rank = builder.term(frame, cluster.rank);
        let start = builder.terms.times(rank, WINDOW);
        *at = builder.terms.binary(Op::Add, *at, start);
    }
    Footprint { index, extent: builder.term(frame, footprint.extent) }
}

/// The thread passed this barrier, and no other since.
pub(super) fn assume_last_passed(builder: &mut Builder, frame: Frame, reaching: &ReachingBarrier) {
    let condition = builder.term(frame, reaching.condition);
    builder.assert(condition);
    if let Source::Barrier(barrier) = reaching.source {
        let site = &builder.context.summary.barriers[barrier].site;
        let there = builder.at(frame, &site.iterations, frame, &reaching.iterations);
        builder.assume_branches(there, site.guard);
        if !builder.context.summary.is_deep() {
            builder.assume_facts(there, site.facts);
        }
    }
}

fn race(
    builder: &mut Builder,
    members: &[Member; 2],
    warps: Option<&Warps>,
    values: Values,
) -> [Frame; 2] {
    let context = builder.context;
    let accesses = members.each_ref().map(|member| &context.summary.accesses[member.access]);
    let frames = share_interval(builder, [&members[0].reaching, &members[1].reaching], THREADS);
    let [a, b] = [0, 1].map(|side| {
        footprint(builder, frames[side], accesses[side].object, &accesses[side].footprint)
    });
    views::assume_overlap(builder, &a, &b);
    for side in 0..2 {
        builder.assume_reached(frames[side], &accesses[side].site);
        assume_last_passed(builder, frames[side], &members[side].reaching);
    }
    let parties = [0, 1].map(|side| {
        let access = accesses[side];
        Party { frame: frames[side], access, orders: [access.site.order; 2] }
    });
    order::assume_concurrent(builder, parties);
    order::chains::assume_unchained(builder, parties);
    if let Some(warps) = warps.filter(|_| accesses.iter().all(|it| it.lasting().is_none())) {
        warps.assume_unordered(builder, members.each_ref().map(|member| member.access), frames);
    }
    if values == Values::Differ && may_be_benign(context, members) {
        let [x, y] = [0, 1].map(|side| {
            builder.past(frames[side], accesses[side].value.expect("a benign access has a value"))
        });
        let mut equal = Vec::new();
        for (&ours, &theirs) in a.index.iter().zip(&b.index) {
            equal.push(builder.terms.eq(ours, theirs));
        }
        equal.push(builder.terms.eq(x, y));
        let benign = builder.terms.all(equal);
        builder.refute(benign);
    }
    frames
}

/// Whether the pair is no fault when both have the same place and the same value.
pub(in crate::prove) fn may_be_benign(context: &ProofContext, members: &[Member; 2]) -> bool {
    let terms = &context.summary.terms;
    let [a, b] = members.each_ref().map(|member| &context.summary.accesses[member.access]);
    let tolerated =
        context.checks.allow_benign || a.manner == Manner::Ghost || b.manner == Manner::Ghost;
    let plain = |manner| matches!(manner, Manner::Plain | Manner::Ghost);
    let scalars = a.value.zip(b.value).map(|(x, y)| (terms.sort(x), terms.sort(y)));
    tolerated
        && plain(a.manner)
        && plain(b.manner)
        && scalars.is_some_and(|(x, y)| x == y && x.indices().is_empty())
}

/// That the two threads are lanes of one warp, given that they are in one group.
pub(in crate::prove) fn same_warp(builder: &mut Builder, width: u32) -> Term {
    if let Some(subgroup) = builder.context.summary.subgroup {
        return builder.agree(&[subgroup]);
    }
    let Some(rank) = builder.context.geometry.rank else { return builder.terms.bool(false) };
    let width = builder.terms.int(width);
    let [a, b] = THREADS.map(|frame| {
        let rank = builder.term(frame, rank);
        builder.terms.binary(Op::Div, rank, width)
    });
    builder.terms.eq(a, b)
}

/// That a thread's mask holds the other actor, given that the two are in one warp.
pub(in crate::prove) fn is_in_mask(
    builder: &mut Builder,
    frame: Frame,
    mask: Mask,
    width: u32,
) -> Term {
    let (summary, rank) = (builder.context.summary, builder.context.geometry.rank);
    let (Some(any_lane), Some(rank), Some(other)) =
        (summary.any_lane, rank, builder.partner(frame))
    else {
        return builder.fresh(Sort::Bool);
    };
    let rank = builder.term(other, rank);
    let lane = builder.terms.remainder(rank, width);
    let frame = builder.bind(frame, [(any_lane, lane)]);
    builder.term(frame, mask.includes)
}

/// The second thread is one of those that must come when the first does.
fn assume_expected(builder: &mut Builder, arrival: &Arrival, other: Frame) {
    match (arrival.scope, &builder.context.geometry.cluster) {
        (Scope::Warp(width), _) => {
            let lanes = same_warp(builder, width);
            builder.assert(lanes);
            if let Some(convoy) = &arrival.meeting.convoy {
                builder.assume_reached(other, convoy);
            } else if let Some(mask) = arrival.meeting.mask {
                let is_expected = is_in_mask(builder, THREADS[0], mask, width);
                builder.assert(is_expected);
            }
        }
        (Scope::Cluster, Some(cluster)) => {
            let together = builder.agree(&cluster.ids);
            builder.assert(together);
        }
        _ => {}
    }
}

fn masks_differ(builder: &mut Builder, arrival: &Arrival) -> [Frame; 2] {
    let iterations = &arrival.site.iterations;
    let frames = [THREADS[0], builder.at(THREADS[1], iterations, THREADS[0], iterations)];
    assume_expected(builder, arrival, frames[1]);
    let same = builder.agree_in(frames, &Vec::from_iter(arrival.meeting.mask.map(|it| it.bits)));
    builder.refute(same);
    frames.into_iter().for_each(|frame| builder.assume_reached(frame, &arrival.site));
    frames
}

/// Returns the frame of the thread that misses the barrier.
fn divergence(
    builder: &mut Builder,
    barrier: usize,
    parting: Parting,
    instead: Option<usize>,
) -> Frame {
    let summary = builder.context.summary;
    let (arrival, [first, second]) = (&summary.barriers[barrier], THREADS);
    let loops: Vec<_> =
        summary.nest(&arrival.site).into_iter().map(|nested| &summary.loops[nested]).collect();
    let (Parting::Skips(depth) | Parting::Leaves(depth)) = parting;
    let together: Vec<Term> = loops[..depth].iter().map(|nested| nested.counter).collect();
    let mut other = builder.at(second, &together, first, &together);
    assume_expected(builder, arrival, other);
    // The site that only the first thread gets to, and the one that both do.
    let (missed, met) = match parting {
        Parting::Skips(_) => {
            (loops.get(depth).map_or(&arrival.site, |nested| &nested.entry), loops[..depth].last())
        }
        Parting::Leaves(_) => {
            // In some earlier iteration the first thread goes round again, and the second does not.
            let nested = loops[depth];
            let (left, needed) = (builder.fresh(Sort::Int), builder.term(first, nested.counter));
            let sooner = builder.terms.less(left, needed);
            builder.assert(sooner);
            let [then, leaving] =
                [first, other].map(|frame| builder.bind(frame, [(nested.counter, left)]));
            builder.assume_reached(then, &nested.latch);
            other = leaving;
            (&nested.latch, loops.get(depth))
        }
    };
    let goes_there = builder.term(other, missed.guard);
    builder.refute(goes_there);
    builder.assume_facts(other, missed.facts);
    if let Some(nested) = met {
        builder.assume_branches(other, nested.entry.guard);
    }
    builder.assume_reached(first, &arrival.site);
    if let Some(instead) = instead {
        // Only the lanes of its own warp can hold it up at an operation of a warp.
        if let (Scope::Warp(width), false) = (summary.barriers[instead].scope, arrival.is_of_warp())
        {
            let lanes = same_warp(builder, width);
            builder.assert(lanes);
        }
        arrives_later(builder, other, missed, &summary.barriers[instead].site);
    }
    other
}

/// The second thread, having got past `missed` in the frame `other`, goes on to the site.
fn arrives_later(builder: &mut Builder, other: Frame, missed: &Site, site: &Site) {
    let summary = builder.context.summary;
    let (nest, around) = (summary.nest(site), summary.nest(missed));
    let counters: Vec<(Term, Term)> =
        nest.iter().map(|&c| (summary.loops[c].counter, builder.fresh(Sort::Int))).collect();
    let common = nest.iter().zip(&around).take_while(|(a, b)| a == b).count();
    // Later means in a later iteration of a loop around both, or further on in the same one.
    let mut later = builder.terms.bool(site.order > missed.order);
    for &(counter, then) in counters[..common].iter().rev() {
        let now = builder.term(other, counter);
        later = builder.terms.is_earlier(now, then, later);
    }
    builder.assert(later);
    let frame = builder.bind(THREADS[1], counters);
    builder.assume_reached(frame, site);
}
