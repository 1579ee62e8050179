//! Annotations: preconditions, assumptions, assertions, invariants and postconditions.
//!
//! A macro such as `__requires(e)` expands to a call that begins a specification, the code of `e`,
//! and a call that states it. Loads in between are ghost loads, which are no accesses.
//!
//! A postcondition is written at the top of its function, and evaluated there. Its term has
//! placeholders for the result and for each load. At each `return` the loads are done again, and
//! the placeholders are replaced:
//!
//! ```text
//! __ensures(__return_val_int() == A[0]);     r == v, where r is the result and v was loaded
//! return i;                                  load w from A[0]; assert i == w
//! ```

use rustc_hash::FxHashMap;

use super::emitter::{Emitter, Havoc, Symbol};
use super::invocation::Invocation;
use super::memories::Context;
use super::objects::RecordedLoad;
use super::stop::{Step, malformed, unsupported};
use super::thread::Thread;
use super::value::{Pointer, Scalar, Target, Value, leaves, of_term, sort_of};
use crate::front::llvm::intrinsics::{Annotation, Clause};
use crate::ir::{
    Action, Assumption, Check, IntegerTable, Op, PreconditionOrigin, Property, Role, Sort,
    SourceLocation, Space, TableFact, Term,
};

/// The message of an `assert` or an `__assert`.
pub(super) const ASSERTION_FAILS: &str = "the assertion fails";

#[derive(Default)]
pub(super) struct Contracts {
    /// One for each function that is being inlined, the innermost last.
    functions: Vec<Contract>,
    specification: Specification,
}

/// What the annotations of a function need to know of it.
pub(super) struct Annotated {
    pub context: Context,
    pub is_kernel: bool,
    /// A specification calls it, and goes on after the function's own clauses.
    pub is_in_specification: bool,
    /// Its result is unknown, and its postconditions are assumed.
    pub is_only_contract: bool,
    /// One of its wide invariants is not checked at its loops.
    pub has_split_wide_invariant: bool,
    pub has_conditional_postcondition: bool,
}

struct Contract {
    function: Annotated,
    postconditions: Vec<Postcondition>,
}

/// The one that is being evaluated.
#[derive(Default)]
struct Specification {
    mentions_log: bool,
    /// It is a function-wide invariant, at the head of a loop.
    is_at_loop: bool,
    /// The placeholders for the scalars of the result, for each time that it is mentioned.
    results: Vec<Vec<Term>>,
}

struct Postcondition {
    condition: Term,
    location: SourceLocation,
    results: Vec<Vec<Term>>,
    loads: Vec<RecordedLoad>,
}

impl Contracts {
    pub fn enter(&mut self, function: Annotated) {
        self.functions.push(Contract { function, postconditions: Vec::new() });
    }

    pub fn leave(&mut self) {
        self.functions.pop();
    }

    fn current(&mut self) -> &mut Contract {
        self.functions.last_mut().expect("an instruction is in a function")
    }

    /// Says that the code of a wide invariant comes next, at the head of a loop.
    pub fn expect_wide_invariant(&mut self) {
        self.specification.is_at_loop = true;
    }

    pub fn annotate(
        &mut self,
        thread: &mut Thread,
        annotation: Annotation,
        call: &Invocation,
    ) -> Step<Value> {
        let is_nested = self.current().function.is_in_specification;
        if !is_nested && !thread.ir.is_ghost && annotation.starts_clause() {
            // A log that was mentioned outside any clause is no part of this one.
            self.specification.mentions_log = false;
        }
        match annotation {
            Annotation::BeginPostcondition | Annotation::BeginWideInvariant if is_nested => {
                return unsupported("a contract of a function that a specification calls");
            }
            Annotation::End if is_nested => {}
            Annotation::BeginAssertion => {}
            Annotation::Begin => thread.ir.is_ghost = true,
            Annotation::BeginPostcondition => {
                thread.ir.is_ghost = true;
                thread.objects.record_loads(self.current().function.context);
            }
            Annotation::BeginWideInvariant => thread.ir.is_ghost = self.specification.is_at_loop,
            Annotation::End => {
                thread.ir.is_ghost = false;
                thread.objects.take_recorded();
                self.specification = Specification::default();
            }
            Annotation::Clause(clause) => {
                let condition = call.term(thread, 0)?;
                let condition = thread.ir.truth(condition);
                self.state(thread, clause, condition)?;
            }
            Annotation::AccessLog => {
                self.specification.mentions_log = true;
                return thread.arbitrary(call.result(), Havoc::Guess);
            }
            Annotation::SkippedHint => {
                thread.ir.note("a hint for GPUVerify's search is not needed, and was skipped");
            }
            Annotation::FreshArray => fresh_array(thread, call)?,
            Annotation::TableFact => return table_fact(thread, call),
            Annotation::OtherThread => {
                let terms = &mut thread.ir.terms;
                return map_terms(call, |term| terms.make(Op::Other, terms.sort(term), &[term]));
            }
            Annotation::Old => return map_terms(call, |term| thread.ir.snapshot(term)),
            Annotation::Result => {
                let mut placeholders = Vec::new();
                for leaf in leaves(call.result())? {
                    placeholders.push(thread.ir.havoc(sort_of(leaf.ty), Havoc::Guess));
                }
                self.specification.results.push(placeholders.clone());
                return Ok(placeholders.into_iter().map(Scalar::Bits).collect());
            }
        }
        Ok(Value::new())
    }

    /// Ends a specification.
    fn state(&mut self, thread: &mut Thread, clause: Clause, condition: Term) -> Step<()> {
        let ir = &mut thread.ir;
        ir.is_ghost = self.current().function.is_in_specification;
        let (specification, loads) = if ir.is_ghost {
            Default::default()
        } else {
            (std::mem::take(&mut self.specification), thread.objects.take_recorded())
        };
        if specification.mentions_log {
            ir.note("a clause about GPUVerify's access logs is not needed, and was skipped");
            return Ok(());
        }
        let Contract { function, postconditions } = self.current();
        match clause {
            Clause::Requires if function.is_kernel => require(ir, condition),
            Clause::Requires => {
                ir.assert(condition, Check::Contract, "the precondition of a function fails");
            }
            Clause::Assume => {
                ir.trust(Assumption::Annotation("__assume"));
                ir.emit(Action::Assume { condition, precondition: false });
            }
            Clause::Assert => ir.assert(condition, Check::Assertion, ASSERTION_FAILS),
            Clause::Ensures if function.has_conditional_postcondition => {
                return unsupported("an `__ensures` that only some paths get to");
            }
            Clause::Ensures => {
                let (location, results) = (ir.locations.here(), specification.results);
                postconditions.push(Postcondition { condition, location, results, loads });
            }
            // Where it is written it states nothing, but it must be one that the loops check.
            Clause::WideInvariant if !specification.is_at_loop => {
                if function.has_split_wide_invariant {
                    return unsupported(
                        "a `__function_wide_invariant` with `&&`, `||` or `?:` in it",
                    );
                }
            }
            Clause::Invariant | Clause::WideInvariant => {
                ir.assert(condition, Check::Contract, "the loop invariant fails");
            }
        }
        Ok(())
    }

    /// Checks the postconditions as a function returns, and gives its result.
    pub fn on_return(&mut self, thread: &mut Thread, mut result: Value) -> Step<Value> {
        let Contract { function, postconditions } = self.current();
        if function.is_only_contract {
            for scalar in &mut result {
                *scalar = unknown_like(thread, scalar);
            }
        }
        for postcondition in postconditions {
            let condition = postcondition.instantiate(thread, &result);
            let Some(condition) = thread.ir.tolerate(condition)? else { continue };
            let action = if function.is_only_contract {
                thread.ir.trust(Assumption::SpecFunctionsKeepContracts);
                Action::Assume { condition, precondition: false }
            } else {
                let message = "the postcondition fails".into();
                Action::Assert { condition, check: Check::Contract, message }
            };
            thread.ir.emit_at(postcondition.location.clone(), action);
        }
        Ok(result)
    }
}

impl Postcondition {
    /// The condition with the result in it, and its loads done again.
    fn instantiate(&self, thread: &mut Thread, result: &[Scalar]) -> Step<Term> {
        let mismatch = || unsupported("a postcondition that takes the result to have another type");
        let mut replacements = FxHashMap::default();
        for placeholders in &self.results {
            if placeholders.len() != result.len() {
                return mismatch();
            }
            for (&placeholder, scalar) in placeholders.iter().zip(result) {
                let sort = thread.ir.terms.sort(placeholder);
                if matches!(*scalar, Scalar::Bits(term) if thread.ir.terms.sort(term) != sort) {
                    return mismatch();
                }
                replacements.insert(placeholder, thread.bits(scalar, sort));
            }
        }
        let ir = &mut thread.ir;
        for load in &self.loads {
            let mut place = load.place.clone();
            for index in &mut place.index {
                *index = ir.terms.substitute(*index, &mut replacements);
            }
            let again = ir.fresh(None, ir.terms.sort(load.value));
            let action = Action::Load { target: again.variable, place, ghost: true };
            ir.emit_at(self.location.clone(), action);
            replacements.insert(load.value, again.term);
        }
        Ok(ir.terms.substitute(self.condition, &mut replacements))
    }
}

/// Adds a precondition of the kernel. One that needs a statement to be evaluated, or that only some
/// paths get to, stays where it is.
pub(super) fn require(ir: &mut Emitter, condition: Term) {
    let reads_variable = ir.terms.mentions(condition, |op| matches!(op, Op::Var(_)));
    if ir.current_block() == ir.entry() && !reads_variable {
        let span = ir.locations.here().span;
        ir.require(condition, PreconditionOrigin::Source(span));
    } else {
        ir.emit(Action::Assume { condition, precondition: true });
    }
}

fn unknown_like(thread: &mut Thread, scalar: &Scalar) -> Scalar {
    let pointer_sort = Sort::Bv(thread.memories().pointer_bits());
    let ir = &mut thread.ir;
    match *scalar {
        Scalar::Bits(term) => Scalar::Bits(ir.havoc(ir.terms.sort(term), Havoc::Guess)),
        Scalar::Pointer(_) => {
            let address = ir.havoc(pointer_sort, Havoc::Guess);
            Scalar::Pointer(Pointer::absolute(ir, Target::Unknown, address))
        }
    }
}

/// Applies something to each term of a call's only argument.
fn map_terms(call: &Invocation, mut map: impl FnMut(Term) -> Term) -> Step<Value> {
    let mut value = call.arguments.first().ok_or_else(malformed)?.clone();
    for scalar in &mut value {
        match scalar {
            Scalar::Bits(term) => *term = map(*term),
            Scalar::Pointer(pointer) => {
                pointer.selector = map(pointer.selector);
                pointer.offset = map(pointer.offset);
            }
        }
    }
    Ok(value)
}

fn fresh_array(thread: &mut Thread, call: &Invocation) -> Step<()> {
    let pointer = call.pointer(thread, call.last())?;
    let (Some(memory), Some(offset)) = (pointer.memory(), thread.ir.known(pointer.offset)) else {
        return unsupported("`__requires_fresh_array` of a pointer whose place varies");
    };
    // A slot's pointer comes from an argument, and has a buffer of its own already.
    if !thread.memories().is_promoted(memory) {
        thread.points_to.memories.learn_fresh(memory, offset);
    }
    Ok(())
}

/// `__injective` and its kin. `annotations.h` names the arguments.
fn table_fact(thread: &mut Thread, call: &Invocation) -> Step<Value> {
    let [kind, size, signed, has_length] = [0, 1, 2, 3].map(|it| call.constant(thread, it));
    let property = Property::ALL.get(kind? as usize).filter(|&&it| it != Property::Disjoint);
    let property = *property.ok_or_else(malformed)?;
    let (name, has_length) = (property.name(), has_length? != 0);
    let pointer = call.pointer(thread, call.last())?;
    let is_table = |&memory: &_| {
        let memories = thread.memories();
        memories[memory].space == Space::Global
            && thread.ir.known(pointer.offset) == Some(0)
            && (has_length || !memories.has_aliases(memory))
    };
    let Some(memory) = pointer.memory().filter(is_table) else {
        return unsupported(format!("`{name}` of anything but a whole buffer in global memory"));
    };
    let (grid, mut operands) = (thread.launch.grid(), Vec::new());
    for position in (4..4 + property.operands()).chain(has_length.then_some(6)) {
        let operand = call.term(thread, position)?;
        let varies = thread.ir.terms.mentions(operand, |op| match op {
            Op::Apply(id) => grid.local_id.contains(&id) || grid.group_id.contains(&id),
            _ => matches!(op, Op::Var(_) | Op::Other),
        });
        if varies {
            return unsupported(format!("`{name}` with numbers other than arguments and sizes"));
        }
        operands.push(thread.ir.terms.as_signed(operand));
    }
    let object = thread.objects.id(memory);
    let table = IntegerTable { object, size: size? as u32, signed: signed? != 0 };
    let fact = TableFact { table, property, lengths: None };
    let symbol = Symbol::described(fact.name(), Role::Table(fact));
    Ok(of_term(thread.ir.apply_symbol(symbol, &operands, Sort::Bool)))
}
