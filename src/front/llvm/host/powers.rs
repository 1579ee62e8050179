//! Finds the numbers that are powers of two, which a prover would hardly see from their terms.
//!
//! ```text
//! for (int k = 2; k <= n; k <<= 1)
//!   for (int j = k >> 1; j > 0; j >>= 1) step<<<g, b>>>(j, k);      both are
//! ```
//!
//! # Why it is sound
//!
//! Shifts, products and quotients move a single bit or drop it. Only a sign can set more bits.

use rustc_hash::FxHashMap;

use super::occurrence::Counter;
use crate::ir::{Op, Pool, Sort, Term};

/// How far down a term is looked into.
const MAX_DEPTH: u32 = 8;

/// Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Power {
    /// At most one bit is set, and it is not the sign.
    NotNegative,
    /// At most one bit is set.
    Unsigned,
    OrNegative,
}

/// The variables of loops that hold such a number at their head.
#[derive(Default)]
pub(super) struct Powers(FxHashMap<Term, Power>);

impl Powers {
    /// Whether `next` is a power of two if `value` is.
    pub fn keeps(mut self, pool: &Pool, value: Term, next: Term) -> bool {
        self.0.insert(value, Power::NotNegative);
        pool.contains(next, value) && self.of(pool, next, MAX_DEPTH).is_some()
    }

    /// Notes a variable if it starts as a power of two and stays one.
    pub fn add(&mut self, pool: &Pool, counter: &Counter) {
        let mut assumed = self.of(pool, counter.first, MAX_DEPTH);
        while let Some(power) = assumed {
            self.0.insert(counter.at_head, power);
            assumed = self.of(pool, counter.next, MAX_DEPTH);
            if assumed.is_some_and(|it| it <= power) {
                return;
            }
        }
        self.0.remove(&counter.at_head);
    }

    /// That a number is one, unless it is among a few constants anyway.
    pub fn fact(&self, pool: &mut Pool, number: Term) -> Option<Term> {
        let mut is_open = false;
        pool.walk([number], |part| {
            let is_number = pool.sort(part) != Sort::Bool;
            is_open |= is_number && matches!(pool.op(part), Op::Apply(_));
            is_number
        });
        let power = self.of(pool, number, MAX_DEPTH).filter(|_| is_open)?;
        let [zero, one] = [0, 1].map(|it| pool.constant(pool.sort(number), it));
        let below = pool.binary(Op::Sub, number, one);
        let others = pool.binary(Op::BitAnd, number, below);
        let (is_power, is_negative) =
            (pool.eq(others, zero), pool.binary(Op::SignedLess, number, zero));
        Some(if power == Power::OrNegative { pool.or(is_negative, is_power) } else { is_power })
    }

    fn of(&self, pool: &Pool, term: Term, depth: u32) -> Option<Power> {
        let (width, depth) = (pool.sort(term).width(), depth.checked_sub(1)?);
        if !(2..=64).contains(&width) {
            return None;
        }
        if let Some(value) = pool.value(term) {
            let value = u64::try_from(value).ok().filter(|it| it.count_ones() <= 1)?;
            return Some(if value >> (width - 1) == 0 {
                Power::NotNegative
            } else {
                Power::Unsigned
            });
        }
        let of = |part| self.of(pool, part, depth);
        let bit = |part| of(part).filter(|&it| it <= Power::Unsigned);
        let signed =
            |part| of(part).map(|it| if it == Power::NotNegative { it } else { Power::OrNegative });
        let is_divisor = |part| {
            pool.value(part).is_some() && !pool.is(part, 0) && of(part) == Some(Power::NotNegative)
        };
        match (pool.op(term), pool.operands(term)) {
            (Op::Apply(_), _) => self.0.get(&term).copied(),
            (Op::Ite, &[_, then, otherwise]) => Some(of(then)?.max(of(otherwise)?)),
            (Op::Shl | Op::Extract(0), &[part, ..]) => bit(part).and(Some(Power::Unsigned)),
            (Op::Mul, &[left, right]) => bit(left).and(bit(right)).and(Some(Power::Unsigned)),
            (Op::NoSignedWrap, &[product]) => {
                self.is_factor(pool, product, width, depth).then_some(Power::Unsigned)
            }
            (Op::Shr, &[part, _]) => bit(part),
            (Op::Div, &[part, divisor]) if is_divisor(divisor) => bit(part),
            (Op::SignedDiv, &[part, divisor]) if is_divisor(divisor) => signed(part),
            (Op::SignedShr | Op::SignExtend, &[part, ..]) => signed(part),
            (Op::ZeroExtend, &[part]) => bit(part).and(Some(Power::NotNegative)),
            _ => None,
        }
    }

    /// Whether at most one of an integer's low bits is set.
    fn is_factor(&self, pool: &Pool, integer: Term, width: u32, depth: u32) -> bool {
        if let Some(value) = pool.value(integer) {
            return u64::try_from(value).is_ok_and(u64::is_power_of_two);
        }
        match (pool.op(integer), pool.operands(integer)) {
            (Op::Mul, factors) if depth > 0 => {
                factors.iter().all(|&it| self.is_factor(pool, it, width, depth - 1))
            }
            (Op::ToSignedInt, &[number]) => match self.of(pool, number, depth) {
                Some(Power::Unsigned) => pool.sort(number).width() >= width,
                power => power == Some(Power::NotNegative),
            },
            _ => false,
        }
    }
}
