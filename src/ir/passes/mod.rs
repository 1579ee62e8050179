//! Rewrites of a kernel that any front end may use.

pub(crate) mod bounds;
pub(crate) mod launch_assertions;
pub(crate) mod thread_copies;
