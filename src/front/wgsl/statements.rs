//! Statements, and calls, which are inlined.

use naga::front::Typifier;
use naga::{
    AtomicFunction, Barrier, Block, Expression, GatherMode, Handle, Statement, SwitchValue,
};
use rustc_hash::FxHashMap;

use super::expressions::variant_name;
use super::reader::{Frame, Reader};
use crate::front::shader::{
    Atomic, Binary, Change, Classes, Pointer, Reach, Semantics, Step, Type, Value, Variable,
    invalid, unsupported,
};
use crate::ir::{BlockId, Exit};

/// All of WGSL's atomics are relaxed.
const RELAXED: Semantics =
    Semantics { reach: Reach::Device, classes: Classes::NONE, acquires: false, releases: false };

impl<'p> Reader<'p, '_> {
    pub fn run_function(
        &mut self,
        function: &'p naga::Function,
        types: &'p Typifier,
        arguments: Vec<Value>,
        on_return: Option<(BlockId, Variable)>,
    ) -> Step<()> {
        let (locals, values) = (FxHashMap::default(), FxHashMap::default());
        let frame = Frame {
            function,
            types,
            arguments,
            locals,
            values,
            on_break: None,
            on_continue: None,
            on_return,
        };
        let outer = self.frame.replace(frame);
        // naga itself adds a store where a declaration is in a loop.
        for (handle, local) in function.local_variables.iter() {
            let ty = self.ty(local.ty)?;
            let pointer =
                self.machine.private_variable(local.name.as_deref().unwrap_or_default(), &ty);
            let first = self.first_value(local.init, &ty)?;
            self.machine.store(&pointer, &first)?;
            self.frame().locals.insert(handle, Value::Pointer(pointer));
        }
        self.block(&function.body)?;
        self.frame = outer;
        Ok(())
    }

    fn frame(&mut self) -> &mut Frame<'p> {
        self.frame.as_mut().expect("a statement is in a function")
    }

    fn block(&mut self, block: &'p Block) -> Step<()> {
        for (statement, span) in block.span_iter() {
            self.go_to(*span)?;
            let outcome = stacker::maybe_grow(256 << 10, 8 << 20, || self.statement(statement));
            let value = self.machine.tolerate(outcome)?;
            if let Some(result) = result_of(statement) {
                self.frame().values.insert(result, value);
            }
        }
        Ok(())
    }

    /// Gives the value of the statement's result, if it has one.
    fn statement(&mut self, statement: &'p Statement) -> Step<Value> {
        match *statement {
            Statement::Emit(ref expressions) => {
                for expression in expressions.clone() {
                    let span = self.frame().function.expressions.get_span(expression);
                    self.go_to(span)?;
                    let value = self.evaluate(expression);
                    let value = self.machine.tolerate(value)?;
                    self.frame().values.insert(expression, value);
                }
            }
            Statement::Block(ref block) => self.block(block)?,
            Statement::If { condition, ref accept, ref reject } => {
                let [then, otherwise, after] = [(); 3].map(|()| self.machine.new_block());
                let condition = self.value(condition)?;
                self.machine.branch(&condition, then, otherwise)?;
                for (start, block) in [(then, accept), (otherwise, reject)] {
                    self.machine.ir.switch_to(start);
                    self.block(block)?;
                    self.machine.enter(after);
                }
            }
            Statement::Switch { selector, ref cases } => self.switch(selector, cases)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.run_loop(body, continuing, break_if)?
            }
            Statement::Break | Statement::Continue => {
                let frame = self.frame();
                let target = if matches!(statement, Statement::Break) {
                    frame.on_break
                } else {
                    frame.on_continue
                };
                let Some(target) = target else { return invalid("a jump is outside any loop") };
                self.machine.jump(target);
            }
            Statement::Return { value } => match self.frame().on_return.clone() {
                Some((after, result)) => {
                    let value = value.map_or(Ok(Value::Unknown), |it| self.value(it))?;
                    self.machine.assign(&result, &value)?;
                    self.machine.jump(after);
                }
                None => self.machine.exit(Exit::Return),
            },
            Statement::Call { function, ref arguments, .. } => {
                return self.call(function, arguments);
            }
            Statement::ControlBarrier(flags) if flags.contains(Barrier::SUB_GROUP) => {
                self.machine.vague_barrier()
            }
            Statement::ControlBarrier(flags) => self.barrier(flags)?,
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                self.barrier(Barrier::WORK_GROUP)?;
                let value = self.load(pointer);
                let value = self.machine.tolerate(value)?;
                self.barrier(Barrier::WORK_GROUP)?;
                return Ok(value);
            }
            Statement::Store { pointer, value } => {
                let (cell, operand) = (self.pointer(pointer)?, self.value(value)?);
                if self.is_atomic(pointer) {
                    self.machine.atomic(
                        &cell,
                        &Atomic { change: Change::Store, operand, semantics: RELAXED },
                    )?;
                } else {
                    self.machine.store(&cell, &operand)?;
                }
            }
            Statement::Atomic { pointer, fun, value, .. } => {
                let cell = self.pointer(pointer)?;
                return self.atomic(&cell, fun, value);
            }
            Statement::ImageStore { image, coordinate, array_index, .. } => {
                let (image, coordinates) =
                    (self.pointer(image)?, self.present([Some(coordinate), array_index])?);
                self.machine.write_texel(&image, &coordinates)?;
            }
            Statement::ImageAtomic { image, coordinate, array_index, fun, value } => {
                let (image, coordinates) =
                    (self.pointer(image)?, self.present([Some(coordinate), array_index])?);
                let Some(scalar) = self.type_of(value)?.component() else {
                    return unsupported("a texel of this type");
                };
                let texel = self.machine.texel(&image, &coordinates, scalar)?;
                self.atomic(&texel, fun, value)?;
            }
            Statement::SubgroupGather { mode: GatherMode::BroadcastFirst, argument, .. } => {
                let (value, ty) = (self.value(argument)?, self.type_of(argument)?);
                return self.machine.broadcast_first(&value, &ty);
            }
            Statement::SubgroupGather { .. }
            | Statement::SubgroupBallot { .. }
            | Statement::SubgroupBallotFindBit { .. }
            | Statement::SubgroupCollectiveOperation { .. }
            | Statement::DebugPrintf { .. } => {}
            _ => return unsupported(format!("the statement `{}`", variant_name(statement))),
        }
        Ok(Value::Unknown)
    }

    fn switch(&mut self, selector: Handle<Expression>, cases: &'p [naga::SwitchCase]) -> Step<()> {
        let starts = Vec::from_iter(cases.iter().map(|_| self.machine.new_block()));
        let after = self.machine.new_block();
        let (mut numbered, mut default) = (Vec::new(), after);
        for (case, &start) in cases.iter().zip(&starts) {
            match case.value {
                SwitchValue::I32(number) => numbered.push((number.cast_unsigned().into(), start)),
                SwitchValue::U32(number) => numbered.push((number.into(), start)),
                SwitchValue::Default => default = start,
            }
        }
        let selector = self.value(selector)?;
        self.machine.switch(&selector, &numbered, default)?;
        let outer = self.frame().on_break.replace(after);
        for (index, case) in cases.iter().enumerate() {
            self.machine.ir.switch_to(starts[index]);
            self.block(&case.body)?;
            self.machine.jump(
                starts.get(index + 1).copied().filter(|_| case.fall_through).unwrap_or(after),
            );
        }
        self.frame().on_break = outer;
        self.machine.ir.switch_to(after);
        Ok(())
    }

    fn run_loop(
        &mut self,
        body: &'p Block,
        continuing: &'p Block,
        break_if: Option<Handle<Expression>>,
    ) -> Step<()> {
        let [header, latch, after] = [(); 3].map(|()| self.machine.new_block());
        let frame = self.frame();
        let outer = (frame.on_break.replace(after), frame.on_continue.replace(latch));
        self.machine.enter(header);
        self.machine.loops.enclosing.push(header);
        self.block(body)?;
        self.machine.enter(latch);
        self.block(continuing)?;
        match break_if {
            Some(condition) => {
                let condition = self.value(condition)?;
                self.machine.branch(&condition, after, header)?;
            }
            None => self.machine.jump(header),
        }
        self.machine.loops.enclosing.pop();
        let frame = self.frame();
        (frame.on_break, frame.on_continue) = outer;
        self.machine.ir.switch_to(after);
        Ok(())
    }

    fn call(
        &mut self,
        handle: Handle<naga::Function>,
        arguments: &[Handle<Expression>],
    ) -> Step<Value> {
        let (program, functions) = (self.program, &self.program.module.functions);
        if program.is_election(handle) {
            return Ok(self.machine.elect());
        }
        let (function, arguments) =
            (&functions[handle], self.present(arguments.iter().copied().map(Some))?);
        let ty = function.result.as_ref().map(|result| self.ty(result.ty)).transpose()?;
        let result = self.machine.variable(&ty.unwrap_or_else(Type::opaque));
        let (after, call) = (self.machine.new_block(), self.machine.enter_call()?);
        self.run_function(
            function,
            &program.function_types[handle.index()],
            arguments,
            Some((after, result.clone())),
        )?;
        self.machine.enter(after);
        self.machine.leave_call(call);
        self.machine.read(&result)
    }

    fn barrier(&mut self, flags: Barrier) -> Step<()> {
        let classes = Classes::WORKGROUP.when(flags.contains(Barrier::WORK_GROUP))
            | Classes::BUFFERS.when(flags.contains(Barrier::STORAGE))
            | Classes::IMAGES.when(flags.contains(Barrier::TEXTURE));
        self.machine.control_barrier(Reach::Workgroup, Semantics::full(Reach::Workgroup, classes))
    }

    /// naga has `atomicLoad` and `atomicStore` as plain accesses through such a pointer.
    fn is_atomic(&self, pointer: Handle<Expression>) -> bool {
        self.inner_of(pointer).is_atomic_pointer(&self.program.module.types)
    }

    pub fn load(&mut self, pointer: Handle<Expression>) -> Step<Value> {
        let cell = self.pointer(pointer)?;
        if self.is_atomic(pointer) {
            let load = Atomic { change: Change::Load, operand: Value::Unknown, semantics: RELAXED };
            return self.machine.atomic(&cell, &load);
        }
        self.machine.load(&cell)
    }

    fn atomic(
        &mut self,
        cell: &Pointer,
        function: AtomicFunction,
        value: Handle<Expression>,
    ) -> Step<Value> {
        let (operand, class) = (self.value(value)?, self.class_of(value));
        let combine = |op| Change::Combine(op, class);
        let change = match function {
            AtomicFunction::Add => combine(Binary::Add),
            AtomicFunction::Subtract => combine(Binary::Subtract),
            AtomicFunction::And => combine(Binary::And),
            AtomicFunction::InclusiveOr => combine(Binary::Or),
            AtomicFunction::ExclusiveOr => combine(Binary::Xor),
            AtomicFunction::Min => combine(Binary::Min),
            AtomicFunction::Max => combine(Binary::Max),
            AtomicFunction::Exchange { compare: None } => Change::Exchange,
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let expected = self.value(expected)?;
                return self.machine.weak_exchange(cell, &expected, &operand, RELAXED);
            }
        };
        self.machine.atomic(cell, &Atomic { change, operand, semantics: RELAXED })
    }
}

fn result_of(statement: &Statement) -> Option<Handle<Expression>> {
    match *statement {
        Statement::Call { result, .. } | Statement::Atomic { result, .. } => result,
        Statement::WorkGroupUniformLoad { result, .. }
        | Statement::SubgroupBallot { result, .. }
        | Statement::SubgroupBallotFindBit { result, .. }
        | Statement::SubgroupGather { result, .. }
        | Statement::SubgroupCollectiveOperation { result, .. } => Some(result),
        _ => None,
    }
}
