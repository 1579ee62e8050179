//! Top-level declarations, which may come in any order.

use rustc_hash::FxHashMap;

use super::type_exprs::bit_vector_width;
use super::{Checker, States, count};
use crate::base::source::{Diagnostic, Span};
use crate::boogie_ast::tree::*;
use crate::boogie_ast::types::TypeId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    Types,
    Variables,
    /// Functions and procedures.
    Routines,
    Axioms,
}

/// The name that a declaration introduces.
struct Declared<'a> {
    namespace: Namespace,
    /// What a message calls it.
    what: &'static str,
    name: Name,
    attributes: &'a [Attribute],
}

/// The parameters or the results in one heading.
struct Formals<'a> {
    variables: &'a [VarId],
    heading: Span,
}

/// The declaration that a name refers to.
struct Holder {
    decl: Decl,
    span: Span,
    is_extern: bool,
}

impl<'a> Checker<'a> {
    /// Gives each global name its declaration. Of two with one name, an `{:extern}` one gives way.
    pub(super) fn register_declarations(&mut self) {
        let mut holders: FxHashMap<(Namespace, Symbol), Holder> = FxHashMap::default();
        for &decl in &self.program.decls {
            let Some(Declared { namespace, what, name, attributes }) = self.declared_name(decl)
            else {
                continue;
            };
            if namespace == Namespace::Types && bit_vector_width(self.text(name.symbol)).is_some() {
                self.report(name.span, format!("`{}` is a built-in type", self.text(name.symbol)));
            }
            let is_extern = self.is_set(attributes, "extern");
            match holders.get(&(namespace, name.symbol)) {
                Some(_) if is_extern => {}
                Some(first) if !first.is_extern => self.duplicate(what, name, first.span),
                _ => {
                    let holder = Holder { decl, span: name.span, is_extern };
                    holders.insert((namespace, name.symbol), holder);
                }
            }
        }
        for ((_, name), holder) in holders {
            match holder.decl {
                Decl::Type(id) => _ = self.type_names.insert(name, id),
                Decl::Variable(id) => self.globals[name.0 as usize] = Some(id),
                Decl::Function(id) => _ = self.out.functions.insert(name, id),
                Decl::Procedure(id) => _ = self.out.procedures.insert(name, id),
                Decl::Axiom(_) | Decl::Implementation(_) => {}
            }
        }
    }

    fn declared_name(&self, decl: Decl) -> Option<Declared<'a>> {
        let program = self.program;
        let declared = |namespace, what, name, attributes: &'a [Attribute]| {
            Some(Declared { namespace, what, name, attributes })
        };
        match decl {
            Decl::Type(id) => {
                declared(Namespace::Types, "type", program[id].name, &program[id].attributes)
            }
            Decl::Variable(id) => declared(
                Namespace::Variables,
                "variable",
                program[id].name,
                &program[id].attributes,
            ),
            Decl::Function(id) => {
                declared(Namespace::Routines, "function", program[id].name, &program[id].attributes)
            }
            Decl::Procedure(id) => declared(
                Namespace::Routines,
                "procedure",
                program[id].name,
                &program[id].attributes,
            ),
            Decl::Axiom(id) => {
                let name = self.string_attribute(&program[id].attributes, "name")?;
                declared(Namespace::Axioms, "axiom", name, &program[id].attributes)
            }
            Decl::Implementation(_) => None,
        }
    }

    /// Finds the type of every variable that is declared with one.
    pub(super) fn resolve_signatures(&mut self) {
        for id in 0..self.program.type_decls.len() as u32 {
            self.resolve_type_decl(TypeDeclId(id));
        }
        for (id, variable) in self.program.vars.iter().enumerate() {
            self.out.var_types[id] = self.resolve_type(variable.ty);
        }
    }

    pub(super) fn check_declarations(&mut self) {
        let program = self.program;
        for &decl in &program.decls {
            self.scoped(|checker| match decl {
                Decl::Type(id) => checker.attributes(&program[id].attributes),
                Decl::Variable(id) => checker.variable_clauses(&[id]),
                Decl::Function(id) => checker.function(&program[id]),
                Decl::Axiom(id) => checker.axiom(&program[id]),
                Decl::Procedure(id) => checker.procedure(&program[id]),
                Decl::Implementation(_) => {}
            });
        }
        for id in 0..program.implementations.len() as u32 {
            self.scoped(|checker| checker.implementation(ImplementationId(id)));
        }
    }

    /// Checks the attributes and `where` clauses of variables that are in scope.
    pub(super) fn variable_clauses(&mut self, variables: &[VarId]) {
        for &var in variables {
            let variable = &self.program[var];
            self.attributes(&variable.attributes);
            if let Some(clause) = variable.where_clause {
                self.expect(clause, Some(TypeId::BOOL), "a `where` clause");
            }
            if self.is_set(&variable.attributes, "assumption")
                && (variable.where_clause.is_some()
                    || self.type_of(var).is_some_and(|ty| ty != TypeId::BOOL))
            {
                self.report(
                    variable.span,
                    "an `{:assumption}` variable must be a `bool` with no `where` clause",
                );
            }
        }
    }

    fn axiom(&mut self, axiom: &Axiom) {
        self.attributes(&axiom.attributes);
        self.with_states(States::None, |checker| {
            checker.expect(axiom.condition, Some(TypeId::BOOL), "an axiom")
        });
    }

    fn function(&mut self, function: &Function) {
        self.bind(&function.parameters);
        self.scoped(|checker| {
            checker.bind(&[function.result]);
            checker.variable_clauses(&function.parameters);
            checker.variable_clauses(&[function.result]);
            checker.attributes(&function.attributes);
        });
        if let Some(body) = function.body {
            let result = self.type_of(function.result);
            self.with_states(States::None, |checker| {
                checker.expect(body, result, "the function's body")
            });
        }
    }

    fn procedure(&mut self, procedure: &Procedure) {
        for &name in &procedure.modifies {
            self.infer(name);
            if self.out.expr_vars[name.0 as usize]
                .is_some_and(|var| self.program[var].kind != VarKind::Global)
            {
                self.report(self.program[name].span, "a constant cannot be in a `modifies` clause");
            }
        }
        self.bind(&procedure.parameters);
        self.variable_clauses(&procedure.parameters);
        self.contract(&procedure.requires, "a precondition");
        self.bind(&procedure.results);
        self.variable_clauses(&procedure.results);
        self.with_states(States::CurrentAndOld, |checker| {
            checker.contract(&procedure.ensures, "a postcondition")
        });
        self.attributes(&procedure.attributes);
    }

    fn contract(&mut self, clauses: &[Clause], what: &str) {
        for clause in clauses {
            // Boogie lets these attributes say anything.
            let reported = self.errors.len();
            self.attributes(&clause.attributes);
            self.errors.truncate(reported);
            self.expect(clause.condition, Some(TypeId::BOOL), what);
        }
    }

    pub(super) fn find_procedure(&mut self, name: Name) -> Option<ProcedureId> {
        match self.out.procedures.get(&name.symbol) {
            Some(&id) => Some(id),
            None if self.out.functions.contains_key(&name.symbol) => self.fail(
                name.span,
                format!("`{}` is a function, not a procedure", self.text(name.symbol)),
            ),
            None => self.undeclared("procedure", name, |checker, other| {
                checker.out.procedures.contains_key(&other)
            }),
        }
    }

    fn implementation(&mut self, id: ImplementationId) {
        let implementation = &self.program[id];
        let procedure = self.find_procedure(implementation.name).map(|procedure| {
            self.out.implementations[procedure.0 as usize].push(id);
            &self.program[procedure]
        });
        self.bind(&implementation.parameters);
        self.bind(&implementation.results);
        if let Some(procedure) = procedure.filter(|procedure| procedure.body != Some(id)) {
            let own = |variables| Formals { variables, heading: implementation.span };
            let declared = |variables| Formals { variables, heading: procedure.span };
            self.match_formals(
                "parameter",
                own(&implementation.parameters),
                declared(&procedure.parameters),
            );
            self.match_formals(
                "result",
                own(&implementation.results),
                declared(&procedure.results),
            );
            self.variable_clauses(&implementation.parameters);
            self.variable_clauses(&implementation.results);
        }
        self.bind(&implementation.locals);
        self.variable_clauses(&implementation.locals);
        self.attributes(&implementation.attributes);
        self.with_states(States::CurrentAndOld, |checker| {
            checker.body(&implementation.body, procedure)
        });
    }

    fn match_formals(&mut self, what: &str, own: Formals, declared: Formals) {
        if own.variables.len() != declared.variables.len() {
            let wanted = count(declared.variables.len(), what);
            let message = format!("the procedure has {wanted}, not {}", own.variables.len());
            let error = Diagnostic::at(own.heading, message);
            return self.errors.push(error.label(declared.heading, "declared here"));
        }
        for (&own, &declared) in own.variables.iter().zip(declared.variables) {
            if let (Some(found), Some(wanted)) = (self.type_of(own), self.type_of(declared))
                && found != wanted
            {
                let message = format!(
                    "this {what} must be `{}`, not `{}`",
                    self.describe(wanted),
                    self.describe(found)
                );
                let error = Diagnostic::at(self.program[own].span, message);
                self.errors.push(error.label(self.program[declared].span, "declared here"));
            }
        }
    }
}
