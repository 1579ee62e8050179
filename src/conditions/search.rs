//! The search for one conjunction that cures as many of a kernel's findings as it can, guided by counterexamples.
//!
//! For each finding it starts from the cheapest candidates that rule out every witness so far, and adds one for each
//! new witness until the proof goes through. The budgets count queries, so that results repeat.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::candidates::{self, Guess};
use super::cover::{self, Choice};
use super::mentions::Mentions;
use super::room::Room;
use super::target::Target;
use crate::front::clang::parse_condition;
use crate::ir::cfg::Cfg;
use crate::ir::query::{Evaluator, Model};
use crate::ir::scenario::{Scenario, Unknown};
use crate::ir::{Grid, Kernel, Op, Precondition, Term, Threads};
use crate::limits::{Deadline, TimedOut};
use crate::prove::{Fault, Probed, Reach, probe};
use crate::settings::Settings;
use crate::source::SourceMap;

/// The work for a whole kernel, and for one finding.
const MAX_WORK: u64 = 12_000;
const MAX_WORK_FOR_ONE: u64 = 4_000;
/// The work on a cheaper cure, once there is one.
const MAX_WORK_TO_IMPROVE: u64 = 400;
/// What a probe costs beyond its queries.
const PROBE_WORK: u64 = 30;
/// How often a search starts afresh: to find a cure, and to find a cheaper one.
const MAX_STARTS: usize = 4;
const MAX_IMPROVEMENTS: usize = 6;
/// How many probes in a row may end undecided.
const PATIENCE: usize = 2;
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
    pub probes: u64,
    pub work: u64,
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
        let (candidates, chosen, cured, probes, work) = Default::default();
        Search { kernel, grid, cfg, reach, settings, sources, deadline, room, candidates, chosen, cured, probes, work }
    }

    /// What it has found so far stands even if time runs out.
    pub fn run(&mut self, targets: &[Target]) -> Result<(), TimedOut> {
        let mut additions = 0;
        for target in targets {
            if self.work >= MAX_WORK {
                break;
            }
            let mark = self.room.protect(target);
            match self.cure(target)? {
                Some(more) => {
                    additions += usize::from(!more.is_empty());
                    self.chosen.extend(more);
                    self.cured.push(target.clone());
                }
                None => self.room.release(mark),
            }
        }
        if additions > 1 {
            self.prune()?;
        }
        if self.cured.len() < targets.len() { self.deadline.check() } else { Ok(()) }
    }

    pub fn condition(&self) -> String {
        let mut chosen = self.chosen.clone();
        chosen.sort_unstable();
        chosen.iter().map(|&id| self.candidates[id].text.as_str()).collect::<Vec<_>>().join(" && ")
    }

    /// Drops what the cure of a later finding has made needless.
    fn prune(&mut self) -> Result<(), TimedOut> {
        let cured = self.cured.clone();
        for id in self.chosen.clone() {
            let rest = without(&self.chosen, id);
            if !rest.is_empty() && matches!(self.probe(&cured, &self.terms(&rest))?, Probed::Absent) {
                self.chosen = rest;
            }
        }
        Ok(())
    }

    /// The conjuncts to add, which are none if those already chosen suffice.
    fn cure(&mut self, target: &Target) -> Result<Option<Set>, TimedOut> {
        let (choices, limit) = (self.choices(target), self.work + MAX_WORK_FOR_ONE);
        let mut hunt = Hunt { target, choices, witnesses: 0, cramped: Vec::new(), tried: FxHashSet::default(), limit };
        if hunt.choices.is_empty() && self.chosen.is_empty() {
            return Ok(None);
        }
        for _ in 0..MAX_STARTS {
            let Some(seed) = self.seed(&mut hunt, u32::MAX) else { break };
            let Some(found) = self.grow(&mut hunt, seed)? else { continue };
            let found = self.shrink(&mut hunt, found)?;
            let is_empty = found.is_empty() && self.chosen.is_empty();
            if !is_empty && found.len() <= MAX_CONJUNCTS && self.leaves_room(&mut hunt, &found) {
                return Ok(Some(self.improve(&mut hunt, found)));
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

    /// Adds a candidate against each new witness, until the fault is gone or none is left.
    fn grow(&mut self, hunt: &mut Hunt, mut set: Set) -> Result<Option<Set>, TimedOut> {
        let (mut passed_over, mut undecided) = (Set::new(), 0);
        let mut sure = 0;
        while self.has_budget(hunt) && undecided < PATIENCE + 1 {
            match self.attempt(hunt, &set)? {
                Probed::Absent => return Ok(Some(set)),
                Probed::Possible { vague: true, .. } if !self.is_tame(hunt, &set) && self.tame(hunt, &mut set) => {
                    continue;
                }
                Probed::Possible { .. } => (undecided, sure) = (0, set.len()),
                Probed::Undecided if undecided == 0 && self.tame(hunt, &mut set) => {
                    undecided = 1;
                    continue;
                }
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

    /// With no witness to trust, keeps the arguments positive and small. Returns whether that adds anything.
    fn tame(&mut self, hunt: &mut Hunt, set: &mut Set) -> bool {
        let (ids, before): (Set, usize) = (hunt.choices.iter().map(|choice| choice.id).collect(), set.len());
        for id in ids {
            if self.candidates[id].tames && !set.contains(&id) && !self.chosen.contains(&id) {
                set.push(id);
                if !self.has_wide_launch(hunt, set) {
                    hunt.cramped.push(set.clone());
                    set.pop();
                }
            }
        }
        set.len() > before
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
        for at in 0..set.len() {
            for text in self.candidates[set[at]].weaker.clone() {
                let mut weaker = set.clone();
                weaker[at] = self.candidates.values().position(|guess| guess.text == text).unwrap_or(set[at]);
                if self.suffices(hunt, &weaker)? {
                    set = weaker;
                    break;
                }
            }
        }
        Ok(set)
    }

    /// Whether a new set is proved to remove the fault.
    fn suffices(&mut self, hunt: &mut Hunt, set: &[usize]) -> Result<bool, TimedOut> {
        let may = hunt.witnesses < u128::BITS && hunt.excludes_all(set) && !hunt.tried.contains(&sorted(set));
        Ok(may && matches!(self.attempt(hunt, set)?, Probed::Absent))
    }

    /// Looks a little further, for a cheaper cure.
    fn improve(&mut self, hunt: &mut Hunt, found: Set) -> Set {
        hunt.limit = hunt.limit.min(self.work + MAX_WORK_TO_IMPROVE);
        let cost = found.iter().map(|&id| self.candidates[id].cost).sum();
        for _ in (0..MAX_IMPROVEMENTS).filter(|_| !found.is_empty()) {
            let Some(seed) = self.seed(hunt, cost) else { break };
            if matches!(self.attempt(hunt, &seed), Ok(Probed::Absent)) {
                return seed;
            }
        }
        found
    }

    fn has_wide_launch(&mut self, hunt: &mut Hunt, set: &[usize]) -> bool {
        let conditions = self.terms(&[&self.chosen, set].concat());
        !hunt.is_cramped(set) && self.room.has_wide_launch(&self.kernel.terms, &conditions, &mut self.work)
    }

    /// If it leaves none, notes the least part of the set that is to blame.
    fn leaves_room(&mut self, hunt: &mut Hunt, set: &[usize]) -> bool {
        let mut is_roomy = |set: &[usize]| {
            let conditions = self.terms(&[&self.chosen, set].concat());
            self.room.is_left_by(&self.kernel.terms, &conditions, &mut self.work)
        };
        if is_roomy(set) {
            return true;
        }
        let mut blamed = set.to_vec();
        for &id in set {
            if blamed.len() > 1 && !is_roomy(&without(&blamed, id)) {
                blamed.retain(|&other| other != id);
            }
        }
        hunt.cramped.push(blamed);
        false
    }

    /// Probes the target under a set, and notes which candidates would rule out the witness that comes back.
    fn attempt(&mut self, hunt: &mut Hunt, set: &[usize]) -> Result<Probed, TimedOut> {
        hunt.tried.insert(sorted(set));
        let conditions = self.terms(&[&self.chosen, set].concat());
        let probed = self.probe(std::slice::from_ref(hunt.target), &conditions)?;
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

    fn probe(&mut self, targets: &[Target], conditions: &[Term]) -> Result<Probed, TimedOut> {
        let given = self.kernel.preconditions.len();
        self.kernel.preconditions.extend(conditions.iter().map(|&condition| Precondition { condition, span: None }));
        let (kernel, sources) = (&self.kernel, self.sources);
        let wanted = |fault: &Fault| targets.iter().any(|target| target.covers(fault, kernel, sources));
        let probed = probe(kernel, self.cfg, &self.settings.checks, &wanted, self.deadline, &mut self.work);
        self.kernel.preconditions.truncate(given);
        self.probes += 1;
        self.work += PROBE_WORK;
        probed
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
