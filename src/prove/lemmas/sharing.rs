//! Values that one thread leaves in memory for others, across a barrier. Trusted.
//!
//! If a thread of the group wrote a cell before the barrier, then with no race the cell holds what
//! that thread last put there. That is so for every thread, so any guess at the writer is sound:
//! the reader itself, thread 0, the leader of the reader's team, and the thread whose index would
//! hit the cell.
//!
//! ```text
//! index[t] = t;  barrier();  out[index[t ^ 1]] = 0;
//! ```
//!
//! The summary knows nothing of `index` after the barrier. Here the writer of cell `c` is guessed
//! to be thread `c`, and the query gets the fact: if thread `c` meets the preconditions, gets to
//! the barrier and has stored to that cell, then the value read is the one that it stored.
//!
//! At a warp barrier the writer must also be a lane of the reader's warp. All those lanes come to
//! that very statement, or the summary would not trust it. So if no path to it has a store since the
//! barrier before, each cell is as the reader last saw it.
//!
//! A writer that got to a barrier which the reader has passed made no invalid access on its way,
//! as that would have been an earlier fault. So a pointer that it used, and then moved, is valid.

use smallvec::SmallVec;

use crate::ir::{Action, Check, Op, Scope, Sort, Term};
use crate::prove::encode::builder::{Builder, Frame};
use crate::summary::linear::{Linear, convert};
use crate::summary::{Handover, ObligationKind, Site, Uniformity};

/// How many stores before a barrier are looked at.
const MAX_STORES: usize = 12;
/// How many of a writer's last uses of pointers are.
const MAX_USES: usize = 4;

/// A cell of memory after a barrier, as a query mentions it.
#[derive(Clone)]
pub(in crate::prove) struct Reading {
    pub handover: Handover,
    /// The reader, in the iterations in which it passed the barrier.
    pub frame: Frame,
    pub index: SmallVec<[Term; 2]>,
    pub value: Term,
}

pub(in crate::prove) fn explain(builder: &mut Builder, reading: &Reading) {
    let summary = builder.context.summary;
    let Handover { object, barrier, before } = reading.handover;
    let arrival = &summary.barriers[barrier];
    let is_unchanged =
        arrival.is_of_warp() && !summary.interference.may_follow_writes(arrival.point, object);
    let (site, mut writers) = (&arrival.site, vec![reading.frame]);
    let guesses = if is_unchanged { Vec::new() } else { guess_writers(builder, reading) };
    for guess in guesses {
        let writer = builder.neighbour_with_ids(reading.frame, guess);
        writers.push(builder.at(writer, &site.iterations, reading.frame, &site.iterations));
    }
    for writer in writers {
        // A guessed thread exists only if it meets the preconditions, which bound its ids.
        let mut premises = Vec::new();
        if writer != reading.frame {
            for &precondition in &summary.preconditions {
                if summary.uniformity(precondition) == Uniformity::Thread
                    && !summary.terms.mentions(precondition, |op| op == Op::Other)
                {
                    premises.push(builder.term(writer, precondition));
                }
            }
        }
        if let Scope::Warp(width) = arrival.scope {
            let Some(rank) = builder.context.geometry.rank else { return };
            let [ours, theirs] = [reading.frame, writer].map(|frame| {
                let rank = builder.term(frame, rank);
                builder.terms.quotient(rank, width)
            });
            premises.push(builder.terms.eq(ours, theirs));
        }
        premises.push(builder.term(writer, site.guard));
        for &iteration in &site.iterations {
            let (zero, iteration) = (builder.terms.int(0), builder.term(writer, iteration));
            premises.push(builder.terms.at_most(Op::Less, zero, iteration));
        }
        if !is_unchanged {
            let mut stores_left = MAX_STORES;
            premises.push(wrote(builder, writer, before, &reading.index, &mut stores_left));
        }
        let premise = builder.terms.all(premises);
        if builder.terms.is(premise, 0) {
            continue;
        }
        let value = builder.element(writer, before, reading.index.clone());
        let mut claims = vec![builder.terms.eq(reading.value, value)];
        if !is_unchanged {
            claims.push(used_valid_pointers(builder, [reading.frame, writer], site));
        }
        let claim = builder.terms.all(claims);
        let law = builder.terms.implies(premise, claim);
        builder.assert(law);
    }
}

/// That if the reader is at the barrier's site, the writer's last accesses before it were valid.
/// Only those in the same iterations count.
fn used_valid_pointers(builder: &mut Builder, [reader, writer]: [Frame; 2], site: &Site) -> Term {
    let (kernel, summary) = (builder.context.kernel, builder.context.summary);
    let uses = summary.obligations.iter().rev().filter(|it| {
        let ObligationKind::Statement(point) = it.kind else { return false };
        let action = &kernel.statement(point).action;
        matches!(action, Action::Assert { check: Check::InvalidAccess, .. })
            && it.site.order < site.order
            && it.site.innermost_loop == site.innermost_loop
    });
    let mut faults = Vec::new();
    for obligation in uses.take(MAX_USES) {
        let parts = [obligation.site.guard, obligation.condition];
        let parts = parts.map(|term| builder.term(writer, term));
        faults.push(builder.terms.all(parts));
    }
    let (fails, is_there) = (builder.terms.any(faults), builder.term(reader, site.guard));
    let is_impossible = builder.terms.and(is_there, fails);
    builder.terms.not(is_impossible)
}

/// A sufficient condition for the thread to have stored to the cell since its group last agreed on
/// the memory.
fn wrote(
    builder: &mut Builder,
    frame: Frame,
    memory: Term,
    index: &[Term],
    budget: &mut usize,
) -> Term {
    let source = &builder.context.summary.terms;
    match (source.op(memory), source.operands(memory), index) {
        (Op::Store, &[older, at, row], [first, rest @ ..]) if *budget > 0 => {
            *budget -= 1;
            let at = builder.term(frame, at);
            let hit = builder.terms.eq(at, *first);
            let inside = if rest.is_empty() {
                builder.terms.bool(true)
            } else {
                wrote_row(builder, frame, row, rest)
            };
            let (now, before) =
                (builder.terms.and(hit, inside), wrote(builder, frame, older, index, budget));
            builder.terms.or(now, before)
        }
        (Op::Ite, &[condition, then, otherwise], [_, ..]) if *budget > 0 => {
            *budget -= 1;
            let condition = builder.term(frame, condition);
            let [then, otherwise] =
                [then, otherwise].map(|side| wrote(builder, frame, side, index, budget));
            builder.terms.ite(condition, then, otherwise)
        }
        _ => builder.terms.bool(false),
    }
}

/// Only a row's outermost store is certainly the thread's own: the rest may have been copied from
/// elsewhere.
fn wrote_row(builder: &mut Builder, frame: Frame, row: Term, index: &[Term]) -> Term {
    wrote(builder, frame, row, index, &mut 1)
}

/// The local ids of some likely writers.
fn guess_writers(builder: &mut Builder, reading: &Reading) -> Vec<Vec<Term>> {
    let (source, ids) = (&builder.context.summary.terms, &builder.context.geometry.local_ids);
    let sort = source.sort(ids[0]);
    if !matches!(sort, Sort::Int | Sort::Bv(_)) {
        return Vec::new();
    }
    let own: Vec<Term> = ids.iter().map(|&id| builder.term(reading.frame, id)).collect();
    let mut guesses = vec![vec![builder.terms.constant(sort, 0); ids.len()]];
    let (mut places, mut leader) = (Vec::new(), None);
    source.walk([reading.handover.before], |term| {
        // A store under `id % size == position` is that of one thread in each team.
        if let Some([condition, _, _]) = source.parts(term, Op::Ite)
            && let Some([remainder, position]) = source.parts(condition, Op::Eq)
            && source.parts(remainder, Op::Rem).is_some_and(|[id, _]| id == ids[0])
        {
            leader = Some([remainder, position]);
        }
        places.extend(source.parts(term, Op::Store).map(|[_, at, _]| at));
        places.len() < 3 && matches!(source.sort(term), Sort::Map(_))
    });
    if let Some(parts) = leader {
        let [remainder, position] = parts.map(|term| builder.term(reading.frame, term));
        let first = builder.terms.binary(Op::Sub, own[0], remainder);
        guesses.push([&[builder.terms.binary(Op::Add, first, position)], &own[1..]].concat());
    }
    let &[wanted] = &reading.index[..] else { return guesses };
    if !matches!(builder.terms.sort(wanted), Sort::Int | Sort::Bv(_)) {
        return guesses;
    }
    for at in places {
        // An index that grows with the id, as `4 * id + c` does, is solved for it.
        let sum = Linear::of(source, at);
        let slope = sum
            .leaves
            .iter()
            .find(|(leaf, _)| source.contains(**leaf, ids[0]))
            .map(|(_, factor)| factor.clone());
        let (Some(slope), here) = (slope, builder.term(reading.frame, at)) else { continue };
        let terms = &mut builder.terms;
        let distance = terms.binary(Op::Sub, wanted, here);
        let (distance, slope) = (terms.as_signed(distance), terms.int(slope));
        let steps = terms.binary(Op::Div, distance, slope);
        let steps = convert(terms, steps, sort);
        let guess = [&[terms.binary(Op::Add, own[0], steps)], &own[1..]].concat();
        if !guesses.contains(&guess) {
            guesses.push(guess);
        }
    }
    guesses
}
