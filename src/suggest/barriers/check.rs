//! Tries statements in a copy of the text, and keeps those that the prover accepts.
//!
//! A barrier is a fix for a race if, with it, that race is proved absent and so is every fault that
//! was proved absent before. The file's other kernels that reach it must be proved not to diverge.
//! Any other statement is a fix only if the whole kernel is then proved.
//!
//! The kernels of other files are not known here. So in a file that is compiled with others, a
//! statement may go only in the kernel's own body, which they do not reach.

use std::cell::Cell;
use std::collections::HashSet;

use super::insert::Insertion;
use super::{Conflict, Effect, Fix, Remedy, propose};
use crate::base::budget::Effort;
use crate::base::budget::fixes::{MAX_CHECKS, MAX_FAULTS, MAX_STATEMENTS, MAX_WORK};
use crate::base::deadline::Deadline;
use crate::base::settings::{Checks, Input, Settings};
use crate::base::source::{FileId, SourceMap, Span};
use crate::front::{self, FrontEnd, Lowered};
use crate::ir::passes::bounds::assert_bounds;
use crate::ir::{Kernel, LaunchOrigin, Statement};
use crate::prove::{self, Conclusion, OpenFault, Request};
use crate::witness::{AlarmKey, FaultKind};

/// The file that was asked for comes first in its sources. Headers are not patched: other files
/// rely on them.
const MAIN_FILE: FileId = FileId(0);

struct Checker<'a> {
    front_end: &'a dyn FrontEnd,
    kernel: &'a Kernel,
    settings: &'a Settings,
    sources: &'a SourceMap,
    deadline: &'a Deadline,
    /// Other files may call the functions of this one.
    is_shared: bool,
    /// What the checks have cost so far.
    work: Cell<u64>,
}

/// What the prover makes of a patched kernel.
struct Patched {
    effect: Effect,
    /// By their lines in the original text.
    open: HashSet<AlarmKey>,
}

/// A fix for each conflict, where one is found. `open` is all that the prover left of this kernel.
pub(crate) fn find_fixes(
    conflicts: &[Conflict],
    kernel: &Kernel,
    open: &[OpenFault],
    settings: &Settings,
    sources: &SourceMap,
    deadline: &Deadline,
) -> Vec<Option<Fix>> {
    let mut fixes = vec![None; conflicts.len()];
    let size: usize = kernel.blocks.iter().map(|(_, block)| block.statements.len() + 1).sum();
    let checks = MAX_CHECKS.min(MAX_STATEMENTS / size);
    let language = settings.input.language.as_deref();
    let Some(front_end) = front::for_file(sources.file(MAIN_FILE), language) else { return fixes };
    if checks == 0 || open.len() > MAX_FAULTS {
        return fixes;
    }
    let (main, input) = (sources.file(MAIN_FILE), &settings.input);
    let is_shared = !input.joined.is_empty() || front::may_be_included(&main.path, &main.text);
    let checker =
        Checker { front_end, kernel, settings, sources, deadline, is_shared, work: Cell::new(0) };
    let before: HashSet<AlarmKey> =
        open.iter().map(|it| AlarmKey::of_fault(it.fault, kernel, sources)).collect();
    let mut proposals = propose(front_end, kernel, conflicts, MAIN_FILE, sources).into_iter();
    for _ in 0..checks {
        let useful = proposals.find(|it| it.conflicts.iter().any(|&index| fixes[index].is_none()));
        let goes_on = checker.work.get() < MAX_WORK && deadline.check().is_ok();
        let Some(proposal) = useful.filter(|_| goes_on) else { break };
        let after = checker.prove_with(&proposal.insertion);
        let Some(after) = after.filter(|after| after.open.is_subset(&before)) else { continue };
        let (Insertion { offset, text }, remedy) = (proposal.insertion, proposal.remedy);
        let span = Span { file: MAIN_FILE, start: offset as u32, end: offset as u32 };
        for (fix, conflict) in fixes.iter_mut().zip(conflicts) {
            // The prover may have stopped at another fault, and so never have listed this race.
            let is_ended = remedy == Remedy::Barrier
                && before.contains(&conflict.key)
                && !after.open.contains(&conflict.key);
            if after.effect == Effect::Verifies || (fix.is_none() && is_ended) {
                *fix = Some(Fix { span, text: text.clone(), remedy, effect: after.effect });
            }
        }
    }
    fixes
}

impl Checker<'_> {
    /// `None` if the patch is of no use, whatever races it ends.
    fn prove_with(&self, insertion: &Insertion) -> Option<Patched> {
        let main = self.sources.file(MAIN_FILE);
        let mut sources = SourceMap::default();
        sources.add(&main.path, insertion.apply(&main.text).as_bytes());
        let input = Input { kernel: None, ..self.settings.input.clone() };
        let kernels = self.front_end.lower(MAIN_FILE, &mut sources, &input, self.deadline).ok()?;
        // The new barrier itself has no line in the original.
        let original_line = |span: Span| match span.file {
            MAIN_FILE => {
                let start = insertion.original_offset(span.start as usize)? as u32;
                Some(self.sources.line_of(Span { start, ..span }))
            }
            _ => Some(sources.line_of(span)),
        };

        let checks = Checks { dump_smt: None, ..self.settings.checks.clone() };
        let mut patched = Patched { effect: Effect::Verifies, open: HashSet::new() };
        let mut is_patched = false;
        for lowered in kernels {
            let Lowered::Ready(mut kernel) = lowered else { continue };
            if kernel.name == self.kernel.name {
                for statement in new_statements(&kernel, insertion) {
                    if self.is_shared && statement.callers.is_some() {
                        return None;
                    }
                    is_patched = true;
                }
                if checks.array_bounds {
                    assert_bounds(&mut kernel);
                }
                let conclusion = self.prove(&kernel, &checks);
                if !matches!(conclusion, Conclusion::Proved(_)) {
                    patched.effect = Effect::EndsRace;
                }
                for OpenFault { fault, .. } in conclusion.all_open()? {
                    let [first, second] = fault.spans(&kernel).map(original_line);
                    let kind = FaultKind::of(*fault, &kernel);
                    patched.open.insert(AlarmKey::new(kind, [first?, second?]));
                }
            } else if new_statements(&kernel, insertion).next().is_some() {
                let checks = Checks { only_divergence: true, ..checks.clone() };
                for OpenFault { fault, .. } in self.prove(&kernel, &checks).all_open()? {
                    let kind = FaultKind::of(*fault, &kernel);
                    if !matches!(kind, FaultKind::Assertion | FaultKind::InvalidAccess) {
                        return None;
                    }
                }
            }
        }
        is_patched.then_some(patched)
    }

    /// It leaves the hardest queries open.
    fn prove(&self, kernel: &Kernel, checks: &Checks) -> Conclusion {
        // With no launch from the user, what arithmetic cannot prove is seldom true.
        let is_given = kernel.launch == LaunchOrigin::User;
        let effort = if is_given { Effort::Normal } else { Effort::Arithmetic };
        let request = Request { effort, wants_scenarios: false, ..Request::default() };
        let proof = prove::prove(kernel, checks, request, self.deadline);
        self.work.set(self.work.get() + proof.work);
        proof.conclusion
    }
}

/// There are none if the place is one that a macro or a `return` cuts off.
fn new_statements<'k>(
    kernel: &'k Kernel,
    insertion: &Insertion,
) -> impl Iterator<Item = &'k Statement> {
    let is_new = |span: Span| {
        span.file == MAIN_FILE && insertion.original_offset(span.start as usize).is_none()
    };
    let statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    statements.filter(move |statement| is_new(statement.span))
}
