//! Holds the simplifier and the solver to plain evaluation, on random terms over small bit-vectors.

mod chains;
mod indices;
mod signs;

use std::time::Duration;

use dashu_int::IBig;

use crate::base::deadline::Deadline;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term, eval};
use crate::solver::query::{Answer, Evaluator, Model, Query};

const VARIABLES: usize = 3;
const WIDTH: u32 = 3;
const ARITHMETIC: [Op; 13] = {
    use Op::*;
    [Add, Sub, Mul, Div, Rem, SignedDiv, SignedRem, Shl, Shr, SignedShr, BitAnd, BitOr, BitXor]
};

/// Builds each term in a pool, and computes its value at every assignment with no simplification at
/// all.
struct Generator {
    random: fastrand::Rng,
    terms: Pool,
}

/// A term, with its value at each assignment.
struct Known {
    term: Term,
    values: Vec<IBig>,
}

fn assignments() -> std::ops::Range<usize> {
    0..1 << (WIDTH as usize * VARIABLES)
}

fn digit(assignment: usize, variable: usize) -> IBig {
    ((assignment >> (variable * WIDTH as usize)) % (1 << WIDTH)).into()
}

impl Generator {
    fn apply(&mut self, op: Op, sort: Sort, operands: &[&Known]) -> Known {
        let value = |at: usize| {
            let values: Vec<_> = operands
                .iter()
                .map(|operand| (&operand.values[at], self.terms.sort(operand.term)))
                .collect();
            eval::apply(op, sort, &values).expect("the operation is total")
        };
        let values = assignments().map(value).collect();
        let operands: Vec<Term> = operands.iter().map(|operand| operand.term).collect();
        Known { term: self.terms.make(op, sort, &operands), values }
    }

    fn constant(&mut self, sort: Sort, value: i32) -> Known {
        let values = assignments().map(|_| eval::wrap(value.into(), sort)).collect();
        Known { term: self.terms.constant(sort, value), values }
    }

    fn bits(&mut self, width: u32, depth: u32) -> Known {
        let (sort, below) = (Sort::Bv(width), depth.saturating_sub(1));
        match self.random.u32(if depth == 0 { 0..3 } else { 0..14 }) {
            0 => {
                let value = self.random.i32(-4..9);
                self.constant(sort, value)
            }
            1..=3 => {
                let at = self.random.usize(..VARIABLES);
                let term = self.terms.make(Op::Apply(FunctionId::new(at)), Sort::Bv(WIDTH), &[]);
                let values = assignments().map(|assignment| digit(assignment, at)).collect();
                let variable = Known { term, values };
                let extend = if self.random.bool() { Op::ZeroExtend } else { Op::SignExtend };
                self.apply(if width > WIDTH { extend } else { Op::Extract(0) }, sort, &[&variable])
            }
            4 => {
                let (condition, a, b) =
                    (self.condition(below), self.bits(width, below), self.bits(width, below));
                self.apply(Op::Ite, sort, &[&condition, &a, &b])
            }
            5 => {
                let (wide, low) = (self.bits(width + 2, below), self.random.u32(..3));
                self.apply(Op::Extract(low), sort, &[&wide])
            }
            6 if width > 1 => {
                let cut = self.random.u32(1..width);
                let (high, low) = (self.bits(width - cut, below), self.bits(cut, below));
                self.apply(Op::Concat, sort, &[&high, &low])
            }
            7 => {
                let integer = self.integer(below);
                self.apply(Op::FromInt, sort, &[&integer])
            }
            _ => {
                let (op, a, b) = (
                    ARITHMETIC[self.random.usize(..13)],
                    self.bits(width, below),
                    self.bits(width, below),
                );
                self.apply(op, sort, &[&a, &b])
            }
        }
    }

    fn integer(&mut self, depth: u32) -> Known {
        let (choice, below) =
            (self.random.usize(if depth == 0 { 0..2 } else { 0..8 }), depth.saturating_sub(1));
        if choice < 2 {
            let bits = self.bits(WIDTH, below);
            return self.apply([Op::ToInt, Op::ToSignedInt][choice], Sort::Int, &[&bits]);
        }
        let (a, divisor) = (self.integer(below), [-3, 2, 4, 6][self.random.usize(..4)]);
        let b = match choice {
            7 => self.integer(0),
            _ if choice > 4 || self.random.bool() => self.constant(Sort::Int, divisor),
            _ => self.integer(below),
        };
        let b = if choice == 7 { self.apply(Op::Pow2, Sort::Int, &[&b]) } else { b };
        self.apply(
            [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Div][choice - 2],
            Sort::Int,
            &[&a, &b],
        )
    }

    fn condition(&mut self, depth: u32) -> Known {
        let (choice, width) =
            (self.random.usize(if depth == 0 { 0..5 } else { 0..9 }), self.random.u32(2..7));
        let (a, b) = match choice {
            0..3 => (self.bits(width, depth), self.bits(width, depth)),
            3..5 => (self.integer(depth), self.integer(depth)),
            _ => (self.condition(depth - 1), self.condition(depth - 1)),
        };
        match [Op::Eq, Op::Less, Op::SignedLess, Op::Eq, Op::Less, Op::And, Op::Or, Op::Eq]
            .get(choice)
        {
            Some(&op) => self.apply(op, Sort::Bool, &[&a, &b]),
            None => self.apply(Op::Not, Sort::Bool, &[&a]),
        }
    }
}

fn random_query(seed: u64) -> (Query, Vec<Known>) {
    let mut generator =
        Generator { random: fastrand::Rng::with_seed(seed), terms: Pool::default() };
    let facts: Vec<Known> =
        (0..1 + seed % 4).map(|_| generator.condition(1 + (seed % 3) as u32)).collect();
    (Query { facts: facts.iter().map(|fact| fact.term).collect(), terms: generator.terms }, facts)
}

/// `RACEFREE_SEEDS` asks for more than the tests need.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("RACEFREE_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(usual)
}

#[test]
fn simplified_terms_keep_their_values() {
    for seed in seeds(150) {
        let (query, facts) = random_query(seed);
        for at in assignments().step_by(7) {
            let model =
                (0..VARIABLES).map(|v| ((FunctionId::new(v), Vec::new()), digit(at, v))).collect();
            let mut evaluator = Evaluator::new(&query.terms, Model(model));
            for Known { term, values } in &facts {
                assert_eq!(evaluator.value(*term).as_ref(), Some(&values[at]), "seed {seed}");
            }
        }
    }
}

#[test]
fn answers_agree_with_enumeration() {
    let (mut undecided, deadline) = (0, Deadline::new(Duration::MAX, Default::default()));
    // In the last, a fact is simplified away by what follows from it.
    for seed in seeds(300).chain([1541]) {
        let (query, facts) = random_query(seed);
        let possible = assignments().any(|at| facts.iter().all(|fact| fact.values[at].is_one()));
        match super::solve(&query, 200_000, None, &deadline) {
            Answer::Unsat => assert!(!possible, "seed {seed} has a solution"),
            Answer::Sat(model) => {
                assert!(query.satisfied_by(&model), "seed {seed} has a false model")
            }
            Answer::Unknown => undecided += 1,
        }
    }
    assert!(undecided < seeds(300).end / 8, "{undecided} were not decided");
}

/// Three signed divisions of one number, by two others of any sign.
#[test]
fn signed_chains_agree_with_enumeration() {
    let deadline = Deadline::new(Duration::MAX, Default::default());
    for seed in seeds(30) {
        let mut generator =
            Generator { random: fastrand::Rng::with_seed(seed), terms: Pool::default() };
        let sort = Sort::Bv(8);
        let [x, a, b] = [0, 1, 2].map(|at| {
            let term = generator.terms.make(Op::Apply(FunctionId::new(at)), Sort::Bv(WIDTH), &[]);
            let values = assignments().map(|assignment| digit(assignment, at)).collect();
            generator.apply(Op::SignExtend, sort, &[&Known { term, values }])
        });
        let [first, second] = [(); 2].map(|()| {
            let [p, q] = if generator.random.bool() { [&a, &b] } else { [&b, &a] };
            let op = if generator.random.u8(..3) > 0 { Op::SignedDiv } else { Op::SignedRem };
            let inner = generator.apply(Op::SignedDiv, sort, &[&x, p]);
            let outer = generator.apply(op, sort, &[&inner, q]);
            generator.apply(Op::Mul, sort, &[&outer, &a])
        });
        let mut facts = vec![generator.apply(Op::SignedLess, Sort::Bool, &[&first, &second])];
        for operand in [&x, &a, &b] {
            let limit = generator.random.i32(-1..2);
            let limit = generator.constant(sort, limit);
            let sides = if generator.random.bool() { [operand, &limit] } else { [&limit, operand] };
            facts.push(generator.apply(Op::SignedLess, Sort::Bool, &sides));
        }
        let possible = assignments().any(|at| facts.iter().all(|fact| fact.values[at].is_one()));
        let query =
            Query { facts: facts.iter().map(|it| it.term).collect(), terms: generator.terms };
        match super::solve(&query, 50_000, None, &deadline) {
            Answer::Unsat => assert!(!possible, "seed {seed} has a solution"),
            Answer::Sat(model) => {
                assert!(query.satisfied_by(&model), "seed {seed} has a false model")
            }
            Answer::Unknown => {}
        }
    }
}
