//! Loop invariants: [`guesses`] proposes them, and [`houdini`] keeps those that it can prove.

mod clocks;
pub(super) mod guesses;
pub(super) mod houdini;
