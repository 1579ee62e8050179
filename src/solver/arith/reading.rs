//! Reads a query's facts into the first case of a search. Trusted.
//!
//! The order matters only to how simple the case is. A fact that is left out can only add
//! solutions.

use super::algebra::Algebra;
use super::case::{Case, Contradiction};
use super::lower::Lowering;
use crate::ir::{Id, Op, Term};
use crate::solver::query::Query;

/// The most facts that are left out because their numbers grow too large.
const MAX_LEFT_OUT: usize = 4;

/// How many of a query's first facts are taken to be what it is about.
const CENTRAL_FACTS: usize = 2;

#[derive(Clone, Copy, Default)]
struct Depth {
    own: u32,
    /// That of its deepest part that also occurs in a central fact.
    shared: u32,
}

/// For each term, by its handle.
fn depths(query: &Query) -> Vec<Depth> {
    let terms = &query.terms;
    let mut is_central = vec![false; terms.len()];
    terms.walk(query.facts.iter().copied().take(CENTRAL_FACTS), |term| {
        !std::mem::replace(&mut is_central[term.index()], true)
    });
    let mut depths: Vec<Depth> = Vec::with_capacity(terms.len());
    for term in (0..terms.len()).map(Term::new) {
        let mut depth = Depth::default();
        for operand in terms.operands(term) {
            depth.own = depth.own.max(depths[operand.index()].own + 1);
            depth.shared = depth.shared.max(depths[operand.index()].shared);
        }
        if is_central[term.index()] {
            depth.shared = depth.own;
        }
        depths.push(depth);
    }
    depths
}

/// Small facts come first: they are mostly bounds, which rule out wrap-around in the rest. Then
/// come the central facts. The others follow by how large a term they share with those, since the
/// search splits on them in this order.
fn reading_order(query: &Query) -> Vec<Term> {
    let depths = depths(query);
    let mut order: Vec<(usize, Term)> = query.facts.iter().copied().enumerate().collect();
    order.sort_by_key(|&(at, fact)| {
        let comparison = query.terms.parts(fact, Op::Not).map_or(fact, |[inner]| inner);
        let is_plain = |&side: &Term| {
            let inner = query.terms.parts(side, Op::ToInt).map_or(side, |[inner]| inner);
            depths[inner.index()].own == 0
        };
        let sides = query.terms.operands(comparison);
        let is_small = sides.iter().all(is_plain);
        let is_bound = is_small && sides.iter().any(|&side| query.terms.value(side).is_some());
        let shared = if is_small { 0 } else { depths[fact.index()].shared };
        (!is_small, !is_bound, at.min(CENTRAL_FACTS), std::cmp::Reverse(shared))
    });
    order.into_iter().map(|(_, fact)| fact).collect()
}

pub(super) struct Reading {
    pub case: Result<Case, Contradiction>,
    /// A solution of the case may be none of the query's.
    pub is_approximate: bool,
}

/// If a fact overflows our numbers, all is read again without it, into a new algebra.
pub(super) fn first_case(query: &Query, algebra: &mut Algebra) -> Reading {
    let (mut facts, mut left_out) = (reading_order(query), 0);
    loop {
        let (mut lowering, mut read) = (Lowering::new(query), 0);
        lowering.find_named_products(algebra, &query.facts);
        let case = assume_all(&facts, &mut read, &mut lowering, algebra);
        if !algebra.overflowed.get() || read == facts.len() || left_out == MAX_LEFT_OUT {
            return Reading { case, is_approximate: lowering.approximate || left_out > 0 };
        }
        facts.remove(read);
        (*algebra, left_out) = (Algebra::default(), left_out + 1);
    }
}

/// Stops at a contradiction or an overflow. `read` counts the facts before that.
fn assume_all(
    facts: &[Term],
    read: &mut usize,
    lowering: &mut Lowering,
    algebra: &mut Algebra,
) -> Result<Case, Contradiction> {
    let mut case = Case::default();
    for &fact in facts {
        let fact = lowering.formula(algebra, fact);
        case.assume(algebra, fact)?;
        if algebra.overflowed.get() {
            return Ok(case);
        }
        *read += 1;
    }
    for definition in std::mem::take(&mut lowering.definitions) {
        case.assume(algebra, definition)?;
    }
    Ok(case)
}
