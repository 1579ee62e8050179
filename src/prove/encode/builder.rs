//! Collects the facts of one query, about one thread or two. Trusted.
//!
//! The summary speaks of one generic thread. A query needs it twice over, and in several iterations
//! at once, so each term is read in a [`Frame`]: a thread, with values for some loop counters.
//!
//! ```text
//! summary    a write to a[t + i], if i < n
//! query      t1 != t2,  t1 + i1 == t2 + i2,  i1 < n,  i2 < n
//! ```
//!
//! Preconditions, and the facts that a thread has learnt on its way, are added only if they share a
//! symbol with the query so far. That keeps queries small, and it is sound, since a fact that is
//! left out can only add solutions.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::translate::Memo;
use crate::base::budget::Effort;
use crate::ir::{FunctionId, Id, Op, Pool, Sort, Term};
use crate::prove::context::ProofContext;
use crate::prove::lemmas::sharing::{self, Reading};
use crate::prove::lemmas::{bit_counts, global_ids, tables, tickets};
use crate::prove::obligations::Relation;
use crate::solver::query::{Answer, Query};
use crate::summary::{Claim, FactId, Known, LoopSummaryId, Site};

/// How many of a query's cells are traced to their writers.
const MAX_READINGS: usize = 8;

/// Which of the facts that hold go into a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::prove) enum Facts {
    /// The relevant ones, less what other threads had seen at the group's last barrier.
    Near,
    /// Those that share a symbol with it.
    Relevant,
    /// All, as a witness needs.
    All,
}

/// One of the two threads that a condition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::prove) enum Side {
    First,
    Second,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::prove) enum Thread {
    Actor(Side),
    /// A further thread in the group of an actor. The number tells such threads apart.
    Neighbour {
        of: Side,
        number: usize,
    },
    /// A further thread of any group.
    Stranger(usize),
}

impl Thread {
    /// The actor in whose group it is, if that is known.
    pub fn side(self) -> Option<Side> {
        match self {
            Thread::Actor(side) | Thread::Neighbour { of: side, .. } => Some(side),
            Thread::Stranger(_) => None,
        }
    }
}

/// One thread, with some of its symbols bound to terms of the query. The rest stand for themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::prove) struct Frame(usize);

/// The frames of the two actors, with nothing bound.
pub(in crate::prove) const THREADS: [Frame; 2] = [Frame(0), Frame(1)];

impl Side {
    pub fn frame(self) -> Frame {
        THREADS[self as usize]
    }

    pub fn other(self) -> Side {
        if self == Side::First { Side::Second } else { Side::First }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Environment {
    thread: Thread,
    /// A symbol of the summary, and the term of the query that it stands for.
    bindings: Vec<(Term, Term)>,
}

impl Environment {
    fn of(thread: Thread) -> Self {
        Environment { thread, bindings: Vec::new() }
    }
}

/// What a function of the query is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::prove) enum Name {
    /// A symbol of the summary, and the thread whose copy it is.
    Symbol(FunctionId, Thread),
    Fresh(usize),
}

pub(in crate::prove) struct Built {
    pub query: Query,
    /// By the ids of the query's functions.
    pub names: IndexSet<Name, FxBuildHasher>,
    /// The loops whose invariants it may rest on.
    pub loops: Vec<LoopSummaryId>,
    /// The same query, less the non-linear facts about other things and the workings of its data, if
    /// it has any. Those are common, seldom matter, and can swamp the solvers.
    pub lean: Option<Query>,
}

impl Built {
    /// The symbols of the summary that the query mentions.
    pub fn symbols(&self) -> Vec<FunctionId> {
        let symbol = |name: &Name| match name {
            Name::Symbol(function, _) => Some(*function),
            Name::Fresh(_) => None,
        };
        self.names.iter().filter_map(symbol).collect()
    }
}

/// The result of an atomic, as a query mentions it.
#[derive(Clone, Copy)]
pub(in crate::prove) struct Returned {
    /// An index into the summary's accesses.
    pub access: usize,
    /// The thread, in the iterations in which it made the access.
    pub frame: Frame,
    pub value: Term,
}

/// A fact that has not been found relevant yet.
#[derive(Clone, Copy)]
struct Pending {
    frame: Frame,
    source: Source,
    /// A term of the query. The fact holds if this does.
    condition: Option<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Precondition(usize),
    Fact(FactId),
    /// One of a loop's known conditions, and the guard (a term of the query) under which it holds.
    Known(Known, Term),
}

pub(in crate::prove) struct Builder<'a> {
    pub context: &'a ProofContext<'a>,
    /// The query's own pool.
    pub terms: Pool,
    pub relation: Relation,
    pub returned: Vec<Returned>,
    /// The numbers of set bits that the query mentions.
    pub bit_counts: IndexSet<Term, FxBuildHasher>,
    pub entries: Vec<tables::Entry>,
    pub keeps: Facts,
    /// Whether a comparison of floats that the query does not have yet becomes a new unknown. What
    /// it compares is mostly large, and of no use to a loop's invariants.
    pub hides_floats: bool,
    /// The further threads: each by its group, and by its ids or else a number of its own.
    pub(super) neighbours: IndexSet<(Side, Option<Vec<Term>>, usize), FxBuildHasher>,
    pub(super) memo: Memo,
    pub(super) mentioned: FxHashSet<FunctionId>,
    pub(super) readings: Vec<Reading>,
    /// Whether cells that are read after a barrier are being noted in `readings`.
    pub(super) tracing: bool,
    facts: IndexSet<Term, FxBuildHasher>,
    names: IndexSet<Name, FxBuildHasher>,
    frames: IndexSet<Environment, FxBuildHasher>,
    pending: Vec<Pending>,
    queued: FxHashSet<(Frame, FactId, Option<Term>)>,
    loops: Vec<LoopSummaryId>,
    /// The facts that a thread has learnt on its way, as opposed to its branches and the launch.
    learnt: FxHashSet<Term>,
}

impl<'a> Builder<'a> {
    /// A query that says only that there are threads in this relation.
    pub fn new(context: &'a ProofContext<'a>, relation: Relation, keeps: Facts) -> Self {
        let actors = [Side::First, Side::Second].map(|side| Environment::of(Thread::Actor(side)));
        let mut builder = Builder {
            context,
            terms: Pool::default(),
            relation,
            returned: Vec::new(),
            bit_counts: IndexSet::default(),
            entries: Vec::new(),
            keeps,
            hides_floats: false,
            neighbours: IndexSet::default(),
            memo: Memo::default(),
            mentioned: FxHashSet::default(),
            readings: Vec::new(),
            tracing: false,
            facts: IndexSet::default(),
            names: IndexSet::default(),
            frames: actors.into_iter().collect(),
            pending: Vec::new(),
            queued: FxHashSet::default(),
            loops: Vec::new(),
            learnt: FxHashSet::default(),
        };
        for index in 0..context.summary.preconditions.len() {
            for &frame in builder.actors() {
                let source = Source::Precondition(index);
                builder.pending.push(Pending { frame, source, condition: None });
            }
        }
        // Threads of different groups may have equal local ids.
        let distinct_ids = match relation {
            Relation::Alone | Relation::SameThread => return builder,
            Relation::SameGroup => &context.geometry.local_ids,
            Relation::OtherGroups => &context.geometry.group_ids,
        };
        let same = builder.agree(distinct_ids);
        builder.refute(same);
        builder
    }

    /// The frames of the threads that the query is about.
    pub fn actors(&self) -> &'static [Frame] {
        if self.relation == Relation::Alone { &THREADS[..1] } else { &THREADS }
    }

    /// That the two threads agree on these terms.
    pub fn agree(&mut self, terms: &[Term]) -> Term {
        self.agree_in(THREADS, terms)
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
        let mut environment = self.frames[frame.0].clone();
        for (symbol, value) in bindings {
            let is_constant = self.context.summary.terms.value(symbol).is_some();
            if !is_constant && self.term(frame, symbol) != value {
                environment.bindings.retain(|&(bound, _)| bound != symbol);
                environment.bindings.push((symbol, value));
            }
        }
        Frame(self.frames.insert_full(environment).0)
    }

    /// The term of the query that a symbol is bound to in a frame.
    pub(super) fn binding(&self, frame: Frame, symbol: Term) -> Option<Term> {
        let mut bindings = self.frames[frame.0].bindings.iter();
        bindings.find(|&&(bound, _)| bound == symbol).map(|&(_, value)| value)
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
        self.context
            .summary
            .function_of(term)
            .is_some_and(|function| self.mentioned.contains(&function))
    }

    pub fn thread(&self, frame: Frame) -> Thread {
        self.frames[frame.0].thread
    }

    pub(super) fn frame_of(&mut self, thread: Thread) -> Frame {
        Frame(self.frames.insert_full(Environment::of(thread)).0)
    }

    /// Like `bind`, but it makes no symbol relevant.
    pub(super) fn rebind(&mut self, frame: Frame, bindings: Vec<(Term, Term)>) -> Frame {
        let mut environment = self.frames[frame.0].clone();
        environment
            .bindings
            .retain(|(bound, _)| bindings.iter().all(|(symbol, _)| symbol != bound));
        environment.bindings.extend(bindings);
        Frame(self.frames.insert_full(environment).0)
    }

    /// The actor that stands for the group of an actor or a neighbour.
    pub(super) fn group_of(&self, frame: Frame) -> Side {
        let side = self.thread(frame).side().expect("a stranger has no neighbours");
        if self.relation == Relation::OtherGroups { side } else { Side::First }
    }

    /// An unknown of which nothing is assumed.
    pub fn fresh(&mut self, sort: Sort) -> Term {
        let function = self.fresh_function();
        self.terms.make(Op::Apply(function), sort, &[])
    }

    pub fn fresh_function(&mut self) -> FunctionId {
        self.function(Name::Fresh(self.names.len()))
    }

    pub(super) fn function(&mut self, name: Name) -> FunctionId {
        FunctionId::new(self.names.insert_full(name).0)
    }

    /// The thread gets to this site.
    pub fn assume_reached(&mut self, frame: Frame, site: &Site) {
        self.assume_branches(frame, site.guard);
        self.assume_facts(frame, site.facts);
    }

    /// The thread has taken these branches.
    pub fn assume_branches(&mut self, frame: Frame, guard: Term) {
        for condition in self.context.summary.terms.conjuncts(guard) {
            let condition = self.evaluated(frame, condition);
            self.assert(condition);
        }
    }

    /// The thread has got past the place of these facts, by whatever way.
    pub fn assume_facts(&mut self, frame: Frame, last: Option<FactId>) {
        self.queue_facts(frame, last, None);
    }

    pub(super) fn assume_facts_if(&mut self, frame: Frame, last: Option<FactId>, condition: Term) {
        self.queue_facts(frame, last, Some(condition));
    }

    fn queue_facts(&mut self, frame: Frame, last: Option<FactId>, condition: Option<Term>) {
        let facts = &self.context.summary.facts;
        for fact in std::iter::successors(last, |&fact| facts[fact].previous) {
            if !self.queued.insert((frame, fact, condition)) {
                break;
            }
            self.pending.push(Pending { frame, source: Source::Fact(fact), condition });
        }
    }

    /// The thread is one of the launch.
    pub(super) fn assume_preconditions(&mut self, frame: Frame) {
        let sources = (0..self.context.summary.preconditions.len()).map(Source::Precondition);
        self.pending.extend(sources.map(|source| Pending { frame, source, condition: None }));
    }

    fn is_relevant(&self, source: Source) -> bool {
        let meets = |symbols: &[FunctionId]| {
            symbols.is_empty() || symbols.iter().any(|f| self.mentioned.contains(f))
        };
        match source {
            Source::Precondition(index) => {
                self.keeps == Facts::All || meets(&self.context.precondition_symbols[index])
            }
            Source::Fact(fact) => {
                self.keeps == Facts::All || meets(&self.context.fact_symbols[fact])
            }
            Source::Known(known, _) => meets(known.subject.as_slice()),
        }
    }

    fn add(&mut self, Pending { frame, source, condition }: Pending) {
        let summary = self.context.summary;
        let (guard, claim) = match source {
            Source::Precondition(index) => (self.terms.bool(true), summary.preconditions[index]),
            Source::Known(known, guard) => (guard, known.condition),
            Source::Fact(fact) => {
                let guard = self.term(frame, summary.facts[fact].guard);
                let mut open = self.terms.conjuncts(guard);
                open.retain(|condition| !self.facts.contains(condition));
                let guard = self.terms.all(open.into_iter().chain(condition));
                if self.terms.is(guard, 0) {
                    return;
                }
                match &summary.facts[fact].claim {
                    Claim::Holds(claim) => (guard, *claim),
                    Claim::AtHead(id, iterations) => {
                        return self.queue_invariants(frame, *id, iterations, guard);
                    }
                }
            }
        };
        // A claim about the other thread of a pair says nothing of a thread alone.
        if self.partner(frame).is_none() && summary.terms.mentions(claim, |op| op == Op::Other) {
            return;
        }
        let hid_floats = self.hides_floats;
        self.hides_floats |= matches!(source, Source::Known(..)) && self.keeps != Facts::All;
        let claim = self.term(frame, claim);
        self.hides_floats = hid_floats;
        let (fact, known) = (self.terms.implies(guard, claim), self.facts.len());
        self.assert(fact);
        if !matches!(source, Source::Precondition(_)) {
            self.learnt.extend(&self.facts[known..]);
        }
    }

    /// The other thread of a pair, for an actor that has one.
    pub(super) fn partner(&self, frame: Frame) -> Option<Frame> {
        match (self.relation, self.thread(frame)) {
            (Relation::SameGroup | Relation::OtherGroups, Thread::Actor(side)) => {
                Some(side.other().frame())
            }
            _ => None,
        }
    }

    /// If `guard` holds, the thread was at the head of this loop in these iterations.
    fn queue_invariants(
        &mut self,
        frame: Frame,
        id: LoopSummaryId,
        iterations: &[Term],
        guard: Term,
    ) {
        let context = self.context;
        let summary = &context.summary.loops[id];
        self.loops.push(id);
        let frame = self.at(frame, &summary.latch.iterations, frame, iterations);
        let inferred = context.lemmas.invariants.get(&id).into_iter().flatten();
        for &known in summary.known.iter().chain(inferred) {
            self.pending.push(Pending {
                frame,
                source: Source::Known(known, guard),
                condition: None,
            });
        }
    }

    /// Whether a short search shows that the query has no solution.
    pub fn proves_impossible(self) -> bool {
        let portfolio = self.context.portfolio;
        let query = self.finish().query;
        matches!(portfolio.solve_gradually(&query, Effort::Brief), Answer::Unsat)
    }

    /// Adds the lemmas, and every fact that is relevant or becomes so.
    pub fn finish(mut self) -> Built {
        if let Some(distinct) = global_ids::name_global_ids(&mut self) {
            // The solvers do best with it first. The fact that was there goes last.
            let (position, _) = self.facts.insert_full(distinct);
            self.facts.swap_indices(0, position);
        }
        if self.keeps == Facts::All {
            // This asserts nothing. It mentions the whole launch, so that a solution describes it.
            let geometry = self.context.geometry;
            self.agree(&[&geometry.local_ids[..], &geometry.group_ids, &geometry.sizes].concat());
            for view in &self.context.summary.views {
                let has_no_overlap = self.term(THREADS[0], view.has_no_overlap);
                self.assert(has_no_overlap);
            }
        }
        let (own, mut explained) = (self.facts.len(), 0);
        loop {
            let pending = std::mem::take(&mut self.pending).into_iter();
            let (relevant, rest): (Vec<_>, _) = pending.partition(|it| self.is_relevant(it.source));
            self.pending = rest;
            if !relevant.is_empty() {
                for pending in relevant {
                    self.add(pending);
                }
            } else if explained < self.readings.len().min(MAX_READINGS) {
                let reading = self.readings[explained].clone();
                self.tracing = true;
                sharing::explain(&mut self, &reading);
                self.tracing = false;
                explained += 1;
            } else {
                break;
            }
        }
        tickets::assume_distinct(&mut self);
        bit_counts::assume_monotone(&mut self);
        if !self.entries.is_empty() {
            let facts = Vec::from_iter(self.facts.iter().copied());
            tables::relate_entries(&mut self, &facts);
        }
        let query = Query { terms: self.terms, facts: self.facts.into_iter().collect() };
        let lean = query.without_foreign_products(own, |fact| self.learnt.contains(&fact));
        let lean = lean.as_ref().unwrap_or(&query).without_data().or(lean);
        Built { query, names: self.names, loops: self.loops, lean }
    }
}
