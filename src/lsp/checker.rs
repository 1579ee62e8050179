//! Checks one document at a time on the workers, and always the one that was asked for last.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use rayon::{ThreadPool, ThreadPoolBuildError};

use crate::base::files;
use crate::base::settings::Input;
use crate::driver::{self, Discovery, Driver, Project, Source, Unsaved, guarded};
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
    pub outcome: Outcome,
    cancelled: Arc<AtomicBool>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub report: FileReport,
    /// For a header with no kernels, the report on the nearest file that includes it.
    pub includer: Option<FileReport>,
    /// The canonical path of the document's configuration.
    pub config: Option<PathBuf>,
    /// The same of its baseline and its compilation database.
    pub other_settings: Vec<PathBuf>,
}

/// Whether a file may hold code for the kernels of other files. Most that C calls headers are no
/// kernel files.
pub(super) fn is_header(path: &Path) -> bool {
    front::is_header(path)
        || front::has_extension(path, &["h", "hh", "hpp", "hxx", "clh", "inc", "inl"])
}

pub(super) struct Checker {
    pub setup: Arc<Setup>,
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

    pub fn start(&mut self, path: PathBuf, version: i32, text: String, configs: Unsaved) {
        let cancelled = Arc::new(AtomicBool::new(false));
        self.running =
            Some(Running { path: path.clone(), cancelled: cancelled.clone(), given_up_at: None });
        let setup = self.setup.clone();
        let sender = self.sender.clone();
        let workers = self.workers.clone();
        self.workers.spawn(move || {
            let mut outcome = Outcome::default();
            let job = Job { workers: &workers, path: &path, text: &text, cancelled: &cancelled };
            let crashed =
                |cause| Err(Message::new(format!("internal error, please report it: {cause}")));
            if let Err(error) =
                guarded(|| setup.check(job, configs, &mut outcome)).unwrap_or_else(crashed)
            {
                outcome.report = FileReport::broken(path.display().to_string(), error);
            }
            let _ = sender.send(Checked { path, version, text, outcome, cancelled });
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

struct Job<'a> {
    workers: &'a ThreadPool,
    path: &'a Path,
    text: &'a str,
    cancelled: &'a Arc<AtomicBool>,
}

impl Setup {
    /// Reads the settings anew, and treats the file as one found in a folder: it may be excluded,
    /// or hold no kernel. After an error, the outcome still names the files that could mend it.
    fn check(&self, job: Job, configs: Unsaved, outcome: &mut Outcome) -> Result<(), Message> {
        let Job { workers, path, text, cancelled } = job;
        let (driver, front_end) = (&self.driver, front::for_path(path));
        let is_compiled = front_end.is_none_or(|it| it.files().is_compiled);
        let build = self.build.as_deref().filter(|_| is_compiled);
        let mut project = Project::in_editor(self.config.as_deref(), build, configs)?;
        let around = project.surroundings(path, &driver.gate)?;
        outcome.config = around.config.map(|config| files::located(&config.path));
        let others = around.baseline.iter().chain(&around.compile_commands);
        outcome.other_settings = others.map(|path| files::located(path)).collect();

        let mut project = project.with_gate(&driver.gate)?;
        let Some(source) = project.source(path, Discovery::InFolder)? else { return Ok(()) };
        let source = Source { text: Some(text.to_owned()), ..source };
        if front_end.is_some() {
            outcome.report = driver.analyse(workers, &source, cancelled);
        }
        if is_header(path) && outcome.report.entries.is_empty() {
            let layers = source.sections.iter().map(|it| &it.options).chain([&driver.options]);
            let include_dirs = layers.flat_map(|options| options.include.clone()).collect();
            let includer =
                front::nearest_includer(path, &Input { include_dirs, ..Input::default() });
            let source = includer.map(|it| project.source(&it, Discovery::InFolder)).transpose()?;
            outcome.includer = source.flatten().map(|it| driver.analyse(workers, &it, cancelled));
        }
        Ok(())
    }
}
