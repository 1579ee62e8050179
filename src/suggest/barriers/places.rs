//! Which places could part two accesses, judged by the statements round them.

use std::ops::Range;

use crate::front::Enclosing;

/// The most places that are proposed for one race.
const MAX_PLACES: usize = 4;

/// Beside the statement with these bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Before(Range<usize>),
    After(Range<usize>),
}

/// The likeliest first. Each nest lists the statements round one access, from the outside in.
///
/// Places are as far out as they can be, where threads are least likely to have parted ways.
pub(super) fn between(nests: &[Vec<Enclosing>; 2], across_iterations: bool) -> Vec<Place> {
    let shared =
        nests[0].iter().zip(&nests[1]).take_while(|(first, second)| first == second).count();
    let start = |nest: &[Enclosing]| nest.get(shared).map(|statement| statement.bytes.start);
    let [earlier, later] =
        if start(&nests[0]) <= start(&nests[1]) { [0, 1] } else { [1, 0] }.map(|at| &nests[at]);
    let before = |nest: &[Enclosing], depth: usize| {
        nest.get(depth).map(|it| Place::Before(it.bytes.clone()))
    };
    let after =
        |nest: &[Enclosing], depth: usize| nest.get(depth).map(|it| Place::After(it.bytes.clone()));

    let between = [before(later, shared), after(earlier, shared)];
    let mut places = Vec::new();
    if across_iterations {
        let round_the_loop = |depth: usize| [after(later, depth), before(earlier, depth)];
        // A loop of `goto`s, or one without braces round a call, has no body of its own in the
        // nest.
        let (loops, others): (Vec<_>, Vec<_>) = (0..=shared)
            .partition(|&depth| later.get(depth).is_some_and(|statement| statement.in_loop));
        places.extend(loops.into_iter().rev().flat_map(round_the_loop).take(MAX_PLACES - 1));
        places.extend(between);
        places.extend(others.into_iter().flat_map(round_the_loop));
    } else {
        places.extend(between);
    }
    places.into_iter().flatten().take(MAX_PLACES).collect()
}

/// Beside each statement of a nest: first the outermost that is in the same loop as the innermost,
/// then those inside it, and then that loop.
pub(super) fn beside(nest: &[Enclosing], side: fn(Range<usize>) -> Place) -> Vec<Place> {
    let in_loop = nest.iter().rposition(|statement| statement.in_loop).unwrap_or(0);
    let statements = nest[in_loop..].iter().chain(nest[..in_loop].last());
    statements.take(MAX_PLACES).map(|statement| side(statement.bytes.clone())).collect()
}
