//! Division by a multiplier and a shift. Trusted.
//!
//! ```text
//! host      s = ceil(log2(d));   m = 2^32 * (2^s - d) / d + 1;
//! kernel    (umulhi(n, m) + n) >> s
//! ```
//!
//! Where the preconditions say that `m` and `s` were made so, a query has `n / d` for that term.
//!
//! # Why it is sound
//!
//! This is Theorem 4.2 of Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication". With `M = 2^32 + m`, `M * d` exceeds `2^(32 + s)` by at most `d <= 2^s`, so
//! `n * M / 2^(32 + s)` rounds down to `n / d`. The sum does not wrap if `n < 2^31`, and the shift
//! is defined if `d <= 2^31`. Otherwise nothing is said of the term.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::base::budget::Effort;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term, eval};
use crate::prove::context::{ProofContext, symbols_in};
use crate::prove::encode::builder::{Builder, Facts, Frame, THREADS};
use crate::prove::obligations::Relation;
use crate::solver::query::Answer;
use crate::summary::{Origin, Summary, Uniformity};

const WIDTH: u32 = 32;

/// Terms of the summary. The divisor may be wider than the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Divider {
    multiplier: Term,
    shift: Term,
    divisor: Term,
}

#[derive(Clone, Copy)]
pub(in crate::prove) struct Quotient {
    dividend: Term,
    divider: Divider,
}

#[derive(Clone, Default)]
pub(in crate::prove) struct Dividers {
    /// By the term that computes it.
    pub quotients: FxHashMap<Term, Quotient>,
    /// The multipliers and shifts. What the preconditions say of them is hard, and matters only to
    /// a query that has them.
    pub helpers: Vec<FunctionId>,
}

/// The factors, if the term is the high half of their unsigned product.
fn high_product(terms: &Pool, term: Term) -> Option<[Term; 2]> {
    let product = match terms.parts(term, Op::Extract(0)) {
        Some([shifted]) => terms.parts(shifted, Op::Shr).filter(|&[_, by]| terms.is(by, 32))?[0],
        None => terms.parts::<1>(term, Op::Extract(WIDTH))?[0],
    };
    let narrow = |wide| {
        let [factor] = terms.parts(wide, Op::ZeroExtend)?;
        (terms.sort(factor) == Sort::Bv(WIDTH) && terms.sort(wide) == Sort::Bv(2 * WIDTH))
            .then_some(factor)
    };
    let [a, b] = terms.parts(product, Op::Mul)?;
    Some([narrow(a)?, narrow(b)?])
}

/// `[n, m, s]`, if the term is `(umulhi(n, m) + n) >> s`, perhaps with C's test of the shift.
pub(crate) fn fast_division(terms: &Pool, term: Term) -> Option<[Term; 3]> {
    if let Some([is_defined, shifted, _]) = terms.parts(term, Op::Ite) {
        let [amount, limit] = terms.parts(is_defined, Op::Less)?;
        return fast_division(terms, shifted).filter(|&[.., s]| s == amount && terms.is(limit, 32));
    }
    let [sum, shift] = terms.parts(term, Op::Shr).filter(|_| terms.sort(term).width() == WIDTH)?;
    // A constant in `n` has moved to the outside of the sum.
    let outer = terms.split_constant(sum);
    let [a, b] = terms.parts(outer.base?, Op::Add)?;
    [(a, b), (b, a)].into_iter().find_map(|(high, base)| {
        let [x, y] = high_product(terms, high)?;
        let is_added = |n| {
            let own = terms.split_constant(n);
            own.base == Some(base) && own.constant == outer.constant
        };
        [[x, y, shift], [y, x, shift]].into_iter().find(|&[n, ..]| is_added(n))
    })
}

/// What a precondition on the multiplier divides by.
fn likely_divisor(summary: &Summary, multiplier: Term) -> Option<Term> {
    let (terms, mut found) = (&summary.terms, None);
    let about = summary.preconditions.iter().filter(|&&it| terms.contains(it, multiplier));
    terms.walk(about.copied(), |term| {
        found = found.or(terms.parts(term, Op::Div).map(|[_, divisor]| divisor));
        found.is_none()
    });
    found.filter(|&divisor| terms.sort(divisor).width() >= WIDTH)
}

fn is_of_launch(summary: &Summary, term: Term) -> bool {
    let mut symbols = symbols_in(summary, term).into_iter().map(|it| summary.symbols[it]);
    symbols.all(|it| it.origin == Origin::Given && it.uniformity == Uniformity::Launch)
}

impl Dividers {
    fn new(summary: &Summary, quotients: FxHashMap<Term, Quotient>) -> Dividers {
        let mut helpers = Vec::new();
        for Quotient { divider, .. } in quotients.values() {
            let sizes = symbols_in(summary, divider.divisor);
            let own = [divider.multiplier, divider.shift].map(|it| symbols_in(summary, it));
            helpers.extend(own.concat().into_iter().filter(|it| !sizes.contains(it)));
        }
        Dividers { quotients, helpers }
    }

    /// The terms that look like such quotients. Only their helpers may be used as they are.
    fn guess(summary: &Summary) -> Dividers {
        let mut quotients = FxHashMap::default();
        for term in (0..summary.terms.len()).map(Term::new) {
            if let Some([dividend, multiplier, shift]) = fast_division(&summary.terms, term)
                && let Some(divisor) = likely_divisor(summary, multiplier)
                && [multiplier, shift, divisor].iter().all(|&it| is_of_launch(summary, it))
            {
                let divider = Divider { multiplier, shift, divisor };
                quotients.insert(term, Quotient { dividend, divider });
            }
        }
        Dividers::new(summary, quotients)
    }

    /// Those that the preconditions show to be quotients.
    pub fn find<'a>(summary: &Summary, context: impl Fn(Dividers) -> ProofContext<'a>) -> Dividers {
        let Dividers { mut quotients, helpers } = Dividers::guess(summary);
        if !quotients.is_empty() {
            let context = context(Dividers { quotients: FxHashMap::default(), helpers });
            let mut verdicts = IndexMap::new();
            quotients.retain(|_, &mut Quotient { divider, .. }| {
                *verdicts.entry(divider).or_insert_with(|| is_exact(&context, divider))
            });
        }
        Dividers::new(summary, quotients)
    }
}

/// Whether the preconditions leave only the right shift and multiplier for the divisor. Each shift
/// has a query of its own, which is then linear.
fn is_exact(context: &ProofContext, divider: Divider) -> bool {
    (0..=WIDTH + 1).rev().all(|shift| {
        let mut builder = Builder::new(context, Relation::Alone, Facts::Relevant);
        let [m, s, d] = [divider.multiplier, divider.shift, divider.divisor].map(|term| {
            let term = builder.term(THREADS[0], term);
            builder.terms.as_unsigned(term)
        });
        let (terms, power) = (&mut builder.terms, eval::pow2(shift));
        let [amount, half, power, scale] =
            [shift.into(), &power / 2, power, eval::pow2(WIDTH + shift)].map(|it| terms.int(it));
        let fault = if shift > WIDTH {
            terms.at_most(Op::Less, amount, s)
        } else {
            let quotient = terms.binary(Op::Div, scale, d);
            let exact = terms.offset(quotient, 1 - eval::pow2(WIDTH));
            let laws = [terms.less(half, d), terms.at_most(Op::Less, d, power), terms.eq(m, exact)];
            let (is_this, is_right) = (terms.eq(s, amount), terms.all(laws));
            let is_wrong = terms.not(is_right);
            terms.and(is_this, is_wrong)
        };
        builder.assert(fault);
        matches!(context.portfolio.solve(&builder.finish().query, Effort::Quick), Answer::Unsat)
    })
}

impl Quotient {
    /// Its value in a query, and `otherwise` where the theorem says nothing.
    pub fn value(self, builder: &mut Builder, frame: Frame, otherwise: Term) -> Term {
        let [n, d] = [self.dividend, self.divider.divisor].map(|term| builder.term(frame, term));
        let terms = &mut builder.terms;
        let [n, d] = [n, d].map(|term| terms.as_unsigned(term));
        let half = terms.int(eval::pow2(WIDTH - 1));
        let are_small = [terms.less(n, half), terms.at_most(Op::Less, d, half)];
        let (applies, quotient) = (terms.all(are_small), terms.binary(Op::Div, n, d));
        let quotient = terms.make(Op::FromInt, Sort::Bv(WIDTH), &[quotient]);
        // A divisor that is found to be positive later would come too late for the simplifier.
        let zero = terms.int(0);
        let is_positive = terms.less(zero, d);
        builder.assert(is_positive);
        builder.terms.ite(applies, quotient, otherwise)
    }
}
