//! Splits C and C++ into tokens, with no preprocessing. Any text has tokens.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Number,
    /// A string or a character.
    Quoted,
    /// One character.
    Symbol,
    /// A preprocessor line, with its continuations and without its last line ending.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

/// A preprocessor line, such as `#include <a.h>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Directive<'a> {
    pub name: &'a str,
    /// The text after the name.
    pub rest: &'a str,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn directive(&self) -> Option<Directive<'a>> {
        let line = self.text.strip_prefix('#').filter(|_| self.kind == Kind::Directive)?;
        let name = tokens(line).next()?;
        Some(Directive { name: name.text, rest: line[name.end()..].trim() })
    }
}

pub(crate) fn tokens(text: &str) -> Tokens<'_> {
    Tokens { text, at: 0, starts_line: true }
}

/// Whether a text has the `<<<` of a launch, in which nvcc allows blanks.
pub(crate) fn has_launch(text: &str) -> bool {
    text.contains("hipLaunchKernelGGL")
        || text.match_indices('<').any(|(at, _)| {
            let rest = text[at + 1..].trim_start().strip_prefix('<');
            rest.is_some_and(|rest| rest.trim_start().starts_with('<'))
        })
}

/// Every identifier and keyword, in directives too.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let all = tokens(text).flat_map(|token| {
        let inside = if token.kind == Kind::Directive { &token.text[1..] } else { "" };
        std::iter::once(token).chain(Tokens { text: inside, at: 0, starts_line: false })
    });
    all.filter(|token| token.kind == Kind::Word).map(|token| token.text)
}

/// The words in the conditions of `#if` and its kin.
pub(crate) fn tested_words(text: &str) -> impl Iterator<Item = &str> {
    let directives = tokens(text).filter_map(|token| token.directive());
    let tests = directives.filter(|it| it.name.starts_with("if") || it.name.starts_with("elif"));
    tests.flat_map(|it| words(it.rest))
}

pub(crate) struct Tokens<'a> {
    text: &'a str,
    at: usize,
    starts_line: bool,
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The length of a backslash and the line ending after it.
fn splice(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'\\', b'\n', ..] => Some(2),
        [b'\\', b'\r', b'\n', ..] => Some(3),
        _ => None,
    }
}

impl<'a> Tokens<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
    }

    fn skip_past(&mut self, closer: &str) {
        self.at = self.text[self.at..]
            .find(closer)
            .map_or(self.text.len(), |found| self.at + found + closer.len());
    }

    fn skip_comment(&mut self) -> bool {
        match self.rest() {
            [b'/', b'*', ..] => {
                self.at += 2;
                self.skip_past("*/");
            }
            [b'/', b'/', ..] => {
                while !matches!(self.rest(), [] | [b'\n', ..]) {
                    self.at += splice(self.rest()).unwrap_or(1);
                }
            }
            _ => return false,
        }
        true
    }

    /// A quote that is never closed ends with its line.
    fn skip_quoted(&mut self, quote: u8) {
        self.at += 1;
        loop {
            match self.rest() {
                [] | [b'\n', ..] => return,
                [b'\\', _, ..] => self.at += splice(self.rest()).unwrap_or(2),
                &[byte, ..] => {
                    self.at += 1;
                    if byte == quote {
                        return;
                    }
                }
            }
        }
    }

    fn skip_raw_string(&mut self) {
        let start = self.at + 1;
        self.at = start;
        self.skip_while(|byte| byte != b'(' && !byte.is_ascii_whitespace());
        self.skip_past(&format!("){}\"", &self.text[start..self.at]));
    }

    fn skip_directive(&mut self) {
        loop {
            match *self.rest() {
                [] | [b'\n', ..] => return,
                [quote @ (b'"' | b'\''), ..] => self.skip_quoted(quote),
                _ if self.skip_comment() => {}
                _ => self.at += splice(self.rest()).unwrap_or(1),
            }
        }
    }

    fn skip_number(&mut self) {
        loop {
            match *self.rest() {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => self.at += 2,
                [b'\'', next, ..] if next.is_ascii_alphanumeric() => self.at += 2,
                [byte, ..] if in_word(byte) || byte == b'.' => self.at += 1,
                _ => return,
            }
        }
    }

    fn skip_token(&mut self, first: u8) -> Kind {
        let start = self.at;
        match first {
            b'#' if self.starts_line => {
                self.skip_directive();
                Kind::Directive
            }
            b'"' | b'\'' => {
                self.skip_quoted(first);
                Kind::Quoted
            }
            b'0'..=b'9' => {
                self.skip_number();
                Kind::Number
            }
            _ if in_word(first) => {
                self.skip_while(in_word);
                if self.rest().starts_with(b"\"")
                    && matches!(&self.text[start..self.at], "R" | "LR" | "uR" | "u8R")
                {
                    self.skip_raw_string();
                    return Kind::Quoted;
                }
                Kind::Word
            }
            _ => {
                self.at += 1;
                Kind::Symbol
            }
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let first = *self.rest().first()?;
            if let Some(length) = splice(self.rest()) {
                self.at += length;
            } else if first.is_ascii_whitespace() {
                self.starts_line |= first == b'\n';
                self.at += 1;
            } else if !self.skip_comment() {
                let start = self.at;
                let kind = self.skip_token(first);
                self.starts_line = false;
                return Some(Token { kind, text: &self.text[start..self.at], start });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_comments_and_literals_are_no_tokens() {
        let text = "a /* { */ '}' \"\\\"{\" // } \\\r\n {\nR\"x(\"})x\" 1'000e+3 é;";
        let found: Vec<_> = tokens(text).map(|token| token.text).collect();
        assert_eq!(found, ["a", "'}'", "\"\\\"{\"", "R\"x(\"})x\"", "1'000e+3", "é", ";"]);
    }

    #[test]
    fn a_directive_holds_its_continuations() {
        let text = " # define A \\\n b\nc # d";
        let directive = Directive { name: "define", rest: "A \\\n b" };
        assert_eq!(tokens(text).next().unwrap().directive(), Some(directive));
        assert_eq!(words(text).collect::<Vec<_>>(), ["define", "A", "b", "c", "d"]);
    }

    #[test]
    fn every_prefix_has_tokens() {
        let text = "#if \"é\\é\n/*é*/ R\"é( '\\é' //é\\\n";
        for (end, _) in text.char_indices() {
            assert!(tokens(&text[..end]).all(|token| !token.text.is_empty()));
        }
    }
}
