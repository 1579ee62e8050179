//! The work on one file: settle its options, run its front end, and put its kernels' results
//! together.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::cache::Slot;
use super::kernel::Context;
use super::template::Template;
use super::{Driver, Purpose, Source, expect};
use crate::base::files;
use crate::base::source::{Diagnostic, FileId, SourceMap};
use crate::driver::options::plan::Plan;
use crate::driver::options::{Options, header};
use crate::front::{self, FrontEnd};
use crate::report::{
    Baseline, Entry, FailOn, FileReport, Known, KnownRaces, Listed, Message, Rule, Warning, allow,
};
use crate::verdict::Kind;

/// A file that has been read, and its options.
pub(crate) struct Opened {
    pub front_end: &'static dyn FrontEnd,
    /// The front end has a recording of launches, which may well leave kernels out.
    pub is_recorded: bool,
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
    pub opened: Opened,
    pub name: String,
    pub named: bool,
    pub ill_formed: bool,
    pub listing: Vec<Listed>,
    pub slot: Option<Slot>,
    pub known_races: KnownRaces,
    acceptance: Acceptance,
    /// One for each run of a front end.
    pub contexts: Vec<Arc<Context>>,
}

/// Which of a file's findings do not fail the run.
struct Acceptance {
    baseline: Option<Arc<Baseline>>,
    /// What the baseline has for this file.
    known: Known,
    fail_on: FailOn,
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
    let listing = front::for_path(&source.path)
        .and_then(|it| it.listing(&bytes).filter(|_| refusal.is_none()));
    let text = listing.as_ref().map_or(&*bytes, String::as_bytes);
    let file = sources.add(&source.path, if refusal.is_some() { &[] } else { text });
    let plan = match refusal {
        Some(reason) => Err(Diagnostic::new(reason)),
        None => header::options(file, &sources).map(|mut top| {
            top.overlay(command_line);
            Plan { sections: source.sections.clone(), top }
        }),
    };
    let options = plan.as_ref().map(|plan| plan.in_force(&plan.file_variants()[0]));
    let language = options.as_ref().unwrap_or(command_line).language.as_deref();
    let recorded = source.recorded.map(|it| it as &dyn FrontEnd);
    let front_end = recorded.or_else(|| front::for_file(sources.file(file), language));
    let front_end = front_end.ok_or_else(|| not_a_kernel_file(source))?;
    Ok(Opened { front_end, is_recorded: recorded.is_some(), sources, file, plan })
}

fn not_a_kernel_file(source: &Source) -> Message {
    let (name, extensions) = (source.path.display(), front::extensions_in_words());
    if front::python::is_source(&source.path) {
        return Message::new(format!(
            "{name} is Python: `racefree triton {name}` runs it, and checks its Triton launches"
        ));
    }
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
        let known = source.baseline.as_ref().map(|it| it.known(&source.path)).unwrap_or_default();
        let known_races = if self.writes_baseline { KnownRaces::All } else { known.races() };
        let acceptance =
            Acceptance { baseline: source.baseline.clone(), known, fail_on: source.fail_on };
        let mut slot = cache.map(|cache| cache.slot(source, &opened, &known_races, &self.clang));
        if let Some(report) =
            slot.as_mut().and_then(|slot| slot.read(opened.sources.file(opened.file)))
        {
            return Start::Done(self.present(
                &opened,
                &acceptance,
                FileReport { cached: true, ..report },
            ));
        }
        let mut file = Pending {
            opened,
            name,
            slot,
            known_races,
            acceptance,
            named: source.named,
            ill_formed: false,
            listing: Vec::new(),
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
            listing: file.listing.clone(),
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
        self.present(&file.opened, &file.acceptance, report)
    }

    /// The report on one template, as it will be in that of its file. A test judges whole files only,
    /// and so does a baseline, whose entries each accept one finding in the file.
    pub(super) fn preview(&self, file: &Pending, entries: Vec<Entry>) -> Option<FileReport> {
        let (name, ill_formed) = (file.name.clone(), file.ill_formed);
        let report = FileReport { file: name, entries, ill_formed, ..Default::default() };
        (self.purpose != Purpose::Test && file.acceptance.known.is_empty())
            .then(|| self.present(&file.opened, &file.acceptance, report))
    }

    fn names_every_kernel(&self, file: &Pending, report: &FileReport) -> bool {
        let whole = |plan: &Plan| plan.top.kernel.is_none() && plan.top.kernel_args.is_empty();
        matches!(self.purpose, Purpose::Verify | Purpose::Test)
            && !file.opened.is_recorded
            && file.opened.plan.as_ref().is_ok_and(whole)
            && report.entries.iter().all(|entry| entry.kernel.is_some())
    }

    /// Adapts a file's results to what this run asked for.
    fn present(
        &self,
        opened: &Opened,
        acceptance: &Acceptance,
        mut report: FileReport,
    ) -> FileReport {
        if !self.stats {
            report.entries.iter_mut().for_each(|entry| entry.stats = None);
        }
        report.fail_on = acceptance.fail_on;
        if let Some(baseline) = &acceptance.baseline {
            let unused = acceptance.known.excuse(&mut report);
            // What this run's options leave out is still there for the next.
            let Options { only_divergence, only_intra_group, only_requires, .. } = self.options;
            let is_partial =
                [only_divergence, only_intra_group, only_requires].contains(&Some(true));
            if report.names_every_kernel && !is_partial {
                let stale = baseline.stale(unused, &report);
                report.warnings.extend(stale);
            }
        }
        if self.purpose == Purpose::Test && !report.entries.is_empty() {
            expect::hold_to_header(&mut report, opened.file, &opened.sources);
        }
        report.fold_instances();
        report
    }
}

/// Whether every finding that a file could have has been looked for.
fn saw_everything(report: &FileReport) -> bool {
    let mut findings = report.entries.iter().flat_map(|entry| &entry.findings);
    report.names_every_kernel
        && !report.entries.is_empty()
        && !findings.any(|finding| matches!(finding.kind, Kind::Input | Kind::Timeout))
}
