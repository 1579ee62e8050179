//! Guesses at test inputs: near a scenario that did not show its fault, or from nothing.

use dashu_int::IBig;
use fastrand::Rng;

use super::repair::{fit_actors, is_free};
use crate::interp::{Event, Fill, Key, Order, Program, Source, TestInput, ThreadId};
use crate::ir::{FunctionId, Role, Sort, Threads, eval};

const SMALL: [i32; 20] = [0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8, 16, 32, 64, -1];
const LARGE: [i32; 6] = [33, 100, 128, 256, 1024, 4096];

/// Other values for what a test input leaves open, and other orders: the likeliest first.
pub(super) fn usual(program: &Program, input: &TestInput) -> Vec<TestInput> {
    let other = if input.order == Order::Forward { Order::Swapped } else { Order::Forward };
    let with = |fill, order| TestInput { fill, order, ..input.clone() };
    let fresh = |fill, order| without_cells(program, with(fill, order));
    vec![
        with(Fill::Index, input.order),
        with(Fill::Zero, other),
        with(Fill::Below { bound: 1 << 10, seed: 0 }, input.order),
        with(Fill::One, input.order),
        with(Fill::Floats { seed: 0 }, input.order),
        with(Fill::Below { bound: 1 << 10, seed: 1 }, other),
        fresh(Fill::Below { bound: 1 << 10, seed: 2 }, input.order),
        fresh(Fill::Floats { seed: 1 }, other),
        with(Fill::Zero, Order::Interleaved),
        TestInput { whole_groups: true, ..with(Fill::Zero, input.order) },
        TestInput { whole_groups: true, ..with(Fill::Index, Order::Backward) },
    ]
}

pub(super) fn without_cells(program: &Program, mut input: TestInput) -> TestInput {
    let kept =
        |key: &Key| !matches!(key.source, Source::Initial(_)) || !is_free(program, &input, key);
    input.values = input
        .values
        .iter()
        .filter(|(key, _)| kept(key))
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect();
    input
}

pub(super) fn arguments<'a>(
    program: &Program<'a>,
) -> impl Iterator<Item = (FunctionId, Sort)> + use<'a> {
    let functions = program.kernel.functions.iter();
    let scalars =
        functions.filter(|(_, f)| f.parameters.is_empty() && !matches!(f.result, Sort::Map(_)));
    scalars.filter(|(_, f)| matches!(f.role, Role::Input { .. })).map(|(id, f)| (id, f.result))
}

fn any_value(sort: Sort, rng: &mut Rng) -> IBig {
    let value = match (sort, rng.u8(..12)) {
        (Sort::Bool, _) => rng.bool().into(),
        (_, 0) => LARGE[rng.usize(..LARGE.len())].into(),
        _ => SMALL[rng.usize(..SMALL.len())].into(),
    };
    eval::wrap(value, sort)
}

fn shuffle_schedule(input: &mut TestInput, rng: &mut Rng) {
    let seed = rng.u64(..);
    let fills = [Fill::Zero, Fill::One, Fill::Index, Fill::Floats { seed }];
    let seeded = [2, 4, 8, 1 << 10].map(|bound| Fill::Below { bound, seed });
    input.fill = if rng.bool() { fills[rng.usize(..4)] } else { seeded[rng.usize(..4)] };
    input.order =
        [Order::Forward, Order::Forward, Order::Swapped, Order::Backward, Order::Interleaved]
            [rng.usize(..5)];
}

/// Only a model can vouch for threads that a quantified precondition speaks of.
fn move_actors(program: &Program, input: &mut TestInput, actors: Vec<ThreadId>) {
    if let Threads::Set { id } = program.kernel.threads {
        input.from_model &= !program.is_quantified(Source::Function(id));
    }
    input.actors = actors;
    fit_actors(program, input);
}

/// A test input with a few things changed. `read` are the inputs that its run read.
pub(super) fn near(
    program: &Program,
    base: &TestInput,
    read: &[(Key, IBig)],
    rng: &mut Rng,
) -> TestInput {
    let mut input =
        if rng.u8(..4) == 0 { without_cells(program, base.clone()) } else { base.clone() };
    shuffle_schedule(&mut input, rng);
    input.whole_groups = rng.u8(..3) == 0;
    for _ in 0..rng.u8(..4) {
        let Some((key, old)) = rng.choice(read).filter(|(key, _)| is_free(program, base, key))
        else {
            continue;
        };
        let new = match rng.u8(..4) {
            0 => old + rng.i8(-2..3),
            1 => old * 2,
            _ => any_value(Sort::Int, rng),
        };
        input.values.insert(key.clone(), new);
    }
    let mut actors = input.actors.clone();
    for actor in actors.iter_mut().filter(|_| rng.u8(..3) == 0).collect::<Vec<_>>() {
        actor.local[0] =
            if rng.bool() { &actor.local[0] + rng.i8(-2..3) } else { rng.u8(..4).into() };
    }
    if actors != input.actors {
        move_actors(program, &mut input, actors);
    }
    fit_actors(program, &mut input);
    input
}

/// Small arguments and a small launch, of which whole groups run. `base` holds what the
/// preconditions fix.
pub(super) fn small_launch(program: &Program, base: &TestInput, rng: &mut Rng) -> TestInput {
    let mut input = without_cells(program, base.clone());
    shuffle_schedule(&mut input, rng);
    input.whole_groups = true;
    let mut choices: Vec<(FunctionId, IBig)> =
        arguments(program).map(|(f, sort)| (f, any_value(sort, rng))).collect();
    let thread = |local: u8, group: [u8; 3]| ThreadId {
        group: group.map(IBig::from),
        local: [local, 0, 0].map(IBig::from),
    };
    let actors = match &program.kernel.threads {
        Threads::Set { .. } if rng.u8(..4) > 0 => Vec::new(),
        Threads::Set { .. } => (0..rng.u8(2..6)).map(|id| thread(id, [0; 3])).collect(),
        Threads::Grid(grid) => {
            choices.push((grid.group_size[0], [2, 3, 4, 4, 8, 8, 32, 64][rng.usize(..8)].into()));
            let others = grid.group_size[1..].iter().chain(&grid.num_groups);
            choices.extend(others.map(|&size| (size, rng.u8(1..3).into())));
            vec![
                thread(0, [0; 3]),
                thread(0, [[1, 0, 0], [1, 0, 0], [0, 1, 0], [2, 0, 1]][rng.usize(..4)]),
            ]
        }
    };
    for (function, value) in choices {
        if is_free(program, base, &Key::constant(function)) {
            input.values.insert(Key::constant(function), value);
        }
    }
    move_actors(program, &mut input, actors);
    input
}

/// Test inputs that may show an event with smaller numbers, each a single change, the boldest
/// first.
pub(super) fn smaller(program: &Program, input: &TestInput, event: &Event) -> Vec<TestInput> {
    let mut found = Vec::new();
    let threads = || event.visits.iter().map(|visit| visit.thread.clone());
    if threads()
        .any(|thread| thread.local.iter().chain(&thread.group).any(|id| *id > IBig::from(8)))
    {
        let (first, last) = (&event.visits[0].thread, &event.visits[event.visits.len() - 1].thread);
        let lower = |own: &[IBig; 3], a: &[IBig; 3], b: &[IBig; 3]| {
            [0, 1, 2].map(|i| &own[i] - (&a[i]).min(&b[i]))
        };
        let shifted = threads().map(|thread| ThreadId {
            group: lower(&thread.group, &first.group, &last.group),
            local: lower(&thread.local, &first.local, &last.local),
        });
        let mut moved = input.clone();
        move_actors(program, &mut moved, shifted.collect());
        found.push(moved);
    }
    let sizes = match &program.kernel.threads {
        Threads::Grid(grid) => {
            grid.group_size.iter().chain(&grid.num_groups).map(|&f| Key::constant(f)).collect()
        }
        Threads::Set { .. } => Vec::new(),
    };
    let sizes = sizes.iter().filter_map(|key| input.values.get_key_value(key));
    let inputs = event.constants.iter().chain(event.visits.iter().flat_map(|visit| &visit.inputs));
    for (key, value) in inputs.map(|(key, value)| (key, value)).chain(sizes) {
        let large = |new: &u16| *value > IBig::from(new * 2) && *value > IBig::from(4);
        for new in
            [1, 2, 4, 8, 32, 256].into_iter().filter(large).filter(|_| is_free(program, input, key))
        {
            let mut changed = input.clone();
            changed.values.insert(key.clone(), new.into());
            fit_actors(program, &mut changed);
            found.push(changed);
        }
    }
    found
}
