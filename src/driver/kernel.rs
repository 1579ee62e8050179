//! What is to be done for one kernel, and how its evidence becomes an entry of the report.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::cache::KernelCache;
use super::evidence::Evidence;
use crate::base::deadline::Limits;
use crate::base::settings::{Dump, Settings};
use crate::base::source::{SourceMap, Span};
use crate::base::stats::Stats;
use crate::front::triton::RecordedLaunch;
use crate::ir::Kernel;
use crate::report::{Entry, KnownRaces, Location, Statements, allow};
use crate::verdict::{self, Alarm, Outcome, Policy, Strictness};

/// What is left to do for one entry of a report.
pub(super) struct Task {
    pub work: Work,
    pub context: Arc<Context>,
}

pub(super) enum Work {
    Prove(Box<Kernel>),
    Launches {
        name: String,
        span: Span,
        launches: Vec<RecordedLaunch>,
    },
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
    /// Set for all but the first, where the file is compiled for several.
    pub architecture: Option<String>,
    pub sources: SourceMap,
    pub statements: Statements,
    pub settings: Settings,
    pub known_races: KnownRaces,
    pub dump: Option<Dump>,
    pub notes: Vec<String>,
    pub limits: Limits,
    /// Each kernel's share of the front end's time, which counts against its limit.
    pub front_time: Duration,
    /// The same, of clang's CPU time.
    pub clang_time: Duration,
    /// How many the front end gave.
    pub kernels: usize,
    pub cache: Option<Arc<KernelCache>>,
    /// A limit or a failure touched the front end or a kernel, so the results must not be cached.
    pub was_disturbed: AtomicBool,
}

impl Context {
    pub fn strictness(&self) -> Strictness {
        if self.settings.checks.strict { Strictness::Strict } else { Strictness::TrustsHost }
    }

    /// A place as the baseline needs it.
    pub fn place(&self, span: Span) -> Location {
        let at = Location::new(span, String::new(), &self.sources);
        Location { statement: self.statements.around(&at, &self.sources).map(Box::new), ..at }
    }

    /// Has the evidence judged, and puts the result into words.
    pub fn entry(&self, evidence: Evidence, kernel: Option<&Kernel>) -> Entry {
        let (sources, declaration) = (&self.sources, evidence.outcome.declaration);
        let allowance = &|line, kind| allow::reason(line, kind, sources);
        let policy = Policy { strictness: self.strictness(), allowance };
        let judgement = verdict::decide(evidence.outcome, &policy, sources);
        Entry {
            location: declaration.map(|span| Location::new(span, String::new(), sources)),
            notes: evidence.notes,
            stats: Some(evidence.stats.into()),
            dump: evidence.dump,
            ..Entry::new(&self.file, judgement, kernel, &evidence.assumptions, sources)
        }
    }

    pub fn entry_without_proof(&self, alarms: Vec<Alarm>, declaration: Option<Span>) -> Entry {
        let outcome = Outcome { proved: None, alarms, declaration };
        self.entry(Evidence { outcome, ..Evidence::default() }, None)
    }

    /// Adds what belongs to this run of the front end. The kernel's own work took `time`.
    pub fn complete(&self, entry: &mut Entry, name: Option<String>, time: Duration) {
        let mut front = Stats::default();
        front.add_time("front end", self.front_time);
        front.add_clang_time(self.clang_time);
        entry.stats.get_or_insert_default().add_earlier(front.into());
        entry.kernel = name;
        entry.variant = self.variant.clone();
        entry.architecture = self.architecture.clone();
        self.statements.attach(entry, &self.sources);
        entry.notes.extend(self.notes.iter().cloned());
        entry.seconds = (self.front_time + time).as_secs_f64();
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
            Work::Launches { name, .. } => Some(name),
            Work::Settled { name, .. } => name.as_deref(),
        }
    }

    pub fn declaration(&self) -> Option<Span> {
        match self {
            Work::Prove(kernel) => Some(kernel.span),
            Work::Launches { span, .. } => Some(*span),
            Work::Settled { span, .. } => *span,
        }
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
