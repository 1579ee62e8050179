//! The work on a kernel whose launches were recorded. It gets one entry, with the worst verdict of
//! any launch and the findings of all.
//!
//! Each launch has the whole time limit to itself. But once the launches that are not verified have
//! used a share of the work that the limit stands for, the others get only enough for an easy
//! proof.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::check::{Checked, Fixes, Key, Subject};
use super::evidence::quick_proof;
use super::kernel::Context;
use crate::base::budget::instances::{LEAST_SHARE, THRIFT};
use crate::base::budget::{Effort, work};
use crate::base::deadline::{Deadline, Interruption, Limits};
use crate::front::triton::{Reading, RecordedLaunch};
use crate::ir::fingerprint::Fingerprint;
use crate::ir::{Assumption, Kernel};
use crate::report::{Entry, LaunchResult, wording};
use crate::suggest::sizes::{self, Claim};
use crate::verdict::{Alarm, Kind, Verdict};

struct Run<'a> {
    context: &'a Context,
    cancelled: &'a Arc<AtomicBool>,
    /// The readings that have been tried, and whether each settled its launch.
    tried: FxHashMap<(Key, Vec<Assumption>, bool), bool>,
    /// The work on the launches that are not verified.
    wasted: u64,
    /// By the kernel with open sizes, and the guesses about them.
    claims: FxHashMap<(blake3::Hash, Vec<String>), Option<Claim>>,
    /// The work on those.
    spent_on_claims: u64,
}

/// There is at least one launch.
pub(super) fn entry(
    launches: Vec<RecordedLaunch>,
    context: &Context,
    cancelled: &Arc<AtomicBool>,
) -> Entry {
    let (tried, claims) = Default::default();
    let mut run = Run { context, cancelled, tried, wasted: 0, claims, spent_on_claims: 0 };
    let entries = launches.into_iter().filter_map(|launch| run.launch(&launch));
    let mut entry = entries.reduce(merge).expect("the first launch repeats no other");
    if entry.verdict == Verdict::Verified {
        entry.notes.extend(wording::claims(&entry.launches));
    }
    entry
}

impl Run<'_> {
    /// Runs an optional step within a part of the limits, and gives what it cost too.
    fn limited<T>(&self, task: impl FnOnce(&Deadline) -> T) -> (T, u64) {
        let work = work::within(self.context.limits.time) / THRIFT;
        let deadline =
            Deadline::within(Limits { work, ..self.context.limits }, self.cancelled.clone());
        let result = task(&deadline);
        // Work is counted, so running out of it is no accident.
        let was_disturbed = deadline.was_disturbed() && deadline.work() <= work;
        self.context.was_disturbed.fetch_or(was_disturbed, Ordering::Relaxed);
        (result, deadline.work())
    }

    /// `None` if an earlier launch has the same accesses.
    fn launch(&mut self, launch: &RecordedLaunch) -> Option<Entry> {
        let start = Instant::now();
        let mut readings = launch.readings();
        let mut entry = loop {
            let Reading { kernel, is_exact } = readings.next().expect("the last reading is exact");
            let key = (Key::exact(&kernel, self.context), kernel.assumptions.clone(), is_exact);
            match self.tried.get(&key) {
                Some(true) => return None,
                Some(false) => continue,
                None => {}
            }
            let entry =
                if is_exact { Some(self.check(kernel, start)) } else { self.try_proof(kernel) };
            self.tried.insert(key, entry.is_some());
            if let Some(entry) = entry {
                break entry;
            }
        };
        let (description, verdict) = (launch.description(), entry.verdict);
        let claim = if verdict == Verdict::Verified { self.claim(launch) } else { None };
        for finding in entry.findings.iter_mut().filter(|it| it.kind != Kind::Timeout) {
            finding.notes.push(format!("launch: {description}"));
        }
        let seconds = start.elapsed().as_secs_f64();
        entry.launches.push(LaunchResult { launch: description, verdict, seconds, claim });
        Some(entry)
    }

    fn try_proof(&mut self, mut kernel: Kernel) -> Option<Entry> {
        let context = self.context;
        let prove =
            |deadline: &Deadline| quick_proof(&mut kernel, context, Effort::Brief, deadline);
        let (evidence, _) = self.limited(prove);
        Some(context.entry(evidence?, Some(&kernel)))
    }

    fn check(&mut self, kernel: Kernel, start: Instant) -> Entry {
        let (context, whole) = (self.context, work::within(self.context.limits.time));
        let work = if self.wasted >= whole / THRIFT { whole / LEAST_SHARE } else { u64::MAX };
        let time = context.limits.time.saturating_sub(start.elapsed());
        let (subject, limits) =
            (Subject::of(&kernel, context), Limits { work, time, ..context.limits });
        let Some(checked) =
            Checked::of(Box::new(kernel), context, Fixes::Skipped, limits, self.cancelled)
        else {
            return subject.unchecked(Alarm::Interrupted(Interruption::OtherLaunches), context);
        };
        let cost = if checked.is_cut { whole } else { checked.work };
        let entry = subject.entry(checked, context);
        self.wasted =
            self.wasted.saturating_add(if entry.verdict == Verdict::Verified { 0 } else { cost });
        entry
    }

    /// The other sizes for which a launch can be proved.
    fn claim(&mut self, launch: &RecordedLaunch) -> Option<String> {
        let general = launch.generalisation()?;
        let guesses = general.relations.iter().map(|it| it.text.clone()).collect();
        let key = (Fingerprint::of(&general.kernel).hash, guesses);
        if !self.claims.contains_key(&key) && self.spent_on_claims < sizes::MAX_WORK {
            let checks = &self.context.settings.checks;
            let (claim, work) = self.limited(|it| sizes::generalise(general, checks, it));
            self.spent_on_claims += work;
            self.claims.insert(key.clone(), claim);
        }
        self.claims.get(&key)?.as_ref().map(wording::claim)
    }
}

/// Of the findings of one kind on the same lines, the first that is confirmed stands for all.
fn merge(mut all: Entry, next: Entry) -> Entry {
    all.verdict = all.verdict.max(next.verdict);
    all.cached &= next.cached;
    all.launches.extend(next.launches);
    all.dump += &next.dump;
    for finding in next.findings {
        match all
            .findings
            .iter_mut()
            .find(|it| it.kind == finding.kind && it.lines() == finding.lines())
        {
            Some(known) if finding.confirmed && !known.confirmed => *known = finding,
            Some(_) => {}
            None => all.findings.push(finding),
        }
    }
    all.findings.sort_by_key(|finding| !finding.confirmed);
    for (list, more) in [(&mut all.assumptions, next.assumptions), (&mut all.notes, next.notes)] {
        *list = Vec::from_iter(list.drain(..).chain(more).collect::<IndexSet<String>>());
    }
    all.stats.get_or_insert_default().add(next.stats.unwrap_or_default());
    all
}
