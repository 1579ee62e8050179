//! Types with every synonym expanded, interned so that equal types have equal ids.

use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::tree::{Program, TypeDeclId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TypeId(u32);

impl TypeId {
    pub const BOOL: TypeId = TypeId(0);
    pub const INT: TypeId = TypeId(1);
    pub const REAL: TypeId = TypeId(2);
}

/// Written out in full, a type has at most 2,000 parts, so it is cheap to walk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Bool,
    Int,
    Real,
    /// The width may be zero.
    BitVector(u32),
    /// An uninterpreted type and its arguments.
    Declared(TypeDeclId, Vec<TypeId>),
    /// The indices, of which there may be none, and the element.
    Map(Vec<TypeId>, TypeId),
}

#[derive(Debug)]
pub(crate) struct Types {
    types: IndexSet<Type, FxBuildHasher>,
    /// How many parts each type has, written out in full.
    sizes: Vec<usize>,
}

impl Default for Types {
    fn default() -> Self {
        Types {
            types: [Type::Bool, Type::Int, Type::Real].into_iter().collect(),
            sizes: vec![1; 3],
        }
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}

impl Types {
    pub(super) fn intern(&mut self, ty: Type) -> TypeId {
        let sum = |parts: &[TypeId]| parts.iter().map(|&part| self.size(part)).sum::<usize>();
        let size = 1 + match &ty {
            Type::Declared(_, arguments) => sum(arguments),
            Type::Map(indices, element) => sum(indices) + self.size(*element),
            _ => 0,
        };
        let (index, new) = self.types.insert_full(ty);
        if new {
            self.sizes.push(size);
        }
        TypeId(index as u32)
    }

    pub(super) fn size(&self, id: TypeId) -> usize {
        self.sizes[id.0 as usize]
    }

    /// The type in Boogie's syntax.
    pub fn describe(&self, program: &Program, id: TypeId) -> String {
        let part = |&part: &TypeId| super::with_stack(|| self.describe(program, part));
        match &self[id] {
            Type::Bool => "bool".into(),
            Type::Int => "int".into(),
            Type::Real => "real".into(),
            Type::BitVector(width) => format!("bv{width}"),
            Type::Declared(decl, arguments) => {
                let arguments: String =
                    arguments.iter().map(|argument| format!(" ({})", part(argument))).collect();
                format!("{}{arguments}", &program[program[*decl].name.symbol])
            }
            Type::Map(indices, element) => {
                format!(
                    "[{}]{}",
                    indices.iter().map(part).collect::<Vec<_>>().join(", "),
                    part(element)
                )
            }
        }
    }
}
