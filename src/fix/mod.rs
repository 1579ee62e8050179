//! Guesses where a barrier would end a race. Nothing here is trusted: the driver proves each guess
//! before it is shown.

mod insert;
mod places;

use indexmap::IndexMap;

use crate::finding::Conflict;
use crate::front::{Enclosing, boogie, clang};
use crate::ir::{Kernel, Language, Point, Space, Threads};
use crate::source::{FileId, SourceMap};
pub(crate) use insert::Insertion;

/// A barrier that is worth a try.
pub(crate) struct Proposal {
    pub insertion: Insertion,
    /// The conflicts that it is meant for, by index.
    pub conflicts: Vec<usize>,
}

/// Barriers for `file`. Each conflict's likeliest comes before any conflict's second likeliest.
pub(crate) fn propose(
    kernel: &Kernel,
    conflicts: &[Conflict],
    file: FileId,
    sources: &SourceMap,
) -> Vec<Proposal> {
    let text = &sources.file(file).text;
    let Some(syntax) = Syntax::read(kernel, file, text) else { return Vec::new() };
    let mut ranked = Vec::new();
    for (index, conflict) in conflicts.iter().enumerate() {
        let nests = conflict.accesses.map(|access| syntax.nest(kernel, access, file));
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

enum Syntax<'a> {
    Boogie { outline: Box<boogie::Outline>, barrier: String },
    Cuda(clang::Statements<'a>),
    OpenCl(clang::Statements<'a>),
}

impl<'a> Syntax<'a> {
    fn read(kernel: &Kernel, file: FileId, text: &'a str) -> Option<Self> {
        match (kernel.language, &kernel.threads) {
            (Language::Cuda, _) => Some(Syntax::Cuda(clang::Statements::new(text))),
            (Language::OpenCl, _) => Some(Syntax::OpenCl(clang::Statements::new(text))),
            (Language::Boogie, Threads::Set { .. }) => {
                let outline = Box::new(boogie::Outline::read(file, text)?);
                Some(Syntax::Boogie { barrier: outline.new_barrier()?, outline })
            }
            // Bugle's output is not a text that anyone edits.
            (Language::Boogie, Threads::Grid(_)) => None,
        }
    }

    /// The statements of `file` that lead to an access, from the kernel's body inwards and through
    /// each call.
    fn nest(&self, kernel: &Kernel, access: Point, file: FileId) -> Vec<Enclosing> {
        let statement = kernel.statement(access);
        let calls = std::iter::successors(statement.callers.as_ref(), |call| call.callers.as_ref());
        let spans: Vec<_> =
            std::iter::once(statement.span).chain(calls.map(|call| call.span)).collect();
        let offsets =
            spans.iter().rev().filter(|span| span.file == file).map(|span| span.start as usize);
        let around = |offset| match self {
            Syntax::Boogie { outline, .. } => outline.around(offset),
            Syntax::Cuda(statements) | Syntax::OpenCl(statements) => statements.around(offset),
        };
        offsets.flat_map(around).collect()
    }

    /// A barrier that orders these kinds of memory.
    fn barrier(&self, spaces: &[Space]) -> String {
        match self {
            Syntax::Boogie { barrier, .. } => barrier.clone(),
            Syntax::Cuda(_) => "__syncthreads();".to_owned(),
            Syntax::OpenCl(_) => {
                let fences = [
                    (Space::Shared, "CLK_LOCAL_MEM_FENCE"),
                    (Space::Global, "CLK_GLOBAL_MEM_FENCE"),
                ];
                let flags: Vec<_> =
                    fences.iter().filter(|it| spaces.contains(&it.0)).map(|it| it.1).collect();
                format!("barrier({});", flags.join(" | "))
            }
        }
    }
}
