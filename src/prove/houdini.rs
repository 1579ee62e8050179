//! Finds the largest set of guessed loop invariants that prove each other (Flanagan and Leino's
//! Houdini). Trusted.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Name, Relation, THREADS};
use super::guesses::{Guesses, guess};
use super::ladder::{Count, Effort, Ladder};
use super::subject::{Subject, symbols_in};
use crate::ir::{FunctionId, Term};
use crate::solver::query::Answer;
use crate::summary::{Known, LoopSummaryId, Origin, Summary};

#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    cycle: LoopSummaryId,
    known: Known,
    /// The condition on entry to the loop, and after one more iteration.
    initially: Term,
    afterwards: Term,
}

/// Guesses about these symbols, and about whatever their loops depend on.
pub(super) fn candidates(
    summary: &mut Summary,
    mut wanted: FxHashSet<FunctionId>,
    which: Guesses,
) -> Vec<Candidate> {
    let mut pending: Vec<FunctionId> = wanted.iter().copied().collect();
    let mut loops = std::collections::BTreeSet::new();
    while let Some(function) = pending.pop() {
        let (Origin::Counter(id) | Origin::Carried(id) | Origin::Exit(id)) =
            summary.symbols[function].origin
        else {
            continue;
        };
        let cycle = &summary.loops[id];
        let mut needs =
            if loops.insert(id) { vec![cycle.continues, cycle.entry.guard] } else { Vec::new() };
        let own = cycle
            .carried
            .iter()
            .filter(|variable| summary.function_of(variable.value) == Some(function));
        needs.extend(own.flat_map(|variable| [variable.first, variable.next]));
        pending.extend(
            needs
                .into_iter()
                .flat_map(|term| symbols_in(summary, term))
                .filter(|&symbol| wanted.insert(symbol)),
        );
    }
    let mut candidates = Vec::new();
    for id in loops {
        let guesses = guess(summary, id, which);
        let (cycle, terms) = (&summary.loops[id], &mut summary.terms);
        let [zero, next] = [terms.int(0), terms.offset(cycle.counter, 1)];
        let mut first: FxHashMap<Term, Term> = cycle
            .carried
            .iter()
            .map(|v| (v.value, v.first))
            .chain([(cycle.counter, zero)])
            .collect();
        let mut next: FxHashMap<Term, Term> = cycle
            .carried
            .iter()
            .map(|v| (v.value, v.next))
            .chain([(cycle.counter, next)])
            .collect();
        for (condition, subject) in guesses
            .into_iter()
            .filter(|guess| guess.1.is_none_or(|symbol| wanted.contains(&symbol)))
        {
            let [initially, afterwards] = [&mut first, &mut next]
                .map(|values| terms.substitute_from(cycle.counter, condition, values));
            candidates.push(Candidate {
                cycle: id,
                known: Known { condition, subject },
                initially,
                afterwards,
            });
        }
    }
    candidates
}

/// Adds the proved invariants to the subject's. A guess that is not decided in time is dropped.
pub(super) fn infer(subject: &mut Subject, ladder: &Ladder, mut candidates: Vec<Candidate>) {
    let proved = subject.invariants.clone();
    candidates.retain(|c| proved.get(&c.cycle).is_none_or(|known| !known.contains(&c.known)));
    // For each candidate that was proved: the loops whose invariants the proof may have used.
    let mut proofs: Vec<Option<Vec<LoopSummaryId>>> = vec![None; candidates.len()];
    loop {
        subject.invariants.clone_from(&proved);
        candidates
            .iter()
            .for_each(|c| subject.invariants.entry(c.cycle).or_default().push(c.known));
        let subject = &*subject;
        let unproved = proofs.par_iter_mut().zip(&candidates).filter(|(proof, _)| proof.is_none());
        unproved.for_each(|(proof, candidate)| *proof = check(subject, ladder, candidate));
        let weakened: FxHashSet<LoopSummaryId> =
            proofs.iter().zip(&candidates).filter(|p| p.0.is_none()).map(|p| p.1.cycle).collect();
        if weakened.is_empty() {
            return ladder.count(Count::Invariants, candidates.len());
        }
        let kept = proofs
            .into_iter()
            .zip(candidates)
            .filter_map(|(proof, candidate)| Some((proof?, candidate)));
        (proofs, candidates) = kept
            .map(|(used, c)| {
                (Some(used).filter(|used| !used.iter().any(|id| weakened.contains(id))), c)
            })
            .unzip();
    }
}

fn check(subject: &Subject, ladder: &Ladder, candidate: &Candidate) -> Option<Vec<LoopSummaryId>> {
    let (cycle, mut used) = (&subject.summary.loops[candidate.cycle], Vec::new());
    for (site, condition) in
        [(&cycle.entry, candidate.initially), (&cycle.latch, candidate.afterwards)]
    {
        if subject.summary.terms.is(condition, 1) {
            continue;
        }
        let mut builder = Builder::new(subject, Relation::Alone, false);
        let holds = builder.term(THREADS[0], condition);
        builder.refute(holds);
        builder.reach(THREADS[0], site);
        let built = builder.finish();
        if !matches!(ladder.decide(&built.query, Effort::Quick), Answer::Unsat) {
            return None;
        }
        used.extend(built.loops);
    }
    Some(used)
}

/// The symbols of the summary that a query mentions.
pub(super) fn symbols(
    names: &indexmap::IndexSet<Name, rustc_hash::FxBuildHasher>,
) -> impl Iterator<Item = FunctionId> {
    names.iter().filter_map(|name| {
        if let Name::Symbol(function, _) = name { Some(*function) } else { None }
    })
}
