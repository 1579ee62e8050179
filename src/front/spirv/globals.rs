//! A module's constants and global variables.

use std::rc::Rc;

use dashu_int::IBig;
use rspirv::spirv::{self, Decoration, Op, SourceLanguage, StorageClass};

use super::binary::{Id, Instruction};
use super::reader::Reader;
use crate::front::shader::{
    Binding, BuiltIn, Coherence, Kind, Pointer, Step, Stop, Type, Value, invalid,
};

impl Reader<'_, '_> {
    /// What we do not model gets an unknown value. To use that as a pointer is `unknown`.
    pub fn declare(&mut self, instruction: &Instruction) -> Step<()> {
        let (Some(op), Some(id)) = (instruction.op, instruction.result) else { return Ok(()) };
        if instruction.ty.is_none() {
            let ty = self.read_type(op, id, instruction)?;
            self.globals.types.insert(id, ty);
            return Ok(());
        }
        let value = match self.global_value(op, id, instruction) {
            Err(Stop::Unsupported(_)) => Value::Unknown,
            other => other?,
        };
        self.globals.values.insert(id, value);
        Ok(())
    }

    fn global_value(&mut self, op: Op, id: Id, instruction: &Instruction) -> Step<Value> {
        let (ty, words) = (self.result_type(instruction)?, &instruction.words[..]);
        let scalar = if let Kind::Scalar(scalar) = ty.kind { Some(scalar) } else { None };
        let number = self.module.decoration(id, None, Decoration::SpecId);
        match (op, scalar, number) {
            (
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse,
                Some(scalar),
                Some(number),
            ) => {
                // Several constants may have one number, and the host then gives them one value.
                if let Some(first) = self.globals.specialisations.get(&number).cloned() {
                    return Ok(self
                        .machine
                        .term(&first, scalar)
                        .map_or(Value::Unknown, Value::Scalar));
                }
                let has_number =
                    |id: &Id| self.module.decoration(*id, None, Decoration::SpecId) == Some(number);
                let namesakes =
                    self.module.globals.iter().filter_map(|it| it.result).filter(has_number);
                let name =
                    namesakes.filter_map(|id| self.module.name(id, None)).find(|it| !it.is_empty());
                let value = self.machine.specialisation(name, number, scalar);
                self.globals.specialisations.insert(number, value.clone());
                Ok(value)
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, Some(scalar), _) => {
                Ok(self.machine.constant(scalar, 1))
            }
            (Op::ConstantFalse | Op::SpecConstantFalse, Some(scalar), _) => {
                Ok(self.machine.constant(scalar, 0))
            }
            (Op::Constant | Op::SpecConstant, Some(scalar), _) => {
                let bits =
                    words.iter().take(2).rev().fold(IBig::ZERO, |high, &word| (high << 32) + word);
                Ok(self.machine.constant(scalar, bits))
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, ..) => self.compose(&ty, words),
            (Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT, ..) => {
                self.replicate(&ty, words[0])
            }
            (Op::ConstantNull, ..) => self.machine.zero(&ty),
            (Op::SpecConstantOp, ..) => {
                let (opcode, words) = (words[0], words[1..].to_vec());
                let inner = Instruction { opcode, op: Op::from_u32(opcode), words, ..*instruction };
                self.compute(&inner)
            }
            (Op::Variable, ..) => self.variable(id, instruction),
            _ => Ok(Value::Unknown),
        }
    }

    /// Any variable, global or in a function.
    pub fn variable(&mut self, id: Id, instruction: &Instruction) -> Step<Value> {
        let Some(pointer) =
            instruction.ty.and_then(|ty| self.module.defined_as(ty, Op::TypePointer))
        else {
            return invalid("a variable's type is not a pointer");
        };
        let (module, ty, block) =
            (self.module, self.ty(pointer.words[1])?, self.innermost(pointer.words[1]));
        let name = match (module.name(id, None), module.decoration(id, None, Decoration::Binding)) {
            (Some(name), _) => name.to_owned(),
            (None, Some(binding)) => format!("binding_{binding}"),
            (None, None) => format!("_{id}"),
        };
        let initialiser = instruction.words.get(1).copied();
        let pointer = match StorageClass::from_u32(instruction.words[0]) {
            Some(StorageClass::Function | StorageClass::Private) => {
                let pointer = self.machine.private_variable(&name, &ty);
                if let Some(first) = initialiser {
                    self.machine.store(&pointer, &self.value(first)?)?;
                }
                pointer
            }
            Some(StorageClass::Workgroup) => {
                let is_zeroed =
                    initialiser.is_some_and(|it| module.defined_as(it, Op::ConstantNull).is_some());
                let binding = self.is_block(block).then_some(Binding::WorkgroupBlocks);
                self.machine.workgroup_variable(&name, &ty, binding, is_zeroed)
            }
            Some(StorageClass::Input) => {
                let Some(which) =
                    module.decoration(id, None, Decoration::BuiltIn).and_then(built_in)
                else {
                    return self
                        .machine
                        .constant_variable(&ty, &Value::Unknown)
                        .map(Value::Pointer);
                };
                let value = self.machine.built_in(which);
                self.machine.constant_variable(&ty, &value)?
            }
            Some(StorageClass::UniformConstant) if matches!(self.ty(block)?.kind, Kind::Handle) => {
                self.machine.handle(&name, &ty, self.binding(id), self.coherence_of_resource(id))
            }
            Some(StorageClass::Uniform) if module.has(block, None, Decoration::BufferBlock) => {
                self.buffer(id, &name, &ty, block)
            }
            Some(StorageClass::StorageBuffer) => self.buffer(id, &name, &ty, block),
            // Only as a buffer do two views of a binding hold the same values.
            Some(StorageClass::Uniform) if self.shares_binding(id) => {
                self.buffer(id, &name, &ty, block)
            }
            Some(
                StorageClass::Uniform | StorageClass::PushConstant | StorageClass::UniformConstant,
            ) => match self.machine.argument_block(&name, &ty, self.binding(id)) {
                Some(pointer) => pointer,
                None => self.buffer(id, &name, &ty, block),
            },
            _ => return Ok(Value::Unknown),
        };
        Ok(Value::Pointer(pointer))
    }

    fn buffer(&mut self, id: Id, name: &str, ty: &Rc<Type>, block: Id) -> Pointer {
        let has_one_member = matches!(&ty.kind, Kind::Struct(members) if members.len() == 1);
        let name = if name.is_empty() && !has_one_member {
            self.module.name(block, None).unwrap_or(name)
        } else {
            name
        };
        self.machine.buffer(name, ty, self.binding(id), self.coherence_of_resource(id))
    }

    fn binding(&self, id: Id) -> Option<Binding> {
        let binding = self.module.decoration(id, None, Decoration::Binding)?;
        let set = self.module.decoration(id, None, Decoration::DescriptorSet).unwrap_or(0);
        Some(Binding::Descriptor { set, binding })
    }

    fn shares_binding(&self, id: Id) -> bool {
        let variables = self.module.globals.iter().filter(|it| it.op == Some(Op::Variable));
        let mut others = variables.filter_map(|it| it.result).filter(|&other| other != id);
        self.binding(id).is_some_and(|own| others.any(|other| self.binding(other) == Some(own)))
    }

    /// HLSL and WGSL promise coherence within a workgroup, and their compilers do not decorate it. A
    /// module that names no language may be from either kind.
    pub fn coherence_of_resource(&self, id: Id) -> Coherence {
        self.coherence(id, None).max(match self.module.language {
            Some(SourceLanguage::GLSL | SourceLanguage::ESSL) => Coherence::Private,
            Some(SourceLanguage::HLSL | SourceLanguage::Slang | SourceLanguage::WGSL) => {
                Coherence::ByLanguage
            }
            _ => Coherence::Doubtful,
        })
    }
}

fn built_in(number: u32) -> Option<BuiltIn> {
    Some(match spirv::BuiltIn::from_u32(number)? {
        spirv::BuiltIn::LocalInvocationId => BuiltIn::LocalId,
        spirv::BuiltIn::LocalInvocationIndex => BuiltIn::LocalIndex,
        spirv::BuiltIn::GlobalInvocationId => BuiltIn::GlobalId,
        spirv::BuiltIn::WorkgroupId => BuiltIn::GroupId,
        spirv::BuiltIn::WorkgroupSize => BuiltIn::GroupSize,
        spirv::BuiltIn::NumWorkgroups => BuiltIn::GroupCount,
        spirv::BuiltIn::SubgroupId => BuiltIn::SubgroupId,
        spirv::BuiltIn::SubgroupLocalInvocationId => BuiltIn::SubgroupLane,
        spirv::BuiltIn::SubgroupSize => BuiltIn::SubgroupSize,
        spirv::BuiltIn::NumSubgroups => BuiltIn::SubgroupCount,
        _ => return None,
    })
}
