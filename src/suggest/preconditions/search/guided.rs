//! The counterexample-guided search for the conjuncts that remove one fault.
//!
//! It starts from the cheapest candidates that rule out every counterexample so far, and adds one
//! for each new counterexample until the proof goes through. Then it drops what is not needed.
//!
//! ```text
//! out[y * pitch + x] = 0, if x < width
//!
//! no-overflow bounds       counterexample: pitch = 1, width = 2
//! + width <= pitch         proved
//! ```
//!
//! Nothing here is trusted: the prover checks the very text that is shown.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use super::{MAX_CONJUNCTS, Search, Set, sorted, without};
use crate::base::budget::Effort;
use crate::base::budget::preconditions::{
    MAX_WORK_AFTER_A_DEFECT, MAX_WORK_FOR_ONE, MAX_WORK_TO_IMPROVE,
};
use crate::base::deadline::TimedOut;
use crate::front::requires::parse_condition;
use crate::ir::Op;
use crate::ir::scenario::{Scenario, Unknown};
use crate::prove::Decision;
use crate::solver::query::{Evaluator, Model};
use crate::suggest::preconditions::candidates;
use crate::suggest::preconditions::cover::{self, Choice};
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::target::Target;

/// How often a search starts afresh: to find a sufficient set, and to find a cheaper one.
const MAX_STARTS: usize = 4;
const MAX_IMPROVEMENTS: usize = 6;
/// How many checks in a row may end undecided.
const PATIENCE: usize = 3;
/// The dearest candidate that nearly every host meets.
const PLAIN_COST: u32 = 14;

/// What has been learnt about one target. Every set here is in addition to those already chosen.
struct Progress<'t> {
    target: &'t Target,
    /// The cheapest first.
    choices: Vec<Choice>,
    counterexamples: u32,
    /// These, and all that contain them, are trivial.
    trivial: Vec<Set>,
    tried: FxHashSet<Set>,
    /// The largest set that had no exact counterexample, and the most plain conjuncts that one
    /// counterexample met.
    undecided: Set,
    refuted: Set,
    /// The value of `work` at which to give up.
    limit: u64,
}

impl Search<'_> {
    /// The conjuncts to add, which are none if those already chosen suffice.
    pub(super) fn find_sufficient(&mut self, target: &Target) -> Result<Option<Set>, TimedOut> {
        let (choices, limit) = (self.choices(target), self.limit.min(self.work + MAX_WORK_FOR_ONE));
        let (counterexamples, trivial, tried, undecided, refuted) = Default::default();
        let mut progress = Progress {
            target,
            choices,
            counterexamples,
            trivial,
            tried,
            undecided,
            refuted,
            limit,
        };
        let found = self.search(&mut progress);
        if !matches!(found, Ok(Some(_))) {
            if progress.undecided.is_empty() {
                self.limit = self.limit.min(self.work + MAX_WORK_AFTER_A_DEFECT);
                self.likely.extend(progress.refuted);
            } else {
                let customary = progress
                    .choices
                    .iter()
                    .map(|choice| choice.id)
                    .filter(|&id| self.candidates[id].customary);
                self.likely.extend(progress.undecided.iter().copied().chain(customary));
            }
        }
        found
    }

    fn search(&mut self, progress: &mut Progress) -> Result<Option<Set>, TimedOut> {
        if progress.choices.is_empty() && self.chosen.is_empty() {
            return Ok(None);
        }
        for _ in 0..MAX_STARTS {
            let Some(seed) = self.seed(progress, u32::MAX) else { break };
            let Some(found) = self.grow(progress, seed)? else { continue };
            let found = self.shrink(progress, found)?;
            let is_empty = found.is_empty() && self.chosen.is_empty();
            if !is_empty && found.len() <= MAX_CONJUNCTS && self.check_non_trivial(progress, &found)
            {
                return Ok(Some(self.improve(progress, found)));
            }
        }
        Ok(None)
    }

    fn choices(&mut self, target: &Target) -> Vec<Choice> {
        let mentions = Mentions::new(target, &self.kernel, &self.reach.summary);
        let mut choices = Vec::new();
        for guess in candidates::guess(&mentions, &self.kernel, &self.grid, &self.reach.summary) {
            // What is proved is the very text that is printed.
            if let Some(term) = parse_condition(&guess.text, &mut self.kernel, &self.settings.input)
            {
                let entry = self.candidates.entry(term);
                let id = entry.index();
                choices.push(Choice { id, cost: entry.or_insert(guess).cost, excludes: 0 });
            }
        }
        choices.sort_by_key(|choice| (choice.cost, choice.id));
        choices.dedup_by_key(|choice| choice.id);
        choices
    }

    fn has_budget(&self, progress: &Progress) -> bool {
        self.work < progress.limit
            && progress.counterexamples < u128::BITS
            && self.deadline.check().is_ok()
    }

    /// The cheapest untried set under `bound` that rules out every counterexample and is not
    /// trivial.
    fn seed(&mut self, progress: &mut Progress, bound: u32) -> Option<Set> {
        while self.has_budget(progress) {
            let allowed = |set: &[usize]| {
                !(progress.is_trivial(set)
                    || (progress.excludes_all(set) && progress.tried.contains(&sorted(set))))
            };
            let set =
                cover::cheapest(&progress.choices, progress.counterexamples, bound, &allowed)?;
            self.work += 10;
            if set.is_empty() || self.check_non_trivial(progress, &set) {
                return Some(set);
            }
        }
        None
    }

    /// Adds a candidate against each new counterexample, until the fault is gone or none is left.
    /// It starts with the numbers positive and small, where nothing wraps around and queries are
    /// easy.
    fn grow(&mut self, progress: &mut Progress, mut set: Set) -> Result<Option<Set>, TimedOut> {
        self.add_bounds(progress, &mut set);
        let (mut passed_over, mut undecided, mut sure) = (Set::new(), 0, set.len());
        while self.has_budget(progress) && undecided < PATIENCE {
            self.effort = Effort::Brief;
            match self.attempt(progress, &set)? {
                Decision::Absent { used_z3 } => {
                    self.effort = if used_z3 { Effort::Brief } else { Effort::Arithmetic };
                    return Ok(Some(set));
                }
                Decision::Possible { .. } => (undecided, sure) = (0, set.len()),
                Decision::Undecided => {
                    undecided += 1;
                    passed_over.extend(set.drain(sure..).next());
                }
            }
            let Some(newest) = progress.counterexamples.checked_sub(1) else { break };
            let useful =
                progress.choices.iter().filter(|choice| choice.excludes >> newest & 1 == 1);
            let useful: Set = useful
                .map(|choice| choice.id)
                .filter(|id| !passed_over.contains(id) && !set.contains(id))
                .collect();
            let mut larger = useful.into_iter().map(|id| [&set[..], &[id]].concat());
            let Some(next) = larger
                .find(|next| self.has_budget(progress) && self.has_wide_launch(progress, next))
            else {
                break;
            };
            set = next;
        }
        Ok(None)
    }

    /// Whether a set has the no-overflow bounds, but for those that leave no launch.
    fn has_bounds(&self, progress: &Progress, set: &[usize]) -> bool {
        let mut bounds = progress
            .choices
            .iter()
            .map(|choice| choice.id)
            .filter(|&id| self.candidates[id].prevents_overflow);
        bounds.all(|id| {
            set.contains(&id)
                || self.chosen.contains(&id)
                || progress.is_trivial(&[set, &[id]].concat())
        })
    }

    fn add_bounds(&mut self, progress: &mut Progress, set: &mut Set) {
        let ids: Set = progress.choices.iter().map(|choice| choice.id).collect();
        for id in ids {
            if self.candidates[id].prevents_overflow
                && !set.contains(&id)
                && !self.chosen.contains(&id)
            {
                set.push(id);
                if !self.has_wide_launch(progress, set) {
                    progress.trivial.push(set.clone());
                    set.pop();
                }
            }
        }
    }

    /// Drops the conjuncts that are not needed, the dearest first, and weakens the rest.
    fn shrink(&mut self, progress: &mut Progress, mut set: Set) -> Result<Set, TimedOut> {
        set.sort_by_key(|&id| std::cmp::Reverse(self.candidates[id].cost));
        // Most of the no-overflow bounds are needless, as a rule.
        let plain: Set =
            set.iter().copied().filter(|&id| !self.candidates[id].prevents_overflow).collect();
        if self.suffices(progress, &plain)? {
            set = plain;
        }
        for id in set.clone() {
            if self.suffices(progress, &without(&set, id))? {
                set = without(&set, id);
            }
        }
        let replacements = progress
            .choices
            .iter()
            .map(|choice| choice.id)
            .filter(|&id| !self.candidates[id].weakens.is_empty());
        for id in replacements.collect::<Set>() {
            let (replaced, kept): (Set, Set) = set.iter().partition(|&&own| {
                self.candidates[id].weakens.contains(&self.candidates[own].text)
            });
            let weaker = [&kept[..], &[id]].concat();
            if replaced.len() == self.candidates[id].weakens.len()
                && self.suffices(progress, &weaker)?
            {
                set = weaker;
            }
        }
        Ok(set)
    }

    /// Whether a new set is proved to remove the fault.
    fn suffices(&mut self, progress: &mut Progress, set: &[usize]) -> Result<bool, TimedOut> {
        let may = progress.counterexamples < u128::BITS
            && progress.excludes_all(set)
            && !progress.tried.contains(&sorted(set));
        Ok(may && matches!(self.attempt(progress, set)?, Decision::Absent { .. }))
    }

    /// Looks a little further, for a cheaper set.
    fn improve(&mut self, progress: &mut Progress, found: Set) -> Set {
        progress.limit = progress.limit.min(self.work + MAX_WORK_TO_IMPROVE);
        let cost = found.iter().map(|&id| self.candidates[id].cost).sum();
        for _ in (0..MAX_IMPROVEMENTS).filter(|_| !found.is_empty()) {
            let Some(seed) = self.seed(progress, cost) else { break };
            if matches!(self.attempt(progress, &seed), Ok(Decision::Absent { .. })) {
                return seed;
            }
        }
        found
    }

    fn has_wide_launch(&mut self, progress: &mut Progress, set: &[usize]) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        !progress.is_trivial(set)
            && self.non_triviality.has_wide_launch(&self.kernel.terms, &conditions, &mut self.work)
    }

    /// If it is trivial, notes the least part of the set that is to blame.
    fn check_non_trivial(&mut self, progress: &mut Progress, set: &[usize]) -> bool {
        if self.is_non_trivial(set) {
            return true;
        }
        let mut blamed = set.to_vec();
        for &id in set {
            if blamed.len() > 1 && !self.is_non_trivial(&without(&blamed, id)) {
                blamed.retain(|&other| other != id);
            }
        }
        progress.trivial.push(blamed);
        false
    }

    /// Checks the target under a set, and notes which candidates would rule out the counterexample
    /// that comes back.
    fn attempt(&mut self, progress: &mut Progress, set: &[usize]) -> Result<Decision, TimedOut> {
        progress.tried.insert(sorted(set));
        let decision =
            self.check(std::slice::from_ref(progress.target), &[&self.chosen, set].concat());
        match decision {
            Ok(Decision::Absent { .. }) => {}
            Ok(Decision::Possible { may_lack_invariant, .. })
                if !may_lack_invariant || self.has_bounds(progress, set) =>
            {
                let plain = set.iter().filter(|&&id| {
                    self.candidates[id].cost <= PLAIN_COST || self.candidates[id].prevents_overflow
                });
                progress.refuted = std::cmp::max_by_key(
                    std::mem::take(&mut progress.refuted),
                    plain.copied().collect(),
                    Set::len,
                );
            }
            _ if set.len() >= progress.undecided.len() => progress.undecided = set.to_vec(),
            _ => {}
        }
        let decision = decision?;
        // A counterexample that an invariant would remove may vanish under bounds that it meets,
        // since those give the loops invariants.
        if let Decision::Possible { scenario, may_lack_invariant } = &decision
            && (!may_lack_invariant || self.has_bounds(progress, set))
        {
            let (terms, values) = (&self.kernel.terms, constants(scenario));
            let mut evaluator = Evaluator::new(terms, values.clone());
            let is_free = |op| match op {
                Op::Apply(function) => !values.0.contains_key(&(function, Vec::new())),
                _ => false,
            };
            for choice in progress.choices.iter_mut().filter(|choice| !set.contains(&choice.id)) {
                let term = self.terms(&[choice.id])[0];
                if !terms.mentions(term, is_free) && evaluator.holds(term) == Some(false) {
                    choice.excludes |= 1 << progress.counterexamples;
                }
            }
            progress.counterexamples += 1;
        }
        Ok(decision)
    }
}

impl Progress<'_> {
    fn is_trivial(&self, set: &[usize]) -> bool {
        self.trivial.iter().any(|trivial| trivial.iter().all(|id| set.contains(id)))
    }

    fn excludes_all(&self, set: &[usize]) -> bool {
        let chosen = self.choices.iter().filter(|choice| set.contains(&choice.id));
        chosen.fold(0, |all, choice| all | choice.excludes).count_ones() == self.counterexamples
    }
}

/// The sizes and the arguments that matter to a scenario.
fn constants(scenario: &Scenario) -> Model {
    let constant = |((unknown, at), value): (&(Unknown, Vec<IBig>), &IBig)| match unknown {
        Unknown::Function(function) if at.is_empty() => {
            Some(((*function, Vec::new()), value.clone()))
        }
        _ => None,
    };
    Model(scenario.values.iter().filter_map(constant).collect())
}
