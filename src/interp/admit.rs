//! Checks that a trial's launch and inputs satisfy the preconditions.

use dashu_int::IBig;

use super::evaluate::{Evaluator, Frame, Pair};
use super::machine::{Machine, State, ids_below};
use super::program::Clause;
use super::value::Marks;
use super::{Key, Obstacle, Run, ThreadId};
use crate::ir::{Sort, Space, Term, Threads};

/// The most threads whose preconditions are checked one by one.
const MAX_CHECKED: usize = 1 << 22;
const MAX_BREACHES: usize = 1 << 13;
const MAX_HINTS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Whom {
    Actors,
    Everyone,
}

/// A precondition that is false, with what a search needs in order to mend it.
#[derive(Clone, Debug)]
pub(crate) struct Breach {
    /// What it read.
    pub inputs: Vec<(Key, IBig)>,
    /// The values of its parts, the outermost first.
    pub hints: Vec<IBig>,
}

impl Evaluator<'_> {
    pub fn hints(&mut self, condition: Term, pair: Pair) -> Vec<IBig> {
        let terms = &self.program.kernel.terms;
        let (mut hints, mut pending, mut next) = (Vec::new(), vec![condition], 0);
        while let Some(&term) =
            pending.get(next).filter(|_| hints.len() < MAX_HINTS && next < 10 * MAX_HINTS)
        {
            if matches!(terms.sort(term), Sort::Int | Sort::Bv(_) | Sort::Opaque(_)) {
                hints.extend(
                    self.value_in(term, pair)
                        .real()
                        .filter(|&value| !hints.contains(value))
                        .cloned(),
                );
            }
            pending.extend(terms.operands(term));
            next += 1;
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
        let (trial, program) = (self.eval.trial, self.program);
        // A model speaks for its actors, which is enough where the preconditions only say who the
        // threads are.
        let vouched = |clause: &Clause| {
            clause.quantified && trial.from_model && !(clause.varies && whom == Whom::Everyone)
        };
        let clauses = || program.clauses.iter().filter(|clause| !vouched(clause));
        let anyone = self.frame(trial.actors.first().cloned().unwrap_or_default());
        for clause in clauses().filter(|clause| !clause.varies) {
            self.require(clause.condition, Pair(&anyone, Some(&anyone)))?;
        }
        if !self.breaches.is_empty() || !self.actors_exist() {
            return None;
        }
        let ids: Box<dyn Iterator<Item = ThreadId>> = match whom {
            Whom::Actors if trial.actors.is_empty() => Box::new(self.everyone()?.take(1)),
            Whom::Actors => Box::new(
                indexmap::IndexSet::<ThreadId>::from_iter(trial.actors.clone()).into_iter(),
            ),
            Whom::Everyone => self.everyone()?,
        };
        let pairs: Vec<Term> =
            clauses().filter(|c| c.varies && c.paired).map(|clause| clause.condition).collect();
        let mut earlier: Vec<Frame> = Vec::new();
        for id in ids {
            let frame = self.frame(id.clone());
            self.eval.steps += 10;
            for clause in clauses().filter(|clause| clause.varies && !clause.paired) {
                self.require(clause.condition, Pair(&frame, None))?;
            }
            for (&condition, other) in
                pairs.iter().flat_map(|pair| earlier.iter().map(move |other| (pair, other)))
            {
                self.require(condition, Pair(&frame, Some(other)))?;
                self.require(condition, Pair(other, Some(&frame)))?;
            }
            earlier.extend((!pairs.is_empty()).then_some(frame));
            self.rehearse(id)?;
        }
        Some(())
    }

    fn actors_exist(&self) -> bool {
        let actors = &self.eval.trial.actors;
        let below = |id: &[IBig; 3], size: [u64; 3]| {
            id.iter().zip(size).all(|(id, size)| u64::try_from(id).is_ok_and(|id| id < size))
        };
        match (&self.kernel.threads, self.launch) {
            (Threads::Set { id }, _) => actors.iter().all(|actor| {
                let sort = self.kernel.functions[*id].result;
                let local =
                    [super::test_input::fit(actor.local[0].clone(), sort), IBig::ZERO, IBig::ZERO];
                *actor == ThreadId { local, ..ThreadId::default() }
            }),
            (_, Some([size, count])) => {
                !actors.is_empty()
                    && actors
                        .iter()
                        .all(|actor| below(&actor.local, size) && below(&actor.group, count))
            }
            (_, None) => false,
        }
    }

    fn everyone(&mut self) -> Option<Box<dyn Iterator<Item = ThreadId>>> {
        let members = self.members(1 << 16)?;
        let groups = ids_below(
            self.launch.map_or([1; 3], |[_, count]| count),
            MAX_CHECKED / members.len().max(1),
        )?;
        let threads_of = move |group: [IBig; 3]| {
            members.clone().into_iter().map(move |local| ThreadId { group: group.clone(), local })
        };
        Some(Box::new(groups.flat_map(threads_of)))
    }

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
        inputs.splice(0..0, self.eval.constants_in(marks.inputs));
        self.eval.steps += self.kernel.functions.len() as u64 / 4;
        self.breaches.push(Breach { inputs, hints: self.eval.hints(condition, pair) });
        self.eval.trace.clear();
    }

    pub fn note_breach_in_body(&mut self, thread: usize, condition: Term, marks: Marks) {
        self.keep_trace(thread);
        let (frame, cells) =
            (self.threads[thread].frame.clone(), self.threads[thread].trace.clone());
        self.note_breach(condition, Pair(&frame, None), marks, cells);
    }

    /// Runs one thread, alone, past the last precondition in the body.
    fn rehearse(&mut self, id: ThreadId) -> Option<()> {
        if self.program.prologue[self.kernel.entry].is_none() {
            return Some(());
        }
        self.threads.clear();
        self.groups.clear();
        self.memory.retain(|&(object, _), _| self.kernel.objects[object].space == Space::Global);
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
