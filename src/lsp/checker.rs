//! Checks one document at a time on the workers, and always the one that was asked for last.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use rayon::{ThreadPool, ThreadPoolBuildError};

use crate::driver::{self, Discovery, Driver, Project, Source, guarded};
use crate::front;
use crate::report::{FileReport, Message};

/// How long cancelled work is waited for. It stops at once, unless it is in the middle of a query
/// to the solver.
const GRACE: Duration = Duration::from_millis(250);

/// What the command line said.
pub(crate) struct Setup {
    pub driver: Driver,
    pub jobs: Option<usize>,
    pub config: Option<PathBuf>,
    /// The folder of `compile_commands.json`.
    pub build: Option<PathBuf>,
}

/// A report, and the text that it is about.
pub(super) struct Checked {
    pub path: PathBuf,
    pub version: i32,
    pub text: String,
    pub report: FileReport,
    cancelled: Arc<AtomicBool>,
}

pub(super) struct Checker {
    setup: Arc<Setup>,
    workers: Arc<ThreadPool>,
    /// The most urgent is last.
    waiting: Vec<PathBuf>,
    running: Option<Running>,
    sender: Sender<Checked>,
    /// What arrives here goes to [`Checker::finish`].
    pub finished: Receiver<Checked>,
}

struct Running {
    path: PathBuf,
    cancelled: Arc<AtomicBool>,
    /// Once it is cancelled, when to stop waiting for it.
    given_up_at: Option<Instant>,
}

impl Checker {
    pub fn new(setup: Setup) -> Result<Checker, ThreadPoolBuildError> {
        let (sender, finished) = crossbeam_channel::unbounded();
        let workers = Arc::new(driver::workers(setup.jobs)?);
        Ok(Checker {
            setup: Arc::new(setup),
            workers,
            waiting: Vec::new(),
            running: None,
            sender,
            finished,
        })
    }

    /// Asks for a check, ahead of all others. Work on another document gives way, and starts again
    /// later.
    pub fn request(&mut self, path: &Path) {
        self.forget(path);
        if let Some(other) = self.running.as_mut().filter(|running| running.given_up_at.is_none()) {
            other.cancel();
            self.waiting.push(other.path.clone());
        }
        self.waiting.push(path.to_owned());
    }

    /// Drops all work on a document.
    pub fn forget(&mut self, path: &Path) {
        self.waiting.retain(|waiting| waiting != path);
        if let Some(running) = self.running.as_mut().filter(|running| running.path == path) {
            running.cancel();
        }
    }

    /// The document to start now, if the workers are free.
    pub fn next(&mut self) -> Option<PathBuf> {
        self.waiting.pop_if(|_| self.running.is_none())
    }

    pub fn start(&mut self, path: PathBuf, version: i32, text: String) {
        let cancelled = Arc::new(AtomicBool::new(false));
        self.running =
            Some(Running { path: path.clone(), cancelled: cancelled.clone(), given_up_at: None });
        let setup = self.setup.clone();
        let sender = self.sender.clone();
        let workers = self.workers.clone();
        self.workers.spawn(move || {
            let crashed =
                |cause| Err(Message::new(format!("internal error, please report it: {cause}")));
            let report =
                guarded(|| setup.check(&workers, &path, &text, &cancelled)).unwrap_or_else(crashed);
            let report = report
                .unwrap_or_else(|error| FileReport::broken(path.display().to_string(), error));
            let _ = sender.send(Checked { path, version, text, report, cancelled });
        });
    }

    /// Gives the results back, unless they are of cancelled work.
    pub fn finish(&mut self, checked: Checked) -> Option<Checked> {
        let running =
            self.running.take_if(|running| Arc::ptr_eq(&running.cancelled, &checked.cancelled))?;
        running.given_up_at.is_none().then_some(checked)
    }

    /// Fires when it is time to [`Checker::give_up`].
    pub fn overdue(&self) -> Receiver<Instant> {
        let time = self.running.as_ref().and_then(|running| running.given_up_at);
        time.map_or_else(crossbeam_channel::never, crossbeam_channel::at)
    }

    /// Goes on with new workers. The old ones end when their cancelled work does.
    pub fn give_up(&mut self) {
        self.running = None;
        if let Ok(workers) = driver::workers(self.setup.jobs) {
            self.workers = Arc::new(workers);
        }
    }

    /// Gives the work in hand time to end clang and remove its files.
    pub fn stop(self) {
        if let Some(mut running) = self.running {
            running.cancel();
            let _ = self.finished.recv_timeout(GRACE);
        }
    }
}

impl Running {
    fn cancel(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
        self.given_up_at.get_or_insert_with(|| Instant::now() + GRACE);
    }
}

impl Setup {
    /// Reads the settings anew, and treats the file as one found in a folder: it may be excluded,
    /// or hold no kernel.
    fn check(
        &self,
        workers: &ThreadPool,
        path: &Path,
        text: &str,
        cancelled: &Arc<AtomicBool>,
    ) -> Result<FileReport, Message> {
        let build = self
            .build
            .as_deref()
            .filter(|_| front::for_path(path).is_some_and(|it| it.files().is_compiled));
        let mut project =
            Project::new(self.config.as_deref(), build)?.with_gate(&self.driver.gate)?;
        let source = project.source(path, Discovery::InFolder)?;
        let source = source.map(|source| Source { text: Some(text.to_owned()), ..source });
        Ok(source
            .map(|source| self.driver.analyse(workers, &source, cancelled))
            .unwrap_or_default())
    }
}
