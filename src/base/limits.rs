//! The limits on input that hold for every language. Past one, a report names it.

/// The largest file that is read.
pub(crate) const MAX_FILE_BYTES: usize = 64 << 20;

/// The most statements that a kernel may have after inlining.
pub(crate) const MAX_STATEMENTS: usize = 1_000_000;
