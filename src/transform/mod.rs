//! Passes over the IR that the prover and the printers share.

pub(crate) mod bounds;
pub(crate) mod intervals;
pub(crate) mod print;
