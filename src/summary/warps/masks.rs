//! Which lanes a mask holds. Trusted.
//!
//! The plain answer is bit `lane` of the mask, but a shift by an unknown amount is hard for a
//! solver. So the usual masks are taken apart into comparisons:
//!
//! ```text
//! 0x0000ffff              0 <= lane < 16
//! 0xff << first           0 <= lane - first < 8
//! ballot(vote)            the vote of that lane
//! ```

use dashu_int::ops::BitTest;
use rustc_hash::FxHashMap;

use crate::ir::{Op, Sort, Term};
use crate::summary::execute::Executor;
use crate::summary::linear::convert;
use crate::summary::{Origin, Uniformity};

/// How deep a mask is taken apart.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mask {
    pub bits: Term,
    /// Whether it holds the lane [`crate::summary::Summary::any_lane`], which is below its width.
    pub includes: Term,
}

impl Executor<'_> {
    pub(super) fn any_lane(&mut self) -> Term {
        let summary = &mut self.summary;
        let lane = summary.any_lane;
        let lane = lane
            .unwrap_or_else(|| summary.symbol(Origin::Other, Uniformity::Thread, Sort::Int, &[]));
        *summary.any_lane.insert(lane)
    }

    pub(super) fn mask(&mut self, bits: Term) -> Mask {
        let lane = self.any_lane();
        Mask { bits, includes: self.bit(bits, lane, MAX_DEPTH) }
    }

    pub(super) fn includes(&mut self, mask: Mask, lane: Term) -> Term {
        let mut at_lane = FxHashMap::from_iter([(self.any_lane(), lane)]);
        self.summary.terms.substitute(mask.includes, &mut at_lane)
    }

    /// Whether a bit is set, given that its position is one that the value has.
    fn bit(&mut self, bits: Term, position: Term, depth: u32) -> Term {
        if let Some(&includes) = self.lane_sets.get(&bits) {
            return self.includes(Mask { bits, includes }, position);
        }
        let terms = &mut self.summary.terms;
        let (op, sort) = (terms.op(bits), terms.sort(bits));
        if let Some(value) = terms.value(bits).cloned() {
            let is_set = Vec::from_iter((0..sort.width() as usize).map(|at| value.bit(at)));
            let (mut start, mut runs) = (0, Vec::new());
            for run in is_set.chunk_by(|a, b| a == b) {
                let end = start + run.len() as u32;
                runs.extend(run[0].then(|| terms.is_in_range(position, start, end)));
                start = end;
            }
            return terms.any(runs);
        }
        match (op, &terms.operands(bits).to_vec()[..]) {
            (Op::Ite, &[condition, then, otherwise]) if depth > 0 => {
                let [then, otherwise] =
                    [then, otherwise].map(|it| self.bit(it, position, depth - 1));
                self.summary.terms.ite(condition, then, otherwise)
            }
            (Op::BitAnd | Op::BitOr | Op::BitXor, &[a, b]) if depth > 0 => {
                let [a, b] = [a, b].map(|it| self.bit(it, position, depth - 1));
                let terms = &mut self.summary.terms;
                let (both, either, same) = (terms.and(a, b), terms.or(a, b), terms.eq(a, b));
                match op {
                    Op::BitAnd => both,
                    Op::BitOr => either,
                    _ => terms.not(same),
                }
            }
            (Op::Shl, &[unshifted, amount]) if depth > 0 => {
                let amount = terms.as_unsigned(amount);
                let is_above = terms.at_most(Op::Less, amount, position);
                let before = terms.binary(Op::Sub, position, amount);
                let was_set = self.bit(unshifted, before, depth - 1);
                self.summary.terms.and(is_above, was_set)
            }
            // `(1 << n) - 1` has its `n` lowest bits set.
            (Op::Add, &[power, less])
                if let Some([one, amount]) = terms.parts(power, Op::Shl)
                    && terms.is(one, 1)
                    && less == terms.constant(sort, -1) =>
            {
                let amount = terms.as_unsigned(amount);
                terms.less(position, amount)
            }
            _ => self.plain_bit(bits, position),
        }
    }

    pub(super) fn plain_bit(&mut self, bits: Term, position: Term) -> Term {
        let terms = &mut self.summary.terms;
        let amount = convert(terms, position, terms.sort(bits));
        let shifted = terms.binary(Op::Shr, bits, amount);
        let (bit, one) = (terms.extract(shifted, 0, 1), terms.constant(Sort::Bv(1), 1));
        terms.eq(bit, one)
    }
}
