//! Turns a C expression over a kernel's arguments and launch sizes, as `--requires` takes it, into
//! a term.
//!
//! ```text
//! n % 32 == 0 && (unsigned)n >= blockDim.x
//! ```
//!
//! [`lexer`] and `grammar/requires.lalrpop` make a [`syntax`] tree of the text. [`lower`] looks up
//! its names, and [`integers`] applies C's conversions and operators. This is trusted code: a
//! proof assumes the term, and the report quotes the text.

mod integers;
mod lexer;
mod lower;
mod syntax;
mod tables;
#[cfg(test)]
mod tests;
mod views;

lalrpop_util::lalrpop_mod!(grammar, "/requires.rs");

use lalrpop_util::ParseError;

use crate::base::settings::Input;
use crate::front::c_tokens::tokens;
use crate::ir::{FunctionId, Kernel, Property, Term};
use lexer::{Lexeme, Token};
use lower::Scope;
use syntax::Expr;

/// This also bounds the depth of a tree.
const MAX_TOKENS: usize = 2_000;

/// The first fault of a text, from the left.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// It names something that this kernel does not have.
    UnknownName(String),
    Malformed(String),
}

struct SyntaxError {
    /// How many lexemes come before the one that does not fit.
    position: usize,
    message: String,
}

/// Arithmetic wraps, the arguments among `floats` are refused, and `pointer_bits` is the width of
/// `size_t`.
pub(crate) fn parse(
    text: &str,
    kernel: &mut Kernel,
    floats: &[FunctionId],
    pointer_bits: u32,
) -> Result<Term, Error> {
    if tokens(text).count() > MAX_TOKENS {
        return Err(Error::Malformed(format!("it has more than {MAX_TOKENS} tokens")));
    }
    let lexemes = lexer::lexemes(text);
    let mut scope = Scope { kernel, floats, pointer_bits, is_in_index: false, wraps: true };
    let error = match tree(&lexemes) {
        Ok(expr) => return scope.condition(&expr),
        Err(error) => error,
    };
    check_prefix(&mut scope, &lexemes[..error.position])?;
    Err(Error::Malformed(error.message))
}

/// What a text that [`parse`] accepts would say if none of its arithmetic wrapped around.
pub(crate) fn parse_unwrapped(text: &str, kernel: &mut Kernel, pointer_bits: u32) -> Option<Term> {
    let mut scope = Scope { kernel, floats: &[], pointer_bits, is_in_index: false, wraps: false };
    scope.condition(&tree(&lexer::lexemes(text)).ok()?).ok()
}

/// Finds a fault that comes before a syntax error. A text such as `size ++ 1` is then meant
/// for another kernel, if this one has no such scalar.
fn check_prefix(scope: &mut Scope, prefix: &[Lexeme]) -> Result<(), Error> {
    for (at, lexeme) in prefix.iter().enumerate() {
        let argument = || first_argument(&prefix[at..]).map(Box::new);
        let expr = match &lexeme.token {
            Token::Name(_) if at > 1 && matches!(prefix[at - 2].token, Token::Property(_)) => None,
            Token::Name(_)
                if at > 3 && prefix[at - 4].token == Token::Property(Property::Disjoint) =>
            {
                None
            }
            Token::Name(name) if is_array(prefix, at) && scope.array(name).is_some() => None,
            Token::Name(name) => Some(Expr::Name(name.clone())),
            Token::Number(text) => Some(Expr::Number(text)),
            &Token::SizeQuery(query) => argument().map(|axis| Expr::Size { query, axis }),
            Token::UnknownFunction(name) => {
                argument().map(|first| Expr::UnknownCall { name, first })
            }
            _ => None,
        };
        if let Some(expr) = expr {
            scope.condition(&expr)?;
        }
    }
    Ok(())
}

/// Whether the name at this position may be subscripted or dereferenced.
fn is_array(lexemes: &[Lexeme], at: usize) -> bool {
    lexemes.get(at + 1).is_some_and(|next| next.text == "[")
        || (at > 0 && lexemes[at - 1].text == "*")
}

/// The first argument of the call with which some lexemes start, if all of it is there.
fn first_argument<'text>(call: &[Lexeme<'text>]) -> Option<Expr<'text>> {
    let (rest, mut depth) = (call.get(2..)?, 0);
    for (at, lexeme) in rest.iter().enumerate() {
        match lexeme.token {
            Token::Symbol(")" | ",") if depth == 0 => return tree(&rest[..at]).ok(),
            Token::Symbol("(") => depth += 1,
            Token::Symbol(")") => depth -= 1,
            _ => {}
        }
    }
    tree(rest).ok()
}

/// What `--requires` would make of a text, whose arguments must be integers.
pub(crate) fn parse_condition(text: &str, kernel: &mut Kernel, input: &Input) -> Option<Term> {
    parse(text, kernel, &[], input.pointer_bits.unwrap_or(64)).ok()
}

fn tree<'text>(lexemes: &[Lexeme<'text>]) -> Result<Expr<'text>, SyntaxError> {
    let numbered =
        lexemes.iter().enumerate().map(|(at, lexeme)| (at, lexeme.token.clone(), at + 1));
    let (position, expected) = match grammar::ExprParser::new().parse(numbered) {
        Ok(expr) => return Ok(expr),
        Err(ParseError::UnrecognizedToken { token: (at, ..), expected }) => (at, expected),
        Err(ParseError::UnrecognizedEof { expected, .. }) => (lexemes.len(), expected),
        Err(ParseError::ExtraToken { token: (at, ..) }) => (at, Vec::new()),
        Err(ParseError::InvalidToken { .. } | ParseError::User { .. }) => {
            unreachable!("neither the lexer nor an action can fail")
        }
    };
    let wanted = most_helpful(&expected);
    let message = match lexemes.get(position) {
        Some(found) => format!("expected {wanted}, found `{}`", found.text),
        None => format!("expected {wanted} at the end"),
    };
    Err(SyntaxError { position, message })
}

/// Of the terminals that could come next, the one that the text cannot do without.
fn most_helpful(expected: &[String]) -> &'static str {
    const WORDING: [(&str, &str); 6] = [
        ("a number", "a name or a number"),
        (":", "`:`"),
        (")", "`)`"),
        (",", "`,`"),
        ("]", "`]`"),
        ("a name", "a name"),
    ];
    for (terminal, wording) in WORDING {
        if expected.iter().any(|quoted| quoted.trim_matches('"') == terminal) {
            return wording;
        }
    }
    "an operator"
}
