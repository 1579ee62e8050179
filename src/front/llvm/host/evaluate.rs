//! The value of each instruction of host code, other than calls and branches.

use std::rc::Rc;

use super::memory::{Cell, Cells, MAX_BYTES, Object, State, Value};
use super::walk::{Frame, Walk};
use crate::front::llvm::parse::{
    self as llvm, BinaryOp, CastOp, Operand, Operation, Order, Predicate, Register, Type,
};
use crate::ir::{Op, Sort, Term};

/// Larger constants are not read.
const MAX_CONSTANT_BYTES: u64 = 512;

/// What a signed overflow does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Overflow {
    Wraps,
    Undefined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Zero,
    Sign,
}

pub(super) fn sort_of(ty: &Type) -> Sort {
    match ty {
        Type::Int(1) => Sort::Bool,
        _ if ty.bits() > 0 => Sort::Bv(ty.bits()),
        _ => Sort::Bv(ty.size().clamp(1, MAX_BYTES) as u32 * 8),
    }
}

/// The size of a type whose values fill whole bytes, and are tracked in memory.
fn tracked_size(ty: &Type) -> Option<u64> {
    let size = ty.size();
    let fills_its_bytes = u64::from(sort_of(ty).width()) == size * 8;
    (fills_its_bytes && (1..=MAX_BYTES).contains(&size)).then_some(size)
}

impl<'m, 't> Walk<'m, 't> {
    pub fn unknown(&mut self, ty: &Type) -> Value<'t> {
        Value::Bits(self.world.unknown(sort_of(ty), ""))
    }

    pub fn operand(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        operand: &Operand<'t>,
    ) -> Value<'t> {
        let sort = sort_of(&operand.ty);
        match &operand.value {
            llvm::Value::Register(register) if let Some(value) = &frame.values[*register] => {
                value.clone()
            }
            llvm::Value::Global(name) => self.global(state, name),
            llvm::Value::Bits(bits) => Value::Bits(self.world.pool.constant(sort, *bits)),
            llvm::Value::Zero => Value::Bits(self.world.pool.constant(sort, 0)),
            llvm::Value::Expression(operation) => self
                .evaluate(frame, state, operation, None)
                .unwrap_or_else(|| self.unknown(&operand.ty)),
            _ => self.unknown(&operand.ty),
        }
    }

    pub fn term(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        operand: &Operand<'t>,
    ) -> Term {
        let value = self.operand(frame, state, operand);
        self.world.bits(&value, sort_of(&operand.ty))
    }

    /// A constant's contents are put in place each time that it is named, since unknown code clears
    /// every global.
    pub fn global(&mut self, state: &mut State<'t>, name: &'t str) -> Value<'t> {
        let name = self.module.aliasee(name).unwrap_or(name);
        if self.module.function(name).is_some() {
            return Value::Function(name);
        }
        let object = Object::Global(name);
        if let Some(global) = self.module.global(name)
            && global.constant
            && global.ty.size() <= MAX_CONSTANT_BYTES
            && let Some(initializer) = global.initializer
        {
            let mut cells = Cells::new();
            self.flatten(&initializer, 0, &mut cells);
            self.world.sizes.insert(object, initializer.ty.size());
            state.memory.insert(object, Rc::new(cells));
        }
        object.at(0)
    }

    fn flatten(&mut self, constant: &Operand<'t>, offset: u64, cells: &mut Cells<'t>) {
        if let llvm::Value::Aggregate(elements) = &constant.value {
            for (index, element) in (0..).zip(elements) {
                if let Some((inner, _)) = constant.ty.element(index) {
                    self.flatten(element, offset + inner, cells);
                }
            }
        } else if let Some(bits) = constant.integer()
            && let Some(size) = tracked_size(&constant.ty)
        {
            let value = Value::Bits(self.world.pool.constant(sort_of(&constant.ty), bits));
            cells.insert(offset, Cell { size, value });
        }
    }

    /// `None` if it has no value, or one that is not followed. Whatever it is given is then taken
    /// to escape.
    pub fn evaluate(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        operation: &Operation<'t>,
        result: Option<Register>,
    ) -> Option<Value<'t>> {
        match operation {
            Operation::Alloca { ty, count } => {
                let object = Object::Local(frame.id, result?);
                if count.is_none() {
                    self.world.sizes.insert(object, ty.size());
                }
                state.memory.remove(&object);
                Some(object.at(0))
            }
            Operation::Load { ty, pointer, atomic } => {
                let variable = pointer.register().or(result);
                let name = variable.map_or("", |register| frame.body.registers[register]);
                let pointer = self.operand(frame, state, pointer);
                match tracked_size(ty).filter(|_| atomic.is_none()) {
                    Some(size) => Some(self.world.load(state, &pointer, size, name)),
                    None => {
                        self.world.escape(&pointer);
                        None
                    }
                }
            }
            Operation::Store { value, pointer, .. } => {
                self.store(frame, state, value, pointer);
                None
            }
            Operation::Address { element, base, indices } => {
                let offset = self.offset(frame, state, element, indices);
                let base = self.operand(frame, state, base);
                Some(self.advance(&base, offset))
            }
            Operation::Binary { op, no_signed_wrap, left, right } => {
                let (a, b) = (self.term(frame, state, left), self.term(frame, state, right));
                if !matches!(left.ty, Type::Int(_)) {
                    return None;
                }
                let overflow = if *no_signed_wrap { Overflow::Undefined } else { Overflow::Wraps };
                let result = self.binary(state, *op, overflow, a, b)?;
                if matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::And | BinaryOp::Or) {
                    self.world.note_arithmetic(a, b, result);
                }
                Some(Value::Bits(result))
            }
            Operation::Compare { predicate, left, right } => {
                let operands =
                    (self.operand(frame, state, left), self.operand(frame, state, right));
                let (Value::Bits(a), Value::Bits(b)) = operands else { return None };
                if !matches!(left.ty, Type::Int(2..) | Type::Pointer { .. }) {
                    return None;
                }
                self.compare(*predicate, a, b).map(Value::Bits)
            }
            Operation::Cast { value, to, .. }
                if value.ty.is_pointer() != to.is_pointer()
                    && sort_of(&value.ty) == sort_of(to) =>
            {
                let term = self.term(frame, state, value);
                if self.world.pool.value(term).is_none() {
                    self.world.note_cast(term);
                }
                Some(Value::Bits(term))
            }
            Operation::Cast { op: CastOp::Bits, value, .. } => {
                Some(self.operand(frame, state, value))
            }
            Operation::Cast { op, value, to } => {
                let term = self.term(frame, state, value);
                let (&CastOp::Integer { signed }, Type::Int(_)) = (op, to) else { return None };
                let extension = if signed { Extension::Sign } else { Extension::Zero };
                Some(Value::Bits(self.resize(term, sort_of(to), extension)))
            }
            Operation::Select { condition, then, otherwise } => {
                let condition = self.operand(frame, state, condition);
                let condition = self.world.bits(&condition, Sort::Bool);
                let (then, otherwise) =
                    (self.operand(frame, state, then), self.operand(frame, state, otherwise));
                Some(self.world.choose(condition, &then, &otherwise))
            }
            Operation::ExtractValue { aggregate, path } => {
                let whole = self.term(frame, state, aggregate);
                let &[index] = &path[..] else { return None };
                tracked_size(&aggregate.ty)?;
                let (offset, ty) = aggregate.ty.element(index)?;
                let (low, width) = (offset as u32 * 8, tracked_size(ty)? as u32 * 8);
                Some(Value::Bits(self.world.pool.extract(whole, low, width)))
            }
            Operation::InsertValue { element, .. } | Operation::InsertElement { element, .. } => {
                self.term(frame, state, element);
                None
            }
            Operation::Modify { pointer, value, .. }
            | Operation::CompareExchange { pointer, new: value, .. } => {
                self.term(frame, state, pointer);
                self.term(frame, state, value);
                self.world.forget_exposed(state);
                None
            }
            Operation::Unknown(_) => {
                // Its operands were not parsed, so they may be any of the frame's values.
                for value in frame.values.iter().filter_map(|(_, value)| value.as_ref()) {
                    self.world.escape(value);
                }
                self.world.forget_exposed(state);
                None
            }
            _ => None,
        }
    }

    fn store(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        stored: &Operand<'t>,
        pointer: &Operand<'t>,
    ) {
        let mut value = self.operand(frame, state, stored);
        let pointer = self.operand(frame, state, pointer);
        if matches!(value, Value::Bits(_)) {
            value = Value::Bits(self.world.bits(&value, sort_of(&stored.ty)));
        }
        let mut cells = Cells::new();
        if let Some(size) = tracked_size(&stored.ty) {
            cells.insert(0, Cell { size, value });
        }
        self.world.write_cells(state, &pointer, stored.ty.size(), cells);
    }

    /// What a `getelementptr` adds to its base: in bytes, as an integer.
    fn offset(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        element: &Type,
        indices: &[Operand<'t>],
    ) -> Term {
        let (mut offset, mut ty) = (self.world.pool.int(0), element);
        for (position, index) in indices.iter().enumerate() {
            let number =
                if matches!(ty, Type::Struct(_)) { index.integer().unwrap_or(0) as u64 } else { 0 };
            let inner = if position == 0 { Some((0, ty)) } else { ty.element(number) };
            let Some((start, inner)) = inner else {
                let unknown = self.world.unknown(Sort::Bv(64), "");
                return self.world.pool.as_signed(unknown);
            };
            offset = self.world.pool.offset(offset, start);
            if position == 0 || !matches!(ty, Type::Struct(_)) {
                let index = self.term(frame, state, index);
                let index = self.resize(index, Sort::Bv(64), Extension::Sign);
                let pool = &mut self.world.pool;
                let (index, step) = (pool.as_signed(index), pool.int(inner.size()));
                let distance = pool.binary(Op::Mul, index, step);
                offset = pool.binary(Op::Add, offset, distance);
            }
            ty = inner;
        }
        offset
    }

    fn advance(&mut self, base: &Value<'t>, offset: Term) -> Value<'t> {
        match *base {
            Value::Address { object, offset: start } => {
                let step = self.world.pool.value(offset).and_then(|it| i64::try_from(it).ok());
                let offset = start.zip(step).map(|(start, step)| start.wrapping_add_signed(step));
                Value::Address { object, offset }
            }
            Value::Bits(term) => Value::Bits(self.world.advance(term, offset)),
            Value::Either(ref choice) => {
                let then = self.advance(&choice.then, offset);
                let otherwise = self.advance(&choice.otherwise, offset);
                self.world.choose(choice.condition, &then, &otherwise)
            }
            Value::Function(_) => base.clone(),
        }
    }

    fn resize(&mut self, term: Term, to: Sort, extension: Extension) -> Term {
        let (pool, signed) = (&mut self.world.pool, extension == Extension::Sign);
        match (pool.sort(term), to) {
            (from, _) if from == to => term,
            (Sort::Bool, _) => {
                let (one, zero) =
                    (pool.constant(to, if signed { -1 } else { 1 }), pool.constant(to, 0));
                pool.ite(term, one, zero)
            }
            (_, Sort::Bool) => {
                let (bit, one) = (pool.extract(term, 0, 1), pool.constant(Sort::Bv(1), 1));
                pool.eq(bit, one)
            }
            _ => pool.resize(term, to.width(), signed),
        }
    }

    fn binary(
        &mut self,
        state: &mut State<'t>,
        op: BinaryOp,
        overflow: Overflow,
        a: Term,
        b: Term,
    ) -> Option<Term> {
        let pool = &mut self.world.pool;
        let is_boolean = pool.sort(a) == Sort::Bool;
        let op = match op {
            BinaryOp::And if is_boolean => Op::And,
            BinaryOp::Or if is_boolean => Op::Or,
            BinaryOp::Xor if is_boolean => {
                let same = pool.eq(a, b);
                return Some(pool.not(same));
            }
            _ if is_boolean => return None,
            _ => op.on_integers()?,
        };
        // A division by zero traps, so what follows it has a divisor other than zero.
        if matches!(op, Op::Div | Op::SignedDiv | Op::Rem | Op::SignedRem)
            && pool.value(b).is_none()
        {
            let zero = pool.constant(pool.sort(b), 0);
            let traps = pool.eq(b, zero);
            state.path.push(pool.not(traps));
        }
        let cannot_wrap =
            overflow == Overflow::Undefined && matches!(op, Op::Add | Op::Sub | Op::Mul);
        Some(if cannot_wrap { pool.no_signed_wrap(op, a, b) } else { pool.binary(op, a, b) })
    }

    fn compare(&mut self, predicate: Predicate, a: Term, b: Term) -> Option<Term> {
        let pool = &mut self.world.pool;
        let less = if predicate.order == Order::Signed { Op::SignedLess } else { Op::Less };
        if pool.sort(a) != pool.sort(b) {
            return None;
        }
        let (test, is_negated) = if predicate.less == predicate.greater {
            (pool.eq(a, b), !predicate.equal)
        } else if predicate.less != predicate.equal {
            // `<`, or its negation `>=`.
            (pool.binary(less, a, b), predicate.equal)
        } else {
            // `>`, or its negation `<=`.
            (pool.binary(less, b, a), predicate.equal)
        };
        Some(if is_negated { pool.not(test) } else { test })
    }
}
