//! The statements that hold a position, so that a barrier can be put between two. It is a guess: a
//! fix is offered only if the edited file is accepted and verifies.

use crate::front::c_tokens::{Kind, Token, tokens};
use crate::front::{BarrierSyntax, Enclosing, Remedy};
use crate::ir::Space;

pub(super) struct Outline<'a>(Vec<Token<'a>>);

/// A pair of braces that is open, with the statement that is being read between them.
struct Level {
    in_loop: bool,
    /// Statements stand between these braces. The cases of a `switch` and declarations are none.
    has_statements: bool,
    /// The statement's first token.
    start: Option<usize>,
    /// How many parentheses are open, as in the head of a `for`.
    parentheses: usize,
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        Outline(tokens(text).filter(|token| token.kind != Kind::Directive).collect())
    }
}

impl BarrierSyntax for Outline<'_> {
    fn statements_around(&self, offset: usize) -> Vec<Enclosing> {
        let level = |in_loop, has_statements| Level {
            in_loop,
            has_statements,
            start: None,
            parentheses: 0,
        };
        let (tokens, mut levels, mut found) = (&self.0, vec![level(false, false)], Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            if token.text == "}" && levels.len() > 1 {
                levels.pop();
            }
            let Some(own) = levels.last_mut() else { break };
            let first = &tokens[*own.start.get_or_insert(at)];
            match token.text {
                "(" => own.parentheses += 1,
                ")" => own.parentheses = own.parentheses.saturating_sub(1),
                "{" => levels.push(level(
                    matches!(first.text, "for" | "while" | "loop"),
                    first.text != "switch",
                )),
                "}" if tokens.get(at + 1).is_some_and(|next| next.text == "else") => {}
                ";" | "}" if own.parentheses == 0 => {
                    let bytes = first.start..token.end();
                    if own.has_statements && bytes.contains(&offset) {
                        found.insert(0, Enclosing { bytes, in_loop: own.in_loop });
                    }
                    own.start = None;
                }
                _ => {}
            }
        }
        found
    }

    fn statement(&self, remedy: Remedy, spaces: &[Space]) -> Option<String> {
        let barriers =
            [(Space::Shared, "workgroupBarrier();"), (Space::Global, "storageBarrier();")];
        let needed =
            Vec::from_iter(barriers.into_iter().filter(|it| spaces.contains(&it.0)).map(|it| it.1));
        (remedy == Remedy::Barrier).then(|| needed.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_need_no_parentheses() {
        let text = "@compute fn f() { a = 1; for (;;) { if x < 2 { b(); } else { HERE = 1; } } }";
        let found = Outline::new(text).statements_around(text.find("HERE").unwrap());
        let shown = Vec::from_iter(found.into_iter().map(|it| (&text[it.bytes][..4], it.in_loop)));
        assert_eq!(shown, [("for ", false), ("if x", true), ("HERE", false)]);
    }
}
