//! `memcpy`, `memmove` and `memset`. A short one is one access, and any other is a loop. Each
//! `size` is an integer that counts bytes.

use super::access::{Mode, for_each_memory, read_bytes, store, write_bytes};
use super::flow::count_up;
use super::stop::{Step, unsupported};
use super::strides::{divisor, gcd};
use super::thread::Thread;
use super::value::{Pointer, Range, Scalar};
use crate::front::llvm::parse::Type;
use crate::ir::{Op, Sort, Space, Term};

/// The most bytes in one access.
const MAX_ACCESS: u32 = 256;
/// The most bytes in one step from a promoted slot or a table to private memory, which is no
/// access.
const MAX_PRIVATE_COPY: u32 = 1 << 16;
/// The most bytes that one iteration of a loop moves.
const MAX_PIECE: u64 = 4;

pub(super) fn copy(thread: &mut Thread, to: &Pointer, from: &Pointer, size: Term) -> Step<()> {
    let Some(size) = at_most(thread, size, copy_limit(thread, to, from)) else {
        return in_pieces(thread, size, |thread, offset, piece| {
            let to = to.advance(&mut thread.ir, offset);
            let from = from.advance(&mut thread.ir, offset);
            copy(thread, &to, &from, piece)
        });
    };
    if size == 0 {
        return Ok(());
    }
    for_each_memory(thread, from, Mode::Read, |thread, source| {
        let cells = read_bytes(thread, source, from.offset, size)?;
        for_each_memory(thread, to, Mode::Write, |thread, destination| {
            thread.points_to.note_copy(destination, source);
            write_bytes(thread, destination, to.offset, Range::new(0, size), &cells)
        })
    })
}

/// `memmove`. One step reads all before it writes any, but a loop does not.
pub(super) fn copy_overlapping(
    thread: &mut Thread,
    to: &Pointer,
    from: &Pointer,
    size: Term,
) -> Step<()> {
    let is_loop = at_most(thread, size, copy_limit(thread, to, from)).is_none();
    if is_loop && to.targets.iter().any(|target| from.targets.contains(target)) {
        return unsupported("a long `memmove` within one buffer");
    }
    copy(thread, to, from, size)
}

pub(super) fn fill(thread: &mut Thread, to: &Pointer, byte: Term, size: Term) -> Step<()> {
    let Some(size) = at_most(thread, size, MAX_ACCESS) else {
        return in_pieces(thread, size, |thread, offset, piece| {
            let to = to.advance(&mut thread.ir, offset);
            fill(thread, &to, byte, piece)
        });
    };
    let byte = thread.ir.fit(byte, Sort::Bv(8));
    match thread.ir.concatenate(std::iter::repeat_n(byte, size as usize)) {
        Some(value) => store(thread, to, &Type::Int(8 * size), &[Scalar::Bits(value)]),
        None => Ok(()),
    }
}

/// The most bytes that are copied in one step.
fn copy_limit(thread: &Thread, to: &Pointer, from: &Pointer) -> u32 {
    let memories = thread.memories();
    let to_private = to.memory().is_some_and(|to| memories[to].space == Space::Private);
    let from_cells = from
        .memory()
        .is_some_and(|from| memories.is_promoted(from) || memories[from].table.is_some());
    if to_private && from_cells { MAX_PRIVATE_COPY } else { MAX_ACCESS }
}

/// A size, if it is a constant within a limit.
fn at_most(thread: &Thread, size: Term, limit: u32) -> Option<u32> {
    u32::try_from(thread.ir.known(size)?).ok().filter(|&size| size <= limit)
}

/// Runs `act` in a loop over equal pieces of `size` bytes, with the offset and the size of each.
fn in_pieces(
    thread: &mut Thread,
    size: Term,
    act: impl FnOnce(&mut Thread, Term, Term) -> Step<()>,
) -> Step<()> {
    let terms = &mut thread.ir.terms;
    let piece = terms.int(gcd(divisor(terms, size), MAX_PIECE));
    let count = terms.binary(Op::Div, size, piece);
    count_up(thread, count, |thread, index| {
        let offset = thread.ir.terms.binary(Op::Mul, index, piece);
        act(thread, offset, piece)
    })
}
