//! Respells OpenMP's constructs as loops, since clang is not asked to read them.
//!
//! A team runs its statement once for each thread, and a thread may skip a `single` one. Any number
//! of turns covers both, and also a build without OpenMP. A `parallel for` is a loop already. A
//! variable of which each thread gets a new copy is unknown at each turn.

use super::edits::Edits;
use crate::front::c_tokens::{Kind, Token, tokens};

const CONSTRUCTS: [&str; 7] =
    ["parallel", "teams", "single", "master", "masked", "section", "task"];

pub(super) fn respell(text: &str, edits: &mut Edits) {
    if !text.contains("omp ") && !text.contains("omp\t") {
        return;
    }
    let mut plain = Vec::new();
    for token in tokens(text) {
        match token.directive() {
            Some(it)
                if it.name == "pragma"
                    && let Some(head) = as_loop(it.rest) =>
            {
                edits.replace(token.range(), head);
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
            && let Some(head) = as_loop(string.text.trim_matches('"'))
        {
            edits.replace(operator.start..closer.end(), head);
        }
    }
}

/// `None` if the pragma changes nothing that we read.
fn as_loop(pragma: &str) -> Option<String> {
    let ["omp", construct, clauses @ ..] = &Vec::from_iter(tokens(pragma).map(|it| it.text))[..]
    else {
        return None;
    };
    let mut copied = Vec::new();
    for clause in clauses.split(|&it| it == ")") {
        let Some(start) =
            clause.iter().position(|it| ["private", "lastprivate", "reduction"].contains(it))
        else {
            continue;
        };
        let list = clause
            .iter()
            .position(|&it| it == ":")
            .filter(|_| clause[start] == "reduction")
            .unwrap_or(start + 1);
        copied.extend(
            clause.get(list + 1..)?.split(|&it| it == ",").filter_map(|it| it.first().copied()),
        );
    }
    let repeats = CONSTRUCTS.contains(construct) && clauses.first() != Some(&"for");
    if copied.is_empty() {
        repeats.then(|| "for(;__racefree_guess<bool>();)".to_owned())
    } else {
        (*construct != "declare").then(|| format!("for(;__racefree_change({});)", copied.join(",")))
    }
}
