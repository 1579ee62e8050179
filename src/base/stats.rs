//! What `--stats` reports.

use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stats {
    pub stages: Vec<(&'static str, Duration)>,
    /// How many pairs of accesses each solver decided, and other counts.
    pub counts: Vec<(&'static str, u64)>,
}
