//! A tensor's sizes and strides, and what it means that they do not overlap. Trusted.

use dashu_int::IBig;

use super::polynomial::{Monomial, Residue, gcd};
use super::{Op, Pool, Term, eval};

/// Both are integers that are the same for every thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axis {
    pub size: Term,
    pub stride: Term,
}

/// How far a view may reach, so that an index into it does not wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IndexRange {
    /// 2^32 elements.
    Narrow,
    /// 2^60 elements, which is more than any device has.
    Wide,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub axes: Vec<Axis>,
    pub range: IndexRange,
    /// Each stride steps over all that the axes with smaller strides span, and all that they span
    /// together is within the range. An axis of size 1 may have any stride.
    pub has_no_overlap: Term,
}

impl IndexRange {
    pub fn elements(self) -> IBig {
        eval::pow2(if self == IndexRange::Narrow { 32 } else { 60 })
    }

    /// The largest number of bytes to an element in which the strided monomials of an address can
    /// be counted. `None` if there are none, or if the address may wrap around within the range.
    pub fn unit(self, address: &Residue, is_strided: impl Fn(&Monomial) -> bool) -> Option<IBig> {
        let strided = address.polynomial.iter().filter(|(monomial, _)| is_strided(monomial));
        let unit = strided.map(|(_, by)| by.clone()).reduce(|a, b| gcd(&a, &b))?;
        let fits = (&address.modulus % self.elements()).is_zero();
        fits.then(|| gcd(&unit, &(&address.modulus / self.elements())))
    }
}

impl View {
    pub fn new(axes: Vec<Axis>, range: IndexRange, terms: &mut Pool) -> View {
        let (zero, one) = (terms.int(0), terms.int(1));
        let is_long = Vec::from_iter(axes.iter().map(|axis| terms.less(one, axis.size)));
        let mut spans = Vec::new();
        for (axis, &is_long) in axes.iter().zip(&is_long) {
            let steps = terms.offset(axis.size, -1);
            let span = terms.binary(Op::Mul, steps, axis.stride);
            spans.push(terms.ite(is_long, span, zero));
        }
        let mut faults = Vec::new();
        for (at, axis) in axes.iter().enumerate() {
            let mut below = one;
            for (other, inner) in axes.iter().enumerate().filter(|&(other, _)| other != at) {
                let is_inner = terms.at_most(Op::Less, inner.stride, axis.stride);
                let span = terms.ite(is_inner, spans[other], zero);
                below = terms.binary(Op::Add, below, span);
            }
            let ways = [terms.less(axis.stride, one), terms.less(axis.stride, below)];
            let is_short = terms.any(ways);
            faults.push(terms.and(is_long[at], is_short));
        }
        let span = spans.into_iter().fold(one, |sum, it| terms.binary(Op::Add, sum, it));
        let limit = terms.int(range.elements());
        faults.push(terms.less(limit, span));
        let overlaps = terms.any(faults);
        View { axes, range, has_no_overlap: terms.not(overlaps) }
    }

    /// The same view, with each term replaced by one of the same value.
    pub fn map(&self, mut copy: impl FnMut(Term) -> Term) -> View {
        let axes = self.axes.iter().map(|it| Axis { size: copy(it.size), stride: copy(it.stride) });
        View { axes: axes.collect(), range: self.range, has_no_overlap: copy(self.has_no_overlap) }
    }
}
