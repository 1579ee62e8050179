//! A small kernel, in a form that can be run, edited, and printed in any language.

use std::ops::RangeInclusive;

use super::forms::{Forms, Layout};

/// The first few variables are general. The others count the loops, by depth.
pub(super) const GENERAL: usize = 3;
pub(super) const MAX_DEPTH: usize = 3;

/// The number of elements of each array, in the languages that declare one.
pub(super) const LENGTH: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Model {
    pub dialect: Dialect,
    /// The width of every number, which wraps. `None` is unbounded.
    pub bits: Option<u32>,
    pub sizes: RangeInclusive<i128>,
    pub groups: RangeInclusive<i128>,
    /// Each scalar input lies between 0 and its limit.
    pub limits: [i128; 2],
    pub option: Option<Leniency>,
    pub forms: Forms,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Structured,
    Goto,
    Bugle,
    OpenCl,
    Glsl,
    Wgsl,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Leniency {
    Benign,
    IntraGroup,
    EarlyExit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Array {
    Global,
    /// One for each group.
    Local,
    /// Global, and seldom written.
    Table,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cell {
    pub array: Array,
    pub index: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Store {
    pub cell: Cell,
    pub value: Expr,
}

/// How much of a loaded value is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Keep {
    Whole,
    /// Only the lowest bit, so that the oracle can try both cases.
    Parity,
}

/// The memory that a barrier orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Orders {
    Local,
    Global,
    Both,
}

/// How a barrier is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Call {
    Direct,
    ThroughProcedure,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Statement {
    Assign(usize, Expr),
    /// Gives a variable 0 or 1, separately in each thread.
    Choose(usize),
    /// With no variable, the value is not used.
    Load {
        into: Option<usize>,
        cell: Cell,
        keep: Keep,
    },
    Store(Store),
    AtomicAdd {
        into: Option<usize>,
        cell: Cell,
        amount: Expr,
    },
    Barrier {
        orders: Orders,
        call: Call,
    },
    Assert(Expr),
    Assume(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Loop {
        counter: usize,
        first: Expr,
        condition: Expr,
        next: Expr,
        body: Vec<Statement>,
    },
    /// Jumps if the condition holds, after a last store. No barrier can sit on the way out of a
    /// loop, where languages differ on whether the loop encloses it.
    Leave {
        condition: Expr,
        store: Option<Store>,
        to: Target,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Break,
    Continue,
    /// Past the outermost loop.
    Out,
    Return,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expr {
    Number(i128),
    Thread,
    Group,
    Size,
    Groups,
    Input(usize),
    Variable(usize),
    Binary(Operator, Box<[Expr; 2]>),
    Select(Box<[Expr; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Shl,
    Shr,
    Xor,
    Mask,
    Less,
    AtMost,
    SignedLess,
    Equal,
    Differ,
    And,
    Or,
}

impl Model {
    pub fn has_groups(&self) -> bool {
        !matches!(self.dialect, Dialect::Structured | Dialect::Goto)
    }

    /// Only Boogie has `havoc`, and assumptions among its statements.
    pub fn is_boogie(&self) -> bool {
        matches!(self.dialect, Dialect::Structured | Dialect::Goto | Dialect::Bugle)
    }

    pub fn is_shader(&self) -> bool {
        matches!(self.dialect, Dialect::Glsl | Dialect::Wgsl)
    }

    /// In WGSL it is a cell's type that is atomic, and so every access to the cell is.
    pub fn is_atomic(&self, array: Array) -> bool {
        let adds =
            |it: &Statement| matches!(it, Statement::AtomicAdd { cell, .. } if cell.array == array);
        self.dialect == Dialect::Wgsl && any_statement(&self.body, &adds)
    }

    pub fn is_written(&self, array: Array) -> bool {
        any_statement(&self.body, &|statement| match statement {
            Statement::AtomicAdd { cell, .. }
            | Statement::Store(Store { cell, .. })
            | Statement::Leave { store: Some(Store { cell, .. }), .. } => cell.array == array,
            _ => false,
        })
    }

    pub fn layout(&self, array: Array) -> Layout {
        match self.forms.layout(array) {
            Layout::Components | Layout::Vectors if self.is_atomic(array) => Layout::Scalars,
            layout => layout,
        }
    }
}

/// Whether a statement at any depth passes a test.
pub(super) fn any_statement(block: &[Statement], test: &dyn Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| match statement {
        _ if test(statement) => true,
        Statement::If(_, then, other) => any_statement(then, test) || any_statement(other, test),
        Statement::Loop { body, .. } => any_statement(body, test),
        _ => false,
    })
}

impl Array {
    pub fn at(self, index: Expr) -> Cell {
        Cell { array: self, index }
    }
}

impl Orders {
    pub fn local(self) -> bool {
        self != Orders::Global
    }

    pub fn global(self) -> bool {
        self != Orders::Local
    }
}

impl Operator {
    pub fn gives_condition(self) -> bool {
        use Operator::*;
        matches!(self, Less | AtMost | SignedLess | Equal | Differ | And | Or)
    }

    pub fn of(self, left: impl Into<Expr>, right: impl Into<Expr>) -> Expr {
        Expr::Binary(self, Box::new([left.into(), right.into()]))
    }
}

impl From<i128> for Expr {
    fn from(number: i128) -> Expr {
        Expr::Number(number)
    }
}

impl Expr {
    pub fn is_condition(&self) -> bool {
        matches!(self, Expr::Binary(operator, _) if operator.gives_condition())
    }

    pub fn parts(&mut self) -> &mut [Expr] {
        match self {
            Expr::Binary(_, parts) => &mut parts[..],
            Expr::Select(parts) => &mut parts[..],
            _ => &mut [],
        }
    }
}

impl Statement {
    pub fn store(cell: Cell, value: Expr) -> Statement {
        Statement::Store(Store { cell, value })
    }

    pub fn expressions(&mut self) -> Vec<&mut Expr> {
        match self {
            Statement::Choose(_) | Statement::Barrier { .. } => Vec::new(),
            Statement::Assign(_, only) | Statement::Assert(only) | Statement::Assume(only) => {
                vec![only]
            }
            Statement::If(only, ..) | Statement::Load { cell: Cell { index: only, .. }, .. } => {
                vec![only]
            }
            Statement::Leave { condition, store: None, .. } => vec![condition],
            Statement::Leave { condition, store: Some(Store { cell, value }), .. } => {
                vec![condition, &mut cell.index, value]
            }
            Statement::Store(Store { cell, value })
            | Statement::AtomicAdd { cell, amount: value, .. } => {
                vec![&mut cell.index, value]
            }
            Statement::Loop { first, condition, next, .. } => vec![first, condition, next],
        }
    }

    pub fn blocks(&mut self) -> Vec<&mut Vec<Statement>> {
        match self {
            Statement::If(_, then, otherwise) => vec![then, otherwise],
            Statement::Loop { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}
