//! Drops the blocks that cannot be reached, and joins those that run in a line.
//!
//! It keeps every branch, every label that starts a block, and every variable, so the result still
//! reads like the source. [`super::tidy`] goes further.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::ir::{Block, BlockId, Exit, Id, Kernel, Table, cfg, validate};

/// The blocks that remain are numbered breadth first from the entry.
pub(crate) fn merge_blocks(kernel: &mut Kernel) {
    let incoming = cfg::incoming_edges(&kernel.blocks, kernel.entry);
    let mut kept = IndexSet::<BlockId, FxBuildHasher>::from_iter([kernel.entry]);
    let mut blocks = Table::default();
    while let Some(&id) = kept.get_index(blocks.len()) {
        while absorb_jump(kernel, id, &incoming) {}
        let old = &mut kernel.blocks[id];
        blocks.push(Block {
            label: old.label.take(),
            statements: std::mem::take(&mut old.statements),
            exit: old.exit.retarget(|next| BlockId::new(kept.insert_full(next).0)),
            span: old.span,
        });
    }
    kernel.blocks = blocks;
    kernel.entry = BlockId::new(0);
    validate::after("merge_blocks", kernel);
}

/// If a block jumps to one that no other edge leads to, moves the second's statements and exit into
/// the first. Says whether it did.
pub(super) fn absorb_jump(
    kernel: &mut Kernel,
    block: BlockId,
    incoming: &Table<BlockId, u32>,
) -> bool {
    let next = match kernel.blocks[block].exit {
        Exit::Jump(next) if incoming[next] == 1 && next != block => &mut kernel.blocks[next],
        _ => return false,
    };
    let statements = std::mem::take(&mut next.statements);
    let exit = std::mem::replace(&mut next.exit, Exit::Block);
    let span = next.span;
    let block = &mut kernel.blocks[block];
    block.statements.extend(statements);
    block.exit = exit;
    block.span = span;
    true
}
