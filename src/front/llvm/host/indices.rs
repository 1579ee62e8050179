//! Decides whether two offsets into an array certainly differ.
//!
//! ```text
//! a[i], a[i + 1]              the difference is a constant
//! a[i], a[1 - i]              it is odd
//! a[i % 3], a[(i + 1) % 3]    it is no multiple of 3
//! a[i], a[j]                  they may be one element
//! ```
//!
//! # Why it is sound
//!
//! A [`Sum`] equals the terms that were added to it, or is congruent to them if it has a modulus. A
//! bit-vector counts as its signed value, and a truth value as 0 or 1. Arithmetic that may wrap is
//! taken apart only under a modulus that divides the size of its range.

use rustc_hash::FxHashMap;

use super::memory::Offset;
use crate::ir::{Op, Pool, Sort, Term};

const MODULI: [i128; 4] = [2, 3, 4, 8];

/// Enough for the greatest modulus.
const MIN_WIDTH: u32 = 3;

const MAX_DEPTH: usize = 12;

struct Sum<'a> {
    pool: &'a Pool,
    modulus: Option<i128>,
    constant: i128,
    /// Each term that was not taken apart, with its factor.
    parts: FxHashMap<Term, i128>,
}

pub(super) fn certainly_differ(pool: &Pool, first: Offset, second: Offset) -> bool {
    let mut difference = Sum::new(pool, None);
    for (offset, sign) in [(first, 1), (second, -1)] {
        match offset {
            Offset::Constant(bytes) => difference.constant += sign * i128::from(bytes),
            Offset::Variable(bytes) => difference.add(bytes, sign, 0),
        }
    }
    difference.parts.retain(|_, factor| *factor != 0);
    let Some(unit) = difference.parts.values().map(|it| it.abs()).min() else {
        return difference.constant != 0;
    };
    if difference.parts.values().any(|factor| factor % unit != 0) {
        return false;
    }
    if difference.constant % unit != 0 || difference.is_number_less_its_negation() {
        return true;
    }
    MODULI.into_iter().any(|modulus| {
        let mut elements = Sum::new(pool, Some(modulus));
        elements.constant = difference.constant / unit;
        for (&term, factor) in &difference.parts {
            elements.add(term, factor / unit, 0);
        }
        elements.constant % modulus != 0 && elements.parts.values().all(|it| it % modulus == 0)
    })
}

impl<'a> Sum<'a> {
    fn new(pool: &'a Pool, modulus: Option<i128>) -> Self {
        Sum { pool, modulus, constant: 0, parts: FxHashMap::default() }
    }

    /// Whether it is a multiple of `i - !i`.
    fn is_number_less_its_negation(&self) -> bool {
        let negates = |(&test, &factor): (&Term, &i128)| {
            self.pool.parts(test, Op::Eq).is_some_and(|[number, zero]| {
                self.pool.is(zero, 0) && self.parts.get(&number) == Some(&-factor)
            })
        };
        self.constant == 0 && self.parts.len() == 2 && self.parts.iter().any(negates)
    }

    /// The value of a constant, unless it is large.
    fn number(&self, term: Term) -> Option<i128> {
        let (value, width) =
            (i128::try_from(self.pool.value(term)?).ok()?, self.pool.sort(term).width());
        let is_negative = (1..=64).contains(&width) && value >> (width - 1) == 1;
        let value = if is_negative { value - (1 << width) } else { value };
        (value.unsigned_abs() < 1 << 32).then_some(value)
    }

    fn add(&mut self, term: Term, factor: i128, depth: usize) {
        if let Some(value) = self.number(term) {
            self.constant += factor * value;
        } else if depth >= MAX_DEPTH
            || factor.abs() >= 1 << 32
            || self.take_apart(term, factor, depth + 1).is_none()
        {
            *self.parts.entry(term).or_default() += factor;
        }
    }

    /// `None` if it cannot be, and then nothing has been added.
    fn take_apart(&mut self, term: Term, factor: i128, depth: usize) -> Option<()> {
        let (pool, modulus) = (self.pool, self.modulus);
        let is_wide = |&it: &Term| !(1..MIN_WIDTH).contains(&pool.sort(it).width());
        let may_wrap = modulus == Some(2)
            || (modulus.is_some_and(|it| it.count_ones() == 1)
                && is_wide(&term)
                && pool.operands(term).iter().all(is_wide));
        let is_exact = may_wrap || pool.sort(term) == Sort::Int;
        let is_multiple = |value: i128| modulus.is_some_and(|it| value % it == 0);
        match (pool.op(term), pool.operands(term)) {
            (Op::ToSignedInt | Op::SignExtend | Op::NoSignedWrap, &[inner]) => {
                self.add(inner, factor, depth);
            }
            (Op::ToInt | Op::ZeroExtend | Op::FromInt | Op::Extract(0), &[inner])
            | (Op::Concat, &[_, inner])
                if may_wrap =>
            {
                self.add(inner, factor, depth);
            }
            (op @ (Op::Add | Op::Sub | Op::BitXor), &[left, right])
                if is_exact && (op != Op::BitXor || modulus == Some(2)) =>
            {
                self.add(left, factor, depth);
                self.add(right, if op == Op::Sub { -factor } else { factor }, depth);
            }
            (Op::Mul, &[left, right]) if is_exact => match self.number(right) {
                Some(scale) => self.add(left, factor * scale, depth),
                None => self.add(right, factor * self.number(left)?, depth),
            },
            (op @ (Op::Rem | Op::SignedRem), &[inner, divisor])
                if (is_exact || op == Op::SignedRem)
                    && self.number(divisor).is_some_and(|it| it > 0 && is_multiple(it)) =>
            {
                self.add(inner, factor, depth);
            }
            (Op::BitAnd, &[inner, mask]) if may_wrap && is_multiple(self.number(mask)? + 1) => {
                self.add(inner, factor, depth);
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let (then, otherwise) = (self.number(then)?, self.number(otherwise)?);
                self.constant += factor * otherwise;
                self.add(condition, factor * (then - otherwise), depth);
            }
            (Op::Not, &[inner]) => {
                self.constant += factor;
                self.add(inner, -factor, depth);
            }
            _ => return None,
        }
        Some(())
    }
}
