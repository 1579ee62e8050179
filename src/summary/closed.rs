//! Closed forms: a loop variable's value in iteration `k`, as a term in `k`.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use rustc_hash::FxHashMap;

use super::linear::{Linear, convert};
use super::{Carried, InductionVariable, fits};
use crate::ir::{Op, Pool, Sort, Term, eval};

/// How long a chain of variables that depend on each other is followed.
const MAX_ROUNDS: usize = 16;
/// A loop that changes more variables gets no closed forms: the search is quadratic in their
/// number.
pub(super) const MAX_VARIABLES: usize = 600;

#[derive(Default)]
pub(super) struct Closure {
    /// From each variable that has a closed form to that form.
    pub forms: FxHashMap<Term, Term>,
    /// The other variables.
    pub open: Vec<Carried>,
    pub induction_variables: Vec<InductionVariable>,
    /// What follows from signed arithmetic not overflowing.
    pub known: Vec<Term>,
    /// The variables that are neither constant nor linear in the counter.
    pub irregular: Vec<Carried>,
}

struct Closer<'a> {
    terms: &'a mut Pool,
    counter: Term,
    /// The loop's condition compares signed numbers.
    signed: bool,
    closure: Closure,
}

/// Everything that changes in the loop mentions its counter, and is newer than it. The variables
/// are in the order in which their terms were made.
pub(super) fn close(
    terms: &mut Pool,
    counter: Term,
    continues: Term,
    variables: Vec<Carried>,
) -> Closure {
    let signed = terms.mentions(continues, |op| op == Op::SignedLess);
    let mut closer = Closer { terms, counter, signed, closure: Closure::default() };
    assert!(variables.is_sorted_by_key(|variable| variable.value));
    let mut open = variables.clone();
    let mut regular = Vec::new();
    let rounds = if variables.len() > MAX_VARIABLES { 0 } else { MAX_ROUNDS };
    for _ in 0..rounds {
        let before = closer.closure.forms.len();
        for variable in open.clone() {
            let linear = closer.linear(variable).inspect(|_| regular.push(variable.value));
            let form = linear
                .or_else(|| closer.geometric(variable))
                .or_else(|| closer.lagging(variable, &open));
            if let Some(form) = form.or_else(|| closer.alternating(variable, &open)) {
                closer.closure.forms.insert(variable.value, form);
            }
        }
        open.retain(|variable| !closer.closure.forms.contains_key(&variable.value));
        if closer.closure.forms.len() == before {
            break;
        }
        let mut forms = closer.closure.forms.clone();
        open.iter_mut()
            .for_each(|v| v.next = closer.terms.substitute_from(counter, v.next, &mut forms));
    }
    let irregular =
        variables.into_iter().filter(|variable| !regular.contains(&variable.value)).collect();
    Closure { open, irregular, ..closer.closure }
}

impl Closer<'_> {
    fn varies(&self, term: Term) -> bool {
        self.terms.contains(term, self.counter)
    }

    /// What is added to `value` to give `next`, if that is the same in every iteration.
    fn step(&mut self, value: Term, next: Term) -> Option<Term> {
        let mut sum = Linear::of(self.terms, next);
        let steady = sum.leaves.remove(&value)?.is_one()
            && !sum.leaves.keys().any(|&leaf| self.varies(leaf));
        steady.then(|| sum.build(self.terms, self.terms.sort(next)))
    }

    fn after_steps(&mut self, first: Term, step: Term) -> Term {
        let count = convert(self.terms, self.counter, self.terms.sort(step));
        let mut distance = self.terms.binary(Op::Mul, count, step);
        // Unless the loop turns the step is not computed, and nothing says that it does not
        // overflow.
        if self.terms.mentions(step, |op| op == Op::NoSignedWrap) {
            let (zero, none) = (self.terms.int(0), self.terms.constant(self.terms.sort(step), 0));
            let later = self.terms.less(zero, self.counter);
            distance = self.terms.ite(later, distance, none);
        }
        self.terms.binary(Op::Add, first, distance)
    }

    fn exactly(&mut self, value: Term, sort: Sort) -> Term {
        self.closure.known.push(fits(self.terms, value, sort.width(), true));
        self.terms.make(Op::NoSignedWrap, sort, &[value])
    }

    fn linear(&mut self, Carried { value, first, next }: Carried) -> Option<Term> {
        let sort = self.terms.sort(value);
        if next == value || next == first {
            return Some(first);
        }
        if !matches!(sort, Sort::Int | Sort::Bv(_)) {
            return None;
        }
        if let Some([exact]) = self.terms.parts(next, Op::NoSignedWrap) {
            let [value, first] = [value, first].map(|term| self.terms.as_signed(term));
            if let Some(step) = self.step(value, exact) {
                let reached = self.after_steps(first, step);
                return Some(self.exactly(reached, sort));
            }
        }
        let step = self.step(value, next)?;
        if let Sort::Bv(width) = sort {
            let unwrapped = [false, true].map(|signed| {
                let (first, step) = (self.terms.as_int(first, signed), self.terms.as_signed(step));
                self.after_steps(first, step)
            });
            self.closure.induction_variables.push(InductionVariable { width, unwrapped });
            // Either would do. This is the one that is likely to be proved not to wrap.
            return Some(convert(self.terms, unwrapped[usize::from(self.signed)], sort));
        }
        Some(self.after_steps(first, step))
    }

    /// The exponent, if `next` is `value` times a power of two.
    fn doubling(&mut self, value: Term, next: Term) -> Option<u32> {
        let sum = Linear::of(self.terms, next);
        (sum.leaves.len() == 1 && sum.constant.is_zero()).then(|| log2(sum.leaves.get(&value)?))?
    }

    /// `k * bits`.
    fn exponent(&mut self, bits: u32) -> Term {
        let bits = self.terms.int(bits);
        self.terms.binary(Op::Mul, self.counter, bits)
    }

    fn scaled(&mut self, op: Op, integer: Term, bits: u32) -> Term {
        let exponent = self.exponent(bits);
        let power = self.terms.make(Op::Pow2, Sort::Int, &[exponent]);
        self.terms.binary(op, integer, power)
    }

    /// A bit-vector shifted `k` times. Shifting by the width or by more comes to the same.
    fn shifted(&mut self, op: Op, first: Term, bits: u32) -> Term {
        let (sort, exponent) = (self.terms.sort(first), self.exponent(bits));
        let width = self.terms.int(sort.width());
        let small = self.terms.less(exponent, width);
        let amount = self.terms.ite(small, exponent, width);
        let amount = convert(self.terms, amount, sort);
        self.terms.binary(op, first, amount)
    }

    fn geometric(&mut self, Carried { value, first, next }: Carried) -> Option<Term> {
        let sort = self.terms.sort(value);
        if !matches!(sort, Sort::Int | Sort::Bv(_)) {
            return None;
        }
        if let Some([exact]) = self.terms.parts(next, Op::NoSignedWrap) {
            let [value, first] = [value, first].map(|term| self.terms.as_signed(term));
            if let Some(bits) = self.doubling(value, exact) {
                let reached = self.scaled(Op::Mul, first, bits);
                return Some(self.exactly(reached, sort));
            }
        }
        if let Some(bits) = self.doubling(value, next) {
            if sort == Sort::Int {
                return Some(self.scaled(Op::Mul, first, bits));
            }
            let starts = [false, true].map(|signed| self.terms.as_int(first, signed));
            let unwrapped = starts.map(|start| self.scaled(Op::Mul, start, bits));
            self.closure
                .induction_variables
                .push(InductionVariable { width: sort.width(), unwrapped });
            return Some(self.shifted(Op::Shl, first, bits));
        }
        let &[operand, by] = self.terms.operands(next) else { return None };
        let by =
            self.terms.value(by).filter(|_| operand == value).map(|by| eval::signed(by, sort))?;
        match self.terms.op(next) {
            op @ (Op::Shr | Op::SignedShr) => {
                Some(self.shifted(op, first, u32::try_from(by).ok()?))
            }
            Op::Div if sort == Sort::Int => Some(self.scaled(Op::Div, first, log2(&by)?)),
            Op::Div => Some(self.shifted(Op::Shr, first, log2(&by)?)),
            Op::SignedDiv => {
                let (bits, zero) = (log2(&by)?, self.terms.constant(sort, 0));
                let negated = self.terms.binary(Op::Sub, zero, first);
                let [above, below] =
                    [first, negated].map(|magnitude| self.shifted(Op::Shr, magnitude, bits));
                let (negative, below) = (
                    self.terms.binary(Op::SignedLess, first, zero),
                    self.terms.binary(Op::Sub, zero, below),
                );
                Some(self.terms.ite(negative, below, above))
            }
            _ => None,
        }
    }

    /// A variable that only keeps something from the iteration before.
    fn lagging(&mut self, Carried { first, next, .. }: Carried, open: &[Carried]) -> Option<Term> {
        let oldest = open.iter().map(|variable| variable.value).min()?;
        let mut recursive = false;
        self.terms.walk([next], |term| {
            recursive =
                recursive || open.binary_search_by_key(&term, |variable| variable.value).is_ok();
            !recursive && term > oldest
        });
        if recursive {
            return None;
        }
        let (zero, before) = (self.terms.int(0), self.terms.offset(self.counter, -1));
        let kept = self.terms.substitute_from(
            self.counter,
            next,
            &mut FxHashMap::from_iter([(self.counter, before)]),
        );
        let later = self.terms.less(zero, self.counter);
        Some(self.terms.ite(later, kept, first))
    }

    /// A variable that has its first value again after two iterations, as when buffers are swapped.
    fn alternating(
        &mut self,
        Carried { first, next, .. }: Carried,
        open: &[Carried],
    ) -> Option<Term> {
        // It and the variables that it depends on must all come back, and depend on nothing else
        // that varies.
        let mut needed = vec![next];
        let mut group: Vec<Carried> = Vec::new();
        while let Some(term) = needed.pop() {
            self.terms.walk([term], |part| {
                let variable = open
                    .binary_search_by_key(&part, |variable| variable.value)
                    .ok()
                    .map(|at| open[at]);
                if let Some(variable) =
                    variable.filter(|_| !group.iter().any(|member| member.value == part))
                {
                    group.push(variable);
                    needed.push(variable.next);
                }
                part > self.counter && group.len() <= 4
            });
            if group.len() > 4 {
                return None;
            }
        }
        let mut starts: FxHashMap<Term, Term> =
            group.iter().map(|variable| (variable.value, variable.first)).collect();
        let mut advance = |term: Term, values: &mut FxHashMap<Term, Term>| {
            self.terms.substitute_from(self.counter, term, values)
        };
        let second = advance(next, &mut starts);
        let seconds: Vec<(Term, Term)> =
            group.iter().map(|v| (v.value, advance(v.next, &mut starts))).collect();
        let mut values = seconds.iter().copied().collect();
        let returns = group.iter().all(|v| advance(v.next, &mut values) == v.first)
            && advance(next, &mut values) == first;
        if !returns || self.varies(second) || seconds.iter().any(|&(_, term)| self.varies(term)) {
            return None;
        }
        let (zero, two) = (self.terms.int(0), self.terms.int(2));
        let parity = self.terms.binary(Op::Rem, self.counter, two);
        let even = self.terms.eq(parity, zero);
        Some(self.terms.ite(even, first, second))
    }
}

fn log2(value: &IBig) -> Option<u32> {
    let zeros =
        value.trailing_zeros().filter(|&zeros| *value > IBig::ONE && zeros + 1 == value.bit_len());
    zeros.map(|zeros| zeros as u32)
}
