//! Checked fixes: tries barriers in a copy of the text, and keeps those that the prover accepts.
//!
//! A barrier is a fix for a race if, with it, that race is proved absent and so is every fault that
//! was proved absent before. The file's other kernels that reach it must be proved not to diverge.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use super::kernel::{Context, guarded};

use crate::base::deadline::Deadline;
use crate::base::settings::{Checks, Input};
use crate::base::source::{FileId, SourceMap, Span};
use crate::front::Lowered;
use crate::ir::{Action, Kernel, Mode};
use crate::prove::{self, Fault};
use crate::suggest::barriers::{self as fix, Insertion};
use crate::verdict::{Conflict, Finding, Fix};

/// The file that was asked for comes first in its sources. Headers are not patched: other files
/// rely on them.
const MAIN_FILE: FileId = FileId(0);

/// With more open faults than this, each trial would take about as long as the proof did.
const MAX_FAULTS: usize = 24;

/// The most barriers that are tried in one kernel.
const MAX_TRIALS: usize = 6;

/// The most statements in all the trials of one kernel, so that a large kernel gets few trials, or
/// none.
const MAX_WORK: usize = 6_000;

/// The share of the kernel's remaining time that the trials may take.
const TIME_SHARE: f64 = 0.1;

/// A fault by its kind and its lines in the original text, which is how findings are told apart.
type Topic = (Discriminant<Fault>, [(FileId, u32); 2]);

struct Trials<'a> {
    front_end: &'a dyn crate::front::FrontEnd,
    kernel: &'a Kernel,
    context: &'a Context,
    deadline: Deadline,
}

/// Gives a fix to each race for which one is found. `unproved` is all that the prover left of this
/// kernel.
pub(super) fn attach(
    findings: &mut [Finding],
    kernel: &Kernel,
    unproved: &[Fault],
    context: &Context,
    deadline: &Deadline,
) {
    let (conflicts, mut races): (Vec<_>, Vec<_>) =
        findings.iter_mut().filter_map(|finding| Some((finding.conflict?, finding))).unzip();
    let size: usize = kernel.blocks.iter().map(|(_, block)| block.statements.len() + 1).sum();
    let allowed = MAX_TRIALS.min(MAX_WORK / size);
    let Some(front_end) = crate::front::for_path(&context.sources.file(MAIN_FILE).path) else {
        return;
    };
    if allowed == 0 || unproved.len() > MAX_FAULTS {
        return;
    }
    let trials = Trials { front_end, kernel, context, deadline: deadline.share(TIME_SHARE) };
    let topic = |fault| topic(fault, kernel, |span| Some(line(&context.sources, span)));
    let before: HashSet<Topic> = unproved.iter().copied().filter_map(topic).collect();
    let as_fault = |conflict: &Conflict| Fault::Race(conflict.accesses.map(|at| (at, Mode::Write)));
    let wanted: Vec<Option<Topic>> = conflicts.iter().map(as_fault).map(topic).collect();
    // A failure here must not cost the verdict.
    let proposals =
        guarded(|| fix::propose(front_end, kernel, &conflicts, MAIN_FILE, &context.sources))
            .unwrap_or_default();
    let mut proposals = proposals.into_iter();
    for _ in 0..allowed {
        let useful = proposals
            .find(|proposal| proposal.conflicts.iter().any(|&index| races[index].fix.is_none()));
        let Some(proposal) = useful.filter(|_| trials.deadline.check().is_ok()) else { return };
        let after = guarded(|| trials.unproved_with(&proposal.insertion)).unwrap_or_default();
        let Some(after) = after.filter(|after| after.is_subset(&before)) else { continue };
        for (race, topic) in races.iter_mut().zip(&wanted) {
            let cured = topic.is_some_and(|topic| !after.contains(&topic));
            if cured && (race.fix.is_none() || after.is_empty()) {
                race.fix = Some(describe(&proposal.insertion, after.is_empty()));
            }
        }
    }
}

fn describe(insertion: &Insertion, verified: bool) -> Fix {
    let effect = if verified {
        "the kernel is verified"
    } else {
        "this race is gone, and no finding is added"
    };
    let offset = insertion.offset as u32;
    Fix {
        message: format!("add a barrier: with it, {effect}"),
        span: Span { file: MAIN_FILE, start: offset, end: offset },
        text: insertion.text.clone(),
    }
}

impl Trials<'_> {
    /// What cannot be proved of the patched kernel. `None` if the patch is of no use, whatever it
    /// cures.
    fn unproved_with(&self, insertion: &Insertion) -> Option<HashSet<Topic>> {
        let (original, settings) = (&self.context.sources, &self.context.settings);
        let main = original.file(MAIN_FILE);
        let mut sources = SourceMap::default();
        sources.add(&main.path, insertion.apply(&main.text).as_bytes());
        let input = Input { kernel: None, ..settings.input.clone() };
        let kernels = self.front_end.lower(MAIN_FILE, &mut sources, &input, &self.deadline).ok()?;
        let original_line = |span: Span| match span.file {
            MAIN_FILE => {
                let start = insertion.original_offset(span.start as usize)? as u32;
                Some(line(original, Span { start, ..span }))
            }
            _ => Some(line(&sources, span)),
        };

        let checks = Checks { dump_smt: None, ..settings.checks.clone() };
        let (mut unproved, mut found) = (HashSet::new(), false);
        for lowered in kernels {
            let Lowered::Ready(mut kernel) = lowered else { continue };
            let is_ours = kernel.name == self.kernel.name;
            if !is_ours && !has_new_barrier(&kernel, insertion) {
                continue;
            }
            if is_ours {
                found |= has_new_barrier(&kernel, insertion);
                if checks.array_bounds {
                    crate::ir::passes::bounds::assert_bounds(&mut kernel);
                }
                for fault in self.faults(&kernel, &checks)? {
                    unproved.insert(topic(fault, &kernel, original_line)?);
                }
            } else {
                let faults =
                    self.faults(&kernel, &Checks { only_divergence: true, ..checks.clone() })?;
                if !faults.into_iter().all(|fault| is_assertion(fault, &kernel)) {
                    return None;
                }
            }
        }
        found.then_some(unproved)
    }

    /// Every fault that is not ruled out, or `None` if they could not all be listed.
    fn faults(&self, kernel: &Kernel, checks: &Checks) -> Option<Vec<Fault>> {
        let proof = prove::glance(kernel, checks, &self.deadline);
        (!proof.incomplete && !proof.vacuous)
            .then(|| proof.suspects.iter().map(|suspect| suspect.fault).collect())
    }
}

/// It has not if the place is one that a macro or a `return` cuts off.
fn has_new_barrier(kernel: &Kernel, insertion: &Insertion) -> bool {
    let is_new = |span: Span| {
        span.file == MAIN_FILE && insertion.original_offset(span.start as usize).is_none()
    };
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    statements
        .any(|statement| matches!(statement.action, Action::Barrier(_)) && is_new(statement.span))
}

fn is_assertion(fault: Fault, kernel: &Kernel) -> bool {
    matches!(fault, Fault::Reaches(point) if matches!(kernel.statement(point).action, Action::Assert { .. }))
}

fn line(sources: &SourceMap, span: Span) -> (FileId, u32) {
    (span.file, sources.file(span.file).line_column(span.start).0)
}

/// `None` if the fault is in text that has no line.
fn topic(
    fault: Fault,
    kernel: &Kernel,
    line: impl Fn(Span) -> Option<(FileId, u32)>,
) -> Option<Topic> {
    let [first, second] = match fault {
        Fault::Race(accesses) => accesses.map(|(point, _)| kernel.statement(point).span),
        Fault::Divergence(point) | Fault::Reaches(point) => [kernel.statement(point).span; 2],
        Fault::Irreducible(block) => [kernel.blocks[block].span; 2],
    };
    let (first, second) = (line(first)?, line(second)?);
    Some((discriminant(&fault), [first.min(second), first.max(second)]))
}
