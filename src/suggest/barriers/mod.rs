//! Guesses where a barrier would end a race. Nothing here is trusted: the driver proves each guess
//! before it is shown.

mod insert;
mod places;

use indexmap::IndexMap;

use crate::base::source::{FileId, SourceMap};
use crate::front::{BarrierSyntax, Enclosing, FrontEnd};
use crate::ir::{Kernel, Point, Space};
use crate::verdict::Conflict;
pub(crate) use insert::Insertion;

/// A barrier that is worth a try.
pub(crate) struct Proposal {
    pub insertion: Insertion,
    /// The conflicts that it is meant for, by index.
    pub conflicts: Vec<usize>,
}

/// Barriers for `file`. Each conflict's likeliest comes before any conflict's second likeliest.
pub(crate) fn propose(
    front_end: &dyn FrontEnd,
    kernel: &Kernel,
    conflicts: &[Conflict],
    file: FileId,
    sources: &SourceMap,
) -> Vec<Proposal> {
    let text = &sources.file(file).text;
    let Some(syntax) = front_end.barrier_syntax(kernel, file, text) else { return Vec::new() };
    let mut ranked = Vec::new();
    for (index, conflict) in conflicts.iter().enumerate() {
        let nests = conflict.accesses.map(|access| nest(&*syntax, kernel, access, file));
        let places = places::likely(&nests, conflict.across_iterations);
        ranked.extend(
            places
                .into_iter()
                .enumerate()
                .map(|(rank, place)| (rank, index, insert::gap(text, &place))),
        );
    }
    ranked.sort_by_key(|&(rank, index, _)| (rank, index));
    let mut gaps: IndexMap<usize, (insert::Gap, Vec<usize>)> = IndexMap::new();
    for (_, index, gap) in ranked {
        gaps.entry(gap.offset).or_insert((gap, Vec::new())).1.push(index);
    }
    let proposal = |(gap, served): (insert::Gap, Vec<usize>)| {
        let accesses = served.iter().flat_map(|&index| conflicts[index].accesses);
        let objects = accesses.flat_map(|point| kernel.statement(point).action.accesses());
        let spaces: Vec<Space> = objects.map(|(object, _)| kernel.objects[object].space).collect();
        Proposal { insertion: gap.fill(&syntax.barrier(&spaces)), conflicts: served }
    };
    gaps.into_values().map(proposal).collect()
}

/// The statements of `file` that lead to an access, from the kernel's body inwards and through each
/// call.
fn nest(
    syntax: &dyn BarrierSyntax,
    kernel: &Kernel,
    access: Point,
    file: FileId,
) -> Vec<Enclosing> {
    let statement = kernel.statement(access);
    let calls = std::iter::successors(statement.callers.as_ref(), |call| call.callers.as_ref());
    let spans: Vec<_> =
        std::iter::once(statement.span).chain(calls.map(|call| call.span)).collect();
    let own = spans.iter().rev().filter(|span| span.file == file);
    own.flat_map(|span| syntax.statements_around(span.start as usize)).collect()
}
