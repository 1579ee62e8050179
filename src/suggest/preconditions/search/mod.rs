//! The search for one conjunction that removes as many of a kernel's faults as it can. Its budgets
//! count queries, so that results repeat.

mod choices;
mod guided;
mod retest;
mod shapes;
mod trim;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::candidates::Guess;
use super::dividers;
use super::layouts::Layout;
use super::non_triviality::{Doubt, NonTriviality};
use super::target::Target;
use crate::base::budget::Effort;
use crate::base::budget::preconditions::{CHECK_WORK, MAX_CHECKS_WITH_Z3, MAX_WORK};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Settings;
use crate::base::source::SourceMap;
use crate::front::requires::parse_condition;
use crate::ir::cfg::Cfg;
use crate::ir::{
    FunctionId, Grid, Kernel, ObjectId, Op, Precondition, PreconditionOrigin, Term, Threads,
};
use crate::prove::{self, Conclusion, Decision, Fault, Reach, Request, Selection, Wanted};

/// The most conjuncts that one fault may add, beside those that nearly every host meets.
const MAX_CONJUNCTS: usize = 6;
/// After so many faults on one object that no condition removes, its others are taken to be alike.
const MAX_FAILURES: usize = 2;
/// Past so many faults that remain, the others are taken to need no further conditions.
const MAX_NOTED: usize = 12;

/// Candidates, by their indices.
type Set = Vec<usize>;

pub(super) struct Search<'a> {
    /// A copy, whose pool holds the candidates.
    kernel: Kernel,
    grid: Grid,
    cfg: &'a Cfg,
    reach: &'a Reach<'a>,
    settings: &'a Settings,
    sources: &'a SourceMap,
    deadline: &'a Deadline,
    non_triviality: NonTriviality<'a>,
    candidates: IndexMap<Term, Guess>,
    /// For each multiplier, that it and its shift divide as they are meant to.
    dividers: Vec<(FunctionId, Guess)>,
    /// For a target's index and the conjuncts about the size of a group.
    layouts: FxHashMap<(usize, Set), Option<Layout>>,
    /// Proved to remove each target in `removed`.
    chosen: Set,
    pub removed: Vec<Target>,
    /// The indices of the targets on which the solvers gave up.
    undecided: Vec<usize>,
    /// The objects whose strides could be read off, but not put into a layout that can hold.
    without_layout: Vec<Option<ObjectId>>,
    /// The chosen conjuncts that fix the shape of a group.
    shape: Vec<shapes::Side>,
    /// Those that were chosen for faults other than races. They may make a guard pointless.
    for_barriers: Set,
    /// What nearly every host meets, and bears on the others.
    likely: IndexSet<usize>,
    /// The objects that have a layout among those, if they have any.
    laid_out: IndexSet<Option<ObjectId>>,
    /// What the proof of the last set took. It is trimmed with no more.
    effort: Effort,
    checks_with_z3: u32,
    pub checks: u64,
    pub work: u64,
    /// The value of `work` at which to give up.
    limit: u64,
}

impl<'a> Search<'a> {
    pub fn new(
        kernel: &Kernel,
        cfg: &'a Cfg,
        reach: &'a Reach<'a>,
        settings: &'a Settings,
        sources: &'a SourceMap,
        deadline: &'a Deadline,
    ) -> Self {
        let mut kernel = kernel.clone();
        let Threads::Grid(grid) = kernel.threads.clone() else {
            unreachable!("only a grid has an open launch")
        };
        let non_triviality = NonTriviality::new(&mut kernel, &grid, reach, deadline);
        let dividers = dividers::find(&kernel, &reach.summary).into_iter();
        Search {
            dividers: dividers
                .filter_map(|it| Some((it.multiplier, it.guess(&kernel, &reach.summary)?)))
                .collect(),
            layouts: FxHashMap::default(),
            kernel,
            grid,
            cfg,
            reach,
            settings,
            sources,
            deadline,
            non_triviality,
            candidates: IndexMap::new(),
            chosen: Set::new(),
            removed: Vec::new(),
            undecided: Vec::new(),
            without_layout: Vec::new(),
            shape: Vec::new(),
            for_barriers: Set::new(),
            likely: IndexSet::new(),
            laid_out: IndexSet::new(),
            checks_with_z3: MAX_CHECKS_WITH_Z3,
            effort: Effort::Proof,
            checks: 0,
            work: 0,
            limit: MAX_WORK,
        }
    }

    /// From now on, no condition leaves an access of these races to no thread.
    pub fn keep_reached(&mut self, targets: &[Target]) {
        self.non_triviality.keep_reached(targets);
    }

    /// Returns the targets that it has not removed. What it has found stands even if time runs out.
    pub fn run(&mut self, targets: &[Target]) -> Vec<Target> {
        let (mut pending, mut remaining) = (self.sift(targets.to_vec()), Vec::<Target>::new());
        let mut newest = 0;
        while !pending.is_empty() && self.deadline.check().is_ok() {
            let target = pending.remove(0);
            let object = |it: &Target| it.fault.object(&self.kernel);
            let alike = remaining.iter().filter(|it| object(it) == object(&target));
            if alike.count() >= MAX_FAILURES || self.work >= self.limit {
                if remaining.len() < MAX_NOTED {
                    self.note_likely(&target).ok();
                }
                remaining.push(target);
                continue;
            }
            let mark = self.protect(&target);
            let Ok(Some(more)) = self.find_sufficient(&target) else {
                self.non_triviality.release(mark);
                remaining.push(target);
                continue;
            };
            self.for_barriers.extend(more.iter().filter(|_| !target.is_race()));
            self.removed.push(target);
            if !more.is_empty() {
                newest = more.len();
                self.chosen.extend(more);
                pending = self.sift(pending);
            }
        }
        if newest > 0 {
            self.prune(newest).ok();
        }
        [remaining, pending].concat()
    }

    fn protect(&mut self, target: &Target) -> usize {
        let excused = self.terms(&self.for_barriers);
        self.non_triviality.protect(target, &self.kernel, &excused)
    }

    /// Accepts all the targets that the chosen conjuncts remove, in one proof, and returns the
    /// rest.
    fn sift(&mut self, mut targets: Vec<Target>) -> Vec<Target> {
        if !targets.is_empty() && !self.chosen.is_empty() {
            let request = Request {
                wants_scenarios: false,
                effort: self.effort.max(Effort::Proof),
                ..Request::default()
            };
            let start = self.deadline.work();
            let proof = self.with(&self.chosen.clone(), |search| search.prove(&targets, request));
            self.work += self.deadline.work() - start;
            targets.retain(|target| !(self.is_absent(target, &proof) && self.accept(target)));
        }
        targets
    }

    fn is_absent(&self, target: &Target, proof: &Conclusion) -> bool {
        let covers = |fault| target.covers(fault, &self.kernel, self.sources);
        proof.all_open().is_some_and(|open| !open.iter().any(|it| covers(&it.fault)))
    }

    /// Counts a target as removed by the chosen conjuncts, unless they remove it trivially.
    fn accept(&mut self, target: &Target) -> bool {
        let mark = self.protect(target);
        let (terms, conditions) = (&self.kernel.terms, self.terms(&self.chosen));
        let is_accepted = self.non_triviality.passes(
            terms,
            &conditions,
            Doubt::Passes,
            Some(mark),
            &mut self.work,
        );
        if is_accepted {
            self.removed.push(target.clone());
        } else {
            self.non_triviality.release(mark);
        }
        is_accepted
    }

    /// A short proof of these targets alone.
    fn prove(&self, targets: &[Target], request: Request) -> Conclusion {
        let (kernel, sources) = (&self.kernel, self.sources);
        let is_wanted = |fault: &Fault| targets.iter().any(|it| it.covers(fault, kernel, sources));
        let selection = Selection::Only(&is_wanted);
        let request = Request { selection, ..request };
        prove::prove(kernel, &self.settings.checks, request, self.deadline).conclusion
    }

    /// Does something while these candidates are preconditions of the kernel.
    fn with<T>(&mut self, set: &[usize], work: impl FnOnce(&mut Self) -> T) -> T {
        let given = self.kernel.preconditions.len();
        let added = self
            .terms(set)
            .into_iter()
            .map(|condition| Precondition { condition, origin: PreconditionOrigin::Other });
        self.kernel.preconditions.extend(added);
        let result = work(self);
        self.kernel.preconditions.truncate(given);
        result
    }

    pub fn condition(&self) -> String {
        self.text(&self.chosen)
    }

    /// The part of the condition that only keeps numbers from wrapping around, unless that is all
    /// or none of it.
    pub fn overflow_bounds(&self) -> Option<String> {
        let (bounds, rest): (Set, Set) =
            self.chosen.iter().partition(|&&id| self.candidates[id].prevents_overflow());
        (!bounds.is_empty() && !rest.is_empty()).then(|| self.text(&bounds))
    }

    /// The bounds against wrap-around come last.
    fn text(&self, set: &[usize]) -> String {
        let mut guesses = Vec::from_iter(sorted(set).into_iter().map(|id| &self.candidates[id]));
        guesses.sort_by_key(|guess| guess.prevents_overflow());
        Vec::from_iter(guesses.iter().map(|guess| guess.text.as_str())).join(" && ")
    }

    /// A guess as a candidate. What is proved is the very text that is printed.
    fn intern(&mut self, guess: Guess) -> Option<usize> {
        let term = parse_condition(&guess.text, &mut self.kernel, &self.settings.input)?;
        let entry = self.candidates.entry(term);
        let id = entry.index();
        entry.or_insert(guess);
        Some(id)
    }

    /// Whether a quick look finds nothing trivial about a set, beside what is chosen.
    fn is_non_trivial(&mut self, set: &[usize]) -> bool {
        self.passes(set, Doubt::Passes)
    }

    /// The same, with an example of all that must be possible. A layout is too hard for that, but
    /// cannot be trivial in subtle ways, since its strides can grow as they must.
    fn is_surely_non_trivial(&mut self, set: &[usize]) -> bool {
        let is_layout = |id: &usize| {
            self.kernel.views.iter().any(|it| self.terms(&[*id]) == [it.has_no_overlap])
        };
        let has_layout = self.chosen.iter().chain(set).any(is_layout);
        let is_guessed = set.iter().any(|&id| self.candidates[id].may_be_trivial());
        self.passes(set, if is_guessed && !has_layout { Doubt::Fails } else { Doubt::Passes })
    }

    fn passes(&mut self, set: &[usize], doubt: Doubt) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        let passes = self.non_triviality.passes(
            &self.kernel.terms,
            &conditions,
            doubt,
            None,
            &mut self.work,
        );
        tracing::trace!(self.work, passes, "non-trivial: {}", self.text(set));
        passes
    }

    fn check(
        &mut self,
        target: &Target,
        set: &[usize],
        effort: Effort,
    ) -> Result<Decision, TimedOut> {
        self.decide(std::slice::from_ref(target), set, Wanted::Counterexample(effort))
    }

    fn removes(
        &mut self,
        targets: &[Target],
        set: &[usize],
        effort: Effort,
    ) -> Result<bool, TimedOut> {
        let decision = self.decide(targets, set, Wanted::Proof(effort))?;
        Ok(matches!(decision, Decision::Absent { .. }))
    }

    fn decide(
        &mut self,
        targets: &[Target],
        set: &[usize],
        wanted: Wanted,
    ) -> Result<Decision, TimedOut> {
        self.checks += 1;
        self.work += CHECK_WORK;
        let decision =
            self.with(set, |Search { kernel, cfg, settings, sources, deadline, work, .. }| {
                let is_wanted =
                    |fault: &Fault| targets.iter().any(|it| it.covers(fault, kernel, sources));
                let selection = Selection::Only(&is_wanted);
                prove::find_counterexample(
                    kernel,
                    cfg,
                    &settings.checks,
                    selection,
                    wanted,
                    deadline,
                    work,
                )
            })?;
        tracing::debug!(self.work, ?wanted, "{decision}: {}", self.text(set));
        Ok(decision)
    }

    /// Whether a candidate speaks of one of these constants.
    fn mentions(&self, id: usize, constants: &[FunctionId]) -> bool {
        let is_one = |op| matches!(op, Op::Apply(it) if constants.contains(&it));
        self.kernel.terms.mentions(self.terms(&[id])[0], is_one)
    }

    fn terms(&self, set: &[usize]) -> Vec<Term> {
        set.iter().filter_map(|&id| Some(*self.candidates.get_index(id)?.0)).collect()
    }
}

/// Offers each batch in turn. One that is refused is offered again in halves.
fn in_halves<E>(
    mut batches: Vec<Set>,
    mut accepts: impl FnMut(&[usize]) -> Result<bool, E>,
) -> Result<(), E> {
    batches.reverse();
    while let Some(batch) = batches.pop() {
        if !batch.is_empty() && !accepts(&batch)? && batch.len() > 1 {
            let (first, second) = batch.split_at(batch.len() / 2);
            batches.extend([second.to_vec(), first.to_vec()]);
        }
    }
    Ok(())
}

fn without(set: &[usize], id: usize) -> Set {
    set.iter().copied().filter(|&other| other != id).collect()
}

fn sorted(set: &[usize]) -> Set {
    let mut set = set.to_vec();
    set.sort_unstable();
    set
}
