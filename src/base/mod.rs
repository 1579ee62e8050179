//! What every stage needs: sources, settings, and the limits and budgets.

pub(crate) mod budget;
pub(crate) mod cleanup;
pub(crate) mod deadline;
pub(crate) mod files;
pub(crate) mod limits;
pub(crate) mod memory;
pub(crate) mod settings;
pub(crate) mod source;
pub(crate) mod stats;
pub(crate) mod text;
