//! MLIR's integer arithmetic, as terms. Trusted.
//!
//! An `i1` is a boolean, and any other integer is a bit-vector that wraps around, as it does on
//! the GPU.

use crate::ir::{Op, Pool, Sort, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    /// It cannot overflow.
    Exact(Op),
    Wrapping(Op),
    /// The step of an `scf.for`. MLIR leaves a loop undefined if that overflows.
    NextIndex,
    /// A division, a remainder or a shift, which is undefined for some operands.
    Partial(Op),
    Compare {
        test: Comparison,
        is_signed: bool,
    },
    Greatest {
        is_signed: bool,
    },
    Least {
        is_signed: bool,
    },
    Magnitude,
    /// The upper half of an unsigned product.
    HighProduct,
    Resize {
        is_signed: bool,
    },
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    Different,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// What becomes of a result that does not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overflow {
    Wraps,
    AssumedAbsent,
}

impl Arithmetic {
    /// `word` is the operation's first keyword.
    pub fn named(name: &str, word: Option<&str>) -> Option<Arithmetic> {
        use Arithmetic::*;
        let is_signed = name.ends_with("si");
        Some(match name.strip_prefix("arith.").unwrap_or(name) {
            "addi" => Wrapping(Op::Add),
            "subi" => Wrapping(Op::Sub),
            "muli" => Wrapping(Op::Mul),
            "andi" => Exact(Op::BitAnd),
            "ori" => Exact(Op::BitOr),
            "xori" => Exact(Op::BitXor),
            "divsi" => Partial(Op::SignedDiv),
            "divui" => Partial(Op::Div),
            "remsi" => Partial(Op::SignedRem),
            "remui" => Partial(Op::Rem),
            "shli" => Partial(Op::Shl),
            "shrsi" => Partial(Op::SignedShr),
            "shrui" => Partial(Op::Shr),
            "maxsi" | "maxui" => Greatest { is_signed },
            "minsi" | "minui" => Least { is_signed },
            "extsi" | "extui" | "trunci" => Resize { is_signed },
            "math.absi" => Magnitude,
            "tt.mulhiui" => HighProduct,
            "cmpi" => {
                let test = match word? {
                    "eq" => Comparison::Equal,
                    "ne" => Comparison::Different,
                    "slt" | "ult" => Comparison::Less,
                    "sle" | "ule" => Comparison::AtMost,
                    "sgt" | "ugt" => Comparison::Greater,
                    "sge" | "uge" => Comparison::AtLeast,
                    _ => return None,
                };
                Compare { test, is_signed: word?.starts_with('s') }
            }
            _ => return None,
        })
    }

    pub fn arity(self) -> usize {
        match self {
            Arithmetic::Magnitude | Arithmetic::Resize { .. } => 1,
            Arithmetic::Select => 3,
            _ => 2,
        }
    }

    /// Those that are also commute.
    pub fn is_associative(self) -> bool {
        use Arithmetic::*;
        matches!(self, Exact(_) | Wrapping(Op::Add | Op::Mul) | Greatest { .. } | Least { .. })
    }

    /// When its result is defined.
    pub fn domain(self, terms: &mut Pool, operands: &[Term]) -> Term {
        let (Arithmetic::Partial(op), &[_, right]) = (self, operands) else {
            return terms.bool(true);
        };
        let right = as_bits(terms, right);
        let sort = terms.sort(right);
        if matches!(op, Op::Shl | Op::Shr | Op::SignedShr) {
            let width = terms.constant(sort, sort.width());
            return terms.less(right, width);
        }
        let zero = terms.constant(sort, 0);
        let is_zero = terms.eq(right, zero);
        terms.not(is_zero)
    }

    /// `sort` is that of the result.
    pub fn apply(
        self,
        terms: &mut Pool,
        operands: &[Term],
        sort: Sort,
        overflow: Overflow,
    ) -> Term {
        use Arithmetic::*;
        match (self, sort, operands) {
            (Select, _, &[condition, then, otherwise]) => {
                return terms.ite(condition, then, otherwise);
            }
            (Exact(Op::BitAnd), Sort::Bool, &[a, b]) => return terms.and(a, b),
            (Exact(Op::BitOr), Sort::Bool, &[a, b]) => return terms.or(a, b),
            _ => {}
        }
        let a = as_bits(terms, operands[0]);
        let b = as_bits(terms, operands[operands.len() - 1]);
        let less = |is_signed| if is_signed { Op::SignedLess } else { Op::Less };
        let bits = match self {
            Wrapping(op) if overflow == Overflow::AssumedAbsent && sort.width() >= 32 => {
                terms.no_signed_wrap(op, a, b)
            }
            Exact(op) | Wrapping(op) | Partial(op) => terms.binary(op, a, b),
            NextIndex => terms.no_signed_wrap(Op::Add, a, b),
            Compare { test, is_signed } => {
                let holds = match test {
                    Comparison::Equal | Comparison::Different => terms.eq(a, b),
                    Comparison::Less | Comparison::AtLeast => terms.binary(less(is_signed), a, b),
                    Comparison::Greater | Comparison::AtMost => terms.binary(less(is_signed), b, a),
                };
                let is_negated = matches!(
                    test,
                    Comparison::Different | Comparison::AtLeast | Comparison::AtMost
                );
                return if is_negated { terms.not(holds) } else { holds };
            }
            Greatest { is_signed } | Least { is_signed } => {
                let is_less = terms.binary(less(is_signed), a, b);
                if matches!(self, Least { .. }) {
                    terms.ite(is_less, a, b)
                } else {
                    terms.ite(is_less, b, a)
                }
            }
            Magnitude => {
                let zero = terms.constant(terms.sort(a), 0);
                let is_negative = terms.binary(Op::SignedLess, a, zero);
                let negated = terms.binary(Op::Sub, zero, a);
                terms.ite(is_negative, negated, a)
            }
            HighProduct => {
                let width = terms.sort(a).width();
                let [a, b] = [a, b].map(|it| terms.resize_unsigned(it, 2 * width));
                let product = terms.binary(Op::Mul, a, b);
                terms.extract(product, width, width)
            }
            Resize { is_signed } => terms.resize(a, sort.width().max(1), is_signed),
            Select => unreachable!("a choice has three operands"),
        };
        if sort != Sort::Bool {
            return bits;
        }
        let one = terms.constant(Sort::Bv(1), 1);
        terms.eq(bits, one)
    }
}

/// A boolean becomes one bit.
pub(super) fn as_bits(terms: &mut Pool, term: Term) -> Term {
    if terms.sort(term) != Sort::Bool {
        return term;
    }
    let [one, zero] = [1, 0].map(|bit| terms.constant(Sort::Bv(1), bit));
    terms.ite(term, one, zero)
}
