//! The state of the lowering of one entry point, its control flow and its variables.

use std::rc::Rc;

use dashu_int::IBig;

use super::access::Cells;
use super::arguments::Arguments;
use super::barriers::Synchronisation;
use super::invocation::Invocation;
use super::loops::Loops;
use super::memory::Memories;
use super::subgroups::Subgroups;
use super::value::MAX_LEAVES;
use super::{Rules, Scalar, Step, Stop, Type, Value, convergence, forward, launch, ordering};
use crate::base::deadline::Deadline;
use crate::base::limits::MAX_STATEMENTS;
use crate::base::settings::Input;
use crate::base::source::Span;
use crate::front::cannot_model;
use crate::ir::{
    Action, BlockId, Builder, Exit, Function, Kernel, Point, Role, Sort, SourceLocation, Term,
    Threads, VarId, passes,
};

/// Calls that are nested deeper are taken for recursion, which no shader may have.
const MAX_CALL_DEPTH: usize = 256;

pub(in crate::front) struct Machine<'a> {
    pub ir: Builder,
    /// Where the next statement is, for the user.
    pub location: SourceLocation,
    pub loops: Loops,
    pub(super) rules: Rules,
    pub(super) input: &'a Input,
    pub(super) arguments: Arguments,
    pub(super) invocation: Invocation,
    pub(super) subgroups: Subgroups,
    pub(super) memories: Memories,
    pub(super) cells: Vec<Rc<Cells>>,
    pub(super) synchronisation: Vec<Synchronisation>,
    /// The variables that may have several assignments. Only [`Machine::snapshot`] reads them.
    mutable: Vec<VarId>,
    deadline: &'a Deadline,
    steps: usize,
    call_depth: usize,
}

/// A value that several paths assign: a function's result, or a phi.
#[derive(Clone)]
pub(in crate::front) struct Variable {
    ty: Rc<Type>,
    scalars: Vec<VarId>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        name: String,
        span: Span,
        rules: Rules,
        fixed: Vec<Option<IBig>>,
        input: &'a Input,
        deadline: &'a Deadline,
    ) -> Machine<'a> {
        let mut ir = Builder::new(name, span, rules.vocabulary);
        Machine {
            invocation: Invocation::new(&mut ir, rules.vocabulary),
            ir,
            location: SourceLocation::at(span),
            loops: Loops::default(),
            rules,
            input,
            arguments: Arguments::new(fixed),
            subgroups: Subgroups::default(),
            memories: Memories::default(),
            cells: Vec::new(),
            synchronisation: Vec::new(),
            mutable: Vec::new(),
            deadline,
            steps: 0,
            call_depth: 0,
        }
    }

    /// To be called for each instruction.
    pub fn count_step(&mut self) -> Step<()> {
        self.steps += 1;
        if self.steps > MAX_STATEMENTS {
            let reason = format!("it has more than {MAX_STATEMENTS} statements after inlining");
            return Err(Stop::TooLarge(reason));
        }
        self.deadline.check().map_err(|_| Stop::TimedOut)
    }

    /// Turns what we cannot model into a statement, whose value is unknown.
    pub fn tolerate(&mut self, result: Step<Value>) -> Step<Value> {
        match result {
            Err(Stop::Unsupported(what)) => {
                self.emit(Action::Unsupported { message: cannot_model(&what) });
                Ok(Value::Unknown)
            }
            other => other,
        }
    }

    pub(super) fn emit(&mut self, action: Action) -> Point {
        let block = self.ir.current_block();
        let index = self.ir.blocks[block].statements.len() as u32;
        self.steps += 1;
        self.ir.emit(self.location.clone(), action);
        Point { block, index }
    }

    pub fn new_block(&mut self) -> BlockId {
        self.ir.new_block(self.location.span)
    }

    /// What follows is unreachable, until the reader switches to another block.
    pub fn exit(&mut self, exit: Exit) {
        self.ir.end_block(self.location.span, exit);
        let nowhere = self.new_block();
        self.ir.switch_to(nowhere);
    }

    pub fn jump(&mut self, target: BlockId) {
        self.exit(Exit::Jump(target));
    }

    /// Jumps to a block, and goes on in it.
    pub fn enter(&mut self, block: BlockId) {
        self.ir.end_block(self.location.span, Exit::Jump(block));
        self.ir.switch_to(block);
    }

    pub fn branch(&mut self, condition: &Value, then: BlockId, otherwise: BlockId) -> Step<()> {
        let condition = self.term(condition, Scalar::BOOL)?;
        self.exit(Exit::Branch { condition, then, otherwise });
        Ok(())
    }

    pub fn switch(
        &mut self,
        selector: &Value,
        cases: &[(u64, BlockId)],
        default: BlockId,
    ) -> Step<()> {
        let selector = self.integer(selector)?;
        for &(value, then) in cases {
            let (otherwise, terms) = (self.new_block(), &mut self.ir.terms);
            let value = terms.constant(terms.sort(selector), value);
            let condition = terms.eq(selector, value);
            self.ir.end_block(self.location.span, Exit::Branch { condition, then, otherwise });
            self.ir.switch_to(otherwise);
        }
        self.jump(default);
        Ok(())
    }

    /// Starts on the body of a function that is called here. Gives the place of the call.
    pub fn enter_call(&mut self) -> Step<SourceLocation> {
        if self.call_depth >= MAX_CALL_DEPTH {
            let reason = format!("its calls are recursive, or more than {MAX_CALL_DEPTH} deep");
            return Err(Stop::TooLarge(reason));
        }
        let call = self.location.clone();
        self.location.callers = call.clone().into_callers();
        self.call_depth += 1;
        Ok(call)
    }

    pub fn leave_call(&mut self, call: SourceLocation) {
        self.call_depth -= 1;
        self.location = call;
    }

    /// A variable for one assignment, and the term that reads it.
    pub(super) fn temporary(&mut self, sort: Sort) -> (VarId, Term) {
        let variable = self.ir.temporary(sort);
        (variable, self.ir.read(variable))
    }

    pub(super) fn mutable(&mut self, name: Option<String>, sort: Sort) -> VarId {
        let variable = self.ir.variable(name, sort);
        self.mutable.push(variable);
        variable
    }

    /// The present value of a mutable variable.
    pub(super) fn snapshot(&mut self, variable: VarId) -> Term {
        let value = self.ir.read(variable);
        let (target, copy) = self.temporary(self.ir.terms.sort(value));
        self.emit(Action::Assign { target, value });
        copy
    }

    /// A real value that we do not model.
    pub(super) fn guess(&mut self, sort: Sort) -> Term {
        let (target, term) = self.temporary(sort);
        self.emit(Action::Havoc { target, guess: true });
        term
    }

    /// A statement that does nothing, which a later pass may replace.
    pub(super) fn placeholder(&mut self) -> Point {
        let target = self.ir.temporary(Sort::Bool);
        self.emit(Action::Havoc { target, guess: true })
    }

    pub fn variable(&mut self, ty: &Rc<Type>) -> Variable {
        let leaves = if ty.leaves > MAX_LEAVES { Vec::new() } else { ty.list_leaves() };
        let scalars = leaves.iter().map(|leaf| self.mutable(None, leaf.scalar.sort())).collect();
        Variable { ty: ty.clone(), scalars }
    }

    pub fn assign(&mut self, variable: &Variable, value: &Value) -> Step<()> {
        if !variable.scalars.is_empty() {
            let values = self.flatten(value, &variable.ty)?;
            for (&target, value) in variable.scalars.iter().zip(values) {
                self.emit(Action::Assign { target, value });
            }
        }
        Ok(())
    }

    pub fn read(&mut self, variable: &Variable) -> Step<Value> {
        let scalars = Vec::from_iter(variable.scalars.iter().map(|&it| self.snapshot(it)));
        Value::from_scalars(&variable.ty, scalars)
    }

    /// Applies the one function with this description and these sorts.
    pub(super) fn apply(
        &mut self,
        name: &str,
        role: Role,
        operands: &[Term],
        result: Sort,
    ) -> Term {
        let function = Function::new(name, self.ir.sorts(operands), result, role);
        let function = self.ir.declare_once(Function { is_internal: true, ..function });
        self.ir.apply(function, operands)
    }

    /// Applies a function that no other place in the code shares.
    pub(super) fn apply_new(
        &mut self,
        name: &str,
        role: Role,
        operands: &[Term],
        result: Sort,
    ) -> Term {
        let function = Function::new(name, self.ir.sorts(operands), result, role);
        let function = self.ir.declare(Function { is_internal: true, ..function });
        self.ir.apply(function, operands)
    }

    /// The kernel, whose last block has been ended.
    pub(super) fn finish(mut self) -> Step<Kernel> {
        self.memories.declare(&mut self.ir);
        self.require_layout_of_subgroups();
        let known = self.known_in_body();
        let mut kernel = self.ir.finish(Threads::Grid(self.invocation.grid.clone()));
        forward::propagate(&mut kernel, &self.mutable, known, self.deadline)?;
        self.loops.resolve(&mut kernel);
        convergence::resolve(&mut kernel, &self.subgroups, &self.invocation);
        ordering::resolve(
            &mut kernel,
            &self.synchronisation,
            &self.memories,
            self.rules,
            self.input,
        );
        passes::promote::promote_private_arrays(&mut kernel);
        passes::tidy(&mut kernel);
        self.memories.list_assumptions(&mut kernel);
        launch::constrain(&mut kernel, &self.invocation, &self.arguments, self.input)?;
        Ok(kernel)
    }
}
