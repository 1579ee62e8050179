//! The syntax tree. It holds no semantic facts: those are in [`Checked`](super::Checked).
//!
//! Expressions, types and variables live in arenas of the [`Program`] and are read by indexing it,
//! as in `program[expr_id]`. An expression may be 100,000 operations deep, so whoever walks one
//! recursively must grow the stack. Statements nest at most 256 deep. Parentheses leave no node.

use std::ops::Index;

use dashu_int::UBig;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::base::source::Span;

macro_rules! arena_ids {
    ($($(#[$doc:meta])* $id:ident => $field:ident: $node:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $id(pub u32);

        impl Index<$id> for Program {
            type Output = $node;

            fn index(&self, id: $id) -> &$node {
                &self.$field[id.0 as usize]
            }
        }
    )*};
}

arena_ids! {
    /// An interned identifier or string. Equal texts have equal symbols.
    Symbol => symbols: str;
    ExprId => exprs: Expr;
    TypeExprId => type_exprs: TypeExpr;
    VarId => vars: Variable;
    TypeDeclId => type_decls: TypeDecl;
    FunctionId => functions: Function;
    AxiomId => axioms: Axiom;
    ProcedureId => procedures: Procedure;
    ImplementationId => implementations: Implementation;
}

/// The declarations of one or more files.
#[derive(Debug, Default)]
pub(crate) struct Program {
    /// Every top-level declaration, in source order.
    pub decls: Vec<Decl>,
    pub symbols: IndexSet<Box<str>, FxBuildHasher>,
    /// An expression's operands come before it.
    pub exprs: Vec<Expr>,
    pub type_exprs: Vec<TypeExpr>,
    pub vars: Vec<Variable>,
    pub type_decls: Vec<TypeDecl>,
    pub functions: Vec<Function>,
    pub axioms: Vec<Axiom>,
    pub procedures: Vec<Procedure>,
    pub implementations: Vec<Implementation>,
}

impl Program {
    /// The symbol for a text, if the program mentions it anywhere.
    pub fn symbol(&self, text: &str) -> Option<Symbol> {
        self.symbols.get_index_of(text).map(|index| Symbol(index as u32))
    }

    /// The last attribute called `name`, which is the one that counts in Boogie.
    pub fn attribute<'a>(&self, attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
        attributes.iter().rfind(|attribute| &self[attribute.name.symbol] == name)
    }
}

/// An identifier where it is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Decl {
    Type(TypeDeclId),
    /// A constant or a global. `var a, b: int;` is two of these, each with a copy of the
    /// attributes.
    Variable(VarId),
    Function(FunctionId),
    Axiom(AxiomId),
    Procedure(ProcedureId),
    /// A separate `implementation`. The body of a `procedure` is reached through
    /// [`Procedure::body`].
    Implementation(ImplementationId),
}

/// `{:name argument, ...}`
#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub name: Name,
    pub arguments: Vec<AttributeArgument>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum AttributeArgument {
    Expr(ExprId),
    /// The text between the quotes, as written.
    String(Symbol),
}

/// `type Name parameters;` or, for a synonym, `type Name parameters = definition;`
#[derive(Debug)]
pub(crate) struct TypeDecl {
    pub attributes: Vec<Attribute>,
    pub name: Name,
    pub parameters: Vec<Name>,
    pub definition: Option<TypeExprId>,
    pub span: Span,
}

/// A type as it is written.
#[derive(Debug)]
pub(crate) struct TypeExpr {
    pub kind: TypeExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum TypeExprKind {
    Bool,
    Int,
    Real,
    /// A declared type, a type's parameter or `bvN`, with its arguments.
    Named(Name, Vec<TypeExprId>),
    /// `[indices]element`
    Map(Vec<TypeExprId>, TypeExprId),
    /// Not written: that of the value which an [`ExprKind::Let`] gives the variable.
    Inferred,
}

#[derive(Debug)]
pub(crate) struct Variable {
    pub kind: VarKind,
    pub attributes: Vec<Attribute>,
    /// The text is empty for a function's unnamed parameter or result.
    pub name: Name,
    pub ty: TypeExprId,
    pub where_clause: Option<ExprId>,
    /// From the name to the end of the type.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VarKind {
    Constant {
        unique: bool,
    },
    Global,
    /// An input of a procedure, an implementation or a function.
    Parameter,
    /// An output of one.
    Result,
    Local,
    /// Bound by a quantifier, a lambda or a `var` expression.
    Bound,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub attributes: Vec<Attribute>,
    pub name: Name,
    pub parameters: Vec<VarId>,
    pub result: VarId,
    /// It may be recursive.
    pub body: Option<ExprId>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Axiom {
    pub attributes: Vec<Attribute>,
    pub condition: ExprId,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Procedure {
    pub attributes: Vec<Attribute>,
    pub name: Name,
    pub parameters: Vec<VarId>,
    pub results: Vec<VarId>,
    pub requires: Vec<Clause>,
    /// Each is an [`ExprKind::Var`].
    pub modifies: Vec<ExprId>,
    pub ensures: Vec<Clause>,
    /// The body written with the declaration. It shares this procedure's parameters and results.
    pub body: Option<ImplementationId>,
    /// The heading, with no contract or body.
    pub span: Span,
}

/// A `requires`, `ensures` or `invariant`.
#[derive(Debug)]
pub(crate) struct Clause {
    pub free: bool,
    pub attributes: Vec<Attribute>,
    pub condition: ExprId,
    pub span: Span,
}

/// A body. A separate `implementation` has variables of its own, matching the procedure's by
/// position.
#[derive(Debug)]
pub(crate) struct Implementation {
    /// Empty for the body of a `procedure`.
    pub attributes: Vec<Attribute>,
    pub name: Name,
    pub parameters: Vec<VarId>,
    pub results: Vec<VarId>,
    pub locals: Vec<VarId>,
    pub body: Block,
    /// The heading.
    pub span: Span,
}

/// Statements between braces. The span includes the braces.
#[derive(Debug)]
pub(crate) struct Block {
    pub statements: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum StmtKind {
    /// `name:`, unique in its implementation.
    Label(Name),
    Assert(Vec<Attribute>, ExprId),
    Assume(Vec<Attribute>, ExprId),
    /// Each is an [`ExprKind::Var`].
    Havoc(Vec<ExprId>),
    /// A parallel assignment. A target is an [`ExprKind::Var`] under any number of
    /// [`ExprKind::Select`]s.
    Assign {
        targets: Vec<ExprId>,
        values: Vec<ExprId>,
    },
    Call(Call),
    /// `if .. else if .. else ..`: the first arm whose guard holds runs. There is at least one arm.
    If {
        arms: Vec<Arm>,
        otherwise: Option<Block>,
    },
    While {
        guard: Guard,
        invariants: Vec<Clause>,
        body: Block,
    },
    /// Leaves the innermost loop, or the enclosing `if` or `while` that comes straight after the
    /// label.
    Break(Option<Name>),
    /// The labels may be anywhere in the implementation, inside other blocks too.
    Goto(Vec<Name>),
    Return,
}

#[derive(Debug)]
pub(crate) struct Call {
    /// A `free call` does not check the callee's preconditions.
    pub free: bool,
    pub attributes: Vec<Attribute>,
    /// Each is an [`ExprKind::Var`].
    pub targets: Vec<ExprId>,
    pub procedure: Name,
    pub arguments: Vec<ExprId>,
}

#[derive(Debug)]
pub(crate) struct Arm {
    pub guard: Guard,
    pub body: Block,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Guard {
    Expr(ExprId),
    /// `*`
    Any(Span),
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Bool(bool),
    Int(UBig),
    /// A decimal such as `1.5e-3`, as written.
    Real(Symbol),
    /// The value is as written, and may not fit the width: it is then taken modulo 2^width.
    BitVector {
        value: UBig,
        width: u32,
    },
    Var(Symbol),
    Apply(Name, Vec<ExprId>),
    Old(ExprId),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// `map[indices]`
    Select(ExprId, Vec<ExprId>),
    /// `map[indices := value]`
    Store(ExprId, Vec<ExprId>, ExprId),
    /// `operand[high:low]`: bits `low` up to, and not including, `high`.
    Extract {
        operand: ExprId,
        high: u32,
        low: u32,
    },
    /// `if condition then a else b`
    If(ExprId, ExprId, ExprId),
    /// `operand : type`, which changes no value.
    Coerce(ExprId, TypeExprId),
    Binder(Box<Binder>),
    /// `(var variables := values; body)`
    Let {
        variables: Vec<VarId>,
        values: Vec<ExprId>,
        body: ExprId,
    },
}

#[derive(Debug)]
pub(crate) struct Binder {
    pub kind: BinderKind,
    pub variables: Vec<VarId>,
    pub attributes: Vec<Attribute>,
    pub triggers: Vec<Vec<ExprId>>,
    pub body: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinderKind {
    Forall,
    Exists,
    Lambda,
}

impl BinderKind {
    pub fn text(self) -> &'static str {
        match self {
            BinderKind::Forall => "forall",
            BinderKind::Exists => "exists",
            BinderKind::Lambda => "lambda",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Not,
    Negate,
    /// `int(x)`
    ToInt,
    /// `real(x)`
    ToReal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Iff,
    Implies,
    /// `a <== b`
    Explies,
    And,
    Or,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// `high ++ low`
    Concat,
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    /// `/`, whose result is real.
    RealDiv,
    /// `**`, on reals.
    Pow,
}
