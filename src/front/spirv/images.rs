//! The instructions on images.

use rspirv::spirv::{Dim, ImageOperands, Op};

use super::binary::Instruction;
use super::reader::Reader;
use crate::front::shader::{Pointer, Step, Value, invalid, unsupported};

impl Reader<'_, '_> {
    /// `None` if it is some other instruction.
    pub fn on_image(&mut self, op: Op, instruction: &Instruction) -> Option<Step<Value>> {
        Some(match op {
            Op::Image | Op::SampledImage => self.operand(instruction, 0),
            Op::ImageRead => self
                .texel(instruction, 2)
                .and_then(|(image, at)| self.machine.read_texel(&image, &at)),
            Op::ImageWrite => self.texel(instruction, 3).and_then(|(image, at)| {
                self.machine.write_texel(&image, &at).map(|()| Value::Unknown)
            }),
            Op::ImageTexelPointer => self.texel_pointer(instruction),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.property("size", instruction),
            Op::ImageQueryLevels => self.property("levels", instruction),
            Op::ImageQuerySamples => self.property("samples", instruction),
            Op::ImageFetch => self.fetch(instruction),
            // No shader writes a sampled image, so these are no accesses.
            Op::ImageSampleExplicitLod
            | Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageGather
            | Op::ImageDrefGather => Ok(Value::Unknown),
            _ => return None,
        })
    }

    /// The image and the coordinates of a read or a write, whose image operands start at `position`.
    fn texel(&mut self, instruction: &Instruction, position: usize) -> Step<(Pointer, Vec<Value>)> {
        let (image, operands) = (instruction.words[0], instruction.rest(position));
        let flags = ImageOperands::from_bits_retain(operands.first().copied().unwrap_or(0));
        let harmless = ImageOperands::MAKE_TEXEL_AVAILABLE
            | ImageOperands::MAKE_TEXEL_VISIBLE
            | ImageOperands::NON_PRIVATE_TEXEL
            | ImageOperands::VOLATILE_TEXEL
            | ImageOperands::SIGN_EXTEND
            | ImageOperands::ZERO_EXTEND
            | ImageOperands::NONTEMPORAL;
        if !harmless.contains(flags) {
            return unsupported("a storage image with samples, levels or offsets");
        }
        let coordinates = self.coordinates(self.type_id(image), instruction)?;
        let pointer = self.pointer(image)?;
        Ok((self.with_visibility(pointer, Self::visibility_of_texel(operands))?, coordinates))
    }

    /// As many as the image has. The operand may be a longer vector, whose rest means nothing.
    fn coordinates(&self, image_type: u32, instruction: &Instruction) -> Step<Vec<Value>> {
        let Some(image) = self.module.defined_as(image_type, Op::TypeImage) else {
            return invalid("an operand is not an image");
        };
        let (is_arrayed, has_samples) = (image.words[3] != 0, image.words[4] != 0);
        let count = match Dim::from_u32(image.words[1]).filter(|_| !has_samples) {
            Some(Dim::Dim1D | Dim::DimBuffer) => 1 + u32::from(is_arrayed),
            Some(Dim::Dim2D | Dim::DimRect) => 2 + u32::from(is_arrayed),
            Some(Dim::Dim3D | Dim::DimCube) => 3,
            _ => return unsupported("a storage image of this kind"),
        };
        match self.operand(instruction, 1)? {
            only @ Value::Scalar(_) => Ok(vec![only]),
            vector => (0..count).map(|index| vector.part(index)).collect(),
        }
    }

    fn texel_pointer(&mut self, instruction: &Instruction) -> Step<Value> {
        let pointee = |ty| self.module.defined_as(ty, Op::TypePointer).map_or(0, |it| it.words[1]);
        let (image, cell) = (
            pointee(self.type_id(instruction.words[0])),
            pointee(instruction.ty.unwrap_or_default()),
        );
        let Some(scalar) = self.ty(cell)?.component() else {
            return unsupported("a texel of this type");
        };
        let (coordinates, image) =
            (self.coordinates(image, instruction)?, self.pointer(instruction.words[0])?);
        self.machine.texel(&image, &coordinates, scalar).map(Value::Pointer)
    }

    fn property(&mut self, what: &str, instruction: &Instruction) -> Step<Value> {
        let (image, ty) = (self.pointer(instruction.words[0])?, self.result_type(instruction)?);
        let level = self.values(instruction.rest(1))?;
        self.machine.image_property(what, &image, level.first(), &ty)
    }

    fn fetch(&mut self, instruction: &Instruction) -> Step<Value> {
        // The word between these is the mask of the image operands.
        let operands = self.values(&[&instruction.words[..2], instruction.rest(3)].concat())?;
        let ty = self.result_type(instruction)?;
        self.machine.sample(&operands, &ty)
    }
}
