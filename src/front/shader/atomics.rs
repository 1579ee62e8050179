//! Atomic operations.

use super::{
    Binary, Class, Kind, Machine, Pointer, Reach, Scalar, Semantics, Step, Value, unsupported,
};
use crate::ir::{Action, Op, Order, Scope, Update};

#[derive(Clone)]
pub(in crate::front) enum Change {
    Load,
    Store,
    Exchange,
    /// Stores the operand if the cell holds this.
    Compare(Value),
    /// Stores the result of this operation on the old value and the operand, as numbers of a class.
    Combine(Binary, Class),
}

pub(in crate::front) struct Atomic {
    pub change: Change,
    pub operand: Value,
    /// Its `reach` is also the scope within which the operation is atomic.
    pub semantics: Semantics,
}

impl Machine<'_> {
    /// Gives the cell's old value.
    pub fn atomic(&mut self, cell: &Pointer, atomic: &Atomic) -> Step<Value> {
        let Atomic { change, operand, semantics } = atomic;
        let scalar = match cell.ty.kind {
            Kind::Scalar(scalar) if scalar.class != Class::Bool => scalar,
            _ => return unsupported("an atomic operation on this type"),
        };
        let scope = match semantics.reach {
            Reach::Device => Scope::Grid,
            Reach::Workgroup => Scope::Group,
            _ => return unsupported("an atomic operation for less than a workgroup"),
        };
        let operand = Value::Scalar(self.term(operand, scalar)?);
        let change = match change {
            Change::Compare(expected) => {
                &Change::Compare(Value::Scalar(self.term(expected, scalar)?))
            }
            other => other,
        };
        let (target, old) = self.temporary(scalar.sort());
        let (old, zero) = (Value::Scalar(old), self.constant(scalar, 0));
        let update = match change {
            Change::Load => Update::Keep,
            Change::Store | Change::Exchange => Update::Set(self.term(&operand, scalar)?),
            Change::Compare(expected) => {
                let matches = self.binary(Binary::Equal, Class::Unsigned, &old, expected)?;
                let new = self.select(&matches, &operand, &old)?;
                Update::Set(self.term(&new, scalar)?)
            }
            &Change::Combine(op @ (Binary::Add | Binary::Subtract), class)
                if class.is_integer() =>
            {
                let amount = self.binary(op, class, &zero, &operand)?;
                Update::Add(self.term(&amount, scalar)?)
            }
            &Change::Combine(op, class) => {
                let new = self.binary(op, class, &old, &operand)?;
                Update::Set(self.term(&new, scalar)?)
            }
        };
        let place = self.atomic_place(cell, scalar.bytes())?;
        let order = semantics.order();
        let order = Order {
            acquires: order.acquires && !matches!(change, Change::Store),
            releases: order.releases && !matches!(change, Change::Load),
            ..order
        };
        self.emit(Action::Atomic { target, place, update, scope, order });
        Ok(old)
    }

    /// A compare-and-exchange that may fail for no reason. Gives the old value, and whether it has
    /// stored.
    pub fn weak_exchange(
        &mut self,
        cell: &Pointer,
        expected: &Value,
        new: &Value,
        semantics: Semantics,
    ) -> Step<Value> {
        let (target, tries) = self.temporary(Scalar::BOOL.sort());
        self.emit(Action::Havoc { target, guess: false });
        // One that fails stores what the cell held.
        let operand = self.select(&Value::Scalar(tries), new, expected)?;
        let change = Change::Compare(expected.clone());
        let old = self.atomic(cell, &Atomic { change, operand, semantics })?;
        let matches = self.binary(Binary::Equal, Class::Unsigned, &old, expected)?;
        let matches = self.term(&matches, Scalar::BOOL)?;
        let has_stored = self.ir.terms.binary(Op::And, tries, matches);
        Ok(Value::composite([old, Value::Scalar(has_stored)]))
    }
}
