//! Holds cancellation to enumeration, on goals that follow from their facts or nearly do.

use super::seeds;
use crate::ir::{FunctionId, Id, Sort};
use crate::solver::arith::algebra::{Algebra, Atom, Name, Poly, Symbol};
use crate::solver::arith::cancel::Cancellation;
use crate::solver::arith::interval::Interval;

const UNKNOWNS: usize = 4;
const VALUES: i128 = 5;

/// The unknowns are the first atoms.
fn value(algebra: &Algebra, poly: &Poly, at: &[i128]) -> i128 {
    let product = |atom| algebra.factors(atom).iter().map(|it| at[it.index()]).product::<i128>();
    poly.constant + poly.terms.iter().map(|it| it.coefficient * product(it.atom)).sum::<i128>()
}

fn monomial(algebra: &mut Algebra, random: &mut fastrand::Rng, unknowns: &[Poly]) -> Poly {
    let mut product = Poly::constant(random.i128(1..4));
    for _ in 0..random.u8(..3) {
        product = algebra.mul(&product, &unknowns[random.usize(..UNKNOWNS)]);
    }
    product
}

#[test]
fn what_cancellation_proves_is_true() {
    let mut proofs = 0;
    for seed in seeds(400) {
        let (random, algebra) = (&mut fastrand::Rng::with_seed(seed), &mut Algebra::default());
        let lows: [i128; UNKNOWNS] = std::array::from_fn(|_| random.i128(-1..3));
        let unknowns: [Poly; UNKNOWNS] = std::array::from_fn(|at| {
            let high = if random.bool() { lows[at] + VALUES - 1 } else { 1 << 31 };
            let (name, range) =
                (Name::Function(FunctionId::new(at)), Interval::new(lows[at], high));
            algebra.intern(Atom::Apply(Symbol { name, sort: Sort::Int, range }, Vec::new()))
        });
        let (mut facts, mut goal) = (Vec::new(), Poly::constant(random.i128(-2..2)));
        for _ in 0..random.u8(1..4) {
            let [more, less, times] = [(); 3].map(|()| monomial(algebra, random, &unknowns));
            let fact = algebra.shift(algebra.sub(&more, &less), random.i128(-1..2));
            let multiple = algebra.mul(&fact, &times);
            goal = algebra.add_scaled(goal, 1, &multiple);
            facts.push(fact);
        }
        let noise = monomial(algebra, random, &unknowns);
        goal = algebra.add_scaled(goal, random.i128(-1..2), &noise);
        if !(Cancellation { algebra, facts: facts.clone(), work: &mut 0 }).proves(&goal) {
            continue;
        }
        proofs += 1;
        for number in 0..VALUES.pow(UNKNOWNS as u32) {
            let at: [i128; UNKNOWNS] =
                std::array::from_fn(|it| lows[it] + number / VALUES.pow(it as u32) % VALUES);
            let holds = |poly: &Poly| value(algebra, poly, &at) >= 0;
            assert!(holds(&goal) || !facts.iter().all(holds), "seed {seed} fails at {at:?}");
        }
    }
    assert!(proofs > seeds(400).end / 8, "only {proofs} were proved");
}
