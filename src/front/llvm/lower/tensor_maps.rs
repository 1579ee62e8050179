//! The box of a tensor map: how many bytes of shared memory one copy through it moves.
//!
//! It is a constant of the kernel, such as `map.box_bytes`, which the host or the user fixes.

use super::access::load;
use super::aims::{self, Holder};
use super::emitter::Symbol;
use super::memories::{Memories, Origin};
use super::objects::Objects;
use super::stop::{Step, malformed, unsupported};
use super::thread::Thread;
use super::value::{MemoryId, Pointer, Target};
use super::{Argument, PointerArgument};
use crate::front::llvm::parse::Type;
use crate::front::llvm::textures::refuse_last;
use crate::ir::{FunctionId, Id, Kernel, Mode, ObjectId, Op, Role, Sort, Space, Term};

const MAP_BYTES: u64 = 128;
const FIELD: &str = "box_bytes";

/// A map that a kernel copies through.
#[derive(Clone, Debug)]
pub(crate) struct TensorMap {
    pub place: MapPlace,
    pub box_bytes: FunctionId,
}

#[derive(Clone, Debug)]
pub(crate) enum MapPlace {
    /// It is passed by value.
    Parameter(PointerArgument),
    Memory {
        holder: Holder,
        offset: u64,
    },
    /// Behind a pointer in device memory.
    Elsewhere,
}

/// What a walk knows of a map.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Used {
    memory: MemoryId,
    offset: u64,
    constant: FunctionId,
}

/// The size of the box, as an integer.
pub(super) fn box_bytes(thread: &mut Thread, map: &Pointer) -> Step<Term> {
    let Some(offset) = thread.ir.known(map.offset) else {
        return unsupported("a copy through a tensor map whose place varies");
    };
    let mut chosen = None;
    for &target in &map.targets {
        let Target::Memory(memory) = target else {
            return unsupported("a copy through a tensor map that may not exist");
        };
        let bytes = constant(thread, memory, offset)?;
        let selector = target.selector(&mut thread.ir);
        let is_it = thread.ir.terms.eq(map.selector, selector);
        chosen = Some(chosen.map_or(bytes, |other| thread.ir.terms.ite(is_it, bytes, other)));
    }
    Ok(thread.ir.terms.as_unsigned(chosen.ok_or_else(malformed)?))
}

fn constant(thread: &mut Thread, memory: MemoryId, offset: u64) -> Step<Term> {
    let bytes = if thread.memories().is_promoted(memory) {
        // The host's reader puts the size in the first word.
        let start = thread.ir.terms.int(offset);
        let first = Pointer::at(&mut thread.ir, Target::Memory(memory), start);
        let word = load(thread, &first, &Type::Int(32))?.pop().ok_or_else(malformed)?;
        Some(thread.bits(&word, Sort::Bv(32)))
    } else if thread.memories()[memory].space == Space::Global {
        let place = match offset {
            0 => String::new(),
            _ if offset.is_multiple_of(MAP_BYTES) => format!("[{}]", offset / MAP_BYTES),
            _ => format!(".at_{offset}"),
        };
        let name = format!("{}{place}.{FIELD}", thread.memories().name(memory));
        let known = thread.tensor_maps.iter().find(|it| (it.memory, it.offset) == (memory, offset));
        let constant = known.map(|it| it.constant).unwrap_or_else(|| {
            thread.ir.new_constant(Symbol::named(name, Role::Input { signed: false }), Sort::Bv(32))
        });
        Some(thread.ir.apply(constant, &[]))
    } else {
        None
    };
    let Some((bytes, Op::Apply(constant))) = bytes.map(|it| (it, thread.ir.terms.op(it))) else {
        return unsupported("a copy through a tensor map that is not as the host passed it");
    };
    if thread.tensor_maps.iter().all(|it| it.constant != constant) {
        thread.tensor_maps.push(Used { memory, offset, constant });
    }
    Ok(bytes)
}

/// Says where each map comes from. A kernel that may write one is refused.
pub(super) fn describe(
    kernel: &mut Kernel,
    used: &[Used],
    arguments: &[Argument],
    memories: &Memories,
    objects: &Objects,
) -> Vec<TensorMap> {
    let mut maps = Vec::new();
    for &Used { memory, offset, constant } in used {
        let place = if let Some(parameter) = parameter_of(arguments, constant) {
            let name = &mut kernel.functions[constant].name;
            *name = format!("{}.{FIELD}", name.rsplit_once('.').map_or(&**name, |it| it.0));
            MapPlace::Parameter(parameter)
        } else {
            let object = objects.used().position(|it| it == memory).map(ObjectId::new);
            let is_copy = matches!(memories[memory].origin, Origin::Slot(..));
            if is_copy || object.is_some_and(|it| is_written(kernel, it)) {
                let name = memories.name(memory);
                refuse_last(kernel, &format!("the kernel may write the tensor map in `{name}`"));
            }
            let holder = aims::holder(memories, memory);
            holder.map_or(MapPlace::Elsewhere, |holder| MapPlace::Memory { holder, offset })
        };
        maps.push(TensorMap { place, box_bytes: constant });
    }
    maps
}

fn parameter_of(arguments: &[Argument], constant: FunctionId) -> Option<PointerArgument> {
    arguments.iter().enumerate().find_map(|(position, argument)| {
        let scalar = argument.scalars().into_iter().find(|it| it.constant == constant)?;
        Some(PointerArgument { position, offset: scalar.offset })
    })
}

fn is_written(kernel: &Kernel, object: ObjectId) -> bool {
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    statements.any(|it| it.action.accesses().contains(&(object, Mode::Write)))
}
