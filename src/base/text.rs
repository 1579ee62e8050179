//! Small pieces of text handling that several stages need.

use indexmap::IndexSet;

/// The most items that a list in a message names.
const MAX_LISTED: usize = 4;

/// As in "a, b, c, d and 2 more", with no item twice.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let items: IndexSet<String> = items.into_iter().collect();
    let shown = items.iter().take(MAX_LISTED).cloned().collect::<Vec<_>>().join(", ");
    if items.len() > MAX_LISTED {
        format!("{shown} and {} more", items.len() - MAX_LISTED)
    } else {
        shown
    }
}

/// A kernel's name without its template arguments, by which the user may name all its instances.
pub(crate) fn template_name(kernel: &str) -> &str {
    kernel.split('<').next().unwrap_or(kernel)
}
