//! Guesses the least and the greatest value of a coordinate, in terms of the arguments and the sizes
//! of the launch. It takes every atom to be zero or more, and nothing to wrap around.
//!
//! ```text
//! 4 * i + j, if i < n and j is some k % 4        from 0 to 4 * n - 1
//! ```

use std::cmp::Reverse;

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use indexmap::IndexSet;

use super::{flatten, if_defined};
use crate::ir::polynomial::{Atom, Polynomial, cancel};
use crate::ir::{Kernel, Op, Sort, Term, Threads, eval};
use crate::suggest::preconditions::dividers::as_quotient;
use crate::summary::{Origin, Summary};

/// The most steps for one coordinate, each of which replaces some monomials by their bound.
const MAX_STEPS: u32 = 200;
/// A group is no larger in any case, so a bound this large says nothing.
const MAX_GROUP: u32 = 1024;

/// Both ends belong to it.
pub(super) struct Range {
    pub low: Polynomial,
    pub high: Polynomial,
}

impl Range {
    pub fn size(&self) -> Polynomial {
        self.high.minus(&self.low).offset(1)
    }

    pub fn is_near(&self, other: &Range) -> bool {
        [self.low.minus(&other.low), self.high.minus(&other.high)]
            .iter()
            .all(|gap| gap.as_constant().is_some())
    }

    pub fn hull(self, other: &Range) -> Range {
        let excess = |a: &Polynomial, b: &Polynomial| -> Polynomial {
            a.minus(b).iter().map(|(it, by)| (it.clone(), by.clone().max(IBig::ZERO))).collect()
        };
        Range {
            low: self.low.minus(&excess(&self.low, &other.low)),
            high: self.high.plus(&excess(&other.high, &self.high)),
        }
    }
}

/// A polynomial that is zero or less.
struct Constraint {
    sum: Polynomial,
    /// It is a law of division, and no guard. It bounds only a coordinate that has all of its
    /// monomials.
    is_law: bool,
}

/// How much of a constraint a sum must have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Match {
    Whole,
    /// It may bound the sum by something that is not fixed, as `j < i` does.
    Part,
}

pub(super) struct Ranges<'a> {
    kernel: &'a Kernel,
    summary: &'a mut Summary,
    /// What the strides of the address are made of.
    strides: &'a [Atom],
    constraints: Vec<Constraint>,
    /// The atoms whose laws are among the constraints.
    explained: IndexSet<Term>,
    /// Sizes that were taken to be multiples of a number.
    pub multiples: Vec<(Polynomial, IBig)>,
    heeds_guards: bool,
    steps: u32,
}

/// The same sum, with each atom [flattened](flatten).
pub(super) fn flatten_sum(sum: &Polynomial, summary: &Summary) -> Polynomial {
    let mut flat = Polynomial::default();
    for (monomial, by) in sum.iter() {
        let factors = monomial.iter().map(|it| flatten(it.term, summary));
        flat = flat.plus(&factors.fold(Polynomial::constant(by.clone()), |a, b| a.times(&b)));
    }
    flat
}

pub(super) fn round_up(size: &Polynomial, unit: &IBig, summary: &mut Summary) -> Polynomial {
    quotient(&size.offset(-1), &Polynomial::constant(unit.clone()), summary).offset(1)
}

/// Rounded down.
fn quotient(dividend: &Polynomial, divisor: &Polynomial, summary: &mut Summary) -> Polynomial {
    let (whole, rest) = dividend.divide(divisor);
    match (rest.as_constant(), divisor.as_constant()) {
        (Some(rest), Some(divisor)) if divisor > IBig::ZERO => {
            whole.offset(rest.div_euclid(divisor))
        }
        (Some(rest), None) => whole.offset(if rest < IBig::ZERO { -1 } else { 0 }),
        _ => {
            let [a, b] = [dividend, divisor].map(|it| it.build(&mut summary.terms));
            let term = summary.terms.binary(Op::Div, a, b);
            Polynomial::atom(Atom { term, is_signed: true })
        }
    }
}

impl<'a> Ranges<'a> {
    /// For a thread that has taken these branches.
    pub fn new(
        guard: Term,
        strides: &'a [Atom],
        kernel: &'a Kernel,
        summary: &'a mut Summary,
    ) -> Self {
        let (constraints, explained, multiples) = Default::default();
        let mut ranges = Ranges {
            strides,
            kernel,
            summary,
            constraints,
            explained,
            multiples,
            heeds_guards: true,
            steps: 0,
        };
        let mut pending = vec![(guard, true)];
        while let Some((condition, holds)) = pending.pop() {
            let terms = &ranges.summary.terms;
            match (terms.op(condition), terms.operands(condition), holds) {
                (Op::Not, &[a], _) => pending.push((a, !holds)),
                (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => {
                    pending.extend([(b, holds), (a, holds)]);
                }
                (Op::Less | Op::SignedLess, &[a, b], true) => ranges.note(a, b, -1),
                (Op::Less | Op::SignedLess, &[a, b], false) => ranges.note(b, a, 0),
                (Op::Eq, &[a, b], true) if terms.sort(a).width() > 0 => {
                    ranges.note(a, b, 0);
                    ranges.note(b, a, 0);
                }
                _ => {}
            }
        }
        ranges
    }

    /// `a <= b + slack`.
    fn note(&mut self, a: Term, b: Term, slack: i8) {
        let sum = flatten(a, self.summary).minus(&flatten(b, self.summary)).offset(-slack);
        self.constraints.push(Constraint { sum, is_law: false });
    }

    pub fn of(&mut self, coordinate: &Polynomial) -> Option<Range> {
        let flat = flatten_sum(coordinate, self.summary);
        self.steps = 0;
        let high = self.highest(flat.clone())?;
        let multiples = self.multiples.len();
        let guarded = self.highest(flat.scaled(-1))?;
        self.multiples.truncate(multiples);
        // Under `if (i >= start)`, the axis of `i` still begins at 0.
        self.heeds_guards = false;
        let plain = self.highest(flat.scaled(-1));
        self.heeds_guards = true;
        let low = plain.filter(|it| it.minus(&guarded).as_constant().is_none()).unwrap_or(guarded);
        Some(Range { high, low: low.scaled(-1) })
    }

    fn moving(&self, sum: &Polynomial) -> Polynomial {
        sum.filter(|monomial| monomial.iter().any(|it| !self.summary.is_fixed(it.term)))
    }

    fn highest(&mut self, mut sum: Polynomial) -> Option<Polynomial> {
        let mut used = Vec::new();
        loop {
            self.steps += 1;
            let moving = self.moving(&sum);
            if moving.is_zero() || self.steps > MAX_STEPS {
                return moving.is_zero().then_some(sum);
            }
            moving.atoms().for_each(|atom| self.explain(atom.term));
            let mut constraint = self.best_constraint(&moving, &used, Match::Whole);
            // Only a guard can bound a loop's counter.
            if constraint.is_none()
                && moving
                    .atoms()
                    .any(|it| matches!(self.summary.origin(it.term), Some(Origin::Counter(_))))
            {
                constraint = self.best_constraint(&moving, &used, Match::Part);
            }
            if constraint.is_none() {
                let positive = moving.iter().find(|(_, by)| **by > IBig::ZERO);
                let Some((monomial, by)) = positive else { return Some(sum.minus(&moving)) };
                let mut bounds = monomial.iter().map(|&atom| self.highest_of_atom(atom, &sum));
                let start = Polynomial::constant(by.clone());
                if let Some(bound) = bounds.try_fold(start, |a, b| Some(a.times(&b?))) {
                    sum =
                        sum.minus(&Polynomial::monomial(monomial.clone(), by.clone())).plus(&bound);
                    continue;
                }
                constraint = self.best_constraint(&moving, &used, Match::Part);
            }
            let (at, factor) = constraint?;
            used.push(at);
            sum = sum.minus(&self.tightened(at).times(&factor));
        }
    }

    /// Adds the laws of a quotient or a minimum.
    fn explain(&mut self, term: Term) {
        if !self.explained.insert(term) {
            return;
        }
        let plain = as_quotient(term, self.kernel, self.summary);
        let (terms, defined) = (&self.summary.terms, if_defined(plain, self.kernel, self.summary));
        match (terms.op(defined), terms.operands(defined)) {
            (Op::Div | Op::SignedDiv, &[a, b]) => {
                let [own, a, b] = [term, a, b].map(|it| flatten(it, self.summary));
                let remainder = a.minus(&own.times(&b));
                let laws = [remainder.minus(&b).offset(1), remainder.scaled(-1)];
                self.constraints.extend(laws.map(|sum| Constraint { sum, is_law: true }));
            }
            (Op::Ite, &[test, a, b])
                if matches!(terms.op(test), Op::Less | Op::SignedLess)
                    && terms.operands(test) == [a, b] =>
            {
                self.note(term, a, 0);
                self.note(term, b, 0);
            }
            _ => {}
        }
    }

    /// The constraint that takes the most monomials out of the sum, and the factor to take it by.
    fn best_constraint(
        &self,
        moving: &Polynomial,
        used: &[usize],
        wanted: Match,
    ) -> Option<(usize, Polynomial)> {
        let mut best = None;
        for (at, constraint) in self.constraints.iter().enumerate() {
            if used.contains(&at) || !(self.heeds_guards || constraint.is_law) {
                continue;
            }
            let own = self.moving(&constraint.sum);
            let own = own.divide(&Polynomial::constant(own.content())).0;
            let Some((lead, lead_by)) = own.iter().max_by_key(|(_, by)| by.signum()) else {
                continue;
            };
            for (monomial, by) in moving.iter() {
                let is_multiple = (by % lead_by).is_zero() && by.signum() == lead_by.signum();
                let Some(rest) = cancel(monomial, lead).filter(|_| is_multiple) else { continue };
                let factor = Polynomial::monomial(rest, by / lead_by);
                let scaled = own.times(&factor);
                let (matched, missed): (Vec<_>, Vec<_>) =
                    scaled.iter().partition(|(it, by)| moving.coefficient(it) == **by);
                let may_miss = wanted == Match::Part && !constraint.is_law && *by > IBig::ZERO;
                let fits = missed.iter().all(|(_, by)| may_miss && **by < IBig::ZERO);
                // An axis is likeliest to end at a stride, and likelier at `n` than at `start + n`.
                let is_stride = |it: Atom| self.strides.iter().any(|own| own.term == it.term);
                let summands = constraint.sum.iter().filter(|(it, _)| !it.is_empty()).count();
                let plainness = (constraint.sum.atoms().any(is_stride), Reverse(summands));
                let score = (matched.len(), Reverse(missed.len()), plainness);
                if fits
                    && self.moving(&factor).is_zero()
                    && best.as_ref().is_none_or(|(it, _)| score > *it)
                {
                    best = Some((score, (at, factor)));
                }
            }
        }
        best.map(|(_, found)| found)
    }

    /// A constraint in lowest terms. `4 * i < n` gives `i <= n / 4 - 1`, if `n` is a multiple of 4.
    fn tightened(&mut self, at: usize) -> Polynomial {
        let sum = self.constraints[at].sum.clone();
        let moving = self.moving(&sum);
        let content = Polynomial::constant(moving.content());
        let limit = moving.minus(&sum);
        let size = limit.filter(|monomial| !monomial.is_empty());
        let (whole, rest) = size.divide(&content);
        let mut bound = quotient(&limit.minus(&size), &content, self.summary);
        if rest.is_zero() {
            bound = bound.plus(&whole);
        } else {
            bound = bound.plus(&quotient(&size, &content, self.summary));
            self.multiples.push((size, moving.content()));
        }
        moving.divide(&content).0.minus(&bound)
    }

    /// `beside` is the sum that it is in.
    fn highest_of_atom(&mut self, atom: Atom, beside: &Polynomial) -> Option<Polynomial> {
        if self.summary.is_fixed(atom.term) {
            return Some(Polynomial::atom(atom));
        }
        let plain = as_quotient(atom.term, self.kernel, self.summary);
        let (terms, term) = (&self.summary.terms, if_defined(plain, self.kernel, self.summary));
        let (op, operands) = (terms.op(term), terms.operands(term).to_vec());
        let flat = |it: Term| flatten(it, self.summary);
        let number = |it: Term| terms.value(it).cloned();
        match (op, &operands[..]) {
            _ if terms.sort(term) == Sort::Bool => Some(Polynomial::constant(1)),
            (Op::Apply(_), []) => self.size_beyond(term, beside).map(|it| it.offset(-1)),
            (Op::Rem | Op::SignedRem, &[_, b]) => Some(self.highest(flat(b))?.offset(-1)),
            (Op::BitAnd, &[_, b]) => self.highest(flat(b)),
            (Op::Div | Op::SignedDiv, &[a, b]) if self.summary.is_fixed(b) => {
                let (dividend, divisor) = (flat(a), flat(b));
                Some(quotient(&self.highest(dividend)?, &divisor, self.summary))
            }
            (Op::Shr | Op::SignedShr, &[a, b]) => {
                let divisor = eval::pow2(u32::try_from(number(b)?).ok().filter(|&it| it < 64)?);
                let dividend = self.highest(flat(a))?;
                Some(quotient(&dividend, &Polynomial::constant(divisor), self.summary))
            }
            (Op::BitOr, &[a, b]) => self.highest(flat(a).plus(&flat(b))),
            (Op::Ite, &[_, a, b]) => {
                let [a, b] = [flat(a), flat(b)].map(|side| self.highest(side));
                let range = |high| Range { low: Polynomial::default(), high };
                Some(range(a?).hull(&range(b?)).high)
            }
            _ => None,
        }
    }

    /// The size that an id is below. A number that bounds the size is better, unless the sum has the
    /// size too, as in `blockIdx.x * blockDim.x + threadIdx.x`.
    fn size_beyond(&mut self, id: Term, beside: &Polynomial) -> Option<Polynomial> {
        let Threads::Grid(grid) = &self.kernel.threads else { return None };
        let mut pairs = grid
            .local_id
            .iter()
            .zip(&grid.group_size)
            .chain(grid.group_id.iter().zip(&grid.num_groups));
        let (_, &size) = pairs.find(|(own, _)| self.summary.function_of(id) == Some(**own))?;
        let term = self.summary.constant(size, self.kernel.functions[size].result);
        let (summary, own) = (&*self.summary, flatten(term, self.summary));
        if beside.atoms().any(|it| it.term == term) || !grid.group_size.contains(&size) {
            return Some(own);
        }
        let bound = |&condition: &Term| {
            let [above] = summary.terms.parts(condition, Op::Not)?;
            let [limit, size] = summary.terms.parts(above, Op::Less)?;
            summary.terms.value(limit).filter(|_| flatten(size, summary) == own).cloned()
        };
        let least = summary.preconditions.iter().filter_map(bound).min();
        Some(least.filter(|it| *it < IBig::from(MAX_GROUP)).map_or(own, Polynomial::constant))
    }
}
