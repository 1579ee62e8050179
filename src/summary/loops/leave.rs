//! Finishes a loop's summary: what is known at its head, and the state after it. Trusted.
//!
//! ```text
//! i := tid;
//! while (i < N) { i := i + 64; }
//! A[i] := 0;
//!
//! at the head     0 <= k
//!                 0 < k ==> tid < N && tid + 64 * (k - 1) < N
//! afterwards      i = tid + 64 * last(tid, N)
//!                 !(tid + 64 * last(tid, N) < N)
//!                 and what is known at the head, with last(tid, N) for k
//! ```
//!
//! Together these say that `i` is the first of `tid`, `tid + 64`, .. that is not below `N`.
//!
//! # Why it is sound
//!
//! A thread that is at the head in iteration `k` went round in every iteration before. That would
//! take a quantifier to say, so we keep two instances of it: the first iteration and the previous
//! one. To leave out the others only allows more executions.
//!
//! A thread that gets past the loop left it in some iteration, and `last` names that one. The fact
//! that an exit's condition holds there would be false for a thread that loops for ever. It is
//! chained only to the sites after the loop, which such a thread never gets to, so the accesses
//! before the loop and inside it still count.

use rustc_hash::FxHashMap;

use super::closed_forms::ClosedForms;
use super::{Iteration, LoopExit, Mark, cycles};
use crate::ir::{Op, Pool, Sort, Term};
use crate::summary::counting::Use;
use crate::summary::execute::{Edge, Executor, State};
use crate::summary::{
    Claim, Event, Fact, FactId, Known, LoopSummary, LoopSummaryId, Origin, Uniformity,
};

/// A loop whose last iteration depends on its condition alone.
pub(in crate::summary) struct CountedLoop {
    counter: Term,
    continues: Term,
    last: Term,
}

impl Executor<'_> {
    /// Puts the closed forms in place, and goes on from the iteration in which the loop is left.
    pub(super) fn leave(
        &mut self,
        mark: Mark,
        iteration: Iteration,
        solved: ClosedForms,
        before: &State,
    ) -> Vec<Edge> {
        let Iteration { id, mut exits, phase, .. } = iteration;
        let ClosedForms { mut forms, unsolved, induction_variables, known, .. } = solved;
        let counter = self.summary.loops[id].counter;
        self.summary.loops[id].carried = unsolved.into_iter().chain(phase).collect();
        self.substitute_since(mark, counter, &mut forms);
        let own = &mut self.summary.loops[id];
        own.induction_variables = induction_variables;
        own.known = known.into_iter().map(Known::always_relevant).collect();
        self.describe_head(id);

        let last = self.last_iteration(id);
        let mut at_last = FxHashMap::from_iter([(counter, last)]);
        let mut at_count =
            self.inner_trip_count(id).map(|it| FxHashMap::from_iter([(counter, it)]));
        let terms = &mut self.summary.terms;
        for exit in &mut exits {
            for term in exit.edge.state.terms_mut() {
                let closed = terms.substitute_from(counter, *term, &mut forms);
                let at_count = at_count.as_mut().filter(|_| is_formula(terms, closed, counter));
                *term = terms.substitute_from(counter, closed, at_count.unwrap_or(&mut at_last));
            }
            let closed = terms.substitute_from(counter, exit.condition, &mut forms);
            exit.condition = terms.substitute_from(counter, closed, &mut at_last);
        }
        self.keep_facts_of_last_iteration(mark, counter, last, &mut at_last);
        let leaves = self.summary.terms.any(exits.iter().map(|exit| exit.condition));
        // With no exit the fact is `false`, which matters whether or not a query mentions `last`.
        let subject = if exits.is_empty() { None } else { self.summary.function_of(last) };
        self.learn(self.paths.guard(before.path), Claim::Holds(leaves), subject);
        self.branch_to_exits(before, exits)
    }

    /// To the code after it, a loop is a chain of `if`s. The last exit needs no condition, since
    /// the thread has taken one of them. So after a loop with one exit the guard is what it was
    /// before.
    fn branch_to_exits(&mut self, before: &State, exits: Vec<LoopExit>) -> Vec<Edge> {
        let (mut rest, count) = (before.path, exits.len());
        let mut edges = Vec::new();
        for LoopExit { condition, mut edge } in exits {
            if edges.len() + 1 < count {
                let fork = self.paths.branch(&mut self.summary.terms, rest, condition);
                edge.state.path = fork.then;
                rest = fork.otherwise;
            } else {
                edge.state.path = rest;
            }
            edges.push(edge);
        }
        edges
    }

    /// Substitutes in everything that was recorded since the mark. No key is older than `oldest`.
    fn substitute_since(&mut self, mark: Mark, oldest: Term, forms: &mut FxHashMap<Term, Term>) {
        let summary = &mut self.summary;
        let mut all: Vec<&mut Term> = Vec::new();
        for access in &mut summary.accesses[mark.accesses..] {
            all.extend(access.terms_mut());
        }
        all.extend(summary.events[mark.events..].iter_mut().flat_map(Event::terms_mut));
        all.extend(summary.uses[mark.uses..].iter_mut().flat_map(Use::terms_mut));
        for barrier in &mut summary.barriers[mark.barriers..] {
            all.extend(barrier.site.terms_mut());
            all.extend(barrier.meeting.terms_mut());
            all.extend(barrier.views.values_mut());
        }
        for obligation in &mut summary.obligations[mark.obligations..] {
            all.extend(obligation.site.terms_mut());
            all.push(&mut obligation.condition);
        }
        for fact in summary.facts.tail_mut(mark.facts) {
            all.extend(fact.terms_mut());
        }
        for inner in summary.loops.tail_mut(mark.loops) {
            all.extend(inner.entry.terms_mut());
            all.extend(inner.latch.terms_mut());
            all.push(&mut inner.continues);
            for variable in &mut inner.carried {
                all.extend([&mut variable.first, &mut variable.next]);
            }
            for variable in &mut inner.induction_variables {
                all.extend([&mut variable.unsigned, &mut variable.signed]);
            }
            all.extend(inner.known.iter_mut().map(|known| &mut known.condition));
        }
        for term in all {
            *term = summary.terms.substitute_from(oldest, *term, forms);
        }
    }

    /// Adds to [`LoopSummary::known`] what a thread's being at the head says of earlier iterations.
    fn describe_head(&mut self, id: LoopSummaryId) {
        let is_deep = self.summary.is_deep();
        let (own, terms) = (&mut self.summary.loops[id], &mut self.summary.terms);
        let (counter, zero) = (own.counter, terms.int(0));
        let is_later = terms.less(zero, counter);
        let mut at_previous = FxHashMap::from_iter([(counter, terms.offset(counter, -1))]);
        let firsts = own.carried.iter().map(|variable| (variable.value, variable.first));
        let mut at_first = firsts.chain([(counter, zero)]).collect();

        // In a later iteration, the loop went round in the previous one and in the first.
        let in_previous = terms.substitute_from(counter, own.continues, &mut at_previous);
        let in_first = terms.substitute_from(counter, own.continues, &mut at_first);
        let went_round = terms.all([in_previous, in_first]);
        own.known.push(Known::always_relevant(terms.at_most(Op::Less, zero, counter)));
        own.known.push(Known::always_relevant(terms.implies(is_later, went_round)));

        // The previous iteration also left the loops inside it. Those are the facts with a subject.
        // Each level of a nest repeats those of the levels below, so a deep nest goes without.
        let mut next = own.latch.facts;
        while let Some(fact) = next.filter(|_| next != own.entry.facts && !is_deep) {
            let fact = &self.summary.facts[fact];
            if let (Claim::Holds(leaves), Some(_)) = (&fact.claim, fact.subject) {
                let left = terms.implies(fact.guard, *leaves);
                let left = terms.substitute_from(counter, left, &mut at_previous);
                let condition = terms.implies(is_later, left);
                own.known.push(Known { condition, subject: fact.subject });
            }
            next = fact.previous;
        }

        // One step of each recurrence that has no closed form. Queries cannot compare whole maps.
        for variable in &own.carried {
            if let Op::Apply(function) = terms.op(variable.value)
                && !matches!(terms.sort(variable.value), Sort::Map(_))
            {
                let stepped = terms.substitute_from(counter, variable.next, &mut at_previous);
                let value = terms.ite(is_later, stepped, variable.first);
                let condition = terms.eq(variable.value, value);
                own.known.push(Known { condition, subject: Some(function) });
            }
        }
    }

    /// A formula for the last iteration of an inner loop. What the loop adds to a variable is a step
    /// of the loop around it, and so a factor in an index.
    fn inner_trip_count(&mut self, id: LoopSummaryId) -> Option<Term> {
        let LoopSummary { counter, continues, ref entry, .. } = self.summary.loops[id];
        entry.innermost_loop?;
        cycles::first_failure(&mut self.summary.terms, counter, continues)
    }

    /// A symbol for the first iteration that does not go round again.
    ///
    /// If the condition has a closed form, that iteration is a function of the values in it alone.
    /// Those become the symbol's arguments, so any two threads that agree on them agree on it.
    fn last_iteration(&mut self, id: LoopSummaryId) -> Term {
        // The clocks of threads in different loops are compared, which is easier with a formula.
        let LoopSummary { counter, continues, .. } = self.summary.loops[id];
        if !self.summary.ghosts.is_empty()
            && let Some(last) = cycles::first_failure(&mut self.summary.terms, counter, continues)
        {
            return last;
        }
        let Some(inputs) = self.inputs_of_condition(id) else {
            return self.fresh(Origin::Exit(id), Uniformity::Launch, Sort::Int);
        };
        let last = self.summary.symbol(Origin::Exit(id), Uniformity::Launch, Sort::Int, &inputs);
        self.pure_exits.extend(self.summary.function_of(last));
        if self.summary.ghosts.is_empty() { last } else { self.share_last_iteration(id, last) }
    }

    /// A producer's loop and a consumer's often have one condition, and then they have one last
    /// iteration. No thread gets past it.
    fn share_last_iteration(&mut self, id: LoopSummaryId, own: Term) -> Term {
        let LoopSummary { counter, continues, .. } = self.summary.loops[id];
        let terms = &mut self.summary.terms;
        let twin = self.counted_loops.iter().find(|twin| {
            let mut renamed = FxHashMap::from_iter([(counter, twin.counter)]);
            terms.substitute(continues, &mut renamed) == twin.continues
        });
        let last = twin.map_or(own, |twin| twin.last);
        self.counted_loops.push(CountedLoop { counter, continues, last });
        let condition = self.summary.terms.at_most(Op::Less, counter, last);
        let subject = self.summary.function_of(last);
        self.summary.loops[id].known.push(Known { condition, subject });
        last
    }

    /// The largest parts of the loop's condition that do not mention the counter, apart from
    /// constants. `None` if it also depends on an unknown function of the counter, or on a map.
    fn inputs_of_condition(&self, id: LoopSummaryId) -> Option<Vec<Term>> {
        let LoopSummary { counter, continues, .. } = self.summary.loops[id];
        let terms = &self.summary.terms;
        let varying = terms.parts_above(continues, counter);
        let (mut inputs, mut is_pure) = (Vec::new(), true);
        terms.walk([continues], |term| {
            let varies = varying.contains(&term);
            // The kernel's own functions are the same for all threads. Our symbols need not be.
            let may_differ = terms.op(term) == Op::Other
                || self.summary.origin(term).is_some_and(|origin| origin != Origin::Given);
            let is_map = matches!(terms.sort(term), Sort::Map(_));
            if (varies && may_differ && term != counter) || is_map {
                is_pure = false;
            }
            if !varies && terms.value(term).is_none() {
                inputs.push(term);
            }
            varies && is_pure
        });
        is_pure.then_some(inputs)
    }

    /// After the loop its counter means nothing, so its facts leave the chain. Copies of them for
    /// the last iteration take their place.
    fn keep_facts_of_last_iteration(
        &mut self,
        mark: Mark,
        counter: Term,
        last: Term,
        at_last: &mut FxHashMap<Term, Term>,
    ) {
        let chain = std::iter::successors(self.last_fact, |&id| self.summary.facts[id].previous);
        let inside: Vec<FactId> = chain.take_while(|&id| Some(id) != mark.last_fact).collect();
        self.last_fact = mark.last_fact;
        for id in inside.into_iter().rev() {
            let mut fact = self.summary.facts[id].clone();
            for term in fact.terms_mut() {
                *term = self.summary.terms.substitute_from(counter, *term, at_last);
            }
            if fact.subject == self.summary.function_of(counter) {
                fact.subject = self.summary.function_of(last);
            }
            self.learn(fact.guard, fact.claim, fact.subject);
        }
    }
}

/// Whether the counter is the argument of no symbol in a term, so that no fact about the loop is
/// needed to know its value.
fn is_formula(terms: &Pool, term: Term, counter: Term) -> bool {
    let mut varying = terms.parts_above(term, counter).into_iter();
    varying.all(|part| part == counter || !matches!(terms.op(part), Op::Apply(_)))
}

impl Known {
    fn always_relevant(condition: Term) -> Known {
        Known { condition, subject: None }
    }
}

impl Fact {
    fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let claim = match &mut self.claim {
            Claim::Holds(condition) => std::slice::from_mut(condition),
            Claim::AtHead(_, iterations) => iterations,
        };
        claim.iter_mut().chain([&mut self.guard])
    }
}
