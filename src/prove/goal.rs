//! The ways in which a kernel can go wrong, each as a query that must have no solution. Trusted.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Fault;
use super::builder::{Builder, Built, Frame, Relation, THREADS};
use super::subject::Subject;
use super::warps::Warps;
use crate::ir::{Op, Term};
use crate::summary::reaching::{ReachingBarrier, Source};
use crate::summary::{Footprint, Manner, ObligationKind, Site, Summary};

/// An access, in one of the intervals that it can be in.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub access: usize,
    pub opener: ReachingBarrier,
}

#[derive(Clone, Debug)]
pub(super) enum Goal {
    Race {
        members: [Member; 2],
        relation: Relation,
        warps: Option<Arc<Warps>>,
    },
    /// One thread gets to a barrier, and another has gone past it. `instead` is a barrier at which
    /// that one arrives, where it matters that it did not just end.
    Divergence {
        barrier: usize,
        parting: Parting,
        relation: Relation,
        instead: Option<usize>,
    },
    Obligation(usize),
    /// A group copy whose arguments differ between threads, which the model of copies does not
    /// cover.
    UnevenCopy(usize),
}

/// How a thread misses a barrier, having kept in step through this many of the loops around it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Parting {
    /// It does not enter the next loop, or takes another branch than the barrier's.
    Skips(usize),
    /// It leaves the next loop in an earlier iteration.
    Leaves(usize),
}

/// A goal's query, and for each thread the iterations in which the fault would happen.
pub(super) struct Posed {
    pub built: Built,
    pub relation: Relation,
    pub iterations: SmallVec<[Vec<Term>; 2]>,
}

impl Goal {
    pub fn fault(&self, summary: &Summary) -> Fault {
        let side = |access: usize| (summary.accesses[access].point, summary.accesses[access].mode);
        match self {
            Goal::Race { members, .. } => {
                Fault::Race([side(members[0].access), side(members[1].access)])
            }
            Goal::UnevenCopy(access) => Fault::Race([side(*access); 2]),
            Goal::Divergence { barrier, .. } => Fault::Divergence(summary.barriers[*barrier].point),
            Goal::Obligation(obligation) => match summary.obligations[*obligation].kind {
                ObligationKind::Statement(point) => Fault::Reaches(point),
                ObligationKind::Copy(pair) => Fault::Race(pair),
            },
        }
    }

    /// Whether it only shows that a specification's load cannot be trusted.
    pub fn is_ghostly(&self, summary: &Summary) -> bool {
        matches!(self, Goal::Race { members, .. } if members.iter().any(|m| summary.accesses[m.access].manner == Manner::Ghost))
    }

    /// `values` also asks, under `--allow-benign`, that the two values differ. `complete` keeps
    /// every fact.
    pub fn pose(&self, subject: &Subject, values: bool, complete: bool) -> Posed {
        let summary = subject.summary;
        let relation = match self {
            Goal::Race { relation, .. } | Goal::Divergence { relation, .. } => *relation,
            Goal::Obligation(_) => Relation::Alone,
            Goal::UnevenCopy(_) => Relation::SameGroup,
        };
        let mut builder = Builder::new(subject, relation, complete);
        let places: SmallVec<[(Frame, &Site); 2]> = match self {
            Goal::Race { members, warps, .. } => {
                let frames = race(&mut builder, members, warps.as_deref(), values);
                frames
                    .into_iter()
                    .zip(members)
                    .map(|(frame, m)| (frame, &summary.accesses[m.access].site))
                    .collect()
            }
            Goal::Divergence { barrier, parting, instead, .. } => {
                let other = divergence(&mut builder, *barrier, *parting, *instead);
                [THREADS[0], other]
                    .into_iter()
                    .map(|frame| (frame, &summary.barriers[*barrier].site))
                    .collect()
            }
            Goal::Obligation(obligation) => {
                let obligation = &summary.obligations[*obligation];
                builder.take(THREADS[0], obligation.condition);
                builder.reach(THREADS[0], &obligation.site);
                smallvec::smallvec![(THREADS[0], &obligation.site); if matches!(obligation.kind, ObligationKind::Copy(_)) { 2 } else { 1 }]
            }
            Goal::UnevenCopy(access) => {
                builder.reach(THREADS[0], &summary.accesses[*access].site);
                THREADS.into_iter().map(|frame| (frame, &summary.accesses[*access].site)).collect()
            }
        };
        let mut iterations = SmallVec::new();
        for (frame, site) in places.into_iter().filter(|_| complete) {
            iterations
                .push(site.iterations.iter().map(|&term| builder.term(frame, term)).collect());
        }
        Posed { built: builder.finish(), relation, iterations }
    }
}

/// Puts both threads in the same execution of an interval, and returns their frames.
pub(super) fn share_interval(
    builder: &mut Builder,
    openers: [&ReachingBarrier; 2],
    frames: [Frame; 2],
) -> [Frame; 2] {
    let summary = builder.subject.summary;
    let Source::Barrier(barrier) = openers[0].source else { return frames };
    let (site, [first, mut second]) = (&summary.barriers[barrier].site, frames);
    for (at, (&a, &b)) in openers[0].iterations.iter().zip(&openers[1].iterations).enumerate() {
        if a == site.iterations[at] && b == a {
            second = builder.at(second, &[b], first, &[a]);
        }
    }
    for (&a, &b) in openers[0].iterations.iter().zip(&openers[1].iterations) {
        let (a, b) = (builder.term(first, a), builder.term(second, b));
        let same = builder.terms.eq(a, b);
        builder.assert(same);
    }
    [first, second]
}

pub(super) fn footprint(builder: &mut Builder, frame: Frame, footprint: &Footprint) -> Footprint {
    let index = footprint.index.iter().map(|&term| builder.evaluated(frame, term)).collect();
    Footprint { index, extent: builder.term(frame, footprint.extent) }
}

/// The thread passed this barrier, and no other since.
pub(super) fn opened_by(builder: &mut Builder, frame: Frame, opener: &ReachingBarrier) {
    let condition = builder.term(frame, opener.condition);
    builder.assert(condition);
    if let Source::Barrier(barrier) = opener.source {
        let site = &builder.subject.summary.barriers[barrier].site;
        let there = builder.at(frame, &site.iterations, frame, &opener.iterations);
        builder.take(there, site.guard);
        builder.recall(there, site.facts.filter(|_| !builder.subject.summary.is_deep()));
    }
}

fn race(
    builder: &mut Builder,
    members: &[Member; 2],
    warps: Option<&Warps>,
    values: bool,
) -> [Frame; 2] {
    let subject = builder.subject;
    let accesses = members.each_ref().map(|member| &subject.summary.accesses[member.access]);
    let frames = share_interval(builder, [&members[0].opener, &members[1].opener], THREADS);
    let [a, b] = [0, 1].map(|side| footprint(builder, frames[side], &accesses[side].footprint));
    let overlap = a.overlaps(&b, &mut builder.terms);
    builder.assert(overlap);
    for side in 0..2 {
        builder.reach(frames[side], &accesses[side].site);
        opened_by(builder, frames[side], &members[side].opener);
    }
    if let Some(warps) = warps {
        warps.assume_unordered(builder, members.each_ref().map(|member| member.access), frames);
    }
    if values && may_be_benign(subject, members) {
        let [x, y] = [0, 1].map(|side| {
            builder.past(frames[side], accesses[side].value.expect("a benign access has a value"))
        });
        let equal: Vec<Term> = a
            .index
            .iter()
            .zip(&b.index)
            .chain([(&x, &y)])
            .map(|(&p, &q)| builder.terms.eq(p, q))
            .collect();
        let benign = builder.terms.all(equal);
        builder.refute(benign);
    }
    frames
}

/// Whether the pair is no fault when both have the same place and the same value.
pub(super) fn may_be_benign(subject: &Subject, members: &[Member; 2]) -> bool {
    let (terms, [a, b]) = (
        &subject.summary.terms,
        members.each_ref().map(|member| &subject.summary.accesses[member.access]),
    );
    let tolerated =
        subject.checks.allow_benign || a.manner == Manner::Ghost || b.manner == Manner::Ghost;
    let plain = |manner| matches!(manner, Manner::Plain | Manner::Ghost);
    let scalars = a.value.zip(b.value).map(|(x, y)| (terms.sort(x), terms.sort(y)));
    tolerated
        && plain(a.manner)
        && plain(b.manner)
        && scalars.is_some_and(|(x, y)| x == y && x.flatten().0.is_empty())
}

/// That the two threads are lanes of one warp, given that they are in one group.
pub(super) fn same_warp(builder: &mut Builder, width: u32) -> Term {
    let Some(rank) = builder.subject.geometry.rank else { return builder.terms.bool(false) };
    let width = builder.terms.int(width);
    let [a, b] = THREADS.map(|frame| {
        let rank = builder.term(frame, rank);
        builder.terms.binary(Op::Div, rank, width)
    });
    builder.terms.eq(a, b)
}

/// Returns the frame of the thread that misses the barrier.
fn divergence(
    builder: &mut Builder,
    barrier: usize,
    parting: Parting,
    instead: Option<usize>,
) -> Frame {
    let summary = builder.subject.summary;
    let (arrival, [first, second]) = (&summary.barriers[barrier], THREADS);
    let loops: Vec<_> =
        summary.nest(&arrival.site).into_iter().map(|cycle| &summary.loops[cycle]).collect();
    let (Parting::Skips(depth) | Parting::Leaves(depth)) = parting;
    let together: Vec<Term> = loops[..depth].iter().map(|cycle| cycle.counter).collect();
    let mut other = builder.at(second, &together, first, &together);
    if let crate::ir::Scope::Warp(width) = arrival.scope {
        let lanes = same_warp(builder, width);
        builder.assert(lanes);
    }
    // The site that only the first thread gets to, and the one that both do.
    let (missed, met) = match parting {
        Parting::Skips(_) => {
            (loops.get(depth).map_or(&arrival.site, |cycle| &cycle.entry), loops[..depth].last())
        }
        Parting::Leaves(_) => {
            let cycle = loops[depth];
            let (left, needed) =
                (builder.fresh(crate::ir::Sort::Int), builder.term(first, cycle.counter));
            let sooner = builder.terms.less(left, needed);
            builder.assert(sooner);
            let [then, leaving] =
                [first, other].map(|frame| builder.bind(frame, [(cycle.counter, left)]));
            builder.reach(then, &cycle.latch);
            other = leaving;
            (&cycle.latch, loops.get(depth))
        }
    };
    let goes_there = builder.term(other, missed.guard);
    builder.refute(goes_there);
    builder.recall(other, missed.facts);
    if let Some(cycle) = met {
        builder.take(other, cycle.entry.guard);
    }
    builder.reach(first, &arrival.site);
    if let Some(instead) = instead {
        arrives_later(builder, other, missed, &summary.barriers[instead].site);
    }
    other
}

/// The second thread, having got past `missed` in the frame `other`, goes on to the site.
fn arrives_later(builder: &mut Builder, other: Frame, missed: &Site, site: &Site) {
    let summary = builder.subject.summary;
    let (nest, around) = (summary.nest(site), summary.nest(missed));
    let counters: Vec<(Term, Term)> = nest
        .iter()
        .map(|&c| (summary.loops[c].counter, builder.fresh(crate::ir::Sort::Int)))
        .collect();
    let common = nest.iter().zip(&around).take_while(|(a, b)| a == b).count();
    let mut later = builder.terms.bool(site.order > missed.order);
    for &(counter, then) in counters[..common].iter().rev() {
        let now = builder.term(other, counter);
        let terms = &mut builder.terms;
        let (after, same) = (terms.less(now, then), terms.eq(now, then));
        let within = terms.and(same, later);
        later = terms.or(after, within);
    }
    builder.assert(later);
    let frame = builder.bind(THREADS[1], counters);
    builder.reach(frame, site);
}
