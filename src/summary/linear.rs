//! Terms as linear combinations. Trusted, since closed forms rest on it.
//!
//! ```text
//! (x + 3) * 4 - (y << 1) + x * y      is      4 * x - 2 * y + 1 * (x * y) + 12
//! ```
//!
//! Whatever is not a sum, or a product with a constant, stays whole as a *leaf*, as `x * y` does
//! here.
//!
//! # Why it is sound
//!
//! For an integer these are the laws of a ring. For a bit-vector of width `w` they are the same
//! laws modulo `2^w`. A conversion is looked through only if it keeps the low `w` bits: a
//! truncation of a wider value does, and an extension of a narrower one does not.

use std::collections::BTreeMap;

use dashu_int::IBig;

use crate::ir::{Op, Pool, Sort, Term, eval};

/// How many subterms are taken apart. The rest stay whole.
const MAX_STEPS: usize = 400;

/// A sum that equals a term: exactly for an integer, and in the low bits for a bit-vector.
/// Its leaves may be of any numeric sort, and stand for their unsigned values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Linear {
    pub leaves: BTreeMap<Term, IBig>,
    pub constant: IBig,
}

impl Linear {
    pub fn of(terms: &Pool, term: Term) -> Linear {
        let (sort, mut sum) = (terms.sort(term), Linear::default());
        // Parents have larger handles than their operands, so each subterm is met once, with its
        // whole coefficient.
        let mut pending = BTreeMap::from([(term, IBig::ONE)]);
        let mut steps = 0;
        while let Some((term, factor)) = pending.pop_last() {
            // The coefficient nearest to zero, so that all ones is -1.
            let factor = eval::signed(&eval::wrap(factor, sort), sort);
            let mut add = |term: Term, factor: IBig| *pending.entry(term).or_default() += factor;
            let keeps_low_bits = |from: Term| {
                let is_narrower = matches!(terms.sort(from), Sort::Bv(own) if own < sort.width());
                sort != Sort::Int && !is_narrower
            };
            steps += 1;
            match (terms.op(term), terms.operands(term)) {
                _ if factor.is_zero() => {}
                _ if let Some(value) = terms.value(term) => sum.constant += factor * value,
                _ if steps > MAX_STEPS => {
                    sum.leaves.insert(term, factor);
                }
                (op @ (Op::Add | Op::Sub), &[a, b]) => {
                    add(b, if op == Op::Add { factor.clone() } else { -&factor });
                    add(a, factor);
                }
                (Op::Mul, &[a, b]) if let Some(value) = terms.value(b) => add(a, factor * value),
                (Op::Shl, &[a, b])
                    if let Some(Ok(amount @ ..64)) = terms.value(b).map(u32::try_from) =>
                {
                    add(a, factor * eval::pow2(amount));
                }
                // With no signed wrap, the round trip through a bit-vector changes nothing.
                (Op::ToSignedInt, &[a]) if sort == Sort::Int && terms.op(a) == Op::NoSignedWrap => {
                    add(terms.operands(a)[0], factor)
                }
                (
                    Op::Extract(0)
                    | Op::ZeroExtend
                    | Op::SignExtend
                    | Op::ToInt
                    | Op::ToSignedInt
                    | Op::FromInt
                    | Op::NoSignedWrap,
                    &[a],
                ) if keeps_low_bits(a) => add(a, factor),
                _ => {
                    sum.leaves.insert(term, factor);
                }
            }
        }
        sum.constant = eval::signed(&eval::wrap(sum.constant, sort), sort);
        sum
    }

    /// The sum as a term of this sort.
    pub fn build(&self, terms: &mut Pool, sort: Sort) -> Term {
        let mut sum = terms.constant(sort, self.constant.clone());
        for (&leaf, factor) in &self.leaves {
            let (leaf, factor) = (convert(terms, leaf, sort), terms.constant(sort, factor.clone()));
            let product = terms.binary(Op::Mul, leaf, factor);
            sum = terms.binary(Op::Add, sum, product);
        }
        sum
    }
}

/// A number's unsigned value, in another sort.
pub(crate) fn convert(terms: &mut Pool, term: Term, sort: Sort) -> Term {
    match (terms.sort(term), sort) {
        (_, Sort::Int) => terms.as_unsigned(term),
        (Sort::Int, _) => terms.make(Op::FromInt, sort, &[term]),
        _ => terms.resize_unsigned(term, sort.width()),
    }
}
