//! The rules that make a Boogie program a kernel. Every broken rule is reported.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Dialect, bugle, syntax};
use crate::base::source::{Diagnostic, Span};
use crate::boogie_ast::{
    Attribute, Checked, ExprId, ExprKind, Name, Procedure, ProcedureId, Program, StmtKind, Type,
    TypeDeclId, VarId, VarKind,
};

/// The globals that belong to the instrumentation.
const RESERVED: [&str; 5] = ["base", "offset_x", "offset_y", "offset_z", "AT_BARRIER"];

/// Without `checked`, the rules that need names or types are left out.
pub(super) fn errors(
    program: &Program,
    checked: Option<&Checked>,
    dialect: Dialect,
) -> Vec<Diagnostic> {
    let mut rules = Rules { program, checked, errors: Vec::new() };
    match dialect {
        Dialect::Kernel => rules.kernel_dialect(),
        Dialect::Bugle => rules.bugle_dialect(),
    }
    rules.errors.sort_by_key(|error| error.labels.first().map(|(span, _)| *span));
    rules.errors.dedup();
    rules.errors
}

pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.contains(&name)
}

/// The kinds of thing that can have attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Declaration {
    TypeSynonym,
    OtherType,
    Constant,
    Variable,
    Procedure,
    Function,
    Axiom,
    Implementation,
}

impl Declaration {
    fn noun(self) -> &'static str {
        match self {
            Declaration::TypeSynonym => "type synonym",
            Declaration::OtherType => "type that is no synonym",
            Declaration::Constant => "constant",
            Declaration::Variable => "variable",
            Declaration::Procedure => "procedure",
            Declaration::Function => "function",
            Declaration::Axiom => "axiom",
            Declaration::Implementation => "implementation",
        }
    }

    fn with_article(self) -> String {
        match self {
            Declaration::Axiom | Declaration::Implementation => format!("an {}", self.noun()),
            _ => format!("a {}", self.noun()),
        }
    }
}

/// Visits every declaration, with its attributes.
fn visit_declarations(program: &Program, mut visit: impl FnMut(Declaration, &[Attribute])) {
    for ty in &program.type_decls {
        match ty.definition {
            Some(_) => visit(Declaration::TypeSynonym, &ty.attributes),
            None => visit(Declaration::OtherType, &ty.attributes),
        }
    }
    for variable in &program.vars {
        match variable.kind {
            VarKind::Constant { .. } => visit(Declaration::Constant, &variable.attributes),
            _ => visit(Declaration::Variable, &variable.attributes),
        }
    }
    for procedure in &program.procedures {
        visit(Declaration::Procedure, &procedure.attributes);
    }
    for function in &program.functions {
        visit(Declaration::Function, &function.attributes);
    }
    for axiom in &program.axioms {
        visit(Declaration::Axiom, &axiom.attributes);
    }
    for implementation in &program.implementations {
        visit(Declaration::Implementation, &implementation.attributes);
    }
}

struct Rules<'a> {
    program: &'a Program,
    checked: Option<&'a Checked>,
    errors: Vec<Diagnostic>,
}

impl Rules<'_> {
    fn kernel_dialect(&mut self) {
        let program = self.program;
        self.exactly_one(
            "kernel",
            Declaration::Procedure,
            "procedure {:kernel} name(tid: ThreadId) { ... }",
        );
        self.exactly_one("barrier", Declaration::Procedure, "procedure {:barrier} BARRIER();");
        self.exactly_one(
            "thread_id",
            Declaration::TypeSynonym,
            "type {:thread_id} ThreadId = int;",
        );
        let is_thread_id = |&id: &TypeDeclId| {
            program[id].definition.is_some()
                && syntax::marked(program, &program[id].attributes, "thread_id")
        };
        let thread_ids: Vec<TypeDeclId> =
            (0..program.type_decls.len() as u32).map(TypeDeclId).filter(is_thread_id).collect();
        for &id in &thread_ids {
            self.thread_id_type(id);
        }
        for barrier in syntax::procedures_marked(program, "barrier").map(|id| &program[id]) {
            if let Some(&first) = barrier.parameters.first() {
                self.error(program[first].span, "the barrier procedure must take no arguments");
            }
            self.returns_nothing(barrier, "the barrier procedure");
        }
        for kernel in syntax::procedures_marked(program, "kernel") {
            self.kernel_parameter(&program[kernel], &thread_ids);
            self.returns_nothing(&program[kernel], "the kernel");
            self.has_implementation(&program[kernel]);
            self.reserved_globals(kernel);
        }
        self.barrier_ids();
    }

    fn bugle_dialect(&mut self) {
        let program = self.program;
        self.placed("kernel", Declaration::Procedure);
        self.launch_constants();
        for kernel in syntax::procedures_marked(program, "kernel") {
            self.has_implementation(&program[kernel]);
        }
        let barriers =
            ["barrier", "grid_barrier"].map(|name| syntax::procedures_marked(program, name));
        for barrier in barriers.into_iter().flatten().map(|id| &program[id]) {
            let is_flag =
                |&id| self.checked.is_none_or(|c| c.types[c.var_type(id)] == Type::BitVector(1));
            if barrier.parameters.len() != 2 || !barrier.parameters.iter().all(is_flag) {
                self.error(
                    barrier.span,
                    "a barrier must take two `bv1` flags: a local fence and a global fence",
                );
            }
            self.returns_nothing(barrier, "a barrier");
        }
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::at(span, message));
    }

    fn repeated(&mut self, message: String, first: Span, again: Span) {
        self.errors
            .push(Diagnostic::new(message).label(again, "again here").label(first, "first here"));
    }

    /// Reports an attribute on the wrong kind of declaration, and returns where it is on the right
    /// kind.
    fn placed(&mut self, name: &str, wanted: Declaration) -> Vec<Span> {
        let program = self.program;
        let mut spans = Vec::new();
        visit_declarations(program, |kind, attributes| {
            let Some(attribute) = program.attribute(attributes, name) else { return };
            if kind != wanted {
                let (wanted, kind) = (wanted.with_article(), kind.with_article());
                let message = format!("`{{:{name}}}` belongs on {wanted}, not on {kind}");
                self.error(attribute.span, message);
            } else if syntax::marked(program, attributes, name) {
                spans.push(attribute.span);
            }
        });
        spans
    }

    fn exactly_one(&mut self, name: &str, wanted: Declaration, example: &str) {
        let noun = wanted.noun();
        let spans = self.placed(name, wanted);
        let Some((&first, others)) = spans.split_first() else {
            let error = Diagnostic::new(format!("no {noun} is marked `{{:{name}}}`"));
            return self.errors.push(error.help(format!("declare one, as in `{example}`")));
        };
        for &again in others {
            self.repeated(format!("more than one {noun} is marked `{{:{name}}}`"), first, again);
        }
    }

    fn thread_id_type(&mut self, id: TypeDeclId) {
        let Some(checked) = self.checked else { return };
        let ty = checked.declared_type(id).map(|ty| &checked.types[ty]);
        if !matches!(ty, Some(Type::Int | Type::BitVector(1..) | Type::Declared(..))) {
            self.error(
                self.program[id].span,
                "the thread-id type must be `int`, a bit-vector or an uninterpreted type",
            );
        }
    }

    fn returns_nothing(&mut self, procedure: &Procedure, role: &str) {
        if let Some(&first) = procedure.results.first() {
            self.error(self.program[first].span, format!("{role} must return nothing"));
        }
    }

    fn has_implementation(&mut self, kernel: &Procedure) {
        let implements = |name: Name| name.symbol == kernel.name.symbol;
        if kernel.body.is_none()
            && !self.program.implementations.iter().any(|body| implements(body.name))
        {
            self.error(
                kernel.span,
                format!("the kernel `{}` has no implementation", &self.program[kernel.name.symbol]),
            );
        }
    }

    fn kernel_parameter(&mut self, kernel: &Procedure, thread_ids: &[TypeDeclId]) {
        let [parameter] = kernel.parameters[..] else {
            let count = kernel.parameters.len();
            return self.error(
                kernel.span,
                format!("the kernel must take one argument, its thread id, not {count}"),
            );
        };
        let (Some(checked), Some(&declaration)) = (self.checked, thread_ids.first()) else {
            return;
        };
        let ty = checked.var_type(parameter);
        if thread_ids.iter().all(|&id| checked.declared_type(id).is_some_and(|wanted| wanted != ty))
        {
            let error = Diagnostic::new("the kernel's argument must have the thread-id type")
                .label(
                    self.program[parameter].span,
                    format!("this is `{}`", checked.types.describe(self.program, ty)),
                )
                .label(self.program[declaration].span, "the thread-id type");
            self.errors.push(error);
        }
    }

    fn barrier_ids(&mut self) {
        let program = self.program;
        let barriers: Vec<_> = syntax::procedures_marked(program, "barrier")
            .map(|id| program[id].name.symbol)
            .collect();
        let mut seen: FxHashMap<u64, Span> = FxHashMap::default();
        for implementation in &program.implementations {
            syntax::visit_statements(&implementation.body, &mut |statement, _| {
                let StmtKind::Call(call) = &statement.kind else { return };
                if !barriers.contains(&call.procedure.symbol) {
                    return;
                }
                let Some(attribute) = program.attribute(&call.attributes, "barrier_id") else {
                    let error = Diagnostic::at(
                        statement.span,
                        "this barrier call has no `{:barrier_id N}`",
                    );
                    return self.errors.push(
                        error.help("write `call {:barrier_id 1} ...`, with a new number each time"),
                    );
                };
                let Some(id @ 1..=0x7fff_ffff_ffff_ffff) =
                    syntax::number::<u64>(program, &call.attributes, "barrier_id")
                else {
                    return self.error(
                        attribute.span,
                        "a barrier id must be a positive integer literal below 2^63",
                    );
                };
                let first = *seen.entry(id).or_insert(attribute.span);
                if first != attribute.span {
                    self.repeated(
                        format!("two barrier calls share the id {id}"),
                        first,
                        attribute.span,
                    );
                }
            });
        }
    }

    /// Reports the first use of each reserved global in the kernel and the procedures that it
    /// calls.
    fn reserved_globals(&mut self, kernel: ProcedureId) {
        let (program, Some(checked)) = (self.program, self.checked) else { return };
        let mut unused: Vec<_> = syntax::top_level_variables(program)
            .filter(|&id| {
                program[id].kind == VarKind::Global
                    && is_reserved(&program[program[id].name.symbol])
            })
            .collect();
        if unused.is_empty() {
            return;
        }
        for root in reachable_expressions(program, checked, kernel) {
            syntax::any_subexpression(program, root, |expr| {
                if let ExprKind::Var(name) = program[expr].kind
                    && let Some(position) = unused.iter().position(|&id| id == checked.var(expr))
                {
                    let error = Diagnostic::new(format!(
                        "`{}` is reserved for the instrumentation",
                        &program[name]
                    ))
                    .label(program[expr].span, "used here")
                    .label(program[unused.swap_remove(position)].span, "declared here");
                    self.errors.push(error.help("rename the variable"));
                }
                false
            });
        }
    }

    /// Each size is declared once, each id at most once, and all have one bit-vector type.
    fn launch_constants(&mut self) {
        let program = self.program;
        let Some(model) = syntax::constants_marked(program, bugle::DIALECT_MARK).next() else {
            return;
        };
        for name in [bugle::LOCAL_ID, bugle::GROUP_ID].concat() {
            self.launch_constant(name, model);
        }
        for name in [bugle::GROUP_SIZE, bugle::NUM_GROUPS].concat() {
            if syntax::constants_marked(program, name).next().is_none() {
                let error = Diagnostic::new(format!("no constant is marked `{{:{name}}}`"))
                    .label(program[model].span, "with this, all six sizes must be declared");
                self.errors.push(error);
            }
            self.launch_constant(name, model);
        }
    }

    /// At most one constant has this attribute, and it has the type of `model`.
    fn launch_constant(&mut self, name: &str, model: VarId) {
        let program = self.program;
        let mut constants = syntax::constants_marked(program, name);
        let Some(first) = constants.next() else { return };
        for again in constants {
            let message = format!("more than one constant is marked `{{:{name}}}`");
            self.repeated(message, program[first].span, program[again].span);
        }
        let Some(checked) = self.checked else { return };
        let ty = checked.var_type(first);
        if ty != checked.var_type(model) || !matches!(checked.types[ty], Type::BitVector(1..)) {
            self.error(program[first].span, "all ids and sizes must have one bit-vector type");
        }
    }
}

/// The expressions in a kernel and in the procedures that it calls, with their contracts. A
/// procedure with no body counts as using all that it `modifies`.
fn reachable_expressions(program: &Program, checked: &Checked, kernel: ProcedureId) -> Vec<ExprId> {
    let mut expressions = Vec::new();
    let mut pending = vec![kernel];
    let mut seen = FxHashSet::from_iter([kernel]);
    while let Some(id) = pending.pop() {
        let procedure = &program[id];
        for clause in procedure.requires.iter().chain(&procedure.ensures) {
            expressions.push(clause.condition);
        }
        let is_barrier = syntax::marked(program, &procedure.attributes, "barrier");
        if checked.implementations(id).is_empty() && !is_barrier {
            expressions.extend(&procedure.modifies);
        }
        for &implementation in checked.implementations(id) {
            syntax::visit_statements(&program[implementation].body, &mut |statement, _| {
                expressions.extend(syntax::expressions_of(statement));
                if let StmtKind::Call(call) = &statement.kind {
                    let callee = checked.procedure(call.procedure.symbol);
                    if seen.insert(callee) {
                        pending.push(callee);
                    }
                }
            });
        }
    }
    expressions
}
