//! Looks for a run that shows each open fault, within budgets that are counted in steps and so
//! repeat. Not trusted.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use fastrand::Rng;
use indexmap::{IndexMap, IndexSet};

use super::reason::rests_on_unknown_code;
use super::repair::{self, Style};
use super::{AlarmKey, FaultKind, vary};
use crate::base::budget::witness::{
    ALL_REPLAY_STEPS, ALL_VARIATION_STEPS, BRIEF_STEPS, LEAST_STEPS, RANDOM_INPUTS, REPAIR_ROUNDS,
    REPLAY_STEPS, SHRINKING_STEPS, THRIFT, VARIATION_STEPS,
};
use crate::base::deadline::Deadline;
use crate::base::source::SourceMap;
use crate::interp::{self, Event, Key, Obstacle, Order, Program, Run, TestInput, Whom};
use crate::ir::{Action, Mode};
use crate::prove::{AccessAt, Fault, OpenFault};

/// What has been learnt about one open fault.
pub(super) struct Attempt<'a> {
    pub open: &'a OpenFault,
    pub key: AlarmKey,
    /// What stood in the way of its own scenarios.
    pub obstacles: IndexSet<Obstacle>,
    /// One for each scenario.
    pub bases: Vec<Base>,
    /// The most that one of their runs took.
    steps: u64,
}

/// A test input to vary.
pub(super) struct Base {
    pub input: TestInput,
    /// The values that its run read.
    read: Vec<(Key, IBig)>,
}

/// The lower, the easier a witness is to believe and to follow.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    is_benign: bool,
    needs_wrap_around: bool,
    /// Of all the numbers that it shows.
    bits: usize,
}

struct Witness {
    input: TestInput,
    event: Event,
}

pub(super) struct Search<'a> {
    pub program: &'a Program<'a>,
    pub sources: &'a SourceMap,
    deadline: &'a Deadline,
    rng: Rng,
    found: IndexMap<AlarmKey, Witness>,
    pub runs: u64,
    pub spent: u64,
    /// The value of `spent` at which the current stage ends.
    pub limit: u64,
    pub variation_steps_left: u64,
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
            variation_steps_left: ALL_VARIATION_STEPS,
        }
    }

    pub fn witnesses(&self) -> impl Iterator<Item = (AlarmKey, &Event)> {
        self.found.iter().map(|(&key, witness)| (key, &witness.event))
    }

    pub fn is_reproduced(&self, attempt: &Attempt) -> bool {
        self.witnesses().any(|(key, _)| key.covers(attempt.key))
    }

    /// Whether no better witness is worth looking for. Equal values and wrap-around may be
    /// accidents.
    pub fn is_satisfied(&self, attempt: &Attempt) -> bool {
        self.witnesses()
            .any(|(key, event)| key.covers(attempt.key) && !event.is_benign() && !wraps(event))
    }

    pub fn has_budget(&self) -> bool {
        self.spent < self.limit && self.deadline.check().is_ok()
    }

    /// No run can confirm a guess about unknown code.
    pub fn is_worth_running(&self, fault: Fault) -> bool {
        let kernel = self.program.kernel;
        match fault {
            Fault::Race(_) => !rests_on_unknown_code(fault, kernel),
            Fault::Reaches(_) => FaultKind::of(fault, kernel) != FaultKind::Unsupported,
            Fault::Divergence(_) | Fault::Irreducible(_) => true,
        }
    }

    /// Runs each fault's scenarios as they are.
    pub fn replay<'s>(&mut self, faults: &'s [OpenFault]) -> Vec<Attempt<'s>> {
        let mut attempts: Vec<_> =
            faults.iter().map(|open| self.replay_one(open, BRIEF_STEPS)).collect();
        for (attempt, open) in attempts.iter_mut().zip(faults) {
            let all = ALL_REPLAY_STEPS / if self.found.is_empty() { 1 } else { THRIFT };
            let steps = REPLAY_STEPS.min(all.saturating_sub(self.spent));
            if steps > BRIEF_STEPS
                && attempt.steps >= BRIEF_STEPS / 2
                && !self.is_reproduced(attempt)
            {
                *attempt = self.replay_one(open, steps);
            }
        }
        if !self.found.is_empty() {
            self.variation_steps_left /= THRIFT / 2;
        }
        attempts
    }

    fn replay_one<'s>(&mut self, open: &'s OpenFault, steps: u64) -> Attempt<'s> {
        let key = AlarmKey::of_fault(open.fault, self.program.kernel, self.sources);
        let mut attempt =
            Attempt { open, key, obstacles: IndexSet::new(), bases: Vec::new(), steps: 0 };
        for scenario in &open.scenarios {
            if self.is_satisfied(&attempt) || !self.is_worth_running(open.fault) {
                break;
            }
            let mut input = TestInput::replaying(self.program.kernel, scenario);
            // A read that comes second sees the very value that was written. But only a transfer
            // that comes first shows which wait it lacks.
            if let Fault::Race([first, second]) = open.fault {
                let is_transfer = |it: AccessAt| {
                    matches!(self.program.kernel.statement(it.point).action, Action::Transfer(_))
                };
                let writes_first = (first.mode, second.mode) == (Mode::Write, Mode::Read);
                if !is_transfer(first) && (writes_first || is_transfer(second)) {
                    input.order = Order::Swapped;
                }
            }
            repair::fit_actors(self.program, &mut input);
            self.limit = self.spent + steps;
            let run = self.run_repaired(&mut input, key, steps);
            attempt.obstacles.extend(run.obstacles);
            attempt.steps = attempt.steps.max(run.steps);
            attempt.bases.push(Base { input, read: run.inputs });
        }
        attempt
    }

    /// Varies what the scenarios left open or got wrong, and tries small launches of its own.
    pub fn vary(&mut self, attempt: &mut Attempt) {
        if !self.is_worth_running(attempt.open.fault) {
            return;
        }
        let start = self.spent;
        self.limit = start + VARIATION_STEPS.min(self.variation_steps_left);
        let usual: Vec<TestInput> =
            attempt.bases.iter().flat_map(|base| vary::usual(self.program, &base.input)).collect();
        for mut input in usual {
            if self.has_budget() && !self.is_satisfied(attempt) {
                let run = self.run_repaired(&mut input, attempt.key, VARIATION_STEPS / 4);
                attempt
                    .obstacles
                    .extend(run.obstacles.into_iter().filter(Obstacle::is_about_a_pair));
            }
        }
        for round in 0..RANDOM_INPUTS {
            if !self.has_budget()
                || self.is_satisfied(attempt)
                || (self.is_reproduced(attempt) && round >= RANDOM_INPUTS / 10)
            {
                break;
            }
            let mut input = match self.rng.choice(&attempt.bases) {
                Some(base) if round % 3 > 0 => {
                    vary::near(self.program, &base.input, &base.read, &mut self.rng)
                }
                Some(base) => vary::small_launch(self.program, &base.input, &mut self.rng),
                None => vary::small_launch(self.program, &TestInput::default(), &mut self.rng),
            };
            // Most test inputs are cut short, so that a few with large inputs cannot use up the
            // budget.
            let period = if self.found.is_empty() { 3 } else { 16 };
            let steps = if round % period == period - 1 {
                VARIATION_STEPS / 4
            } else {
                LEAST_STEPS + 2 * attempt.steps
            };
            let run = self.run_repaired(&mut input, attempt.key, steps.min(VARIATION_STEPS / 4));
            attempt.obstacles.extend(run.obstacles.into_iter().filter(Obstacle::is_about_a_pair));
        }
        self.variation_steps_left = self.variation_steps_left.saturating_sub(self.spent - start);
    }

    /// Tries to show each fault again with smaller numbers.
    pub fn shrink(&mut self) {
        self.limit = self.spent + SHRINKING_STEPS;
        for at in 0..self.found.len() {
            while self.has_budget() && self.shrink_once(at) {}
        }
    }

    /// Whether one change made the witness at this position cheaper.
    fn shrink_once(&mut self, at: usize) -> bool {
        let Some((&key, witness)) = self.found.get_index(at) else { return false };
        let before = cost(&witness.event);
        for smaller in vary::smaller(self.program, &witness.input, &witness.event) {
            if self.has_budget() {
                self.run(&smaller, key, SHRINKING_STEPS / 4);
            }
            if cost(&self.found[at].event) < before {
                return true;
            }
        }
        false
    }

    /// Runs a test input, repairing it for as long as it breaks a precondition.
    pub fn run_repaired(&mut self, input: &mut TestInput, wanted: AlarmKey, steps: u64) -> Run {
        let mut run = self.run(input, wanted, steps);
        // The first breaches are the actors'. Other threads' show only after a fault has been seen.
        for whom in [Whom::Actors, Whom::Everyone] {
            if run.breaches.is_empty()
                || !self.repair(input, std::mem::take(&mut run.breaches), whom)
            {
                break;
            }
            run = self.run(input, wanted, steps);
        }
        run
    }

    fn repair(
        &mut self,
        input: &mut TestInput,
        mut breaches: Vec<interp::Breach>,
        whom: Whom,
    ) -> bool {
        for round in 0..REPAIR_ROUNDS {
            let is_plain = round < 2 || self.rng.u8(..3) == 0;
            let style = if is_plain { Style::Plain } else { Style::Random };
            if !self.has_budget()
                || !repair::repair(self.program, input, &breaches, style, &mut self.rng)
            {
                return false;
            }
            let check =
                interp::admit(self.program, input, whom, self.limit - self.spent, self.deadline);
            self.spent += check.steps;
            breaches = check.breaches;
            if breaches.is_empty() {
                return check.obstacles.is_empty();
            }
        }
        false
    }

    /// Keeps the best witness of every fault that the run shows, whichever was wanted.
    fn run(&mut self, input: &TestInput, wanted: AlarmKey, steps: u64) -> Run {
        let key = |event: &Event| AlarmKey::of_event(event, self.program.kernel, self.sources);
        // Nothing was proved of an irreducible kernel, so any fault in it is news.
        let enough = |event: &Event| {
            wanted.kind == FaultKind::Unsupported
                || (key(event).covers(wanted) && !event.is_benign())
        };
        let steps = steps.min(self.limit.saturating_sub(self.spent)).max(LEAST_STEPS);
        let mut run = interp::run(self.program, input, steps, &enough, self.deadline);
        tracing::trace!(?input.order, run.steps, run.waits, ?run.obstacles, events = run.events.len());
        self.runs += 1;
        self.spent += run.steps + 4 * input.values.len() as u64;
        for event in std::mem::take(&mut run.events) {
            if self.found.get(&key(&event)).is_none_or(|known| cost(&event) < cost(&known.event)) {
                self.found.insert(key(&event), Witness { input: input.clone(), event });
            }
        }
        run
    }
}

fn wraps(event: &Event) -> bool {
    event.wrapped || event.wrapped_condition.is_some()
}

fn cost(event: &Event) -> Cost {
    let threads =
        event.visits.iter().flat_map(|visit| visit.thread.local.iter().chain(&visit.thread.group));
    let inputs = event.constants.iter().chain(event.visits.iter().flat_map(|visit| &visit.inputs));
    let numbers: usize = threads.chain(inputs.map(|(_, value)| value)).map(BitTest::bit_len).sum();
    let iterations =
        event.visits.iter().flat_map(|visit| &visit.iterations).map(|&count| u64::from(count));
    let sizes = event.launch.iter().flat_map(|launch| [launch.group_size, launch.num_groups]);
    let counts = iterations.chain(sizes.flatten());
    let counts: usize = counts.map(|count| (u64::BITS - count.leading_zeros()) as usize).sum();
    Cost { is_benign: event.is_benign(), needs_wrap_around: wraps(event), bits: numbers + counts }
}
