//! Holds the solver to enumeration on the questions that flat arrays ask: products, quotients and
//! wrap-around.

use super::seeds;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term};
use crate::solver::query::{Answer, Query};

const RANGE: i64 = 4;
/// Two sizes, then two threads' numbers.
const UNKNOWNS: usize = 6;

#[derive(Clone)]
pub(super) enum Expr {
    Number(i64),
    Unknown(usize),
    Apply(Op, Box<[Expr; 2]>),
}

pub(super) fn apply(op: Op, a: Expr, b: Expr) -> Expr {
    Expr::Apply(op, Box::new([a, b]))
}

impl Expr {
    /// `None` if it divides by zero.
    pub fn value(&self, at: &[i64]) -> Option<i64> {
        let (op, operands) = match self {
            Expr::Number(number) => return Some(*number),
            Expr::Unknown(which) => return Some(at[*which]),
            Expr::Apply(op, operands) => (op, operands),
        };
        let (a, b) = (operands[0].value(at)?, operands[1].value(at)?);
        match op {
            Op::Add => Some(a + b),
            Op::Sub => Some(a - b),
            Op::Mul => Some(a * b),
            Op::Div => a.checked_div_euclid(b),
            Op::Rem => a.checked_rem_euclid(b),
            Op::Eq => Some((a == b).into()),
            Op::Or => Some(a | b),
            _ => Some((a < b).into()),
        }
    }

    pub fn term(&self, terms: &mut Pool) -> Term {
        match self {
            Expr::Number(number) => terms.int(*number),
            Expr::Unknown(which) => terms.make(Op::Apply(FunctionId::new(*which)), Sort::Int, &[]),
            Expr::Apply(op, operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.term(terms));
                terms.binary(*op, a, b)
            }
        }
    }
}

/// An index that is nearly always one to one, and the guards that are nearly always enough.
fn access(mut random: fastrand::Rng, first: usize) -> (Expr, Vec<Expr>) {
    use Expr::{Number, Unknown};
    let mut nearly = |exact: Expr| match random.u8(..14) {
        0 => apply(Op::Add, exact, Number(1)),
        1 => apply(Op::Sub, exact, Number(1)),
        2 => apply(Op::Mul, exact, Number(2)),
        _ => exact,
    };
    let ([w, h], [x, y]) = ([0, 1].map(Unknown), [first, first + 1].map(Unknown));
    let (area, row) =
        (apply(Op::Mul, w.clone(), h.clone()), apply(Op::Mul, y.clone(), nearly(w.clone())));
    let flat = apply(Op::Add, row, x.clone());
    let rows = apply(Op::Div, flat.clone(), w.clone());
    let digits = [
        (apply(Op::Rem, flat.clone(), w.clone()), w.clone()),
        (apply(Op::Rem, rows.clone(), h.clone()), h.clone()),
        (apply(Op::Div, flat.clone(), area.clone()), Number(RANGE)),
        (rows, h.clone()),
        (nearly(x.clone()), w.clone()),
        (y.clone(), h.clone()),
    ];
    let digits = digits.map(|(digit, base)| (digit, nearly(base)));
    let mut guards = vec![
        apply(Op::Less, x, nearly(w)),
        apply(Op::Less, y, nearly(h)),
        apply(Op::Less, flat, nearly(area)),
    ];
    guards.retain(|_| random.u8(..3) > 0);
    let mut index = Number(0);
    for _ in 0..random.u8(2..4) {
        let (digit, base) = digits[random.usize(..digits.len())].clone();
        index = apply(Op::Add, apply(Op::Mul, index, base), digit);
    }
    // A multiple wraps around as a 32-bit index does.
    if random.u8(..3) == 0 {
        index = apply(
            Op::Rem,
            apply(Op::Mul, index, Number((1 << random.u8(26..30)) + 1)),
            Number(1 << 32),
        );
    }
    (index, guards)
}

#[test]
fn answers_agree_with_enumeration() {
    let (mut proofs, deadline) =
        (0, crate::base::deadline::Deadline::new(std::time::Duration::MAX, Default::default()));
    for seed in seeds(60) {
        let [(a, first), (b, second)] =
            [2, 4].map(|first| access(fastrand::Rng::with_seed(seed), first));
        let differ = |p, q| apply(Op::Less, Expr::Unknown(p), Expr::Unknown(q));
        let distinct = [differ(4, 2), differ(3, 5), differ(5, 3)]
            .into_iter()
            .fold(differ(2, 4), |a, b| apply(Op::Or, a, b));
        let least =
            |which: usize| i64::from(which < 2) - i64::from(which == 2 + seed as usize % 12);
        let mut facts = [vec![distinct, apply(Op::Eq, a, b)], first, second].concat();
        facts.extend(
            (0..UNKNOWNS).map(|it| apply(Op::Less, Expr::Number(least(it) - 1), Expr::Unknown(it))),
        );
        let mut query = Query::default();
        query.facts = facts.iter().map(|fact| fact.term(&mut query.terms)).collect();
        let point = |number: i64| {
            std::array::from_fn::<_, UNKNOWNS, _>(|it| {
                least(it) + number / RANGE.pow(it as u32) % RANGE
            })
        };
        let mut points = (0..RANGE.pow(UNKNOWNS as u32)).map(point);
        match crate::solver::arith::solve(&query, 15_000, None, &deadline) {
            Answer::Unsat => {
                assert!(
                    !points.any(|at| facts.iter().all(|fact| fact.value(&at) == Some(1))),
                    "seed {seed}"
                );
                proofs += 1;
            }
            Answer::Sat(model) => {
                assert!(query.satisfied_by(&model), "seed {seed} has a false model")
            }
            Answer::Unknown => {}
        }
    }
    assert!(proofs > seeds(60).end / 15, "only {proofs} were proved");
}
