//! Walks a function: its blocks in order, each instruction, and the calls, which are inlined.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::builtins::Invocation;
use super::clauses::Postcondition;
use super::emit::{Lowering, Site, Step, Stop, malformed, unsupported};
use super::facts::{Context, MemoryId, Origin};
use super::flow::{Header, Path};
use super::outline::Outline;
use super::value::{Pointer, Scalar, Target, Value, count_leaves, leaves, of_pointer, sort_of};
use crate::base::limits::MAX_STATEMENTS;
use crate::front::llvm::parse::{
    self as llvm, Function, Instruction, Label, NodeId, Operand, Operation, Passing, Register, Type,
};
use crate::ir::{Action, Call, Check, Exit, Id, Table, Term};

/// Unoptimised code has about this many instructions for each statement of the source.
const INSTRUCTIONS_PER_STATEMENT: usize = 10;

/// One inlined copy of a function.
pub(super) struct Frame<'m> {
    pub context: Context,
    pub name: &'m str,
    /// The call, where the user sees code that is not theirs.
    pub site: Site,
    pub callers: Option<Arc<Call>>,
    /// It is the kernel itself.
    pub outermost: bool,
    /// The current instruction is in a loop, of this function or a caller.
    pub in_loop: bool,
    pub postconditions: Vec<Postcondition>,
    pub outline: Option<Rc<Outline<'m>>>,
    registers: Table<Register, Option<Value>>,
    /// What dies when it returns.
    slots: Vec<MemoryId>,
    position: (Label, usize),
}

impl Frame<'_> {
    /// What calls the kernel.
    pub fn outermost(site: Site) -> Self {
        Frame {
            context: Context::new(0),
            name: "",
            site,
            callers: None,
            outermost: true,
            in_loop: false,
            postconditions: Vec::new(),
            outline: None,
            registers: Table::default(),
            slots: Vec::new(),
            position: (Label::new(0), 0),
        }
    }
}

/// The paths that have left a block of the current function.
struct Edges {
    waiting: Table<Label, Vec<Path>>,
    headers: FxHashMap<Label, Header>,
    returned: Vec<Path>,
}

impl<'m, 't> Lowering<'m, 't> {
    pub fn outline(&mut self, function: &'m Function<'t>) -> Step<Rc<Outline<'m>>> {
        if let Some(known) = self.facts.outlines.get(function.name) {
            return Ok(known.clone());
        }
        let name = || readable(function.name);
        let Some(body) = self.module.body(function) else {
            return unsupported(format!("the code of `{}`", name()));
        };
        let Some(outline) = Outline::new(body).map(Rc::new) else {
            return unsupported(format!("the jump into the middle of a loop in `{}`", name()));
        };
        self.facts.outlines.insert(function.name, outline.clone());
        Ok(outline)
    }

    /// Inlines a function. Its `byval` parameters get copies of what the arguments point to.
    pub fn inline(&mut self, function: &'m Function<'t>, arguments: Vec<Value>) -> Step<Value> {
        if self.stack.contains(&function.name) {
            return unsupported(format!("the recursion of `{}`", readable(function.name)));
        }
        let outline = self.outline(function)?;
        if arguments.len() != outline.body.parameters.len() {
            return unsupported(format!(
                "a call of `{}` with other arguments than it has",
                readable(function.name)
            ));
        }
        let caller = self.stack.last().map(|_| self.frame.context);
        // From clang 21 on, an OpenCL kernel only calls a function that holds its code.
        let outermost = caller.is_none()
            || (self.frame.outermost
                && function.name.strip_prefix("__clang_ocl_kern_imp_") == Some(self.frame.name));
        let site = self.site();
        let call = Call { span: site.span, callers: site.callers.clone() };
        let mut frame = Frame {
            context: self.facts.context(caller, self.frame.position, function.name),
            name: function.name,
            callers: (!outermost).then(|| Arc::new(call)),
            outermost,
            in_loop: self.frame.in_loop,
            outline: Some(outline.clone()),
            registers: outline.body.registers.map(|_| None),
            ..Frame::outermost(site)
        };
        for (parameter, mut argument) in outline.body.parameters.iter().zip(arguments) {
            if let Passing::Copy(ty) = &parameter.passing {
                let copy = self.allocate(frame.context, parameter.register, ty.size());
                let (from, size) = (self.single_pointer(&argument)?, self.terms.int(ty.size()));
                self.copy(&copy, &from, size)?;
                frame.slots.extend(copy.memory());
                argument = of_pointer(copy);
            }
            frame.registers[parameter.register] = Some(argument);
        }
        let (caller, location) = (std::mem::replace(&mut self.frame, frame), self.location);
        self.stack.push(function.name);
        let result = stacker::maybe_grow(1 << 18, 1 << 22, || self.walk(&outline));
        self.stack.pop();
        (self.frame, self.location) = (caller, location);
        result
    }

    pub fn allocate(&mut self, context: Context, register: Register, size: u64) -> Pointer {
        let memory = self.facts.memory(Origin::Slot(context, register));
        self.facts.memories[memory].length = Some(size);
        self.pointer_to(Target::Memory(memory))
    }

    fn walk(&mut self, outline: &Outline<'m>) -> Step<Value> {
        let waiting = outline.body.blocks.map(|_| Vec::new());
        let mut edges = Edges { waiting, headers: FxHashMap::default(), returned: Vec::new() };
        edges.waiting[Label::new(0)].push(self.take_path());
        let called_in_loop = self.frame.in_loop;
        for &label in &outline.order {
            let instructions = &outline.body.blocks[label].instructions;
            self.location = instructions.iter().find_map(|instruction| instruction.location);
            self.join(std::mem::take(&mut edges.waiting[label]));
            self.frame.in_loop = called_in_loop || outline.in_loop[label];
            if let Some(stored) = outline.loops.get(&label).filter(|_| self.path.live) {
                let context = self.frame.context;
                let assigned: Vec<_> = stored
                    .iter()
                    .filter_map(|&r| self.facts.find(Origin::Slot(context, r)))
                    .collect();
                edges
                    .headers
                    .insert(label, self.enter_loop((context, label), assigned.into_iter()));
                self.check_wide_invariants(&outline.wide_invariants)?;
            }
            for (index, instruction) in instructions.iter().enumerate() {
                if !self.path.live {
                    break;
                }
                self.frame.position = (label, index);
                if index + 1 < instructions.len() {
                    self.step(instruction)?;
                } else {
                    self.location = instruction.location.or(self.location);
                    let result = self.leave(&instruction.operation, outline, &mut edges);
                    self.tolerate(result)?;
                }
            }
            self.end_path(Exit::Block);
        }
        self.join(edges.returned);
        Ok(self.receive(Origin::Result))
    }

    /// Runs a terminator.
    fn leave(
        &mut self,
        operation: &Operation<'m>,
        outline: &Outline<'m>,
        edges: &mut Edges,
    ) -> Step<()> {
        let (conditions, last) = match operation {
            Operation::Jump(target) => (Vec::new(), *target),
            Operation::Branch { condition, then, otherwise } => {
                let condition = self.term(condition)?;
                (vec![(self.truth(condition), *then)], *otherwise)
            }
            Operation::Switch { value, default, cases } => {
                (self.switch_conditions(value, cases)?, *default)
            }
            Operation::Return(result) => {
                let value = result.as_ref().map(|result| self.operand(result)).transpose()?;
                let value = self.settle_postconditions(value.unwrap_or_default())?;
                self.frame.slots.iter().for_each(|slot| drop(self.path.slots.remove(slot)));
                self.send(Origin::Result, value);
                edges.returned.push(self.take_path());
                return Ok(());
            }
            Operation::Unreachable => {
                self.fail(Check::Contract, "code that is marked unreachable is reached");
                return Ok(());
            }
            other => return self.evaluate(other).and_then(|_| Err(malformed())),
        };
        for (condition, target) in conditions.into_iter().chain([(self.terms.bool(true), last)]) {
            let Some(arm) = self.fork(condition) else { continue };
            let rest = std::mem::replace(&mut self.path, arm);
            let result = self.send_phis(&outline.body.blocks[target].instructions);
            self.tolerate(result)?;
            match edges.headers.get(&target) {
                Some(header) => self.repeat(header),
                None => edges.waiting[target].push(self.take_path()),
            }
            self.path = rest;
        }
        Ok(())
    }

    fn switch_conditions(
        &mut self,
        value: &Operand<'m>,
        cases: &[(i128, Label)],
    ) -> Step<Vec<(Term, Label)>> {
        let value = self.term(value)?;
        let mut conditions: indexmap::IndexMap<Label, Term> = indexmap::IndexMap::new();
        for &(case, target) in cases {
            let case = self.like(value, case);
            let matches = self.terms.eq(value, case);
            conditions
                .entry(target)
                .and_modify(|others| *others = self.terms.or(*others, matches))
                .or_insert(matches);
        }
        Ok(conditions.into_iter().map(|(target, condition)| (condition, target)).collect())
    }

    fn send_phis(&mut self, target: &[Instruction<'m>]) -> Step<()> {
        for instruction in target {
            let (Some(register), Operation::Phi(incoming)) =
                (instruction.result, &instruction.operation)
            else {
                break;
            };
            let (_, operand) = incoming
                .iter()
                .find(|entry| entry.0 == self.frame.position.0)
                .ok_or_else(malformed)?;
            let value = self.operand(operand)?;
            self.send(Origin::Phi(self.frame.context, register), value);
        }
        Ok(())
    }

    /// Runs an instruction that is no terminator.
    pub fn step(&mut self, instruction: &'m Instruction<'m>) -> Step<()> {
        self.instructions += 1;
        if self.instructions.is_multiple_of(1024) {
            self.request.deadline.check().map_err(|_| Stop::TimedOut)?;
            if self.statements.max(self.instructions / INSTRUCTIONS_PER_STATEMENT) > MAX_STATEMENTS
            {
                return Err(Stop::GiveUp(format!(
                    "it has more than {MAX_STATEMENTS} statements after inlining"
                )));
            }
        }
        self.location = instruction.location.or(self.location);
        let result = self.execute(instruction);
        let mut value = self.tolerate(result)?;
        if let Some(register) = instruction.result.filter(|_| self.path.live) {
            value.iter_mut().flatten().for_each(|scalar| self.shorten(scalar));
            self.frame.registers[register] = value;
        }
        Ok(())
    }

    fn execute(&mut self, instruction: &'m Instruction<'m>) -> Step<Value> {
        let (context, register) = (self.frame.context, instruction.result.ok_or_else(malformed));
        match &instruction.operation {
            Operation::Alloca { ty, count } => {
                let count = count
                    .as_ref()
                    .map_or(Some(1), Operand::integer)
                    .and_then(|n| u64::try_from(n).ok());
                let Some(size) = count.and_then(|count| count.checked_mul(ty.size())) else {
                    return unsupported("a private array of variable length");
                };
                let slot = self.allocate(context, register?, size);
                self.frame.slots.extend(slot.memory());
                Ok(of_pointer(slot))
            }
            Operation::Phi(_) => Ok(self.receive(Origin::Phi(context, register?))),
            Operation::Declare { address, variable } => {
                self.declare(address, *variable).map(|()| Value::new())
            }
            Operation::Load { ty, pointer, atomic: None } => {
                let outline = self.frame.outline.as_ref().ok_or_else(malformed)?;
                let (lanes, pointer) =
                    (outline.partial_loads.get(&register?).cloned(), self.pointer(pointer)?);
                self.load_lanes(&pointer, ty, lanes)
            }
            Operation::Store { value, pointer, atomic: None } => {
                let outline = self.frame.outline.as_ref().ok_or_else(malformed)?;
                let lanes = outline.lanes_written(instruction);
                // A store's own location is its `=`, and that of the address is the array's name.
                if let Some(Instruction {
                    operation: Operation::Address { .. },
                    location: Some(location),
                    ..
                }) = pointer.register().and_then(|address| outline.definitions[address])
                {
                    self.location = Some(*location);
                }
                let (contents, pointer) = (self.operand(value)?, self.pointer(pointer)?);
                self.store_lanes(&pointer, &value.ty, contents, lanes).map(|()| Value::new())
            }
            Operation::Call(call) => self.call(call),
            other => self.evaluate(other),
        }
    }

    /// A local variable comes to life, with arbitrary contents.
    fn declare(&mut self, address: &Operand<'m>, variable: NodeId) -> Step<()> {
        let Some(register) = address.register() else { return Ok(()) };
        let Some(memory) = self.facts.find(Origin::Slot(self.frame.context, register)) else {
            return Ok(());
        };
        self.facts.memories[memory].variable.get_or_insert(variable);
        if !self.frame.in_loop || !self.starts_afresh(variable) {
            return Ok(());
        }
        if self.facts.is_promoted(memory) {
            self.path.slots.remove(&memory);
        } else {
            let object = self.object(memory);
            self.emit(Action::Clobber { object });
        }
        Ok(())
    }

    /// Whether a variable is declared before it is initialised. A parameter is not, nor is a
    /// structured binding.
    fn starts_afresh(&self, variable: NodeId) -> bool {
        let Some(outline) = &self.frame.outline else { return false };
        let (label, index) = self.frame.position;
        let instructions = &outline.body.blocks[label].instructions;
        let Operation::Declare { address, .. } = &instructions[index].operation else {
            return false;
        };
        let uses = |instruction: &Instruction| match &instruction.operation {
            Operation::Store { pointer: used, .. }
            | Operation::Address { base: used, .. }
            | Operation::Cast { value: used, .. } => used == address,
            Operation::Call(call) => call.arguments.contains(address),
            _ => false,
        };
        self.module.node(variable).is_some_and(|node| node.field("arg").is_none())
            && !instructions[..index].iter().any(uses)
    }

    fn call(&mut self, call: &'m llvm::Call<'m>) -> Step<Value> {
        if call.callee.global().is_some_and(super::builtins::is_inert) {
            return Ok(Value::new());
        }
        let arguments = call
            .arguments
            .iter()
            .map(|argument| self.operand(argument))
            .collect::<Step<Vec<_>>>()?;
        if let llvm::Value::Assembly { text, constraints } = call.callee {
            return self.assembly(text, constraints, &Invocation::new("asm", call, arguments));
        }
        let callee = self.constant(&call.callee, &Type::Pointer { address_space: 0, bits: 64 })?;
        let callee = self.single_pointer(&callee)?;
        self.for_each_target(&callee, |this, target| match target {
            Target::Memory(memory)
                if let Origin::Function(name) = this.facts.memories[memory].origin =>
            {
                let function = this.module.function(name).ok_or_else(malformed)?;
                if function.is_defined() {
                    this.inline(function, arguments.clone())
                } else {
                    this.builtin(function, &Invocation::new(name, call, arguments.clone()))
                }
            }
            Target::Memory(memory)
                if let Origin::Argument(..) | Origin::Pointee(..) =
                    this.facts.memories[memory].origin =>
            {
                unsupported("a call through a pointer that the host supplies")
            }
            Target::Unknown => unsupported("a call through a pointer whose origin it has lost"),
            _ => {
                this.fail(Check::InvalidAccess, "call through a null or invalid pointer");
                this.arbitrary(&call.result, true)
            }
        })
    }

    /// A fresh value of any type.
    pub fn arbitrary(&mut self, ty: &Type, guess: bool) -> Step<Value> {
        let scalar = |this: &mut Self, leaf: &Type| {
            if leaf.is_pointer() && !guess {
                return Scalar::Pointer(this.pointer_to(Target::Invalid));
            }
            let bits = Scalar::Bits(this.havoc(sort_of(leaf), guess));
            this.as_type(bits, leaf)
        };
        Ok(leaves(ty)?.into_iter().map(|(_, leaf)| scalar(self, leaf)).collect())
    }

    /// A value with as many scalars as the operand's type has, each of its type.
    pub fn operand(&mut self, operand: &Operand<'m>) -> Step<Value> {
        let Some(register) = operand.register() else {
            return self.constant(&operand.value, &operand.ty);
        };
        let held = (register.index() < self.frame.registers.len())
            .then(|| self.frame.registers[register].clone());
        match held.flatten() {
            Some(value) if value.len() as u64 == count_leaves(&operand.ty) => {
                let leaves = leaves(&operand.ty)?;
                Ok(value
                    .into_iter()
                    .zip(leaves)
                    .map(|(scalar, (_, leaf))| self.as_type(scalar, leaf))
                    .collect())
            }
            // What should have defined it is unsupported.
            _ => self.arbitrary(&operand.ty, true),
        }
    }

    fn constant(&mut self, value: &llvm::Value<'m>, ty: &Type) -> Step<Value> {
        let of_bits = |this: &mut Self, leaf: &Type, bits: i128| {
            let bits = Scalar::Bits(
                this.terms.constant(sort_of(leaf), if leaf.bits() == 1 { bits & 1 } else { bits }),
            );
            this.as_type(bits, leaf)
        };
        let scalars: Value = match value {
            llvm::Value::Register(_) => {
                return self.operand(&Operand { ty: ty.clone(), value: value.clone() });
            }
            llvm::Value::Global(name) => of_pointer(self.global(name)?),
            llvm::Value::Bits(bits) => smallvec![of_bits(self, ty, *bits)],
            llvm::Value::Zero => {
                leaves(ty)?.into_iter().map(|(_, leaf)| of_bits(self, leaf, 0)).collect()
            }
            llvm::Value::Undefined => self.arbitrary(ty, false)?,
            llvm::Value::Bytes(bytes) => {
                bytes.iter().map(|&byte| of_bits(self, &Type::Int(8), byte.into())).collect()
            }
            llvm::Value::Aggregate(elements) => elements
                .iter()
                .map(|element| self.operand(element))
                .collect::<Step<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
            llvm::Value::Expression(operation) => self.evaluate(operation)?,
            llvm::Value::Node(_) | llvm::Value::Assembly { .. } => Value::new(),
        };
        let leaves = leaves(ty)?;
        if scalars.len() != leaves.len() {
            return Err(malformed());
        }
        Ok(scalars
            .into_iter()
            .zip(leaves)
            .map(|(scalar, (_, leaf))| self.as_type(scalar, leaf))
            .collect())
    }

    /// An operand that is one integer or float.
    pub fn term(&mut self, operand: &Operand<'m>) -> Step<Term> {
        match self.operand(operand)?[..] {
            [Scalar::Bits(term)] => Ok(term),
            _ => Err(malformed()),
        }
    }

    pub fn pointer(&mut self, operand: &Operand<'m>) -> Step<Pointer> {
        let value = self.operand(operand)?;
        self.single_pointer(&value)
    }

    pub fn single_pointer(&mut self, value: &[Scalar]) -> Step<Pointer> {
        if let [scalar] = value { Ok(self.as_pointer(scalar)) } else { Err(malformed()) }
    }
}

/// A function's name as the user knows it.
pub(super) fn readable(name: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let demangled = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"));
    demangled
        .and_then(|symbol| symbol.demangle_with_options(&options).ok())
        .unwrap_or_else(|| name.to_owned())
}
