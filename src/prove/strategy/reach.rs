//! Asks whether threads can get to a place, under further conditions on the kernel's constants. No
//! proof rests on it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::budget::Effort;
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::ir::cfg::Cfg;
use crate::ir::{FunctionId, Kernel, Op, Pool, Sort, Term};
use crate::prove::context::{Lemmas, Problem, ProofContext};
use crate::prove::encode::builder::{Builder, Facts, THREADS};
use crate::prove::encode::conditions::same_warp;
use crate::prove::obligations::Relation;
use crate::solver::portfolio::Portfolio;
use crate::solver::query::{Answer, Model, Query};
use crate::summary::{Geometry, LoopSummaryId, Precision, Site, Summary, Uniformity, summarise};

/// Something that may happen in a launch.
#[derive(Clone, Copy)]
pub(crate) enum Situation<'a> {
    Starts,
    Reached(&'a Site),
    /// Of the branches that lead to it, those are taken on which the whole launch agrees.
    Selected(&'a Site),
    /// By lanes of two warps of this width, in one group.
    ReachedByWarps(&'a Site, u32),
    ReachedByGroups(&'a Site),
    /// By a thread for which one of these ids is not 0.
    ReachedPast(&'a Site, &'a [Term]),
    /// By a thread for which the dividend of this quotient or remainder is no less than its divisor,
    /// which is more than 1.
    Wraps(&'a Site, Term),
    /// A thread takes each branch that leads to it, but for this one, whose divisors are positive.
    TurnedAway(&'a Site, Term),
    /// A thread completes two iterations.
    TurnsTwice(LoopSummaryId),
}

/// A kernel's summary, ready for questions.
pub(crate) struct Reach<'a> {
    problem: Problem<'a>,
    pub summary: Summary,
    geometry: Geometry,
    /// The summary's term for each scalar on which all threads agree.
    constants: Vec<(FunctionId, Term)>,
}

/// Whether a situation can arise.
pub(crate) struct Question {
    query: Query,
    constants: FxHashMap<FunctionId, Term>,
    /// Earlier solutions, which often answer it again.
    models: Vec<Model>,
}

impl<'a> Reach<'a> {
    pub fn new(
        kernel: &'a Kernel,
        cfg: &'a Cfg,
        checks: &'a Checks,
        deadline: &'a Deadline,
    ) -> Result<Self, TimedOut> {
        let problem = Problem::new(kernel, cfg, checks, None, deadline);
        let precision = Precision { trust_ghosts: false, ..Precision::FIRST };
        let mut summary = summarise(problem.subject(), precision, &FxHashSet::default())?;
        let geometry = Geometry::new(kernel, &mut summary);
        let mut constants = Vec::new();
        for (id, function) in kernel.functions.iter() {
            let is_scalar = function.parameters.is_empty()
                && matches!(function.result, Sort::Bool | Sort::Bv(_));
            if is_scalar && summary.symbols[id].uniformity == Uniformity::Launch {
                constants.push((id, summary.constant(id, function.result)));
            }
        }
        Ok(Reach { problem, summary, geometry, constants })
    }

    pub fn question(&self, situation: Situation) -> Question {
        let context =
            ProofContext::new(&self.problem, &self.summary, &self.geometry, Lemmas::default());
        let relation = match situation {
            Situation::ReachedByWarps(..) => Relation::SameGroup,
            Situation::ReachedByGroups(_) => Relation::OtherGroups,
            _ => Relation::Alone,
        };
        let mut builder = Builder::new(&context, relation, Facts::All);
        match situation {
            Situation::Starts => {}
            Situation::Reached(site) => builder.assume_reached(THREADS[0], site),
            Situation::Selected(site) => {
                let branches = self.summary.terms.conjuncts(site.guard).into_iter();
                let uniform = branches
                    .filter(|&branch| self.summary.uniformity(branch) == Uniformity::Launch);
                uniform.for_each(|branch| builder.assume_branches(THREADS[0], branch));
            }
            Situation::ReachedByWarps(site, _) | Situation::ReachedByGroups(site) => {
                THREADS.into_iter().for_each(|thread| builder.assume_reached(thread, site));
            }
            Situation::ReachedPast(site, ids) => {
                builder.assume_reached(THREADS[0], site);
                let mut is_first = builder.terms.bool(true);
                for &id in ids {
                    let id = builder.term(THREADS[0], id);
                    let zero = builder.terms.constant(builder.terms.sort(id), 0);
                    let is_zero = builder.terms.eq(id, zero);
                    is_first = builder.terms.and(is_first, is_zero);
                }
                builder.refute(is_first);
            }
            Situation::Wraps(site, division) => {
                builder.assume_reached(THREADS[0], site);
                let operands = self.summary.terms.operands(division);
                let [dividend, divisor] = [0, 1].map(|at| builder.term(THREADS[0], operands[at]));
                let [dividend, divisor] = [dividend, divisor].map(|it| builder.terms.as_signed(it));
                let is_below = builder.terms.less(dividend, divisor);
                let one = builder.terms.int(1);
                let divides = builder.terms.less(one, divisor);
                builder.refute(is_below);
                builder.assert(divides);
            }
            Situation::TurnedAway(site, guard) => {
                let (terms, mut divisors) = (&self.summary.terms, Vec::new());
                terms.walk([guard], |term| {
                    let divides =
                        matches!(terms.op(term), Op::Div | Op::Rem | Op::SignedDiv | Op::SignedRem);
                    divisors.extend(terms.operands(term).get(1).filter(|_| divides));
                    true
                });
                for divisor in divisors {
                    let divisor = builder.term(THREADS[0], divisor);
                    let (zero, divisor) = (builder.terms.int(0), builder.terms.as_signed(divisor));
                    let is_positive = builder.terms.less(zero, divisor);
                    builder.assert(is_positive);
                }
                for branch in self.summary.terms.conjuncts(site.guard) {
                    let is_taken = builder.term(THREADS[0], branch);
                    if branch == guard {
                        builder.refute(is_taken)
                    } else {
                        builder.assert(is_taken)
                    }
                }
            }
            Situation::TurnsTwice(the_loop) => {
                let (the_loop, second) = (&self.summary.loops[the_loop], builder.terms.int(1));
                let frame = builder.bind(THREADS[0], [(the_loop.counter, second)]);
                builder.assume_reached(frame, &the_loop.latch);
            }
        }
        if let Situation::ReachedByWarps(_, width) = situation {
            let together = same_warp(&mut builder, width);
            builder.refute(together);
        }
        let constants =
            self.constants.iter().map(|&(id, term)| (id, builder.term(THREADS[0], term))).collect();
        Question { query: builder.finish().query.without_overflow(), constants, models: Vec::new() }
    }
}

impl Question {
    /// Whether it can arise while these terms of `source`, over the kernel's constants, hold.
    /// `None`: cannot tell.
    pub fn ask(
        &mut self,
        source: &Pool,
        conditions: &[Term],
        most: Effort,
        deadline: &Deadline,
        work: &mut u64,
    ) -> Option<bool> {
        let (mut query, mut copies) = (self.query.clone(), FxHashMap::default());
        for &condition in conditions {
            let fact = self.copy(source, condition, &mut query.terms, &mut copies)?;
            query.facts.extend(query.terms.conjuncts(fact));
        }
        if self.models.iter().rev().any(|model| query.satisfied_by(model)) {
            return Some(true);
        }
        let checks = Checks::default();
        let portfolio = Portfolio::new(&checks, deadline);
        let answer = portfolio.solve_gradually(&query, most);
        *work += portfolio.work();
        let model = match answer {
            Answer::Sat(model) => model,
            Answer::Unsat => return Some(false),
            Answer::Unknown => return None,
        };
        self.models.push(model);
        Some(true)
    }

    fn copy(
        &self,
        source: &Pool,
        term: Term,
        to: &mut Pool,
        copies: &mut FxHashMap<Term, Term>,
    ) -> Option<Term> {
        if let Some(&copy) = copies.get(&term) {
            return Some(copy);
        }
        let copy = match (source.value(term), source.op(term)) {
            (Some(value), _) => to.constant(source.sort(term), value.clone()),
            // A fact about a table, which keeps no thread from anywhere.
            (_, Op::Apply(function))
                if source.sort(term) == Sort::Bool && !self.constants.contains_key(&function) =>
            {
                to.bool(true)
            }
            (_, Op::Apply(function)) => *self.constants.get(&function)?,
            (_, op) => {
                let operands = source
                    .operands(term)
                    .iter()
                    .map(|&operand| self.copy(source, operand, to, copies));
                let operands: Vec<Term> =
                    stacker::maybe_grow(1 << 16, 1 << 22, || operands.collect::<Option<_>>())?;
                to.make(op, source.sort(term), &operands)
            }
        };
        copies.insert(term, copy);
        Some(copy)
    }
}
