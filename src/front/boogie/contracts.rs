//! Specifications: which are proved, which are assumed and listed, and which are skipped with a
//! note.

use super::expressions::Reading;
use super::lowering::{Lower, Lowering, Remark};
use super::syntax::{self, Hint};
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Attribute, Clause, ExprId, ExprKind};
use crate::ir::{self, Action, Check};

impl Lowering<'_, '_> {
    pub fn assertion(
        &mut self,
        span: Span,
        attributes: &[Attribute],
        condition: ExprId,
    ) -> Lower<()> {
        self.locate(attributes);
        if matches!(self.program[condition].kind, ExprKind::Bool(true)) {
            return Ok(());
        }
        let (check, message) = if self.unit.bugle_marked(attributes, "bad_pointer_access") {
            (Check::InvalidAccess, "access or call through a null or invalid pointer")
        } else if !self.unit.bugle_marked(attributes, "originated_from_invariant") {
            (Check::Assertion, "the assertion fails")
        } else if self.input.only_requires {
            return Ok(());
        } else {
            (Check::Contract, "the loop invariant fails")
        };
        self.prove(span, attributes, condition, check, message.to_owned())
    }

    pub fn assumption(
        &mut self,
        span: Span,
        attributes: &[Attribute],
        condition: ExprId,
    ) -> Lower<()> {
        let is_partition = syntax::marked(self.program, attributes, "partition");
        // A statement with no place of its own is quoted from the Boogie text, not from the latest
        // place.
        let outer = self.location.take();
        self.locate(attributes);
        let result =
            self.assume(span, attributes, condition, (!is_partition).then_some(ir::Clause::Assume));
        self.location = outer;
        result
    }

    /// Proves a clause, or assumes and lists it if it is `free`.
    pub fn establish(&mut self, clause: &Clause, what: String) -> Lower<()> {
        let outer = self.location.take();
        self.locate(&clause.attributes);
        let result = if clause.free {
            self.assume(clause.span, &clause.attributes, clause.condition, Some(ir::Clause::Free))
        } else {
            self.prove(clause.span, &clause.attributes, clause.condition, Check::Contract, what)
        };
        self.location = outer;
        result
    }

    /// Assumes and lists a clause.
    pub fn rely_on(&mut self, clause: &Clause, what: ir::Clause) -> Lower<()> {
        let outer = self.location.take();
        self.locate(&clause.attributes);
        let result = self.assume(clause.span, &clause.attributes, clause.condition, Some(what));
        self.location = outer;
        result
    }

    pub fn assume_where(&mut self, variable: ast::VarId) -> Lower<()> {
        let Some(condition) = self.program[variable].where_clause else { return Ok(()) };
        self.assume(self.program[condition].span, &[], condition, Some(ir::Clause::Where))
    }

    /// Whether a clause is left out. One that is to be assumed may mention the other thread.
    pub fn skips(
        &mut self,
        span: Span,
        attributes: &[Attribute],
        condition: ExprId,
        assumed: bool,
    ) -> bool {
        let reason = match self.unit.hint(attributes, condition) {
            None => return false,
            Some(Hint::OtherThread) if assumed => return false,
            Some(Hint::OtherThread) => "it is about GPUVerify's second thread",
            Some(Hint::Log) => "it is about GPUVerify's access logs",
            Some(Hint::Candidate) => "it is only a candidate",
        };
        self.note_skipped(span, reason);
        true
    }

    pub fn note_skipped(&mut self, span: Span, reason: &str) {
        let quotation = self.locations.quote(self.source_span(span));
        self.remark(Remark::Note(format!("{quotation} is neither proved nor assumed: {reason}")));
    }

    fn prove(
        &mut self,
        span: Span,
        attributes: &[Attribute],
        expr: ExprId,
        check: Check,
        message: String,
    ) -> Lower<()> {
        if self.skips(span, attributes, expr, false) {
            return Ok(());
        }
        let condition = self.evaluate(expr, Reading::Ghost);
        if let Some(condition) = self.recover(condition)?.filter(|&term| !self.ir.terms.is(term, 1))
        {
            self.emit(span, Action::Assert { condition, check, message });
        }
        Ok(())
    }

    /// It is listed as `what`, unless that is `None`.
    fn assume(
        &mut self,
        span: Span,
        attributes: &[Attribute],
        expr: ExprId,
        what: Option<ir::Clause>,
    ) -> Lower<()> {
        if self.skips(span, attributes, expr, true) {
            return Ok(());
        }
        let condition = self.evaluate(expr, Reading::Ghost);
        if let Some(condition) = self.recover(condition)?.filter(|&term| !self.ir.terms.is(term, 1))
        {
            self.emit(span, Action::Assume { condition, precondition: false });
            if let Some(what) = what {
                self.trust(what, span);
            }
        }
        Ok(())
    }
}
