//! Prints a program as text that parses to the same tree, with only the parentheses that this
//! needs.

use super::lexer::is_plain_name;
use super::operators::{Grouping, Precedence};
use super::tree::*;
use super::with_stack;

pub(crate) fn print(program: &Program) -> String {
    let mut printer = Printer { program, out: String::new(), depth: 0 };
    let mut previous = None;
    for &decl in &program.decls {
        let kind = std::mem::discriminant(&decl);
        let tall = matches!(decl, Decl::Procedure(_) | Decl::Implementation(_));
        if previous.replace(kind).is_some_and(|previous| previous != kind || tall) {
            printer.put("\n");
        }
        printer.decl(decl).put("\n");
    }
    printer.out
}

/// Each method prints one thing and returns the printer, so that a line of code reads like the line
/// that it prints.
struct Printer<'a> {
    program: &'a Program,
    out: String,
    depth: usize,
}

impl Printer<'_> {
    fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        self.put(if condition { text } else { "" })
    }

    fn line(&mut self, depth: usize) -> &mut Self {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("  ", depth));
        self
    }

    fn name(&mut self, symbol: Symbol) -> &mut Self {
        let text = &self.program[symbol];
        let like_directive = text.starts_with('#') && self.out.ends_with('\n');
        self.put_if(like_directive || !is_plain_name(text), "\\").put(text)
    }

    fn list<T: Copy>(
        &mut self,
        items: &[T],
        each: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, &item) in items.iter().enumerate() {
            each(self.put_if(index > 0, ", "), item);
        }
        self
    }

    fn attributes(&mut self, attributes: &[Attribute]) -> &mut Self {
        for Attribute { name, arguments, .. } in attributes {
            self.put("{:").name(name.symbol).put_if(!arguments.is_empty(), " ");
            self.list(arguments, Self::attribute_argument).put("} ");
        }
        self
    }

    fn attribute_argument(&mut self, argument: AttributeArgument) -> &mut Self {
        let program = self.program;
        match argument {
            AttributeArgument::Expr(expr) => self.expr(expr),
            AttributeArgument::String(text) => self.put("\"").put(&program[text]).put("\""),
        }
    }
}

/// Declarations.
impl Printer<'_> {
    fn decl(&mut self, decl: Decl) -> &mut Self {
        let program = self.program;
        match decl {
            Decl::Type(id) => self.type_decl(&program[id]),
            Decl::Variable(id) => self.variable_decl(id),
            Decl::Function(id) => self.function(&program[id]),
            Decl::Axiom(id) => {
                self.predicate("axiom ", &program[id].attributes, program[id].condition)
            }
            Decl::Procedure(id) => self.procedure(&program[id]),
            Decl::Implementation(id) => {
                let Implementation { attributes, name, parameters, results, .. } = &program[id];
                self.put("implementation ")
                    .attributes(attributes)
                    .heading(*name, parameters, results)
                    .body(id)
            }
        }
    }

    fn type_decl(&mut self, decl: &TypeDecl) -> &mut Self {
        self.put("type ").attributes(&decl.attributes).name(decl.name.symbol);
        for parameter in &decl.parameters {
            self.put(" ").name(parameter.symbol);
        }
        if let Some(definition) = decl.definition {
            self.put(" = ").ty(definition);
        }
        self.put(";")
    }

    fn variable_decl(&mut self, var: VarId) -> &mut Self {
        let is_constant = matches!(self.program[var].kind, VarKind::Constant { .. });
        self.put(if is_constant { "const " } else { "var " }).variable(var).put(";")
    }

    fn variable(&mut self, var: VarId) -> &mut Self {
        let variable = &self.program[var];
        self.attributes(&variable.attributes)
            .put_if(variable.kind == VarKind::Constant { unique: true }, "unique ");
        if !self.program[variable.name.symbol].is_empty() {
            self.name(variable.name.symbol).put(": ");
        }
        self.ty(variable.ty);
        match variable.where_clause {
            Some(clause) => self.put(" where ").expr(clause),
            None => self,
        }
    }

    fn heading(&mut self, name: Name, parameters: &[VarId], results: &[VarId]) -> &mut Self {
        self.name(name.symbol).put("(").list(parameters, Self::variable).put(")");
        if results.is_empty() {
            self
        } else {
            self.put(" returns (").list(results, Self::variable).put(")")
        }
    }

    fn function(&mut self, function: &Function) -> &mut Self {
        self.put("function ").attributes(&function.attributes);
        let result = &self.program[function.result];
        if result.attributes.is_empty() && self.program[result.name.symbol].is_empty() {
            self.heading(function.name, &function.parameters, &[]).put(": ").ty(result.ty);
        } else {
            self.heading(function.name, &function.parameters, &[function.result]);
        }
        match function.body {
            Some(body) => self.put(" { ").expr(body).put(" }"),
            None => self.put(";"),
        }
    }

    fn procedure(&mut self, procedure: &Procedure) -> &mut Self {
        self.put("procedure ").attributes(&procedure.attributes);
        self.heading(procedure.name, &procedure.parameters, &procedure.results)
            .put_if(procedure.body.is_none(), ";");
        self.clauses("requires ", &procedure.requires);
        if !procedure.modifies.is_empty() {
            self.line(1).put("modifies ").exprs(&procedure.modifies).put(";");
        }
        self.clauses("ensures ", &procedure.ensures);
        match procedure.body {
            Some(body) => self.body(body),
            None => self,
        }
    }

    fn clauses(&mut self, keyword: &str, clauses: &[Clause]) -> &mut Self {
        for clause in clauses {
            self.line(self.depth + 1).put_if(clause.free, "free ");
            self.predicate(keyword, &clause.attributes, clause.condition);
        }
        self
    }

    fn predicate(
        &mut self,
        keyword: &str,
        attributes: &[Attribute],
        condition: ExprId,
    ) -> &mut Self {
        self.put(keyword).attributes(attributes).expr(condition).put(";")
    }

    fn ty(&mut self, ty: TypeExprId) -> &mut Self {
        let program = self.program;
        with_stack(|| match &program[ty].kind {
            TypeExprKind::Bool => self.put("bool"),
            TypeExprKind::Int => self.put("int"),
            TypeExprKind::Real => self.put("real"),
            TypeExprKind::Inferred => self,
            TypeExprKind::Map(indices, element) => {
                self.put("[").list(indices, Self::ty).put("]").ty(*element)
            }
            TypeExprKind::Named(name, arguments) => {
                self.name(name.symbol);
                for &argument in arguments {
                    let compound = match &program[argument].kind {
                        TypeExprKind::Named(_, arguments) => !arguments.is_empty(),
                        kind => matches!(kind, TypeExprKind::Map(..)),
                    };
                    self.put(" ").put_if(compound, "(").ty(argument).put_if(compound, ")");
                }
                self
            }
        })
    }
}

/// Statements.
impl Printer<'_> {
    fn body(&mut self, id: ImplementationId) -> &mut Self {
        let implementation = &self.program[id];
        self.line(0).put("{");
        for &local in &implementation.locals {
            self.line(1).variable_decl(local);
        }
        self.rest_of_block(&implementation.body)
    }

    fn rest_of_block(&mut self, block: &Block) -> &mut Self {
        self.depth += 1;
        for statement in &block.statements {
            let is_label = matches!(statement.kind, StmtKind::Label(_));
            with_stack(|| {
                _ = self.line(self.depth - usize::from(is_label)).statement(&statement.kind)
            });
        }
        self.depth -= 1;
        self.line(self.depth).put("}")
    }

    fn statement(&mut self, statement: &StmtKind) -> &mut Self {
        match statement {
            StmtKind::Label(name) => self.name(name.symbol).put(":"),
            StmtKind::Assert(attributes, condition) => {
                self.predicate("assert ", attributes, *condition)
            }
            StmtKind::Assume(attributes, condition) => {
                self.predicate("assume ", attributes, *condition)
            }
            StmtKind::Havoc(targets) => self.put("havoc ").exprs(targets).put(";"),
            StmtKind::Assign { targets, values } => {
                self.exprs(targets).put(" := ").exprs(values).put(";")
            }
            StmtKind::Call(call) => {
                self.put_if(call.free, "free ").put("call ").attributes(&call.attributes);
                self.exprs(&call.targets).put_if(!call.targets.is_empty(), " := ");
                self.name(call.procedure.symbol).put("(").exprs(&call.arguments).put(");")
            }
            StmtKind::If { arms, otherwise } => {
                for (index, arm) in arms.iter().enumerate() {
                    self.put_if(index > 0, " else ")
                        .put("if ")
                        .guard(arm.guard)
                        .put(" {")
                        .rest_of_block(&arm.body);
                }
                match otherwise {
                    Some(block) => self.put(" else {").rest_of_block(block),
                    None => self,
                }
            }
            StmtKind::While { guard, invariants, body } => {
                self.put("while ").guard(*guard).clauses("invariant ", invariants);
                let printer =
                    if invariants.is_empty() { self.put(" ") } else { self.line(self.depth) };
                printer.put("{").rest_of_block(body)
            }
            StmtKind::Break(None) => self.put("break;"),
            StmtKind::Break(Some(label)) => self.put("break ").name(label.symbol).put(";"),
            StmtKind::Goto(labels) => {
                self.put("goto ").list(labels, |to, label| to.name(label.symbol)).put(";")
            }
            StmtKind::Return => self.put("return;"),
        }
    }

    fn guard(&mut self, guard: Guard) -> &mut Self {
        match guard {
            Guard::Expr(condition) => self.put("(").expr(condition).put(")"),
            Guard::Any(_) => self.put("(*)"),
        }
    }
}

/// Expressions.
impl Printer<'_> {
    fn exprs(&mut self, exprs: &[ExprId]) -> &mut Self {
        self.list(exprs, Self::expr)
    }

    fn expr(&mut self, id: ExprId) -> &mut Self {
        let program = self.program;
        with_stack(|| match &program[id].kind {
            ExprKind::Bool(value) => self.put(&value.to_string()),
            ExprKind::Int(value) => self.put(&value.to_string()),
            ExprKind::Real(text) => self.put(&program[*text]),
            ExprKind::BitVector { value, width } => self.put(&format!("{value}bv{width}")),
            ExprKind::Var(name) => self.name(*name),
            ExprKind::Apply(name, arguments) => {
                self.name(name.symbol).put("(").exprs(arguments).put(")")
            }
            ExprKind::Old(operand) => self.put("old(").expr(*operand).put(")"),
            ExprKind::Unary(UnaryOp::Not, operand) => {
                self.put("!").operand(*operand, Precedence::Prefix)
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                self.put("-").operand(*operand, Precedence::Prefix)
            }
            ExprKind::Unary(UnaryOp::ToInt, operand) => self.put("int(").expr(*operand).put(")"),
            ExprKind::Unary(UnaryOp::ToReal, operand) => self.put("real(").expr(*operand).put(")"),
            ExprKind::Binary(op, left, right) => {
                self.side(*left, |inner| inner.grouping(*op) == Grouping::Left)
                    .put(" ")
                    .put(op.text())
                    .put(" ");
                self.side(*right, |inner| op.grouping(inner) == Grouping::Right)
            }
            ExprKind::Select(map, indices) => {
                self.operand(*map, Precedence::Term).put("[").exprs(indices).put("]")
            }
            ExprKind::Store(map, indices, value) => self
                .operand(*map, Precedence::Term)
                .put("[")
                .exprs(indices)
                .put(" := ")
                .expr(*value)
                .put("]"),
            ExprKind::Extract { operand, high, low } => {
                self.operand(*operand, Precedence::Term).put(&format!("[{high}:{low}]"))
            }
            ExprKind::If(condition, then, otherwise) => self
                .put("if ")
                .expr(*condition)
                .put(" then ")
                .expr(*then)
                .put(" else ")
                .expr(*otherwise),
            ExprKind::Coerce(operand, ty) => {
                self.operand(*operand, Precedence::Coercion).put(": ").ty(*ty)
            }
            ExprKind::Binder(binder) => self.binder(binder),
            ExprKind::Let { variables, values, body } => {
                self.put("(var ").list(variables, |to, var| to.name(program[var].name.symbol));
                self.put(" := ").exprs(values).put("; ").expr(*body).put(")")
            }
        })
    }

    fn binder(&mut self, binder: &Binder) -> &mut Self {
        self.put("(")
            .put(binder.kind.text())
            .put(" ")
            .list(&binder.variables, Self::variable)
            .put(" :: ");
        self.attributes(&binder.attributes);
        for trigger in &binder.triggers {
            self.put("{ ").exprs(trigger).put(" } ");
        }
        self.expr(binder.body).put(")")
    }

    fn bracketed(&mut self, id: ExprId) -> &mut Self {
        self.put("(").expr(id).put(")")
    }

    /// Prints an expression where nothing looser than `least` may stand bare.
    fn operand(&mut self, id: ExprId, least: Precedence) -> &mut Self {
        let precedence = match self.program[id].kind {
            ExprKind::If(..) => Precedence::Conditional,
            ExprKind::Binary(op, ..) => op.precedence(),
            ExprKind::Unary(UnaryOp::Not | UnaryOp::Negate, _) => Precedence::Prefix,
            ExprKind::Coerce(..) => Precedence::Coercion,
            _ => Precedence::Term,
        };
        if precedence < least { self.bracketed(id) } else { self.expr(id) }
    }

    /// Prints one side of a binary operation. `holds_together` tells which operations there may
    /// stand bare.
    fn side(&mut self, id: ExprId, holds_together: impl Fn(BinaryOp) -> bool) -> &mut Self {
        match self.program[id].kind {
            ExprKind::Binary(op, ..) if holds_together(op) => self.expr(id),
            ExprKind::Binary(..) => self.bracketed(id),
            // Boogie would take a `<` after a type's name for the start of type parameters.
            ExprKind::Coerce(..) => self.bracketed(id),
            _ => self.operand(id, Precedence::Prefix),
        }
    }
}
