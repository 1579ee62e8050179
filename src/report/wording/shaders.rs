//! What a finding says differently in a shading language.

use super::Text;
use super::reproduced::INPUTS;
use crate::ir::{Division, Kernel, Role, Vocabulary};

pub(super) const MAY_BE_ORDERED: &str =
    "the accesses conflict, but a barrier that is not followed exactly may order them";

pub(super) const MAKE_BARRIER_WHOLE: &str = "put a memory barrier for all the memory that is exchanged on both sides of the barrier, where \
     every thread reaches it";

pub(super) const NARROW_BARRIER: &str =
    "use a barrier for more threads, or give `--sub-group-size` if the host fixes that";

/// Advice for a fault that was not reproduced.
pub(super) fn if_impossible(kernel: &Kernel) -> &'static str {
    let open_layout = Role::Subgroups(Division::Subgroup);
    if kernel.functions.iter().any(|(_, function)| function.role == open_layout) {
        "if a warp is always so many consecutive threads, say so with `--sub-group-size`; rule out \
         other inputs with `--requires`"
    } else {
        "if it cannot happen, say why with `--requires`"
    }
}

/// Puts the language's nouns in the place of "thread" and "warp".
pub(super) fn rename(text: &mut Text, words: &Vocabulary) {
    let Some(subgroup) = words.subgroup else { return };
    let article = if words.thread.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
    let own = |sentence: &str| {
        let sentence = sentence.replace("a thread", &format!("{article} thread"));
        sentence.replace("thread", words.thread).replace("warp", subgroup)
    };
    let labels = text.labels.iter_mut().chain(&mut text.context).map(|(_, label)| label);
    // The list of inputs, and whatever is between backticks, are the user's own text.
    let notes = text.notes.iter_mut().filter(|note| !note.starts_with(INPUTS));
    let others = text.help.iter_mut().chain(&mut text.reason).chain([&mut text.message]);
    for sentence in labels.chain(notes).chain(others) {
        let parts = sentence.split('`').enumerate();
        let parts = parts.map(|(at, part)| if at % 2 == 0 { own(part) } else { part.to_owned() });
        *sentence = parts.collect::<Vec<_>>().join("`");
    }
}
