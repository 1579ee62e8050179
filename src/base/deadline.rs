//! The time limit that every stage obeys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// When work on a kernel must stop: at a time, or as soon as its result is no longer wanted.
#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    end: Instant,
    cancelled: Arc<AtomicBool>,
}

/// The deadline has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimedOut;

impl Deadline {
    pub fn new(limit: Duration, cancelled: Arc<AtomicBool>) -> Deadline {
        Deadline { end: Instant::now() + limit.min(Duration::from_secs(1 << 30)), cancelled }
    }

    pub fn remaining(&self) -> Duration {
        if self.cancelled.load(Ordering::Relaxed) {
            return Duration::ZERO;
        }
        self.end.saturating_duration_since(Instant::now())
    }

    /// A deadline after this share of the time that is left.
    pub fn share(&self, fraction: f64) -> Deadline {
        Deadline::new(self.remaining().mul_f64(fraction), self.cancelled.clone())
    }

    pub fn check(&self) -> Result<(), TimedOut> {
        if self.remaining().is_zero() { Err(TimedOut) } else { Ok(()) }
    }
}
