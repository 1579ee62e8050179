//! What name resolution and type checking find out about a program.

use rustc_hash::FxHashMap;

use super::tree::{ExprId, FunctionId, ImplementationId, ProcedureId, Symbol, TypeDeclId, VarId};
use super::types::{TypeId, Types};

/// Side tables for a [`Program`](super::Program) that has no errors.
#[derive(Debug, Default)]
pub(crate) struct Checked {
    /// Indexed by [`TypeId`].
    pub types: Types,
    pub(super) expr_types: Vec<Option<TypeId>>,
    pub(super) expr_vars: Vec<Option<VarId>>,
    pub(super) var_types: Vec<Option<TypeId>>,
    pub(super) declared_types: Vec<Option<TypeId>>,
    pub(super) functions: FxHashMap<Symbol, FunctionId>,
    pub(super) procedures: FxHashMap<Symbol, ProcedureId>,
    pub(super) implementations: Vec<Vec<ImplementationId>>,
}

impl Checked {
    /// The type of any expression, the arguments of attributes included. Only those of a `requires`
    /// or `ensures` may have none: as in Boogie, they need make no sense.
    pub fn expr_type(&self, expr: ExprId) -> TypeId {
        self.expr_types[expr.0 as usize].expect("a checked expression has a type")
    }

    pub fn var_type(&self, var: VarId) -> TypeId {
        self.var_types[var.0 as usize].expect("a checked variable has a type")
    }

    /// The type that a declaration names, unless it takes parameters.
    pub fn declared_type(&self, decl: TypeDeclId) -> Option<TypeId> {
        self.declared_types[decl.0 as usize]
    }

    /// The variable that an [`ExprKind::Var`](super::ExprKind::Var) refers to.
    pub fn var(&self, expr: ExprId) -> VarId {
        self.expr_vars[expr.0 as usize].expect("a checked name is resolved")
    }

    /// The function that the name in an [`ExprKind::Apply`](super::ExprKind::Apply) refers to.
    pub fn function(&self, name: Symbol) -> FunctionId {
        self.functions[&name]
    }

    /// The procedure that the name in a call or an implementation refers to.
    pub fn procedure(&self, name: Symbol) -> ProcedureId {
        self.procedures[&name]
    }

    /// A procedure's own body and its separate implementations, in source order.
    pub fn implementations(&self, procedure: ProcedureId) -> &[ImplementationId] {
        &self.implementations[procedure.0 as usize]
    }
}
