//! Functions' names as their authors wrote them.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::base::text::template_name;

/// What the demangler adds, as in `k<(unsigned int)32>`.
const NOISE: [&str; 4] = ["(anonymous namespace)::", "(unsigned int)", "(unsigned long)", "(long)"];

/// With its namespaces and template arguments, but no parameters.
pub(super) fn readable(name: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangled = || Symbol::new(name).ok()?.demangle_with_options(&options).ok();
    name.starts_with("_Z").then(demangled).flatten().unwrap_or_else(|| name.to_owned())
}

/// A kernel's name: as [`readable`] gives it, but without what the user would not type.
pub(crate) fn demangle(name: &str) -> String {
    NOISE.iter().fold(readable(name), |name, noise| name.replace(noise, ""))
}

pub(crate) fn unqualified(name: &str) -> &str {
    template_name(name).rsplit("::").next().unwrap_or(name)
}

/// Whether the user means this kernel, with or without its namespaces and template arguments.
pub(crate) fn matches(wanted: &str, name: &str) -> bool {
    [name, template_name(name), unqualified(name)].contains(&wanted)
}
