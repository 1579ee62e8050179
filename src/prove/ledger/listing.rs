//! Turns a ledger's debt into verification conditions, and takes a first look at each. Trusted.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::page::{Entries, Page, attempt};
use super::{Ledger, Open};
use crate::base::budget::Effort;
use crate::base::deadline::TimedOut;
use crate::ir::{LaunchOrigin, Point, Term};
use crate::prove::obligations::classes::{ClassifiedSet, PairBlock, Templates};
use crate::prove::obligations::parallel::Lister;
use crate::prove::obligations::{Vc, divergence, is_uneven_copy, protocol};
use crate::solver::query::Answer;
use crate::summary::Arrival;

/// There is no time for more conditions on barriers than this, and they would fill the memory.
const MAX_DIVERGENCE_CONDITIONS: usize = 500_000;

/// So many conditions on the meetings of warps are worked on side by side.
const MEETINGS_AT_ONCE: usize = 2;

#[derive(Default)]
pub(super) struct Listed {
    /// The conditions that are not about a pair of accesses.
    singles: Vec<Vc>,
    sets: Vec<ClassifiedSet>,
    /// See [`Templates::holes`].
    holes: Vec<Term>,
}

#[derive(Default)]
pub(super) struct Meetings {
    /// The operations of a warp that a lane may miss. They order nothing.
    unreliable: FxHashSet<Point>,
    /// For those entries of the summary's barriers, the conditions that were not proved.
    unproved: FxHashMap<usize, Vec<Vc>>,
}

impl Ledger<'_> {
    /// Lists the conditions. If it stops early, the ledger is never complete.
    pub fn list(&mut self) -> Result<(), TimedOut> {
        let Meetings { unreliable, unproved } = std::mem::take(&mut self.meetings);
        let mut singles = Vec::new();
        for (barrier, arrival) in self.summary.barriers.iter().enumerate() {
            let conditions = match arrival.is_of_warp() {
                true => {
                    let unproved = unproved.get(&barrier).into_iter().flatten().cloned();
                    unproved.flat_map(|it| divergence::weaken(&self.summary, it)).collect()
                }
                false => divergence::conditions(&self.summary, self.problem.checks, barrier),
            };
            self.balance.exchange(1, conditions.len());
            singles.extend(conditions);
            if singles.len() > MAX_DIVERGENCE_CONDITIONS {
                return Err(TimedOut);
            }
        }
        for event in 0..self.summary.events.len() {
            let conditions = protocol::conditions(&self.summary, event);
            self.balance.exchange(1, conditions.len());
            singles.extend(conditions);
        }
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

    /// Finds out at which operations the lanes of a warp surely meet. The summary and the listing
    /// depend on that, so it comes first.
    pub(super) fn check_meetings(&mut self) {
        let (summary, checks) = (&self.summary, self.problem.checks);
        let of_warps = (0..summary.barriers.len()).filter(|&at| summary.barriers[at].is_of_warp());
        let conditions: Vec<(usize, Vc)> = of_warps
            .flat_map(|at| {
                divergence::conditions(summary, checks, at).into_iter().map(move |it| (at, it))
            })
            .collect();
        let mut meetings = Meetings::default();
        if !conditions.is_empty() {
            let context = self.context();
            let is_given = self.problem.kernel.launch == LaunchOrigin::User;
            let is_proved = |condition: &Vc, most| {
                let mut answers =
                    [Effort::Quick, most].into_iter().map(|it| attempt(&context, condition, it));
                matches!(answers.find(|it| !matches!(it, Answer::Unknown)), Some(Answer::Unsat))
            };
            let mut unproved = Vec::new();
            for some in conditions.chunks(MEETINGS_AT_ONCE) {
                // With no launch from the user, failures most likely have a cause that all share.
                let most = match (is_given, unproved.len()) {
                    (true, _) => Some(Effort::Normal),
                    (false, 0) => Some(Effort::Brief),
                    (false, failures) => (failures < 2 * MEETINGS_AT_ONCE).then_some(Effort::Proof),
                };
                let fails = |(_, it): &&(usize, Vc)| !most.is_some_and(|most| is_proved(it, most));
                unproved.par_extend(some.par_iter().filter(fails).cloned());
            }
            for (barrier, condition) in unproved {
                meetings.unreliable.insert(summary.barriers[barrier].point);
                meetings.unproved.entry(barrier).or_default().push(condition);
            }
        }
        // A lane that has missed one operation may pair up wrongly at any later one.
        for missed in meetings.unproved.keys().map(|&at| &summary.barriers[at]) {
            let is_out_of_step = |it: &&Arrival| {
                (it.scope, it.meeting.operation) == (missed.scope, missed.meeting.operation)
                    && divergence::may_follow(summary, missed, it)
            };
            meetings
                .unreliable
                .extend(summary.barriers.iter().filter(is_out_of_step).map(|it| it.point));
        }
        // With rings, each of those conditions is a fault of its own, and so may be assumed.
        if !summary.plan.rings.is_empty() {
            meetings.unreliable.clear();
        }
        self.lemmas.lanes_meet = meetings.unreliable.is_empty();
        self.meetings = meetings;
    }

    /// The statements at which the summary trusts lanes to meet, although they may not.
    pub(super) fn misplaced_trust(&self) -> Vec<Point> {
        let trusted = self.summary.barriers.iter().filter(|it| it.meeting.is_trusted);
        trusted.map(|it| it.point).filter(|it| self.meetings.unreliable.contains(it)).collect()
    }

    /// The indices of the listed accesses.
    pub fn listed_indices(&self) -> impl Iterator<Item = Term> {
        let members = self.listed.sets.iter().flat_map(|classified| &classified.set.members);
        members.flat_map(|member| &self.summary.accesses[member.access].footprint.index).copied()
    }

    /// Has each listed condition proved or entered as open. `sweep` is not trusted: it decides how
    /// a block of pairs is put to the page, and whatever it does not put there stays owed. It
    /// can count the failures on the rows before the last `rows_at_once`.
    pub fn settle(&mut self, rows_at_once: usize, sweep: impl Fn(&mut Page, PairBlock) + Sync) {
        let Listed { singles, sets, holes } = std::mem::take(&mut self.listed);
        let context = self.context();
        let new_page = || Page::new(&context, self.selection, &holes);
        let singles = singles.into_par_iter().map(|condition| {
            let mut page = new_page();
            page.attempt_single(condition);
            page.into_entries()
        });
        let rows = sets.par_iter().flat_map_iter(|set| {
            let (mut rows, mut done) = (set.rows().peekable(), Vec::<Entries>::new());
            while rows.peek().is_some() {
                let earlier_failures = done.iter().map(|it| it.failures).sum();
                let some = Vec::from_iter(rows.by_ref().take(rows_at_once));
                done.par_extend(some.into_par_iter().map(|row| {
                    let mut page = new_page();
                    page.earlier_failures = earlier_failures;
                    row.for_each(|block| sweep(&mut page, block));
                    page.into_entries()
                }));
            }
            done
        });
        let pages: Vec<Entries> = singles.chain(rows).collect();
        for Entries { settled, open, .. } in pages {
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
