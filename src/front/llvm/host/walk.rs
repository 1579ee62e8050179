//! Runs host code symbolically from one function: its blocks, branches and loops.
//!
//! Blocks are visited once each, in reverse postorder, and paths are merged where they meet. A loop
//! is run once too, with each variable that it changes unknown at its head:
//!
//! ```text
//! int n = 64;
//! for (int i = 0; i < 4; i++, p += n)    here n is 64, i is unknown,
//!   k<<<i, n>>>(p);                      and p is somewhere in the buffer where it was
//! ```
//!
//! # Why it is sound
//!
//! Which cells a loop changes, and which objects escape, is learnt on the way, and may be learnt
//! after it was needed. So the whole walk is repeated, and counts only once it learns nothing. In
//! that last walk, each cell that was kept at a loop's head has the same value at the end of a
//! turn, so by induction the state at the head covers every turn.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{CallSite, Running};
use super::evaluate::sort_of;
use super::memory::{Cell, FrameId, Object, State, Value, World};
use super::program::{Program, reverse_postorder};
use super::{Site, Walked};
use crate::base::deadline::Deadline;
use crate::front::llvm::parse::{Body, Function, Label, Module, Operand, Operation, Register};
use crate::ir::{Id, Sort, Table, Term};

/// The most times that a walk is repeated.
const MAX_WALKS: usize = 24;

const ROOT_FRAME: FrameId = 0;

pub(super) struct Frame<'m, 't> {
    pub id: FrameId,
    pub body: &'m Body<'t>,
    /// `None` if it is unknown.
    pub values: Table<Register, Option<Value<'t>>>,
}

pub(super) struct Walk<'m, 't> {
    pub module: &'m Module<'t>,
    pub program: &'m Program<'m, 't>,
    pub world: World<'t>,
    pub sites: Vec<Site<'t>>,
    /// A call has the same frame in each walk, so that what was learnt of its locals still applies.
    pub frames: FxHashMap<CallSite, FrameId>,
    /// Outermost first.
    pub stack: Vec<Running<'t>>,
    /// How many instructions this walk has run.
    pub steps: usize,
    /// The cells that their loop changes.
    varying: FxHashSet<LoopCell<'t>>,
    /// Those of them that it does not merely move within one buffer.
    rebased: FxHashSet<LoopCell<'t>>,
}

/// A cell of memory, at the head of one loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LoopCell<'t> {
    frame: FrameId,
    header: Label,
    object: Object<'t>,
    offset: u64,
}

/// How a function or a call ends, if it does.
pub(super) struct Returned<'t> {
    pub state: State<'t>,
    pub result: Option<Value<'t>>,
}

/// A way into a block.
struct Arrival<'t> {
    from: Label,
    state: State<'t>,
}

/// A way out of a block.
struct Edge {
    target: Label,
    /// `None` if it is always taken.
    condition: Option<Term>,
}

struct Phi<'m, 't> {
    result: Register,
    inputs: &'m [(Label, Operand<'t>)],
}

impl<'m, 't> Walk<'m, 't> {
    /// `None` if the root's flow cannot be followed, or if the walk does not settle in time.
    pub fn run(
        program: &'m Program<'m, 't>,
        root: &'m Function<'t>,
        deadline: &Deadline,
    ) -> Option<Walked<'t>> {
        let body = program.walkable(root)?;
        let mut walk = Walk {
            module: program.module,
            program,
            world: World::default(),
            sites: Vec::new(),
            frames: FxHashMap::default(),
            stack: vec![Running { function: root.name, called_at: None }],
            steps: 0,
            varying: FxHashSet::default(),
            rebased: FxHashSet::default(),
        };
        for _ in 0..MAX_WALKS {
            let known = walk.facts_learnt();
            walk.run_once(body);
            if walk.facts_learnt() == known {
                return Some(Walked { world: walk.world, sites: walk.sites });
            }
            deadline.check().ok()?;
        }
        None
    }

    /// These sets only grow.
    fn facts_learnt(&self) -> usize {
        self.world.escaped.len() + self.varying.len() + self.rebased.len()
    }

    fn run_once(&mut self, root: &'m Body<'t>) {
        self.sites.clear();
        self.steps = 0;
        let mut arguments = Vec::new();
        for parameter in &root.parameters {
            let name = root.registers[parameter.register];
            arguments.push(Value::Bits(self.world.unknown(sort_of(&parameter.ty), name)));
        }
        let returned = self.function(ROOT_FRAME, root, arguments, State::default());
        if let Some(result) = returned.and_then(|returned| returned.result) {
            self.world.escape(&result);
        }
    }

    /// `None` if it never returns.
    pub fn function(
        &mut self,
        id: FrameId,
        body: &'m Body<'t>,
        arguments: Vec<Value<'t>>,
        state: State<'t>,
    ) -> Option<Returned<'t>> {
        let mut frame = Frame { id, body, values: body.registers.map(|_| None) };
        for (parameter, value) in body.parameters.iter().zip(arguments) {
            frame.values[parameter.register] = Some(value);
        }
        let order = reverse_postorder(body)?;
        self.expect_changes(id, body);
        let mut arrivals: Table<Label, Vec<Arrival>> = body.blocks.map(|_| Vec::new());
        let mut entered: Table<Label, Option<State>> = body.blocks.map(|_| None);
        let mut returns = Vec::new();
        let entry = Label::new(0);
        arrivals[entry].push(Arrival { from: entry, state });
        for label in order {
            let ways_in = std::mem::take(&mut arrivals[label]);
            let Some(state) = self.enter(&mut frame, label, ways_in) else { continue };
            entered[label] = Some(state.clone());
            let Some(last) = body.blocks[label].instructions.last() else { continue };
            let Some(mut state) = self.block(&mut frame, label, state) else { continue };
            if let Operation::Return(result) = &last.operation {
                let result = result.as_ref().map(|it| self.operand(&frame, &mut state, it));
                returns.push(Returned { state, result });
                continue;
            }
            for Edge { target, condition } in self.edges(&frame, &mut state, &last.operation) {
                let mut next = state.clone();
                next.path.extend(condition);
                match &entered[target] {
                    Some(head) => self.close_loop(id, target, head, &next),
                    None => arrivals[target].push(Arrival { from: label, state: next }),
                }
            }
        }
        let mut returned = returns.into_iter().reduce(|a, b| self.merge_returns(a, b))?;
        let is_own = |object: &Object| matches!(object, Object::Local(owner, _) if *owner == id);
        returned.state.memory.retain(|object, _| !is_own(object));
        Some(returned)
    }

    fn merge_returns(&mut self, mut first: Returned<'t>, second: Returned<'t>) -> Returned<'t> {
        let condition = self.world.merge(&mut first.state, second.state);
        let result = self.choose_if_known(condition, first.result, second.result);
        Returned { state: first.state, result }
    }

    fn choose_if_known(
        &mut self,
        condition: Term,
        then: Option<Value<'t>>,
        otherwise: Option<Value<'t>>,
    ) -> Option<Value<'t>> {
        Some(self.world.choose(condition, &then?, &otherwise?))
    }

    /// Takes a loop to change what it visibly stores to. Each loop would otherwise hide the rest
    /// for one walk.
    fn expect_changes(&mut self, frame: FrameId, body: &Body<'t>) {
        for (latch, block) in body.blocks.iter() {
            for header in block.successors().into_iter().filter(|&target| target <= latch) {
                let labels = (header.index()..=latch.index()).map(Label::new);
                for instruction in labels.flat_map(|label| &body.blocks[label].instructions) {
                    if let Operation::Store { pointer, .. } = &instruction.operation
                        && let Some(slot) = pointer.register()
                    {
                        let object = Object::Local(frame, slot);
                        self.varying.insert(LoopCell { frame, header, object, offset: 0 });
                    }
                }
            }
        }
    }

    /// Merges the ways into a block, and gives its phis their values. `None` if there is no way.
    fn enter(
        &mut self,
        frame: &mut Frame<'m, 't>,
        label: Label,
        arrivals: Vec<Arrival<'t>>,
    ) -> Option<State<'t>> {
        let mut phis = Vec::new();
        for instruction in &frame.body.blocks[label].instructions {
            if let Operation::Phi(inputs) = &instruction.operation
                && let Some(result) = instruction.result
            {
                phis.push(Phi { result, inputs });
            }
        }
        let (mut joined, mut values) = (None, vec![None; phis.len()]);
        // Neighbours in the order share most of their path.
        for Arrival { from, mut state } in arrivals.into_iter().rev() {
            let mut own = Vec::new();
            for phi in &phis {
                let input = phi.inputs.iter().find(|(source, _)| *source == from);
                own.push(input.map(|(_, operand)| self.operand(frame, &mut state, operand)));
            }
            if let Some(others) = joined {
                let condition = self.world.merge(&mut state, others);
                for (value, other) in own.iter_mut().zip(values) {
                    *value = self.choose_if_known(condition, value.take(), other);
                }
            }
            (joined, values) = (Some(state), own);
        }
        let mut state = joined?;
        for (phi, mut value) in phis.iter().zip(values) {
            let has_back_edge = phi.inputs.iter().any(|(source, _)| *source >= label);
            if has_back_edge && let Some(dropped) = value.take() {
                self.world.escape(&dropped);
            }
            frame.values[phi.result] = value;
        }
        self.havoc_varying(frame.id, label, &mut state);
        Some(state)
    }

    /// Makes unknown the cells that a loop is known to change, if this block heads one.
    fn havoc_varying(&mut self, frame: FrameId, header: Label, state: &mut State<'t>) {
        let pointer_bits = u64::from(self.module.pointer_bits(0));
        for (&object, cells) in &mut state.memory {
            let keys = cells.keys().map(|&offset| LoopCell { frame, header, object, offset });
            let varying: Vec<LoopCell> = keys.filter(|key| self.varying.contains(key)).collect();
            for key in varying {
                let cells = Rc::make_mut(cells);
                let Some(Cell { size, value }) = cells.remove(&key.offset) else { continue };
                match value {
                    Value::Bits(term)
                        if size * 8 == pointer_bits && !self.rebased.contains(&key) =>
                    {
                        let value = Value::Bits(self.world.anywhere_in_buffer(term));
                        cells.insert(key.offset, Cell { size, value });
                    }
                    _ => self.world.escape(&value),
                }
            }
        }
    }

    /// Learns what a turn of a loop changed. The next turn does not know those values, so the
    /// addresses among them escape.
    fn close_loop(&mut self, frame: FrameId, header: Label, head: &State<'t>, end: &State<'t>) {
        for (&object, cells) in &head.memory {
            for (&offset, before) in cells.iter() {
                let after = end.cell(object, offset);
                if after == Some(before) {
                    continue;
                }
                let key = LoopCell { frame, header, object, offset };
                self.varying.insert(key);
                if !after.is_some_and(|after| self.world.share_base(&before.value, &after.value)) {
                    self.rebased.insert(key);
                }
            }
        }
        for (&object, cells) in &end.memory {
            for (&offset, after) in cells.iter() {
                if head.cell(object, offset) != Some(after) {
                    self.world.escape(&after.value);
                }
            }
        }
    }

    /// Runs a block up to its terminator. `None` if a call in it never returns.
    fn block(
        &mut self,
        frame: &mut Frame<'m, 't>,
        label: Label,
        mut state: State<'t>,
    ) -> Option<State<'t>> {
        let (_, instructions) = frame.body.blocks[label].instructions.split_last()?;
        self.steps += instructions.len();
        for (index, instruction) in instructions.iter().enumerate() {
            let value = match &instruction.operation {
                Operation::Phi(_) => continue,
                Operation::Call(call) => {
                    let site = CallSite { caller: frame.id, block: label, index };
                    let returned = self.call(frame, state, call, site, instruction.location)?;
                    state = returned.state;
                    returned.result
                }
                operation => self.evaluate(frame, &mut state, operation, instruction.result),
            };
            if let Some(register) = instruction.result {
                frame.values[register] = value;
            }
        }
        Some(state)
    }

    /// The ways out of a block that may be taken.
    fn edges(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        terminator: &Operation<'t>,
    ) -> Vec<Edge> {
        let mut edges = Vec::new();
        match terminator {
            Operation::Jump(target) => edges.push(Edge { target: *target, condition: None }),
            Operation::Branch { condition, then, otherwise } => {
                let condition = self.operand(frame, state, condition);
                let holds = self.world.bits(&condition, Sort::Bool);
                let fails = self.world.pool.not(holds);
                edges.extend(self.edge(*then, holds));
                edges.extend(self.edge(*otherwise, fails));
            }
            Operation::Switch { value, default, cases } => {
                let value = self.term(frame, state, value);
                let mut tests = Vec::new();
                for &(case, target) in cases {
                    let pool = &mut self.world.pool;
                    let case = pool.constant(pool.sort(value), case);
                    let test = pool.eq(value, case);
                    tests.push(test);
                    edges.extend(self.edge(target, test));
                }
                let some_case = self.world.pool.any(tests);
                let no_case = self.world.pool.not(some_case);
                edges.extend(self.edge(*default, no_case));
            }
            _ => {}
        }
        edges
    }

    /// `None` if it is never taken.
    fn edge(&self, target: Label, condition: Term) -> Option<Edge> {
        let pool = &self.world.pool;
        if pool.is(condition, 0) {
            return None;
        }
        Some(Edge { target, condition: (!pool.is(condition, 1)).then_some(condition) })
    }
}
