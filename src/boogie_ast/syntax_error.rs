//! Words for the parser's errors.

use lalrpop_util::ParseError;

use super::lexer::Token;
use crate::base::source::{Diagnostic, FileId, Span};

pub(super) type SyntaxError = ParseError<u32, Token, Diagnostic>;

/// Terminals that go without saying where the first of the pair is expected, and the words that
/// then stand for all.
const CLASSES: [(&str, &str, &[&str]); 5] = [
    (
        "axiom",
        "a declaration",
        &["const", "function", "implementation", "procedure", "type", "var"],
    ),
    (
        "havoc",
        "a statement",
        &["a name", "assert", "assume", "break", "call", "free", "goto", "if", "return", "while"],
    ),
    (
        "old",
        "an expression",
        &[
            "a name",
            "an integer",
            "a decimal",
            "a bit-vector",
            "true",
            "false",
            "int",
            "real",
            "if",
            "(",
            "-",
            "!",
        ],
    ),
    ("bool", "a type", &["a name", "int", "real", "(", "[", "<"]),
    ("an operator", "an operator", &["<", ">", "-", "*", ":", "[", "("]),
];

pub(super) fn describe(error: SyntaxError, file: FileId, text: &str) -> Diagnostic {
    let (start, end, expected, found) = match error {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token: (start, Token::Refused(refusal), end), .. } => {
            return Diagnostic::at(
                Span { file, start, end },
                refusal.message(&text[start as usize..end as usize]),
            );
        }
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            let shown: String = text[start as usize..end as usize].chars().take(40).collect();
            (start, end, expected, format!("`{shown}`"))
        }
        ParseError::UnrecognizedEof { location, expected } => {
            (location, location, expected, "the end of the file".into())
        }
        ParseError::InvalidToken { location }
        | ParseError::ExtraToken { token: (location, ..) } => {
            return Diagnostic::at(Span { file, start: location, end: location }, "syntax error");
        }
    };
    Diagnostic::at(
        Span { file, start, end },
        format!("expected {}, found {found}", alternatives(&expected)),
    )
}

fn alternatives(expected: &[String]) -> String {
    let mut terminals: Vec<&str> =
        expected.iter().map(|terminal| terminal.trim_matches('"')).collect();
    let mut classes = Vec::new();
    for (mark, words, members) in CLASSES {
        if terminals.contains(&mark) {
            terminals.retain(|terminal| *terminal != mark && !members.contains(terminal));
            classes.push(words);
        }
    }
    let quote =
        |words: &str| if words.contains(' ') { words.to_owned() } else { format!("`{words}`") };
    let all: Vec<String> = terminals.into_iter().chain(classes).map(quote).collect();
    match all.split_last() {
        None => "something else".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    }
}
