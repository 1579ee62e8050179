//! Drops the statements that only set a variable which nothing needs.
//!
//! A variable is needed if a branch or any other kind of statement reads it, or if it is read in
//! setting a needed variable. A load that is an access always stays, whatever becomes of its value.
//! A signed operation that goes takes with it the assumption that it does not overflow, which can
//! only make a proof harder.

use crate::ir::{Action, Exit, Id, Kernel, Op, Table, VarId, validate};

pub(super) fn drop_dead_values(kernel: &mut Kernel) {
    let needed = needed_variables(kernel);
    for block in kernel.blocks.ids() {
        let statements = &mut kernel.blocks[block].statements;
        statements.retain(|it| only_sets(&it.action).is_none_or(|target| needed[target]));
    }
    validate::after("drop_dead_values", kernel);
}

/// The variable of a statement that does nothing but set it.
fn only_sets(action: &Action) -> Option<VarId> {
    match *action {
        Action::Assign { target, .. }
        | Action::Havoc { target, .. }
        | Action::Load { target, ghost: true, .. } => Some(target),
        _ => None,
    }
}

fn needed_variables(kernel: &Kernel) -> Table<VarId, bool> {
    // The terms that are known to be needed, and those that will be if a variable is.
    let mut pending = Vec::new();
    let mut inputs = kernel.variables.map(|_| Vec::new());
    for (_, block) in kernel.blocks.iter() {
        for statement in &block.statements {
            match only_sets(&statement.action) {
                Some(target) => inputs[target].extend(statement.action.operands()),
                None => pending.extend(statement.action.operands()),
            }
        }
        if let Exit::Branch { condition, .. } = block.exit {
            pending.push(condition);
        }
    }
    let mut seen = vec![false; kernel.terms.len()];
    let mut needed = kernel.variables.map(|_| false);
    while let Some(term) = pending.pop() {
        if std::mem::replace(&mut seen[term.index()], true) {
            continue;
        }
        pending.extend(kernel.terms.operands(term));
        if let Op::Var(variable) = kernel.terms.op(term) {
            needed[variable] = true;
            pending.append(&mut inputs[variable]);
        }
    }
    needed
}
