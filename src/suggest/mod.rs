//! Guesses what would remove a fault, and has each guess proved before it is shown.

pub(crate) mod barriers;
pub(crate) mod benign;
pub(crate) mod preconditions;
pub(crate) mod sizes;
