//! Runs whole groups through a kernel's protocol. Not trusted.
//!
//! The prover's scenario names two threads and the first iteration in which it could not go on. A
//! ring of buffers goes wrong only when all its threads run, on the second lap, and perhaps only if
//! one of them is slow. So this finds arguments that make the loops go round often enough, and then
//! tries a few schedules. Whatever fault a run shows is kept.

use dashu_int::IBig;

use super::repair::{fit_actors, is_free};
use super::search::{Attempt, Search};
use super::vary::{arguments, without_cells};
use super::{AlarmKey, FaultKind};
use crate::base::budget::witness::{ALL_EXPLORATION_STEPS, BRIEF_STEPS, EXPLORATION_STEPS, THRIFT};
use crate::interp::{Fill, Key, Obstacle, Order, Program, Run, TestInput, ThreadId};
use crate::ir::{Op, Sort, Threads, eval};

/// Each is tried as the value of all the arguments, which may count elements or whole tiles. The
/// first large one that makes the loops long enough is kept. The small ones get to their ends.
const LARGE: [u32; 3] = [256, 1024, 4096];
const SMALL: [u32; 2] = [9, 2];
/// So many waits take a ring of eight stages round twice.
const ENOUGH_WAITS: u32 = 16;
const MAX_WAITS: u32 = 40;
/// About how many more runs there are once one has been seen.
const RUNS_AFTER_A_RACE: u64 = 2;
const RUNS_AFTER_A_FAULT: u64 = 12;
/// The launch, where the preconditions leave it open.
const GROUP_SIZE: u32 = 128;
const GROUPS: u32 = 4;
/// For a wide constant that is no argument, which is mostly an address that must be aligned.
const ADDRESS: u32 = 1 << 16;
/// The most threads of a grid that is run in full.
const MAX_GRID: u64 = 1 << 14;
const WARP_WIDTH: u64 = 32;

impl Search<'_> {
    pub fn explore(&mut self, attempts: &mut [Attempt]) {
        if self.program.kernel.block_shapes.is_some() {
            // A recorded launch leaves nothing open, so one run of it all shows most of its faults.
            // That finds a repeated entry in a table much sooner than a solver does.
            self.limit = self.spent + EXPLORATION_STEPS;
            self.run_whole(&mut whole_launch(self.program), attempts);
        }
        let uses = &self.program.uses;
        let diverges = attempts.iter().any(|it| it.key.kind == FaultKind::Divergence);
        let share = if uses.has_protocol() {
            let is_runnable = attempts.iter().any(|it| self.is_worth_running(it.open.fault));
            if is_runnable { 1 } else { THRIFT }
        } else if uses.flags || (uses.warp_operations && diverges) {
            THRIFT * THRIFT / 2
        } else {
            return;
        };
        self.limit = self.spent + ALL_EXPLORATION_STEPS / share;
        let mut bases: Vec<(TestInput, u32)> = Vec::new();
        for size in LARGE {
            let Some((input, run)) = self.run_sized(size, attempts) else { continue };
            if bases.iter().all(|&(_, waits)| run.waits > waits) {
                bases = vec![(input, run.waits)];
            }
            if run.waits >= ENOUGH_WAITS || run.obstacles.contains(&Obstacle::StepLimit) {
                break;
            }
        }
        for size in SMALL {
            let Some((input, run)) = self.run_sized(size, attempts) else { continue };
            if bases.iter().all(|&(_, waits)| run.waits != waits) {
                bases.push((input, run.waits));
            } else if size == SMALL[0] {
                // It goes as far, with less work.
                bases = vec![(input, run.waits)];
            }
        }
        // Each schedule is tried on every base before the next, less likely one.
        let mut inputs: Vec<(usize, TestInput)> = Vec::new();
        for (base, _) in &bases {
            inputs.extend(schedules(self.program, base).into_iter().enumerate());
        }
        inputs.sort_by_key(|&(rank, _)| rank);
        for (_, mut input) in inputs {
            self.run_whole(&mut input, attempts);
        }
    }

    /// One run with long loops, before anything is known of the kernel's faults.
    pub fn run_ahead(&mut self) {
        self.limit = self.spent + EXPLORATION_STEPS;
        let base = with_launch(self.program, TestInput::default());
        let mut input = sized(self.program, base, LARGE[1]);
        let line = self.sources.line_of(self.program.kernel.span);
        // Any fault is wanted.
        let wanted = AlarmKey::new(FaultKind::Unsupported, [line; 2]);
        self.run_repaired(&mut input, wanted, EXPLORATION_STEPS);
    }

    /// The first launch that meets the preconditions with arguments near this size, and its run.
    fn run_sized(&mut self, size: u32, attempts: &mut [Attempt]) -> Option<(TestInput, Run)> {
        let scenario = attempts.iter().find_map(|it| it.bases.first()).map(|it| it.input.clone());
        let own = with_launch(self.program, scenario.clone().unwrap_or_default());
        for base in std::iter::once(own).chain(scenario) {
            let mut input = sized(self.program, base, size);
            let run = self.run_whole(&mut input, attempts)?;
            if !run.obstacles.contains(&Obstacle::Preconditions) {
                return Some((input, run));
            }
        }
        None
    }

    /// `None` if there is no call for another run.
    fn run_whole(&mut self, input: &mut TestInput, attempts: &mut [Attempt]) -> Option<Run> {
        // Even where the prover met something that it does not model, a run may see a fault.
        let open = attempts.iter().filter(|it| !self.is_satisfied(it));
        let likeliest = open.min_by_key(|it| !self.is_worth_running(it.open.fault));
        let wanted: AlarmKey = likeliest.filter(|_| self.has_budget())?.key;
        // No run takes so much that the next is left with nothing.
        let steps = EXPLORATION_STEPS.min((self.limit - self.spent) / 2);
        let run = self.run_repaired(input, wanted, steps);
        // The verdict is settled by any fault, but a race says most about what went wrong.
        let runs_left = self.witnesses().map(|(key, _)| match key.kind {
            FaultKind::Race => RUNS_AFTER_A_RACE,
            _ => RUNS_AFTER_A_FAULT,
        });
        if let Some(runs) = runs_left.min() {
            let steps = (runs * run.steps.max(BRIEF_STEPS)).min(ALL_EXPLORATION_STEPS / THRIFT);
            self.limit = self.limit.min(self.spent + steps);
            if self.program.uses.has_protocol() {
                self.variation_steps_left = self.variation_steps_left.min(steps);
            }
        }
        for attempt in attempts {
            attempt.obstacles.extend(run.obstacles.iter().filter(|it| it.is_about_a_pair()));
        }
        Some(run)
    }
}

/// Every thread of a launch whose sizes the preconditions state as equations.
fn whole_launch(program: &Program) -> TestInput {
    let (terms, actors) = (&program.kernel.terms, vec![ThreadId::default()]);
    let mut input = TestInput { whole_grid: true, actors, ..TestInput::default() };
    for precondition in &program.kernel.preconditions {
        if let Some([size, value]) = terms.parts(precondition.condition, Op::Eq)
            && let (Op::Apply(size), Some(value)) = (terms.op(size), terms.value(value))
        {
            input.values.insert(Key::constant(size), value.clone());
        }
    }
    input
}

/// Several warps and several groups. Repair brings back the sizes that the preconditions fix.
fn with_launch(program: &Program, mut input: TestInput) -> TestInput {
    let Threads::Grid(grid) = &program.kernel.threads else { return input };
    for (function, least) in [(grid.group_size[0], GROUP_SIZE), (grid.num_groups[0], GROUPS)] {
        let key = Key::constant(function);
        if is_free(program, &input, &key) {
            input.values.insert(key, least.into());
        }
    }
    input
}

fn sized(program: &Program, base: TestInput, size: u32) -> TestInput {
    let mut input = without_cells(program, base);
    for (function, sort) in arguments(program).filter(|&(_, sort)| sort != Sort::Bool) {
        let key = Key::constant(function);
        if program.kernel.functions[function].is_internal && sort.width() > 32 {
            input.values.entry(key).or_insert(ADDRESS.into());
        } else if is_free(program, &input, &key) {
            input.values.insert(key, eval::wrap(size.into(), sort));
        }
    }
    if let Threads::Grid(_) = program.kernel.threads {
        input.actors = vec![ThreadId::default()];
    }
    (input.whole_groups, input.order, input.max_waits) = (true, Order::Forward, Some(MAX_WAITS));
    fit_actors(program, &mut input);
    input
}

/// The likeliest first.
fn schedules(program: &Program, base: &TestInput) -> Vec<TestInput> {
    let Threads::Grid(grid) = &program.kernel.threads else { return Vec::new() };
    let size = |function| {
        let size = base.values.get(&Key::constant(function));
        size.and_then(|size| u64::try_from(size).ok()).unwrap_or(1).max(1)
    };
    let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul);
    let (shape, groups) = (grid.group_size.map(size), product(grid.num_groups.map(size)));
    let (uses, threads) = (&program.uses, product(shape));
    let spans_groups = uses.clusters || uses.flags;
    let whole_grid = spans_groups && groups.saturating_mul(threads) <= MAX_GRID;
    let base = TestInput { whole_grid, ..base.clone() };
    let with = |order, has_slow_transfers| TestInput { order, has_slow_transfers, ..base.clone() };
    let starving = |linear: u64| {
        let local = [linear % shape[0], linear / shape[0] % shape[1], linear / shape[0] / shape[1]];
        let actors = vec![ThreadId { local: local.map(IBig::from), ..ThreadId::default() }];
        TestInput { actors, ..with(Order::Starved, false) }
    };
    let mut inputs = Vec::from_iter(whole_grid.then(|| base.clone()));
    inputs.push(with(Order::Backward, true));
    if uses.has_protocol() {
        inputs.extend([starving(threads - 1), starving(0)]);
        inputs.extend((0..4).map(|seed| with(Order::Shuffled { seed }, seed % 2 == 1)));
        inputs.extend([1, WARP_WIDTH].into_iter().filter(|&it| it + 1 < threads).map(starving));
    }
    inputs.push(TestInput { fill: Fill::Index, ..with(Order::Forward, true) });
    inputs
}
