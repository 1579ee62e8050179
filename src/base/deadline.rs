//! The limits on time and memory that every stage obeys.
//!
//! No search is planned by them: [`budget`](super::budget) does that. They only stop all work on a
//! kernel at once, and keep the reason, so that the driver can tell a whole answer from a cut one.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::memory;

/// What `--timeout` and `--max-memory` allow one kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub time: Duration,
    pub bytes: u64,
    /// In the units of [`work`](super::budget::work). Only instances of templates and slices have a
    /// limit on it.
    pub work: u64,
}

/// When work on a kernel must stop: at a limit, or as soon as its result is no longer wanted.
#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    start: Instant,
    end: Instant,
    max_bytes: u64,
    max_work: u64,
    cancelled: Arc<AtomicBool>,
    record: Arc<Record>,
    /// The number of checks that pass before one alone fails.
    #[cfg(test)]
    lapse: Option<Arc<std::sync::atomic::AtomicI64>>,
}

/// What the threads that work on one kernel have told its deadline.
#[derive(Debug, Default)]
struct Record {
    bytes: AtomicU64,
    work: AtomicU64,
    clang_microseconds: AtomicU64,
    interruption: OnceLock<Interruption>,
    has_seen_failure: AtomicBool,
}

/// Why work was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interruption {
    Time,
    Memory {
        max_bytes: u64,
    },
    /// The instances of a template have used up their budget.
    Work,
    /// The same, of the recorded launches of a kernel.
    OtherLaunches,
    /// The process of this program ended with no answer, or could not be started.
    Lost {
        program: &'static str,
    },
}

impl fmt::Display for Interruption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Interruption::Time => f.write_str("the time limit passed"),
            Interruption::Memory { max_bytes } => {
                write!(f, "the memory limit of {} MB was reached", max_bytes >> 20)
            }
            Interruption::Work => f.write_str(
                "not checked, since other instances used up the template's share of work",
            ),
            Interruption::OtherLaunches => f.write_str(
                "some launches were not checked, since others used up the kernel's share of work",
            ),
            Interruption::Lost { program } => write!(f, "{program} ended with no answer"),
        }
    }
}

/// The work must stop. [`Deadline::interruption`] says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimedOut;

impl Deadline {
    /// For work that starts now, on this thread.
    pub fn within(limits: Limits, cancelled: Arc<AtomicBool>) -> Deadline {
        memory::start_afresh();
        let start = Instant::now();
        Deadline {
            start,
            end: start + limits.time.min(Duration::from_secs(1 << 30)),
            max_bytes: limits.bytes,
            max_work: limits.work,
            cancelled,
            record: Arc::default(),
            #[cfg(test)]
            lapse: None,
        }
    }

    /// The same deadline, for work that stands for so many kernels.
    pub fn for_kernels(&self, kernels: u32) -> Deadline {
        let end = self.start + (self.end - self.start) * kernels.max(1);
        Deadline { end, ..self.clone() }
    }

    /// Once a check has failed, so does every later one.
    pub fn check(&self) -> Result<(), TimedOut> {
        #[cfg(test)]
        if self.lapse.as_ref().is_some_and(|left| left.fetch_sub(1, Ordering::Relaxed) == 0) {
            return Err(TimedOut);
        }
        self.check_with_child(0)
    }

    /// The same, while a child process holds so many bytes for this work.
    pub fn check_with_child(&self, child_bytes: u64) -> Result<(), TimedOut> {
        if self.interruption().is_some() {
            Err(TimedOut)
        } else if self.cancelled.load(Ordering::Relaxed) || Instant::now() >= self.end {
            Err(self.interrupt(Interruption::Time))
        } else if self.own_bytes() + child_bytes > self.max_bytes {
            Err(self.interrupt(Interruption::Memory { max_bytes: self.max_bytes }))
        } else {
            Ok(())
        }
    }

    /// What a thread has allocated since its last check belongs to the work that it checks for now.
    fn own_bytes(&self) -> u64 {
        let bytes = &self.record.bytes;
        if let Some(growth) = memory::take_growth() {
            let add = |old: u64| old.saturating_add_signed(growth);
            bytes.update(Ordering::Relaxed, Ordering::Relaxed, add);
        }
        bytes.load(Ordering::Relaxed)
    }

    /// Counts work that has been done.
    pub fn charge(&self, work: u64) {
        if self.record.work.fetch_add(work, Ordering::Relaxed) + work > self.max_work {
            self.interrupt(Interruption::Work);
        }
    }

    pub fn work(&self) -> u64 {
        self.record.work.load(Ordering::Relaxed)
    }

    /// Counts the CPU time of a run of clang, for `--stats`.
    pub fn note_clang_time(&self, time: Duration) {
        self.record.clang_microseconds.fetch_add(time.as_micros() as u64, Ordering::Relaxed);
    }

    pub fn clang_time(&self) -> Duration {
        Duration::from_micros(self.record.clang_microseconds.load(Ordering::Relaxed))
    }

    /// Stops the work. The first reason stands.
    pub fn interrupt(&self, reason: Interruption) -> TimedOut {
        self.record.interruption.get_or_init(|| reason);
        TimedOut
    }

    /// Why some of the work was cut, if any was.
    pub fn interruption(&self) -> Option<Interruption> {
        self.record.interruption.get().copied()
    }

    /// Records a failure that may be the machine's. The work goes on.
    pub fn note_failure(&self) {
        self.record.has_seen_failure.store(true, Ordering::Relaxed);
    }

    /// Whether a limit or a failure has touched the work, so that another run may give more.
    pub fn was_disturbed(&self) -> bool {
        #[cfg(test)]
        if self.has_lapsed() {
            return true;
        }
        self.interruption().is_some() || self.record.has_seen_failure.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
impl Deadline {
    /// With no limit on memory.
    pub fn new(time: Duration, cancelled: Arc<AtomicBool>) -> Deadline {
        Deadline::within(Limits { time, bytes: u64::MAX, work: u64::MAX }, cancelled)
    }

    /// A deadline that fails one check, after this many have passed, and no other.
    pub fn lapsing_at(self, check: i64) -> Deadline {
        Deadline { lapse: Some(Arc::new(check.into())), ..self }
    }

    pub fn has_lapsed(&self) -> bool {
        self.lapse.as_ref().is_some_and(|left| left.load(Ordering::Relaxed) < 0)
    }
}
