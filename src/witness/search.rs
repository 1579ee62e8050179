//! Looks for a run that shows each suspected fault, within budgets that are counted in steps and so
//! repeat.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use fastrand::Rng;
use indexmap::{IndexMap, IndexSet};

use super::topic::Topic;
use super::{mend, vary};
use crate::base::deadline::Deadline;
use crate::base::source::SourceMap;
use crate::interp::{self, Event, Key, Obstacle, Order, Program, Run, TestInput};
use crate::ir::{Action, Mode};
use crate::prove::{Fault, Suspect};
use crate::verdict::Kind;

/// For replaying the prover's scenarios: one of them, and all of a kernel's.
const REPLAY_STEPS: u64 = 25_000_000;
const ALL_REPLAY_STEPS: u64 = 40_000_000;
/// For variations: those of one suspect, and all of a kernel's.
const PURSUIT_STEPS: u64 = 3_000_000;
const ALL_PURSUIT_STEPS: u64 = 8_000_000;
const SHRINKING_STEPS: u64 = 1_000_000;
/// What any run may take, even when its budget is nearly spent.
const LEAST_STEPS: u64 = 20_000;
/// Every scenario is first replayed for this long, so that a long one does not hold up the short
/// ones.
const BRIEF_STEPS: u64 = 50_000;
/// Once one fault is confirmed the verdict is settled, and the other suspects get this much less.
const THRIFT: u64 = 8;
const RANDOM_TRIALS: usize = 200;
const MENDING_ROUNDS: usize = 40;

/// What has been learnt about one suspect.
pub(super) struct Lead<'a> {
    pub suspect: &'a Suspect,
    pub topic: Topic,
    /// What stood in the way of its own scenarios.
    pub obstacles: IndexSet<Obstacle>,
    /// Each scenario, and what its run read.
    bases: Vec<(TestInput, Vec<(Key, IBig)>)>,
    /// The most that one of those runs took.
    steps: u64,
}

struct Witness {
    trial: TestInput,
    event: Event,
}

pub(super) struct Search<'a> {
    program: &'a Program<'a>,
    sources: &'a SourceMap,
    deadline: &'a Deadline,
    rng: Rng,
    found: IndexMap<Topic, Witness>,
    pub runs: u64,
    pub spent: u64,
    /// The value of `spent` at which the current stage ends.
    limit: u64,
    pursuit_left: u64,
}

impl<'a> Search<'a> {
    pub fn new(
        program: &'a Program<'a>,
        sources: &'a SourceMap,
        deadline: &'a Deadline,
    ) -> Search<'a> {
        let (rng, found) = (Rng::with_seed(0), IndexMap::new());
        Search {
            program,
            sources,
            deadline,
            rng,
            found,
            runs: 0,
            spent: 0,
            limit: 0,
            pursuit_left: ALL_PURSUIT_STEPS,
        }
    }

    pub fn witnesses(&self) -> impl Iterator<Item = (Topic, &Event)> {
        self.found.iter().map(|(&topic, witness)| (topic, &witness.event))
    }

    pub fn is_settled(&self, lead: &Lead) -> bool {
        self.witnesses().any(|(topic, _)| topic.settles(lead.topic))
    }

    /// Whether no better witness is worth looking for. Equal values and wrap-around may be
    /// accidents.
    fn is_satisfied(&self, lead: &Lead) -> bool {
        self.witnesses()
            .any(|(topic, event)| topic.settles(lead.topic) && !event.is_benign() && !event.wrapped)
    }

    fn has_budget(&self) -> bool {
        self.spent < self.limit && self.deadline.check().is_ok()
    }

    /// No run can confirm a guess about unknown code.
    fn is_worth_running(&self, fault: Fault) -> bool {
        let action = |point| &self.program.kernel.statement(point).action;
        match fault {
            Fault::Race(accesses) => {
                accesses.iter().all(|&(point, _)| !matches!(action(point), Action::Clobber { .. }))
            }
            Fault::Reaches(point) => matches!(action(point), Action::Assert { .. }),
            Fault::Divergence(_) | Fault::Irreducible(_) => true,
        }
    }

    /// Runs a suspect's scenarios as they are.
    pub fn replay<'s>(&mut self, suspects: &'s [Suspect]) -> Vec<Lead<'s>> {
        let mut leads: Vec<_> =
            suspects.iter().map(|suspect| self.replay_one(suspect, BRIEF_STEPS)).collect();
        for (lead, suspect) in leads.iter_mut().zip(suspects) {
            let all = ALL_REPLAY_STEPS / if self.found.is_empty() { 1 } else { THRIFT };
            let steps = REPLAY_STEPS.min(all.saturating_sub(self.spent));
            if steps > BRIEF_STEPS && lead.steps >= BRIEF_STEPS / 2 && !self.is_settled(lead) {
                *lead = self.replay_one(suspect, steps);
            }
        }
        if !self.found.is_empty() {
            self.pursuit_left /= THRIFT / 2;
        }
        leads
    }

    fn replay_one<'s>(&mut self, suspect: &'s Suspect, steps: u64) -> Lead<'s> {
        let topic = Topic::of_fault(suspect.fault, self.program.kernel, self.sources);
        let mut lead =
            Lead { suspect, topic, obstacles: IndexSet::new(), bases: Vec::new(), steps: 0 };
        for scenario in &suspect.scenarios {
            if self.is_satisfied(&lead) || !self.is_worth_running(suspect.fault) {
                break;
            }
            let mut trial = TestInput::replaying(self.program.kernel, scenario);
            // A read that comes second sees the very value that was written.
            if let Fault::Race([(_, Mode::Write), (_, Mode::Read)]) = suspect.fault {
                trial.order = Order::Swapped;
            }
            mend::fit_actors(self.program, &mut trial);
            self.limit = self.spent + steps;
            let run = self.attempt(&mut trial, topic, steps);
            lead.obstacles.extend(run.obstacles);
            lead.steps = lead.steps.max(run.steps);
            lead.bases.push((trial, run.inputs));
        }
        lead
    }

    /// Varies what the scenarios left open or got wrong, and tries small launches of its own.
    pub fn pursue(&mut self, lead: &mut Lead) {
        if !self.is_worth_running(lead.suspect.fault) {
            return;
        }
        let start = self.spent;
        self.limit = start + PURSUIT_STEPS.min(self.pursuit_left);
        let usual: Vec<TestInput> =
            lead.bases.iter().flat_map(|(base, _)| vary::usual(self.program, base)).collect();
        for mut trial in usual {
            if self.has_budget() && !self.is_satisfied(lead) {
                let run = self.attempt(&mut trial, lead.topic, PURSUIT_STEPS / 4);
                lead.obstacles.extend(run.obstacles.into_iter().filter(Obstacle::is_about_a_pair));
            }
        }
        for round in 0..RANDOM_TRIALS {
            if !self.has_budget()
                || self.is_satisfied(lead)
                || (self.is_settled(lead) && round >= RANDOM_TRIALS / 10)
            {
                break;
            }
            let mut trial = match self.rng.choice(&lead.bases) {
                Some((base, read)) if round % 3 > 0 => {
                    vary::near(self.program, base, read, &mut self.rng)
                }
                Some((base, _)) => vary::small_launch(self.program, base, &mut self.rng),
                None => vary::small_launch(self.program, &TestInput::default(), &mut self.rng),
            };
            // Most trials are cut short, so that a few with large inputs cannot use up the budget.
            let steps =
                if round % 16 == 15 { PURSUIT_STEPS / 4 } else { LEAST_STEPS + 2 * lead.steps };
            let run = self.attempt(&mut trial, lead.topic, steps.min(PURSUIT_STEPS / 4));
            lead.obstacles.extend(run.obstacles.into_iter().filter(Obstacle::is_about_a_pair));
        }
        self.pursuit_left = self.pursuit_left.saturating_sub(self.spent - start);
    }

    /// Tries to show each fault again with smaller numbers.
    pub fn shrink(&mut self) {
        self.limit = self.spent + SHRINKING_STEPS;
        for at in 0..self.found.len() {
            let mut improved = true;
            while improved && self.has_budget() {
                let Some((&topic, Witness { trial, event })) = self.found.get_index(at) else {
                    break;
                };
                let before = cost(event);
                improved = vary::smaller(self.program, trial, event).into_iter().any(|trial| {
                    self.has_budget().then(|| self.run(&trial, topic, SHRINKING_STEPS / 4));
                    cost(&self.found[at].event) < before
                });
            }
        }
    }

    /// Runs a trial, mending it for as long as it breaks a precondition.
    fn attempt(&mut self, trial: &mut TestInput, goal: Topic, steps: u64) -> Run {
        let mut run = self.run(trial, goal, steps);
        // The first breaches are the actors'. Other threads' show only after a fault has been seen.
        for everyone in [false, true] {
            if run.breaches.is_empty()
                || !self.mend(trial, std::mem::take(&mut run.breaches), everyone)
            {
                break;
            }
            run = self.run(trial, goal, steps);
        }
        run
    }

    fn mend(
        &mut self,
        trial: &mut TestInput,
        mut breaches: Vec<interp::Breach>,
        everyone: bool,
    ) -> bool {
        for round in 0..MENDING_ROUNDS {
            let plain = round < 2 || self.rng.u8(..3) == 0;
            if !self.has_budget()
                || !mend::mend(self.program, trial, &breaches, plain, &mut self.rng)
            {
                return false;
            }
            let check = interp::admit(
                self.program,
                trial,
                everyone,
                self.limit - self.spent,
                self.deadline,
            );
            self.spent += check.steps;
            breaches = check.breaches;
            if breaches.is_empty() {
                return check.obstacles.is_empty();
            }
        }
        false
    }

    /// Keeps the best witness of every fault that the run shows, whatever its goal was.
    fn run(&mut self, trial: &TestInput, goal: Topic, steps: u64) -> Run {
        let topic = |event: &Event| Topic::of_event(event, self.program.kernel, self.sources);
        // Nothing was proved of an irreducible kernel, so any fault in it is news.
        let enough = |event: &Event| {
            goal.kind == Kind::Unsupported || (topic(event).settles(goal) && !event.is_benign())
        };
        let steps = steps.min(self.limit.saturating_sub(self.spent)).max(LEAST_STEPS);
        let mut run = interp::run(self.program, trial, steps, &enough, self.deadline);
        self.runs += 1;
        self.spent += run.steps + 4 * trial.values.len() as u64;
        for event in std::mem::take(&mut run.events) {
            if self.found.get(&topic(&event)).is_none_or(|known| cost(&event) < cost(&known.event))
            {
                self.found.insert(topic(&event), Witness { trial: trial.clone(), event });
            }
        }
        run
    }
}

/// The lower, the easier a witness is to believe and to follow.
fn cost(event: &Event) -> (bool, bool, usize) {
    let threads =
        event.visits.iter().flat_map(|visit| visit.thread.local.iter().chain(&visit.thread.group));
    let inputs = event.constants.iter().chain(event.visits.iter().flat_map(|visit| &visit.inputs));
    let numbers: usize = threads.chain(inputs.map(|(_, value)| value)).map(BitTest::bit_len).sum();
    let iterations =
        event.visits.iter().flat_map(|visit| &visit.iterations).map(|&count| u64::from(count));
    let counts = iterations.chain(event.launch.into_iter().flatten().flatten());
    (
        event.is_benign(),
        event.wrapped,
        numbers + counts.map(|count| (64 - count.leading_zeros()) as usize).sum::<usize>(),
    )
}
