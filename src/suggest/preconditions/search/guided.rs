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

use super::{MAX_CONJUNCTS, Search, Set, sorted};
use crate::base::budget::Effort;
use crate::base::budget::preconditions::{
    MAX_WORK_AFTER_A_DEFECT, MAX_WORK_AS_SECOND_CHOICE, MAX_WORK_FOR_ONE,
};
use crate::base::deadline::TimedOut;
use crate::ir::Op;
use crate::ir::scenario::{Scenario, Unknown};
use crate::prove::{Decision, Reach};
use crate::solver::query::{Evaluator, Model};
use crate::suggest::preconditions::candidates::{self, Guess};
use crate::suggest::preconditions::cover::{self, Choice};
use crate::suggest::preconditions::dividers;
use crate::suggest::preconditions::layouts::{self, Layout};
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::tables;
use crate::suggest::preconditions::target::Target;

/// How many checks may end undecided.
const PATIENCE: usize = 4;
/// The dearest candidate that nearly every host meets.
const PLAIN_COST: u32 = 14;

/// What has been learnt about one target. Every set here is in addition to those already chosen.
struct Progress<'t> {
    target: &'t Target,
    /// Whether each set is checked together with the layout that is derived under it.
    uses_layout: bool,
    /// The cheapest first.
    choices: Vec<Choice>,
    /// What every set is checked with.
    presumed: Set,
    counterexamples: u32,
    /// These, and all that contain them, are trivial.
    trivial: Vec<Set>,
    tried: FxHashSet<Set>,
    /// Whether the solvers gave up on some set.
    is_undecided: bool,
    /// The first set that was tried. Nearly every host meets it.
    likely: Set,
    /// The value of `work` at which to give up.
    limit: u64,
}

/// A set that removes the fault.
struct Found {
    set: Set,
    /// The layout among them.
    layout: Option<(usize, Layout)>,
}

impl Search<'_> {
    /// The conjuncts to add, which are none if those already chosen suffice.
    pub(super) fn find_sufficient(&mut self, target: &Target) -> Result<Option<Set>, TimedOut> {
        let mut mentions = Mentions::new(target, &self.kernel, &self.reach.summary);
        let layout = self.layout(target, &[])?;
        let plain = self.choices(&mentions);
        let mut ways = vec![(false, plain.clone(), MAX_WORK_FOR_ONE)];
        if let Some(layout) = layout {
            // If the host computes the grid from the arguments, a condition on those says more.
            let is_computed =
                |names: &crate::ir::SizeExpressions| layout.condition.contains(names.num_groups);
            let names = self.kernel.vocabulary.sizes.iter().flatten();
            let comes_first = mentions.computed.is_empty() || !names.into_iter().any(is_computed);
            mentions.symbols.retain(|it| !layout.arguments.contains(it));
            ways = vec![
                (true, self.choices(&mentions), MAX_WORK_FOR_ONE),
                (false, plain, MAX_WORK_AS_SECOND_CHOICE),
            ];
            // No guess at comparisons will do for several strides.
            ways.truncate(if layout.arguments.len() > 1 && comes_first { 1 } else { 2 });
            ways.rotate_left(usize::from(!comes_first));
        }
        let mut is_undecided = false;
        for (uses_layout, choices, work) in ways {
            let limit = self.limit.min(self.work + work);
            let mut progress = Progress::new(target, uses_layout, choices, limit);
            if let Some(found) = self.search(&mut progress)? {
                return Ok(Some(found));
            }
            is_undecided |= progress.is_undecided;
            self.likely.extend(progress.likely);
            let is_customary =
                |it: &&Choice| self.candidates[it.id].customary && it.cost <= PLAIN_COST;
            let customary = progress.choices.iter().filter(is_customary).map(|choice| choice.id);
            self.likely.extend(customary.filter(|_| progress.is_undecided));
        }
        if is_undecided {
            self.undecided.push(target.index);
        } else {
            self.limit = self.limit.min(self.work + MAX_WORK_AFTER_A_DEFECT);
        }
        Ok(None)
    }

    fn search(&mut self, progress: &mut Progress) -> Result<Option<Set>, TimedOut> {
        let facts = tables::guess(progress.target, &self.kernel, &self.reach.summary);
        let mut facts: Set = facts.into_iter().filter_map(|fact| self.intern(fact)).collect();
        facts.retain(|id| !self.chosen.contains(id));
        if progress.choices.is_empty()
            && self.chosen.is_empty()
            && facts.is_empty()
            && !progress.uses_layout
        {
            return Ok(None);
        }
        let weaker = Vec::from_iter(progress.choices.iter().map(|choice| choice.id));
        self.presume(progress);
        progress.presumed.extend(facts);
        let mut undecided = 0;
        while self.has_budget(progress) && undecided < PATIENCE {
            let Some(guessed) = self.cheapest(progress) else { break };
            let found = self.with_layout(progress, &guessed)?;
            match self.attempt(progress, &found.set)? {
                Decision::Possible { .. } => {}
                Decision::Undecided => undecided += 1,
                Decision::Absent { effort } if self.is_non_trivial(&found.set) => {
                    self.effort = if effort == Effort::Arithmetic { Effort::Proof } else { effort };
                    let set = self.trim(progress.target, found, &weaker)?;
                    if self.is_short(&set) && self.is_surely_non_trivial(&set) {
                        return Ok(Some(set));
                    }
                    progress.trivial.push(guessed);
                }
                Decision::Absent { .. } => self.blame(progress, guessed),
            }
        }
        Ok(None)
    }

    fn trim(&mut self, target: &Target, found: Found, weaker: &[usize]) -> Result<Set, TimedOut> {
        let mut set = self.drop_needless(target, found.set)?;
        if let Some((id, Layout { nested: Some(nested), .. })) = found.layout {
            set = self.spell_out(target, set, id, nested)?;
        }
        self.weaken(target, set, weaker)
    }

    pub(super) fn is_short(&self, set: &[usize]) -> bool {
        set.iter().filter(|&&id| !self.candidates[id].is_presumed).count() <= MAX_CONJUNCTS
    }

    /// The layout of a race's addresses, given these conjuncts.
    pub(super) fn layout(
        &mut self,
        target: &Target,
        set: &[usize],
    ) -> Result<Option<Layout>, TimedOut> {
        if !target.is_race() {
            return Ok(None);
        }
        self.with(
            &[&self.chosen, set].concat(),
            |Search { kernel, cfg, settings, deadline, .. }| {
                let mut summary = Reach::new(kernel, cfg, &settings.checks, deadline)?.summary;
                Ok(layouts::derive(&target.points(), kernel, &mut summary))
            },
        )
    }

    pub(super) fn choices(&mut self, mentions: &Mentions) -> Vec<Choice> {
        let mut choices = Vec::new();
        let mut guesses =
            candidates::guess(mentions, &self.kernel, &self.grid, &self.reach.summary);
        let (kernel, summary) = (&self.kernel, &self.reach.summary);
        guesses.extend(
            dividers::find(kernel, summary).iter().filter_map(|it| it.guess(kernel, summary)),
        );
        for guess in guesses {
            let cost = guess.cost;
            if let Some(id) = self.intern(guess) {
                choices.push(Choice { id, cost, excludes: 0 });
            }
        }
        choices.sort_by_key(|choice| (choice.cost, choice.id));
        let mut seen = FxHashSet::default();
        choices.retain(|choice| seen.insert(choice.id));
        choices
    }

    fn has_budget(&self, progress: &Progress) -> bool {
        self.work < progress.limit
            && progress.counterexamples < u128::BITS
            && self.deadline.check().is_ok()
    }

    /// The cheapest untried set that rules out every counterexample, and is not known to be trivial.
    fn cheapest(&mut self, progress: &mut Progress) -> Option<Set> {
        let allowed = |set: &[usize]| {
            !(progress.is_trivial(set)
                || (progress.excludes_all(set) && progress.tried.contains(&sorted(set))))
        };
        let set = cover::cheapest(&progress.choices, progress.counterexamples, &allowed)?;
        progress.tried.insert(sorted(&set));
        Some(set)
    }

    /// The set with what is presumed, and with the layout too if this search uses one.
    fn with_layout(&mut self, progress: &Progress, guessed: &[usize]) -> Result<Found, TimedOut> {
        let mut found = Found { set: [&progress.presumed, guessed].concat(), layout: None };
        if progress.uses_layout
            && let Some(layout) = self.layout(progress.target, &found.set)?
            && let Some(id) = self.intern(Guess::derived(layout.condition.clone()))
        {
            for text in &layout.multiples {
                let more = self.intern(Guess::derived(text.clone()));
                let more = more.filter(|id| !found.set.contains(id) && !self.chosen.contains(id));
                found.set.extend(more.filter(|&id| self.is_non_trivial(&[id])));
            }
            found.set.extend((!self.chosen.contains(&id)).then_some(id));
            found.layout = Some((id, layout));
        }
        Ok(found)
    }

    /// Takes for granted what nearly every host meets. Nothing wraps around then, and queries are
    /// easy. The choices that are left are those that still say something.
    fn presume(&mut self, progress: &mut Progress) {
        let ids = progress.choices.iter().map(|choice| choice.id);
        let ids = ids.filter(|id| self.candidates[*id].is_presumed && !self.chosen.contains(id));
        let (flat, bounds): (Set, Set) = ids.partition(|&id| self.candidates[id].fixes.is_some());
        let (mut batches, set) = (vec![bounds, flat], &mut progress.presumed);
        while let Some(batch) = batches.pop() {
            let larger = [&set[..], &batch].concat();
            if batch.is_empty() || self.is_non_trivial(&larger) {
                *set = larger;
            } else if batch.len() > 1 {
                let (cheap, dear) = batch.split_at(batch.len() / 2);
                batches.extend([dear.to_vec(), cheap.to_vec()]);
            }
        }
        let taken = || set.iter().chain(&self.chosen);
        let flat = Vec::from_iter(taken().filter_map(|&id| self.candidates[id].fixes));
        progress.choices.retain(|choice| {
            let guess = &self.candidates[choice.id];
            !guess.is_presumed && !flat.iter().any(|size| guess.text.contains(size))
        });
    }

    /// Notes the least part of a trivial set that is to blame. That is none of it if the layout is
    /// trivial, as it is when rows overlap whatever the host does.
    fn blame(&mut self, progress: &mut Progress, guessed: Set) {
        let mut alone = guessed.iter().map(|&id| vec![id]);
        let is_trivial = |set: &Set| !self.is_non_trivial(&[&progress.presumed[..], set].concat());
        let blamed = alone.find(is_trivial);
        progress.trivial.push(blamed.unwrap_or(guessed));
    }

    /// Checks the target under a set, with Z3 if need be and while that is allowed.
    fn attempt(&mut self, progress: &mut Progress, set: &[usize]) -> Result<Decision, TimedOut> {
        let all = [&self.chosen, set].concat();
        let mut decision = self.check(progress.target, &all, Effort::Arithmetic)?;
        if matches!(decision, Decision::Undecided) && self.checks_with_z3 > 0 {
            self.checks_with_z3 -= 1;
            decision = self.check(progress.target, &all, Effort::Brief)?;
        }
        progress.is_undecided |= matches!(decision, Decision::Undecided);
        if progress.tried.len() == 1 {
            progress.likely = set.to_vec();
        }
        self.learn(progress, set, &decision);
        Ok(decision)
    }

    /// Notes which candidates would rule out a counterexample.
    fn learn(&self, progress: &mut Progress, set: &[usize], decision: &Decision) {
        let Decision::Possible { scenario } = decision else { return };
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

impl<'t> Progress<'t> {
    fn new(target: &'t Target, uses_layout: bool, choices: Vec<Choice>, limit: u64) -> Self {
        let (presumed, counterexamples, trivial, tried, is_undecided, likely) = Default::default();
        Progress {
            target,
            uses_layout,
            choices,
            presumed,
            counterexamples,
            trivial,
            tried,
            is_undecided,
            likely,
            limit,
        }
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
