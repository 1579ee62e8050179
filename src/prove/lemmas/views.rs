//! Two accesses to a tensor whose strides do not overlap meet only at equal coordinates. Trusted.
//!
//! ```text
//! requires    __no_overlap({rows, columns}, {r, c})
//! access      a[start + y * r + x * c]
//! overlap     y1 == y2 && x1 == x2, unless |y1 - y2| >= rows or |x1 - x2| >= columns
//! ```
//!
//! No product is left, the order of the strides does not matter, and `start` has cancelled.
//!
//! # Why it is sound
//!
//! Write the distance of the two addresses as `u * (d1*s1 + d2*s2 + ...) + r`, modulo `M`. Here the
//! `s` are the strides, and `u` is any number of bytes such that `M` is a multiple of `u` times the
//! view's range. How the `d` are chosen does not matter, since `r` is whatever is left. If the
//! accesses overlap, that distance plus some `e` below their extents is zero.
//!
//! Suppose that each `|d|` is below its axis's size, and `|r + e|` is below `u` times the size of
//! the axis with the stride 1. Then the sum is smaller than `M`, so it is zero, and not only
//! congruent to it. Of the axes with `d != 0`, the one with the largest stride outweighs all the
//! rest, so there is none. That leaves `r + e == 0`.

use std::cmp::Reverse;

use crate::ir::polynomial::{Atom, Depth, Expander, Monomial, Polynomial};
use crate::ir::{Axis, Op, Pool, Sort, Term, View};
use crate::prove::encode::builder::{Builder, Facts, THREADS};
use crate::summary::Footprint;

/// Asserts that two footprints of the query share a cell. Where a view says what follows from
/// that, a proof gets only the consequence.
pub(in crate::prove) fn assume_overlap(builder: &mut Builder, a: &Footprint, b: &Footprint) {
    let mut is_stated = false;
    for view in &builder.context.summary.views {
        let copy = |it: &Axis| {
            let [size, stride] = [it.size, it.stride].map(|term| builder.term(THREADS[0], term));
            Axis { size, stride }
        };
        let copy = View { axes: view.axes.iter().map(copy).collect(), ..*view };
        if let Some(consequence) = in_coordinates(&copy, a, b, &mut builder.terms) {
            builder.assert(consequence);
            is_stated = true;
        }
    }
    if !is_stated || builder.keeps == Facts::All {
        let overlap = a.overlaps(b, &mut builder.terms);
        builder.assert(overlap);
    }
}

/// What holds if the footprints overlap. `None` if their distance is not in the view's strides.
fn in_coordinates(view: &View, a: &Footprint, b: &Footprint, terms: &mut Pool) -> Option<Term> {
    let (&[ours], &[theirs]) = (&a.index[..], &b.index[..]) else { return None };
    if terms.sort(ours) != Sort::Int {
        return None;
    }
    let unit_axis = view.axes.iter().position(|axis| terms.is(axis.stride, 1));
    let outer = view.axes.iter().enumerate().filter(|&(at, _)| Some(at) != unit_axis);
    let mut strides: Vec<(Polynomial, Term)> = Vec::new();
    for (_, axis) in outer {
        let stride = Expander::new(terms, Depth::Reaching(&[])).expand(axis.stride);
        strides.extend(stride.modulus.is_zero().then_some((stride.polynomial, axis.size)));
    }
    strides.sort_by_key(|(it, _)| Reverse(it.leading().map(|(it, by)| (it.len(), by.clone()))));
    let atoms: Vec<Atom> = strides.iter().flat_map(|(stride, _)| stride.atoms()).collect();
    let is_strided = |it: &Monomial| it.iter().any(|it| atoms.contains(it));

    let distance = terms.binary(Op::Sub, ours, theirs);
    let distance = Expander::new(terms, Depth::Reaching(&atoms)).expand(distance);
    let unit = view.range.unit(&distance, is_strided)?;
    let (mut rest, mut steps) = (distance.polynomial, Vec::new());
    for (stride, size) in strides {
        let step;
        (step, rest) = rest.divide(&stride.scaled(unit.clone()));
        steps.extend((!step.is_zero()).then_some((step, size)));
    }
    if rest.iter().any(|(monomial, _)| monomial.len() > 1 && is_strided(monomial)) {
        return None;
    }

    let (zero, mut escapes, mut meets) = (terms.int(0), Vec::new(), Vec::new());
    for (step, size) in steps {
        let [forward, backward] = [1, -1].map(|sign| step.scaled(sign).build(terms));
        escapes.extend([forward, backward].map(|it| terms.at_most(Op::Less, size, it)));
        meets.push(terms.eq(forward, zero));
    }
    let row = unit_axis.map_or(terms.int(1), |at| view.axes[at].size);
    let row = terms.times(row, unit);
    for (sign, extent) in [(1, a.extent), (-1, b.extent)] {
        let start = rest.scaled(sign).build(terms);
        let end = terms.binary(Op::Add, start, extent);
        escapes.push(terms.less(row, end));
        meets.push(terms.less(zero, end));
    }
    escapes.push(terms.all(meets));
    Some(terms.any(escapes))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use rustc_hash::FxHashMap;

    use super::*;
    use crate::ir::{FunctionId, Id, IndexRange};

    #[test]
    fn accesses_that_overlap_meet_the_consequence() {
        let (mut rng, mut overlaps) = (Rng::with_seed(1), 0);
        for _ in 0..400 {
            let terms = &mut Pool::default();
            // Two strides, and the three coordinates of each thread.
            let symbols: [Term; 8] = std::array::from_fn(|at| {
                terms.make(Op::Apply(FunctionId::new(at)), Sort::Bv(32), &[])
            });
            let strides =
                [terms.int(1), terms.as_unsigned(symbols[0]), terms.as_unsigned(symbols[1])];
            let axes = strides.map(|stride| Axis { size: terms.int(rng.u8(1..4)), stride });
            let view = View::new(axes.into(), IndexRange::Narrow, terms);
            let [a, b] = [2, 5].map(|at| {
                let [y, z] =
                    [0, 1].map(|it| terms.binary(Op::Mul, symbols[it], symbols[at + 1 + it]));
                let index =
                    [y, z].into_iter().fold(symbols[at], |a, b| terms.binary(Op::Add, a, b));
                let index = terms.as_unsigned(index);
                Footprint { index: [terms.times(index, 2)].into(), extent: terms.int(rng.u8(1..5)) }
            });
            let consequence = in_coordinates(&view, &a, &b, terms).expect("it has the strides");
            let overlap = a.overlaps(&b, terms);
            let premise = terms.and(view.has_no_overlap, overlap);
            for _ in 0..40 {
                let mut values = FxHashMap::default();
                for (at, symbol) in symbols.into_iter().enumerate() {
                    let high = if at < 2 && rng.u8(..8) == 0 { 1 << 31 } else { 0 };
                    let value = high + rng.u32(..if at < 2 { 10 } else { 3 });
                    values.insert(symbol, terms.constant(Sort::Bv(32), value));
                }
                let [premise, consequence] =
                    [premise, consequence].map(|it| terms.substitute(it, &mut values));
                overlaps += usize::from(terms.is(premise, 1));
                assert!(terms.is(premise, 0) || terms.is(consequence, 1));
            }
        }
        assert!(overlaps > 300, "{overlaps}");
    }
}
