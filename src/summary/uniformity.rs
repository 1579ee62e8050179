//! Uniformity analysis: finds the values that are the same for all threads, or for all of a group.
//! Trusted.
//!
//! A query about two threads gives them one copy of each symbol on which they must agree, and a
//! barrier under a uniform condition needs no query at all. So to call a value uniform that is not
//! would hide faults.
//!
//! A term is as uniform as the least uniform of its parts. That covers control dependence too,
//! since a join of two branches makes a term `if c then a else b` that contains the condition. The
//! uniformity of most symbols is known when they are made. Those of loops are worked out here.
//!
//! ```text
//! x := 0; y := 0;
//! while (x < N) {
//!     x := f(x);          first 0, next f(x):          the same for the whole launch
//!     y := f(y) + tid;    first 0, next f(y) + tid:    each thread's own
//! }
//! ```
//!
//! The loop's condition mentions only `x`, so all threads leave it in the same iteration. Were it
//! `x < tid`, then `x` would still be uniform inside the loop, as a function of the counter. But
//! the last iteration would not be, and so neither would `x` after the loop.
//!
//! # Why it is sound
//!
//! "Uniform" means "the same, given the same loop counters". A loop's variable is a function of the
//! counter, defined by its first value and its step whether or not the thread gets that far. We
//! assume that all such variables are uniform, and weaken that until each is no more uniform than
//! its first value and its step. What is left holds by induction on the counter. A loop's last
//! iteration is the first in which its condition fails, so it is as uniform as that condition.

use rustc_hash::FxHashSet;

use super::{Origin, Summary, Uniformity};
use crate::ir::{FunctionId, Id, Op, Term};

impl Summary {
    /// A term that was made after the summary was finished counts as each thread's own.
    pub fn uniformity(&self, term: Term) -> Uniformity {
        self.uniformities.get(term.index()).copied().unwrap_or(Uniformity::Thread)
    }

    /// `pure_exits` are the loop exits that take all that they depend on as arguments.
    pub(super) fn find_uniformities(&mut self, pure_exits: &FxHashSet<FunctionId>) {
        // It ends, because each round weakens a symbol, and that can happen to each only twice.
        loop {
            self.propagate_to_terms();
            if !self.weaken_loop_symbols(pure_exits) {
                return;
            }
        }
    }

    fn propagate_to_terms(&mut self) {
        self.uniformities.clear();
        // Operands have smaller handles, so they are done first.
        for term in (0..self.terms.len()).map(Term::new) {
            let mut uniformity = match self.terms.op(term) {
                Op::Apply(function) => self.symbols[function].uniformity,
                Op::Other | Op::Var(_) | Op::Initial(_) => Uniformity::Thread,
                _ => Uniformity::Launch,
            };
            for &operand in self.terms.operands(term) {
                uniformity = uniformity.max(self.uniformity(operand));
            }
            self.uniformities.push(uniformity);
        }
    }

    /// Makes each symbol of a loop no more uniform than its definition. Says whether any changed.
    fn weaken_loop_symbols(&mut self, pure_exits: &FxHashSet<FunctionId>) -> bool {
        let mut definitions = Vec::new();
        for variable in self.loops.iter().flat_map(|(_, summary)| &summary.carried) {
            if let Some(function) = self.function_of(variable.value) {
                let (first, next) =
                    (self.uniformity(variable.first), self.uniformity(variable.next));
                definitions.push((function, first.max(next)));
            }
        }
        for (function, symbol) in self.symbols.iter() {
            if let Origin::Exit(id) = symbol.origin
                && !pure_exits.contains(&function)
            {
                definitions.push((function, self.uniformity(self.loops[id].continues)));
            }
        }
        let mut changed = false;
        for (function, uniformity) in definitions {
            if self.symbols[function].uniformity < uniformity {
                self.symbols[function].uniformity = uniformity;
                changed = true;
            }
        }
        changed
    }
}
