//! Walks a function's blocks in reverse postorder, and inlines every call.
//!
//! Each edge takes a path to its target, where it waits until the target's turn comes. All the
//! forward edges into a block have been taken by then, so its paths can be joined. An edge to the
//! head of a loop is a back edge, which [`Loops`] checks.
//!
//! Recursion and irreducible flow are unsupported.

mod calls;
mod instructions;
mod outline;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use outline::Outline;
use rustc_hash::FxHashMap;

use super::bulk;
use super::contracts::{Annotated, Contracts};
use super::evaluate::{Evaluator, Registers};
use super::loops::{Head, LoopId, Loops};
use super::memories::{Context, Origin};
use super::merge::join;
use super::stop::{Step, malformed, unsupported};
use super::thread::{Path, Thread};
use super::value::{MemoryId, Pointer, Target, Value, of_pointer};
use crate::base::deadline::Deadline;
use crate::front::llvm::names::readable;
use crate::front::llvm::parse::{
    Body, Function, Label, Module, Operand, Operation, Passing, Register,
};
use crate::front::llvm::{Language, intrinsics};
use crate::ir::{Check, Exit, Id, Table, Term};

pub(super) struct Inliner<'w, 'm, 't> {
    thread: &'w mut Thread<'m, 't>,
    callees: &'w mut Callees<'m, 't>,
    loops: &'w mut Loops,
    contracts: Contracts,
    /// The functions that are being inlined.
    stack: Vec<&'m str>,
    /// How many instructions it has run.
    instructions: usize,
    language: Language,
    deadline: &'m Deadline,
}

impl<'m, 't> AsMut<Thread<'m, 't>> for Inliner<'_, 'm, 't> {
    fn as_mut(&mut self) -> &mut Thread<'m, 't> {
        self.thread
    }
}

/// The functions that a kernel calls. It outlives a walk, so that each call keeps its context.
pub(super) struct Callees<'m, 't> {
    module: &'m Module<'t>,
    outlines: FxHashMap<&'m str, Rc<Outline<'m>>>,
    contexts: IndexSet<Activation<'m>>,
}

/// What a [`Context`] stands for.
#[derive(PartialEq, Eq, Hash)]
enum Activation<'m> {
    /// The host, which holds the structures that it passes by value.
    Host,
    /// The kernel, or an axiom.
    Root(&'m str),
    Call {
        caller: Context,
        at: Position,
        callee: &'m str,
    },
}

/// The place of an instruction in its function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    block: Label,
    index: usize,
}

/// One inlined copy of a function.
struct Frame<'m> {
    context: Context,
    symbol: &'m str,
    /// It holds the kernel's own code.
    is_kernel: bool,
    outline: Rc<Outline<'m>>,
    registers: Registers,
    /// What dies when it returns.
    slots: Vec<MemoryId>,
    position: Position,
    /// The current instruction is in a loop, of this function or a caller.
    is_in_loop: bool,
}

/// The paths that have left a block of the current function.
struct Edges {
    waiting: Table<Label, Vec<Path>>,
    heads: FxHashMap<Label, Head>,
    returned: Vec<Path>,
}

impl<'m, 't> Callees<'m, 't> {
    pub fn new(module: &'m Module<'t>) -> Self {
        Callees { module, outlines: FxHashMap::default(), contexts: IndexSet::new() }
    }

    /// A function's code, if it can be inlined.
    pub fn body(&mut self, function: &'m Function<'t>) -> Step<&'m Body<'m>> {
        Ok(self.outline(function)?.body)
    }

    pub fn host_context(&mut self) -> Context {
        self.context(Activation::Host)
    }

    fn context(&mut self, activation: Activation<'m>) -> Context {
        let (position, _) = self.contexts.insert_full(activation);
        Context::new(position)
    }

    fn outline(&mut self, function: &'m Function<'t>) -> Step<Rc<Outline<'m>>> {
        if let Some(known) = self.outlines.get(function.name) {
            return Ok(known.clone());
        }
        let name = || readable(function.name);
        if function.is_replaceable() {
            return unsupported(format!("the weak function `{}`", name()));
        }
        let Some(body) = self.module.body(function) else {
            return unsupported(format!("the code of `{}`", name()));
        };
        let Some(outline) = Outline::new(body).map(Rc::new) else {
            return unsupported(format!("the jump into the middle of a loop in `{}`", name()));
        };
        self.outlines.insert(function.name, outline.clone());
        Ok(outline)
    }
}

impl<'w, 'm, 't> Inliner<'w, 'm, 't> {
    pub fn new(
        thread: &'w mut Thread<'m, 't>,
        callees: &'w mut Callees<'m, 't>,
        loops: &'w mut Loops,
        language: Language,
        deadline: &'m Deadline,
    ) -> Self {
        let (contracts, stack) = (Contracts::default(), Vec::new());
        Inliner { thread, callees, loops, contracts, stack, instructions: 0, language, deadline }
    }

    /// Runs a function that nothing calls, on the current path.
    pub fn run(&mut self, function: &'m Function<'t>, arguments: Vec<Value>) -> Step<Value> {
        self.inline(None, function, arguments)
    }

    fn inline(
        &mut self,
        caller: Option<&Frame<'m>>,
        function: &'m Function<'t>,
        arguments: Vec<Value>,
    ) -> Step<Value> {
        let symbol = function.name;
        if self.stack.contains(&symbol) {
            return unsupported(format!("the recursion of `{}`", readable(symbol)));
        }
        let outline = self.callees.outline(function)?;
        if arguments.len() != outline.body.parameters.len() {
            let name = readable(symbol);
            return unsupported(format!("a call of `{name}` with other arguments than it has"));
        }
        let mut frame = self.new_frame(caller, symbol, outline);
        self.pass_arguments(&mut frame, arguments)?;

        let locations = &mut self.thread.ir.locations;
        let call_site =
            if frame.is_kernel { locations.enter_kernel() } else { locations.enter_function() };
        self.contracts.enter(Annotated {
            context: frame.context,
            is_kernel: frame.is_kernel,
            is_in_specification: self.thread.ir.is_ghost,
            is_only_contract: intrinsics::is_only_contract(symbol),
            has_split_wide_invariant: frame.outline.has_split_wide_invariant,
            has_conditional_postcondition: frame.outline.has_conditional_postcondition,
        });
        self.stack.push(symbol);
        let result = stacker::maybe_grow(1 << 18, 1 << 22, || self.walk(&mut frame));
        self.stack.pop();
        self.contracts.leave();
        self.thread.ir.locations.return_to(call_site);
        result
    }

    fn new_frame(
        &mut self,
        caller: Option<&Frame<'m>>,
        symbol: &'m str,
        outline: Rc<Outline<'m>>,
    ) -> Frame<'m> {
        let activation = match caller {
            None => Activation::Root(symbol),
            Some(frame) => {
                Activation::Call { caller: frame.context, at: frame.position, callee: symbol }
            }
        };
        Frame {
            context: self.callees.context(activation),
            symbol,
            is_kernel: caller.is_none_or(|caller| {
                caller.is_kernel && intrinsics::holds_code_of(symbol, caller.symbol)
            }),
            registers: outline.body.registers.map(|_| None),
            outline,
            slots: Vec::new(),
            position: Position { block: Body::entry(), index: 0 },
            is_in_loop: caller.is_some_and(|caller| caller.is_in_loop),
        }
    }

    /// A `byval` parameter gets a copy of what its argument points to.
    fn pass_arguments(&mut self, frame: &mut Frame<'m>, arguments: Vec<Value>) -> Step<()> {
        let body = frame.outline.body;
        for (parameter, mut argument) in body.parameters.iter().zip(arguments) {
            if let Passing::Copy(ty) = &parameter.passing {
                let copy = self.allocate(frame, parameter.register, ty.size());
                let thread = &mut *self.thread;
                let original = thread.points_to.single_pointer(&mut thread.ir, &argument)?;
                let size = thread.ir.terms.int(ty.size());
                bulk::copy(thread, &copy, &original, size)?;
                argument = of_pointer(copy);
            }
            frame.registers[parameter.register] = Some(argument);
        }
        Ok(())
    }

    fn allocate(&mut self, frame: &mut Frame, register: Register, size: u64) -> Pointer {
        let slot = self.thread.points_to.memories.allocate(frame.context, register, size);
        frame.slots.push(slot);
        Pointer::to(&mut self.thread.ir, Target::Memory(slot))
    }

    /// The slot whose address is in a register, if it is that of one.
    fn slot(&self, frame: &Frame, register: Register) -> Option<MemoryId> {
        self.thread.memories().find(Origin::Slot(frame.context, register))
    }

    fn evaluator<'a>(&'a mut self, frame: &'a Frame) -> Evaluator<'a, 'm, 't> {
        let Thread { ir, points_to, .. } = self.thread;
        Evaluator { ir, points_to, registers: &frame.registers }
    }

    fn walk(&mut self, frame: &mut Frame<'m>) -> Step<Value> {
        let outline = frame.outline.clone();
        let waiting = outline.body.blocks.map(|_| Vec::new());
        let mut edges = Edges { waiting, heads: FxHashMap::default(), returned: Vec::new() };
        edges.waiting[Body::entry()].push(self.thread.take_path());
        let is_called_in_loop = frame.is_in_loop;
        for &block in &outline.order {
            let instructions = &outline.body.blocks[block].instructions;
            self.thread.ir.locations.current = instructions.iter().find_map(|it| it.location);
            join(self.thread, std::mem::take(&mut edges.waiting[block]));
            frame.is_in_loop = is_called_in_loop || outline.is_in_loop[block];
            if let Some(stored) = outline.loops.get(&block)
                && self.thread.ir.is_reachable()
            {
                let assigned: Vec<_> =
                    stored.iter().filter_map(|&it| self.slot(frame, it)).collect();
                let id = LoopId { context: frame.context, head: block };
                edges.heads.insert(block, self.loops.enter(self.thread, id, &assigned));
                self.check_wide_invariants(frame)?;
            }
            for (index, instruction) in instructions.iter().enumerate() {
                if !self.thread.ir.is_reachable() {
                    break;
                }
                frame.position = Position { block, index };
                if index + 1 < instructions.len() {
                    self.step(frame, instruction)?;
                } else {
                    self.thread.ir.locations.advance(instruction.location);
                    let result = self.leave(frame, &instruction.operation, &mut edges);
                    self.thread.ir.tolerate(result)?;
                }
            }
            // A path that is still here has just met a failure or something unsupported.
            self.thread.end_path(Exit::Block);
        }
        join(self.thread, edges.returned);
        Ok(self.thread.receive(Origin::Result))
    }

    /// Runs the code of the function's wide invariants, at the head of one of its loops.
    fn check_wide_invariants(&mut self, frame: &mut Frame<'m>) -> Step<()> {
        let location = self.thread.ir.locations.current;
        for code in frame.outline.wide_invariants.clone() {
            self.contracts.expect_wide_invariant();
            for instruction in code {
                self.step(frame, instruction)?;
            }
        }
        self.thread.ir.locations.current = location;
        Ok(())
    }

    /// Runs a terminator.
    fn leave(
        &mut self,
        frame: &Frame<'m>,
        operation: &Operation<'m>,
        edges: &mut Edges,
    ) -> Step<()> {
        // Each is the condition for going to a block, if none before it holds.
        let mut cases = IndexMap::new();
        let otherwise = match operation {
            Operation::Jump(target) => *target,
            Operation::Branch { condition, then, otherwise } => {
                let condition = self.evaluator(frame).term(condition)?;
                cases.insert(*then, self.thread.ir.truth(condition));
                *otherwise
            }
            Operation::Switch { value, default, cases: values } => {
                let value = self.evaluator(frame).term(value)?;
                let ir = &mut self.thread.ir;
                for &(case, target) in values {
                    let matches = ir.equals(value, case);
                    let earlier = cases.get(&target).copied();
                    cases.insert(target, earlier.map_or(matches, |it| ir.terms.or(it, matches)));
                }
                *default
            }
            Operation::Return(result) => {
                edges.returned.push(self.return_from(frame, result.as_ref())?);
                return Ok(());
            }
            Operation::Unreachable => {
                self.thread.ir.fail(Check::Contract, "code that is marked unreachable is reached");
                return Ok(());
            }
            // If the reader did not know it, this says so.
            other => return self.evaluator(frame).evaluate(other).and(Err(malformed())),
        };
        let always = self.thread.ir.terms.bool(true);
        for (target, condition) in cases {
            self.take_edge(frame, condition, target, edges)?;
        }
        self.take_edge(frame, always, otherwise, edges)
    }

    fn return_from(&mut self, frame: &Frame<'m>, result: Option<&Operand<'m>>) -> Step<Path> {
        let value = match result {
            Some(result) => self.evaluator(frame).operand(result)?,
            None => Value::new(),
        };
        let value = self.contracts.on_return(self.thread, value)?;
        for &slot in &frame.slots {
            self.thread.slots.forget(slot);
        }
        self.thread.send(Origin::Result, value);
        Ok(self.thread.take_path())
    }

    /// Sends the threads for which a condition holds to a block. The rest stay on the current path.
    fn take_edge(
        &mut self,
        frame: &Frame<'m>,
        condition: Term,
        target: Label,
        edges: &mut Edges,
    ) -> Step<()> {
        let Some(arm) = self.thread.fork(condition) else { return Ok(()) };
        let rest = self.thread.switch_path(arm);
        let sent = self.send_phis(frame, target);
        self.thread.ir.tolerate(sent)?;
        match edges.heads.get(&target) {
            Some(head) => self.loops.repeat(self.thread, head),
            None => edges.waiting[target].push(self.thread.take_path()),
        }
        self.thread.switch_path(rest);
        Ok(())
    }

    /// Evaluates the phi nodes of a block, for the edge from the current one.
    fn send_phis(&mut self, frame: &Frame<'m>, target: Label) -> Step<()> {
        for instruction in &frame.outline.body.blocks[target].instructions {
            let Operation::Phi(incoming) = &instruction.operation else { break };
            let Some(register) = instruction.result else { break };
            let own = incoming.iter().find(|(from, _)| *from == frame.position.block);
            let (_, operand) = own.ok_or_else(malformed)?;
            let value = self.evaluator(frame).operand(operand)?;
            self.thread.send(Origin::Phi(frame.context, register), value);
        }
        Ok(())
    }
}
