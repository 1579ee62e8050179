//! Checks that a test input's launch and values satisfy the preconditions.
//!
//! A fault under a false precondition is no defect. A precondition binds every thread of the
//! launch, and not only those that we run:
//!
//! ```text
//! requires table[tid] < 64;       it may hold for the actors 0 and 1, and fail for thread 9
//! ```
//!
//! So the actors are checked before a run, and the whole launch after a run that saw a fault. A
//! precondition may also stand in the body. To check that, each thread is *rehearsed*: it runs
//! alone until no precondition can follow, and leaves no trace. If a precondition cannot be
//! decided, the test input is refused as if it were false.

use std::collections::VecDeque;

use dashu_int::IBig;

use super::evaluate::{Evaluator, Frame, Pair};
use super::machine::Machine;
use super::program::Clause;
use super::test_input::fit;
use super::threads::{State, ids_below};
use super::value::Marks;
use super::{Key, Launch, Obstacle, Run, Source, ThreadId};
use crate::ir::{Op, Point, Sort, Space, Term, Threads};

/// The most threads whose preconditions are checked one by one.
const MAX_CHECKED: usize = 1 << 22;
const MAX_GROUP_SIZE: usize = 1 << 16;
const MAX_BREACHES: usize = 1 << 13;
const MAX_HINTS: usize = 10;
const MAX_SEARCHED_FOR_HINTS: usize = 100;

/// Whose preconditions are checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whom {
    Actors,
    Everyone,
}

/// A precondition that is false, with what a search needs in order to repair it.
#[derive(Clone, Debug)]
pub(crate) struct Breach {
    /// What it read.
    pub inputs: Vec<(Key, IBig)>,
    /// The values of its parts, the outermost first.
    pub hints: Vec<IBig>,
}

impl Evaluator<'_> {
    /// The different numbers among a condition's parts, breadth first.
    pub fn hints(&mut self, condition: Term, pair: Pair) -> Vec<IBig> {
        let terms = &self.program.kernel.terms;
        let (mut hints, mut pending) = (Vec::new(), VecDeque::from([condition]));
        for _ in 0..MAX_SEARCHED_FOR_HINTS {
            let Some(term) = pending.pop_front() else { break };
            if matches!(terms.sort(term), Sort::Int | Sort::Bv(_) | Sort::Opaque(_))
                && let Some(number) = self.value_in(term, pair).real()
                && !hints.contains(number)
            {
                hints.push(number.clone());
            }
            if hints.len() == MAX_HINTS {
                break;
            }
            pending.extend(terms.operands(term));
        }
        hints
    }
}

impl Machine<'_> {
    /// The run has an obstacle unless all is well.
    pub fn admit(mut self, whom: Whom) -> Run {
        self.rehearsal = true;
        let checked = self.check(whom).is_some();
        if !checked || !self.breaches.is_empty() || self.stopped {
            self.obstacles.insert(Obstacle::Preconditions);
        } else {
            self.obstacles.clear();
        }
        self.finish()
    }

    /// `None` if some precondition could not be decided.
    fn check(&mut self, whom: Whom) -> Option<()> {
        let (test_input, program) = (self.eval.test_input, self.program);
        // A model speaks for its actors, which is enough where the preconditions only say who the
        // threads are.
        let vouched = |clause: &Clause| {
            clause.quantified && test_input.from_model && !(clause.varies && whom == Whom::Everyone)
        };
        let clauses = || program.clauses.iter().filter(|clause| !vouched(clause));
        let anyone = self.frame(test_input.actors.first().cloned().unwrap_or_default());
        for clause in clauses().filter(|clause| !clause.varies) {
            self.require(clause.condition, Pair::new(&anyone, &anyone))?;
        }
        if !self.breaches.is_empty() || !self.actors_exist() {
            return None;
        }
        let ids: Box<dyn Iterator<Item = ThreadId>> = match whom {
            Whom::Actors if test_input.actors.is_empty() => Box::new(self.everyone()?.take(1)),
            Whom::Actors => Box::new(test_input.distinct_actors()),
            Whom::Everyone => self.everyone()?,
        };
        let pairs: Vec<Term> =
            clauses().filter(|c| c.varies && c.paired).map(|clause| clause.condition).collect();
        let mut earlier: Vec<Frame> = Vec::new();
        for id in ids {
            let frame = self.frame(id.clone());
            self.eval.steps += 10;
            for clause in clauses().filter(|clause| clause.varies && !clause.paired) {
                self.require(clause.condition, Pair::alone(&frame))?;
            }
            for &condition in &pairs {
                for other in &earlier {
                    self.require(condition, Pair::new(&frame, other))?;
                    self.require(condition, Pair::new(other, &frame))?;
                }
            }
            if !pairs.is_empty() {
                earlier.push(frame);
            }
            self.rehearse(id)?;
        }
        Some(())
    }

    fn actors_exist(&self) -> bool {
        let actors = &self.eval.test_input.actors;
        let below = |id: &[IBig; 3], size: [u64; 3]| {
            id.iter().zip(size).all(|(id, size)| u64::try_from(id).is_ok_and(|id| id < size))
        };
        match (&self.kernel.threads, self.launch) {
            (Threads::Set { id }, _) => actors.iter().all(|actor| {
                let sort = self.kernel.functions[*id].result;
                let local = [fit(actor.local[0].clone(), sort), IBig::ZERO, IBig::ZERO];
                *actor == ThreadId { local, ..ThreadId::default() }
            }),
            (_, Some(Launch { group_size, num_groups })) => {
                let mut clusters = num_groups.into_iter().zip(self.cluster_size());
                !actors.is_empty()
                    && clusters.all(|(groups, size)| groups % size == 0)
                    && actors.iter().all(|actor| {
                        below(&actor.local, group_size) && below(&actor.group, num_groups)
                    })
            }
            (_, None) => false,
        }
    }

    fn everyone(&mut self) -> Option<Box<dyn Iterator<Item = ThreadId>>> {
        let members = self.members(MAX_GROUP_SIZE)?;
        let groups = ids_below(self.sizes().num_groups, MAX_CHECKED / members.len().max(1))?;
        let threads_of = move |group: [IBig; 3]| {
            members.clone().into_iter().map(move |local| ThreadId { group: group.clone(), local })
        };
        Some(Box::new(groups.flat_map(threads_of)))
    }

    /// Notes a breach if the condition is false. `None` if it is not known, or the check must end.
    fn require(&mut self, condition: Term, pair: Pair) -> Option<()> {
        self.eval.trace.clear();
        let value = self.eval.value_in(condition, pair);
        if !value.truth().ok()? {
            let cells = std::mem::take(&mut self.eval.trace);
            self.note_breach(condition, pair, value.marks, cells);
        }
        (!self.exhausted() && self.breaches.len() < MAX_BREACHES).then_some(())
    }

    fn note_breach(
        &mut self,
        condition: Term,
        pair: Pair,
        marks: Marks,
        mut inputs: Vec<(Key, IBig)>,
    ) {
        inputs.retain(|(key, _)| self.program.bit(key.source) & marks.inputs != 0);
        // Many inputs share a bit, so the condition's own text tells more where it has no variable.
        let mut constants = self.eval.constants_in(marks.inputs);
        constants.retain(|(key, _)| {
            self.kernel.terms.mentions(condition, |op| match op {
                Op::Apply(function) => key.source == Source::Function(function),
                _ => matches!(op, Op::Var(_)),
            })
        });
        inputs.splice(0..0, constants);
        self.eval.steps += self.kernel.functions.len() as u64 / 4;
        self.breaches.push(Breach { inputs, hints: self.eval.hints(condition, pair) });
        self.eval.trace.clear();
    }

    pub fn note_breach_in_body(&mut self, thread: usize, condition: Term, marks: Marks) {
        self.keep_trace(thread);
        let (frame, cells) =
            (self.threads[thread].frame.clone(), self.threads[thread].trace.clone());
        self.note_breach(condition, Pair::alone(&frame), marks, cells);
    }

    /// Runs one thread, alone, past the last precondition in the body.
    fn rehearse(&mut self, id: ThreadId) -> Option<()> {
        if !self.program.in_prologue(Point { block: self.kernel.entry, index: 0 }) {
            return Some(());
        }
        self.threads.clear();
        self.groups.clear();
        self.clusters.clear();
        self.memory.retain(|it, _| self.kernel.objects[it.object].space == Space::Global);
        let thread = self.spawn(id);
        while self.program.in_prologue(self.threads[thread].at) {
            if self.threads[thread].state != State::Running
                || self.exhausted()
                || self.breaches.len() > MAX_BREACHES
            {
                return None;
            }
            self.step(thread);
        }
        Some(())
    }
}
