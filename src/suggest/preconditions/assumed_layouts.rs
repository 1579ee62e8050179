//! `--assume-layouts`: takes the strides of a tensor not to overlap, and lists that.
//!
//! This is the one guess that can end in `verified`, and the user has asked for it. It is made only
//! for arguments that are nothing but strides. A width that the kernel also tests, or that the host
//! computes the grid from, is no stride, and a mistake in its use stays a finding. So does one in a
//! pitch that the host computes from such a width.

use indexmap::IndexSet;

use super::non_triviality::{Doubt, NonTriviality};
use super::target::Target;
use super::{Inquiry, layouts};
use crate::front::requires::parse_condition;
use crate::ir::cfg::Cfg;
use crate::ir::{
    Assumption, FunctionId, Kernel, Op, Precondition, PreconditionOrigin, Role, Threads,
};
use crate::prove::{Fault, OpenFault, Reach};
use crate::summary::Summary;

/// The most races whose layouts are derived.
const MAX_RACES: usize = 64;

/// The kernel with the layouts of these races as preconditions. `None` if they have none.
pub(crate) fn assume_layouts(
    kernel: &Kernel,
    open: &[OpenFault],
    inquiry: Inquiry,
) -> Option<Kernel> {
    let Inquiry { settings, deadline, .. } = inquiry;
    let (Threads::Grid(grid), Ok(cfg)) = (&kernel.threads, Cfg::new(kernel)) else { return None };
    let reach = Reach::new(kernel, &cfg, &settings.checks, deadline).ok()?;
    let (mut assumed, mut summary) = (kernel.clone(), reach.summary.clone());
    let mut test = NonTriviality::new(&mut assumed, grid, &reach, deadline);
    test.protect_in_each_launch(&mut assumed);
    let tested = kernel.tested_arguments();
    let (mut seen, mut conditions) = (IndexSet::new(), Vec::new());
    for race in open.iter().filter(|it| matches!(it.fault, Fault::Race(_))).take(MAX_RACES) {
        let target = Target::of_fault(race.fault);
        let Some(layout) = layouts::derive(&target.points(), kernel, &mut summary) else {
            continue;
        };
        let are_strides = layout.is_in_strides_alone
            && layout.arguments.iter().all(|&it| !is_a_size(it, &tested, kernel, &reach.summary));
        if !are_strides || !seen.insert(layout.condition.clone()) {
            continue;
        }
        let Some(condition) = parse_condition(&layout.condition, &mut assumed, &settings.input)
        else {
            continue;
        };
        let mark = test.protect(&target, kernel, &[]);
        conditions.push(condition);
        if test.passes(&assumed.terms, &conditions, Doubt::Fails, None, &mut 0) {
            assumed
                .preconditions
                .push(Precondition { condition, origin: PreconditionOrigin::Other });
            assumed.assumptions.push(Assumption::Layout(layout.condition));
        } else {
            conditions.pop();
            test.release(mark);
        }
    }
    (!conditions.is_empty()).then_some(assumed)
}

/// Whether a branch of the kernel tests it, or a precondition compares it with a size of the launch
/// or computes it from an argument that is `tested`.
fn is_a_size(
    stride: FunctionId,
    tested: &[FunctionId],
    kernel: &Kernel,
    summary: &Summary,
) -> bool {
    let terms = &summary.terms;
    let is_launch = |op| matches!(op, Op::Apply(id) if kernel.functions.get(id).is_some_and(|it| it.role == Role::Launch));
    let is_tested = |op| matches!(op, Op::Apply(id) if tested.contains(&id));
    let mut found = tested.contains(&stride);
    let from_host = kernel.host_launches.iter().flat_map(|it| it.cases.concat()).collect();
    for (terms, conditions) in [(terms, summary.preconditions.clone()), (&kernel.terms, from_host)]
    {
        terms.walk(conditions, |term| {
            let is_compound = matches!(terms.op(term), Op::And | Op::Or | Op::Not);
            found |= !is_compound
                && terms.mentions(term, |op| op == Op::Apply(stride))
                && (terms.mentions(term, is_launch)
                    || (terms.op(term) == Op::Eq && terms.mentions(term, is_tested)));
            is_compound
        });
    }
    terms.walk(summary.accesses.iter().map(|it| it.site.guard), |term| {
        found |= terms.op(term) == Op::Apply(stride);
        terms.op(term) != Op::Select
    });
    found
}
