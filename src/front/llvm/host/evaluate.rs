//! The value of each instruction of host code, other than calls and branches.

use std::rc::Rc;

use super::library;
use super::load::Wanted;
use super::memory::{Cell, Cells, MAX_BYTES, Object, Source, State, Value};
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
pub(super) fn tracked_size(ty: &Type) -> Option<u64> {
    let size = ty.size();
    let fills_its_bytes = u64::from(sort_of(ty).width()) == size * 8;
    (fills_its_bytes && (1..=MAX_BYTES).contains(&size)).then_some(size)
}

/// The numbers and pointers in a type, with their offsets. A large array is left out.
pub(super) fn scalars(ty: &Type) -> Vec<(u64, &Type)> {
    if ty.element(0).is_none() {
        return vec![(0, ty)];
    }
    let mut found = Vec::new();
    if matches!(ty, Type::Struct(_)) || ty.size() <= MAX_CONSTANT_BYTES {
        let elements = (0..MAX_CONSTANT_BYTES).map_while(|index| ty.element(index));
        for (start, element) in elements.take_while(|&(start, _)| start < ty.size()) {
            found.extend(scalars(element).into_iter().map(|(offset, ty)| (start + offset, ty)));
        }
    }
    found
}

impl<'m, 't> Walk<'m, 't> {
    pub fn unknown(&mut self, ty: &Type) -> Value<'t> {
        Value::Bits(self.world.unknown(sort_of(ty), "", Source::Unread))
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
            llvm::Value::Aggregate(elements) => {
                for element in elements {
                    self.term(frame, state, element);
                }
                self.unknown(&operand.ty)
            }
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
            && (global.constant || self.program.is_unchanging(name))
            && global.ty.size() <= MAX_CONSTANT_BYTES
            && let Some(initializer) = global.initializer
        {
            let mut cells = Cells::new();
            self.flatten(&initializer, 0, &mut cells);
            self.world.types.insert(object, initializer.ty.clone());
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
            && constant.ty.element(0).is_none()
            && let Some(size) = tracked_size(&constant.ty)
        {
            let value = Value::Bits(self.world.pool.constant(sort_of(&constant.ty), bits));
            cells.insert(offset, Cell { size, value });
        } else if constant.value == llvm::Value::Zero && constant.ty.element(0).is_some() {
            for (inner, ty) in scalars(&constant.ty) {
                self.flatten(
                    &Operand { ty: ty.clone(), value: llvm::Value::Zero },
                    offset + inner,
                    cells,
                );
            }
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
                    self.world.types.insert(object, ty.clone());
                }
                if let Some(old) = state.memory.remove(&object) {
                    self.world.escape_cells(&old);
                }
                Some(object.at(0))
            }
            Operation::Load { ty, pointer, atomic, .. } => {
                let variable = pointer.register().or(result);
                let name = variable.map_or("", |register| frame.body.registers[register]);
                let pointer = self.operand(frame, state, pointer);
                match tracked_size(ty).filter(|_| atomic.is_none()) {
                    Some(size) => {
                        self.name_fields(state, &pointer, ty);
                        let wanted = Wanted { size, is_pointer: ty.is_pointer(), name };
                        Some(self.world.load(state, &pointer, wanted))
                    }
                    None => {
                        if atomic.is_some() {
                            self.world.note_contents_lost(state, &pointer);
                        }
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
                if *op == BinaryOp::FDiv && left.ty.element(0).is_none() {
                    let float = self.world.unknown(sort_of(&left.ty), "", Source::Unread);
                    self.world.note_divided(float, a, b);
                    return Some(Value::Bits(float));
                }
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
                if predicate.less == predicate.greater
                    && let Some(are_equal) = self.are_equal(&operands.0, &operands.1)
                {
                    let differ = self.world.pool.not(are_equal);
                    return Some(Value::Bits(if predicate.equal { are_equal } else { differ }));
                }
                let (Value::Bits(a), Value::Bits(b)) = operands else { return None };
                if !matches!(left.ty, Type::Int(2..) | Type::Pointer { .. }) {
                    return None;
                }
                let is_own = self.stack.last().is_some_and(|it| !library::is_library(it.function));
                if is_own && left.ty.is_pointer() && self.world.pool.is(b, 0) {
                    self.world.nulls.tested.insert(a);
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
            Operation::Cast { op: CastOp::IntToFloat { signed }, value, to }
                if matches!(value.ty, Type::Int(_)) =>
            {
                let integer = self.term(frame, state, value);
                let float = self.world.unknown(sort_of(to), "", Source::Unread);
                self.world.note_converted(float, integer, *signed);
                Some(Value::Bits(float))
            }
            Operation::Cast { op: CastOp::FloatToInt { signed }, value, to } => {
                let float = self.term(frame, state, value);
                let power = self.world.power_as_integer(state, float, to, *signed);
                power.or_else(|| self.world.as_integer(float, to)).map(Value::Bits)
            }
            Operation::Cast { op, value, to } => {
                let term = self.term(frame, state, value);
                let (&CastOp::Integer { signed }, Type::Int(_)) = (op, to) else { return None };
                if (&value.ty, to) == (&Type::Int(64), &Type::Int(32))
                    && let Some(narrow) = self.world.narrow_extent(term)
                {
                    return Some(Value::Bits(narrow));
                }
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
                let pointer = Value::Bits(self.term(frame, state, pointer));
                self.term(frame, state, value);
                self.world.log_unknown_write(state, &pointer);
                self.world.forget_exposed(state);
                None
            }
            Operation::Unknown(text) if text.contains("= landingpad ") => None,
            Operation::Unknown(text) => {
                for name in text.split('@').skip(1) {
                    let is_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
                    let name = name.trim_start_matches('"').split(|c| !is_name(c)).next()?;
                    let value = self.global(state, name);
                    self.world.escape(&value);
                }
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

    /// Compares the address of a function or a variable with null.
    fn are_equal(&mut self, left: &Value<'t>, right: &Value<'t>) -> Option<Term> {
        let null = right.term().filter(|&it| self.world.pool.is(it, 0))?;
        match left {
            Value::Address { object: Object::Local(..), .. } => Some(self.world.pool.bool(false)),
            Value::Function(name) if self.module.function(name)?.is_defined() => {
                Some(self.world.pool.bool(false))
            }
            Value::Either(choice) => {
                let [then, otherwise] = [&choice.then, &choice.otherwise].map(|side| match *side {
                    Value::Bits(term) if term == null => Some(self.world.pool.bool(true)),
                    _ => self.are_equal(side, right),
                });
                Some(self.world.pool.ite(choice.condition, then?, otherwise?))
            }
            _ => None,
        }
    }

    /// Gives a name to each unknown field of a structure that is about to be copied, so that the
    /// copy agrees with the original. Returns those fields.
    pub fn name_fields(
        &mut self,
        state: &mut State<'t>,
        pointer: &Value<'t>,
        ty: &Type,
    ) -> Cells<'t> {
        let mut fields = Cells::new();
        if ty.element(0).is_none() || ty.size() > MAX_CONSTANT_BYTES {
            return fields;
        }
        for (offset, ty) in scalars(ty) {
            let Some(size) = tracked_size(ty).filter(|&size| size >= 4) else { continue };
            let bytes = self.world.pool.int(offset);
            let field = self.advance(pointer, bytes);
            let wanted = Wanted { size, is_pointer: ty.is_pointer(), name: "" };
            fields.insert(offset, Cell { size, value: self.world.load(state, &field, wanted) });
        }
        fields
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
        self.world.tensors.are_kept = self.is_no_handle(&value, &stored.ty);
        let mut cells = Cells::new();
        if let Some(size) = tracked_size(&stored.ty) {
            self.world.lineage.pointers.extend(value.term().filter(|_| stored.ty.is_pointer()));
            cells.insert(0, Cell { size, value });
        } else {
            self.world.escape(&value);
        }
        self.world.write_cells(state, &pointer, stored.ty.size(), cells);
        self.world.tensors.are_kept = false;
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
                let unknown = self.world.unknown(Sort::Bv(64), "", Source::Unread);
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

    pub fn advance(&mut self, base: &Value<'t>, offset: Term) -> Value<'t> {
        match *base {
            Value::Address { object, offset: start } => {
                Value::Address { object, offset: self.world.add_offset(start, offset) }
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
