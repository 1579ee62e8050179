//! A second look at the findings that the search did not cure.

use super::{MAX_CONJUNCTS, Search, Set};
use crate::base::deadline::Deadline;
use crate::base::source::SourceMap;
use crate::ir::Kernel;
use crate::prove::Fault;
use crate::suggest::preconditions::target::Target;
use crate::verdict::Finding;
use crate::witness;

/// The most uncured findings whose room a second look keeps.
const MAX_PROTECTED: usize = 8;

/// What is left of some faults under a condition.
pub(crate) struct Retest {
    pub condition: String,
    faults: Vec<Fault>,
    findings: Vec<Finding>,
}

impl<'a> Search<'a> {
    /// Looks at the uncured targets again, under the likeliest conjuncts that were tried in vain. A
    /// witness that needs `n == 0` or a launch of billions says little, and one that meets all of
    /// these says much.
    pub fn retest(&mut self, uncured: &[Target], deadline: &'a Deadline) -> Option<Retest> {
        (self.deadline, self.room.deadline) = (deadline, deadline);
        let mark = self.room.protect(uncured.first()?);
        uncured
            .iter()
            .filter(|it| it.confirmed)
            .take(MAX_PROTECTED)
            .for_each(|it| _ = self.room.protect(it));
        let mut set = Set::new();
        for id in std::mem::take(&mut self.likely) {
            set.extend(
                (!self.chosen.contains(&id) && self.is_roomy(&[&set[..], &[id]].concat()))
                    .then_some(id),
            );
        }
        let is_roomy = self.is_roomy(&set);
        self.room.release(mark);
        let all = [&self.chosen[..], &set].concat();
        if all.is_empty() || !is_roomy {
            return None;
        }
        let (proof, findings) = self.with(&all, |search| {
            let proof = search.survey(uncured, true, deadline);
            let outcome = witness::judge(
                &search.kernel,
                &search.settings.checks,
                proof.clone(),
                search.sources,
                deadline,
            );
            (proof, outcome.findings)
        });
        let (condition, cures) = (self.text(&all), self.cured.len());
        let absent: Vec<&Target> =
            uncured.iter().filter(|target| self.is_absent(target, &proof)).collect();
        if !absent.is_empty() && set.len() <= MAX_CONJUNCTS {
            let before = std::mem::replace(&mut self.chosen, all);
            absent.into_iter().for_each(|target| _ = self.accept(target));
            match self.cured.len() > cures {
                true => _ = self.prune(),
                false => self.chosen = before,
            }
        }
        Some(Retest {
            condition,
            faults: proof.suspects.iter().map(|it| it.fault).collect(),
            findings,
        })
    }
}

impl Retest {
    /// The target's finding, if it was confirmed again.
    pub fn witness(
        &self,
        target: &Target,
        kernel: &Kernel,
        sources: &SourceMap,
    ) -> Option<&Finding> {
        self.findings.iter().filter(|finding| finding.confirmed).find(|finding| {
            let own = Target::new(0, finding, &self.faults, kernel, sources);
            own.is_some_and(|own| target.covers(&own.fault, kernel, sources))
        })
    }
}
