//! Counters that hand out distinct tickets. Trusted.
//!
//! If all that happens to a cell, between any plain writes, is that positive constants are added
//! atomically, and they cannot add up to a wrap-around, then the ranges `old..old + amount` of any
//! two additions are apart.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use crate::base::budget::Effort;
use crate::ir::{Mode, ObjectId, Op, Scope, Space, Term, eval};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Builder, Facts, Returned, THREADS};
use crate::prove::obligations::Relation;
use crate::solver::query::Answer;
use crate::summary::{Access, Manner, Summary};

fn amount(summary: &Summary, access: &Access) -> Option<IBig> {
    let term = access.value?;
    Some(eval::signed(summary.terms.value(term)?, summary.terms.sort(term)))
        .filter(|amount| *amount > IBig::ZERO)
}

pub(in crate::prove) fn find_counters(context: &ProofContext) -> FxHashSet<ObjectId> {
    let (summary, checks) = (context.summary, context.checks);
    let atomics =
        summary.accesses.iter().filter(|access| matches!(access.manner, Manner::Atomic(_)));
    let mut objects: FxHashSet<ObjectId> = atomics.map(|access| access.object).collect();
    objects.retain(|&object| {
        let writes = summary
            .accesses
            .iter()
            .filter(|access| access.object == object && access.mode == Mode::Write);
        let (additions, others): (Vec<&Access>, Vec<&Access>) =
            writes.partition(|a| matches!(a.manner, Manner::Atomic(_)));
        let Some((first, last)) = additions.first().zip(additions.last()) else { return false };
        let space = context.kernel.objects[object].space;
        let scope = if space == Space::Shared { Scope::Group } else { Scope::Grid };
        // A plain write that is not before or after all the additions, in every thread, would be a
        // race.
        let outermost = |access: &Access| summary.nest(&access.site).first().copied();
        let apart = |write: &&Access| {
            let outside = write.site.order < first.site.order || last.site.order < write.site.order;
            outside
                && outermost(write)
                    .is_none_or(|cycle| additions.iter().all(|a| outermost(a) != Some(cycle)))
        };
        let unchecked =
            checks.only_divergence || (checks.only_intra_group && space == Space::Global);
        let alike = |a: &&Access| {
            a.manner >= Manner::Atomic(scope) && a.footprint.extent == first.footprint.extent
        };
        others.iter().all(apart)
            && (others.is_empty()
                || !(unchecked || checks.warp_sync.is_some() || checks.past_races))
            && additions.iter().all(alike)
            && cannot_wrap(context, &additions, space)
    });
    objects
}

/// Half of the range is kept spare, for the terms of a query that stand for additions that did not
/// happen.
fn cannot_wrap(context: &ProofContext, additions: &[&Access], space: Space) -> bool {
    let (summary, sizes) = (context.summary, &context.geometry.sizes);
    let Some(amounts) =
        additions.iter().map(|access| amount(summary, access)).collect::<Option<Vec<IBig>>>()
    else {
        return false;
    };
    let width = additions[0].value.map_or(0, |term| summary.terms.sort(term).width());
    if width < 16 || sizes.is_empty() {
        return false;
    }
    additions.iter().zip(amounts).all(|(access, amount)| {
        let mut builder = Builder::new(context, Relation::Alone, Facts::Relevant);
        let limit = builder.terms.int(eval::pow2(width - 1));
        let mut threads = builder.terms.int(amount * additions.len());
        for &size in &sizes[..if space == Space::Shared { 3 } else { 6 }] {
            let size = builder.term(THREADS[0], size);
            let size = builder.terms.as_unsigned(size);
            threads = builder.terms.binary(Op::Mul, threads, size);
        }
        // If no counter of a nest of n loops reaches m, a thread runs it at most m^n times.
        builder.assume_reached(THREADS[0], &access.site);
        let nest = summary.nest(&access.site);
        let counters: Vec<Term> = nest
            .iter()
            .map(|&cycle| builder.term(THREADS[0], summary.loops[cycle].counter))
            .collect();
        let mut totals: Vec<Term> = Vec::new();
        for &counter in &counters {
            let turns = builder.terms.offset(counter, 1);
            totals.push(
                counters
                    .iter()
                    .fold(threads, |total, _| builder.terms.binary(Op::Mul, total, turns)),
            );
        }
        let too_many: Vec<Term> = totals
            .into_iter()
            .chain([threads])
            .map(|total| builder.terms.less(limit, total))
            .collect();
        let wraps = builder.terms.any(too_many);
        builder.assert(wraps);
        matches!(context.portfolio.solve(&builder.finish().query, Effort::Quick), Answer::Unsat)
    })
}

pub(in crate::prove) fn assume_distinct(builder: &mut Builder) {
    let context = builder.context;
    let mut tickets = Vec::new();
    for Returned { access, frame, value: ticket } in builder.returned.clone() {
        let access = &context.summary.accesses[access];
        if let Some(amount) = amount(context.summary, access)
            .filter(|_| context.lemmas.counters.contains(&access.object))
        {
            let [cell, iterations] =
                [&access.footprint.index[..], &access.site.iterations].map(|terms| {
                    terms.iter().map(|&term| builder.term(frame, term)).collect::<Vec<Term>>()
                });
            tickets.push((access, builder.thread(frame), cell, iterations, ticket, amount));
        }
    }
    for (a, a_thread, a_cell, a_iterations, a_ticket, amount) in &tickets {
        for (b, b_thread, b_cell, b_iterations, b_ticket, _) in
            tickets.iter().filter(|b| b.4 != *a_ticket)
        {
            let own_copies = context.kernel.objects[a.object].space == Space::Shared
                && builder.relation == Relation::OtherGroups;
            if a.object != b.object || (own_copies && a_thread != b_thread) {
                continue;
            }
            let terms = &mut builder.terms;
            let mut equal = |x: &[Term], y: &[Term]| {
                let parts: Vec<Term> = x.iter().zip(y).map(|(&x, &y)| terms.eq(x, y)).collect();
                terms.all(parts)
            };
            let one_execution = (std::ptr::eq(*a, *b) && a_thread == b_thread)
                .then(|| equal(a_iterations, b_iterations));
            let same_cell = equal(a_cell, b_cell);
            let (distance, amount) = (
                terms.binary(Op::Sub, *b_ticket, *a_ticket),
                terms.constant(terms.sort(*a_ticket), amount.clone()),
            );
            let apart = terms.at_most(Op::Less, amount, distance);
            let apart = terms.any(one_execution.into_iter().chain([apart]));
            let law = terms.implies(same_cell, apart);
            builder.assert(law);
        }
    }
}
