//! Statements, labels and the frame that `modifies` sets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, count};
use crate::base::source::{Diagnostic, Span};
use crate::boogie_ast::Mode;
use crate::boogie_ast::tree::*;
use crate::boogie_ast::types::TypeId;

/// What is known about the implementation being checked.
#[derive(Default)]
struct Body {
    /// The globals that it may change, where that is checked.
    frame: Option<FxHashSet<VarId>>,
    labels: FxHashMap<Symbol, Span>,
    jumps: Vec<Name>,
    enclosing: Vec<Enclosing>,
    assigned_assumptions: FxHashSet<VarId>,
}

/// An `if` or a `while` that a `break` may leave.
struct Enclosing {
    label: Option<Symbol>,
    is_loop: bool,
}

impl Checker<'_> {
    pub(super) fn body(&mut self, block: &Block, procedure: Option<&Procedure>) {
        let framed = procedure.filter(|_| self.mode == Mode::Boogie);
        let frame = framed.map(|procedure| self.modified(procedure).into_iter().collect());
        let mut body = Body { frame, ..Body::default() };
        self.block(block, &mut body);
        for &label in body.jumps.iter().filter(|label| !body.labels.contains_key(&label.symbol)) {
            self.undeclared::<()>("label", label, |_, other| body.labels.contains_key(&other));
        }
    }

    fn modified(&self, procedure: &Procedure) -> Vec<VarId> {
        let variables =
            procedure.modifies.iter().filter_map(|name| self.out.expr_vars[name.0 as usize]);
        variables.filter(|&var| self.program[var].kind == VarKind::Global).collect()
    }

    fn block(&mut self, block: &Block, body: &mut Body) {
        let mut label = None;
        for statement in &block.statements {
            crate::boogie_ast::with_stack(|| self.statement(statement, label, body));
            label =
                if let StmtKind::Label(name) = statement.kind { Some(name.symbol) } else { None };
        }
    }

    fn statement(&mut self, statement: &Stmt, label: Option<Symbol>, body: &mut Body) {
        match &statement.kind {
            StmtKind::Label(name) => {
                if let Some(first) = body.labels.insert(name.symbol, name.span) {
                    self.duplicate("label", *name, first);
                }
            }
            StmtKind::Assert(attributes, condition) => {
                self.predicate(attributes, *condition, "an assertion")
            }
            StmtKind::Assume(attributes, condition) => {
                self.predicate(attributes, *condition, "an assumption")
            }
            StmtKind::Havoc(targets) => {
                for &target in targets {
                    self.target(target, body);
                }
            }
            StmtKind::Assign { targets, values } => {
                self.assignment(targets, values, statement.span, body)
            }
            StmtKind::Call(call) => self.call(call, body),
            StmtKind::If { arms, otherwise } => {
                body.enclosing.push(Enclosing { label, is_loop: false });
                for arm in arms {
                    self.guard(arm.guard);
                    self.block(&arm.body, body);
                }
                otherwise.iter().for_each(|block| self.block(block, body));
                body.enclosing.pop();
            }
            StmtKind::While { guard, invariants, body: block } => {
                self.guard(*guard);
                for invariant in invariants {
                    self.predicate(&invariant.attributes, invariant.condition, "an invariant");
                }
                body.enclosing.push(Enclosing { label, is_loop: true });
                self.block(block, body);
                body.enclosing.pop();
            }
            StmtKind::Break(None) if !body.enclosing.iter().any(|outer| outer.is_loop) => {
                self.report(statement.span, "this `break` is not inside a loop");
            }
            StmtKind::Break(Some(name))
                if !body.enclosing.iter().any(|outer| outer.label == Some(name.symbol)) =>
            {
                let text = self.text(name.symbol);
                self.report(
                    name.span,
                    format!("`{text}` is not the label of an enclosing `if` or `while`"),
                );
            }
            StmtKind::Goto(labels) => body.jumps.extend(labels),
            StmtKind::Break(_) | StmtKind::Return => {}
        }
    }

    fn guard(&mut self, guard: Guard) {
        if let Guard::Expr(condition) = guard {
            self.expect(condition, Some(TypeId::BOOL), "a condition");
        }
    }

    fn predicate(&mut self, attributes: &[Attribute], condition: ExprId, what: &str) {
        self.statement_attributes(attributes);
        self.expect(condition, Some(TypeId::BOOL), what);
    }

    fn statement_attributes(&mut self, attributes: &[Attribute]) {
        self.attributes(attributes);
        if let Some(id) = self.string_attribute(attributes, "id")
            && let Some(first) = self.statement_ids.insert(id.symbol, id.span)
        {
            self.duplicate("statement id", id, first);
        }
    }

    /// Checks something that is assigned to, and returns the variable that changes.
    fn target(&mut self, target: ExprId, body: &Body) -> Option<VarId> {
        self.infer(target);
        let mut root = target;
        while let ExprKind::Select(map, _) = self.program[root].kind {
            root = map;
        }
        let var = self.out.expr_vars[root.0 as usize]?;
        let (span, name) = (self.program[root].span, self.text(self.program[var].name.symbol));
        match self.program[var].kind {
            VarKind::Constant { .. } => {
                self.report(span, format!("constant `{name}` cannot be changed"))
            }
            VarKind::Parameter => {
                self.report(span, format!("parameter `{name}` cannot be changed"))
            }
            VarKind::Global => self.require_in_frame(var, span, "this", body),
            VarKind::Result | VarKind::Local | VarKind::Bound => {}
        }
        Some(var)
    }

    /// Checks the targets of one statement, which must be different variables.
    fn targets(&mut self, targets: &[ExprId], body: &Body) {
        let mut seen = FxHashMap::default();
        for &target in targets {
            let span = self.program[target].span;
            if let Some(var) = self.target(target, body).filter(|_| targets.len() > 1)
                && let Some(first) = seen.insert(var, span)
            {
                let message = format!(
                    "one statement assigns `{}` twice",
                    self.text(self.program[var].name.symbol)
                );
                self.errors.push(Diagnostic::at(span, message).label(first, "first assigned here"));
            }
        }
    }

    fn require_in_frame(&mut self, global: VarId, span: Span, subject: &str, body: &Body) {
        if body.frame.as_ref().is_some_and(|frame| !frame.contains(&global)) {
            let name = self.text(self.program[global].name.symbol);
            let message = format!(
                "{subject} changes `{name}`, which is not in the procedure's `modifies` clause"
            );
            self.errors.push(
                Diagnostic::at(span, message)
                    .help(format!("add `modifies {name};` to the procedure")),
            );
        }
    }

    fn assignment(&mut self, targets: &[ExprId], values: &[ExprId], span: Span, body: &mut Body) {
        self.targets(targets, body);
        if targets.len() != values.len() {
            let (targets, given) = (count(targets.len(), "target"), count(values.len(), "value"));
            self.report(span, format!("this assignment has {targets} and {given}"));
            return self.infer_all(values);
        }
        for (&target, &value) in targets.iter().zip(values) {
            self.expect(value, self.out.expr_types[target.0 as usize], "the assigned value");
            if let Some(var) = self.out.expr_vars[target.0 as usize]
                && self.is_set(&self.program[var].attributes, "assumption")
            {
                self.assumption_assignment(var, value, span, body);
            }
        }
    }

    fn assumption_assignment(&mut self, var: VarId, value: ExprId, span: Span, body: &mut Body) {
        let strengthens = match self.program[value].kind {
            ExprKind::Binary(BinaryOp::And, left, _) => {
                self.out.expr_vars[left.0 as usize] == Some(var)
            }
            _ => false,
        };
        if !strengthens || !body.assigned_assumptions.insert(var) {
            let name = self.text(self.program[var].name.symbol);
            self.report(
                span,
                format!(
                    "`{{:assumption}}` variable `{name}` may be assigned once, as `{name} && ...`"
                ),
            );
        }
    }

    fn call(&mut self, call: &Call, body: &Body) {
        self.statement_attributes(&call.attributes);
        self.targets(&call.targets, body);
        let Some(callee) = self.find_procedure(call.procedure) else {
            return self.infer_all(&call.arguments);
        };
        let callee = &self.program[callee];
        self.arguments(call.procedure, &call.arguments, &callee.parameters, callee.span);
        if call.targets.len() == callee.results.len() {
            for (&target, &result) in call.targets.iter().zip(&callee.results) {
                let found = self.out.expr_types[target.0 as usize];
                self.compare(
                    target,
                    found,
                    self.type_of(result),
                    "the variable that takes this result",
                );
            }
        } else {
            let (name, results) =
                (self.text(call.procedure.symbol), count(callee.results.len(), "result"));
            let message = format!("`{name}` has {results}, not {}", call.targets.len());
            self.errors.push(
                Diagnostic::at(call.procedure.span, message).label(callee.span, "declared here"),
            );
        }
        for global in self.modified(callee) {
            self.require_in_frame(global, call.procedure.span, "this call", body);
        }
    }
}
