//! From types as they are written to interned types.

use rustc_hash::FxHashMap;

use super::{Checker, Instance, count};
use crate::base::source::Span;
use crate::boogie_ast::limits::Limit;
use crate::boogie_ast::tree::{Name, Symbol, TypeDeclId, TypeExprId, TypeExprKind};
use crate::boogie_ast::types::{Type, TypeId};
use crate::boogie_ast::with_stack;

/// What the parameters of the synonym being expanded stand for.
type Bindings = FxHashMap<Symbol, TypeId>;

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The width in a name such as `bv32`.
pub(super) fn bit_vector_width(name: &str) -> Option<usize> {
    name.strip_prefix("bv")
        .filter(|digits| is_number(digits))
        .map(|digits| digits.parse().unwrap_or(usize::MAX))
}

fn is_float_type(name: &str) -> bool {
    let sizes = name.strip_prefix("float").and_then(|sizes| sizes.split_once('e'));
    name == "rmode"
        || sizes
            .is_some_and(|(significand, exponent)| is_number(significand) && is_number(exponent))
}

impl Checker<'_> {
    pub(super) fn resolve_type(&mut self, written: TypeExprId) -> Option<TypeId> {
        self.type_under(written, &Bindings::default())
    }

    pub(super) fn resolve_type_decl(&mut self, id: TypeDeclId) {
        let decl = &self.program[id];
        if decl.definition.is_some() {
            let mut seen = FxHashMap::default();
            for &parameter in &decl.parameters {
                let taken = self
                    .type_names
                    .get(&parameter.symbol)
                    .map(|&other| self.program[other].name.span);
                if let Some(first) = seen.insert(parameter.symbol, parameter.span).or(taken) {
                    self.duplicate("type", parameter, first);
                }
            }
        }
        // Any arguments show whether a definition makes sense.
        let ty = self.instantiate(id, vec![TypeId::INT; decl.parameters.len()], decl.name.span);
        self.out.declared_types[id.0 as usize] = ty.filter(|_| decl.parameters.is_empty());
    }

    /// Interns a type, unless it is past a limit.
    pub(super) fn make_type(&mut self, ty: Type, span: Span) -> Option<TypeId> {
        let id = self.out.types.intern(ty);
        self.within(Limit::TypeSize, self.out.types.size(id), span).map(|()| id)
    }

    pub(super) fn bit_vector(&mut self, width: usize, span: Span) -> Option<TypeId> {
        self.within(Limit::Bits, width, span)?;
        self.make_type(Type::BitVector(width as u32), span)
    }

    fn within(&mut self, limit: Limit, amount: usize, span: Span) -> Option<()> {
        limit.check(amount).map_err(|limit| self.errors.push(limit.passed_at(span))).ok()
    }

    fn type_under(&mut self, written: TypeExprId, bindings: &Bindings) -> Option<TypeId> {
        let written = &self.program[written];
        with_stack(|| match &written.kind {
            TypeExprKind::Bool => Some(TypeId::BOOL),
            TypeExprKind::Int => Some(TypeId::INT),
            TypeExprKind::Real => Some(TypeId::REAL),
            TypeExprKind::Inferred => None,
            TypeExprKind::Named(name, arguments) => self.named_type(*name, arguments, bindings),
            TypeExprKind::Map(indices, element) => {
                let (indices, element) =
                    (self.types_under(indices, bindings), self.type_under(*element, bindings));
                self.make_type(Type::Map(indices?, element?), written.span)
            }
        })
    }

    fn types_under(&mut self, written: &[TypeExprId], bindings: &Bindings) -> Option<Vec<TypeId>> {
        let types: Vec<TypeId> =
            written.iter().filter_map(|&ty| self.type_under(ty, bindings)).collect();
        (types.len() == written.len()).then_some(types)
    }

    fn named_type(
        &mut self,
        name: Name,
        arguments: &[TypeExprId],
        bindings: &Bindings,
    ) -> Option<TypeId> {
        let text = self.text(name.symbol);
        if let Some(width) = bit_vector_width(text) {
            self.takes(name, 0, arguments)?;
            self.bit_vector(width, name.span)
        } else if let Some(&bound) = bindings.get(&name.symbol) {
            self.takes(name, 0, arguments).map(|()| bound)
        } else if let Some(&decl) = self.type_names.get(&name.symbol) {
            self.takes(name, self.program[decl].parameters.len(), arguments)?;
            let arguments = self.types_under(arguments, bindings)?;
            self.instantiate(decl, arguments, name.span)
        } else if is_float_type(text) {
            self.fail(name.span, "Boogie's floating-point types are not supported")
        } else {
            self.undeclared("type", name, |checker, other| checker.type_names.contains_key(&other))
        }
    }

    fn takes(&mut self, name: Name, wanted: usize, given: &[TypeExprId]) -> Option<()> {
        if wanted == given.len() {
            return Some(());
        }
        let (text, wanted) = (self.text(name.symbol), count(wanted, "argument"));
        self.fail(name.span, format!("type `{text}` takes {wanted}, not {}", given.len()))
    }

    fn instantiate(
        &mut self,
        id: TypeDeclId,
        arguments: Vec<TypeId>,
        span: Span,
    ) -> Option<TypeId> {
        let decl = &self.program[id];
        let Some(definition) = decl.definition else {
            return self.make_type(Type::Declared(id, arguments), span);
        };
        let key = Instance { synonym: id, arguments };
        if let Some(&known) = self.expansions.get(&key) {
            return known;
        }
        if !decl.parameters.is_empty() {
            self.within(Limit::Expansions, self.expansions.len(), span)?;
        }
        if !self.expanding.insert(id) {
            return self.fail(
                span,
                format!("type `{}` is defined in terms of itself", self.text(decl.name.symbol)),
            );
        }
        let names = decl.parameters.iter().map(|name| name.symbol);
        let bindings = names.zip(key.arguments.iter().copied()).collect();
        let expansion = self.type_under(definition, &bindings);
        self.expanding.remove(&id);
        self.expansions.insert(key, expansion);
        expansion
    }
}
