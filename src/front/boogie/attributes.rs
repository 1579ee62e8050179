//! Warns of attributes that look misspelt. Boogie ignores an attribute that it does not know, so
//! `{:tilestatic}` would make a shared variable private, and hide its races.

use indexmap::IndexSet;

use super::bugle;
use crate::base::source::{Diagnostic, FileId};
use crate::boogie_ast;

/// The attributes that change what a kernel means, but for those of Bugle's launch.
const MEANINGFUL: [&str; 14] = [
    "kernel",
    "barrier",
    "barrier_id",
    "thread_id",
    "tile_static",
    "builtin",
    "bvbuiltin",
    "global",
    "group_shared",
    "constant",
    "atomic",
    "grid_barrier",
    "partition",
    "race_checking",
];

pub(super) fn misspelt(file: FileId, text: &str) -> Vec<Diagnostic> {
    // Most files have none, and need not be split into tokens again to show it.
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut written = IndexSet::new();
    for after_brace in text.split('{').skip(1) {
        let name = after_brace.trim_start().strip_prefix(':').map(str::trim_start);
        written.extend(name.and_then(|name| name.split(|c| !is_name(c)).next()));
    }
    if written.into_iter().all(|name| meant(name).is_none()) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for span in boogie_ast::attribute_names(file, text) {
        let name = &text[span.start as usize..span.end as usize];
        if let Some(meant) = meant(name) {
            let message = format!("`{{:{name}}}` is not a known attribute, and has no effect");
            warnings.push(Diagnostic::at(span, message).help(format!("did you mean `{meant}`?")));
        }
    }
    warnings
}

/// The attribute that this is nearly, if it is not one itself.
fn meant(name: &str) -> Option<&'static str> {
    let launch = [bugle::LOCAL_ID, bugle::GROUP_ID, bugle::GROUP_SIZE, bugle::NUM_GROUPS];
    let known = MEANINGFUL.into_iter().chain(launch.into_iter().flatten());
    let lower_case = name.to_ascii_lowercase();
    let distance = |known: &&str| strsim::damerau_levenshtein(&lower_case, known);
    let nearest = known.min_by_key(distance)?;
    let tolerance = if nearest.len() > 8 { 2 } else { 1 };
    (name != nearest && distance(&nearest) <= tolerance).then_some(nearest)
}
