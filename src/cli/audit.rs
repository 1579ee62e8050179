//! Warns of the paths, kernels and folders in a `racefree.toml` that match nothing. A misspelt one
//! leaves kernels to be checked with other options than the user thinks.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::discover::discover;
use crate::base::files;
use crate::driver::options::config::{Config, Selector};
use crate::driver::options::plan::names_kernel;
use crate::report::{FileReport, Rule, Warning};

/// What a run has seen of each file, by its canonical path.
#[derive(Default)]
pub(super) struct Audit(HashMap<PathBuf, Seen>);

struct Seen {
    kernels: Vec<String>,
    /// The file has no other kernel.
    is_whole: bool,
}

impl Audit {
    pub fn add(&mut self, report: &FileReport) {
        let kernels = report.entries.iter().filter_map(|entry| entry.kernel.clone()).collect();
        let seen = Seen { kernels, is_whole: report.names_every_kernel };
        self.0.insert(files::located(report.file.as_ref()), seen);
    }

    /// One report for each configuration that has a warning.
    pub fn reports(&self, configs: &[Arc<Config>]) -> Vec<FileReport> {
        let mut reports = Vec::new();
        for config in configs {
            let warnings = self.warnings(config);
            if !warnings.is_empty() {
                let file = config.path.display().to_string();
                reports.push(FileReport { file, warnings, ..FileReport::default() });
            }
        }
        reports
    }

    /// A run may take only some of the files, so the rest are looked for before anything is said.
    fn warnings(&self, config: &Config) -> Vec<Warning> {
        let on_disk = LazyCell::new(|| {
            let found = discover(std::slice::from_ref(&config.root)).into_iter();
            let kernel_files = found.filter(|file| file.error.is_none());
            Vec::from_iter(kernel_files.map(|file| files::located(&file.path)))
        });
        let mut warnings = Vec::new();
        for claim in &config.claims {
            let may_match = match &claim.selector {
                Selector::Folder(folder) => folder.is_dir(),
                Selector::Path(pattern) => {
                    let matches = |file: &PathBuf| config.matches(pattern, file);
                    self.0.keys().any(matches) || on_disk.iter().any(matches)
                }
                Selector::Kernel { pattern, paths } => {
                    let in_scope = |file: &&PathBuf| {
                        paths.as_ref().is_none_or(|paths| config.matches(paths, file))
                    };
                    let may_hold_it = |file: &PathBuf| match self.0.get(file) {
                        None => !config.excludes(file),
                        Some(Seen { kernels, is_whole }) => {
                            !is_whole || kernels.iter().any(|name| names_kernel(pattern, name))
                        }
                    };
                    self.0.keys().filter(in_scope).any(may_hold_it)
                        || on_disk.iter().filter(in_scope).any(may_hold_it)
                }
            };
            if !may_match {
                let message = claim.if_unmatched.clone();
                warnings.push(Warning { rule: Rule::UnusedSetting, message });
            }
        }
        warnings
    }
}
