//! Asks whether any thread meets some conditions, apart from what a kernel does.

use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::ir::{Block, Exit, Kernel, Precondition, PreconditionOrigin, Table, Term};
use crate::prove::{Conclusion, Request};

/// Whether it is proved that no thread meets them all. They mention no variable.
pub(crate) fn is_impossible(kernel: &Kernel, conditions: &[Term], deadline: &Deadline) -> bool {
    let mut blocks = Table::default();
    let entry = blocks.push(Block {
        statements: Vec::new(),
        exit: Exit::Return,
        ..kernel.blocks[kernel.entry].clone()
    });
    let required = |&condition| Precondition { condition, origin: PreconditionOrigin::Other };
    let preconditions = conditions.iter().map(required).collect();
    let empty = Kernel { blocks, entry, preconditions, ..kernel.clone() };
    let proof = super::prove(&empty, &Checks::default(), Request::default(), deadline);
    matches!(proof.conclusion, Conclusion::Vacuous)
}
