//! Statements: everything that a thread does, and what each thing means.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{
    Attendance, Collective, Counting, CountingBarrier, Drain, Fence, ObjectId, Order, Queue, Space,
    Term, Transfer, VarId,
};
use crate::base::source::Span;

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub action: Action,
    pub span: Span,
    /// The calls through which it was inlined, innermost first.
    pub callers: Option<Arc<Call>>,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub span: Span,
    pub callers: Option<Arc<Call>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Assign {
        target: VarId,
        value: Term,
    },
    /// A fresh value for each thread and each execution. A `guess` stands for a real value that we
    /// do not model, such as a shuffle's: no witness may rest on it.
    Havoc {
        target: VarId,
        guess: bool,
    },
    /// A `ghost` load belongs to a specification, and is not an access.
    Load {
        target: VarId,
        place: Place,
        ghost: bool,
    },
    Store {
        place: Place,
        value: Term,
    },
    /// `target` gets the old value.
    Atomic {
        target: VarId,
        place: Place,
        update: Update,
        scope: Scope,
        order: Order,
    },
    /// Unknown code may read and write any cell. A race that rests on it is never confirmed. On a
    /// private object it only makes the contents arbitrary.
    Clobber {
        object: ObjectId,
    },
    /// One copy by the whole group: any of its threads may move any element until it is waited for.
    Copy(Box<GroupCopy>),
    /// Ends the copies that were given this event.
    Wait {
        event: Term,
    },
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    Counting(Box<Counting>),
    Fence(Fence),
    /// Passes the ordinary writes that happen before it on to the asynchronous proxy: those to this
    /// space, or with `None` to any.
    ProxyFence(Option<Space>),
    Transfer(Box<Transfer>),
    /// Closes the thread's open group of transfers.
    Commit(Queue),
    Drain(Drain),
    /// Something that may synchronise threads in a way that we do not model, such as a function
    /// with no body. No proof rests on it, and a race that it might order is not confirmed.
    MaybeBarrier,
    /// Something that all threads of a group run, and that may end their earlier loads. No proof
    /// rests on it, and a race of such a load with a later write of the group is not confirmed.
    MayEndLoads,
    /// The thread blocks unless the condition holds. A `precondition` was written in the body, as
    /// in C, but binds every thread from the start. The condition may mention `Op::Other`.
    Assume {
        condition: Term,
        precondition: bool,
    },
    /// Must hold, and is never assumed afterwards. One in a loop's header block is that loop's
    /// invariant. One whose value depends on `Op::Other` is skipped. The message says what goes
    /// wrong if it is false, and decides nothing.
    Assert {
        condition: Term,
        check: Check,
        message: String,
    },
    /// Something that we do not model. If a thread may get here, the kernel is `unknown`.
    Unsupported {
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    /// An `assert` of the user's.
    Assertion,
    /// An invariant, a function's contract, or code that must not be reached.
    Contract,
    InvalidAccess,
    /// A load through a cache that is not coherent finds what was there when the launch began.
    /// Otherwise it races with an earlier write. Only this check may mention `Op::Initial`.
    CachedRead,
}

/// What an atomic does to its cell.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    /// Only reads.
    Keep,
    /// Adds this, wrapping. A subtraction adds the negation.
    Add(Term),
    /// Stores this term, in which the atomic's own target already stands for the old value.
    Set(Term),
}

/// A set of threads that holds the one that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// The threads of the group with equal `(x + X * (y + Y * z)) / width`.
    Warp(u32),
    Group,
    /// The groups of one [`super::Kernel::cluster`], which the kernel must have.
    Cluster,
    Grid,
}

#[derive(Clone, Debug)]
pub(crate) struct Barrier {
    /// The `{:barrier_id}`. Further copies of an inlined barrier repeat it.
    pub id: Option<u64>,
    /// Who must arrive. A `Warp` barrier orders the lanes that meet at it.
    pub scope: Scope,
    /// Only a `Warp` barrier can have any but [`Attendance::All`].
    pub attendance: Attendance,
    /// For a `Warp` barrier, a bit for each lane that takes part. `None` is all of them.
    pub mask: Option<Term>,
    /// For a `Warp` barrier with no mask: these lanes meet, whatever the width of its scope says. If
    /// one barrier of a kernel has it, all the `Warp` barriers have the same, and the kernel has no
    /// other operation of a warp.
    pub subgroup: Option<Subgroup>,
    /// Booleans: whether it orders shared memory, and global memory.
    pub orders_shared: Term,
    pub orders_global: Term,
    pub count: Option<Count>,
}

/// A part of a group whose size and members the device chooses. Neither term mentions a variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subgroup {
    /// The threads of a group are in one subgroup if they agree on it. It is a
    /// [`super::Division::Subgroup`].
    pub id: Term,
    pub size: Term,
}

/// What a barrier such as `__syncthreads_count` returns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    /// In every thread, it gets the number of the group's threads whose vote is true.
    pub target: VarId,
    pub vote: Term,
}

#[derive(Clone, Debug)]
pub(crate) struct GroupCopy {
    /// Each is the first element; its `size` is that of one element.
    pub to: Place,
    pub from: Place,
    /// The number of elements, and the distance from each to the next. All have the sort of the
    /// indices.
    pub count: Term,
    pub to_step: Term,
    pub from_step: Term,
    /// A bit-vector. `handle` gets it, or a fresh one if it is zero.
    pub event: Term,
    pub handle: VarId,
}

/// The cells that an access touches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub object: ObjectId,
    /// With fewer indices than the object has, it is every cell of that row, and the value is a
    /// map.
    pub index: SmallVec<[Term; 1]>,
    /// The extent in the last index: a multiple of the stride. It exceeds 1 only on an `Int` index.
    /// The value of several cells is their concatenation, lowest address in the lowest bits.
    pub size: u32,
}

impl Action {
    /// The variable that it assigns.
    pub fn target(&self) -> Option<VarId> {
        match self {
            Action::Assign { target, .. }
            | Action::Havoc { target, .. }
            | Action::Load { target, .. }
            | Action::Atomic { target, .. } => Some(*target),
            Action::Copy(copy) => Some(copy.handle),
            Action::Barrier(barrier) => barrier.count.map(|count| count.target),
            Action::Collective(collective) => collective.exchange.map(|(target, _)| target),
            Action::Counting(counting) => Counting::clone(counting).target_mut().copied(),
            _ => None,
        }
    }

    pub fn target_mut(&mut self) -> Option<&mut VarId> {
        match self {
            Action::Assign { target, .. }
            | Action::Havoc { target, .. }
            | Action::Load { target, .. }
            | Action::Atomic { target, .. } => Some(target),
            Action::Copy(copy) => Some(&mut copy.handle),
            Action::Barrier(barrier) => barrier.count.as_mut().map(|count| &mut count.target),
            Action::Collective(collective) => collective.exchange.as_mut().map(|it| &mut it.0),
            Action::Counting(counting) => counting.target_mut(),
            _ => None,
        }
    }

    /// What an atomic or a fence surely orders.
    pub fn order(&self) -> Option<Order> {
        match self {
            Action::Atomic { order, .. } => Some(*order),
            Action::Fence(fence) if !fence.may_be_weaker => Some(fence.order),
            _ => None,
        }
    }

    /// Every term that it evaluates.
    pub fn operands(&self) -> SmallVec<[Term; 4]> {
        let mut terms = SmallVec::new();
        match self {
            Action::Assign { value: term, .. }
            | Action::Wait { event: term }
            | Action::Assume { condition: term, .. }
            | Action::Assert { condition: term, .. } => terms.push(*term),
            Action::Load { place, .. } | Action::Atomic { place, update: Update::Keep, .. } => {
                terms.extend_from_slice(&place.index)
            }
            Action::Store { place, value }
            | Action::Atomic { place, update: Update::Add(value) | Update::Set(value), .. } => {
                terms.extend_from_slice(&place.index);
                terms.push(*value);
            }
            Action::Copy(copy) => {
                terms.extend_from_slice(&copy.to.index);
                terms.extend_from_slice(&copy.from.index);
                terms.extend([copy.count, copy.to_step, copy.from_step, copy.event]);
            }
            Action::Barrier(barrier) => {
                terms.extend([barrier.orders_shared, barrier.orders_global]);
                terms.extend(barrier.mask);
                terms.extend(barrier.subgroup.iter().flat_map(|it| [it.id, it.size]));
                terms.extend(barrier.count.map(|count| count.vote));
            }
            Action::Collective(_) | Action::Counting(_) | Action::Transfer(_) => {
                terms.extend(self.clone().operands_mut().into_iter().map(|term| *term));
            }
            Action::Havoc { .. }
            | Action::Clobber { .. }
            | Action::Fence(_)
            | Action::ProxyFence(_)
            | Action::Commit(_)
            | Action::Drain(_)
            | Action::MaybeBarrier
            | Action::MayEndLoads
            | Action::Unsupported { .. } => {}
        }
        terms
    }

    /// The same terms, in the same order.
    pub fn operands_mut(&mut self) -> SmallVec<[&mut Term; 6]> {
        let mut terms = SmallVec::new();
        match self {
            Action::Assign { value: term, .. }
            | Action::Wait { event: term }
            | Action::Assume { condition: term, .. }
            | Action::Assert { condition: term, .. } => terms.push(term),
            Action::Load { place, .. } | Action::Atomic { place, update: Update::Keep, .. } => {
                terms.extend(&mut place.index)
            }
            Action::Store { place, value }
            | Action::Atomic { place, update: Update::Add(value) | Update::Set(value), .. } => {
                terms.extend(&mut place.index);
                terms.push(value);
            }
            Action::Copy(copy) => {
                let GroupCopy { to, from, count, to_step, from_step, event, handle: _ } =
                    &mut **copy;
                terms.extend(&mut to.index);
                terms.extend(&mut from.index);
                terms.extend([count, to_step, from_step, event]);
            }
            Action::Barrier(barrier) => {
                terms.extend([&mut barrier.orders_shared, &mut barrier.orders_global]);
                terms.extend(&mut barrier.mask);
                terms.extend(barrier.subgroup.iter_mut().flat_map(|it| [&mut it.id, &mut it.size]));
                terms.extend(barrier.count.as_mut().map(|count| &mut count.vote));
            }
            Action::Collective(collective) => return collective.operands_mut(),
            Action::Counting(counting) => return counting.operands_mut(),
            Action::Transfer(transfer) => return transfer.operands_mut(),
            Action::Havoc { .. }
            | Action::Clobber { .. }
            | Action::Fence(_)
            | Action::ProxyFence(_)
            | Action::Commit(_)
            | Action::Drain(_)
            | Action::MaybeBarrier
            | Action::MayEndLoads
            | Action::Unsupported { .. } => {}
        }
        terms
    }

    /// The objects that it accesses, and how. A ghost load is no access.
    pub fn accesses(&self) -> SmallVec<[(ObjectId, Mode); 2]> {
        match self {
            Action::Load { place, ghost: false, .. } => {
                smallvec![(place.object, Mode::Read)]
            }
            Action::Store { place: Place { object, .. }, .. } | Action::Clobber { object } => {
                smallvec![(*object, Mode::Write)]
            }
            Action::Atomic { place, update: Update::Keep, .. } => {
                smallvec![(place.object, Mode::Read)]
            }
            Action::Atomic { place, .. } => smallvec![(place.object, Mode::Write)],
            Action::Copy(copy) => {
                smallvec![(copy.from.object, Mode::Read), (copy.to.object, Mode::Write)]
            }
            Action::Transfer(transfer) => {
                transfer.extents().map(|(extent, mode)| (extent.object, mode)).collect()
            }
            Action::Counting(counting)
                if let CountingBarrier::Memory(place) = &counting.barrier =>
            {
                smallvec![(place.object, Mode::Write)]
            }
            _ => SmallVec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Mode {
    Read,
    Write,
}
