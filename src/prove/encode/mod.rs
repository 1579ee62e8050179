//! Turns verification conditions into queries. Trusted.
//!
//! The rule throughout is that a query may have too many solutions, but never too few: every real
//! first fault must give a solution of its condition's query. So a fact may always be left out, and
//! a term may always be replaced by a fresh unknown. Only what is asserted needs a reason.

pub(super) mod builder;
pub(super) mod conditions;
pub(super) mod hull;
pub(super) mod protocol;
mod threads;
mod translate;
