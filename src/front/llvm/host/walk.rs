//! Runs host code symbolically from one function: its blocks, branches and loops.
//!
//! Blocks are visited once each, in reverse postorder, and paths are merged where they meet. An
//! exception is one more path, from each call of unknown code to the handler around it.
//!
//! # Why it is sound
//!
//! Which cells a loop changes, and which objects escape, is learnt on the way, and may be learnt
//! after it was needed. So the whole walk is repeated, and counts only once it learns nothing.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{CallSite, Running};
use super::evaluate::{scalars, sort_of};
use super::flow::Flow;
use super::loops::{Head, Loop, Loops};
use super::memory::{FrameId, Object, Source, State, Value, World};
use super::order::Footprints;
use super::program::{Program, THIS};
use super::tensors::Parameter;
use super::unknown_code::Getter;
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
    flow: Rc<Flow>,
    /// `None` if it is unknown.
    pub values: Table<Register, Option<Value<'t>>>,
    pub footprints: Footprints,
}

pub(super) struct Walk<'m, 't> {
    pub module: &'m Module<'t>,
    pub program: &'m Program<'m, 't>,
    pub world: World<'t>,
    pub sites: Vec<Site<'t>>,
    /// A call has the same frame in each walk, so that what was learnt of its locals still applies.
    pub frames: FxHashMap<(CallSite, &'t str), FrameId>,
    /// Outermost first.
    pub stack: Vec<Running<'t>>,
    /// How many instructions this walk has run.
    pub steps: usize,
    /// For each running call whose exceptions are followed, the states in which it may throw.
    /// Innermost last.
    pub thrown: Vec<Vec<State<'t>>>,
    /// The latest pointer that a `const` method which was not followed gave for some arguments.
    pub getters: Vec<Getter<'t>>,
    /// The unknowns that were handed to code which may not return for some of their values.
    pub restricted: FxHashSet<Term>,
    /// The conditions under which each call of such code was made.
    pub stops: Vec<Vec<Term>>,
    /// The destinations of the asynchronous copies so far.
    pub in_flight: Vec<Value<'t>>,
    pub tensor_parameters: IndexSet<Parameter>,
    loops: Loops<'t>,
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

/// A way out of a block that is taken.
struct Exit<'t> {
    target: Label,
    state: State<'t>,
}

struct Phi<'m, 't> {
    result: Register,
    inputs: &'m [(Label, Operand<'t>)],
}

impl<'t> Frame<'_, 't> {
    /// What a block that has been run read before it could write anything, and where.
    fn first_reads(&self, label: Label) -> Vec<(Value<'t>, Term)> {
        let value = |register: Option<Register>| self.values[register?].clone();
        let mut found = Vec::new();
        for instruction in &self.body.blocks[label].instructions {
            match &instruction.operation {
                Operation::Load { pointer, .. } => {
                    let read = value(instruction.result).and_then(|it| it.term());
                    found.extend(value(pointer.register()).zip(read));
                }
                Operation::Address { .. } | Operation::Cast { .. } => {}
                _ => break,
            }
        }
        found
    }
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
            thrown: Vec::new(),
            getters: Vec::new(),
            restricted: FxHashSet::default(),
            stops: Vec::new(),
            in_flight: Vec::new(),
            tensor_parameters: IndexSet::new(),
            loops: Loops::default(),
        };
        for walks in 1..=MAX_WALKS {
            let known = walk.facts_learnt();
            walk.run_once(body, program.source_of_arguments(root));
            walk.learn_tensor_parameters();
            if walk.facts_learnt() == known {
                let mut sites = std::mem::take(&mut walk.sites);
                tracing::debug!(root.name, walks, walk.steps, launches = sites.len(), "host code");
                for site in &mut sites {
                    let deciding = walk.deciding_stops(site);
                    site.restricted.extend(deciding);
                }
                walk.world.find_unfilled();
                walk.world.explain_options(&mut sites);
                walk.world.explain_logarithms(&mut sites);
                walk.world.explain_counters(&mut sites);
                walk.world.judge_guesses(&mut sites);
                walk.world.explain_progressions(&mut sites);
                return Some(Walked { world: walk.world, sites, steps: walk.steps });
            }
            deadline.check().ok()?;
        }
        None
    }

    /// These sets only grow.
    fn facts_learnt(&self) -> usize {
        self.world.escaped.len() + self.loops.facts_learnt() + self.tensor_parameters.len()
    }

    fn run_once(&mut self, root: &'m Body<'t>, source: Source) {
        self.world = std::mem::take(&mut self.world).restart();
        self.sites.clear();
        self.getters.clear();
        self.restricted.clear();
        self.stops.clear();
        self.in_flight.clear();
        self.steps = 0;
        let mut arguments = Vec::new();
        for parameter in &root.parameters {
            let name = root.registers[parameter.register];
            let argument = self.world.unknown(sort_of(&parameter.ty), name, source);
            if name == THIS {
                // Its class may keep its fields from having every value.
                self.world.overwritten.insert(argument);
            }
            self.world.parameters.push(argument);
            arguments.push(Value::Bits(argument));
        }
        let mut state = State::default();
        self.name_tensors(&mut state);
        if self.stack[0].function == "main" {
            for &variable in &self.program.null_at_start {
                let Some(global) = self.module.global(variable) else { continue };
                let cells =
                    self.zeros(scalars(&global.ty).into_iter().filter(|(_, ty)| ty.is_pointer()));
                state.memory.insert(Object::Global(variable), Rc::new(cells));
            }
        }
        let returned = self.function(ROOT_FRAME, root, arguments, state);
        let Some(Returned { state, result }) = returned else { return };
        if let Some(result) = result {
            self.world.escape(&result);
        }
        if self.stack[0].function != "main" {
            self.world.note_left_behind(&state);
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
        let flow = self.program.flow(body)?;
        let mut frame = Frame {
            id,
            body,
            flow: flow.clone(),
            values: body.registers.map(|_| None),
            footprints: Footprints::default(),
        };
        for (parameter, value) in body.parameters.iter().zip(arguments) {
            frame.values[parameter.register] = Some(value);
        }
        self.loops.expect_changes(id, body);
        let mut arrivals: Table<Label, Vec<Arrival>> = body.blocks.map(|_| Vec::new());
        let mut heads: Table<Label, Option<Head>> = body.blocks.map(|_| None);
        let mut returns = Vec::new();
        let entry = Label::new(0);
        arrivals[entry].push(Arrival { from: entry, state });
        for &label in &flow.order {
            let ways_in = std::mem::take(&mut arrivals[label]);
            let Some(mut state) = self.enter(&mut frame, label, ways_in) else { continue };
            if let Some(after) = self.run_filler(&frame, label, &mut state) {
                arrivals[after].push(Arrival { from: label, state });
                continue;
            }
            if flow.headers.contains(&label) {
                let at = Loop { frame: id, header: label };
                heads[label] = Some(self.loops.open(&mut self.world, at, &mut state));
            }
            let Some(last) = body.blocks[label].instructions.last() else { continue };
            let mut exits = Vec::new();
            if let Some(mut state) = self.block(&mut frame, label, state, &mut exits) {
                match &last.operation {
                    Operation::Return(result) => {
                        let result = result.as_ref().map(|it| self.operand(&frame, &mut state, it));
                        returns.push(Returned { state, result });
                    }
                    Operation::Unknown(text) if text.starts_with("resume") => {
                        if let Some(thrown) = self.thrown.last_mut() {
                            thrown.push(state);
                        }
                    }
                    other => {
                        for Edge { target, condition } in self.edges(&frame, &mut state, other) {
                            let mut state = state.clone();
                            state.path.extend(condition);
                            exits.push(Exit { target, state });
                        }
                    }
                }
            }
            for Exit { target, mut state } in exits {
                if let Some(head) = &heads[target] {
                    self.escape_phi_inputs(&frame, &mut state, label, target);
                    self.loops.close(&mut self.world, head, &frame.first_reads(target), &state);
                } else {
                    arrivals[target].push(Arrival { from: label, state });
                }
            }
        }
        let own = Object::Local(id, Register::new(0))..Object::Local(id + 1, Register::new(0));
        let thrown = self.thrown.last_mut().into_iter().flatten();
        for state in returns.iter_mut().map(|it| &mut it.state).chain(thrown) {
            state.memory.extract_if(own.clone(), |_, _| true).for_each(drop);
        }
        returns.into_iter().reduce(|a, b| self.merge_returns(a, b))
    }

    /// Whether an exception from this function's calls can lead to a launch. If not, it only runs
    /// destructors on its way out of the root.
    fn follows_exceptions(&self, frame: &Frame<'m, 't>, state: &State<'t>) -> bool {
        let holds_function = || {
            state.cells().any(|cell| matches!(cell.value, Value::Function(_) | Value::Either(_)))
        };
        frame.flow.handlers_matter || !self.thrown.is_empty() || holds_function()
    }

    /// The head of a loop does not know what its phis get from a turn.
    fn escape_phi_inputs(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        latch: Label,
        header: Label,
    ) {
        for instruction in &frame.body.blocks[header].instructions {
            let Operation::Phi(inputs) = &instruction.operation else { continue };
            for (_, input) in inputs.iter().filter(|(source, _)| *source == latch) {
                let value = self.operand(frame, state, input);
                self.world.escape(&value);
            }
        }
    }

    pub fn merge_returns(&mut self, mut first: Returned<'t>, second: Returned<'t>) -> Returned<'t> {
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
        if let (Some(then), Some(otherwise)) = (&then, &otherwise) {
            return Some(self.world.choose(condition, then, otherwise));
        }
        for dropped in then.iter().chain(&otherwise) {
            self.world.escape(dropped);
        }
        None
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
        let state = joined?;
        for (phi, mut value) in phis.iter().zip(values) {
            if frame.flow.headers.contains(&label)
                && let Some(dropped) = value.take()
            {
                self.world.escape(&dropped);
            }
            frame.values[phi.result] = value;
        }
        Some(state)
    }

    /// Runs a block up to its terminator. `None` if a call in it never returns. The ways to its
    /// handler are added to `exits`.
    fn block(
        &mut self,
        frame: &mut Frame<'m, 't>,
        label: Label,
        mut state: State<'t>,
        exits: &mut Vec<Exit<'t>>,
    ) -> Option<State<'t>> {
        let (_, instructions) = frame.body.blocks[label].instructions.split_last()?;
        self.steps += instructions.len();
        for (index, instruction) in instructions.iter().enumerate() {
            self.allow_any_order(frame, &mut state, &instruction.operation);
            let logged = self.world.accesses.len();
            let value = match &instruction.operation {
                Operation::Phi(_) => instruction.result.and_then(|it| frame.values[it].take()),
                Operation::Call(call) => {
                    let site = CallSite { caller: frame.id, block: label, index };
                    let handler = call.unwind.filter(|_| self.follows_exceptions(frame, &state));
                    self.thrown.extend(handler.map(|_| Vec::new()));
                    let returned = self.call(frame, state, call, site, instruction.location);
                    if let Some(target) = handler {
                        let thrown = self.thrown.pop().into_iter().flatten();
                        exits.extend(thrown.map(|state| Exit { target, state }));
                    }
                    let returned = returned?;
                    state = returned.state;
                    returned.result
                }
                operation => self.evaluate(frame, &mut state, operation, instruction.result),
            };
            if let Some(register) = instruction.result {
                frame.values[register] = value;
            }
            frame.note_footprint(instruction, logged..self.world.accesses.len());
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
