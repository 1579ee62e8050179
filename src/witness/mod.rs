//! Turns what the prover could not rule out into findings: confirmed by a replay, or with the
//! reason why not.

mod confirmed;
mod mend;
mod search;
mod topic;
mod unconfirmed;
mod vary;
mod words;

use indexmap::IndexMap;

use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::base::source::SourceMap;
use crate::interp::Program;
use crate::ir::Kernel;
use crate::prove::{Proof, Suspect};
use crate::verdict::{Finding, Outcome};
use search::Search;
use topic::Topic;
use words::Words;

pub(crate) fn judge(
    kernel: &Kernel,
    checks: &Checks,
    proof: Proof,
    sources: &SourceMap,
    deadline: &Deadline,
) -> Outcome {
    let mut outcome = Outcome {
        findings: Vec::new(),
        assumptions: merged(&kernel.assumptions, proof.assumptions),
        notes: merged(&kernel.notes, proof.notes),
        stats: proof.stats,
    };
    if proof.vacuous {
        outcome.findings.push(unconfirmed::vacuous(kernel));
        return outcome;
    }
    if !proof.suspects.is_empty() {
        let program = Program::new(kernel, checks);
        let mut search = Search::new(&program, sources, deadline);
        outcome.findings =
            findings(&mut search, &Words { program: &program, sources }, &proof.suspects);
        outcome.stats.counts.extend([("replays", search.runs), ("replay steps", search.spent)]);
    }
    if proof.incomplete {
        outcome.findings.push(unconfirmed::incomplete(kernel));
    }
    outcome
}

fn merged<T: Clone + Eq + std::hash::Hash>(first: &[T], second: Vec<T>) -> Vec<T> {
    first.iter().cloned().chain(second).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// One for each topic: the confirmed ones first, and otherwise in the order of the source.
fn findings(search: &mut Search, words: &Words, suspects: &[Suspect]) -> Vec<Finding> {
    // Every suspect gets its replay before any is searched for at length.
    let mut leads = search.replay(suspects);
    leads.iter_mut().for_each(|lead| search.pursue(lead));
    search.shrink();
    let mut findings: IndexMap<Topic, Finding> = search
        .witnesses()
        .map(|(topic, event)| (topic, confirmed::describe(words, event)))
        .collect();
    for lead in leads.iter().filter(|lead| !search.is_settled(lead)) {
        findings.entry(lead.topic).or_insert_with(|| unconfirmed::describe(words, lead));
    }
    findings.sort_by_cached_key(|topic, finding| (!finding.confirmed, *topic));
    findings.into_values().collect()
}
