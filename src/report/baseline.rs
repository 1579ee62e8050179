//! The findings that a project has accepted for now, so that only new ones fail its runs.
//!
//! A finding is known by its file, its kernel, its kind and the text of its lines, never by their
//! numbers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::report::{Entry, Excuse, FileReport, Finding, Location, Message, model};
use crate::verdict::Kind;

const VERSION: u32 = 1;

#[derive(Debug)]
pub(crate) struct Baseline {
    path: PathBuf,
    /// Where the records' paths start.
    folder: PathBuf,
    by_file: HashMap<String, Vec<Record>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Record {
    file: String,
    kernel: Option<String>,
    kind: Kind,
    code: Vec<String>,
    confirmed: bool,
}

/// How nearly a finding is the one that was recorded.
#[derive(Clone, Copy)]
enum Fit {
    Exact,
    NoLongerConfirmed,
    /// It is unconfirmed, and on the same lines.
    OtherKind,
}

#[derive(Deserialize)]
struct Document<Findings> {
    version: u32,
    findings: Findings,
}

/// The races of one file that a baseline may excuse.
#[derive(Clone, Debug, Default)]
pub(crate) enum KnownRaces {
    #[default]
    None,
    /// The code of each of its findings that has two places.
    Recorded(Vec<Vec<String>>),
    /// The baseline is being written, and will take in whatever is found.
    All,
}

impl KnownRaces {
    /// Whether a race between these places may be excused.
    pub fn contains(&self, places: &[Location]) -> bool {
        match self {
            KnownRaces::None => false,
            KnownRaces::Recorded(races) => races.contains(&model::code(places)),
            KnownRaces::All => true,
        }
    }
}

impl Baseline {
    pub fn known_races(&self, file: &Path) -> KnownRaces {
        let records = self.by_file.get(&files::relative_to(&self.folder, file));
        let code = records.into_iter().flatten().map(|record| &record.code);
        let races: Vec<_> = code.filter(|code| code.len() == 2).cloned().collect();
        if races.is_empty() { KnownRaces::None } else { KnownRaces::Recorded(races) }
    }

    pub fn empty(path: &Path) -> Baseline {
        Baseline { path: path.to_owned(), folder: files::folder_of(path), by_file: HashMap::new() }
    }

    pub fn read(path: &Path) -> Result<Baseline, Message> {
        let failed = |reason: String| Message {
            help: Some("write one with --write-baseline".into()),
            ..Message::new(format!("cannot read the baseline {}: {reason}", path.display()))
        };
        let text = std::fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
        let text = text.trim_start_matches('\u{feff}');
        let head: Document<Option<serde::de::IgnoredAny>> =
            serde_json::from_str(text).map_err(|error| failed(error.to_string()))?;
        if head.version != VERSION {
            return Err(failed(format!(
                "it has version {}, and this racefree reads {VERSION}",
                head.version
            )));
        }
        let document: Document<Vec<Record>> =
            serde_json::from_str(text).map_err(|error| failed(error.to_string()))?;
        let mut baseline = Baseline::empty(path);
        for record in document.findings {
            baseline.by_file.entry(record.file.clone()).or_default().push(record);
        }
        Ok(baseline)
    }

    /// Excuses one finding for each record, the best fits first. A record of a possible fault does
    /// not excuse a confirmed one.
    pub fn excuse(&self, report: &mut FileReport) {
        let file = files::relative_to(&self.folder, Path::new(&report.file));
        let Some(records) = self.by_file.get(&file) else { return };
        let mut left = records.clone();
        for fit in [Fit::Exact, Fit::NoLongerConfirmed, Fit::OtherKind] {
            for entry in &mut report.entries {
                let kernel = entry.title();
                for finding in entry.findings.iter_mut().filter(|it| it.excuse.is_none()) {
                    let found = Record::new(&file, &kernel, finding);
                    if let Some(index) = left.iter().position(|record| record.fits(&found, fit)) {
                        left.swap_remove(index);
                        finding.excuse = Some(Excuse::Baseline);
                    }
                }
            }
        }
        // A slower machine must not fail a kernel that had no proof to lose. An entry with no name
        // stands for all the kernels of its file.
        for entry in &mut report.entries {
            let title = entry.title();
            if records.iter().any(|record| entry.kernel.is_none() || record.kernel == title) {
                for finding in entry.findings.iter_mut().filter(|it| it.kind == Kind::Timeout) {
                    finding.excuse.get_or_insert(Excuse::Baseline);
                }
            }
        }
    }

    /// Takes in a file's open findings, which are then excused.
    pub fn add(&mut self, report: &mut FileReport) {
        let file = files::relative_to(&self.folder, Path::new(&report.file));
        let records = |entry: &Entry| -> Vec<Record> {
            entry
                .open_findings()
                .map(|finding| Record::new(&file, &entry.title(), finding))
                .collect()
        };
        self.by_file.insert(file.clone(), report.entries.iter().flat_map(records).collect());
        self.excuse(report);
    }

    /// Writes one record to a line, in a fixed order.
    pub fn write(&self) -> Result<(), Message> {
        let mut records: Vec<&Record> = self.by_file.values().flatten().collect();
        records.sort();
        let line = |record| {
            format!("\n{}", serde_json::to_string(record).expect("a record is plain data"))
        };
        let lines: Vec<_> = records.iter().map(line).collect();
        let text = format!("{{\"version\":{VERSION},\"findings\":[{}\n]}}\n", lines.join(","));
        files::write_atomically(&self.path, text.as_bytes()).map_err(|error| {
            Message::new(format!("cannot write {}: {}", self.path.display(), error.kind()))
        })
    }
}

impl Record {
    fn fits(&self, found: &Record, fit: Fit) -> bool {
        // A divergence has two places if it was replayed, and only one of them otherwise.
        let is_half = self.kind == Kind::BarrierDivergence
            && matches!(&found.code[..], [line] if self.code.contains(line));
        let on_its_lines = self.kernel == found.kernel && (self.code == found.code || is_half);
        match fit {
            Fit::Exact => self == found,
            Fit::NoLongerConfirmed => on_its_lines && !found.confirmed && self.kind == found.kind,
            Fit::OtherKind => on_its_lines && !found.confirmed && found.kind != Kind::Input,
        }
    }

    fn new(file: &str, kernel: &Option<String>, finding: &Finding) -> Record {
        let Finding { kind, confirmed, .. } = *finding;
        Record {
            file: file.to_owned(),
            kernel: kernel.clone(),
            kind,
            code: finding.code(),
            confirmed,
        }
    }
}
