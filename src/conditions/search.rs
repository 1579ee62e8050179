//! The search for one conjunction that cures as many of a kernel's findings as it can, guided by counterexamples.
//!
//! For each finding it starts from the cheapest candidates that rule out every witness so far, and adds one for each
//! new witness until the proof goes through. The budgets count queries, so that results repeat.

use dashu_int::IBig;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::candidates::{self, Guess};
use super::cover::{self, Choice};
use super::mentions::Mentions;
use super::room::Room;
use super::target::Target;
use crate::finding::Finding;
use crate::front::clang::parse_condition;
use crate::ir::cfg::Cfg;
use crate::ir::query::{Evaluator, Model};
use crate::ir::scenario::{Scenario, Unknown};
use crate::ir::{Grid, Kernel, Op, Precondition, Term, Threads};
use crate::limits::{Deadline, TimedOut};
use crate::prove::{Fault, Probed, Proof, Reach, probe, survey};
use crate::settings::Settings;
use crate::source::SourceMap;
use crate::witness;

/// The work for a whole kernel, and for one finding.
const MAX_WORK: u64 = 8_000;
const MAX_WORK_FOR_ONE: u64 = 3_000;
/// The work on the others, once every witness of one finding has come back.
const MAX_WORK_AFTER_A_DEFECT: u64 = 1_500;
/// The work on a cheaper cure, once there is one.
const MAX_WORK_TO_IMPROVE: u64 = 400;
/// What a probe costs beyond its queries.
const PROBE_WORK: u64 = 30;
/// How often a search starts afresh: to find a cure, and to find a cheaper one.
const MAX_STARTS: usize = 4;
const MAX_IMPROVEMENTS: usize = 6;
/// How many probes in a row may end undecided.
const PATIENCE: usize = 3;
/// The most conjuncts that one finding may add.
const MAX_CONJUNCTS: usize = 6;

/// The dearest candidate that nearly every host meets.
const PLAIN_COST: u32 = 14;
/// The most uncured findings whose room a second look keeps.
const MAX_PROTECTED: usize = 8;

/// What is left of some faults under a condition.
pub(super) struct Retest {
    pub condition: String,
    pub faults: Vec<Fault>,
    pub findings: Vec<Finding>,
}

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

/// What has been learnt about one target. Every set here is in addition to those already chosen.
struct Hunt<'t> {
    target: &'t Target,
    /// The cheapest first.
    choices: Vec<Choice>,
    witnesses: u32,
    /// These, and all that contain them, leave no room.
    cramped: Vec<Set>,
    tried: FxHashSet<Set>,
    /// The largest set that had no exact witness, and the most plain conjuncts that one witness met.
    undecided: Set,
    refuted: Set,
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
        let Threads::Grid(grid) = kernel.threads.clone() else { unreachable!("only a grid has an open launch") };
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
            let proof = self.with(&self.chosen.clone(), |search| search.survey(&targets, false, search.deadline));
            targets.retain(|target| !(self.is_absent(target, &proof) && self.accept(target)));
        }
        targets
    }

    fn is_absent(&self, target: &Target, proof: &Proof) -> bool {
        !proof.incomplete && !proof.suspects.iter().any(|it| target.covers(&it.fault, &self.kernel, self.sources))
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

    /// Looks at the uncured targets again, under the likeliest conjuncts that were tried in vain. A witness that
    /// needs `n == 0` or a launch of billions says little, and one that meets all of these says much.
    pub fn retest(&mut self, uncured: &[Target], deadline: &'a Deadline) -> Option<Retest> {
        (self.deadline, self.room.deadline) = (deadline, deadline);
        let mark = self.room.protect(uncured.first()?);
        uncured.iter().filter(|it| it.confirmed).take(MAX_PROTECTED).for_each(|it| _ = self.room.protect(it));
        let mut set = Set::new();
        for id in std::mem::take(&mut self.likely) {
            set.extend((!self.chosen.contains(&id) && self.is_roomy(&[&set[..], &[id]].concat())).then_some(id));
        }
        let is_roomy = self.is_roomy(&set);
        self.room.release(mark);
        let all = [&self.chosen[..], &set].concat();
        if all.is_empty() || !is_roomy {
            return None;
        }
        let (proof, findings) = self.with(&all, |search| {
            let proof = search.survey(uncured, true, deadline);
            let outcome =
                witness::judge(&search.kernel, &search.settings.checks, proof.clone(), search.sources, deadline);
            (proof, outcome.findings)
        });
        let (condition, cures) = (self.text(&all), self.cured.len());
        let absent: Vec<&Target> = uncured.iter().filter(|target| self.is_absent(target, &proof)).collect();
        if !absent.is_empty() && set.len() <= MAX_CONJUNCTS {
            let before = std::mem::replace(&mut self.chosen, all);
            absent.into_iter().for_each(|target| _ = self.accept(target));
            match self.cured.len() > cures {
                true => _ = self.prune(),
                false => self.chosen = before,
            }
        }
        Some(Retest { condition, faults: proof.suspects.iter().map(|it| it.fault).collect(), findings })
    }

    fn survey(&mut self, targets: &[Target], scenarios: bool, deadline: &Deadline) -> Proof {
        let (kernel, sources) = (&self.kernel, self.sources);
        let wanted = |fault: &Fault| targets.iter().any(|target| target.covers(fault, kernel, sources));
        let proof = survey(kernel, &self.settings.checks, &wanted, scenarios, deadline);
        Proof { incomplete: proof.incomplete || proof.vacuous, ..proof }
    }

    /// Does something while these candidates are preconditions of the kernel.
    fn with<T>(&mut self, set: &[usize], work: impl FnOnce(&mut Self) -> T) -> T {
        let given = self.kernel.preconditions.len();
        let added = self.terms(set).into_iter().map(|condition| Precondition { condition, span: None });
        self.kernel.preconditions.extend(added);
        let result = work(self);
        self.kernel.preconditions.truncate(given);
        result
    }

    pub fn condition(&self) -> String {
        self.text(&self.chosen)
    }

    fn text(&self, set: &[usize]) -> String {
        sorted(set).iter().map(|&id| self.candidates[id].text.as_str()).collect::<Vec<_>>().join(" && ")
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

    /// The conjuncts to add, which are none if those already chosen suffice.
    fn cure(&mut self, target: &Target) -> Result<Option<Set>, TimedOut> {
        let (choices, limit) = (self.choices(target), self.limit.min(self.work + MAX_WORK_FOR_ONE));
        let (witnesses, cramped, tried, undecided, refuted) = Default::default();
        let mut hunt = Hunt { target, choices, witnesses, cramped, tried, undecided, refuted, limit };
        let found = self.hunt(&mut hunt);
        if !matches!(found, Ok(Some(_))) {
            if hunt.undecided.is_empty() {
                self.limit = self.limit.min(self.work + MAX_WORK_AFTER_A_DEFECT);
                self.likely.extend(hunt.refuted);
            } else {
                let customary = hunt.choices.iter().map(|choice| choice.id).filter(|&id| self.candidates[id].customary);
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
            if let Some(term) = parse_condition(&guess.text, &mut self.kernel, &self.settings.input) {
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
                !(hunt.is_cramped(set) || (hunt.excludes_all(set) && hunt.tried.contains(&sorted(set))))
            };
            let set = cover::cheapest(&hunt.choices, hunt.witnesses, bound, &allowed)?;
            self.work += 10;
            if set.is_empty() || self.leaves_room(hunt, &set) {
                return Some(set);
            }
        }
        None
    }

    /// Adds a candidate against each new witness, until the fault is gone or none is left. It starts with the
    /// numbers positive and small, where nothing wraps around and queries are easy.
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
            let useful: Set =
                useful.map(|choice| choice.id).filter(|id| !passed_over.contains(id) && !set.contains(id)).collect();
            let mut larger = useful.into_iter().map(|id| [&set[..], &[id]].concat());
            let Some(next) = larger.find(|next| self.has_budget(hunt) && self.has_wide_launch(hunt, next)) else {
                break;
            };
            set = next;
        }
        Ok(None)
    }

    /// Whether a set has the taming candidates, but for those that leave no launch.
    fn is_tame(&self, hunt: &Hunt, set: &[usize]) -> bool {
        let mut taming = hunt.choices.iter().map(|choice| choice.id).filter(|&id| self.candidates[id].tames);
        taming.all(|id| set.contains(&id) || self.chosen.contains(&id) || hunt.is_cramped(&[set, &[id]].concat()))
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
        let replacements =
            hunt.choices.iter().map(|choice| choice.id).filter(|&id| !self.candidates[id].weakens.is_empty());
        for id in replacements.collect::<Set>() {
            let (replaced, kept): (Set, Set) =
                set.iter().partition(|&&own| self.candidates[id].weakens.contains(&self.candidates[own].text));
            let weaker = [&kept[..], &[id]].concat();
            if replaced.len() == self.candidates[id].weakens.len() && self.suffices(hunt, &weaker)? {
                set = weaker;
            }
        }
        Ok(set)
    }

    /// Whether a new set is proved to remove the fault.
    fn suffices(&mut self, hunt: &mut Hunt, set: &[usize]) -> Result<bool, TimedOut> {
        let may = hunt.witnesses < u128::BITS && hunt.excludes_all(set) && !hunt.tried.contains(&sorted(set));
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
        !hunt.is_cramped(set) && self.room.has_wide_launch(&self.kernel.terms, &conditions, &mut self.work)
    }

    fn is_roomy(&mut self, set: &[usize]) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        self.room.is_left_by(&self.kernel.terms, &conditions, &mut self.work)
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

    /// Probes the target under a set, and notes which candidates would rule out the witness that comes back.
    fn attempt(&mut self, hunt: &mut Hunt, set: &[usize]) -> Result<Probed, TimedOut> {
        hunt.tried.insert(sorted(set));
        let probed = self.probe(std::slice::from_ref(hunt.target), &[&self.chosen, set].concat());
        match probed {
            Ok(Probed::Absent { .. }) => {}
            Ok(Probed::Possible { vague: false, .. }) => {
                let plain =
                    set.iter().filter(|&&id| self.candidates[id].cost <= PLAIN_COST || self.candidates[id].tames);
                hunt.refuted =
                    std::cmp::max_by_key(std::mem::take(&mut hunt.refuted), plain.copied().collect(), Set::len);
            }
            _ if set.len() >= hunt.undecided.len() => hunt.undecided = set.to_vec(),
            _ => {}
        }
        let probed = probed?;
        // A vague witness may vanish under bounds that it meets, since those give the loops invariants.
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

    fn probe(&mut self, targets: &[Target], set: &[usize]) -> Result<Probed, TimedOut> {
        self.probes += 1;
        self.work += PROBE_WORK;
        self.with(set, |Search { kernel, cfg, settings, sources, deadline, work, use_z3, .. }| {
            let wanted = |fault: &Fault| targets.iter().any(|target| target.covers(fault, kernel, sources));
            probe(kernel, cfg, &settings.checks, &wanted, *use_z3, deadline, work)
        })
    }

    fn terms(&self, set: &[usize]) -> Vec<Term> {
        set.iter().filter_map(|&id| Some(*self.candidates.get_index(id)?.0)).collect()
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
        Unknown::Function(function) if at.is_empty() => Some(((*function, Vec::new()), value.clone())),
        _ => None,
    };
    Model(scenario.values.iter().filter_map(constant).collect())
}

fn without(set: &[usize], id: usize) -> Set {
    set.iter().copied().filter(|&other| other != id).collect()
}

fn sorted(set: &[usize]) -> Set {
    let mut set = set.to_vec();
    set.sort_unstable();
    set
}
