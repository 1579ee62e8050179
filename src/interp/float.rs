//! IEEE 754 single and double precision, on bit patterns.

use dashu_int::IBig;

use crate::ir::{FloatOp, Sort, eval};

/// `None` where devices may differ: other widths, the bits of a NaN, a conversion out of range.
///
/// Singles are computed as doubles and rounded again, which is exact for these operations.
pub(super) fn apply(op: FloatOp, result: Sort, operands: &[(&IBig, Sort)]) -> Option<IBig> {
    let &(first, sort) = operands.first()?;
    if matches!(op, FloatOp::FromSigned | FloatOp::FromUnsigned) {
        let number =
            if op == FloatOp::FromSigned { eval::signed(first, sort) } else { first.clone() };
        let number = i128::try_from(number).ok()?;
        // Straight to a single, since a long integer would be rounded twice by way of a double.
        let rounded = if result == Sort::Bv(32) { f64::from(number as f32) } else { number as f64 };
        return encode(rounded, result);
    }
    let a = decode(first, sort)?;
    let b = operands.get(1).map_or(Some(a), |&(bits, sort)| decode(bits, sort))?;
    let number = match op {
        FloatOp::Less => return Some((a < b).into()),
        FloatOp::Equal => return Some((a == b).into()),
        FloatOp::Unordered => return Some((a.is_nan() || b.is_nan()).into()),
        FloatOp::ToSigned | FloatOp::ToUnsigned => {
            return to_integer(op, a, result);
        }
        // The two zeros.
        FloatOp::Min | FloatOp::Max if a == b && a.to_bits() != b.to_bits() => return None,
        FloatOp::Add => a + b,
        FloatOp::Sub => a - b,
        FloatOp::Mul => a * b,
        FloatOp::MulAdd => {
            let c = decode(operands.get(2)?.0, sort)?;
            let d = operands.get(3).map_or(Some(1.0), |&(bits, _)| decode(bits, sort))?;
            sum_of_products([a, b, c, d], sort)?
        }
        FloatOp::Div => a / b,
        FloatOp::Sqrt => a.sqrt(),
        FloatOp::Abs => a.abs(),
        FloatOp::Min => a.min(b),
        FloatOp::Max => a.max(b),
        FloatOp::Floor => a.floor(),
        FloatOp::Ceil => a.ceil(),
        FloatOp::Resize | FloatOp::FromSigned | FloatOp::FromUnsigned => a,
    };
    encode(number, result)
}

/// `a * b + c * d`, if it is the same whichever product is fused with the sum.
fn sum_of_products(factors: [f64; 4], sort: Sort) -> Option<f64> {
    let [unfused, fused @ ..] = if sort == Sort::Bv(32) {
        let [a, b, c, d] = factors.map(|factor| factor as f32);
        [a * b + c * d, a.mul_add(b, c * d), c.mul_add(d, a * b)].map(f64::from)
    } else {
        let [a, b, c, d] = factors;
        [a * b + c * d, a.mul_add(b, c * d), c.mul_add(d, a * b)]
    };
    fused.iter().all(|sum| sum.to_bits() == unfused.to_bits()).then_some(unfused)
}

fn decode(bits: &IBig, sort: Sort) -> Option<f64> {
    match sort {
        Sort::Bv(32) => Some(f32::from_bits(bits.try_into().ok()?).into()),
        Sort::Bv(64) => Some(f64::from_bits(bits.try_into().ok()?)),
        _ => None,
    }
}

fn encode(number: f64, sort: Sort) -> Option<IBig> {
    match sort {
        _ if number.is_nan() => None,
        Sort::Bv(32) => Some((number as f32).to_bits().into()),
        Sort::Bv(64) => Some(number.to_bits().into()),
        _ => None,
    }
}

/// Rounds towards zero. `None` if the result does not fit.
fn to_integer(op: FloatOp, number: f64, sort: Sort) -> Option<IBig> {
    let whole = IBig::from((number.abs() < 1e30).then_some(number as i128)?);
    let bits = eval::wrap(whole.clone(), sort);
    let read_back = if op == FloatOp::ToSigned { eval::signed(&bits, sort) } else { bits.clone() };
    (read_back == whole).then_some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn single(op: FloatOp, result: Sort, operands: &[f32]) -> Option<IBig> {
        let bits: Vec<IBig> = operands.iter().map(|x| x.to_bits().into()).collect();
        apply(op, result, &bits.iter().map(|bits| (bits, Sort::Bv(32))).collect::<Vec<_>>())
    }

    #[test]
    fn floats_are_not_reals() {
        assert_eq!(
            single(FloatOp::Add, Sort::Bv(32), &[16_777_216.0, 1.0]),
            Some(16_777_216f32.to_bits().into())
        );
        assert_eq!(single(FloatOp::Equal, Sort::Bool, &[f32::NAN, f32::NAN]), Some(IBig::ZERO));
        assert_eq!(single(FloatOp::Equal, Sort::Bool, &[0.0, -0.0]), Some(IBig::ONE));
    }

    #[test]
    fn what_devices_disagree_on_has_no_value() {
        assert_eq!(single(FloatOp::Div, Sort::Bv(32), &[0.0, 0.0]), None);
        assert_eq!(single(FloatOp::ToUnsigned, Sort::Bv(32), &[-1.0]), None);
        assert_eq!(single(FloatOp::ToSigned, Sort::Bv(8), &[-1.9]), Some(255.into()));
    }
}
