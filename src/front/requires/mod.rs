//! Turns a C expression over a kernel's arguments and launch sizes, as `--requires` takes it, into
//! a term.

use crate::base::settings::Input;
use crate::front::c_tokens::{Kind, Token, tokens};
use crate::ir::{FunctionId, Kernel, Op, Role, Sort, Term, Threads};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// It names something that this kernel does not have.
    UnknownName(String),
    Malformed(String),
}

/// A bit-vector, with its C type's signedness.
#[derive(Clone, Copy)]
struct Value {
    term: Term,
    signed: bool,
}

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

const MAX_TOKENS: usize = 2_000;

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    kernel: &'a mut Kernel,
    floats: &'a [FunctionId],
    long_bits: u32,
}

/// Arithmetic wraps, the arguments among `floats` are refused, and `long_bits` is the width of
/// `size_t`.
pub(crate) fn parse(
    text: &str,
    kernel: &mut Kernel,
    floats: &[FunctionId],
    long_bits: u32,
) -> Result<Term, Error> {
    let mut parser =
        Parser { text, tokens: tokens(text).collect(), next: 0, kernel, floats, long_bits };
    if parser.tokens.len() > MAX_TOKENS {
        return Err(Error::Malformed(format!("it has more than {MAX_TOKENS} tokens")));
    }
    let value = parser.conditional()?;
    if parser.next < parser.tokens.len() {
        return Err(parser.expected("an operator"));
    }
    Ok(parser.truth(value))
}

impl<'a> Parser<'a> {
    /// The next token's text, with a two-character operator whole.
    fn peek(&self) -> &'a str {
        let Some(token) = self.tokens.get(self.next) else { return "" };
        let pair = self.text.get(token.start..token.start + 2);
        pair.filter(|pair| LEVELS.iter().any(|level| level.contains(pair))).unwrap_or(token.text)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek() == symbol;
        if found {
            self.next += if self.tokens[self.next].kind == Kind::Symbol { symbol.len() } else { 1 };
        }
        found
    }

    fn expected(&self, what: &str) -> Error {
        Error::Malformed(match self.peek() {
            "" => format!("expected {what} at the end"),
            found => format!("expected {what}, found `{found}`"),
        })
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Error> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn int(&mut self, value: u32) -> Value {
        Value { term: self.kernel.terms.constant(Sort::Bv(32), value), signed: true }
    }

    fn width(&self, value: Value) -> u32 {
        self.kernel.terms.sort(value.term).width()
    }

    fn truth(&mut self, value: Value) -> Term {
        let pool = &mut self.kernel.terms;
        if let (Op::Ite, &[condition, then, otherwise]) =
            (pool.op(value.term), pool.operands(value.term))
            && pool.is(then, 1)
            && pool.is(otherwise, 0)
        {
            return condition;
        }
        let zero = pool.constant(pool.sort(value.term), 0);
        let is_zero = pool.eq(value.term, zero);
        pool.not(is_zero)
    }

    fn boolean(&mut self, condition: Term) -> Value {
        let (one, zero) = (self.int(1).term, self.int(0).term);
        Value { term: self.kernel.terms.ite(condition, one, zero), signed: true }
    }

    fn convert(&mut self, value: Value, width: u32, signed: bool) -> Value {
        Value { term: self.kernel.terms.resize(value.term, width, value.signed), signed }
    }

    fn promote(&mut self, value: Value) -> Value {
        if self.width(value) < 32 { self.convert(value, 32, true) } else { value }
    }

    /// C's usual arithmetic conversions.
    fn balance(&mut self, left: Value, right: Value) -> (Term, Term, bool) {
        let (left, right) = (self.promote(left), self.promote(right));
        let width = self.width(left).max(self.width(right));
        let signed = [left, right].iter().all(|&value| value.signed || self.width(value) < width);
        (self.convert(left, width, signed).term, self.convert(right, width, signed).term, signed)
    }

    fn conditional(&mut self) -> Result<Value, Error> {
        let condition = self.level(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.conditional()?;
        self.expect(":")?;
        let otherwise = self.conditional()?;
        let (condition, (then, otherwise, signed)) =
            (self.truth(condition), self.balance(then, otherwise));
        Ok(Value { term: self.kernel.terms.ite(condition, then, otherwise), signed })
    }

    fn level(&mut self, level: usize) -> Result<Value, Error> {
        let Some(operators) = LEVELS.get(level) else {
            return stacker::maybe_grow(1 << 16, 1 << 22, || self.unary());
        };
        let mut left = self.level(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.level(level + 1)?;
            left = self.binary(operator, left, right);
        }
        Ok(left)
    }

    fn binary(&mut self, operator: &str, left: Value, mut right: Value) -> Value {
        if matches!(operator, "&&" | "||") {
            let (left, right) = (self.truth(left), self.truth(right));
            let both = self.kernel.terms.binary(
                if operator == "&&" { Op::And } else { Op::Or },
                left,
                right,
            );
            return self.boolean(both);
        }
        if matches!(operator, "<<" | ">>") {
            let left = self.promote(left);
            right = self.convert(right, self.width(left), left.signed);
        }
        let (a, b, signed) = self.balance(left, right);
        let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
        let less = by_sign(Op::SignedLess, Op::Less);
        let (op, a, b) = match operator {
            "==" | "!=" => (Op::Eq, a, b),
            "<" | ">=" => (less, a, b),
            ">" | "<=" => (less, b, a),
            "+" => (Op::Add, a, b),
            "-" => (Op::Sub, a, b),
            "*" => (Op::Mul, a, b),
            "/" => (by_sign(Op::SignedDiv, Op::Div), a, b),
            "%" => (by_sign(Op::SignedRem, Op::Rem), a, b),
            "<<" => (Op::Shl, a, b),
            ">>" => (by_sign(Op::SignedShr, Op::Shr), a, b),
            "&" => (Op::BitAnd, a, b),
            "|" => (Op::BitOr, a, b),
            _ => (Op::BitXor, a, b),
        };
        let mut term = self.kernel.terms.binary(op, a, b);
        if matches!(operator, "!=" | ">=" | "<=") {
            term = self.kernel.terms.not(term);
        }
        if self.kernel.terms.sort(term) == Sort::Bool {
            self.boolean(term)
        } else {
            Value { term, signed }
        }
    }

    fn unary(&mut self) -> Result<Value, Error> {
        let Some(operator) = ["!", "-", "+", "~"].into_iter().find(|operator| self.eat(operator))
        else {
            return self.primary();
        };
        let (operand, zero) = (self.level(LEVELS.len())?, self.int(0));
        Ok(match operator {
            "!" => self.binary("==", operand, zero),
            "~" => {
                let (negated, one) = (self.binary("-", zero, operand), self.int(1));
                self.binary("-", negated, one)
            }
            _ => self.binary(operator, zero, operand),
        })
    }

    /// The width and signedness of the integer type that comes next, if one does.
    fn cast_type(&mut self) -> Option<(u32, bool)> {
        let (start, mut width, mut signed) = (self.next, 32, true);
        loop {
            let word = self.peek();
            match word.strip_prefix('u').unwrap_or(word) {
                "int" | "signed" | "nsigned" | "int32_t" => {}
                "char" | "int8_t" => width = 8,
                "short" | "int16_t" => width = 16,
                "long" | "int64_t" => width = 64,
                "size_t" => (width, signed) = (self.long_bits, false),
                _ => return (self.next > start).then_some((width, signed)),
            }
            signed &= !word.starts_with('u');
            self.next += 1;
        }
    }

    fn primary(&mut self) -> Result<Value, Error> {
        if self.eat("(") {
            if let Some((width, signed)) = self.cast_type() {
                self.expect(")")?;
                let operand = self.level(LEVELS.len())?;
                return Ok(self.convert(operand, width, signed));
            }
            let value = self.conditional()?;
            return self.expect(")").map(|()| value);
        }
        let token = self
            .tokens
            .get(self.next)
            .filter(|token| matches!(token.kind, Kind::Word | Kind::Number));
        let token = *token.ok_or_else(|| self.expected("a name or a number"))?;
        self.next += 1;
        if token.kind == Kind::Number {
            return self
                .number(token.text)
                .ok_or_else(|| Error::Malformed(format!("`{}` is no integer", token.text)));
        }
        if self.eat("(") {
            return self.call(token.text);
        }
        let mut name = token.text.to_owned();
        while self.eat(".") {
            name = format!("{name}.{}", self.peek());
            self.next += 1;
        }
        if self.floats.iter().any(|&function| self.kernel.functions[function].name == name) {
            return Err(Error::Malformed(format!("`{name}` is no integer")));
        }
        self.name(&name).ok_or(Error::UnknownName(name))
    }

    fn number(&mut self, text: &str) -> Option<Value> {
        let text = text.to_ascii_lowercase().replace('\'', "");
        let digits = text.trim_end_matches(['u', 'l']);
        let (unsigned, long) =
            (text[digits.len()..].contains('u'), text[digits.len()..].contains('l'));
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        };
        let value = u64::from_str_radix(digits, radix).ok()?;
        let fits = |&(width, signed): &(u32, bool)| {
            let allowed = if signed { !unsigned } else { unsigned || radix != 10 || width == 64 };
            allowed
                && (width == 64 || !long)
                && u128::from(value) >> (width - u32::from(signed)) == 0
        };
        let (width, signed) =
            [(32, true), (32, false), (64, true), (64, false)].into_iter().find(fits)?;
        Some(Value { term: self.kernel.terms.constant(Sort::Bv(width), value), signed })
    }

    fn call(&mut self, name: &str) -> Result<Value, Error> {
        let first = self.conditional()?;
        let value = match name {
            "__is_pow2" => {
                let (zero, one) = (self.int(0), self.int(1));
                let below = self.binary("-", first, one);
                let shared_bits = self.binary("&", first, below);
                self.binary("==", shared_bits, zero)
            }
            "__implies" | "min" | "max" => {
                self.expect(",")?;
                let second = self.conditional()?;
                if name == "__implies" {
                    let (premise, conclusion) = (self.truth(first), self.truth(second));
                    let holds = self.kernel.terms.implies(premise, conclusion);
                    self.boolean(holds)
                } else {
                    let takes_first =
                        self.binary(if name == "min" { "<" } else { ">" }, first, second);
                    let (takes_first, (a, b, signed)) =
                        (self.truth(takes_first), self.balance(first, second));
                    Value { term: self.kernel.terms.ite(takes_first, a, b), signed }
                }
            }
            "get_local_size" | "get_num_groups" | "get_global_size" => {
                let axis = (0..3).find(|&axis| self.kernel.terms.is(first.term, axis));
                let axis = axis
                    .ok_or_else(|| Error::Malformed(format!("`{name}` takes 0, 1 or 2")))?
                    .into();
                let (size, count) =
                    self.sizes(axis, self.long_bits).ok_or(Error::UnknownName(name.into()))?;
                match name {
                    "get_local_size" => size,
                    "get_num_groups" => count,
                    _ => self.binary("*", size, count),
                }
            }
            _ => return Err(Error::Malformed(format!("it cannot call `{name}`"))),
        };
        self.expect(")").map(|()| value)
    }

    /// A group's size and the number of groups.
    fn sizes(&mut self, axis: usize, width: u32) -> Option<(Value, Value)> {
        let Threads::Grid(grid) = self.kernel.threads.clone() else { return None };
        let mut read = |function| {
            let term = self.kernel.apply(function, &[]);
            self.convert(Value { term, signed: false }, width, false)
        };
        Some((read(grid.group_size[axis]), read(grid.num_groups[axis])))
    }

    fn name(&mut self, name: &str) -> Option<Value> {
        let argument = self.kernel.functions.iter().find_map(|(id, function)| {
            match (function.role, function.result) {
                (Role::Input { signed }, Sort::Bv(_) | Sort::Bool) if function.name == name => {
                    function.parameters.is_empty().then_some((id, signed))
                }
                _ => None,
            }
        });
        if let Some((function, signed)) = argument {
            let term = self.kernel.apply(function, &[]);
            let is_boolean = self.kernel.terms.sort(term) == Sort::Bool;
            return Some(if is_boolean { self.boolean(term) } else { Value { term, signed } });
        }
        if let Some(value) = ["false", "true"].iter().position(|&word| word == name) {
            return Some(self.int(value as u32));
        }
        let (variable, field) = name.split_once('.')?;
        let (size, count) =
            self.sizes(["x", "y", "z"].iter().position(|&axis| axis == field)?, 32)?;
        [("blockDim", size), ("gridDim", count)]
            .into_iter()
            .find(|entry| entry.0 == variable)
            .map(|entry| entry.1)
    }
}

/// What `--requires` would make of a text, whose arguments must be integers.
pub(crate) fn parse_condition(text: &str, kernel: &mut Kernel, input: &Input) -> Option<Term> {
    parse(text, kernel, &[], input.pointer_bits.unwrap_or(64)).ok()
}
