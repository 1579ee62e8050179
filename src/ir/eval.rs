//! The meaning of each scalar operation. Trusted: constant folding and the interpreter both rest on
//! it.
//!
//! A boolean is 0 or 1, and a bit-vector is its unsigned value.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivEuclid, RemEuclid};

use super::{Op, Sort};

/// Integers past this many bits are not computed, so that repeated squaring cannot exhaust memory.
const MAX_BITS: usize = 1 << 18;

pub(crate) fn pow2(exponent: u32) -> IBig {
    IBig::ONE << exponent as usize
}

/// Reduces a bit-vector's value to its range. Other sorts are left alone.
pub(crate) fn wrap(value: IBig, sort: Sort) -> IBig {
    match sort {
        Sort::Bv(width) if value < IBig::ZERO || value.bit_len() > width as usize => {
            value & (pow2(width) - 1)
        }
        _ => value,
    }
}

/// A bit-vector's value in two's complement. Other sorts are left alone.
pub(crate) fn signed(value: &IBig, sort: Sort) -> IBig {
    match sort {
        Sort::Bv(width) if value.bit(width as usize - 1) => value - pow2(width),
        _ => value.clone(),
    }
}

/// The result of an operation of sort `sort` on operands with their sorts.
///
/// `None` if the operands do not decide it: an integer divided by zero, an [`Op::NoSignedWrap`]
/// that does not fit, an integer too large to hold, or an operation on anything but scalars.
pub(crate) fn apply(op: Op, sort: Sort, operands: &[(&IBig, Sort)]) -> Option<IBig> {
    let value = match *operands {
        [(a, from)] => unary(op, sort, a, from)?,
        [(a, from), (b, second)] if op == Op::Concat => {
            (wrap(a.clone(), from) << second.width() as usize) | b
        }
        [(a, from), (b, _)] => binary(op, from, a, b)?,
        [(condition, _), (a, _), (b, _)] if op == Op::Ite => {
            if condition.is_zero() {
                b.clone()
            } else {
                a.clone()
            }
        }
        _ => return None,
    };
    (value.bit_len() <= MAX_BITS).then(|| wrap(value, sort))
}

fn unary(op: Op, sort: Sort, a: &IBig, from: Sort) -> Option<IBig> {
    Some(match op {
        Op::Not => a.is_zero().into(),
        Op::Extract(low) => a >> low as usize,
        Op::ZeroExtend | Op::ToInt | Op::FromInt => a.clone(),
        Op::SignExtend | Op::ToSignedInt => signed(a, from),
        Op::NoSignedWrap if signed(&wrap(a.clone(), sort), sort) == *a => a.clone(),
        Op::Pow2 if *a < IBig::ZERO => IBig::ONE,
        Op::Pow2 if *a < IBig::from(MAX_BITS) => pow2(u32::try_from(a).ok()?),
        _ => return None,
    })
}

fn binary(op: Op, sort: Sort, a: &IBig, b: &IBig) -> Option<IBig> {
    // A shift by more than the width does what one by the width does.
    let shift =
        || u32::try_from(b).map_or(sort.width(), |amount| amount.min(sort.width())) as usize;
    Some(match op {
        Op::Eq => (a == b).into(),
        Op::Less => (a < b).into(),
        Op::SignedLess => (signed(a, sort) < signed(b, sort)).into(),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        // SMT-LIB leaves division by zero open for integers, and defines it for bit-vectors.
        Op::Div | Op::Rem if b.is_zero() && sort == Sort::Int => return None,
        Op::Div if b.is_zero() => IBig::NEG_ONE,
        Op::SignedDiv if b.is_zero() => {
            IBig::from(if signed(a, sort) < IBig::ZERO { 1 } else { -1 })
        }
        Op::Rem | Op::SignedRem if b.is_zero() => a.clone(),
        Op::Div => a.div_euclid(b),
        Op::Rem => a.rem_euclid(b).into(),
        Op::SignedDiv => signed(a, sort) / signed(b, sort),
        Op::SignedRem => signed(a, sort) % signed(b, sort),
        Op::Shl => a << shift(),
        Op::Shr => a >> shift(),
        Op::SignedShr => signed(a, sort) >> shift(),
        Op::And | Op::BitAnd => a & b,
        Op::Or | Op::BitOr => a | b,
        Op::BitXor => a ^ b,
        _ => return None,
    })
}
