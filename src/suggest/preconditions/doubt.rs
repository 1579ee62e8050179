//! The replayed faults that are not called defects, since the host probably rules them out.

use super::target::Target;
use crate::ir::{Action, Kernel, Mode, Op, Space, Term};
use crate::prove::Fault;
use crate::summary::{Access, Manner, Origin, Summary, Uniformity};
use crate::verdict::{Finding, Kind};

/// Why a fault that was replayed may yet be one that the host rules out.
#[derive(Clone, Copy)]
pub(super) enum Doubt<'a> {
    Unread,
    Late,
    Under(&'a str),
    StrideInMemory,
    Scatter,
    Counter,
}

pub(super) fn doubt(finding: &mut Finding, doubt: Doubt, strict: bool) {
    if !finding.confirmed || strict {
        return;
    }
    let (why, help) = match doubt {
        Doubt::Unread => (
            "time ran out before the host code was read".to_owned(),
            "raise `--timeout`, or give the launch",
        ),
        Doubt::Late => (
            "time ran out in the search for a precondition".to_owned(),
            "raise `--timeout`, or give the launch",
        ),
        Doubt::StrideInMemory => (
            "it depends on a stride that is read from memory".to_owned(),
            "state its least value with `__requires`",
        ),
        Doubt::Scatter => (
            "it needs two entries of a table to lead to one place".to_owned(),
            "if the host rules that out, accept it with `// racefree: allow(race) REASON`",
        ),
        Doubt::Counter => (
            "a fence and an atomic counter may order it".to_owned(),
            "state the counter's first value with `__requires`",
        ),
        Doubt::Under(condition) => (
            format!("it was neither replayed nor ruled out where `{condition}`"),
            "give the launch, and the arguments with `--requires`",
        ),
    };
    finding
        .notes
        .push(format!("not confirmed: this happens for some launches and inputs, which the host may rule out; {why}"));
    finding.help = Some(format!("{help}; `--strict` reports it as a defect"));
    (finding.confirmed, finding.conflict) = (false, None);
    if matches!(doubt, Doubt::Unread | Doubt::Late) {
        finding.kind = Kind::Timeout;
    }
}

/// Whether an address of the fault is scaled by a number that every thread reads from one cell,
/// such as `image->width`. That is an argument in all but name, though no condition can speak of
/// it.
pub(super) fn has_stride_in_memory(target: &Target, summary: &Summary) -> bool {
    let (terms, points, mut found) = (&summary.terms, target.points(), false);
    let is_fixed_cell = |mut term: Term| {
        while let (Op::ToInt | Op::ToSignedInt | Op::ZeroExtend | Op::SignExtend, &[inner]) =
            (terms.op(term), terms.operands(term))
        {
            term = inner;
        }
        terms.op(term) == Op::Select && summary.uniformity(term) == Uniformity::Launch
    };
    let accesses = summary.accesses.iter().filter(|access| points.contains(&access.point));
    terms.walk(accesses.flat_map(|access| access.footprint.index.iter().copied()), |term| {
        let factors = terms
            .parts::<2>(term, Op::Mul)
            .filter(|both| both.iter().all(|&it| terms.value(it).is_none()));
        found |= factors.is_some_and(|both| both.into_iter().any(is_fixed_cell));
        !found
    });
    found
}

/// Whether the fault is a race that a flag from an atomic may order, as when the last group to
/// finish sums the rest. That rests on the counter's first value, which the host sets.
pub(super) fn may_be_ordered_by_a_counter(
    target: &Target,
    kernel: &Kernel,
    summary: &Summary,
) -> bool {
    let is_global = |access: &&Access| kernel.objects[access.object].space == Space::Global;
    let accesses = || summary.accesses.iter().filter(is_global);
    let is_learnt = |op| matches!(op, Op::Apply(id) if matches!(summary.symbols[id].origin, Origin::Returned(_) | Origin::Handed(..) | Origin::Choice(_)));
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    statements.any(|statement| matches!(statement.action, Action::Fence))
        && accesses().any(|access| matches!(access.manner, Manner::Atomic(_)))
        && accesses().any(|it| {
            target.points().contains(&it.point) && summary.terms.mentions(it.site.guard, is_learnt)
        })
}

/// Whether both accesses overwrite a place that each thread looks up, as in
/// `out[order[i]] = in[i]`. That is only ever meant for a table with no duplicates, where
/// `bins[data[i]] += 1` is meant for any.
pub(super) fn is_scatter(target: &Target, kernel: &Kernel, summary: &Summary) -> bool {
    let (terms, points) = (&summary.terms, target.points());
    let scatters = |write: &Access| {
        let mut is_looked_up = false;
        terms.walk(write.footprint.index.iter().copied(), |term| {
            is_looked_up |=
                terms.op(term) == Op::Select && summary.uniformity(term) > Uniformity::Launch;
            true
        });
        is_looked_up
            && kernel.objects[write.object].space == Space::Global
            && write
                .footprint
                .index
                .iter()
                .any(|&index| summary.uniformity(index) == Uniformity::Thread)
            && !summary
                .accesses
                .iter()
                .any(|read| read.mode == Mode::Read && read.object == write.object)
    };
    matches!(target.fault, Fault::Race([(_, Mode::Write), (_, Mode::Write)]))
        && summary.accesses.iter().filter(|access| points.contains(&access.point)).all(scatters)
}
