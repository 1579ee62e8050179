//! The Boogie 2 language: syntax tree, parser, name resolution, type checking and printer.
//!
//! Nothing here knows of kernels. Type parameters, code expressions, orders and Civl are refused by
//! name.

mod builder;
mod c_habits;
mod check;
mod checked;
mod lexer;
mod limits;
mod operators;
mod printer;
mod syntax_error;
#[cfg(test)]
mod tests;
mod tree;
mod types;

lalrpop_util::lalrpop_mod!(grammar, "/boogie.rs");

pub(crate) use check::check;
pub(crate) use checked::Checked;
pub(crate) use lexer::is_plain_name;
pub(crate) use printer::print;
pub(crate) use tree::*;
pub(crate) use types::{Type, TypeId};

use builder::Builder;
use lexer::{Token, Tokens};
use limits::Limit;

use crate::base::source::{Diagnostic, FileId, Span};

/// Whether `modifies` clauses bind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Boogie's own rules.
    Boogie,
    /// What Bugle writes (`.gbpl`): a procedure may change any global.
    Bugle,
}

/// Parses one file.
pub(crate) fn parse(file: FileId, text: &str) -> Result<Program, Vec<Diagnostic>> {
    let mut program = Program::default();
    parse_into(&mut program, file, text)?;
    Ok(program)
}

/// Adds one more file's declarations to a program. After an error the program must not be checked.
pub(crate) fn parse_into(
    program: &mut Program,
    file: FileId,
    text: &str,
) -> Result<(), Vec<Diagnostic>> {
    Limit::FileSize
        .check(text.len())
        .map_err(|limit| vec![limit.passed_at(Span { file, start: 0, end: 0 })])?;
    let mut builder = Builder::new(program, file, text);
    let outcome = grammar::FileParser::new().parse(&mut builder, Tokens::new(file, text));
    builder.finish(outcome.err())
}

/// Where the names of a text's attributes are, up to its first lexical error.
pub(crate) fn attribute_names(file: FileId, text: &str) -> Vec<Span> {
    let (mut names, mut before) = (Vec::new(), [Token::Semicolon; 2]);
    for (start, token, end) in Tokens::new(file, text).map_while(Result::ok) {
        if before == [Token::OpenBrace, Token::Colon] && token == Token::Name {
            names.push(Span { file, start, end });
        }
        before = [before[1], token];
    }
    names
}

/// Puts errors in source order, and drops repeats.
fn sorted(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.sort_by_key(|error| error.labels.first().map(|(span, _)| *span));
    errors.dedup();
    errors
}

/// Runs one level of a recursion whose depth the input decides.
fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 4 << 20, level)
}
