//! Barriers, fences and asynchronous copies.

use super::atomics::opencl_scope;
use super::warps::Lanes;
use crate::front::llvm::intrinsics::{
    Fencing, Orders, Synchronise, Tally, memory_order, numbered_scope,
};
use crate::front::llvm::lower::access::{Mode, for_each_memory, load};
use crate::front::llvm::lower::atomics::fence;
use crate::front::llvm::lower::emitter::Emitter;
use crate::front::llvm::lower::flow::count_up;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::memories::space;
use crate::front::llvm::lower::stop::{Step, malformed, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Target, Value, of_pointer, of_term};
use crate::front::llvm::parse::Type;
use crate::ir::{
    Action, Attendance, Barrier, Count, Fence, GroupCopy, Op, Order, Scope, Sort, Space, Term,
};

/// The bits of `cl_mem_fence_flags`.
const LOCAL_FENCE: u32 = 0;
const GLOBAL_FENCE: u32 = 1;
const IMAGE_FENCE: u32 = 2;

/// A wait for more events than this is a loop.
const MAX_UNROLLED_WAITS: u64 = 64;

const EVENT: Sort = Sort::Bv(32);

pub(super) fn lower(thread: &mut Thread, function: Synchronise, call: &Invocation) -> Step<Value> {
    match function {
        Synchronise::GroupBarrier => {
            let id = (!call.arguments.is_empty()).then(|| fixed_id(thread, call)).transpose()?;
            group_barrier(&mut thread.ir, id);
        }
        Synchronise::WarpBarrier => {
            let mask = call.term(thread, 0)?;
            warp_barrier(thread, mask);
        }
        Synchronise::ScopedBarrier => {
            let scope = numbered_scope(call.constant(thread, 0)?);
            let flags = [call.term(thread, 1)?, call.term(thread, 2)?];
            let [shared, global] = flags.map(|flag| thread.ir.truth(flag));
            // A tile's barrier is a warp's, with the tile for its mask.
            let is_tile = matches!(scope, Scope::Warp(_));
            let attendance = if is_tile { Attendance::Live } else { Attendance::All };
            emit(&mut thread.ir, Barrier { attendance, ..barrier(scope, shared, global) });
        }
        Synchronise::FlaggedBarrier => {
            require_memory_scope(thread, Scope::Group, call)?;
            return flagged_barrier(thread, Scope::Group, call);
        }
        Synchronise::Vote(tally, orders) => {
            let id = (call.last() > 0).then(|| fixed_id(thread, call)).transpose()?;
            let own = call.term(thread, call.last())?;
            return Ok(of_term(vote(&mut thread.ir, id, own, tally, orders)));
        }
        Synchronise::Collective => {
            let never = thread.ir.terms.bool(false);
            emit(&mut thread.ir, barrier(Scope::Group, never, never));
            return call.guess(thread);
        }
        Synchronise::Fence(fencing) => lower_fence(thread, fencing, call),
        Synchronise::OpenClCopy { element, is_strided } => {
            let mut copy = AsyncCopy::contiguous(thread, call, element.size() as u32)?;
            if is_strided {
                copy.set_stride(call.count(thread, 3)?, call.ty(0)?);
            }
            let event = call.term(thread, call.last())?;
            let handle = copy.start(thread, event)?;
            return Ok(of_pointer(Pointer::absolute(&mut thread.ir, Target::Null, handle)));
        }
        Synchronise::WaitForList => wait_for_list(thread, call)?,
    }
    Ok(Value::new())
}

/// Threads that give one statement different ids are at different barriers.
fn fixed_id(thread: &mut Thread, call: &Invocation) -> Step<u64> {
    let id = call.term(thread, 0)?;
    thread.ir.known(id).map_or_else(|| unsupported("a barrier whose id varies"), Ok)
}

fn barrier(scope: Scope, orders_shared: Term, orders_global: Term) -> Barrier {
    Barrier {
        id: None,
        scope,
        attendance: Attendance::All,
        mask: None,
        subgroup: None,
        orders_shared,
        orders_global,
        count: None,
    }
}

fn emit(ir: &mut Emitter, barrier: Barrier) {
    ir.emit(Action::Barrier(Box::new(barrier)));
}

/// `id` is the number of the hardware's barrier, which `passes::hardware_barriers` reads.
pub(super) fn group_barrier(ir: &mut Emitter, id: Option<u64>) {
    let always = ir.terms.bool(true);
    emit(ir, Barrier { id, ..barrier(Scope::Group, always, always) });
}

pub(super) fn warp_barrier(thread: &mut Thread, mask: Term) {
    Lanes::of_mask(thread, mask).barrier(&mut thread.ir);
}

/// The `memory_scope` that an OpenCL barrier may take must hold all the threads that meet.
pub(super) fn require_memory_scope(
    thread: &mut Thread,
    meeting: Scope,
    call: &Invocation,
) -> Step<()> {
    if call.last() > 0 && !opencl_scope(thread, call, 1).is_ok_and(|scope| scope >= meeting) {
        let threads = if meeting == Scope::Group { "work-group" } else { "sub-group" };
        return unsupported(format!(
            "a barrier whose memory scope may be narrower than the {threads}"
        ));
    }
    Ok(())
}

/// The number of C's `memory_order_seq_cst`.
const SEQ_CST: u64 = 5;

fn lower_fence(thread: &mut Thread, fencing: Fencing, call: &Invocation) {
    let order_at =
        |thread: &mut Thread, position| memory_order(call.constant(thread, position).ok()?);
    let known = match fencing {
        Fencing::Vague => None,
        Fencing::Full(scope) => Some((scope, Order::BOTH)),
        Fencing::Numbered => {
            let scope = call.constant(thread, 0).ok().map(numbered_scope);
            scope.zip(order_at(thread, 1))
        }
        Fencing::OpenCl => {
            let (flags, order) = (call.constant(thread, 0).ok(), order_at(thread, 1));
            let order = flags.zip(order).map(|(flags, order)| within_flags(order, flags));
            opencl_scope(thread, call, 2).ok().zip(order)
        }
    };
    let is_sequential = match fencing {
        Fencing::Numbered => call.constant(thread, 1).is_ok_and(|order| order == SEQ_CST),
        Fencing::Full(_) => true,
        Fencing::Vague | Fencing::OpenCl => false,
    };
    match known {
        Some((scope, order)) => fence(thread, scope, order, is_sequential),
        None => thread.ir.emit(Action::Fence(Fence::VAGUE)),
    }
}

/// What is left of an order under some `cl_mem_fence_flags`.
fn within_flags(order: Order, flags: u64) -> Order {
    match [LOCAL_FENCE, GLOBAL_FENCE].map(|bit| flags >> bit & 1 == 1) {
        [true, true] => order,
        [true, false] => Order { only: Some(Space::Shared), ..order },
        [false, true] => Order { only: Some(Space::Global), ..order },
        [false, false] => Order::RELAXED,
    }
}

/// One whose argument is OpenCL's `cl_mem_fence_flags`.
pub(super) fn flagged_barrier(thread: &mut Thread, scope: Scope, call: &Invocation) -> Step<Value> {
    let flags = call.term(thread, 0)?;
    let ir = &mut thread.ir;
    let flags = ir.fit(flags, Sort::Bv(32));
    let [local, global, image] = [LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE].map(|bit| {
        let bit = ir.terms.extract(flags, bit, 1);
        ir.truth(bit)
    });
    let image_fences = &mut thread.objects.coherence.image_fences;
    emit(ir, Barrier { id: Some(image_fences.len() as u64), ..barrier(scope, local, global) });
    image_fences.push(image);
    Ok(Value::new())
}

/// A group barrier, and what it makes of the votes.
pub(super) fn vote(
    ir: &mut Emitter,
    id: Option<u64>,
    own: Term,
    tally: Tally,
    orders: Orders,
) -> Term {
    match tally {
        Tally::Count => count_votes(ir, id, own, orders),
        Tally::Any => {
            let is_for = ir.truth(own);
            let count = count_votes(ir, id, is_for, orders);
            ir.truth(count)
        }
        Tally::All => {
            let is_for = ir.truth(own);
            let is_against = ir.terms.not(is_for);
            let count = count_votes(ir, id, is_against, orders);
            let some_are_against = ir.truth(count);
            ir.terms.not(some_are_against)
        }
    }
}

fn count_votes(ir: &mut Emitter, id: Option<u64>, own: Term, orders: Orders) -> Term {
    let own = ir.truth(own);
    let orders = ir.terms.bool(orders == Orders::Everything);
    let count = ir.fresh(None, Sort::Bv(32));
    let plain = Barrier { id, ..barrier(Scope::Group, orders, orders) };
    emit(ir, Barrier { count: Some(Count { target: count.variable, vote: own }), ..plain });
    count.term
}

/// One copy by the whole group.
struct AsyncCopy {
    to: Pointer,
    from: Pointer,
    element_bytes: u32,
    count: Term,
    /// How many elements apart two neighbours are, at each end.
    to_stride: Term,
    from_stride: Term,
}

impl AsyncCopy {
    /// From OpenCL's first three arguments.
    fn contiguous(thread: &mut Thread, call: &Invocation, element_bytes: u32) -> Step<AsyncCopy> {
        let to = call.pointer(thread, 0)?;
        let from = call.pointer(thread, 1)?;
        let count = call.count(thread, 2)?;
        let one = thread.ir.terms.int(1);
        Ok(AsyncCopy { to, from, element_bytes, count, to_stride: one, from_stride: one })
    }

    /// OpenCL's stride is that of the end in global memory.
    fn set_stride(&mut self, stride: Term, destination: &Type) {
        match *destination {
            Type::Pointer { address_space, .. } if space(address_space) == Space::Shared => {
                self.from_stride = stride;
            }
            _ => self.to_stride = stride,
        }
    }

    /// Gives the copy's event.
    fn start(&self, thread: &mut Thread, event: Term) -> Step<Term> {
        let ir = &mut thread.ir;
        let handle = ir.fresh(None, EVENT);
        let event = ir.fit(event, EVENT);
        let bytes = ir.terms.int(self.element_bytes);
        let to_step = ir.terms.binary(Op::Mul, self.to_stride, bytes);
        let from_step = ir.terms.binary(Op::Mul, self.from_stride, bytes);
        if self.element_bytes == 0 {
            return Err(malformed());
        }
        for_each_memory(thread, &self.from, Mode::Read, |thread, source| {
            for_each_memory(thread, &self.to, Mode::Write, |thread, destination| {
                let is_private = |memory| thread.memories()[memory].space == Space::Private;
                if is_private(source) || is_private(destination) {
                    return unsupported("an asynchronous copy of private memory");
                }
                thread.points_to.note_unknown_contents(destination);
                let copy = GroupCopy {
                    to: thread.objects.place(destination, self.to.offset, self.element_bytes),
                    from: thread.objects.place(source, self.from.offset, self.element_bytes),
                    count: self.count,
                    to_step,
                    from_step,
                    event,
                    handle: handle.variable,
                };
                thread.ir.emit(Action::Copy(Box::new(copy)));
                Ok(())
            })
        })?;
        Ok(handle.term)
    }
}

fn wait(thread: &mut Thread, event: &Scalar) {
    let event = thread.bits(event, EVENT);
    thread.ir.emit(Action::Wait { event });
}

fn wait_for_list(thread: &mut Thread, call: &Invocation) -> Step<()> {
    let count = call.count(thread, 0)?;
    let list = call.pointer(thread, 1)?;
    let event_type = Type::Int(thread.memories().pointer_bits());
    let wait_for = |thread: &mut Thread, index: Term| {
        let pointer = list.index(&mut thread.ir, index, event_type.size());
        for event in load(thread, &pointer, &event_type)? {
            wait(thread, &event);
        }
        Ok(())
    };
    match thread.ir.known(count) {
        Some(count) if count <= MAX_UNROLLED_WAITS => {
            for index in 0..count {
                let index = thread.ir.terms.int(index);
                wait_for(thread, index)?;
            }
            Ok(())
        }
        _ => count_up(thread, count, wait_for),
    }
}
