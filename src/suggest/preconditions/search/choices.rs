//! The candidates for one fault: those that are taken for granted, its layout, and the rest.

use rustc_hash::FxHashSet;

use super::{Search, Set, sorted};
use crate::base::deadline::TimedOut;
use crate::prove::Reach;
use crate::suggest::preconditions::candidates::{self, Guess};
use crate::suggest::preconditions::cover::Choice;
use crate::suggest::preconditions::layouts::{self, Layout};
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::tables;
use crate::suggest::preconditions::target::Target;

/// A set of candidates, with the layout among them if there is one.
pub(super) struct Laid {
    pub set: Set,
    pub layout: Option<(usize, Layout)>,
}

impl Search<'_> {
    /// The cheapest first.
    pub(super) fn choices(&mut self, mentions: &Mentions) -> Vec<Choice> {
        let guesses = candidates::guess(mentions, &self.kernel, &self.grid, &self.reach.summary);
        let mut choices = Vec::new();
        let used = self
            .dividers
            .iter()
            .filter(|(multiplier, _)| mentions.multipliers.contains(multiplier));
        for guess in Vec::from_iter(guesses.into_iter().chain(used.map(|(_, guess)| guess.clone())))
        {
            let cost = guess.cost;
            choices.extend(self.intern(guess).map(|id| Choice { id, cost, excludes: 0 }));
        }
        choices.sort_by_key(|choice| (choice.cost, choice.id));
        let mut seen = FxHashSet::default();
        choices.retain(|choice| seen.insert(choice.id));
        choices
    }

    /// Takes for granted what nearly every host meets, and returns that. Nothing wraps around then,
    /// and queries are easy. The choices that are left are those that still say something.
    pub(super) fn presume(&mut self, target: &Target, choices: &mut Vec<Choice>) -> Set {
        let ids = choices.iter().map(|choice| choice.id);
        let ids = ids.filter(|id| self.candidates[*id].is_presumed && !self.chosen.contains(id));
        let (flat, mut bounds): (Set, Set) =
            ids.partition(|&id| self.candidates[id].fixes().is_some());
        // While the grid has no bound, an id that wraps around makes too small an argument look fine.
        bounds.sort_by_key(|&id| {
            self.candidates[id].prevents_overflow() && !self.mentions(id, &self.grid.num_groups)
        });
        let mut presumed = self.non_trivial_part(vec![flat, bounds.clone()]);
        bounds.retain(|id| !presumed.contains(id));
        for refused in bounds {
            let text = std::slice::from_ref(&self.candidates[refused].text);
            let next = choices.iter().rposition(|it| self.candidates[it.id].weakens == text);
            if let Some(at) = next
                && self.is_non_trivial(&[&presumed[..], &[choices[at].id]].concat())
            {
                presumed.push(choices.remove(at).id);
            }
        }
        let taken = presumed.iter().chain(&self.chosen);
        let fixed = Vec::from_iter(taken.filter_map(|&id| self.candidates[id].fixes()));
        choices.retain(|it| !self.candidates[it.id].is_presumed && !self.mentions(it.id, &fixed));
        for fact in tables::guess(target, &self.kernel, &self.reach.summary) {
            presumed.extend(self.intern(fact).filter(|id| !self.chosen.contains(id)));
        }
        presumed
    }

    /// As many of these as are not trivial together. The earlier ones are preferred.
    pub(super) fn non_trivial_part(&mut self, batches: Vec<Set>) -> Set {
        let mut set = Set::new();
        let Ok(()) = super::in_halves::<std::convert::Infallible>(batches, |batch| {
            let passes = self.is_non_trivial(&[&set[..], batch].concat());
            set.extend(batch.iter().filter(|_| passes));
            Ok(passes)
        });
        set
    }

    /// The layout of a race's addresses, given these conjuncts. Only those about the size of a group
    /// bear on it.
    pub(super) fn layout(
        &mut self,
        target: &Target,
        set: &[usize],
    ) -> Result<Option<Layout>, TimedOut> {
        if !target.is_race() {
            return Ok(None);
        }
        let mut shape = sorted(&[&self.chosen, set].concat());
        shape.retain(|&id| {
            self.candidates[id].fixes().is_some() || self.mentions(id, &self.grid.group_size)
        });
        let key = (target.index, shape);
        if let Some(known) = self.layouts.get(&key) {
            return Ok(known.clone());
        }
        let start = self.deadline.work();
        let layout =
            self.with(&key.1, |Search { kernel, cfg, reach, settings, deadline, .. }| {
                let mut summary = match key.1.is_empty() {
                    true => reach.summary.clone(),
                    false => Reach::new(kernel, cfg, &settings.checks, deadline)?.summary,
                };
                Ok(layouts::derive(&target.points(), kernel, &mut summary))
            })?;
        self.work += self.deadline.work() - start;
        self.layouts.insert(key, layout.clone());
        Ok(layout)
    }

    /// The set with the layout that is derived under it, and with what that takes for granted.
    pub(super) fn with_layout(&mut self, target: &Target, mut set: Set) -> Result<Laid, TimedOut> {
        let layout = self.layout(target, &set)?;
        let layout =
            layout.and_then(|it| Some((self.intern(Guess::derived(it.condition.clone()))?, it)));
        if let Some((id, layout)) = &layout {
            for text in &layout.premises {
                let more = self.intern(Guess::derived(text.clone()));
                let more = more.filter(|id| !set.contains(id) && !self.chosen.contains(id));
                set.extend(more.filter(|&id| self.is_non_trivial(&[id])));
            }
            set.extend((!self.chosen.contains(id)).then_some(id));
        }
        Ok(Laid { set, layout })
    }

    /// For a target that gets no search. Its witness must still meet what nearly every host does.
    pub(super) fn note_likely(&mut self, target: &Target) -> Result<(), TimedOut> {
        let mentions = Mentions::new(target, &self.kernel, &self.reach.summary);
        let mut likely = Set::from_iter(self.choices(&mentions).iter().map(|choice| choice.id));
        likely.retain(|&id| self.candidates[id].is_presumed);
        for fact in tables::guess(target, &self.kernel, &self.reach.summary) {
            likely.extend(self.intern(fact));
        }
        let object = target.fault.object(&self.kernel);
        // One layout of an object will do, and each makes the queries harder.
        if self.laid_out.insert(object) {
            likely = self.with_layout(target, likely)?.set;
        }
        self.likely.extend(likely);
        Ok(())
    }
}
