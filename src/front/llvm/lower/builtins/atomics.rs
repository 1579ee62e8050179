//! Reads the arguments of the atomic functions.

use crate::front::llvm::intrinsics::{
    self, AtomicForm, Change, OpenClAtomic, Strength, memory_order, numbered_change, numbered_scope,
};
use crate::front::llvm::lower::access::{load, store};
use crate::front::llvm::lower::atomics::Atomic;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::merge::join;
use crate::front::llvm::lower::stop::{Step, malformed};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Value, of_term, sort_of};
use crate::ir::{Action, Assumption, Fence, Order, Scope, Term};

/// The strongest `memory_order`.
const SEQUENTIALLY_CONSISTENT: u64 = 5;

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
            let order = call.constant(thread, 2).ok().and_then(memory_order);
            let cell = call.pointer(thread, 3)?;
            let mut atomic = Atomic::relaxed(change, call.result(), call.term(thread, 4)?, scope);
            atomic.expected = call.term(thread, 5)?;
            in_order(thread, atomic, order, |thread, atomic| atomic.run(thread, &cell)).map(of_term)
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
        AtomicForm::Ordered | AtomicForm::TestAndSet => {
            let order = read_orders(thread, &mut atomic, call, next..next + 1)?;
            let old = in_order(thread, atomic, order, |thread, atomic| atomic.run(thread, &cell))?;
            Ok(if function.form == AtomicForm::TestAndSet { thread.ir.truth(old) } else { old })
        }
        AtomicForm::CompareExchange(strength) => {
            let order = read_orders(thread, &mut atomic, call, next..next + 2)?;
            let expected_at = call.pointer(thread, 1)?;
            exchange_or_report(thread, atomic, order, strength, &cell, &expected_at)
        }
    }
}

/// Runs an atomic with an order. If that is not known, it is relaxed, and lies between two fences
/// that no proof rests on.
fn in_order<'a, T>(
    thread: &mut Thread,
    atomic: Atomic<'a>,
    order: Option<Order>,
    run: impl FnOnce(&mut Thread, Atomic<'a>) -> Step<T>,
) -> Step<T> {
    if let Some(Order { acquires, releases, .. }) = order {
        return run(thread, Atomic { acquires, releases, ..atomic });
    }
    thread.ir.emit(Action::Fence(Fence::VAGUE));
    let result = run(thread, atomic);
    thread.ir.emit(Action::Fence(Fence::VAGUE));
    result
}

/// Reads the `memory_order` arguments at some positions, and the `memory_scope` after them. An
/// order that is left out is the strongest, and one that varies gives `None`.
fn read_orders(
    thread: &mut Thread,
    atomic: &mut Atomic,
    call: &Invocation,
    positions: std::ops::Range<usize>,
) -> Step<Option<Order>> {
    if positions.end < call.arguments.len() {
        atomic.scope = opencl_scope(thread, call, positions.end)?;
    }
    let mut number_at = |position| match position < call.arguments.len() {
        true => call.constant(thread, position).ok(),
        false => Some(SEQUENTIALLY_CONSISTENT),
    };
    let (on_success, on_failure) = (number_at(positions.start), number_at(positions.end - 1));
    // Only the strongest order reaches across from global memory to local memory, or back.
    atomic.is_confined = on_success != Some(SEQUENTIALLY_CONSISTENT);
    let orders = on_success.and_then(memory_order).zip(on_failure.and_then(memory_order));
    let Some((on_success, on_failure)) = orders else { return Ok(None) };
    if on_success.acquires != on_failure.acquires {
        thread.ir.trust(Assumption::ExchangeHasOneOrder);
    }
    Ok(Some(Order { acquires: on_success.acquires || on_failure.acquires, ..on_success }))
}

/// Reads a `memory_scope`.
pub(super) fn opencl_scope(thread: &mut Thread, call: &Invocation, position: usize) -> Step<Scope> {
    Ok(match call.constant(thread, position)? {
        WORK_ITEM => Scope::Warp(1),
        WORK_GROUP => Scope::Group,
        SUB_GROUP => {
            let width = thread.launch.warp_width();
            thread.ir.trust(Assumption::SubGroupWidth(width));
            Scope::Warp(width)
        }
        _ => Scope::Grid,
    })
}

/// `atomic_compare_exchange`, which on failure stores what it found in place of what was expected.
fn exchange_or_report(
    thread: &mut Thread,
    mut atomic: Atomic,
    order: Option<Order>,
    strength: Strength,
    cell: &Pointer,
    expected_at: &Pointer,
) -> Step<Term> {
    let expected = load(thread, expected_at, atomic.ty)?.pop().ok_or_else(malformed)?;
    atomic.expected = thread.bits(&expected, sort_of(atomic.ty));
    let outcome = in_order(thread, atomic, order, |thread, atomic| {
        atomic.compare_exchange(thread, cell, strength)
    })?;
    let mut paths = Vec::from_iter(thread.fork(outcome.succeeded));
    let stored = store(thread, expected_at, atomic.ty, &[Scalar::Bits(outcome.old)]);
    thread.ir.tolerate(stored)?;
    paths.push(thread.take_path());
    join(thread, paths);
    Ok(outcome.succeeded)
}
