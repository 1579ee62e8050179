//! The search for one conjunction that removes as many of a kernel's faults as it can. Its budgets
//! count queries, so that results repeat.

mod guided;
mod retest;

use indexmap::{IndexMap, IndexSet};

use super::candidates::Guess;
use super::non_triviality::NonTriviality;
use super::target::Target;
use crate::base::budget::Effort;
use crate::base::budget::preconditions::{CHECK_WORK, MAX_WORK};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Settings;
use crate::base::source::SourceMap;
use crate::ir::cfg::Cfg;
use crate::ir::{Grid, Kernel, Precondition, PreconditionOrigin, Term, Threads};
use crate::prove::{self, Conclusion, Decision, Fault, Reach, Request, Selection};

/// The most conjuncts that one fault may add.
const MAX_CONJUNCTS: usize = 6;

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
    /// Proved to remove each target in `removed`.
    chosen: Set,
    pub removed: Vec<Target>,
    /// What came nearest to removing the others.
    likely: IndexSet<usize>,
    /// The most that a query gets. A set that was proved without Z3 is trimmed without it too.
    effort: Effort,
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

        Search {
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
            likely: IndexSet::new(),
            effort: Effort::Arithmetic,
            checks: 0,
            work: 0,
            limit: MAX_WORK,
        }
    }

    /// Returns the targets that it has not removed. What it has found stands even if time runs out.
    pub fn run(&mut self, targets: &[Target]) -> Vec<Target> {
        let (mut pending, mut remaining, mut additions) = (targets.to_vec(), Vec::new(), 0);
        while !pending.is_empty() && self.work < self.limit && self.deadline.check().is_ok() {
            let target = pending.remove(0);
            let mark = self.non_triviality.protect(&target);
            let Ok(Some(more)) = self.find_sufficient(&target) else {
                self.non_triviality.release(mark);
                remaining.push(target);
                continue;
            };
            self.removed.push(target);
            if !more.is_empty() {
                additions += 1;
                self.chosen.extend(more);
                pending = self.sift(pending);
            }
        }
        if additions > 1 {
            self.prune().ok();
        }
        [remaining, pending].concat()
    }

    /// Accepts all the targets that the chosen conjuncts remove, in one proof, and returns the
    /// rest.
    fn sift(&mut self, mut targets: Vec<Target>) -> Vec<Target> {
        if targets.len() > 1 {
            let request = Request { wants_scenarios: false, ..Request::default() };
            let proof = self.with(&self.chosen.clone(), |search| search.prove(&targets, request));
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
        let mark = self.non_triviality.protect(target);
        let is_accepted = self.is_non_trivial(&[]);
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
        let request = Request { selection, effort: Effort::Brief, ..request };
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

    fn text(&self, set: &[usize]) -> String {
        sorted(set)
            .iter()
            .map(|&id| self.candidates[id].text.as_str())
            .collect::<Vec<_>>()
            .join(" && ")
    }

    /// Drops what the conjuncts for a later fault have made needless.
    fn prune(&mut self) -> Result<(), TimedOut> {
        let removed = self.removed.clone();
        for id in self.chosen.clone() {
            let rest = without(&self.chosen, id);
            if !rest.is_empty() && matches!(self.check(&removed, &rest)?, Decision::Absent { .. }) {
                self.chosen = rest;
            }
        }
        Ok(())
    }

    fn is_non_trivial(&mut self, set: &[usize]) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        self.non_triviality.passes(&self.kernel.terms, &conditions, &mut self.work)
    }

    fn check(&mut self, targets: &[Target], set: &[usize]) -> Result<Decision, TimedOut> {
        self.checks += 1;
        self.work += CHECK_WORK;
        self.with(
            set,
            |Search { kernel, cfg, settings, sources, deadline, work, effort, .. }| {
                let is_wanted =
                    |fault: &Fault| targets.iter().any(|it| it.covers(fault, kernel, sources));
                let selection = Selection::Only(&is_wanted);
                prove::find_counterexample(
                    kernel,
                    cfg,
                    &settings.checks,
                    selection,
                    *effort,
                    deadline,
                    work,
                )
            },
        )
    }

    fn terms(&self, set: &[usize]) -> Vec<Term> {
        set.iter().filter_map(|&id| Some(*self.candidates.get_index(id)?.0)).collect()
    }
}

fn without(set: &[usize], id: usize) -> Set {
    set.iter().copied().filter(|&other| other != id).collect()
}

fn sorted(set: &[usize]) -> Set {
    let mut set = set.to_vec();
    set.sort_unstable();
    set
}
