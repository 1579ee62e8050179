//! Atomic operations and fences, whichever instruction or function asks for them.

use super::access::{Mode, accessed, promoted};
use super::arithmetic::float;
use super::emitter::{Emitter, Havoc};
use super::flow::for_each_target;
use super::stop::{Step, unsupported};
use super::thread::Thread;
use super::value::{MemoryId, Pointer, Scalar, bytes_of, of_term, sort_of};
use crate::front::llvm::intrinsics::{Change, Strength};
use crate::front::llvm::parse::Type;
use crate::ir::{Action, Fence, FloatOp, Op, Order, Scope, Sort, Term, Update};

#[derive(Clone, Copy)]
pub(super) struct Atomic<'a> {
    pub change: Change,
    /// That of the cell.
    pub ty: &'a Type,
    pub operand: Term,
    /// Only [`Change::Compare`] uses it.
    pub expected: Term,
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
    /// It orders only the space that its cell is in.
    pub is_confined: bool,
}

pub(super) fn fence(thread: &mut Thread, scope: Scope, order: Order, is_sequential: bool) {
    let scope = in_launch(thread, scope);
    thread.ir.emit(Action::Fence(Fence { scope, order, may_be_weaker: false, is_sequential }));
}

fn in_launch(thread: &Thread, scope: Scope) -> Scope {
    if scope == Scope::Cluster { thread.launch.cluster_scope() } else { scope }
}

/// The outcome of a compare-and-exchange.
pub(super) struct Exchanged {
    pub old: Term,
    pub succeeded: Term,
}

impl<'a> Atomic<'a> {
    pub fn relaxed(change: Change, ty: &'a Type, operand: Term, scope: Scope) -> Self {
        Atomic {
            change,
            ty,
            operand,
            expected: operand,
            scope,
            acquires: false,
            releases: false,
            is_confined: false,
        }
    }

    /// Gives the cell's old value.
    pub fn run(mut self, thread: &mut Thread, cell: &Pointer) -> Step<Term> {
        let (size, sort) = (bytes_of(self.ty), sort_of(self.ty));
        if size == 0 || sort != Sort::Bv(8 * size) {
            return unsupported("an atomic operation on this type");
        }
        self.operand = thread.ir.fit(self.operand, sort);
        self.expected = thread.ir.fit(self.expected, sort);
        self.scope = in_launch(thread, self.scope);
        let mode = if self.change == Change::Load { Mode::Read } else { Mode::Write };
        let old = for_each_target(thread, cell, |thread, target| {
            Ok(of_term(match accessed(thread, target, mode)? {
                Some(memory) => self.run_on(thread, memory, cell.offset),
                None => thread.ir.havoc(sort, Havoc::Guess),
            }))
        })?;
        Ok(match old.first() {
            Some(old) => thread.bits(old, sort),
            None => thread.ir.havoc(sort, Havoc::Guess),
        })
    }

    /// Runs a [`Change::Compare`].
    pub fn compare_exchange(
        self,
        thread: &mut Thread,
        cell: &Pointer,
        strength: Strength,
    ) -> Step<Exchanged> {
        let ir = &mut thread.ir;
        let tries = match strength {
            Strength::Strong => ir.terms.bool(true),
            Strength::Weak => ir.havoc(Sort::Bool, Havoc::Any),
        };
        let new = ir.fit(self.operand, sort_of(self.ty));
        let expected = ir.fit(self.expected, sort_of(self.ty));
        // One that fails for no reason stores what the cell held.
        let operand = ir.terms.ite(tries, new, expected);
        let old = Atomic { operand, ..self }.run(thread, cell)?;
        let matches = thread.ir.terms.eq(old, expected);
        Ok(Exchanged { old, succeeded: thread.ir.terms.and(tries, matches) })
    }

    fn run_on(&self, thread: &mut Thread, memory: MemoryId, offset: Term) -> Term {
        let (size, sort) = (bytes_of(self.ty), sort_of(self.ty));
        let in_slot = promoted(thread, memory, offset, size);
        let Thread { ir, points_to, slots, objects, .. } = thread;
        if let Some(part) = in_slot {
            let old = slots.read_or_invent(ir, points_to, part);
            let old = points_to.bits(ir, &old, sort);
            let new = self.new_value(ir, old);
            slots.write(ir, points_to, part, Scalar::Bits(new));
            return old;
        }
        if self.ty.is_pointer() || points_to.is_address(self.operand) {
            points_to.note_unknown_contents(memory);
        }
        let place = objects.place(memory, offset, size);
        let old = ir.fresh(None, sort);
        if self.change != Change::Load {
            // What it stores is as wide as the old value, and as little known.
            points_to.note_overwrite(ir, memory, offset, old.term);
        }
        let update = match (self.change, self.ty) {
            (Change::Load, _) => Update::Keep,
            (Change::Combine(op @ (Op::Add | Op::Sub)), Type::Int(_)) => {
                let zero = ir.like(old.term, 0);
                Update::Add(ir.terms.binary(op, zero, self.operand))
            }
            _ => Update::Set(self.new_value(ir, old.term)),
        };
        let order = Order {
            acquires: self.acquires && self.change != Change::Store,
            releases: self.releases && self.change != Change::Load,
            only: self.is_confined.then_some(points_to.memories[memory].space),
        };
        ir.emit(Action::Atomic { target: old.variable, place, update, scope: self.scope, order });
        old.term
    }

    /// What it leaves in a cell.
    fn new_value(&self, ir: &mut Emitter, old: Term) -> Term {
        let (operand, sort) = (self.operand, ir.terms.sort(old));
        let is_float = matches!(self.ty, Type::Float(_) | Type::BFloat);
        let mut on_floats = |op| float(ir, op, self.ty, &[old, operand], sort);
        match self.change {
            Change::Combine(Op::Add) if is_float => on_floats(FloatOp::Add),
            Change::Combine(Op::Sub) if is_float => on_floats(FloatOp::Sub),
            Change::Min(_) if is_float => on_floats(FloatOp::Min),
            Change::Max(_) if is_float => on_floats(FloatOp::Max),
            Change::Load => old,
            Change::Store | Change::Exchange => operand,
            Change::Compare => {
                let matches = ir.terms.eq(old, self.expected);
                ir.terms.ite(matches, operand, old)
            }
            Change::Combine(op) => ir.terms.binary(op, old, operand),
            Change::Min(sign) => ir.min(sign, old, operand),
            Change::Max(sign) => ir.max(sign, old, operand),
            Change::Increment => {
                let is_below = ir.terms.less(old, operand);
                let next = ir.terms.offset(old, 1);
                let zero = ir.like(old, 0);
                ir.terms.ite(is_below, next, zero)
            }
            Change::Decrement => {
                let previous = ir.terms.offset(old, -1);
                let is_inside = ir.terms.less(previous, operand);
                ir.terms.ite(is_inside, previous, operand)
            }
            Change::Inexact(name) => ir.inexact(&format!("atomic.{name}"), &[old, operand], sort),
        }
    }
}
