//! WGSL's numeric built-in functions. They are all pure, so one that is not computed is some function.

use naga::MathFunction as Function;

use crate::front::shader::{Binary, Class, Machine, Step, Type, Unary, Value};

/// `class` is that of the first operand.
pub(super) fn call(
    machine: &mut Machine,
    function: Function,
    class: Class,
    operands: &[Value],
    result: &Type,
) -> Step<Value> {
    match (function, operands) {
        (Function::Min, [a, b]) => machine.binary(Binary::Min, class, a, b),
        (Function::Max, [a, b]) => machine.binary(Binary::Max, class, a, b),
        (Function::Clamp, [a, b, c]) => machine.clamp(class, [a, b, c]),
        (Function::ExtractBits, [a, b, c]) => machine.extract_bits(class, [a, b, c]),
        (Function::InsertBits, [a, b, c, d]) => machine.insert_bits([a, b, c, d]),
        (Function::Dot, [a, b]) if class.is_integer() => {
            let products = machine.binary(Binary::Multiply, class, a, b)?;
            machine.fold(Binary::Add, class, &products)
        }
        (_, [a]) if let Some(op) = unary(function) => machine.unary(op, class, a),
        _ => machine.inexact(&format!("{function:?}").to_lowercase(), operands, result),
    }
}

fn unary(function: Function) -> Option<Unary> {
    Some(match function {
        Function::Abs => Unary::Abs,
        Function::Floor => Unary::Floor,
        Function::Ceil => Unary::Ceil,
        Function::Sqrt => Unary::Sqrt,
        Function::CountOneBits => Unary::CountOnes,
        Function::ReverseBits => Unary::ReverseBits,
        Function::FirstTrailingBit => Unary::LowestBit,
        Function::FirstLeadingBit => Unary::HighestBit,
        Function::CountLeadingZeros => Unary::LeadingZeros,
        Function::CountTrailingZeros => Unary::TrailingZeros,
        _ => return None,
    })
}
