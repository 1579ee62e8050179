//! The work on the instances of one template, which is shared where it can be.
//!
//! An instance is checked through its [slice](crate::ir::passes::slice) first, and instances with
//! one slice share that check. A proof of the slice stands for each of them, and so do its
//! unconfirmed findings, with the preconditions that are proved to remove them. A fault is confirmed
//! only on the instance itself. A kernel that is no template takes the same way if its slice is
//! much the smaller.
//!
//! The instances are taken in order, and draw on one budget of work. So hundreds of hard ones end
//! in about the time of two, and the rest say that they were not checked. Work is counted in the
//! same way whether a result is made or comes from the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::check::{Checked, Fixes, Key, Subject};
use super::kernel::{Context, Task, Work, guarded};
use super::launches;
use crate::base::budget::instances::{FEW_KERNELS, LARGE_KERNEL, LEAST_SHARE, THRIFT};
use crate::base::budget::work;
use crate::base::deadline::{Interruption, Limits};
use crate::base::text::template_name;
use crate::ir::passes::slice::slice;
use crate::ir::{Kernel, LaunchOrigin};
use crate::report::Entry;
use crate::verdict::Alarm;

/// The tasks of one declaration: a kernel, or the instances of a template. There is at least one.
pub(super) struct Template(Vec<Task>);

struct Run<'a> {
    cancelled: &'a Arc<AtomicBool>,
    first_name: Option<String>,
    has_instances: bool,
    /// What each slice gave. `None` if that cannot stand for an instance.
    slices: FxHashMap<Key, Option<Checked>>,
    spent: u64,
    /// The value of `spent` when an instance first had a finding that no precondition removes.
    failed_at: Option<u64>,
}

/// The check of one instance.
struct Attempt<'a> {
    context: &'a Context,
    /// The most that `spent` may become.
    ceiling: u64,
    start: Instant,
}

impl Template {
    /// Keeps the order of the tasks.
    pub fn group(tasks: Vec<Task>) -> Vec<Template> {
        let mut templates: Vec<Template> = Vec::new();
        for task in tasks {
            match templates.last_mut() {
                Some(Template(own)) if are_of_one_declaration(&own[0], &task) => own.push(task),
                _ => templates.push(Template(vec![task])),
            }
        }
        templates
    }

    /// One entry for each task.
    pub fn run(self, cancelled: &Arc<AtomicBool>) -> Vec<Entry> {
        let mut run = Run::new(&self.0, cancelled);
        self.0.into_iter().map(|task| run.entry(task)).collect()
    }
}

fn are_of_one_declaration(first: &Task, second: &Task) -> bool {
    let [a, b] = [first, second].map(|task| task.work.name().map(template_name));
    let [here, there] = [first, second].map(|task| task.work.declaration());
    let is_at_one_place = here.is_some() && here == there;
    let has_no_place = here.is_none() || there.is_none();
    let [one, other] = [first, second].map(|it| (&it.context.variant, &it.context.architecture));
    one == other && (is_at_one_place || (has_no_place && a == b))
}

impl<'a> Run<'a> {
    fn new(tasks: &[Task], cancelled: &'a Arc<AtomicBool>) -> Self {
        let first_name = tasks[0].work.name().map(str::to_owned);
        Run {
            cancelled,
            has_instances: tasks.iter().any(|it| it.work.name() != first_name.as_deref()),
            first_name,
            slices: FxHashMap::default(),
            spent: 0,
            failed_at: None,
        }
    }

    fn entry(&mut self, Task { work, context }: Task) -> Entry {
        let (context, start) = (&*context, Instant::now());
        let name = work.name().map(str::to_owned);
        let _span = tracing::info_span!("kernel", file = context.file, name).entered();
        let declaration = work.declaration();
        let attempt = guarded(|| match work {
            Work::Settled { span, alarms, .. } => context.entry_without_proof(alarms, span),
            Work::Prove(kernel) => self.instance(kernel, context, start),
            Work::Launches { launches, .. } => launches::entry(launches, context, self.cancelled),
        });
        let mut entry = attempt.unwrap_or_else(|cause| {
            context.was_disturbed.store(true, Ordering::Relaxed);
            context.entry_without_proof(vec![Alarm::Crash(cause)], declaration)
        });
        context.complete(&mut entry, name, start.elapsed());
        tracing::info!(seconds = entry.seconds, "{}", entry.verdict);
        entry
    }

    fn instance(&mut self, kernel: Box<Kernel>, context: &Context, start: Instant) -> Entry {
        let is_first = self.first_name.as_ref() == Some(&kernel.name);
        let ceiling = if is_first { u64::MAX } else { self.ceiling(context) };
        let attempt = Attempt { context, ceiling, start };
        let subject = Subject::of(&kernel, context);
        // A fix is checked by reading the whole file again, and the instances would all get one fix.
        let is_cheap = is_first && context.kernels <= FEW_KERNELS;
        let fixes = if is_cheap { Fixes::Sought } else { Fixes::Skipped };
        let shared = self.through_slice(&kernel, &attempt);
        let Some(checked) = shared.or_else(|| self.check(kernel, fixes, u64::MAX, &attempt)) else {
            return subject.unchecked(Alarm::Interrupted(Interruption::Work), context);
        };
        if !checked.is_answered() {
            self.failed_at.get_or_insert(self.spent);
        }
        subject.entry(checked, context)
    }

    /// The budget is the work that takes about as long as one kernel may. Once it is spent, an
    /// instance still gets enough for an easy proof, until a little more is.
    fn ceiling(&self, context: &Context) -> u64 {
        let whole = work::within(context.limits.time);
        let budget =
            self.failed_at.map_or(whole, |at| whole.min(at.saturating_add(whole / THRIFT)));
        let least = self.spent.saturating_add(whole / LEAST_SHARE);
        budget.max(least.min(budget.saturating_add(whole / THRIFT)))
    }

    /// The result of the kernel's slice, if that can stand for the kernel's own.
    fn through_slice(&mut self, kernel: &Kernel, attempt: &Attempt) -> Option<Checked> {
        let (context, checks) = (attempt.context, &attempt.context.settings.checks);
        let is_large = kernel.launch != LaunchOrigin::User && size(kernel) >= LARGE_KERNEL;
        let needs_all = checks.allow_benign || checks.array_bounds || context.dump.is_some();
        if needs_all || !(self.has_instances || is_large) {
            return None;
        }
        let mut slice =
            slice(kernel).filter(|it| self.has_instances || 2 * size(it) <= size(kernel))?;
        if checks.assume_layouts {
            slice.tested_before_slicing = kernel.tested_arguments();
        }
        let key = Key::exact(&slice, context);
        tracing::debug!(statements = size(&slice), of = size(kernel), ?key, "slice");
        if let Some(known) = self.slices.get(&key) {
            return known.as_ref().map(Checked::shared);
        }
        // What is left of the time must do for the kernel itself, which alone can confirm a fault.
        let most = work::within(context.limits.time) / 2;
        let checked = self.check(Box::new(slice), Fixes::Skipped, most, attempt);
        let checked = checked.and_then(Checked::of_slice);
        self.slices.insert(key, checked.clone());
        checked
    }

    /// `None` if it takes more work than `most`, or than the attempt has left.
    fn check(
        &mut self,
        kernel: Box<Kernel>,
        fixes: Fixes,
        most: u64,
        attempt: &Attempt,
    ) -> Option<Checked> {
        let context = attempt.context;
        let work = most.min(attempt.ceiling.checked_sub(self.spent).filter(|&left| left > 0)?);
        let time = context.limits.time.saturating_sub(context.front_time + attempt.start.elapsed());
        let limits = Limits { time, work, ..context.limits };
        let checked = Checked::of(kernel, context, fixes, limits, self.cancelled);
        let cost = match &checked {
            // How far it got is up to the machine.
            Some(checked) if checked.is_cut => work.min(work::within(context.limits.time)),
            Some(checked) => checked.work,
            None => work,
        };
        self.spent = self.spent.saturating_add(cost);
        checked
    }
}

fn size(kernel: &Kernel) -> usize {
    kernel.blocks.iter().map(|(_, block)| block.statements.len() + 1).sum()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::driver::{Driver, Source, Start};
    use crate::verdict::Verdict;

    #[test]
    fn an_instance_past_the_budget_is_reported_and_is_not_verified() {
        let text = "template <int N> __global__ void k(int *a) { a[threadIdx.x * N] = 1; }
            void run(int *a) { k<1><<<1, 64>>>(a); k<2><<<1, 64>>>(a); }";
        let source = Source { path: "k.cu".into(), text: Some(text.into()), ..Source::default() };
        let cancelled = &Arc::default();
        let Start::Pending(_, mut templates) = Driver::default().start(&source, cancelled) else {
            panic!("the file has kernels");
        };
        let Template(tasks) = templates.remove(0);
        let spent = 2 * work::within(Duration::from_secs(30));
        let mut run = Run { spent, ..Run::new(&tasks, cancelled) };
        let entries: Vec<Entry> = tasks.into_iter().map(|task| run.entry(task)).collect();
        assert_eq!([entries[0].verdict, entries[1].verdict], [Verdict::Verified, Verdict::Unknown]);
        assert!(entries[1].findings[0].message.starts_with("not checked"));
    }
}
