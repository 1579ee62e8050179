//! Loops in which a thread waits for others.
//!
//! ```text
//! while (atomicAdd(flag, 0) == 0) {}
//! ```
//!
//! If no flag and no phase has changed since its last lap, the thread ends its turn. If the next
//! lap is also sure to be the same as the last, the thread sleeps until one does change.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::Machine;
use super::threads::{Blocked, State};
use crate::ir::cfg::Cfg;
use crate::ir::{Action, BlockId, Counting, Id, Kernel, Sort, Space, Step, VarId};

/// The innermost loop round a wait that does not block, or an atomic whose result is used.
pub(super) struct PollingLoop {
    /// It does nothing but poll and compute, so its variables are all its state.
    pub only_polls: bool,
    reads_flags: bool,
    variables: Vec<VarId>,
}

/// A thread's state at the start of a lap.
pub(super) struct Lap {
    header: BlockId,
    signals: u64,
    /// `None` for one that is tainted, and so chooses no path.
    values: Vec<Option<IBig>>,
}

fn is_look(action: &Action) -> bool {
    let is_look = |it: &Counting| matches!(it.step, Step::Wait { target: Some(_), .. });
    matches!(action, Action::Counting(counting) if is_look(counting))
}

/// By their headers. `used` are the variables that are read.
pub(super) fn polling_loops(
    kernel: &Kernel,
    cfg: &Cfg,
    used: &FxHashSet<VarId>,
) -> FxHashMap<BlockId, PollingLoop> {
    let actions_in = |block: BlockId| kernel.blocks[block].statements.iter().map(|it| &it.action);
    let polls = |action: &Action| match action {
        Action::Atomic { target, .. } => used.contains(target),
        _ => is_look(action),
    };
    let is_idle = |action: &Action| match action {
        Action::Assign { target, .. } => !matches!(kernel.variables[*target].sort, Sort::Map(_)),
        Action::Havoc { guess, .. } => *guess,
        Action::Load { place, .. } => kernel.objects[place.object].space == Space::Private,
        Action::Atomic { .. } | Action::Fence(_) | Action::Assert { .. } => true,
        _ => is_look(action),
    };
    let mut loops = FxHashMap::default();
    for &block in cfg.order.iter().filter(|&&block| actions_in(block).any(polls)) {
        let Some(polling) = cfg.innermost[block].map(|id| &cfg.loops[id]) else { continue };
        let actions = || polling.blocks.iter().flat_map(|&block| actions_in(block));
        loops.entry(polling.header).or_insert_with(|| {
            let only_polls = actions().all(is_idle);
            PollingLoop {
                only_polls,
                reads_flags: actions().any(|action| matches!(action, Action::Atomic { .. })),
                variables: actions().filter(|_| only_polls).filter_map(Action::target).collect(),
            }
        });
    }
    loops
}

impl Machine<'_> {
    /// The thread is at a loop's header, after so many laps.
    pub fn begin_lap(&mut self, thread: usize, header: BlockId, laps: u32) {
        let Some(polling) = self.program.polling.get(&header) else { return };
        let this = &mut self.threads[thread];
        if laps == 0 {
            // What it waited for on an earlier visit no longer matters.
            (this.lap, this.vigil) = (None, None);
            return;
        }
        let value = |variable: &VarId| {
            let value = this.frame.variables.get(variable.index())?.as_ref()?;
            value.marks.taint.is_none().then(|| value.number().clone())
        };
        let values: Vec<Option<IBig>> = polling.variables.iter().map(value).collect();
        self.eval.steps += values.len() as u64;
        let signals = self.signals;
        if let Some(last) =
            this.lap.take().filter(|it| (it.header, it.signals) == (header, signals))
        {
            self.has_polled_in_vain = true;
            let reads_flags = polling.reads_flags;
            this.state = State::Blocked(if polling.only_polls && last.values == values {
                Blocked::Spinning { signals, reads_flags }
            } else {
                Blocked::Paused
            });
        }
        this.lap = Some(Box::new(Lap { header, signals, values }));
    }
}
