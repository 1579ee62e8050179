//! `verify`, `test` and `check`: run the driver over many files, and report on them in order.

use std::collections::BTreeMap;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::Stop;
use super::args::Batch;
use super::discover::discover;
use super::terminal::Terminal;
use crate::driver::{Driver, Goal, Source};
use crate::report::{FileReport, Format, Message, Status, Summary, count};

/// A run shows its progress once it has taken this long.
const LONG_RUN: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

pub(super) fn run(args: &Batch, driver: Driver) -> Result<Status, Stop> {
    let start = Instant::now();
    let mut terminal = Terminal::new(args.setup.color);
    let mut ready = BTreeMap::new();
    let mut sources = Vec::new();
    for (index, found) in discover(&args.paths).into_iter().enumerate() {
        match found.error {
            Some(error) => drop(ready.insert(index, FileReport::broken(found.path.display().to_string(), error))),
            None => sources.push((index, Source { path: found.path, named: found.named, ..Source::default() })),
        }
    }
    let (total, checking) = (ready.len() + sources.len(), matches!(driver.goal, Goal::Check { .. }));
    let workers = super::workers(args.jobs.map(usize::from))?;
    let reports = driver.spawn(&workers, sources);

    let (mut writer, mut summary, mut errors) = (args.format.writer(), Summary::default(), Vec::new());
    terminal.print(|out| writer.start(out))?;
    for index in 0..total {
        let report = loop {
            if let Some(report) = ready.remove(&index) {
                break report;
            }
            match reports.recv_timeout(TICK) {
                Ok((index, report)) => drop(ready.insert(index, report)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Message::new("the workers stopped early").into()),
            }
            if start.elapsed() > LONG_RUN {
                terminal.progress(index + ready.len(), total, start.elapsed());
            }
        };
        if let Some(error) = report.error.as_ref().filter(|&error| !errors.contains(error)) {
            terminal.error(error);
            errors.push(error.clone());
        }
        summary.add(&report);
        terminal.print(|out| writer.file(out, &report))?;
    }
    terminal.end_progress();
    summary.seconds = start.elapsed().as_secs_f64();
    if checking && matches!(args.format, Format::Human | Format::Short) {
        if errors.is_empty() || summary.files > 0 {
            terminal.print(|out| writeln!(out, "{} checked, {} with errors", count(total, "file"), summary.files))?;
        }
    } else {
        terminal.print(|out| writer.finish(out, &summary))?;
    }
    if !checking && summary.files == 0 && errors.is_empty() {
        return Err(Message::new("none of the files holds a kernel to check").into());
    }
    Ok(summary.status)
}
