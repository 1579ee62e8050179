//! Arithmetic, comparisons and conversions. Each works on scalars, or on each component.
//!
//! Integers wrap. Where SPIR-V leaves a result undefined, it is an unknown function of the operands.
//! A proof knows nothing of an operation on floats but that it is a function, and a run computes the
//! correctly rounded result, which every device may give.

use super::value::{lane_of, mistyped};
use super::{Class, Kind, Machine, Scalar, Step, Type, Value};
use crate::ir::{FloatOp, Op, Role, Sort, Term, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// In WGSL it has the sign of the dividend. In Vulkan neither operand may be negative.
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    /// These three are false of a NaN.
    Equal,
    Less,
    AtMost,
    Min,
    Max,
    /// The upper half of the whole product.
    MultiplyHigh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front) enum Unary {
    Negate,
    Not,
    Abs,
    Floor,
    Ceil,
    Sqrt,
    CountOnes,
    ReverseBits,
    /// The position of a set bit, or all ones. Of a negative number, `HighestBit` finds a clear one.
    LowestBit,
    HighestBit,
    LeadingZeros,
    TrailingZeros,
}

impl Machine<'_> {
    /// Applies an operation to each component. A scalar stands for each component of a vector.
    pub(super) fn map<const N: usize>(
        &mut self,
        operands: [&Value; N],
        operation: &impl Fn(&mut Self, [Term; N]) -> Step<Term>,
    ) -> Step<Value> {
        let (mut terms, mut count) = (Vec::new(), None);
        for operand in operands {
            match operand {
                Value::Scalar(term) => terms.push(*term),
                Value::Composite(parts) if count.is_none_or(|it| it == parts.len()) => {
                    count = Some(parts.len())
                }
                Value::Unknown => return Ok(Value::Unknown),
                _ => return mistyped(),
            }
        }
        if let Ok(terms) = terms.try_into() {
            return operation(self, terms).map(Value::Scalar);
        }
        let mut results = Vec::new();
        for index in 0..count.unwrap_or(0) as u32 {
            let lanes = operands.iter().map(|it| lane_of(it, index)).collect::<Step<Vec<_>>>()?;
            results.push(self.map(std::array::from_fn(|at| &lanes[at]), operation)?);
        }
        Ok(Value::composite(results))
    }

    /// The number of bits of an operand, which must be of this class.
    pub(super) fn width(&self, term: Term, class: Class) -> Step<u32> {
        let sort = self.ir.terms.sort(term);
        if (sort == Sort::Bool) == (class == Class::Bool) { Ok(sort.width()) } else { mistyped() }
    }

    pub fn binary(&mut self, op: Binary, class: Class, a: &Value, b: &Value) -> Step<Value> {
        self.map([a, b], &|machine, [a, b]| {
            let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight);
            if machine.width(a, class)? != machine.width(b, class)?
                && !(is_shift && class.is_integer())
            {
                return mistyped();
            }
            match class {
                Class::Bool => machine.on_booleans(op, a, b),
                Class::Signed | Class::Unsigned => {
                    Ok(machine.on_integers(op, class == Class::Signed, a, b))
                }
                Class::Float | Class::OtherFloat(_) => Ok(machine.on_floats(op, class, a, b)),
            }
        })
    }

    pub fn not(&mut self, value: &Value) -> Step<Value> {
        self.unary(Unary::Not, Class::Bool, value)
    }

    pub fn clamp(&mut self, class: Class, [value, low, high]: [&Value; 3]) -> Step<Value> {
        let raised = self.binary(Binary::Max, class, value, low)?;
        let clamped = self.binary(Binary::Min, class, &raised, high)?;
        if self.rules.is_arithmetic_total || !class.is_integer() {
            return Ok(clamped);
        }
        let is_empty = self.binary(Binary::Less, class, high, low)?;
        let undefined = self.map([value, low, high], &|machine, operands| {
            let sort = machine.ir.terms.sort(operands[0]);
            Ok(machine.apply("a clamp to an empty range", Role::Inexact, &operands, sort))
        })?;
        self.select(&is_empty, &undefined, &clamped)
    }

    /// An integer of relaxed precision, as GLSL's `mediump` is. Only 16 of its bits need be kept.
    pub fn relax(&mut self, class: Class, value: &Value) -> Step<Value> {
        self.map([value], &|machine, [exact]| {
            let (width, terms) = (machine.width(exact, class)?, &mut machine.ir.terms);
            let narrow = terms.resize_unsigned(exact, 16);
            let kept = terms.resize(narrow, width, class == Class::Signed);
            let fits = terms.eq(kept, exact);
            let cut = machine.apply_new(
                "a `mediump` number past 16 bits",
                Role::Inexact,
                &[exact],
                Sort::Bv(width),
            );
            Ok(machine.ir.terms.ite(fits, exact, cut))
        })
    }

    /// Combines the components of a vector. A scalar is its own result.
    pub fn fold(&mut self, op: Binary, class: Class, vector: &Value) -> Step<Value> {
        let Value::Composite(parts) = vector else { return Ok(vector.clone()) };
        let rest = parts.get(1..).unwrap_or_default();
        rest.iter().try_fold(vector.part(0)?, |so_far, part| self.binary(op, class, &so_far, part))
    }

    fn on_booleans(&mut self, op: Binary, a: Term, b: Term) -> Step<Term> {
        match op {
            Binary::And => Ok(self.ir.terms.and(a, b)),
            Binary::Or => Ok(self.ir.terms.or(a, b)),
            Binary::Equal => Ok(self.ir.terms.eq(a, b)),
            _ => mistyped(),
        }
    }

    fn on_integers(&mut self, op: Binary, is_signed: bool, a: Term, b: Term) -> Term {
        let (terms, less) = (&mut self.ir.terms, if is_signed { Op::SignedLess } else { Op::Less });
        match op {
            Binary::Add => terms.binary(Op::Add, a, b),
            Binary::Subtract => terms.binary(Op::Sub, a, b),
            Binary::Multiply => terms.binary(Op::Mul, a, b),
            Binary::And => terms.binary(Op::BitAnd, a, b),
            Binary::Or => terms.binary(Op::BitOr, a, b),
            Binary::Xor => terms.binary(Op::BitXor, a, b),
            Binary::Equal => terms.eq(a, b),
            Binary::Less => terms.binary(less, a, b),
            Binary::AtMost => terms.at_most(less, a, b),
            Binary::Min | Binary::Max => {
                let is_less = terms.binary(less, a, b);
                if op == Binary::Min { terms.ite(is_less, a, b) } else { terms.ite(is_less, b, a) }
            }
            Binary::MultiplyHigh => {
                let width = terms.sort(a).width();
                let [a, b] = [a, b].map(|it| terms.resize(it, 2 * width, is_signed));
                let product = terms.binary(Op::Mul, a, b);
                terms.extract(product, width, width)
            }
            Binary::Divide | Binary::Remainder => self.divide(op, is_signed, a, b),
            Binary::ShiftLeft => self.shift(Op::Shl, a, b),
            Binary::ShiftRight => self.shift(if is_signed { Op::SignedShr } else { Op::Shr }, a, b),
        }
    }

    /// The least signed number divided by -1 gives itself with no remainder, as WGSL says.
    fn divide(&mut self, op: Binary, is_signed: bool, a: Term, b: Term) -> Term {
        let (sort, terms, is_total) =
            (self.ir.terms.sort(a), &mut self.ir.terms, self.rules.is_arithmetic_total);
        let zero = terms.constant(sort, 0);
        let mut is_special = terms.eq(b, zero);
        let exact = match (op, is_signed) {
            (Binary::Divide, true) => Op::SignedDiv,
            (Binary::Divide, false) => Op::Div,
            (_, true) if is_total => Op::SignedRem,
            (_, true) => {
                let negative = [a, b].map(|it| terms.binary(Op::SignedLess, it, zero));
                is_special = terms.any([is_special, negative[0], negative[1]]);
                Op::Rem
            }
            (_, false) => Op::Rem,
        };
        let result = terms.binary(exact, a, b);
        let otherwise = match op {
            _ if terms.is(is_special, 0) => return result,
            Binary::Divide if is_total => a,
            _ if is_total => zero,
            Binary::Divide => self.apply("a division by zero", Role::Inexact, &[a], sort),
            _ if is_signed => self.apply(
                "a remainder by zero or of a negative number",
                Role::Inexact,
                &[a, b],
                sort,
            ),
            _ => self.apply("the remainder of a division by zero", Role::Inexact, &[a], sort),
        };
        self.ir.terms.ite(is_special, otherwise, result)
    }

    fn shift(&mut self, op: Op, a: Term, amount: Term) -> Term {
        let (sort, terms) = (self.ir.terms.sort(a), &mut self.ir.terms);
        let narrowed = terms.resize_unsigned(amount, sort.width());
        let limit = terms.constant(terms.sort(amount), sort.width());
        let (is_valid, result) = (terms.less(amount, limit), terms.binary(op, a, narrowed));
        let otherwise = if terms.is(is_valid, 1) {
            return result;
        } else if self.rules.is_arithmetic_total {
            let reduced = terms.remainder(narrowed, sort.width());
            terms.binary(op, a, reduced)
        } else {
            let name = if op == Op::Shl {
                "a left shift"
            } else if op == Op::Shr {
                "a right shift"
            } else {
                "a signed right shift"
            };
            self.apply(&format!("{name} by too many bits"), Role::Inexact, &[a, amount], sort)
        };
        self.ir.terms.ite(is_valid, result, otherwise)
    }

    fn on_floats(&mut self, op: Binary, class: Class, a: Term, b: Term) -> Term {
        let sort = self.ir.terms.sort(a);
        let format = Scalar { class, bits: sort.width() };
        let (op, result) = match op {
            Binary::Add => (FloatOp::Add, sort),
            Binary::Subtract => (FloatOp::Sub, sort),
            Binary::Multiply => (FloatOp::Mul, sort),
            Binary::Divide => (FloatOp::Div, sort),
            Binary::Min => (FloatOp::Min, sort),
            Binary::Max => (FloatOp::Max, sort),
            Binary::Equal => (FloatOp::Equal, Sort::Bool),
            Binary::Less => (FloatOp::Less, Sort::Bool),
            Binary::AtMost => {
                let cases = [Binary::Less, Binary::Equal].map(|op| self.on_floats(op, class, a, b));
                return self.ir.terms.any(cases);
            }
            _ => {
                return self.apply(
                    &format!("{}.{op:?}", name_of(format)),
                    Role::Inexact,
                    &[a, b],
                    sort,
                );
            }
        };
        self.float(op, [format; 2], &[a, b], result)
    }

    /// `formats` are those of the operands and of the result.
    fn float(
        &mut self,
        op: FloatOp,
        formats: [Scalar; 2],
        operands: &[Term],
        result: Sort,
    ) -> Term {
        let is_computable =
            |it: &Scalar| !it.class.is_float() || (it.class == Class::Float && it.bits >= 32);
        let role = if formats.iter().all(is_computable) { Role::Float(op) } else { Role::Inexact };
        let mut names =
            formats.into_iter().filter(|it| it.class.is_float()).map(name_of).collect::<Vec<_>>();
        names.dedup();
        let name = format!("{}.{op:?}", names.join(".")).to_lowercase();
        match op {
            // A compiler may fuse a sum with a product, and may decide otherwise at each place.
            FloatOp::Add | FloatOp::Sub => self.apply_new(&name, role, operands, result),
            _ => self.apply(&name, role, operands, result),
        }
    }

    pub fn unary(&mut self, op: Unary, class: Class, value: &Value) -> Step<Value> {
        self.map([value], &|machine, [a]| {
            let format = Scalar { class, bits: machine.width(a, class)? };
            let (sort, terms) = (format.sort(), &mut machine.ir.terms);
            let on_float = match (op, class) {
                (Unary::Not, Class::Bool) => return Ok(terms.not(a)),
                (_, Class::Bool) => return mistyped(),
                (_, Class::Signed | Class::Unsigned) => return machine.on_bits(op, class, a),
                (Unary::Negate, _) => {
                    let sign = terms.constant(sort, eval::pow2(format.bits - 1));
                    return Ok(machine.float(FloatOp::Sub, [format; 2], &[sign, a], sort));
                }
                (Unary::Abs, _) => FloatOp::Abs,
                (Unary::Floor, _) => FloatOp::Floor,
                (Unary::Ceil, _) => FloatOp::Ceil,
                (Unary::Sqrt, _) => FloatOp::Sqrt,
                _ => return mistyped(),
            };
            Ok(machine.float(on_float, [format; 2], &[a], sort))
        })
    }

    /// Keeps the number, as far as the new type allows.
    pub fn convert(&mut self, value: &Value, from: Class, to: Scalar) -> Step<Value> {
        self.map([value], &|machine, [a]| {
            let from = Scalar { class: from, bits: machine.width(a, from)? };
            let (sort, terms) = (to.sort(), &mut machine.ir.terms);
            let op = match (from.class, to.class) {
                (Class::Bool, Class::Bool) => return Ok(a),
                (Class::Bool, _) => {
                    let [one, zero] = [1, 0].map(|it| terms.constant(Sort::Bv(32), it));
                    let number = Value::Scalar(terms.ite(a, one, zero));
                    let converted = machine.convert(&number, Class::Unsigned, to)?;
                    return machine.term(&converted, to);
                }
                (_, Class::Bool) => {
                    let zero = machine.constant(from, 0);
                    let is_zero =
                        machine.binary(Binary::Equal, from.class, &Value::Scalar(a), &zero)?;
                    let is_zero = machine.term(&is_zero, to)?;
                    return Ok(machine.ir.terms.not(is_zero));
                }
                (Class::Signed | Class::Unsigned, Class::Signed | Class::Unsigned) => {
                    return Ok(terms.resize(a, to.bits, from.class == Class::Signed));
                }
                _ if from == to => return Ok(a),
                (Class::Signed, _) => FloatOp::FromSigned,
                (Class::Unsigned, _) => FloatOp::FromUnsigned,
                (_, Class::Signed) => FloatOp::ToSigned,
                (_, Class::Unsigned) => FloatOp::ToUnsigned,
                _ => FloatOp::Resize,
            };
            Ok(machine.float(op, [from, to], &[a], sort))
        })
    }

    /// The result of a pure operation that we do not compute, such as `sin`.
    pub fn inexact(&mut self, name: &str, operands: &[Value], result: &Type) -> Step<Value> {
        let scalars = operands.iter().map(Value::scalars).collect::<Option<Vec<_>>>();
        let Some(scalars) =
            scalars.map(|it| it.concat()).filter(|it| it.len() <= MAX_INEXACT_OPERANDS)
        else {
            return Ok(Value::Unknown);
        };
        let (is_scalar, mut position) = (matches!(result.kind, Kind::Scalar(_)), 0..);
        Value::build(result, &mut |scalar| {
            let part = position.next().filter(|_| !is_scalar).map(|it| format!("[{it}]"));
            let name = format!("{name}{}", part.unwrap_or_default());
            Ok(self.apply_new(&name, Role::Inexact, &scalars, scalar.sort()))
        })
    }
}

/// With more, it is not worth knowing that a result is a function of them.
const MAX_INEXACT_OPERANDS: usize = 32;

fn name_of(format: Scalar) -> String {
    match format.class {
        Class::OtherFloat(encoding) => format!("f{}e{encoding}", format.bits),
        _ => format!("f{}", format.bits),
    }
}
