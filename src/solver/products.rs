//! A query with unknowns in place of its products. Trusted.
//!
//! A count in nested loops is `outer * trips + inner`. To compare such counts it is mostly enough
//! that the product is *some* number, and that is much easier than the real thing.
//!
//! # Why it is sound
//!
//! Give each unknown the value of its product. Then every law that is added holds, so a solution of
//! the query gives one of the result.

use rustc_hash::FxHashMap;

use super::query::Query;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term};

/// The most products that are compared with each other.
const MAX_ORDERED: usize = 16;

#[derive(Clone, Copy)]
struct Product {
    factors: [Term; 2],
    unknown: Term,
}

impl Query {
    /// `None` if it has no product. With `keeps_order`, products with a common factor still grow
    /// with the other.
    pub fn without_products(&self, keeps_order: bool) -> Option<Query> {
        let (mut found, mut functions) = (Vec::new(), 0);
        self.terms.walk(self.facts.iter().copied(), |term| {
            match (self.terms.op(term), self.terms.operands(term)) {
                (Op::Apply(function), _) => functions = functions.max(function.index() + 1),
                (Op::Mul, &[_, by])
                    if self.terms.sort(term) == Sort::Int && self.terms.value(by).is_none() =>
                {
                    found.push(term);
                }
                _ => {}
            }
            true
        });
        // A product under a quantifier is no one number.
        let is_quantified = |&fact: &Term| self.terms.mentions(fact, |op| op == Op::Forall);
        if found.is_empty() || self.facts.iter().any(is_quantified) {
            return None;
        }
        found.sort_unstable();
        let Query { mut terms, mut facts } = self.clone();
        let (mut products, mut replacements) = (Vec::<Product>::new(), FxHashMap::default());
        for term in found {
            let operands = [0, 1].map(|at| terms.operands(term)[at]);
            let operands = operands.map(|it| terms.substitute(it, &mut replacements));
            let [a, b] = operands.map(|it| terms.split_constant(it));
            let (Some(x), Some(y)) = (a.base, b.base) else { continue };
            let factors = [x.min(y), x.max(y)];
            let known = products.iter().find(|it| it.factors == factors).map(|it| it.unknown);
            let unknown = known.unwrap_or_else(|| {
                let function = FunctionId::new(functions + products.len());
                let unknown = terms.make(Op::Apply(function), Sort::Int, &[]);
                products.push(Product { factors, unknown });
                unknown
            });
            // `(x + c) * (y + d)` is `x * y + x * d + c * (y + d)`.
            let parts = [terms.times(x, b.constant), terms.times(operands[1], a.constant)];
            let sum = parts.into_iter().fold(unknown, |sum, it| terms.binary(Op::Add, sum, it));
            replacements.insert(term, sum);
        }
        facts.iter_mut().for_each(|fact| *fact = terms.substitute(*fact, &mut replacements));
        if keeps_order {
            products.truncate(MAX_ORDERED);
            facts.extend(order(&mut terms, &products));
        }
        Some(Query { terms, facts })
    }
}

/// If `0 <= w` and `a < b`, then `a * w + w <= b * w`.
fn order(terms: &mut Pool, products: &[Product]) -> Vec<Term> {
    let (mut laws, zero) = (Vec::new(), terms.int(0));
    for low in products {
        for [a, w] in [low.factors, [low.factors[1], low.factors[0]]] {
            let are_counts = [a, w].map(|it| terms.at_most(Op::Less, zero, it));
            let (both, is_count) =
                (terms.all(are_counts), terms.at_most(Op::Less, zero, low.unknown));
            let (is_none, is_zero) = (terms.eq(a, zero), terms.eq(low.unknown, zero));
            laws.extend([terms.implies(both, is_count), terms.implies(is_none, is_zero)]);
            for high in products.iter().filter(|it| it.unknown != low.unknown) {
                let Some(at) = high.factors.iter().position(|&it| it == w) else { continue };
                let b = high.factors[1 - at];
                let (is_less, step) = (terms.less(a, b), terms.binary(Op::Add, low.unknown, w));
                let (premise, grows) = (
                    terms.and(are_counts[1], is_less),
                    terms.at_most(Op::Less, step, high.unknown),
                );
                let (is_same, stays) = (terms.eq(a, b), terms.eq(low.unknown, high.unknown));
                laws.extend([terms.implies(premise, grows), terms.implies(is_same, stays)]);
            }
        }
    }
    laws
}
