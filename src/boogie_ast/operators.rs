//! Precedence: folds the flat chain of operands and operators that the grammar reads into a tree.
//!
//! The chain is a stack of operations that each lack their last operand. A new operator first
//! completes those that bind tighter than it does, and the expression's end completes the rest.
//!
//! ```text
//! read              stack, outermost first
//! a +               a + _
//! a + b *           a + _,  b * _
//! a + b * c -       (a + (b * c)) - _
//! a + b * c - d     empty; the result is (a + (b * c)) - d
//! ```

use super::builder::Builder;
use super::c_habits::unchained;
use super::tree::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::base::source::Diagnostic;

/// From the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Conditional,
    Iff,
    Implies,
    Logical,
    Relation,
    Concat,
    Sum,
    Product,
    Power,
    Prefix,
    Coercion,
    Term,
}

/// How `a op b op c` is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grouping {
    Left,
    Right,
    Refused,
}

impl BinaryOp {
    pub(super) fn precedence(self) -> Precedence {
        use BinaryOp::*;
        match self {
            Iff => Precedence::Iff,
            Implies | Explies => Precedence::Implies,
            And | Or => Precedence::Logical,
            Eq | Ne | Lt | Le | Gt | Ge => Precedence::Relation,
            Concat => Precedence::Concat,
            Add | Sub => Precedence::Sum,
            Mul | Div | Mod | RealDiv => Precedence::Product,
            Pow => Precedence::Power,
        }
    }

    /// How this operator groups with a later one.
    pub(super) fn grouping(self, next: BinaryOp) -> Grouping {
        match self.precedence() {
            level if level > next.precedence() => Grouping::Left,
            level if level < next.precedence() => Grouping::Right,
            Precedence::Relation => Grouping::Refused,
            Precedence::Implies | Precedence::Logical if self != next => Grouping::Refused,
            _ if matches!(self, BinaryOp::Implies | BinaryOp::Pow) => Grouping::Right,
            _ => Grouping::Left,
        }
    }

    pub fn text(self) -> &'static str {
        use BinaryOp::*;
        match self {
            Iff => "<==>",
            Implies => "==>",
            Explies => "<==",
            And => "&&",
            Or => "||",
            Eq => "==",
            Ne => "!=",
            Lt => "<",
            Le => "<=",
            Gt => ">",
            Ge => ">=",
            Concat => "++",
            Add => "+",
            Sub => "-",
            Mul => "*",
            Div => "div",
            Mod => "mod",
            RealDiv => "/",
            Pow => "**",
        }
    }
}

/// An operand or an operator, between the offsets at which it starts and ends.
pub(super) struct Located<T> {
    pub start: u32,
    pub item: T,
    pub end: u32,
}

/// An operation that lacks only its last operand.
enum Pending {
    Prefix(UnaryOp),
    Infix(ExprId, BinaryOp),
    /// The `else` branch reaches as far right as it can.
    Conditional(ExprId, ExprId),
}

struct Link {
    start: u32,
    pending: Pending,
}

/// Pending operations, outermost first.
#[derive(Default)]
pub(crate) struct Chain(Vec<Link>);

impl Chain {
    pub(super) fn prefix(mut self, start: u32, op: UnaryOp) -> Chain {
        self.0.push(Link { start, pending: Pending::Prefix(op) });
        self
    }

    pub(super) fn conditional(mut self, start: u32, condition: ExprId, then: ExprId) -> Chain {
        self.0.push(Link { start, pending: Pending::Conditional(condition, then) });
        self
    }

    /// Adds an operand and the operator after it. The pending operations that bind tighter than
    /// that operator take the operand first.
    pub(super) fn infix(
        mut self,
        builder: &mut Builder,
        operand: Located<ExprId>,
        operator: Located<BinaryOp>,
    ) -> Chain {
        let Located { mut start, item: mut left, end } = operand;
        let op = operator.item;
        while let Some(Link { start: outer_start, pending }) = self.0.last() {
            match *pending {
                Pending::Prefix(_) => {}
                Pending::Conditional(..) => break,
                Pending::Infix(_, earlier) => match earlier.grouping(op) {
                    Grouping::Left => {}
                    Grouping::Right => break,
                    Grouping::Refused => {
                        let message = format!(
                            "`{}` cannot follow `{}` without parentheses",
                            op.text(),
                            earlier.text()
                        );
                        let span = builder.span(operator.start, operator.end);
                        let mut error = Diagnostic::at(span, message);
                        if op.precedence() == Precedence::Relation {
                            let [first, middle] =
                                [*outer_start, start].map(|it| builder.slice(it, end));
                            error = error.help(unchained(first, middle, op));
                        }
                        builder.report(error);
                    }
                },
            }
            start = *outer_start;
            left = builder.expr(start, pending.complete(left), end);
            self.0.pop();
        }
        self.0.push(Link { start, pending: Pending::Infix(left, op) });
        self
    }

    pub(super) fn finish(self, builder: &mut Builder, last: ExprId, end: u32) -> ExprId {
        let mut whole = last;
        for Link { start, pending } in self.0.iter().rev() {
            whole = builder.expr(*start, pending.complete(whole), end);
        }
        whole
    }
}

impl Pending {
    fn complete(&self, last: ExprId) -> ExprKind {
        match *self {
            Pending::Prefix(op) => ExprKind::Unary(op, last),
            Pending::Infix(left, op) => ExprKind::Binary(op, left, last),
            Pending::Conditional(condition, then) => ExprKind::If(condition, then, last),
        }
    }
}
