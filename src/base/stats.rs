//! What `--stats` reports.

use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stats {
    pub stages: Vec<(&'static str, Duration)>,
    /// How many pairs of accesses each solver decided, and other counts.
    pub counts: Vec<(&'static str, u64)>,
}

impl Stats {
    pub fn add_time(&mut self, stage: &'static str, time: Duration) {
        match self.stages.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += time,
            None => self.stages.push((stage, time)),
        }
    }

    /// Leaves it out if clang did not run.
    pub fn add_clang_time(&mut self, time: Duration) {
        if !time.is_zero() {
            self.add_time("CPU of clang", time);
        }
    }
}
