//! What sequential fences order, although they are not in the threads that use the flag. Trusted.
//!
//! ```text
//! writers                                 readers
//! data[t] = x;                            if (t == 0) while (atomicAdd(flag, 0) == 0) {}
//! __threadfence();                        __syncthreads();
//! __syncthreads();                        __threadfence();
//! if (t == 0) atomicExch(flag, 1);        y = data[t];
//! ```
//!
//! # Why it is sound
//!
//! Such fences synchronise with each other in one total order. If the reader's came first, the read
//! of the flag would happen before the write that it sees. So the writer's comes first. Both must be
//! sequential, which is asked of every fence and every atomic that could be the other one.

use super::Party;
use crate::ir::{Action, Order, Term};
use crate::prove::encode::builder::{Builder, Frame};
use crate::summary::{EventKind, Reach};

/// Whether only sequential fences have this side of an order.
fn is_all_sequential(builder: &Builder, has_side: fn(Order) -> bool) -> bool {
    builder.context.kernel.actions().all(|(_, action)| match action {
        Action::Fence(fence) => fence.is_sequential || !has_side(fence.order),
        _ => !action.order().is_some_and(has_side),
    })
}

/// That a thread runs a sequential fence outside loops, whose place in the code passes a test. The
/// thread must have got past that place.
fn runs_one(
    builder: &mut Builder,
    frame: Frame,
    reach: Reach,
    is_in_place: impl Fn(&mut Builder, u32) -> Term,
) -> Term {
    let mut cases = Vec::new();
    for event in &builder.context.summary.events {
        if let EventKind::Fence(fence) = event.kind
            && fence.scope >= reach.scope
            && event.site.innermost_loop.is_none()
        {
            let conditions =
                [builder.term(frame, event.site.guard), is_in_place(builder, event.site.order)];
            cases.push(builder.terms.all(conditions));
        }
    }
    builder.terms.any(cases)
}

/// That the access's thread fences between it and the barrier with this order, which it has passed.
pub(super) fn releases_before(
    builder: &mut Builder,
    access: Party,
    barrier: Term,
    reach: Reach,
) -> Term {
    if !is_all_sequential(builder, |order| order.acquires) {
        return builder.terms.bool(false);
    }
    let end = builder.context.summary.end_of(&access.access.site);
    runs_one(builder, access.frame, reach, |builder, order| {
        let (is_after, here) = (builder.terms.bool(end < order), builder.terms.int(order));
        let is_before = builder.terms.less(here, barrier);
        builder.terms.and(is_after, is_before)
    })
}

/// That the access's thread fences between the barrier with this order and the access.
pub(super) fn acquires_after(
    builder: &mut Builder,
    access: Party,
    barrier: u32,
    reach: Reach,
) -> Term {
    if !is_all_sequential(builder, |order| order.releases) {
        return builder.terms.bool(false);
    }
    let between = barrier..access.access.site.order;
    runs_one(builder, access.frame, reach, |builder, order| {
        builder.terms.bool(between.contains(&order))
    })
}
