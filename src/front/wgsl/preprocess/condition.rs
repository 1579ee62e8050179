//! Evaluates the condition of an `#if` or an `#elif`.

use std::rc::Rc;

use super::lexer::{Kind, Token};
use super::macros::{Context, Macros};
use crate::base::source::{Diagnostic, Span};

const MAX_DEPTH: usize = 200;

/// C's binary operators, the loosest first.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// `None` after an overflow or a division by zero, which is an error only if the result needs it.
type Value = Option<i64>;

/// Adds the names that it looks up to `tested`. Preprocessors differ over `true`, and over whether
/// a macro stands for its tokens or for its value. If that decides the condition, it is an error.
pub(super) fn holds(
    tokens: &[Token],
    directive: Span,
    macros: &mut Macros,
    tested: &mut Vec<Rc<str>>,
) -> Result<bool, Diagnostic> {
    let mut read = |context| {
        let tokens = macros.expand(tokens.to_vec(), context)?;
        let mut parser = Parser {
            rest: &tokens,
            directive,
            context,
            macros,
            tested,
            depth: 0,
            has_negative: false,
        };
        Ok::<_, Diagnostic>(parser.whole())
    };
    let result = read(Context::Condition)??;
    if read(Context::ConditionByValue)?.is_ok_and(|other| other != result) {
        let error = Diagnostic::at(directive, "preprocessors differ over this condition");
        return Err(error.help("put each macro's value in parentheses, and write 1 for `true`"));
    }
    Ok(result)
}

struct Parser<'a> {
    rest: &'a [Token],
    directive: Span,
    context: Context,
    macros: &'a Macros,
    tested: &'a mut Vec<Rc<str>>,
    depth: usize,
    /// Whether some part of the condition is below zero.
    has_negative: bool,
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Result<bool, Diagnostic> {
        let is_unsigned = |it: &Token| integer(&it.text).is_some() && it.text.contains(['u', 'U']);
        let has_unsigned = self.rest.iter().any(is_unsigned);
        let value = self.conditional()?;
        if !self.rest.is_empty() {
            return Err(self.expected("an operator"));
        }
        if has_unsigned && self.has_negative {
            let message = "preprocessors differ over negative numbers beside unsigned ones";
            return Err(Diagnostic::at(self.directive, message));
        }
        let message = "the condition overflows, or divides by zero";
        value.map(|value| value != 0).ok_or_else(|| Diagnostic::at(self.directive, message))
    }

    fn expected(&self, what: &str) -> Diagnostic {
        match self.rest.first() {
            Some(found) => {
                let message = format!("expected {what} in the condition, found `{}`", found.text);
                Diagnostic::at(found.span, message)
            }
            None => Diagnostic::at(self.directive, format!("the condition ends before {what}")),
        }
    }

    fn take_if(&mut self, test: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        let (first, rest) = self.rest.split_first().filter(|(first, _)| test(first))?;
        self.rest = rest;
        Some(first)
    }

    fn take(&mut self, text: &str) -> bool {
        self.take_if(|token| token.is(text)).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn nested(
        &mut self,
        parse: fn(&mut Self) -> Result<Value, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        if self.depth == MAX_DEPTH {
            let message = format!("the condition nests more than {MAX_DEPTH} deep");
            return Err(Diagnostic::at(self.directive, message));
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Result<Value, Diagnostic> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::conditional)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(condition.and_then(|condition| if condition != 0 { then } else { otherwise }))
    }

    /// The longest operator that comes next, and its level. Each of its characters is a token.
    fn operator(&self) -> Option<(&'static str, usize)> {
        let levels = OPERATORS.iter().enumerate();
        let all =
            levels.flat_map(|(level, operators)| operators.iter().map(move |&it| (it, level)));
        let is_next = |operator: &str| match (operator.split_at(1), self.rest) {
            ((one, ""), [first, ..]) => first.is(one),
            ((one, two), [first, next, ..]) => first.is(one) && next.is(two) && !next.follows_blank,
            _ => false,
        };
        all.filter(|(operator, _)| is_next(operator)).max_by_key(|(operator, _)| operator.len())
    }

    fn binary(&mut self, loosest: usize) -> Result<Value, Diagnostic> {
        let mut left = self.unary()?;
        loop {
            self.has_negative |= left.is_some_and(|value| value < 0);
            let next = self.operator().filter(|&(_, level)| level >= loosest);
            let Some((operator, level)) = next else { return Ok(left) };
            self.rest = &self.rest[operator.len()..];
            left = apply(operator, left, self.binary(level + 1)?);
        }
    }

    fn unary(&mut self) -> Result<Value, Diagnostic> {
        if let Some(operator) = self.take_if(|it| matches!(&*it.text, "!" | "~" | "-" | "+")) {
            return Ok(self.nested(Self::unary)?.and_then(|value| match &*operator.text {
                "!" => Some((value == 0).into()),
                "~" => Some(!value),
                "-" => value.checked_neg(),
                _ => Some(value),
            }));
        }
        if self.take("(") {
            let value = self.nested(Self::conditional)?;
            return self.expect(")").map(|()| value);
        }
        if self.take("defined") {
            let has_parentheses = self.take("(");
            let name = self.name().ok_or_else(|| self.expected("a macro's name"))?;
            if has_parentheses {
                self.expect(")")?;
            }
            return Ok(Some(self.macros.is_defined(&name.text).into()));
        }
        if let Some(word) = self.take_if(|it| it.is("true") || it.is("false")) {
            return Ok(Some((word.is("true") && self.context == Context::Condition).into()));
        }
        if self.name().is_some() {
            return Ok(Some(0));
        }
        let number = self.take_if(|token| integer(&token.text).is_some());
        number.map(|token| integer(&token.text)).ok_or_else(|| self.expected("an integer"))
    }

    fn name(&mut self) -> Option<&'a Token> {
        let name = self.take_if(|token| token.kind == Kind::Word)?;
        self.tested.push(name.text.clone());
        Some(name)
    }
}

/// With the suffixes of WGSL and of C. A leading zero is octal to some and decimal to others.
fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'i', 'l', 'L']);
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => digits.parse().ok().filter(|&value| value < 8 || !digits.starts_with('0')),
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let left = left?;
    match operator {
        "||" if left != 0 => return Some(1),
        "&&" if left == 0 => return Some(0),
        _ => {}
    }
    let right = right?;
    let shift = u32::try_from(right).ok().filter(|&shift| shift < 63);
    Some(match operator {
        "||" | "&&" => (right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_mul(1 << shift?)?,
        ">>" => left >> shift?,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        _ => unreachable!("`{operator}` is not in OPERATORS"),
    })
}
