//! The work on one file: settle its options, run its front end, and put its kernels' results
//! together.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::cache::Slot;
use super::kernel::{Context, Task, Work, guarded};
use super::template::Template;
use super::{Driver, Purpose, Source, expect};
use crate::base::deadline::{Deadline, Interruption};
use crate::base::files;
use crate::base::source::{Diagnostic, FileId, SourceMap};
use crate::base::text::template_name;
use crate::driver::options::plan::{Plan, Variant};
use crate::driver::options::{Options, header};
use crate::front::{self, Failure, FrontEnd, Lowered};
use crate::report::{Entry, FileReport, KnownRaces, Message, Rule, Warning, allow};
use crate::verdict::{Alarm, Kind};

/// A file that has been read, and its options.
pub(crate) struct Opened {
    pub front_end: &'static dyn FrontEnd,
    /// Holds only the file itself.
    pub sources: SourceMap,
    pub file: FileId,
    /// An error if the file or its header is unusable.
    pub plan: Result<Plan, Diagnostic>,
}

pub(super) enum Start {
    Done(FileReport),
    /// There is at least one template.
    Pending(Box<Pending>, Vec<Template>),
}

/// A file whose kernels are being checked.
pub(super) struct Pending {
    opened: Opened,
    name: String,
    named: bool,
    ill_formed: bool,
    slot: Option<Slot>,
    known_races: KnownRaces,
    /// One for each run of a front end.
    contexts: Vec<Arc<Context>>,
}

pub(crate) fn open(source: &Source, command_line: &Options) -> Result<Opened, Message> {
    let name = source.path.display();
    let bytes = match &source.text {
        Some(text) => Cow::from(text.as_bytes()),
        None => files::read(&source.path)
            .map_err(|error| Message::new(format!("cannot read {name}: {error}")))?
            .into(),
    };
    let refusal = files::refusal(&bytes);
    let mut sources = SourceMap::default();
    let file = sources.add(&source.path, if refusal.is_some() { &[] } else { &bytes });
    let plan = match refusal {
        Some(reason) => Err(Diagnostic::new(reason)),
        None => header::options(file, &sources).map(|mut top| {
            top.overlay(command_line);
            Plan { sections: source.sections.clone(), top }
        }),
    };
    let options = plan.as_ref().map(|plan| plan.in_force(&plan.file_variants()[0]));
    let language = options.as_ref().unwrap_or(command_line).language.as_deref();
    let front_end =
        front::for_file(sources.file(file), language).ok_or_else(|| not_a_kernel_file(source))?;
    Ok(Opened { front_end, sources, file, plan })
}

fn not_a_kernel_file(source: &Source) -> Message {
    let (name, extensions) = (source.path.display(), front::extensions_in_words());
    Message::new(format!(
        "{name} is not a kernel file: those end in {extensions}; for any other, give --language"
    ))
}

impl Driver {
    pub(super) fn start(&self, source: &Source, cancelled: &Arc<AtomicBool>) -> Start {
        let name = source.path.display().to_string();
        let opened = match open(source, &self.options) {
            Ok(opened) => opened,
            Err(error) => return Start::Done(FileReport::broken(name, error)),
        };
        // Which file includes a header can change with any file near it.
        let text = &opened.sources.file(opened.file).text;
        let cache = self.cache.as_ref().filter(|_| !front::may_be_included(&source.path, text));
        let known_races = match &self.baseline {
            Some(baseline) => baseline.known_races(&source.path),
            None if self.writes_baseline => KnownRaces::All,
            None => KnownRaces::None,
        };
        let mut slot = cache.map(|cache| cache.slot(source, &opened, &known_races, &self.clang));
        if let Some(report) = slot.as_mut().and_then(Slot::read) {
            return Start::Done(self.present(&opened, FileReport { cached: true, ..report }));
        }
        let mut file = Pending {
            opened,
            name,
            slot,
            known_races,
            named: source.named,
            ill_formed: false,
            contexts: Vec::new(),
        };
        match self.tasks(&mut file, cancelled) {
            Err(error) => Start::Done(FileReport::broken(file.name, error)),
            Ok(tasks) if tasks.is_empty() => Start::Done(self.finish(&file, Vec::new(), cancelled)),
            Ok(tasks) => Start::Pending(Box::new(file), Template::group(tasks)),
        }
    }

    pub(super) fn finish(
        &self,
        file: &Pending,
        entries: Vec<Entry>,
        cancelled: &AtomicBool,
    ) -> FileReport {
        let mut report = FileReport {
            file: file.name.clone(),
            entries,
            ill_formed: file.ill_formed,
            ..Default::default()
        };
        let Opened { front_end, file: id, sources, .. } = &file.opened;
        for misspelt in front_end.misspelt_attributes(*id, &sources.file(*id).text) {
            let message = Message::resolve(misspelt, sources);
            report.warnings.push(Warning { rule: Rule::UnknownAttribute, message });
        }
        report.names_every_kernel = self.names_every_kernel(file, &report);
        if saw_everything(&report) {
            report.warnings.extend(allow::unused(*id, sources, &report));
        }
        let was_disturbed = cancelled.load(Ordering::Relaxed)
            || file.contexts.iter().any(|run| run.was_disturbed.load(Ordering::Relaxed));
        if let Some(slot) = &file.slot {
            let runs: Vec<_> =
                file.contexts.iter().map(|run| (&run.sources, &run.settings.input)).collect();
            slot.write(Some(&report).filter(|_| !was_disturbed), &runs);
        }
        self.present(&file.opened, report)
    }

    /// The report on one template, as it will be in that of its file. A test judges whole files only.
    pub(super) fn preview(&self, file: &Pending, entries: Vec<Entry>) -> Option<FileReport> {
        let (name, ill_formed) = (file.name.clone(), file.ill_formed);
        let report = FileReport { file: name, entries, ill_formed, ..Default::default() };
        (self.purpose != Purpose::Test).then(|| self.present(&file.opened, report))
    }

    fn names_every_kernel(&self, file: &Pending, report: &FileReport) -> bool {
        let whole = |plan: &Plan| plan.top.kernel.is_none() && plan.top.kernel_args.is_empty();
        !matches!(self.purpose, Purpose::Check(_))
            && file.opened.plan.as_ref().is_ok_and(whole)
            && report.entries.iter().all(|entry| entry.kernel.is_some())
    }

    /// Adapts a file's results to what this run asked for.
    fn present(&self, opened: &Opened, mut report: FileReport) -> FileReport {
        if !self.stats {
            report.entries.iter_mut().for_each(|entry| entry.stats = None);
        }
        if let Some(baseline) = &self.baseline {
            baseline.excuse(&mut report);
        }
        if self.purpose == Purpose::Test && !report.entries.is_empty() {
            expect::hold_to_header(&mut report, opened.file, &opened.sources);
        }
        report.fold_instances();
        report
    }

    /// Runs the front end for each variant of the file, and again for each kernel that has options
    /// of its own.
    fn tasks(&self, file: &mut Pending, cancelled: &Arc<AtomicBool>) -> Result<Vec<Task>, Message> {
        let plan = file.opened.plan.clone().unwrap_or_default();
        let mut tasks = Vec::new();
        for base in plan.file_variants() {
            let mut runs: Vec<(String, Variant)> = Vec::new();
            for task in self.read_kernels(file, &base.name, &plan.in_force(&base), cancelled)? {
                let name = task.work.name().map(str::to_owned);
                let variants = name.as_ref().map(|name| plan.kernel_variants(&base, name));
                let Some((name, variants)) =
                    name.zip(variants).filter(|(_, own)| own != std::slice::from_ref(&base))
                else {
                    tasks.push(task);
                    continue;
                };
                // One run gives every instance of a template.
                for variant in variants {
                    let run = (template_name(&name).to_owned(), variant);
                    if !runs.contains(&run) {
                        tasks.extend(self.read_again(file, &plan, &base, &run, cancelled)?);
                        runs.push(run);
                    }
                }
            }
        }
        if let Purpose::Check(_) = self.purpose {
            tasks.retain(|task| matches!(task.work, Work::Settled { .. }));
        }
        Ok(tasks)
    }

    /// The kernels of one name that have this variant. If its options make them vanish, that is an
    /// error.
    fn read_again(
        &self,
        file: &mut Pending,
        plan: &Plan,
        base: &Variant,
        (kernel, variant): &(String, Variant),
        cancelled: &Arc<AtomicBool>,
    ) -> Result<Vec<Task>, Message> {
        let options = Options { kernel: Some(kernel.clone()), ..plan.in_force(variant) };
        let mut tasks = self.read_kernels(file, &variant.name, &options, cancelled)?;
        let wanted = |name: &str| {
            template_name(name) == kernel && plan.kernel_variants(base, name).contains(variant)
        };
        tasks.retain(|task| task.work.name().is_none_or(wanted));
        if let Some(context) = file.contexts.last().filter(|_| tasks.is_empty()) {
            let reason = Diagnostic::new(format!(
                "with its own settings, the file has no kernel `{kernel}`"
            ));
            tasks.push(Task { work: rejection(vec![reason]), context: context.clone() });
        }
        for task in &mut tasks {
            if let Work::Settled { name, .. } = &mut task.work {
                name.get_or_insert_with(|| kernel.clone());
            }
        }
        Ok(tasks)
    }

    fn read_kernels(
        &self,
        file: &mut Pending,
        variant: &Option<String>,
        options: &Options,
        cancelled: &Arc<AtomicBool>,
    ) -> Result<Vec<Task>, Message> {
        let start = Instant::now();
        let original = file.opened.sources.file(file.opened.file);
        let mut sources = SourceMap::default();
        let id = sources.add(&original.path, original.text.as_bytes());
        let invalid = |reason| Diagnostic {
            labels: header::options_line(id, &sources)
                .map(|span| (span, String::new()))
                .into_iter()
                .collect(),
            ..Diagnostic::new(format!("invalid launch: {reason}"))
        };
        let usable = file.opened.plan.as_ref().map_err(Clone::clone);
        let settings = usable.and_then(|_| self.settings(options).map_err(invalid));
        let deadline = Deadline::within(options.limits(), cancelled.clone());
        let front_end = file.opened.front_end;
        let lowered = guarded(|| {
            let input =
                &settings.as_ref().map_err(|error| Failure::Rejected(vec![error.clone()]))?.input;
            match self.purpose {
                Purpose::Check(rules) => front_end.check(id, &mut sources, input, rules, &deadline),
                Purpose::Verify | Purpose::Test => {
                    front_end.lower(id, &mut sources, input, &deadline)
                }
            }
        });
        let was_disturbed = AtomicBool::new(lowered.is_err() || deadline.was_disturbed());
        let works = match (lowered, deadline.interruption()) {
            (Err(cause), _) => vec![Work::file(vec![Alarm::Crash(cause)])],
            // Whatever a front end made of part of a file, the whole might have said otherwise.
            (Ok(_), Some(reason)) => vec![interrupted(reason, options)],
            (Ok(Ok(kernels)), None) => {
                kernels.into_iter().filter_map(|kernel| self.work(kernel)).collect()
            }
            (Ok(Err(failure)), None) => Vec::from_iter(file.failed(failure, options)?),
        };
        let context = Arc::new(Context {
            file: file.name.clone(),
            variant: variant.clone(),
            sources,
            settings: settings.unwrap_or_default(),
            known_races: file.known_races.clone(),
            dump: self.dump,
            notes: options.ignored.notes.clone(),
            limits: options.limits(),
            was_disturbed,
            front_time: start.elapsed() / works.len().max(1) as u32,
            clang_time: deadline.clang_time() / works.len().max(1) as u32,
            kernels: works.len(),
            cache: file.slot.as_ref().map(Slot::kernels),
        });
        file.contexts.push(context.clone());
        Ok(works.into_iter().map(|work| Task { work, context: context.clone() }).collect())
    }

    fn work(&self, kernel: Lowered) -> Option<Work> {
        Some(match kernel {
            Lowered::Ready(kernel) => Work::Prove(kernel),
            Lowered::Unsupported { .. } if matches!(self.purpose, Purpose::Check(_)) => {
                return None;
            }
            Lowered::Unsupported { name, span, reason } => {
                let alarms = vec![Alarm::Unsupported(Diagnostic::at(span, reason))];
                Work::Settled { name: Some(name), span: Some(span), alarms }
            }
            Lowered::Rejected { name, errors } => {
                Work::Settled { name: Some(name), span: None, alarms: input_errors(errors) }
            }
        })
    }
}

impl Pending {
    /// The entry for a file that gave no kernels, or none if it is to be skipped.
    fn failed(&mut self, failure: Failure, options: &Options) -> Result<Option<Work>, Message> {
        Ok(Some(match failure {
            Failure::Environment(reason) => return Err(Message::new(reason)),
            Failure::Rejected(errors) => rejection(errors),
            Failure::IllFormed(errors) => {
                self.ill_formed = true;
                rejection(errors)
            }
            Failure::NoSuchKernel(_) if !self.named && options.kernel.is_some() => return Ok(None),
            Failure::LeftOut(_) if !self.named => return Ok(None),
            Failure::NoSuchKernel(error) | Failure::LeftOut(error) => rejection(vec![error]),
            Failure::NoKernel => {
                let may_lack_one =
                    self.opened.front_end.files().is_compiled || options.kernel.is_some();
                if may_lack_one && !self.named {
                    return Ok(None);
                }
                let named = options
                    .kernel
                    .as_ref()
                    .map(|name| format!(" named `{name}`"))
                    .unwrap_or_default();
                rejection(vec![Diagnostic::new(format!("the file has no kernel{named}"))])
            }
            Failure::TimedOut => interrupted(Interruption::Time, options),
        }))
    }
}

/// Whether every finding that a file could have has been looked for.
fn saw_everything(report: &FileReport) -> bool {
    let mut findings = report.entries.iter().flat_map(|entry| &entry.findings);
    report.names_every_kernel
        && !report.entries.is_empty()
        && !findings.any(|finding| matches!(finding.kind, Kind::Input | Kind::Timeout))
}

fn interrupted(reason: Interruption, options: &Options) -> Work {
    Work::file(vec![match reason {
        Interruption::Time => Alarm::FrontEndTimedOut(options.limits().time),
        _ => Alarm::Interrupted(reason),
    }])
}

fn rejection(errors: Vec<Diagnostic>) -> Work {
    Work::file(input_errors(errors))
}

/// Never empty, so that the entry is `rejected`.
fn input_errors(mut errors: Vec<Diagnostic>) -> Vec<Alarm> {
    if errors.is_empty() {
        errors.push(Diagnostic::new("the input is not valid"));
    }
    errors.into_iter().map(Alarm::InvalidInput).collect()
}
