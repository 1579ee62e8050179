//! Finds the values that are the same for all threads, or for all of a group.
//!
//! A loop's variable is a function of the counter, defined by its first value and its step whether
//! or not the thread gets that far. So it is as uniform as those two are, and a loop's exit is as
//! uniform as its condition.

use super::{Level, Origin, Summary};
use crate::ir::{Id, Op, Term};

impl Summary {
    /// Only for terms that existed when the summary was finished.
    pub fn level(&self, term: Term) -> Level {
        self.levels.get(term.index()).copied().unwrap_or(Level::Thread)
    }

    /// Starts from "all uniform", and weakens that until it is consistent.
    pub(super) fn find_levels(
        &mut self,
        pure_exits: &rustc_hash::FxHashSet<crate::ir::FunctionId>,
    ) {
        loop {
            self.levels.clear();
            for term in (0..self.terms.len()).map(Term::new) {
                let own = match self.terms.op(term) {
                    Op::Apply(function) => self.symbols[function].level,
                    Op::Other | Op::Var(_) | Op::Initial(_) => Level::Thread,
                    _ => Level::Launch,
                };
                let level = self
                    .terms
                    .operands(term)
                    .iter()
                    .fold(own, |level, &t| level.max(self.level(t)));
                self.levels.push(level);
            }
            let carried = self.cycles.iter().flat_map(|(_, cycle)| &cycle.carried);
            let mut needed: Vec<_> = carried
                .filter_map(|c| {
                    Some((self.function_of(c.value)?, self.level(c.first).max(self.level(c.next))))
                })
                .collect();
            needed.extend(self.symbols.iter().filter_map(
                |(function, symbol)| match symbol.origin {
                    Origin::Exit(cycle) if !pure_exits.contains(&function) => {
                        Some((function, self.level(self.cycles[cycle].continues)))
                    }
                    _ => None,
                },
            ));
            needed.retain(|&(function, level)| self.symbols[function].level < level);
            if needed.is_empty() {
                return;
            }
            needed.into_iter().for_each(|(function, level)| self.symbols[function].level = level);
        }
    }
}
