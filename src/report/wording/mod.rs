//! Puts what the analysis found into words.

pub(super) mod assumptions;
