//! The shared [`Builder`], with what LLVM's code needs on top: the place of each statement in the
//! source, code that no thread reaches, and C's view of booleans as one bit.

use std::ops::{Deref, DerefMut};

use dashu_int::IBig;

use super::locations::Locations;
use super::stop::{Step, Stop};
use crate::base::settings::Input;
use crate::front::cannot_model;
use crate::front::llvm::Sign;
use crate::front::llvm::parse::{Order, Predicate};
use crate::ir::{
    Action, BlockId, Builder, Check, Exit, Function, FunctionId, Op, Role, Sort, SourceLocation,
    Term, VarId,
};

pub(super) struct Emitter<'m, 't> {
    builder: Builder,
    pub locations: Locations<'m, 't>,
    /// The user's options.
    pub input: &'m Input,
    /// Whether a thread may be at the current block. If none may, statements are dropped.
    is_reachable: bool,
    /// Inside a specification, where a load is no access.
    pub is_ghost: bool,
    statements: usize,
}

/// Where the next statement goes.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// It has no exit yet.
    pub block: BlockId,
    pub is_reachable: bool,
    pub is_ghost: bool,
}

/// A new variable, and the term that reads it.
#[derive(Clone, Copy)]
pub(super) struct Fresh {
    pub variable: VarId,
    pub term: Term,
}

/// Two kinds of value of which the prover knows nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Havoc {
    /// It really may be anything, so a witness may choose it.
    Any,
    /// It has a real value that we do not model, so no witness may rest on it.
    Guess,
}

/// A function or a constant of the IR, but for its sorts.
pub(super) struct Symbol {
    name: String,
    role: Role,
    is_internal: bool,
}

impl Symbol {
    /// The name is an identifier, or an expression such as `size.x`.
    pub fn named(name: impl Into<String>, role: Role) -> Symbol {
        Symbol { name: name.into(), role, is_internal: false }
    }

    /// The name is our own description, such as `address of A`. No precondition can mention it.
    pub fn described(description: impl Into<String>, role: Role) -> Symbol {
        Symbol { name: description.into(), role, is_internal: true }
    }

    pub fn with_suffix(&self, suffix: &str) -> Symbol {
        Symbol { name: format!("{}{suffix}", self.name), ..*self }
    }

    fn function(self, parameters: Vec<Sort>, result: Sort) -> Function {
        let Symbol { name, role, is_internal } = self;
        Function { name, parameters, result, role, is_internal }
    }
}

impl Deref for Emitter<'_, '_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Emitter<'_, '_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

/// Blocks and statements.
impl<'m, 't> Emitter<'m, 't> {
    pub fn new(builder: Builder, locations: Locations<'m, 't>, input: &'m Input) -> Self {
        Emitter { builder, locations, input, is_reachable: true, is_ghost: false, statements: 0 }
    }

    pub fn into_builder(self) -> Builder {
        self.builder
    }

    pub fn is_reachable(&self) -> bool {
        self.is_reachable
    }

    pub fn statement_count(&self) -> usize {
        self.statements
    }

    pub fn position(&self) -> Position {
        let Emitter { is_reachable, is_ghost, .. } = *self;
        Position { block: self.builder.current_block(), is_reachable, is_ghost }
    }

    pub fn move_to(&mut self, position: Position) {
        self.builder.switch_to(position.block);
        self.is_reachable = position.is_reachable;
        self.is_ghost = position.is_ghost;
    }

    pub fn new_block(&mut self) -> BlockId {
        self.builder.new_block(self.locations.here().span)
    }

    pub fn end_block(&mut self, exit: Exit) {
        self.builder.end_block(self.locations.here().span, exit);
    }

    pub fn emit(&mut self, action: Action) {
        let location = self.locations.here();
        self.emit_at(location, action);
    }

    pub fn emit_at(&mut self, location: SourceLocation, action: Action) {
        if self.is_reachable {
            self.statements += 1;
            self.builder.emit(location, action);
        }
    }

    pub fn assert(&mut self, condition: Term, check: Check, message: impl Into<String>) {
        if !self.terms.is(condition, 1) {
            self.emit(Action::Assert { condition, check, message: message.into() });
        }
    }

    /// Asserts that no thread gets here.
    pub fn fail(&mut self, check: Check, message: impl Into<String>) {
        let never = self.terms.bool(false);
        self.assert(never, check, message);
    }

    /// Turns what we cannot model into a statement, and gives `None` for it. The kernel can then be
    /// verified only if no thread gets to that statement.
    pub fn tolerate<T>(&mut self, result: Step<T>) -> Step<Option<T>> {
        match result {
            Err(Stop::Unsupported(what)) => {
                self.emit(Action::Unsupported { message: cannot_model(&what) });
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// Variables and functions.
impl Emitter<'_, '_> {
    /// `name` is the user's name for it.
    pub fn fresh(&mut self, name: Option<String>, sort: Sort) -> Fresh {
        let variable = self.builder.variable(name, sort);
        Fresh { variable, term: self.builder.read(variable) }
    }

    /// A variable that has the term's present value.
    pub fn snapshot(&mut self, value: Term) -> Term {
        let copy = self.fresh(None, self.terms.sort(value));
        self.emit(Action::Assign { target: copy.variable, value });
        copy.term
    }

    pub fn havoc(&mut self, sort: Sort, kind: Havoc) -> Term {
        let unknown = self.fresh(None, sort);
        self.emit(Action::Havoc { target: unknown.variable, guess: kind == Havoc::Guess });
        unknown.term
    }

    /// A new constant, which has nothing to do with any other of the same name.
    pub fn new_constant(&mut self, symbol: Symbol, sort: Sort) -> FunctionId {
        self.builder.declare(symbol.function(Vec::new(), sort))
    }

    /// Applies the one function with this name and these sorts.
    pub fn apply_symbol(&mut self, symbol: Symbol, arguments: &[Term], result: Sort) -> Term {
        let function = symbol.function(self.builder.sorts(arguments), result);
        let function = self.builder.declare_once(function);
        self.builder.apply(function, arguments)
    }

    /// Applies a new function, which has nothing to do with any other of the same name.
    pub fn apply_new_symbol(&mut self, symbol: Symbol, arguments: &[Term], result: Sort) -> Term {
        let function = symbol.function(self.builder.sorts(arguments), result);
        let function = self.builder.declare(function);
        self.builder.apply(function, arguments)
    }

    pub fn inexact(&mut self, name: &str, arguments: &[Term], result: Sort) -> Term {
        self.apply_symbol(Symbol::named(name, Role::Inexact), arguments, result)
    }
}

/// Terms.
impl Emitter<'_, '_> {
    /// A constant of a term's sort.
    pub fn like(&mut self, term: Term, value: impl Into<IBig>) -> Term {
        let sort = self.terms.sort(term);
        self.terms.constant(sort, value)
    }

    /// A constant's value, if it is not negative and fits.
    pub fn known(&self, term: Term) -> Option<u64> {
        self.terms.value(term).and_then(|value| value.try_into().ok())
    }

    pub fn is_constant(&self, term: Term) -> bool {
        self.terms.value(term).is_some()
    }

    pub fn width(&self, term: Term) -> u32 {
        self.terms.sort(term).width()
    }

    pub fn equals(&mut self, term: Term, constant: impl Into<IBig>) -> Term {
        let constant = self.like(term, constant);
        self.terms.eq(term, constant)
    }

    /// Whether a boolean or a bit-vector is not zero.
    pub fn truth(&mut self, term: Term) -> Term {
        let is_zero = self.equals(term, 0);
        self.terms.not(is_zero)
    }

    /// Truncates a bit-vector or extends it with zeros. A boolean counts as one bit.
    pub fn fit(&mut self, term: Term, sort: Sort) -> Term {
        self.fit_as(term, sort, Sign::Unsigned)
    }

    pub fn fit_as(&mut self, term: Term, sort: Sort, sign: Sign) -> Term {
        match (self.terms.sort(term), sort) {
            (from, to) if from == to => term,
            (Sort::Bool, _) => {
                let set = self.terms.constant(sort, if sign.is_signed() { -1 } else { 1 });
                let zero = self.terms.constant(sort, 0);
                self.terms.ite(term, set, zero)
            }
            (_, Sort::Bool) => {
                let lowest = self.terms.extract(term, 0, 1);
                self.truth(lowest)
            }
            _ => self.terms.resize(term, sort.width(), sign.is_signed()),
        }
    }

    /// A boolean as one bit, and a bit-vector as it is.
    pub fn bit_vector(&mut self, term: Term) -> Term {
        self.fit(term, Sort::Bv(self.width(term).max(1)))
    }

    /// Joins bit-vectors, the lowest first.
    pub fn concatenate(&mut self, parts: impl IntoIterator<Item = Term>) -> Option<Term> {
        parts.into_iter().reduce(|low, high| self.terms.binary(Op::Concat, high, low))
    }

    pub fn less(&mut self, sign: Sign, a: Term, b: Term) -> Term {
        self.terms.binary(if sign.is_signed() { Op::SignedLess } else { Op::Less }, a, b)
    }

    pub fn min(&mut self, sign: Sign, a: Term, b: Term) -> Term {
        let less = self.less(sign, a, b);
        self.terms.ite(less, a, b)
    }

    pub fn max(&mut self, sign: Sign, a: Term, b: Term) -> Term {
        let less = self.less(sign, a, b);
        self.terms.ite(less, b, a)
    }

    /// Compares integers or bit-vectors.
    pub fn compare(&mut self, predicate: Predicate, a: Term, b: Term) -> Term {
        let Predicate { order, less, equal, greater } = predicate;
        let sign = Sign::signed_if(order == Order::Signed);
        // A predicate that holds for two of the three outcomes is the negation of the third.
        let is_negated = [less, equal, greater].iter().filter(|&&holds| holds).count() == 2;
        let test = if less != is_negated {
            self.less(sign, a, b)
        } else if greater != is_negated {
            self.less(sign, b, a)
        } else {
            self.terms.eq(a, b)
        };
        if is_negated { self.terms.not(test) } else { test }
    }
}
