//! Closed forms: a loop variable's value in iteration `k`, as a term in `k`. Trusted.
//!
//! Each variable comes as a recurrence: a symbol `x` for its value at the head, its `first` value,
//! and its `next` value in terms of the symbols. Four shapes are recognised. Here `c` is anything
//! that the loop does not change, and `n` is a constant.
//!
//! ```text
//!               next                            in iteration k
//! linear        x + c                           first + k * c
//! geometric     x * 2^n, x / 2^n, or a shift    first * 2^(k * n), first / 2^(k * n)
//! lagging       e(k), with no unsolved symbol   if 0 < k then e(k - 1) else first
//! alternating   first again after two steps     if k mod 2 == 0 then first else second
//! ```
//!
//! [`super::cycles`] has three more. Each solution is put into the other recurrences, which may then be solved in the next round:
//!
//! ```text
//! i := 0; p := -1;
//! while (..) { p := i; i := i + 4; }
//!
//! round 1    i is 4 * k, so the next value of p is 4 * k
//! round 2    p is if 0 < k then 4 * (k - 1) else -1
//! ```
//!
//! # Why it is sound
//!
//! Each form is exact, by induction on `k`. The usual traps are avoided as follows.
//!
//! - `next` is the value after all paths through the body have joined. An update that only some
//!   iterations make is an `if` term there, which is neither linear nor geometric.
//! - Whatever differs between iterations has the counter among its arguments, so a step that does
//!   not contain the counter is the same in all of them. Nothing is assumed about its sign.
//! - A bit-vector's form wraps around as the variable does. That it does not in fact wrap is only a
//!   guess, for which the prover is given an [`InductionVariable`].
//! - C's signed arithmetic is assumed not to overflow, but only where it ran. So the value is known
//!   to fit only at the head of an iteration that is reached, and the step is not used for `k = 0`.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use rustc_hash::FxHashMap;

use crate::ir::{Op, Pool, Sort, Term, eval};
use crate::summary::linear::{Linear, convert};
use crate::summary::{Carried, InductionVariable};

/// How long a chain of variables that depend on each other is followed.
const MAX_ROUNDS: usize = 16;
/// A loop that changes more variables gets no closed forms: the search is quadratic in their
/// number.
pub(super) const MAX_VARIABLES: usize = 600;
/// The most variables that may alternate together.
const MAX_ALTERNATING: usize = 4;

#[derive(Default)]
pub(super) struct ClosedForms {
    /// From the symbol of each variable that has a closed form to that form.
    pub forms: FxHashMap<Term, Term>,
    /// The other variables.
    pub unsolved: Vec<Carried>,
    pub induction_variables: Vec<InductionVariable>,
    /// What follows at the head from signed arithmetic not overflowing.
    pub known: Vec<Term>,
    /// The variables, solved or not, that are neither constant nor linear in the counter.
    pub nonlinear: Vec<Carried>,
}

pub(super) struct Solver<'a> {
    pub terms: &'a mut Pool,
    pub counter: Term,
    /// The loop's condition compares signed numbers.
    compares_signed: bool,
    is_inner: &'a dyn Fn(Op) -> bool,
    pub has_clocks: bool,
    found: ClosedForms,
}

/// Everything that changes in the loop mentions its counter, and is newer than it. The variables
/// are in the order in which their symbols were made.
///
/// `is_inner` is given if the kernel has ghosts, and tells the variables of inner loops. A stage
/// that one of those carries on needs an invariant of this loop too, and so gets no lagging form.
pub(super) fn solve(
    terms: &mut Pool,
    counter: Term,
    continues: Term,
    variables: &[Carried],
    is_inner: Option<&dyn Fn(Op) -> bool>,
) -> ClosedForms {
    assert!(variables.is_sorted_by_key(|variable| variable.value));
    let (has_clocks, is_inner) = (is_inner.is_some(), is_inner.unwrap_or(&|_| false));
    let compares_signed = terms.mentions(continues, |op| op == Op::SignedLess);
    let mut solver = Solver {
        terms,
        counter,
        compares_signed,
        is_inner,
        has_clocks,
        found: ClosedForms::default(),
    };
    let (mut unsolved, mut linear) = (variables.to_vec(), Vec::new());
    let rounds = if variables.len() > MAX_VARIABLES { 0 } else { MAX_ROUNDS };
    for _ in 0..rounds {
        let solved_before = solver.found.forms.len();
        for &variable in &unsolved {
            let form = solver.linear(variable);
            if form.is_some() {
                linear.push(variable.value);
            }
            let form = form
                .or_else(|| solver.geometric(variable))
                .or_else(|| solver.lagging(variable, &unsolved))
                .or_else(|| solver.alternating(variable, &unsolved))
                .or_else(|| solver.periodic(variable, &unsolved))
                .or_else(|| solver.by_cases(variable, &unsolved));
            if let Some(form) = form {
                solver.found.forms.insert(variable.value, form);
            }
        }
        unsolved.retain(|variable| !solver.found.forms.contains_key(&variable.value));
        if solver.found.forms.len() == solved_before {
            break;
        }
        // A copy, because substitution uses the map as its memo.
        let mut forms = solver.found.forms.clone();
        for variable in &mut unsolved {
            variable.next = solver.terms.substitute_from(counter, variable.next, &mut forms);
        }
    }
    let mut nonlinear = variables.to_vec();
    nonlinear.retain(|variable| !linear.contains(&variable.value));
    ClosedForms { unsolved, nonlinear, ..solver.found }
}

impl Solver<'_> {
    pub(super) fn varies(&self, term: Term) -> bool {
        self.terms.contains(term, self.counter)
    }

    /// What is added to `value` to give `next`, if that is the same in every iteration.
    pub(super) fn step(&mut self, value: Term, next: Term) -> Option<Term> {
        let mut sum = Linear::of(self.terms, next);
        let coefficient = sum.leaves.remove(&value)?;
        if !coefficient.is_one() || sum.leaves.keys().any(|&leaf| self.varies(leaf)) {
            return None;
        }
        Some(sum.build(self.terms, self.terms.sort(next)))
    }

    /// `first + k * step`.
    fn after_steps(&mut self, first: Term, step: Term) -> Term {
        let count = convert(self.terms, self.counter, self.terms.sort(step));
        let mut distance = self.terms.binary(Op::Mul, count, step);
        // Until the loop goes round the step is not computed, and nothing says that it does not
        // overflow.
        if self.terms.mentions(step, |op| op == Op::NoSignedWrap) {
            let (zero, none) = (self.terms.int(0), self.terms.constant(self.terms.sort(step), 0));
            let is_later = self.terms.less(zero, self.counter);
            distance = self.terms.ite(is_later, distance, none);
        }
        self.terms.binary(Op::Add, first, distance)
    }

    /// The bit-vector with this signed value, which C's arithmetic has computed with no overflow.
    fn with_no_signed_wrap(&mut self, integer: Term, sort: Sort) -> Term {
        self.found.known.push(self.terms.fits_signed(integer, sort.width()));
        self.terms.make(Op::NoSignedWrap, sort, &[integer])
    }

    pub(super) fn linear(&mut self, Carried { value, first, next }: Carried) -> Option<Term> {
        let sort = self.terms.sort(value);
        if next == value || next == first {
            return Some(first);
        }
        if !matches!(sort, Sort::Int | Sort::Bv(_)) {
            return None;
        }
        // A signed counter in C is solved as the integer that it stands for.
        if let Some([next]) = self.terms.parts(next, Op::NoSignedWrap) {
            let (value, first) = (self.terms.as_signed(value), self.terms.as_signed(first));
            if let Some(step) = self.step(value, next) {
                let reached = self.after_steps(first, step);
                return Some(self.with_no_signed_wrap(reached, sort));
            }
        }
        let step = self.step(value, next)?;
        let Sort::Bv(width) = sort else { return Some(self.after_steps(first, step)) };
        // The step is taken as signed in both, so that adding all ones counts down.
        let (start, step) = (self.terms.as_unsigned(first), self.terms.as_signed(step));
        let unsigned = self.after_steps(start, step);
        let start = self.terms.as_signed(first);
        let signed = self.after_steps(start, step);
        self.found.induction_variables.push(InductionVariable { width, unsigned, signed });
        // The two have the same low bits. Take the one that is likely to be proved not to wrap.
        Some(convert(self.terms, if self.compares_signed { signed } else { unsigned }, sort))
    }

    /// The exponent, if `next` is `value` times a power of two.
    fn doubling(&mut self, value: Term, next: Term) -> Option<u32> {
        let sum = Linear::of(self.terms, next);
        if sum.leaves.len() != 1 || !sum.constant.is_zero() {
            return None;
        }
        log2(sum.leaves.get(&value)?)
    }

    /// `k * bits`.
    fn exponent(&mut self, bits: u32) -> Term {
        let bits = self.terms.int(bits);
        self.terms.binary(Op::Mul, self.counter, bits)
    }

    /// An integer multiplied or divided by `2^(k * bits)`.
    fn scaled(&mut self, op: Op, integer: Term, bits: u32) -> Term {
        let exponent = self.exponent(bits);
        let power = self.terms.make(Op::Pow2, Sort::Int, &[exponent]);
        self.terms.binary(op, integer, power)
    }

    /// A bit-vector shifted `k` times. The amount stops at the width, so that it cannot wrap
    /// around. Shifting by the width or by more comes to the same.
    fn shifted(&mut self, op: Op, first: Term, bits: u32) -> Term {
        let (sort, exponent) = (self.terms.sort(first), self.exponent(bits));
        let width = self.terms.int(sort.width());
        let is_small = self.terms.less(exponent, width);
        let amount = self.terms.ite(is_small, exponent, width);
        let amount = convert(self.terms, amount, sort);
        self.terms.binary(op, first, amount)
    }

    fn geometric(&mut self, variable: Carried) -> Option<Term> {
        if !matches!(self.terms.sort(variable.value), Sort::Int | Sort::Bv(_)) {
            return None;
        }
        self.growing(variable).or_else(|| self.shrinking(variable))
    }

    fn growing(&mut self, Carried { value, first, next }: Carried) -> Option<Term> {
        let sort = self.terms.sort(value);
        if let Some([next]) = self.terms.parts(next, Op::NoSignedWrap) {
            let (value, first) = (self.terms.as_signed(value), self.terms.as_signed(first));
            if let Some(bits) = self.doubling(value, next) {
                let reached = self.scaled(Op::Mul, first, bits);
                return Some(self.with_no_signed_wrap(reached, sort));
            }
        }
        let bits = self.doubling(value, next)?;
        let Sort::Bv(width) = sort else { return Some(self.scaled(Op::Mul, first, bits)) };
        let (unsigned, signed) = (self.terms.as_unsigned(first), self.terms.as_signed(first));
        let unsigned = self.scaled(Op::Mul, unsigned, bits);
        let signed = self.scaled(Op::Mul, signed, bits);
        self.found.induction_variables.push(InductionVariable { width, unsigned, signed });
        Some(self.shifted(Op::Shl, first, bits))
    }

    fn shrinking(&mut self, Carried { value, first, next }: Carried) -> Option<Term> {
        let sort = self.terms.sort(value);
        let &[operand, by] = self.terms.operands(next) else { return None };
        if operand != value {
            return None;
        }
        let by = eval::signed(self.terms.value(by)?, sort);
        match self.terms.op(next) {
            op @ (Op::Shr | Op::SignedShr) => {
                Some(self.shifted(op, first, u32::try_from(by).ok()?))
            }
            Op::Div if sort == Sort::Int => Some(self.scaled(Op::Div, first, log2(&by)?)),
            Op::Div => Some(self.shifted(Op::Shr, first, log2(&by)?)),
            // It rounds towards zero, and a signed shift would round down. So shift the magnitude.
            Op::SignedDiv => {
                let (bits, zero) = (log2(&by)?, self.terms.constant(sort, 0));
                let negated = self.terms.binary(Op::Sub, zero, first);
                let if_positive = self.shifted(Op::Shr, first, bits);
                let magnitude = self.shifted(Op::Shr, negated, bits);
                let is_negative = self.terms.binary(Op::SignedLess, first, zero);
                let if_negative = self.terms.binary(Op::Sub, zero, magnitude);
                Some(self.terms.ite(is_negative, if_negative, if_positive))
            }
            _ => None,
        }
    }

    /// A variable that only keeps something from the iteration before.
    pub(super) fn lagging(&mut self, variable: Carried, unsolved: &[Carried]) -> Option<Term> {
        let oldest = unsolved.iter().map(|other| other.value).min()?;
        let mut is_recursive = false;
        self.terms.walk([variable.next], |term| {
            is_recursive |= find(unsolved, term).is_some() || (self.is_inner)(self.terms.op(term));
            // A term cannot contain one that is newer than it.
            !is_recursive && term > oldest
        });
        if is_recursive {
            return None;
        }
        let (zero, previous) = (self.terms.int(0), self.terms.offset(self.counter, -1));
        let mut at_previous = FxHashMap::from_iter([(self.counter, previous)]);
        let kept = self.terms.substitute_from(self.counter, variable.next, &mut at_previous);
        let is_later = self.terms.less(zero, self.counter);
        Some(self.terms.ite(is_later, kept, variable.first))
    }

    /// A variable that has its first value again after two iterations, as when buffers are swapped.
    ///
    /// It and the variables that it depends on must all come back, and depend on nothing else that
    /// varies. Then the third iteration starts as the first did, and so on.
    fn alternating(&mut self, variable: Carried, unsolved: &[Carried]) -> Option<Term> {
        let group = self.dependencies(variable.next, unsolved)?;
        let (counter, terms) = (self.counter, &mut *self.terms);

        let mut at_first = group.iter().map(|member| (member.value, member.first)).collect();
        let second = terms.substitute_from(counter, variable.next, &mut at_first);
        let mut seconds = Vec::new();
        for member in &group {
            seconds
                .push((member.value, terms.substitute_from(counter, member.next, &mut at_first)));
        }

        let mut at_second = seconds.iter().copied().collect();
        for member in group.iter().chain([&variable]) {
            if terms.substitute_from(counter, member.next, &mut at_second) != member.first {
                return None;
            }
        }
        if self.varies(second) || seconds.iter().any(|&(_, value)| self.varies(value)) {
            return None;
        }
        let (zero, two) = (self.terms.int(0), self.terms.int(2));
        let parity = self.terms.binary(Op::Rem, self.counter, two);
        let is_even = self.terms.eq(parity, zero);
        Some(self.terms.ite(is_even, variable.first, second))
    }

    /// The unsolved variables that a term depends on, directly or through each other, if they are
    /// few.
    pub(super) fn dependencies(&self, term: Term, unsolved: &[Carried]) -> Option<Vec<Carried>> {
        let mut pending = vec![term];
        let mut group: Vec<Carried> = Vec::new();
        while let Some(term) = pending.pop() {
            self.terms.walk([term], |part| {
                if let Some(variable) = find(unsolved, part)
                    && !group.iter().any(|member| member.value == part)
                {
                    group.push(variable);
                    pending.push(variable.next);
                }
                part > self.counter && group.len() <= MAX_ALTERNATING
            });
            if group.len() > MAX_ALTERNATING {
                return None;
            }
        }
        Some(group)
    }
}

/// The variable whose symbol this is, in a sorted list.
fn find(variables: &[Carried], symbol: Term) -> Option<Carried> {
    let at = variables.binary_search_by_key(&symbol, |variable| variable.value).ok()?;
    Some(variables[at])
}

/// The exponent, if the value is a power of two above 1.
fn log2(value: &IBig) -> Option<u32> {
    let zeros = value.trailing_zeros()?;
    (*value > IBig::ONE && zeros + 1 == value.bit_len()).then_some(zeros as u32)
}
