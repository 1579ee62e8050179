//! Decides whether a thread's own asynchronous copies may be taken for plain ones.
//!
//! A front end lowers such a copy (`cp.async`, `__pipeline_memcpy_async`) to ordinary loads and
//! stores at the place where it starts. It marks that place, each commit, and each wait for all
//! committed copies with an [`Action::ThreadCopy`].
//!
//! The real copy runs at any time between its start and the wait. Other threads can tell when only
//! if the thread synchronises in between. So the plain copy stands for the real one if every path
//! from the start meets a commit and then a wait, or ends, before it meets a barrier or a fence:
//!
//! ```text
//! start; commit; wait; barrier     the copy is over at the barrier: the marks are removed
//! start; commit; barrier; wait     it may still be running: the start becomes `Unsupported`
//! start; wait; barrier             the same, since a wait is only for committed copies
//! ```
//!
//! This pass is trusted. It follows every edge of the graph, whatever its condition, so it errs
//! towards `Unsupported`. Like the rest of racefree, it looks only for races between two threads,
//! and not for one between a thread and its own copy.

use rustc_hash::FxHashSet;

use crate::ir::{Action, CopyStep, Kernel, Point, validate};

const STILL_RUNNING: &str =
    "racefree cannot model a thread's asynchronous copy that is still running at a barrier";

/// Leaves no [`Action::ThreadCopy`]: the start of a copy that may outlive its barrier interval
/// becomes [`Action::Unsupported`], and every other mark is removed.
pub(crate) fn resolve(kernel: &mut Kernel) {
    let mut outliving = Vec::new();
    for block in kernel.blocks.ids() {
        for (point, statement) in kernel.statements(block) {
            let is_start = matches!(statement.action, Action::ThreadCopy(CopyStep::Start));
            if is_start && outlives_interval(kernel, point) {
                outliving.push(point);
            }
        }
    }
    for point in outliving {
        kernel.blocks[point.block].statements[point.index as usize].action =
            Action::Unsupported { message: STILL_RUNNING.to_owned() };
    }
    for block in kernel.blocks.ids() {
        let statements = &mut kernel.blocks[block].statements;
        statements.retain(|statement| !matches!(statement.action, Action::ThreadCopy(_)));
    }
    validate::after("thread_copies", kernel);
}

/// A place that a thread may reach while its copy is running.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Running {
    at: Point,
    is_committed: bool,
}

fn outlives_interval(kernel: &Kernel, start: Point) -> bool {
    let mut pending = vec![Running { at: start, is_committed: false }];
    let mut seen = FxHashSet::default();
    'paths: while let Some(running) = pending.pop() {
        if !seen.insert(running) {
            continue;
        }
        let Running { at, mut is_committed } = running;
        let block = &kernel.blocks[at.block];
        for statement in &block.statements[at.index as usize..] {
            match statement.action {
                Action::Barrier(_) | Action::Fence(_) | Action::MaybeBarrier => return true,
                Action::ThreadCopy(CopyStep::Commit) => is_committed = true,
                Action::ThreadCopy(CopyStep::Wait) if is_committed => continue 'paths,
                _ => {}
            }
        }
        for block in block.exit.successors() {
            pending.push(Running { at: Point { block, index: 0 }, is_committed });
        }
    }
    false
}
