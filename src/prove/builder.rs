//! Turns terms of the summary, for one thread or for two, into a query. Trusted.
//!
//! Each thread gets its own copy of every symbol on which the two may differ. Maps are resolved on
//! the way, and of the facts that hold for a thread only those are added that share a symbol with
//! the query.

use dashu_int::IBig;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::sharing::{self, Reading};
use super::subject::{Run, Subject};
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term};
use crate::solver::query::Query;
use crate::summary::{Claim, FactId, Handover, LoopSummaryId, Origin, Site, Uniformity, fits};

/// Past this many terms, a query treats further reads of memory as unknown.
const MAX_TERMS: usize = 20_000;
/// How many of a query's cells are traced to their writers.
const MAX_READINGS: usize = 8;
/// The longest table that is spelled out.
const MAX_RUNS: usize = 32;

/// The threads that a query is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Relation {
    Alone,
    SameGroup,
    OtherGroups,
}

/// One thread, with some of its symbols bound to terms of the query. The rest stand for themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame(usize);

pub(super) const THREADS: [Frame; 2] = [Frame(0), Frame(1)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    /// A symbol of the summary, and the thread whose copy it is.
    Symbol(FunctionId, usize),
    Fresh(usize),
}

pub(super) struct Built {
    pub query: Query,
    /// What each function of the query is.
    pub names: IndexSet<Name, FxBuildHasher>,
    /// The loops whose invariants it may rest on.
    pub loops: Vec<LoopSummaryId>,
}

/// A fact that has not been found relevant yet.
#[derive(Clone, Copy)]
struct Pending {
    frame: Frame,
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Precondition(usize),
    Fact(FactId),
    /// One of a loop's known conditions, and the guard (a term of the query) under which it holds.
    Known(crate::summary::Known, Term),
}

pub(super) struct Builder<'a> {
    pub subject: &'a Subject<'a>,
    pub terms: Pool,
    pub relation: Relation,
    /// Keep every fact, as a witness needs.
    complete: bool,
    facts: IndexSet<Term, FxBuildHasher>,
    names: IndexSet<Name, FxBuildHasher>,
    frames: IndexSet<(usize, Vec<(Term, Term)>), FxBuildHasher>,
    memo: FxHashMap<(Frame, Term, SmallVec<[Term; 2]>), Term>,
    mentioned: FxHashSet<FunctionId>,
    pending: Vec<Pending>,
    loops: Vec<LoopSummaryId>,
    queued: FxHashSet<(Frame, FactId)>,
    /// The results of atomics that the query mentions: the access, its thread's frame there, and
    /// the term.
    pub returned: Vec<(usize, Frame, Term)>,
    readings: Vec<Reading>,
    tracing: bool,
}

impl<'a> Builder<'a> {
    pub fn new(subject: &'a Subject<'a>, relation: Relation, complete: bool) -> Self {
        let mut builder = Builder {
            subject,
            terms: Pool::default(),
            relation,
            complete,
            facts: IndexSet::default(),
            names: IndexSet::default(),
            frames: [(0, Vec::new()), (1, Vec::new())].into_iter().collect(),
            memo: FxHashMap::default(),
            mentioned: FxHashSet::default(),
            pending: Vec::new(),
            loops: Vec::new(),
            queued: FxHashSet::default(),
            returned: Vec::new(),
            readings: Vec::new(),
            tracing: false,
        };
        let threads = if relation == Relation::Alone { &THREADS[..1] } else { &THREADS };
        for index in 0..subject.summary.preconditions.len() {
            builder.pending.extend(
                threads.iter().map(|&frame| Pending { frame, source: Source::Precondition(index) }),
            );
        }
        let ids = match relation {
            Relation::Alone => return builder,
            Relation::SameGroup => &subject.geometry.local_ids,
            Relation::OtherGroups => &subject.geometry.group_ids,
        };
        let same = builder.agree(ids);
        builder.refute(same);
        builder
    }

    /// That the two threads agree on these terms.
    pub fn agree(&mut self, terms: &[Term]) -> Term {
        let pairs: Vec<[Term; 2]> =
            terms.iter().map(|&term| THREADS.map(|frame| self.term(frame, term))).collect();
        let equal: Vec<Term> = pairs.into_iter().map(|[a, b]| self.terms.eq(a, b)).collect();
        self.terms.all(equal)
    }

    pub fn assert(&mut self, fact: Term) {
        self.facts.extend(self.terms.conjuncts(fact));
    }

    pub fn refute(&mut self, fact: Term) {
        let negation = self.terms.not(fact);
        self.assert(negation);
    }

    /// A frame like this one, in which these symbols of the summary stand for these terms of the
    /// query.
    pub fn bind(
        &mut self,
        frame: Frame,
        bindings: impl IntoIterator<Item = (Term, Term)>,
    ) -> Frame {
        let (thread, mut all) = self.frames[frame.0].clone();
        for (symbol, value) in bindings {
            if self.subject.summary.terms.value(symbol).is_none()
                && self.term(frame, symbol) != value
            {
                all.retain(|binding| binding.0 != symbol);
                all.push((symbol, value));
            }
        }
        Frame(self.frames.insert_full((thread, all)).0)
    }

    /// A frame like this one, in which the counters in `counters` have the values of `values` in
    /// `source`.
    pub fn at(&mut self, frame: Frame, counters: &[Term], source: Frame, values: &[Term]) -> Frame {
        let bindings: Vec<(Term, Term)> =
            counters.iter().zip(values).map(|(&c, &v)| (c, self.term(source, v))).collect();
        self.bind(frame, bindings)
    }

    /// Whether this is a symbol of the summary, and the query has it so far.
    pub fn mentions(&self, term: Term) -> bool {
        self.subject
            .summary
            .function_of(term)
            .is_some_and(|function| self.mentioned.contains(&function))
    }

    pub fn thread(&self, frame: Frame) -> usize {
        self.frames[frame.0].0
    }

    /// Some thread of the same group as the frame's, in the same iterations, with these ids.
    pub fn neighbour(
        &mut self,
        frame: Frame,
        iterations: &[Term],
        ids: impl Iterator<Item = (Term, Term)>,
    ) -> Frame {
        let thread = self.thread(frame) % 2 + 2 * self.frames.len();
        let bare = Frame(self.frames.insert_full((thread, Vec::new())).0);
        let there = self.at(bare, iterations, frame, iterations);
        self.bind(there, ids)
    }

    pub fn fresh(&mut self, sort: Sort) -> Term {
        let (number, _) = self.names.insert_full(Name::Fresh(self.names.len()));
        self.terms.make(Op::Apply(FunctionId::new(number)), sort, &[])
    }

    /// The thread gets to this site.
    pub fn reach(&mut self, frame: Frame, site: &Site) {
        self.take(frame, site.guard);
        self.recall(frame, site.facts);
    }

    /// The thread has taken these branches.
    pub fn take(&mut self, frame: Frame, guard: Term) {
        for condition in self.subject.summary.terms.conjuncts(guard) {
            let condition = self.evaluated(frame, condition);
            self.assert(condition);
        }
    }

    /// The thread has got past the place of these facts, by whatever way.
    pub fn recall(&mut self, frame: Frame, last: Option<FactId>) {
        let facts = &self.subject.summary.facts;
        for fact in std::iter::successors(last, |&fact| facts[fact].previous) {
            if !self.queued.insert((frame, fact)) {
                break;
            }
            self.pending.push(Pending { frame, source: Source::Fact(fact) });
        }
    }

    /// A term that the thread certainly computes, so that its signed arithmetic did not overflow.
    /// The prover needs that only where such a result is then taken as unsigned.
    pub fn evaluated(&mut self, frame: Frame, term: Term) -> Term {
        let term = self.past(frame, term);
        let mut exact = Vec::new();
        self.terms.walk([term], |part| {
            let strict = !matches!(
                self.terms.op(part),
                Op::Ite | Op::And | Op::Or | Op::Apply(_) | Op::Forall
            );
            if strict && (self.terms.op(part) != Op::ToSignedInt || self.complete) {
                exact.extend(
                    self.terms
                        .operands(part)
                        .iter()
                        .copied()
                        .filter(|&t| self.terms.op(t) == Op::NoSignedWrap),
                );
            }
            strict
        });
        for part in exact {
            let (value, width) = (self.terms.operands(part)[0], self.terms.sort(part).width());
            let in_range = fits(&mut self.terms, value, width, true);
            self.assert(in_range);
        }
        term
    }

    /// A term that speaks only of barriers which the thread has passed. Only for those does "no
    /// fault so far" say what memory held.
    pub fn past(&mut self, frame: Frame, term: Term) -> Term {
        self.tracing = self.subject.follows_values;
        let term = self.term(frame, term);
        self.tracing = false;
        term
    }

    pub fn term(&mut self, frame: Frame, term: Term) -> Term {
        self.element(frame, term, SmallVec::new())
    }

    /// A scalar, or the cell of a map at these indices, which are terms of the query.
    pub fn element(&mut self, frame: Frame, term: Term, index: SmallVec<[Term; 2]>) -> Term {
        let source = &self.subject.summary.terms;
        if let Some(value) = source.value(term) {
            return self.terms.constant(source.sort(term), value.clone());
        }
        let key = (frame, term, index);
        if let Some(&known) = self.memo.get(&key) {
            return known;
        }
        let result = stacker::maybe_grow(1 << 16, 1 << 22, || self.copy(frame, term, &key.2));
        self.memo.insert(key, result);
        result
    }

    fn copy(&mut self, frame: Frame, term: Term, index: &[Term]) -> Term {
        let source = &self.subject.summary.terms;
        let (op, operands, sort) =
            (source.op(term), source.operands(term), source.sort(term).flatten().1);
        let is_map = |&operand: &Term| matches!(source.sort(operand), Sort::Map(_));
        match (op, operands) {
            (Op::Select, &[map, at]) => {
                let at = self.term(frame, at);
                self.element(frame, map, std::iter::once(at).chain(index.iter().copied()).collect())
            }
            (Op::Store | Op::Ite, _) if !index.is_empty() && self.terms.len() > MAX_TERMS => {
                self.fresh(sort)
            }
            (Op::Store, &[map, at, value]) => {
                let at = self.term(frame, at);
                let hit = self.terms.eq(at, index[0]);
                self.choose(frame, hit, (value, &index[1..]), (map, index))
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let condition = self.term(frame, condition);
                self.choose(frame, condition, (then, index), (otherwise, index))
            }
            (Op::Other, &[inner]) if self.relation != Relation::Alone => {
                self.element(THREADS[1 - self.thread(frame) % 2], inner, index.into())
            }
            (Op::Other, _) => self.fresh(sort),
            // Whole maps are not compared or passed on. Under a quantifier, an unknown constant
            // would say too much.
            _ if operands.iter().any(is_map) => self.fresh(sort),
            (Op::Forall, _) if self.subject.uses_whole_maps(term) => self.fresh(sort),
            (Op::Apply(function), _) => self.application(frame, term, function, index),
            _ => {
                let operands: SmallVec<[Term; 3]> =
                    operands.iter().map(|&operand| self.term(frame, operand)).collect();
                self.terms.make(op, sort, &operands)
            }
        }
    }

    fn choose(
        &mut self,
        frame: Frame,
        condition: Term,
        then: (Term, &[Term]),
        otherwise: (Term, &[Term]),
    ) -> Term {
        let sides = [(then, 0), (otherwise, 1)].map(|((term, index), excluded_by)| {
            (!self.terms.is(condition, excluded_by))
                .then(|| self.element(frame, term, index.into()))
        });
        let possible = sides.into_iter().flatten();
        possible
            .reduce(|then, otherwise| self.terms.ite(condition, then, otherwise))
            .expect("a condition is not both true and false")
    }

    fn application(
        &mut self,
        frame: Frame,
        term: Term,
        function: FunctionId,
        index: &[Term],
    ) -> Term {
        let summary = self.subject.summary;
        if let Some(&value) = summary.fixed.get(&term) {
            return self.term(frame, value);
        }
        let (symbol, (thread, bindings)) = (summary.symbols[function], &self.frames[frame.0]);
        self.mentioned.insert(function);
        if let Some(binding) = bindings.iter().find(|binding| binding.0 == term) {
            return binding.1;
        }
        let thread = *thread;
        let owner = match symbol.uniformity {
            _ if matches!(symbol.origin, Origin::Counter(_)) => thread,
            Uniformity::Group if self.relation == Relation::OtherGroups => thread % 2,
            Uniformity::Launch | Uniformity::Group => 0,
            Uniformity::Thread => thread,
        };
        let (number, _) = self.names.insert_full(Name::Symbol(function, owner));
        let mut arguments: SmallVec<[Term; 3]> =
            summary.terms.operands(term).iter().map(|&t| self.term(frame, t)).collect();
        arguments.extend_from_slice(index);
        let result = self.terms.make(
            Op::Apply(FunctionId::new(number)),
            summary.terms.sort(term).flatten().1,
            &arguments,
        );
        match symbol.origin {
            Origin::Returned(access)
                if thread < 2 && !self.returned.iter().any(|known| known.2 == result) =>
            {
                let iterations = summary.accesses[access].site.iterations.iter().copied();
                let there = self.bind(THREADS[thread], iterations.zip(arguments));
                self.returned.push((access, there, result));
            }
            Origin::Handed(object, barrier) if self.tracing && thread < 2 => {
                let arrival = &summary.barriers[barrier];
                let frame = self
                    .bind(THREADS[thread], arrival.site.iterations.iter().copied().zip(arguments));
                let handover = arrival
                    .views
                    .iter()
                    .find(|view| view.0 == object)
                    .map(|view| Handover { barrier, before: view.1 });
                self.readings.extend(handover.map(|handover| Reading {
                    handover,
                    frame,
                    index: index.into(),
                    value: result,
                }));
            }
            Origin::Initial(_)
                if let (Some(table), &[at]) = (self.subject.tables.get(&function), index) =>
            {
                return self.look_up(table, at, result);
            }
            _ => {}
        }
        result
    }

    /// A cell of an object whose first contents the preconditions spell out. Of a long table only
    /// the range is kept.
    fn look_up(&mut self, runs: &[Run], at: Term, unknown: Term) -> Term {
        let terms = &mut self.terms;
        let (index_sort, sort) = (terms.sort(at), terms.sort(unknown));
        let between = |terms: &mut Pool, term: Term, sort: Sort, low: &IBig, high: &IBig| {
            let [low, high] = [low, high].map(|end| terms.constant(sort, end.clone()));
            let sides = [terms.at_most(Op::Less, low, term), terms.at_most(Op::Less, term, high)];
            terms.all(sides)
        };
        if runs.len() <= MAX_RUNS || terms.value(at).is_some() {
            return runs.iter().rev().fold(unknown, |rest, run| {
                let (inside, value) = (
                    between(terms, at, index_sort, &run.first, &run.last),
                    terms.constant(sort, run.value.clone()),
                );
                terms.ite(inside, value, rest)
            });
        }
        let values = || runs.iter().map(|run| &run.value);
        if let (Some(low), Some(high), true) =
            (values().min(), values().max(), runs.iter().all(|run| run.follows_on))
        {
            let inside = between(terms, at, index_sort, &runs[0].first, &runs[runs.len() - 1].last);
            let bounded = between(terms, unknown, sort, low, high);
            let law = terms.implies(inside, bounded);
            self.assert(law);
        }
        unknown
    }

    fn is_relevant(&self, source: Source) -> bool {
        let meets = |symbols: &[FunctionId]| {
            symbols.is_empty() || symbols.iter().any(|f| self.mentioned.contains(f))
        };
        match source {
            Source::Precondition(index) => {
                self.complete || meets(&self.subject.precondition_symbols[index])
            }
            Source::Fact(fact) => self.complete || meets(&self.subject.fact_symbols[fact]),
            Source::Known(known, _) => meets(known.subject.as_slice()),
        }
    }

    fn add(&mut self, Pending { frame, source }: Pending) {
        let summary = self.subject.summary;
        let (guard, claim) = match source {
            Source::Precondition(index) => (self.terms.bool(true), summary.preconditions[index]),
            Source::Known(known, guard) => (guard, known.condition),
            Source::Fact(fact) => {
                let guard = self.term(frame, summary.facts[fact].guard);
                let mut open = self.terms.conjuncts(guard);
                open.retain(|condition| !self.facts.contains(condition));
                let guard = self.terms.all(open);
                match &summary.facts[fact].claim {
                    Claim::Holds(claim) => (guard, *claim),
                    Claim::AtHead(id, iterations) => {
                        let cycle = &summary.loops[*id];
                        self.loops.push(*id);
                        let frame = self.at(frame, &cycle.latch.iterations, frame, iterations);
                        let known = cycle
                            .known
                            .iter()
                            .chain(self.subject.invariants.get(id).into_iter().flatten());
                        return self.pending.extend(
                            known.map(|&known| Pending {
                                frame,
                                source: Source::Known(known, guard),
                            }),
                        );
                    }
                }
            }
        };
        if self.relation == Relation::Alone && summary.terms.mentions(claim, |op| op == Op::Other) {
            return;
        }
        let claim = self.term(frame, claim);
        let fact = self.terms.implies(guard, claim);
        self.assert(fact);
    }

    pub fn finish(mut self) -> Built {
        if let Some(distinct) = super::launch::name_global_ids(&mut self) {
            // It takes the place of the first fact, which says the same of the ids and now goes
            // last.
            let (at, _) = self.facts.insert_full(distinct);
            self.facts.swap_indices(0, at);
        }
        if self.complete {
            let subject = self.subject;
            self.agree(
                &[
                    &subject.geometry.local_ids[..],
                    &subject.geometry.group_ids,
                    &subject.geometry.sizes,
                ]
                .concat(),
            );
        }
        let mut explained = 0;
        loop {
            let (relevant, rest): (Vec<Pending>, _) = std::mem::take(&mut self.pending)
                .into_iter()
                .partition(|p| self.is_relevant(p.source));
            self.pending = rest;
            if !relevant.is_empty() {
                relevant.into_iter().for_each(|pending| self.add(pending));
            } else if let Some(reading) =
                self.readings.get(explained).filter(|_| explained < MAX_READINGS).cloned()
            {
                self.tracing = true;
                sharing::explain(&mut self, &reading);
                self.tracing = false;
                explained += 1;
            } else {
                break;
            }
        }
        super::tickets::assume_distinct(&mut self);
        Built {
            query: Query { terms: self.terms, facts: self.facts.into_iter().collect() },
            names: self.names,
            loops: self.loops,
        }
    }
}
