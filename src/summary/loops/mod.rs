//! Summarises a loop by one arbitrary iteration. Trusted.
//!
//! A loop gets a *counter*: an integer symbol `k` that numbers its iterations from 0. Each slot
//! that the loop may change is replaced at its head by an unknown function of `k`, and the body is
//! run once. That logs the body's accesses for iteration `k`, and gives each slot's value for the
//! next iteration in terms of the values for this one: a recurrence.
//!
//! ```text
//! i := tid; s := 0;
//! while (i < N) { s := s + A[i]; B[i] := s; i := i + 64; }
//!
//! recurrences     i(0) = tid      i(k + 1) = i(k) + 64
//!                 s(0) = 0        s(k + 1) = s(k) + A[i(k)]
//! continues       i(k) < N
//! access          write B[i(k)], if i(k) < N
//! ```
//!
//! Then one of two things happens.
//!
//! - If constants bound the number of iterations, the loop may be run again from the start, one
//!   iteration at a time: see [`unroll`].
//! - Otherwise [`closed_forms`] solves the recurrences that it can. Here `i(k)` is `tid + 64 * k`,
//!   and `s` stays unknown. [`leave`] puts the solutions in place, says what is known at the head,
//!   and goes on from the last iteration.
//!
//! # Why it is sound
//!
//! Take any execution, and any iteration of it. Give the counter that iteration's number, and give
//! each unknown function the values that its slot really has at the head. The one run of the body
//! then describes that iteration exactly. Each thread has its own copy of the counter in a query,
//! so any iteration of one thread is compared with any iteration of another.
//!
//! This needs [`Executor::changed_slots`] to miss nothing. A slot that it left out would seem to
//! keep its first value for ever.

mod closed_forms;
mod cycles;
mod guess;
mod leave;
mod limits;
mod unroll;

use indexmap::IndexMap;

use super::copies::CopyField;
use super::counting::Use;
use super::execute::{Edge, Executor, Slot, State};
use super::interference::writes;
use super::{
    Carried, Claim, FactId, LoopSummary, LoopSummaryId, Origin, Site, Summary, Uniformity,
};
use crate::base::deadline::TimedOut;
use crate::ir::cfg::LoopId;
use crate::ir::{Action, BlockId, Id, Op, Sort, Term};
use closed_forms::ClosedForms;
pub(super) use leave::CountedLoop;

/// How long the summary's lists were at some moment.
#[derive(Clone, Copy)]
struct Mark {
    accesses: usize,
    barriers: usize,
    obligations: usize,
    events: usize,
    uses: usize,
    loops: usize,
    facts: usize,
    symbols: usize,
    last_fact: Option<FactId>,
}

/// One arbitrary iteration, run with every slot that it changes left unknown.
struct Iteration {
    id: LoopSummaryId,
    variables: Vec<Carried>,
    /// It gets no closed form: the reaching barriers are read from its recurrence.
    phase: Option<Carried>,
    /// The symbols of those variables that are ghosts.
    ghosts: Vec<Term>,
    /// It initialises a counting barrier, which can be checked only outside loops.
    initialises: bool,
    exits: Vec<LoopExit>,
}

/// A way out of a loop.
struct LoopExit {
    /// Given that the thread is at the head.
    condition: Term,
    edge: Edge,
}

/// What comes out of one run of a loop's body.
struct BodyEnd {
    /// The state that goes round again, if any path does.
    again: Option<State>,
    leaving: Vec<Edge>,
}

impl Executor<'_> {
    /// Returns the jumps that leave the loop.
    pub(super) fn run_loop(&mut self, id: LoopId, before: State) -> Result<Vec<Edge>, TimedOut> {
        let (mark, steps_before) = (self.mark(), self.steps);
        let iteration = self.run_iteration(id, &before)?;
        let forms = self.closed_forms(&iteration);
        let Some(trips) = self.trips_to_unroll(&iteration, &forms, self.steps - steps_before)
        else {
            return Ok(self.leave(mark, iteration, forms, &before));
        };
        self.undo(mark);
        if let Some(edges) = self.unroll(id, before.clone(), trips)? {
            return Ok(edges);
        }
        // The loop did not end when it was expected to, so it is summarised after all.
        self.undo(mark);
        let iteration = self.run_iteration(id, &before)?;
        let forms = self.closed_forms(&iteration);
        Ok(self.leave(mark, iteration, forms, &before))
    }

    fn closed_forms(&mut self, iteration: &Iteration) -> ClosedForms {
        let LoopSummary { counter, continues, .. } = self.summary.loops[iteration.id];
        let Summary { terms, symbols, ghosts, .. } = &mut self.summary;
        let is_inner = |op| {
            let Op::Apply(function) = op else { return false };
            matches!(symbols[function].origin, Origin::Carried(id) if id > iteration.id)
        };
        let is_inner = (!ghosts.is_empty()).then_some(&is_inner as _);
        let mut forms =
            closed_forms::solve(terms, counter, continues, &iteration.variables, is_inner);
        forms.nonlinear.retain(|variable| !iteration.ghosts.contains(&variable.value));
        forms
    }

    fn mark(&self) -> Mark {
        let summary = &self.summary;
        Mark {
            accesses: summary.accesses.len(),
            barriers: summary.barriers.len(),
            obligations: summary.obligations.len(),
            events: summary.events.len(),
            uses: summary.uses.len(),
            loops: summary.loops.len(),
            facts: summary.facts.len(),
            symbols: summary.symbols.len(),
            last_fact: self.last_fact,
        }
    }

    /// Forgets what was recorded since the mark.
    fn undo(&mut self, mark: Mark) {
        let summary = &mut self.summary;
        summary.accesses.truncate(mark.accesses);
        summary.barriers.truncate(mark.barriers);
        summary.obligations.truncate(mark.obligations);
        summary.events.truncate(mark.events);
        summary.uses.truncate(mark.uses);
        summary.loops.truncate(mark.loops);
        summary.facts.truncate(mark.facts);
        self.last_fact = mark.last_fact;
        // Symbols stay, because terms in the pool mention them. The uniformity analysis looks up
        // the loop of every exit, and these loops are gone.
        for symbol in summary.symbols.tail_mut(mark.symbols) {
            if matches!(symbol.origin, Origin::Exit(_)) {
                symbol.origin = Origin::Other;
            }
        }
    }

    fn run_body(&mut self, id: LoopId, state: State) -> Result<BodyEnd, TimedOut> {
        let header = self.cfg.loops[id].header;
        let (mut again, mut leaving) = (Vec::new(), Vec::new());
        for edge in self.run_region(Some(id), state)? {
            if edge.target == header {
                again.push(edge.state);
            } else {
                leaving.push(edge);
            }
        }
        Ok(BodyEnd { again: self.merge(again), leaving })
    }

    /// The slots that a loop may change, and that matter at its head, sorted.
    fn changed_slots(&mut self, id: LoopId, before: &State) -> Vec<Slot> {
        let (kernel, body) = (self.kernel, &self.cfg.loops[id]);
        let (mut slots, mut widest_barrier, mut has_copy_or_wait) = (Vec::new(), None, false);
        for statement in body.blocks.iter().flat_map(|&block| &kernel.blocks[block].statements) {
            let action = &statement.action;
            if let Some(target) = action.target()
                && self.live[body.header].binary_search(&target).is_ok()
            {
                slots.push(Slot::Variable(target));
            }
            slots.extend(writes(action).map(Slot::Memory));
            if let Action::Barrier(barrier) = action {
                widest_barrier = widest_barrier.max(Some(barrier.scope));
            }
            has_copy_or_wait |= matches!(action, Action::Copy(_) | Action::Wait { .. });
        }
        if let Some(scope) = widest_barrier {
            slots.push(Slot::Phase);
            // The barrier also lets in what other threads wrote before the loop.
            for object in kernel.objects.ids() {
                if self.barrier_may_change(before, object, scope) {
                    slots.push(Slot::Memory(object));
                }
            }
        }
        if has_copy_or_wait {
            for &copy in &self.copies {
                slots.extend(CopyField::ALL.map(|field| Slot::Copy(copy, field)));
            }
        }
        // Those that the body leaves alone are solved at once.
        slots.extend(self.summary.ghosts.iter().copied().map(Slot::Ghost));
        slots.extend(self.warp_views.iter().copied().map(Slot::WarpView));
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Adds a loop with a new counter to the summary, and enters it. Until its body has been run it
    /// is a loop that never goes round.
    fn enter_loop(&mut self, before: &State) -> LoopSummaryId {
        let entry = self.site(before);
        let id = LoopSummaryId::new(self.summary.loops.len());
        let counter = self.summary.symbol(Origin::Counter(id), Uniformity::Launch, Sort::Int, &[]);
        let (guard, never) = (entry.guard, self.summary.terms.bool(false));
        self.summary.loops.push(LoopSummary {
            counter,
            latch: entry.clone(),
            entry,
            continues: never,
            carried: Vec::new(),
            induction_variables: Vec::new(),
            known: Vec::new(),
        });
        self.iterations.push(counter);
        self.summary.depth = self.summary.depth.max(self.iterations.len());
        self.innermost_loop = Some(id);
        let subject = self.summary.function_of(counter);
        self.learn(guard, Claim::AtHead(id, self.iterations.clone()), subject);
        id
    }

    fn run_iteration(&mut self, cfg_loop: LoopId, before: &State) -> Result<Iteration, TimedOut> {
        let slots = self.changed_slots(cfg_loop, before);
        let firsts: Vec<Term> = slots.iter().map(|&slot| self.read(before, slot)).collect();
        let (id, uses) = (self.enter_loop(before), self.summary.uses.len());

        let (mut head, mut variables) = (before.clone(), Vec::new());
        for (&slot, first) in slots.iter().zip(firsts) {
            // The uniformity analysis weakens `Launch` where it must.
            let sort = self.summary.terms.sort(first);
            let value = self.fresh(Origin::Carried(id), Uniformity::Launch, sort);
            head.slots.insert(slot, value);
            variables.push(Carried { value, first, next: value });
        }
        let BodyEnd { again, leaving } = self.run_body(cfg_loop, head)?;

        let mut latch = Site { guard: self.summary.terms.bool(false), ..self.site(before) };
        if let Some(again) = again {
            latch = self.site(&again);
            self.summary.loops[id].continues =
                self.paths.relative(&mut self.summary.terms, before.path, again.path);
            for (variable, &slot) in variables.iter_mut().zip(&slots) {
                variable.next = self.read(&again, slot);
            }
        }
        self.summary.loops[id].latch = latch;
        let exits = self.merge_exits(before, leaving);
        self.iterations.pop();
        self.innermost_loop = self.summary.loops[id].entry.innermost_loop;
        let ghosts =
            slots.iter().zip(&variables).filter(|(slot, _)| matches!(slot, Slot::Ghost(_)));
        let ghosts = ghosts.map(|(_, variable)| variable.value).collect();
        let initialises = self.summary.uses[uses..].iter().any(Use::is_of_lifetime);
        let phase = slots.binary_search(&Slot::Phase).ok().map(|at| variables.remove(at));
        Ok(Iteration { id, variables, phase, ghosts, initialises, exits })
    }

    /// One exit for each block that the loop jumps to.
    fn merge_exits(&mut self, before: &State, leaving: Vec<Edge>) -> Vec<LoopExit> {
        let mut by_target: IndexMap<BlockId, Vec<State>> = IndexMap::new();
        for edge in leaving {
            by_target.entry(edge.target).or_default().push(edge.state);
        }
        let mut exits = Vec::new();
        for (target, states) in by_target {
            let state = self.merge(states).expect("a target has a jump");
            let condition = self.paths.relative(&mut self.summary.terms, before.path, state.path);
            exits.push(LoopExit { condition, edge: Edge { target, state } });
        }
        exits
    }
}
