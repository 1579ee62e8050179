//! Loads and stores.
//!
//! An access splits into one for each target of its pointer, and each goes to one of three kinds of
//! memory. A promoted slot has its contents as terms, and so has a constant table, which nothing
//! writes. Neither can race. Every other access becomes a statement on an object, over exactly the
//! bytes that it touches.

use smallvec::smallvec;

use super::emitter::Havoc;
use super::flow::for_each_target;
use super::memories::Origin;
use super::objects::initial_cells;
use super::slots::{Cell, Cells, Part, pieces, read_cells};
use super::stop::{Step, Stop, malformed, unsupported};
use super::thread::Thread;
use super::value::{Leaf, MemoryId, Pointer, Range, Scalar, Target, Value, bytes_of, leaves};
use crate::front::llvm::parse::Type;
use crate::ir::{Action, Check, Sort, Space, Term};

/// A table with up to this many cells is read by a conditional term.
const SMALL_TABLE: usize = 16;
/// A table of integers with up to this many bytes has its contents in preconditions. Others are
/// inexact functions.
const LARGE_TABLE: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
}

/// The memory that an access goes to, or `None` once the access is reported as invalid.
pub(super) fn accessed(thread: &mut Thread, target: Target, mode: Mode) -> Step<Option<MemoryId>> {
    let verb = match mode {
        Mode::Read => "read",
        Mode::Write => "write",
    };
    let memories = thread.memories();
    let fault = match target {
        Target::Unknown => {
            return unsupported(format!("a {verb} through a pointer whose origin it has lost"));
        }
        Target::Null => format!("{verb} through a null or invalid pointer"),
        Target::Invalid => format!("{verb} through an uninitialised pointer"),
        Target::Memory(id) if matches!(memories[id].origin, Origin::Function(_)) => {
            format!("{verb} of a function's code")
        }
        Target::Memory(id) if mode == Mode::Write && memories[id].is_read_only => {
            format!("write to `{}`, which is constant", memories.name(id))
        }
        Target::Memory(id) => return Ok(Some(id)),
    };
    if !thread.ir.is_ghost {
        thread.ir.fail(Check::InvalidAccess, fault);
    }
    Ok(None)
}

/// Does something for each memory that a pointer may validly access.
pub(super) fn for_each_memory<'m, 't>(
    thread: &mut Thread<'m, 't>,
    pointer: &Pointer,
    mode: Mode,
    mut act: impl FnMut(&mut Thread<'m, 't>, MemoryId) -> Step<()>,
) -> Step<()> {
    for_each_target(thread, pointer, |thread, target| {
        if let Some(memory) = accessed(thread, target, mode)? {
            act(thread, memory)?;
        }
        Ok(Value::new())
    })?;
    Ok(())
}

/// The bytes at an offset, if it is a constant and they are inside the memory.
fn fixed_range(thread: &Thread, memory: MemoryId, offset: Term, size: u32) -> Option<Range> {
    let start = thread.ir.known(offset)?;
    let end = start.checked_add(size.into())?;
    (end <= thread.memories()[memory].length?).then(|| Range::new(start, size))
}

/// Where an access falls in a promoted slot. If that cannot be said, the slot is promoted no
/// longer.
pub(super) fn promoted(
    thread: &mut Thread,
    slot: MemoryId,
    offset: Term,
    size: u32,
) -> Option<Part> {
    if !thread.memories().is_promoted(slot) {
        return None;
    }
    match fixed_range(thread, slot, offset, size) {
        Some(range) if !must_record(thread, slot) => Some(Part { slot, range }),
        _ => {
            thread.points_to.memories.demote(slot);
            None
        }
    }
}

fn must_record(thread: &Thread, memory: MemoryId) -> bool {
    thread.objects.must_record(thread.memories()[memory].origin)
}

fn table(thread: &mut Thread, memory: MemoryId) -> Step<Cells> {
    thread.objects.table(&mut thread.ir, &mut thread.points_to, memory)
}

pub(super) fn load(thread: &mut Thread, pointer: &Pointer, ty: &Type) -> Step<Value> {
    load_leaves(thread, pointer, &leaves(ty)?)
}

/// Loads scalars, which are in the order of their offsets from the pointer. Padding is not read.
pub(super) fn load_leaves(thread: &mut Thread, pointer: &Pointer, leaves: &[Leaf]) -> Step<Value> {
    if leaves.is_empty() {
        return Ok(Value::new());
    }
    for_each_target(thread, pointer, |thread, target| {
        let memory = accessed(thread, target, Mode::Read)?;
        let mut value = Value::new();
        for run in leaves.chunk_by(|a, b| a.range().end() == b.offset) {
            let offset = thread.ir.terms.offset(pointer.offset, run[0].offset);
            if let Some(memory) = memory {
                value.extend(load_run(thread, memory, offset, run)?);
            } else {
                for leaf in run {
                    value.extend(thread.arbitrary(leaf.ty, Havoc::Guess)?);
                }
            }
        }
        Ok(value)
    })
}

/// Loads scalars that lie one after another from `offset` on, in one access.
fn load_run(thread: &mut Thread, memory: MemoryId, offset: Term, run: &[Leaf]) -> Step<Value> {
    let size = run.iter().map(|leaf| bytes_of(leaf.ty)).sum();
    if let [only] = run
        && let Some(pointer) = choose_pointer(thread, memory, offset, only.ty)
    {
        return Ok(smallvec![thread.points_to.coerce(&mut thread.ir, pointer, only.ty)]);
    }
    let in_slot = promoted(thread, memory, offset, size);
    let is_table = thread.memories()[memory].table.is_some();
    let is_inside_table = is_table && fixed_range(thread, memory, offset, size).is_some();
    let needs_statement = in_slot.is_none() && !is_inside_table;
    read_initial_pointers(thread, memory)?;
    let loaded = needs_statement.then(|| load_object(thread, memory, offset, size));

    let mut value = Value::new();
    for leaf in run {
        let (within, size) = (leaf.offset - run[0].offset, bytes_of(leaf.ty));
        let known = if let Some(whole) = in_slot {
            let range = Range::new(whole.range.start + within, size);
            Some(read_slot(thread, Part { range, ..whole }, leaf.ty))
        } else if is_table {
            let offset = thread.ir.terms.offset(offset, within);
            read_table(thread, memory, offset, leaf.ty)?
        } else {
            None
        };
        let scalar = match known {
            Some(scalar) => scalar,
            None => {
                let loaded = loaded.ok_or_else(malformed)?;
                Scalar::Bits(thread.ir.terms.extract(loaded, 8 * within as u32, 8 * size))
            }
        };
        value.push(thread.points_to.coerce(&mut thread.ir, scalar, leaf.ty));
    }
    Ok(value)
}

/// Finds where a variable's initialiser points, once in each walk.
fn read_initial_pointers(thread: &mut Thread, memory: MemoryId) -> Step<()> {
    let Thread { ir, points_to, .. } = thread;
    let Some(initializer) = points_to.memories[memory].initializer.clone() else { return Ok(()) };
    if points_to.initial_pointers.contains_key(&memory) {
        return Ok(());
    }
    let cells = match initial_cells(ir, points_to, &initializer) {
        Err(Stop::Unsupported(_)) => {
            points_to.note_unknown_contents(memory);
            Vec::new()
        }
        other => other?,
    };
    let mut pointers = Vec::new();
    for Cell { range, value } in cells {
        let pointer = points_to.pointer(ir, &value);
        if !pointer.is(Target::Null) {
            pointers.push((range.start, pointer));
        }
    }
    points_to.initial_pointers.insert(memory, pointers);
    Ok(())
}

fn read_slot(thread: &mut Thread, part: Part, ty: &Type) -> Scalar {
    if !ty.is_pointer() {
        return thread.slots.read_or_invent(&mut thread.ir, &mut thread.points_to, part);
    }
    let value = thread.read_slot(part);
    value.unwrap_or_else(|| Scalar::Pointer(Pointer::to(&mut thread.ir, Target::Invalid)))
}

fn load_object(thread: &mut Thread, memory: MemoryId, offset: Term, size: u32) -> Term {
    let value = thread.objects.load(&mut thread.ir, memory, offset, size);
    thread.points_to.note_load(value, memory, offset);
    value
}

/// Reads a small promoted array of pointers, or of shared addresses in 32 bits, at an index that
/// varies, so that each keeps its one target. `None` if the memory is no such array.
fn choose_pointer(thread: &mut Thread, slot: MemoryId, offset: Term, ty: &Type) -> Option<Scalar> {
    let (cells, size) = (thread.slots.cells(slot), bytes_of(ty));
    let points = |value: &Scalar| match *value {
        Scalar::Pointer(_) => ty.is_pointer(),
        Scalar::Bits(bits) => {
            *ty == Type::Int(32) && thread.points_to.shared_memory(bits).is_some()
        }
    };
    let is_small_array_of_pointers = thread.memories().is_promoted(slot)
        && (1..=SMALL_TABLE).contains(&cells.len())
        && cells.iter().all(|cell| points(&cell.value) && cell.range.size() == size);
    if !is_small_array_of_pointers || thread.ir.is_constant(offset) || must_record(thread, slot) {
        return None;
    }
    // Nothing uses this load, but its bounds can be checked.
    load_object(thread, slot, offset, size);
    let outside = Scalar::Pointer(Pointer::to(&mut thread.ir, Target::Invalid));
    Some(choose_cell(thread, cells.iter(), offset, outside))
}

/// The value of the cell that starts at an offset, or `otherwise`.
fn choose_cell<'a>(
    thread: &mut Thread,
    cells: impl DoubleEndedIterator<Item = &'a Cell>,
    offset: Term,
    otherwise: Scalar,
) -> Scalar {
    let mut value = otherwise;
    for cell in cells.rev() {
        let is_it = thread.ir.equals(offset, cell.range.start);
        value = thread.choose(is_it, &cell.value, &value);
    }
    value
}

/// What a constant holds at an offset. `None` says to load it from the object, which is given the
/// contents.
fn read_table(
    thread: &mut Thread,
    memory: MemoryId,
    offset: Term,
    ty: &Type,
) -> Step<Option<Scalar>> {
    let size = bytes_of(ty);
    let cells = table(thread, memory)?;
    if let Some(range) = fixed_range(thread, memory, offset, size)
        && let Some(value) = read_cells(&mut thread.ir, &mut thread.points_to, &cells, range)
    {
        return Ok(Some(value));
    }
    let Origin::Global(symbol) = thread.memories()[memory].origin else { return Err(malformed()) };
    let mut otherwise = Scalar::Bits(thread.ir.inexact(symbol, &[offset], Sort::Bv(8 * size)));
    if ty.is_pointer() {
        // A table that we cannot read, or that has numbers too, may hold a pointer that we miss.
        let is_all_known = !cells.is_empty() && cells.iter().all(|cell| cell.value.is_pointer());
        let target = if is_all_known { Target::Invalid } else { Target::Unknown };
        otherwise = Scalar::Pointer(Pointer::to(&mut thread.ir, target));
    } else if cells.len() > SMALL_TABLE {
        let fits = thread.memories()[memory].length.is_some_and(|length| length <= LARGE_TABLE);
        if fits && matches!(ty, Type::Int(_)) {
            thread.objects.consult(memory);
            return Ok(None);
        }
        return Ok(Some(otherwise));
    }
    let is_alike =
        |cell: &&Cell| cell.range.size() == size && cell.value.is_pointer() == ty.is_pointer();
    Ok(Some(choose_cell(thread, cells.iter().filter(is_alike), offset, otherwise)))
}

/// Loads some bytes as the cells that they are, with offsets from the first.
pub(super) fn read_bytes(
    thread: &mut Thread,
    memory: MemoryId,
    offset: Term,
    size: u32,
) -> Step<Vec<Cell>> {
    let cut = |thread: &mut Thread, cells: &[Cell], range: Range| {
        let pieces = pieces(&mut thread.ir, &mut thread.points_to, cells, range);
        pieces.iter().map(|cell| cell.moved(range.start, 0)).collect()
    };
    if let Some(part) = promoted(thread, memory, offset, size) {
        let cells = thread.slots.cells(memory);
        return Ok(cut(thread, &cells, part.range));
    }
    if thread.memories()[memory].table.is_some()
        && let Some(range) = fixed_range(thread, memory, offset, size)
    {
        let cells = table(thread, memory)?;
        if !cells.is_empty() {
            return Ok(cut(thread, &cells, range));
        }
    }
    let whole = Leaf { offset: 0, ty: &Type::Int(8 * size) };
    let value = load_run(thread, memory, offset, &[whole])?.pop().ok_or_else(malformed)?;
    Ok(vec![Cell { range: whole.range(), value }])
}

pub(super) fn store(
    thread: &mut Thread,
    pointer: &Pointer,
    ty: &Type,
    value: &[Scalar],
) -> Step<()> {
    store_leaves(thread, pointer, &leaves(ty)?, value)
}

/// Stores scalars, which are in the order of their offsets from the pointer. Padding is not
/// written.
pub(super) fn store_leaves(
    thread: &mut Thread,
    pointer: &Pointer,
    leaves: &[Leaf],
    value: &[Scalar],
) -> Step<()> {
    let mut cells = Vec::new();
    for (leaf, scalar) in leaves.iter().zip(value) {
        let range = leaf.range();
        let value = match *scalar {
            Scalar::Bits(term) => Scalar::Bits(thread.ir.fit(term, range.sort())),
            Scalar::Pointer(_) => scalar.clone(),
        };
        cells.push(Cell { range, value });
    }
    for_each_memory(thread, pointer, Mode::Write, |thread, memory| {
        for run in cells.chunk_by(|a, b| a.range.end() == b.range.start) {
            let span = Range::between(run[0].range.start, run[run.len() - 1].range.end());
            write_bytes(thread, memory, pointer.offset, span, run)?;
        }
        Ok(())
    })
}

/// Overwrites `span` with cells that lie in it. Both count from `base`.
pub(super) fn write_bytes(
    thread: &mut Thread,
    memory: MemoryId,
    base: Term,
    span: Range,
    cells: &[Cell],
) -> Step<()> {
    let offset = thread.ir.terms.offset(base, span.start);
    let in_slot = promoted(thread, memory, offset, span.size());
    let Thread { ir, points_to, slots, objects, .. } = thread;
    if let Some(part) = in_slot {
        let cells = cells.iter().map(|cell| cell.moved(span.start, part.range.start)).collect();
        slots.replace(ir, points_to, part, cells);
        return Ok(());
    }
    let mut packed = Vec::new();
    for Cell { range, value } in cells {
        if let Scalar::Bits(bits) = *value {
            let offset = ir.terms.offset(base, range.start);
            points_to.note_overwrite(ir, memory, offset, bits);
        }
        let bits = points_to.pack(ir, value, 8 * range.size(), memory)?;
        packed.push(Cell { range: *range, value: Scalar::Bits(bits) });
    }
    // One access is less to prove of shared memory. In private memory it is the values that matter.
    let ranges = match points_to.memories[memory].space {
        Space::Private => cells.iter().map(|cell| cell.range).collect(),
        _ => vec![span],
    };
    for range in ranges {
        let value = match read_cells(ir, points_to, &packed, range) {
            Some(Scalar::Bits(value)) => value,
            _ => ir.havoc(range.sort(), Havoc::Any),
        };
        let offset = ir.terms.offset(base, range.start);
        objects.volatile.note_access(ir);
        ir.emit(Action::Store { place: objects.place(memory, offset, range.size()), value });
    }
    Ok(())
}
