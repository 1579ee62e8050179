//! The operations of SMT-LIB that `{:bvbuiltin}` and `{:builtin}` can name, as terms.

use crate::ir::{Op, Pool, Sort, Term, eval};

/// The widest bit-vector that a built-in may make.
const MAX_WIDTH: u32 = 1 << 16;

pub(super) fn negate(terms: &mut Pool, term: Term) -> Term {
    let zero = terms.constant(terms.sort(term), 0);
    terms.binary(Op::Sub, zero, term)
}

fn complement(terms: &mut Pool, term: Term) -> Term {
    let ones = terms.constant(terms.sort(term), -1);
    terms.binary(Op::BitXor, term, ones)
}

/// The operation that a `{:bvbuiltin}` or `{:builtin}` names, as `bvadd`, `zero_extend 8` or
/// `(_ extract 7 0)`. `None` if we do not know it, or it cannot take these operands.
pub(super) fn apply(terms: &mut Pool, builtin: &str, operands: &[Term]) -> Option<Term> {
    let mut words = builtin.split([' ', '(', ')']).filter(|word| !word.is_empty() && *word != "_");
    let name = words.next()?;
    let numbers: Vec<u32> =
        words.map(|word| word.parse().ok().filter(|&n| n <= MAX_WIDTH)).collect::<Option<_>>()?;
    let (&first, rest) = operands.split_first()?;
    let sort = terms.sort(first);
    match (name, rest) {
        (_, []) => unary(terms, name, &numbers, first),
        _ if !numbers.is_empty() => None,
        ("ite", &[a, b]) => {
            (sort == Sort::Bool && terms.sort(a) == terms.sort(b)).then(|| terms.ite(first, a, b))
        }
        ("concat", &[low]) => (sort.width() > 0 && terms.sort(low).width() > 0)
            .then(|| terms.binary(Op::Concat, first, low)),
        _ if rest.iter().any(|&operand| terms.sort(operand) != sort) => None,
        (_, &[second]) => binary(terms, name, first, second),
        ("bvadd" | "bvmul" | "bvand" | "bvor" | "bvxor" | "+" | "*" | "and" | "or", _) => {
            rest.iter().try_fold(first, |so_far, &next| binary(terms, name, so_far, next))
        }
        _ => None,
    }
}

fn unary(terms: &mut Pool, name: &str, numbers: &[u32], a: Term) -> Option<Term> {
    Some(match (name, numbers, terms.sort(a)) {
        ("not", [], Sort::Bool) => terms.not(a),
        ("-", [], Sort::Int) | ("bvneg", [], Sort::Bv(_)) => negate(terms, a),
        ("abs", [], Sort::Int) => negated_if_negative(terms, a, a),
        ("int2bv" | "int_to_bv", &[width], Sort::Int) if width > 0 => {
            terms.make(Op::FromInt, Sort::Bv(width), &[a])
        }
        ("bv2int" | "bv2nat" | "ubv_to_int", [], Sort::Bv(_)) => terms.as_unsigned(a),
        ("sbv_to_int", [], Sort::Bv(_)) => terms.as_signed(a),
        ("bvnot", [], Sort::Bv(_)) => complement(terms, a),
        ("zero_extend", &[more], Sort::Bv(width)) => terms.resize_unsigned(a, width + more),
        ("sign_extend", &[more], Sort::Bv(width)) => terms.resize_signed(a, width + more),
        ("extract", &[high, low], Sort::Bv(width)) if low <= high && high < width => {
            terms.extract(a, low, high - low + 1)
        }
        ("rotate_right", &[amount], Sort::Bv(width)) => rotate_right(terms, a, amount % width),
        ("rotate_left", &[amount], Sort::Bv(width)) => {
            rotate_right(terms, a, (width - amount % width) % width)
        }
        _ => return None,
    })
}

fn rotate_right(terms: &mut Pool, a: Term, amount: u32) -> Term {
    if amount == 0 {
        return a;
    }
    let high = terms.extract(a, 0, amount);
    let low = terms.extract(a, amount, terms.sort(a).width() - amount);
    terms.binary(Op::Concat, high, low)
}

fn negated_if_negative(terms: &mut Pool, value: Term, sign: Term) -> Term {
    let zero = terms.int(0);
    let (negative, negated) = (terms.less(sign, zero), negate(terms, value));
    terms.ite(negative, negated, value)
}

/// Both operands have one sort.
fn binary(terms: &mut Pool, name: &str, a: Term, b: Term) -> Option<Term> {
    let sort = terms.sort(a);
    if let Some(op) = plain_operation(name, sort) {
        return Some(terms.binary(op, a, b));
    }
    Some(match (name, sort) {
        (">", Sort::Int) | ("bvugt", Sort::Bv(_)) => terms.less(b, a),
        ("<=", Sort::Int) | ("bvule", Sort::Bv(_)) => terms.at_most(Op::Less, a, b),
        (">=", Sort::Int) | ("bvuge", Sort::Bv(_)) => terms.at_most(Op::Less, b, a),
        ("bvsgt", Sort::Bv(_)) => terms.binary(Op::SignedLess, b, a),
        ("bvsle", Sort::Bv(_)) => terms.at_most(Op::SignedLess, a, b),
        ("bvsge", Sort::Bv(_)) => terms.at_most(Op::SignedLess, b, a),
        ("=>", Sort::Bool) => terms.implies(a, b),
        ("xor", Sort::Bool) | ("distinct", _) => {
            let equal = terms.eq(a, b);
            terms.not(equal)
        }
        // Z3's remainder takes the sign of the divisor.
        ("rem", Sort::Int) => {
            let modulus = terms.binary(Op::Rem, a, b);
            negated_if_negative(terms, modulus, b)
        }
        ("bvnand", Sort::Bv(_)) => complemented(terms, Op::BitAnd, a, b),
        ("bvnor", Sort::Bv(_)) => complemented(terms, Op::BitOr, a, b),
        ("bvxnor", Sort::Bv(_)) => complemented(terms, Op::BitXor, a, b),
        ("bvcomp", Sort::Bv(_)) => {
            let equal = terms.eq(a, b);
            let one = terms.constant(Sort::Bv(1), 1);
            let zero = terms.constant(Sort::Bv(1), 0);
            terms.ite(equal, one, zero)
        }
        ("bvsmod", Sort::Bv(_)) => signed_modulus(terms, a, b),
        _ => return None,
    })
}

fn plain_operation(name: &str, sort: Sort) -> Option<Op> {
    Some(match (name, sort) {
        ("=", _) => Op::Eq,
        ("and", Sort::Bool) => Op::And,
        ("or", Sort::Bool) => Op::Or,
        ("+", Sort::Int) | ("bvadd", Sort::Bv(_)) => Op::Add,
        ("-", Sort::Int) | ("bvsub", Sort::Bv(_)) => Op::Sub,
        ("*", Sort::Int) | ("bvmul", Sort::Bv(_)) => Op::Mul,
        ("div", Sort::Int) | ("bvudiv", Sort::Bv(_)) => Op::Div,
        ("mod", Sort::Int) | ("bvurem", Sort::Bv(_)) => Op::Rem,
        ("<", Sort::Int) | ("bvult", Sort::Bv(_)) => Op::Less,
        ("bvslt", Sort::Bv(_)) => Op::SignedLess,
        ("bvsdiv", Sort::Bv(_)) => Op::SignedDiv,
        ("bvsrem", Sort::Bv(_)) => Op::SignedRem,
        ("bvshl", Sort::Bv(_)) => Op::Shl,
        ("bvlshr", Sort::Bv(_)) => Op::Shr,
        ("bvashr", Sort::Bv(_)) => Op::SignedShr,
        ("bvand", Sort::Bv(_)) => Op::BitAnd,
        ("bvor", Sort::Bv(_)) => Op::BitOr,
        ("bvxor", Sort::Bv(_)) => Op::BitXor,
        _ => return None,
    })
}

fn complemented(terms: &mut Pool, op: Op, a: Term, b: Term) -> Term {
    let plain = terms.binary(op, a, b);
    complement(terms, plain)
}

/// The remainder with the sign of the divisor.
fn signed_modulus(terms: &mut Pool, a: Term, b: Term) -> Term {
    let zero = terms.constant(terms.sort(a), 0);
    let remainder = terms.binary(Op::SignedRem, a, b);
    let a_negative = terms.binary(Op::SignedLess, a, zero);
    let b_negative = terms.binary(Op::SignedLess, b, zero);
    let exact = terms.eq(remainder, zero);
    let same_sign = terms.eq(a_negative, b_negative);
    let keep = terms.or(exact, same_sign);
    let moved = terms.binary(Op::Add, remainder, b);
    terms.ite(keep, remainder, moved)
}

/// The number of zero bits above a bit-vector's highest one. For zero it is `if_zero`.
pub(super) fn leading_zeros(terms: &mut Pool, value: Term, if_zero: Term) -> Term {
    let sort = terms.sort(value);
    let mut count = if_zero;
    for bit in 0..sort.width() {
        let power = terms.constant(sort, eval::pow2(bit));
        let zeros = terms.constant(sort, sort.width() - 1 - bit);
        let below = terms.less(value, power);
        count = terms.ite(below, count, zeros);
    }
    count
}
