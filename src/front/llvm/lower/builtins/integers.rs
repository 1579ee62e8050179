//! The integer functions, computed exactly.

use smallvec::smallvec;

use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::Integer;
use crate::front::llvm::lower::arithmetic::{Overflow, on_integers};
use crate::front::llvm::lower::emitter::{Emitter, Symbol};
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::stop::{Step, malformed};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Scalar, Value};
use crate::ir::{Assumption, Op, Role, Sort, Term, eval};

/// One lane of a function. It has the first argument's width, which may not be the call's.
pub(super) fn compute(
    thread: &mut Thread,
    function: Integer,
    sign: Sign,
    arguments: &[Term],
) -> Step<Term> {
    let Thread { ir, points_to, .. } = thread;
    let width = ir.width(*arguments.first().ok_or_else(malformed)?).max(1);
    let arguments: Vec<Term> =
        arguments.iter().map(|&term| ir.fit_as(term, Sort::Bv(width), sign)).collect();
    Ok(match (function, &arguments[..]) {
        (Integer::Min, &[a, b]) => ir.min(sign, a, b),
        (Integer::Max, &[a, b]) => ir.max(sign, a, b),
        (Integer::Clamp, &[value, low, high]) => clamp(ir, sign, value, low, high),
        (Integer::Abs, &[a, ..]) => {
            let zero = ir.like(a, 0);
            distance(ir, sign, a, zero)
        }
        (Integer::Distance, &[a, b, ref addends @ ..]) => {
            let distance = distance(ir, sign, a, b);
            sum(ir, distance, addends)
        }
        (Integer::MulHigh, &[a, b, ref addends @ ..]) => {
            let product = in_double_width(ir, Op::Mul, sign, [a, b], 0);
            let high = ir.terms.extract(product, width, width);
            sum(ir, high, addends)
        }
        (Integer::Mul24, &[a, b, ref addends @ ..]) if trusts_24_bits(ir, sign, [a, b]) => {
            ir.trust(Assumption::OpenClMul24Fits);
            let overflow = if sign.is_signed() { Overflow::Undefined } else { Overflow::Wraps };
            let mut value = on_integers(ir, points_to, Op::Mul, overflow, a, b);
            for &addend in addends {
                value = on_integers(ir, points_to, Op::Add, overflow, value, addend);
            }
            value
        }
        (Integer::Mul24 | Integer::TruncatingMul24, &[a, b, ref addends @ ..]) => {
            let product = mul24(ir, function, sign, [a, b]);
            sum(ir, product, addends)
        }
        (Integer::Saturate(op), &[_, _, ..]) => {
            let exact: Vec<Term> =
                arguments.iter().map(|&term| ir.terms.as_int(term, sign.is_signed())).collect();
            let value = ir.terms.binary(op, exact[0], exact[1]);
            let value = sum(ir, value, &exact[2..]);
            saturate(ir, value, width, sign)
        }
        (Integer::Average | Integer::AverageRoundedUp, &[a, b]) => {
            let rounding = u8::from(function == Integer::AverageRoundedUp);
            let total = in_double_width(ir, Op::Add, sign, [a, b], rounding);
            ir.terms.extract(total, 1, width)
        }
        (Integer::Rotate, &[a, amount]) => funnel(ir, Op::Shl, a, a, amount),
        (Integer::FunnelLeft, &[high, low, amount]) => funnel(ir, Op::Shl, high, low, amount),
        (Integer::FunnelRight, &[high, low, amount]) => funnel(ir, Op::Shr, high, low, amount),
        (Integer::Upsample, &[high, low]) => ir.terms.binary(Op::Concat, high, low),
        (Integer::BitSelect, &[a, b, mask]) => {
            let differences = ir.terms.binary(Op::BitXor, a, b);
            let flips = ir.terms.binary(Op::BitAnd, differences, mask);
            ir.terms.binary(Op::BitXor, a, flips)
        }
        (Integer::PopCount, &[a, ..]) => count_ones(ir, a),
        (Integer::LeadingZeros | Integer::TrailingZeros, &[a, ..]) => count_zeros(ir, function, a),
        (Integer::Reverse(step), &[a]) if width.is_multiple_of(step) => {
            let starts = (0..width / step).rev().map(|group| group * step);
            let groups: Vec<Term> = starts.map(|start| ir.terms.extract(a, start, step)).collect();
            ir.concatenate(groups).ok_or_else(malformed)?
        }
        _ => return Err(malformed()),
    })
}

/// Gives the wrapped result, and whether that differs from the exact one.
pub(super) fn with_overflow(
    thread: &mut Thread,
    op: Op,
    sign: Sign,
    call: &Invocation,
) -> Step<Value> {
    let (a, b) = (call.term(thread, 0)?, call.term(thread, 1)?);
    let terms = &mut thread.ir.terms;
    if terms.sort(a) != terms.sort(b) || terms.sort(a) == Sort::Bool {
        return Err(malformed());
    }
    let wrapped = terms.binary(op, a, b);
    let [a, b, result] = [a, b, wrapped].map(|term| terms.as_int(term, sign.is_signed()));
    let exact = terms.binary(op, a, b);
    let fits = terms.eq(exact, result);
    Ok(smallvec![Scalar::Bits(wrapped), Scalar::Bits(terms.not(fits))])
}

/// The bit-vector nearest to an integer.
pub(super) fn saturate(ir: &mut Emitter, value: Term, width: u32, sign: Sign) -> Term {
    let lowest = if sign.is_signed() { -eval::pow2(width - 1) } else { 0.into() };
    let highest = ir.terms.int(&lowest + eval::pow2(width) - 1);
    let lowest = ir.terms.int(lowest);
    // Integers have only the one order, which `Op::Less` gives.
    let value = clamp(ir, Sign::Unsigned, value, lowest, highest);
    ir.terms.make(Op::FromInt, Sort::Bv(width), &[value])
}

fn clamp(ir: &mut Emitter, sign: Sign, value: Term, low: Term, high: Term) -> Term {
    let value = ir.max(sign, value, low);
    ir.min(sign, value, high)
}

fn sum(ir: &mut Emitter, first: Term, rest: &[Term]) -> Term {
    rest.iter().fold(first, |sum, &addend| ir.terms.binary(Op::Add, sum, addend))
}

fn distance(ir: &mut Emitter, sign: Sign, a: Term, b: Term) -> Term {
    let is_less = ir.less(sign, a, b);
    let up = ir.terms.binary(Op::Sub, b, a);
    let down = ir.terms.binary(Op::Sub, a, b);
    ir.terms.ite(is_less, up, down)
}

/// `(a op b) + addend`, with room for it not to overflow.
fn in_double_width(ir: &mut Emitter, op: Op, sign: Sign, operands: [Term; 2], addend: u8) -> Term {
    let width = 2 * ir.width(operands[0]);
    let [a, b] = operands.map(|term| ir.terms.resize(term, width, sign.is_signed()));
    let value = ir.terms.binary(op, a, b);
    ir.terms.offset(value, addend)
}

fn fits_24_bits(ir: &mut Emitter, sign: Sign, term: Term) -> Term {
    let value = ir.terms.as_int(term, sign.is_signed());
    let lowest = if sign.is_signed() { -(1 << 23) } else { 0 };
    let (low, end) = (ir.terms.int(lowest), ir.terms.int(lowest + (1 << 24)));
    let is_above = ir.terms.at_most(Op::Less, low, value);
    let is_below = ir.terms.less(value, end);
    if sign.is_signed() { ir.terms.and(is_above, is_below) } else { is_below }
}

/// OpenCL forbids `mul24` on wider operands. Among all launches some would have them, which says
/// nothing of the kernel, so the rule is taken on trust there.
fn trusts_24_bits(ir: &mut Emitter, sign: Sign, operands: [Term; 2]) -> bool {
    let fits = operands.map(|term| fits_24_bits(ir, sign, term));
    !ir.input.launch.is_given() && !fits.iter().any(|&fits| ir.terms.is(fits, 0))
}

/// The plain product if both operands fit. Otherwise they are cut down, or the result is unknown.
fn mul24(ir: &mut Emitter, function: Integer, sign: Sign, [a, b]: [Term; 2]) -> Term {
    let sort = ir.terms.sort(a);
    let fits = [a, b].map(|term| fits_24_bits(ir, sign, term));
    let otherwise = if function == Integer::TruncatingMul24 {
        let [a, b] = [a, b].map(|term| {
            let low = ir.terms.resize(term, 24, sign.is_signed());
            ir.fit_as(low, sort, sign)
        });
        ir.terms.binary(Op::Mul, a, b)
    } else {
        ir.inexact(if sign.is_signed() { "mul24" } else { "umul24" }, &[a, b], sort)
    };
    let both_fit = ir.terms.all(fits);
    let product = ir.terms.binary(Op::Mul, a, b);
    ir.terms.ite(both_fit, product, otherwise)
}

/// Shifts `high:low` by `Shl` or `Shr`, and gives the half that the bits move towards.
fn funnel(ir: &mut Emitter, shift: Op, high: Term, low: Term, amount: Term) -> Term {
    let width = ir.width(high);
    let both = ir.terms.binary(Op::Concat, high, low);
    let modulus = ir.like(amount, width);
    let amount = ir.terms.binary(Op::Rem, amount, modulus);
    let amount = ir.terms.resize_unsigned(amount, 2 * width);
    let shifted = ir.terms.binary(shift, both, amount);
    ir.terms.extract(shifted, if shift == Op::Shl { width } else { 0 }, width)
}

fn count_ones(ir: &mut Emitter, value: Term) -> Term {
    if let Some(bits) = ir.known(value) {
        return ir.like(value, bits.count_ones());
    }
    let symbol = Symbol::described("popcount", Role::CountOnes);
    ir.apply_symbol(symbol, &[value], ir.terms.sort(value))
}

/// A chain of conditions, in which the smallest count is tested first.
fn count_zeros(ir: &mut Emitter, function: Integer, value: Term) -> Term {
    let width = ir.width(value);
    let mut count = ir.like(value, width);
    for zeros in (0..width).rev() {
        let bit = ir.terms.extract(value, zeros, 1);
        let ends_here = if function == Integer::TrailingZeros {
            ir.truth(bit)
        } else {
            let least = ir.like(value, eval::pow2(width - 1 - zeros));
            ir.terms.at_most(Op::Less, least, value)
        };
        let zeros = ir.like(value, zeros);
        count = ir.terms.ite(ends_here, zeros, count);
    }
    count
}
