//! The functions that access plain memory, or ask about a pointer.

use crate::front::llvm::intrinsics::{Memory, VectorLayout};
use crate::front::llvm::lower::access::{Mode, for_each_memory, load, store};
use crate::front::llvm::lower::bulk;
use crate::front::llvm::lower::emitter::{Havoc, Symbol};
use crate::front::llvm::lower::flow::{count_up, for_each_target};
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::stop::Step;
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{
    Pointer, Scalar, Target, Value, count_leaves, of_pointer, of_term, sort_of,
};
use crate::front::llvm::parse::Type;
use crate::ir::{Action, Op, Role, Sort, Space};

pub(super) fn lower(thread: &mut Thread, function: Memory, call: &Invocation) -> Step<Value> {
    match function {
        Memory::Copy | Memory::Move => {
            let to = call.pointer(thread, 0)?;
            let size = call.count(thread, 2)?;
            let from = call.pointer(thread, 1)?;
            let copy = if function == Memory::Copy { bulk::copy } else { bulk::copy_overlapping };
            copy(thread, &to, &from, size)?;
            Ok(of_pointer(to))
        }
        Memory::Fill => {
            let to = call.pointer(thread, 0)?;
            let size = call.count(thread, 2)?;
            let byte = call.term(thread, 1)?;
            bulk::fill(thread, &to, byte, size)?;
            Ok(of_pointer(to))
        }
        Memory::CachedLoad => {
            let from = call.pointer(thread, 0)?;
            cached_load(thread, &from, call.result())
        }
        Memory::BeginCached | Memory::EndCached => {
            thread.objects.coherence.is_cached = function == Memory::BeginCached;
            Ok(Value::new())
        }
        Memory::LoadVector(layout) => {
            let ty = call.result();
            let (pointer, stored) = locate_vector(thread, call, 0, ty, layout)?;
            let value = load(thread, &pointer, &stored)?;
            Ok(convert_lanes(thread, call, layout, &value, &stored, ty))
        }
        Memory::StoreVector(layout) => {
            let ty = call.ty(0)?;
            let (pointer, stored) = locate_vector(thread, call, 1, ty, layout)?;
            let value = convert_lanes(thread, call, layout, call.value(0)?, ty, &stored);
            store(thread, &pointer, &stored, &value)?;
            Ok(Value::new())
        }
        Memory::Prefetch | Memory::Free => Ok(Value::new()),
        Memory::Print => print(thread, call),
        Memory::Clobber => clobber(thread, call),
        Memory::Offset => {
            let pointer = call.pointer(thread, call.last())?;
            let sort = Sort::Bv(call.result().bits().max(1));
            Ok(of_term(thread.ir.terms.make(Op::FromInt, sort, &[pointer.offset])))
        }
        Memory::Unspecified => {
            let range = [call.pointer(thread, 0)?.offset, call.count(thread, 1)?];
            let symbol = Symbol::described("the library's choice", Role::Input { signed: false });
            Ok(of_term(thread.ir.apply_new_symbol(symbol, &range, sort_of(call.result()))))
        }
        Memory::ToSpace(space) => to_space(thread, call, space),
    }
}

/// A load through a cache that is not coherent.
pub(super) fn cached_load(thread: &mut Thread, from: &Pointer, ty: &Type) -> Step<Value> {
    let was_cached = std::mem::replace(&mut thread.objects.coherence.is_cached, true);
    let value = load(thread, from, ty);
    thread.objects.coherence.is_cached = was_cached;
    value
}

/// Where a vector of type `ty` lies, and its type there. The index is the argument at `position`,
/// and the base is the next.
fn locate_vector(
    thread: &mut Thread,
    call: &Invocation,
    position: usize,
    ty: &Type,
    layout: VectorLayout,
) -> Step<(Pointer, Type)> {
    let lanes = count_leaves(ty);
    let lane = if layout.is_half { Type::Float(16) } else { ty.lane().clone() };
    let stored = lane.with_lanes(lanes);
    let stride = if layout.is_aligned { stored.size() } else { lanes * stored.lane().size() };
    let index = call.term(thread, position)?;
    let base = call.pointer(thread, position + 1)?;
    Ok((base.index(&mut thread.ir, index, stride), stored))
}

/// Takes a vector to or from its form in memory.
fn convert_lanes(
    thread: &mut Thread,
    call: &Invocation,
    layout: VectorLayout,
    value: &[Scalar],
    from: &Type,
    to: &Type,
) -> Value {
    let mut converted = Value::new();
    for scalar in value {
        let mut term = thread.bits(scalar, sort_of(from.lane()));
        if layout.is_half {
            term = thread.ir.inexact(call.name(), &[term], sort_of(to.lane()));
        }
        converted.push(Scalar::Bits(term));
    }
    converted
}

/// `printf`, which reads an unknown number of bytes of each string.
fn print(thread: &mut Thread, call: &Invocation) -> Step<Value> {
    if call.string(thread, 0).is_some_and(|format| !prints_string(&format)) {
        return call.guess(thread);
    }
    let mut arguments: Vec<Scalar> = call.arguments.iter().flatten().cloned().collect();
    // `vprintf` gets its arguments in a slot.
    if let Some(list) = call.pointer(thread, 1).ok().and_then(|list| list.memory()) {
        arguments.extend(thread.slots.cells(list).iter().map(|cell| cell.value.clone()));
    }
    for argument in arguments {
        let Scalar::Pointer(text) = argument else { continue };
        let mut memories = text.memories().map(|memory| &thread.memories()[memory]);
        let may_race = memories.any(|it| it.space != Space::Private && !it.is_read_only);
        if may_race || text.targets.contains(&Target::Unknown) {
            let length = thread.ir.havoc(Sort::Bv(32), Havoc::Guess);
            let length = thread.ir.terms.as_unsigned(length);
            count_up(thread, length, |thread, index| {
                let byte = text.advance(&mut thread.ir, index);
                load(thread, &byte, &Type::Int(8)).map(drop)
            })?;
        }
    }
    call.guess(thread)
}

/// Whether a format has a `%s`, with or without flags, a width and a length.
fn prints_string(format: &str) -> bool {
    let mut conversions = format.split('%').skip(1);
    let is_conversion = |letter: &char| letter.is_ascii_alphabetic() && !"hljztL".contains(*letter);
    conversions.any(|rest| matches!(rest.chars().find(is_conversion), Some('s' | 'S')))
}

fn clobber(thread: &mut Thread, call: &Invocation) -> Step<Value> {
    let pointer = call.pointer(thread, call.last())?;
    for_each_memory(thread, &pointer, Mode::Write, |thread, memory| {
        thread.points_to.note_unknown_contents(memory);
        if thread.memories().is_promoted(memory) {
            thread.points_to.memories.demote(memory);
        }
        thread.ir.emit(Action::Clobber { object: thread.objects.id(memory) });
        Ok(())
    })?;
    Ok(Value::new())
}

fn to_space(thread: &mut Thread, call: &Invocation, space: Space) -> Step<Value> {
    let pointer = call.pointer(thread, 0)?;
    for_each_target(thread, &pointer, |thread, target| {
        Ok(of_pointer(match target {
            Target::Memory(memory) if thread.memories()[memory].space != space => {
                Pointer::to(&mut thread.ir, Target::Null)
            }
            _ => Pointer::at(&mut thread.ir, target, pointer.offset),
        }))
    })
}
