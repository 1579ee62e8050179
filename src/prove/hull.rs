//! Proves many pairs of accesses apart at once, so that the cost is not quadratic in their number.
//!
//! Accesses whose indices differ only in some coefficients, as in an unrolled loop, form a class. A
//! run of them is covered by one access in which those coefficients range over an interval, under
//! the conditions that all share. If two such hulls cannot meet, nor can their members. Otherwise
//! the larger is halved.

use dashu_int::IBig;
use dashu_int::ops::Gcd;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Fault;
use super::builder::{Builder, Frame, Relation, THREADS};
use super::goal::{Goal, Member, footprint, opened_by, share_interval};
use super::ladder::{Count, Effort, Ladder};
use super::races::{Contest, conflict};
use super::subject::Subject;
use crate::ir::{Op, Sort, Term};
use crate::solver::query::Answer;
use crate::summary::linear::Linear;
use crate::summary::{Footprint, Manner, Origin, Summary, Uniformity};

/// The most pairs of a fault that is open already, that are listed with no query on their hull.
const MAX_WAITING: usize = 256;

/// Members whose last index is the template, once its holes are filled with their coefficients.
pub(super) struct Class {
    template: Footprint,
    members: Vec<(Member, Vec<IBig>)>,
}

/// The integer symbols that stand for coefficients.
#[derive(Default)]
pub(super) struct Templates {
    pub holes: Vec<Term>,
    memo: FxHashMap<Term, (Term, Vec<IBig>)>,
}

impl Templates {
    pub fn classes(&mut self, summary: &mut Summary, contest: &Contest) -> Vec<Class> {
        let mut classes: IndexMap<_, Vec<_>, FxBuildHasher> = IndexMap::default();
        // Whether two members conflict must depend on their classes alone.
        let has_copies =
            contest.members.iter().any(|m| summary.accesses[m.access].manner == Manner::Copy);
        for member in &contest.members {
            let access = &summary.accesses[member.access];
            let kind = (access.mode, access.manner, has_copies.then_some(member.access));
            let (mut template, mut coefficients) = (access.footprint.clone(), Vec::new());
            if let Some(last) = template.index.last_mut().filter(|_| contest.members.len() > 2) {
                if !self.memo.contains_key(last) {
                    let shape = self.template(summary, *last, &mut coefficients);
                    self.memo.insert(*last, (shape, coefficients));
                }
                (*last, coefficients) = self.memo[last].clone();
            }
            classes
                .entry((template, kind, member.opener.iterations.clone()))
                .or_default()
                .push((member.clone(), coefficients));
        }
        let class =
            |((template, ..), mut members): ((Footprint, _, _), Vec<(Member, Vec<IBig>)>)| {
                members.sort_by(|a, b| a.1.cmp(&b.1));
                Class { template, members }
            };
        classes.into_iter().map(class).collect()
    }

    /// The term with a hole for its constant and for the coefficient of each launch-wide constant.
    fn template(
        &mut self,
        summary: &mut Summary,
        term: Term,
        coefficients: &mut Vec<IBig>,
    ) -> Term {
        let sort = summary.terms.sort(term);
        if !matches!(sort, Sort::Int | Sort::Bv(_)) {
            return term;
        }
        let sum = Linear::of(&summary.terms, term);
        let mut total = self.hole(summary, sum.constant, sort, coefficients);
        for (mut leaf, factor) in sum.leaves {
            let core = summary
                .terms
                .operands(leaf)
                .first()
                .copied()
                .filter(|_| is_conversion(summary, leaf));
            let given = summary.origin(core.unwrap_or(leaf)) == Some(Origin::Given)
                && summary.uniformity(leaf) == Uniformity::Launch;
            if let Some(core) = core.filter(|&core| {
                coefficients.len() < 4 && matches!(summary.terms.op(core), Op::Add | Op::Sub)
            }) {
                let core = self.template(summary, core, coefficients);
                leaf =
                    summary.terms.make(summary.terms.op(leaf), summary.terms.sort(leaf), &[core]);
            }
            let factor = if given {
                self.hole(summary, factor, sort, coefficients)
            } else {
                summary.terms.constant(sort, factor)
            };
            let leaf = crate::summary::linear::convert(&mut summary.terms, leaf, sort);
            let product = summary.terms.binary(Op::Mul, leaf, factor);
            total = summary.terms.binary(Op::Add, total, product);
        }
        total
    }

    fn hole(
        &mut self,
        summary: &mut Summary,
        value: IBig,
        sort: Sort,
        coefficients: &mut Vec<IBig>,
    ) -> Term {
        if self.holes.len() == coefficients.len() {
            self.holes.push(summary.symbol(Origin::Other, Uniformity::Thread, Sort::Int, &[]));
        }
        coefficients.push(value);
        crate::summary::linear::convert(
            &mut summary.terms,
            self.holes[coefficients.len() - 1],
            sort,
        )
    }
}

fn is_conversion(summary: &Summary, term: Term) -> bool {
    matches!(summary.terms.op(term), Op::ToInt | Op::ToSignedInt | Op::ZeroExtend | Op::SignExtend)
}

/// Some neighbouring members of a class.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    template: &'a Footprint,
    members: &'a [(Member, Vec<IBig>)],
}

impl Class {
    pub fn run(&self) -> Run<'_> {
        Run { template: &self.template, members: &self.members }
    }
}

impl Run<'_> {
    /// One member for each statement that it has.
    fn samples(&self, summary: &Summary) -> Vec<&Member> {
        let point = |member: &&Member| summary.accesses[member.access].point;
        let mut seen = FxHashSet::default();
        self.members
            .iter()
            .map(|member| &member.0)
            .filter(|member| seen.insert(point(member)))
            .collect()
    }

    fn halves(self) -> [Self; 2] {
        let (low, high) = self.members.split_at(self.members.len() / 2);
        [low, high].map(|members| Run { members, ..self })
    }
}

pub(super) struct Sweep<'a> {
    pub subject: &'a Subject<'a>,
    pub ladder: &'a Ladder<'a>,
    pub contest: &'a Contest,
    pub holes: &'a [Term],
    pub wanted: &'a dyn Fn(&Goal) -> bool,
    /// Says whether a goal has a solution, or `None` if it is closed.
    pub attempt: &'a dyn Fn(&Goal) -> Option<bool>,
    pub open: Vec<(Goal, bool)>,
    /// One open goal keeps a fault open, so its other goals can wait.
    pub open_faults: FxHashSet<Fault>,
}

impl Sweep<'_> {
    /// Lists each wanted pair, one from each run, that neither a hull nor a quick look clears.
    pub fn pairs(&mut self, a: Run, b: Run) {
        let (summary, relation) = (self.subject.summary, self.contest.relation);
        let (first, second, same) =
            (&a.members[0].0, &b.members[0].0, std::ptr::eq(a.members, b.members));
        let conflicts =
            conflict(&summary.accesses[first.access], &summary.accesses[second.access], relation);
        if !conflicts || self.ladder.deadline.check().is_err() {
            return;
        }
        let (ours, theirs) = (a.samples(summary), b.samples(summary));
        let goals =
            || ours.iter().flat_map(|x| theirs.iter().map(|y| self.goal(x, y))).filter(self.wanted);
        if goals().next().is_none() {
            return;
        }
        let is_news = goals().any(|goal| !self.open_faults.contains(&goal.fault(summary)));
        let count = if same {
            a.members.len() * (a.members.len() + 1) / 2
        } else {
            a.members.len() * b.members.len()
        };
        if count == 1 {
            let goal = self.goal(first, second);
            if let Some(solvable) = if is_news { (self.attempt)(&goal) } else { Some(false) } {
                self.open_faults.insert(goal.fault(summary));
                self.open.push((goal, solvable));
            }
            return;
        }
        let is_worth_a_query = is_news || count > MAX_WAITING;
        if is_worth_a_query
            && matches!(
                self.ladder.decide(&self.query(relation, [a, b]), Effort::Quick),
                Answer::Unsat
            )
        {
            return self.ladder.count(Count::PairsInHulls, count);
        }
        let ([a0, a1], [b0, b1]) = (a.halves(), b.halves());
        let parts = match () {
            _ if same => vec![(a0, a0), (a0, a1), (a1, a1)],
            _ if a.members.len() >= b.members.len() => vec![(a0, b), (a1, b)],
            _ => vec![(a, b0), (a, b1)],
        };
        parts.into_iter().for_each(|(a, b)| self.pairs(a, b));
    }

    fn goal(&self, first: &Member, second: &Member) -> Goal {
        let (accesses, mut members) =
            (&self.subject.summary.accesses, [first.clone(), second.clone()]);
        members.sort_by_key(|member| (accesses[member.access].point, accesses[member.access].mode));
        Goal::Race { members, relation: self.contest.relation, warps: self.contest.warps.clone() }
    }

    fn query(&self, relation: Relation, runs: [Run; 2]) -> crate::solver::query::Query {
        let mut builder = Builder::new(self.subject, relation, false);
        let frames =
            share_interval(&mut builder, runs.map(|run| &run.members[0].0.opener), THREADS);
        let [a, b] = [0, 1].map(|side| self.cover(&mut builder, frames[side], runs[side]));
        let overlap = a.overlaps(&b, &mut builder.terms);
        builder.assert(overlap);
        (0..2).for_each(|side| self.assume_common(&mut builder, frames[side], runs[side]));
        builder.finish().query
    }

    fn cover(&self, builder: &mut Builder, frame: Frame, run: Run) -> Footprint {
        let mut bindings = Vec::new();
        for (at, &hole) in self.holes[..run.members[0].1.len()].iter().enumerate() {
            let values = || run.members.iter().map(|member| &member.1[at]);
            let (low, high) = (
                values().min().cloned().unwrap_or_default(),
                values().max().cloned().unwrap_or_default(),
            );
            let gaps = values().map(|value| value - &low).filter(|gap| !gap.is_zero());
            let mut value = builder.terms.int(low.clone());
            if let Some(step) = gaps.reduce(|a, b| a.gcd(b).into()) {
                let turn = builder.fresh(Sort::Int);
                let terms = &mut builder.terms;
                let [zero, last, step] =
                    [IBig::ZERO, (high - &low) / &step, step].map(|value| terms.int(value));
                let bounds =
                    [terms.at_most(Op::Less, zero, turn), terms.at_most(Op::Less, turn, last)];
                let distance = terms.binary(Op::Mul, turn, step);
                value = terms.binary(Op::Add, value, distance);
                bounds.into_iter().for_each(|bound| builder.assert(bound));
            }
            bindings.push((hole, value));
        }
        let filled = builder.bind(frame, bindings);
        footprint(builder, filled, run.template)
    }

    /// The branch conditions and the facts that hold at every member.
    fn assume_common(&self, builder: &mut Builder, frame: Frame, run: Run) {
        let summary = self.subject.summary;
        let sites = || run.members.iter().map(|member| &summary.accesses[member.0.access].site);
        let guards: indexmap::IndexSet<Term> = sites().map(|site| site.guard).collect();
        let mut common = summary.terms.conjuncts(guards[0]);
        for &guard in guards.iter().skip(1) {
            let own: FxHashSet<Term> = summary.terms.conjuncts(guard).into_iter().collect();
            common.retain(|condition| own.contains(condition));
        }
        common.into_iter().for_each(|condition| builder.take(frame, condition));
        // A fact comes after its predecessor, so the later of two steps back until they meet.
        let facts = sites().map(|site| site.facts).reduce(|mut a, mut b| {
            while let Some(later) = a.max(b).filter(|_| a != b) {
                (a, b) = (a.min(b), summary.facts[later].previous);
            }
            a
        });
        builder.recall(frame, facts.flatten());
        let opener = &run.members[0].0.opener;
        if run.members.iter().all(|member| member.0.opener.condition == opener.condition) {
            opened_by(builder, frame, opener);
        }
    }
}
