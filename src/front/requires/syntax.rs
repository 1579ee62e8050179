//! The syntax tree of a precondition.

use crate::ir::{IndexRange, Property};

#[derive(Debug)]
pub(super) enum Expr<'text> {
    /// As it is written, and not yet known to be an integer.
    Number(&'text str),
    /// With its fields, as in `size.x`.
    Name(String),
    /// What an element of an array in global memory holds when the kernel starts.
    Element {
        name: String,
        index: Box<Expr<'text>>,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Expr<'text>>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr<'text>>,
        right: Box<Expr<'text>>,
    },
    Conditional {
        condition: Box<Expr<'text>>,
        then: Box<Expr<'text>>,
        otherwise: Box<Expr<'text>>,
    },
    Cast {
        words: Vec<TypeWord>,
        operand: Box<Expr<'text>>,
    },
    /// A divisor, and the multiplier and the shift that divide by it.
    IsFastDivisor(Box<[Expr<'text>; 3]>),
    /// As in `get_local_size(0)`.
    Size {
        query: SizeQuery,
        axis: Box<Expr<'text>>,
    },
    NoOverlap {
        sizes: Vec<Expr<'text>>,
        strides: Vec<Expr<'text>>,
        range: IndexRange,
    },
    /// As in `__bounded(index, 0, n)`.
    TableFact {
        property: Property,
        table: String,
        operands: Vec<Expr<'text>>,
    },
    /// It is always an error, but an error in its first argument comes before that.
    UnknownCall {
        name: &'text str,
        first: Box<Expr<'text>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UnaryOp {
    Not,
    Complement,
    Plus,
    Minus,
    /// `__is_pow2`, which holds of zero too.
    IsPowerOfTwo,
}

/// C's operators, and the functions of two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BinaryOp {
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    ShiftLeft,
    ShiftRight,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Implies,
    Min,
    Max,
}

/// OpenCL's functions for the sizes of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SizeQuery {
    LocalSize,
    NumGroups,
    GlobalSize,
}

impl SizeQuery {
    pub const ALL: [SizeQuery; 3] = [Self::LocalSize, Self::NumGroups, Self::GlobalSize];

    pub fn name(self) -> &'static str {
        match self {
            SizeQuery::LocalSize => "get_local_size",
            SizeQuery::NumGroups => "get_num_groups",
            SizeQuery::GlobalSize => "get_global_size",
        }
    }
}

/// One word of an integer type, such as `unsigned` or `int8_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TypeWord {
    /// `None` if it leaves the width to the other words.
    pub width: Option<Width>,
    pub is_unsigned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Bits(u32),
    /// That of `size_t`.
    Pointer,
}
