//! Words for the parser's errors.

use lalrpop_util::ParseError;

use super::c_habits::Stop;
use super::lexer::Token;
use crate::base::source::{Diagnostic, FileId, Span};

pub(super) type SyntaxError = ParseError<u32, Token, Diagnostic>;

/// A set of the grammar's terminals that a message names as a whole.
struct Class {
    words: &'static str,
    /// Where this terminal is expected, the whole class is.
    mark: &'static str,
    /// The terminals that then go without saying.
    members: &'static [&'static str],
}

const CLASSES: [Class; 5] = [
    Class {
        words: "a declaration",
        mark: "axiom",
        members: &["const", "function", "implementation", "procedure", "type", "var"],
    },
    Class {
        words: "a statement",
        mark: "havoc",
        members: &[
            "a name", "assert", "assume", "break", "call", "free", "goto", "if", "return", "while",
        ],
    },
    Class {
        words: "an expression",
        mark: "old",
        members: &[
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
    },
    Class { words: "a type", mark: "bool", members: &["a name", "int", "real", "(", "[", "<"] },
    Class {
        words: "an operator",
        mark: "an operator",
        members: &["<", ">", "-", "*", ":", "[", "("],
    },
];

pub(super) fn describe(error: SyntaxError, file: FileId, text: &str) -> Diagnostic {
    let unexpected = |start, end, expected: &[String], found: &str| {
        let message = format!("expected {}, found {found}", alternatives(expected));
        Diagnostic::at(Span { file, start, end }, message)
    };
    match error {
        ParseError::User { error } => error,
        ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
            let (before, after) = (&text[..start as usize], &text[end as usize..]);
            let found = &text[start as usize..end as usize];
            let error = match token {
                Token::Refused(refusal) => {
                    Diagnostic::at(Span { file, start, end }, refusal.message(found))
                }
                _ => {
                    let shown: String = found.chars().take(40).collect();
                    unexpected(start, end, &expected, &format!("`{shown}`"))
                }
            };
            let stop = Stop { before, token: found, after, expected: &terminals(&expected) };
            Diagnostic { help: stop.help(), ..error }
        }
        ParseError::UnrecognizedEof { location, expected } => {
            unexpected(location, location, &expected, "the end of the file")
        }
        ParseError::InvalidToken { location }
        | ParseError::ExtraToken { token: (location, ..) } => {
            Diagnostic::at(Span { file, start: location, end: location }, "syntax error")
        }
    }
}

pub(super) fn expects_declaration(error: &SyntaxError) -> bool {
    matches!(error, ParseError::UnrecognizedToken { expected, .. } if terminals(expected).contains(&"axiom"))
}

/// lalrpop tells which terminals it expected only by their names in the grammar.
fn terminals(expected: &[String]) -> Vec<&str> {
    expected.iter().map(|terminal| terminal.trim_matches('"')).collect()
}

fn alternatives(expected: &[String]) -> String {
    let mut terminals = terminals(expected);
    let mut classes = Vec::new();
    for Class { words, mark, members } in CLASSES {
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
