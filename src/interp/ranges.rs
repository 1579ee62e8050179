//! Narrows "every value of a sort" down to a list, by interval arithmetic and bisection.
//!
//! This finds the members of a group that only its preconditions describe, and the instances of a
//! quantifier.
//!
//! ```text
//! wanted: t < 3, on 32 bits
//!
//! 0..=2^32 - 1    may hold, so it is halved
//! 2^31..          cannot hold, so it is dropped; and so on, down to 0, 1 and 2
//! ```
//!
//! # Why it is sound
//!
//! The range that is computed for a term holds all its values, so a part that is dropped has no
//! value that is wanted. The list may have too many, so callers evaluate each entry.

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::{Evaluator, Pair};
use crate::ir::{FunctionId, Op, Pool, Sort, Term, eval};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Below,
    At(IBig),
    Above,
}

/// Both ends are included.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Range {
    low: End,
    high: End,
}

impl End {
    fn map(&self, f: impl FnOnce(&IBig) -> IBig) -> End {
        if let End::At(number) = self { End::At(f(number)) } else { self.clone() }
    }

    fn negated(&self) -> End {
        match self {
            End::Below => End::Above,
            End::At(number) => End::At(-number),
            End::Above => End::Below,
        }
    }

    fn lesser(&self, other: &End) -> End {
        self.min(other).clone()
    }

    fn greater(&self, other: &End) -> End {
        self.max(other).clone()
    }

    /// Both must be lower ends, or both upper ends.
    fn plus(&self, other: &End) -> End {
        if let End::At(number) = other { self.map(|own| own + number) } else { other.clone() }
    }
}

impl Range {
    fn new(low: impl Into<IBig>, high: impl Into<IBig>) -> Range {
        Range { low: End::At(low.into()), high: End::At(high.into()) }
    }

    fn all(sort: Sort) -> Range {
        match sort {
            Sort::Bool => Range::new(0, 1),
            Sort::Bv(width) => Range::new(0, eval::pow2(width) - 1),
            _ => Range { low: End::Below, high: End::Above },
        }
    }

    /// That of a condition, as 0 and 1.
    fn truth(is_always_true: bool, is_always_false: bool) -> Range {
        Range::new(is_always_true, !is_always_false)
    }

    fn single(&self) -> Option<&IBig> {
        if let Range { low: End::At(low), high: End::At(high) } = self {
            (low == high).then_some(low)
        } else {
            None
        }
    }

    /// `f` must not decrease.
    fn map(&self, f: impl Fn(&IBig) -> IBig) -> Range {
        Range { low: self.low.map(&f), high: self.high.map(&f) }
    }

    fn negated(&self) -> Range {
        Range { low: self.high.negated(), high: self.low.negated() }
    }

    fn plus(&self, other: &Range) -> Range {
        Range { low: self.low.plus(&other.low), high: self.high.plus(&other.high) }
    }

    fn times(&self, factor: &IBig) -> Range {
        if *factor < IBig::ZERO {
            self.negated().map(|n| n * -factor)
        } else {
            self.map(|n| n * factor)
        }
    }

    fn less(&self, other: &Range) -> Range {
        Range::truth(self.high < other.low, self.low >= other.high)
    }

    /// The same bits, read as numbers from `lowest` up.
    fn wrapped(&self, sort: Sort, lowest: &IBig) -> Range {
        let Sort::Bv(width) = sort else { return self.clone() };
        let turn = |end: &End| end.map(|number| (number - lowest) >> width as usize);
        match turn(&self.low) {
            End::At(turns) if turn(&self.high) == End::At(turns.clone()) => {
                self.map(|n| n - (&turns << width as usize))
            }
            _ => Range::all(sort).map(|number| number + lowest),
        }
    }

    fn signed(&self, sort: Sort) -> Range {
        self.wrapped(sort, &-eval::pow2(sort.width().saturating_sub(1)))
    }
}

/// A range that holds the operation's result whenever the operands are in theirs. `from` is the
/// first one's sort.
fn transfer(op: Op, sort: Sort, from: Sort, operands: &[&Range]) -> Range {
    let positive = |range: &Range| range.single().filter(|&number| *number > IBig::ZERO).cloned();
    let range = match (op, operands) {
        (Op::Not, [a]) => a.negated().map(|number| number + 1),
        (Op::And, [a, b]) => Range { low: a.low.lesser(&b.low), high: a.high.lesser(&b.high) },
        (Op::Or, [a, b]) => Range { low: a.low.greater(&b.low), high: a.high.greater(&b.high) },
        (Op::Ite, [c, a, b]) => match c.single() {
            Some(truth) => if truth.is_zero() { *b } else { *a }.clone(),
            None => Range { low: a.low.lesser(&b.low), high: a.high.greater(&b.high) },
        },
        (Op::Eq, [a, b]) => {
            Range::truth(a.single().is_some() && a == b, a.high < b.low || b.high < a.low)
        }
        (Op::Less, [a, b]) => a.less(b),
        (Op::SignedLess, [a, b]) => a.signed(from).less(&b.signed(from)),
        (Op::Add, [a, b]) => a.plus(b),
        (Op::Sub, [a, b]) => a.plus(&b.negated()),
        (Op::Mul, [a, b]) if let Some(factor) = b.single() => a.times(factor),
        (Op::Mul, [a, b]) if let Some(factor) = a.single() => b.times(factor),
        (Op::Div, [a, b]) if let Some(divisor) = positive(b) => {
            a.map(|number| number.div_euclid(&divisor))
        }
        (Op::Rem, [_, b]) if let Some(divisor) = positive(b) => Range::new(0, divisor - 1),
        (Op::ToInt | Op::ZeroExtend | Op::FromInt | Op::Extract(0), [a]) => (*a).clone(),
        (Op::ToSignedInt | Op::SignExtend, [a]) => a.signed(from),
        _ => Range::all(sort),
    };
    range.wrapped(sort, &IBig::ZERO)
}

/// That a condition has this value.
pub(super) struct Wanted {
    pub condition: Term,
    pub truth: bool,
}

/// Conditions on one variable, with everything that does not depend on it already evaluated.
struct Sieve<'a> {
    terms: &'a Pool,
    variable: FunctionId,
    /// The terms that depend on it, operands first.
    dependent: Vec<Term>,
    ranges: FxHashMap<Term, Range>,
    wanted: &'a [Wanted],
}

impl Sieve<'_> {
    fn may_hold(&mut self, range: &Range) -> bool {
        let terms = self.terms;
        for &term in &self.dependent {
            let operands: Option<Vec<&Range>> =
                terms.operands(term).iter().map(|t| self.ranges.get(t)).collect();
            let found = match (terms.op(term), terms.operands(term).first(), operands) {
                (Op::Apply(function), ..) if function == self.variable => range.clone(),
                (op, Some(&first), Some(operands)) => {
                    transfer(op, terms.sort(term), terms.sort(first), &operands)
                }
                _ => Range::all(terms.sort(term)),
            };
            self.ranges.insert(term, found);
        }
        let is_ruled_out =
            |it: &Wanted| self.ranges[&it.condition] == Range::new(!it.truth, !it.truth);
        !self.wanted.iter().any(is_ruled_out)
    }
}

impl Evaluator<'_> {
    /// In order, a list that holds each value of `variable` for which some values of `free` give
    /// every condition its wanted truth. `None` if it would be longer than `limit`.
    pub fn candidates(
        &mut self,
        variable: FunctionId,
        free: &[FunctionId],
        wanted: &[Wanted],
        limit: usize,
        pair: Pair,
    ) -> Option<Vec<IBig>> {
        let mut sieve = self.sieve(variable, free, wanted, pair);
        let mut pending = match self.program.kernel.functions[variable].result {
            Sort::Int => {
                // Bisection needs two ends, so first find a distance past which nothing is wanted.
                let mut outside = |far: &IBig| {
                    let above = Range { low: End::At(far.clone()), high: End::Above };
                    sieve.may_hold(&above) || sieve.may_hold(&above.negated())
                };
                let far = [4, 16, 72].into_iter().map(eval::pow2).find(|far| !outside(far))?;
                vec![(-&far, far)]
            }
            Sort::Bool => vec![(IBig::ZERO, IBig::ONE)],
            Sort::Bv(width) => vec![(IBig::ZERO, eval::pow2(width) - 1)],
            Sort::Opaque(_) | Sort::Map(_) => return None,
        };
        let mut found = Vec::new();
        while let Some((low, high)) = pending.pop() {
            self.steps += 1 + 3 * sieve.dependent.len() as u64;
            if found.len() > limit || self.steps > self.step_limit {
                return None;
            }
            if !sieve.may_hold(&Range::new(low.clone(), high.clone())) {
                continue;
            }
            let middle: IBig = (&low + &high) >> 1;
            if low == high {
                found.push(low)
            } else {
                pending.extend([(&middle + 1, high), (low, middle)])
            }
        }
        Some(found)
    }

    fn sieve<'s>(
        &mut self,
        variable: FunctionId,
        free: &[FunctionId],
        wanted: &'s [Wanted],
        pair: Pair,
    ) -> Sieve<'s>
    where
        Self: 's,
    {
        let terms = &self.program.kernel.terms;
        let mut subterms = Vec::new();
        terms.walk(wanted.iter().map(|it| it.condition), |term| {
            subterms.push(term);
            terms.op(term) != Op::Forall && terms.op(term) != Op::Other
        });
        subterms.sort();
        let (mut dependent, mut varying) = (Vec::new(), FxHashSet::default());
        for term in subterms {
            let varies = match terms.op(term) {
                Op::Apply(function) => function == variable || free.contains(&function),
                op => matches!(op, Op::Forall | Op::Other),
            };
            if varies || terms.operands(term).iter().any(|operand| varying.contains(operand)) {
                varying.insert(term);
                dependent.push(term);
            }
        }
        let open =
            dependent.iter().filter(|&&term| !matches!(terms.op(term), Op::Forall | Op::Other));
        let used = open
            .flat_map(|&term| terms.operands(term))
            .chain(wanted.iter().map(|it| &it.condition));
        let mut ranges = FxHashMap::default();
        for &term in used.filter(|term| !varying.contains(term)) {
            let value = self.value_in(term, pair);
            let known = value.real().filter(|_| value.marks.taint.is_none());
            ranges.insert(
                term,
                known.map_or(Range::all(terms.sort(term)), |n| Range::new(n.clone(), n.clone())),
            );
        }
        Sieve { terms, variable, dependent, ranges, wanted }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_every_result() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (from, values) = if rng.bool() { (Sort::Bv(4), 0..16) } else { (Sort::Int, -8..8) };
            let ops =
                [Op::Eq, Op::Less, Op::SignedLess, Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem];
            let op = ops[rng.usize(..ops.len())];
            let sort =
                if matches!(op, Op::Eq | Op::Less | Op::SignedLess) { Sort::Bool } else { from };
            let [(a, around_a), (b, around_b)] = [(); 2].map(|()| {
                let value = rng.i32(values.clone());
                let (low, high) = (rng.i32(values.start..=value), rng.i32(value..values.end));
                (
                    IBig::from(value),
                    if rng.bool() { Range::new(value, value) } else { Range::new(low, high) },
                )
            });
            let Some(result) = eval::apply(op, sort, &[(&a, from), (&b, from)]).map(End::At) else {
                continue;
            };
            let range = transfer(op, sort, from, &[&around_a, &around_b]);
            assert!(
                range.low <= result && result <= range.high,
                "{op:?} {around_a:?} {around_b:?} gave {range:?}"
            );
        }
    }
}
