//! The work on a kernel whose launches were recorded. It gets one entry, with the worst verdict of
//! any launch and the findings of all.
//!
//! Each launch has the whole time limit to itself. But once the launches that are not verified have
//! used the work that the limit stands for, the others get only enough for an easy proof.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::check::{Checked, Fixes, Subject};
use super::evidence::quick_proof;
use super::kernel::Context;
use crate::base::budget::instances::{LEAST_SHARE, THRIFT};
use crate::base::budget::{Effort, work};
use crate::base::deadline::{Deadline, Interruption, Limits};
use crate::front::RecordedLaunch;
use crate::ir::fingerprint::Fingerprint;
use crate::report::{Entry, LaunchResult, wording};
use crate::suggest::sizes::{self, Claim};
use crate::verdict::{Alarm, Verdict};

struct Run<'a> {
    context: &'a Context,
    cancelled: &'a Arc<AtomicBool>,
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
    let mut run =
        Run { context, cancelled, wasted: 0, claims: FxHashMap::default(), spent_on_claims: 0 };
    let entries = launches.into_iter().map(|launch| run.launch(launch));
    let mut entry = entries.reduce(merge).expect("a kernel has a launch");
    if entry.verdict == Verdict::Verified {
        entry.notes.extend(wording::claims(&entry.launches));
    }
    entry
}

impl Run<'_> {
    fn deadline(&self) -> Deadline {
        Deadline::within(self.context.limits, self.cancelled.clone())
    }

    fn launch(&mut self, launch: RecordedLaunch) -> Entry {
        let RecordedLaunch { description, kernel, wider, general } = launch;
        let (context, start) = (self.context, Instant::now());
        let whole = work::within(context.limits.time);
        let is_thrifty = self.wasted >= whole / THRIFT;
        let mut proofs = wider.into_iter().filter_map(|mut kernel| {
            let deadline = self.deadline();
            let evidence = quick_proof(&mut kernel, context, Effort::Brief, &deadline);
            context.was_disturbed.fetch_or(deadline.was_disturbed(), Ordering::Relaxed);
            Some(context.entry(evidence?, Some(&kernel)))
        });
        let mut entry = proofs.next().unwrap_or_else(|| {
            let work = if is_thrifty { whole / LEAST_SHARE } else { u64::MAX };
            let time = context.limits.time.saturating_sub(start.elapsed());
            let (subject, limits) =
                (Subject::of(&kernel, context), Limits { work, time, ..context.limits });
            match Checked::of(Box::new(kernel), context, Fixes::Skipped, limits, self.cancelled) {
                Some(checked) => {
                    let cost = if checked.is_cut { whole } else { checked.work };
                    let entry = subject.entry(checked, context);
                    self.wasted += if entry.verdict == Verdict::Verified { 0 } else { cost };
                    entry
                }
                None => subject.unchecked(Alarm::Interrupted(Interruption::Work), context),
            }
        });
        let mut claim = None;
        if let Some(general) = general.filter(|_| entry.verdict == Verdict::Verified) {
            let guesses = general.relations.iter().map(|it| it.text.clone()).collect();
            let key = (Fingerprint::of(&general.kernel).hash, guesses);
            if !self.claims.contains_key(&key) && self.spent_on_claims < sizes::MAX_WORK {
                let deadline = self.deadline();
                self.claims.insert(
                    key.clone(),
                    sizes::generalise(general, &context.settings.checks, &deadline),
                );
                self.spent_on_claims += deadline.work();
                context.was_disturbed.fetch_or(deadline.was_disturbed(), Ordering::Relaxed);
            }
            claim = self.claims.get(&key).and_then(Option::as_ref).map(wording::claim);
        }
        for finding in entry.findings.iter_mut().filter(|it| !it.spans.is_empty()) {
            finding.notes.push(format!("launch: {description}"));
        }
        let (verdict, seconds) = (entry.verdict, start.elapsed().as_secs_f64());
        entry.launches.push(LaunchResult { launch: description, verdict, seconds, claim });
        entry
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
