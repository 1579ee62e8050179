//! Runs the instructions inside a block: evaluates their operands, and hands each to the part that
//! knows its effect.

use smallvec::smallvec;

use super::outline::Lanes;
use super::{Frame, Inliner};
use crate::base::limits::MAX_STATEMENTS;
use crate::front::llvm::intrinsics::{Change, Strength, sync_scope};
use crate::front::llvm::lower::access::{load, load_leaves, store, store_leaves};
use crate::front::llvm::lower::atomics::{Atomic, fence};
use crate::front::llvm::lower::emitter::Havoc;
use crate::front::llvm::lower::memories::Origin;
use crate::front::llvm::lower::stop::{Step, Stop, malformed, unsupported};
use crate::front::llvm::lower::value::{
    Leaves, Pointer, Scalar, Value, leaves, of_pointer, of_term, sort_of,
};
use crate::front::llvm::parse::{Atomicity, Instruction, NodeId, Operand, Operation, Type};
use crate::front::llvm::{Language, Sign};
use crate::ir::{Action, Order, Scope};

/// Unoptimised code has about this many instructions for each statement of the source.
const INSTRUCTIONS_PER_STATEMENT: usize = 10;

/// The clock and the size are looked at once in this many instructions.
const INSTRUCTIONS_PER_CHECK: usize = 1024;

impl<'m> Inliner<'_, 'm, '_> {
    /// Runs an instruction that is no terminator.
    pub(super) fn step(
        &mut self,
        frame: &mut Frame<'m>,
        instruction: &Instruction<'m>,
    ) -> Step<()> {
        self.count_instruction()?;
        self.thread.ir.locations.advance(instruction.location);
        self.thread.objects.volatile.is_on = self.language == Language::Cuda
            && !self.thread.ir.input.is_hip
            && matches!(
                instruction.operation,
                Operation::Load { is_volatile: true, .. }
                    | Operation::Store { is_volatile: true, .. }
            );
        let result = self.execute(frame, instruction);
        self.thread.objects.volatile.is_on = false;
        let thread = &mut *self.thread;
        let mut value = thread.ir.tolerate(result)?;
        if let Some(register) = instruction.result
            && thread.ir.is_reachable()
        {
            for scalar in value.iter_mut().flatten() {
                thread.points_to.shorten(&mut thread.ir, scalar);
            }
            frame.registers[register] = value;
        }
        Ok(())
    }

    fn count_instruction(&mut self) -> Step<()> {
        self.instructions += 1;
        if self.instructions.is_multiple_of(INSTRUCTIONS_PER_CHECK) {
            self.deadline.check().map_err(|_| Stop::TimedOut)?;
            let in_source = self.instructions / INSTRUCTIONS_PER_STATEMENT;
            if self.thread.ir.statement_count().max(in_source) > MAX_STATEMENTS {
                let reason = format!("it has more than {MAX_STATEMENTS} statements after inlining");
                return Err(Stop::GiveUp(reason));
            }
        }
        Ok(())
    }

    fn execute(&mut self, frame: &mut Frame<'m>, instruction: &Instruction<'m>) -> Step<Value> {
        let register = || instruction.result.ok_or_else(malformed);
        match &instruction.operation {
            Operation::Alloca { ty, count } => {
                let Some(size) = allocated_bytes(ty, count.as_ref()) else {
                    return unsupported("a private array of variable length");
                };
                Ok(of_pointer(self.allocate(frame, register()?, size)))
            }
            Operation::Phi(_) => Ok(self.thread.receive(Origin::Phi(frame.context, register()?))),
            Operation::Declare { address, variable } => {
                self.declare(frame, address, *variable);
                Ok(Value::new())
            }
            Operation::Load { ty, pointer, atomic: None, .. } => {
                let lanes = frame.outline.lanes_read(register()?);
                let pointer = self.evaluator(frame).pointer(pointer)?;
                self.load_lanes(frame, &pointer, ty, lanes)
            }
            Operation::Store { value, pointer, atomic: None, .. } => {
                // A store's own location is its `=`, and that of the address is the array's name.
                self.thread.ir.locations.advance(frame.outline.address_location(pointer));
                let contents = self.evaluator(frame).operand(value)?;
                let pointer = self.evaluator(frame).pointer(pointer)?;
                let lanes = frame.outline.lanes_written(instruction);
                self.store_lanes(frame, &pointer, &value.ty, contents, lanes)?;
                Ok(Value::new())
            }
            Operation::Load { ty, pointer, atomic: Some(order), .. } => {
                let atomic = self.atomic(frame, Change::Load, ty, [None, None], order)?;
                self.run_atomic(frame, atomic, pointer)
            }
            Operation::Store { value, pointer, atomic: Some(order), .. } => {
                let operands = [Some(value), None];
                let atomic = self.atomic(frame, Change::Store, &value.ty, operands, order)?;
                self.run_atomic(frame, atomic, pointer)
            }
            Operation::Modify { op, pointer, value, atomic: order } => {
                let Some(change) = Change::named(op, Sign::Signed) else {
                    return unsupported(format!("the atomic `{op}`"));
                };
                let atomic = self.atomic(frame, change, &value.ty, [Some(value), None], order)?;
                self.run_atomic(frame, atomic, pointer)
            }
            Operation::CompareExchange { pointer, expected, new, weak, atomic: order } => {
                let operands = [Some(new), Some(expected)];
                let atomic = self.atomic(frame, Change::Compare, &new.ty, operands, order)?;
                let cell = self.evaluator(frame).pointer(pointer)?;
                let strength = if *weak { Strength::Weak } else { Strength::Strong };
                let outcome = atomic.compare_exchange(self.thread, &cell, strength)?;
                Ok(smallvec![Scalar::Bits(outcome.old), Scalar::Bits(outcome.succeeded)])
            }
            Operation::Fence(atomicity) => {
                let Atomicity { acquires, releases, is_sequential, .. } = *atomicity;
                let order = Order { acquires, releases, only: None };
                fence(self.thread, scope(atomicity)?, order, is_sequential);
                Ok(Value::new())
            }
            Operation::Call(call) => self.call(frame, call),
            other => self.evaluator(frame).evaluate(other),
        }
    }

    /// A local variable comes to life. In a loop, it loses what the last iteration left in it.
    fn declare(&mut self, frame: &Frame, address: &Operand<'m>, variable: NodeId) {
        let Some(slot) = address.register().and_then(|it| self.slot(frame, it)) else { return };
        let thread = &mut *self.thread;
        thread.points_to.memories[slot].variable.get_or_insert(variable);
        if !frame.is_in_loop {
            return;
        }
        // A parameter is initialised before it is declared, and so is a structured binding.
        let node = self.callees.module.node(variable);
        let is_local = node.is_some_and(|node| node.field("arg").is_none());
        let block = &frame.outline.body.blocks[frame.position.block];
        let earlier = &block.instructions[..frame.position.index];
        if !is_local || earlier.iter().any(|instruction| may_initialise(instruction, address)) {
            return;
        }
        if thread.memories().is_promoted(slot) {
            thread.slots.forget(slot);
        } else {
            thread.ir.emit(Action::Clobber { object: thread.objects.id(slot) });
        }
    }

    /// Loads some lanes of a vector, or all of a value. Nothing uses the other lanes.
    fn load_lanes(
        &mut self,
        frame: &Frame,
        pointer: &Pointer,
        ty: &Type,
        lanes: Option<&Lanes<'m>>,
    ) -> Step<Value> {
        let all = leaves(ty)?;
        refuse_vector_of_bits(ty)?;
        match lanes {
            None => load_leaves(self.thread, pointer, &all),
            Some(Lanes::At(index)) => {
                let index = self.evaluator(frame).term(index)?;
                let pointer = pointer.index(&mut self.thread.ir, index, ty.lane().size());
                let lane = load(self.thread, &pointer, ty.lane())?;
                Ok(lane.into_iter().cycle().take(all.len()).collect())
            }
            Some(Lanes::Fixed(lanes)) => {
                let read: Leaves =
                    lanes.iter().filter_map(|&lane| all.get(lane as usize).copied()).collect();
                let mut value = self.thread.arbitrary(ty, Havoc::Guess)?;
                for (&lane, scalar) in lanes.iter().zip(load_leaves(self.thread, pointer, &read)?) {
                    value[lane as usize] = scalar;
                }
                Ok(value)
            }
        }
    }

    /// Stores some lanes of a vector, or all of a value.
    fn store_lanes(
        &mut self,
        frame: &Frame,
        pointer: &Pointer,
        ty: &Type,
        value: Value,
        lanes: Option<Lanes<'m>>,
    ) -> Step<()> {
        refuse_vector_of_bits(ty)?;
        match lanes {
            None => store(self.thread, pointer, ty, &value),
            Some(Lanes::At(index)) => {
                let index = self.evaluator(frame).term(index)?;
                let first = value.first().ok_or_else(malformed)?.clone();
                let thread = &mut *self.thread;
                let pointer = pointer.index(&mut thread.ir, index, ty.lane().size());
                let lane = thread.points_to.pick(&mut thread.ir, &value, index, first);
                store(thread, &pointer, ty.lane(), &[lane])
            }
            Some(Lanes::Fixed(lanes)) => {
                let (mut written, mut scalars) = (Leaves::new(), Value::new());
                for (lane, (leaf, scalar)) in (0..).zip(leaves(ty)?.into_iter().zip(value)) {
                    if lanes.contains(&lane) {
                        written.push(leaf);
                        scalars.push(scalar);
                    }
                }
                store_leaves(self.thread, pointer, &written, &scalars)
            }
        }
    }

    /// Reads the operands of an atomic instruction. Those that it lacks are zero.
    fn atomic<'a>(
        &mut self,
        frame: &Frame,
        change: Change,
        ty: &'a Type,
        [operand, expected]: [Option<&Operand<'m>>; 2],
        order: &Atomicity,
    ) -> Step<Atomic<'a>> {
        let zero = self.thread.ir.terms.constant(sort_of(ty), 0);
        let mut term = |operand: Option<&Operand<'m>>| {
            let Some(operand) = operand else { return Ok(zero) };
            let value = self.evaluator(frame).operand(operand)?;
            Ok(value.first().map_or(zero, |scalar| self.thread.bits(scalar, sort_of(ty))))
        };
        let (operand, expected) = (term(operand)?, term(expected)?);
        let Atomicity { acquires, releases, .. } = *order;
        let relaxed = Atomic::relaxed(change, ty, operand, scope(order)?);
        Ok(Atomic { expected, acquires, releases, ..relaxed })
    }

    fn run_atomic(&mut self, frame: &Frame, atomic: Atomic, cell: &Operand<'m>) -> Step<Value> {
        let cell = self.evaluator(frame).pointer(cell)?;
        atomic.run(self.thread, &cell).map(of_term)
    }
}

fn scope(atomicity: &Atomicity) -> Step<Scope> {
    match sync_scope(atomicity.scope) {
        Some(scope) => Ok(scope),
        None => unsupported(format!("the scope `{}`", atomicity.scope)),
    }
}

/// The size of an `alloca`, if it is a constant.
fn allocated_bytes(ty: &Type, count: Option<&Operand>) -> Option<u64> {
    let count = count.map_or(Some(1), Operand::integer)?;
    u64::try_from(count).ok()?.checked_mul(ty.size())
}

fn may_initialise<'m>(instruction: &Instruction<'m>, address: &Operand<'m>) -> bool {
    match &instruction.operation {
        Operation::Store { pointer: used, .. }
        | Operation::Address { base: used, .. }
        | Operation::Cast { value: used, .. } => used == address,
        Operation::Call(call) => call.arguments.contains(address),
        _ => false,
    }
}

/// Its lanes share bytes.
fn refuse_vector_of_bits(ty: &Type) -> Step<()> {
    if ty.lane().bits() == 1 && ty.length() > 0 {
        return unsupported("a vector of bits in memory");
    }
    Ok(())
}
