//! The last step of lowering: drops the blocks that cannot be reached, and joins those that run in
//! a line.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::lowering::Remark;
use super::promote::promote;
use crate::ir::{Block, BlockId, Exit, Id, Kernel, Table};

pub(super) fn finish(mut kernel: Kernel, remarks: Vec<(BlockId, Remark)>) -> Kernel {
    let entries = count_entries(&kernel);
    let reached =
        remarks.into_iter().filter(|&(block, _)| entries[block] > 0).map(|(_, remark)| remark);
    for remark in reached.collect::<IndexSet<Remark>>() {
        match remark {
            Remark::Assumption(text) => kernel.assumptions.push(text),
            Remark::Note(text) => kernel.notes.push(text),
        }
    }
    kernel.blocks = join_lines(&mut kernel, &entries);
    kernel.entry = BlockId::new(0);
    promote(&mut kernel);
    kernel
}

/// For each block, the number of edges to it from reachable blocks. The kernel's start counts as
/// one.
fn count_entries(kernel: &Kernel) -> Table<BlockId, u32> {
    let (mut entries, mut pending) = (kernel.blocks.map(|_| 0), vec![kernel.entry]);
    while let Some(block) = pending.pop() {
        entries[block] += 1;
        if entries[block] == 1 {
            pending.extend(kernel.blocks[block].exit.successors());
        }
    }
    entries
}

/// Moves the reachable blocks to a new table, the entry first. Each takes in the blocks that only
/// it jumps to.
fn join_lines(kernel: &mut Kernel, entries: &Table<BlockId, u32>) -> Table<BlockId, Block> {
    let mut heads = IndexSet::<BlockId, FxBuildHasher>::from_iter([kernel.entry]);
    let mut joined = Table::default();
    while let Some(&head) = heads.get_index(joined.len()) {
        let (mut statements, mut last) =
            (std::mem::take(&mut kernel.blocks[head].statements), head);
        while let Exit::Jump(next) = kernel.blocks[last].exit
            && entries[next] == 1
        {
            statements.append(&mut kernel.blocks[next].statements);
            last = next;
        }
        let mut renumber = |block| BlockId::new(heads.insert_full(block).0);
        let exit = match kernel.blocks[last].exit {
            Exit::Jump(next) => Exit::Jump(renumber(next)),
            Exit::Branch { condition, then, otherwise } => {
                Exit::Branch { condition, then: renumber(then), otherwise: renumber(otherwise) }
            }
            end => end,
        };
        joined.push(Block {
            label: kernel.blocks[head].label.take(),
            statements,
            exit,
            span: kernel.blocks[last].span,
        });
    }
    joined
}

/// The blocks at which a depth-first search from `start` closes a cycle: the loop headers, if flow
/// is reducible.
pub(super) fn cycle_heads(blocks: &Table<BlockId, Block>, start: BlockId) -> FxHashSet<BlockId> {
    let (mut heads, mut seen, mut open) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    let mut pending = vec![(start, false)];
    while let Some((block, done)) = pending.pop() {
        if done {
            open.remove(&block);
        } else if seen.insert(block) {
            open.insert(block);
            pending.push((block, true));
            pending.extend(blocks[block].exit.successors().into_iter().map(|next| (next, false)));
        } else if open.contains(&block) {
            heads.insert(block);
        }
    }
    heads
}
