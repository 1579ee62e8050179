//! Holds the solver to enumeration on chains of division, whose coordinates are put together again
//! with strides.

use std::time::Duration;

use super::indices::Expr::{self, Number, Unknown};
use super::indices::apply;
use super::seeds;
use crate::base::deadline::Deadline;
use crate::ir::Op::{Add, Div, Eq, Less, Mul, Rem, Sub};
use crate::solver::arith::solve;
use crate::solver::query::{Answer, Query};

/// The values that are tried: of three sizes, two strides, and two threads' numbers.
const VALUES: [std::ops::Range<i64>; 7] = [1..5, 1..4, 1..4, 1..7, 1..14, 0..13, 0..13];

/// Mostly the expression itself.
fn nearly(random: &mut fastrand::Rng, exact: Expr) -> Expr {
    match random.u8(..24) {
        0 => apply(Add, exact, Number(1)),
        1 => apply(Sub, exact, Number(1)),
        2 => apply(Mul, exact, Number(2)),
        _ => exact,
    }
}

/// The address of thread `i`, in one of the usual spellings.
fn address(mut random: fastrand::Rng, i: Expr) -> Expr {
    let random = &mut random;
    let [a, b, c, s, t] = [0, 1, 2, 3, 4].map(Unknown);
    let area = apply(Mul, a.clone(), nearly(random, b.clone()));
    let remainder = |random: &mut fastrand::Rng, x: &Expr, by: &Expr| {
        let quotient = apply(Div, x.clone(), by.clone());
        if random.bool() {
            return apply(Rem, x.clone(), by.clone());
        }
        apply(Sub, x.clone(), apply(Mul, quotient, nearly(random, by.clone())))
    };
    let (rows, in_plane) = (apply(Div, i.clone(), a.clone()), remainder(random, &i, &area));
    let whole = if random.bool() { &i } else { &in_plane };
    let x = remainder(random, whole, &a);
    let y =
        if random.bool() { remainder(random, &rows, &b) } else { apply(Div, in_plane, a.clone()) };
    let z = if random.bool() { apply(Div, rows, b.clone()) } else { apply(Div, i, area) };
    let z = if random.u8(..4) == 0 { apply(Rem, z, c.clone()) } else { z };
    let horner = |high, base, low| apply(Add, apply(Mul, high, base), low);
    let index = match random.u8(..4) {
        0 => horner(horner(x, nearly(random, b), y), nearly(random, c), z),
        1 => horner(horner(z, apply(Add, b, c.clone()), y), nearly(random, apply(Add, a, c)), x),
        _ => horner(z, t, horner(y, s, nearly(random, x))),
    };
    match random.u8(..6) {
        0 => apply(Rem, apply(Sub, index, Number(3)), Number(1 << 32)),
        1 => apply(Rem, apply(Mul, index, Number((1 << 29) + 1)), Number(1 << 32)),
        _ => index,
    }
}

fn facts(seed: u64) -> Vec<Expr> {
    let random = &mut fastrand::Rng::with_seed(!seed);
    let [a, b, c, s, t, i, j] = [0, 1, 2, 3, 4, 5, 6].map(Unknown);
    let mut facts = Vec::new();
    for (extent, stride) in [(a.clone(), &s), (apply(Mul, b.clone(), s.clone()), &t)] {
        let extent = nearly(random, extent);
        facts.push(match random.u8(..3) {
            0 => apply(Eq, extent, stride.clone()),
            _ => apply(Less, extent, apply(Add, stride.clone(), Number(1))),
        });
    }
    if random.u8(..4) == 0 {
        facts.push(apply(Eq, apply(Rem, a.clone(), Number(2)), Number(0)));
    }
    if random.bool() {
        facts.push(apply(Less, apply(Mul, c.clone(), t), Number(1 << 31)));
    }
    let all = nearly(random, apply(Mul, apply(Mul, a.clone(), b), c));
    facts.extend([&i, &j].map(|it| apply(Less, it.clone(), all.clone())));
    facts.push(apply(Less, i.clone(), j.clone()));
    let [first, second] = [&i, &j].map(|it| address(fastrand::Rng::with_seed(seed), it.clone()));
    facts.push(match random.u8(..8) {
        0 => {
            apply(Less, apply(Div, nearly(random, j), a.clone()), apply(Div, nearly(random, i), a))
        }
        _ => apply(Eq, first, second),
    });
    facts
}

/// Whether the facts hold for some values of the unknowns that `at` does not have yet.
fn has_solution(facts: &[Expr], at: &mut Vec<i64>) -> bool {
    let Some(values) = VALUES.get(at.len()) else {
        return facts.iter().all(|fact| fact.value(at) == Some(1));
    };
    values.clone().any(|value| {
        at.push(value);
        // The first two facts are about sizes and strides alone.
        let is_open = at.len() != 5 || facts[..2].iter().all(|fact| fact.value(at) == Some(1));
        let found = is_open && has_solution(facts, at);
        at.pop();
        found
    })
}

#[test]
fn answers_agree_with_enumeration() {
    let (mut proofs, deadline) = (0, Deadline::new(Duration::MAX, Default::default()));
    for seed in seeds(40) {
        let facts = facts(seed);
        let least = |at: usize| apply(Less, Number(VALUES[at].start - 1), Unknown(at));
        let mut query = Query::default();
        for fact in (0..VALUES.len()).map(least).chain(facts.iter().cloned()) {
            let fact = fact.term(&mut query.terms);
            query.facts.push(fact);
        }
        match solve(&query, 15_000, None, &deadline) {
            Answer::Unsat => {
                assert!(!has_solution(&facts, &mut Vec::new()), "seed {seed} has a solution");
                proofs += 1;
            }
            Answer::Sat(model) => {
                assert!(query.satisfied_by(&model), "seed {seed} has a false model")
            }
            Answer::Unknown => {}
        }
    }
    assert!(proofs > seeds(40).end / 4, "only {proofs} were proved");
}
