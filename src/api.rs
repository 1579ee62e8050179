//! The library's interface.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rayon::ThreadPool;

use crate::driver::options::{Options, complaint};
use crate::driver::{self, Driver, Source};
use crate::report::Entry;

/// Verifies kernels held in memory. It keeps its threads and solvers between calls, so reuse it.
#[derive(Debug)]
pub struct Verifier {
    driver: Driver,
    workers: ThreadPool,
}

/// Wrong options, or a machine that lacks something such as clang. A fault in a kernel is never an
/// error.
#[derive(Clone, Debug)]
pub struct Error(String);

impl Verifier {
    /// Takes the options that a file's header may hold, such as `--local-size=64` and
    /// `--timeout=5`.
    pub fn new(options: &[&str]) -> Result<Verifier, Error> {
        let options = Options::parse(&mut Options::command(), options)
            .map_err(|error| Error(complaint(&error)))?;
        options.settings().map_err(Error)?;
        let workers = driver::workers(None).map_err(|error| Error(error.to_string()))?;
        Ok(Verifier { driver: Driver { options, ..Driver::default() }, workers })
    }

    /// Gives an entry for each kernel in `text`, or one entry if the text is rejected as a whole.
    ///
    /// `path` need not exist: its extension gives the language, and included files are looked for
    /// beside it. No `racefree.toml` and no cache is read.
    pub fn verify(&self, path: impl AsRef<Path>, text: &str) -> Result<Vec<Entry>, Error> {
        let source = Source {
            path: path.as_ref().into(),
            text: Some(text.into()),
            named: true,
            ..Source::default()
        };
        let report = self.driver.analyse(&self.workers, &source, &Arc::default());
        report.error.map_or(Ok(report.entries), |error| Err(Error(error.text)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
