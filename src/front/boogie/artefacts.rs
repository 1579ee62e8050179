//! Conditions that contradict the rest of a `.gbpl` file only because of how Bugle encodes
//! pointers.
//!
//! They are left out, with a note. That only weakens what a proof may use.

use super::lowering::{Lowering, Remark};
use super::{Dialect, syntax};
use crate::base::source::Span;
use crate::boogie_ast::{Clause, ExprKind};
use crate::ir::{Op, Role, Term};

impl Lowering<'_, '_> {
    /// Whether an axiom says that casting a pointer and casting it back loses nothing, where the
    /// type in between is narrower. That is so on a GPU, but Bugle gives a function pointer only
    /// enough bits to number the functions.
    pub fn skips_round_trip(&mut self, span: Span, axiom: Term) -> bool {
        let terms = &self.ir.terms;
        let cast_operand = |term: Term| match (terms.op(term), terms.operands(term)) {
            (Op::Apply(id), &[operand]) => {
                let function = &self.ir.functions[id];
                (function.role == Role::Inexact && function.name.contains("FUNCPTR"))
                    .then_some(operand)
            }
            _ => None,
        };
        let is_impossible = || {
            let [pointer, body] = terms.parts(axiom, Op::Forall)?;
            let [left, right] = terms.parts(body, Op::Eq)?;
            let between = cast_operand(right).filter(|_| left == pointer)?;
            Some(
                cast_operand(between)? == pointer
                    && terms.sort(between).width() < terms.sort(pointer).width(),
            )
        };
        let skipped = self.unit.dialect == Dialect::Bugle && is_impossible() == Some(true);
        if skipped {
            self.note_skipped(
                span,
                "no function pointer in this file has enough bits for it to hold",
            );
        }
        skipped
    }

    /// Bugle adds a clause that points each pointer in a struct argument at an array of its own.
    /// Whether `condition` is such a one, and one of the user's own preconditions points that
    /// pointer elsewhere.
    pub fn skips_default_pointer(
        &mut self,
        clause: &Clause,
        condition: Term,
        written: &[Term],
    ) -> bool {
        let (program, terms) = (self.program, &self.ir.terms);
        let fixes =
            |term| terms.parts(term, Op::Eq).filter(|&[_, value]| terms.value(value).is_some());
        let Some([pointer, default]) = fixes(condition) else { return false };
        let mut users = written.iter().flat_map(|&term| terms.conjuncts(term)).filter_map(fixes);
        let skipped = syntax::any_subexpression(
            program,
            clause.condition,
            |expr| matches!(&program[expr].kind, ExprKind::Apply(name, _) if &program[name.symbol] == "MKPTR"),
        ) && users.any(|[same, value]| same == pointer && value != default);
        if skipped {
            let note = "a pointer in a struct argument points where a precondition says, not at an array of its own";
            self.remark(Remark::Note(note.into()));
        }
        skipped
    }
}
