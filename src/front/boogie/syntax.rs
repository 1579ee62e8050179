//! Questions about the syntax tree: attributes, walks, and the facts that all of a file's kernels
//! share.

use dashu_int::UBig;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Dialect, bugle};
use crate::base::source::{FileId, Span};
use crate::boogie_ast::{
    Attribute, AttributeArgument, AxiomId, BinaryOp, BinderKind, Block, Checked, Decl, ExprId,
    ExprKind, FunctionId, Guard, ProcedureId, Program, Stmt, StmtKind, Symbol, TypeExprKind, VarId,
    VarKind,
};

/// A well-formed program.
pub(super) struct Unit {
    pub file: FileId,
    pub program: Program,
    pub checked: Checked,
    pub dialect: Dialect,
    /// The kernels that were asked for.
    pub kernels: Vec<ProcedureId>,
    /// For a kernel, the procedures that carry its `--requires` conditions, in order.
    pub extra_requires: FxHashMap<ProcedureId, Vec<ProcedureId>>,
    /// The `{:array_info}` axiom for an array's name.
    pub array_info: FxHashMap<Symbol, AxiomId>,
    /// The functions that have a body, or else an axiom that defines them.
    definitions: FxHashMap<FunctionId, Definition>,
    /// Whether any `__other_*` function is declared.
    pub has_other: bool,
}

/// `function(parameters) == body`.
pub(super) struct Definition {
    pub function: FunctionId,
    pub parameters: Vec<VarId>,
    pub body: ExprId,
}

/// Why a clause is left out. The later reasons are the stronger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    /// It mentions the other thread of a pair. It may be assumed, but is not proved.
    OtherThread,
    /// It mentions GPUVerify's access logs.
    Log,
    /// It is a guess, which may be false.
    Candidate,
}

impl Unit {
    pub fn new(
        file: FileId,
        program: Program,
        checked: Checked,
        dialect: Dialect,
        kernels: Vec<ProcedureId>,
        extra_requires: FxHashMap<ProcedureId, Vec<ProcedureId>>,
    ) -> Unit {
        let mut unit = Unit {
            file,
            program,
            checked,
            dialect,
            kernels,
            extra_requires,
            array_info: FxHashMap::default(),
            definitions: FxHashMap::default(),
            has_other: false,
        };
        for (function, declaration) in (0..).map(FunctionId).zip(&unit.program.functions) {
            unit.has_other |= unit.is_other(declaration.name.symbol);
            if let Some(body) = declaration.body {
                let parameters = declaration.parameters.to_vec();
                unit.definitions.insert(function, Definition { function, parameters, body });
            }
        }
        for (id, axiom) in (0..).map(AxiomId).zip(&unit.program.axioms) {
            if let Some(AttributeArgument::String(name)) =
                argument(&unit.program, &axiom.attributes, "array_info")
            {
                unit.array_info.insert(name, id);
            } else if let Some(definition) = unit.defining_axiom(axiom.condition) {
                unit.definitions.entry(definition.function).or_insert(definition);
            }
        }
        unit
    }

    /// What an axiom of the form `forall x :: f(x) == body` defines, unless it is recursive.
    pub fn defining_axiom(&self, condition: ExprId) -> Option<Definition> {
        let ExprKind::Binder(binder) = &self.program[condition].kind else { return None };
        let ExprKind::Binary(BinaryOp::Eq | BinaryOp::Iff, left, body) =
            self.program[binder.body].kind
        else {
            return None;
        };
        let ExprKind::Apply(name, arguments) = &self.program[left].kind else { return None };
        let parameters: Vec<VarId> =
            arguments.iter().map(|&argument| self.as_variable(argument)).collect::<Option<_>>()?;
        let defines = binder.kind == BinderKind::Forall
            && parameters.len() == binder.variables.len()
            && binder.variables.iter().all(|variable| parameters.contains(variable));
        let recursive = applies(&self.program, body, |inner| inner == name.symbol);
        let function = self.checked.function(name.symbol);
        (defines && !recursive).then_some(Definition { function, parameters, body })
    }

    /// A function's parameters and body, whether it is declared with them or an axiom gives them.
    pub fn definition(&self, id: FunctionId) -> Option<&Definition> {
        self.definitions.get(&id)
    }

    pub fn as_variable(&self, expr: ExprId) -> Option<VarId> {
        matches!(self.program[expr].kind, ExprKind::Var(_)).then(|| self.checked.var(expr))
    }

    pub fn name(&self, variable: VarId) -> &str {
        &self.program[self.program[variable].name.symbol]
    }

    /// Whether an attribute is there that has a meaning in Bugle's dialect only.
    pub fn bugle_marked(&self, attributes: &[Attribute], name: &str) -> bool {
        self.dialect == Dialect::Bugle && marked(&self.program, attributes, name)
    }

    /// Whether a variable is declared with this one of Bugle's type synonyms.
    pub fn declared_as(&self, variable: VarId, synonym: &str) -> bool {
        let TypeExprKind::Named(name, _) = &self.program[self.program[variable].ty].kind else {
            return false;
        };
        self.dialect == Dialect::Bugle && &self.program[name.symbol] == synonym
    }

    pub fn is_other(&self, function: Symbol) -> bool {
        self.dialect == Dialect::Bugle && bugle::is_other_thread(&self.program[function])
    }

    /// What a variable stands for, if it belongs to GPUVerify's search and not to the kernel.
    pub fn variable_hint(&self, id: VarId) -> Option<Hint> {
        let variable = &self.program[id];
        let has = |name| self.bugle_marked(&variable.attributes, name);
        match variable.kind {
            VarKind::Global if has("race_checking") || has("atomic_usedmap") => Some(Hint::Log),
            VarKind::Constant { .. } if has("existential") => Some(Hint::Candidate),
            VarKind::Constant { .. }
                if self.dialect == Dialect::Bugle && self.name(id) == bugle::WATCHED_OFFSET =>
            {
                Some(Hint::Log)
            }
            _ => None,
        }
    }

    /// The strongest reason that a clause gives for leaving it out.
    pub fn hint(&self, attributes: &[Attribute], condition: ExprId) -> Option<Hint> {
        if self.dialect == Dialect::Kernel {
            return None;
        }
        let mut found = self.bugle_marked(attributes, "candidate").then_some(Hint::Candidate);
        any_subexpression(&self.program, condition, |expr| {
            found = found.max(match &self.program[expr].kind {
                ExprKind::Var(_) => self.variable_hint(self.checked.var(expr)),
                ExprKind::Apply(name, _) if self.is_other(name.symbol) => Some(Hint::OtherThread),
                _ => None,
            });
            false
        });
        found
    }
}

/// Whether an attribute is there, and not switched off as in `{:name false}`.
pub(super) fn marked(program: &Program, attributes: &[Attribute], name: &str) -> bool {
    let Some(attribute) = program.attribute(attributes, name) else { return false };
    match attribute.arguments[..] {
        [AttributeArgument::Expr(only)] => !matches!(program[only].kind, ExprKind::Bool(false)),
        _ => true,
    }
}

/// An attribute's only argument.
pub(super) fn argument(
    program: &Program,
    attributes: &[Attribute],
    name: &str,
) -> Option<AttributeArgument> {
    match program.attribute(attributes, name)?.arguments[..] {
        [only] => Some(only),
        _ => None,
    }
}

pub(super) fn text<'a>(
    program: &'a Program,
    attributes: &[Attribute],
    name: &str,
) -> Option<&'a str> {
    match argument(program, attributes, name)? {
        AttributeArgument::String(symbol) => Some(&program[symbol]),
        AttributeArgument::Expr(_) => None,
    }
}

pub(super) fn number<T>(program: &Program, attributes: &[Attribute], name: &str) -> Option<T>
where
    T: for<'a> TryFrom<&'a UBig>,
{
    let AttributeArgument::Expr(expr) = argument(program, attributes, name)? else { return None };
    let ExprKind::Int(value) = &program[expr].kind else { return None };
    T::try_from(value).ok()
}

pub(super) fn constants_marked<'a>(
    program: &'a Program,
    name: &'a str,
) -> impl Iterator<Item = VarId> + 'a {
    top_level_variables(program).filter(move |&id| {
        matches!(program[id].kind, VarKind::Constant { .. })
            && marked(program, &program[id].attributes, name)
    })
}

/// The constants and the globals.
pub(super) fn top_level_variables(program: &Program) -> impl Iterator<Item = VarId> {
    program.decls.iter().filter_map(|decl| match decl {
        Decl::Variable(id) => Some(*id),
        _ => None,
    })
}

pub(super) fn procedures_marked<'a>(
    program: &'a Program,
    name: &'a str,
) -> impl Iterator<Item = ProcedureId> + 'a {
    let ids = (0..program.procedures.len() as u32).map(ProcedureId);
    ids.filter(move |&id| marked(program, &program[id].attributes, name))
}

/// A procedure's name as the user knows it.
pub(super) fn procedure_name(program: &Program, dialect: Dialect, id: ProcedureId) -> &str {
    let name = &program[program[id].name.symbol];
    match dialect {
        Dialect::Kernel => name,
        Dialect::Bugle => text(program, &program[id].attributes, "source_name")
            .unwrap_or(bugle::without_sigil(name)),
    }
}

/// Whether the test holds of an expression or of any part of it.
pub(super) fn any_subexpression(
    program: &Program,
    root: ExprId,
    mut test: impl FnMut(ExprId) -> bool,
) -> bool {
    let mut pending: SmallVec<[ExprId; 16]> = smallvec![root];
    while let Some(expr) = pending.pop() {
        if test(expr) {
            return true;
        }
        match &program[expr].kind {
            ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Real(_) => {}
            ExprKind::BitVector { .. } | ExprKind::Var(_) => {}
            ExprKind::Apply(_, arguments) => pending.extend_from_slice(arguments),
            ExprKind::Old(a) | ExprKind::Unary(_, a) | ExprKind::Coerce(a, _) => pending.push(*a),
            ExprKind::Extract { operand, .. } => pending.push(*operand),
            ExprKind::Binary(_, a, b) => pending.extend([*a, *b]),
            ExprKind::Select(map, indices) => pending.extend(indices.iter().copied().chain([*map])),
            ExprKind::Store(map, indices, value) => {
                pending.extend(indices.iter().copied().chain([*map, *value]))
            }
            ExprKind::If(a, b, c) => pending.extend([*a, *b, *c]),
            ExprKind::Let { values, body, .. } => {
                pending.extend(values.iter().copied().chain([*body]))
            }
            ExprKind::Binder(binder) => pending.push(binder.body),
        }
    }
    false
}

/// Whether an expression applies a function whose name passes the test.
pub(super) fn applies(program: &Program, root: ExprId, test: impl Fn(Symbol) -> bool) -> bool {
    any_subexpression(program, root, |expr| match &program[expr].kind {
        ExprKind::Apply(name, _) => test(name.symbol),
        _ => false,
    })
}

/// Visits every statement of a block in text order, nested ones too, each with those that follow it
/// in its block.
pub(super) fn visit_statements<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Stmt, &'a [Stmt])) {
    for (index, statement) in block.statements.iter().enumerate() {
        visit(statement, &block.statements[index + 1..]);
        match &statement.kind {
            StmtKind::If { arms, otherwise } => {
                for inner in arms.iter().map(|arm| &arm.body).chain(otherwise) {
                    visit_statements(inner, visit);
                }
            }
            StmtKind::While { body, .. } => visit_statements(body, visit),
            _ => {}
        }
    }
}

/// Whether a statement is `assert true`, which Bugle uses to carry a source position.
pub(super) fn is_marker(program: &Program, statement: &Stmt) -> bool {
    let StmtKind::Assert(_, condition) = statement.kind else { return false };
    matches!(program[condition].kind, ExprKind::Bool(true))
}

/// The last character of a block.
pub(super) fn closing_brace(block: &Block) -> Span {
    Span { start: block.span.end - 1, ..block.span }
}

/// The expressions of a statement itself, without those of the statements inside it.
pub(super) fn expressions_of(statement: &Stmt) -> Vec<ExprId> {
    let of_guard = |guard: Guard| if let Guard::Expr(expr) = guard { Some(expr) } else { None };
    match &statement.kind {
        StmtKind::Assert(_, condition) | StmtKind::Assume(_, condition) => vec![*condition],
        StmtKind::Havoc(targets) => targets.clone(),
        StmtKind::Assign { targets, values } => [&targets[..], values].concat(),
        StmtKind::Call(call) => [&call.targets[..], &call.arguments].concat(),
        StmtKind::If { arms, .. } => arms.iter().filter_map(|arm| of_guard(arm.guard)).collect(),
        StmtKind::While { guard, invariants, .. } => {
            invariants.iter().map(|clause| clause.condition).chain(of_guard(*guard)).collect()
        }
        StmtKind::Label(_) | StmtKind::Break(_) | StmtKind::Goto(_) | StmtKind::Return => {
            Vec::new()
        }
    }
}
