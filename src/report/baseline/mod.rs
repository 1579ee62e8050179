//! The findings that a project has accepted for now, so that only new ones fail its runs.
//!
//! A finding is known by its file, its kernel, its kind and the [`statements`] on its lines, never by
//! their numbers or their layout. A file that has been renamed keeps its records: see [`moves`].

mod moves;
mod record;
mod statements;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;

use crate::base::files;
use crate::report::{Entry, Excuse, FileReport, Finding, Location, Message, Rule, Warning};
use crate::verdict::Kind;
use moves::ByFile;
use record::{Claim, Fit, Record, Room};
pub(crate) use statements::{Statement, Statements};

/// Version 1 had the text of lines where this has statements, and is still read.
const VERSION: u32 = 2;

#[derive(Debug)]
pub(crate) struct Baseline {
    path: PathBuf,
    /// Where the records' paths start.
    folder: PathBuf,
    by_file: ByFile,
    /// The old path of each file that has moved, by its new one.
    moves: OnceLock<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Document<Findings> {
    version: u32,
    findings: Findings,
}

/// The records of one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Known(Vec<Record>);

/// The records that excused nothing.
pub(crate) struct Unused<'a>(Vec<&'a Record>);

/// The races of one file that a baseline may excuse.
#[derive(Clone, Debug, Default)]
pub(crate) enum KnownRaces {
    #[default]
    None,
    /// Its records that have two places.
    Recorded(Vec<Record>),
    /// The baseline is being written, and will take in whatever is found.
    All,
}

impl KnownRaces {
    /// Whether a race between these places may be excused. They need their statements.
    pub fn contains(&self, places: &[Location]) -> bool {
        match self {
            KnownRaces::None => false,
            KnownRaces::Recorded(races) => races.iter().any(|race| race.is_at(places)),
            KnownRaces::All => true,
        }
    }
}

impl Baseline {
    pub fn empty(path: &Path) -> Baseline {
        let (folder, moves) = (files::folder_of(path), OnceLock::new());
        Baseline { path: path.to_owned(), folder, by_file: ByFile::new(), moves }
    }

    pub fn read(path: &Path) -> Result<Baseline, Message> {
        let failed = |reason: String| Message {
            help: Some(format!("write one with `--write-baseline {}`", path.display())),
            ..Message::new(format!("cannot read the baseline {}: {reason}", path.display()))
        };
        let bytes = files::read(path).map_err(|error| failed(error.to_string()))?;
        if let Some(reason) = files::refusal(&bytes) {
            return Err(failed(reason));
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        let head: Document<Option<serde::de::IgnoredAny>> =
            serde_json::from_str(text).map_err(|error| failed(error.to_string()))?;
        if !(1..=VERSION).contains(&head.version) {
            return Err(failed(format!(
                "it has version {}, and this racefree reads versions up to {VERSION}",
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

    /// A file's records, which may be under the path that it had before.
    pub fn known(&self, file: &Path) -> Known {
        let file = files::relative_to(&self.folder, file);
        let before = || {
            let may_have_moved = moves::may_be_successor(&self.folder, &self.by_file, &file);
            self.by_file.get(may_have_moved.then(|| self.moves().get(&file))??)
        };
        Known(self.by_file.get(&file).or_else(before).cloned().unwrap_or_default())
    }

    fn moves(&self) -> &BTreeMap<String, String> {
        self.moves.get_or_init(|| moves::find(&self.folder, &self.by_file))
    }

    /// Warnings of the records that a whole file's report has no use for, one for each kernel.
    pub fn stale(&self, Unused(records): Unused, report: &FileReport) -> Vec<Warning> {
        let mut by_kernel: BTreeMap<_, Vec<&Record>> = BTreeMap::new();
        records.into_iter().for_each(|it| by_kernel.entry(&it.kernel).or_default().push(it));
        let mut warnings = Vec::new();
        for (kernel, mut records) in by_kernel {
            let is_it = |entry: &&Entry| entry.title_for_any_architecture() == *kernel;
            let entries: Vec<&Entry> = report.entries.iter().filter(is_it).collect();
            let stops_early =
                |it: &Finding| matches!(it.kind, Kind::Input | Kind::Timeout | Kind::Unsupported);
            // A slower machine may still need the record of a time-out.
            records.retain(|record| record.kind != Kind::Timeout || entries.is_empty());
            // A finding that has become confirmed is reported already, and is not gone.
            let open = || entries.iter().flat_map(|entry| entry.open_findings());
            records.retain(|record| !open().any(|finding| record.is_at(&finding.spans)));
            if records.is_empty() || entries.iter().flat_map(|it| &it.findings).any(stops_early) {
                continue;
            }
            let subject = kernel.as_ref().map(|name| format!("`{name}` in ")).unwrap_or_default();
            let mut kinds: Vec<&str> = records.iter().map(|record| record.kind.name()).collect();
            kinds.sort();
            kinds.dedup();
            let what = format!("no longer found in {}{}", subject, report.file);
            let mut warning = self.warning(records.len(), &format!("{} {what}", kinds.join(", ")));
            warning.message.location =
                entries.first().and_then(|entry| entry.location.clone()).map(Box::new);
            warnings.push(warning);
        }
        warnings
    }

    /// A report with a warning for each file that is gone and has no successor, if it `is_asked_for`.
    pub fn stale_files(&self, is_asked_for: &dyn Fn(&Path) -> bool) -> Option<FileReport> {
        let mut warnings = Vec::new();
        for file in moves::gone(&self.folder, &self.by_file) {
            if is_asked_for(&self.folder.join(file)) && !self.moves().values().any(|it| it == file)
            {
                warnings.push(self.warning(self.by_file[file].len(), &format!("{file} is gone")));
            }
        }
        let file = self.path.display().to_string();
        (!warnings.is_empty()).then(|| FileReport { file, warnings, ..FileReport::default() })
    }

    fn warning(&self, number: usize, reason: &str) -> Warning {
        let (path, entries) = (self.path.display(), if number == 1 { "entry" } else { "entries" });
        let message = Message {
            help: Some(format!("check all the files again with `--write-baseline {path}`")),
            ..Message::new(format!("{number} stale {entries} in {path}: {reason}"))
        };
        Warning { rule: Rule::StaleBaseline, message }
    }

    /// Takes in a file's open findings, which are then excused.
    pub fn add(&mut self, report: &mut FileReport) {
        let file = files::relative_to(&self.folder, Path::new(&report.file));
        let (mut records, mut claims) = (Vec::<Record>::new(), Vec::<Vec<Claim>>::new());
        for entry in &report.entries {
            for finding in entry.open_findings() {
                let record = Record::new(&file, entry, finding);
                let claim = record.claim(entry, &finding.spans);
                let is_repeat = |at: &usize| {
                    records[*at] == record && claim.room(&claims[*at]) == Some(Room::SameStatements)
                };
                match (0..records.len()).find(is_repeat) {
                    Some(at) => claims[at].push(claim),
                    None => {
                        records.push(record);
                        claims.push(vec![claim]);
                    }
                }
            }
        }
        for finding in report.entries.iter_mut().flat_map(|entry| &mut entry.findings) {
            finding.excuse.get_or_insert(Excuse::Baseline);
        }
        self.by_file.insert(file, records);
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

impl Known {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn races(&self) -> KnownRaces {
        let pairs = self.0.iter().filter(|record| record.code.len() == 2);
        let races: Vec<Record> = pairs.cloned().collect();
        if races.is_empty() { KnownRaces::None } else { KnownRaces::Recorded(races) }
    }

    /// Excuses the findings that have records, the best fits first. A record of a possible fault
    /// does not excuse a confirmed one.
    pub fn excuse(&self, report: &mut FileReport) -> Unused<'_> {
        let mut claims: Vec<Vec<Claim>> = self.0.iter().map(|_| Vec::new()).collect();
        let fits = [Fit::Exact, Fit::Reformatted, Fit::NoLongerConfirmed, Fit::OtherKind];
        for fit in fits.into_iter().filter(|_| !self.0.is_empty()) {
            for entry in &mut report.entries {
                for index in 0..entry.findings.len() {
                    let finding = &entry.findings[index];
                    if finding.excuse.is_none() && self.claim(entry, finding, fit, &mut claims) {
                        entry.findings[index].excuse = Some(Excuse::Baseline);
                    }
                }
            }
        }
        // A slower machine must not fail a kernel that had no proof to lose. An entry with no name
        // stands for all the kernels of its file.
        for entry in &mut report.entries {
            let title = entry.title_for_any_architecture();
            if self.0.iter().any(|record| entry.kernel.is_none() || record.kernel == title) {
                for finding in entry.findings.iter_mut().filter(|it| it.kind == Kind::Timeout) {
                    finding.excuse.get_or_insert(Excuse::Baseline);
                }
            }
        }
        let unused = self.0.iter().zip(claims).filter(|(_, claims)| claims.is_empty());
        Unused(unused.map(|(record, _)| record).collect())
    }

    /// Whether a record fits the finding and has room for it. If so, it gets the claim.
    fn claim(&self, entry: &Entry, finding: &Finding, fit: Fit, claims: &mut [Vec<Claim>]) -> bool {
        let (found, places) = (Record::new("", entry, finding), &finding.spans);
        let fitting = self.0.iter().enumerate().filter(|(_, it)| it.fits(&found, places, fit));
        let offers = fitting.filter_map(|(index, record)| {
            let claim = record.claim(entry, places);
            Some((claim.room(&claims[index])?, index, claim))
        });
        match offers.min_by_key(|&(room, ..)| room) {
            Some((_, index, claim)) if places.iter().all(|at| self.knows_line(&found, at)) => {
                claims[index].push(claim);
                true
            }
            _ => false,
        }
    }

    /// The finding stands for every fault on its lines, so a statement that is new there could hide
    /// behind it.
    fn knows_line(&self, found: &Record, at: &Location) -> bool {
        let own = || self.0.iter().filter(|record| record.kernel == found.kernel);
        let mut neighbours = at.statement.iter().flat_map(|statement| &statement.neighbours);
        neighbours.all(|it| statements::is_frame(it) || own().any(|record| record.knows(it, at)))
    }
}
