//! Facts that hold in every execution up to its first fault, and that a solver would not find by
//! itself. Trusted: each is added to queries without a proof, so its module says why it holds.

pub(super) mod bit_counts;
pub(super) mod dividers;
pub(super) mod gatherings;
pub(super) mod global_ids;
pub(super) mod locks;
pub(super) mod sharing;
pub(super) mod tables;
pub(super) mod tickets;
pub(super) mod views;
