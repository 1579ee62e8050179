//! Keeps a barrier inside the loops that enclose it in the source.
//!
//! ```text
//! for (i = 0; ; i++) { if (i == id % 2) { barrier(); break; } }
//! ```
//!
//! Two invocations that reach this barrier in different iterations have diverged. But no path leads
//! from it back to the loop's header, so it is outside the natural loop, and the IR would let them
//! meet. An edge to the header that is never taken brings it in. The same goes for the operations of
//! a subgroup.

use super::Machine;
use crate::ir::cfg::Cfg;
use crate::ir::{BlockId, Exit, Kernel};

#[derive(Default)]
pub(in crate::front) struct Loops {
    /// The headers of the loops whose text holds the next statement, outermost first.
    pub enclosing: Vec<BlockId>,
    anchors: Vec<Anchor>,
}

/// A block that ends in a jump, and that belongs in the loop with this header.
struct Anchor {
    block: BlockId,
    header: BlockId,
}

impl Machine<'_> {
    /// To be called after a statement at which invocations meet.
    pub(super) fn stay_in_loops(&mut self) {
        for header in self.loops.enclosing.clone().into_iter().rev() {
            let (block, next) = (self.ir.current_block(), self.new_block());
            self.loops.anchors.push(Anchor { block, header });
            self.enter(next);
        }
    }
}

impl Loops {
    pub(super) fn resolve(&self, kernel: &mut Kernel) {
        let Some(cfg) = (!self.anchors.is_empty()).then(|| Cfg::new(kernel).ok()).flatten() else {
            return;
        };
        let condition = kernel.terms.bool(false);
        for &Anchor { block, header } in &self.anchors {
            // A loop that never turns has only one iteration.
            if cfg.headed_by(header).is_some_and(|around| !cfg.contains(around, block))
                && let Exit::Jump(otherwise) = kernel.blocks[block].exit
            {
                kernel.blocks[block].exit = Exit::Branch { condition, then: header, otherwise };
            }
        }
    }
}
