//! Results kept between runs, in the user's cache folder.
//!
//! There is one slot for each path and set of options. It is used only if the text, the tools and
//! every file that was or could have been included are as they were. Otherwise the file is read
//! again, and the slot still gives the results of the kernels whose fingerprints are as they were.
//!
//! A slot starts with the hash of its contents and is replaced in one step, so a damaged one is only
//! a miss. A cache that cannot be written is no error.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::check::Results;
use super::{Opened, Source, UNPOISONED};
use crate::base::files;
use crate::base::settings::Input;
use crate::base::source::SourceMap;
use crate::front;
use crate::report::{FileReport, KnownRaces};

#[derive(Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    /// Of racefree's source and of Z3.
    versions: String,
}

/// The place for one file's results.
pub(super) struct Slot {
    path: PathBuf,
    /// The hash of the tools, the options and the text.
    stamp: String,
    versions: String,
    opened_at: SystemTime,
    kernels: Arc<KernelCache>,
}

/// The results of one file's kernels.
#[derive(Default)]
pub(super) struct KernelCache {
    /// Those that the slot had.
    pub old: Results,
    /// Those of this run, which replace them.
    pub new: Mutex<Results>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    versions: String,
    kernels: Results,
    whole: Option<Whole>,
}

/// The report on a whole file, and what it rests on.
#[derive(Serialize, Deserialize)]
struct Whole {
    stamp: String,
    /// Each with the hash of its bytes, or `None` where there was no such file.
    dependencies: Vec<(PathBuf, Option<String>)>,
    report: FileReport,
}

impl Cache {
    /// `None` if the user has no cache folder.
    pub fn new() -> Option<Cache> {
        let chosen = std::env::var_os("RACEFREE_CACHE_DIR")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("racefree")))?;
        let versions =
            format!("{} {}", env!("RACEFREE_SOURCE_HASH"), crate::solver::smt::version());
        Some(Cache { folder, versions })
    }

    /// Races that the baseline accepts change what is looked for, so they are part of the stamp.
    pub(super) fn slot(
        &self,
        source: &Source,
        opened: &Opened,
        known_races: &KnownRaces,
        clang: &Option<PathBuf>,
    ) -> Slot {
        let file = opened.sources.file(opened.file);
        let name =
            format!("{:?}", (std::env::current_dir().ok(), &file.path, source.named, &opened.plan));
        let tools =
            opened.front_end.tool_identity(&Input { clang: clang.clone(), ..Input::default() });
        let stamp =
            hash(format!("{:?}", (&name, &self.versions, tools, known_races, hash(&file.text))));
        Slot {
            path: self.folder.join(&hash(name)[..32]),
            stamp,
            versions: self.versions.clone(),
            opened_at: SystemTime::now(),
            kernels: Arc::default(),
        }
    }
}

impl Slot {
    /// The whole report, if that still holds. If not, the slot takes in the kernels' results.
    pub fn read(&mut self) -> Option<FileReport> {
        let text = fs::read_to_string(&self.path).ok()?;
        let (_, json) = text.split_once('\n').filter(|(checksum, json)| *checksum == hash(json))?;
        let Contents { versions, kernels, whole } = serde_json::from_str(json).ok()?;
        if versions == self.versions {
            self.kernels = Arc::new(KernelCache { old: kernels, new: Mutex::default() });
        }
        let unchanged = |(path, then): &(PathBuf, Option<String>)| bytes(path).map(hash) == *then;
        let holds = |it: &Whole| it.stamp == self.stamp && it.dependencies.iter().all(unchanged);
        Some(whole.filter(holds)?.report)
    }

    pub fn kernels(&self) -> Arc<KernelCache> {
        self.kernels.clone()
    }

    /// Keeps the kernels' results, and the report if there is one, given each run of the front end.
    pub fn write(&self, report: Option<&FileReport>, runs: &[(&SourceMap, &Input)]) -> Option<()> {
        let whole = report.and_then(|report| self.whole(report, runs));
        let mut kernels = std::mem::take(&mut *self.kernels.new.lock().expect(UNPOISONED));
        if kernels.is_empty() {
            whole.as_ref()?;
            // A file that is broken for a moment does not lose them.
            kernels.clone_from(&self.kernels.old);
        }
        let contents = Contents { versions: self.versions.clone(), kernels, whole };
        let json = serde_json::to_string(&contents).ok()?;
        fs::create_dir_all(self.path.parent()?).ok()?;
        files::write_atomically(&self.path, format!("{}\n{json}", hash(&json)).as_bytes()).ok()
    }

    /// `None` if a file changed while the work went on, or if the files that the report depends on
    /// cannot be listed.
    fn whole(&self, report: &FileReport, runs: &[(&SourceMap, &Input)]) -> Option<Whole> {
        let (mut paths, mut dependencies) = (BTreeSet::new(), Vec::new());
        for (sources, input) in runs {
            paths.extend(possible_inputs(sources, input)?);
        }
        for path in paths {
            let now = bytes(&path);
            if let Some(now) = &now {
                let text = String::from_utf8_lossy(now);
                let mut read =
                    runs.iter().filter_map(|(sources, _)| Some(sources.file(sources.find(&path)?)));
                let modified = fs::metadata(&path).ok()?.modified().ok()?;
                let touched = (self.opened_at..=SystemTime::now()).contains(&modified);
                if touched || read.any(|file| file.text != text.trim_start_matches('\u{feff}')) {
                    return None;
                }
            }
            dependencies.push((path, now.map(hash)));
        }
        Some(Whole { stamp: self.stamp.clone(), dependencies, report: report.clone() })
    }
}

/// The files that a front end read besides the first, and those whose appearance would change what
/// it reads.
fn possible_inputs(sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
    let read = sources.files();
    let mut paths: Vec<PathBuf> = read[1..].iter().map(|file| file.path.clone()).collect();
    paths.extend(input.boogie_files.iter().chain(&input.preludes).cloned());
    if let Some(front_end) = front::for_file(&read[0], input.language.as_deref()) {
        paths.extend(front_end.possible_inputs(sources, input)?);
    }
    Some(paths)
}

fn bytes(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| files::read(path).ok())?
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex().to_string()
}
