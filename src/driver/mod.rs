//! Takes files through the whole pipeline: from text to kernels, and from kernels to reports.

mod architectures;
mod cache;
mod check;
mod evidence;
mod expect;
mod file;
mod kernel;
mod launches;
mod listing;
pub(crate) mod options;
mod project;
mod repair;
mod root;
mod runs;
mod schedule;
mod template;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::base::settings::{Dump, Settings};
use crate::driver::options::Options;
use crate::driver::options::plan::Section;
use crate::front::Rules;
use crate::front::triton::Triton;
use crate::report::{Baseline, FailOn, FileReport};
pub(crate) use cache::Cache;
use file::Start;
pub(crate) use file::{Opened, open};
pub(crate) use kernel::guarded;
pub(crate) use project::{BaselineChoice, CONFIG_NAME, Discovery, Gate, Project, Unsaved};
pub(crate) use repair::Repaired;
pub(crate) use schedule::Update;

/// Reserved address space; only what deep inputs touch becomes memory.
const STACK_BYTES: usize = 256 << 20;

const UNPOISONED: &str = "nothing panics while it holds the lock";

/// One file to check.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// Stands in for what is on disk.
    pub text: Option<String>,
    /// The launches of its kernels, if it is Python.
    pub recorded: Option<&'static Triton>,
    /// The user named it, and so expects it to hold a kernel.
    pub named: bool,
    /// The configuration that applies to it.
    pub sections: Vec<Section>,
    pub baseline: Option<Arc<Baseline>>,
    pub fail_on: FailOn,
}

/// What to do with each file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Verify,
    /// Verify, and compare with the header's expectation.
    Test,
    /// Stop before the solver. A valid file has no entries.
    Check(Rules),
    /// Name the kernels and their launches. Only errors have entries.
    List,
}

/// What holds for a whole run. Unlike [`Options`], only the command line can set it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Driver {
    pub purpose: Purpose,
    /// The top layer of options.
    pub options: Options,
    pub clang: Option<PathBuf>,
    pub dump: Option<Dump>,
    pub dump_smt: Option<PathBuf>,
    pub cross_check: bool,
    pub stats: bool,
    pub cache: Option<Cache>,
    /// For the [`Project`] that gives the sources.
    pub gate: Gate,
    /// Every finding will go into a new baseline.
    pub writes_baseline: bool,
}

/// The threads on which a driver works. By default there is one for each core. There are never
/// more, since kernels that shared a core would use up each other's time limits.
pub(crate) fn workers(jobs: Option<usize>) -> Result<ThreadPool, ThreadPoolBuildError> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = jobs.map_or(cores, |jobs| jobs.min(cores));
    ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()
}

impl Driver {
    /// Checks one file. Once `cancelled` is set it returns soon, and reports what was left as timed
    /// out.
    pub fn analyse(
        &self,
        workers: &ThreadPool,
        source: &Source,
        cancelled: &Arc<AtomicBool>,
    ) -> FileReport {
        workers.install(|| match self.start(source, cancelled) {
            Start::Done(report) => report,
            Start::Pending(file, templates) => {
                let entries = templates.into_iter().flat_map(|it| it.run(cancelled)).collect();
                self.finish(&file, entries, cancelled)
            }
        })
    }

    pub fn settings(&self, options: &Options) -> Result<Settings, String> {
        let mut settings = options.settings()?;
        settings.input.clang = self.clang.clone();
        settings.checks.dump_smt = self.dump_smt.clone();
        settings.checks.cross_check = self.cross_check;

        Ok(settings)
    }
}
