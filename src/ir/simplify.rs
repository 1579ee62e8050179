//! Rewrites that a [`Pool`] applies as it builds a term. Trusted: each keeps the term's value.
//!
//! Every rule looks only a step or two into a term whose operands are already simplified. Constants
//! are folded by [`eval`], go to the right of an operation that commutes, and move outwards through
//! sums until they meet. So `(2 + x) + (y - 1)` becomes `(x + y) + 1`, and `x + 1 == x` is false.
//! In the comments, `K` stands for a constant.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use smallvec::SmallVec;

use super::{Op, Pool, Sort, Term, eval};

/// How many stores a select looks past.
const STORE_SEARCH: usize = 300;

/// `if condition then K1 else K2`, which is how C keeps a truth value in an integer.
#[derive(Clone, Copy)]
struct Flag {
    condition: Term,
    then: Term,
    otherwise: Term,
}

/// `base + constant`, or just the constant.
pub(crate) struct Sum {
    pub base: Option<Term>,
    pub constant: IBig,
}

impl Pool {
    /// A simpler term with the same value, if a rule applies.
    pub(super) fn simplify(&mut self, op: Op, sort: Sort, operands: &[Term]) -> Option<Term> {
        if operands.is_empty() || matches!(op, Op::Apply(_) | Op::Store) {
            return None;
        }
        if let Some(value) = self.fold(op, sort, operands) {
            return Some(self.constant(sort, value));
        }
        match (op, operands) {
            (Op::Forall | Op::Other, &[.., body]) => self.value(body).is_some().then_some(body),
            (Op::Ite, &[condition, then, otherwise]) => {
                self.simplify_ite(condition, then, otherwise)
            }
            (Op::Select, &[map, index]) => self.simplify_select(map, index),
            (_, &[a]) => {
                self.lift_flags(op, sort, operands).or_else(|| self.simplify_unary(op, sort, a))
            }
            (_, &[a, b]) => {
                self.lift_flags(op, sort, operands).or_else(|| self.simplify_binary(op, sort, a, b))
            }
            _ => None,
        }
    }

    /// The value of an operation on constants.
    fn fold(&self, op: Op, sort: Sort, operands: &[Term]) -> Option<IBig> {
        let values: Option<SmallVec<[_; 3]>> =
            operands.iter().map(|&t| Some((self.value(t)?, self.sort(t)))).collect();
        eval::apply(op, sort, &values?)
    }

    /// The term as a flag, if it is one.
    fn flag(&self, term: Term) -> Option<Flag> {
        let [condition, then, otherwise] = self.parts(term, Op::Ite)?;
        let is_flag = self.value(then).is_some() && self.value(otherwise).is_some();
        is_flag.then_some(Flag { condition, then, otherwise })
    }

    /// An operation on one or two flags and constants that has only two outcomes is a flag again.
    /// So `(if a then 1 else 0) & (if b then 1 else 0)` is `if a && b then 1 else 0`. This is found
    /// by a truth table, in which bit `i` of a row's number is set if condition `i` is false.
    fn lift_flags(&mut self, op: Op, sort: Sort, operands: &[Term]) -> Option<Term> {
        if operands.iter().any(|&t| self.flag(t).is_none() && self.value(t).is_none()) {
            return None;
        }
        let flags: SmallVec<[_; 2]> = operands.iter().map(|&t| self.flag(t)).collect();
        let mut outcomes: SmallVec<[IBig; 4]> = SmallVec::new();
        for row in 0..4 {
            let mut chosen = SmallVec::<[Term; 2]>::from_slice(operands);
            for (at, flag) in flags.iter().enumerate() {
                if let Some(flag) = flag {
                    chosen[at] = if row & (1 << at) == 0 { flag.then } else { flag.otherwise };
                }
            }
            outcomes.push(self.fold(op, sort, &chosen)?);
        }
        let first = &outcomes[0];
        let second = outcomes.iter().find(|&outcome| outcome != first).unwrap_or(first);
        if outcomes.iter().any(|outcome| outcome != first && outcome != second) {
            return None;
        }

        // The condition under which the outcome is `first`. A constant has no condition to test.
        let yes = self.bool(true);
        let condition = |at: usize| match flags.get(at) {
            Some(Some(flag)) => flag.condition,
            _ => yes,
        };
        let rows: SmallVec<[Term; 4]> = outcomes.iter().map(|it| self.bool(it == first)).collect();
        let when = self.ite(condition(1), rows[0], rows[2]);
        let unless = self.ite(condition(1), rows[1], rows[3]);
        let is_first = self.ite(condition(0), when, unless);
        let first = self.constant(sort, first.clone());
        let second = self.constant(sort, second.clone());
        Some(self.ite(is_first, first, second))
    }

    fn simplify_ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
        if then == otherwise || self.is(condition, 1) {
            return Some(then);
        }
        if self.is(condition, 0) {
            return Some(otherwise);
        }
        if let Some([positive]) = self.parts(condition, Op::Not) {
            return Some(self.ite(positive, otherwise, then));
        }
        if self.is(then, 0) && self.is_zero_quotient(condition, otherwise) {
            return Some(otherwise);
        }
        if self.sort(then) != Sort::Bool
            || (self.value(then).is_none() && self.value(otherwise).is_none())
        {
            return None;
        }
        // A choice between booleans, of which one is constant, is an `and` or an `or`.
        let negated = self.not(condition);
        Some(match (self.value(then).map(IBig::is_one), self.is(otherwise, 1)) {
            (Some(true), _) => self.or(condition, otherwise),
            (Some(false), _) => self.and(negated, otherwise),
            (None, true) => self.or(negated, then),
            (None, false) => self.and(condition, then),
        })
    }

    /// Whether these are `a < b` and `a / b` on bit-vectors, perhaps with a case for `b == 0`. The
    /// first then makes the second 0.
    fn is_zero_quotient(&self, condition: Term, quotient: Term) -> bool {
        let Some([a, b]) = self.parts(condition, Op::Less) else { return false };
        let tests_zero =
            |test| self.parts(test, Op::Eq).is_some_and(|[x, zero]| x == b && self.is(zero, 0));
        let defined = match self.parts(quotient, Op::Ite) {
            Some([test, _, defined]) if tests_zero(test) => defined,
            _ => quotient,
        };
        self.sort(a).width() > 0 && self.parts(defined, Op::Div) == Some([a, b])
    }

    /// The operands of a term, if it has this operation.
    pub fn parts<const N: usize>(&self, term: Term, op: Op) -> Option<[Term; N]> {
        if self.op(term) == op { self.operands(term).try_into().ok() } else { None }
    }

    /// A term as `base + constant`.
    pub fn split_constant(&self, term: Term) -> Sum {
        if let Some(value) = self.value(term) {
            return Sum { base: None, constant: value.clone() };
        }
        if let Some([base, amount]) = self.parts(term, Op::Add)
            && let Some(amount) = self.value(amount)
        {
            return Sum { base: Some(base), constant: amount.clone() };
        }
        Sum { base: Some(term), constant: IBig::ZERO }
    }

    /// Whether two terms are equal, if they differ at most by a constant.
    fn same(&self, a: Term, b: Term) -> Option<bool> {
        let (a, b) = (self.split_constant(a), self.split_constant(b));
        (a.base == b.base).then(|| a.constant == b.constant)
    }

    /// Looks past the stores that are known to be at other indices.
    fn simplify_select(&mut self, map: Term, index: Term) -> Option<Term> {
        let mut rest = map;
        for _ in 0..STORE_SEARCH {
            let Some([older, at, value]) = self.parts(rest, Op::Store) else { break };
            match self.same(at, index) {
                Some(true) => return Some(value),
                Some(false) => rest = older,
                None => break,
            }
        }
        (rest != map).then(|| self.binary(Op::Select, rest, index))
    }

    fn simplify_unary(&mut self, op: Op, sort: Sort, a: Term) -> Option<Term> {
        let inner = self.operands(a).first().copied();
        match (op, self.op(a)) {
            (Op::Not, Op::Not) => inner,
            (Op::Extract(_) | Op::ZeroExtend | Op::SignExtend, _) if sort == self.sort(a) => {
                Some(a)
            }
            (Op::Extract(low), _) => self.simplify_extract(a, low, sort.width()),
            (Op::ZeroExtend | Op::SignExtend, Op::ZeroExtend) => {
                Some(self.make(Op::ZeroExtend, sort, &[inner?]))
            }
            (Op::SignExtend | Op::ToSignedInt, Op::SignExtend) => {
                Some(self.make(op, sort, &[inner?]))
            }
            (Op::ToInt | Op::ToSignedInt, Op::ZeroExtend) => Some(self.as_unsigned(inner?)),
            (Op::FromInt, Op::ToInt) => Some(self.resize(inner?, sort.width(), false)),
            (Op::FromInt, Op::ToSignedInt) => Some(self.resize(inner?, sort.width(), true)),
            (Op::NoSignedWrap, Op::ToSignedInt) if self.sort(inner?) == sort => inner,
            _ => None,
        }
    }

    /// Bits that lie within one part of a wider value are taken from that part.
    fn simplify_extract(&mut self, a: Term, low: u32, width: u32) -> Option<Term> {
        let width_of = |pool: &Pool, term: Term| pool.sort(term).width();
        Some(match (self.op(a), self.operands(a)) {
            (Op::Extract(below), &[whole]) => self.extract(whole, low + below, width),
            (Op::Concat, &[_, part]) | (Op::ZeroExtend | Op::SignExtend, &[part])
                if low + width <= width_of(self, part) =>
            {
                self.extract(part, low, width)
            }
            (Op::ZeroExtend, &[part]) if low >= width_of(self, part) => {
                self.constant(Sort::Bv(width), 0)
            }
            (Op::Concat, &[high, part]) if low >= width_of(self, part) => {
                self.extract(high, low - width_of(self, part), width)
            }
            (op @ (Op::ZeroExtend | Op::SignExtend), &[part]) if low == 0 => {
                self.make(op, Sort::Bv(width), &[part])
            }
            (Op::Ite, &[condition, then, otherwise])
                if [then, otherwise].iter().any(|&t| self.op(t) == Op::Concat) =>
            {
                let (then, otherwise) =
                    (self.extract(then, low, width), self.extract(otherwise, low, width));
                self.ite(condition, then, otherwise)
            }
            _ => return None,
        })
    }

    fn simplify_binary(&mut self, op: Op, sort: Sort, a: Term, b: Term) -> Option<Term> {
        use Op::*;
        let commutes = matches!(op, And | Or | Eq | Add | Mul | BitAnd | BitOr | BitXor);
        // Constants go last, and otherwise the older term goes first.
        let order = |term: Term| (self.value(term).is_some(), term);
        if commutes && order(a) > order(b) {
            return Some(self.binary(op, b, a));
        }
        let opposite = self.parts(a, Not) == Some([b]) || self.parts(b, Not) == Some([a]);
        match op {
            And | Or if opposite => Some(self.bool(op == Or)),
            And | Or | BitAnd | BitOr if a == b => Some(a),
            Less | SignedLess | Sub | BitXor if a == b => Some(self.constant(sort, 0)),
            Eq if let Some(same) = self.same(a, b) => Some(self.bool(same)),
            Concat => self.simplify_concat(sort, a, b),
            _ if self.value(b).is_some() => self.simplify_by_constant(op, sort, a, b),
            Add | Sub => self.simplify_sum(op, a, b),
            _ => None,
        }
    }

    /// `(x + K1) + (y + K2)` is `(x + y) + (K1 + K2)`, and likewise for a difference. `b` is no
    /// constant, and nor is `a` in an addition, since constants go last.
    fn simplify_sum(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let (left, right) = (self.split_constant(a), self.split_constant(b));
        let (Some(x), Some(y)) = (left.base, right.base) else {
            return self.simplify_from_constant(a, b);
        };
        if x == a && y == b {
            return None;
        }
        let variable = self.binary(op, x, y);
        let constant = if op == Op::Add {
            left.constant + right.constant
        } else {
            left.constant - right.constant
        };
        Some(self.offset(variable, constant))
    }

    /// `K1 - (K2 - x)` is `x + (K1 - K2)`, as in a flag that flips.
    fn simplify_from_constant(&mut self, constant: Term, b: Term) -> Option<Term> {
        let [inner, x] = self.parts(b, Op::Sub)?;
        let amount = self.value(constant)? - self.value(inner)?;
        Some(self.offset(x, amount))
    }

    /// Leading zeros are an extension, and neighbouring pieces of one value are one piece.
    fn simplify_concat(&mut self, sort: Sort, high: Term, low: Term) -> Option<Term> {
        if self.is(high, 0) {
            return Some(self.make(Op::ZeroExtend, sort, &[low]));
        }
        let (Op::Extract(from), Op::Extract(below)) = (self.op(high), self.op(low)) else {
            return None;
        };
        let adjacent =
            self.operands(high) == self.operands(low) && from == below + self.sort(low).width();
        adjacent.then(|| self.extract(self.operands(low)[0], below, sort.width()))
    }

    /// `b` is a constant.
    fn simplify_by_constant(&mut self, op: Op, sort: Sort, a: Term, b: Term) -> Option<Term> {
        use Op::*;
        let k = self.value(b)?.clone();
        let is_all_ones = sort.width() > 0 && (&k + IBig::ONE).bit_len() > sort.width() as usize;
        match op {
            Or | Add | Sub | Shl | Shr | SignedShr | BitOr | BitXor if k.is_zero() => Some(a),
            And | Mul | BitAnd if k.is_zero() => Some(b),
            And | Mul | Div if k.is_one() => Some(a),
            // The constant is true: false was dealt with above.
            Or => Some(b),
            BitAnd if is_all_ones => Some(a),
            Eq if self.sort(a) == Sort::Bool => Some(if k.is_one() { a } else { self.not(a) }),
            Eq if let Some([narrow]) = self.parts(a, ZeroExtend) => {
                let fits = k.bit_len() <= self.sort(narrow).width() as usize;
                let k = self.constant(self.sort(narrow), k);
                Some(if fits { self.eq(narrow, k) } else { self.bool(false) })
            }
            Less if k.is_zero() && self.sort(a) != Sort::Int => Some(self.bool(false)),
            // A lane's number is a valid amount for a shift.
            Less if let Some([_, divisor]) = self.parts(a, Rem)
                && self.value(divisor).is_some_and(|it| IBig::ZERO < *it && *it <= k) =>
            {
                Some(self.bool(true))
            }
            Sub => Some(self.offset(a, -k)),
            // `(x op K1) op K2` is `x op (K1 op K2)`.
            Add | Mul | BitXor | BitAnd | BitOr => {
                let [x, inner] = self.parts(a, op)?;
                let merged = self.fold(op, sort, &[inner, b])?;
                let merged = self.constant(sort, merged);
                Some(self.binary(op, x, merged))
            }
            _ => None,
        }
    }
}
