//! The work on one kernel: gather the evidence, have it judged, and put the result into words.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::evidence::{Evidence, gather};
use crate::base::deadline::{Deadline, Limits};
use crate::base::settings::{Dump, Settings};
use crate::base::source::{SourceMap, Span};
use crate::base::stats::Stats;
use crate::ir::Kernel;
use crate::report::{Entry, KnownRaces, Location, allow};
use crate::verdict::{self, Alarm, Outcome, Policy, Strictness};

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
        alarms: Vec<Alarm>,
    },
}

/// What the kernels from one run of a front end share.
pub(super) struct Context {
    pub file: String,
    pub variant: Option<String>,
    pub sources: SourceMap,
    pub settings: Settings,
    pub known_races: KnownRaces,
    pub dump: Option<Dump>,
    pub notes: Vec<String>,
    pub limits: Limits,
    /// Each kernel's share of the front end's time, which counts against its limit.
    pub front_time: Duration,
    /// A limit or a failure touched the front end or a kernel, so the results must not be cached.
    pub was_disturbed: AtomicBool,
}

impl Context {
    pub fn strictness(&self) -> Strictness {
        if self.settings.checks.strict { Strictness::Strict } else { Strictness::TrustsHost }
    }
}

impl Work {
    /// A result for the file as a whole.
    pub fn file(alarms: Vec<Alarm>) -> Work {
        Work::Settled { name: None, span: None, alarms }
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
        let name = self.work.name().map(str::to_owned);
        let _span = tracing::info_span!("kernel", file = context.file, name).entered();
        let without_proof = |alarms, declaration| {
            let outcome = Outcome { proved: None, alarms, declaration };
            entry(Evidence { outcome, ..Evidence::default() }, None, context)
        };
        let mut entry = match self.work {
            Work::Settled { span, alarms, .. } => without_proof(alarms, span),
            Work::Prove(mut kernel) => {
                let time = context.limits.time.saturating_sub(context.front_time);
                let limits = Limits { time, ..context.limits };
                let (deadline, span) = (Deadline::within(limits, cancelled.clone()), kernel.span);
                let result = guarded(|| {
                    entry(gather(&mut kernel, context, &deadline), Some(&kernel), context)
                });
                if result.is_err() || deadline.was_disturbed() {
                    context.was_disturbed.store(true, Ordering::Relaxed);
                }
                result.unwrap_or_else(|cause| without_proof(vec![Alarm::Crash(cause)], Some(span)))
            }
        };
        entry.kernel = name;
        entry.seconds = (context.front_time + start.elapsed()).as_secs_f64();
        tracing::info!(seconds = entry.seconds, "{}", entry.verdict);
        entry
    }
}

fn entry(evidence: Evidence, kernel: Option<&Kernel>, context: &Context) -> Entry {
    let (sources, declaration) = (&context.sources, evidence.outcome.declaration);
    let allowance = &|line, kind| allow::reason(line, kind, sources);
    let policy = Policy { strictness: context.strictness(), allowance };
    let judgement = verdict::decide(evidence.outcome, &policy, sources);
    let mut stats = Stats::default();
    stats.add_time("front end", context.front_time);
    stats.extend(evidence.stats);
    Entry {
        variant: context.variant.clone(),
        location: declaration.map(|span| Location::new(span, String::new(), sources)),
        notes: evidence.notes.into_iter().chain(context.notes.iter().cloned()).collect(),
        stats: Some(stats.into()),
        dump: evidence.dump,
        ..Entry::new(&context.file, judgement, kernel, &evidence.assumptions, sources)
    }
}

/// Turns a panic into its message.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().copied().unwrap_or("no message").to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Verdict;

    #[test]
    fn a_panic_is_an_unknown_that_asks_for_a_report() {
        let cause = guarded(|| Vec::<u8>::new()[std::hint::black_box(1)]).unwrap_err();
        let outcome = Outcome { alarms: vec![Alarm::Crash(cause)], ..Outcome::default() };
        let policy = Policy { strictness: Strictness::default(), allowance: &|_, _| None };
        let sources = SourceMap::default();
        let judgement = verdict::decide(outcome, &policy, &sources);
        let entry = Entry::new("k.cu", judgement, None, &[], &sources);
        assert_eq!(entry.verdict, Verdict::Unknown);
        assert!(entry.findings[0].message.contains("out of bounds"));
        assert!(entry.findings[0].help.as_ref().unwrap().contains("report"));
    }
}
