//! The time limit that every stage obeys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// When work on a kernel must stop: at a time, or as soon as its result is no longer wanted.
#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    end: Instant,
    cancelled: Arc<AtomicBool>,
    /// The number of checks that pass before one alone fails.
    #[cfg(test)]
    lapse: Option<Arc<std::sync::atomic::AtomicI64>>,
}

/// The deadline has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimedOut;

impl Deadline {
    pub fn new(limit: Duration, cancelled: Arc<AtomicBool>) -> Deadline {
        Deadline {
            end: Instant::now() + limit.min(Duration::from_secs(1 << 30)),
            cancelled,
            #[cfg(test)]
            lapse: None,
        }
    }

    pub fn remaining(&self) -> Duration {
        if self.cancelled.load(Ordering::Relaxed) {
            return Duration::ZERO;
        }
        self.end.saturating_duration_since(Instant::now())
    }

    /// A deadline after this share of the time that is left.
    pub fn share(&self, fraction: f64) -> Deadline {
        Deadline { end: Instant::now() + self.remaining().mul_f64(fraction), ..self.clone() }
    }

    pub fn check(&self) -> Result<(), TimedOut> {
        #[cfg(test)]
        if self.lapse.as_ref().is_some_and(|left| left.fetch_sub(1, Ordering::Relaxed) == 0) {
            return Err(TimedOut);
        }
        if self.remaining().is_zero() { Err(TimedOut) } else { Ok(()) }
    }
}

#[cfg(test)]
impl Deadline {
    /// A deadline that fails one check, after this many have passed, and no other.
    pub fn lapsing_at(self, check: i64) -> Deadline {
        Deadline { lapse: Some(Arc::new(check.into())), ..self }
    }

    pub fn has_lapsed(&self) -> bool {
        self.lapse.as_ref().is_some_and(|left| left.load(Ordering::Relaxed) < 0)
    }
}
