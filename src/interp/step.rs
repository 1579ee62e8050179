//! What one statement does. Loads, stores and atomics are in [`super::memory`].
//!
//! A thread never acts on a tainted value. As a rule it halts, which to the others only makes it
//! slow. But many kernels branch on a float that we cannot compute, and go on in the same way on
//! both sides:
//!
//! ```text
//! if (sin(x) > 0) { y = 1; }      skipped, and y is tainted
//! a[0] = tid;                     every thread gets here, whichever way it went
//! ```
//!
//! So a branch is skipped if its arms surely meet again and nothing in them synchronises. The
//! accesses in the arms are then not watched, which can hide a race but cannot invent one.

use dashu_int::IBig;

use super::evaluate::Pair;
use super::machine::{Harm, Machine};
use super::program::Detour;
use super::races::Access;
use super::releases::Channel;
use super::test_input::fit;
use super::threads::State;
use super::value::Value;
use super::{Observed, Obstacle, Site, Source, Taint};
use crate::ir::{Action, BlockId, Exit, Id, Mode, Op, Point, Scope, Sort, Space, Term, VarId};

/// How many statements past a `Havoc` are searched for an `Assume` that its value must satisfy.
const LOOKAHEAD: usize = 16;

impl Machine<'_> {
    /// Runs one statement or exit of a running thread.
    pub fn step(&mut self, thread: usize) {
        self.eval.steps += 2;
        let at = self.threads[thread].at;
        let block = &self.kernel.blocks[at.block];
        match block.statements.get(at.index as usize) {
            Some(statement) => {
                self.act(thread, at, &statement.action);
                if self.threads[thread].state == State::Running {
                    self.threads[thread].at.index += 1;
                }
            }
            None => self.leave(thread, at.block, block.exit),
        }
        if self.early_events.is_none() && !self.racy.is_empty() {
            self.early_events = Some(self.events.len());
        }
    }

    pub fn value(&mut self, thread: usize, term: Term) -> Value {
        let value = self.eval.value(term, &self.threads[thread].frame);
        self.keep_trace(thread);
        value
    }

    /// A value that the thread computes for certain. Signed overflow is assumed absent, so a thread
    /// that meets it halts, even if nothing depends on the value.
    pub fn computed(&mut self, thread: usize, term: Term) -> Option<Value> {
        let value = self.value(thread, term);
        if value.marks.taint == Some(Taint::Overflow) {
            self.halt(thread, Taint::Overflow);
            return None;
        }
        Some(value)
    }

    /// A value that decides what the thread does. If it is tainted, the thread halts.
    pub fn decisive(&mut self, thread: usize, term: Term) -> Option<IBig> {
        let value = self.value(thread, term);
        self.threads[thread].path_inputs |= value.marks.inputs;
        if let Some(taint) = value.marks.taint {
            self.halt(thread, taint);
            return None;
        }
        Some(value.number().clone())
    }

    pub fn halt(&mut self, thread: usize, taint: Taint) {
        self.note_taint(thread, taint);
        self.threads[thread].state = State::Halted;
    }

    pub fn note_taint(&mut self, thread: usize, taint: Taint) {
        self.obstacles.insert(Obstacle::Taint(self.site(thread), taint));
    }

    /// Returns what the variable held.
    pub fn assign(&mut self, thread: usize, variable: VarId, value: Value) -> Option<Value> {
        let variables = &mut self.threads[thread].frame.variables;
        if variables.len() <= variable.index() {
            variables.resize(variable.index() + 1, None);
        }
        variables[variable.index()].replace(value)
    }

    fn act(&mut self, thread: usize, at: Point, action: &Action) {
        match action {
            Action::Assign { target, value } => {
                let Some(value) = self.computed(thread, *value) else { return };
                self.assign(thread, *target, value);
            }
            Action::Havoc { target, guess: true } => {
                self.assign(thread, *target, Value::tainted(Taint::Guess));
            }
            Action::Havoc { target, guess: false } => self.choose(thread, at, *target),
            Action::Load { target, place, ghost } => {
                let Some(address) = self.address(thread, place) else { return };
                let value =
                    self.load(thread, &address, (!ghost).then_some(Access::plain(Mode::Read)));
                self.assign(thread, *target, value);
            }
            Action::Store { place, value } => {
                let Some(address) = self.address(thread, place) else { return };
                let Some(value) = self.computed(thread, *value) else { return };
                self.store(thread, &address, value, Some(Access::plain(Mode::Write)));
            }
            Action::Atomic { target, place, update, scope, order } => {
                let space = self.kernel.objects[place.object].space;
                let channel = Channel { space, scope: *scope, order: *order };
                self.atomic(thread, *target, place, update, channel);
                self.note_step(thread);
            }
            Action::Clobber { object } => {
                self.may_be_unblocked |= self.kernel.objects[*object].space != Space::Private;
                self.clobber(thread, *object, Taint::Clobber.into());
            }
            Action::Copy(copy) => self.start_copy(thread, copy),
            Action::Wait { event } => self.wait(thread, *event),
            Action::MayEndLoads => self.threads[thread].ends_of_loads += 1,
            Action::MaybeBarrier => {
                self.threads[thread].may_have_waited = true;
                self.may_be_unblocked = true;
            }
            Action::Assume { condition, precondition: true } => {
                self.precondition(thread, *condition)
            }
            Action::Assume { condition, precondition: false } => {
                let value = self.assumed(thread, *condition);
                self.halt_unless(thread, &value);
            }
            Action::Assert { condition, .. } => self.assert(thread, at, *condition),
            Action::Barrier(_)
            | Action::Collective(_)
            | Action::Counting(_)
            | Action::Fence(_)
            | Action::ProxyFence(_)
            | Action::Transfer(_)
            | Action::Commit(_)
            | Action::Drain(_) => self.synchronise(thread, action),
            Action::Unsupported { .. } => {
                self.threads[thread].state = State::Halted;
            }
        }
    }

    fn synchronise(&mut self, thread: usize, action: &Action) {
        match action {
            // The thread passes without meeting the others.
            _ if self.rehearsal => {
                if let Some(target) = action.target() {
                    self.assign(thread, target, Value::tainted(Taint::Guess));
                }
                if let Action::Transfer(transfer) = action
                    && let Some(target) = transfer.target
                {
                    self.clobber(thread, target.object, Taint::Guess.into());
                }
                return;
            }
            _ if self.eval.test_input.max_waits == Some(self.threads[thread].waits) => {
                self.threads[thread].state = State::Halted;
                return;
            }
            Action::Collective(collective) => return self.collective(thread, collective),
            Action::Transfer(transfer) => _ = self.transfer(thread, transfer),
            Action::Barrier(barrier) => self.arrive(thread, barrier),
            Action::Counting(counting) => _ = self.counting(thread, counting),
            Action::Fence(fence) => self.fence(thread, *fence),
            Action::ProxyFence(space) => self.proxy_fence(thread, *space),
            Action::Commit(queue) => self.commit(thread, *queue),
            Action::Drain(drain) => self.drain(thread, *drain),
            _ => {}
        }
        if !matches!(action, Action::Transfer(_)) {
            self.note_step(thread);
        }
    }

    fn leave(&mut self, thread: usize, block: BlockId, exit: Exit) {
        match exit {
            Exit::Jump(target) => self.jump(thread, target),
            Exit::Branch { condition, then, otherwise } => {
                let value = self.value(thread, condition);
                match value.truth() {
                    Ok(taken) => {
                        self.threads[thread].path_inputs |= value.marks.inputs;
                        self.jump(thread, if taken { then } else { otherwise });
                    }
                    Err(Taint::Overflow) => self.halt(thread, Taint::Overflow),
                    Err(taint) => self.skip_branch(thread, block, taint),
                }
            }
            Exit::Return => {
                self.threads[thread].state = State::Returned;
                self.threads[thread].frame.variables = Vec::new();
                self.groups[self.threads[thread].group].returned += 1;
                self.note_arrival(thread, Scope::Grid);
            }
            Exit::Block => self.threads[thread].state = State::Halted,
        }
    }

    fn jump(&mut self, index: usize, target: BlockId) {
        let thread = &mut self.threads[index];
        let (from, to) = (&self.program.shapes[thread.at.block], &self.program.shapes[target]);
        let depth = to.headers.len();
        thread.iterations.resize(depth, 0);
        let is_header = to.headers.last() == Some(&to.rank);
        thread.at = Point { block: target, index: 0 };
        if is_header {
            let count = &mut thread.iterations[depth - 1];
            let goes_round = from.rank >= to.rank;
            *count = if goes_round { *count + 1 } else { 0 };
            let laps = *count;
            if !self.rehearsal {
                self.begin_lap(index, target, laps);
            }
        }
    }

    /// Goes on where the arms of a branch meet, tainting all that either could change.
    fn skip_branch(&mut self, thread: usize, block: BlockId, taint: Taint) {
        let Some(Detour { between, join }) = self.program.detour(block) else {
            return self.halt(thread, taint);
        };
        self.note_taint(thread, taint);
        for statement in between.into_iter().flat_map(|block| &self.kernel.blocks[block].statements)
        {
            self.eval.steps += 2;
            if let Action::Store { place, .. } = &statement.action {
                self.clobber(thread, place.object, taint.into());
            }
            if let Some(target) = statement.action.target() {
                self.assign(thread, target, Value::tainted(taint));
            }
        }
        self.jump(thread, join);
    }

    fn is_about_pair(&mut self, condition: Term) -> bool {
        let terms = &self.kernel.terms;
        let known = self.paired.entry(condition);
        *known.or_insert_with(|| terms.mentions(condition, |op| op == Op::Other))
    }

    /// The value of an assumption, which decides whether the thread goes on.
    fn assumed(&mut self, thread: usize, condition: Term) -> Value {
        let value = if self.is_about_pair(condition) {
            self.holds_with_others(thread, condition)
        } else {
            self.value(thread, condition)
        };
        self.threads[thread].path_inputs |= value.marks.inputs;
        value
    }

    fn halt_unless(&mut self, thread: usize, condition: &Value) {
        match condition.truth() {
            Ok(true) => {}
            Ok(false) => self.threads[thread].state = State::Halted,
            Err(taint) => self.halt(thread, taint),
        }
    }

    fn precondition(&mut self, thread: usize, condition: Term) {
        if !self.rehearsal && self.is_about_pair(condition) {
            // The rehearsal has checked it.
            return;
        }
        let value = self.assumed(thread, condition);
        if self.rehearsal && value.truth() == Ok(false) {
            self.note_breach_in_body(thread, condition, value.marks);
        } else {
            self.halt_unless(thread, &value);
        }
    }

    /// A condition on a pair must hold, both ways, with each thread that has been here in the same
    /// iterations.
    fn holds_with_others(&mut self, thread: usize, condition: Term) -> Value {
        let this = &self.threads[thread];
        let others = self.passed.entry((this.at, this.iterations.clone())).or_default();
        for other in others.iter() {
            for pair in [Pair::new(&this.frame, other), Pair::new(other, &this.frame)] {
                let value = self.eval.value_in(condition, pair);
                if value.truth() != Ok(true) {
                    return value;
                }
                self.eval.trace.clear();
            }
        }
        self.eval.steps += this.frame.variables.len() as u64;
        others.push(this.frame.clone());
        Value::exact(1)
    }

    fn assert(&mut self, thread: usize, at: Point, condition: Term) {
        let value = self.value(thread, condition);
        match value.truth() {
            _ if self.rehearsal => {}
            Ok(false) if self.is_new([Site::Statement(at); 2], Harm::Harmful) => {
                let inputs = value.marks.inputs | self.threads[thread].path_inputs;
                self.record(Observed::FailedAssert, vec![self.visit(thread)], inputs);
            }
            Ok(_) => {}
            Err(taint) => self.note_taint(thread, taint),
        }
    }

    /// Any value is a possible one, so where the test input's would soon block the thread, others
    /// are tried.
    fn choose(&mut self, thread: usize, at: Point, target: VarId) {
        let (this, sort) = (&self.threads[thread], self.kernel.variables[target].sort);
        let iterations = this.iterations.iter().map(|&count| count.into()).collect();
        let value = self.eval.own_input(Source::Choice(at), iterations, sort, &this.frame);
        let (mut traced, marks) = (self.eval.trace.pop(), value.marks);
        self.assign(thread, target, value.clone());
        if let (Sort::Bool | Sort::Int | Sort::Bv(_), Some(hints)) =
            (sort, self.blocks_soon(thread, at))
        {
            let near = hints.iter().flat_map(|hint| [hint.clone(), hint + 1, hint - 1]);
            let mut others = [IBig::ZERO, IBig::ONE].into_iter().chain(near).map(|n| fit(n, sort));
            let found = others.find(|number| {
                self.assign(thread, target, Value::scalar(number.clone(), marks));
                self.blocks_soon(thread, at).is_none()
            });
            match (found, &mut traced) {
                (None, _) => {
                    self.assign(thread, target, value);
                }
                (Some(number), Some((_, chosen))) => *chosen = number,
                (Some(_), None) => {}
            }
        }
        self.eval.trace.extend(traced);
        self.keep_trace(thread);
    }

    /// If the next few statements are pure and block the thread, some numbers from the condition
    /// that does it.
    fn blocks_soon(&mut self, thread: usize, mut at: Point) -> Option<Vec<IBig>> {
        let (mut undo, mut hints) = (Vec::new(), None);
        at.index += 1;
        for _ in 0..LOOKAHEAD {
            let (block, frame) = (&self.kernel.blocks[at.block], &self.threads[thread].frame);
            let start_of = |block| Point { block, index: 0 };
            let action = block.statements.get(at.index as usize).map(|statement| &statement.action);
            at.index += 1;
            match (action, block.exit) {
                (Some(&Action::Assign { target, value }), _) => {
                    let value = self.eval.value(value, frame);
                    undo.push((target, self.assign(thread, target, value)));
                }
                (Some(&Action::Assume { condition, .. }), _) => {
                    if self.eval.value(condition, frame).truth() == Ok(false) {
                        hints = Some(self.eval.hints(condition, Pair::alone(frame)));
                        break;
                    }
                }
                (Some(Action::Assert { .. }), _) => {}
                (None, Exit::Jump(target)) => at = start_of(target),
                (None, Exit::Branch { condition, then, otherwise }) => {
                    match self.eval.value(condition, frame).truth() {
                        Ok(taken) => at = start_of(if taken { then } else { otherwise }),
                        Err(_) => break,
                    }
                }
                (None, Exit::Block) => {
                    hints = Some(Vec::new());
                    break;
                }
                _ => break,
            }
        }
        for (variable, old) in undo.into_iter().rev() {
            self.threads[thread].frame.variables[variable.index()] = old;
        }
        self.eval.trace.clear();
        hints
    }
}
