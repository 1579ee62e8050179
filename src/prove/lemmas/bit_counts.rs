//! What the number of set bits in a value says. Trusted.
//!
//! ```text
//! out[popc(votes & lanes_below)] = x;
//! ```
//!
//! Of two lanes that vote, the lower counts some of the bits that the higher counts, and not its
//! own. A proper subset has fewer members, so their ranks differ.

use crate::ir::{Op, Term};
use crate::prove::encode::builder::Builder;

/// The most counts that are compared with each other.
const MAX_COUNTS: usize = 4;

pub(in crate::prove) fn assume_monotone(builder: &mut Builder) {
    let counts: Vec<Term> = builder.bit_counts.iter().copied().take(MAX_COUNTS).collect();
    for &count in &counts {
        let bits = builder.terms.operands(count)[0];
        let sort = builder.terms.sort(bits);
        let width = builder.terms.constant(builder.terms.sort(count), sort.width());
        let is_in_range = builder.terms.at_most(Op::Less, count, width);
        builder.assert(is_in_range);
        for &other in counts.iter().filter(|&&other| other != count) {
            let terms = &mut builder.terms;
            let more = terms.operands(other)[0];
            if terms.sort(more) == sort && terms.sort(other) == terms.sort(count) {
                let common = terms.binary(Op::BitAnd, bits, more);
                let (is_subset, is_same) = (terms.eq(common, bits), terms.eq(bits, more));
                let is_fewer = terms.less(count, other);
                let follows = terms.or(is_same, is_fewer);
                let law = terms.implies(is_subset, follows);
                builder.assert(law);
            }
        }
    }
}
