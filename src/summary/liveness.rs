//! Which variables may still be read.

use crate::ir::cfg::Cfg;
use crate::ir::{Action, BlockId, Exit, Kernel, Op, Table, Term, Update, VarId};

/// For each block, the variables that may be read from its start before they are assigned, sorted.
pub(super) fn live_variables(kernel: &Kernel, cfg: &Cfg) -> Table<BlockId, Vec<VarId>> {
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
                // The summary does not compute what an atomic stores.
                Action::Atomic { place, update: Update::Set(_), .. } => {
                    read(&writers, &place.index)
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
    let mut assigns: Table<BlockId, Option<VarId>> = kernel.blocks.map(|_| None);
    for variable in kernel.variables.ids() {
        writers[variable].iter().for_each(|&block| assigns[block] = Some(variable));
        let mut pending = std::mem::take(&mut readers[variable]);
        while let Some(block) = pending.pop() {
            if live[block].last() != Some(&variable) {
                live[block].push(variable);
                pending.extend(
                    cfg.predecessors[block]
                        .iter()
                        .filter(|&&before| assigns[before] != Some(variable)),
                );
            }
        }
    }
    live
}
