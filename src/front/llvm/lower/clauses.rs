//! Annotations: preconditions, assumptions, assertions, invariants and postconditions.

use rustc_hash::FxHashMap;

use super::builtins::Invocation;
use super::emit::{Lowering, Site, Step, malformed, unsupported};
use super::facts::{Context, MemoryId, Origin};
use super::value::{Scalar, Target, Value, leaves, sort_of};
use crate::front::llvm::parse::{Instruction, base_name};
use crate::ir::{
    Action, Assumption, BlockId, Check, Id, Op, Place, Precondition, PreconditionOrigin, Sort, Term,
};

/// The specification that is being evaluated.
#[derive(Default)]
pub(super) struct Clause {
    /// It mentions a log.
    skipped: bool,
    /// It is a postcondition of this function.
    ensures: Option<Context>,
    /// It is a function-wide invariant, at the head of a loop.
    at_loop: bool,
    /// A postcondition's loads, each with its variable.
    loads: Vec<(Term, Place)>,
    /// The variables that stand for the function's result in it.
    results: Vec<Vec<Term>>,
}

pub(super) struct Postcondition {
    condition: Term,
    site: Site,
    clause: Clause,
}

impl<'m> Lowering<'m, '_> {
    /// The intrinsic for an annotation, named with no prefix. `None` if it is not one.
    pub fn annotation(&mut self, name: &str, call: &Invocation) -> Step<Option<Value>> {
        match name {
            "spec_begin" => self.path.ghost = true,
            "spec_end" => (self.path.ghost, self.clause) = (false, Clause::default()),
            "ensures_begin" => {
                (self.path.ghost, self.clause.ensures) = (true, Some(self.frame.context))
            }
            "wide_begin" => self.path.ghost = self.clause.at_loop,
            "requires" | "assume" | "assert" | "invariant" | "ensures" | "wide_invariant" => {
                let condition = self.term_at(call, 0)?;
                let (condition, clause) = (self.truth(condition), std::mem::take(&mut self.clause));
                self.path.ghost = false;
                if clause.skipped {
                    self.notes.insert(
                        "a clause about GPUVerify's access logs is not needed, and was skipped"
                            .into(),
                    );
                } else {
                    self.state(name, condition, clause)?;
                }
            }
            "log" => {
                self.clause.skipped = true;
                return self.arbitrary(call.result, true).map(Some);
            }
            "skipped" => drop(
                self.notes
                    .insert("a hint for GPUVerify's search is not needed, and was skipped".into()),
            ),
            "fresh_array" => self.fresh_array(call)?,
            _ if name.starts_with("other") => {
                return self.map_terms(call, |this, term| {
                    this.terms.make(Op::Other, this.terms.sort(term), &[term])
                });
            }
            _ if name.starts_with("old") => return self.map_terms(call, Self::snapshot),
            _ if name.starts_with("result") => {
                let terms: Vec<Term> = leaves(call.result)?
                    .iter()
                    .map(|leaf| self.havoc(sort_of(leaf.1), true))
                    .collect();
                self.clause.results.push(terms.clone());
                return Ok(Some(terms.into_iter().map(Scalar::Bits).collect()));
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::new()))
    }

    /// Applies something to each term of a call's only argument.
    fn map_terms(
        &mut self,
        call: &Invocation,
        mut map: impl FnMut(&mut Self, Term) -> Term,
    ) -> Step<Option<Value>> {
        let mut value = call.arguments.first().ok_or_else(malformed)?.clone();
        for scalar in &mut value {
            match scalar {
                Scalar::Bits(term) => *term = map(self, *term),
                Scalar::Pointer(pointer) => {
                    (pointer.selector, pointer.offset) =
                        (map(self, pointer.selector), map(self, pointer.offset))
                }
            }
        }
        Ok(Some(value))
    }

    fn state(&mut self, kind: &str, condition: Term, clause: Clause) -> Step<()> {
        match kind {
            "requires" if self.frame.outermost => self.require(condition),
            "requires" => {
                self.assert(condition, Check::Contract, "the precondition of a function fails")
            }
            "assume" => {
                self.trust(Assumption::Annotation("__assume"));
                self.emit(Action::Assume { condition, precondition: false });
            }
            "assert" => self.assert(condition, Check::Assertion, super::ASSERTION_FAILS),
            "ensures" => {
                let site = self.site();
                self.frame.postconditions.push(Postcondition { condition, site, clause });
            }
            "wide_invariant" if !clause.at_loop => {
                let outline = self.frame.outline.as_ref().ok_or_else(malformed)?;
                let is_this = |code: &&[Instruction]| {
                    code.last().is_some_and(|last| last.location == self.location)
                };
                if !outline.wide_invariants.iter().any(is_this) {
                    return unsupported(
                        "a `__function_wide_invariant` with `&&`, `||` or `?:` in it",
                    );
                }
            }
            _ => self.assert(condition, Check::Contract, "the loop invariant fails"),
        }
        Ok(())
    }

    /// Adds a precondition of the kernel.
    pub fn require(&mut self, condition: Term) {
        if self.path.block == BlockId::new(0)
            && !self.terms.mentions(condition, |op| matches!(op, Op::Var(_)))
        {
            let span = Some(self.site().span);
            self.preconditions.push(Precondition {
                condition,
                origin: span.map_or(PreconditionOrigin::Other, PreconditionOrigin::Source),
            });
        } else {
            self.emit(Action::Assume { condition, precondition: true });
        }
    }

    /// Evaluates a function's wide invariants at the head of one of its loops.
    pub fn check_wide_invariants(&mut self, invariants: &[&'m [Instruction<'m>]]) -> Step<()> {
        let location = self.location;
        for code in invariants {
            self.clause.at_loop = true;
            code.iter().try_for_each(|instruction| self.step(instruction))?;
        }
        self.location = location;
        Ok(())
    }

    /// Whether a postcondition is reading a caller's slot, which it has to read again on return.
    pub fn outlives_postcondition(&self, memory: MemoryId) -> bool {
        let Origin::Slot(owner, _) = self.facts.memories[memory].origin else { return false };
        self.clause.ensures.is_some_and(|function| owner < function)
    }

    pub fn defer_load(&mut self, variable: Term, place: &Place) {
        if self.clause.ensures.is_some() {
            self.clause.loads.push((variable, place.clone()));
        }
    }

    /// Checks the postconditions as a function returns, and gives its result. A `__spec_` function
    /// is only a contract: its result is unknown, and its postconditions are assumed.
    pub fn settle_postconditions(&mut self, mut result: Value) -> Step<Value> {
        let only_contract = base_name(self.frame.name).0.starts_with("__spec_");
        for scalar in result.iter_mut().filter(|_| only_contract) {
            *scalar = match scalar {
                Scalar::Bits(term) => Scalar::Bits(self.havoc(self.terms.sort(*term), true)),
                Scalar::Pointer(_) => {
                    let address = self.havoc(Sort::Bv(self.module.pointer_bits(0)), true);
                    Scalar::Pointer(self.absolute(Target::Unknown, address))
                }
            };
        }
        let postconditions = std::mem::take(&mut self.frame.postconditions);
        for postcondition in &postconditions {
            let condition = self.on_return(postcondition, &result);
            let Some(condition) = self.tolerate(condition)? else { continue };
            let action = if only_contract {
                self.trust(Assumption::SpecFunctionsKeepContracts);
                Action::Assume { condition, precondition: false }
            } else {
                Action::Assert {
                    condition,
                    check: Check::Contract,
                    message: "the postcondition fails".into(),
                }
            };
            self.emit_at(postcondition.site.clone(), action);
        }
        self.frame.postconditions = postconditions;
        Ok(result)
    }

    /// A postcondition with the result in it, and its loads done again.
    fn on_return(&mut self, postcondition: &Postcondition, result: &[Scalar]) -> Step<Term> {
        let mut replacements = FxHashMap::default();
        for placeholders in &postcondition.clause.results {
            let mismatch =
                || unsupported("a postcondition that takes the result to have another type");
            if placeholders.len() != result.len() {
                return mismatch();
            }
            for (&placeholder, scalar) in placeholders.iter().zip(result) {
                let sort = self.terms.sort(placeholder);
                if matches!(scalar, &Scalar::Bits(term) if self.terms.sort(term) != sort) {
                    return mismatch();
                }
                replacements.insert(placeholder, self.bits(scalar, sort));
            }
        }
        for (old, place) in &postcondition.clause.loads {
            let index = place
                .index
                .iter()
                .map(|&index| self.terms.substitute(index, &mut replacements))
                .collect();
            let (target, new) = self.variable(None, self.terms.sort(*old));
            let load =
                Action::Load { target, place: Place { index, ..place.clone() }, ghost: true };
            self.emit_at(postcondition.site.clone(), load);
            replacements.insert(*old, new);
        }
        Ok(self.terms.substitute(postcondition.condition, &mut replacements))
    }

    fn fresh_array(&mut self, call: &Invocation) -> Step<()> {
        let pointer = self.pointer_at(call, call.arguments.len().saturating_sub(1))?;
        let (Some(memory), Some(offset)) = (pointer.memory(), self.known(pointer.offset)) else {
            return unsupported("`__requires_fresh_array` of a pointer whose place varies");
        };
        // A slot's pointer comes from an argument, and has a buffer of its own already.
        if !self.facts.is_promoted(memory) {
            self.facts.changed |= self.facts.memories[memory].fresh.insert(offset);
        }
        Ok(())
    }
}
