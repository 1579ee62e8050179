//! The work on one kernel: prove it, and judge what is left.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::base::deadline::Deadline;
use crate::base::settings::Settings;
use crate::base::source::{Diagnostic, SourceMap, Span};
use crate::ir::Kernel;
use crate::report::{Entry, Location};
use crate::suggest::preconditions as conditions;
use crate::verdict::{Finding, Kind, Outcome};
use crate::{prove, witness};

/// What is left to do for one entry of a report.
pub(super) struct Task {
    pub work: Work,
    pub context: Arc<Context>,
}

pub(super) enum Work {
    Prove(Box<Kernel>),
    /// The front end had the last word.
    Settled {
        name: Option<String>,
        span: Option<Span>,
        findings: Vec<Finding>,
    },
}

/// What the kernels from one run of a front end share.
pub(super) struct Context {
    pub file: String,
    pub variant: Option<String>,
    pub sources: SourceMap,
    pub settings: Settings,
    pub notes: Vec<String>,
    pub time_limit: Duration,
    /// Each kernel's share of the front end's time, which counts against its limit.
    pub front_time: Duration,
}

impl Work {
    /// A result for the file as a whole.
    pub fn file(findings: Vec<Finding>) -> Work {
        Work::Settled { name: None, span: None, findings }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Work::Prove(kernel) => Some(&kernel.name),
            Work::Settled { name, .. } => name.as_deref(),
        }
    }
}

impl Task {
    pub fn run(self, cancelled: &Arc<AtomicBool>) -> Entry {
        let (context, start) = (&*self.context, Instant::now());
        let (name, span, mut outcome) = match self.work {
            Work::Settled { name, span, findings } => {
                (name, span, Outcome { findings, ..Outcome::default() })
            }
            Work::Prove(kernel) => {
                let (name, span) = (kernel.name.clone(), kernel.span);
                let deadline = Deadline::new(
                    context.time_limit.saturating_sub(context.front_time),
                    cancelled.clone(),
                );
                let outcome = guarded(|| decide(kernel, context, &deadline));
                let crashed = |finding| Outcome { findings: vec![finding], ..Outcome::default() };
                (
                    Some(name),
                    Some(span),
                    outcome.unwrap_or_else(|cause| crashed(internal_error(&cause))),
                )
            }
        };
        outcome.stats.stages.insert(0, ("front end", context.front_time));
        outcome.notes.extend(context.notes.iter().cloned());
        let mut entry = Entry::new(&context.file, name, outcome, &context.sources);
        entry.variant = context.variant.clone();
        entry.location = span.map(|span| Location::new(span, String::new(), &context.sources));
        entry.seconds = (context.front_time + start.elapsed()).as_secs_f64();
        entry
    }
}

fn decide(mut kernel: Box<Kernel>, context: &Context, deadline: &Deadline) -> Outcome {
    if context.settings.checks.array_bounds {
        crate::ir::passes::bounds::assert_bounds(&mut kernel);
    }
    let start = Instant::now();
    let sooner = conditions::proof_deadline(&kernel, deadline);
    let mut checks = context.settings.checks.clone();
    checks.past_races |=
        context.sources.files().iter().any(|file| file.text.contains(super::allow::MARKER));
    let proof = prove::prove(&kernel, &checks, &sooner);
    let proving = start.elapsed();
    let suspects: Vec<_> = proof.suspects.iter().map(|suspect| suspect.fault).collect();
    let mut outcome =
        witness::judge(&kernel, &context.settings.checks, proof, &context.sources, &sooner);
    outcome
        .stats
        .stages
        .extend([("proof in all", proving), ("witnesses in all", start.elapsed() - proving)]);
    conditions::infer(
        &kernel,
        &suspects,
        &mut outcome,
        &context.settings,
        &context.sources,
        deadline,
    );
    if outcome.findings.iter().any(|finding| finding.conflict.is_some()) {
        let start = Instant::now();
        super::fixes::attach(&mut outcome.findings, &kernel, &suspects, context, deadline);
        outcome.stats.stages.push(("fixes", start.elapsed()));
    }
    outcome
}

/// Turns a panic into its message.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().copied().unwrap_or("no message").to_owned(),
    })
}

/// A finding with no witness.
pub(super) fn finding(kind: Kind, diagnostic: Diagnostic) -> Finding {
    let Diagnostic { message, labels, help } = diagnostic;
    Finding::new(kind, message, labels, help)
}

pub(super) fn internal_error(cause: &str) -> Finding {
    let diagnostic =
        Diagnostic::new(format!("internal error: {}", cause.lines().next().unwrap_or_default()));
    finding(
        Kind::Unsupported,
        diagnostic.help("this is a bug in racefree; please report it, with this file"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Verdict;

    #[test]
    fn a_panic_is_an_unknown_that_asks_for_a_report() {
        let cause = guarded(|| Vec::<u8>::new()[std::hint::black_box(1)]).unwrap_err();
        let outcome = Outcome { findings: vec![internal_error(&cause)], ..Outcome::default() };
        assert_eq!(outcome.verdict(), Verdict::Unknown);
        assert!(outcome.findings[0].message.contains("out of bounds"));
        assert!(outcome.findings[0].help.as_ref().unwrap().contains("report"));
    }
}
