//! What a kernel does to the pointers in the module's variables, and what it takes of them.
//!
//! One kernel is lowered as if each such pointer had a buffer of its own, or were as initialised.
//! `clang::pointer_variables` holds that against the rest of the file.

use super::PointerArgument;
use super::coherence::points;
use super::memories::{Memories, Origin};
use super::objects::Objects;
use super::points_to::PointsTo;
use super::value::{MemoryId, Target};
use crate::ir::{FunctionId, Id, Kernel, Mode, ObjectId, Space};

/// Memory that outlives a launch. A variable is given by its symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Region {
    Variable(String),
    /// All that the pointers in a variable lead to.
    Behind(String),
    /// The buffer of an argument, by its number in that kernel.
    Buffer {
        kernel: String,
        number: usize,
    },
}

/// How a kernel comes by the address of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Argument(PointerArgument),
    /// It reads one pointer from memory.
    Field,
    /// It reads any of several, and the object stands for all their buffers.
    Table,
    Name,
}

/// A place in memory that holds a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub holder: Holder,
    /// In bytes. `None` for every place there.
    pub offset: Option<u64>,
}

impl Field {
    pub fn covers(&self, other: &Field) -> bool {
        self.holder == other.holder && (self.offset.is_none() || self.offset == other.offset)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    /// Its buffer.
    Argument(PointerArgument),
    /// By its symbol.
    Variable(String),
}

/// One object that a kernel accesses.
#[derive(Debug)]
pub(crate) struct Accessed {
    pub region: Region,
    pub source: Source,
    pub name: String,
    pub is_written: bool,
    /// Where the pointer to it lies, if that is one step from the launch.
    pub field: Option<Field>,
    /// The kernel compares the pointer to it with null.
    pub is_tested: bool,
}

/// The kernel stores a pointer in a variable, or in memory behind it.
#[derive(Clone, Debug)]
pub(crate) struct Aim {
    pub holder: String,
    pub target: Region,
    /// It may use the old pointer before that, so what an earlier launch stored matters to it.
    pub follows_use: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Aims {
    pub accessed: Vec<Accessed>,
    pub stored: Vec<Aim>,
    /// It stores a pointer in a buffer of the host's.
    pub stores_in_buffer: bool,
    /// It may use a pointer from such a buffer before that.
    pub stores_in_buffer_after_use: bool,
    /// Variables, each with the constant that says that it is still as initialised.
    pub as_initialised: Vec<(String, FunctionId)>,
}

impl Aims {
    /// The kernel's objects must still be as the walk numbered them.
    pub(super) fn new(kernel: &Kernel, objects: &Objects, points_to: &PointsTo) -> Aims {
        let (memories, mut aims) = (&points_to.memories, Aims::default());
        let region = |memory| region(kernel, memories, memory);
        let mut accesses = Vec::new();
        for point in points(kernel) {
            let own = kernel.statement(point).action.accesses();
            accesses.extend(own.into_iter().map(|(object, mode)| (point, object, mode)));
        }
        let used = || objects.used().enumerate().map(|(at, memory)| (ObjectId::new(at), memory));
        for (object, memory) in used() {
            let Some(own) = region(memory) else { continue };
            let writes: Vec<_> =
                accesses.iter().filter(|it| (it.1, it.2) == (object, Mode::Write)).collect();
            let is_written = !writes.is_empty();
            let name = memories.name(memory);
            let source = match memories[memory].origin {
                Origin::Argument(argument) => Source::Argument(argument),
                Origin::Pointee { .. } => Source::Field,
                Origin::AllPointees { .. } => Source::Table,
                _ => Source::Name,
            };
            let field = field(memories, memory);
            let is_tested = points_to.is_tested_for_null(memory);
            aims.accessed.push(Accessed {
                region: own.clone(),
                source,
                name,
                is_written,
                field,
                is_tested,
            });

            let held = &memories.learned(memory).holds;
            if held.is_empty() {
                continue;
            }
            let is_behind = |other: MemoryId| match &own {
                Region::Variable(holder) | Region::Behind(holder) => {
                    region(other) == Some(Region::Behind(holder.clone()))
                }
                Region::Buffer { .. } => matches!(
                    memories[other].origin,
                    Origin::Pointee { .. } | Origin::AllPointees { .. }
                ),
            };
            let pointees: Vec<_> = used().filter(|it| is_behind(it.1)).collect();
            let later: Vec<_> =
                writes.iter().flat_map(|it| kernel.points_after(it.0, |_| false)).collect();
            let follows_use = accesses.iter().any(|(point, object, _)| {
                pointees.iter().any(|it| it.0 == *object) && !later.contains(point)
            });
            let (Region::Variable(holder) | Region::Behind(holder)) = own else {
                // Any copy of bytes may hold unknown pointers, but those are the host's.
                if held.iter().any(|it| it.memory().is_some()) || !points_to.bases().is_empty() {
                    aims.stores_in_buffer = true;
                    aims.stores_in_buffer_after_use |= follows_use;
                }
                continue;
            };
            let mut targets: Vec<_> = held.iter().filter_map(|it| region(it.memory()?)).collect();
            if held.contains(&Target::Unknown) {
                targets.extend(memories.origins().filter_map(|it| region(memories.find(it)?)));
            }
            let aim = |target| Aim { holder: holder.clone(), target, follows_use };
            aims.stored.extend(targets.into_iter().map(aim));
        }
        for &(memory, constant) in &points_to.as_initialised {
            if let Origin::Global(symbol) = memories[memory].origin {
                aims.as_initialised.push((symbol.to_owned(), constant));
            }
        }
        aims
    }
}

fn field(memories: &Memories, memory: MemoryId) -> Option<Field> {
    let (holder, offset) = match memories[memory].origin {
        Origin::Pointee { holder, offset } => (holder, Some(offset)),
        Origin::AllPointees { holder } => (holder, None),
        _ => return None,
    };
    Some(Field { holder: self::holder(memories, holder)?, offset })
}

pub(super) fn holder(memories: &Memories, memory: MemoryId) -> Option<Holder> {
    match memories[memory].origin {
        Origin::Argument(argument) => Some(Holder::Argument(argument)),
        Origin::Global(symbol) => Some(Holder::Variable(symbol.to_owned())),
        _ => None,
    }
}

fn region(kernel: &Kernel, memories: &Memories, memory: MemoryId) -> Option<Region> {
    if memories[memory].space != Space::Global {
        return None;
    }
    match memories[memory].origin {
        Origin::Global(symbol) => Some(Region::Variable(symbol.to_owned())),
        Origin::Argument(_) | Origin::Heap(_) => {
            Some(Region::Buffer { kernel: kernel.name.clone(), number: memory.index() })
        }
        Origin::Pointee { holder, .. } | Origin::AllPointees { holder } => {
            match region(kernel, memories, holder) {
                Some(Region::Variable(symbol) | Region::Behind(symbol)) => {
                    Some(Region::Behind(symbol))
                }
                _ => Some(Region::Buffer { kernel: kernel.name.clone(), number: memory.index() }),
            }
        }
        _ => None,
    }
}
