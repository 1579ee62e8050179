//! Runs host code symbolically from one function, and records the launches that it meets.
//!
//! Blocks are visited once each, in reverse postorder, and paths are merged. A variable that a loop
//! changes is unknown at the loop's head. Which those are, and what escapes, is learnt on the way,
//! so the walk is repeated until it learns nothing.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::evaluate::sort_of;
use super::memory::{Cells, FrameId, Object, State, Value, World};
use super::{LAUNCH, Program, Site, stub_kernel};
use crate::front::clang::repair::GAP;
use crate::front::llvm::parse::{
    self as llvm, Body, Call, Function, Label, Module, NodeId, Operation, Passing, Register,
};
use crate::ir::cfg::Dominators;
use crate::ir::{Id, Sort, Table, Term};

/// Past this many instructions in one walk, no more calls are followed.
const MAX_STEPS: usize = 400_000;
const MAX_DEPTH: usize = 24;
const MAX_WALKS: usize = 24;

/// A function that launches nothing is followed only if it is this short, and this near to one that
/// does.
const MAX_HELPER_INSTRUCTIONS: usize = 200;
const MAX_HELPER_DEPTH: usize = 4;

const MAX_ARGUMENTS: u64 = 1024;

pub(super) struct Frame<'m, 't> {
    pub id: FrameId,
    pub body: &'m Body<'t>,
    pub values: Table<Register, Option<Value<'t>>>,
}

pub(super) struct Walk<'m, 't> {
    pub module: &'m Module<'t>,
    program: &'m Program<'m, 't>,
    pub world: World<'t>,
    pub sites: Vec<Site<'t>>,
    frames: FxHashMap<(FrameId, Label, usize), FrameId>,
    /// The cells that each loop changes, by object and offset.
    varying: FxHashSet<(FrameId, Label, Object<'t>, u64)>,
    /// Those of them that a loop does not merely move within one buffer.
    rebased: FxHashSet<(FrameId, Label, Object<'t>, u64)>,
    /// The functions that are running, each with the position of its call.
    stack: Vec<(&'t str, Option<NodeId>)>,
    steps: usize,
}

/// The ways into a block.
type Arrivals<'t> = Vec<(Label, State<'t>)>;

impl<'m, 't> Walk<'m, 't> {
    /// `None` if it does not settle.
    pub fn from(program: &'m Program<'m, 't>, root: &'m Function<'t>) -> Option<Walk<'m, 't>> {
        let mut walk = Walk {
            module: program.module,
            program,
            world: World::default(),
            sites: Vec::new(),
            frames: FxHashMap::default(),
            varying: FxHashSet::default(),
            rebased: FxHashSet::default(),
            stack: vec![(root.name, None)],
            steps: 0,
        };
        let body = program.walkable(root)?;
        for _ in 0..MAX_WALKS {
            let known = walk.world.escaped.len() + walk.varying.len() + walk.rebased.len();
            (walk.sites, walk.steps) = (Vec::new(), 0);
            let name = |parameter: &llvm::Parameter| body.registers[parameter.register];
            let unknown = |parameter: &llvm::Parameter| {
                Value::Bits(walk.world.unknown(sort_of(&parameter.ty), name(parameter)))
            };
            let arguments = body.parameters.iter().map(unknown).collect();
            if let Some((_, Some(result))) = walk.function(0, body, arguments, State::default()) {
                walk.world.escape(&result);
            }
            if walk.world.escaped.len() + walk.varying.len() + walk.rebased.len() == known {
                return Some(walk);
            }
            program.deadline.check().ok()?;
        }
        None
    }

    /// The state and the result on return. `None` if it never returns.
    fn function(
        &mut self,
        id: FrameId,
        body: &'m Body<'t>,
        arguments: Vec<Value<'t>>,
        state: State<'t>,
    ) -> Option<(State<'t>, Option<Value<'t>>)> {
        let mut frame = Frame { id, body, values: body.registers.map(|_| None) };
        for (parameter, value) in body.parameters.iter().zip(arguments) {
            frame.values[parameter.register] = Some(value);
        }
        let order = order(body)?;
        self.expect_changes(id, body);
        let mut arrivals: Table<Label, Arrivals> = body.blocks.map(|_| Vec::new());
        let mut entered: Table<Label, Option<State>> = body.blocks.map(|_| None);
        let mut returns = Vec::new();
        arrivals[Label::new(0)].push((Label::new(0), state));
        for label in order {
            let Some(mut state) =
                self.enter(&mut frame, label, std::mem::take(&mut arrivals[label]))
            else {
                continue;
            };
            entered[label] = Some(state.clone());
            let Some(last) = self.block(&mut frame, label, &mut state) else { continue };
            if let Operation::Return(result) = last {
                let result = result.as_ref().map(|result| self.operand(&frame, &mut state, result));
                returns.push((state, result));
                continue;
            }
            for (target, next) in self.leave(&frame, state, last) {
                match &entered[target] {
                    Some(head) => self.close_loop((id, target), head, &next),
                    None => arrivals[target].push((label, next)),
                }
            }
        }
        let (mut state, result) =
            returns.into_iter().reduce(|(mut state, first), (other, second)| {
                let condition = self.world.merge(&mut state, other);
                (
                    state,
                    first
                        .zip(second)
                        .map(|(first, second)| self.world.choose(condition, &first, &second)),
                )
            })?;
        state.memory.retain(|object, _| !matches!(object, Object::Local(owner, _) if *owner == id));
        Some((state, result))
    }

    /// Takes a loop to change what it visibly stores to. Each loop would otherwise hide the rest
    /// for one walk.
    fn expect_changes(&mut self, id: FrameId, body: &Body<'t>) {
        for (latch, block) in body.blocks.iter() {
            for header in block.successors().into_iter().filter(|&target| target <= latch) {
                let blocks =
                    (header.index()..=latch.index()).map(|index| &body.blocks[Label::new(index)]);
                for instruction in blocks.flat_map(|block| &block.instructions) {
                    if let Operation::Store { pointer, .. } = &instruction.operation {
                        self.varying.extend(
                            pointer.register().map(|slot| (id, header, Object::Local(id, slot), 0)),
                        );
                    }
                }
            }
        }
    }

    fn enter(
        &mut self,
        frame: &mut Frame<'m, 't>,
        label: Label,
        mut arrivals: Arrivals<'t>,
    ) -> Option<State<'t>> {
        let instructions = &frame.body.blocks[label].instructions;
        let phis: Vec<_> = (instructions.iter())
            .filter_map(|it| {
                if let Operation::Phi(inputs) = &it.operation {
                    Some((it.result?, inputs))
                } else {
                    None
                }
            })
            .collect();
        // Neighbours in the order share most of their path.
        let mut joined: Option<(State, Vec<Option<Value>>)> = None;
        while let Some((from, mut state)) = arrivals.pop() {
            let inputs = phis.iter().map(|(_, inputs)| inputs.iter().find(|input| input.0 == from));
            let mut values: Vec<_> =
                inputs.map(|input| Some(self.operand(frame, &mut state, &input?.1))).collect();
            if let Some((other, others)) = joined {
                let condition = self.world.merge(&mut state, other);
                let both = values.into_iter().zip(others);
                values = both
                    .map(|(mine, other)| Some(self.world.choose(condition, &mine?, &other?)))
                    .collect();
            }
            joined = Some((state, values));
        }
        let (mut state, values) = joined?;
        for ((register, inputs), value) in phis.into_iter().zip(values) {
            let comes_round = inputs.iter().any(|input| input.0 >= label);
            value.iter().filter(|_| comes_round).for_each(|value| self.world.escape(value));
            frame.values[register] = value.filter(|_| !comes_round);
        }
        for (&object, cells) in &mut state.memory {
            let varies = |offset: &u64| self.varying.contains(&(frame.id, label, object, *offset));
            for offset in cells.keys().copied().filter(varies).collect::<Vec<_>>() {
                let (cells, may_stay) = (
                    Rc::make_mut(cells),
                    !self.rebased.contains(&(frame.id, label, object, offset)),
                );
                match cells.remove(&offset) {
                    Some((size, Value::Bits(term)))
                        if may_stay && size * 8 == u64::from(self.module.pointer_bits(0)) =>
                    {
                        cells.insert(
                            offset,
                            (size, Value::Bits(self.world.anywhere_in_buffer(term))),
                        );
                    }
                    cell => cell.iter().for_each(|(_, value)| self.world.escape(value)),
                }
            }
        }
        Some(state)
    }

    /// What a turn of a loop changed was not constant at its head, and is not known in the next
    /// turn.
    fn close_loop(&mut self, (frame, header): (FrameId, Label), head: &State<'t>, end: &State<'t>) {
        let differs = |state: &State<'t>, object, offset, cell| {
            state.memory.get(object).and_then(|cells| cells.get(offset)) != Some(cell)
        };
        for (object, cells) in &head.memory {
            let changed = cells.iter().filter(|(offset, cell)| differs(end, object, offset, cell));
            for (&offset, before) in changed {
                let after = end.memory.get(object).and_then(|cells| cells.get(&offset));
                let stays = matches!((before, after), (&(_, Value::Bits(a)), Some(&(_, Value::Bits(b)))) if self.world.base(a) == self.world.base(b));
                self.varying.insert((frame, header, *object, offset));
                self.rebased.extend((!stays).then_some((frame, header, *object, offset)));
            }
        }
        for (object, cells) in &end.memory {
            let new = cells.iter().filter(|(offset, cell)| differs(head, object, offset, cell));
            new.for_each(|(_, cell)| self.world.escape(&cell.1));
        }
    }

    /// Runs a block, and returns its terminator if that is reached.
    fn block(
        &mut self,
        frame: &mut Frame<'m, 't>,
        label: Label,
        state: &mut State<'t>,
    ) -> Option<&'m Operation<'t>> {
        let (last, instructions) = frame.body.blocks[label].instructions.split_last()?;
        self.steps += instructions.len();
        for (index, instruction) in instructions.iter().enumerate() {
            let value = match &instruction.operation {
                Operation::Phi(_) => continue,
                Operation::Call(call) => {
                    self.call(frame, state, call, (label, index), instruction.location)?
                }
                operation => self.evaluate(frame, state, operation, instruction.result),
            };
            if let Some(register) = instruction.result {
                frame.values[register] = value;
            }
        }
        Some(&last.operation)
    }

    fn leave(
        &mut self,
        frame: &Frame<'m, 't>,
        mut state: State<'t>,
        last: &Operation<'t>,
    ) -> Arrivals<'t> {
        let mut edges: Vec<(Label, Term)> = Vec::new();
        match last {
            Operation::Jump(target) => return vec![(*target, state)],
            Operation::Branch { condition, then, otherwise } => {
                let condition = self.operand(frame, &mut state, condition);
                let condition = self.world.bits(&condition, Sort::Bool);
                edges.extend([(*then, condition), (*otherwise, self.world.pool.not(condition))]);
            }
            Operation::Switch { value, default, cases } => {
                let (value, pool) = (self.term(frame, &mut state, value), &mut self.world.pool);
                for &(case, target) in cases {
                    let case = pool.constant(pool.sort(value), case);
                    edges.push((target, pool.eq(value, case)));
                }
                let matches = pool.any(edges.iter().map(|edge| edge.1));
                edges.push((*default, pool.not(matches)));
            }
            _ => {}
        }
        edges.retain(|edge| !self.world.pool.is(edge.1, 0));
        let take = |(target, condition): (Label, Term)| {
            let mut next = state.clone();
            next.path
                .extend(Some(condition).filter(|&condition| !self.world.pool.is(condition, 1)));
            (target, next)
        };
        edges.into_iter().map(take).collect()
    }

    /// The outer `None` if the call never returns.
    fn call(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        call: &Call<'t>,
        (label, index): (Label, usize),
        location: Option<NodeId>,
    ) -> Option<Option<Value<'t>>> {
        let callee = match call.callee {
            llvm::Value::Register(register) => frame.values[register].clone(),
            ref constant => constant.global().map(|name| self.global(state, name)),
        };
        let mut arguments: Vec<Value> =
            call.arguments.iter().map(|it| self.operand(frame, state, it)).collect();
        if let Some(Value::Function(name)) = callee {
            if self.built_in(frame, state, name, &arguments) {
                return Some(Some(self.unknown(&call.result)));
            }
            if let Some(body) = self
                .body_to_follow(name, &arguments)
                .filter(|body| body.parameters.len() == arguments.len())
            {
                let next = self.frames.len() + 1;
                let id = *self.frames.entry((frame.id, label, index)).or_insert(next);
                self.copy_arguments(state, id, body, &mut arguments);
                self.stack.push((name, location));
                let returned = stacker::maybe_grow(1 << 17, 1 << 22, || {
                    self.function(id, body, arguments, std::mem::take(state))
                });
                self.stack.pop();
                let (after, result) = returned?;
                *state = after;
                return Some(result);
            }
        }
        callee.iter().chain(&arguments).for_each(|value| self.world.escape(value));
        self.world.forget_exposed(state);
        Some(Some(self.unknown(&call.result)))
    }

    fn body_to_follow(&self, name: &'t str, arguments: &[Value]) -> Option<&'m Body<'t>> {
        let is_running = self.stack.iter().any(|running| running.0 == name);
        if is_running || self.stack.len() > MAX_DEPTH || self.steps > MAX_STEPS {
            return None;
        }
        let body = self.program.walkable(self.module.function(name)?)?;
        let length =
            || body.blocks.iter().map(|(_, block)| block.instructions.len()).sum::<usize>();
        let depth = || {
            self.stack.iter().rev().take_while(|running| !self.program.launches(running.0)).count()
        };
        let is_launcher =
            |value: &Value| matches!(value, Value::Function(given) if self.program.launches(given));
        let may_launch = self.program.launches(name) || arguments.iter().any(is_launcher);
        (may_launch || (depth() < MAX_HELPER_DEPTH && length() <= MAX_HELPER_INSTRUCTIONS))
            .then_some(body)
    }

    fn copy_arguments(
        &mut self,
        state: &mut State<'t>,
        id: FrameId,
        body: &Body<'t>,
        arguments: &mut [Value<'t>],
    ) {
        for (parameter, argument) in body.parameters.iter().zip(arguments) {
            if let Passing::Copy(ty) = &parameter.passing {
                let cells = self.world.read_cells(state, argument, ty.size());
                *argument = Value::Address(Object::Local(id, parameter.register), Some(0));
                self.world.write_cells(state, argument, ty.size(), cells);
            }
        }
    }

    fn constant(&self, value: &Value) -> Option<u64> {
        let &Value::Bits(term) = value else { return None };
        self.world.pool.value(term)?.try_into().ok()
    }

    /// Runs a function that has a meaning of its own. False if this is none.
    fn built_in(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        name: &str,
        arguments: &[Value<'t>],
    ) -> bool {
        let copies = name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove");
        match (name, arguments) {
            (LAUNCH, [kernel, grid, block, list]) => {
                self.launch(state, kernel, [block, grid], list)
            }
            (GAP, [number]) => {
                let gap = self
                    .constant(number)
                    .and_then(|number| self.program.repairs.gaps.get(number as usize));
                for (register, value) in frame.values.iter() {
                    let is_variable = matches!(value, Some(Value::Address(Object::Local(_, own), _)) if *own == register);
                    if is_variable
                        && gap.is_none_or(|gap| gap.may_name(frame.body.registers[register]))
                    {
                        self.world.forget(state, Object::Local(frame.id, register));
                    }
                }
                self.world.forget_exposed(state);
            }
            ("__racefree_runtime", _) => {
                arguments.iter().for_each(|pointer| self.world.forget_target(state, pointer))
            }
            (_, [to, from, size, _]) if copies && let Some(size) = self.constant(size) => {
                let cells = self.world.read_cells(state, from, size);
                self.world.write_cells(state, to, size, cells);
            }
            (_, [to, ..]) if name.starts_with("llvm.memset") => self.world.forget_target(state, to),
            _ => {
                return ["llvm.lifetime", "llvm.dbg", "llvm.stack"]
                    .iter()
                    .any(|prefix| name.starts_with(prefix));
            }
        }
        true
    }

    fn launch(
        &mut self,
        state: &mut State<'t>,
        kernel: &Value<'t>,
        sizes: [&Value<'t>; 2],
        list: &Value<'t>,
    ) {
        let Some(kernel) =
            (if let Value::Function(stub) = kernel { stub_kernel(stub) } else { None })
        else {
            return self.world.escape(kernel);
        };
        let sizes = sizes.map(|pointer| {
            let all = self.world.load(state, pointer, 12, "size");
            let all = self.world.bits(&all, Sort::Bv(96));
            [0, 32, 64].map(|low| self.world.pool.extract(all, low, 32))
        });
        let mut arguments = Vec::new();
        for (offset, (size, pointer)) in self.world.read_cells(state, list, MAX_ARGUMENTS * 8) {
            arguments.resize((offset / size) as usize, Cells::new());
            arguments.push(self.world.read_cells(state, &pointer, u64::MAX));
        }
        // The kernel may write to whatever it is given.
        arguments.iter().flat_map(Cells::values).for_each(|(_, value)| self.world.escape(value));
        self.world.forget_exposed(state);
        let before_stub = self
            .stack
            .iter()
            .position(|call| stub_kernel(call.0).is_some())
            .unwrap_or(usize::MAX - 1);
        let calls = self
            .stack
            .iter()
            .take(before_stub + 1)
            .rev()
            .filter_map(|call| self.module.location(call.1?));
        let [group_size, num_groups] = sizes;
        let calls: Vec<_> = calls.collect();
        for (conditions, sharing) in self.world.sharing(&arguments, self.module.pointer_bits(0)) {
            self.sites.push(Site {
                kernel: kernel.clone(),
                calls: calls.clone(),
                path: [&state.path[..], &conditions].concat(),
                group_size,
                num_groups,
                arguments: arguments.clone(),
                sharing,
            });
        }
    }
}

/// The reachable blocks in reverse postorder, or `None` if a cycle has two entries.
pub(super) fn order(body: &Body) -> Option<Vec<Label>> {
    let successors: Vec<SmallVec<[usize; 2]>> = body
        .blocks
        .iter()
        .map(|(_, block)| block.successors().iter().map(|label| label.index()).collect())
        .collect();
    let tree = (!successors.is_empty()).then(|| Dominators::new(&successors, 0))?;
    let is_natural =
        |from: usize, to: usize| tree.rank[from] < tree.rank[to] || tree.dominates(to, from);
    let reducible =
        tree.order.iter().all(|&from| successors[from].iter().all(|&to| is_natural(from, to)));
    reducible.then(|| tree.order.iter().map(|&node| Label::new(node)).collect())
}
