//! The calls that stand in a module for source code that was cut before it was compiled.

use rustc_hash::{FxHashMap, FxHashSet};

use super::parse::Call;

/// The function that they call. Its argument is the gap's number.
pub(crate) const GAP: &str = "__racefree_gap";

/// All that is known of the text that a module lacks.
#[derive(Debug, Default)]
pub(crate) struct Gaps<'a> {
    pub by_number: FxHashMap<usize, Gap<'a>>,
    /// The source text of each gap, where that is known.
    pub texts: FxHashMap<usize, &'a str>,
    /// Every word of all that was cut, which includes declarations that leave no gap.
    pub all_words: FxHashSet<&'a str>,
    /// What was cut may call code that another file of the program defines.
    pub may_call_other_files: bool,
    /// The names of the host's functions that a missing header may overload.
    pub overloaded: FxHashSet<String>,
    /// By a function's name, whether each of its parameters leads to something `const`.
    pub const_parameters: FxHashMap<String, Vec<bool>>,
}

#[derive(Debug)]
pub(crate) struct Gap<'a> {
    /// The code may have gone on elsewhere than at the next statement.
    pub may_jump: bool,
    /// It uses a missing macro whose body may name any variable.
    pub may_name_any: bool,
    /// Every word of the code, and of the macros that it used.
    pub words: &'a FxHashSet<String>,
}

impl Gap<'_> {
    /// Whether it may name the variable that clang calls so, with a suffix such as `.addr` or `12`.
    pub fn may_name(&self, slot: &str) -> bool {
        let name = slot.split('.').next().unwrap_or(slot);
        let shortest = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        self.may_name_any
            || shortest == 0
            || name == "this"
            // A variable that is returned may live in the slot for the result.
            || name == "retval"
            || (shortest..=name.len()).any(|end| self.words.contains(&name[..end]))
    }
}

/// The number of the gap that a call is, if it is one.
pub(crate) fn number(call: &Call) -> Option<usize> {
    if call.callee.global() != Some(GAP) {
        return None;
    }
    call.arguments.first()?.integer()?.try_into().ok()
}
