//! Expressions become terms. Each mention of memory becomes a load in the current block.

use smallvec::SmallVec;

use super::lowering::{Fresh, Lower, Lowering, Remark, unsupported, with_stack};
use super::symbols::{Application, Binding};
use super::syntax::{self, Definition};
use super::{Dialect, bugle, builtins};
use crate::base::source::Span;
use crate::boogie_ast::{
    self as ast, BinaryOp, Binder, BinderKind, ExprId, ExprKind, Name, TypeId, UnaryOp,
};
use crate::ir::{Action, Id, ObjectId, Op, Place, Role, Sort, Term};

/// What a mention of memory means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// In a statement it is an access.
    Access,
    /// In a specification it is the present value, and no access.
    Ghost,
    /// In an axiom or a kernel's precondition it is the value at the start.
    Initial,
}

/// What is around an expression.
#[derive(Clone, Copy)]
struct Context {
    reading: Reading,
    /// Inside `old(...)`.
    old: bool,
    /// Inside a quantifier or a lambda.
    quantified: bool,
    /// Inside the argument of an `__other_` function.
    other: bool,
}

/// An expression such as `A[i][j]`, where `A` is in memory.
pub(super) struct MemoryPath {
    pub object: ObjectId,
    /// Outermost first.
    pub indices: SmallVec<[ExprId; 3]>,
}

impl From<Reading> for Context {
    fn from(reading: Reading) -> Context {
        Context { reading, old: false, quantified: false, other: false }
    }
}

impl Lowering<'_, '_> {
    pub fn evaluate(&mut self, expr: ExprId, reading: Reading) -> Lower<Term> {
        self.term(expr, reading.into())
    }

    pub fn evaluate_all(&mut self, exprs: &[ExprId], reading: Reading) -> Lower<Vec<Term>> {
        self.terms(exprs, reading.into())
    }

    fn terms(&mut self, exprs: &[ExprId], context: Context) -> Lower<Vec<Term>> {
        exprs.iter().map(|&expr| self.term(expr, context)).collect()
    }

    fn term(&mut self, expr: ExprId, context: Context) -> Lower<Term> {
        self.step()?;
        with_stack(|| self.term_here(expr, context))
    }

    fn term_here(&mut self, expr: ExprId, context: Context) -> Lower<Term> {
        let program = self.program;
        let span = program[expr].span;
        let sort = self.sort(self.unit.checked.expr_type(expr), span)?;
        if let Some(MemoryPath { object, indices }) = self.memory_path(expr)? {
            let index = self.terms(&indices, context)?;
            return Ok(self.load(object, &index, span, context));
        }
        Ok(match &program[expr].kind {
            ExprKind::Bool(value) => self.ir.terms.bool(*value),
            ExprKind::Int(value) | ExprKind::BitVector { value, .. } => {
                self.ir.terms.constant(sort, value.clone())
            }
            ExprKind::Real(digits) => self.inexact(&program[*digits], &[], sort),
            ExprKind::Var(_) => self.variable(self.unit.checked.var(expr), span, context)?,
            ExprKind::Apply(name, arguments) => {
                self.application(*name, arguments, sort, context)?
            }
            ExprKind::Old(operand) => self.term(*operand, Context { old: true, ..context })?,
            ExprKind::Coerce(operand, _) => self.term(*operand, context)?,
            ExprKind::Unary(op, operand) => {
                let operand = self.term(*operand, context)?;
                self.unary(*op, operand, sort)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.term(*left, context)?, self.term(*right, context)?);
                self.binary(*op, left, right, sort)
            }
            ExprKind::Select(map, indices) => {
                let (map, index) = (self.term(*map, context)?, self.terms(indices, context)?);
                match self.ir.terms.sort(map) {
                    Sort::Map(_) => self.ir.terms.select(map, &index),
                    _ => self.inexact("select", &[&[map], &index[..]].concat(), sort),
                }
            }
            ExprKind::Store(map, indices, value) => {
                let (map, index) = (self.term(*map, context)?, self.terms(indices, context)?);
                let value = self.term(*value, context)?;
                self.updated(map, &index, value)
            }
            ExprKind::Extract { operand, high, low } => {
                let operand = self.term(*operand, context)?;
                self.ir.terms.extract(operand, *low, high - low)
            }
            ExprKind::If(condition, then, otherwise) => {
                let parts = self.terms(&[*condition, *then, *otherwise], context)?;
                self.ir.terms.ite(parts[0], parts[1], parts[2])
            }
            ExprKind::Let { variables, values, body } => {
                let values = self.terms(values, context)?;
                self.with_values(variables, &values, *body, context)?
            }
            ExprKind::Binder(binder) => self.binder(binder, sort, span, context)?,
        })
    }

    /// A map after storing into it.
    pub fn updated(&mut self, map: Term, index: &[Term], value: Term) -> Term {
        match self.ir.terms.sort(map) {
            Sort::Map(_) => self.ir.terms.store(map, index, value),
            opaque => self.inexact("store", &[&[map], index, &[value]].concat(), opaque),
        }
    }

    /// `None` unless the expression names memory.
    pub fn memory_path(&mut self, mut expr: ExprId) -> Lower<Option<MemoryPath>> {
        let mut indices = SmallVec::new();
        while let ExprKind::Select(map, outer) = &self.program[expr].kind {
            indices.insert_from_slice(0, outer);
            expr = *map;
        }
        let Some(variable) = self.unit.as_variable(expr) else { return Ok(None) };
        if self.unit.variable_hint(variable).is_some() || self.is_enabled_flag(variable) {
            return Ok(None);
        }
        Ok(match self.binding(variable)? {
            Binding::Object(object) => Some(MemoryPath { object, indices }),
            _ => None,
        })
    }

    /// Whether a variable is GPUVerify's name for "the thread gets here".
    fn is_enabled_flag(&self, variable: ast::VarId) -> bool {
        let attributes = &self.program[variable].attributes;
        ["__enabled", "__dominator_enabled"]
            .iter()
            .any(|name| self.unit.bugle_marked(attributes, name))
            && self.unit.checked.var_type(variable) == TypeId::BOOL
    }

    fn variable(&mut self, variable: ast::VarId, span: Span, context: Context) -> Lower<Term> {
        let at_start = context.reading == Reading::Initial;
        if self.is_enabled_flag(variable) {
            // This thread is here. The other one is known to be so only at the start.
            let unknown = context.other && !at_start;
            return Ok(if unknown {
                self.fresh(span, Sort::Bool, Fresh::Guess)
            } else {
                self.ir.terms.bool(true)
            });
        }
        if self.unit.variable_hint(variable).is_some() {
            if at_start {
                return unsupported(
                    span,
                    format!("`{}` has a meaning only in GPUVerify", self.unit.name(variable)),
                );
            }
            let sort = self.variable_sort(variable)?;
            return Ok(self.fresh(span, sort, Fresh::Guess));
        }
        Ok(match self.binding(variable)? {
            Binding::Variable(_) | Binding::Pointer { .. } if at_start => {
                return unsupported(span, "a condition on the kernel's start mentions a result");
            }
            binding => self.read(binding, span, context),
        })
    }

    /// The present value of private storage.
    pub fn value_of(&mut self, binding: Binding, span: Span) -> Term {
        self.read(binding, span, Reading::Access.into())
    }

    fn read(&mut self, binding: Binding, span: Span, context: Context) -> Term {
        match binding {
            Binding::Value(value) => value,
            Binding::Variable(id) => self.ir.read(id),
            Binding::Pointer { base, offset } => {
                let (base, offset) = (self.ir.read(base), self.ir.read(offset));
                self.ir.terms.binary(Op::Concat, base, offset)
            }
            Binding::Object(object) => self.load(object, &[], span, context),
        }
    }

    /// Reads the smallest row whose index can be evaluated where the load goes, and selects the
    /// rest from that. In `forall j :: A[i][j] > 0`, for example, it loads the row `A[i]`.
    fn load(&mut self, object: ObjectId, index: &[Term], span: Span, context: Context) -> Term {
        if context.reading == Reading::Initial {
            let contents = self.ir.initial(object);
            return self.ir.terms.select(contents, index);
        }
        let is_bound =
            |op| matches!(op, Op::Apply(id) if self.ir.functions[id].role == Role::Bound);
        let mut known =
            if context.quantified { self.prefix_without(index, is_bound) } else { index };
        let is_access = context.reading == Reading::Access && !self.depends_on_other(index);
        let row = if context.old && !self.symbols.locals.contains(&object) {
            // The access happens here, but the value is that of the procedure's start, where the
            // procedure's own variables have no value yet.
            if is_access {
                self.access(place(object, known), span);
            }
            let is_own = |op| matches!(op, Op::Var(id) if id.index() >= self.frame.first_variable);
            known = self.prefix_without(known, is_own);
            let target = self.ir.temporary(self.row_sort(object, known.len()));
            let load = Action::Load { target, place: place(object, known), ghost: true };
            self.emit_in(self.frame.prologue, span, load);
            self.ir.read(target)
        } else if is_access {
            self.access(place(object, known), span)
        } else {
            self.ghost_load(place(object, known), span)
        };
        self.ir.terms.select(row, &index[known.len()..])
    }

    /// The indices before the first that mentions an operation which passes the test.
    fn prefix_without<'t>(&self, index: &'t [Term], test: impl Fn(Op) -> bool) -> &'t [Term] {
        let end = index.iter().position(|&term| self.ir.terms.mentions(term, &test));
        &index[..end.unwrap_or(index.len())]
    }

    /// A load that can race.
    fn access(&mut self, place: Place, span: Span) -> Term {
        let target = self.ir.temporary(self.row_sort(place.object, place.index.len()));
        self.emit(span, Action::Load { target, place, ghost: false });
        self.ir.read(target)
    }

    /// Two mentions of one place with no statement between them get one term.
    fn ghost_load(&mut self, place: Place, span: Span) -> Term {
        if let Some(&known) = self.ghost_loads.get(&place) {
            return known;
        }
        let target = self.ir.temporary(self.row_sort(place.object, place.index.len()));
        self.emit(span, Action::Load { target, place: place.clone(), ghost: true });
        let value = self.ir.read(target);
        self.ghost_loads.insert(place, value);
        value
    }

    /// The sort of what is left of an object after this many indices.
    pub fn row_sort(&self, object: ObjectId, depth: usize) -> Sort {
        let mut sort = self.ir.objects[object].sort;
        for _ in 0..depth {
            if let Sort::Map(map) = sort {
                sort = map.element();
            }
        }
        sort
    }

    fn unary(&mut self, op: UnaryOp, operand: Term, sort: Sort) -> Term {
        let terms = &mut self.ir.terms;
        match op {
            UnaryOp::Not => terms.not(operand),
            UnaryOp::Negate if sort == Sort::Int => builtins::negate(terms, operand),
            _ => self.inexact(&format!("real {op:?}"), &[operand], sort),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Term, right: Term, sort: Sort) -> Term {
        let terms = &mut self.ir.terms;
        let on_integers = terms.sort(left) == Sort::Int;
        match op {
            BinaryOp::Iff | BinaryOp::Eq => terms.eq(left, right),
            BinaryOp::Ne => {
                let equal = terms.eq(left, right);
                terms.not(equal)
            }
            BinaryOp::Implies => terms.implies(left, right),
            BinaryOp::Explies => terms.implies(right, left),
            BinaryOp::And => terms.and(left, right),
            BinaryOp::Or => terms.or(left, right),
            BinaryOp::Concat => terms.binary(Op::Concat, left, right),
            BinaryOp::Lt if on_integers => terms.less(left, right),
            BinaryOp::Gt if on_integers => terms.less(right, left),
            BinaryOp::Le if on_integers => terms.at_most(Op::Less, left, right),
            BinaryOp::Ge if on_integers => terms.at_most(Op::Less, right, left),
            BinaryOp::Add if on_integers => terms.binary(Op::Add, left, right),
            BinaryOp::Sub if on_integers => terms.binary(Op::Sub, left, right),
            BinaryOp::Mul if on_integers => terms.binary(Op::Mul, left, right),
            BinaryOp::Div if on_integers => terms.binary(Op::Div, left, right),
            BinaryOp::Mod if on_integers => terms.binary(Op::Rem, left, right),
            _ => self.inexact(&format!("real {op:?}"), &[left, right], sort),
        }
    }

    fn application(
        &mut self,
        name: Name,
        arguments: &[ExprId],
        sort: Sort,
        context: Context,
    ) -> Lower<Term> {
        let (unit, program) = (self.unit, self.program);
        if unit.is_other(name.symbol) {
            return match self.terms(arguments, Context { other: true, ..context })?[..] {
                [operand] if self.ir.terms.sort(operand) == sort => {
                    Ok(self.ir.terms.make(Op::Other, sort, &[operand]))
                }
                _ => unsupported(
                    name.span,
                    "an `__other_` function must return the type of its one argument",
                ),
            };
        }
        let id = unit.checked.function(name.symbol);
        let arguments = self.terms(arguments, context)?;
        let attributes = &program[id].attributes;
        if let Some(builtin) =
            ["bvbuiltin", "builtin"].iter().find_map(|key| syntax::text(program, attributes, key))
        {
            let exact = builtins::apply(&mut self.ir.terms, builtin, &arguments);
            let exact = exact.filter(|&term| self.ir.terms.sort(term) == sort);
            return Ok(exact.unwrap_or_else(|| {
                self.remark(Remark::Note(format!(
                    "the built-in `{builtin}` is treated as an unknown function"
                )));
                self.inexact(builtin, &arguments, sort)
            }));
        }
        if let Some(definition) = unit.definition(id) {
            return self.expand(definition, arguments, sort);
        }
        let known = self.symbols.functions.get(&id).copied();
        let function = known.unwrap_or_else(|| {
            let name = &program[name.symbol];
            let role = match unit.dialect {
                Dialect::Kernel => Role::Input { signed: false },
                Dialect::Bugle => bugle::function_role(name, &self.ir.sorts(&arguments), sort),
            };
            self.new_function(name, &arguments, sort, role)
        });
        self.symbols.functions.insert(id, function);
        Ok(self.ir.apply(function, &arguments))
    }

    /// A function's body for these arguments. A call of the function inside it is inexact.
    fn expand(&mut self, definition: &Definition, arguments: Vec<Term>, sort: Sort) -> Lower<Term> {
        let Definition { function, ref parameters, body } = *definition;
        let call = Application { function, arguments };
        if let Some(&known) = self.symbols.expansions.get(&call) {
            return Ok(known);
        }
        if !self.symbols.expanding.insert(function) {
            let name = &self.program[self.program[function].name.symbol];
            let note = format!("the recursive function `{name}` is expanded only once");
            self.remark(Remark::Note(note));
            return Ok(self.inexact(name, &call.arguments, sort));
        }
        let value = self.with_values(parameters, &call.arguments, body, Reading::Initial.into());
        self.symbols.expanding.remove(&function);
        let value = value?;
        self.symbols.expansions.insert(call, value);
        Ok(value)
    }

    /// Evaluates `body` with these names bound to these values.
    fn with_values(
        &mut self,
        names: &[ast::VarId],
        values: &[Term],
        body: ExprId,
        context: Context,
    ) -> Lower<Term> {
        let mut outer = Vec::new();
        for (&name, &value) in names.iter().zip(values) {
            outer.push(self.symbols.bind(name, Some(Binding::Value(value))));
        }
        let result = self.term(body, context);
        for (&name, binding) in names.iter().zip(outer) {
            self.symbols.bind(name, binding);
        }
        result
    }

    fn binder(&mut self, binder: &Binder, sort: Sort, span: Span, context: Context) -> Lower<Term> {
        let first_function = self.ir.functions.len();
        let mut bound = Vec::new();
        for &variable in &binder.variables {
            let sort = self.variable_sort(variable)?;
            let function = self.new_function(self.unit.name(variable), &[], sort, Role::Bound);
            bound.push(self.ir.apply(function, &[]));
        }
        let body = self.with_values(
            &binder.variables,
            &bound,
            binder.body,
            Context { quantified: true, ..context },
        )?;
        match binder.kind {
            BinderKind::Forall => Ok(self.for_all(&bound, body)),
            BinderKind::Exists => {
                let fails = self.ir.terms.not(body);
                let always_fails = self.for_all(&bound, fails);
                Ok(self.ir.terms.not(always_fails))
            }
            BinderKind::Lambda => self.lambda(body, first_function, sort, span),
        }
    }

    /// Each conjunct is quantified over just the variables that it mentions.
    fn for_all(&mut self, bound: &[Term], body: Term) -> Term {
        let terms = &mut self.ir.terms;
        let mut parts = terms.conjuncts(body);
        for part in &mut parts {
            let mentioned = |&variable: &Term| terms.mentions(*part, |op| op == terms.op(variable));
            let operands: Vec<Term> =
                bound.iter().copied().filter(mentioned).chain([*part]).collect();
            if operands.len() > 1 {
                *part = terms.make(Op::Forall, Sort::Bool, &operands);
            }
        }
        terms.all(parts)
    }

    /// A map that depends, in an unknown way, on all that is free in the body. The functions that
    /// are bound in the body are numbered from `first_function`.
    fn lambda(&mut self, body: Term, first_function: usize, sort: Sort, span: Span) -> Lower<Term> {
        let (terms, functions) = (&self.ir.terms, &self.ir.functions);
        if terms.mentions(body, |op| op == Op::Other) {
            return unsupported(span, "a lambda that mentions the other thread is not modelled");
        }
        let mut free = Vec::new();
        terms.walk([body], |term| {
            let varies = match terms.op(term) {
                Op::Apply(id) if functions[id].role == Role::Bound => id.index() < first_function,
                Op::Apply(id) => functions[id].role == Role::Launch,
                op => matches!(op, Op::Var(_) | Op::Initial(_)),
            };
            if varies {
                free.push(term);
            }
            true
        });
        let function = self.new_function("lambda", &free, sort, Role::Inexact);
        Ok(self.ir.apply(function, &free))
    }
}

/// A cell or a row of an object.
pub(super) fn place(object: ObjectId, index: &[Term]) -> Place {
    Place { object, index: SmallVec::from_slice(index), size: 1 }
}
