//! `verify`, `test`, `check` and `list`: run the driver over many files, and report on them in
//! order.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::Stop;
use super::args::{Batch, Edits, Script};
use super::audit::Audit;
use super::discover::{Found, discover};
use super::output::Output;
use super::results::Results;
use super::rewrite::Rewriter;
use super::terminal::Terminal;
use crate::driver::{Discovery, Driver, Project, Purpose, Source, Update};
use crate::report::{Baseline, FileReport, Message, Status, Summary};

/// The files of a run, by their places in the report.
#[derive(Default)]
struct Inputs {
    sources: BTreeMap<usize, Source>,
    /// Each says why its file cannot be checked.
    broken: Vec<(usize, FileReport)>,
    excluded: usize,
}

/// With `record`, every finding goes into that baseline. With a script, the files are those whose
/// kernels it launches.
pub(super) fn run(
    args: &Batch,
    driver: Driver,
    edits: Edits,
    mut record: Option<Baseline>,
    script: Option<&Script>,
) -> Result<Status, Stop> {
    let (start, driver) = (Instant::now(), Arc::new(driver));
    let terminal = &Terminal::new(args.setup.color);
    let mut output = Output::new(args, &driver, edits, terminal)?;
    let mut rewriter = Rewriter::new(args, edits, terminal)?;
    let mut project = super::project(&args.setup)?.with_gate(&driver.gate)?;
    let Inputs { sources, broken, excluded } = match script {
        Some(script) => Inputs::launched_by(script, &mut project)?,
        None => Inputs::of(args, &mut project),
    };
    let total = broken.len() + sources.len();
    let workers = super::workers(args.jobs.map(usize::from))?;
    let start_work = || {
        let coming = driver.clone().spawn(workers, sources.clone().into_iter().collect());
        Results::new(broken.clone(), coming, total)
    };
    let mut results = start_work();
    if edits.wants_fixes() {
        let mut has_changed = false;
        for (index, report) in results.wait_for_all(terminal)? {
            if let Some(source) = sources.get(&index) {
                has_changed |= rewriter.fix(report, source, &driver, workers)?;
            }
        }
        // Any file may include one that has changed.
        if has_changed {
            results = start_work();
        }
    }

    let shows_parts = args.format.is_by_kernel() && record.is_none() && !edits.write_conditions;
    let (mut summary, mut audit, mut errors) = (Summary::default(), Audit::default(), Vec::new());
    output.start()?;
    for index in 0..total {
        let mut written = 0;
        let mut report = loop {
            match results.wait_for(index, terminal)? {
                Update::Finished(report) => break report,
                Update::Entries(part) if shows_parts => {
                    written += part.entries.len();
                    output.file(part)?;
                }
                Update::Entries(_) => {}
            }
        };
        if let Some(error) = report.error.as_ref().filter(|&error| !errors.contains(error)) {
            terminal.error(error);
            errors.push(error.clone());
        }
        if let Some(source) = sources.get(&index) {
            rewriter.note_conditions(&mut report, &source.path, &mut project);
        }
        if let Some(baseline) = &mut record {
            baseline.add(&mut report);
        }
        for entry in report.entries.iter().filter(|entry| !entry.dump.is_empty()) {
            terminal.eprint(|out| writeln!(out, "{}", entry.dump));
        }
        summary.add(&report);
        audit.add(&report);
        report.entries.drain(..written);
        // What is left of a file whose kernels have all been written is not a skipped file.
        if written == 0 || !report.is_empty() || !report.warnings.is_empty() {
            output.file(report)?;
        }
    }
    let stale = project.stale_reports(|file| args.shard.is_none_or(|it| it.holds(file)));
    for report in audit.reports(&project.configs()).into_iter().chain(stale) {
        output.file(report)?;
    }
    terminal.end_progress();
    summary.excluded = excluded;
    // An option that has just been used is no next step.
    if edits.fix {
        summary.fixable = 0;
    }
    if edits.write_conditions {
        summary.conditions = 0;
    }
    summary.seconds = start.elapsed().as_secs_f64();
    output.finish(&summary, errors.is_empty().then_some(total))?;
    let status = summary.status.max(rewriter.finish()?);

    let checking = matches!(driver.purpose, Purpose::Check(_));
    let found_nothing = if checking { total == 0 } else { summary.files == 0 };
    if found_nothing && errors.is_empty() && args.shard.is_none() {
        return Err(
            Message::new("no kernel to check: every file is excluded, or holds none").into()
        );
    }
    match record {
        Some(_) if status == Status::Broken => {
            Err(Message::new("the run was incomplete, so no baseline was written").into())
        }
        Some(baseline) => Ok(baseline.write().map(|()| status)?),
        None => Ok(status),
    }
}

impl Inputs {
    fn launched_by(script: &Script, project: &mut Project) -> Result<Inputs, Message> {
        let (mut inputs, shard) = (Inputs::default(), script.verify.batch.shard);
        let files = super::script::record(script)?.into_iter();
        for (path, launches) in files.filter(|(path, _)| shard.is_none_or(|it| it.holds(path))) {
            // A script that stopped early is reported even if its own kernels are excluded.
            let discovery =
                if launches.has_stopped() { Discovery::ByName } else { Discovery::InFolder };
            let Some(source) = project.source(&path, discovery)? else {
                inputs.excluded += 1;
                continue;
            };
            // They last as long as the process. A kernel from `exec` or a notebook has no file.
            let recorded = Some(&*Box::leak(Box::new(launches)));
            let text = (!path.is_file()).then(String::new);
            inputs.sources.insert(inputs.sources.len(), Source { recorded, text, ..source });
        }
        Ok(inputs)
    }

    fn of(args: &Batch, project: &mut Project) -> Inputs {
        let mut inputs = Inputs::default();
        let mut found = discover(&args.paths);
        found.retain(|file| args.shard.is_none_or(|shard| shard.holds(&file.path)));
        for Found { path, named, error } in found {
            let source = if named {
                super::named_source(project, &path).map(Some)
            } else {
                project.source(&path, Discovery::InFolder)
            };
            let index = inputs.sources.len() + inputs.broken.len();
            match (source, error) {
                (Ok(None), _) => inputs.excluded += 1,
                (Ok(Some(source)), None) => drop(inputs.sources.insert(index, source)),
                (Err(error), _) | (_, Some(error)) => {
                    let report = FileReport::broken(path.display().to_string(), error);
                    inputs.broken.push((index, report));
                }
            }
        }
        inputs
    }
}
