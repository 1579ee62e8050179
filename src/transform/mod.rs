//! Barrier intervals, and their Boogie form.

pub(crate) mod intervals;
pub(crate) mod print;
