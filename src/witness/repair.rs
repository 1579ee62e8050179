//! Changes a test input until it may satisfy the preconditions. A heuristic: the interpreter checks
//! the result.

use dashu_int::IBig;
use fastrand::Rng;
use rustc_hash::FxHashSet;

use crate::interp::{Breach, Key, Program, Source, TestInput};
use crate::ir::{Threads, eval};

/// Whether a search may choose this input.
pub(super) fn is_free(program: &Program, input: &TestInput, key: &Key) -> bool {
    !(input.from_model && program.is_quantified(key.source))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Gives a value, one not yet listed if there is any, the number that it is compared with.
    Plain,
    Random,
}

/// Changes one value of each breach. Returns whether anything changed.
pub(super) fn repair(
    program: &Program,
    input: &mut TestInput,
    breaches: &[Breach],
    style: Style,
    rng: &mut Rng,
) -> bool {
    let mut changed = FxHashSet::default();
    for breach in breaches {
        let mut inputs: Vec<&(Key, IBig)> =
            breach.inputs.iter().filter(|(key, _)| is_free(program, input, key)).collect();
        if inputs.iter().any(|(key, _)| changed.contains(key) && key.at.is_empty())
            && inputs.iter().all(|(key, _)| key.at.is_empty())
        {
            continue;
        }
        inputs.retain(|(key, _)| !changed.contains(key));
        if style == Style::Plain {
            inputs.sort_by_key(|(key, _)| !input.values.contains_key(key));
        } else {
            rng.shuffle(&mut inputs);
        }
        let Some((key, old)) = inputs.last() else { continue };
        let hints: Vec<&IBig> = breach.hints.iter().filter(|&hint| hint != old).collect();
        let new = match (hints.first(), rng.choice(&hints), rng.u8(..8)) {
            (Some(&hint), ..) if style == Style::Plain => hint.clone(),
            (_, Some(&hint), 0..2) => hint.clone(),
            (_, Some(&hint), 2..4) => hint + if rng.bool() { 1 } else { -1 },
            (_, Some(&hint), 4) => hint * rng.u8(2..5),
            (.., 5) => eval::pow2(rng.u32(..11)),
            _ => old + rng.u8(1..4),
        };
        input.values.insert(key.clone(), in_range(program, key, new));
        changed.insert(key.clone());
    }
    fit_actors(program, input);
    !changed.is_empty()
}

fn in_range(program: &Program, key: &Key, value: IBig) -> IBig {
    match key.source {
        Source::Function(function) => eval::wrap(value, program.kernel.functions[function].result),
        _ => value,
    }
}

/// Lists every size of a grid: a missing one just holds the actors. Then brings the actors inside
/// the sizes.
pub(super) fn fit_actors(program: &Program, input: &mut TestInput) {
    let Threads::Grid(grid) = &program.kernel.threads else { return };
    for axis in 0..6 {
        let function = if axis < 3 { grid.group_size[axis] } else { grid.num_groups[axis - 3] };
        let mut ids: Vec<&mut IBig> = input
            .actors
            .iter_mut()
            .map(|a| if axis < 3 { &mut a.local[axis] } else { &mut a.group[axis - 3] })
            .collect();
        let needed = ids.iter().map(|id| &**id + 1).max().unwrap_or(IBig::ONE);
        let size = input.values.entry(Key::constant(function)).or_insert(needed);
        if *size < IBig::ONE {
            *size = IBig::ONE;
        }
        if let Some(cluster) = program.kernel.cluster.filter(|_| axis >= 3) {
            let groups = cluster[axis - 3].max(1);
            *size = (&*size + groups - 1) / groups * groups;
        }
        ids.iter_mut().for_each(|id| **id = (&**id % &*size + &*size) % &*size);
    }
}
