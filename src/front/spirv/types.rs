//! SPIR-V's types. Decorations give the layout of those in buffers, and the others are packed.

use std::rc::Rc;

use dashu_int::IBig;
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::binary::{Id, Instruction};
use super::reader::Reader;
use crate::front::shader::{Class, Coherence, Count, Kind, Member, Scalar, Step, Type, invalid};

/// No version of SPIR-V has longer vectors of a fixed size.
const MAX_COMPONENTS: u32 = 16;

impl Reader<'_, '_> {
    pub fn read_type(&mut self, op: Op, id: Id, instruction: &Instruction) -> Step<Rc<Type>> {
        let number = |class, bits| match bits {
            8 | 16 | 32 | 64 => Type::scalar(Scalar { class, bits }),
            _ => Type::opaque(),
        };
        Ok(match (op, &instruction.words[..]) {
            (Op::TypeBool, _) => Type::scalar(Scalar::BOOL),
            (Op::TypeInt, &[bits, 0]) => number(Class::Unsigned, bits),
            (Op::TypeInt, &[bits, _]) => number(Class::Signed, bits),
            (Op::TypeFloat, &[bits]) => number(Class::Float, bits),
            (Op::TypeFloat, &[bits, encoding]) => number(Class::OtherFloat(encoding), bits),
            (Op::TypeVector, &[component, count @ 1..=MAX_COMPONENTS]) => {
                match self.ty(component)?.kind {
                    Kind::Scalar(scalar) => Type::vector(scalar, count),
                    _ => Type::opaque(),
                }
            }
            (Op::TypeMatrix, &[column, count @ 2..=4]) => {
                Type::sequence(self.ty(column)?, Count::Columns(count), None)?
            }
            (Op::TypeArray, &[element, length]) => {
                let count = self
                    .machine
                    .known(&self.value(length)?)
                    .map_or(Count::Unknown, Count::Elements);
                self.array(id, element, count)?
            }
            (Op::TypeRuntimeArray, &[element]) => self.array(id, element, Count::Unknown)?,
            (Op::TypeStruct, members) => self.structure(id, members)?,
            (Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage, _) => Type::handle(),
            (Op::TypePointer, _) if self.addressee(id).is_some() => Type::scalar(Scalar::ADDRESS),
            _ => Type::opaque(),
        })
    }

    /// If a type is that of a buffer's address: what it points to.
    pub fn addressee(&self, pointer: Id) -> Option<Id> {
        let words = &self.module.defined_as(pointer, Op::TypePointer)?.words;
        (words[0] == StorageClass::PhysicalStorageBuffer as u32).then_some(words[1])
    }

    /// The type of a member or an element, which may be an address that is declared later.
    fn part(&self, id: Id) -> Step<Rc<Type>> {
        if self.addressee(id).is_some() { Ok(Type::scalar(Scalar::ADDRESS)) } else { self.ty(id) }
    }

    pub fn is_block(&self, ty: Id) -> bool {
        [Decoration::Block, Decoration::BufferBlock]
            .into_iter()
            .any(|it| self.module.has(ty, None, it))
    }

    /// A type without the arrays around it.
    pub fn innermost(&self, mut ty: Id) -> Id {
        // An element's type has been read before its array's, so this ends.
        while let Some(array) = [Op::TypeArray, Op::TypeRuntimeArray]
            .into_iter()
            .find_map(|op| self.module.defined_as(ty, op))
            && self.globals.types.contains_key(&ty)
        {
            ty = array.words[0];
        }
        ty
    }

    fn array(&self, id: Id, element: Id, count: Count) -> Step<Rc<Type>> {
        let stride = match self.module.decoration(id, None, Decoration::ArrayStride) {
            Some(0) => return invalid("an array has a stride of 0"),
            None if self.is_block(element) => return Type::descriptors(self.ty(element)?, count),
            stride => stride.map(IBig::from),
        };
        Type::sequence(self.part(element)?, count, stride)
    }

    fn structure(&self, id: Id, types: &[Id]) -> Step<Rc<Type>> {
        let (mut members, mut end) = (Vec::new(), IBig::ZERO);
        for (index, &ty) in (0..).zip(types) {
            let (module, index_in) = (self.module, Some(index));
            let mut ty = self.part(ty)?;
            if let Some(stride) = module.decoration(id, index_in, Decoration::MatrixStride) {
                ty = with_matrix_stride(
                    &ty,
                    stride,
                    module.has(id, index_in, Decoration::RowMajor),
                )?;
            }
            let offset =
                module.decoration(id, index_in, Decoration::Offset).map_or(end, IBig::from);
            end = &offset + &ty.size;
            let name = module.name(id, index_in).map_or_else(|| format!("_{index}"), str::to_owned);
            members.push(Member { name, ty, offset, coherence: self.coherence(id, index_in) });
        }
        Type::structure(members)
    }

    /// What the decorations of a variable or a member say. Volatile memory is coherent too.
    pub fn coherence(&self, id: Id, member: Option<u32>) -> Coherence {
        let has = |decoration| self.module.has(id, member, decoration);
        if has(Decoration::Coherent) || has(Decoration::Volatile) {
            Coherence::Device
        } else {
            Coherence::Private
        }
    }
}

/// The stride is that between columns, or in a row-major matrix that between a column's components.
fn with_matrix_stride(ty: &Rc<Type>, stride: u32, is_row_major: bool) -> Step<Rc<Type>> {
    let Kind::Sequence { element, count, stride: own } = &ty.kind else { return Ok(ty.clone()) };
    match (count, &element.kind) {
        (Count::Columns(_), Kind::Sequence { element: scalar, count: rows, .. })
            if is_row_major =>
        {
            let column = Type::sequence(scalar.clone(), *rows, Some(stride.into()))?;
            Type::sequence(column, *count, Some(scalar.size.clone()))
        }
        (Count::Columns(_), _) => Type::sequence(element.clone(), *count, Some(stride.into())),
        _ => Type::sequence(
            with_matrix_stride(element, stride, is_row_major)?,
            *count,
            Some(own.clone()),
        ),
    }
}
