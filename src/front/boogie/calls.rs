//! Calls: barriers, procedures with no body, and the inlining of the others.

use super::control::Frame;
use super::expressions::Reading;
use super::lowering::{Lower, Lowering, Remark, unsupported};
use super::symbols::Binding;
use super::{Dialect, builtins, syntax};
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Clause, Implementation, ProcedureId};
use crate::ir::{Action, Barrier, BlockId, Exit, Scope, Sort, Term, cfg};

/// The longest chain of calls that is inlined.
const MAX_CALL_DEPTH: usize = 4096;

/// The memory fences of CUDA and OpenCL C, which Bugle leaves as procedures with no body.
const FENCES: [&str; 7] = [
    "__threadfence",
    "__threadfence_block",
    "__threadfence_system",
    "mem_fence",
    "read_mem_fence",
    "write_mem_fence",
    "atomic_work_item_fence",
];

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
        let outer = (
            std::mem::replace(&mut self.frame, frame),
            self.callers.clone(),
            self.location.clone(),
        );
        let results = self.run(span, call, id, arguments);
        (self.frame, self.callers, self.location) = outer;
        self.active.pop();
        results
    }

    fn run(
        &mut self,
        span: Span,
        call: &ast::Call,
        id: ProcedureId,
        arguments: &[Term],
    ) -> Lower<Vec<Term>> {
        let procedure = &self.program[id];
        let at_call = (self.callers.clone(), self.location.clone());
        let inside = self.source_location(span).into_callers();
        let (barrier, implementation) = match self.barrier_scope(id) {
            Some(scope) => (Some(scope), None),
            None => (None, self.implementation(id)?),
        };
        let results = self.bind_signature(id, implementation, arguments)?;
        self.callers = inside.clone();
        self.check_requires(span, call, id, implementation.is_some())?;
        if let Some(implementation) = implementation {
            self.location = None;
            results.iter().for_each(|&result| self.forget(span, result, false));
            self.inline(id, implementation, false)?;
        } else {
            (self.callers, self.location) = at_call;
            if let Some(scope) = barrier {
                self.barrier(span, call, scope, arguments);
                if !self.unit.checked.implementations(id).is_empty() {
                    self.remark(Remark::Note(
                        "the barrier procedure's body is ignored: it is only a barrier".into(),
                    ));
                }
            } else if let Some(count) = self.leading_zeros(span, id, arguments) {
                return Ok(vec![count]);
            } else {
                self.unknown_code(span, id, &results)?;
            }
            self.callers = inside;
            let what =
                crate::ir::Clause::Postcondition { procedure: self.procedure_name(id).to_string() };
            procedure.ensures.iter().try_for_each(|clause| self.rely_on(clause, what.clone()))?;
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
        let results =
            implementation.map_or(&procedure.results, |implementation| &implementation.results);
        let results: Vec<Binding> =
            results.iter().map(|&result| self.private(result)).collect::<Lower<_>>()?;
        let own = implementation
            .map(|implementation| (&implementation.parameters, &implementation.results));
        for (parameters, outputs) in
            own.into_iter().chain([(&procedure.parameters, &procedure.results)])
        {
            let bindings =
                arguments.iter().copied().map(Binding::Value).chain(results.iter().copied());
            for (&variable, binding) in parameters.iter().chain(outputs).zip(bindings) {
                self.symbols.bind(variable, Some(binding));
            }
        }
        Ok(results)
    }

    pub fn is_procedure_wide(&self, clause: &Clause) -> bool {
        self.unit.bugle_marked(&clause.attributes, "procedure_wide_invariant")
    }

    fn check_requires(
        &mut self,
        span: Span,
        call: &ast::Call,
        id: ProcedureId,
        has_body: bool,
    ) -> Lower<()> {
        let procedure = &self.program[id];
        let what = format!("the precondition of `{}` fails", self.procedure_name(id));
        if call.free && !procedure.requires.is_empty() {
            self.trust(
                crate::ir::Clause::FreeCall { procedure: self.procedure_name(id).to_string() },
                span,
            );
        }
        for clause in &procedure.requires {
            if !self.is_procedure_wide(clause) && if clause.free { has_body } else { !call.free } {
                self.establish(clause, what.clone())?;
            }
        }
        procedure
            .parameters
            .iter()
            .filter(|_| has_body)
            .try_for_each(|&parameter| self.assume_where(parameter))
    }

    /// Lowers a body whose signature is bound, and proves its postconditions. Unless it is the
    /// kernel's, lowering goes on after them.
    pub fn inline(
        &mut self,
        id: ProcedureId,
        implementation: &'a Implementation,
        is_kernel: bool,
    ) -> Lower<()> {
        let (procedure, span) = (&self.program[id], implementation.span);
        for &local in &implementation.locals {
            // A shared local is one variable for all calls. One of a type that is not modelled
            // fails at its use.
            if !self.is_tile_static(local) {
                let binding = self.private(local).ok();
                self.symbols.bind(local, binding);
                binding
                    .filter(|_| !is_kernel)
                    .into_iter()
                    .for_each(|binding| self.forget(span, binding, false));
            }
        }
        procedure
            .results
            .iter()
            .chain(&implementation.locals)
            .try_for_each(|&variable| self.assume_where(variable))?;
        let ensures = if self.input.only_requires { &[] } else { &procedure.ensures[..] };
        let ensures: Vec<&Clause> =
            ensures.iter().filter(|clause| !(is_kernel && clause.free)).collect();
        let closing_brace =
            Span { start: implementation.body.span.end - 1, ..implementation.body.span };
        self.frame.exit =
            (!is_kernel || !ensures.is_empty()).then(|| self.new_block(closing_brace));
        let start = self.ir.current_block();
        self.body(&implementation.body)?;
        self.procedure_wide_invariants(id, start)?;
        let Some(exit) = self.frame.exit else { return Ok(()) };
        self.enter(exit);
        // Every proof comes before a `free` clause can help it.
        for free in [false, true] {
            for clause in ensures.iter().filter(|clause| clause.free == free) {
                self.establish(
                    clause,
                    format!("the postcondition of `{}` fails", self.procedure_name(id)),
                )?;
            }
        }
        if is_kernel {
            self.end_block(closing_brace, Exit::Return);
        }
        Ok(())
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
        for header in std::mem::take(&mut self.frame.entrances)
            .into_iter()
            .filter(|block| headers.contains(block))
        {
            let rest = std::mem::take(&mut self.ir.blocks[header].statements);
            self.enter(header);
            clauses
                .iter()
                .try_for_each(|clause| self.establish(clause, "function-wide invariant".into()))?;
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
        let [orders_shared, orders_global] =
            [0, 1].map(|at| terms.eq(arguments.get(at).copied().unwrap_or(set), set));
        let id = syntax::number(self.program, &call.attributes, "barrier_id");
        let barrier = Barrier { id, scope, mask: None, orders_shared, orders_global, count: None };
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
        let is_named = (1..=128).contains(&sort.width())
            && self.procedure_name(id) == format!("BV{}_CTLZ", sort.width());
        if self.unit.dialect != Dialect::Bugle || !fits || !is_named {
            return None;
        }
        let mut if_zero = self.ir.terms.constant(sort, sort.width());
        if !self.ir.terms.is(undefined, 0) {
            let any = self.arbitrary(span, sort, true);
            if_zero = self.ir.terms.ite(undefined, any, if_zero);
        }
        Some(builtins::leading_zeros(&mut self.ir.terms, value, if_zero))
    }

    /// A procedure with no body may access all that it `modifies`, and return anything.
    fn unknown_code(&mut self, span: Span, id: ProcedureId, results: &[Binding]) -> Lower<()> {
        let (unit, procedure) = (self.unit, &self.program[id]);
        if unit.dialect == Dialect::Bugle && FENCES.contains(&self.procedure_name(id)) {
            self.emit(span, Action::Fence);
        }
        let modified = procedure.modifies.iter().map(|&name| unit.checked.var(name));
        let modified: Vec<ast::VarId> =
            modified.filter(|&global| unit.variable_hint(global).is_none()).collect();
        for &global in &modified {
            if let Binding::Object(object) = self.binding(global)? {
                self.emit(span, Action::Clobber { object });
            }
        }
        // Bugle's random numbers really may be anything. Other results have a value that we do not
        // know.
        let guess = !(unit.dialect == Dialect::Bugle
            && self.procedure_name(id).contains("__bugle_random_"));
        results.iter().for_each(|&result| self.forget(span, result, guess));
        modified
            .iter()
            .chain(&procedure.results)
            .try_for_each(|&variable| self.assume_where(variable))
    }
}
