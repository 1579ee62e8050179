//! Respells OpenMP's constructs as loops, since clang is not asked to read them.
//!
//! A team runs its statement once for each thread, and a thread may skip a `single` one. Any number
//! of turns covers both, and also a build without OpenMP. A `parallel for` is a loop already.

use super::edits::Edits;
use crate::front::c_tokens::{Kind, Token, tokens};

const ANY_NUMBER_OF_TIMES: &str = "for(;__racefree_guess<bool>();)";

const CONSTRUCTS: [&str; 7] =
    ["parallel", "teams", "single", "master", "masked", "section", "task"];

pub(super) fn respell(text: &str, edits: &mut Edits) {
    if !text.contains("omp ") && !text.contains("omp\t") {
        return;
    }
    let mut plain = Vec::new();
    for token in tokens(text) {
        match token.directive() {
            Some(it) if it.name == "pragma" && repeats_or_skips(it.rest) => {
                edits.replace(token.range(), ANY_NUMBER_OF_TIMES.to_owned());
            }
            Some(_) => {
                let start = token.start + 1;
                plain.extend(
                    tokens(&token.text[1..]).map(|it| Token { start: start + it.start, ..it }),
                );
            }
            None => plain.push(token),
        }
    }
    for [operator, _, string, closer] in plain.array_windows() {
        if operator.text == "_Pragma"
            && string.kind == Kind::Quoted
            && repeats_or_skips(string.text.trim_matches('"'))
        {
            edits.replace(operator.start..closer.end(), ANY_NUMBER_OF_TIMES.to_owned());
        }
    }
}

fn repeats_or_skips(pragma: &str) -> bool {
    let mut words = tokens(pragma).map(|token| token.text);
    words.next() == Some("omp")
        && words.next().is_some_and(|word| CONSTRUCTS.contains(&word))
        && words.next() != Some("for")
}
