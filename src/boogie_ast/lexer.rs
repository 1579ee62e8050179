//! Tokens, and the limits on nesting and length that can be told from them alone.

use std::ops::Range;

use logos::Logos;

use super::limits::Limit;
use super::tree::{BinaryOp, BinderKind};
use crate::base::source::{Diagnostic, FileId, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
pub(crate) enum Token {
    /// A leading backslash lets a keyword serve as a name.
    #[regex(r"\\?[A-Za-z'~#$^_.?`][A-Za-z0-9'~#$^_.?`]*")]
    Name,
    #[regex("[0-9]+")]
    Integer,
    #[regex(r"[0-9]+(e-?[0-9]+|\.[0-9]+(e-?[0-9]+)?)")]
    Decimal,
    #[regex("[0-9]+bv[0-9]+")]
    BitVector,
    #[regex(r#""([^"\r\n]|\\")*""#)]
    String,
    #[token("//")]
    LineComment,
    #[token("/*")]
    BlockComment,
    #[regex(r"yield|par|async|\|", |_| Refusal::Civl, priority = 20)]
    #[regex("extends|complete|<:", |_| Refusal::Orders, priority = 20)]
    #[token("|{", |_| Refusal::CodeExpressions)]
    #[regex(r"0x[0-9A-Fa-f]+\.[0-9A-Fa-f-]+|0(NaN|nan|\+oo|-oo)[0-9]+e[0-9]+", |_| Refusal::Floats)]
    #[regex("RN[EA]|RT[PNZ]|roundNearestTiesTo(Even|Away)", |_| Refusal::Floats, priority = 20)]
    #[regex("roundToward(Positive|Negative|Zero)", |_| Refusal::Floats, priority = 20)]
    Refused(Refusal),
    #[token("<==>", |_| BinaryOp::Iff)]
    #[token("⇔", |_| BinaryOp::Iff)]
    #[token("==>", |_| BinaryOp::Implies)]
    #[token("⇒", |_| BinaryOp::Implies)]
    #[token("<==", |_| BinaryOp::Explies)]
    #[token("⇐", |_| BinaryOp::Explies)]
    #[token("&&", |_| BinaryOp::And)]
    #[token("∧", |_| BinaryOp::And)]
    #[token("||", |_| BinaryOp::Or)]
    #[token("∨", |_| BinaryOp::Or)]
    #[token("==", |_| BinaryOp::Eq)]
    #[token("!=", |_| BinaryOp::Ne)]
    #[token("≠", |_| BinaryOp::Ne)]
    #[token("<=", |_| BinaryOp::Le)]
    #[token("≤", |_| BinaryOp::Le)]
    #[token(">=", |_| BinaryOp::Ge)]
    #[token("≥", |_| BinaryOp::Ge)]
    #[token("++", |_| BinaryOp::Concat)]
    #[token("+", |_| BinaryOp::Add)]
    #[token("div", |_| BinaryOp::Div)]
    #[token("mod", |_| BinaryOp::Mod)]
    #[token("/", |_| BinaryOp::RealDiv)]
    #[token("**", |_| BinaryOp::Pow)]
    Operator(BinaryOp),
    #[token("forall", |_| BinderKind::Forall)]
    #[token("∀", |_| BinderKind::Forall)]
    #[token("exists", |_| BinderKind::Exists)]
    #[token("∃", |_| BinderKind::Exists)]
    #[token("lambda", |_| BinderKind::Lambda)]
    #[token("λ", |_| BinderKind::Lambda)]
    Binder(BinderKind),
    #[token("assert")]
    Assert,
    #[token("assume")]
    Assume,
    #[token("axiom")]
    Axiom,
    #[token("bool")]
    Bool,
    #[token("break")]
    Break,
    #[token("call")]
    Call,
    #[token("const")]
    Const,
    #[token("else")]
    Else,
    #[token("ensures")]
    Ensures,
    #[token("false")]
    False,
    #[token("free")]
    Free,
    #[token("function")]
    Function,
    #[token("goto")]
    Goto,
    #[token("havoc")]
    Havoc,
    #[token("if")]
    If,
    #[token("implementation")]
    Implementation,
    #[token("int")]
    Int,
    #[token("invariant")]
    Invariant,
    #[token("modifies")]
    Modifies,
    #[token("old")]
    Old,
    #[token("procedure")]
    Procedure,
    #[token("real")]
    Real,
    #[token("requires")]
    Requires,
    #[token("return")]
    Return,
    #[token("returns")]
    Returns,
    #[token("then")]
    Then,
    #[token("true")]
    True,
    #[token("type")]
    Type,
    #[token("unique")]
    Unique,
    #[token("var")]
    Var,
    #[token("where")]
    Where,
    #[token("while")]
    While,
    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("::")]
    #[token("•")]
    Dot,
    #[token(":=")]
    Becomes,
    #[token("=")]
    Equals,
    #[token("<")]
    Less,
    #[token(">")]
    Greater,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("!")]
    #[token("¬")]
    Bang,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
}

/// Why a piece of text can be no part of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Civl,
    Orders,
    CodeExpressions,
    Floats,
    Directive,
    OpenString,
    Character,
}

impl Refusal {
    pub fn message(self, text: &str) -> String {
        let unsupported =
            |what| format!("`{text}` belongs to Boogie's {what}, which are not supported");
        match self {
            Refusal::Civl => unsupported("Civl extensions"),
            Refusal::Orders => unsupported("orders"),
            Refusal::CodeExpressions => unsupported("code expressions"),
            Refusal::Floats => unsupported("floating-point types"),
            Refusal::Directive => "directives other than `#line N` are not supported".into(),
            Refusal::OpenString => "this string does not end on its line".into(),
            Refusal::Character if text.starts_with(char::REPLACEMENT_CHARACTER) => {
                "these bytes are not UTF-8".into()
            }
            Refusal::Character => {
                format!("unexpected character {:?}", text.chars().next().unwrap_or_default())
            }
        }
    }
}

/// Whether the text is a name as it stands, with no backslash.
pub(crate) fn is_plain_name(text: &str) -> bool {
    let mut lexer = Token::lexer(text);
    lexer.next() == Some(Ok(Token::Name)) && lexer.slice() == text && !text.starts_with('\\')
}

/// The outermost pair of braces round a position, if they are closed.
pub(super) fn outermost_braces(file: FileId, text: &str, position: u32) -> Option<Range<u32>> {
    let (mut opened, mut depth) = (0, 0_usize);
    for (start, token, end) in Tokens::new(file, text).map_while(Result::ok) {
        match (token, depth) {
            (_, 0) if start > position => break,
            (Token::OpenBrace, 0) => (opened, depth) = (start, 1),
            (Token::OpenBrace, _) => depth += 1,
            (Token::CloseBrace, 1) if end > position => return Some(opened..end),
            (Token::CloseBrace, 1..) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The parser's input. An error ends the parse.
pub(super) struct Tokens<'text> {
    lexer: logos::Lexer<'text, Token>,
    file: FileId,
    previous: Token,
    brackets: usize,
    braces: usize,
    /// In the current statement: `if`s that wait for their `else`, and operations.
    open_ifs: usize,
    operations: usize,
}

impl<'text> Tokens<'text> {
    pub fn new(file: FileId, text: &'text str) -> Self {
        let lexer = Token::lexer(text);
        Tokens {
            lexer,
            file,
            previous: Token::Semicolon,
            brackets: 0,
            braces: 0,
            open_ifs: 0,
            operations: 0,
        }
    }

    fn span(&self) -> Span {
        let range = self.lexer.span();
        Span { file: self.file, start: range.start as u32, end: range.end as u32 }
    }

    fn take_line(&mut self) {
        let rest = self.lexer.remainder();
        self.lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
    }

    /// Block comments nest.
    fn skip_block_comment(&mut self) -> Result<(), Diagnostic> {
        let rest = self.lexer.remainder().as_bytes();
        let (mut at, mut depth) = (0, 1);
        while depth > 0 {
            (at, depth) = match rest.get(at..at + 2) {
                Some(b"/*") => (at + 2, depth + 1),
                Some(b"*/") => (at + 2, depth - 1),
                Some(_) => (at + 1, depth),
                None => return Err(Diagnostic::at(self.span(), "this comment never ends")),
            };
        }
        self.lexer.bump(at);
        Ok(())
    }

    /// A `#` in the first column starts a directive, and not a name.
    fn at_directive(&self) -> bool {
        let (before, rest) = self.lexer.source().as_bytes().split_at(self.lexer.span().start);
        rest[0] == b'#' && matches!(before.last(), None | Some(b'\n' | b'\r'))
    }

    /// Takes a directive's line, and tells whether it is `#line N`, which changes nothing here.
    fn take_directive(&mut self) -> bool {
        self.take_line();
        let mut words = self.lexer.slice().split_whitespace();
        words.next() == Some("#line")
            && words.next().is_some_and(|line| line.parse::<u32>().is_ok())
    }

    fn check_limits(&mut self, token: Token) -> Result<(), Limit> {
        match token {
            Token::OpenParen | Token::OpenBracket => {
                self.brackets += 1;
                self.operations +=
                    usize::from(token == Token::OpenBracket || self.previous == Token::Name);
            }
            Token::CloseParen | Token::CloseBracket => {
                self.brackets = self.brackets.saturating_sub(1)
            }
            Token::OpenBrace | Token::CloseBrace | Token::Semicolon => {
                self.braces += usize::from(token == Token::OpenBrace);
                self.braces = self.braces.saturating_sub(usize::from(token == Token::CloseBrace));
                if self.brackets == 0 {
                    (self.open_ifs, self.operations) = (0, 0);
                }
                if token == Token::OpenBrace {
                    // An attribute's braces make no block.
                    Limit::Blocks.check(
                        self.braces - usize::from(self.lexer.remainder().starts_with(':')),
                    )?;
                }
            }
            Token::If => self.open_ifs += 1,
            Token::Else => self.open_ifs = self.open_ifs.saturating_sub(1),
            Token::Operator(_) | Token::Less | Token::Greater | Token::Minus | Token::Star => {
                self.operations += 1
            }
            Token::Bang | Token::Then => self.operations += 1,
            Token::Integer | Token::Decimal | Token::BitVector => {
                let number =
                    self.lexer.slice().bytes().take_while(|&byte| byte != b'b' && byte != b'e');
                return Limit::Digits.check(number.filter(u8::is_ascii_digit).count());
            }
            _ => return Ok(()),
        }
        Limit::Brackets.check(self.brackets.max(self.open_ifs))?;
        Limit::Operations.check(self.operations)
    }

    fn next_token(&mut self) -> Result<Option<Token>, Diagnostic> {
        while let Some(found) = self.lexer.next() {
            match found {
                Ok(Token::LineComment) => self.take_line(),
                Ok(Token::BlockComment) => self.skip_block_comment()?,
                Ok(Token::Name) if self.at_directive() => {
                    if !self.take_directive() {
                        return Ok(Some(Token::Refused(Refusal::Directive)));
                    }
                }
                Ok(token) => {
                    self.check_limits(token).map_err(|limit| limit.passed_at(self.span()))?;
                    self.previous = token;
                    return Ok(Some(token));
                }
                Err(()) if self.lexer.slice().starts_with('"') => {
                    return Ok(Some(Token::Refused(Refusal::OpenString)));
                }
                Err(()) => return Ok(Some(Token::Refused(Refusal::Character))),
            }
        }
        Ok(None)
    }
}

impl Iterator for Tokens<'_> {
    type Item = Result<(u32, Token, u32), Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        let token = self.next_token().transpose()?;
        let span = self.span();
        Some(token.map(|token| (span.start, token, span.end)))
    }
}
