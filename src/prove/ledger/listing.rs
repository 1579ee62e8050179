//! Turns a ledger's debt into verification conditions, and takes a first look at each. Trusted.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::page::{Entries, Page, attempt};
use super::{Ledger, Open};
use crate::base::budget::Effort;
use crate::base::deadline::TimedOut;
use crate::ir::{Point, Scope, Term};
use crate::prove::obligations::classes::{ClassifiedSet, PairBlock, Templates};
use crate::prove::obligations::parallel::Lister;
use crate::prove::obligations::{Vc, divergence, is_uneven_copy};
use crate::solver::query::Answer;

/// There is no time for more conditions on barriers than this, and they would fill the memory.
const MAX_DIVERGENCE_CONDITIONS: usize = 500_000;

#[derive(Default)]
pub(super) struct Listed {
    /// The conditions that are not about a pair of accesses.
    singles: Vec<Vc>,
    sets: Vec<ClassifiedSet>,
    /// See [`Templates::holes`].
    holes: Vec<Term>,
}

impl Ledger<'_> {
    /// Lists the conditions. If it stops early, the ledger is never complete.
    pub fn list(&mut self) -> Result<(), TimedOut> {
        let (mut singles, mut of_warps) = (Vec::new(), Vec::new());
        for (barrier, arrival) in self.summary.barriers.iter().enumerate() {
            if singles.len() + of_warps.len() > MAX_DIVERGENCE_CONDITIONS {
                return Err(TimedOut);
            }
            let conditions = divergence::conditions(&self.summary, self.problem.checks, barrier);
            self.balance.exchange(1, conditions.len());
            if arrival.scope >= Scope::Group {
                singles.extend(conditions);
            } else {
                of_warps.extend(conditions.into_iter().map(|it| (arrival.point, it)));
            }
        }
        let unreliable = self.unreliable_barriers(&of_warps);
        let mut lister = Lister {
            problem: self.problem,
            summary: &mut self.summary,
            geometry: &self.geometry,
            unreliable: &unreliable,
            balance: &mut self.balance,
        };
        let (sets, mut templates) = (lister.list()?, Templates::default());
        let sets = sets.into_iter().map(|set| templates.classify(&mut self.summary, set)).collect();
        singles.extend((0..self.summary.obligations.len()).map(Vc::Obligation));
        for (index, access) in self.summary.accesses.iter().enumerate() {
            if !self.problem.checks.only_divergence && is_uneven_copy(&self.summary, access) {
                singles.push(Vc::UnevenCopy(index));
            } else {
                self.balance.credit(1);
            }
        }
        self.listed = Listed { singles, sets, holes: templates.holes };
        Ok(())
    }

    /// Lanes that may miss each other at a warp barrier are no fault, but that barrier then orders
    /// nothing. So each of its conditions is settled either way.
    fn unreliable_barriers(&mut self, conditions: &[(Point, Vc)]) -> FxHashSet<Point> {
        let mut unreliable = FxHashSet::default();
        if conditions.is_empty() {
            return unreliable;
        }
        let context = self.context();
        let answers: Vec<(Point, Answer)> = conditions
            .par_iter()
            .map(|(barrier, condition)| (*barrier, attempt(&context, condition, Effort::Normal)))
            .collect();
        for (barrier, answer) in answers {
            if !matches!(answer, Answer::Unsat) {
                unreliable.insert(barrier);
            }
            self.balance.credit(1);
        }
        unreliable
    }

    /// The indices of the listed accesses.
    pub fn listed_indices(&self) -> impl Iterator<Item = Term> {
        let members = self.listed.sets.iter().flat_map(|classified| &classified.set.members);
        members.flat_map(|member| &self.summary.accesses[member.access].footprint.index).copied()
    }

    /// Has each listed condition proved or entered as open. `sweep` is not trusted: it decides how
    /// a block of pairs is put to the page, and whatever it does not put there stays owed.
    pub fn settle(&mut self, sweep: impl Fn(&mut Page, PairBlock) + Sync) {
        let Listed { singles, sets, holes } = std::mem::take(&mut self.listed);
        let context = self.context();
        let new_page = || Page::new(&context, self.selection, &holes);
        let singles = singles.into_par_iter().map(|condition| {
            let mut page = new_page();
            page.attempt_single(condition);
            page.into_entries()
        });
        let rows: Vec<_> = sets.iter().flat_map(ClassifiedSet::rows).collect();
        let rows = rows.into_par_iter().map(|row| {
            let mut page = new_page();
            for block in row {
                sweep(&mut page, block);
            }
            page.into_entries()
        });
        let pages: Vec<Entries> = singles.chain(rows).collect();
        for Entries { settled, open } in pages {
            self.balance.credit(settled);
            for entry in open {
                let first = Open { conditions: Vec::new(), is_satisfiable: entry.is_satisfiable };
                let fault = entry.condition.fault(&self.summary);
                self.open.entry(fault).or_insert(first).conditions.push(entry.condition);
                self.balance.credit(1);
            }
        }
    }
}
