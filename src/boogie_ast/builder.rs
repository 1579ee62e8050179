//! The grammar's actions: they add nodes to the program, and refuse what only looks well-formed to
//! the grammar.

use dashu_int::UBig;

use super::lexer::outermost_braces;
use super::limits::Limit;
use super::syntax_error::{self, SyntaxError};
use super::tree::*;
use crate::base::source::{Diagnostic, FileId, Span};

/// After this many errors, the rest of a file is not worth reading.
const MAX_SYNTAX_ERRORS: usize = 20;

/// `names : type where clause`
pub(crate) struct Group {
    pub attributes: Vec<Attribute>,
    pub names: Vec<Name>,
    pub ty: TypeExprId,
    pub where_clause: Option<ExprId>,
}

/// A function's parameter or result.
pub(crate) struct Formal {
    pub attributes: Vec<Attribute>,
    pub name: Option<Name>,
    pub ty: TypeExprId,
}

pub(crate) struct Heading {
    pub attributes: Vec<Attribute>,
    pub name: Name,
    pub parameters: Vec<Group>,
    pub results: Vec<Group>,
    pub end: u32,
}

#[derive(Default)]
pub(crate) struct Contract {
    pub requires: Vec<Clause>,
    pub modifies: Vec<ExprId>,
    pub ensures: Vec<Clause>,
}

/// What stands between a quantifier's `::` and its body.
#[derive(Default)]
pub(crate) struct Hints {
    pub attributes: Vec<Attribute>,
    pub triggers: Vec<Vec<ExprId>>,
}

pub(super) type Locals = Vec<VarId>;

/// What stands between the braces of a procedure or an implementation.
pub(crate) struct Body {
    pub locals: Locals,
    pub block: Block,
}

/// One `[indices]` of a map type.
pub(crate) struct Dimension {
    pub start: u32,
    pub indices: Vec<TypeExprId>,
}

pub(crate) struct Builder<'text, 'program> {
    program: &'program mut Program,
    file: FileId,
    text: &'text str,
    errors: Vec<Diagnostic>,
    /// The line on which the last syntax error was found ends here.
    quiet_until: u32,
}

/// Adds a node to an arena, and returns its index.
fn add<T>(arena: &mut Vec<T>, node: T) -> u32 {
    arena.push(node);
    arena.len() as u32 - 1
}

impl<'text, 'program> Builder<'text, 'program> {
    pub fn new(program: &'program mut Program, file: FileId, text: &'text str) -> Self {
        Builder { program, file, text, errors: Vec::new(), quiet_until: 0 }
    }

    pub fn finish(mut self, last: Option<SyntaxError>) -> Result<(), Vec<Diagnostic>> {
        self.errors.extend(last.map(|error| syntax_error::describe(error, self.file, self.text)));
        if self.errors.is_empty() { Ok(()) } else { Err(super::sorted(self.errors)) }
    }

    pub fn error(&mut self, start: u32, end: u32, message: impl Into<String>) {
        self.refuse(self.span(start, end), message);
    }

    pub fn report(&mut self, error: Diagnostic) {
        self.errors.push(error);
    }

    fn refuse(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::at(span, message));
    }

    /// Records a syntax error, or hands it back to end the parse. A second one on a line mostly
    /// follows from the first.
    pub fn recover(&mut self, error: SyntaxError) -> Result<(), Diagnostic> {
        let start = match error {
            SyntaxError::UnrecognizedToken { token: (start, ..), .. } => start,
            SyntaxError::UnrecognizedEof { location, .. } => location,
            _ => self.text.len() as u32,
        };
        if start < self.quiet_until {
            return Ok(());
        }
        // After an error in a body the parser may lose its place, and take the rest for declarations.
        if let Some(&(earlier, _)) = self.errors.last().and_then(|it| it.labels.first())
            && syntax_error::expects_declaration(&error)
            && let Some(body) = outermost_braces(self.file, self.text, earlier.start)
            && body.contains(&start)
        {
            self.quiet_until = body.end;
            return Ok(());
        }
        let rest = &self.text[start as usize..];
        self.quiet_until = start + rest.find('\n').unwrap_or(rest.len()) as u32 + 1;
        let error = syntax_error::describe(error, self.file, self.text);
        if self.errors.len() + 1 >= MAX_SYNTAX_ERRORS {
            return Err(
                error.help("there are so many errors that the rest of the file was not read")
            );
        }
        self.errors.push(error);
        Ok(())
    }

    pub fn span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    pub fn slice(&self, start: u32, end: u32) -> &'text str {
        &self.text[start as usize..end as usize]
    }

    pub fn symbol(&mut self, start: u32, end: u32) -> Symbol {
        let text = self.slice(start, end);
        self.program
            .symbol(text)
            .unwrap_or_else(|| Symbol(self.program.symbols.insert_full(text.into()).0 as u32))
    }

    pub fn name(&mut self, start: u32, end: u32) -> Name {
        let backslash = u32::from(self.text.as_bytes()[start as usize] == b'\\');
        Name { symbol: self.symbol(start + backslash, end), span: self.span(start, end) }
    }

    pub fn attribute(
        &mut self,
        name: Name,
        arguments: Vec<AttributeArgument>,
        span: Span,
    ) -> Attribute {
        if &self.program[name.symbol] == "datatype" {
            self.refuse(span, "datatypes are not supported");
        }
        Attribute { name, arguments, span }
    }
}

/// Declarations.
impl Builder<'_, '_> {
    pub fn type_decls(&mut self, attributes: &[Attribute], decls: Vec<TypeDecl>) {
        for decl in decls {
            let id = add(
                &mut self.program.type_decls,
                TypeDecl { attributes: attributes.to_vec(), ..decl },
            );
            self.program.decls.push(Decl::Type(TypeDeclId(id)));
        }
    }

    pub fn globals(&mut self, kind: VarKind, attributes: &[Attribute], groups: Vec<Group>) {
        if kind != VarKind::Global {
            self.refuse_where(&groups, "a constant");
        }
        let mut declared = Vec::new();
        self.variables(kind, attributes, groups, &mut declared);
        self.program.decls.extend(declared.into_iter().map(Decl::Variable));
    }

    pub fn variables(
        &mut self,
        kind: VarKind,
        attributes: &[Attribute],
        groups: Vec<Group>,
        out: &mut Vec<VarId>,
    ) {
        for group in groups {
            for name in group.names {
                let attributes = [attributes, &group.attributes].concat();
                out.push(self.variable(kind, attributes, name, group.ty, group.where_clause));
            }
        }
    }

    fn variable(
        &mut self,
        kind: VarKind,
        attributes: Vec<Attribute>,
        name: Name,
        ty: TypeExprId,
        where_clause: Option<ExprId>,
    ) -> VarId {
        let span = name.span.to(self.program[ty].span);
        VarId(add(
            &mut self.program.vars,
            Variable { kind, attributes, name, ty, where_clause, span },
        ))
    }

    fn group_variables(&mut self, kind: VarKind, groups: Vec<Group>) -> Vec<VarId> {
        let mut declared = Vec::new();
        self.variables(kind, &[], groups, &mut declared);
        declared
    }

    fn refuse_where(&mut self, groups: &[Group], owner: &str) {
        for clause in groups.iter().filter_map(|group| group.where_clause) {
            self.refuse(self.program[clause].span, format!("{owner} cannot have a `where` clause"));
        }
    }

    pub fn axiom(&mut self, axiom: Axiom) {
        let id = AxiomId(add(&mut self.program.axioms, axiom));
        self.program.decls.push(Decl::Axiom(id));
    }

    pub fn function(
        &mut self,
        attributes: Vec<Attribute>,
        name: Name,
        mut parameters: Vec<Formal>,
        result: Formal,
        body: Option<ExprId>,
        span: Span,
    ) {
        if parameters.iter().any(|formal| formal.name.is_some()) {
            self.share_types(&mut parameters);
        }
        let parameters =
            parameters.into_iter().map(|formal| self.formal(VarKind::Parameter, formal)).collect();
        let result = self.formal(VarKind::Result, result);
        let id = add(
            &mut self.program.functions,
            Function { attributes, name, parameters, result, body, span },
        );
        self.program.decls.push(Decl::Function(FunctionId(id)));
    }

    /// In `f(x, y: int)` the grammar took `x` for a type. It is a name, of the next type given.
    fn share_types(&mut self, formals: &mut [Formal]) {
        let mut shared = None;
        for formal in formals.iter_mut().rev() {
            let written = &self.program[formal.ty];
            match (&written.kind, shared) {
                _ if formal.name.is_some() => shared = Some(formal.ty),
                (TypeExprKind::Named(name, arguments), Some(ty)) if arguments.is_empty() => {
                    (formal.name, formal.ty) = (Some(*name), ty);
                }
                _ => self.refuse(
                    written.span,
                    "expected `name: type`, since other parameters have names",
                ),
            }
        }
    }

    fn formal(&mut self, kind: VarKind, formal: Formal) -> VarId {
        let at = self.program[formal.ty].span;
        let name = formal
            .name
            .unwrap_or_else(|| Name { symbol: self.symbol(at.start, at.start), span: at });
        self.variable(kind, formal.attributes, name, formal.ty, None)
    }

    pub fn procedure(
        &mut self,
        start: u32,
        heading: Heading,
        contract: Contract,
        body: Option<Body>,
    ) {
        let Heading { attributes, name, parameters, results, end } = heading;
        let span = self.span(start, end);
        let parameters = self.group_variables(VarKind::Parameter, parameters);
        let results = self.group_variables(VarKind::Result, results);
        let body = body.map(|Body { locals, block }| {
            let implementation = Implementation {
                attributes: Vec::new(),
                name,
                parameters: parameters.clone(),
                results: results.clone(),
                locals,
                body: block,
                span,
            };
            ImplementationId(add(&mut self.program.implementations, implementation))
        });
        let Contract { requires, modifies, ensures } = contract;
        let procedure = Procedure {
            attributes,
            name,
            parameters,
            results,
            requires,
            modifies,
            ensures,
            body,
            span,
        };
        let id = ProcedureId(add(&mut self.program.procedures, procedure));
        self.program.decls.push(Decl::Procedure(id));
    }

    pub fn implementation(
        &mut self,
        start: u32,
        heading: Heading,
        Body { locals, block: body }: Body,
    ) {
        let Heading { attributes, name, parameters, results, end } = heading;
        self.refuse_where(&parameters, "an implementation's parameter");
        self.refuse_where(&results, "an implementation's result");
        let parameters = self.group_variables(VarKind::Parameter, parameters);
        let results = self.group_variables(VarKind::Result, results);
        let span = self.span(start, end);
        let implementation =
            Implementation { attributes, name, parameters, results, locals, body, span };
        let id = ImplementationId(add(&mut self.program.implementations, implementation));
        self.program.decls.push(Decl::Implementation(id));
    }
}

/// Types and expressions.
impl Builder<'_, '_> {
    pub fn type_expr(&mut self, start: u32, kind: TypeExprKind, end: u32) -> TypeExprId {
        let span = self.span(start, end);
        TypeExprId(add(&mut self.program.type_exprs, TypeExpr { kind, span }))
    }

    pub fn named_type(&mut self, name: Name, arguments: Vec<TypeExprId>) -> TypeExprId {
        let end = arguments.last().map_or(name.span.end, |&last| self.program[last].span.end);
        self.type_expr(name.span.start, TypeExprKind::Named(name, arguments), end)
    }

    pub fn map_type(&mut self, dimensions: Vec<Dimension>, element: TypeExprId) -> TypeExprId {
        let end = self.program[element].span.end;
        if let Some(&Dimension { start, .. }) = dimensions.get(Limit::TypeSize.most()) {
            self.errors.push(Limit::TypeSize.passed_at(self.span(start, start + 1)));
        }
        let mut ty = element;
        for Dimension { start, indices } in dimensions.into_iter().rev() {
            ty = self.type_expr(start, TypeExprKind::Map(indices, ty), end);
        }
        ty
    }

    pub fn expr(&mut self, start: u32, kind: ExprKind, end: u32) -> ExprId {
        let span = self.span(start, end);
        ExprId(add(&mut self.program.exprs, Expr { kind, span }))
    }

    pub fn integer(&self, start: u32, end: u32) -> UBig {
        self.slice(start, end).parse().expect("an integer token is all digits")
    }

    /// The number that some digits spell, or zero and an error if it is past the limit.
    fn bounded(&mut self, digits: &str, limit: Limit, span: Span) -> u32 {
        match digits.parse::<u32>() {
            Ok(number) if limit.check(number as usize).is_ok() => number,
            _ => {
                self.errors.push(limit.passed_at(span));
                0
            }
        }
    }

    pub fn decimal(&mut self, start: u32, end: u32) -> ExprKind {
        if let Some((_, exponent)) = self.slice(start, end).split_once('e') {
            self.bounded(exponent.trim_start_matches('-'), Limit::Digits, self.span(start, end));
        }
        ExprKind::Real(self.symbol(start, end))
    }

    pub fn bit_vector(&mut self, start: u32, end: u32) -> ExprKind {
        let digits = self.slice(start, end).bytes().take_while(u8::is_ascii_digit).count() as u32;
        let width =
            self.bounded(self.slice(start + digits + 2, end), Limit::Bits, self.span(start, end));
        ExprKind::BitVector { value: self.integer(start, start + digits), width }
    }

    /// The grammar can tell `x[7:0]` from `x[e : T]` only after the colon, so `high` comes as the
    /// newest expression.
    pub fn extract(
        &mut self,
        operand: ExprId,
        high: ExprId,
        low_start: u32,
        low_end: u32,
    ) -> ExprKind {
        let span = self.program[high].span;
        let high = if matches!(self.program[high].kind, ExprKind::Int(_)) {
            self.program.exprs.pop();
            self.bounded(self.slice(span.start, span.end), Limit::Bits, span)
        } else {
            self.refuse(span, "the bounds of a bit range must be integer literals");
            0
        };
        let low = self.bounded(
            self.slice(low_start, low_end),
            Limit::Bits,
            self.span(low_start, low_end),
        );
        ExprKind::Extract { operand, high, low }
    }

    pub fn binder(
        &mut self,
        kind: BinderKind,
        groups: Vec<Group>,
        Hints { attributes, triggers }: Hints,
        body: ExprId,
    ) -> ExprKind {
        self.refuse_where(&groups, "a bound variable");
        if let (BinderKind::Lambda, Some(trigger)) = (kind, triggers.first()) {
            self.refuse(self.program[trigger[0]].span, "a lambda cannot have triggers");
        }
        let variables = self.group_variables(VarKind::Bound, groups);
        ExprKind::Binder(Box::new(Binder { kind, variables, attributes, triggers, body }))
    }

    pub fn let_in(&mut self, names: &[Name], values: Vec<ExprId>, body: ExprId) -> ExprKind {
        let declare = |&name: &Name| {
            let ty = self.type_expr(name.span.start, TypeExprKind::Inferred, name.span.end);
            self.variable(VarKind::Bound, Vec::new(), name, ty, None)
        };
        ExprKind::Let { variables: names.iter().map(declare).collect(), values, body }
    }
}
