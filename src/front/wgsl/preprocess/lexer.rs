//! Splits a text into lines of tokens, and drops its comments.

use std::rc::Rc;

use crate::base::source::{Diagnostic, FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    /// A file name in quotes, in a directive.
    Quoted,
    /// One character.
    Symbol,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    pub span: Span,
    pub starts_line: bool,
    pub follows_blank: bool,
    /// Then `span` is the macro's use.
    pub is_from_macro: bool,
    /// It named a macro inside that macro's own expansion, so it is never replaced.
    pub is_final: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    /// Another token at the same place.
    pub fn replaced(&self, kind: Kind, text: &str) -> Token {
        Token { kind, text: text.into(), is_final: false, ..self.clone() }
    }
}

/// From the start of one span to the end of a later one in its file, or else the first alone.
pub(super) fn join(first: Span, last: Span) -> Span {
    if first.file == last.file && first.end <= last.end { first.to(last) } else { first }
}

/// The lines that have tokens. A directive's line starts with `#`, and holds its continuations.
pub(super) fn lines(file: FileId, text: &str) -> Lines<'_> {
    Lines { file, text, at: 0 }
}

pub(super) struct Lines<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
}

/// Each of these ends a line comment in WGSL.
fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

pub(super) fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_blank(c) || is_line_break(c))
}

/// The length of the backslash, the blanks and the line ending with which a text starts.
fn continuation(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('\\')?.trim_start_matches(is_blank);
    let rest = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(is_line_break))?;
    Some(text.len() - rest.len())
}

impl<'a> Lines<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    fn length_of(&self, test: impl Fn(char) -> bool) -> usize {
        self.rest().find(|c| !test(c)).unwrap_or(self.rest().len())
    }

    /// A backslash at its end continues the line, but not the comment.
    fn skip_line_comment(&mut self, in_directive: bool) {
        let comment = &self.rest()[..self.length_of(|c| !is_line_break(c))];
        let continued = comment
            .trim_end_matches(is_blank)
            .strip_suffix('\\')
            .filter(|before| in_directive && continuation(&self.rest()[before.len()..]).is_some());
        self.at += continued.unwrap_or(comment).len();
    }

    fn skip_block_comment(&mut self) -> Result<(), Diagnostic> {
        let (start, mut depth) = (self.at, 0_usize);
        loop {
            match self.text.as_bytes()[self.at..] {
                [b'/', b'*', ..] => (self.at, depth) = (self.at + 2, depth + 1),
                [b'*', b'/', ..] => (self.at, depth) = (self.at + 2, depth - 1),
                [_, ..] => self.at += 1,
                [] => {
                    let error = Diagnostic::at(self.span(start, start + 2), "unclosed comment");
                    return Err(error.help("block comments nest, so each `/*` needs its `*/`"));
                }
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn kind_and_length(&self, first: char, in_directive: bool) -> (Kind, usize) {
        if first.is_ascii_digit() {
            return (Kind::Number, self.length_of(|c| in_word(c) || c == '.'));
        }
        if in_word(first) {
            return (Kind::Word, self.length_of(in_word));
        }
        if first == '"'
            && in_directive
            && let Some(length) = self.rest()[1..].find(|c| c == '"' || is_line_break(c))
            && self.rest()[1 + length..].starts_with('"')
        {
            return (Kind::Quoted, length + 2);
        }
        (Kind::Symbol, 1)
    }

    fn line(&mut self) -> Result<Vec<Token>, Diagnostic> {
        let mut line: Vec<Token> = Vec::new();
        let mut follows_blank = true;
        while let Some(first) = self.rest().chars().next() {
            let in_directive = line.first().is_some_and(|token| token.is("#"));
            if is_line_break(first) && !line.is_empty() {
                break;
            } else if is_line_break(first) || is_blank(first) {
                self.at += first.len_utf8();
            } else if let Some(length) = continuation(self.rest()) {
                self.at += length;
            } else if self.rest().starts_with("//") {
                self.skip_line_comment(in_directive);
            } else if self.rest().starts_with("/*") {
                self.skip_block_comment()?;
            } else {
                let (kind, length) = self.kind_and_length(first, in_directive);
                line.push(Token {
                    kind,
                    text: self.rest()[..length].into(),
                    span: self.span(self.at, self.at + length),
                    starts_line: line.is_empty(),
                    follows_blank: std::mem::take(&mut follows_blank),
                    is_from_macro: false,
                    is_final: false,
                });
                self.at += length;
                continue;
            }
            follows_blank = true;
        }
        Ok(line)
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<Vec<Token>, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        self.line().map(|line| (!line.is_empty()).then_some(line)).transpose()
    }
}
