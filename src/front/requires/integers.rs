//! C's integer types and operators, on terms. Signed arithmetic wraps.

use super::syntax::{BinaryOp, UnaryOp};
use crate::ir::{Op, Pool, Sort, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub width: u32,
    pub signed: bool,
}

impl Type {
    pub const INT: Type = Type { width: 32, signed: true };
    pub const UNSIGNED: Type = Type { width: 32, signed: false };
    const LONG: Type = Type { width: 64, signed: true };
    const UNSIGNED_LONG: Type = Type { width: 64, signed: false };

    fn holds(self, number: u64) -> bool {
        u128::from(number) >> (self.width - u32::from(self.signed)) == 0
    }
}

/// A bit-vector, with the signedness of its C type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub term: Term,
    pub signed: bool,
}

/// Two operands that have been converted to one type.
struct Balanced {
    left: Term,
    right: Term,
    signed: bool,
}

/// Makes values in a pool.
pub(super) struct Integers<'a>(pub &'a mut Pool);

impl Integers<'_> {
    pub fn int(&mut self, value: u32) -> Value {
        Value { term: self.0.constant(Sort::Bv(32), value), signed: true }
    }

    /// That `s` is `ceil(log2(d))` and below 32, and `m` is `2^32 * (2^s - d) / d + 1`.
    pub fn is_fast_divisor(&mut self, operands: [Value; 3]) -> Value {
        let words = operands.map(|it| self.convert(it, Type::UNSIGNED).term);
        let terms = &mut *self.0;
        let [d, m, s] = words.map(|it| terms.resize_unsigned(it, 64));
        let [one, width] = [1, 32].map(|it| terms.constant(Sort::Bv(64), it));
        let (power, twice) = (terms.binary(Op::Shl, one, s), terms.binary(Op::Add, d, d));
        let excess = terms.binary(Op::Sub, power, d);
        let scaled = terms.binary(Op::Shl, excess, width);
        let quotient = terms.binary(Op::Div, scaled, d);
        let exact = terms.offset(quotient, 1);
        let conditions = [
            terms.less(s, width),
            terms.at_most(Op::Less, d, power),
            terms.less(power, twice),
            terms.eq(m, exact),
        ];
        let all = terms.all(conditions);
        self.boolean(all)
    }

    /// A literal has the first type that its suffix and its base allow, and that holds it.
    pub fn literal(&mut self, text: &str) -> Option<Value> {
        let text = text.to_ascii_lowercase().replace('\'', "");
        let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        };
        let number = u64::from_str_radix(digits, radix).ok()?;
        let allowed: &[Type] = match (suffix.contains('u'), suffix.contains('l')) {
            (true, true) => &[Type::UNSIGNED_LONG],
            (true, false) => &[Type::UNSIGNED, Type::UNSIGNED_LONG],
            (false, true) => &[Type::LONG, Type::UNSIGNED_LONG],
            (false, false) if radix == 10 => &[Type::INT, Type::LONG, Type::UNSIGNED_LONG],
            (false, false) => &[Type::INT, Type::UNSIGNED, Type::LONG, Type::UNSIGNED_LONG],
        };
        let ty = allowed.iter().find(|ty| ty.holds(number))?;
        Some(Value { term: self.0.constant(Sort::Bv(ty.width), number), signed: ty.signed })
    }

    fn width(&self, value: Value) -> u32 {
        self.0.sort(value.term).width()
    }

    /// Whether a value is other than zero.
    pub fn truth(&mut self, value: Value) -> Term {
        let pool = &mut *self.0;
        if let Some([condition, then, otherwise]) = pool.parts(value.term, Op::Ite)
            && pool.is(then, 1)
            && pool.is(otherwise, 0)
        {
            return condition;
        }
        let zero = pool.constant(pool.sort(value.term), 0);
        let is_zero = pool.eq(value.term, zero);
        pool.not(is_zero)
    }

    /// The `int` that is 1 if a condition holds, and else 0.
    pub fn boolean(&mut self, condition: Term) -> Value {
        let (one, zero) = (self.int(1).term, self.int(0).term);
        Value { term: self.0.ite(condition, one, zero), signed: true }
    }

    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        Value { term: self.0.resize(value.term, to.width, value.signed), signed: to.signed }
    }

    fn promote(&mut self, value: Value) -> Value {
        if self.width(value) < Type::INT.width { self.convert(value, Type::INT) } else { value }
    }

    /// C's usual arithmetic conversions.
    fn balance(&mut self, left: Value, right: Value) -> Balanced {
        let (left, right) = (self.promote(left), self.promote(right));
        let width = self.width(left).max(self.width(right));
        let signed = [left, right].iter().all(|&value| value.signed || self.width(value) < width);
        let common = Type { width, signed };
        Balanced {
            left: self.convert(left, common).term,
            right: self.convert(right, common).term,
            signed,
        }
    }

    pub fn conditional(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let condition = self.truth(condition);
        let Balanced { left, right, signed } = self.balance(then, otherwise);
        Value { term: self.0.ite(condition, left, right), signed }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        let zero = self.int(0);
        match op {
            UnaryOp::Not => self.binary(BinaryOp::Equal, operand, zero),
            UnaryOp::Plus => self.binary(BinaryOp::Add, zero, operand),
            UnaryOp::Minus => self.binary(BinaryOp::Sub, zero, operand),
            UnaryOp::Complement => {
                let negated = self.binary(BinaryOp::Sub, zero, operand);
                let one = self.int(1);
                self.binary(BinaryOp::Sub, negated, one)
            }
            UnaryOp::IsPowerOfTwo => {
                let one = self.int(1);
                let below = self.binary(BinaryOp::Sub, operand, one);
                let shared_bits = self.binary(BinaryOp::BitAnd, operand, below);
                self.binary(BinaryOp::Equal, shared_bits, zero)
            }
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        match op {
            BinaryOp::Or => self.logical(left, right, |pool, a, b| pool.binary(Op::Or, a, b)),
            BinaryOp::And => self.logical(left, right, |pool, a, b| pool.binary(Op::And, a, b)),
            BinaryOp::Implies => self.logical(left, right, Pool::implies),

            BinaryOp::Equal
            | BinaryOp::NotEqual
            | BinaryOp::Less
            | BinaryOp::AtMost
            | BinaryOp::Greater
            | BinaryOp::AtLeast => self.compare(op, left, right),

            BinaryOp::Add => self.arithmetic(Op::Add, Op::Add, left, right),
            BinaryOp::Sub => self.arithmetic(Op::Sub, Op::Sub, left, right),
            BinaryOp::Mul => self.arithmetic(Op::Mul, Op::Mul, left, right),
            BinaryOp::Div => self.arithmetic(Op::SignedDiv, Op::Div, left, right),
            BinaryOp::Rem => self.arithmetic(Op::SignedRem, Op::Rem, left, right),
            BinaryOp::BitOr => self.arithmetic(Op::BitOr, Op::BitOr, left, right),
            BinaryOp::BitXor => self.arithmetic(Op::BitXor, Op::BitXor, left, right),
            BinaryOp::BitAnd => self.arithmetic(Op::BitAnd, Op::BitAnd, left, right),
            BinaryOp::ShiftLeft => self.shift(Op::Shl, Op::Shl, left, right),
            BinaryOp::ShiftRight => self.shift(Op::SignedShr, Op::Shr, left, right),

            BinaryOp::Min => {
                let takes_left = self.compare(BinaryOp::Less, left, right);
                self.conditional(takes_left, left, right)
            }
            BinaryOp::Max => {
                let takes_left = self.compare(BinaryOp::Greater, left, right);
                self.conditional(takes_left, left, right)
            }
        }
    }

    fn logical(
        &mut self,
        left: Value,
        right: Value,
        join: fn(&mut Pool, Term, Term) -> Term,
    ) -> Value {
        let (left, right) = (self.truth(left), self.truth(right));
        let holds = join(self.0, left, right);
        self.boolean(holds)
    }

    fn compare(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let Balanced { left, right, signed } = self.balance(left, right);
        let less = if signed { Op::SignedLess } else { Op::Less };
        let test = match op {
            BinaryOp::Less | BinaryOp::AtLeast => self.0.binary(less, left, right),
            BinaryOp::Greater | BinaryOp::AtMost => self.0.binary(less, right, left),
            _ => self.0.binary(Op::Eq, left, right),
        };
        let is_negated = matches!(op, BinaryOp::AtLeast | BinaryOp::AtMost | BinaryOp::NotEqual);
        let holds = if is_negated { self.0.not(test) } else { test };
        self.boolean(holds)
    }

    fn arithmetic(&mut self, if_signed: Op, if_unsigned: Op, left: Value, right: Value) -> Value {
        let Balanced { left, right, signed } = self.balance(left, right);
        let op = if signed { if_signed } else { if_unsigned };
        Value { term: self.0.binary(op, left, right), signed }
    }

    /// The result has the type of the left operand alone.
    fn shift(&mut self, if_signed: Op, if_unsigned: Op, left: Value, right: Value) -> Value {
        let left = self.promote(left);
        let right = self.convert(right, Type { width: self.width(left), signed: left.signed });
        self.arithmetic(if_signed, if_unsigned, left, right)
    }
}
