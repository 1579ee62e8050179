//! Passes over empty blocks, joins blocks that follow each other, and turns the branches of C's
//! `&&` and `||` back into one condition:
//!
//! ```text
//! block0: branch a, block1, block3           block0: branch a && b, block2, block3
//! block1: branch b, block2, block3     =>
//! ```
//!
//! A thread runs the same statements in the same order as before, and every loop keeps its header.
//! Blocks that can no longer be reached stay in the table.

use rustc_hash::FxHashSet;

use super::merge_blocks::absorb_jump;
use crate::ir::cfg::{self, Dominators};
use crate::ir::{BlockId, Exit, Id, Kernel, Table, validate};

/// Returns the number of branches that went away because both sides lead to one block.
pub(super) fn simplify_cfg(kernel: &mut Kernel) -> usize {
    let branches_removed = bypass_empty_blocks(kernel);
    let mut incoming = cfg::incoming_edges(&kernel.blocks, kernel.entry);
    for block in Dominators::of(kernel).blocks() {
        while absorb_jump(kernel, block, &incoming) || absorb_branch(kernel, block, &mut incoming) {
        }
    }
    validate::after("simplify_cfg", kernel);
    branches_removed
}

fn bypass_empty_blocks(kernel: &mut Kernel) -> usize {
    let tree = Dominators::of(kernel);
    let order = tree.blocks();
    // Two loops must keep two headers, even if one is empty.
    let mut headers = FxHashSet::default();
    for &from in &order {
        for to in kernel.blocks[from].exit.successors() {
            if tree.rank[from.index()] >= tree.rank[to.index()] {
                headers.insert(to);
            }
        }
    }
    let mut branches_removed = 0;
    // Successors come first, so one step passes over a whole chain of empty blocks.
    for &block in order.iter().rev() {
        let mut exit = kernel.blocks[block].exit.retarget(|next| {
            let is_idle = kernel.blocks[next].statements.is_empty() && !headers.contains(&next);
            match kernel.blocks[next].exit {
                Exit::Jump(target) if is_idle => target,
                _ => next,
            }
        });
        if let Exit::Branch { then, otherwise, .. } = exit
            && then == otherwise
        {
            exit = Exit::Jump(then);
            branches_removed += 1;
        }
        kernel.blocks[block].exit = exit;
    }
    branches_removed
}

/// If a block branches to an empty one that only it leads to, and that branches again with one
/// target in common, makes the two branches one. Says whether it did.
fn absorb_branch(kernel: &mut Kernel, block: BlockId, incoming: &mut Table<BlockId, u32>) -> bool {
    let Exit::Branch { condition: first, then, otherwise } = kernel.blocks[block].exit else {
        return false;
    };
    for (next, common) in [(then, otherwise), (otherwise, then)] {
        if incoming[next] != 1 || !kernel.blocks[next].statements.is_empty() {
            continue;
        }
        // `onward` is reached only if both branches lead towards it.
        let (onward, second) = match kernel.blocks[next].exit {
            Exit::Branch { condition, then, otherwise } if then == common => {
                (otherwise, kernel.terms.not(condition))
            }
            Exit::Branch { condition, then, otherwise } if otherwise == common => (then, condition),
            _ => continue,
        };
        let first = if next == then { first } else { kernel.terms.not(first) };
        let condition = kernel.terms.and(first, second);
        kernel.blocks[block].exit = Exit::Branch { condition, then: onward, otherwise: common };
        kernel.blocks[next].exit = Exit::Block;
        incoming[common] -= 1;
        return true;
    }
    false
}
