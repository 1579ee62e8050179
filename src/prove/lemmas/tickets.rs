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
//! The differences are unsigned and wrap around, so the counter's first value does not matter.
//!
//! # Why it is sound
//!
//! The lemma is used only for an object of which all of this has been shown:
//!
//! - Every atomic that writes it adds a positive constant.
//! - They are atomic towards every thread that shares the object, and they have one size.
//! - All of them together cannot take a cell round to where it started.
//! - No plain write, such as a reset, comes between two of them. Each plain write lies before all
//!   the additions in the code, or after them all, and shares no loop with them. One thread's write
//!   could still come between the additions of others, but that is a race. So the lemma needs the
//!   proof to rule such races out, which it does not if any object is taken to be racy.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use crate::base::budget::Effort;
use crate::ir::{Mode, ObjectId, Op, Pool, Scope, Space, Term, eval};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Builder, Facts, Returned, Side, Thread};
use crate::prove::obligations::Relation;
use crate::solver::query::Answer;
use crate::summary::{Access, Manner, Summary};

/// A narrower counter is not worth a query.
const MIN_WIDTH: u32 = 16;

/// What an atomic adds, if that is a positive constant.
fn amount(summary: &Summary, access: &Access) -> Option<IBig> {
    let term = access.value?;
    let amount = eval::signed(summary.terms.value(term)?, summary.terms.sort(term));
    (amount > IBig::ZERO).then_some(amount)
}

fn is_atomic(access: &Access) -> bool {
    matches!(access.manner, Manner::Atomic(_))
}

/// The objects for which the lemma holds.
pub(in crate::prove) fn find_counters(context: &ProofContext) -> FxHashSet<ObjectId> {
    let atomics = context.summary.accesses.iter().filter(|access| is_atomic(access));
    let mut objects: FxHashSet<ObjectId> = atomics.map(|access| access.object).collect();
    objects.retain(|&object| is_counter(context, object));
    objects
}

fn is_counter(context: &ProofContext, object: ObjectId) -> bool {
    let summary = context.summary;
    let writes = summary.accesses.iter().filter(|it| it.object == object && it.mode == Mode::Write);
    let (additions, plain_writes): (Vec<&Access>, Vec<&Access>) =
        writes.partition(|access| is_atomic(access));
    let Some(first) = additions.first() else { return false };
    if !plain_writes.is_empty() && !summary.interference.plain_writes_are_ordered(object) {
        return false;
    }
    let space = context.kernel.objects[object].space;
    let sharers = if space == Space::Shared { Scope::Group } else { Scope::Grid };
    let is_atomic_towards_all = |addition: &&Access| {
        addition.manner >= Manner::Atomic(sharers)
            && addition.footprint.extent == first.footprint.extent
    };
    plain_writes.iter().all(|write| is_before_or_after(summary, write, &additions))
        && !context.kernel.objects[object].is_distributed
        && additions.iter().all(is_atomic_towards_all)
        && cannot_wrap(context, &additions, space)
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

/// Whether all additions together stay within half of the counter's range. The other half is kept
/// spare, for the terms of a query that stand for additions that did not happen.
fn cannot_wrap(context: &ProofContext, additions: &[&Access], space: Space) -> bool {
    let (summary, sizes) = (context.summary, &context.geometry.sizes);
    let amounts: Option<Vec<IBig>> = additions.iter().map(|it| amount(summary, it)).collect();
    let Some(amounts) = amounts else { return false };
    let width = additions[0].value.map_or(0, |term| summary.terms.sort(term).width());
    if width < MIN_WIDTH || sizes.is_empty() {
        return false;
    }
    // Each group has its own copy of a shared counter, so the numbers of groups do not count.
    let sizes = if space == Space::Shared { &sizes[..3] } else { sizes };
    // If each of n statements adds at most 1/n of the limit, then their sum is within it.
    additions.iter().zip(amounts).all(|(addition, amount)| {
        total_is_at_most(context, addition, amount * additions.len(), sizes, eval::pow2(width - 1))
    })
}

/// Whether it is proved that `amount`, times the number of threads, times how often each of them
/// makes this access, is at most `limit`. The number of threads is the product of `sizes`.
fn total_is_at_most(
    context: &ProofContext,
    access: &Access,
    amount: IBig,
    sizes: &[Term],
    limit: IBig,
) -> bool {
    let (summary, thread) = (context.summary, Side::First.frame());
    let mut builder = Builder::new(context, Relation::Alone, Facts::Relevant);
    let limit = builder.terms.int(limit);
    let mut once_each = builder.terms.int(amount);
    for &size in sizes {
        let size = builder.term(thread, size);
        let size = builder.terms.as_unsigned(size);
        once_each = builder.terms.binary(Op::Mul, once_each, size);
    }
    builder.assume_reached(thread, &access.site);
    let mut counters = Vec::new();
    for id in summary.nest(&access.site) {
        counters.push(builder.term(thread, summary.loops[id].counter));
    }
    // Let k be the largest value that any counter of the n loops has at this access. Then a thread
    // makes it at most (k + 1)^n times. The query tries each counter as that largest one.
    let mut totals = Vec::new();
    for &counter in &counters {
        let iterations = builder.terms.offset(counter, 1);
        let mut total = once_each;
        for _ in &counters {
            total = builder.terms.binary(Op::Mul, total, iterations);
        }
        totals.push(total);
    }
    totals.push(once_each);
    let too_large: Vec<Term> = totals.iter().map(|&it| builder.terms.less(limit, it)).collect();
    let exceeds = builder.terms.any(too_large);
    builder.assert(exceeds);
    matches!(context.portfolio.solve(&builder.finish().query, Effort::Quick), Answer::Unsat)
}

/// One addition to a counter, in terms of the query.
struct Ticket {
    /// An index into the summary's accesses.
    access: usize,
    object: ObjectId,
    thread: Thread,
    cell: Vec<Term>,
    iterations: Vec<Term>,
    /// What the atomic returned.
    value: Term,
    amount: IBig,
}

/// The tickets that the query mentions.
fn find_tickets(builder: &mut Builder) -> Vec<Ticket> {
    let context = builder.context;
    let mut tickets = Vec::new();
    for Returned { access, frame, value } in builder.returned.clone() {
        let addition = &context.summary.accesses[access];
        if context.lemmas.counters.contains(&addition.object)
            && let Some(amount) = amount(context.summary, addition)
        {
            let cell = addition.footprint.index.iter().map(|&it| builder.term(frame, it)).collect();
            let iterations =
                addition.site.iterations.iter().map(|&it| builder.term(frame, it)).collect();
            let (object, thread) = (addition.object, builder.thread(frame));
            tickets.push(Ticket { access, object, thread, cell, iterations, value, amount });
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
        let each_has_own_copy = is_shared && builder.relation == Relation::OtherGroups;
        for b in &tickets {
            let is_one_object =
                a.object == b.object && (!each_has_own_copy || a.thread == b.thread);
            if is_one_object && a.value != b.value {
                let lemma = is_outside_range(&mut builder.terms, a, b);
                builder.assert(lemma);
            }
        }
    }
}

/// If they come from one cell, `b` lies outside the range that `a` reserved, unless the two terms
/// name the same addition.
fn is_outside_range(terms: &mut Pool, a: &Ticket, b: &Ticket) -> Term {
    let mut cases = Vec::new();
    if a.access == b.access && a.thread == b.thread {
        cases.push(all_equal(terms, &a.iterations, &b.iterations));
    }
    let same_cell = all_equal(terms, &a.cell, &b.cell);
    let distance = terms.binary(Op::Sub, b.value, a.value);
    let amount = terms.constant(terms.sort(a.value), a.amount.clone());
    cases.push(terms.at_most(Op::Less, amount, distance));
    let same_or_apart = terms.any(cases);
    terms.implies(same_cell, same_or_apart)
}

fn all_equal(terms: &mut Pool, left: &[Term], right: &[Term]) -> Term {
    let parts: Vec<Term> = left.iter().zip(right).map(|(&a, &b)| terms.eq(a, b)).collect();
    terms.all(parts)
}
