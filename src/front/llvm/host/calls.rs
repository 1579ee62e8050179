//! The calls in host code: launches, gaps, functions that are followed, and unknown code.
//!
//! The limits here only trade precision for time. A call that is not followed is unknown code: its
//! arguments escape, and so does the callee, which makes a root of it if it may launch.

use super::Site;
use super::memory::{Cells, FrameId, Object, State, Value};
use super::program::{LAUNCH, stub_kernel};
use super::walk::{Frame, Returned, Walk};
use crate::front::llvm::gaps::GAP;
use crate::front::llvm::parse::{self as llvm, Body, Call, Label, Location, NodeId, Passing};
use crate::ir::{Sort, Term};

/// Past this many instructions in one walk, no more calls are followed.
const MAX_STEPS: usize = 400_000;
const MAX_DEPTH: usize = 24;

/// A function that launches nothing is followed only if it is this short, and this near to one that
/// does.
const MAX_HELPER_INSTRUCTIONS: usize = 200;
const MAX_HELPER_DEPTH: usize = 4;

const MAX_ARGUMENTS: u64 = 1024;

/// What the prelude's runtime functions call. It writes through its arguments, and keeps none.
const RUNTIME: &str = "__racefree_runtime";

/// A call instruction in one frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallSite {
    pub caller: FrameId,
    pub block: Label,
    pub index: usize,
}

pub(super) struct Running<'t> {
    pub function: &'t str,
    pub called_at: Option<NodeId>,
}

/// A call that has a meaning of its own.
enum BuiltIn<'a, 't> {
    Launch(LaunchCall<'a, 't>),
    Gap {
        number: Option<u64>,
    },
    /// Unknown writes through these pointers.
    Overwrite(&'a [Value<'t>]),
    Copy {
        to: &'a Value<'t>,
        from: &'a Value<'t>,
        size: u64,
    },
    NoEffect,
}

struct LaunchCall<'a, 't> {
    stub: &'a Value<'t>,
    /// It points to a `dim3`, as `block` does.
    grid: &'a Value<'t>,
    block: &'a Value<'t>,
    /// It points to an array of pointers, one to each argument.
    arguments: &'a Value<'t>,
}

impl<'m, 't> Walk<'m, 't> {
    /// `None` if the call never returns.
    pub fn call(
        &mut self,
        frame: &Frame<'m, 't>,
        mut state: State<'t>,
        call: &Call<'t>,
        site: CallSite,
        location: Option<NodeId>,
    ) -> Option<Returned<'t>> {
        let callee = match call.callee {
            llvm::Value::Register(register) => frame.values[register].clone(),
            ref constant => constant.global().map(|name| self.global(&mut state, name)),
        };
        let arguments: Vec<Value> =
            call.arguments.iter().map(|it| self.operand(frame, &mut state, it)).collect();
        if let Some(Value::Function(function)) = callee {
            if let Some(built_in) = self.built_in(function, &arguments) {
                self.run_built_in(frame, &mut state, built_in);
                return Some(Returned { state, result: Some(self.unknown(&call.result)) });
            }
            if let Some(body) = self.body_to_follow(function, &arguments) {
                self.stack.push(Running { function, called_at: location });
                let returned = self.follow(site, body, arguments, state);
                self.stack.pop();
                return returned;
            }
        }
        for value in callee.iter().chain(&arguments) {
            self.world.escape(value);
        }
        self.world.forget_exposed(&mut state);
        Some(Returned { state, result: Some(self.unknown(&call.result)) })
    }

    fn body_to_follow(&self, function: &'t str, arguments: &[Value]) -> Option<&'m Body<'t>> {
        let program = self.program;
        let is_recursive = self.stack.iter().any(|running| running.function == function);
        if is_recursive || self.stack.len() > MAX_DEPTH || self.steps > MAX_STEPS {
            return None;
        }
        let body = program.walkable(self.module.function(function)?)?;
        if body.parameters.len() != arguments.len() {
            return None;
        }
        let is_launcher = |it: &Value| matches!(it, Value::Function(it) if program.may_launch(it));
        if program.may_launch(function) || arguments.iter().any(is_launcher) {
            return Some(body);
        }
        let helpers = self.stack.iter().rev().take_while(|it| !program.may_launch(it.function));
        let length: usize = body.blocks.iter().map(|(_, block)| block.instructions.len()).sum();
        (helpers.count() < MAX_HELPER_DEPTH && length <= MAX_HELPER_INSTRUCTIONS).then_some(body)
    }

    fn follow(
        &mut self,
        site: CallSite,
        body: &'m Body<'t>,
        mut arguments: Vec<Value<'t>>,
        mut state: State<'t>,
    ) -> Option<Returned<'t>> {
        let unused = self.frames.len() + 1;
        let id = *self.frames.entry(site).or_insert(unused);
        for (parameter, argument) in body.parameters.iter().zip(&mut arguments) {
            if let Passing::Copy(ty) = &parameter.passing {
                let cells = self.world.read_cells(&state, argument, ty.size());
                *argument = Object::Local(id, parameter.register).at(0);
                self.world.write_cells(&mut state, argument, ty.size(), cells);
            }
        }
        stacker::maybe_grow(1 << 17, 1 << 22, || self.function(id, body, arguments, state))
    }

    fn constant(&self, value: &Value) -> Option<u64> {
        let &Value::Bits(term) = value else { return None };
        self.world.pool.value(term)?.try_into().ok()
    }

    /// The prelude's functions and LLVM's intrinsics, whose names go on with their types.
    fn built_in<'a>(&self, name: &str, arguments: &'a [Value<'t>]) -> Option<BuiltIn<'a, 't>> {
        let is_one_of = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
        Some(match (name, arguments) {
            (LAUNCH, [stub, grid, block, arguments]) => {
                BuiltIn::Launch(LaunchCall { stub, grid, block, arguments })
            }
            (GAP, [number]) => BuiltIn::Gap { number: self.constant(number) },
            (RUNTIME, _) => BuiltIn::Overwrite(arguments),
            (_, [to, from, size, _]) if is_one_of(&["llvm.memcpy", "llvm.memmove"]) => {
                BuiltIn::Copy { to, from, size: self.constant(size)? }
            }
            (_, [_, ..]) if is_one_of(&["llvm.memset"]) => BuiltIn::Overwrite(&arguments[..1]),
            _ if is_one_of(&["llvm.lifetime", "llvm.dbg", "llvm.stack"]) => BuiltIn::NoEffect,
            _ => return None,
        })
    }

    fn run_built_in(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        call: BuiltIn<'_, 't>,
    ) {
        match call {
            BuiltIn::Launch(call) => self.launch(state, call),
            BuiltIn::Gap { number } => self.gap(frame, state, number),
            BuiltIn::Overwrite(pointers) => {
                for pointer in pointers {
                    self.world.forget_target(state, pointer);
                }
            }
            BuiltIn::Copy { to, from, size } => {
                let cells = self.world.read_cells(state, from, size);
                self.world.write_cells(state, to, size, cells);
            }
            BuiltIn::NoEffect => {}
        }
    }

    /// Lost code is unknown code that can also change the local variables that it named.
    fn gap(&mut self, frame: &Frame<'m, 't>, state: &mut State<'t>, number: Option<u64>) {
        let gap = number.and_then(|it| self.program.gaps.by_number.get(&(it as usize)));
        for (register, value) in frame.values.iter() {
            if let Some(Value::Address { object: Object::Local(_, slot), .. }) = value
                && *slot == register
                && gap.is_none_or(|gap| gap.may_name(frame.body.registers[register]))
            {
                self.world.forget(state, Object::Local(frame.id, register));
            }
        }
        self.world.forget_exposed(state);
    }

    fn launch(&mut self, state: &mut State<'t>, call: LaunchCall<'_, 't>) {
        let kernel = match call.stub {
            Value::Function(stub) => stub_kernel(stub),
            _ => None,
        };
        let Some(kernel) = kernel else { return self.world.escape(call.stub) };
        let group_size = self.dim3(state, call.block);
        let num_groups = self.dim3(state, call.grid);
        let mut arguments = Vec::new();
        for (offset, pointer) in self.world.read_cells(state, call.arguments, MAX_ARGUMENTS * 8) {
            // An argument whose pointer is unknown has no known cells.
            arguments.resize((offset / pointer.size) as usize, Cells::new());
            arguments.push(self.world.read_cells(state, &pointer.value, u64::MAX));
        }
        // The kernel may write to whatever it is given.
        for cells in &arguments {
            self.world.escape_cells(cells);
        }
        self.world.forget_exposed(state);
        let calls = self.calls_up_to_stub();
        for case in self.world.sharing(&arguments, self.module.pointer_bits(0)) {
            self.sites.push(Site {
                kernel: kernel.clone(),
                calls: calls.clone(),
                path: [&state.path[..], &case.conditions].concat(),
                group_size,
                num_groups,
                arguments: arguments.clone(),
                sharing: case.sharing,
            });
        }
    }

    fn dim3(&mut self, state: &mut State<'t>, pointer: &Value<'t>) -> [Term; 3] {
        let whole = self.world.load(state, pointer, 12, "size");
        let whole = self.world.bits(&whole, Sort::Bv(96));
        [0, 32, 64].map(|low| self.world.pool.extract(whole, low, 32))
    }

    /// The positions of the running calls, innermost first. Those inside a stub are clang's own.
    fn calls_up_to_stub(&self) -> Vec<Location> {
        let mut calls = Vec::new();
        for running in &self.stack {
            calls.extend(running.called_at.and_then(|id| self.module.location(id)));
            if stub_kernel(running.function).is_some() {
                break;
            }
        }
        calls.reverse();
        calls
    }
}
