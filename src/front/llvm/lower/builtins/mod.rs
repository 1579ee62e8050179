//! Gives each [`Intrinsic`] its statements and its value. No name decides anything here.

mod atomics;
mod external;
mod images;
mod integers;
mod memory;
mod numbers;
mod ptx;
mod sub_groups;
mod synchronise;
mod warps;

pub(super) use ptx::lower as lower_assembly;

use super::contracts::{ASSERTION_FAILS, Contracts};
use super::emitter::{Havoc, Symbol};
use super::invocation::Invocation;
use super::stop::{Step, unsupported};
use super::thread::Thread;
use super::value::{Value, of_term};
use crate::front::llvm::intrinsics::Intrinsic;
use crate::front::llvm::names;
use crate::ir::{Action, Assumption, Check, Exit, Role};

pub(super) fn lower(
    thread: &mut Thread,
    contracts: &mut Contracts,
    intrinsic: Intrinsic,
    call: &Invocation,
) -> Step<Value> {
    match intrinsic {
        Intrinsic::Extent(extent) => {
            let dimension = call.term(thread, 0)?;
            Ok(of_term(thread.launch.extent_at(&mut thread.ir, extent, dimension)))
        }
        Intrinsic::Launch(value) => Ok(of_term(thread.launch.value(&mut thread.ir, value))),
        Intrinsic::SubGroup(function) => sub_groups::lower(thread, contracts, function, call),
        Intrinsic::Warp(function, team) => warps::lower(thread, function, team, call),
        Intrinsic::Synchronise(function) => synchronise::lower(thread, function, call),
        Intrinsic::Atomic(function) => atomics::lower(thread, function, call),
        Intrinsic::Memory(function) => memory::lower(thread, function, call),
        Intrinsic::Image(function) => images::lower(thread, function, call),
        Intrinsic::Annotation(annotation) => contracts.annotate(thread, annotation, call),

        Intrinsic::Integer(function, sign) => {
            call.lanewise(|lane| integers::compute(thread, function, sign, lane))
        }
        Intrinsic::WithOverflow(op, sign) => integers::with_overflow(thread, op, sign, call),
        Intrinsic::Maths(function) => numbers::maths(thread, function, call),
        Intrinsic::Convert(conversion) => numbers::convert(thread, conversion, call),
        Intrinsic::Relational(function) => numbers::relational(thread, function, call),

        Intrinsic::Identity => call.value(0).cloned(),
        Intrinsic::False => Ok(of_term(thread.ir.terms.bool(false))),
        Intrinsic::Function { name, role } => {
            call.function_of_arguments(thread, Symbol::named(name, role))
        }
        Intrinsic::Inexact(name) => {
            call.function_of_terms(&mut thread.ir, Symbol::named(name, Role::Inexact))
        }
        Intrinsic::Guess => call.guess(thread),
        Intrinsic::DeclaredConst => {
            thread.ir.trust(Assumption::Annotation("__attribute__((const))"));
            call.guess(thread)
        }
        Intrinsic::Any => call.arbitrary(thread, Havoc::Any),

        Intrinsic::Assume => assume(thread, call),
        Intrinsic::AssertionFails => Ok(abort(thread, Check::Assertion, ASSERTION_FAILS)),
        Intrinsic::Trap => Ok(trap(thread)),
        Intrinsic::Exit => {
            thread.end_path(Exit::Return);
            Ok(Value::new())
        }

        Intrinsic::Unsupported(what) => unsupported(what),
        Intrinsic::UnsupportedWithText => {
            unsupported(call.string(thread, 0).unwrap_or_else(|| "this call".into()))
        }
        Intrinsic::External => external::lower(thread, call),
        Intrinsic::Unknown => has_no_body(call),
    }
}

fn has_no_body(call: &Invocation) -> Step<Value> {
    unsupported(format!("a call of `{}`, which has no body here", names::readable(call.symbol)))
}

fn assume(thread: &mut Thread, call: &Invocation) -> Step<Value> {
    let condition = call.term(thread, 0)?;
    let condition = thread.ir.truth(condition);
    if !thread.ir.terms.is(condition, 1) {
        thread.ir.trust(Assumption::Annotation("__builtin_assume"));
        thread.ir.emit(Action::Assume { condition, precondition: false });
    }
    Ok(Value::new())
}

fn trap(thread: &mut Thread) -> Value {
    abort(thread, Check::Contract, "the kernel traps")
}

/// The thread stops the whole launch, which is a fault.
fn abort(thread: &mut Thread, check: Check, message: &str) -> Value {
    thread.ir.fail(check, message);
    thread.end_path(Exit::Block);
    Value::new()
}
