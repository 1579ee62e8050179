//! Summarises a loop by one arbitrary iteration, or unrolls it.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::closed::{Closure, MAX_VARIABLES, close};
use super::effects::writes;
use super::execute::{Edge, Executor, Slot, State};
use super::{
    Carried, Claim, FactId, Known, LoopSummary, LoopSummaryId, Origin, Site, Uniformity, Unroll,
    copies,
};
use crate::base::deadline::TimedOut;
use crate::ir::cfg::LoopId;
use crate::ir::{Action, BlockId, Id, Op, Sort, Term};

/// The most iterations that are unrolled.
const MAX_TRIPS: u32 = 64;
/// Nothing is unrolled that would take the statements run past this.
const MAX_STEPS: u32 = 60_000;
const MAX_STEPS_FOR_WITNESS: u32 = 3_000;

/// How long the summary's lists were at some moment.
#[derive(Clone, Copy)]
struct Mark {
    accesses: usize,
    barriers: usize,
    obligations: usize,
    loops: usize,
    all_facts: usize,
    facts: Option<FactId>,
    symbols: usize,
}

/// One arbitrary iteration, run with every variable that it changes left open.
struct Iteration {
    cycle: LoopSummaryId,
    variables: Vec<Carried>,
    /// It gets no closed form: the barriers that open an interval are read from its recurrence.
    phase: Option<Carried>,
    /// The ways out, each with its condition given the head.
    exits: Vec<(Term, Edge)>,
}

impl Executor<'_> {
    /// Returns the jumps that leave the loop.
    pub(super) fn run_loop(&mut self, id: LoopId, state: State) -> Result<Vec<Edge>, TimedOut> {
        let (mark, steps) = (self.mark(), self.steps);
        let iteration = self.run_iteration(id, &state)?;
        let closure = self.close(&iteration);
        let limit = if let Unroll::UpTo(_) = self.precision.unroll {
            MAX_STEPS_FOR_WITNESS
        } else {
            MAX_STEPS
        };
        let affordable = |trips: &u32| {
            self.steps.saturating_add(trips.saturating_mul(self.steps - steps)) <= limit
        };
        let affordable = (1..=MAX_TRIPS).take_while(affordable).last().unwrap_or(0);
        let terms = &self.summary.terms;
        let numeric = |v: &Carried| {
            terms.value(v.first).is_some() && !terms.mentions(v.next, |op| op == Op::Select)
        };
        let irregular = closure.irregular.iter().any(numeric);
        let trips = self.trip_count(&iteration, affordable);
        let trips = match self.precision.unroll {
            Unroll::Irregular => {
                self.summary.can_unroll_more |= trips.is_some() && !irregular;
                trips.filter(|&trips| irregular || trips <= 1)
            }
            Unroll::Constant => trips,
            Unroll::UpTo(bound) => trips.or((bound < affordable).then_some(bound + 1)),
        };
        let Some(trips) = trips else { return Ok(self.leave(mark, iteration, closure, &state)) };
        self.undo(mark);
        if let Some(edges) = self.unroll(id, state.clone(), trips)? {
            return Ok(edges);
        }
        self.undo(mark);
        let iteration = self.run_iteration(id, &state)?;
        let closure = self.close(&iteration);
        Ok(self.leave(mark, iteration, closure, &state))
    }

    fn close(&mut self, iteration: &Iteration) -> Closure {
        let cycle = &self.summary.loops[iteration.cycle];
        close(&mut self.summary.terms, cycle.counter, cycle.continues, iteration.variables.clone())
    }

    fn mark(&self) -> Mark {
        let summary = &self.summary;
        Mark {
            accesses: summary.accesses.len(),
            barriers: summary.barriers.len(),
            obligations: summary.obligations.len(),
            loops: summary.loops.len(),
            all_facts: summary.facts.len(),
            facts: self.facts,
            symbols: summary.symbols.len(),
        }
    }

    fn undo(&mut self, mark: Mark) {
        let summary = &mut self.summary;
        summary.accesses.truncate(mark.accesses);
        summary.barriers.truncate(mark.barriers);
        summary.obligations.truncate(mark.obligations);
        summary.loops.truncate(mark.loops);
        summary.facts.truncate(mark.all_facts);
        self.facts = mark.facts;
        for symbol in summary
            .symbols
            .tail_mut(mark.symbols)
            .iter_mut()
            .filter(|s| matches!(s.origin, Origin::Exit(_)))
        {
            symbol.origin = Origin::Other;
        }
    }

    /// Runs the body, and separates the state that goes round again from the jumps that leave.
    fn run_body(
        &mut self,
        id: LoopId,
        state: State,
    ) -> Result<(Option<State>, Vec<Edge>), TimedOut> {
        let header = self.cfg.loops[id].header;
        let (again, exits): (Vec<Edge>, Vec<Edge>) =
            self.run_region(Some(id), state)?.into_iter().partition(|e| e.0 == header);
        Ok((self.merge(again.into_iter().map(|edge| edge.1).collect()), exits))
    }

    /// `None` if the loop may go on past that many visits to its head.
    fn unroll(
        &mut self,
        id: LoopId,
        state: State,
        trips: u32,
    ) -> Result<Option<Vec<Edge>>, TimedOut> {
        let (mut again, mut exits) = (Some(state), Vec::new());
        for trip in 0..trips {
            let Some(state) = again.take() else { break };
            self.iterations.push(self.summary.terms.int(trip));
            let leaving;
            (again, leaving) = self.run_body(id, state)?;
            self.iterations.pop();
            exits.extend(leaving);
        }
        match (again, self.precision.unroll) {
            (Some(state), Unroll::UpTo(_)) => self.block(&state),
            (Some(_), _) => return Ok(None),
            (None, _) => {}
        }
        Ok(Some(exits))
    }

    /// How often the head is visited at most, if the loop's constants show that it is no more than
    /// `limit`.
    fn trip_count(&mut self, iteration: &Iteration, limit: u32) -> Option<u32> {
        let (LoopSummary { counter, continues, .. }, terms) =
            (&self.summary.loops[iteration.cycle], &mut self.summary.terms);
        let mut control: Vec<Carried> = Vec::new();
        let mut needed = vec![*continues; usize::from(iteration.variables.len() <= MAX_VARIABLES)];
        while let Some(term) = needed.pop() {
            for variable in
                iteration.variables.iter().filter(|variable| terms.value(variable.first).is_some())
            {
                if !control.iter().any(|known| known.value == variable.value)
                    && terms.contains(term, variable.value)
                {
                    control.push(*variable);
                    needed.push(variable.next);
                }
            }
        }
        for trips in 1..=limit {
            let mut values =
                control.iter().map(|variable| (variable.value, variable.first)).collect();
            let goes_on = terms.substitute_from(*counter, *continues, &mut values);
            if terms.is(goes_on, 0) {
                return Some(trips);
            }
            let undecided = terms.conjuncts(goes_on).len() >= terms.conjuncts(*continues).len();
            control
                .iter_mut()
                .for_each(|v| v.first = terms.substitute_from(*counter, v.next, &mut values));
            control.retain(|variable| terms.value(variable.first).is_some());
            if undecided {
                break;
            }
        }
        None
    }

    /// The slots that a loop may change, and that matter at its head.
    fn changed_slots(&mut self, id: LoopId, before: &State) -> Vec<Slot> {
        let (kernel, body) = (self.kernel, &self.cfg.loops[id]);
        let (mut slots, mut widest, mut has_copy) = (Vec::new(), None, false);
        for statement in body.blocks.iter().flat_map(|&block| &kernel.blocks[block].statements) {
            let target = statement
                .action
                .target()
                .filter(|target| self.live[body.header].binary_search(target).is_ok());
            slots.extend(
                target
                    .map(Slot::Variable)
                    .into_iter()
                    .chain(writes(&statement.action).map(Slot::Memory)),
            );
            if let Action::Barrier(barrier) = &statement.action {
                widest = widest.max(Some(barrier.scope));
            }
            has_copy |= matches!(statement.action, Action::Copy(_) | Action::Wait { .. });
        }
        if let Some(scope) = widest {
            slots.push(Slot::Phase);
            slots.extend(
                kernel
                    .objects
                    .ids()
                    .filter(|&object| self.may_change(before, object, scope))
                    .map(Slot::Memory),
            );
        }
        if has_copy {
            slots.extend(
                self.interference
                    .copies
                    .iter()
                    .flat_map(|&at| (0..copies::PARTS).map(move |part| Slot::Copy(at, part))),
            );
        }
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    fn run_iteration(&mut self, id: LoopId, before: &State) -> Result<Iteration, TimedOut> {
        let slots = self.changed_slots(id, before);
        let firsts: Vec<Term> = slots.iter().map(|&slot| self.read(before, slot)).collect();
        let (entry, cycle) = (self.site(before), LoopSummaryId::new(self.summary.loops.len()));
        let counter =
            self.summary.symbol(Origin::Counter(cycle), Uniformity::Launch, Sort::Int, &[]);
        let continues = self.summary.terms.bool(false);
        let (carried, induction_variables, known) = (Vec::new(), Vec::new(), Vec::new());
        self.summary.loops.push(LoopSummary {
            counter,
            entry: entry.clone(),
            latch: entry.clone(),
            continues,
            carried,
            induction_variables,
            known,
        });
        self.iterations.push(counter);
        self.summary.depth = self.summary.depth.max(self.iterations.len());
        self.cycle = Some(cycle);
        self.learn(
            entry.guard,
            Claim::AtHead(cycle, self.iterations.clone()),
            self.summary.function_of(counter),
        );

        let (mut head, mut variables) = (before.clone(), Vec::new());
        for (&slot, first) in slots.iter().zip(firsts) {
            let value = self.fresh(
                Origin::Carried(cycle),
                Uniformity::Launch,
                self.summary.terms.sort(first),
            );
            head.slots.insert(slot, value);
            variables.push(Carried { value, first, next: value });
        }
        let (again, leaving) = self.run_body(id, head)?;
        let mut latch = Site { guard: continues, ..self.site(before) };
        if let Some(again) = again {
            latch = self.site(&again);
            self.summary.loops[cycle].continues =
                self.paths.relative(&mut self.summary.terms, before.path, again.path);
            variables
                .iter_mut()
                .zip(&slots)
                .for_each(|(variable, &slot)| variable.next = self.read(&again, slot));
        }
        self.summary.loops[cycle].latch = latch;
        let mut targets: IndexMap<BlockId, Vec<State>> = IndexMap::new();
        leaving
            .into_iter()
            .for_each(|(target, state)| targets.entry(target).or_default().push(state));
        let mut exits = Vec::new();
        for (target, states) in targets {
            let state = self.merge(states).expect("a target has a jump");
            exits.push((
                self.paths.relative(&mut self.summary.terms, before.path, state.path),
                (target, state),
            ));
        }
        self.iterations.pop();
        self.cycle = entry.innermost_loop;
        let phase = slots.binary_search(&Slot::Phase).ok().map(|at| variables.remove(at));
        Ok(Iteration { cycle, variables, phase, exits })
    }

    /// Puts the closed forms in place, and goes on from the iteration in which the loop is left.
    fn leave(
        &mut self,
        mark: Mark,
        iteration: Iteration,
        closure: Closure,
        before: &State,
    ) -> Vec<Edge> {
        let Iteration { cycle, mut exits, phase, .. } = iteration;
        let counter = self.summary.loops[cycle].counter;
        let mut forms = closure.forms;
        self.summary.loops[cycle].carried = closure.open.into_iter().chain(phase).collect();
        self.rewrite(mark, counter, &mut forms);
        let own = &mut self.summary.loops[cycle];
        own.induction_variables = closure.induction_variables;
        own.known =
            closure.known.into_iter().map(|condition| Known { condition, subject: None }).collect();
        self.describe_head(cycle);

        let last = self.exit_iteration(cycle);
        let mut at_exit = FxHashMap::from_iter([(counter, last)]);
        let terms = &mut self.summary.terms;
        for term in exits
            .iter_mut()
            .flat_map(|(condition, (_, state))| state.terms_mut().chain([condition]))
        {
            let closed = terms.substitute_from(counter, *term, &mut forms);
            *term = terms.substitute_from(counter, closed, &mut at_exit);
        }
        self.keep_facts(mark, counter, last, &mut at_exit);
        let leaves = self.summary.terms.any(exits.iter().map(|exit| exit.0));
        let subject = self.summary.function_of(last).filter(|_| !exits.is_empty());
        self.learn(self.paths.guard(before.path), Claim::Holds(leaves), subject);

        let (mut path, count) = (before.path, exits.len());
        let mut edges = Vec::new();
        for (condition, (target, mut state)) in exits {
            state.path = path;
            if edges.len() + 1 < count {
                [state.path, path] = self.paths.branch(&mut self.summary.terms, path, condition);
            }
            edges.push((target, state));
        }
        edges
    }

    /// Substitutes in everything that was recorded since the mark.
    fn rewrite(&mut self, mark: Mark, oldest: Term, forms: &mut FxHashMap<Term, Term>) {
        fn site(site: &mut Site) -> [&mut Term; 2] {
            [&mut site.guard, &mut site.phase]
        }
        let summary = &mut self.summary;
        let mut all: Vec<&mut Term> = Vec::new();
        for access in &mut summary.accesses[mark.accesses..] {
            all.extend(
                site(&mut access.site)
                    .into_iter()
                    .chain(&mut access.footprint.index)
                    .chain(&mut access.value),
            );
            all.push(&mut access.footprint.extent);
        }
        for barrier in &mut summary.barriers[mark.barriers..] {
            all.extend(
                site(&mut barrier.site)
                    .into_iter()
                    .chain(barrier.views.iter_mut().map(|view| &mut view.1)),
            );
        }
        for obligation in &mut summary.obligations[mark.obligations..] {
            all.extend(site(&mut obligation.site).into_iter().chain([&mut obligation.condition]));
        }
        summary
            .facts
            .tail_mut(mark.all_facts)
            .iter_mut()
            .for_each(|fact| all.extend(fact.terms_mut()));
        for cycle in summary.loops.tail_mut(mark.loops) {
            all.extend(
                site(&mut cycle.entry)
                    .into_iter()
                    .chain(site(&mut cycle.latch))
                    .chain([&mut cycle.continues]),
            );
            all.extend(
                cycle
                    .carried
                    .iter_mut()
                    .flat_map(|variable| [&mut variable.first, &mut variable.next]),
            );
            all.extend(
                cycle
                    .induction_variables
                    .iter_mut()
                    .flat_map(|induction_variable| &mut induction_variable.unwrapped),
            );
            all.extend(cycle.known.iter_mut().map(|known| &mut known.condition));
        }
        all.into_iter()
            .for_each(|term| *term = summary.terms.substitute_from(oldest, *term, forms));
    }

    /// In a later iteration, the loop went on in the first one and in the one before. In the first,
    /// the variables have their first values.
    fn describe_head(&mut self, id: LoopSummaryId) {
        let is_deep = self.summary.is_deep();
        let (cycle, terms) = (&mut self.summary.loops[id], &mut self.summary.terms);
        let (counter, zero) = (cycle.counter, terms.int(0));
        let (later, before) = (terms.less(zero, counter), terms.offset(counter, -1));
        let mut at_first = cycle
            .carried
            .iter()
            .map(|variable| (variable.value, variable.first))
            .chain([(counter, zero)])
            .collect();
        let mut at_before = FxHashMap::from_iter([(counter, before)]);
        let went_on = [&mut at_before, &mut at_first]
            .map(|values| terms.substitute_from(counter, cycle.continues, values));
        let went_on = terms.all(went_on);
        let general = [terms.at_most(Op::Less, zero, counter), terms.implies(later, went_on)];
        cycle.known.extend(general.map(|condition| Known { condition, subject: None }));
        // The iteration before also left the loops inside it.
        let facts = &self.summary.facts;
        let inside = std::iter::successors(cycle.latch.facts, |&fact| facts[fact].previous);
        for fact in inside
            .take_while(|&fact| Some(fact) != cycle.entry.facts && !is_deep)
            .map(|fact| &facts[fact])
        {
            if let (Claim::Holds(leaves), Some(_)) = (&fact.claim, fact.subject) {
                let left = terms.implies(fact.guard, *leaves);
                let left = terms.substitute_from(counter, left, &mut at_before);
                cycle
                    .known
                    .push(Known { condition: terms.implies(later, left), subject: fact.subject });
            }
        }
        for variable in &cycle.carried {
            if let (Op::Apply(function), false) =
                (terms.op(variable.value), matches!(terms.sort(variable.value), Sort::Map(_)))
            {
                let stepped = terms.substitute_from(counter, variable.next, &mut at_before);
                let value = terms.ite(later, stepped, variable.first);
                cycle.known.push(Known {
                    condition: terms.eq(variable.value, value),
                    subject: Some(function),
                });
            }
        }
    }

    /// The first iteration that does not go round again. If the condition has a closed form, that
    /// is a function of the values in it alone, and so the same for any two threads that agree on
    /// those.
    fn exit_iteration(&mut self, id: LoopSummaryId) -> Term {
        let (LoopSummary { counter, continues, .. }, terms) =
            (&self.summary.loops[id], &self.summary.terms);
        let (mut inputs, mut pure, varying) =
            (Vec::new(), true, terms.parts_above(*continues, *counter));
        terms.walk([*continues], |term| {
            let varies = varying.contains(&term);
            let special = terms.op(term) == Op::Other
                || self.summary.origin(term).is_some_and(|origin| origin != Origin::Given);
            let unknown =
                (varies && special && term != *counter) || matches!(terms.sort(term), Sort::Map(_));
            pure &= !unknown;
            if !varies && terms.value(term).is_none() {
                inputs.push(term);
            }
            varies && pure
        });
        if !pure {
            return self.fresh(Origin::Exit(id), Uniformity::Launch, Sort::Int);
        }
        let last = self.summary.symbol(Origin::Exit(id), Uniformity::Launch, Sort::Int, &inputs);
        self.pure_exits.extend(self.summary.function_of(last));
        last
    }

    /// Of the facts from inside the loop, those of its last iteration still hold.
    fn keep_facts(
        &mut self,
        mark: Mark,
        counter: Term,
        last: Term,
        at_exit: &mut FxHashMap<Term, Term>,
    ) {
        let inside = std::iter::successors(self.facts, |&fact| self.summary.facts[fact].previous);
        let inside: Vec<FactId> = inside.take_while(|&fact| Some(fact) != mark.facts).collect();
        self.facts = mark.facts;
        for id in inside.into_iter().rev() {
            let mut fact = self.summary.facts[id].clone();
            fact.terms_mut().for_each(|term| {
                *term = self.summary.terms.substitute_from(counter, *term, at_exit)
            });
            let about_counter = fact.subject == self.summary.function_of(counter);
            self.learn(
                fact.guard,
                fact.claim,
                if about_counter { self.summary.function_of(last) } else { fact.subject },
            );
        }
    }
}

impl super::Fact {
    fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let claim = match &mut self.claim {
            Claim::Holds(condition) => std::slice::from_mut(condition),
            Claim::AtHead(_, iterations) => iterations,
        };
        claim.iter_mut().chain([&mut self.guard])
    }
}
