//! Conditions that contradict the rest of a `.gbpl` file only because of how Bugle encodes
//! pointers.
//!
//! They are left out, with a note. That only weakens what a proof may use.

use super::lowering::{Lowering, Remark};
use super::{Dialect, bugle, syntax};
use crate::base::source::Span;
use crate::boogie_ast::Clause;
use crate::ir::{Op, Role, Term};

impl Lowering<'_, '_> {
    /// Whether an axiom says that casting a pointer and casting it back loses nothing, where the
    /// type in between is narrower. That is so on a GPU, but Bugle gives a function pointer only
    /// enough bits to number the functions.
    pub fn skips_round_trip(&mut self, span: Span, axiom: Term) -> bool {
        let skipped = self.unit.dialect == Dialect::Bugle && self.is_lossy_round_trip(axiom);
        if skipped {
            let reason = "no function pointer in this file has enough bits for it to hold";
            self.note_skipped(span, reason);
        }
        skipped
    }

    /// `forall p :: p == back(there(p))`, where `there(p)` has fewer bits than `p`.
    fn is_lossy_round_trip(&self, axiom: Term) -> bool {
        let terms = &self.ir.terms;
        let Some([pointer, body]) = terms.parts(axiom, Op::Forall) else { return false };
        let Some([left, right]) = terms.parts(body, Op::Eq) else { return false };
        let Some(between) = self.cast_operand(right) else { return false };
        left == pointer
            && self.cast_operand(between) == Some(pointer)
            && terms.sort(between).width() < terms.sort(pointer).width()
    }

    /// The operand of a cast to or from a function pointer.
    fn cast_operand(&self, term: Term) -> Option<Term> {
        let terms = &self.ir.terms;
        let (Op::Apply(id), &[operand]) = (terms.op(term), terms.operands(term)) else {
            return None;
        };
        let function = &self.ir.functions[id];
        let is_cast =
            function.role == Role::Inexact && bugle::is_function_pointer_cast(&function.name);
        is_cast.then_some(operand)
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
        let makes_pointer = |function| &program[function] == bugle::MAKE_POINTER;
        let skipped = syntax::applies(program, clause.condition, makes_pointer)
            && users.any(|[same, value]| same == pointer && value != default);
        if skipped {
            let note = "a pointer in a struct argument points where a precondition says, not at \
                        an array of its own";
            self.remark(Remark::Note(note.into()));
        }
        skipped
    }
}
