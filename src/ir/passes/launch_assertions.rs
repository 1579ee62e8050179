//! Where no launch is known, an `assert` on the sizes and the arguments alone says how the kernel
//! is meant to be called.

use rustc_hash::FxHashSet;

use crate::base::source::Span;
use crate::ir::{Action, Exit, Kernel, Op, Role, Term, Threads, VarId};

/// The message of an `assert` or an `__assert`.
pub(crate) const ASSERTION_FAILS: &str = "the assertion fails";

/// Turns those assertions into assumptions, and returns their places.
pub(crate) fn assume(kernel: &mut Kernel) -> Vec<Span> {
    let mut assertions = Vec::new();
    for (point, statement) in kernel.blocks.ids().flat_map(|block| kernel.statements(block)) {
        if let Action::Assert { condition, message, .. } = &statement.action
            && message == ASSERTION_FAILS
        {
            assertions.push((point, statement.span, *condition));
        }
    }
    if assertions.is_empty() {
        return Vec::new();
    }
    let settled = settled_variables(kernel);
    assertions.retain(|&(_, span, condition)| {
        // The macro expands to branches, which all have its place.
        let branches = kernel.blocks.iter().filter_map(|(_, block)| match block.exit {
            Exit::Branch { condition, .. } if block.span == span => Some(condition),
            _ => None,
        });
        let tests: Vec<Term> = branches
            .chain([condition])
            .filter(|&test| kernel.terms.value(test).is_none())
            .collect();
        !tests.is_empty() && tests.iter().all(|&test| is_settled(kernel, test, &settled))
    });
    for &(point, _, condition) in &assertions {
        let statement = &mut kernel.blocks[point.block].statements[point.index as usize];
        statement.action = Action::Assume { condition, precondition: true };
    }
    assertions.into_iter().map(|(_, span, _)| span).collect()
}

/// The variables whose one assignment depends on the sizes and the arguments alone.
fn settled_variables(kernel: &Kernel) -> FxHashSet<VarId> {
    let actions = || {
        kernel
            .blocks
            .iter()
            .flat_map(|(_, block)| &block.statements)
            .map(|statement| &statement.action)
    };
    let mut assignments = kernel.variables.map(|_| 0_u32);
    actions().filter_map(Action::target).for_each(|target| assignments[target] += 1);
    let mut settled = FxHashSet::default();
    for action in actions() {
        if let Action::Assign { target, value } = *action
            && assignments[target] == 1
            && is_settled(kernel, value, &settled)
        {
            settled.insert(target);
        }
    }
    settled
}

fn is_settled(kernel: &Kernel, term: Term, variables: &FxHashSet<VarId>) -> bool {
    let Threads::Grid(grid) = &kernel.threads else { return false };
    !kernel.terms.mentions(term, |op| match op {
        Op::Var(variable) => !variables.contains(&variable),
        Op::Apply(id) => {
            grid.local_id.contains(&id)
                || grid.group_id.contains(&id)
                || kernel.functions[id].role == Role::Inexact
        }
        _ => op == Op::Other,
    })
}
