//! `verify`, `test` and `check`: run the driver over many files, and report on them in order.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Stop;
use super::args::Batch;
use super::audit::Audit;
use super::discover::{Found, discover};
use super::terminal::Terminal;
use crate::driver::{Discovery, Driver, Project, Purpose, Source, Update};
use crate::report::{Baseline, FileReport, Format, Message, Status, Summary, count};

/// A run shows its progress once it has taken this long.
const LONG_RUN: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

/// Updates that arrive in any order, and leave in the order of their files.
struct Results {
    ready: BTreeMap<usize, VecDeque<Update>>,
    coming: Receiver<(usize, Update)>,
    finished: usize,
    total: usize,
    start: Instant,
}

/// With `record`, every finding goes into that baseline.
pub(super) fn run(
    args: &Batch,
    driver: Driver,
    mut record: Option<Baseline>,
) -> Result<Status, Stop> {
    let start = Instant::now();
    let checking = matches!(driver.purpose, Purpose::Check(_));
    let (mut ready, mut sources) = (BTreeMap::new(), Vec::new());
    let mut project = super::project(&args.setup)?.with_gate(&driver.gate)?;
    for (index, input) in inputs(args, &mut project).into_iter().enumerate() {
        match input {
            Ok(source) => sources.push((index, source)),
            Err(report) => drop(ready.insert(index, VecDeque::from([Update::Finished(*report)]))),
        }
    }
    let total = ready.len() + sources.len();
    let workers = super::workers(args.jobs.map(usize::from))?;
    let (finished, coming) = (ready.len(), driver.spawn(workers, sources));
    let mut results = Results { ready, coming, finished, total, start };

    let mut terminal = Terminal::new(args.setup.color);
    let (mut writer, mut summary, mut errors) =
        (args.format.writer(), Summary::default(), Vec::new());
    terminal.print(|out| writer.start(out))?;
    let mut audit = Audit::default();
    for index in 0..total {
        let mut written = 0;
        let mut report = loop {
            match results.wait_for(index, &mut terminal)? {
                Update::Finished(report) => break report,
                Update::Entries(part) if args.format.is_by_kernel() && record.is_none() => {
                    terminal.print(|out| writer.file(out, &part))?;
                    written += part.entries.len();
                }
                Update::Entries(_) => {}
            }
        };
        if let Some(error) = report.error.as_ref().filter(|&error| !errors.contains(error)) {
            terminal.error(error);
            errors.push(error.clone());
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
        terminal.print(|out| writer.file(out, &report))?;
    }
    let stale = project.stale_reports(|file| args.shard.is_none_or(|it| it.holds(file)));
    for report in audit.reports(&project.configs()).into_iter().chain(stale) {
        terminal.print(|out| writer.file(out, &report))?;
    }
    terminal.end_progress();
    summary.seconds = start.elapsed().as_secs_f64();
    if !checking || !matches!(args.format, Format::Human | Format::Short) {
        terminal.print(|out| writer.finish(out, &summary))?;
    } else if errors.is_empty() {
        terminal.print(|out| {
            writeln!(out, "{} checked, {} with errors", count(total, "file"), summary.files)
        })?;
    }
    let found_nothing = if checking { total == 0 } else { summary.files == 0 };
    if found_nothing && errors.is_empty() && args.shard.is_none() {
        return Err(
            Message::new("no kernel to check: every file is excluded, or holds none").into()
        );
    }
    match record {
        Some(_) if !errors.is_empty() => {
            Err(Message::new("the run was incomplete, so no baseline was written").into())
        }
        Some(baseline) => Ok(baseline.write().map(|()| summary.status)?),
        None => Ok(summary.status),
    }
}

/// The files of this run, each with its configuration or with the reason why it cannot be checked.
fn inputs(args: &Batch, project: &mut Project) -> Vec<Result<Source, Box<FileReport>>> {
    let mine = discover(&args.paths)
        .into_iter()
        .filter(|file| args.shard.is_none_or(|shard| shard.holds(&file.path)));
    let configure = |Found { path, named, error }: Found| {
        let source = if named {
            super::named_source(project, &path)
        } else {
            project.source(&path, Discovery::InFolder).transpose()?
        };
        let source = source.and_then(|source| error.map_or(Ok(source), Err));
        Some(
            source.map_err(|error| Box::new(FileReport::broken(path.display().to_string(), error))),
        )
    };
    mine.filter_map(configure).collect()
}

impl Results {
    fn wait_for(&mut self, index: usize, terminal: &mut Terminal) -> Result<Update, Message> {
        loop {
            if let Some(update) = self.ready.get_mut(&index).and_then(VecDeque::pop_front) {
                return Ok(update);
            }
            match self.coming.recv_timeout(TICK) {
                Ok((index, update)) => {
                    self.finished += usize::from(matches!(update, Update::Finished(_)));
                    self.ready.entry(index).or_default().push_back(update);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Message::new("the workers stopped early"));
                }
            }
            if self.start.elapsed() > LONG_RUN {
                terminal.progress(self.finished, self.total, self.start.elapsed());
            }
        }
    }
}
