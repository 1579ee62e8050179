//! A precondition that a launch certainly breaks would take that launch out of the proof. So it is
//! made to allow that launch, and is asserted there.
//!
//! ```text
//! __requires(n % 2 == 0)             requires n % 2 == 0 || n == 2 * m + 1
//! k<<<1, 64>>>(a, 2 * m + 1)   -->   assert n == 2 * m + 1 ==> n % 2 == 0
//! ```
//!
//! This only weakens preconditions and adds assertions, so it cannot help a proof.

use rustc_hash::FxHashMap;

use crate::ir::{
    Action, Check, HostLaunch, Kernel, Op, Pool, PreconditionOrigin, Statement, Term, validate,
};

/// Says whether it is proved that no thread of a kernel meets all of some conditions, which mention
/// no variable.
pub(crate) type Refuter<'a> = &'a dyn Fn(&Kernel, &[Term]) -> bool;

pub(crate) fn assert_broken(kernel: &mut Kernel, is_impossible: Refuter) {
    let is_stated =
        |origin| matches!(origin, PreconditionOrigin::Source(_) | PreconditionOrigin::Requires);
    let mut stated = Vec::from_iter(0..kernel.preconditions.len());
    stated.retain(|&index| is_stated(kernel.preconditions[index].origin));
    let all_stated = kernel.terms.all(stated.iter().map(|&it| kernel.preconditions[it].condition));
    for launch in kernel.host_launches.clone() {
        let pool = &mut kernel.terms;
        let cases: Vec<Term> = launch.cases.iter().map(|it| pool.all(it.iter().copied())).collect();
        let is_this_launch = pool.any(cases);
        let is_broken = |kernel: &mut Kernel, condition: Term| {
            let pool = &mut kernel.terms;
            let is_closed = !pool.mentions(condition, |op| matches!(op, Op::Var(_)));
            launch.cases.iter().all(|case| breaks(pool, case, condition))
                || (is_closed && is_impossible(kernel, &[is_this_launch, condition]))
        };
        if !stated.is_empty() && is_broken(kernel, all_stated) {
            for &index in &stated {
                let condition = &mut kernel.preconditions[index].condition;
                *condition = kernel.terms.or(*condition, is_this_launch);
            }
            // A witness with this launch does not meet them at all, by wrapping around or otherwise.
            for (_, condition) in &mut kernel.unwrapped {
                *condition = kernel.terms.or(*condition, is_this_launch);
            }
            let assertion = assertion(kernel, &launch, is_this_launch, all_stated);
            kernel.blocks[kernel.entry].statements.insert(0, assertion);
        }
        // A `__requires` under a branch binds only the threads that get there.
        for block in kernel.blocks.ids().collect::<Vec<_>>() {
            for at in (0..kernel.blocks[block].statements.len()).rev() {
                if let Action::Assume { condition, precondition: true } =
                    kernel.blocks[block].statements[at].action
                    && is_broken(kernel, condition)
                {
                    let assertion = assertion(kernel, &launch, is_this_launch, condition);
                    let condition = kernel.terms.or(condition, is_this_launch);
                    let statements = &mut kernel.blocks[block].statements;
                    statements[at].action = Action::Assume { condition, precondition: true };
                    statements.insert(at, assertion);
                }
            }
        }
    }
    validate::after("broken_preconditions", kernel);
}

fn assertion(kernel: &mut Kernel, launch: &HostLaunch, is_it: Term, wanted: Term) -> Statement {
    let action = Action::Assert {
        condition: kernel.terms.implies(is_it, wanted),
        check: Check::Contract,
        message: "this launch breaks a precondition of the kernel".to_owned(),
    };
    Statement { action, span: launch.place.unwrap_or(kernel.span), callers: None }
}

/// Whether a case denies a condition in so many words, or by the values that it fixes.
fn breaks(pool: &mut Pool, case: &[Term], condition: Term) -> bool {
    let (mut fixed, never) = (FxHashMap::default(), pool.bool(false));
    for &fact in case {
        if let Some([denied]) = pool.parts(fact, Op::Not) {
            fixed.insert(denied, never);
        } else if let Some([left, right]) = pool.parts(fact, Op::Eq) {
            if pool.value(right).is_some() {
                fixed.insert(left, right);
            } else if pool.value(left).is_some() {
                fixed.insert(right, left);
            }
        }
    }
    let value = pool.substitute(condition, &mut fixed);
    pool.is(value, 0)
}
