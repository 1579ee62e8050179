//! What the number of set bits in a value says. Trusted.
//!
//! ```text
//! out[popc(votes & lanes_below)] = x;
//! ```
//!
//! Of two lanes that vote, the lower counts some of the bits that the higher counts, and not its
//! own. A proper subset has fewer members, so their ranks differ. Where the mask is `(1 << lane) - 1`
//! that is said in terms of the lanes, which spares the solver the bits.

use crate::ir::{Op, Pool, Sort, Term};
use crate::prove::encode::builder::Builder;

/// The most counts that are compared with each other.
const MAX_COUNTS: usize = 6;

/// The bits of `votes` below the position `lane`, which is unsigned.
#[derive(Clone, Copy)]
struct Below {
    votes: Term,
    lane: Term,
}

fn as_below(terms: &mut Pool, bits: Term) -> Option<Below> {
    let ([a, b], less) = (terms.parts(bits, Op::BitAnd)?, terms.constant(terms.sort(bits), -1));
    [(a, b), (b, a)].into_iter().find_map(|(votes, mask)| {
        let [power, _] = terms.parts(mask, Op::Add).filter(|&[_, added]| added == less)?;
        let [_, lane] = terms.parts(power, Op::Shl).filter(|&[one, _]| terms.is(one, 1))?;
        Some(Below { votes, lane })
    })
}

/// That `more` has the votes below the lane, and the lane's own vote too.
fn has_own_vote_too(terms: &mut Pool, Below { votes, lane }: Below, more: Term) -> Term {
    let shifted = terms.binary(Op::Shr, votes, lane);
    let (bit, one) = (terms.extract(shifted, 0, 1), terms.constant(Sort::Bv(1), 1));
    let mut conditions = vec![terms.eq(bit, one)];
    match as_below(terms, more) {
        Some(other) => {
            conditions.extend([terms.eq(votes, other.votes), terms.less(lane, other.lane)]);
        }
        None => conditions.push(terms.eq(votes, more)),
    }
    terms.all(conditions)
}

pub(in crate::prove) fn assume_monotone(builder: &mut Builder) {
    let counts: Vec<Term> = builder.bit_counts.iter().copied().take(MAX_COUNTS).collect();
    for &count in &counts {
        let bits = builder.terms.operands(count)[0];
        let sort = builder.terms.sort(bits);
        let width = builder.terms.constant(builder.terms.sort(count), sort.width());
        let is_in_range = builder.terms.at_most(Op::Less, count, width);
        builder.assert(is_in_range);
        let below = as_below(&mut builder.terms, bits);
        if let Some(Below { lane, .. }) = below {
            let [count, lane] = [count, lane].map(|it| builder.terms.as_unsigned(it));
            let is_within = builder.terms.at_most(Op::Less, count, lane);
            builder.assert(is_within);
        }
        for &other in counts.iter().filter(|&&other| other != count) {
            let terms = &mut builder.terms;
            let more = terms.operands(other)[0];
            if terms.sort(more) != sort || terms.sort(other) != terms.sort(count) {
                continue;
            }
            let is_proper_subset = match below {
                Some(below) => has_own_vote_too(terms, below, more),
                None if terms.op(bits) == Op::BitAnd => {
                    let common = terms.binary(Op::BitAnd, bits, more);
                    let (is_subset, is_same) = (terms.eq(common, bits), terms.eq(bits, more));
                    let differs = terms.not(is_same);
                    terms.and(is_subset, differs)
                }
                None => continue,
            };
            let is_fewer = terms.less(count, other);
            let law = terms.implies(is_proper_subset, is_fewer);
            builder.assert(law);
        }
    }
}
