//! Decides whether a thread's own asynchronous copies may be taken for plain ones.
//!
//! The prelude makes each a plain copy, and marks its start, commits and waits as unsupported. If
//! every path from a copy meets a commit and then a wait before any barrier or fence, other threads
//! cannot tell when it ran.

use rustc_hash::FxHashSet;

use crate::ir::{Action, Kernel, Point};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Start,
    Commit,
    Wait,
}

/// How the message of each mark ends.
const MARKS: [(&str, Mark); 3] = [
    ("a thread's asynchronous copy that is still running at a barrier", Mark::Start),
    ("the commit of a thread's asynchronous copies", Mark::Commit),
    ("the wait for a thread's asynchronous copies", Mark::Wait),
];

impl Mark {
    pub fn action(self) -> Action {
        Action::Unsupported { message: format!("racefree cannot model {}", MARKS[self as usize].0) }
    }
}

fn mark(action: &Action) -> Option<Mark> {
    let Action::Unsupported { message } = action else { return None };
    MARKS.iter().find(|(ending, _)| message.ends_with(ending)).map(|&(_, mark)| mark)
}

fn outlives_interval(kernel: &Kernel, start: Point) -> bool {
    let (mut pending, mut seen) = (vec![(start, false)], FxHashSet::default());
    'paths: while let Some((first, mut committed)) = pending.pop() {
        if !seen.insert((first, committed)) {
            continue;
        }
        for (_, statement) in kernel.statements(first.block).skip(first.index as usize) {
            match (&statement.action, mark(&statement.action)) {
                (Action::Barrier(_) | Action::Fence, _) => return true,
                (_, Some(Mark::Commit)) => committed = true,
                (_, Some(Mark::Wait)) if committed => continue 'paths,
                _ => {}
            }
        }
        let successors = kernel.blocks[first.block].exit.successors();
        pending.extend(successors.into_iter().map(|block| (Point { block, index: 0 }, committed)));
    }
    false
}

/// Removes every mark but the starts of the copies that may outlive their interval.
pub(crate) fn settle(kernel: &mut Kernel) {
    let statements = kernel.blocks.ids().flat_map(|block| kernel.statements(block));
    let marks = statements.filter_map(|(point, statement)| Some((point, mark(&statement.action)?)));
    let done: Vec<_> = marks
        .filter(|&(point, mark)| mark != Mark::Start || !outlives_interval(kernel, point))
        .collect();
    for (point, _) in done.into_iter().rev() {
        kernel.blocks[point.block].statements.remove(point.index as usize);
    }
}
