//! What one statement does.

use dashu_int::IBig;

use super::evaluate::Pair;
use super::machine::{Index, Instance, Machine, State};
use super::races::Access;
use super::test_input::fit;
use super::value::{Data, Marks, Value};
use super::{Observed, Obstacle, Site, Source, Taint};
use crate::ir::{
    Action, BlockId, Count, Exit, Id, Mode, ObjectId, Op, Place, Point, Scope, Sort, Space, Term,
    Update, VarId, eval,
};

/// How many statements past a `Havoc` are searched for an `Assume` that its value must satisfy.
const LOOKAHEAD: usize = 16;

/// A place whose indices have been evaluated.
#[derive(Clone)]
pub(super) struct Address {
    pub instance: Instance,
    pub index: Index,
    pub size: u32,
    pub marks: Marks,
}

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

    /// A value that decides what the thread does. If it is doubtful, the thread halts.
    pub fn decisive(&mut self, thread: usize, term: Term) -> Option<IBig> {
        let value = self.value(thread, term);
        self.threads[thread].control |= value.marks.inputs;
        if let Some(doubt) = value.marks.doubt {
            self.halt(thread, doubt);
            return None;
        }
        Some(value.number().clone())
    }

    pub fn halt(&mut self, thread: usize, doubt: Taint) {
        self.note_doubt(thread, doubt);
        self.threads[thread].state = State::Halted;
    }

    pub fn note_doubt(&mut self, thread: usize, doubt: Taint) {
        let at = self.threads[thread].at;
        let in_block = (at.index as usize) < self.kernel.blocks[at.block].statements.len();
        self.obstacles.insert(Obstacle::Taint(
            if in_block { Site::Statement(at) } else { Site::Exit(at.block) },
            doubt,
        ));
    }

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
                let value = self.value(thread, *value);
                self.assign(thread, *target, value);
            }
            Action::Havoc { target, guess: true } => {
                drop(self.assign(thread, *target, Value::doubtful(Taint::Guess)))
            }
            Action::Havoc { target, guess: false } => self.choose(thread, at, *target),
            Action::Load { target, place, ghost } => {
                let address = self.address(thread, place);
                let value =
                    self.load(thread, &address, (!ghost).then_some(Access::plain(Mode::Read)));
                self.assign(thread, *target, value);
            }
            Action::Store { place, value } => {
                let (address, value) = (self.address(thread, place), self.value(thread, *value));
                self.store(thread, &address, value, Access::plain(Mode::Write));
            }
            Action::Atomic { target, place, update, scope } => {
                self.atomic(thread, *target, place, update, *scope)
            }
            Action::Clobber { object } => self.clobber(thread, *object, Taint::Clobber.into()),
            Action::Copy(copy) => self.start_copy(thread, copy),
            Action::Wait { event } => self.wait(thread, *event),
            Action::Barrier(barrier) if self.rehearsal => {
                barrier.count.and_then(|Count { target, .. }| {
                    self.assign(thread, target, Value::doubtful(Taint::Guess))
                });
            }
            Action::Barrier(barrier) => drop(self.arrive(thread, barrier)),
            Action::Fence => self.note_fence(thread),
            Action::Assume { condition, precondition } => {
                self.assume(thread, *condition, *precondition)
            }
            Action::Assert { condition, .. } => self.assert(thread, at, *condition),
            Action::Unsupported { .. } | Action::ThreadCopy(_) => {
                self.threads[thread].state = State::Halted
            }
        }
    }

    fn leave(&mut self, thread: usize, block: BlockId, exit: Exit) {
        match exit {
            Exit::Jump(target) => self.jump(thread, target),
            Exit::Branch { condition, then, otherwise } => {
                let value = self.value(thread, condition);
                match value.truth() {
                    Ok(taken) => {
                        self.threads[thread].control |= value.marks.inputs;
                        self.jump(thread, if taken { then } else { otherwise });
                    }
                    Err(doubt) => self.skip_branch(thread, block, doubt),
                }
            }
            Exit::Return => {
                self.threads[thread].state = State::Returned;
                self.threads[thread].frame.variables = Vec::new();
                self.note_arrival(thread, Scope::Grid);
            }
            Exit::Block => self.threads[thread].state = State::Halted,
        }
    }

    fn jump(&mut self, thread: usize, target: BlockId) {
        let thread = &mut self.threads[thread];
        let (from, to) = (&self.program.shapes[thread.at.block], &self.program.shapes[target]);
        let depth = to.headers.len();
        thread.iterations.resize(depth, 0);
        if to.headers.last() == Some(&to.rank) {
            let count = &mut thread.iterations[depth - 1];
            *count = if from.rank >= to.rank { *count + 1 } else { 0 };
        }
        thread.at = Point { block: target, index: 0 };
    }

    /// Goes on where the arms of a branch meet, doubting all that either could change.
    fn skip_branch(&mut self, thread: usize, block: BlockId, doubt: Taint) {
        let Some((between, join)) = self.program.detour(block) else {
            return self.halt(thread, doubt);
        };
        self.note_doubt(thread, doubt);
        for statement in between.into_iter().flat_map(|block| &self.kernel.blocks[block].statements)
        {
            self.eval.steps += 2;
            if let Action::Store { place, .. } = &statement.action {
                self.clobber(thread, place.object, doubt.into());
            }
            statement
                .action
                .target()
                .and_then(|target| self.assign(thread, target, Value::doubtful(doubt)));
        }
        self.jump(thread, join);
    }

    fn assume(&mut self, thread: usize, condition: Term, precondition: bool) {
        let terms = &self.kernel.terms;
        let paired = *self
            .paired
            .entry(condition)
            .or_insert_with(|| terms.mentions(condition, |op| op == Op::Other));
        if precondition && paired && !self.rehearsal {
            // The rehearsal has checked it.
            return;
        }
        let value = if paired {
            self.holds_with_others(thread, condition)
        } else {
            self.value(thread, condition)
        };
        self.threads[thread].control |= value.marks.inputs;
        match value.truth() {
            Ok(true) => {}
            Ok(false) if precondition && self.rehearsal => {
                self.note_breach_in_body(thread, condition, value.marks)
            }
            Ok(false) => self.threads[thread].state = State::Halted,
            Err(doubt) => self.halt(thread, doubt),
        }
    }

    /// A condition on a pair must hold, both ways, with each thread that has been here in the same
    /// iterations.
    fn holds_with_others(&mut self, thread: usize, condition: Term) -> Value {
        let this = &self.threads[thread];
        let others = self.passed.entry((this.at, this.iterations.clone())).or_default();
        for other in others.iter() {
            for pair in [Pair(&this.frame, Some(other)), Pair(other, Some(&this.frame))] {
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
            Ok(false) if self.is_new([Site::Statement(at); 2], false) => {
                let inputs = value.marks.inputs | self.threads[thread].control;
                self.record(Observed::FailedAssert, vec![self.visit(thread)], inputs);
            }
            Ok(_) => {}
            Err(doubt) => self.note_doubt(thread, doubt),
        }
    }

    /// Any value is a possible one, so where the trial's would soon block the thread, others are
    /// tried.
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
            let found = [IBig::ZERO, IBig::ONE].into_iter().chain(near).map(|n| fit(n, sort)).find(
                |number| {
                    self.assign(thread, target, Value::scalar(number.clone(), marks));
                    self.blocks_soon(thread, at).is_none()
                },
            );
            match (found, &mut traced) {
                (None, _) => drop(self.assign(thread, target, value)),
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
                        hints = Some(self.eval.hints(condition, Pair(frame, None)));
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

    fn atomic(
        &mut self,
        thread: usize,
        target: VarId,
        place: &Place,
        update: &Update,
        scope: Scope,
    ) {
        let address = self.address(thread, place);
        let access = |mode| Access { scope: Some(scope), ..Access::plain(mode) };
        let amount =
            if let Update::Add(amount) = update { Some(self.value(thread, *amount)) } else { None };
        let old = self.load(
            thread,
            &address,
            matches!(update, Update::Keep).then_some(access(Mode::Read)),
        );
        self.assign(thread, target, old.clone());
        let new = match (update, amount) {
            (Update::Set(value), _) => Some(self.value(thread, *value)),
            (_, amount) => amount.map(|amount| {
                let sum =
                    eval::wrap(old.number() + amount.number(), self.kernel.variables[target].sort);
                Value::scalar(sum, old.marks | amount.marks)
            }),
        };
        let writes = new.is_some();
        new.into_iter().for_each(|new| self.store(thread, &address, new, access(Mode::Write)));
        self.note_atomic(thread, writes);
    }

    pub fn address(&mut self, thread: usize, place: &Place) -> Address {
        let mut address = Address {
            instance: self.instance(thread, place.object),
            index: Index::new(),
            size: place.size,
            marks: Marks::default(),
        };
        for &term in &place.index {
            let value = self.value(thread, term);
            address.index.push(value.number().clone());
            address.marks |= value.marks;
        }
        address
    }

    /// The index of each cell at an address, lowest first.
    fn cells(&self, address: &Address) -> impl Iterator<Item = Index> + use<> {
        let (stride, first) =
            (self.kernel.objects[address.instance.0].stride.max(1), address.index.clone());
        let count = if first.is_empty() { 1 } else { (address.size / stride).max(1) };
        (0..count).map(move |cell| {
            let mut index = first.clone();
            index
                .last_mut()
                .into_iter()
                .filter(|_| cell > 0)
                .for_each(|last| *last += cell * stride);
            index
        })
    }

    fn ensure_contents(&mut self, thread: usize, instance: Instance) {
        let frame = &self.threads[thread].frame;
        self.memory.entry(instance).or_insert_with(|| self.eval.initial(instance.0, frame));
    }

    pub fn load(&mut self, thread: usize, address: &Address, access: Option<Access>) -> Value {
        if let Some(doubt) = address.marks.doubt {
            self.note_doubt(thread, doubt);
            return Value::doubtful(address.marks);
        }
        let (instance, sort) = (address.instance, self.kernel.objects[address.instance.0].sort);
        self.ensure_contents(thread, instance);
        let mut whole: Option<Value> = None;
        for (number, index) in self.cells(address).enumerate() {
            let mut cell = self.eval.read(&self.memory[&instance], sort, &index);
            self.keep_trace(thread);
            if self.is_distrusted(instance, &index) {
                cell.marks |= Taint::Race.into();
            }
            access
                .into_iter()
                .for_each(|access| self.watch(thread, address, &index, &cell, access));
            whole = Some(match whole {
                None => cell,
                Some(low) => {
                    let shift = number * sort.cell().width() as usize;
                    Value::scalar(cell.number() << shift | low.number(), cell.marks | low.marks)
                }
            });
        }
        whole.unwrap_or(Value::doubtful(Taint::Undefined)).marked(address.marks)
    }

    pub fn store(&mut self, thread: usize, address: &Address, value: Value, access: Access) {
        let (instance, object) = (address.instance, &self.kernel.objects[address.instance.0]);
        if self.rehearsal && object.space != Space::Private {
            return;
        }
        if let Some(doubt) = address.marks.doubt {
            self.note_doubt(thread, doubt);
            return self.clobber(thread, instance.0, address.marks);
        }
        self.ensure_contents(thread, instance);
        for (number, index) in self.cells(address).enumerate() {
            let cell = match &value.data {
                Data::Scalar(bits) if address.size > object.stride => {
                    let sort = object.sort.cell();
                    Value::scalar(
                        eval::wrap(bits >> (number * sort.width() as usize), sort),
                        value.marks,
                    )
                }
                _ => value.clone(),
            };
            self.eval.steps += 6;
            self.watch(thread, address, &index, &cell, access);
            if let Some(contents) = self.memory.get_mut(&instance) {
                self.eval.write(contents, object.sort, &index, cell);
            }
        }
    }

    fn clobber(&mut self, thread: usize, object: ObjectId, marks: Marks) {
        self.memory.insert(self.instance(thread, object), Value::doubtful(marks));
    }

    fn is_distrusted(&self, instance: Instance, index: &[IBig]) -> bool {
        let has = |length: usize| self.distrusted.contains(&(instance, index[..length].into()));
        !self.distrusted.is_empty() && (0..=index.len()).any(has)
    }
}
