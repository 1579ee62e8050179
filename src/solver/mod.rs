//! Decides queries: with our own arithmetic where it can, and otherwise with Z3.

pub(crate) mod arith;
pub(crate) mod portfolio;
pub(crate) mod query;
pub(crate) mod smt;
