//! The instructions that only compute a value.

use std::rc::Rc;

use rspirv::spirv::Op;

use super::binary::{Id, Instruction};
use super::reader::Reader;
use crate::front::shader::{Binary, Class, Kind, Step, Type, Unary, Value, invalid, unsupported};

/// The number that `OpVectorShuffle` has for a component that may be anything.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

/// A comparison, in terms of the three that the machine has.
struct Comparison {
    op: Binary,
    /// `None` for floats, whose type says which format they have.
    class: Option<Class>,
    is_swapped: bool,
    is_negated: bool,
}

impl Reader<'_, '_> {
    pub fn compute(&mut self, instruction: &Instruction) -> Step<Value> {
        let unknown = || unsupported(format!("`{}`", instruction.name()));
        let (Some(op), Some(_)) = (instruction.op, instruction.ty) else { return unknown() };
        let (ty, words) = (self.result_type(instruction)?, &instruction.words[..]);
        let value = match op {
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => {
                return self.operand(instruction, 0);
            }
            Op::CompositeExtract => {
                let whole = self.operand(instruction, 0)?;
                words[1..].iter().try_fold(whole, |value, &index| value.part(index))?
            }
            Op::CompositeInsert => {
                self.operand(instruction, 1)?.with(&words[2..], &self.operand(instruction, 0)?)?
            }
            Op::CompositeConstruct => self.compose(&ty, words)?,
            Op::CompositeConstructReplicateEXT => self.replicate(&ty, instruction.word(0)?)?,
            Op::VectorShuffle => self.shuffle(instruction)?,
            Op::CooperativeMatrixLengthKHR => {
                self.machine.inexact("the length of a cooperative matrix", &[], &ty)?
            }
            Op::ReadClockKHR => Value::Unknown,
            _ if is_inexact(op) => {
                // The last word of a dot product of integers may be a literal.
                let count = match op {
                    Op::SDot | Op::UDot | Op::SUDot => 2,
                    Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => 3,
                    _ => words.len(),
                };
                let operands = self.values(&words[..count.min(words.len())])?;
                self.machine.inexact(&instruction.name(), &operands, &ty)?
            }
            _ => match self.on_values(op, words, &ty) {
                Ok(Some(value)) => value,
                Ok(None) => return unknown(),
                Err(stop) => return Err(stop),
            },
        };
        self.machine.conform(&value, &ty)
    }

    pub fn compose(&mut self, ty: &Rc<Type>, parts: &[Id]) -> Step<Value> {
        let mut values = Vec::new();
        for &part in parts {
            values.push((self.value(part)?, self.ty(self.type_id(part))?.leaves));
        }
        self.machine.compose(ty, values)
    }

    pub fn replicate(&mut self, ty: &Rc<Type>, part: Id) -> Step<Value> {
        if !ty.is_followed() {
            return Ok(Value::Unknown);
        }
        self.compose(ty, &vec![part; ty.parts().count()])
    }

    fn shuffle(&mut self, instruction: &Instruction) -> Step<Value> {
        let (first, second) = (self.operand(instruction, 0)?, self.operand(instruction, 1)?);
        let count = self.ty(self.type_id(instruction.words[0]))?.leaves as u32;
        let component = |&index: &u32| match index {
            UNDEFINED_COMPONENT => Ok(Value::Unknown),
            _ if index < count => first.part(index),
            _ => second.part(index - count),
        };
        instruction.rest(2).iter().map(component).collect::<Step<_>>().map(Value::Composite)
    }

    /// The class of floats that a value has.
    pub fn float_class(&self, value: Id) -> Step<Class> {
        Ok(self
            .component(value)?
            .map(|it| it.class)
            .filter(|it| it.is_float())
            .unwrap_or(Class::Float))
    }

    /// The instructions whose operands are all values. `None` for one that we do not know.
    fn on_values(&mut self, op: Op, ids: &[Id], ty: &Rc<Type>) -> Step<Option<Value>> {
        let Ok(operands) = self.values(ids) else {
            // What we do not know may well have literals among its operands.
            let is_known = binary(op).is_some() || unary(op).is_some() || comparison(op).is_some();
            return if is_known { self.values(ids).map(|_| None) } else { Ok(None) };
        };
        let float = ids.first().map_or(Ok(Class::Float), |&id| self.float_class(id))?;
        let machine = &mut *self.machine;
        Ok(Some(match (op, &operands[..]) {
            (_, [a, b]) if let Some((op, class)) = binary(op) => {
                machine.binary(op, class.unwrap_or(float), a, b)?
            }
            (_, [a]) if let Some((op, class)) = unary(op) => {
                let result = machine.unary(op, class.unwrap_or(float), a)?;
                match ty.component().filter(|_| op == Unary::CountOnes) {
                    Some(to) => machine.convert(&result, Class::Unsigned, to)?,
                    None => result,
                }
            }
            (_, [a, b])
                if let Some(Comparison { op, class, is_swapped, is_negated }) = comparison(op) =>
            {
                let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                let holds = machine.binary(op, class.unwrap_or(float), a, b)?;
                if is_negated { machine.not(&holds)? } else { holds }
            }
            (Op::FOrdNotEqual | Op::FUnordEqual, [a, b]) => {
                let (below, above) = (
                    machine.binary(Binary::Less, float, a, b)?,
                    machine.binary(Binary::Less, float, b, a)?,
                );
                let differs = machine.binary(Binary::Or, Class::Bool, &below, &above)?;
                if op == Op::FUnordEqual { machine.not(&differs)? } else { differs }
            }
            (Op::IsNan, [a]) => {
                let is_number = machine.binary(Binary::Equal, float, a, a)?;
                machine.not(&is_number)?
            }
            (_, [a]) if let Some((from, to)) = conversion(op, float) => match ty.component() {
                Some(mut result) => {
                    result.class = to.unwrap_or(result.class);
                    machine.convert(a, from, result)?
                }
                None => Value::Unknown,
            },
            (Op::Bitcast | Op::ConvertUToPtr | Op::ConvertPtrToU, [a]) => machine.bitcast(a, ty)?,
            (Op::Select, [condition, a, b]) => machine.select(condition, a, b)?,
            (Op::Any, [a]) => machine.fold(Binary::Or, Class::Bool, a)?,
            (Op::All, [a]) => machine.fold(Binary::And, Class::Bool, a)?,
            (Op::VectorExtractDynamic, [vector, index]) => machine.extract(vector, index)?,
            (Op::VectorInsertDynamic, [vector, new, index]) => {
                machine.insert(vector, index, new)?
            }
            (Op::BitFieldUExtract, [a, b, c]) => {
                machine.extract_bits(Class::Unsigned, [a, b, c])?
            }
            (Op::BitFieldSExtract, [a, b, c]) => machine.extract_bits(Class::Signed, [a, b, c])?,
            (Op::BitFieldInsert, [a, b, c, d]) => machine.insert_bits([a, b, c, d])?,
            (Op::UMulExtended | Op::SMulExtended, [a, b]) => {
                let class = if op == Op::SMulExtended { Class::Signed } else { Class::Unsigned };
                let low = machine.binary(Binary::Multiply, class, a, b)?;
                Value::composite([low, machine.binary(Binary::MultiplyHigh, class, a, b)?])
            }
            (Op::IAddCarry | Op::ISubBorrow, [a, b]) => {
                let is_sum = op == Op::IAddCarry;
                let result = machine.binary(
                    if is_sum { Binary::Add } else { Binary::Subtract },
                    Class::Unsigned,
                    a,
                    b,
                )?;
                let (lesser, greater) = if is_sum { (&result, a) } else { (a, b) };
                let has_wrapped = machine.binary(Binary::Less, Class::Unsigned, lesser, greater)?;
                let Kind::Struct(members) = &ty.kind else {
                    return invalid("a carry needs a structure");
                };
                let Some(scalar) = members.first().and_then(|it| it.ty.component()) else {
                    return Ok(None);
                };
                Value::composite([result, machine.convert(&has_wrapped, Class::Bool, scalar)?])
            }
            _ => return Ok(None),
        }))
    }
}

/// A class of `None` is that of the operands, which are floats.
fn binary(op: Op) -> Option<(Binary, Option<Class>)> {
    let (unsigned, signed, boolean) =
        (Some(Class::Unsigned), Some(Class::Signed), Some(Class::Bool));
    Some(match op {
        Op::IAdd => (Binary::Add, unsigned),
        Op::ISub => (Binary::Subtract, unsigned),
        Op::IMul => (Binary::Multiply, unsigned),
        Op::UDiv => (Binary::Divide, unsigned),
        Op::SDiv => (Binary::Divide, signed),
        Op::UMod => (Binary::Remainder, unsigned),
        Op::SRem | Op::SMod => (Binary::Remainder, signed),
        Op::ShiftLeftLogical => (Binary::ShiftLeft, unsigned),
        Op::ShiftRightLogical => (Binary::ShiftRight, unsigned),
        Op::ShiftRightArithmetic => (Binary::ShiftRight, signed),
        Op::BitwiseAnd => (Binary::And, unsigned),
        Op::BitwiseOr => (Binary::Or, unsigned),
        Op::BitwiseXor => (Binary::Xor, unsigned),
        Op::LogicalAnd => (Binary::And, boolean),
        Op::LogicalOr => (Binary::Or, boolean),
        Op::FAdd => (Binary::Add, None),
        Op::FSub => (Binary::Subtract, None),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => (Binary::Multiply, None),
        Op::FDiv => (Binary::Divide, None),
        Op::FRem => (Binary::Remainder, None),
        _ => return None,
    })
}

fn unary(op: Op) -> Option<(Unary, Option<Class>)> {
    Some(match op {
        Op::SNegate => (Unary::Negate, Some(Class::Signed)),
        Op::FNegate => (Unary::Negate, None),
        Op::Not => (Unary::Not, Some(Class::Unsigned)),
        Op::LogicalNot => (Unary::Not, Some(Class::Bool)),
        Op::BitCount => (Unary::CountOnes, Some(Class::Unsigned)),
        Op::BitReverse => (Unary::ReverseBits, Some(Class::Unsigned)),
        _ => return None,
    })
}

/// A comparison that is true of a NaN is the negation of one that is false of it.
fn comparison(op: Op) -> Option<Comparison> {
    let class = match op {
        Op::LogicalEqual | Op::LogicalNotEqual => Some(Class::Bool),
        Op::SLessThan | Op::SLessThanEqual | Op::SGreaterThan | Op::SGreaterThanEqual => {
            Some(Class::Signed)
        }
        Op::ULessThan | Op::ULessThanEqual | Op::UGreaterThan | Op::UGreaterThanEqual => {
            Some(Class::Unsigned)
        }
        Op::IEqual | Op::INotEqual => Some(Class::Unsigned),
        _ => None,
    };
    let plain = |op| Comparison { op, class, is_swapped: false, is_negated: false };
    let swapped = |op| Comparison { is_swapped: true, ..plain(op) };
    let not = |comparison| Comparison { is_negated: true, ..comparison };
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::FOrdEqual => plain(Binary::Equal),
        Op::INotEqual | Op::LogicalNotEqual | Op::FUnordNotEqual => not(plain(Binary::Equal)),
        Op::ULessThan | Op::SLessThan | Op::FOrdLessThan => plain(Binary::Less),
        Op::ULessThanEqual | Op::SLessThanEqual | Op::FOrdLessThanEqual => plain(Binary::AtMost),
        Op::UGreaterThan | Op::SGreaterThan | Op::FOrdGreaterThan => swapped(Binary::Less),
        Op::UGreaterThanEqual | Op::SGreaterThanEqual | Op::FOrdGreaterThanEqual => {
            swapped(Binary::AtMost)
        }
        Op::FUnordLessThan => not(swapped(Binary::AtMost)),
        Op::FUnordLessThanEqual => not(swapped(Binary::Less)),
        Op::FUnordGreaterThan => not(plain(Binary::AtMost)),
        Op::FUnordGreaterThanEqual => not(plain(Binary::Less)),
        _ => return None,
    })
}

/// The classes of the operand and of the result. The opcode decides them, and not the types.
fn conversion(op: Op, float: Class) -> Option<(Class, Option<Class>)> {
    Some(match op {
        Op::UConvert | Op::ConvertUToF => (Class::Unsigned, None),
        Op::SConvert | Op::ConvertSToF => (Class::Signed, None),
        Op::ConvertFToU => (float, Some(Class::Unsigned)),
        Op::ConvertFToS => (float, Some(Class::Signed)),
        Op::FConvert => (float, None),
        _ => return None,
    })
}

fn is_inexact(op: Op) -> bool {
    matches!(
        op,
        Op::Dot
            | Op::OuterProduct
            | Op::Transpose
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix
            | Op::QuantizeToF16
            | Op::IsInf
            | Op::FMod
            | Op::FmaKHR
            | Op::SDot
            | Op::UDot
            | Op::SUDot
            | Op::SDotAccSat
            | Op::UDotAccSat
            | Op::SUDotAccSat
    )
}
