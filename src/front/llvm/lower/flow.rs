//! Branches and loops that the source does not have, but that one of its instructions needs.

use super::memories::Origin;
use super::merge::join;
use super::stop::Step;
use super::thread::Thread;
use super::value::{Pointer, Target, Value};
use crate::ir::{Action, Exit, Sort, Term};

/// Does something for each target of a pointer, on the path on which it is the one, and merges the
/// results. `owner` is the thread, or something that holds it.
pub(super) fn for_each_target<'m, 't: 'm, Owner: AsMut<Thread<'m, 't>>>(
    owner: &mut Owner,
    pointer: &Pointer,
    mut act: impl FnMut(&mut Owner, Target) -> Step<Value>,
) -> Step<Value> {
    if let [only] = pointer.targets[..] {
        return act(owner, only);
    }
    let mut ends = Vec::new();
    for (remaining, &target) in pointer.targets.iter().enumerate().rev() {
        let thread = owner.as_mut();
        let selector = target.selector(&mut thread.ir);
        let terms = &mut thread.ir.terms;
        // The last that is tried takes whatever is left.
        let is_it =
            if remaining == 0 { terms.bool(true) } else { terms.eq(pointer.selector, selector) };
        let Some(arm) = thread.fork(is_it) else { continue };
        let rest = thread.switch_path(arm);
        let result = act(owner, target);
        let thread = owner.as_mut();
        if let Some(value) = thread.ir.tolerate(result)? {
            thread.send(Origin::Result, value);
        }
        ends.push(thread.switch_path(rest));
    }
    let thread = owner.as_mut();
    join(thread, ends);
    Ok(thread.receive(Origin::Result))
}

/// Runs `body` with each integer from 0 up to, but not including, `count`. It must leave the slots
/// alone.
pub(super) fn count_up<'m, 't>(
    thread: &mut Thread<'m, 't>,
    count: Term,
    body: impl FnOnce(&mut Thread<'m, 't>, Term) -> Step<()>,
) -> Step<()> {
    let counter = thread.ir.fresh(None, Sort::Int);
    let zero = thread.ir.terms.int(0);
    thread.ir.emit(Action::Assign { target: counter.variable, value: zero });
    let head = thread.ir.new_block();
    let at_head = thread.path().moved_to(head);
    thread.end_path(Exit::Jump(head));
    thread.switch_path(at_head);

    let has_more = thread.ir.terms.less(counter.term, count);
    let Some(inside) = thread.fork(has_more) else { return Ok(()) };
    let after = thread.switch_path(inside);
    let result = body(thread, counter.term);
    thread.ir.tolerate(result)?;
    let next = thread.ir.terms.offset(counter.term, 1);
    thread.ir.emit(Action::Assign { target: counter.variable, value: next });
    thread.end_path(Exit::Jump(head));
    thread.switch_path(after);
    Ok(())
}
