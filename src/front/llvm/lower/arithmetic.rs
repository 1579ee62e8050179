//! Arithmetic, comparisons and conversions of single numbers.
//!
//! What C leaves undefined is an inexact function of the operands: a division by zero, or a shift
//! by the width or more. Signed overflow is assumed not to happen, and the report says so.
//!
//! A compiler may fuse a product of floats with a sum, even across statements, and may decide
//! otherwise at each place. So each such sum is a function of its own.

use super::emitter::{Emitter, Symbol};
use super::points_to::PointsTo;
use super::value::sort_of;
use crate::front::llvm::Sign;
use crate::front::llvm::parse::{BinaryOp, CastOp, Order, Predicate, Type};
use crate::ir::{Assumption, FloatOp, Op, Role, Sort, Term, eval};

/// What a signed overflow does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overflow {
    Wraps,
    Undefined,
}

/// The name of a float format: `f32`, or `bf16`.
fn format_name(ty: &Type) -> String {
    if *ty == Type::BFloat { "bf16".into() } else { format!("f{}", ty.bits()) }
}

/// Whether the interpreter can compute with it.
fn is_computable(ty: &Type) -> bool {
    matches!(ty, Type::Float(32 | 64) | Type::Int(_))
}

/// An IEEE 754 operation on a float type. On the narrow formats it is inexact.
pub(super) fn float(
    ir: &mut Emitter,
    op: FloatOp,
    ty: &Type,
    arguments: &[Term],
    result: Sort,
) -> Term {
    let name = format!("{}.{op:?}", format_name(ty)).to_lowercase();
    let role = if is_computable(ty) { Role::Float(op) } else { Role::Inexact };
    ir.apply_symbol(Symbol::named(name, role), arguments, result)
}

/// `a * b + c` or `a * b + c * d`, with or without fusing.
pub(super) fn multiply_add(ir: &mut Emitter, ty: &Type, operands: &[Term]) -> Term {
    let role = if is_computable(ty) { Role::Float(FloatOp::MulAdd) } else { Role::Inexact };
    let symbol = Symbol::named(format!("{}.muladd", format_name(ty)), role);
    ir.apply_new_symbol(symbol, operands, sort_of(ty))
}

pub(super) fn negate(ir: &mut Emitter, ty: &Type, a: Term) -> Term {
    if let Some(mut factors) = factors(ir, a) {
        // It stays a product, which a sum may be fused with.
        factors[0] = negate_plainly(ir, ty, factors[0]);
        return float(ir, FloatOp::Mul, ty, &factors, sort_of(ty));
    }
    negate_plainly(ir, ty, a)
}

fn negate_plainly(ir: &mut Emitter, ty: &Type, a: Term) -> Term {
    let negative_zero = ir.like(a, eval::pow2(ty.bits().max(1) - 1));
    float(ir, FloatOp::Sub, ty, &[negative_zero, a], sort_of(ty))
}

/// The operands of a product of floats.
pub(super) fn factors(ir: &Emitter, term: Term) -> Option<Vec<Term>> {
    let Op::Apply(function) = ir.terms.op(term) else { return None };
    let is_product = ir.functions[function].role == Role::Float(FloatOp::Mul);
    is_product.then(|| ir.terms.operands(term).to_vec())
}

/// `op` is `Add` or `Sub`.
fn float_sum(ir: &mut Emitter, op: FloatOp, ty: &Type, [a, b]: [Term; 2]) -> Term {
    if factors(ir, a).is_none() && factors(ir, b).is_none() {
        return float(ir, op, ty, &[a, b], sort_of(ty));
    }
    let b = if op == FloatOp::Sub { negate(ir, ty, b) } else { b };
    let mut summands = [a, b].map(|term| factors(ir, term).unwrap_or_else(|| vec![term]));
    summands.sort_by_key(|summand| std::cmp::Reverse(summand.len()));
    multiply_add(ir, ty, &summands.concat())
}

/// Any of LLVM's binary operations on scalars of type `ty`.
pub(super) fn binary(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    op: BinaryOp,
    overflow: Overflow,
    ty: &Type,
    [a, b]: [Term; 2],
) -> Term {
    let sort = ir.terms.sort(a);
    match (op, op.on_integers()) {
        (_, Some(op)) if sort == Sort::Bool => on_booleans(ir, points_to, op, a, b),
        (_, Some(op)) => on_integers(ir, points_to, op, overflow, a, b),
        (BinaryOp::FAdd, _) => float_sum(ir, FloatOp::Add, ty, [a, b]),
        (BinaryOp::FSub, _) => float_sum(ir, FloatOp::Sub, ty, [a, b]),
        (BinaryOp::FMul, _) => float(ir, FloatOp::Mul, ty, &[a, b], sort),
        (BinaryOp::FDiv, _) => float(ir, FloatOp::Div, ty, &[a, b], sort),
        (BinaryOp::FRem, _) => ir.inexact(&format!("{}.rem", format_name(ty)), &[a, b], sort),
        _ => unreachable!("every other operation is one on integers"),
    }
}

fn on_booleans(ir: &mut Emitter, points_to: &mut PointsTo, op: Op, a: Term, b: Term) -> Term {
    match op {
        Op::BitAnd => ir.terms.and(a, b),
        Op::BitOr => ir.terms.or(a, b),
        Op::BitXor => {
            let are_equal = ir.terms.eq(a, b);
            ir.terms.not(are_equal)
        }
        _ => {
            let [a, b] = [a, b].map(|term| ir.bit_vector(term));
            let bit = on_integers(ir, points_to, op, Overflow::Wraps, a, b);
            ir.truth(bit)
        }
    }
}

pub(super) fn on_integers(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    op: Op,
    overflow: Overflow,
    a: Term,
    b: Term,
) -> Term {
    if let Some(result) = points_to.address_arithmetic(ir, op, a, b) {
        return result;
    }
    let may_wrap = overflow == Overflow::Wraps || ir.input.wrapv;
    if !may_wrap && matches!(op, Op::Add | Op::Sub | Op::Mul) {
        let result = ir.terms.no_signed_wrap(op, a, b);
        if ir.terms.op(result) == Op::NoSignedWrap {
            ir.trust(Assumption::NoSignedOverflow);
        }
        return result;
    }
    let result = ir.terms.binary(op, a, b);
    // Each operation has a description, and so an unknown function, of its own.
    let (is_defined, fault) = match op {
        Op::Div => (ir.truth(b), "an unsigned division by zero"),
        Op::SignedDiv => (ir.truth(b), "a division by zero"),
        Op::Rem => (ir.truth(b), "the remainder of an unsigned division by zero"),
        Op::SignedRem => (ir.truth(b), "the remainder of a division by zero"),
        Op::Shl => (is_valid_shift(ir, b), "a left shift by too many bits"),
        Op::Shr => (is_valid_shift(ir, b), "an unsigned right shift by too many bits"),
        Op::SignedShr => (is_valid_shift(ir, b), "a right shift by too many bits"),
        _ => return result,
    };
    if ir.terms.is(is_defined, 1) {
        return result;
    }
    let symbol = Symbol::described(fault, Role::Inexact);
    let undefined = ir.apply_symbol(symbol, &[a, b], ir.terms.sort(a));
    ir.terms.ite(is_defined, result, undefined)
}

fn is_valid_shift(ir: &mut Emitter, amount: Term) -> Term {
    let width = ir.like(amount, ir.width(amount));
    // OpenCL masks the amount, so that it is at most the mask.
    let bound = match ir.terms.parts(amount, Op::BitAnd) {
        Some([_, mask]) if ir.known(mask).is_some() && ir.known(mask) < ir.known(width) => mask,
        _ => amount,
    };
    ir.terms.less(bound, width)
}

/// Compares two integers or two floats of type `ty`.
pub(super) fn compare(ir: &mut Emitter, predicate: Predicate, ty: &Type, a: Term, b: Term) -> Term {
    let Order::Float { true_if_unordered } = predicate.order else {
        return ir.compare(predicate, a, b);
    };
    // Each test is false of a NaN. So a predicate that is true of one is written as the negation of
    // the outcomes for which it is false.
    let mut tests = Vec::new();
    if predicate.less != true_if_unordered {
        tests.push(float(ir, FloatOp::Less, ty, &[a, b], Sort::Bool));
    }
    if predicate.equal != true_if_unordered {
        tests.push(float(ir, FloatOp::Equal, ty, &[a, b], Sort::Bool));
    }
    if predicate.greater != true_if_unordered {
        tests.push(float(ir, FloatOp::Less, ty, &[b, a], Sort::Bool));
    }
    let any = ir.terms.any(tests);
    if true_if_unordered { ir.terms.not(any) } else { any }
}

/// Converts a number to another type of number.
pub(super) fn convert(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    op: CastOp,
    term: Term,
    from: &Type,
    to: &Type,
) -> Term {
    let sort = sort_of(to);
    let as_bits = |ty: &Type| Sort::Bv(ty.bits().max(1));
    match op {
        CastOp::IntToFloat { signed } => {
            let term = ir.fit_as(term, as_bits(from), Sign::signed_if(signed));
            let op = if signed { FloatOp::FromSigned } else { FloatOp::FromUnsigned };
            float(ir, op, to, &[term], sort)
        }
        CastOp::FloatToInt { signed } => {
            let op = if signed { FloatOp::ToSigned } else { FloatOp::ToUnsigned };
            let whole = float(ir, op, from, &[term], as_bits(to));
            ir.fit(whole, sort)
        }
        CastOp::Float if from == to => term,
        CastOp::Float => {
            // It is inexact if either format is.
            let format = if is_computable(from) { to } else { from };
            float(ir, FloatOp::Resize, format, &[term], sort)
        }
        _ => {
            let sign = Sign::signed_if(op == CastOp::Integer { signed: true });
            let resized = ir.fit_as(term, sort, sign);
            points_to.note_resized(ir, term, resized);
            resized
        }
    }
}
