//! Proves what it can of a kernel, and says what is left.

mod builder;
mod goal;
mod guesses;
mod houdini;
mod hull;
mod ladder;
mod launch;
mod probe;
mod races;
mod reach;
mod round;
mod scenarios;
mod sharing;
mod subject;
mod tickets;
mod warps;

use std::time::Instant;

use indexmap::IndexMap;
use ladder::{Effort, Ladder};
pub(crate) use probe::{Probed, probe};
pub(crate) use reach::{Question, Reach, Situation};
use round::Round;

use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::base::stats::Stats;
use crate::ir::cfg::Cfg;
use crate::ir::scenario::Scenario;
use crate::ir::{Assumption, BlockId, Kernel, LaunchOrigin, Mode, ObjectId, Point};
use crate::summary::{Precision, Unroll, summarise};

/// A fault that was not ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Fault {
    /// The first actor makes the first access, and the second actor the second. Against a group
    /// copy the two may be one thread.
    Race([(Point, Mode); 2]),
    /// The first actor arrives at this barrier, and the second arrives elsewhere.
    Divergence(Point),
    /// An `Assert` that fails, or an `Unsupported` that is reached.
    Reaches(Point),
    /// A cycle that has more than one entry, so that nothing was proved.
    Irreducible(BlockId),
}

#[derive(Clone, Debug)]
pub(crate) struct Suspect {
    pub fault: Fault,
    /// Guesses at a witness, the smallest first. The summary over-approximates, so they may be
    /// spurious.
    pub scenarios: Vec<Scenario>,
    /// Why there is no scenario, or no better one.
    pub gave_up: Option<GaveUp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    SolverLimit,
    TimeLimit,
}

/// A kernel is verified when it has no suspects, is not vacuous, and the proof is complete.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proof {
    /// At most one for each kind of fault and pair of source positions, in a fixed order.
    pub suspects: Vec<Suspect>,
    /// Nothing satisfies the axioms and preconditions.
    pub vacuous: bool,
    /// Time ran out before every possible fault had been listed.
    pub incomplete: bool,
    pub assumptions: Vec<Assumption>,
    pub notes: Vec<String>,
    pub stats: Stats,
}

/// The share of the time limit that the proof leaves for replaying witnesses.
const REPLAY_SHARE: f64 = 0.15;

/// Which faults to look for.
pub(crate) type Wanted<'a> = &'a (dyn Fn(&Fault) -> bool + Sync);

/// How much a proof is worth. With less effort it is as sound, but leaves more open.
#[derive(Clone, Copy)]
struct Aim<'a> {
    wanted: Wanted<'a>,
    efforts: &'a [Effort],
    scenarios: bool,
}

pub(crate) fn prove(kernel: &Kernel, checks: &Checks, deadline: &Deadline) -> Proof {
    let aim = Aim { wanted: &|_| true, efforts: &[Effort::Normal, Effort::Full], scenarios: true };
    prove_for(aim, kernel, checks, deadline)
}

/// It leaves the hardest queries open, and its suspects have no scenarios.
pub(crate) fn glance(kernel: &Kernel, checks: &Checks, deadline: &Deadline) -> Proof {
    prove_for(
        Aim { wanted: &|_| true, efforts: &[Effort::Normal], scenarios: false },
        kernel,
        checks,
        deadline,
    )
}

/// A short proof of some faults alone.
pub(crate) fn survey(
    kernel: &Kernel,
    checks: &Checks,
    wanted: Wanted,
    scenarios: bool,
    deadline: &Deadline,
) -> Proof {
    prove_for(Aim { wanted, efforts: &[Effort::Brief], scenarios }, kernel, checks, deadline)
}

fn prove_for(aim: Aim, kernel: &Kernel, checks: &Checks, deadline: &Deadline) -> Proof {
    let cfg = match Cfg::new(kernel) {
        Ok(cfg) => cfg,
        Err(block) => {
            let suspect =
                Suspect { fault: Fault::Irreducible(block), scenarios: Vec::new(), gave_up: None };
            return Proof { suspects: vec![suspect], ..Proof::default() };
        }
    };
    let deadline = deadline.share(1.0 - REPLAY_SHARE);
    let ladder = Ladder::new(checks, &deadline);
    let mut prover = Prover {
        kernel,
        cfg: &cfg,
        checks,
        ladder: &ladder,
        proof: Proof::default(),
        clock: Instant::now(),
    };
    prover.proof.incomplete = prover.run(aim, &[]).is_err();
    prover.proof.stats.counts = ladder.counts();
    prover.proof
}

struct Prover<'a> {
    kernel: &'a Kernel,
    cfg: &'a Cfg,
    checks: &'a Checks,
    ladder: &'a Ladder<'a>,
    proof: Proof,
    clock: Instant,
}

impl<'a> Prover<'a> {
    /// Charges the time since the last call to a stage.
    fn spent(&mut self, stage: &'static str) {
        let elapsed = std::mem::replace(&mut self.clock, Instant::now()).elapsed();
        match self.proof.stats.stages.iter_mut().find(|entry| entry.0 == stage) {
            Some(entry) => entry.1 += elapsed,
            None => self.proof.stats.stages.push((stage, elapsed)),
        }
    }

    fn start(&mut self, precision: Precision) -> Result<Round<'a>, TimedOut> {
        let summary =
            summarise(self.kernel, self.cfg, self.checks, precision, self.ladder.deadline)?;
        self.spent("summarise");
        Ok(Round::new(self.kernel, self.cfg, self.checks, self.ladder, summary))
    }

    /// Closes what it can without Z3.
    fn sweep(&mut self, round: &mut Round, wanted: Wanted) -> Result<(), TimedOut> {
        let listed = round.list(wanted);
        self.spent("first pass");
        if !round.open.is_empty() {
            round.strengthen();
            self.spent("invariants");
            round.close(Effort::Quick, &|_| true);
            self.spent("second pass");
        }
        listed
    }

    /// `racy` lists the objects whose races have been found, if the search goes on past them.
    fn run(&mut self, aim: Aim, racy: &[ObjectId]) -> Result<(), TimedOut> {
        let mut precision = Precision { unroll: Unroll::Irregular, trust_ghosts: true, racy };
        let mut round = self.start(precision)?;
        match round.has_threads() {
            Some(true) => {}
            Some(false) => {
                self.proof.vacuous = true;
                return Ok(());
            }
            None => self.proof.assumptions.push(Assumption::Consistency),
        }
        if round.summary.skipped_assertion {
            self.proof
                .notes
                .push("an assertion about the other thread of a pair was skipped".into());
        }
        let mut listed = self.sweep(&mut round, aim.wanted);
        if round.doubts_ghosts() {
            round.close(Effort::Normal, &|_| true);
        }
        if round.doubts_ghosts() {
            precision.trust_ghosts = false;
            round = self.start(precision)?;
            listed = self.sweep(&mut round, aim.wanted);
        }
        // Each summary covers every execution, so a fault that either rules out is ruled out.
        let is_open_launch = self.kernel.launch != LaunchOrigin::User;
        if is_open_launch {
            round.close(Effort::Arithmetic, &|_| true);
        }
        let is_settled =
            is_open_launch && round.open.values().any(|open| open.solvable) && round.is_exact();
        let mut rounds = vec![round];
        if listed.is_ok()
            && !rounds[0].open.is_empty()
            && rounds[0].summary.can_unroll_more
            && !is_settled
        {
            let mut unrolled = self.start(Precision { unroll: Unroll::Constant, ..precision })?;
            if self.sweep(&mut unrolled, &|fault| rounds[0].open.contains_key(fault)).is_ok()
                && !unrolled.doubts_ghosts()
            {
                rounds.push(unrolled);
            }
        }
        if is_open_launch {
            close_while_hopeful(&mut rounds, aim.efforts);
        } else {
            aim.efforts.iter().for_each(|&effort| close_all(&mut rounds, effort, &|_| true));
        }
        self.spent("hard queries");
        let mut found = rounds[0].racy_objects();
        found.retain(|object| !racy.contains(object));
        if self.checks.past_races && listed.is_ok() && !found.is_empty() {
            (self.proof.assumptions, self.proof.notes) = Default::default();
            return self.run(aim, &[racy, &found].concat());
        }
        if aim.scenarios {
            self.suspect(&rounds, precision);
        } else {
            let bare = |&fault| Suspect { fault, scenarios: Vec::new(), gave_up: None };
            self.proof.suspects = rounds[0].open.keys().map(bare).collect();
        }
        listed
    }

    /// Lists the open faults, one for each pair of places in the source, with scenarios.
    fn suspect(&mut self, rounds: &[Round], precision: Precision) {
        let mut faults: Vec<Fault> = rounds[0].open.keys().copied().collect();
        faults.sort_unstable();
        let mut by_place: IndexMap<_, Vec<Fault>> = IndexMap::new();
        for fault in faults {
            let span = |point| self.kernel.statement(point).span;
            let place = match fault {
                Fault::Race([a, b]) => {
                    (0, Some([span(a.0).min(span(b.0)), span(a.0).max(span(b.0))]))
                }
                Fault::Divergence(point) => (1, Some([span(point); 2])),
                Fault::Reaches(point) => (2, Some([span(point); 2])),
                Fault::Irreducible(_) => (3, None),
            };
            by_place.entry(place).or_default().push(fault);
        }
        let solvable = |fault: &Fault| rounds.iter().any(|round| round.open[fault].solvable);
        let chosen: Vec<Fault> = by_place
            .values()
            .map(|faults| faults.iter().copied().find(solvable).unwrap_or(faults[0]))
            .collect();
        if chosen.is_empty() {
            return;
        }
        let mut scenarios = vec![Vec::new(); chosen.len()];
        let mut gather = |round: &Round| {
            scenarios
                .iter_mut()
                .zip(round.scenarios(&chosen))
                .for_each(|(all, more)| all.extend(more))
        };
        rounds.iter().rev().for_each(&mut gather);
        // Where a loop left some variable unknown, a few iterations run exactly say more.
        let vague = chosen
            .iter()
            .zip(rounds[0].is_vague(&chosen[..chosen.len().min(round::FEW_FAULTS)]))
            .filter(|(fault, vague)| *vague || !solvable(fault));
        let vague: Vec<Fault> = vague.map(|(&fault, _)| fault).collect();
        if !vague.is_empty()
            && rounds[0].summary.loops.len() > 0
            && !rounds[0].summary.is_deep()
            && let Ok(mut bounded) = self.start(Precision { unroll: Unroll::UpTo(3), ..precision })
        {
            bounded.list(&|fault| vague.contains(fault)).ok();
            gather(&bounded);
        }
        let late = self.ladder.deadline.check().is_err();
        for (fault, scenarios) in chosen.into_iter().zip(scenarios) {
            let gave_up = (!solvable(&fault)).then_some(if late {
                GaveUp::TimeLimit
            } else {
                GaveUp::SolverLimit
            });
            self.proof.suspects.push(Suspect { fault, scenarios, gave_up });
        }
        self.spent("scenarios");
    }
}

fn close_all(rounds: &mut [Round], effort: Effort, wanted: Wanted) {
    for at in 0..rounds.len() {
        keep_common(rounds);
        rounds[at].close(effort, wanted);
    }
    keep_common(rounds);
}

/// With no launch from the user, a hard query mostly lacks a precondition. So the long efforts go
/// to one fault at a time, and only while the kernel may still be verified.
fn close_while_hopeful(rounds: &mut [Round], efforts: &[Effort]) {
    close_all(rounds, Effort::Brief, &|_| true);
    while let Some(&first) = rounds[0].open.keys().next() {
        for &effort in efforts.iter().filter(|&&effort| effort > Effort::Brief) {
            if rounds[0]
                .open
                .keys()
                .any(|fault| rounds.iter().all(|round| round.open[fault].solvable))
            {
                return;
            }
            close_all(rounds, effort, &|fault| *fault == first);
        }
        if rounds[0].open.contains_key(&first) {
            return;
        }
    }
}

/// Keeps only the faults that are open in every round.
fn keep_common(rounds: &mut [Round]) {
    let open: rustc_hash::FxHashSet<Fault> = rounds[0]
        .open
        .keys()
        .filter(|fault| rounds.iter().all(|round| round.open.contains_key(*fault)))
        .copied()
        .collect();
    rounds.iter_mut().for_each(|round| round.open.retain(|fault, _| open.contains(fault)));
}
