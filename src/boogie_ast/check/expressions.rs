//! Expressions, triggers and the arguments of attributes.

use rustc_hash::FxHashSet;

use super::{Checker, States, count};
use crate::base::source::{Diagnostic, Span};
use crate::boogie_ast::operators::Precedence;
use crate::boogie_ast::tree::*;
use crate::boogie_ast::types::{Type, TypeId};
use crate::boogie_ast::with_stack;

const WRITE_DIV: &str =
    "`/` always gives a `real`: write `div` to divide integers, as in `n div 2`";

fn is_number(ty: TypeId) -> bool {
    ty == TypeId::INT || ty == TypeId::REAL
}

impl Checker<'_> {
    /// Checks an expression and records its type.
    pub(super) fn infer(&mut self, id: ExprId) -> Option<TypeId> {
        let ty = with_stack(|| self.infer_kind(id));
        self.out.expr_types[id.0 as usize] = ty;
        ty
    }

    pub(super) fn infer_all(&mut self, exprs: &[ExprId]) {
        for &expr in exprs {
            self.infer(expr);
        }
    }

    pub(super) fn expect(&mut self, expr: ExprId, wanted: Option<TypeId>, what: &str) {
        let found = self.infer(expr);
        self.compare(expr, found, wanted, what);
    }

    pub(super) fn compare(
        &mut self,
        expr: ExprId,
        found: Option<TypeId>,
        wanted: Option<TypeId>,
        what: &str,
    ) {
        if let (Some(found), Some(wanted)) = (found, wanted)
            && found != wanted
        {
            let message = format!(
                "{what} must be `{}`, not `{}`",
                self.describe(wanted),
                self.describe(found)
            );
            let help = match (wanted, found) {
                (TypeId::INT, TypeId::REAL) if self.divides_integers(expr) => Some(WRITE_DIV),
                (TypeId::BOOL, TypeId::INT) => Some("a number is no condition: write `x != 0`"),
                _ => None,
            };
            let error = Diagnostic::at(self.program[expr].span, message);
            self.errors.push(Diagnostic { help: help.map(str::to_owned), ..error });
        }
    }

    /// Whether an expression that has been checked is a `real` because `/` divides two integers.
    fn divides_integers(&self, expr: ExprId) -> bool {
        let is = |id: ExprId, ty| self.out.expr_types[id.0 as usize] == Some(ty);
        let mut waiting = vec![expr];
        while let Some(id) = waiting.pop() {
            match self.program[id].kind {
                _ if !is(id, TypeId::REAL) => {}
                ExprKind::Binary(BinaryOp::RealDiv, a, b)
                    if is(a, TypeId::INT) && is(b, TypeId::INT) =>
                {
                    return true;
                }
                ExprKind::Binary(_, a, b) | ExprKind::If(_, a, b) => waiting.extend([a, b]),
                ExprKind::Unary(_, a) => waiting.push(a),
                _ => {}
            }
        }
        false
    }

    fn infer_kind(&mut self, id: ExprId) -> Option<TypeId> {
        let Expr { kind, span } = &self.program[id];
        let span = *span;
        match kind {
            ExprKind::Bool(_) => Some(TypeId::BOOL),
            ExprKind::Int(_) => Some(TypeId::INT),
            ExprKind::Real(_) => Some(TypeId::REAL),
            ExprKind::BitVector { width, .. } => self.bit_vector(*width as usize, span),
            ExprKind::Var(symbol) => self.variable(id, Name { symbol: *symbol, span }),
            ExprKind::Apply(name, arguments) => self.application(*name, arguments),
            ExprKind::Old(operand) => {
                if self.states != States::CurrentAndOld {
                    self.report(span, "`old` is allowed only in postconditions and statements");
                }
                self.infer(*operand)
            }
            ExprKind::Unary(op, operand) => self.unary(*op, *operand, span),
            ExprKind::Binary(op, left, right) => self.binary(*op, *left, *right, span),
            ExprKind::Select(map, indices) => self.element(*map, indices, span),
            ExprKind::Store(map, indices, value) => {
                let element = self.element(*map, indices, span);
                self.expect(*value, element, "the stored value");
                element.and(self.out.expr_types[map.0 as usize])
            }
            ExprKind::Extract { operand, high, low } => self.extract(*operand, *high, *low, span),
            ExprKind::If(condition, then, otherwise) => {
                self.expect(*condition, Some(TypeId::BOOL), "a condition");
                let ty = self.infer(*then);
                self.expect(*otherwise, ty, "like the other branch, this one");
                ty
            }
            ExprKind::Coerce(operand, ty) => {
                let ty = self.resolve_type(*ty);
                self.expect(*operand, ty, "this expression");
                ty
            }
            ExprKind::Binder(binder) => self.scoped(|checker| checker.binder(binder, span)),
            ExprKind::Let { variables, values, body } => {
                self.let_in(variables, values, *body, span)
            }
        }
    }

    fn variable(&mut self, id: ExprId, name: Name) -> Option<TypeId> {
        let Some(var) = self.lookup(name.symbol) else {
            return self
                .undeclared("variable", name, |checker, other| checker.lookup(other).is_some());
        };
        if self.states == States::None && self.program[var].kind == VarKind::Global {
            let text = self.text(name.symbol);
            self.report(
                name.span,
                format!("an axiom or a function cannot use the mutable global `{text}`"),
            );
        }
        if let Some(mentioned) = &mut self.trigger {
            mentioned.insert(var);
        }
        self.out.expr_vars[id.0 as usize] = Some(var);
        self.type_of(var)
    }

    fn application(&mut self, name: Name, arguments: &[ExprId]) -> Option<TypeId> {
        let Some(&function) = self.out.functions.get(&name.symbol) else {
            self.infer_all(arguments);
            if self.out.procedures.contains_key(&name.symbol) {
                return self.fail(
                    name.span,
                    format!("`{}` is a procedure, and needs `call`", self.text(name.symbol)),
                );
            }
            return self.undeclared("function", name, |checker, other| {
                checker.out.functions.contains_key(&other)
            });
        };
        let function = &self.program[function];
        self.arguments(name, arguments, &function.parameters, function.span);
        self.type_of(function.result)
    }

    pub(super) fn arguments(
        &mut self,
        callee: Name,
        arguments: &[ExprId],
        parameters: &[VarId],
        declared: Span,
    ) {
        if arguments.len() != parameters.len() {
            let (name, wanted) = (self.text(callee.symbol), count(parameters.len(), "argument"));
            let message = format!("`{name}` takes {wanted}, not {}", arguments.len());
            self.errors.push(Diagnostic::at(callee.span, message).label(declared, "declared here"));
            return self.infer_all(arguments);
        }
        for (&argument, &parameter) in arguments.iter().zip(parameters) {
            self.expect(argument, self.type_of(parameter), "this argument");
        }
    }

    fn refuse_in_trigger(&mut self, what: &str, span: Span) {
        if self.trigger.is_some() {
            self.report(span, format!("a trigger cannot hold `{what}`"));
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> Option<TypeId> {
        let (wanted, result, what) = match op {
            UnaryOp::Negate => {
                let ty = self.infer(operand)?;
                if is_number(ty) {
                    return Some(ty);
                }
                return self.fail(span, format!("`-` does not apply to `{}`", self.describe(ty)));
            }
            UnaryOp::Not => {
                self.refuse_in_trigger("!", span);
                (TypeId::BOOL, TypeId::BOOL, "the operand of `!`")
            }
            UnaryOp::ToInt => (TypeId::REAL, TypeId::INT, "the operand of `int`"),
            UnaryOp::ToReal => (TypeId::INT, TypeId::REAL, "the operand of `real`"),
        };
        self.expect(operand, Some(wanted), what);
        Some(result)
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> Option<TypeId> {
        use BinaryOp::*;
        if op.precedence() <= Precedence::Relation && op != Ne {
            self.refuse_in_trigger(op.text(), span);
        }
        let operands = [left, right];
        let (left, right) = self.infer(left).zip(self.infer(right))?;
        let same = left == right;
        match (op, &self.out.types[left], &self.out.types[right]) {
            (Iff | Implies | Explies | And | Or, Type::Bool, Type::Bool) => Some(TypeId::BOOL),
            (Eq | Ne, ..) if same => Some(TypeId::BOOL),
            (Lt | Le | Gt | Ge, ..) if same && is_number(left) => Some(TypeId::BOOL),
            (Add | Sub | Mul, ..) if same && is_number(left) => Some(left),
            (Div | Mod, Type::Int, Type::Int) | (Pow, Type::Real, Type::Real) => Some(left),
            (RealDiv, ..) if is_number(left) && is_number(right) => Some(TypeId::REAL),
            (Concat, Type::BitVector(high), Type::BitVector(low)) => {
                self.bit_vector((high + low) as usize, span)
            }
            (_, operand, _) => {
                let (op, left, right) = (op.text(), self.describe(left), self.describe(right));
                let mut error = Diagnostic::at(
                    span,
                    format!("`{op}` does not apply to `{left}` and `{right}`"),
                );
                if same && matches!(operand, Type::BitVector(_)) {
                    error = error.help(
                        "bit-vector operations are functions marked like `{:bvbuiltin \"bvadd\"}`",
                    );
                } else if operands.into_iter().any(|it| self.divides_integers(it)) {
                    error = error.help(WRITE_DIV);
                }
                self.errors.push(error);
                None
            }
        }
    }

    /// Checks `map[indices]`, and returns the element's type.
    fn element(&mut self, map: ExprId, indices: &[ExprId], span: Span) -> Option<TypeId> {
        let ty = self.infer(map);
        self.infer_all(indices);
        let ty = ty?;
        let Type::Map(wanted, element) = self.out.types[ty].clone() else {
            return self
                .fail(self.program[map].span, format!("`{}` is not a map", self.describe(ty)));
        };
        if wanted.len() != indices.len() {
            let (ty, wanted) = (self.describe(ty), count(wanted.len(), "subscript"));
            return self.fail(span, format!("`{ty}` takes {wanted} here, not {}", indices.len()));
        }
        for (&index, wanted) in indices.iter().zip(wanted) {
            self.compare(index, self.out.expr_types[index.0 as usize], Some(wanted), "this index");
        }
        Some(element)
    }

    fn extract(&mut self, operand: ExprId, high: u32, low: u32, span: Span) -> Option<TypeId> {
        let ty = self.infer(operand)?;
        match self.out.types[ty] {
            _ if high < low => self.fail(span, "a bit range is written `[high:low]`"),
            Type::BitVector(width) if high <= width => self.bit_vector((high - low) as usize, span),
            _ => self.fail(span, format!("`{}` has no bits [{high}:{low}]", self.describe(ty))),
        }
    }

    fn binder(&mut self, binder: &Binder, span: Span) -> Option<TypeId> {
        self.refuse_in_trigger(binder.kind.text(), span);
        self.bind(&binder.variables);
        self.variable_clauses(&binder.variables);
        for attribute in &binder.attributes {
            match (self.text(attribute.name.symbol), &attribute.arguments[..]) {
                ("nopats", &[AttributeArgument::Expr(term)])
                    if binder.kind != BinderKind::Lambda =>
                {
                    self.trigger_terms(&[term], &[]);
                }
                _ => self.attribute(attribute),
            }
        }
        for trigger in &binder.triggers {
            self.trigger_terms(trigger, &binder.variables);
        }
        if binder.kind != BinderKind::Lambda {
            self.expect(binder.body, Some(TypeId::BOOL), "a quantifier's body");
            return Some(TypeId::BOOL);
        }
        let element = self.infer(binder.body)?;
        let indices =
            binder.variables.iter().map(|&var| self.type_of(var)).collect::<Option<_>>()?;
        self.make_type(Type::Map(indices, element), span)
    }

    /// Checks a trigger, which must mention all of `variables`.
    fn trigger_terms(&mut self, terms: &[ExprId], variables: &[VarId]) {
        let reported = self.errors.len();
        let outer = self.trigger.replace(FxHashSet::default());
        for &term in terms {
            self.infer(term);
            if matches!(self.program[term].kind, ExprKind::Var(_)) {
                self.report(self.program[term].span, "a trigger must be more than a variable");
            }
        }
        let mentioned = std::mem::replace(&mut self.trigger, outer).unwrap_or_default();
        if let Some(&missing) = variables.iter().find(|var| !mentioned.contains(var))
            && self.errors.len() == reported
        {
            let name = self.text(self.program[missing].name.symbol);
            self.report(
                self.program[terms[0]].span,
                format!("this trigger does not mention `{name}`"),
            );
        }
    }

    fn let_in(
        &mut self,
        variables: &[VarId],
        values: &[ExprId],
        body: ExprId,
        span: Span,
    ) -> Option<TypeId> {
        self.infer_all(values);
        if variables.len() != values.len() {
            let (variables, values) =
                (count(variables.len(), "variable"), count(values.len(), "value"));
            self.report(span, format!("this `var` has {variables} and {values}"));
        }
        for (var, value) in variables.iter().zip(values) {
            self.out.var_types[var.0 as usize] = self.out.expr_types[value.0 as usize];
        }
        self.scoped(|checker| {
            checker.bind(variables);
            checker.infer(body)
        })
    }

    pub(super) fn attributes(&mut self, attributes: &[Attribute]) {
        attributes.iter().for_each(|attribute| self.attribute(attribute));
    }

    fn attribute(&mut self, attribute: &Attribute) {
        let reported = self.errors.len();
        let mut last = None;
        for &argument in &attribute.arguments {
            last =
                if let AttributeArgument::Expr(expr) = argument { self.infer(expr) } else { None };
        }
        let only = last.filter(|_| attribute.arguments.len() == 1).map(|ty| &self.out.types[ty]);
        let name = self.text(attribute.name.symbol);
        let wanted = match (name, only) {
            _ if self.errors.len() > reported => return,
            ("minimize" | "maximize", Some(Type::Int | Type::Real | Type::BitVector(_))) => return,
            ("minimize" | "maximize", _) => "one number or bit-vector",
            ("verified_under", Some(Type::Bool)) => return,
            ("verified_under", _) => "one `bool`",
            ("nopats", _) => "one term, and belongs on a quantifier",
            _ => return,
        };
        self.report(attribute.span, format!("`{{:{name}}}` takes {wanted}"));
    }
}
