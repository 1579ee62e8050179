//! The search for one conjunction that cures as many of a kernel's findings as it can. Its budgets
//! count queries, so that results repeat.

mod hunt;
mod retest;

use indexmap::{IndexMap, IndexSet};

use super::candidates::Guess;
use super::room::Room;
use super::target::Target;
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Settings;
use crate::base::source::SourceMap;
use crate::ir::cfg::Cfg;
use crate::ir::{Grid, Kernel, Precondition, PreconditionOrigin, Term, Threads};
use crate::prove::{Fault, Probed, Proof, Reach, probe, survey};

/// The work for a whole kernel.
const MAX_WORK: u64 = 8_000;
/// What a probe costs beyond its queries.
const PROBE_WORK: u64 = 30;
/// The most conjuncts that one finding may add.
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
    room: Room<'a>,
    candidates: IndexMap<Term, Guess>,
    /// Proved to cure each target in `cured`.
    chosen: Set,
    pub cured: Vec<Target>,
    /// What came nearest to curing the others.
    likely: IndexSet<usize>,
    /// Not for trimming a cure that was proved without it.
    use_z3: bool,
    pub probes: u64,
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
        let room = Room::new(&mut kernel, &grid, reach, deadline);
        let (candidates, chosen, cured, likely, use_z3, probes, work) = Default::default();
        Search {
            kernel,
            grid,
            cfg,
            reach,
            settings,
            sources,
            deadline,
            room,
            candidates,
            chosen,
            cured,
            likely,
            use_z3,
            probes,
            work,
            limit: MAX_WORK,
        }
    }

    /// Returns the targets that it has not cured. What it has found stands even if time runs out.
    pub fn run(&mut self, targets: &[Target]) -> Vec<Target> {
        let (mut pending, mut uncured, mut additions) = (targets.to_vec(), Vec::new(), 0);
        while !pending.is_empty() && self.work < self.limit && self.deadline.check().is_ok() {
            let target = pending.remove(0);
            let mark = self.room.protect(&target);
            let Ok(Some(more)) = self.cure(&target) else {
                self.room.release(mark);
                uncured.push(target);
                continue;
            };
            self.cured.push(target);
            if !more.is_empty() {
                additions += 1;
                self.chosen.extend(more);
                pending = self.sift(pending);
            }
        }
        if additions > 1 {
            self.prune().ok();
        }
        [uncured, pending].concat()
    }

    /// Cures all that the chosen conjuncts remove, in one proof, and returns the rest.
    fn sift(&mut self, mut targets: Vec<Target>) -> Vec<Target> {
        if targets.len() > 1 {
            let proof = self.with(&self.chosen.clone(), |search| {
                search.survey(&targets, false, search.deadline)
            });
            targets.retain(|target| !(self.is_absent(target, &proof) && self.accept(target)));
        }
        targets
    }

    fn is_absent(&self, target: &Target, proof: &Proof) -> bool {
        !proof.incomplete
            && !proof.suspects.iter().any(|it| target.covers(&it.fault, &self.kernel, self.sources))
    }

    /// Counts a target that the chosen conjuncts remove as cured, if they leave it room.
    fn accept(&mut self, target: &Target) -> bool {
        let mark = self.room.protect(target);
        let is_cure = self.is_roomy(&[]);
        match is_cure {
            true => self.cured.push(target.clone()),
            false => self.room.release(mark),
        }
        is_cure
    }

    fn survey(&mut self, targets: &[Target], scenarios: bool, deadline: &Deadline) -> Proof {
        let (kernel, sources) = (&self.kernel, self.sources);
        let wanted =
            |fault: &Fault| targets.iter().any(|target| target.covers(fault, kernel, sources));
        let proof = survey(kernel, &self.settings.checks, &wanted, scenarios, deadline);
        Proof { incomplete: proof.incomplete || proof.vacuous, ..proof }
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

    /// Drops what the cure of a later finding has made needless.
    fn prune(&mut self) -> Result<(), TimedOut> {
        let cured = self.cured.clone();
        for id in self.chosen.clone() {
            let rest = without(&self.chosen, id);
            if !rest.is_empty() && matches!(self.probe(&cured, &rest)?, Probed::Absent { .. }) {
                self.chosen = rest;
            }
        }
        Ok(())
    }

    fn is_roomy(&mut self, set: &[usize]) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        self.room.is_left_by(&self.kernel.terms, &conditions, &mut self.work)
    }

    fn probe(&mut self, targets: &[Target], set: &[usize]) -> Result<Probed, TimedOut> {
        self.probes += 1;
        self.work += PROBE_WORK;
        self.with(
            set,
            |Search { kernel, cfg, settings, sources, deadline, work, use_z3, .. }| {
                let wanted = |fault: &Fault| {
                    targets.iter().any(|target| target.covers(fault, kernel, sources))
                };
                probe(kernel, cfg, &settings.checks, &wanted, *use_z3, deadline, work)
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
