//! Reads the arguments of the atomic functions.

use crate::front::llvm::intrinsics::{
    self, AtomicForm, Change, OpenClAtomic, Strength, numbered_change, numbered_scope,
};
use crate::front::llvm::lower::access::{load, store};
use crate::front::llvm::lower::atomics::Atomic;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::merge::join;
use crate::front::llvm::lower::stop::{Step, malformed};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Value, of_term, sort_of};
use crate::ir::{Scope, Term};

/// The values of OpenCL's `memory_order`.
const RELAXED: u64 = 0;
const ACQUIRE: u64 = 2;
const RELEASE: u64 = 3;

/// The values of OpenCL's `memory_scope` that are narrower than the device.
const WORK_ITEM: u64 = 0;
const WORK_GROUP: u64 = 1;
const SUB_GROUP: u64 = 4;

pub(super) fn lower(
    thread: &mut Thread,
    function: intrinsics::Atomic,
    call: &Invocation,
) -> Step<Value> {
    match function {
        intrinsics::Atomic::Numbered => {
            let change = numbered_change(call.constant(thread, 0)?).ok_or_else(malformed)?;
            let scope = numbered_scope(call.constant(thread, 1)?);
            let cell = call.pointer(thread, 2)?;
            let mut atomic = Atomic::relaxed(change, call.result(), call.term(thread, 3)?, scope);
            atomic.expected = call.term(thread, 4)?;
            atomic.run(thread, &cell).map(of_term)
        }
        intrinsics::Atomic::Relaxed(change, scope) => {
            let cell = call.pointer(thread, 0)?;
            let expected = call.term(thread, 1)?;
            let operand = call.term(thread, call.last())?;
            let atomic = Atomic::relaxed(change, call.result(), operand, scope);
            Atomic { expected, ..atomic }.run(thread, &cell).map(of_term)
        }
        intrinsics::Atomic::OpenCl(function) => opencl(thread, &function, call).map(of_term),
        intrinsics::Atomic::Init(ty) => {
            let cell = call.pointer(thread, 0)?;
            store(thread, &cell, &ty, call.value(1)?)?;
            Ok(Value::new())
        }
    }
}

fn opencl(thread: &mut Thread, function: &OpenClAtomic, call: &Invocation) -> Step<Term> {
    let cell = call.pointer(thread, 0)?;
    let implied = thread.ir.terms.constant(sort_of(&function.cell), function.implied);
    let (operand, next) = match function.operand {
        Some(position) => (call.term(thread, position)?, position + 1),
        None => (implied, 1),
    };
    let mut atomic = Atomic::relaxed(function.change, &function.cell, operand, Scope::Grid);
    match function.form {
        AtomicForm::Legacy => {
            if function.change == Change::Compare {
                atomic.expected = call.term(thread, 1)?;
            }
            atomic.run(thread, &cell)
        }
        AtomicForm::Ordered => ordered(thread, atomic, call, next..next + 1)?.run(thread, &cell),
        AtomicForm::TestAndSet => {
            let old = ordered(thread, atomic, call, next..next + 1)?.run(thread, &cell)?;
            Ok(thread.ir.truth(old))
        }
        AtomicForm::CompareExchange(strength) => {
            let atomic = ordered(thread, atomic, call, next..next + 2)?;
            let expected_at = call.pointer(thread, 1)?;
            exchange_or_report(thread, atomic, strength, &cell, &expected_at)
        }
    }
}

/// Reads the `memory_order` arguments at some positions, and the `memory_scope` after them. An
/// order that is left out, or that varies, is the strongest.
fn ordered<'a>(
    thread: &mut Thread,
    mut atomic: Atomic<'a>,
    call: &Invocation,
    orders: std::ops::Range<usize>,
) -> Step<Atomic<'a>> {
    let scope_position = orders.end;
    for position in orders {
        let order = call.constant(thread, position).ok();
        atomic.acquires |= !matches!(order, Some(RELAXED | RELEASE));
        atomic.releases |= !matches!(order, Some(RELAXED | ACQUIRE));
    }
    if scope_position < call.arguments.len() {
        atomic.scope = match call.constant(thread, scope_position)? {
            WORK_ITEM => Scope::Warp(1),
            WORK_GROUP => Scope::Group,
            SUB_GROUP => Scope::Warp(thread.launch.warp_width()),
            _ => Scope::Grid,
        };
    }
    Ok(atomic)
}

/// `atomic_compare_exchange`, which on failure stores what it found in place of what was expected.
fn exchange_or_report(
    thread: &mut Thread,
    mut atomic: Atomic,
    strength: Strength,
    cell: &Pointer,
    expected_at: &Pointer,
) -> Step<Term> {
    let expected = load(thread, expected_at, atomic.ty)?.pop().ok_or_else(malformed)?;
    atomic.expected = thread.bits(&expected, sort_of(atomic.ty));
    let outcome = atomic.compare_exchange(thread, cell, strength)?;
    let mut paths = Vec::from_iter(thread.fork(outcome.succeeded));
    let stored = store(thread, expected_at, atomic.ty, &[Scalar::Bits(outcome.old)]);
    thread.ir.tolerate(stored)?;
    paths.push(thread.take_path());
    join(thread, paths);
    Ok(outcome.succeeded)
}
