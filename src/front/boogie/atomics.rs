//! Bugle's calls that stand for memory operations: atomics, and copies by a whole group.

use super::bugle::AtomicOp;
use super::expressions::{MemoryPath, Reading, place};
use super::lowering::{Fresh, Lower, Lowering, unsupported};
use super::{builtins, syntax};
use crate::base::source::Span;
use crate::boogie_ast::{AttributeArgument, Call, ExprId};
use crate::ir::{Action, FloatOp, GroupCopy, Op, Order, Place, Role, Scope, Sort, Term, Update};

impl Lowering<'_, '_> {
    /// `call {:atomic} old, $$a := _ATOMIC_OP32($$a, index)`
    pub fn atomic(&mut self, span: Span, call: &Call) -> Lower<()> {
        let (&[result, written], &[array, index]) = (&call.targets[..], &call.arguments[..]) else {
            return unsupported(
                span,
                "an atomic call must take an array and an index, and return a value and the array",
            );
        };
        let place = self.element(array, index)?;
        let sort = self.row_sort(place.object, 1);
        let result_sort = self.sort(self.unit.checked.expr_type(result), span)?;
        if self.unit.as_variable(written) != self.unit.as_variable(array) || result_sort != sort {
            return unsupported(
                span,
                "an atomic call must return an element of its array, and the array",
            );
        }
        let mut operands = Vec::new();
        for name in ["arg1", "arg2"] {
            if let Some(AttributeArgument::Expr(operand)) =
                syntax::argument(self.program, &call.attributes, name)
            {
                operands.push(self.evaluate(operand, Reading::Access)?);
            }
        }
        let target = self.ir.temporary(sort);
        let old = self.ir.read(target);
        let number =
            |name| syntax::number::<usize>(self.program, &call.attributes, name).unwrap_or(1);
        let (part, parts) = (number("part"), number("parts"));
        let operation = syntax::text(self.program, &call.attributes, "atomic_function")
            .and_then(AtomicOp::named);
        let update = match operation {
            Some(operation) if parts == 1 => self.whole_update(operation, old, &operands),
            Some(operation) => self.partial_update(operation, old, &operands, part),
            None => None,
        };
        // An operation that is not modelled is still an atomic access. Only its value is lost.
        let update = update.unwrap_or_else(|| Update::Set(self.fresh(span, sort, Fresh::Guess)));
        self.check_writable(span, place.object);
        self.emit(
            span,
            Action::Atomic { target, place, update, scope: Scope::Grid, order: Order::RELAXED },
        );
        self.write(span, &[result], &[old])
    }

    /// An operation on one whole element. `None` if its operands do not fit it.
    fn whole_update(
        &mut self,
        operation: AtomicOp,
        old: Term,
        operands: &[Term],
    ) -> Option<Update> {
        let terms = &mut self.ir.terms;
        let sort = terms.sort(old);
        if operands.iter().any(|&operand| terms.sort(operand) != sort) {
            return None;
        }
        Some(Update::Set(match (operation, operands) {
            (AtomicOp::Step(amount), []) => {
                return Some(Update::Add(terms.constant(sort, amount)));
            }
            (AtomicOp::Combine(Op::Add), &[x]) => return Some(Update::Add(x)),
            (AtomicOp::Combine(Op::Sub), &[x]) => {
                return Some(Update::Add(builtins::negate(terms, x)));
            }
            (AtomicOp::Combine(op), &[x]) => terms.binary(op, old, x),
            (AtomicOp::Exchange, &[x]) => x,
            (AtomicOp::CompareExchange, &[expected, new]) => {
                let matches = terms.eq(old, expected);
                terms.ite(matches, new, old)
            }
            (AtomicOp::Min(order), &[x]) => {
                let below = terms.binary(order, old, x);
                terms.ite(below, old, x)
            }
            (AtomicOp::Max(order), &[x]) => {
                let below = terms.binary(order, old, x);
                terms.ite(below, x, old)
            }
            (AtomicOp::BoundedIncrement, &[bound]) => {
                let below = terms.less(old, bound);
                let next = terms.offset(old, 1);
                let zero = terms.constant(sort, 0);
                terms.ite(below, next, zero)
            }
            (AtomicOp::BoundedDecrement, &[bound]) => {
                // Zero wraps to the largest value, which is not below any bound.
                let previous = terms.offset(old, -1);
                let below = terms.less(previous, bound);
                terms.ite(below, previous, bound)
            }
            (AtomicOp::FloatAdd, &[x]) if matches!(sort, Sort::Bv(32 | 64)) => {
                let add = self.new_function(
                    "atomic float add",
                    &[old, x],
                    sort,
                    Role::Float(FloatOp::Add),
                );
                self.ir.apply(add, &[old, x])
            }
            _ => return None,
        }))
    }

    /// One part, counted from 1, of an operation that is wider than the array's elements. Its new
    /// value is known only if the higher parts have no say in it.
    fn partial_update(
        &mut self,
        operation: AtomicOp,
        old: Term,
        operands: &[Term],
        part: usize,
    ) -> Option<Update> {
        if part == 1 {
            self.atomic_parts.clear();
        }
        self.atomic_parts.push(old);
        let terms = &mut self.ir.terms;
        let low_bits = self
            .atomic_parts
            .iter()
            .copied()
            .reduce(|low, high| terms.binary(Op::Concat, high, low))?;
        let (width, part_width) = (terms.sort(low_bits).width(), terms.sort(old).width());
        if self.atomic_parts.len() != part
            || operands.iter().any(|&operand| terms.sort(operand).width() < width)
        {
            return None;
        }
        let operands: Vec<Term> =
            operands.iter().map(|&operand| terms.extract(operand, 0, width)).collect();
        let new = match (operation, &operands[..]) {
            (AtomicOp::Step(amount), []) => terms.offset(low_bits, amount),
            (AtomicOp::Combine(op), &[x]) => terms.binary(op, low_bits, x),
            (AtomicOp::Exchange, &[x]) => x,
            _ => return None,
        };
        Some(Update::Set(terms.extract(new, width - part_width, part_width)))
    }

    /// `call handle, $$to := _ASYNC_WORK_GROUP_COPY_32(to_offset, $$from, from_offset, count,
    /// event)`
    pub fn group_copy(&mut self, span: Span, call: &Call) -> Lower<()> {
        let (&[result, to], &[to_offset, from, from_offset, count, event]) =
            (&call.targets[..], &call.arguments[..])
        else {
            return unsupported(span, "a group's copy must have five arguments and two results");
        };
        let (to, from) = (self.element(to, to_offset)?, self.element(from, from_offset)?);
        let count = self.evaluate(count, Reading::Access)?;
        let event = self.evaluate(event, Reading::Access)?;
        let handle_sort = self.sort(self.unit.checked.expr_type(result), span)?;
        let (terms, objects) = (&mut self.ir.terms, &self.ir.objects);
        if objects[to.object].sort != objects[from.object].sort
            || terms.sort(count) != terms.sort(to.index[0])
            || terms.sort(event) != handle_sort
            || handle_sort.width() == 0
        {
            return unsupported(span, "the types of this copy's arguments do not agree");
        }
        let step = terms.constant(terms.sort(count), 1);
        let handle = self.ir.temporary(handle_sort);
        self.check_writable(span, to.object);
        let copy = GroupCopy { to, from, count, to_step: step, from_step: step, event, handle };
        self.emit(span, Action::Copy(Box::new(copy)));
        let handle = self.ir.read(handle);
        self.write(span, &[result], &[handle])
    }

    pub fn wait(&mut self, span: Span, call: &Call) -> Lower<()> {
        match self.evaluate_all(&call.arguments, Reading::Access)?[..] {
            [event] if self.ir.terms.sort(event).width() > 0 && call.targets.is_empty() => {
                self.emit(span, Action::Wait { event });
                Ok(())
            }
            _ => unsupported(span, "a wait for copies must take one event, and return nothing"),
        }
    }

    /// An element of a flat array of bit-vectors.
    fn element(&mut self, array: ExprId, index: ExprId) -> Lower<Place> {
        let index = self.evaluate(index, Reading::Access)?;
        let index_sort = self.ir.terms.sort(index);
        match self.memory_path(array)? {
            Some(MemoryPath { object, indices })
                if let Sort::Map(map) = self.ir.objects[object].sort
                    && indices.is_empty()
                    && map.index() == index_sort
                    && index_sort.width() > 0
                    && map.element().width() > 0 =>
            {
                Ok(place(object, &[index]))
            }
            _ => unsupported(
                self.program[array].span,
                "this must be a flat array of bit-vectors that fits the index",
            ),
        }
    }
}
