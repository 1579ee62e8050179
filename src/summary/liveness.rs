//! Liveness analysis: which variables may still be read. Trusted.
//!
//! A variable that is dead at a join needs no `if` term, and one that is dead at a loop's head
//! needs no recurrence. Most of the temporaries that a front end makes are dead at both.
//!
//! Each variable is followed on its own, backwards from the blocks that read it, as far as the
//! blocks that assign it. So the work is in proportion to the size of the result.

use crate::ir::cfg::Cfg;
use crate::ir::{Action, BlockId, Exit, Kernel, Op, Table, Term, Update, VarId};

/// For each block, the variables that may be read from its start before they are assigned, sorted.
/// What an atomic stores counts only if the summary `computes_updates`.
pub(super) fn live_variables(
    kernel: &Kernel,
    cfg: &Cfg,
    computes_updates: bool,
) -> Table<BlockId, Vec<VarId>> {
    // For each variable: the blocks that read it before assigning it, and those that assign it.
    let mut readers: Table<VarId, Vec<BlockId>> = kernel.variables.map(|_| Vec::new());
    let mut writers = readers.clone();
    for &block in &cfg.order {
        let mut read = |writers: &Table<VarId, Vec<BlockId>>, terms: &[Term]| {
            kernel.terms.walk(terms.iter().copied(), |term| {
                if let Op::Var(variable) = kernel.terms.op(term)
                    && writers[variable].last() != Some(&block)
                {
                    readers[variable].push(block);
                }
                true
            });
        };
        for statement in &kernel.blocks[block].statements {
            match &statement.action {
                Action::Atomic { target, place, update: Update::Set(value), .. } => {
                    read(&writers, &place.index);
                    if computes_updates {
                        writers[*target].push(block);
                        read(&writers, &[*value]);
                    }
                }
                action => read(&writers, &action.operands()),
            }
            if let Some(target) = statement.action.target() {
                writers[target].push(block);
            }
        }
        if let Exit::Branch { condition, .. } = kernel.blocks[block].exit {
            read(&writers, &[condition]);
        }
    }
    let mut live: Table<BlockId, Vec<VarId>> = kernel.blocks.map(|_| Vec::new());
    // Variables are taken in order, so one mark for each block serves them all in turn, and each
    // block's list comes out sorted.
    let mut assigns: Table<BlockId, Option<VarId>> = kernel.blocks.map(|_| None);
    for variable in kernel.variables.ids() {
        for &block in &writers[variable] {
            assigns[block] = Some(variable);
        }
        let mut pending = std::mem::take(&mut readers[variable]);
        while let Some(block) = pending.pop() {
            if live[block].last() == Some(&variable) {
                continue;
            }
            live[block].push(variable);
            for &predecessor in &cfg.predecessors[block] {
                if assigns[predecessor] != Some(variable) {
                    pending.push(predecessor);
                }
            }
        }
    }
    live
}
