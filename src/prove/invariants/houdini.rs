//! Finds the largest set of guessed loop invariants that prove each other (Flanagan and Leino's
//! Houdini). Trusted.
//!
//! All candidates are assumed at once. Each is then checked on entry to its loop, and after one
//! more iteration. Those that fail are dropped, and the check is repeated until none fails.
//!
//! ```text
//! for (i = t; i < n; i += cond ? 64 : 128)
//!
//! t <= i              kept, if i does not wrap
//! (i - t) % 64 == 0   kept
//! i <= t              dropped
//! ```
//!
//! The result is sound by induction on the steps of an execution: each kept candidate was proved
//! from kept candidates alone, at heads that the thread reached earlier. That needs the fixed
//! point, so a proof is repeated whenever a loop that it relied on has lost a candidate. A
//! candidate that is not decided in time is dropped like a false one.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::guesses::{Guesses, guess};
use crate::base::budget::Effort;
use crate::ir::{FunctionId, Term};
use crate::prove::context::{ProofContext, symbols_in};
use crate::prove::encode::builder::{Builder, Facts, THREADS};
use crate::prove::obligations::Relation;
use crate::solver::portfolio::Count;
use crate::solver::query::Answer;
use crate::summary::{Known, LoopSummaryId, Origin, Summary};

#[derive(Debug)]
pub(in crate::prove) struct Candidate {
    of_loop: LoopSummaryId,
    known: Known,
    /// The condition on entry to the loop.
    initially: Term,
    /// The condition after one more iteration.
    afterwards: Term,
    /// Once it is proved: the loops whose invariants the proof may have used.
    proved_from: Option<Vec<LoopSummaryId>>,
}

/// Guesses about these symbols, and about whatever their loops depend on.
pub(in crate::prove) fn candidates(
    summary: &mut Summary,
    mut symbols: FxHashSet<FunctionId>,
    which: Guesses,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for id in add_dependencies(summary, &mut symbols) {
        let guesses = guess(summary, id, which);
        let (the_loop, terms) = (&summary.loops[id], &mut summary.terms);
        let counter = the_loop.counter;
        let mut first = FxHashMap::from_iter([(counter, terms.int(0))]);
        let mut next = FxHashMap::from_iter([(counter, terms.offset(counter, 1))]);
        for variable in &the_loop.carried {
            first.insert(variable.value, variable.first);
            next.insert(variable.value, variable.next);
        }
        for known in guesses {
            if known.subject.is_none_or(|symbol| symbols.contains(&symbol)) {
                candidates.push(Candidate {
                    of_loop: id,
                    known,
                    initially: terms.substitute_from(counter, known.condition, &mut first),
                    afterwards: terms.substitute_from(counter, known.condition, &mut next),
                    proved_from: None,
                });
            }
        }
    }
    candidates
}

/// Adds the symbols on which these depend through loops, and returns those loops.
fn add_dependencies(
    summary: &Summary,
    symbols: &mut FxHashSet<FunctionId>,
) -> BTreeSet<LoopSummaryId> {
    let mut pending: Vec<FunctionId> = symbols.iter().copied().collect();
    let mut loops = BTreeSet::new();
    while let Some(function) = pending.pop() {
        let (Origin::Counter(id) | Origin::Carried(id) | Origin::Exit(id)) =
            summary.symbols[function].origin
        else {
            continue;
        };
        let (the_loop, mut needs) = (&summary.loops[id], Vec::new());
        if loops.insert(id) {
            needs.extend([the_loop.continues, the_loop.entry.guard]);
        }
        for variable in &the_loop.carried {
            if summary.function_of(variable.value) == Some(function) {
                needs.extend([variable.first, variable.next]);
            }
        }
        let needed = needs.into_iter().flat_map(|term| symbols_in(summary, term));
        pending.extend(needed.filter(|&symbol| symbols.insert(symbol)));
    }
    loops
}

/// Adds the candidates that are proved to the context's invariants.
pub(in crate::prove) fn infer(context: &mut ProofContext, mut candidates: Vec<Candidate>) {
    let proved = context.lemmas.invariants.clone();
    candidates.retain(|it| proved.get(&it.of_loop).is_none_or(|known| !known.contains(&it.known)));
    loop {
        let assumed = &mut context.lemmas.invariants;
        assumed.clone_from(&proved);
        for candidate in &candidates {
            assumed.entry(candidate.of_loop).or_default().push(candidate.known);
        }
        let unproved = candidates.par_iter_mut().filter(|it| it.proved_from.is_none());
        unproved.for_each(|candidate| candidate.proved_from = check(context, candidate));
        let failed = candidates.iter().filter(|it| it.proved_from.is_none());
        let weakened: FxHashSet<LoopSummaryId> = failed.map(|it| it.of_loop).collect();
        if weakened.is_empty() {
            return context.portfolio.count(Count::Invariants, candidates.len());
        }
        candidates.retain(|it| it.proved_from.is_some());
        for candidate in &mut candidates {
            candidate.proved_from.take_if(|used| used.iter().any(|id| weakened.contains(id)));
        }
    }
}

/// If the candidate is inductive, the loops whose invariants its proof may have used.
fn check(context: &ProofContext, candidate: &Candidate) -> Option<Vec<LoopSummaryId>> {
    let (the_loop, mut used) = (&context.summary.loops[candidate.of_loop], Vec::new());
    let steps = [(&the_loop.entry, candidate.initially), (&the_loop.latch, candidate.afterwards)];
    for (site, condition) in steps {
        if context.summary.terms.is(condition, 1) {
            continue;
        }
        let mut builder = Builder::new(context, Relation::Alone, Facts::Relevant);
        builder.hides_floats = true;
        let holds = builder.term(THREADS[0], condition);
        builder.refute(holds);
        builder.assume_reached(THREADS[0], site);
        let built = builder.finish();
        let query = built.query.without_data().unwrap_or(built.query);
        let mut answer = context.portfolio.solve(&query, Effort::Quick);
        // The way to the loop may be full of products that have nothing to do with the candidate.
        if matches!(answer, Answer::Unknown)
            && let Some(lean) = query.without_foreign_products(query.facts.len().min(1), |_| true)
        {
            answer = context.portfolio.solve(&lean, Effort::Quick);
        }
        if !matches!(answer, Answer::Unsat) {
            return None;
        }
        used.extend(built.loops);
    }
    Some(used)
}
