//! Checked fixes: barriers that end a race.
//!
//! Where they might go is guessed here, in [`places`] and in [`insert`]. Nothing of that is
//! trusted: [`check`] proves each guess before it is shown.

mod check;
mod insert;
mod places;

use indexmap::IndexMap;

use crate::base::source::{FileId, SourceMap, Span};
use crate::front::{BarrierSyntax, Enclosing, FrontEnd};
use crate::interp::Observed;
use crate::ir::{Kernel, Point, Space};
use crate::prove::Fault;
use crate::witness::{AlarmKey, Evidence, Reason, Replay, Separation};
pub(crate) use check::find_fixes;
use insert::Insertion;

/// An edit that has been proved to remove a race.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    /// What the text replaces.
    pub span: Span,
    pub text: String,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// With it, the whole kernel is proved.
    Verifies,
    /// With it, this race is gone, and nothing that was proved is lost.
    EndsRace,
}

/// Two accesses by threads of one group, with no barrier between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    key: AlarmKey,
    accesses: [Point; 2],
    /// The threads may be in different iterations of a loop.
    across_iterations: bool,
}

impl Conflict {
    /// `None` unless it is a race that a barrier might end.
    pub fn of(replay: &Replay, kernel: &Kernel) -> Option<Conflict> {
        let key = replay.key;
        match &replay.evidence {
            Evidence::Reproduced(event) => {
                let (Observed::Race(_), [first, second]) = (&event.what, &event.visits[..]) else {
                    return None;
                };
                let accesses = [first.site.point()?, second.site.point()?];
                let across_iterations =
                    first.iterations.iter().zip(&second.iterations).any(|(a, b)| a != b);
                let is_at_once = first.site == second.site && !across_iterations;
                let separation = Separation::of(&event.visits, kernel);
                (matches!(separation, Separation::Unseparated { .. }) && !is_at_once)
                    .then_some(Conflict { key, accesses, across_iterations })
            }
            // No replay can ever confirm this race, but a barrier may well end it.
            Evidence::NotReproduced { fault: Fault::Race(pair), reason: Reason::UnknownCode } => {
                Some(Conflict { key, accesses: pair.map(|it| it.point), across_iterations: false })
            }
            Evidence::NotReproduced { .. } => None,
        }
    }
}

/// A barrier that is worth a try.
struct Proposal {
    insertion: Insertion,
    /// The conflicts that it is meant for, by index.
    conflicts: Vec<usize>,
}

/// Barriers for `file`. Each conflict's likeliest comes before any conflict's second likeliest.
fn propose(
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
        let places = places::likely(&nests, conflict);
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
