//! The ticket lemma: atomic additions to one counter return different values. Trusted.
//!
//! ```text
//! slot = atomicAdd(&count, 2);
//! out[slot] = x;
//! out[slot + 1] = y;
//! ```
//!
//! To the summary `slot` is any number, so the stores of two threads seem to collide. But the
//! additions happen one after another, and each starts where the one before it ended. So each has
//! the range `slot..slot + 2` to itself. A query with two tickets `a` and `b` gets these facts:
//!
//! ```text
//! same cell ==> 2 <= b - a        same cell ==> 2 <= a - b
//! ```
//!
//! The differences are unsigned and wrap around, so the counter's first value does not matter. An
//! amount need not be a constant, as when one lane reserves a place for each vote of its warp. An
//! addition of zero gets a ticket that may be anyone's, so nothing is said of it.
//!
//! # Why it is sound
//!
//! The lemma is used only for an object of which all of this has been shown:
//!
//! - Every atomic that writes it adds a positive constant, or a bounded unsigned number.
//! - They are atomic towards every thread that shares the object, and they have one size.
//! - All of them together cannot take a cell round to where it started.
//! - No plain write, such as a reset, comes between two of them. Each plain write lies before all
//!   the additions in the code, or after them all, and shares no loop with them. One thread's write
//!   could still come between the additions of others, but that is a race. So the lemma needs the
//!   proof to rule such races out, which it does not if any object is taken to be racy.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::budget::Effort;
use crate::ir::{Mode, ObjectId, Op, Pool, Scope, Space, Term, eval};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Builder, Facts, Frame, Returned, Side, Thread};
use crate::prove::obligations::Relation;
use crate::solver::query::Answer;
use crate::summary::{Access, LANES, Manner, Summary};

/// A narrower counter is not worth a query.
const MIN_WIDTH: u32 = 16;

/// The bounds that are tried on an amount that is no constant.
const BOUNDS: [u32; 3] = [32, 1 << 10, 1 << 16];
/// More tickets than any query has.
const MAX_TICKETS: u32 = 1 << 16;

/// Whether a quick query shows that a thread at the access cannot meet the condition.
fn never(
    context: &ProofContext,
    access: &Access,
    condition: impl FnOnce(&mut Builder, Frame) -> Term,
) -> bool {
    let (mut builder, thread) =
        (Builder::new(context, Relation::Alone, Facts::Relevant), Side::First.frame());
    builder.assume_reached(thread, &access.site);
    let condition = condition(&mut builder, thread);
    builder.assert(condition);
    matches!(context.portfolio.solve(&builder.finish().query, Effort::Quick), Answer::Unsat)
}

/// The most that an atomic adds.
fn largest_amount(context: &ProofContext, access: &Access) -> Option<IBig> {
    let (terms, amount) = (&context.summary.terms, access.value?);
    if let Some(value) = terms.value(amount) {
        return Some(eval::signed(value, terms.sort(amount))).filter(|it| *it > IBig::ZERO);
    }
    BOUNDS.map(IBig::from).into_iter().find(|bound| {
        never(context, access, |builder, thread| {
            let amount = builder.term(thread, amount);
            let (amount, bound) =
                (builder.terms.as_unsigned(amount), builder.terms.int(bound.clone()));
            builder.terms.less(bound, amount)
        })
    })
}

fn is_atomic(access: &Access) -> bool {
    matches!(access.manner, Manner::Atomic(_))
}

/// The objects for which the lemma holds, each with the most that one atomic adds.
pub(in crate::prove) fn find_counters(context: &ProofContext) -> FxHashMap<ObjectId, IBig> {
    let atomics = context.summary.accesses.iter().filter(|access| is_atomic(access));
    let objects: FxHashSet<ObjectId> = atomics.map(|access| access.object).collect();
    objects.into_iter().filter_map(|object| Some((object, as_counter(context, object)?))).collect()
}

fn as_counter(context: &ProofContext, object: ObjectId) -> Option<IBig> {
    let summary = context.summary;
    let writes = summary.accesses.iter().filter(|it| it.object == object && it.mode == Mode::Write);
    let (additions, plain_writes): (Vec<&Access>, Vec<&Access>) =
        writes.partition(|access| is_atomic(access));
    let first = additions.first()?;
    if !plain_writes.is_empty() && !summary.interference.plain_writes_are_ordered(object) {
        return None;
    }
    let space = context.kernel.objects[object].space;
    let sharers = if space == Space::Shared { Scope::Group } else { Scope::Grid };
    let is_atomic_towards_all = |addition: &&Access| {
        addition.manner >= Manner::Atomic(sharers)
            && addition.footprint.extent == first.footprint.extent
    };
    let width = first.value.map_or(0, |term| summary.terms.sort(term).width());
    let may_count = plain_writes.iter().all(|write| is_before_or_after(summary, write, &additions))
        && !context.kernel.objects[object].is_distributed
        && additions.iter().all(is_atomic_towards_all)
        && width >= MIN_WIDTH
        && !context.geometry.sizes.is_empty();
    if !may_count {
        return None;
    }
    let amounts: Vec<IBig> =
        additions.iter().map(|it| largest_amount(context, it)).collect::<Option<_>>()?;
    let largest = amounts.iter().max()?.clone();
    // A part of the range is kept spare, for the terms of a query that stand for additions that did
    // not happen.
    let limit = eval::pow2(width) - eval::pow2(width - 1).min(&largest * MAX_TICKETS);
    // If each of n statements adds at most 1/n of the limit, then their sum is within it.
    let cannot_wrap = additions.iter().zip(amounts).all(|(addition, amount)| {
        let amount = amount * additions.len();
        total_is_at_most(context, addition, &amount, 1, &limit)
            || (is_by_first_lanes(context, addition)
                && total_is_at_most(context, addition, &amount, LANES, &limit))
    });
    cannot_wrap.then_some(largest)
}

/// Whether each thread makes this write before all its additions, or after them all.
fn is_before_or_after(summary: &Summary, write: &Access, additions: &[&Access]) -> bool {
    let (first, last) = (additions[0], additions[additions.len() - 1]);
    if (first.site.order..=last.site.order).contains(&write.site.order) {
        return false;
    }
    let outermost_loop = |access: &Access| summary.nest(&access.site).first().copied();
    let Some(own_loop) = outermost_loop(write) else { return true };
    additions.iter().all(|addition| outermost_loop(addition) != Some(own_loop))
}

fn is_by_first_lanes(context: &ProofContext, access: &Access) -> bool {
    context.geometry.rank.is_some_and(|rank| {
        never(context, access, |builder, thread| {
            let rank = builder.term(thread, rank);
            let (zero, lane) = (builder.terms.int(0), builder.terms.remainder(rank, LANES));
            builder.terms.less(zero, lane)
        })
    })
}

/// Whether it is proved that `amount`, times the number of threads that make this access, times how
/// often each of them makes it, is at most `limit`. Only the first of each `team` threads does.
fn total_is_at_most(
    context: &ProofContext,
    access: &Access,
    amount: &IBig,
    team: u32,
    limit: &IBig,
) -> bool {
    let (summary, sizes) = (context.summary, &context.geometry.sizes);
    // Each group has its own copy of a shared counter, so the numbers of groups do not count.
    let is_shared = context.kernel.objects[access.object].space == Space::Shared;
    let (of_group, of_grid) = sizes[..if is_shared { 3 } else { sizes.len() }].split_at(3);
    never(context, access, |builder, thread| {
        let product = |first: Term, sizes: &[Term], builder: &mut Builder| {
            sizes.iter().fold(first, |product, &size| {
                let size = builder.term(thread, size);
                let size = builder.terms.as_unsigned(size);
                builder.terms.binary(Op::Mul, product, size)
            })
        };
        let threads = product(builder.terms.int(1), of_group, builder);
        let rounded_up = builder.terms.offset(threads, team - 1);
        let teams = builder.terms.quotient(rounded_up, team);
        let once_each = product(builder.terms.times(teams, amount.clone()), of_grid, builder);
        let mut counters = Vec::new();
        for id in summary.nest(&access.site) {
            counters.push(builder.term(thread, summary.loops[id].counter));
        }
        // Let k be the largest value that any counter of the n loops has at this access. Then a
        // thread makes it at most (k + 1)^n times. The query tries each counter as that largest one.
        let (terms, mut totals) = (&mut builder.terms, vec![once_each]);
        for &counter in &counters {
            let iterations = terms.offset(counter, 1);
            let times = |total, _| terms.binary(Op::Mul, total, iterations);
            totals.push(counters.iter().fold(once_each, times));
        }
        let limit = terms.int(limit.clone());
        let too_large: Vec<Term> = totals.iter().map(|&it| terms.less(limit, it)).collect();
        terms.any(too_large)
    })
}

/// One addition to a counter, in terms of the query.
struct Ticket {
    /// An index into the summary's accesses.
    access: usize,
    object: ObjectId,
    frame: Frame,
    cell: Vec<Term>,
    iterations: Vec<Term>,
    /// What the atomic returned.
    value: Term,
    amount: Term,
    /// That the amount is positive, and within the counter's bound.
    counts: Term,
}

/// The tickets that the query mentions.
fn find_tickets(builder: &mut Builder) -> Vec<Ticket> {
    let context = builder.context;
    let mut tickets = Vec::new();
    for Returned { access, frame, value } in builder.returned.clone() {
        let addition = &context.summary.accesses[access];
        if let Some(largest) = context.lemmas.counters.get(&addition.object)
            && let Some(amount) = addition.value
        {
            let cell = addition.footprint.index.iter().map(|&it| builder.term(frame, it)).collect();
            let iterations =
                addition.site.iterations.iter().map(|&it| builder.term(frame, it)).collect();
            let (object, amount) = (addition.object, builder.term(frame, amount));
            let terms = &mut builder.terms;
            let (zero, largest) = (terms.int(0), terms.int(largest.clone()));
            let number = terms.as_unsigned(amount);
            let bounds = [terms.less(zero, number), terms.at_most(Op::Less, number, largest)];
            let counts = terms.all(bounds);
            tickets.push(Ticket { access, object, frame, cell, iterations, value, amount, counts });
        }
    }
    tickets
}

/// Adds the lemma for each ordered pair of the query's tickets.
pub(in crate::prove) fn assume_distinct(builder: &mut Builder) {
    // There two terms may name one addition, although they are read in different frames.
    if builder.relation == Relation::SameThread {
        return;
    }
    let tickets = find_tickets(builder);
    for a in &tickets {
        let is_shared = builder.context.kernel.objects[a.object].space == Space::Shared;
        for b in &tickets {
            let is_one_group = builder.relation != Relation::OtherGroups
                || builder.thread(a.frame).side() == builder.thread(b.frame).side();
            if a.object == b.object && (is_one_group || !is_shared) && a.value != b.value {
                let lemma = is_outside_range(builder, a, b, is_one_group);
                builder.assert(lemma);
            }
        }
    }
}

/// If they come from one cell, `b` lies outside the range that `a` reserved, unless the two terms
/// name the same addition.
fn is_outside_range(builder: &mut Builder, a: &Ticket, b: &Ticket, is_one_group: bool) -> Term {
    let (threads, mut cases) = ([a, b].map(|it| builder.thread(it.frame)), Vec::new());
    let are_both_actors = matches!(threads, [Thread::Actor(x), Thread::Actor(y)] if x != y);
    if a.access == b.access && is_one_group && !are_both_actors {
        let is_one_thread =
            builder.agree_in([a.frame, b.frame], &builder.context.geometry.local_ids);
        let is_one_turn = all_equal(&mut builder.terms, &a.iterations, &b.iterations);
        cases.push(builder.terms.and(is_one_thread, is_one_turn));
    }
    let terms = &mut builder.terms;
    let premises = [all_equal(terms, &a.cell, &b.cell), a.counts, b.counts];
    let distance = terms.binary(Op::Sub, b.value, a.value);
    cases.push(terms.at_most(Op::Less, a.amount, distance));
    let (premise, same_or_apart) = (terms.all(premises), terms.any(cases));
    terms.implies(premise, same_or_apart)
}

fn all_equal(terms: &mut Pool, left: &[Term], right: &[Term]) -> Term {
    let parts: Vec<Term> = left.iter().zip(right).map(|(&a, &b)| terms.eq(a, b)).collect();
    terms.all(parts)
}
