//! Gives inline PTX its statements and its value.

use super::memory::cached_load;
use super::synchronise::{group_barrier, warp_barrier};
use super::trap;
use crate::front::llvm::intrinsics::Change;
use crate::front::llvm::intrinsics::ptx::{
    Access, AccessKind, Address, Assembly, Effect, Moved, Operand,
};
use crate::front::llvm::lower::access::{load, store};
use crate::front::llvm::lower::atomics::Atomic;
use crate::front::llvm::lower::bulk;
use crate::front::llvm::lower::emitter::Symbol;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::merge::join;
use crate::front::llvm::lower::stop::{Step, Stop, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Value, leaves, of_pointer, of_term};
use crate::front::llvm::parse::Type;
use crate::ir::{Action, CopyStep, Exit, Fence, Op, Role, Sort, Term};

pub(crate) fn lower(thread: &mut Thread, assembly: &Assembly, call: &Invocation) -> Step<Value> {
    if let Some(value) = assembly.moved.as_ref().and_then(|it| moved_value(thread, it, call)) {
        return Ok(value);
    }
    let code = assembly.code.trim();
    match assembly.effect.as_ref().map(|effect| run(thread, effect, code, call)) {
        None | Some(Err(Stop::Unsupported(_))) => {
            let words: Vec<&str> = code.split_whitespace().collect();
            unsupported(format!("the assembly `{}`", words.join(" ")))
        }
        Some(result) => result,
    }
}

fn moved_value(thread: &mut Thread, moved: &Moved, call: &Invocation) -> Option<Value> {
    let argument = match *moved {
        Moved::Register(value) => return Some(of_term(thread.launch.value(&mut thread.ir, value))),
        Moved::Argument(position) | Moved::ConvertedArgument(position) => {
            call.arguments.get(position)?
        }
    };
    match argument[..] {
        [Scalar::Pointer(_)] => Some(argument.clone()),
        [Scalar::Bits(term)] if thread.points_to.is_address(term) => {
            Some(of_pointer(thread.pointer(&argument[0])))
        }
        _ => matches!(moved, Moved::Argument(_)).then(|| argument.clone()),
    }
}

fn run(thread: &mut Thread, effect: &Effect, code: &str, call: &Invocation) -> Step<Value> {
    match *effect {
        Effect::Pure if !call.signature.has_pointers && !call.arguments.is_empty() => {
            return call.function_of_terms(&mut thread.ir, Symbol::described(code, Role::Inexact));
        }
        Effect::Pure | Effect::Impure => return call.guess(thread),
        Effect::Access(ref details) => return access(thread, details, call),
        Effect::LoadMatrices { address, matrices } => {
            let row = pointer(thread, address, call)?;
            load_matrices(thread, &row, matrices)?;
            return call.guess(thread);
        }
        Effect::WarpBarrier { mask } => {
            let mask = term(thread, mask, 32, call)?;
            warp_barrier(thread, mask);
        }
        Effect::GroupBarrier => group_barrier(&mut thread.ir),
        Effect::StartCopy { to, from, size, read } => {
            let (to, from) = (pointer(thread, to, call)?, pointer(thread, from, call)?);
            let (size, read) = (count(thread, size, call)?, count(thread, read, call)?);
            start_copy(thread, &to, &from, size, read)?;
        }
        Effect::CommitCopies => thread.ir.emit(Action::ThreadCopy(CopyStep::Commit)),
        Effect::CommitAndWait => {
            thread.ir.emit(Action::ThreadCopy(CopyStep::Commit));
            thread.ir.emit(Action::ThreadCopy(CopyStep::Wait));
        }
        Effect::WaitForCopies { pending } => {
            // A wait that may leave some copies pending counts as no wait.
            let pending = term(thread, pending, 32, call)?;
            if thread.ir.terms.is(pending, 0) {
                thread.ir.emit(Action::ThreadCopy(CopyStep::Wait));
            }
        }
        Effect::Fence => thread.ir.emit(Action::Fence(Fence::VAGUE)),
        Effect::Trap => return Ok(trap(thread)),
        Effect::Exit => thread.end_path(Exit::Return),
    }
    Ok(Value::new())
}

fn term(thread: &mut Thread, operand: Operand, width: u32, call: &Invocation) -> Step<Term> {
    match operand {
        Operand::Argument(position) => {
            let term = call.term(thread, position)?;
            Ok(thread.ir.fit(term, Sort::Bv(width)))
        }
        Operand::Constant(value) => Ok(thread.ir.terms.constant(Sort::Bv(width), value)),
    }
}

/// An operand as an unsigned integer.
fn count(thread: &mut Thread, operand: Operand, call: &Invocation) -> Step<Term> {
    let term = term(thread, operand, 32, call)?;
    Ok(thread.ir.terms.as_unsigned(term))
}

fn pointer(thread: &mut Thread, address: Address, call: &Invocation) -> Step<Pointer> {
    let base = call.pointer(thread, address.argument)?;
    let bytes = term(thread, address.bytes, 32, call)?;
    Ok(base.index(&mut thread.ir, bytes, 1))
}

fn access(thread: &mut Thread, access: &Access, call: &Invocation) -> Step<Value> {
    let (ty, width) = (&access.ty, access.ty.lane().bits());
    let pointer = pointer(thread, access.address, call)?;
    let mut inputs = Vec::new();
    for &input in &access.inputs {
        inputs.push(term(thread, input, width, call)?);
    }
    let value = match access.kind {
        AccessKind::Load => load(thread, &pointer, ty)?,
        AccessKind::CachedLoad => cached_load(thread, &pointer, ty)?,
        AccessKind::Store => {
            let value: Value = inputs.into_iter().map(Scalar::Bits).collect();
            store(thread, &pointer, ty, &value)?;
            Value::new()
        }
        AccessKind::Atomic { change, scope, acquires, releases } => {
            let zero = thread.ir.terms.constant(Sort::Bv(8), 0);
            let input = |position| inputs.get(position).copied().unwrap_or(zero);
            let expected = input(0);
            let operand = if change == Change::Compare { input(1) } else { input(0) };
            let relaxed = Atomic::relaxed(change, ty, operand, scope);
            let atomic = Atomic { expected, acquires, releases, ..relaxed };
            of_term(atomic.run(thread, &pointer)?)
        }
    };
    let mut outputs = Value::new();
    for (scalar, register) in value.iter().zip(leaves(call.result())?) {
        let term = thread.bits(scalar, Sort::Bv(width));
        let widened = thread.ir.fit_as(term, Sort::Bv(register.ty.bits()), access.sign);
        outputs.push(Scalar::Bits(widened));
    }
    Ok(outputs)
}

/// Writes `size` bytes, of which the first `read` are copied and the rest are zero.
fn start_copy(
    thread: &mut Thread,
    to: &Pointer,
    from: &Pointer,
    size: Term,
    read: Term,
) -> Step<()> {
    thread.ir.emit(Action::ThreadCopy(CopyStep::Start));
    bulk::copy(thread, to, from, read)?;
    let rest = to.advance(&mut thread.ir, read);
    let zeros = thread.ir.terms.binary(Op::Sub, size, read);
    let zero = thread.ir.terms.constant(Sort::Bv(8), 0);
    bulk::fill(thread, &rest, zero, zeros)
}

/// Eight lanes for each matrix give the address of a row of 16 bytes, which the warp shares out.
fn load_matrices(thread: &mut Thread, row: &Pointer, matrices: u8) -> Step<()> {
    let lane = thread.launch.lane(&mut thread.ir);
    let rows = thread.ir.like(lane, 8 * u32::from(matrices));
    let gives_row = thread.ir.terms.less(lane, rows);
    if let Some(reading) = thread.fork(gives_row) {
        let idle = thread.switch_path(reading);
        let loaded = load(thread, row, &Type::Int(128));
        thread.ir.tolerate(loaded)?;
        let reading = thread.take_path();
        join(thread, vec![reading, idle]);
    }
    Ok(())
}
