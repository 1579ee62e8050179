//! Where the two accesses of a reproduced race stand among the kernel's barriers.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::interp::Visit;
use crate::ir::{Action, Kernel, Point, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separation {
    /// The threads are in different groups.
    OtherGroups,
    /// This barrier lies between the accesses, but does not order their memory for both threads.
    WeakBarrier(Point),
    /// No barrier lies between them. These are the barriers around both, where they are known.
    Unseparated { before: Option<Point>, after: Option<Point> },
}

impl Separation {
    pub fn of(visits: &[Visit], kernel: &Kernel) -> Separation {
        let unknown = Separation::Unseparated { before: None, after: None };
        let [first, second] = visits else { return unknown };
        let (Some(a), Some(b)) = (first.site.point(), second.site.point()) else { return unknown };
        if first.thread.group != second.thread.group {
            return Separation::OtherGroups;
        }
        let next = next_barrier(kernel, a);
        if first.after == second.after {
            let after = next.filter(|_| next == next_barrier(kernel, b));
            return Separation::Unseparated { before: first.after, after };
        }
        // A copy outlives barriers, so one that lies between is not to blame.
        let is_copy =
            |point| matches!(kernel.statement(point).action, Action::Copy(_) | Action::Transfer(_));
        let later = if next == second.after { second.after } else { first.after };
        match later.or(second.after) {
            Some(barrier) if !is_copy(a) && !is_copy(b) => Separation::WeakBarrier(barrier),
            _ => unknown,
        }
    }
}

/// The nearest group or grid barrier that can follow a statement.
fn next_barrier(kernel: &Kernel, from: Point) -> Option<Point> {
    let (mut pending, mut seen) = (VecDeque::from([from]), FxHashSet::default());
    while let Some(start) = pending.pop_front() {
        for (point, statement) in kernel.statements(start.block).skip(start.index as usize) {
            if matches!(&statement.action, Action::Barrier(it) if it.scope >= Scope::Group) {
                return Some(point);
            }
        }
        for block in kernel.blocks[start.block].exit.successors() {
            if seen.insert(block) {
                pending.push_back(Point { block, index: 0 });
            }
        }
    }
    None
}
