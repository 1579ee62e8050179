//! What the text of a statement that was cut does with the variables that it names.

use rustc_hash::FxHashSet;

use crate::front::c_tokens::{Kind, tokens};

#[derive(Debug, Default)]
pub(super) struct Spelling {
    /// On the left of an `=`, or with its address as a call's first argument.
    pub assigned: FxHashSet<String>,
    /// With its address given to one of the runtime's allocators.
    pub allocated: FxHashSet<String>,
    /// Named as a whole, with no field or element after it.
    pub whole: FxHashSet<String>,
    /// Named so more than once.
    pub repeated: FxHashSet<String>,
}

impl Spelling {
    pub fn new(text: &str) -> Spelling {
        let (all, mut spelling) = (Vec::from_iter(tokens(text)), Spelling::default());
        let allocates = text.contains("cudaMalloc") || text.contains("hipMalloc");
        for (at, token) in all.iter().enumerate().filter(|(_, it)| it.kind == Kind::Word) {
            let (before, after) =
                (text[..token.start].trim_end(), text[token.end()..].trim_start());
            let is_whole = !after.starts_with(['.', '[']) && !after.starts_with("->");
            let is_first =
                before.strip_suffix('&').is_some_and(|it| it.trim_end().ends_with(['(', ')']));
            let end = all[at..].iter().find(|it| it.text.starts_with([',', ';', '(', '{', '=']));
            let is_set = end.is_some_and(|it| {
                text[it.start..].starts_with('=')
                    && !text[it.start..].starts_with("==")
                    && !text[..it.start].ends_with(['!', '<', '>'])
            });
            let sizes = before.trim_end_matches(['(', '*', ' ']).ends_with("sizeof");
            if is_set || (is_first && is_whole && !allocates) {
                spelling.assigned.insert(token.text.to_owned());
            }
            if is_first && is_whole && allocates {
                spelling.allocated.insert(token.text.to_owned());
            }
            if is_whole && !sizes && !spelling.whole.insert(token.text.to_owned()) {
                spelling.repeated.insert(token.text.to_owned());
            }
        }
        spelling
    }
}
