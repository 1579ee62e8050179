//! Evaluates operands, and the instructions that only compute: addresses, arithmetic, comparisons,
//! casts, and the parts of vectors and aggregates.

use smallvec::smallvec;

use super::arithmetic::{self, Overflow};
use super::emitter::{Emitter, Havoc};
use super::globals;
use super::points_to::PointsTo;
use super::stop::{Step, malformed, unsupported};
use super::value::{Pointer, Scalar, Target, Value, count_leaves, leaves, of_pointer, sort_of};
use crate::front::llvm::parse::{
    self as llvm, CastOp, Operand, Operation, Predicate, Register, Type,
};
use crate::ir::{Id, Sort, Table, Term};

/// The value of each register of a function that has one yet.
pub(super) type Registers = Table<Register, Option<Value>>;

/// It borrows only what it needs, so it can touch neither memory nor the flow.
pub(super) struct Evaluator<'a, 'm, 't> {
    pub ir: &'a mut Emitter<'m, 't>,
    pub points_to: &'a mut PointsTo<'m, 't>,
    pub registers: &'a Registers,
}

impl<'m> Evaluator<'_, 'm, '_> {
    /// A value with as many scalars as the operand's type has, each of its type.
    pub fn operand(&mut self, operand: &Operand<'m>) -> Step<Value> {
        self.value(&operand.value, &operand.ty)
    }

    /// An operand that is one integer or float.
    pub fn term(&mut self, operand: &Operand<'m>) -> Step<Term> {
        match self.operand(operand)?[..] {
            [Scalar::Bits(term)] => Ok(term),
            _ => Err(malformed()),
        }
    }

    pub fn pointer(&mut self, operand: &Operand<'m>) -> Step<Pointer> {
        let value = self.operand(operand)?;
        self.points_to.single_pointer(self.ir, &value)
    }

    pub fn value(&mut self, value: &llvm::Value<'m>, ty: &Type) -> Step<Value> {
        let scalars: Value = match value {
            llvm::Value::Register(register) => match self.register(*register) {
                Some(held) if held.len() as u64 == count_leaves(ty) => held.clone(),
                // What should have defined it is unsupported.
                _ => return self.points_to.arbitrary(self.ir, ty, Havoc::Guess),
            },
            llvm::Value::Global(symbol) => {
                let memories = &mut self.points_to.memories;
                let memory = globals::memory(memories, &mut self.ir.locations, symbol)?;
                of_pointer(Pointer::to(self.ir, Target::Memory(memory)))
            }
            llvm::Value::Bits(bits) => smallvec![self.literal(ty, *bits)],
            llvm::Value::Zero => leaves(ty)?.iter().map(|leaf| self.literal(leaf.ty, 0)).collect(),
            llvm::Value::Undefined => self.undefined(ty)?,
            llvm::Value::Bytes(bytes) => {
                bytes.iter().map(|&byte| self.literal(&Type::Int(8), byte.into())).collect()
            }
            llvm::Value::Aggregate(elements) => {
                let mut scalars = Value::new();
                for element in elements {
                    scalars.extend(self.operand(element)?);
                }
                scalars
            }
            llvm::Value::Expression(operation) => self.evaluate(operation)?,
            llvm::Value::Node(_) | llvm::Value::Assembly { .. } => Value::new(),
        };
        let leaves = leaves(ty)?;
        if scalars.len() != leaves.len() {
            return Err(malformed());
        }
        let typed = scalars.into_iter().zip(leaves);
        Ok(typed.map(|(scalar, leaf)| self.points_to.coerce(self.ir, scalar, leaf.ty)).collect())
    }

    fn register(&self, register: Register) -> Option<&Value> {
        if register.index() < self.registers.len() {
            self.registers[register].as_ref()
        } else {
            None
        }
    }

    fn literal(&mut self, ty: &Type, bits: i128) -> Scalar {
        let bits = if ty.bits() == 1 { bits & 1 } else { bits };
        let term = self.ir.terms.constant(sort_of(ty), bits);
        self.points_to.coerce(self.ir, Scalar::Bits(term), ty)
    }

    fn undefined(&mut self, ty: &Type) -> Step<Value> {
        self.points_to.arbitrary(self.ir, ty, Havoc::Any)
    }

    fn bits(&mut self, scalar: &Scalar, sort: Sort) -> Term {
        self.points_to.bits(self.ir, scalar, sort)
    }

    pub fn evaluate(&mut self, operation: &Operation<'m>) -> Step<Value> {
        match operation {
            Operation::Address { element, base, indices } => {
                self.element_address(element, base, indices).map(of_pointer)
            }
            Operation::Binary { op, no_signed_wrap, left, right } => {
                let overflow = if *no_signed_wrap { Overflow::Undefined } else { Overflow::Wraps };
                let ty = left.ty.lane();
                self.lanewise(left, right, |this, a, b| {
                    let operands = [a, b].map(|scalar| this.bits(scalar, sort_of(ty)));
                    arithmetic::binary(this.ir, this.points_to, *op, overflow, ty, operands)
                })
            }
            Operation::Negate(value) => self.lanewise(value, value, |this, a, _| {
                let ty = value.ty.lane();
                let a = this.bits(a, sort_of(ty));
                arithmetic::negate(this.ir, ty, a)
            }),
            Operation::Compare { predicate, left, right } => {
                let ty = left.ty.lane();
                self.lanewise(left, right, |this, a, b| this.compare(*predicate, ty, a, b))
            }
            Operation::Cast { op, value, to } => self.cast(*op, value, to),
            Operation::Select { condition, then, otherwise } => {
                self.select(condition, then, otherwise)
            }
            Operation::Unknown(text) => {
                let without_metadata = text.split(", !").next().unwrap_or("");
                unsupported(format!("the instruction `{without_metadata}`"))
            }
            other => self.rearrange(other),
        }
    }

    fn lanewise(
        &mut self,
        left: &Operand<'m>,
        right: &Operand<'m>,
        mut lane: impl FnMut(&mut Self, &Scalar, &Scalar) -> Term,
    ) -> Step<Value> {
        let left = self.operand(left)?;
        let right = self.operand(right)?;
        Ok(left.iter().zip(&right).map(|(a, b)| Scalar::Bits(lane(self, a, b))).collect())
    }

    /// `getelementptr`. The first index steps over whole elements, and each later one goes inside.
    fn element_address(
        &mut self,
        element: &Type,
        base: &Operand<'m>,
        indices: &[Operand<'m>],
    ) -> Step<Pointer> {
        let mut pointer = self.pointer(base)?;
        let mut ty = element;
        for (position, operand) in indices.iter().enumerate() {
            let index = self.term(operand)?;
            if position == 0 {
                pointer = pointer.index(self.ir, index, ty.size());
            } else if matches!(ty, Type::Struct(_)) {
                let field = self.ir.known(index).and_then(|index| ty.element(index));
                let (offset, field) = field.ok_or_else(malformed)?;
                pointer.offset = self.ir.terms.offset(pointer.offset, offset);
                ty = field;
            } else {
                (_, ty) = ty.element(0).ok_or_else(malformed)?;
                pointer = pointer.index(self.ir, index, ty.size());
            }
        }
        Ok(pointer)
    }

    fn compare(&mut self, predicate: Predicate, ty: &Type, a: &Scalar, b: &Scalar) -> Term {
        if let (Scalar::Pointer(a), Scalar::Pointer(b)) = (a, b) {
            return self.points_to.compare(self.ir, predicate, a, b);
        }
        let [a, b] = [a, b].map(|scalar| self.bits(scalar, Sort::Bv(ty.bits().max(1))));
        arithmetic::compare(self.ir, predicate, ty, a, b)
    }

    /// One condition serves for all lanes.
    fn select(
        &mut self,
        condition: &Operand<'m>,
        then: &Operand<'m>,
        otherwise: &Operand<'m>,
    ) -> Step<Value> {
        let conditions = self.operand(condition)?;
        let then = self.operand(then)?;
        let otherwise = self.operand(otherwise)?;
        let mut value = Value::new();
        for (condition, (a, b)) in conditions.iter().cycle().zip(then.iter().zip(&otherwise)) {
            let condition = self.bits(condition, Sort::Bool);
            value.push(self.points_to.choose(self.ir, condition, a, b));
        }
        Ok(value)
    }

    fn cast(&mut self, op: CastOp, operand: &Operand<'m>, to: &Type) -> Step<Value> {
        let value = self.operand(operand)?;
        if op == CastOp::Bits && value.len() as u64 != count_leaves(to) {
            return self.regroup(&value, &operand.ty, to);
        }
        let (from, to) = (operand.ty.lane(), to.lane());
        let lane = |scalar: Scalar| match op {
            CastOp::Bits => scalar,
            CastOp::IntToPointer => Scalar::Pointer(self.points_to.pointer(self.ir, &scalar)),
            CastOp::PointerToInt => Scalar::Bits(self.bits(&scalar, sort_of(to))),
            _ => {
                let term = self.bits(&scalar, sort_of(from));
                Scalar::Bits(arithmetic::convert(self.ir, self.points_to, op, term, from, to))
            }
        };
        Ok(value.into_iter().map(lane).collect())
    }

    /// The same bits, as another number of lanes.
    fn regroup(&mut self, value: &[Scalar], from: &Type, to: &Type) -> Step<Value> {
        let lane_sort = Sort::Bv(from.lane().bits().max(1));
        let lanes: Vec<Term> = value.iter().map(|scalar| self.bits(scalar, lane_sort)).collect();
        let whole = self.ir.concatenate(lanes).ok_or_else(malformed)?;
        let (count, width) = (leaves(to)?.len() as u32, to.lane().bits());
        if width == 0 || self.ir.width(whole) != count * width {
            return Err(malformed());
        }
        let lane = |lane| Scalar::Bits(self.ir.terms.extract(whole, lane * width, width));
        Ok((0..count).map(lane).collect())
    }

    /// The operations on the parts of vectors and aggregates.
    fn rearrange(&mut self, operation: &Operation<'m>) -> Step<Value> {
        match operation {
            Operation::ExtractValue { aggregate, path } => {
                let whole = self.operand(aggregate)?;
                let part = leaf_range(&aggregate.ty, path).and_then(|range| whole.get(range));
                Ok(part.ok_or_else(malformed)?.into())
            }
            Operation::InsertValue { aggregate, element, path } => {
                let mut whole = self.operand(aggregate)?;
                let new = self.operand(element)?;
                let old = leaf_range(&aggregate.ty, path).and_then(|range| whole.get_mut(range));
                let old = old.filter(|old| old.len() == new.len()).ok_or_else(malformed)?;
                old.clone_from_slice(&new);
                Ok(whole)
            }
            Operation::ExtractElement { vector, index } => {
                let lanes = self.operand(vector)?;
                let index = self.term(index)?;
                let outside = self.undefined(vector.ty.lane())?.pop().ok_or_else(malformed)?;
                Ok(smallvec![self.points_to.pick(self.ir, &lanes, index, outside)])
            }
            Operation::InsertElement { vector, element, index } => {
                let mut lanes = self.operand(vector)?;
                let index = self.term(index)?;
                let new = self.operand(element)?.pop().ok_or_else(malformed)?;
                for (position, lane) in lanes.iter_mut().enumerate() {
                    let is_it = self.ir.equals(index, position);
                    *lane = self.points_to.choose(self.ir, is_it, &new, lane);
                }
                Ok(lanes)
            }
            Operation::Shuffle { left, right, mask } => {
                let mut lanes = self.operand(left)?;
                lanes.extend(self.operand(right)?);
                let mut result = Value::new();
                for from in mask {
                    match from.and_then(|from| lanes.get(from as usize)) {
                        Some(lane) => result.push(lane.clone()),
                        None => result.extend(self.undefined(left.ty.lane())?),
                    }
                }
                Ok(result)
            }
            _ => Err(malformed()),
        }
    }
}

/// The positions of the scalars of an aggregate that a path of indices leads to.
fn leaf_range(mut ty: &Type, path: &[u64]) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in path {
        if index >= ty.length() {
            return None;
        }
        for (_, earlier) in (0..index).filter_map(|earlier| ty.element(earlier)) {
            start += count_leaves(earlier);
        }
        (_, ty) = ty.element(index)?;
    }
    Some(start as usize..(start + count_leaves(ty)) as usize)
}
