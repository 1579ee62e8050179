//! Runs a loop one iteration at a time, where constants bound their number.
//!
//! ```text
//! s := 4;
//! while (s > 0) { if (tid < s) { A[tid] := A[tid + s]; } BARRIER(); s := s div 2; }
//! ```
//!
//! The closed form of `s` is `4 div 2^k`, which solvers find hard. Unrolled, the loop reads
//! `A[tid + 4]`, `A[tid + 2]` and `A[tid + 1]`, and every query is linear.
//!
//! # Why it is sound
//!
//! Whether to unroll, and how far, is a heuristic. [`Executor::unroll`] checks it, and is trusted:
//! it gives up if any path still goes round after the last iteration. Only under [`Unroll::UpTo`]
//! does it drop such paths, and that summary must never be used for a proof.

use rustc_hash::FxHashMap;

use super::Iteration;
use super::closed_forms::{ClosedForms, MAX_VARIABLES};
use super::limits::is_past_limit;
use crate::base::deadline::TimedOut;
use crate::ir::cfg::LoopId;
use crate::ir::{Id, Op, Pool, Term};
use crate::summary::execute::{Edge, Executor, State};
use crate::summary::{Carried, LoopSummary, Unroll};

/// The most iterations that are unrolled.
const MAX_TRIPS: u32 = 64;
/// The same, where only a limit on a symbol bounds their number.
const MAX_STAGES: u32 = 14;
/// Nothing is unrolled that would take the statements run past this.
const MAX_STEPS: u32 = 60_000;
const MAX_STEPS_FOR_WITNESS: u32 = 3_000;

impl Executor<'_> {
    /// How many visits to the loop's head to unroll, or `None` to summarise it. One iteration took
    /// `cost` steps.
    pub(super) fn trips_to_unroll(
        &mut self,
        iteration: &Iteration,
        forms: &ClosedForms,
        cost: u32,
    ) -> Option<u32> {
        let affordable = self.affordable_trips(cost);
        // Unrolling pays where it turns a variable that is not linear into plain numbers.
        let terms = &self.summary.terms;
        let pays = iteration.initialises
            || forms.nonlinear.iter().any(|variable| {
                terms.value(variable.first).is_some()
                    && !terms.mentions(variable.next, |op| op == Op::Select)
            });
        let trips = self.trip_count(iteration, affordable, &[]);
        // The stages of a sorting network are few even if their number is open. Its barrier lies
        // in an inner loop, whose closed forms are too hard.
        let is_network = pays
            && iteration.phase.is_some()
            && self.summary.loops.len() > iteration.id.index() + 1;
        if trips.is_none() && is_network {
            let facts = self.facts_under(self.summary.loops[iteration.id].entry.guard);
            let most = self.trip_count(iteration, affordable.min(MAX_STAGES), &facts);
            if most.is_some() {
                return most;
            }
        }
        match self.precision.unroll {
            Unroll::Irregular => {
                self.summary.can_unroll_more |= trips.is_some() && !pays;
                trips.filter(|&trips| pays || trips <= 1)
            }
            Unroll::Constant => trips,
            // The head is visited once more than the body.
            Unroll::UpTo(bound) => trips.or((bound < affordable).then_some(bound + 1)),
        }
    }

    fn facts_under(&self, guard: Term) -> Vec<Term> {
        [&self.summary.terms.conjuncts(guard)[..], &self.summary.preconditions].concat()
    }

    fn affordable_trips(&self, cost: u32) -> u32 {
        let limit = match self.precision.unroll {
            Unroll::UpTo(_) => MAX_STEPS_FOR_WITNESS,
            Unroll::Irregular | Unroll::Constant => MAX_STEPS,
        };
        let fits = |trips: &u32| self.steps.saturating_add(trips.saturating_mul(cost)) <= limit;
        (1..=MAX_TRIPS).take_while(fits).last().unwrap_or(0)
    }

    /// How often the head is visited at most, if constants and these facts show that it is no more than
    /// `limit`. It steps the recurrences, which is much cheaper than running the body.
    fn trip_count(&mut self, iteration: &Iteration, limit: u32, facts: &[Term]) -> Option<u32> {
        let LoopSummary { counter, continues, .. } = self.summary.loops[iteration.id];
        let terms = &mut self.summary.terms;
        // From here on, `first` is a variable's value in the iteration that has been reached.
        let mut control = control_variables(terms, continues, &iteration.variables);
        for trips in 1..=limit {
            let mut values: FxHashMap<Term, Term> =
                control.iter().map(|variable| (variable.value, variable.first)).collect();
            let goes_on = terms.substitute_from(counter, continues, &mut values);
            if terms.is(goes_on, 0) || is_past_limit(terms, goes_on, facts) {
                return Some(trips);
            }
            // If the constants settle no conjunct of the condition, they will not end the loop.
            let is_hopeless = terms.conjuncts(goes_on).len() >= terms.conjuncts(continues).len();
            for variable in &mut control {
                variable.first = terms.substitute_from(counter, variable.next, &mut values);
            }
            control.retain(|variable| terms.value(variable.first).is_some());
            if is_hopeless && facts.is_empty() {
                break;
            }
        }
        None
    }

    /// The jumps that leave the loop, or `None` if it may go on past that many visits to its head.
    pub(super) fn unroll(
        &mut self,
        id: LoopId,
        state: State,
        trips: u32,
    ) -> Result<Option<Vec<Edge>>, TimedOut> {
        let (mut again, mut exits) = (Some(state), Vec::new());
        for trip in 0..trips {
            let Some(state) = again.take() else { break };
            self.iterations.push(self.summary.terms.int(trip));
            let end = self.run_body(id, state)?;
            self.iterations.pop();
            again = end.again;
            exits.extend(end.leaving);
        }
        let again = again.filter(|state| {
            let guard = self.paths.guard(state.path);
            !is_past_limit(&self.summary.terms, guard, &self.facts_under(guard))
        });
        match (again, self.precision.unroll) {
            (None, _) => {}
            (Some(state), Unroll::UpTo(_)) => self.block(&state),
            (Some(_), Unroll::Irregular | Unroll::Constant) => return Ok(None),
        }
        Ok(Some(exits))
    }
}

/// The variables that start as constants and on which the loop's condition depends, directly or
/// through each other.
fn control_variables(terms: &Pool, continues: Term, variables: &[Carried]) -> Vec<Carried> {
    let mut control: Vec<Carried> = Vec::new();
    if variables.len() > MAX_VARIABLES {
        return control;
    }
    let mut pending = vec![continues];
    while let Some(term) = pending.pop() {
        for variable in variables {
            if terms.value(variable.first).is_some()
                && !control.iter().any(|known| known.value == variable.value)
                && terms.contains(term, variable.value)
            {
                control.push(*variable);
                pending.push(variable.next);
            }
        }
    }
    control
}
