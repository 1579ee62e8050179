//! Checked fixes: barriers, fences and waits that end a race.
//!
//! What might help is guessed in [`remedies`], and where it goes in [`places`] and [`insert`].
//! Nothing of that is trusted: [`check`] proves each guess before it is shown.

mod check;
mod insert;
mod places;
mod remedies;

use indexmap::IndexMap;

use crate::base::source::{FileId, SourceMap, Span};
pub(crate) use crate::front::Remedy;
use crate::front::{BarrierSyntax, Enclosing, FrontEnd};
use crate::interp::Observed;
use crate::ir::{Kernel, Point, Space};
use crate::prove::Fault;
use crate::witness::{AlarmKey, Evidence, Reason, Replay};
pub(crate) use check::find_fixes;
use insert::Insertion;
use places::Place;
use remedies::{Position, Prescription, prescribe};

/// An edit that has been proved to remove a race.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    /// What the text replaces.
    pub span: Span,
    pub text: String,
    pub remedy: Remedy,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// With it, the whole kernel is proved.
    Verifies,
    /// With it, this race is gone, and nothing that was proved is lost.
    EndsRace,
}

/// A race, and what might end it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    key: AlarmKey,
    accesses: [Point; 2],
    prescriptions: Vec<Prescription>,
}

impl Conflict {
    /// `None` unless it is a race that one more statement might end.
    pub fn of(replay: &Replay, kernel: &Kernel) -> Option<Conflict> {
        let (accesses, prescriptions) = match &replay.evidence {
            Evidence::Reproduced(event) => {
                let (Observed::Race(collision), [first, second]) = (&event.what, &event.visits[..])
                else {
                    return None;
                };
                ([first.site.point()?, second.site.point()?], prescribe(event, collision, kernel))
            }
            // No replay can ever confirm this race, but a barrier may well end it.
            Evidence::NotReproduced { fault: Fault::Race(pair), reason: Reason::UnknownCode } => {
                let points = pair.map(|it| it.point);
                let position = Position::Between { points, across_iterations: false };
                (points, vec![Prescription { remedy: Remedy::Barrier, position }])
            }
            Evidence::NotReproduced { .. } => return None,
        };
        (!prescriptions.is_empty()).then_some(Conflict { key: replay.key, accesses, prescriptions })
    }
}

/// A statement that is worth a try.
struct Proposal {
    remedy: Remedy,
    insertion: Insertion,
    /// The conflicts that it is meant for, by index.
    conflicts: Vec<usize>,
}

/// Statements for `file`. Each conflict's likeliest comes before any conflict's second likeliest.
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
        let nest = |point| nest(&*syntax, kernel, point, file);
        let places =
            conflict.prescriptions.iter().flat_map(|&Prescription { remedy, position }| {
                let places = match position {
                    Position::Between { points, across_iterations } => {
                        places::between(&points.map(nest), across_iterations)
                    }
                    Position::Before(point) => places::beside(&nest(point), Place::Before),
                    Position::After(point) => places::beside(&nest(point), Place::After),
                };
                places.into_iter().map(move |place| (remedy, insert::gap(text, &place)))
            });
        ranked.extend(places.enumerate().map(|(rank, (remedy, gap))| (rank, index, remedy, gap)));
    }
    ranked.sort_by_key(|&(rank, index, ..)| (rank, index));
    let mut gaps: IndexMap<(usize, Remedy), (insert::Gap, Vec<usize>)> = IndexMap::new();
    for (_, index, remedy, gap) in ranked {
        gaps.entry((gap.offset, remedy)).or_insert((gap, Vec::new())).1.push(index);
    }
    let mut proposals = Vec::new();
    for ((_, remedy), (gap, served)) in gaps {
        let accesses = served.iter().flat_map(|&index| conflicts[index].accesses);
        let objects = accesses.flat_map(|point| kernel.statement(point).action.accesses());
        let spaces: Vec<Space> = objects.map(|(object, _)| kernel.objects[object].space).collect();
        if let Some(statement) = syntax.statement(remedy, &spaces) {
            proposals.push(Proposal { remedy, insertion: gap.fill(&statement), conflicts: served });
        }
    }
    proposals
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
