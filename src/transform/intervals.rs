//! Cuts a kernel at its barriers.
//!
//! The kernel's start and its end count as barriers of their own, outside every loop. An
//! [`Interval`] is the code from one barrier to the next ones: all that a thread can reach from
//! that barrier without passing another. Two threads of a group that do not diverge are always in
//! the same interval, so only accesses that share an interval can race within the group.
//!
//! ```text
//! A[t] = 0;               from         accesses                        next
//! while (i < n) {         the start    A[t] = 0, x = A[t + 1], B[t]    barrier 1, the end
//!   x = A[t + 1];         barrier 1    A[t] = x, x = A[t + 1], B[t]    barrier 1, the end
//!   barrier 1;
//!   A[t] = x;
//! }
//! B[t] = x;
//! ```
//!
//! Intervals overlap: the read is in both, because the tail of one iteration runs on into the head
//! of the next, and `B[t]` is in the first because the loop may run no times. The search follows
//! every edge and looks at no condition, so an interval may hold too much but never too little.

use rustc_hash::FxHashSet;

use crate::ir::{Action, Barrier, BlockId, Exit, Kernel, Point};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Cut {
    Start,
    Barrier(Point),
    End,
}

/// A run of one block's statements, from `first` up to the next barrier or the block's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub first: Point,
    /// The barrier that ends it. With none, it goes on through the block's exit.
    pub barrier: Option<Point>,
}

#[derive(Debug)]
pub(crate) struct Interval {
    pub from: Cut,
    /// Everything that a barrier-free path from `from` reaches. The first piece is where it starts.
    pub pieces: Vec<Piece>,
    /// The log: each statement in those pieces that touches memory, ghost loads included.
    pub accesses: Vec<Point>,
    /// The barriers at which it can end, sorted.
    pub next: Vec<Cut>,
}

/// An interval for the start, and one for each reachable barrier that `cuts` accepts. Other
/// barriers are passed over.
pub(crate) fn intervals(kernel: &Kernel, cuts: impl Fn(Point, &Barrier) -> bool) -> Vec<Interval> {
    let mut found = vec![explore(kernel, Cut::Start, start_of(kernel.entry), &cuts)];
    let mut seen = FxHashSet::default();
    let mut done = 0;
    while let Some(interval) = found.get(done) {
        for cut in interval.next.clone() {
            if let Cut::Barrier(point) = cut
                && seen.insert(point)
            {
                found.push(explore(kernel, cut, Point { index: point.index + 1, ..point }, &cuts));
            }
        }
        done += 1;
    }
    found
}

fn start_of(block: BlockId) -> Point {
    Point { block, index: 0 }
}

fn explore(
    kernel: &Kernel,
    from: Cut,
    start: Point,
    cuts: &impl Fn(Point, &Barrier) -> bool,
) -> Interval {
    let mut interval =
        Interval { from, pieces: Vec::new(), accesses: Vec::new(), next: Vec::new() };
    let (mut pending, mut seen) = (vec![start], FxHashSet::default());
    while let Some(first) = pending.pop() {
        if !seen.insert(first) {
            continue;
        }
        let mut barrier = None;
        for (point, statement) in kernel.statements(first.block).skip(first.index as usize) {
            match &statement.action {
                Action::Barrier(found) if cuts(point, found) => {
                    barrier = Some(point);
                    break;
                }
                Action::Load { .. } => interval.accesses.push(point),
                action if !action.accesses().is_empty() => interval.accesses.push(point),
                _ => {}
            }
        }
        interval.pieces.push(Piece { first, barrier });
        match (barrier, kernel.blocks[first.block].exit) {
            (Some(point), _) => interval.next.push(Cut::Barrier(point)),
            (None, Exit::Return) => interval.next.push(Cut::End),
            (None, exit) => pending.extend(exit.successors().into_iter().rev().map(start_of)),
        }
    }
    interval.next.sort();
    interval.next.dedup();
    interval
}
