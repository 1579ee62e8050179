//! The only module that names Z3.

/// The version of the Z3 library in use.
pub(crate) fn version() -> String {
    z3::full_version().to_string()
}
