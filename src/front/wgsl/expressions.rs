//! Expressions. One that reads memory is evaluated where naga's `Emit` statement says.

use naga::{
    BinaryOperator, Expression, Handle, ImageClass, ImageQuery, Literal, RelationalFunction,
    StorageAccess, TypeInner, UnaryOperator,
};

use super::builtins;
use super::reader::Reader;
use super::types::scalar;
use crate::front::shader::{Binary, Class, Pointer, Scalar, Step, Unary, Value, unsupported};

/// As `RayQuery`.
pub(super) fn variant_name(of: &impl std::fmt::Debug) -> String {
    format!("{of:?}").chars().take_while(|it| it.is_alphanumeric()).collect()
}

impl Reader<'_, '_> {
    /// An expression that no statement evaluates is a constant or a name.
    pub fn value(&mut self, expression: Handle<Expression>) -> Step<Value> {
        if let Some(value) = self.frame.as_ref().and_then(|frame| frame.values.get(&expression)) {
            return Ok(value.clone());
        }
        self.machine.count_step()?;
        let value = stacker::maybe_grow(256 << 10, 8 << 20, || self.evaluate(expression));
        self.machine.tolerate(value)
    }

    pub fn pointer(&mut self, expression: Handle<Expression>) -> Step<Pointer> {
        self.value(expression)?.pointer().cloned()
    }

    /// The values of those that are there.
    pub fn present(
        &mut self,
        expressions: impl IntoIterator<Item = Option<Handle<Expression>>>,
    ) -> Step<Vec<Value>> {
        expressions.into_iter().flatten().map(|it| self.value(it)).collect()
    }

    fn global_value(&mut self, expression: Handle<Expression>) -> Step<Value> {
        let frame = self.frame.take();
        let value = self.value(expression);
        self.frame = frame;
        value
    }

    pub fn overridden(&mut self, constant: Handle<naga::Override>) -> Step<Value> {
        match (self.globals.overrides.get(&constant), self.program.module.overrides[constant].init)
        {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(expression)) => self.global_value(expression),
            (None, None) => Ok(Value::Unknown),
        }
    }

    pub fn evaluate(&mut self, handle: Handle<Expression>) -> Step<Value> {
        let (module, frame) = (&self.program.module, self.frame.as_ref());
        let expression =
            &frame.map_or(&module.global_expressions, |it| &it.function.expressions)[handle];
        let named = |value: Option<&Value>| Ok(value.cloned().unwrap_or(Value::Unknown));
        match *expression {
            Expression::Literal(literal) => {
                Ok(self.machine.constant(scalar(literal.scalar()), bits(literal)))
            }
            Expression::Constant(constant) => self.global_value(module.constants[constant].init),
            Expression::Override(constant) => self.overridden(constant),
            Expression::FunctionArgument(index) => {
                named(frame.and_then(|it| it.arguments.get(index as usize)))
            }
            Expression::GlobalVariable(variable) => named(self.globals.variables.get(&variable)),
            Expression::LocalVariable(variable) => {
                named(frame.and_then(|it| it.locals.get(&variable)))
            }
            Expression::ZeroValue(ty) => {
                let ty = self.ty(ty)?;
                self.machine.zero(&ty)
            }
            Expression::Compose { ty, ref components } => {
                let (ty, mut parts) = (self.ty(ty)?, Vec::new());
                for &component in components.iter().filter(|_| ty.is_followed()) {
                    parts.push((self.value(component)?, self.type_of(component)?.leaves));
                }
                self.machine.compose(&ty, parts)
            }
            Expression::Splat { size, value } => {
                Ok(Value::composite(vec![self.value(value)?; size as usize]))
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(vector)?;
                let components = pattern[..size as usize].iter().map(|&it| vector.part(it as u32));
                components.collect::<Step<_>>().map(Value::Composite)
            }
            Expression::Access { base, index } => {
                let index = self.value(index)?;
                self.access(base, &index)
            }
            Expression::AccessIndex { base, index } => match self.value(base)? {
                Value::Pointer(_) => {
                    let index = self.machine.constant(Scalar::U32, index);
                    self.access(base, &index)
                }
                composite => composite.part(index),
            },
            Expression::Load { pointer } => self.load(pointer),
            Expression::ArrayLength(array) => {
                self.pointer(array).and_then(|it| self.machine.length(&it))
            }
            Expression::Unary { op, expr } => {
                let op = if op == UnaryOperator::Negate { Unary::Negate } else { Unary::Not };
                let (operand, class) = (self.value(expr)?, self.class_of(expr));
                self.machine.unary(op, class, &operand)
            }
            Expression::Binary { op, left, right } => self.binary(handle, op, left, right),
            Expression::Select { condition, accept, reject } => {
                let [condition, accept, reject] =
                    [self.value(condition)?, self.value(accept)?, self.value(reject)?];
                self.machine.select(&condition, &accept, &reject)
            }
            Expression::Relational { fun, argument } => {
                let argument = self.value(argument)?;
                match fun {
                    RelationalFunction::All => {
                        self.machine.fold(Binary::And, Class::Bool, &argument)
                    }
                    RelationalFunction::Any => {
                        self.machine.fold(Binary::Or, Class::Bool, &argument)
                    }
                    RelationalFunction::IsNan | RelationalFunction::IsInf => Ok(Value::Unknown),
                }
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let (operands, ty) =
                    (self.present([Some(arg), arg1, arg2, arg3])?, self.type_of(handle)?);
                let class = self.class_of(arg);
                builtins::call(self.machine, fun, class, &operands, &ty)
            }
            Expression::As { expr, target } => {
                let (value, from) = (self.value(expr)?, self.class_of(expr));
                self.machine.convert(&value, from, scalar(target))
            }
            Expression::Bitcast { expr, ty } => {
                let (value, ty) = (self.value(expr)?, self.ty(ty)?);
                self.machine.bitcast(&value, &ty)
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                let (pointer, ty) = (self.pointer(image)?, self.type_of(handle)?);
                let operands =
                    self.present([Some(image), Some(coordinate), array_index, sample, level])?;
                match *self.inner_of(image) {
                    TypeInner::Image { class: ImageClass::Storage { access, .. }, .. }
                        if access != StorageAccess::LOAD =>
                    {
                        self.machine.read_texel(&pointer, &operands[1..])
                    }
                    _ => self.machine.sample(&operands, &ty),
                }
            }
            // No shader writes a sampled texture, so this is no access.
            Expression::ImageSample { .. } => Ok(Value::Unknown),
            Expression::ImageQuery { image, query } => {
                let (what, level) = match query {
                    ImageQuery::Size { level } => ("size", level),
                    ImageQuery::NumLevels => ("levels", None),
                    ImageQuery::NumLayers => ("layers", None),
                    ImageQuery::NumSamples => ("samples", None),
                };
                let (image, level, ty) =
                    (self.pointer(image)?, self.present([level])?, self.type_of(handle)?);
                self.machine.image_property(what, &image, level.first(), &ty)
            }
            _ => unsupported(format!("the expression `{}`", variant_name(expression))),
        }
    }

    fn access(&mut self, base: Handle<Expression>, index: &Value) -> Step<Value> {
        match self.value(base)? {
            Value::Pointer(pointer) => self.machine.index(&pointer, index).map(Value::Pointer),
            composite => self.machine.extract(&composite, index),
        }
    }

    fn binary(
        &mut self,
        whole: Handle<Expression>,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Step<Value> {
        let (a, b, class) = (self.value(left)?, self.value(right)?, self.class_of(left));
        let has_matrix =
            [left, right].iter().any(|&it| matches!(self.inner_of(it), TypeInner::Matrix { .. }));
        let (operation, [a, b]) = match op {
            BinaryOperator::Multiply if has_matrix => {
                let ty = self.type_of(whole)?;
                return self.machine.inexact("a product with a matrix", &[a, b], &ty);
            }
            BinaryOperator::Add => (Binary::Add, [a, b]),
            BinaryOperator::Subtract => (Binary::Subtract, [a, b]),
            BinaryOperator::Multiply => (Binary::Multiply, [a, b]),
            BinaryOperator::Divide => (Binary::Divide, [a, b]),
            BinaryOperator::Modulo => (Binary::Remainder, [a, b]),
            BinaryOperator::Equal | BinaryOperator::NotEqual => (Binary::Equal, [a, b]),
            BinaryOperator::Less => (Binary::Less, [a, b]),
            BinaryOperator::LessEqual => (Binary::AtMost, [a, b]),
            BinaryOperator::Greater => (Binary::Less, [b, a]),
            BinaryOperator::GreaterEqual => (Binary::AtMost, [b, a]),
            BinaryOperator::And | BinaryOperator::LogicalAnd => (Binary::And, [a, b]),
            BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => (Binary::Or, [a, b]),
            BinaryOperator::ExclusiveOr => (Binary::Xor, [a, b]),
            BinaryOperator::ShiftLeft => (Binary::ShiftLeft, [a, b]),
            BinaryOperator::ShiftRight => (Binary::ShiftRight, [a, b]),
        };
        let result = self.machine.binary(operation, class, &a, &b)?;
        if op == BinaryOperator::NotEqual { self.machine.not(&result) } else { Ok(result) }
    }
}

fn bits(literal: Literal) -> i128 {
    match literal {
        Literal::F16(number) => number.to_bits().into(),
        Literal::F32(number) => number.to_bits().into(),
        Literal::F64(number) | Literal::AbstractFloat(number) => number.to_bits().into(),
        Literal::U16(number) => number.into(),
        Literal::I16(number) => number.into(),
        Literal::U32(number) => number.into(),
        Literal::I32(number) => number.into(),
        Literal::U64(number) => number.into(),
        Literal::I64(number) | Literal::AbstractInt(number) => number.into(),
        Literal::Bool(truth) => truth.into(),
    }
}
