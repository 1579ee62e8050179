//! Groups C's tokens into the terminals of the grammar.
//!
//! No word is reserved, since a kernel may call an argument `min` or `uint`. A word is a function
//! if a parenthesis follows it, a type if it stands where a cast starts, and otherwise a name.

use super::syntax::{BinaryOp, SizeQuery, TypeWord, Width};
use crate::front::c_tokens::{self, Kind};
use crate::ir::{IndexRange, Property};

const TWO_CHARACTER_OPERATORS: [&str; 9] = ["->", "||", "&&", "==", "!=", "<=", ">=", "<<", ">>"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'text> {
    Number(&'text str),
    /// With its fields, as in `size.x` and `shape.strides[1]`.
    Name(String),
    Type(TypeWord),
    IsFastDivisor,
    IsPowerOfTwo,
    NoOverlap(IndexRange),
    Property(Property),
    SizeQuery(SizeQuery),
    FunctionOfTwo(BinaryOp),
    UnknownFunction(&'text str),
    /// Any other text. The grammar refuses what is none of its operators.
    Symbol(&'text str),
}

pub(super) struct Lexeme<'text> {
    pub token: Token<'text>,
    /// Its first word or symbol, for a message to quote.
    pub text: &'text str,
}

impl Token<'_> {
    fn is_function(&self) -> bool {
        matches!(
            self,
            Token::IsFastDivisor
                | Token::IsPowerOfTwo
                | Token::NoOverlap(_)
                | Token::Property(_)
                | Token::SizeQuery(_)
                | Token::FunctionOfTwo(_)
                | Token::UnknownFunction(_)
        )
    }
}

pub(super) fn lexemes(text: &str) -> Vec<Lexeme<'_>> {
    let mut found = Vec::new();
    let all = whole_operators(text);
    let mut rest = all.iter();
    while let Some(first) = rest.next() {
        let token = match first.kind {
            Kind::Number => Token::Number(first.text),
            Kind::Word => {
                if let Some(word) = type_word(first.text).filter(|_| may_be_in_cast(&found)) {
                    Token::Type(word)
                } else if rest.as_slice().first().is_some_and(|next| next.text == "(") {
                    function(first.text)
                } else {
                    Token::Name(with_selectors(first.text, &mut rest))
                }
            }
            Kind::Symbol | Kind::Quoted | Kind::Directive => Token::Symbol(first.text),
        };
        found.push(Lexeme { token, text: first.text });
    }
    found
}

/// A name with the fields after it, and with the constant indices after a field or before one.
fn with_selectors(first: &str, rest: &mut std::slice::Iter<c_tokens::Token>) -> String {
    let mut name = first.to_owned();
    loop {
        let length = match rest.as_slice() {
            [selector, ..] if matches!(selector.text, "." | "->") => 2,
            [open, index, close, after @ ..] if (open.text, close.text) == ("[", "]") => {
                let has_field = name != first || after.first().is_some_and(|it| it.text == ".");
                if index.kind != Kind::Number || !has_field {
                    return name;
                }
                3
            }
            _ => return name,
        };
        name.extend(rest.by_ref().take(length).map(|token| token.text));
    }
}

/// C's tokens, with each operator of two characters as one.
fn whole_operators(text: &str) -> Vec<c_tokens::Token<'_>> {
    let mut found = Vec::new();
    let mut tokens = c_tokens::tokens(text);
    while let Some(mut token) = tokens.next() {
        if let Some(pair) = text.get(token.start..token.start + 2)
            && TWO_CHARACTER_OPERATORS.contains(&pair)
        {
            token.text = pair;
            tokens.next();
        }
        found.push(token);
    }
    found
}

/// Whether the next word follows a type, or a parenthesis that opens no call.
fn may_be_in_cast(before: &[Lexeme]) -> bool {
    match before {
        [.., last] if matches!(last.token, Token::Type(_)) => true,
        [.., function, _] if function.token.is_function() => false,
        [.., last] => last.token == Token::Symbol("("),
        [] => false,
    }
}

fn function(name: &str) -> Token<'_> {
    match name {
        "__is_fast_divisor" => Token::IsFastDivisor,
        "__is_pow2" => Token::IsPowerOfTwo,
        "__no_overlap" => Token::NoOverlap(IndexRange::Wide),
        "__no_overlap_32" => Token::NoOverlap(IndexRange::Narrow),
        "__implies" => Token::FunctionOfTwo(BinaryOp::Implies),
        "min" => Token::FunctionOfTwo(BinaryOp::Min),
        "max" => Token::FunctionOfTwo(BinaryOp::Max),
        _ if let Some(it) = Property::ALL.into_iter().find(|it| it.name() == name) => {
            Token::Property(it)
        }
        _ => match SizeQuery::ALL.into_iter().find(|query| query.name() == name) {
            Some(query) => Token::SizeQuery(query),
            None => Token::UnknownFunction(name),
        },
    }
}

/// A leading `u` makes a type unsigned, as in `uint`, `uint8_t` and `unsigned` itself.
fn type_word(word: &str) -> Option<TypeWord> {
    let width = match word.strip_prefix('u').unwrap_or(word) {
        "int" | "signed" | "nsigned" | "int32_t" => None,
        "char" | "int8_t" => Some(Width::Bits(8)),
        "short" | "int16_t" => Some(Width::Bits(16)),
        "long" | "int64_t" => Some(Width::Bits(64)),
        "size_t" => Some(Width::Pointer),
        _ => return None,
    };
    Some(TypeWord { width, is_unsigned: word.starts_with('u') || width == Some(Width::Pointer) })
}
