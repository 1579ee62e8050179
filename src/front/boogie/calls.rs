//! Calls: barriers, procedures with no body, and the inlining of the others.

use super::control::Frame;
use super::expressions::Reading;
use super::lowering::{Fresh, Lower, Lowering, Remark, unsupported};
use super::symbols::Binding;
use super::{Dialect, bugle, builtins, syntax};
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Clause, Implementation, ProcedureId};
use crate::ir::{self, Action, Attendance, Barrier, BlockId, Exit, Fence, Scope, Sort, Term, cfg};

/// The longest chain of calls that is inlined.
const MAX_CALL_DEPTH: usize = 4096;

/// Whose body is being lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Kernel,
    /// A procedure that is called, perhaps many times. Lowering goes on after it.
    Callee,
}

impl<'a> Lowering<'a, '_> {
    pub fn call(&mut self, span: Span, call: &'a ast::Call) -> Lower<()> {
        self.locate(&call.attributes);
        let unit = self.unit;
        let id = unit.checked.procedure(call.procedure.symbol);
        let lists = [&call.attributes, &self.program[id].attributes];
        let is = |name| lists.iter().any(|attributes| unit.bugle_marked(attributes, name));
        if is("atomic") {
            self.atomic(span, call)
        } else if is("async_work_group_copy") {
            self.group_copy(span, call)
        } else if is("wait_group_events") {
            self.wait(span, call)
        } else if is("barrier_invariant") || is("binary_barrier_invariant") {
            if !self.input.only_requires {
                self.note_skipped(span, "barrier invariants are hints for GPUVerify");
            }
            Ok(())
        } else {
            let arguments = self.evaluate_all(&call.arguments, Reading::Access)?;
            let results = self.invoke(span, call, id, &arguments)?;
            self.write(span, &call.targets, &results)
        }
    }

    pub fn procedure_name(&self, id: ProcedureId) -> &'a str {
        syntax::procedure_name(self.program, self.unit.dialect, id)
    }

    /// Runs a procedure in a frame of its own, and returns its results.
    fn invoke(
        &mut self,
        span: Span,
        call: &ast::Call,
        id: ProcedureId,
        arguments: &[Term],
    ) -> Lower<Vec<Term>> {
        let name = self.procedure_name(id);
        if self.active.len() > MAX_CALL_DEPTH {
            return unsupported(span, format!("calls are nested more than {MAX_CALL_DEPTH} deep"));
        }
        if !self.active.insert(id) {
            return unsupported(
                span,
                format!("`{name}` is recursive, and recursion is not supported"),
            );
        }
        let frame = Frame::new(self.split(span), self.ir.variables.len());
        let outer_frame = std::mem::replace(&mut self.frame, frame);
        let callers = self.callers.clone();
        let location = self.location.clone();
        let results = self.run(span, call, id, arguments);
        self.frame = outer_frame;
        self.callers = callers;
        self.location = location;
        self.active.pop();
        results
    }

    /// The caller restores `callers` and `location` afterwards.
    fn run(
        &mut self,
        span: Span,
        call: &ast::Call,
        id: ProcedureId,
        arguments: &[Term],
    ) -> Lower<Vec<Term>> {
        let outside = self.callers.clone();
        let inside = self.source_location(span).into_callers();
        let barrier = self.barrier_scope(id);
        let implementation = if barrier.is_some() { None } else { self.implementation(id)? };
        let results = self.bind_signature(id, implementation, arguments)?;
        self.callers = inside.clone();
        self.check_requires(span, call, id, implementation)?;
        if let Some(implementation) = implementation {
            self.location = None;
            for &result in &results {
                self.forget(span, result, Fresh::Arbitrary);
            }
            self.inline(id, implementation, Owner::Callee)?;
        } else {
            // With no body to point into, the effect is shown at the call.
            self.callers = outside;
            if let Some(scope) = barrier {
                self.barrier(span, call, scope, arguments);
                if !self.unit.checked.implementations(id).is_empty() {
                    let note = "the barrier procedure's body is ignored: it is only a barrier";
                    self.remark(Remark::Note(note.into()));
                }
            } else if let Some(count) = self.leading_zeros(span, id, arguments) {
                return Ok(vec![count]);
            } else {
                self.unknown_code(span, id, &results)?;
            }
            self.callers = inside;
            for clause in &self.program[id].ensures {
                let procedure = self.procedure_name(id).to_owned();
                self.rely_on(clause, ir::Clause::Postcondition { procedure })?;
            }
        }
        Ok(results.into_iter().map(|result| self.value_of(result, span)).collect())
    }

    pub fn implementation(&self, id: ProcedureId) -> Lower<Option<&'a Implementation>> {
        match *self.unit.checked.implementations(id) {
            [] => Ok(None),
            [only] => Ok(Some(&self.program[only])),
            [_, second, ..] => {
                let name = self.procedure_name(id);
                unsupported(
                    self.program[second].span,
                    format!("`{name}` has more than one implementation"),
                )
            }
        }
    }

    /// Binds the parameters to the arguments, and the results to new storage, which it returns.
    pub fn bind_signature(
        &mut self,
        id: ProcedureId,
        implementation: Option<&Implementation>,
        arguments: &[Term],
    ) -> Lower<Vec<Binding>> {
        let procedure = &self.program[id];
        let mut results = Vec::new();
        for &result in implementation.map_or(&procedure.results, |it| &it.results) {
            results.push(self.private(result)?);
        }
        // The body and the contract each have their own names for the same values.
        let values = arguments.iter().copied().map(Binding::Value);
        let bindings: Vec<Binding> = values.chain(results.iter().copied()).collect();
        let mut bind = |parameters: &[ast::VarId], results: &[ast::VarId]| {
            for (&variable, &binding) in parameters.iter().chain(results).zip(&bindings) {
                self.symbols.bind(variable, Some(binding));
            }
        };
        if let Some(implementation) = implementation {
            bind(&implementation.parameters, &implementation.results);
        }
        bind(&procedure.parameters, &procedure.results);
        Ok(results)
    }

    pub fn is_procedure_wide(&self, clause: &Clause) -> bool {
        self.unit.bugle_marked(&clause.attributes, "procedure_wide_invariant")
    }

    /// As in Boogie, a `free` precondition is assumed by the body, if there is one. The others are
    /// proved at each call, unless the call is `free`.
    fn check_requires(
        &mut self,
        span: Span,
        call: &ast::Call,
        id: ProcedureId,
        implementation: Option<&Implementation>,
    ) -> Lower<()> {
        let (procedure, name) = (&self.program[id], self.procedure_name(id));
        if call.free && !procedure.requires.is_empty() {
            self.trust(ir::Clause::FreeCall { procedure: name.to_owned() }, span);
        }
        for clause in &procedure.requires {
            let applies = if clause.free { implementation.is_some() } else { !call.free };
            if applies && !self.is_procedure_wide(clause) {
                self.establish(clause, &format!("the precondition of `{name}` fails"))?;
            }
        }
        if implementation.is_some() {
            for &parameter in &procedure.parameters {
                self.assume_where(parameter)?;
            }
        }
        Ok(())
    }

    /// Lowers a body whose signature is bound, and proves its postconditions.
    pub fn inline(
        &mut self,
        id: ProcedureId,
        implementation: &'a Implementation,
        owner: Owner,
    ) -> Lower<()> {
        let procedure = &self.program[id];
        self.declare_locals(implementation, owner);
        for &variable in procedure.results.iter().chain(&implementation.locals) {
            self.assume_where(variable)?;
        }
        let ensures = if self.input.only_requires { &[] } else { &procedure.ensures[..] };
        // Every proof comes before a `free` clause can help it. Nothing follows the kernel, so its
        // `free` clauses are of no use.
        let mut clauses: Vec<&Clause> = ensures.iter().filter(|clause| !clause.free).collect();
        if owner == Owner::Callee {
            clauses.extend(ensures.iter().filter(|clause| clause.free));
        }
        let closing_brace = syntax::closing_brace(&implementation.body);
        let needs_exit = owner == Owner::Callee || !clauses.is_empty();
        self.frame.exit = needs_exit.then(|| self.new_block(closing_brace));
        let start = self.ir.current_block();
        self.body(&implementation.body)?;
        self.procedure_wide_invariants(id, start)?;
        let Some(exit) = self.frame.exit else { return Ok(()) };
        self.enter(exit);
        for clause in clauses {
            let message = format!("the postcondition of `{}` fails", self.procedure_name(id));
            self.establish(clause, &message)?;
        }
        if owner == Owner::Kernel {
            self.end_block(closing_brace, Exit::Return);
        }
        Ok(())
    }

    fn declare_locals(&mut self, implementation: &Implementation, owner: Owner) {
        for &local in &implementation.locals {
            // A shared local is one variable for all calls.
            if self.is_tile_static(local) {
                continue;
            }
            // One of a type that is not modelled fails at its use.
            let binding = self.private(local).ok();
            self.symbols.bind(local, binding);
            // A call in a loop must not see what the last call left.
            if owner == Owner::Callee
                && let Some(binding) = binding
            {
                self.forget(implementation.span, binding, Fresh::Arbitrary);
            }
        }
    }

    /// Proves a procedure's `{:procedure_wide_invariant}` clauses at the head of each of its loops.
    fn procedure_wide_invariants(&mut self, id: ProcedureId, start: BlockId) -> Lower<()> {
        let clauses =
            self.program[id].requires.iter().filter(|clause| self.is_procedure_wide(clause));
        let clauses: Vec<&Clause> = clauses.collect();
        if clauses.is_empty() || self.input.only_requires {
            return Ok(());
        }
        let headers = cfg::cycle_heads(&self.ir.blocks, start);
        for header in std::mem::take(&mut self.frame.entrances) {
            if !headers.contains(&header) {
                continue;
            }
            let rest = std::mem::take(&mut self.ir.blocks[header].statements);
            self.enter(header);
            for clause in &clauses {
                self.establish(clause, "function-wide invariant")?;
            }
            self.ir.blocks[header].statements.extend(rest);
        }
        Ok(())
    }

    fn barrier_scope(&self, id: ProcedureId) -> Option<Scope> {
        let attributes = &self.program[id].attributes;
        if self.unit.bugle_marked(attributes, "grid_barrier") {
            return Some(Scope::Grid);
        }
        syntax::marked(self.program, attributes, "barrier").then_some(Scope::Group)
    }

    /// In Bugle's dialect the arguments are the two fence flags. In the other there are none.
    fn barrier(&mut self, span: Span, call: &ast::Call, scope: Scope, arguments: &[Term]) {
        let terms = &mut self.ir.terms;
        let set = terms.constant(Sort::Bv(1), 1);
        let (local_flag, global_flag) = match *arguments {
            [local, global] => (local, global),
            _ => (set, set),
        };
        let orders_shared = terms.eq(local_flag, set);
        let orders_global = terms.eq(global_flag, set);
        let id = syntax::number(self.program, &call.attributes, "barrier_id");
        let barrier = Barrier {
            id,
            scope,
            attendance: Attendance::All,
            mask: None,
            subgroup: None,
            orders_shared,
            orders_global,
            count: None,
        };
        self.emit(span, Action::Barrier(Box::new(barrier)));
        self.barriers += 1;
    }

    /// The result of Bugle's `BV32_CTLZ(value, undefined_at_zero)`, which its postconditions spell
    /// out.
    fn leading_zeros(&mut self, span: Span, id: ProcedureId, arguments: &[Term]) -> Option<Term> {
        let (&[value, undefined], &[result]) = (arguments, &self.program[id].results[..]) else {
            return None;
        };
        let sort = self.ir.terms.sort(value);
        let fits =
            self.ir.terms.sort(undefined) == Sort::Bool && self.variable_sort(result).ok()? == sort;
        let is_named = bugle::is_leading_zeros(self.procedure_name(id), sort.width());
        if self.unit.dialect != Dialect::Bugle || !fits || !is_named {
            return None;
        }
        let mut if_zero = self.ir.terms.constant(sort, sort.width());
        if !self.ir.terms.is(undefined, 0) {
            let any = self.fresh(span, sort, Fresh::Guess);
            if_zero = self.ir.terms.ite(undefined, any, if_zero);
        }
        Some(builtins::leading_zeros(&mut self.ir.terms, value, if_zero))
    }

    /// A procedure with no body may access all that it `modifies`, and return anything.
    fn unknown_code(&mut self, span: Span, id: ProcedureId, results: &[Binding]) -> Lower<()> {
        let (unit, procedure) = (self.unit, &self.program[id]);
        let (is_bugle, name) = (unit.dialect == Dialect::Bugle, self.procedure_name(id));
        if is_bugle && bugle::FENCES.contains(&name) {
            self.emit(span, Action::Fence(Fence::VAGUE));
        }
        let modified = procedure.modifies.iter().map(|&name| unit.checked.var(name));
        let modified: Vec<ast::VarId> =
            modified.filter(|&global| unit.variable_hint(global).is_none()).collect();
        for &global in &modified {
            if let Binding::Object(object) = self.binding(global)? {
                self.emit(span, Action::Clobber { object });
            }
        }
        let fresh =
            if is_bugle && bugle::is_random(name) { Fresh::Arbitrary } else { Fresh::Guess };
        for &result in results {
            self.forget(span, result, fresh);
        }
        for &variable in modified.iter().chain(&procedure.results) {
            self.assume_where(variable)?;
        }
        Ok(())
    }
}
