//! Images. One that may be written is an array of texels with 2^32 of them in each dimension, so
//! two accesses overlap exactly when their coordinates are equal. What a texel holds is followed
//! only for atomics, since a format may round or drop what is written.

use dashu_int::IBig;

use super::memory::MemoryId;
use super::value::{Offset, Root};
use super::{Class, Classes, Machine, Pointer, Scalar, Step, Type, Value, unsupported};
use crate::ir::{Assumption, Layout, Role, Term};

/// The room for a texel, which an atomic of 64 bits fills.
const TEXEL: Scalar = Scalar { class: Class::Unsigned, bits: 64 };

/// Three coordinates, or two and a layer, and then a sample or a level.
const MAX_DIMENSIONS: usize = 5;

impl Machine<'_> {
    /// The texel at some coordinates, as a number of this type.
    pub fn texel(
        &mut self,
        image: &Pointer,
        coordinates: &[Value],
        scalar: Scalar,
    ) -> Step<Pointer> {
        let id = self.image(image)?;
        let mut scalars = Vec::new();
        for coordinate in coordinates {
            match coordinate {
                Value::Composite(parts) => scalars.extend(parts.iter().cloned()),
                _ => scalars.push(coordinate.clone()),
            }
        }
        if scalars.len() > MAX_DIMENSIONS {
            return unsupported("an image with so many dimensions");
        }
        let stride = |dimension: usize| IBig::from(TEXEL.bytes()) << (32 * dimension);
        let mut offset = Offset::default();
        // The images of an array lie one after another.
        let which = self.address(&image.offset, &IBig::ZERO);
        self.advance(&mut offset, which, &stride(MAX_DIMENSIONS), None);
        for (dimension, coordinate) in scalars.iter().enumerate() {
            let coordinate = self.integer(coordinate)?;
            self.advance(&mut offset, coordinate, &stride(dimension), None);
        }
        let inner_dimensions = vec![1 << 32; scalars.len().saturating_sub(1)];
        let layout = Layout {
            unit_bits: 8,
            element_bits: TEXEL.bits,
            inner_dimensions,
            ..Layout::default()
        };
        self.memories.0[id.0].set_layout(layout);
        Ok(Pointer { ty: Type::scalar(scalar), offset, within: None, ..image.clone() })
    }

    fn image(&self, image: &Pointer) -> Step<MemoryId> {
        match image.root {
            Root::Memory(id) if self.memories.0[id.0].class == Classes::IMAGES => Ok(id),
            _ => unsupported("an image that is not a binding"),
        }
    }

    pub fn read_texel(&mut self, image: &Pointer, coordinates: &[Value]) -> Step<Value> {
        let texel = self.texel(image, coordinates, TEXEL)?;
        self.load(&texel)?;
        Ok(Value::Unknown)
    }

    pub fn write_texel(&mut self, image: &Pointer, coordinates: &[Value]) -> Step<()> {
        let texel = self.texel(image, coordinates, TEXEL)?;
        self.store(&texel, &Value::Unknown)
    }

    /// What an image that no shader writes holds, or makes of these operands. Each place in the code
    /// has a function of its own.
    pub fn sample(&mut self, operands: &[Value], result: &Type) -> Step<Value> {
        let mut inputs = Vec::new();
        for operand in operands {
            self.add_inputs(operand, &mut inputs);
        }
        let Some(inputs) = inputs.into_iter().collect::<Option<Vec<Term>>>() else {
            return Ok(Value::Unknown);
        };
        let role = Role::Inexact;
        Value::build(result, &mut |scalar| {
            Ok(self.apply_new("a texture's contents", role, &inputs, scalar.sort()))
        })
    }

    fn add_inputs(&mut self, value: &Value, inputs: &mut Vec<Option<Term>>) {
        match value {
            Value::Scalar(term) => inputs.push(Some(*term)),
            Value::Composite(parts) => parts.iter().for_each(|part| self.add_inputs(part, inputs)),
            Value::Pointer(handle) => inputs.push(Some(self.address(&handle.offset, &IBig::ZERO))),
            Value::Unknown => inputs.push(None),
        }
    }

    /// The size of an image at a level, or how many layers, levels or samples it has.
    pub fn image_property(
        &mut self,
        what: &str,
        image: &Pointer,
        level: Option<&Value>,
        result: &Type,
    ) -> Step<Value> {
        let level = Vec::from_iter(level.map(|level| self.integer(level)).transpose()?);
        // An image with one dimension may be a whole buffer.
        let bits = if result.leaves > 1 { 16 } else { 31 };
        if result.leaves > 1 {
            self.ir.trust(Assumption::ImagesAreBounded);
        }
        let mut axes = ["x", "y", "z", "w"].into_iter().cycle();
        Value::build(result, &mut |scalar| {
            let axis = axes.next().filter(|_| result.leaves > 1).map(|axis| format!(" in {axis}"));
            let value = self.property(
                &format!("the {what}{}", axis.unwrap_or_default()),
                image,
                &level,
                bits,
            );
            Ok(self.ir.terms.resize_unsigned(value, scalar.bits))
        })
    }
}
