//! Follows a division of integers that is done in floating point, to round it up, and `pow(2, n)`.
//!
//! ```text
//! int groups = ceil(n / 256.0);        groups == (n > 0 ? (n - 1) / 256 + 1 : n / 256)
//! ```
//!
//! # Why it is sound
//!
//! Only integers that the type holds exactly are followed: any of 32 bits in a `double`, and small
//! constants in a `float`. If `a / b` is no integer, it is at least `1 / b` from one, which is `1 / a`
//! of its size. That is more than the division rounds away.

use super::memory::{State, Value, World};
use crate::front::llvm::parse::Type;
use crate::ir::{Op, Sort, Term};

const WORD: Sort = Sort::Bv(32);

/// A `float` holds each integer below this.
const EXACT_IN_FLOAT: u32 = 1 << 24;

/// What a floating-point unknown is, but for the rounding of the division.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quotient {
    /// Of 32 bits.
    dividend: Term,
    is_signed: bool,
    /// From 1 to 2^31 - 1.
    divisor: u32,
}

impl<'t> World<'t> {
    /// Notes that `float` is an integer, converted.
    pub fn note_converted(&mut self, float: Term, integer: Term, is_signed: bool) {
        let small = self.pool.value(integer).and_then(|it| u32::try_from(it).ok());
        let small =
            small.filter(|&it| it < EXACT_IN_FLOAT && self.pool.sort(integer).width() >= 32);
        let dividend = match (small, self.pool.sort(float), self.pool.sort(integer)) {
            (Some(small), Sort::Bv(32 | 64), _) => self.pool.constant(WORD, small),
            (_, Sort::Bv(64), WORD) => integer,
            _ => return,
        };
        self.quotients.insert(float, Quotient { dividend, is_signed, divisor: 1 });
    }

    fn quotient(&mut self, float: Term) -> Option<Quotient> {
        match self.float_constant(float) {
            Some(number) => self.small_integer(number),
            None => self.quotients.get(&float).copied(),
        }
    }

    fn float_constant(&self, float: Term) -> Option<f64> {
        let bits = self.pool.value(float)?;
        match self.pool.sort(float) {
            Sort::Bv(32) => Some(f32::from_bits(bits.try_into().ok()?).into()),
            Sort::Bv(64) => Some(f64::from_bits(bits.try_into().ok()?)),
            _ => None,
        }
    }

    fn small_integer(&mut self, number: f64) -> Option<Quotient> {
        let is_small = number.fract() == 0.0 && (0.0..f64::from(EXACT_IN_FLOAT)).contains(&number);
        let dividend = self.pool.constant(WORD, number as u32);
        is_small.then_some(Quotient { dividend, is_signed: true, divisor: 1 })
    }

    /// Notes that `float` is `left / right`.
    pub fn note_divided(&mut self, float: Term, left: Term, right: Term) {
        if let Some(left @ Quotient { divisor: 1, .. }) = self.quotient(left)
            && let Some(Quotient { dividend, divisor: 1, .. }) = self.quotient(right)
            && let Some(divisor @ 1..) = self.pool.value(dividend).and_then(|it| it.try_into().ok())
        {
            self.quotients.insert(float, Quotient { divisor: i32::cast_unsigned(divisor), ..left });
        }
    }

    /// Notes that `float` is the ceiling of `operand`.
    pub fn note_ceiling(&mut self, float: Term, operand: &Value<'t>) {
        let Some(operand) = operand.term() else { return };
        let rounded = self.float_constant(operand).and_then(|it| self.small_integer(it.ceil()));
        let Some(mut quotient) = rounded.or_else(|| self.quotient(operand)) else { return };
        if quotient.divisor > 1 {
            let Quotient { dividend, is_signed, .. } = quotient;
            let less_one = self.pool.offset(dividend, -1);
            let below = self.truncated(Quotient { dividend: less_one, ..quotient });
            let (above, truncated) = (self.pool.offset(below, 1), self.truncated(quotient));
            let (zero, less) =
                (self.pool.constant(WORD, 0), if is_signed { Op::SignedLess } else { Op::Less });
            let is_positive = self.pool.binary(less, zero, dividend);
            let dividend = self.pool.ite(is_positive, above, truncated);
            quotient = Quotient { dividend, is_signed, divisor: 1 };
        }
        self.quotients.insert(float, quotient);
    }

    /// Notes that `float` is `pow(base, exponent)`. A power of two comes out exactly.
    pub fn note_power(&mut self, float: Term, base: Term, exponent: Term) {
        if let Some(Quotient { dividend: base, divisor: 1, .. }) = self.quotient(base)
            && self.pool.is(base, 2)
            && let Some(Quotient { dividend, is_signed: true, divisor: 1 }) =
                self.quotient(exponent)
        {
            self.exponents.insert(float, dividend);
        }
    }

    /// Such a power as an integer. It is undefined unless it fits, as a signed sum is.
    pub fn power_as_integer(
        &mut self,
        state: &mut State<'t>,
        float: Term,
        ty: &Type,
        is_signed: bool,
    ) -> Option<Term> {
        let (&Type::Int(width @ (32 | 64)), &exponent) = (ty, self.exponents.get(&float)?) else {
            return None;
        };
        let pool = &mut self.pool;
        let [least, end] = [0, width - u32::from(is_signed)].map(|it| pool.constant(WORD, it));
        let fits = pool.binary(Op::SignedLess, exponent, end);
        if pool.is(fits, 0) {
            return None;
        } else if !pool.is(fits, 1) {
            state.path.push(fits);
            self.without_overflow.insert(fits);
        }
        let [zero, one] = [0, 1].map(|it| pool.constant(Sort::Bv(width), it));
        let (is_fraction, shift) =
            (pool.binary(Op::SignedLess, exponent, least), pool.resize_unsigned(exponent, width));
        let power = pool.binary(Op::Shl, one, shift);
        Some(pool.ite(is_fraction, zero, power))
    }

    /// A floating-point number as an integer of some type, if it was followed.
    pub fn as_integer(&mut self, float: Term, ty: &Type) -> Option<Term> {
        let &Type::Int(width @ 32..) = ty else { return None };
        let quotient = self.quotient(float)?;
        let truncated = self.truncated(quotient);
        Some(self.pool.resize(truncated, width, quotient.is_signed))
    }

    fn truncated(&mut self, Quotient { dividend, is_signed, divisor }: Quotient) -> Term {
        if divisor == 1 {
            return dividend;
        }
        let divisor = self.pool.constant(WORD, divisor);
        self.pool.binary(if is_signed { Op::SignedDiv } else { Op::Div }, dividend, divisor)
    }
}
