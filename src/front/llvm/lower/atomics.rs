//! Atomic operations, barriers and group copies.

use super::emit::{Lowering, Step, malformed, unsupported};
use super::integers::Integer;
use super::value::{Pointer, Scalar, Target, Value, bytes_of, of_term, sort_of};
use crate::front::llvm::parse::{Atomicity, Operation, Type};
use crate::ir::{Action, Barrier, Count, FloatOp, GroupCopy, Op, Scope, Sort, Space, Term, Update};

/// What an atomic does to its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Load,
    Exchange,
    /// Stores the operand if the cell holds the expected value.
    Compare,
    /// `Add`, `Sub`, or a bitwise operation.
    Combine(Op),
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    /// Counts up or down, going round at the operand.
    Increment,
    Decrement,
    Inexact(&'static str),
}

impl Change {
    /// The change that LLVM, PTX or OpenCL calls so.
    pub fn named(name: &str, signed: bool) -> Option<Change> {
        Some(match name {
            "xchg" | "exch" | "exchange" | "store" => Change::Exchange,
            "cas" | "cmpxchg" => Change::Compare,
            "load" => Change::Load,
            "add" | "fadd" => Change::Combine(Op::Add),
            "sub" | "fsub" => Change::Combine(Op::Sub),
            "and" => Change::Combine(Op::BitAnd),
            "or" => Change::Combine(Op::BitOr),
            "xor" => Change::Combine(Op::BitXor),
            "min" | "fmin" | "umin" => Change::Min { signed: signed && name != "umin" },
            "max" | "fmax" | "umax" => Change::Max { signed: signed && name != "umax" },
            "inc" | "uinc_wrap" => Change::Increment,
            "dec" | "udec_wrap" => Change::Decrement,
            "nand" => Change::Inexact("nand"),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Atomic<'a> {
    pub change: Change,
    pub ty: &'a Type,
    pub operand: Term,
    pub expected: Term,
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
}

impl<'a> Atomic<'a> {
    pub fn relaxed(change: Change, ty: &'a Type, operand: Term, scope: Scope) -> Self {
        Atomic { change, ty, operand, expected: operand, scope, acquires: false, releases: false }
    }
}

impl<'m> Lowering<'m, '_> {
    /// Gives the cell's old value.
    pub fn atomic(&mut self, pointer: &Pointer, mut atomic: Atomic) -> Step<Term> {
        let (size, sort) = (bytes_of(atomic.ty), sort_of(atomic.ty));
        if size == 0 || sort != Sort::Bv(8 * size) {
            return unsupported("an atomic operation on this type");
        }
        (atomic.operand, atomic.expected) =
            (self.fit(atomic.operand, sort, false), self.fit(atomic.expected, sort, false));
        self.fence_if(atomic.releases);
        let value = self.for_each_target(pointer, |this, target| {
            let Some(memory) = this.accessed(target, atomic.change != Change::Load)? else {
                return Ok(of_term(this.havoc(sort, true)));
            };
            if let Some(range) = this.promoted(memory, pointer.offset, size) {
                let old = this.read_slot(memory, range, false);
                let old = this.bits(&old, sort);
                let new = this.changed(&atomic, old);
                this.write_slot(memory, range, Scalar::Bits(new));
                return Ok(of_term(old));
            }
            if atomic.ty.is_pointer() || this.provenance.contains_key(&atomic.operand) {
                this.facts.learn_held(memory, [Target::Unknown]);
            }
            if atomic.change != Change::Load {
                this.overwrite(memory, pointer.offset, size);
            }
            let (place, (target, old)) =
                (this.place(memory, pointer.offset, size), this.variable(None, sort));
            let update = match (atomic.change, atomic.ty) {
                (Change::Load, _) => Update::Keep,
                (Change::Combine(op @ (Op::Add | Op::Sub)), Type::Int(_)) => {
                    let zero = this.like(old, 0);
                    Update::Add(this.terms.binary(op, zero, atomic.operand))
                }
                _ => Update::Set(this.changed(&atomic, old)),
            };
            this.emit(Action::Atomic { target, place, update, scope: atomic.scope });
            Ok(of_term(old))
        })?;
        self.fence_if(atomic.acquires);
        Ok(match value.first() {
            Some(old) => self.bits(old, sort),
            None => self.havoc(sort, true),
        })
    }

    pub fn fence_if(&mut self, needed: bool) {
        if needed {
            self.emit(Action::Fence);
        }
    }

    /// What an atomic leaves in a cell.
    fn changed(&mut self, atomic: &Atomic, old: Term) -> Term {
        let (operand, sort) = (atomic.operand, self.terms.sort(old));
        let is_float = matches!(atomic.ty, Type::Float(_) | Type::BFloat);
        let float = |this: &mut Self, op| this.float(op, atomic.ty, &[old, operand], sort);
        match atomic.change {
            Change::Load => old,
            Change::Exchange => operand,
            Change::Compare => {
                let matches = self.terms.eq(old, atomic.expected);
                self.terms.ite(matches, operand, old)
            }
            Change::Combine(Op::Add) if is_float => float(self, FloatOp::Add),
            Change::Combine(Op::Sub) if is_float => float(self, FloatOp::Sub),
            Change::Min { .. } if is_float => float(self, FloatOp::Min),
            Change::Max { .. } if is_float => float(self, FloatOp::Max),
            Change::Combine(op) => self.terms.binary(op, old, operand),
            Change::Min { signed } => self.extreme(Integer::Min, signed, old, operand),
            Change::Max { signed } => self.extreme(Integer::Max, signed, old, operand),
            Change::Increment => {
                let (below, next, zero) =
                    (self.terms.less(old, operand), self.terms.offset(old, 1), self.like(old, 0));
                self.terms.ite(below, next, zero)
            }
            Change::Decrement => {
                let previous = self.terms.offset(old, -1);
                let inside = self.terms.less(previous, operand);
                self.terms.ite(inside, previous, operand)
            }
            Change::Inexact(name) => self.inexact(&format!("atomic.{name}"), &[old, operand], sort),
        }
    }

    pub fn atomic_instruction(&mut self, operation: &Operation<'m>) -> Step<Value> {
        let (change, pointer, ty, operands, order) = match operation {
            Operation::Load { ty, pointer, atomic: Some(order) } => {
                (Change::Load, pointer, ty, [None, None], order)
            }
            Operation::Store { value, pointer, atomic: Some(order) } => {
                (Change::Exchange, pointer, &value.ty, [Some(value), None], order)
            }
            Operation::Modify { op, pointer, value, atomic } => {
                let Some(change) = Change::named(op, true) else {
                    return unsupported(format!("the atomic `{op}`"));
                };
                (change, pointer, &value.ty, [Some(value), None], atomic)
            }
            Operation::CompareExchange { pointer, expected, new, atomic, .. } => {
                (Change::Compare, pointer, &new.ty, [Some(new), Some(expected)], atomic)
            }
            _ => return Err(malformed()),
        };
        let mut terms = [self.terms.constant(sort_of(ty), 0); 2];
        for (term, operand) in terms.iter_mut().zip(operands) {
            let value =
                operand.map(|operand| self.operand(operand)).transpose()?.unwrap_or_default();
            *term = value.first().map_or(*term, |scalar| self.bits(scalar, sort_of(ty)));
        }
        let Atomicity { scope, acquires, releases } = *order;
        let scope = match scope {
            "" | "device" | "agent" | "all_svm_devices" => Scope::Grid,
            "block" | "workgroup" | "cluster" => Scope::Group,
            "singlethread" => Scope::Warp(1),
            other => return unsupported(format!("the scope `{other}`")),
        };
        let pointer = self.pointer(pointer)?;
        let atomic =
            Atomic { change, ty, operand: terms[0], expected: terms[1], scope, acquires, releases };
        if let Operation::CompareExchange { weak, .. } = operation {
            let (old, done) = self.compare_exchange(&pointer, atomic, *weak)?;
            return Ok([old, done].into_iter().map(Scalar::Bits).collect());
        }
        self.atomic(&pointer, atomic).map(of_term)
    }

    /// Gives the old value, and whether the new one was stored. A weak one may fail for no reason.
    pub fn compare_exchange(
        &mut self,
        pointer: &Pointer,
        atomic: Atomic,
        weak: bool,
    ) -> Step<(Term, Term)> {
        let tries = if weak { self.havoc(Sort::Bool, false) } else { self.terms.bool(true) };
        let sort = sort_of(atomic.ty);
        let (new, expected) =
            (self.fit(atomic.operand, sort, false), self.fit(atomic.expected, sort, false));
        let operand = self.terms.ite(tries, new, expected);
        let old = self.atomic(pointer, Atomic { operand, ..atomic })?;
        let matches = self.terms.eq(old, expected);
        Ok((old, self.terms.and(tries, matches)))
    }

    /// A barrier that orders group-shared memory, global memory, both or neither.
    pub fn barrier(
        &mut self,
        scope: Scope,
        [orders_shared, orders_global]: [Term; 2],
        mask: Option<Term>,
    ) {
        self.emit(Action::Barrier(Box::new(Barrier {
            id: None,
            scope,
            mask,
            orders_shared,
            orders_global,
            count: None,
        })));
    }

    pub fn full_barrier(&mut self, scope: Scope, mask: Option<Term>) {
        let all = self.terms.bool(true);
        let mask = mask.filter(|&mask| self.known(mask) != Some(u32::MAX.into()));
        self.barrier(scope, [all, all], mask);
    }

    /// A group barrier, and the number of threads that vote for it.
    pub fn count_votes(&mut self, vote: Term, orders: bool) -> Term {
        let (vote, orders, (target, count)) =
            (self.truth(vote), self.terms.bool(orders), self.variable(None, Sort::Bv(32)));
        self.emit(Action::Barrier(Box::new(Barrier {
            id: None,
            scope: Scope::Group,
            mask: None,
            orders_shared: orders,
            orders_global: orders,
            count: Some(Count { target, vote }),
        })));
        count
    }

    /// A group barrier, and whether all threads, or else any, vote for it.
    pub fn poll(&mut self, vote: Term, all: bool, orders: bool) -> Term {
        let vote = self.truth(vote);
        let counted = if all { self.terms.not(vote) } else { vote };
        let count = self.count_votes(counted, orders);
        let some = self.truth(count);
        if all { self.terms.not(some) } else { some }
    }

    /// One copy by the whole group, which gives its event. `steps` count elements, in the
    /// destination and the source.
    pub fn group_copy(
        &mut self,
        ends: [&Pointer; 2],
        size: u32,
        count: Term,
        steps: [Term; 2],
        event: Term,
    ) -> Step<Term> {
        let (handle, result) = self.variable(None, Sort::Bv(32));
        let (event, bytes) = (self.fit(event, Sort::Bv(32), false), self.terms.int(size));
        let [to_step, from_step] = steps.map(|step| self.terms.binary(Op::Mul, step, bytes));
        if size == 0 {
            return Err(malformed());
        }
        self.each_memory(ends[1], false, |this, source| {
            this.each_memory(ends[0], true, |this, destination| {
                if [source, destination]
                    .iter()
                    .any(|&end| this.facts.memories[end].space == Space::Private)
                {
                    return unsupported("an asynchronous copy of private memory");
                }
                this.facts.learn_held(destination, [Target::Unknown]);
                let (to, from) = (
                    this.place(destination, ends[0].offset, size),
                    this.place(source, ends[1].offset, size),
                );
                this.emit(Action::Copy(Box::new(GroupCopy {
                    to,
                    from,
                    count,
                    to_step,
                    from_step,
                    event,
                    handle,
                })));
                Ok(())
            })
        })?;
        Ok(result)
    }

    pub fn wait(&mut self, event: &Scalar) {
        let event = self.bits(event, Sort::Bv(32));
        self.emit(Action::Wait { event });
    }
}
