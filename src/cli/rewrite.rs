//! `--fix`, `--write-conditions` and `--diff`: the only changes that racefree makes to its input.

use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rayon::ThreadPool;
use similar::TextDiff;

use super::args::{Batch, Edits};
use super::terminal::Terminal;
use crate::base::files;
use crate::driver::options::record::{self, Record, Records};
use crate::driver::{CONFIG_NAME, Driver, Project, Repaired, Source};
use crate::report::{Entry, Excuse, FileReport, Message, Status, count, printable};

pub(super) struct Rewriter<'a> {
    edits: Edits,
    terminal: &'a Terminal,
    /// The canonical folders in which a new configuration may be made, best first.
    folders: Vec<PathBuf>,
    /// The conditions for each configuration, by the canonical paths of their files.
    conditions: IndexMap<Target, Vec<(PathBuf, Vec<Record>)>>,
    changed_files: usize,
    is_quiet: bool,
    status: Status,
}

/// A configuration, which need not exist yet.
#[derive(PartialEq, Eq, Hash)]
struct Target {
    path: PathBuf,
    root: PathBuf,
}

impl<'a> Rewriter<'a> {
    pub fn new(args: &Batch, edits: Edits, terminal: &'a Terminal) -> Result<Self, Message> {
        let paths = &args.paths;
        if edits.are_wanted() && paths.iter().any(|path| path == Path::new("-")) {
            return Err(Message::new("standard input cannot be edited; name a file"));
        }
        let named = paths.iter().filter(|path| path.is_dir());
        let mut folders = Vec::from_iter(named.filter_map(|path| path.canonicalize().ok()));
        folders.sort();
        folders.splice(..0, std::env::current_dir());
        Ok(Rewriter {
            edits,
            terminal,
            folders,
            conditions: IndexMap::new(),
            changed_files: 0,
            is_quiet: args.quiet,
            status: Status::Success,
        })
    }

    /// Applies a file's fixes. Tells whether the file has changed.
    pub fn fix(
        &mut self,
        report: &FileReport,
        source: &Source,
        driver: &Driver,
        workers: &ThreadPool,
    ) -> io::Result<bool> {
        if !report.entries.iter().any(Entry::has_fix) {
            return Ok(false);
        }
        let Ok(old) = files::read(&source.path).map_err(|error| self.fail(&source.path, &error))
        else {
            return Ok(false);
        };
        let Repaired { bytes, insertions, .. } =
            driver.repair(workers, source, old.clone(), report.clone());
        let file = source.path.display();
        if insertions.is_empty() {
            self.say(&format!(
                "left {file} as it is: with its fix, another kernel or variant would get worse"
            ));
            return Ok(false);
        }
        let has_changed = self.replace(&source.path, Some(&old), &bytes)?;
        for insertion in insertions.iter().filter(|_| has_changed) {
            let line = 1 + bytes[..insertion.offset].iter().filter(|&&it| it == b'\n').count();
            self.say(&format!("fixed {file}:{line}: added `{}`", insertion.text.trim()));
        }
        Ok(has_changed)
    }

    /// Notes a file's conditions, and accepts the findings that they remove.
    pub fn note_conditions(&mut self, report: &mut FileReport, path: &Path, project: &mut Project) {
        if !self.edits.write_conditions {
            return;
        }
        let Records { tables, overloaded } = Records::of(report, |_| true);
        for (index, entry) in report.entries.iter_mut().enumerate() {
            if overloaded.contains(&index) {
                self.say(&format!(
                    "did not record the condition of {}: another kernel has its name, so state it \
                     with `__requires` in the source",
                    entry.name_and_file()
                ));
            } else if !self.edits.diff {
                for finding in entry.findings.iter_mut().filter(|it| it.condition.is_some()) {
                    finding.excuse.get_or_insert(Excuse::Recorded);
                }
            }
        }
        if !tables.is_empty() {
            let target = self.target(path, project);
            self.conditions.entry(target).or_default().push((files::located(path), tables));
        }
    }

    /// The configuration in force for a file, or else one that would be.
    fn target(&self, file: &Path, project: &mut Project) -> Target {
        let own = files::folder_of(file);
        if let Ok(Some(config)) = project.config(&own) {
            return Target { path: config.path.clone(), root: config.root.clone() };
        }
        let root = self.folders.iter().find(|folder| own.starts_with(folder)).unwrap_or(&own);
        Target { path: from_here(&root.join(CONFIG_NAME)).into(), root: root.clone() }
    }

    /// Writes the conditions. The status is `Broken` if some file could not be changed.
    pub fn finish(mut self) -> io::Result<Status> {
        for (Target { path, root }, records) in std::mem::take(&mut self.conditions) {
            let old = match files::read(&path) {
                Ok(bytes) => Some(bytes),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => {
                    self.fail(&path, &error);
                    continue;
                }
            };
            let bytes = old.as_deref().unwrap_or_default();
            match record::addition(&String::from_utf8_lossy(bytes), &root, &records) {
                Err(reason) => self.fail(&path, &reason),
                Ok(text) => {
                    if self.replace(&path, old.as_deref(), &[bytes, text.as_bytes()].concat())? {
                        let number = records.iter().map(|(_, tables)| tables.len()).sum();
                        self.say(&format!(
                            "recorded {} in {}; review the file, then run again",
                            count(number, "condition"),
                            path.display()
                        ));
                    }
                }
            }
        }
        if self.edits.diff {
            self.say(&format!("would change {}", count(self.changed_files, "file")));
        }
        Ok(self.status)
    }

    /// Changes a file, or with `--diff` shows the change. Tells whether the file is now new.
    fn replace(&mut self, path: &Path, old: Option<&[u8]>, new: &[u8]) -> io::Result<bool> {
        self.changed_files += 1;
        if self.edits.diff {
            // `patch` takes a name to end at its first blank, unless a tab follows it.
            let name = from_here(path);
            let name = if name.contains(' ') { name + "\t" } else { name };
            let before = if old.is_some() { format!("a/{name}") } else { "/dev/null".to_owned() };
            let diff = TextDiff::from_lines(old.unwrap_or_default(), new);
            let mut unified = diff.unified_diff();
            unified.header(&before, &format!("b/{name}"));
            return self.terminal.print(|out| unified.to_writer(out)).map(|()| false);
        }
        Ok(files::replace(path, old, new).map_err(|error| self.fail(path, &error)).is_ok())
    }

    fn fail(&mut self, path: &Path, reason: &dyn std::fmt::Display) {
        self.terminal.error(&Message::new(format!("cannot change {}: {reason}", path.display())));
        self.status = Status::Broken;
    }

    fn say(&self, text: &str) {
        if !self.is_quiet {
            self.terminal.eprint(|out| writeln!(out, "{}", printable(text)));
        }
    }
}

/// The way to a file from the working folder.
fn from_here(file: &Path) -> String {
    files::relative_to(&std::env::current_dir().unwrap_or_default(), file)
}
