//! Gives AMD's barriers their meaning. They only make threads wait, and order memory only together
//! with a fence on each side:
//!
//! ```text
//! release fence;  barrier;  acquire fence       an ordinary barrier
//! barrier                                       orders nothing
//! ```
//!
//! # Why it is sound
//!
//! With no access between a fence and the barrier, every earlier access of a thread comes before
//! its release, and every later one after its acquire. If both fences hold all the threads that
//! meet, the barrier then orders those accesses, as in LLVM's memory model for AMDGPU. Any other
//! barrier is taken to order nothing.

use crate::ir::{Action, Fence, Kernel, Order, Scope, Statement, validate};

/// The front end has made each such barrier with both of its flags false.
pub(crate) fn resolve(kernel: &mut Kernel) {
    let has_fence = |test: fn(Order) -> bool| {
        kernel.actions().any(|(_, it)| matches!(it, Action::Fence(fence) if test(fence.order)))
    };
    let may_be_fenced = has_fence(|it| it.releases) && has_fence(|it| it.acquires);
    let (never, always) = (kernel.terms.bool(false), kernel.terms.bool(true));
    for block in kernel.blocks.ids() {
        let old = std::mem::take(&mut kernel.blocks[block].statements);
        let new = &mut kernel.blocks[block].statements;
        for (at, statement) in old.iter().enumerate() {
            let mut barrier = match &statement.action {
                Action::Barrier(it) if [it.orders_shared, it.orders_global] == [never; 2] => {
                    it.clone()
                }
                _ => {
                    new.push(statement.clone());
                    continue;
                }
            };
            let mut emit = |action| new.push(Statement { action, ..statement.clone() });
            let scope = barrier.scope;
            if next_fences(old[..at].iter().rev(), scope).any(|order| order.releases)
                && next_fences(old[at + 1..].iter(), scope).any(|order| order.acquires)
            {
                (barrier.orders_shared, barrier.orders_global) = (always, always);
                emit(Action::Barrier(barrier));
                continue;
            }
            // No lane waits at a wave's barrier, so a bare one cannot even diverge.
            if scope == Scope::Group {
                emit(Action::Barrier(barrier));
            }
            // Fences that are further off, or of a kind that we do not model, may order some accesses.
            if may_be_fenced {
                emit(Action::MaybeBarrier);
            }
        }
    }
    validate::after("fenced_barriers", kernel);
}

/// What the fences surely order, in all memory and for a whole scope, that come before the next
/// statement with any other effect.
fn next_fences<'a>(
    statements: impl Iterator<Item = &'a Statement>,
    scope: Scope,
) -> impl Iterator<Item = Order> {
    let actions = statements.map(|statement| &statement.action);
    let near = actions.take_while(|it| {
        matches!(it, Action::Fence(_) | Action::Assign { .. } | Action::Havoc { .. })
    });
    near.filter_map(move |action| match *action {
        Action::Fence(Fence { scope: own, order, may_be_weaker: false, .. }) => {
            (own >= scope && order.only.is_none()).then_some(order)
        }
        _ => None,
    })
}
