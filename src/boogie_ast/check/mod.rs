//! Name resolution and type checking by the rules of Boogie 2.4.1, in one walk.
//!
//! A type of `None` means that an error has been reported, so that one mistake gives one message.

mod declarations;
mod expressions;
mod statements;
mod type_exprs;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tree::*;
use super::types::TypeId;
use super::{Checked, Mode};
use crate::base::source::{Diagnostic, Span};

/// Resolves names and checks types. All errors are returned, in source order.
pub(crate) fn check(program: &Program, mode: Mode) -> Result<Checked, Vec<Diagnostic>> {
    let mut checker = Checker::new(program, mode);
    checker.register_declarations();
    checker.resolve_signatures();
    checker.check_declarations();
    if checker.errors.is_empty() { Ok(checker.out) } else { Err(super::sorted(checker.errors)) }
}

/// Which states an expression may speak of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum States {
    /// No mutable global: axioms and the bodies of functions.
    None,
    Current,
    /// `old` too: postconditions and statements.
    CurrentAndOld,
}

/// A type synonym with its arguments.
#[derive(PartialEq, Eq, Hash)]
struct Instance {
    synonym: TypeDeclId,
    arguments: Vec<TypeId>,
}

struct Checker<'a> {
    program: &'a Program,
    mode: Mode,
    out: Checked,
    errors: Vec<Diagnostic>,
    type_names: FxHashMap<Symbol, TypeDeclId>,
    /// What each synonym stands for, given its arguments.
    expansions: FxHashMap<Instance, Option<TypeId>>,
    expanding: FxHashSet<TypeDeclId>,
    /// Indexed by symbol. A local may hide a global, but never another local.
    globals: Vec<Option<VarId>>,
    locals: Vec<Option<VarId>>,
    /// The names in `locals`, oldest first.
    scope: Vec<Symbol>,
    states: States,
    /// Inside a trigger, the variables that it has mentioned.
    trigger: Option<FxHashSet<VarId>>,
    statement_ids: FxHashMap<Symbol, Span>,
    /// How many more unknown names get a suggestion, each of which costs a search.
    suggestions_left: usize,
}

impl<'a> Checker<'a> {
    fn new(program: &'a Program, mode: Mode) -> Self {
        let out = Checked {
            expr_types: vec![None; program.exprs.len()],
            expr_vars: vec![None; program.exprs.len()],
            var_types: vec![None; program.vars.len()],
            declared_types: vec![None; program.type_decls.len()],
            implementations: vec![Vec::new(); program.procedures.len()],
            ..Checked::default()
        };
        Checker {
            program,
            mode,
            out,
            errors: Vec::new(),
            type_names: FxHashMap::default(),
            expansions: FxHashMap::default(),
            expanding: FxHashSet::default(),
            globals: vec![None; program.symbols.len()],
            locals: vec![None; program.symbols.len()],
            scope: Vec::new(),
            states: States::Current,
            trigger: None,
            statement_ids: FxHashMap::default(),
            suggestions_left: 10,
        }
    }

    fn text(&self, symbol: Symbol) -> &'a str {
        &self.program[symbol]
    }

    fn type_of(&self, var: VarId) -> Option<TypeId> {
        self.out.var_types[var.0 as usize]
    }

    fn describe(&self, ty: TypeId) -> String {
        self.out.types.describe(self.program, ty)
    }

    fn report(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::at(span, message));
    }

    /// Reports an error, in place of a result.
    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.report(span, message);
        None
    }

    fn duplicate(&mut self, what: &str, name: Name, first: Span) {
        let error =
            Diagnostic::new(format!("{what} `{}` is declared twice", self.text(name.symbol)));
        self.errors.push(
            error.label(name.span, "declared again here").label(first, "first declared here"),
        );
    }

    /// Reports an unknown name, with the nearest of the names that `known` accepts.
    fn undeclared<T>(
        &mut self,
        what: &str,
        name: Name,
        known: impl Fn(&Self, Symbol) -> bool,
    ) -> Option<T> {
        let text = self.text(name.symbol);
        let mut error = Diagnostic::at(name.span, format!("undeclared {what} `{text}`"));
        if self.suggestions_left > 0 && (2..100).contains(&text.len()) {
            self.suggestions_left -= 1;
            let symbols = (0..self.program.symbols.len() as u32).map(Symbol);
            let candidates =
                symbols.filter(|&symbol| known(self, symbol)).map(|symbol| self.text(symbol));
            let distances = candidates.map(|other| (strsim::osa_distance(text, other), other));
            if let Some((_, nearest)) =
                distances.filter(|&(distance, _)| distance <= text.len() / 3).min()
            {
                error = error.help(format!("did you mean `{nearest}`?"));
            }
        }
        self.errors.push(error);
        None
    }

    fn lookup(&self, name: Symbol) -> Option<VarId> {
        self.locals[name.0 as usize].or(self.globals[name.0 as usize])
    }

    fn bind(&mut self, variables: &[VarId]) {
        for &var in variables {
            let name = self.program[var].name;
            match self.locals[name.symbol.0 as usize] {
                _ if self.text(name.symbol).is_empty() => {}
                Some(first) => self.duplicate("variable", name, self.program[first].name.span),
                None => {
                    self.locals[name.symbol.0 as usize] = Some(var);
                    self.scope.push(name.symbol);
                }
            }
        }
    }

    /// Runs `inside`, and then forgets the variables that it bound.
    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scope.len();
        let result = inside(self);
        for name in self.scope.drain(depth..) {
            self.locals[name.0 as usize] = None;
        }
        result
    }

    fn with_states(&mut self, states: States, inside: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.states, states);
        inside(self);
        self.states = outer;
    }

    /// Whether there is a `{:name}` or a `{:name true}`.
    fn is_set(&self, attributes: &[Attribute], name: &str) -> bool {
        self.program.attribute(attributes, name).is_some_and(|attribute| {
            match attribute.arguments[..] {
                [] => true,
                [AttributeArgument::Expr(value)] => {
                    matches!(self.program[value].kind, ExprKind::Bool(true))
                }
                _ => false,
            }
        })
    }

    /// The string of a `{:name "string"}`.
    fn string_attribute(&self, attributes: &[Attribute], name: &str) -> Option<Name> {
        let attribute = self.program.attribute(attributes, name)?;
        match attribute.arguments[..] {
            [AttributeArgument::String(symbol)] => Some(Name { symbol, span: attribute.span }),
            _ => None,
        }
    }
}

/// `1 argument`, `2 arguments`
fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}
