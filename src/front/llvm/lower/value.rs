//! What a register or a stack slot holds while a kernel is lowered.

use smallvec::{SmallVec, smallvec};

use super::emitter::Emitter;
use super::stop::{Step, unsupported};
use crate::front::llvm::Sign;
use crate::front::llvm::parse::Type;
use crate::ir::{Id, Op, Sort, Term, define_id};

define_id!(MemoryId, "memory");

/// The most scalars that a value may have.
const MAX_LEAVES: u64 = 4096;

pub(super) const SELECTOR: Sort = Sort::Bv(32);

/// The scalars of a vector or an aggregate, in order.
pub(super) type Value = SmallVec<[Scalar; 1]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    /// A boolean for an `i1`, and otherwise a bit-vector.
    Bits(Term),
    Pointer(Pointer),
}

impl Scalar {
    pub fn is_pointer(&self) -> bool {
        matches!(self, Scalar::Pointer(_))
    }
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

    pub fn selector(self, ir: &mut Emitter) -> Term {
        ir.terms.constant(SELECTOR, self.number())
    }

    pub fn memory(self) -> Option<MemoryId> {
        if let Target::Memory(memory) = self { Some(memory) } else { None }
    }
}

impl Pointer {
    /// To the start of a target.
    pub fn to(ir: &mut Emitter, target: Target) -> Pointer {
        let selector = target.selector(ir);
        Pointer { targets: smallvec![target], selector, offset: ir.terms.int(0) }
    }

    /// `offset` is an integer.
    pub fn at(ir: &mut Emitter, target: Target, offset: Term) -> Pointer {
        Pointer { offset, ..Pointer::to(ir, target) }
    }

    /// One whose offset is a whole address, which is a bit-vector.
    pub fn absolute(ir: &mut Emitter, target: Target, address: Term) -> Pointer {
        let offset = ir.terms.as_unsigned(address);
        Pointer::at(ir, target, offset)
    }

    /// `bytes` is an integer.
    pub fn advance(&self, ir: &mut Emitter, bytes: Term) -> Pointer {
        Pointer { offset: ir.terms.binary(Op::Add, self.offset, bytes), ..self.clone() }
    }

    /// `index` is a signed bit-vector or an integer.
    pub fn index(&self, ir: &mut Emitter, mut index: Term, stride: u64) -> Pointer {
        if ir.terms.sort(index) == Sort::Bool {
            index = ir.fit_as(index, Sort::Bv(32), Sign::Signed);
        }
        let index = ir.terms.as_signed(index);
        let stride = ir.terms.int(stride);
        let bytes = ir.terms.binary(Op::Mul, index, stride);
        self.advance(ir, bytes)
    }

    /// Whether it has this target and no other.
    pub fn is(&self, target: Target) -> bool {
        self.targets[..] == [target]
    }

    pub fn memories(&self) -> impl Iterator<Item = MemoryId> + use<> {
        self.targets.clone().into_iter().filter_map(Target::memory)
    }

    /// Its target, if it has only one and that is memory.
    pub fn memory(&self) -> Option<MemoryId> {
        if let [only] = self.targets[..] { only.memory() } else { None }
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

/// One scalar of a type.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    /// In bytes.
    pub offset: u64,
    pub ty: &'a Type,
}

impl Leaf<'_> {
    pub fn range(self) -> Range {
        Range::new(self.offset, bytes_of(self.ty))
    }
}

pub(super) type Leaves<'a> = SmallVec<[Leaf<'a>; 4]>;

pub(super) fn count_leaves(ty: &Type) -> u64 {
    match ty {
        Type::Void => 0,
        Type::Vector(length, element) | Type::Array(length, element) => {
            length.saturating_mul(count_leaves(element))
        }
        Type::Struct(inner) => {
            inner.fields.iter().map(|field| count_leaves(&field.ty)).fold(0, u64::saturating_add)
        }
        _ => 1,
    }
}

/// The scalars of a type, in order.
pub(super) fn leaves(ty: &Type) -> Step<Leaves<'_>> {
    fn collect<'a>(ty: &'a Type, offset: u64, into: &mut Leaves<'a>) {
        if ty.bits() > 0 {
            into.push(Leaf { offset, ty });
        } else if ty.size() > 0 {
            for (within, element) in (0..ty.length()).filter_map(|index| ty.element(index)) {
                collect(element, offset + within, into);
            }
        }
    }
    if ty.size() > 16 * MAX_LEAVES || count_leaves(ty) > MAX_LEAVES {
        return unsupported(format!("a value of {} bytes", ty.size()));
    }
    let mut found = Leaves::new();
    collect(ty, 0, &mut found);
    Ok(found)
}

/// Some bytes of a memory. Larger ranges sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Range {
    size: std::cmp::Reverse<u32>,
    pub start: u64,
}

impl Range {
    pub fn new(start: u64, size: u32) -> Range {
        Range { start, size: std::cmp::Reverse(size) }
    }

    /// They must be at most a `u32` apart.
    pub fn between(start: u64, end: u64) -> Range {
        Range::new(start, (end - start) as u32)
    }

    pub fn size(self) -> u32 {
        self.size.0
    }

    pub fn end(self) -> u64 {
        self.start + u64::from(self.size())
    }

    /// The sort of its contents.
    pub fn sort(self) -> Sort {
        Sort::Bv(8 * self.size())
    }
}
