//! The counterexample-guided search for the conjuncts that remove one fault.
//!
//! It starts from what nearly every host meets: positive sizes that do not wrap around, and one
//! thread in each dimension that the addresses ignore. If the addresses have strides, their
//! [layout](crate::suggest::preconditions::layouts) is added. Beside those it tries the cheapest
//! candidates that rule out every counterexample so far, until the proof goes through.
//!
//! ```text
//! tile[y][x] = 0, with 16 cells to a row
//!
//! what is presumed         counterexample: blockDim.x = 17
//! + blockDim.x <= 16       proved
//! ```
//!
//! Nothing here is trusted: the prover checks the very text that is shown.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use super::choices::Laid;
use super::{MAX_CONJUNCTS, Search, Set, sorted};
use crate::base::budget::Effort;
use crate::base::budget::preconditions::{
    MAX_WORK_AFTER_A_DEFECT, MAX_WORK_AS_SECOND_CHOICE, MAX_WORK_FOR_ONE,
};
use crate::base::deadline::TimedOut;
use crate::ir::scenario::{Scenario, Unknown};
use crate::ir::{LaunchOrigin, Op};
use crate::prove::Decision;
use crate::solver::query::{Evaluator, Model};
use crate::suggest::preconditions::cover::{self, Choice};
use crate::suggest::preconditions::layouts::Layout;
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::target::Target;

/// How many checks may end undecided.
const PATIENCE: usize = 4;
/// The dearest candidate that nearly every host meets.
const PLAIN_COST: u32 = 14;
/// After so many counterexamples, harder ones are sought.
const EASY_COUNTEREXAMPLES: u32 = 3;
/// The most checks that are spent on that.
const MAX_HARDENINGS: usize = 10;

/// One way to go about a target.
struct Way {
    /// Whether each set is checked together with the layout that is derived under it.
    uses_layout: bool,
    choices: Vec<Choice>,
    work: u64,
}

/// What has been learnt about one target. Every set here is in addition to those already chosen.
struct Progress<'t> {
    target: &'t Target,
    uses_layout: bool,
    /// The cheapest first.
    choices: Vec<Choice>,
    /// What every set is checked with.
    presumed: Set,
    counterexamples: u32,
    /// These, and all that contain them, are trivial.
    trivial: Vec<Set>,
    tried: FxHashSet<Set>,
    /// On how many sets the solvers gave up.
    undecided: usize,
    /// The value of `work` at which to give up.
    limit: u64,
}

impl Search<'_> {
    /// The conjuncts to add, which are none if those already chosen suffice.
    pub(super) fn find_sufficient(&mut self, target: &Target) -> Result<Option<Set>, TimedOut> {
        let mut is_undecided = false;
        for Way { uses_layout, mut choices, work } in self.ways(target)? {
            let limit = self.limit.min(self.work + work);
            let weaker = Set::from_iter(choices.iter().map(|choice| choice.id));
            let presumed = self.presume(target, &mut choices);
            let (counterexamples, trivial, tried, undecided) = Default::default();
            let mut progress = Progress {
                target,
                uses_layout,
                choices,
                presumed,
                counterexamples,
                trivial,
                tried,
                undecided,
                limit,
            };
            if let Some(found) = self.search(&mut progress, &weaker)? {
                return Ok(Some(found));
            }
            let Laid { set, layout } = self.completed(&progress, &[])?;
            // No launch and no guard limits these strides, so neither the host nor the kernel is to
            // blame if they cannot be laid out.
            let are_free = layout.is_some_and(|(_, it)| it.is_in_strides_alone)
                && self.kernel.launch != LaunchOrigin::Host;
            if are_free && progress.is_trivial(&[]) {
                self.without_layout.push(target.fault.object(&self.kernel));
            }
            self.likely.extend(set);
            self.laid_out.insert(target.fault.object(&self.kernel));
            if progress.undecided > 0 {
                is_undecided = true;
                let is_customary =
                    |it: &&Choice| self.candidates[it.id].customary && it.cost <= PLAIN_COST;
                self.likely.extend(progress.choices.iter().filter(is_customary).map(|it| it.id));
            }
        }
        if is_undecided {
            self.undecided.push(target.index);
        } else {
            self.limit = self.limit.min(self.work + MAX_WORK_AFTER_A_DEFECT);
        }
        Ok(None)
    }

    /// The likeliest first.
    fn ways(&mut self, target: &Target) -> Result<Vec<Way>, TimedOut> {
        let mut mentions = Mentions::new(target, &self.kernel, &self.reach.summary);
        let choices = self.choices(&mentions);
        let Some(layout) = self.layout(target, &[])? else {
            return Ok(vec![Way { uses_layout: false, choices, work: MAX_WORK_FOR_ONE }]);
        };
        let plain = Way { uses_layout: false, choices, work: MAX_WORK_AS_SECOND_CHOICE };
        mentions.symbols.retain(|it| !layout.arguments.contains(it));
        let laid =
            Way { uses_layout: true, choices: self.choices(&mentions), work: MAX_WORK_FOR_ONE };
        Ok(if layout.counts_groups && !mentions.computed.is_empty() {
            // The host computes the grid from the arguments, so a condition on those says more.
            vec![plain, laid]
        } else if layout.arguments.len() > 1 {
            // No guess at comparisons will do for several strides.
            vec![laid]
        } else {
            vec![laid, plain]
        })
    }

    /// `weaker` are the candidates that may take the place of presumed ones.
    fn search(
        &mut self,
        progress: &mut Progress,
        weaker: &[usize],
    ) -> Result<Option<Set>, TimedOut> {
        let has_nothing = progress.choices.is_empty() && progress.presumed.is_empty();
        if has_nothing && self.chosen.is_empty() && !progress.uses_layout {
            return Ok(None);
        }
        let mut is_hardened = false;
        while self.has_budget(progress) && progress.undecided < PATIENCE {
            if !is_hardened && progress.counterexamples >= EASY_COUNTEREXAMPLES {
                is_hardened = true;
                self.harden(progress)?;
            }
            let Some(guessed) = progress.cheapest() else { break };
            if self.is_to_blame(progress, &guessed) {
                continue;
            }
            let laid = self.completed(progress, &guessed)?;
            let Decision::Absent { effort } = self.attempt(progress, &laid.set)? else { continue };
            if self.is_non_trivial(&laid.set) {
                self.effort = if effort == Effort::Arithmetic { Effort::Proof } else { effort };
                let set = self.trim(progress.target, laid, weaker)?;
                if self.is_short(&set) && self.is_surely_non_trivial(&set) {
                    tracing::debug!(tried = progress.tried.len(), "found");
                    return Ok(Some(set));
                }
            }
            // With nothing guessed, the layout is trivial: rows overlap whatever the host does.
            progress.trivial.push(guessed);
        }
        Ok(None)
    }

    /// A small counterexample is ruled out by many candidates that have nothing to do with its fault,
    /// such as `n % 4 == 0`, and each of their combinations would get a check. So candidates are piled
    /// up while the fault stays. A counterexample that meets them all speaks against each of them.
    fn harden(&mut self, progress: &mut Progress) -> Result<(), TimedOut> {
        let mut pile = Set::new();
        for _ in 0..MAX_HARDENINGS {
            let newest = 1 << (progress.counterexamples - 1);
            let useful = progress.choices.iter().filter(|it| it.excludes & newest != 0);
            let useful = Set::from_iter(useful.map(|it| it.id));
            let mut larger = useful.into_iter().map(|id| [&pile[..], &[id]].concat());
            let next = larger.find(|set| {
                !progress.is_trivial(set)
                    && self.has_budget(progress)
                    && self.is_non_trivial(&[&progress.presumed, &set[..]].concat())
            });
            let Some(next) = next else { break };
            let set = self.completed(progress, &next)?.set;
            let all = [&self.chosen[..], &set].concat();
            let decision = self.check(progress.target, &all, Effort::Quick)?;
            let Decision::Possible { scenario } = decision else { break };
            self.learn(progress, &set, &scenario);
            pile = next;
        }
        Ok(())
    }

    fn trim(&mut self, target: &Target, laid: Laid, weaker: &[usize]) -> Result<Set, TimedOut> {
        let mut set = self.drop_needless(target, laid.set)?;
        if let Some((id, Layout { nested: Some(nested), .. })) = laid.layout {
            set = self.spell_out(target, set, id, nested)?;
        }
        self.weaken(target, set, weaker)
    }

    pub(super) fn is_short(&self, set: &[usize]) -> bool {
        set.iter().filter(|&&id| !self.candidates[id].is_presumed).count() <= MAX_CONJUNCTS
    }

    fn has_budget(&self, progress: &Progress) -> bool {
        self.work < progress.limit
            && progress.counterexamples < u128::BITS
            && self.deadline.check().is_ok()
    }

    /// The set with what is presumed, and with the layout too if this search uses one.
    fn completed(&mut self, progress: &Progress, guessed: &[usize]) -> Result<Laid, TimedOut> {
        let set = [&progress.presumed, guessed].concat();
        match progress.uses_layout {
            true => self.with_layout(progress.target, set),
            false => Ok(Laid { set, layout: None }),
        }
    }

    /// Whether a set is trivial, which costs less to ask than whether it suffices. If so, the least
    /// part of it that is to blame is noted.
    fn is_to_blame(&mut self, progress: &mut Progress, guessed: &[usize]) -> bool {
        let mut is_trivial =
            |set: &[usize]| !self.is_non_trivial(&[&progress.presumed, set].concat());
        if guessed.is_empty() || !is_trivial(guessed) {
            return false;
        }
        let mut blamed = guessed.to_vec();
        for &id in guessed {
            let rest = super::without(&blamed, id);
            if !rest.is_empty() && is_trivial(&rest) {
                blamed = rest;
            }
        }
        progress.trivial.push(blamed);
        true
    }

    /// Checks the target under a set, with Z3 if need be and while that is allowed.
    fn attempt(&mut self, progress: &mut Progress, set: &[usize]) -> Result<Decision, TimedOut> {
        let all = [&self.chosen, set].concat();
        let mut decision = self.check(progress.target, &all, Effort::Arithmetic)?;
        if matches!(decision, Decision::Undecided) && self.checks_with_z3 > 0 {
            self.checks_with_z3 -= 1;
            decision = self.check(progress.target, &all, Effort::Brief)?;
        }
        match &decision {
            Decision::Possible { scenario } => self.learn(progress, set, scenario),
            Decision::Undecided => progress.undecided += 1,
            Decision::Absent { .. } => {}
        }
        Ok(decision)
    }

    /// Notes which candidates would rule out a counterexample.
    fn learn(&self, progress: &mut Progress, set: &[usize], scenario: &Scenario) {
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
}

impl Progress<'_> {
    /// The cheapest untried set that rules out every counterexample, and is not known to be trivial.
    fn cheapest(&mut self) -> Option<Set> {
        let allowed = |set: &[usize]| {
            !(self.is_trivial(set) || (self.excludes_all(set) && self.tried.contains(&sorted(set))))
        };
        let set = cover::cheapest(&self.choices, self.counterexamples, &allowed)?;
        self.tried.insert(sorted(&set));
        Some(set)
    }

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
