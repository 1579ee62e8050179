//! Asynchronous copies: `cp.async`, and the bulk copies of the tensor memory accelerator.

use super::machine::Machine;
use super::{barriers, special, unknown};
use crate::front::llvm::intrinsics::ptx::{Instruction, Operand};
use crate::front::llvm::lower::access::{Mode, for_each_memory};
use crate::front::llvm::lower::merge::join;
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::tensor_maps::box_bytes;
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{MemoryId, Pointer};
use crate::ir::{
    Action, Assumption, Completion, Drain, Extent, Op, Queue, Sort, Space, Term, Transfer,
};

/// How many groups the mask of a multicast can name.
const MULTICAST_GROUPS: u32 = 16;

/// A bulk copy moves a multiple of this many bytes.
const BULK_UNIT: u32 = 16;

const BULK: &str = "cp async bulk global shared::cta shared::cluster bulk_group \
    mbarrier::complete_tx::bytes multicast::cluster";

/// What a copy through a tensor map may have too. A reduction differs only in global memory.
const TENSOR: &str =
    "tensor 1d 2d 3d 4d 5d tile cta_group::1 reduce add min max inc dec and or xor";

/// Some bytes from a pointer on. Their number is an integer.
#[derive(Clone)]
struct Bytes {
    start: Pointer,
    count: Term,
}

/// A [`Transfer`] between pointers.
#[derive(Clone)]
struct Copy {
    source: Option<Bytes>,
    target: Option<Bytes>,
    end: End,
}

#[derive(Clone)]
enum End {
    Queue(Queue),
    Barrier(Pointer),
}

/// `cp.async`, with its commit and its waits.
pub(super) fn plain(machine: &mut Machine, it: &Instruction) -> Step<()> {
    match (&it.words()[2..], without_policy(it)) {
        (["commit_group"], []) => machine.thread.ir.emit(Action::Commit(Queue::Copies)),
        (["wait_group"], [pending]) => drain(machine, Queue::Copies, pending, false)?,
        (["wait_all"], []) => {
            machine.thread.ir.emit(Action::Commit(Queue::Copies));
            drain(machine, Queue::Copies, &Operand::Integer(0), false)?;
        }
        (_, [to, from, size, limit @ ..])
            if it.has_only("cp async ca cg shared shared::cta global") =>
        {
            let size = machine.count(size)?;
            let read = match limit {
                [] => size,
                [ignores] if machine.sort_of(ignores) == Some(Sort::Bool) => {
                    let (ignores, zero) =
                        (machine.predicate(ignores), machine.thread.ir.terms.int(0));
                    machine.thread.ir.terms.ite(ignores, zero, size)
                }
                [Operand::Name(_)] => return unknown(it),
                [read] => machine.count(read)?,
                _ => return unknown(it),
            };
            let source = Bytes { start: machine.pointer(from)?, count: read };
            let target = Some(Bytes { start: machine.pointer(to)?, count: size });
            let end = End::Queue(Queue::Copies);
            if source.start.memory().is_some() {
                return Copy { source: Some(source), target, end }.start(machine.thread);
            }
            // A source of no bytes need not be valid.
            let is_empty = machine.thread.ir.equals(read, 0);
            let is_read = machine.thread.ir.terms.not(is_empty);
            let nothing =
                Bytes { count: machine.thread.ir.terms.int(0), start: machine.pointer(to)? };
            let fill = Copy { source: Some(nothing), target, end };
            fill.start_if(machine.thread, is_empty)?;
            Copy { source: Some(source), ..fill }.start_if(machine.thread, is_read)?;
        }
        _ => return unknown(it),
    }
    Ok(())
}

/// The operands but for the last one, if that is a policy for the cache.
fn without_policy(it: &Instruction) -> &[Operand] {
    &it.operands[..it.operands.len().saturating_sub(it.has("L2::cache_hint").into())]
}

pub(super) fn drain(
    machine: &mut Machine,
    queue: Queue,
    pending: &Operand,
    reads_only: bool,
) -> Step<()> {
    let pending = machine.word(pending)?;
    let Some(pending) = machine.thread.ir.known(pending) else {
        return unsupported("a wait for a number of groups that is no constant");
    };
    machine.thread.ir.emit(Action::Drain(Drain { queue, pending: pending as u32, reads_only }));
    Ok(())
}

/// `cp.async.bulk`, with its commit and its wait.
pub(super) fn bulk(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let is_tensor = it.has("tensor");
    let is_known =
        if is_tensor { it.has_only(&format!("{BULK} {TENSOR}")) } else { it.has_only(BULK) };
    let (to, from, rest) = match (&it.words()[3..], without_policy(it)) {
        (["commit_group"], []) => {
            machine.thread.ir.emit(Action::Commit(Queue::Bulk));
            return Ok(());
        }
        (["wait_group"] | ["wait_group", "read"], [pending]) => {
            return drain(machine, Queue::Bulk, pending, it.has("read"));
        }
        (_, [to, from, rest @ ..]) if is_known => (to, from, rest),
        _ => return unknown(it),
    };
    let is_store = it.has("bulk_group");
    let (source, target, rest) = if is_tensor {
        let (tensor, tile) = if is_store { (to, from) } else { (from, to) };
        let Operand::Address(tensor) = tensor else { return unknown(it) };
        let map = machine.pointer(&tensor[0])?;
        let tile =
            Bytes { start: machine.pointer(tile)?, count: tile_bytes(machine.thread, &map)? };
        machine.thread.ir.trust(Assumption::TensorsDoNotRace);
        if is_store { (Some(tile), None, rest) } else { (None, Some(tile), rest) }
    } else {
        let Some((size, rest)) = rest.split_first() else { return unknown(it) };
        let count = machine.count(size)?;
        let source = Bytes { start: machine.pointer(from)?, count };
        (Some(source), Some(Bytes { start: machine.pointer(to)?, count }), rest)
    };
    match (rest, is_store, it.has("multicast::cluster")) {
        ([], true, false) => {
            Copy { source, target, end: End::Queue(Queue::Bulk) }.start(machine.thread)
        }
        ([barrier], false, false) => {
            let end = End::Barrier(machine.pointer(barrier)?);
            Copy { source, target, end }.start(machine.thread)
        }
        ([barrier, mask], false, true) if let Some(target) = target => {
            let (barrier, mask) = (machine.pointer(barrier)?, machine.word(mask)?);
            multicast(machine.thread, source, &target, &barrier, mask)
        }
        _ => unknown(it),
    }
}

/// The size of a map's box. The driver takes only whole units, and a term that shows this lets the
/// object keep large cells.
fn tile_bytes(thread: &mut Thread, map: &Pointer) -> Step<Term> {
    let bytes = box_bytes(thread, map)?;
    let terms = &mut thread.ir.terms;
    let (padded, unit) = (terms.offset(bytes, BULK_UNIT - 1), terms.int(BULK_UNIT));
    let units = terms.binary(Op::Div, padded, unit);
    Ok(terms.binary(Op::Mul, units, unit))
}

/// One copy into each group of the mask, which ends at that group's own barrier.
fn multicast(
    thread: &mut Thread,
    source: Option<Bytes>,
    target: &Bytes,
    barrier: &Pointer,
    mask: Term,
) -> Step<()> {
    for rank in 0..special::groups_in_cluster(thread)?.min(MULTICAST_GROUPS) {
        let bit = thread.ir.terms.extract(mask, rank, 1);
        let (is_named, rank) = (thread.ir.truth(bit), thread.ir.terms.int(rank));
        let start = special::in_group(thread, &target.start, rank)?;
        let end = End::Barrier(special::in_group(thread, barrier, rank)?);
        let target = Some(Bytes { start, count: target.count });
        Copy { source: source.clone(), target, end }.start_if(thread, is_named)?;
    }
    Ok(())
}

impl Copy {
    fn start_if(&self, thread: &mut Thread, condition: Term) -> Step<()> {
        let Some(arm) = thread.fork(condition) else { return Ok(()) };
        let others = thread.switch_path(arm);
        let result = self.start(thread);
        thread.ir.tolerate(result)?;
        let done = thread.take_path();
        join(thread, vec![done, others]);
        Ok(())
    }

    fn start(&self, thread: &mut Thread) -> Step<()> {
        for_each_extent(thread, self.source.as_ref(), Mode::Read, |thread, source| {
            for_each_extent(thread, self.target.as_ref(), Mode::Write, |thread, target| {
                let emit = |thread: &mut Thread, completion| {
                    let transfer = Transfer { source, target, completion };
                    thread.ir.emit(Action::Transfer(Box::new(transfer)));
                    Ok(())
                };
                match &self.end {
                    End::Queue(queue) => emit(thread, Completion::Queue(*queue)),
                    End::Barrier(barrier) => {
                        for_each_memory(thread, barrier, Mode::Write, |thread, memory| {
                            let place = barriers::place(thread, memory, barrier.offset)?;
                            emit(thread, Completion::Barrier(place))
                        })
                    }
                }
            })
        })
    }
}

fn for_each_extent<'m, 't>(
    thread: &mut Thread<'m, 't>,
    bytes: Option<&Bytes>,
    mode: Mode,
    mut act: impl FnMut(&mut Thread<'m, 't>, Option<Extent>) -> Step<()>,
) -> Step<()> {
    let Some(Bytes { start, count }) = bytes else { return act(thread, None) };
    for_each_memory(thread, start, mode, |thread, memory: MemoryId| {
        if thread.memories()[memory].space == Space::Private {
            return unsupported("an asynchronous copy of private memory");
        }
        if mode == Mode::Write {
            thread.points_to.note_unknown_contents(memory);
        }
        let object = thread.objects.id(memory);
        act(thread, Some(Extent { object, start: start.offset, bytes: *count, surely: None }))
    })
}
