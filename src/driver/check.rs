//! One check of a kernel, in a form that other kernels with its fingerprint can use.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::UNPOISONED;
use super::evidence::gather;
use super::kernel::Context;
use crate::base::deadline::{Deadline, Limits};
use crate::base::source::Span;
use crate::base::text::template_name;
use crate::ir::fingerprint::Fingerprint;
use crate::ir::{Kernel, Weakening};
use crate::report::{Entry, Finding, KnownRaces, Location, Stats, allow, wording};
use crate::verdict::{Alarm, Kind, Verdict};

/// Results by their keys.
pub(super) type Results = BTreeMap<Key, Checked>;

/// The hash of all that a result depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key(String);

/// Whether races get checked fixes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fixes {
    Sought,
    Skipped,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Checked {
    /// It has the assumptions and the notes of the analysis, and lacks those of the [`Subject`].
    entry: Entry,
    pub work: u64,
    /// A limit or a failure touched it.
    pub is_cut: bool,
}

/// What a report says of a kernel, and its fingerprint leaves out.
pub(super) struct Subject {
    declaration: Span,
    assumptions: Vec<String>,
    notes: Vec<String>,
}

impl Key {
    pub fn exact(kernel: &Kernel, context: &Context) -> Key {
        let [_, exact] = Key::both(kernel, context);
        exact
    }

    /// The first leaves out where the statements are, on which a proof does not depend. The second
    /// has their places, and what a finding may quote or be accepted by.
    fn both(kernel: &Kernel, context: &Context) -> [Key; 2] {
        let Context { settings, known_races, sources, .. } = context;
        let Fingerprint { hash, spans } = Fingerprint::of(kernel);
        let options = format!("{:?}", (template_name(&kernel.name), settings, known_races));
        let portable = |text: String| match &context.cache {
            Some(cache) => cache.root.portable(&text),
            None => text,
        };
        let mut hasher = blake3::Hasher::new();
        hasher.update(hash.as_bytes()).update(portable(options).as_bytes());
        let anywhere = Key(hasher.finalize().to_string());
        let mut seen = IndexSet::new();
        for span in spans {
            let (number, is_new) = seen.insert_full(span);
            hasher.update(&number.to_le_bytes());
            if is_new {
                let line = sources.file(span.file).line(sources.line(span)).map(|(_, text)| text);
                let place = match known_races {
                    KnownRaces::Recorded(_) => context.place(span),
                    _ => Location::new(span, String::new(), sources),
                };
                let allowed = allow::wording(sources.line_of(span), sources);
                hasher.update(portable(format!("{place:?} {line:?} {allowed}")).as_bytes());
            }
        }
        [anywhere, Key(hasher.finalize().to_string())]
    }
}

impl Checked {
    /// From the cache, if that has it. `None` if it takes more work than the limits allow.
    pub fn of(
        kernel: Box<Kernel>,
        context: &Context,
        fixes: Fixes,
        limits: Limits,
        cancelled: &Arc<AtomicBool>,
    ) -> Option<Checked> {
        let Some(cache) = &context.cache else {
            return Checked::afresh(kernel, context, fixes, limits, cancelled);
        };
        let keys = Key::both(&kernel, context);
        let checked = match keys.iter().find_map(|key| cache.old.get(key)) {
            Some(old) => Checked { entry: Entry { cached: true, ..old.shared().entry }, ..*old },
            None => Checked::afresh(kernel, context, fixes, limits, cancelled)?,
        };
        // A fix is checked against the file's other kernels too.
        if !checked.is_cut && checked.entry.findings.iter().all(|it| it.fix.is_none()) {
            let [anywhere, exact] = keys;
            let key = if checked.entry.verdict == Verdict::Verified { anywhere } else { exact };
            cache.new.lock().expect(UNPOISONED).insert(key, checked.clone());
        }
        (checked.work <= limits.work).then_some(checked)
    }

    fn afresh(
        mut kernel: Box<Kernel>,
        context: &Context,
        fixes: Fixes,
        limits: Limits,
        cancelled: &Arc<AtomicBool>,
    ) -> Option<Checked> {
        let subject = Subject::of(&kernel, context);
        let deadline = Deadline::within(limits, cancelled.clone());
        let mut evidence = gather(&mut kernel, context, fixes, &deadline);
        let work = deadline.work();
        // What it had found by then depends on the threads.
        if work > limits.work {
            return None;
        }
        let is_cut = deadline.was_disturbed();
        context.was_disturbed.fetch_or(is_cut, Ordering::Relaxed);
        evidence.stats.counts.push(("work", work));
        evidence.stats.add_clang_time(deadline.clang_time());
        let mut entry = context.entry(evidence, Some(&kernel));
        entry.assumptions.retain(|it| !subject.assumptions.contains(it));
        entry.notes.retain(|it| !subject.notes.contains(it));
        Some(Checked { entry, work, is_cut })
    }

    /// Takes a slice's result for its kernel's. `None` if it is not whole, or blames the kernel.
    pub fn of_slice(mut self) -> Option<Checked> {
        if self.is_cut || self.entry.findings.iter().any(Finding::is_error) {
            return None;
        }
        for finding in self.entry.findings.iter_mut().filter(|it| !it.notes.is_empty()) {
            finding.notes.push(wording::OF_SLICE.to_owned());
        }
        Some(self)
    }

    /// The same result, for a kernel that took no work.
    pub fn shared(&self) -> Checked {
        let stats = Stats { seconds: Vec::new(), counts: vec![("results shared".to_owned(), 1)] };
        Checked { entry: Entry { stats: Some(stats), ..self.entry.clone() }, ..*self }
    }

    /// It is verified, or a precondition is proved to remove each of its faults.
    pub fn is_answered(&self) -> bool {
        self.entry.findings.iter().all(|it| it.kind == Kind::NeedsPrecondition && !it.confirmed)
    }
}

impl Subject {
    pub fn of(kernel: &Kernel, context: &Context) -> Subject {
        let assumptions = wording::assumptions(&kernel.assumptions, &context.sources);
        Subject { declaration: kernel.span, assumptions, notes: kernel.notes.clone() }
    }

    pub fn entry(self, checked: Checked, context: &Context) -> Entry {
        let mut entry = checked.entry;
        // The options that weaken the claim come first.
        let options = Weakening::all_in(&context.settings).count().min(entry.assumptions.len());
        entry.assumptions.splice(options..options, self.assumptions);
        entry.notes.splice(..0, self.notes);
        for list in [&mut entry.assumptions, &mut entry.notes] {
            *list = Vec::from_iter(list.drain(..).collect::<IndexSet<String>>());
        }
        entry.location = Some(Location::new(self.declaration, String::new(), &context.sources));
        entry
    }

    pub fn unchecked(self, alarm: Alarm, context: &Context) -> Entry {
        context.entry_without_proof(vec![alarm], Some(self.declaration))
    }
}
