//! What a register or a stack slot holds while a kernel is lowered.

use smallvec::{SmallVec, smallvec};

use super::emit::{Step, unsupported};
use super::facts::MemoryId;
use crate::front::llvm::parse::Type;
use crate::ir::{Id, Sort, Term};

/// The most scalars that a value may have.
pub(super) const MAX_LEAVES: u64 = 4096;

/// The scalars of a vector or an aggregate, in order.
pub(super) type Value = SmallVec<[Scalar; 1]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    /// A boolean for an `i1`, and otherwise a bit-vector.
    Bits(Term),
    Pointer(Pointer),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pointer {
    /// All that it may point to, sorted.
    pub targets: Targets,
    /// The [`Target::number`] of the one that it does point to.
    pub selector: Term,
    /// An integer: how many bytes it is past the target's start.
    pub offset: Term,
}

pub(super) type Targets = SmallVec<[Target; 2]>;

pub(super) const SELECTOR: Sort = Sort::Bv(32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Target {
    /// Also what a constant integer or a handle points to.
    Null,
    /// That of a pointer that was never set.
    Invalid,
    /// We lost track of it. The offset is the whole address.
    Unknown,
    Memory(MemoryId),
}

impl Target {
    pub fn number(self) -> usize {
        match self {
            Target::Null => 0,
            Target::Invalid => 1,
            Target::Unknown => 2,
            Target::Memory(memory) => 3 + memory.index(),
        }
    }
}

impl Pointer {
    pub fn memories(&self) -> impl Iterator<Item = MemoryId> + use<> {
        self.targets.clone().into_iter().filter_map(|target| match target {
            Target::Memory(memory) => Some(memory),
            _ => None,
        })
    }

    /// Its target, if it has only one and that is memory.
    pub fn memory(&self) -> Option<MemoryId> {
        self.memories().next().filter(|_| self.targets.len() == 1)
    }
}

pub(super) fn union(targets: impl IntoIterator<Item = Target>) -> Targets {
    let mut all: Targets = targets.into_iter().collect();
    all.sort();
    all.dedup();
    all
}

pub(super) fn of_term(term: Term) -> Value {
    smallvec![Scalar::Bits(term)]
}

pub(super) fn of_pointer(pointer: Pointer) -> Value {
    smallvec![Scalar::Pointer(pointer)]
}

pub(super) fn sort_of(scalar: &Type) -> Sort {
    if scalar.bits() == 1 { Sort::Bool } else { Sort::Bv(scalar.bits().max(1)) }
}

/// How many bytes an access to a scalar touches.
pub(super) fn bytes_of(scalar: &Type) -> u32 {
    scalar.bits().div_ceil(8)
}

pub(super) fn count_leaves(ty: &Type) -> u64 {
    match ty {
        Type::Void => 0,
        Type::Vector(length, element) | Type::Array(length, element) => {
            length.saturating_mul(count_leaves(element))
        }
        Type::Struct(inner) => {
            inner.fields.iter().fold(0, |sum, field| sum.saturating_add(count_leaves(&field.1)))
        }
        _ => 1,
    }
}

/// The scalars of a type, each with its offset in bytes.
pub(super) fn leaves(ty: &Type) -> Step<SmallVec<[(u64, &Type); 4]>> {
    fn collect<'a>(ty: &'a Type, at: u64, into: &mut SmallVec<[(u64, &'a Type); 4]>) {
        if ty.bits() > 0 {
            into.push((at, ty));
        } else if ty.size() > 0 {
            let elements = (0..ty.length()).filter_map(|index| ty.element(index));
            elements.for_each(|(offset, element)| collect(element, at + offset, into));
        }
    }
    if ty.size() > 16 * MAX_LEAVES || count_leaves(ty) > MAX_LEAVES {
        return unsupported(format!("a value of {} bytes", ty.size()));
    }
    let mut found = SmallVec::new();
    collect(ty, 0, &mut found);
    Ok(found)
}
