//! Runs a file's front end, once for each set of options that the file has.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::cache::Slot;
use super::file::{Opened, Pending};
use super::kernel::{Context, Task, Work, guarded};
use super::{Discovery, Driver, Purpose, architectures, listing};
use crate::base::deadline::{Deadline, Interruption};
use crate::base::source::{Diagnostic, SourceMap};
use crate::base::text::template_name;
use crate::driver::options::plan::{Plan, Variant};
use crate::driver::options::{Options, header};
use crate::front::{self, Failure, FrontEnd, Lowered};
use crate::report::{Message, Statements};
use crate::verdict::Alarm;

/// One run of a front end.
#[derive(Clone, Copy)]
struct Run<'a> {
    front_end: &'static dyn FrontEnd,
    variant: &'a Option<String>,
    /// Set for all but the first, where there are several.
    architecture: Option<&'a String>,
    options: &'a Options,
    /// A file that was named must give a kernel.
    discovery: Discovery,
}

/// Why a run gave no tasks.
enum Stop {
    Broken(Message),
    /// The file is to be read again, in this language.
    OtherLanguage(&'static str),
}

impl Driver {
    /// Runs the front end for each variant of the file, and again for each kernel that has options
    /// of its own.
    pub(super) fn tasks(
        &self,
        file: &mut Pending,
        cancelled: &Arc<AtomicBool>,
    ) -> Result<Vec<Task>, Message> {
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
        match self.purpose {
            Purpose::Check(_) => tasks.retain(|task| matches!(task.work, Work::Settled { .. })),
            Purpose::List => file.listing = listing::take(&mut tasks),
            Purpose::Verify | Purpose::Test => {}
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
        match self.read_architectures(file, variant, options, cancelled) {
            Ok(tasks) => Ok(tasks),
            Err(Stop::Broken(error)) => Err(error),
            Err(Stop::OtherLanguage(name)) => {
                let options = Options { language: Some(name.to_owned()), ..options.clone() };
                self.read_kernels(file, variant, &options, cancelled)
            }
        }
    }

    /// For each architecture, as far as it gives other code.
    fn read_architectures(
        &self,
        file: &mut Pending,
        variant: &Option<String>,
        options: &Options,
        cancelled: &Arc<AtomicBool>,
    ) -> Result<Vec<Task>, Stop> {
        let Opened { sources, file: id, front_end, is_recorded, .. } = &file.opened;
        let chosen = front::for_file(sources.file(*id), options.language.as_deref());
        let front_end = chosen.filter(|_| !is_recorded).unwrap_or(*front_end);
        // The lanes of a recorded kernel are not the threads of a warp.
        let warp_sync = options.warp_sync.filter(|_| !is_recorded);
        let named = options.arch.iter().chain(&options.other_archs).cloned().collect();
        let mut names = front_end.architectures(named).into_iter();
        let options = &Options {
            arch: names.next(),
            other_archs: names.collect(),
            warp_sync,
            ..options.clone()
        };
        let discovery = if file.named { Discovery::ByName } else { Discovery::InFolder };
        let run = Run { front_end, variant, architecture: None, options, discovery };
        if options.other_archs.is_empty() {
            return self.run_front_end(file, run, cancelled);
        }
        // A file need not have kernels for each architecture.
        let lenient = Run { discovery: Discovery::InFolder, ..run };
        let mut tasks = self.run_front_end(file, lenient, cancelled)?;
        for name in &options.other_archs {
            let options = &Options { arch: Some(name.clone()), ..options.clone() };
            let run = Run { architecture: Some(name), options, ..lenient };
            architectures::merge(&mut tasks, self.run_front_end(file, run, cancelled)?);
        }
        if tasks.is_empty() && file.named {
            self.run_front_end(file, run, cancelled)
        } else {
            Ok(tasks)
        }
    }

    fn run_front_end(
        &self,
        file: &mut Pending,
        Run { front_end, variant, architecture, options, discovery }: Run,
        cancelled: &Arc<AtomicBool>,
    ) -> Result<Vec<Task>, Stop> {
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
        let lowered = guarded(|| {
            let input =
                &settings.as_ref().map_err(|error| Failure::Rejected(vec![error.clone()]))?.input;
            match self.purpose {
                Purpose::Check(rules) => front_end.check(id, &mut sources, input, rules, &deadline),
                Purpose::Verify | Purpose::Test | Purpose::List => {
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
            (Ok(Err(failure)), None) => Vec::from_iter(file.failed(failure, options, discovery)?),
        };
        let context = Arc::new(Context {
            file: file.name.clone(),
            variant: variant.clone(),
            architecture: architecture.cloned(),
            statements: Statements::new(&sources),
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
            Lowered::Launched { name, span, launches } => Work::Launches { name, span, launches },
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
    fn failed(
        &mut self,
        failure: Failure,
        options: &Options,
        discovery: Discovery,
    ) -> Result<Option<Work>, Stop> {
        let is_named = discovery == Discovery::ByName;
        Ok(Some(match failure {
            Failure::Environment(reason) => return Err(Stop::Broken(Message::new(reason))),
            Failure::OtherLanguage(name) => return Err(Stop::OtherLanguage(name)),
            Failure::Rejected(errors) => rejection(errors),
            Failure::IllFormed(errors) => {
                self.ill_formed = true;
                rejection(errors)
            }
            Failure::NoSuchKernel(_) if !is_named && options.kernel.is_some() => return Ok(None),
            Failure::LeftOut(_) if !is_named => return Ok(None),
            Failure::NoSuchKernel(error) | Failure::LeftOut(error) => rejection(vec![error]),
            Failure::NoKernel => {
                let may_lack_one =
                    self.opened.front_end.files().is_compiled || options.kernel.is_some();
                if may_lack_one && !is_named {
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
