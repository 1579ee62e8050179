//! A second look at the faults that the search did not remove.

use super::{Search, Set};
use crate::base::budget::Effort;
use crate::base::budget::preconditions::MAX_WORK_FOR_ONE;
use crate::base::source::SourceMap;
use crate::base::stats::Stats;
use crate::ir::Kernel;
use crate::prove::{Conclusion, Request};
use crate::suggest::preconditions::candidates::Kind;
use crate::suggest::preconditions::reservations::{self, Reservation};
use crate::suggest::preconditions::tables;
use crate::suggest::preconditions::target::Target;
use crate::witness::{self, Replay};

/// The most reproduced faults whose statements a second look keeps parallel.
const MAX_PROTECTED: usize = 8;

/// What is left of some faults under a condition.
pub(crate) struct Retest {
    pub condition: String,
    /// The condition says that some table has no two equal entries.
    has_injective_table: bool,
    proof: Conclusion,
    replays: Vec<Replay>,
}

impl Search<'_> {
    /// Looks at the remaining targets again, under the likeliest conjuncts that were tried in vain.
    /// A witness that needs `n == 0` or a launch of billions says little, and one that meets all of
    /// these says much.
    pub fn retest(&mut self, remaining: &[Target]) -> Option<Retest> {
        let mark = self.protect(remaining.first()?);
        for target in remaining.iter().filter(|it| it.is_reproduced).take(MAX_PROTECTED) {
            self.protect(target);
        }
        let mut added = Set::from_iter(std::mem::take(&mut self.likely));
        added.retain(|id| !self.chosen.contains(id));
        let added = self.non_trivial_part(vec![added]);
        let is_non_trivial = self.is_non_trivial(&added);
        self.non_triviality.release(mark);
        let all = [&self.chosen[..], &added].concat();
        if all.is_empty() || !is_non_trivial {
            return None;
        }
        let retest = self.with(&all, |search| {
            let proof = search
                .prove(remaining, Request { effort: Effort::Arithmetic, ..Request::default() });
            let Search { kernel, settings, sources, deadline, .. } = &*search;
            let stats = &mut Stats::default();
            let replays =
                witness::replay(kernel, &settings.checks, proof.open(), sources, deadline, stats);
            let has_injective_table =
                all.iter().any(|&id| search.candidates[id].kind == Kind::Injective);
            Retest { condition: search.text(&all), has_injective_table, proof, replays }
        });
        let absent: Vec<&Target> =
            remaining.iter().filter(|target| self.is_absent(target, &retest.proof)).collect();
        if !absent.is_empty() && self.is_short(&added) && self.is_surely_non_trivial(&added) {
            let before = std::mem::replace(&mut self.chosen, all);
            let accepted = absent.into_iter().filter(|target| self.accept(target)).count();
            if accepted > 0 {
                self.limit = self.limit.max(self.work + MAX_WORK_FOR_ONE);
                self.effort = Effort::Proof;
                self.prune(0).ok();
            } else {
                self.chosen = before;
            }
        }
        Some(retest)
    }

    /// Why the host may rule a remaining target out, even if it is reproduced in the retest.
    pub fn reservation(
        &self,
        target: &Target,
        retest: Option<&Retest>,
        kernel: &Kernel,
    ) -> Option<Reservation> {
        let (summary, is_undecided) = (&self.reach.summary, self.undecided.contains(&target.index));
        // A search that was cut might have found a condition, so it confirms nothing.
        if self.deadline.interruption().is_some() {
            Some(Reservation::OutOfTime)
        } else if self.without_layout.contains(&target.fault.object(kernel))
            || reservations::rests_on_a_stride(target, is_undecided, kernel, summary)
        {
            Some(Reservation::Stride)
        } else if reservations::rests_on_runs(target, kernel, summary)
            || (tables::is_scatter(target, kernel, summary)
                && retest.is_none_or(|it| !it.has_injective_table))
        {
            Some(Reservation::Scatter)
        } else if reservations::rests_on_tickets(target, kernel, summary) {
            Some(Reservation::Tickets)
        } else {
            reservations::free_offset(target, kernel, summary).map(Reservation::Offset)
        }
    }
}

impl Retest {
    /// The target's fault, if it was reproduced again.
    pub fn reproduced(
        &self,
        target: &Target,
        kernel: &Kernel,
        sources: &SourceMap,
    ) -> Option<&Replay> {
        self.replays.iter().filter(|replay| replay.is_reproduced()).find(|replay| {
            let own = Target::new(target.index, replay, self.proof.open(), kernel, sources);
            own.is_some_and(|own| target.covers(&own.fault, kernel, sources))
        })
    }
}
