//! Specifications: which are proved, which are assumed and listed, and which are skipped with a
//! note.
//!
//! A clause that is proved is never assumed afterwards, so skipping it cannot make another proof
//! wrong. Skipping one that would be assumed only leaves a proof less to use.

use super::expressions::Reading;
use super::lowering::{Lower, Lowering, Remark};
use super::syntax::{self, Hint};
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Attribute, Clause, ExprId, ExprKind};
use crate::ir::{self, Action, Check, Term};

/// A condition as it is written in an `assert`, an `assume`, an axiom or a contract.
#[derive(Clone, Copy)]
pub(super) struct Specification<'a> {
    pub span: Span,
    pub attributes: &'a [Attribute],
    pub condition: ExprId,
}

impl<'a> From<&'a Clause> for Specification<'a> {
    fn from(clause: &'a Clause) -> Self {
        let Clause { span, ref attributes, condition, .. } = *clause;
        Specification { span, attributes, condition }
    }
}

/// What is to be done with a specification.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Prove,
    Assume,
}

impl Lowering<'_, '_> {
    /// An `assert` statement.
    pub fn assertion(&mut self, assertion: Specification) -> Lower<()> {
        let Specification { attributes, condition, .. } = assertion;
        self.locate(attributes);
        if matches!(self.program[condition].kind, ExprKind::Bool(true)) {
            return Ok(());
        }
        if self.unit.bugle_marked(attributes, "bad_pointer_access") {
            let message = "access or call through a null or invalid pointer";
            self.prove(assertion, Check::InvalidAccess, message)
        } else if !self.unit.bugle_marked(attributes, "originated_from_invariant") {
            self.prove(assertion, Check::Assertion, "the assertion fails")
        } else if self.input.only_requires {
            Ok(())
        } else {
            self.prove(assertion, Check::Contract, "the loop invariant fails")
        }
    }

    /// An `assume` statement. One that is marked `{:partition}` is the condition of a branch, and
    /// not something that the user asks us to trust.
    pub fn assumption(&mut self, assumption: Specification) -> Lower<()> {
        let is_partition = syntax::marked(self.program, assumption.attributes, "partition");
        let listed_as = if is_partition { None } else { Some(ir::Clause::Assume) };
        self.at_own_place(assumption.attributes, |this| this.assume(assumption, listed_as))
    }

    /// Proves a clause, or assumes and lists it if it is `free`. The message says what goes wrong
    /// if it is false.
    pub fn establish(&mut self, clause: &Clause, message: &str) -> Lower<()> {
        if clause.free {
            return self.rely_on(clause, ir::Clause::Free);
        }
        self.at_own_place(&clause.attributes, |this| {
            this.prove(clause.into(), Check::Contract, message)
        })
    }

    /// Assumes and lists a clause.
    pub fn rely_on(&mut self, clause: &Clause, listed_as: ir::Clause) -> Lower<()> {
        self.at_own_place(&clause.attributes, |this| this.assume(clause.into(), Some(listed_as)))
    }

    pub fn assume_where(&mut self, variable: ast::VarId) -> Lower<()> {
        let Some(condition) = self.program[variable].where_clause else { return Ok(()) };
        let clause =
            Specification { span: self.program[condition].span, attributes: &[], condition };
        self.assume(clause, Some(ir::Clause::Where))
    }

    /// Whether a specification is left out, in which case the report says so.
    pub fn skips(&mut self, specification: Specification, purpose: Purpose) -> bool {
        let reason = match self.unit.hint(specification.attributes, specification.condition) {
            None => return false,
            Some(Hint::OtherThread) if purpose == Purpose::Assume => return false,
            Some(Hint::OtherThread) => "it is about GPUVerify's second thread",
            Some(Hint::Log) => "it is about GPUVerify's access logs",
            Some(Hint::Candidate) => "it is only a candidate",
        };
        self.note_skipped(specification.span, reason);
        true
    }

    pub fn note_skipped(&mut self, span: Span, reason: &str) {
        let quotation = self.locations.quote(self.source_span(span));
        self.remark(Remark::Note(format!("{quotation} is neither proved nor assumed: {reason}")));
    }

    /// A condition's term. `None` if it always holds, or is not modelled and has been reported.
    pub fn condition(&mut self, condition: ExprId, reading: Reading) -> Lower<Option<Term>> {
        let term = self.evaluate(condition, reading);
        Ok(self.recover(term)?.filter(|&term| !self.ir.terms.is(term, 1)))
    }

    /// Lowers something at the place that its attributes name. If they name none, it is shown in
    /// the Boogie text, and not at the place of the statement before it.
    fn at_own_place(
        &mut self,
        attributes: &[Attribute],
        lower: impl FnOnce(&mut Self) -> Lower<()>,
    ) -> Lower<()> {
        let outer = self.location.take();
        self.locate(attributes);
        let result = lower(self);
        self.location = outer;
        result
    }

    fn prove(&mut self, specification: Specification, check: Check, message: &str) -> Lower<()> {
        if !self.skips(specification, Purpose::Prove)
            && let Some(condition) = self.condition(specification.condition, Reading::Ghost)?
        {
            let message = message.to_owned();
            self.emit(specification.span, Action::Assert { condition, check, message });
        }
        Ok(())
    }

    fn assume(&mut self, specification: Specification, listed_as: Option<ir::Clause>) -> Lower<()> {
        if !self.skips(specification, Purpose::Assume)
            && let Some(condition) = self.condition(specification.condition, Reading::Ghost)?
        {
            self.emit(specification.span, Action::Assume { condition, precondition: false });
            if let Some(clause) = listed_as {
                self.trust(clause, specification.span);
            }
        }
        Ok(())
    }
}
