//! One query for all the pairs of a block. Trusted.
//!
//! The hull of a run is one access that covers all its members. Each coefficient ranges from the
//! least value to the greatest, in steps of their common divisor:
//!
//! ```text
//! a[8 * t], a[8 * t + 2], a[8 * t + 6]        hull: a[8 * t + 2 * k], 0 <= k <= 3
//! ```
//!
//! The hull is assumed to run only under the conditions and facts that all members share. So each
//! execution of a member is an execution of the hull. If two hulls cannot meet, nor can any two of
//! their members.

use dashu_int::IBig;
use dashu_int::ops::Gcd;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::builder::{Builder, Built, Facts, Frame, THREADS};
use super::conditions::{assume_last_passed, footprint, share_interval};
use crate::ir::{Op, Sort, Term};
use crate::prove::context::ProofContext;
use crate::prove::lemmas::views;
use crate::prove::obligations::classes::{PairBlock, Run};
use crate::prove::order::{self, Party};
use crate::summary::{FactId, Footprint, Summary};

pub(in crate::prove) fn encode(context: &ProofContext, holes: &[Term], block: &PairBlock) -> Built {
    let mut builder = Builder::new(context, block.relation(), Facts::Near);
    let runs = block.runs();
    // The members of a class passed the set's barrier in the same iterations.
    let frames = share_interval(&mut builder, runs.map(|run| &run.first().reaching), THREADS);
    let [a, b] = [0, 1].map(|side| cover(&mut builder, frames[side], holes, runs[side]));
    views::assume_overlap(&mut builder, &a, &b);
    for (frame, run) in frames.into_iter().zip(runs) {
        assume_common(&mut builder, frame, run);
    }
    let parties = [0, 1].map(|side| party(context.summary, frames[side], runs[side]));
    order::assume_concurrent(&mut builder, parties);
    builder.finish()
}

/// The members of a class have the same clock, and lie in the same loops if that matters.
fn party<'a>(summary: &'a Summary, frame: Frame, run: Run) -> Party<'a> {
    let orders = || run.instances.iter().map(|it| summary.accesses[it.member.access].site.order);
    let orders = [orders().min(), orders().max()].map(Option::unwrap_or_default);
    Party { frame, access: &summary.accesses[run.first().access], orders }
}

fn cover(builder: &mut Builder, frame: Frame, holes: &[Term], run: Run) -> Footprint {
    let mut bindings = Vec::new();
    for (position, &hole) in holes[..run.instances[0].coefficients.len()].iter().enumerate() {
        let values = || run.instances.iter().map(|instance| &instance.coefficients[position]);
        let low = values().min().cloned().unwrap_or_default();
        let high = values().max().cloned().unwrap_or_default();
        let gaps = values().map(|value| value - &low).filter(|gap| !gap.is_zero());
        let mut value = builder.terms.int(low.clone());
        if let Some(step) = gaps.reduce(|a, b| a.gcd(b).into()) {
            let steps = builder.fresh(Sort::Int);
            let terms = &mut builder.terms;
            let [zero, most, step] =
                [IBig::ZERO, (high - &low) / &step, step].map(|value| terms.int(value));
            let above = terms.at_most(Op::Less, zero, steps);
            let below = terms.at_most(Op::Less, steps, most);
            let distance = terms.binary(Op::Mul, steps, step);
            value = terms.binary(Op::Add, value, distance);
            builder.assert(above);
            builder.assert(below);
        }
        bindings.push((hole, value));
    }
    let filled = builder.bind(frame, bindings);
    let object = builder.context.summary.accesses[run.first().access].object;
    footprint(builder, filled, object, run.template)
}

/// Assumes the branch conditions and the facts that hold at every member.
fn assume_common(builder: &mut Builder, frame: Frame, run: Run) {
    let summary = builder.context.summary;
    let members = || run.instances.iter().map(|instance| &instance.member);
    let sites = || members().map(|member| &summary.accesses[member.access].site);
    let guards: IndexSet<Term> = sites().map(|site| site.guard).collect();
    let mut common = summary.terms.conjuncts(guards[0]);
    for &guard in guards.iter().skip(1) {
        let own: FxHashSet<Term> = summary.terms.conjuncts(guard).into_iter().collect();
        common.retain(|condition| own.contains(condition));
    }
    for condition in common {
        builder.assume_branches(frame, condition);
    }
    let facts = sites().map(|site| site.facts).reduce(|a, b| last_common_fact(summary, a, b));
    builder.assume_facts(frame, facts.flatten());
    let reaching = &run.first().reaching;
    if members().all(|member| member.reaching.condition == reaching.condition) {
        assume_last_passed(builder, frame, reaching);
    }
}

/// A fact comes after its predecessor, so the later of two steps back until they meet.
fn last_common_fact(
    summary: &Summary,
    mut a: Option<FactId>,
    mut b: Option<FactId>,
) -> Option<FactId> {
    while a != b {
        let (earlier, later) = (a.min(b), a.max(b)?);
        (a, b) = (earlier, summary.facts[later].previous);
    }
    a
}
