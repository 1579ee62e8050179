//! A shader's types, each with its layout in bytes.

use std::rc::Rc;

use dashu_int::IBig;

use super::value::MAX_LEAVES;
use super::{Coherence, Step, invalid};
use crate::ir::Sort;

/// The room that an array of unknown length gets, so that its neighbours have constant offsets. No
/// index of 32 bits leaves it.
const ANY_LENGTH: u64 = 1 << 32;

const MAX_DEPTH: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front) enum Class {
    Bool,
    Signed,
    Unsigned,
    /// In a format of IEEE 754.
    Float,
    /// In another format, such as bfloat16, which has this number in SPIR-V.
    OtherFloat(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front) struct Scalar {
    pub class: Class,
    /// In memory. It is 8, 16, 32 or 64.
    pub bits: u32,
}

#[derive(Debug)]
pub(in crate::front) struct Type {
    pub kind: Kind,
    pub size: IBig,
    /// How many scalars a value has. It saturates, as it does for an array of unknown length.
    pub leaves: u64,
    pub has_array: bool,
    depth: u32,
}

#[derive(Debug)]
pub(in crate::front) enum Kind {
    Scalar(Scalar),
    Sequence {
        element: Rc<Type>,
        count: Count,
        stride: IBig,
    },
    Struct(Vec<Member>),
    /// A variable of this type is its own value, as an image or a sampler is.
    Handle,
    /// Its values are not modelled, as those of a cooperative matrix are not.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front) enum Count {
    Components(u32),
    Columns(u32),
    Elements(u64),
    /// The buffer's size decides, or a constant that is not fixed.
    Unknown,
}

#[derive(Clone, Debug)]
pub(in crate::front) struct Member {
    pub name: String,
    pub ty: Rc<Type>,
    pub offset: IBig,
    /// What its own qualifiers say.
    pub coherence: Coherence,
}

/// A scalar inside a value.
pub(super) struct Leaf {
    /// Such as `.size.x`.
    pub path: String,
    pub offset: IBig,
    pub scalar: Scalar,
}

impl Class {
    pub fn is_integer(self) -> bool {
        matches!(self, Class::Signed | Class::Unsigned)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Class::Float | Class::OtherFloat(_))
    }
}

impl Scalar {
    pub const BOOL: Scalar = Scalar { class: Class::Bool, bits: 32 };
    /// That of a buffer, on the device.
    pub const ADDRESS: Scalar = Scalar { class: Class::Unsigned, bits: 64 };
    pub const U32: Scalar = Scalar { class: Class::Unsigned, bits: 32 };

    pub fn sort(self) -> Sort {
        if self.class == Class::Bool { Sort::Bool } else { Sort::Bv(self.bits) }
    }

    pub fn bytes(self) -> u32 {
        self.bits / 8
    }
}

impl Count {
    pub fn known(self) -> Option<u64> {
        match self {
            Count::Components(count) | Count::Columns(count) => Some(count.into()),
            Count::Elements(count) => Some(count),
            Count::Unknown => None,
        }
    }
}

impl Type {
    fn plain(kind: Kind, bytes: u32) -> Rc<Type> {
        Rc::new(Type { kind, size: bytes.into(), leaves: 1, has_array: false, depth: 0 })
    }

    pub fn scalar(scalar: Scalar) -> Rc<Type> {
        Type::plain(Kind::Scalar(scalar), scalar.bytes())
    }

    pub fn handle() -> Rc<Type> {
        Type::plain(Kind::Handle, 4)
    }

    pub fn opaque() -> Rc<Type> {
        Type::plain(Kind::Opaque, 4)
    }

    pub fn vector(scalar: Scalar, count: u32) -> Rc<Type> {
        let (element, stride) = (Type::scalar(scalar), IBig::from(scalar.bytes()));
        let size = &stride * count;
        let kind = Kind::Sequence { element, count: Count::Components(count), stride };
        Rc::new(Type { kind, size, leaves: count.into(), has_array: false, depth: 1 })
    }

    /// With no stride, the elements are packed.
    pub fn sequence(element: Rc<Type>, count: Count, stride: Option<IBig>) -> Step<Rc<Type>> {
        let stride = stride.unwrap_or_else(|| element.size.clone());
        let size = &stride * count.known().unwrap_or(ANY_LENGTH);
        let leaves = element.leaves.saturating_mul(count.known().unwrap_or(u64::MAX));
        let has_array = element.has_array || matches!(count, Count::Elements(_) | Count::Unknown);
        let depth = deeper(element.depth)?;
        let kind = Kind::Sequence { element, count, stride };
        Ok(Rc::new(Type { kind, size, leaves: leaves.max(1), has_array, depth }))
    }

    /// An array of bindings, which are taken to be further apart than any buffer is large.
    pub fn descriptors(element: Rc<Type>, count: Count) -> Step<Rc<Type>> {
        let stride = element.size.clone().max(IBig::ONE << 96);
        Type::sequence(element, count, Some(stride))
    }

    pub fn structure(members: Vec<Member>) -> Step<Rc<Type>> {
        let types = || members.iter().map(|member| &member.ty);
        let size = members.iter().map(|it| &it.offset + &it.ty.size).max().unwrap_or_default();
        let leaves = types().fold(0, |sum: u64, ty| sum.saturating_add(ty.leaves)).max(1);
        let has_array = types().any(|ty| ty.has_array);
        let depth = deeper(types().map(|ty| ty.depth).max().unwrap_or(0))?;
        Ok(Rc::new(Type { kind: Kind::Struct(members), size, leaves, has_array, depth }))
    }

    /// Whether its values are, as opposed to being unknown.
    pub fn is_followed(&self) -> bool {
        self.leaves <= MAX_LEAVES && !matches!(self.kind, Kind::Handle | Kind::Opaque)
    }

    /// The scalar itself, or that of a vector, a matrix or an array.
    pub fn component(&self) -> Option<Scalar> {
        match &self.kind {
            Kind::Scalar(scalar) => Some(*scalar),
            Kind::Sequence { element, .. } => element.component(),
            _ => None,
        }
    }

    /// The type of each member or element. For a sequence of unknown length there are none.
    pub fn parts(&self) -> impl Iterator<Item = &Rc<Type>> {
        let (repeated, members) = match &self.kind {
            Kind::Sequence { element, count, .. } => {
                (Some(std::iter::repeat_n(element, count.known().unwrap_or(0) as usize)), &[][..])
            }
            Kind::Struct(members) => (None, &members[..]),
            _ => (None, &[][..]),
        };
        repeated.into_iter().flatten().chain(members.iter().map(|member| &member.ty))
    }

    /// In the order of a value's parts. The caller sees to it that they are few.
    pub(super) fn list_leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.add_leaves(String::new(), IBig::ZERO, &mut leaves);
        leaves
    }

    fn add_leaves(&self, path: String, offset: IBig, leaves: &mut Vec<Leaf>) {
        match &self.kind {
            Kind::Scalar(scalar) => leaves.push(Leaf { path, offset, scalar: *scalar }),
            Kind::Sequence { element, count, stride } => {
                for index in 0..count.known().unwrap_or(0) {
                    let path = match (count, ["x", "y", "z", "w"].get(index as usize)) {
                        (Count::Components(..=4), Some(name)) => format!("{path}.{name}"),
                        _ => format!("{path}[{index}]"),
                    };
                    element.add_leaves(path, &offset + stride * index, leaves);
                }
            }
            Kind::Struct(members) => {
                for Member { name, ty, offset: own, .. } in members {
                    ty.add_leaves(format!("{path}.{name}"), &offset + own, leaves);
                }
            }
            Kind::Handle | Kind::Opaque => {}
        }
    }
}

fn deeper(depth: u32) -> Step<u32> {
    if depth >= MAX_DEPTH {
        return invalid(format!("types are nested deeper than the limit of {MAX_DEPTH}"));
    }
    Ok(depth + 1)
}
