//! The control flow of the host's functions, and whether it can be followed.

use crate::front::llvm::gaps::{self, GAP};
use crate::front::llvm::parse::{Block, Body, Label, Operation, Value};
use crate::ir::Id;
use crate::ir::cfg::Dominators;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::program::Program;
/// The control flow of a function, exceptions included.
pub(super) struct Flow {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Label>,
    /// The blocks that head a loop.
    pub headers: FxHashSet<Label>,
    /// The code that only an exception leads to may catch it, or may launch.
    pub handlers_matter: bool,
}

impl<'m, 't> Program<'m, 't> {
    pub fn find_flow(&self, body: &Body<'t>) -> Option<Flow> {
        let mut instructions = body.blocks.iter().flat_map(|(_, block)| &block.instructions);
        if instructions.any(|instruction| self.hides_flow(&instruction.operation)) {
            return None;
        }
        let mut successors: Vec<SmallVec<[usize; 2]>> = Vec::new();
        for (_, block) in body.blocks.iter() {
            let targets = block.successors().into_iter().chain(handler(block));
            successors.push(targets.map(|label| label.index()).collect());
        }
        if successors.is_empty() {
            return None;
        }
        let (tree, mut headers) = (Dominators::new(&successors, 0), FxHashSet::default());
        for &from in &tree.order {
            for &to in successors[from].iter().filter(|&&to| tree.rank[to] <= tree.rank[from]) {
                if !tree.dominates(to, from) {
                    return None;
                }
                headers.insert(Label::new(to));
            }
        }
        let order = tree.order.iter().map(|&node| Label::new(node)).collect();
        Some(Flow { order, headers, handlers_matter: self.handlers_matter(body) })
    }

    fn hides_flow(&self, operation: &Operation<'t>) -> bool {
        match operation {
            Operation::Call(call) => match call.callee.global() {
                Some(GAP) => {
                    let gap = gaps::number(call).and_then(|it| self.gaps.by_number.get(&it));
                    gap.is_none_or(|gap| gap.may_jump)
                }
                Some(name) => name.contains("setjmp"),
                None => false,
            },
            Operation::Unknown(text) => {
                ["indirectbr", "callbr", "invoke "].iter().any(|word| text.contains(word))
            }
            _ => false,
        }
    }

    fn handlers_matter(&self, body: &Body<'t>) -> bool {
        let mut pending: Vec<Label> =
            body.blocks.iter().filter_map(|(_, it)| handler(it)).collect();
        let mut seen = FxHashSet::default();
        let matters = |value: &Value| {
            value.global().is_some_and(|name| {
                name == "__cxa_begin_catch"
                    || self.may_launch(self.module.aliasee(name).unwrap_or(name))
            })
        };
        while let Some(label) = pending.pop() {
            if !seen.insert(label) {
                continue;
            }
            pending.extend(body.blocks[label].successors());
            for instruction in &body.blocks[label].instructions {
                if let Operation::Call(call) = &instruction.operation
                    && (matters(&call.callee) || call.arguments.iter().any(|it| matters(&it.value)))
                {
                    return true;
                }
            }
        }
        false
    }
}

/// Where an exception from a block's last call goes.
fn handler(block: &Block) -> Option<Label> {
    block.instructions.iter().rev().find_map(|instruction| match &instruction.operation {
        Operation::Call(call) => call.unwind,
        _ => None,
    })
}
