//! Finds the values that are the same for all threads, or for all of a group.
//!
//! A loop's variable is a function of the counter, defined by its first value and its step whether
//! or not the thread gets that far. So it is as uniform as those two are, and a loop's exit is as
//! uniform as its condition.

use super::{Origin, Summary, Uniformity};
use crate::ir::{Id, Op, Term};

impl Summary {
    /// Only for terms that existed when the summary was finished.
    pub fn uniformity(&self, term: Term) -> Uniformity {
        self.uniformities.get(term.index()).copied().unwrap_or(Uniformity::Thread)
    }

    /// Starts from "all uniform", and weakens that until it is consistent.
    pub(super) fn find_uniformities(
        &mut self,
        pure_exits: &rustc_hash::FxHashSet<crate::ir::FunctionId>,
    ) {
        loop {
            self.uniformities.clear();
            for term in (0..self.terms.len()).map(Term::new) {
                let own = match self.terms.op(term) {
                    Op::Apply(function) => self.symbols[function].uniformity,
                    Op::Other | Op::Var(_) | Op::Initial(_) => Uniformity::Thread,
                    _ => Uniformity::Launch,
                };
                let uniformity = self
                    .terms
                    .operands(term)
                    .iter()
                    .fold(own, |uniformity, &t| uniformity.max(self.uniformity(t)));
                self.uniformities.push(uniformity);
            }
            let carried = self.loops.iter().flat_map(|(_, cycle)| &cycle.carried);
            let mut needed: Vec<_> = carried
                .filter_map(|c| {
                    Some((
                        self.function_of(c.value)?,
                        self.uniformity(c.first).max(self.uniformity(c.next)),
                    ))
                })
                .collect();
            needed.extend(self.symbols.iter().filter_map(
                |(function, symbol)| match symbol.origin {
                    Origin::Exit(cycle) if !pure_exits.contains(&function) => {
                        Some((function, self.uniformity(self.loops[cycle].continues)))
                    }
                    _ => None,
                },
            ));
            needed.retain(|&(function, uniformity)| self.symbols[function].uniformity < uniformity);
            if needed.is_empty() {
                return;
            }
            needed
                .into_iter()
                .for_each(|(function, uniformity)| self.symbols[function].uniformity = uniformity);
        }
    }
}
