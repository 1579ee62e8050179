//! The extended instructions: GLSL's built-in functions, and those that mean nothing.

use rspirv::spirv::GlslStd450Op as Function;

use super::binary::Instruction;
use super::reader::Reader;
use crate::front::shader::{Binary, Class, Step, Unary, Value, unsupported};

impl Reader<'_, '_> {
    pub fn extended(&mut self, instruction: &Instruction) -> Step<Value> {
        let (set, number, ids) =
            (self.module.set_of(instruction), instruction.words[1], instruction.rest(2));
        if set.starts_with("NonSemantic.") || set.starts_with("OpenCL.DebugInfo") {
            return Ok(Value::Unknown);
        }
        let Some(function) = Function::from_u32(number).filter(|_| set == "GLSL.std.450") else {
            return unsupported(format!("instruction {number} of `{set}`"));
        };
        let (ty, operands) = (self.result_type(instruction)?, self.values(ids)?);
        if let (Function::Modf | Function::Frexp, &[_, other]) = (function, ids) {
            // These give a second result through a pointer.
            let pointer = self.pointer(other)?;
            self.machine.store(&pointer, &Value::Unknown)?;
            return Ok(Value::Unknown);
        }
        let class = match function {
            Function::UMin
            | Function::UMax
            | Function::UClamp
            | Function::FindUMsb
            | Function::FindILsb => Class::Unsigned,
            Function::SMin
            | Function::SMax
            | Function::SClamp
            | Function::FindSMsb
            | Function::SAbs => Class::Signed,
            _ => ids.first().map_or(Ok(Class::Float), |&id| self.float_class(id))?,
        };
        let machine = &mut *self.machine;
        let value = match (function, &operands[..]) {
            (Function::UMin | Function::SMin | Function::FMin | Function::NMin, [a, b]) => {
                machine.binary(Binary::Min, class, a, b)
            }
            (Function::UMax | Function::SMax | Function::FMax | Function::NMax, [a, b]) => {
                machine.binary(Binary::Max, class, a, b)
            }
            (
                Function::UClamp | Function::SClamp | Function::FClamp | Function::NClamp,
                [a, b, c],
            ) => machine.clamp(class, [a, b, c]),
            (Function::SAbs | Function::FAbs, [a]) => machine.unary(Unary::Abs, class, a),
            (Function::Floor, [a]) => machine.unary(Unary::Floor, class, a),
            (Function::Ceil, [a]) => machine.unary(Unary::Ceil, class, a),
            (Function::Sqrt, [a]) => machine.unary(Unary::Sqrt, class, a),
            (Function::FindILsb, [a]) => machine.unary(Unary::LowestBit, class, a),
            (Function::FindUMsb | Function::FindSMsb, [a]) => {
                machine.unary(Unary::HighestBit, class, a)
            }
            _ => machine.inexact(&format!("{function:?}").to_lowercase(), &operands, &ty),
        }?;
        // A position of a bit may be of another width than the operand.
        let value = match (function, ty.component()) {
            (Function::FindILsb | Function::FindUMsb | Function::FindSMsb, Some(to)) => {
                machine.convert(&value, Class::Signed, to)?
            }
            _ => value,
        };
        machine.conform(&value, &ty)
    }
}
