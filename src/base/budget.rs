//! How a kernel's time and work are divided among the stages.
//!
//! Nothing here is trusted. A stage that runs out of its budget leaves a question open, so a
//! smaller number can only turn an answer into `unknown`.

/// The share of the time left that compiling and reading host code may take.
pub(crate) const HOST_CODE_SHARE: f64 = 0.8;
