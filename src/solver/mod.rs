//! Decides queries: with our own arithmetic where it can, and otherwise with Z3.

pub(crate) mod arith;
mod memo;
pub(crate) mod portfolio;
mod products;
pub(crate) mod query;
pub(crate) mod smt;
