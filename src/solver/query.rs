//! A question for a solver, and its answer.

use std::fmt;

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{FunctionId, Id, Op, Pool, Term, eval};

/// Can all these facts hold at once?
///
/// The only symbols are applications of functions, and no term is a map. An [`Op::NoSignedWrap`]
/// that does not fit stands for a value that no execution uses, so a solver may give it any
/// meaning.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    pub terms: Pool,
    /// Those most likely to matter come first.
    pub facts: Vec<Term>,
}

#[derive(Clone, Debug)]
pub(crate) enum Answer {
    Unsat,
    Sat(Model),
    Unknown,
}

/// The values of functions at their arguments. Any other is zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Model(pub IndexMap<(FunctionId, Vec<IBig>), IBig, FxBuildHasher>);

/// Evaluates the terms of one pool under a model.
pub(crate) struct Evaluator<'a> {
    terms: &'a Pool,
    pub model: Model,
    memo: FxHashMap<Term, Option<IBig>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(terms: &'a Pool, model: Model) -> Self {
        Evaluator { terms, model, memo: FxHashMap::default() }
    }

    /// `None` if the model does not decide it: it is quantified, overflows, or divides an integer
    /// by zero.
    pub fn value(&mut self, term: Term) -> Option<IBig> {
        if let Some(known) = self.memo.get(&term) {
            return known.clone();
        }
        let value = stacker::maybe_grow(1 << 16, 1 << 22, || self.compute(term));
        self.memo.insert(term, value.clone());
        value
    }

    pub fn holds(&mut self, term: Term) -> Option<bool> {
        self.value(term).map(|value| value.is_one())
    }

    pub fn arguments(&mut self, term: Term) -> Option<Vec<IBig>> {
        self.terms.operands(term).iter().map(|&operand| self.value(operand)).collect()
    }

    fn compute(&mut self, term: Term) -> Option<IBig> {
        let (terms, operands) = (self.terms, self.terms.operands(term));
        match terms.op(term) {
            Op::Constant(_) => terms.value(term).cloned(),
            Op::Forall => None,
            Op::Apply(function) => {
                let key = (function, self.arguments(term)?);
                Some(self.model.0.entry(key).or_default().clone())
            }
            Op::Ite => {
                let chosen = if self.holds(operands[0])? { 1 } else { 2 };
                self.value(operands[chosen])
            }
            op @ (Op::And | Op::Or)
                if operands.iter().any(|&t| self.holds(t) == Some(op == Op::Or)) =>
            {
                Some((op == Op::Or).into())
            }
            op => {
                let values = self.arguments(term)?;
                let sorted: SmallVec<[_; 3]> =
                    values.iter().zip(operands).map(|(v, &t)| (v, terms.sort(t))).collect();
                eval::apply(op, terms.sort(term), &sorted)
            }
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Answer::Unsat => "unsat",
            Answer::Sat(_) => "sat",
            Answer::Unknown => "unknown",
        })
    }
}

/// Whether it multiplies or divides by something that is no constant.
fn is_product(terms: &Pool, term: Term) -> bool {
    matches!(terms.op(term), Op::Mul | Op::Div | Op::Rem | Op::SignedDiv | Op::SignedRem)
        && terms.value(terms.operands(term)[1]).is_none()
}

impl Query {
    /// The query, with the added condition that no signed arithmetic in it overflows.
    pub fn without_overflow(&self) -> Query {
        let Query { mut terms, mut facts } = self.clone();
        for term in (0..terms.len()).map(Term::new) {
            if let Some([value]) = terms.parts(term, Op::NoSignedWrap) {
                let width = terms.sort(term).width();
                facts.push(terms.fits_signed(value, width));
            }
        }
        Query { terms, facts }
    }

    /// The query, less the optional facts that multiply or divide by a symbol which none of its
    /// `own` first facts has. `None` if there are no such facts.
    pub fn without_foreign_products(
        &self,
        own: usize,
        is_optional: impl Fn(Term) -> bool,
    ) -> Option<Query> {
        let (terms, mut known) = (&self.terms, FxHashSet::default());
        terms.walk(self.facts[..own].iter().copied(), |term| {
            if let Op::Apply(function) = terms.op(term) {
                known.insert(function);
            }
            true
        });
        // For each term, whether it has a foreign symbol, and whether that is in a product.
        let (mut is_foreign, mut is_hard) = (Vec::new(), Vec::new());
        for term in (0..terms.len()).map(Term::new) {
            let (op, operands) = (terms.op(term), terms.operands(term));
            let any = |table: &[bool]| operands.iter().any(|it| table[it.index()]);
            is_hard.push(any(&is_hard) || (is_product(terms, term) && any(&is_foreign)));
            is_foreign
                .push(any(&is_foreign) || matches!(op, Op::Apply(it) if !known.contains(&it)));
        }
        let mut facts = self.facts.clone();
        facts.retain(|&fact| !(is_hard[fact.index()] && is_optional(fact)));
        (facts.len() < self.facts.len()).then(|| Query { terms: terms.clone(), facts })
    }

    /// The query with a new unknown for each application whose arguments are not linear, or nest
    /// other applications deeply. `None` if that makes it hardly smaller.
    ///
    /// Such a term is mostly data, as a distance between two loaded points is. How it was computed
    /// seldom matters, and can swamp the solvers. The unknown can take the term's value, so a
    /// solution of the query gives one of the result.
    pub fn without_data(&self) -> Option<Query> {
        const MAX_NESTING: u32 = 2;
        let (terms, mut functions) = (&self.terms, 0);
        // For each term, how deeply applications nest in it. A product counts as too deep.
        let mut nestings: Vec<u32> = Vec::with_capacity(terms.len());
        for term in (0..terms.len()).map(Term::new) {
            let operands = terms.operands(term);
            let inner = operands.iter().map(|it| nestings[it.index()]).max();
            nestings.push(match (terms.op(term), inner) {
                // A term under a quantifier is no one number.
                (Op::Forall, _) => return None,
                (Op::Apply(function), _) => {
                    functions = functions.max(function.index() + 1);
                    inner.map_or(0, |nesting| nesting + 1)
                }
                (_, Some(nesting)) if is_product(terms, term) => nesting.max(MAX_NESTING),
                _ => inner.unwrap_or(0),
            });
        }
        let mut data = Vec::new();
        terms.walk(self.facts.iter().copied(), |term| {
            let is_data =
                matches!(terms.op(term), Op::Apply(_)) && nestings[term.index()] > MAX_NESTING;
            data.extend(is_data.then_some(term));
            !is_data
        });
        if data.is_empty() {
            return None;
        }
        let (Query { mut terms, mut facts }, mut unknowns) = (self.clone(), FxHashMap::default());
        for (function, term) in (functions..).map(FunctionId::new).zip(data) {
            unknowns.insert(term, terms.make(Op::Apply(function), terms.sort(term), &[]));
        }
        facts.iter_mut().for_each(|fact| *fact = terms.substitute(*fact, &mut unknowns));
        Some(Query { terms, facts }).filter(|it| 5 * it.size() <= 4 * self.size())
    }

    /// How many terms its facts have.
    fn size(&self) -> usize {
        let mut size = 0;
        self.terms.walk(self.facts.iter().copied(), |_| {
            size += 1;
            true
        });
        size
    }

    /// Whether the model certainly satisfies every fact.
    pub fn satisfied_by(&self, model: &Model) -> bool {
        let mut evaluator = Evaluator::new(&self.terms, model.clone());
        self.facts.iter().all(|&fact| evaluator.holds(fact) == Some(true))
    }

    /// Whether the model certainly breaks some fact.
    pub fn refutes(&self, model: &Model) -> bool {
        let mut evaluator = Evaluator::new(&self.terms, model.clone());
        self.facts.iter().any(|&fact| evaluator.holds(fact) == Some(false))
    }
}
