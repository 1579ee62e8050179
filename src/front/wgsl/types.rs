//! naga's types, which have WGSL's layout already.

use std::rc::Rc;

use naga::proc::TypeResolution;
use naga::{ArraySize, Expression, Handle, ScalarKind, TypeInner};

use super::reader::Reader;
use crate::front::shader::{Class, Coherence, Count, Member, Scalar, Step, Type};

pub(super) fn scalar(scalar: naga::Scalar) -> Scalar {
    let class = match scalar.kind {
        ScalarKind::Bool => Class::Bool,
        ScalarKind::Sint | ScalarKind::AbstractInt => Class::Signed,
        ScalarKind::Uint => Class::Unsigned,
        ScalarKind::Float | ScalarKind::AbstractFloat => Class::Float,
    };
    Scalar { class, bits: 8 * u32::from(scalar.width) }
}

impl<'p> Reader<'p, '_> {
    pub fn ty(&mut self, handle: Handle<naga::Type>) -> Step<Rc<Type>> {
        if let Some(known) = self.globals.types.get(&handle) {
            return Ok(known.clone());
        }
        let ty = self.convert_type(&self.program.module.types[handle].inner)?;
        self.globals.types.insert(handle, ty.clone());
        Ok(ty)
    }

    fn resolution(&self, expression: Handle<Expression>) -> &'p TypeResolution {
        &self.frame.as_ref().map_or(&self.program.global_types, |frame| frame.types)[expression]
    }

    pub fn inner_of(&self, expression: Handle<Expression>) -> &'p TypeInner {
        self.resolution(expression).inner_with(&self.program.module.types)
    }

    pub fn type_of(&mut self, expression: Handle<Expression>) -> Step<Rc<Type>> {
        match self.resolution(expression) {
            TypeResolution::Handle(handle) => self.ty(*handle),
            TypeResolution::Value(inner) => self.convert_type(inner),
        }
    }

    /// That of an expression's scalars.
    pub fn class_of(&self, expression: Handle<Expression>) -> Class {
        self.inner_of(expression).scalar().map_or(Class::Float, |it| scalar(it).class)
    }

    fn convert_type(&mut self, inner: &TypeInner) -> Step<Rc<Type>> {
        Ok(match *inner {
            TypeInner::Scalar(it) | TypeInner::Atomic(it) => Type::scalar(scalar(it)),
            TypeInner::Vector { size, scalar: it } => Type::vector(scalar(it), size.into()),
            TypeInner::Matrix { columns, rows, scalar: it } => {
                // A column of three takes the room of four.
                let stride = u32::from(rows).next_power_of_two() * u32::from(it.width);
                Type::sequence(
                    Type::vector(scalar(it), rows.into()),
                    Count::Columns(columns.into()),
                    Some(stride.into()),
                )?
            }
            TypeInner::Array { base, size, stride } => {
                Type::sequence(self.ty(base)?, self.count(size)?, Some(stride.into()))?
            }
            TypeInner::BindingArray { base, size } => {
                Type::descriptors(self.ty(base)?, self.count(size)?)?
            }
            TypeInner::Struct { ref members, .. } => {
                let mut own = Vec::new();
                for member in members {
                    let (name, offset) =
                        (member.name.clone().unwrap_or_default(), member.offset.into());
                    own.push(Member {
                        name,
                        ty: self.ty(member.ty)?,
                        offset,
                        coherence: Coherence::Private,
                    });
                }
                Type::structure(own)?
            }
            TypeInner::Image { .. } | TypeInner::Sampler { .. } => Type::handle(),
            _ => Type::opaque(),
        })
    }

    fn count(&mut self, size: ArraySize) -> Step<Count> {
        Ok(match size {
            ArraySize::Constant(count) => Count::Elements(count.get().into()),
            ArraySize::Pending(constant) => {
                let count = self.overridden(constant)?;
                self.machine.known(&count).map_or(Count::Unknown, Count::Elements)
            }
            ArraySize::Dynamic => Count::Unknown,
        })
    }
}
