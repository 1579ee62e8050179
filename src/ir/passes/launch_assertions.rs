//! Where no launch is known, an `assert` on the sizes and the arguments alone says how the kernel
//! is meant to be called.
//!
//! ```text
//! assert(blockDim.x == 256);      becomes a precondition
//! assert(threadIdx.x < n);        stays an assertion: it depends on the thread
//! ```
//!
//! This changes what is proved, so the caller must list the assertions among the report's
//! assumptions. Invariants and contracts are never taken on trust in this way.

use rustc_hash::FxHashSet;

use crate::base::source::Span;
use crate::ir::{
    Action, BlockId, Check, Exit, Kernel, Op, Point, Role, Term, Threads, VarId, validate,
};

struct Assertion {
    point: Point,
    span: Span,
    condition: Term,
}

/// Turns those assertions into assumptions, and returns their places.
pub(crate) fn assume(kernel: &mut Kernel) -> Vec<Span> {
    let mut assertions = Vec::new();
    for (point, statement) in kernel.blocks.ids().flat_map(|block| kernel.statements(block)) {
        if let Action::Assert { condition, check: Check::Assertion, .. } = statement.action {
            assertions.push(Assertion { point, span: statement.span, condition });
        }
    }
    if assertions.is_empty() {
        return Vec::new();
    }
    let settled = settled_variables(kernel);
    assertions.retain(|assertion| {
        let tests = tests_of(kernel, assertion);
        let is_constant = kernel.terms.value(assertion.condition).is_some();
        (!is_constant || has_own_branch(kernel, assertion))
            && tests.iter().all(|&test| is_settled(kernel, test, &settled))
    });
    for &Assertion { point, condition, .. } in &assertions {
        let statement = &mut kernel.blocks[point.block].statements[point.index as usize];
        statement.action = Action::Assume { condition, precondition: true };
    }
    validate::after("launch_assertions", kernel);
    assertions.iter().map(|assertion| assertion.span).collect()
}

/// The conditions that decide whether an assertion fails, without those that are constant. C's
/// macro expands to branches, which all have its place.
fn tests_of(kernel: &Kernel, assertion: &Assertion) -> Vec<Term> {
    let mut tests = vec![assertion.condition];
    for (_, block) in kernel.blocks.iter() {
        if let Exit::Branch { condition, .. } = block.exit
            && block.span == assertion.span
        {
            tests.push(condition);
        }
    }
    tests.retain(|&test| kernel.terms.value(test).is_none());
    tests
}

/// Whether only branches of its own lead to the failure of C's `assert`, and can lead past it. A
/// helper that is inlined twice has two assertions in one place, and the branch of one says nothing
/// of another whose condition is constantly false.
fn has_own_branch(kernel: &Kernel, assertion: &Assertion) -> bool {
    let (failure, mut has_way_past) = (assertion.point.block, false);
    for (_, block) in kernel.blocks.iter() {
        let successors = block.exit.successors();
        if successors.contains(&failure) {
            if block.span != assertion.span {
                return false;
            }
            has_way_past |= successors.iter().any(|&next| !always_fails(kernel, next));
        }
    }
    has_way_past
}

fn always_fails(kernel: &Kernel, block: BlockId) -> bool {
    kernel.blocks[block].statements.iter().any(|statement| {
        matches!(statement.action, Action::Assert { condition, .. } if kernel.terms.is(condition, 0))
    })
}

/// The variables whose one assignment depends on the sizes and the arguments alone.
fn settled_variables(kernel: &Kernel) -> FxHashSet<VarId> {
    let statements = || kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    let mut assignments = kernel.variables.map(|_| 0_u32);
    for target in statements().filter_map(|statement| statement.action.target()) {
        assignments[target] += 1;
    }
    let mut settled = FxHashSet::default();
    for statement in statements() {
        if let Action::Assign { target, value } = statement.action
            && assignments[target] == 1
            && is_settled(kernel, value, &settled)
        {
            settled.insert(target);
        }
    }
    settled
}

/// Whether a term depends on the sizes and the arguments alone, given that these variables do.
fn is_settled(kernel: &Kernel, term: Term, variables: &FxHashSet<VarId>) -> bool {
    let Threads::Grid(grid) = &kernel.threads else { return false };
    !kernel.terms.mentions(term, |op| match op {
        Op::Var(variable) => !variables.contains(&variable),
        Op::Apply(id) => {
            grid.local_id.contains(&id)
                || grid.group_id.contains(&id)
                || matches!(kernel.functions[id].role, Role::Inexact | Role::Table(_))
        }
        _ => op == Op::Other,
    })
}
