//! The statements of C and C++ that hold a position, so that a barrier can be put between two. Like
//! the outline, it is a guess: a fix is offered only if the edited file compiles and verifies.

use std::ops::Range;

use super::outline::Outline;
use crate::front::{BarrierSyntax, Enclosing, Remedy};
use crate::ir::Space;

pub(crate) struct Statements<'a> {
    outline: Outline<'a>,
    spelling: fn(Remedy, &[Space]) -> Option<String>,
}

struct Block {
    brace: usize,
    /// A loop of the statement that it belongs to repeats it.
    in_loop: bool,
}

impl BarrierSyntax for Statements<'_> {
    fn statements_around(&self, offset: usize) -> Vec<Enclosing> {
        self.around(offset)
    }

    fn statement(&self, remedy: Remedy, spaces: &[Space]) -> Option<String> {
        (self.spelling)(remedy, spaces)
    }
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str, spelling: fn(Remedy, &[Space]) -> Option<String>) -> Self {
        Statements { outline: Outline::new(text), spelling }
    }

    /// Outermost first. The body of an `if` or a loop counts only if it has braces.
    fn around(&self, offset: usize) -> Vec<Enclosing> {
        let (outline, mut found) = (&self.outline, Vec::new());
        let Some(target) = outline.token_at(offset) else { return found };
        let body = outline.declaration_at(target).and_then(|function| function.body);
        let mut block = body.map(|brace| Block { brace, in_loop: false });
        while let Some(Block { brace, in_loop }) = block {
            let Some(statement) = self.statement_at(brace, target) else { break };
            found.push(Enclosing { bytes: outline.bytes(&statement), in_loop });
            block = self.block_at(statement.start, target);
        }
        found
    }

    /// The tokens of the block's statement that holds a token.
    fn statement_at(&self, brace: usize, target: usize) -> Option<Range<usize>> {
        let (mut start, limit) = (brace + 1, self.outline.after(brace) - 1);
        while start <= target && target < limit {
            let end = self
                .outline
                .after_label(start, limit)
                .unwrap_or_else(|| self.outline.after_whole_statement(start, limit));
            if target < end {
                return Some(start..end);
            }
            start = end.max(start + 1);
        }
        None
    }

    /// The statement's block that holds a token.
    fn block_at(&self, start: usize, target: usize) -> Option<Block> {
        let (mut at, mut in_loop) = (start, false);
        while self.outline.after(at) <= target {
            in_loop |= matches!(self.outline.text(at), "for" | "while" | "do");
            at = self.outline.after(at);
        }
        (self.outline.text(at) == "{").then_some(Block { brace: at, in_loop })
    }
}

impl Outline<'_> {
    /// Passes a statement with all its arms and bodies.
    pub fn after_whole_statement(&self, mut at: usize, limit: usize) -> usize {
        let outline = self;
        let mut unfinished = Vec::new();
        'bodies: while at < limit {
            let first = outline.text(at);
            if matches!(first, "if" | "for" | "while" | "switch" | "do") {
                unfinished.push(first);
                let condition = at + 1 + usize::from(outline.text(at + 1) == "constexpr");
                at = if first == "do" { at + 1 } else { outline.after(condition) };
                continue;
            }
            if first == "try" {
                at = outline.after(at + 1);
                while outline.text(at) == "catch" {
                    at = outline.after(outline.after(at + 1));
                }
            } else {
                at = if first == "{" {
                    outline.after(at)
                } else {
                    outline.after_statement(at, limit)
                };
            }
            while let Some(keyword) = unfinished.pop() {
                if keyword == "do" {
                    at = outline.after_statement(at, limit);
                } else if keyword == "if" && outline.text(at) == "else" {
                    at += 1;
                    continue 'bodies;
                }
            }
            break;
        }
        at.min(limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each statement round `HERE`, marked with a star if it stands in a loop's body.
    fn around(body: &str) -> Vec<String> {
        let text = format!("namespace n {{ void f() {{ a; {body} z; }} }}");
        let found = Statements::new(&text, |_, _| None).around(text.find("HERE").unwrap());
        found
            .into_iter()
            .map(|it| format!("{}{}", if it.in_loop { "*" } else { "" }, &text[it.bytes]))
            .collect()
    }

    #[test]
    fn a_body_without_braces_belongs_to_its_statement() {
        for whole in [
            "if (a) if (b) c; else HERE; else d;",
            "for (;;) do HERE; while (a);",
            "while (HERE) { a; }",
        ] {
            assert_eq!(around(whole), [whole]);
        }
    }

    #[test]
    fn blocks_know_whether_they_repeat() {
        assert_eq!(around("if (a) for (;;) { b; HERE; }")[1..], ["*HERE;"]);
        assert_eq!(around("switch (a) { case 1: HERE; }")[1..], ["HERE;"]);
    }

    #[test]
    fn unfinished_text_is_no_trouble() {
        let text = "void f() { l: do if (a) { for (;;) b[1]; } else { c; } while (d); }";
        for end in 0..text.len() {
            let statements = Statements::new(&text[..end], |_, _| None);
            assert!((0..end).flat_map(|at| statements.around(at)).all(|it| it.bytes.end <= end));
        }
    }
}
