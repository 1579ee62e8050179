//! The search for the conjuncts that cure one finding, guided by counterexamples.
//!
//! It starts from the cheapest candidates that rule out every witness so far, and adds one for each
//! new witness until the proof goes through.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use super::{MAX_CONJUNCTS, Search, Set, sorted, without};
use crate::base::deadline::TimedOut;
use crate::front::requires::parse_condition;
use crate::ir::Op;
use crate::ir::scenario::{Scenario, Unknown};
use crate::prove::Probed;
use crate::solver::query::{Evaluator, Model};
use crate::suggest::preconditions::candidates;
use crate::suggest::preconditions::cover::{self, Choice};
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::target::Target;

/// The work for one finding.
const MAX_WORK_FOR_ONE: u64 = 3_000;
/// The work on the others, once every witness of one finding has come back.
const MAX_WORK_AFTER_A_DEFECT: u64 = 1_500;
/// The work on a cheaper cure, once there is one.
const MAX_WORK_TO_IMPROVE: u64 = 400;
/// How often a search starts afresh: to find a cure, and to find a cheaper one.
const MAX_STARTS: usize = 4;
const MAX_IMPROVEMENTS: usize = 6;
/// How many probes in a row may end undecided.
const PATIENCE: usize = 3;
/// The dearest candidate that nearly every host meets.
const PLAIN_COST: u32 = 14;

/// What has been learnt about one target. Every set here is in addition to those already chosen.
struct Hunt<'t> {
    target: &'t Target,
    /// The cheapest first.
    choices: Vec<Choice>,
    witnesses: u32,
    /// These, and all that contain them, leave no room.
    cramped: Vec<Set>,
    tried: FxHashSet<Set>,
    /// The largest set that had no exact witness, and the most plain conjuncts that one witness
    /// met.
    undecided: Set,
    refuted: Set,
    /// The value of `work` at which to give up.
    limit: u64,
}

impl Search<'_> {
    /// The conjuncts to add, which are none if those already chosen suffice.
    pub(super) fn cure(&mut self, target: &Target) -> Result<Option<Set>, TimedOut> {
        let (choices, limit) = (self.choices(target), self.limit.min(self.work + MAX_WORK_FOR_ONE));
        let (witnesses, cramped, tried, undecided, refuted) = Default::default();
        let mut hunt =
            Hunt { target, choices, witnesses, cramped, tried, undecided, refuted, limit };
        let found = self.hunt(&mut hunt);
        if !matches!(found, Ok(Some(_))) {
            if hunt.undecided.is_empty() {
                self.limit = self.limit.min(self.work + MAX_WORK_AFTER_A_DEFECT);
                self.likely.extend(hunt.refuted);
            } else {
                let customary = hunt
                    .choices
                    .iter()
                    .map(|choice| choice.id)
                    .filter(|&id| self.candidates[id].customary);
                self.likely.extend(hunt.undecided.iter().copied().chain(customary));
            }
        }
        found
    }

    fn hunt(&mut self, hunt: &mut Hunt) -> Result<Option<Set>, TimedOut> {
        if hunt.choices.is_empty() && self.chosen.is_empty() {
            return Ok(None);
        }
        for _ in 0..MAX_STARTS {
            let Some(seed) = self.seed(hunt, u32::MAX) else { break };
            let Some(found) = self.grow(hunt, seed)? else { continue };
            let found = self.shrink(hunt, found)?;
            let is_empty = found.is_empty() && self.chosen.is_empty();
            if !is_empty && found.len() <= MAX_CONJUNCTS && self.leaves_room(hunt, &found) {
                return Ok(Some(self.improve(hunt, found)));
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

    fn has_budget(&self, hunt: &Hunt) -> bool {
        self.work < hunt.limit && hunt.witnesses < u128::BITS && self.deadline.check().is_ok()
    }

    /// The cheapest untried set under `bound` that rules out every witness and leaves room.
    fn seed(&mut self, hunt: &mut Hunt, bound: u32) -> Option<Set> {
        while self.has_budget(hunt) {
            let allowed = |set: &[usize]| {
                !(hunt.is_cramped(set)
                    || (hunt.excludes_all(set) && hunt.tried.contains(&sorted(set))))
            };
            let set = cover::cheapest(&hunt.choices, hunt.witnesses, bound, &allowed)?;
            self.work += 10;
            if set.is_empty() || self.leaves_room(hunt, &set) {
                return Some(set);
            }
        }
        None
    }

    /// Adds a candidate against each new witness, until the fault is gone or none is left. It
    /// starts with the numbers positive and small, where nothing wraps around and queries are easy.
    fn grow(&mut self, hunt: &mut Hunt, mut set: Set) -> Result<Option<Set>, TimedOut> {
        self.tame(hunt, &mut set);
        let (mut passed_over, mut undecided, mut sure) = (Set::new(), 0, set.len());
        while self.has_budget(hunt) && undecided < PATIENCE {
            self.use_z3 = true;
            match self.attempt(hunt, &set)? {
                Probed::Absent { by_z3 } => {
                    self.use_z3 = by_z3;
                    return Ok(Some(set));
                }
                Probed::Possible { .. } => (undecided, sure) = (0, set.len()),
                Probed::Undecided => {
                    undecided += 1;
                    passed_over.extend(set.drain(sure..).next());
                }
            }
            let Some(newest) = hunt.witnesses.checked_sub(1) else { break };
            let useful = hunt.choices.iter().filter(|choice| choice.excludes >> newest & 1 == 1);
            let useful: Set = useful
                .map(|choice| choice.id)
                .filter(|id| !passed_over.contains(id) && !set.contains(id))
                .collect();
            let mut larger = useful.into_iter().map(|id| [&set[..], &[id]].concat());
            let Some(next) =
                larger.find(|next| self.has_budget(hunt) && self.has_wide_launch(hunt, next))
            else {
                break;
            };
            set = next;
        }
        Ok(None)
    }

    /// Whether a set has the taming candidates, but for those that leave no launch.
    fn is_tame(&self, hunt: &Hunt, set: &[usize]) -> bool {
        let mut taming =
            hunt.choices.iter().map(|choice| choice.id).filter(|&id| self.candidates[id].tames);
        taming.all(|id| {
            set.contains(&id)
                || self.chosen.contains(&id)
                || hunt.is_cramped(&[set, &[id]].concat())
        })
    }

    fn tame(&mut self, hunt: &mut Hunt, set: &mut Set) {
        let ids: Set = hunt.choices.iter().map(|choice| choice.id).collect();
        for id in ids {
            if self.candidates[id].tames && !set.contains(&id) && !self.chosen.contains(&id) {
                set.push(id);
                if !self.has_wide_launch(hunt, set) {
                    hunt.cramped.push(set.clone());
                    set.pop();
                }
            }
        }
    }

    /// Drops the conjuncts that are not needed, the dearest first, and weakens the rest.
    fn shrink(&mut self, hunt: &mut Hunt, mut set: Set) -> Result<Set, TimedOut> {
        set.sort_by_key(|&id| std::cmp::Reverse(self.candidates[id].cost));
        // Most of the taming is needless, as a rule.
        let plain: Set = set.iter().copied().filter(|&id| !self.candidates[id].tames).collect();
        if self.suffices(hunt, &plain)? {
            set = plain;
        }
        for id in set.clone() {
            if self.suffices(hunt, &without(&set, id))? {
                set = without(&set, id);
            }
        }
        let replacements = hunt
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
                && self.suffices(hunt, &weaker)?
            {
                set = weaker;
            }
        }
        Ok(set)
    }

    /// Whether a new set is proved to remove the fault.
    fn suffices(&mut self, hunt: &mut Hunt, set: &[usize]) -> Result<bool, TimedOut> {
        let may = hunt.witnesses < u128::BITS
            && hunt.excludes_all(set)
            && !hunt.tried.contains(&sorted(set));
        Ok(may && matches!(self.attempt(hunt, set)?, Probed::Absent { .. }))
    }

    /// Looks a little further, for a cheaper cure.
    fn improve(&mut self, hunt: &mut Hunt, found: Set) -> Set {
        hunt.limit = hunt.limit.min(self.work + MAX_WORK_TO_IMPROVE);
        let cost = found.iter().map(|&id| self.candidates[id].cost).sum();
        for _ in (0..MAX_IMPROVEMENTS).filter(|_| !found.is_empty()) {
            let Some(seed) = self.seed(hunt, cost) else { break };
            if matches!(self.attempt(hunt, &seed), Ok(Probed::Absent { .. })) {
                return seed;
            }
        }
        found
    }

    fn has_wide_launch(&mut self, hunt: &mut Hunt, set: &[usize]) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        !hunt.is_cramped(set)
            && self.room.has_wide_launch(&self.kernel.terms, &conditions, &mut self.work)
    }

    /// If it leaves none, notes the least part of the set that is to blame.
    fn leaves_room(&mut self, hunt: &mut Hunt, set: &[usize]) -> bool {
        if self.is_roomy(set) {
            return true;
        }
        let mut blamed = set.to_vec();
        for &id in set {
            if blamed.len() > 1 && !self.is_roomy(&without(&blamed, id)) {
                blamed.retain(|&other| other != id);
            }
        }
        hunt.cramped.push(blamed);
        false
    }

    /// Probes the target under a set, and notes which candidates would rule out the witness that
    /// comes back.
    fn attempt(&mut self, hunt: &mut Hunt, set: &[usize]) -> Result<Probed, TimedOut> {
        hunt.tried.insert(sorted(set));
        let probed = self.probe(std::slice::from_ref(hunt.target), &[&self.chosen, set].concat());
        match probed {
            Ok(Probed::Absent { .. }) => {}
            Ok(Probed::Possible { vague, .. }) if !vague || self.is_tame(hunt, set) => {
                let plain = set.iter().filter(|&&id| {
                    self.candidates[id].cost <= PLAIN_COST || self.candidates[id].tames
                });
                hunt.refuted = std::cmp::max_by_key(
                    std::mem::take(&mut hunt.refuted),
                    plain.copied().collect(),
                    Set::len,
                );
            }
            _ if set.len() >= hunt.undecided.len() => hunt.undecided = set.to_vec(),
            _ => {}
        }
        let probed = probed?;
        // A vague witness may vanish under bounds that it meets, since those give the loops
        // invariants.
        if let Probed::Possible { scenario, vague } = &probed
            && (!vague || self.is_tame(hunt, set))
        {
            let (terms, values) = (&self.kernel.terms, constants(scenario));
            let mut evaluator = Evaluator::new(terms, values.clone());
            let is_free = |op| matches!(op, Op::Apply(function) if !values.0.contains_key(&(function, Vec::new())));
            for choice in hunt.choices.iter_mut().filter(|choice| !set.contains(&choice.id)) {
                let term = self.terms(&[choice.id])[0];
                if !terms.mentions(term, is_free) && evaluator.holds(term) == Some(false) {
                    choice.excludes |= 1 << hunt.witnesses;
                }
            }
            hunt.witnesses += 1;
        }
        Ok(probed)
    }
}

impl Hunt<'_> {
    fn is_cramped(&self, set: &[usize]) -> bool {
        self.cramped.iter().any(|cramped| cramped.iter().all(|id| set.contains(id)))
    }

    fn excludes_all(&self, set: &[usize]) -> bool {
        let chosen = self.choices.iter().filter(|choice| set.contains(&choice.id));
        chosen.fold(0, |all, choice| all | choice.excludes).count_ones() == self.witnesses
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
