//! Floating-point functions, and OpenCL's conversions, tests and selections.

use std::sync::Arc;

use super::integers::saturate;
use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::{Conversion, Maths, Relational, Rounding};
use crate::front::llvm::lower::access::store;
use crate::front::llvm::lower::arithmetic::{self, float};
use crate::front::llvm::lower::emitter::{Emitter, Symbol};
use crate::front::llvm::lower::invocation::{Invocation, function_of};
use crate::front::llvm::lower::stop::{Step, malformed};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Scalar, Value, of_term, sort_of};
use crate::front::llvm::parse::{CastOp, Type};
use crate::ir::{FloatOp, Op, Role, Sort, Term};

pub(super) fn maths(thread: &mut Thread, function: Maths, call: &Invocation) -> Step<Value> {
    let ty = call.result().lane();
    let sort = sort_of(ty);
    let ir = &mut thread.ir;
    match function {
        Maths::Exact(op) => call.lanewise(|lane| {
            let arity = if matches!(op, FloatOp::Min | FloatOp::Max) { 2 } else { 1 };
            if lane.len() != arity || lane.iter().any(|&term| ir.terms.sort(term) != sort) {
                return Err(malformed());
            }
            Ok(float(ir, op, ty, lane, sort))
        }),
        Maths::MulAdd => call.lanewise(|lane| {
            if lane.len() != 3 || lane.iter().any(|&term| ir.terms.sort(term) != sort) {
                return Err(malformed());
            }
            Ok(arithmetic::multiply_add(ir, ty, lane))
        }),
        Maths::TwoSteps { first, second } => call.lanewise(|lane| {
            let &[a, b, c] = lane else { return Err(malformed()) };
            let partial = float(ir, first, ty, &[a, b], sort);
            Ok(float(ir, second, ty, &[partial, c], sort))
        }),
        Maths::LaneByLane(name) => call.lanewise(|lane| Ok(ir.inexact(name, lane, sort))),
        Maths::StoresFloats(name) => with_stores(thread, name, call.ty(0)?, call),
        Maths::StoresIntegers(name) => {
            let stored = match *call.ty(0)? {
                Type::Vector(lanes, _) => Type::Vector(lanes, Arc::new(Type::Int(32))),
                _ => Type::Int(32),
            };
            with_stores(thread, name, &stored, call)
        }
    }
}

/// An inexact function that also stores an inexact value through each pointer.
fn with_stores(thread: &mut Thread, name: &str, stored: &Type, call: &Invocation) -> Step<Value> {
    let symbol = Symbol::named(name, Role::Inexact);
    let inputs = call.terms();
    for (position, argument) in call.arguments.iter().enumerate() {
        if let [Scalar::Pointer(pointer)] = &argument[..] {
            let output = symbol.with_suffix(&format!(".{position}"));
            let value = function_of(&mut thread.ir, output, &inputs, stored)?;
            store(thread, pointer, stored, &value)?;
        }
    }
    call.function_of_terms(&mut thread.ir, symbol)
}

pub(super) fn convert(
    thread: &mut Thread,
    conversion: Conversion,
    call: &Invocation,
) -> Step<Value> {
    let (from, to) = (call.ty(0)?.lane(), call.result().lane());
    let Thread { ir, points_to, .. } = thread;
    let from_signed = conversion.from.is_signed();
    let truncate = CastOp::FloatToInt { signed: conversion.to.is_signed() };
    let saturates = conversion.saturates;
    call.lanewise(|lane| {
        let term = lane[0];
        let (op, term) = match (from, to, conversion.rounding) {
            (Type::Int(2..), &Type::Int(width), _) if saturates => {
                let value = ir.terms.as_int(term, from_signed);
                return Ok(saturate(ir, value, width, conversion.to));
            }
            (Type::Int(_), Type::Int(_), _) => (CastOp::Integer { signed: from_signed }, term),
            (Type::Int(_), _, None | Some(Rounding::ToNearest)) => {
                (CastOp::IntToFloat { signed: from_signed }, term)
            }
            (Type::Float(_), Type::Float(_), None | Some(Rounding::ToNearest)) => {
                (CastOp::Float, term)
            }
            (_, Type::Int(_), None | Some(Rounding::ToZero)) if !saturates => (truncate, term),
            (_, Type::Int(_), Some(Rounding::Down)) if !saturates => {
                (truncate, float(ir, FloatOp::Floor, from, &[term], sort_of(from)))
            }
            (_, Type::Int(_), Some(Rounding::Up)) if !saturates => {
                (truncate, float(ir, FloatOp::Ceil, from, &[term], sort_of(from)))
            }
            _ => {
                // The mangling keeps apart conversions from types of one width.
                let name = format!("{}.{}", call.name(), call.signature.mangling);
                return Ok(ir.inexact(&name, lane, sort_of(to)));
            }
        };
        Ok(arithmetic::convert(ir, points_to, op, term, from, to))
    })
}

/// In a vector, true is -1 and only the top bit of a condition counts.
pub(super) fn relational(
    thread: &mut Thread,
    function: Relational,
    call: &Invocation,
) -> Step<Value> {
    let ty = call.ty(0)?.lane();
    let ir = &mut thread.ir;
    match function {
        Relational::Compare(predicate) => test(ir, call, |ir, lane| {
            arithmetic::compare(ir, predicate, ty, lane[0], lane[lane.len() - 1])
        }),
        Relational::Classify => {
            test(ir, call, |ir, lane| ir.inexact(call.name(), lane, Sort::Bool))
        }
        Relational::SignBit => test(ir, call, |ir, lane| top_bit(ir, lane[0])),
        Relational::Any | Relational::All => {
            let bits: Vec<Term> = call.terms().into_iter().map(|term| top_bit(ir, term)).collect();
            let is_any = function == Relational::Any;
            Ok(of_term(if is_any { ir.terms.any(bits) } else { ir.terms.all(bits) }))
        }
        Relational::Select => call.lanewise(|lane| {
            let &[otherwise, then, condition] = lane else { return Err(malformed()) };
            let condition =
                if gives_vector(call) { top_bit(ir, condition) } else { ir.truth(condition) };
            let sort = sort_of(call.result().lane());
            let [then, otherwise] = [then, otherwise].map(|term| ir.fit(term, sort));
            Ok(ir.terms.ite(condition, then, otherwise))
        }),
        Relational::Shuffle => shuffle(thread, call),
    }
}

fn gives_vector(call: &Invocation) -> bool {
    call.result().length() > 0
}

/// Gives OpenCL's truth value for each lane.
fn test(
    ir: &mut Emitter,
    call: &Invocation,
    holds: impl Fn(&mut Emitter, &[Term]) -> Term,
) -> Step<Value> {
    let (sort, sign) = (sort_of(call.result().lane()), Sign::signed_if(gives_vector(call)));
    call.lanewise(|lane| {
        let holds = holds(ir, lane);
        Ok(ir.fit_as(holds, sort, sign))
    })
}

fn top_bit(ir: &mut Emitter, term: Term) -> Term {
    let term = ir.bit_vector(term);
    let zero = ir.like(term, 0);
    ir.terms.binary(Op::SignedLess, term, zero)
}

/// Only as many low bits of each index count as it takes to name a lane.
fn shuffle(thread: &mut Thread, call: &Invocation) -> Step<Value> {
    let (indices, sources) = call.arguments.split_last().ok_or_else(malformed)?;
    let lanes: Value = sources.iter().flatten().cloned().collect();
    let first = lanes.first().ok_or_else(malformed)?;
    let mut value = Value::new();
    for index in indices {
        let index = thread.bits(index, Sort::Bv(lanes.len().ilog2().max(1)));
        value.push(thread.points_to.pick(&mut thread.ir, &lanes, index, first.clone()));
    }
    Ok(value)
}
