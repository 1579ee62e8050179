//! Chooses the open faults that are worth a witness, and finds scenarios for them. Not trusted.

use std::mem::discriminant;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::scenarios::{self, Manner};
use super::{Ledgers, Prover, faults_that_mention, frugal};
use crate::base::budget::Effort;
use crate::base::source::Span;
use crate::ir::{Kernel, LaunchOrigin};
use crate::prove::encode::builder::Facts;
use crate::prove::ledger::{Ledger, Selection};
use crate::prove::{Fault, GaveUp, OpenFault};
use crate::summary::{Origin, Precision, Unroll};

/// So many faults get the smallest scenarios. The others get the first that is found, which is
/// mostly small too.
const FEW_FAULTS: usize = 8;
/// With no launch from the user, only so many get any.
const SOME_FAULTS: usize = 12;
/// The iterations that are run exactly, where a loop's summary says too little for a scenario.
const BOUNDED_ITERATIONS: u32 = 3;

impl Prover<'_> {
    /// One open fault for each pair of places in the source, with no scenarios.
    pub(super) fn bare_faults(&self, ledgers: &Ledgers) -> Vec<OpenFault> {
        let has_solution = |fault: &Fault| ledgers.has_solution(fault);
        let chosen = representatives(self.problem.kernel, &ledgers.main, has_solution);
        chosen.into_iter().map(OpenFault::without_scenarios).collect()
    }

    /// One open fault for each pair of places in the source, with its scenarios.
    pub(super) fn open_faults(
        &mut self,
        ledgers: &Ledgers,
        precision: Precision,
    ) -> Vec<OpenFault> {
        let has_solution = |fault: &Fault| ledgers.has_solution(fault);
        let chosen = representatives(self.problem.kernel, &ledgers.main, has_solution);
        if chosen.is_empty() {
            return Vec::new();
        }
        let mut open: Vec<_> = chosen.iter().copied().map(OpenFault::without_scenarios).collect();
        for ledger in ledgers.iter().rev().filter(|_| !self.has_seen_fault) {
            add_scenarios(ledger, &mut open);
        }

        // Where a loop left some variable unknown, a few iterations that are run exactly say more.
        let few = &chosen[..chosen.len().min(FEW_FAULTS)];
        let mut over_approximate = faults_that_mention(&ledgers.main, few.iter(), |origin| {
            matches!(origin, Origin::Carried(_) | Origin::Exit(_) | Origin::Handed(..))
        });
        over_approximate.extend(few.iter().filter(|fault| !has_solution(fault)));
        let is_over_approximate = |fault: &Fault| over_approximate.contains(fault);
        let summary = ledgers.main.summary();
        let bounded = Precision { unroll: Unroll::UpTo(BOUNDED_ITERATIONS), ..precision };
        if !over_approximate.is_empty()
            && !self.has_seen_fault
            && summary.loops.len() > 0
            && !summary.is_deep()
            && let Ok(mut bounded) = self.new_ledger(bounded, Selection::Only(&is_over_approximate))
        {
            self.first_pass(&mut bounded);
            add_scenarios(&bounded, &mut open);
        }

        let is_late = self.problem.deadline.check().is_err();
        for undecided in open.iter_mut().filter(|open| !has_solution(&open.fault)) {
            undecided.gave_up = Some(if is_late { GaveUp::TimeLimit } else { GaveUp::SolverLimit });
        }
        self.end_stage("scenarios");
        open
    }
}

/// Inlining makes several faults of one pair of places. One with a solution stands for the rest.
fn representatives(
    kernel: &Kernel,
    ledger: &Ledger,
    has_solution: impl Fn(&Fault) -> bool,
) -> Vec<Fault> {
    let mut faults: Vec<Fault> = ledger.open().keys().copied().collect();
    faults.sort_unstable();
    let mut by_place: IndexMap<_, Fault> = IndexMap::new();
    for fault in faults {
        let mut spans: [Span; 2] = fault.spans(kernel);
        spans.sort();
        let best = by_place.entry((discriminant(&fault), spans)).or_insert(fault);
        if !has_solution(best) && has_solution(&fault) {
            *best = fault;
        }
    }
    by_place.into_values().collect()
}

/// Adds scenarios from the first few conditions of each fault that have any.
///
/// With no launch from the user, Z3 is seldom of use, and one run of the interpreter often shows
/// many faults. So only the first faults get a search, and only one of those gets Z3.
fn add_scenarios(ledger: &Ledger, faults: &mut [OpenFault]) {
    let context = ledger.context();
    let is_given = context.kernel.launch == LaunchOrigin::User;
    let is_spent = frugal::is_spent(ledger);
    let find = |fault: &OpenFault, most, is_small, tries| {
        let open = ledger.open().get(&fault.fault);
        let conditions = open.into_iter().flat_map(|open| &open.conditions).take(tries);
        let in_time = conditions.take_while(|_| context.portfolio.deadline.check().is_ok());
        let manner = Manner { most, facts: Facts::All, is_small };
        let found = in_time.filter_map(|it| scenarios::find(&context, it, manner));
        Vec::from_iter(found.take(if is_small { 2 } else { 1 }))
    };
    let is_solved =
        |it: &OpenFault| ledger.open().get(&it.fault).is_some_and(|it| it.is_satisfiable);
    let mut faults = Vec::from_iter(faults);
    if !is_given {
        faults.sort_by_key(|fault| !is_solved(fault));
        faults.truncate(SOME_FAULTS);
    }
    faults.par_iter_mut().enumerate().for_each(|(rank, fault)| {
        let found = match (is_given, rank < FEW_FAULTS) {
            (true, is_small) => find(fault, Effort::Normal, is_small, if is_small { 6 } else { 3 }),
            (false, true) if !is_spent || rank < 2 => {
                find(fault, Effort::Arithmetic, rank < FEW_FAULTS / 2, 2)
            }
            (false, _) => find(fault, Effort::Quick, false, 1),
        };
        fault.scenarios.extend(found);
    });
    if !is_given
        && faults.iter().all(|it| it.scenarios.is_empty())
        && let Some(first) = faults.first_mut()
    {
        first.scenarios = find(first, Effort::Brief, true, 1);
    }
}
