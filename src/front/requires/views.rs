//! `__no_overlap({sizes}, {strides})`, whose numbers are computed without wrap-around.

use super::Error;
use super::lower::Scope;
use super::syntax::{BinaryOp, Expr};
use crate::ir::{Axis, IndexRange, Op, Term, View};

/// The condition has a term for each pair of axes.
const MAX_AXES: usize = 12;

impl Scope<'_> {
    pub(super) fn no_overlap(
        &mut self,
        sizes: &[Expr],
        strides: &[Expr],
        range: IndexRange,
    ) -> Result<Term, Error> {
        if sizes.len() != strides.len() || sizes.len() > MAX_AXES || self.is_in_index {
            return Err(Error::Malformed(format!(
                "`__no_overlap` takes as many strides as sizes, at most {MAX_AXES}, and is no index"
            )));
        }
        let mut axes = Vec::new();
        for (size, stride) in sizes.iter().zip(strides) {
            axes.push(Axis { size: self.size_of_axis(size)?, stride: self.stride(stride)? });
        }
        let view = View::new(axes, range, &mut self.kernel.terms);
        let condition = view.has_no_overlap;
        if !self.kernel.views.contains(&view) {
            self.kernel.views.push(view);
        }
        Ok(condition)
    }

    /// A quotient is rounded down, and is 0 if its divisor is not positive.
    fn size_of_axis(&mut self, expr: &Expr) -> Result<Term, Error> {
        let Expr::Binary { op: BinaryOp::Div, left, right } = expr else {
            return self.unbounded(expr, Self::size_of_axis);
        };
        let (left, right) = (self.size_of_axis(left)?, self.size_of_axis(right)?);
        let terms = &mut self.kernel.terms;
        let zero = terms.int(0);
        let (is_positive, quotient) = (terms.less(zero, right), terms.binary(Op::Div, left, right));
        Ok(terms.ite(is_positive, quotient, zero))
    }

    /// A quotient is that of C, so that it is the kernel's own.
    fn stride(&mut self, expr: &Expr) -> Result<Term, Error> {
        self.unbounded(expr, Self::stride)
    }

    fn unbounded(
        &mut self,
        expr: &Expr,
        operand: fn(&mut Self, &Expr) -> Result<Term, Error>,
    ) -> Result<Term, Error> {
        let (op, left, right) = match expr {
            Expr::Binary { op: BinaryOp::Add, left, right } => (Op::Add, left, right),
            Expr::Binary { op: BinaryOp::Sub, left, right } => (Op::Sub, left, right),
            Expr::Binary { op: BinaryOp::Mul, left, right } => (Op::Mul, left, right),
            _ => {
                let value = self.value(expr)?;
                return Ok(self.kernel.terms.as_int(value.term, value.signed));
            }
        };
        stacker::maybe_grow(1 << 16, 1 << 22, || {
            let (left, right) = (operand(self, left)?, operand(self, right)?);
            Ok(self.kernel.terms.binary(op, left, right))
        })
    }
}
