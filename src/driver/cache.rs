//! Results kept between runs, in the user's cache folder.
//!
//! There is one slot for each path and set of options. It is used only if the text, the tools and
//! every file that was or could have been included are as they were. Otherwise the file is read
//! again, and the slot still gives the results of the kernels whose fingerprints are as they were.
//!
//! Paths count from the [`Root`] of their tree, so all clones of a tree share its slots. What a file
//! could include is listed anew in the clone that asks, and each file on that list must be there
//! with the same bytes and the same real path. So a header outside the tree, or behind a link, is never
//! taken for the one that another clone saw.
//!
//! A slot starts with the hash of its contents and is replaced in one step, so a damaged one is only
//! a miss. A cache that cannot be written is no error.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::check::Results;
use super::root::Root;
use super::{Opened, Source, UNPOISONED};
use crate::base::files;
use crate::base::settings::Input;
use crate::base::source::{SourceFile, SourceMap};
use crate::front;
use crate::report::{FileReport, KnownRaces};

#[derive(Clone, Debug)]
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
    pub root: Root,
    /// Those that the slot had.
    pub old: Results,
    /// Those of this run, which replace them.
    pub new: Mutex<Results>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    versions: String,
    /// It would not be the same code in another clone.
    is_tied_to_root: bool,
    kernels: Results,
    whole: Option<Whole>,
}

/// The report on a whole file, and what it rests on.
#[derive(Serialize, Deserialize)]
struct Whole {
    stamp: String,
    runs: Vec<Run>,
    dependencies: Dependencies,
    report: FileReport,
}

/// What one run of the front end was given, and the files that it read besides the first.
#[derive(Serialize, Deserialize)]
struct Run {
    input: Input,
    read: Vec<PathBuf>,
}

/// The files that exist, of all that could have been read.
type Dependencies = BTreeMap<PathBuf, Dependency>;

#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Dependency {
    real_path: PathBuf,
    hash: String,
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
        let root = Root::of(&file.path);
        // Reports name headers from the working folder only if the file is named from there.
        let here = std::env::current_dir().ok().filter(|_| file.path.is_relative());
        let real = files::located(&file.path);
        let name = format!("{:?}", (here, &file.path, real, source.named, &opened.plan));
        let name = root.portable(&name);
        let tools =
            opened.front_end.tool_identity(&Input { clang: clang.clone(), ..Input::default() });
        let stamp = format!("{:?}", (&name, &self.versions, tools, known_races, hash(&file.text)));
        Slot {
            path: self.folder.join(&hash(&name)[..32]),
            stamp: hash(root.portable(&stamp)),
            versions: self.versions.clone(),
            opened_at: SystemTime::now(),
            kernels: Arc::new(KernelCache { root, ..KernelCache::default() }),
        }
    }
}

impl Slot {
    /// The whole report, if that still holds. If not, the slot takes in the kernels' results.
    pub fn read(&mut self, file: &SourceFile) -> Option<FileReport> {
        let text = fs::read_to_string(&self.path).ok()?;
        let (_, rest) = text.split_once('\n').filter(|(checksum, rest)| *checksum == hash(rest))?;
        let (then, json) = rest.split_once('\n')?;
        let (then, root): (Root, _) = (serde_json::from_str(then).ok()?, self.kernels.root.clone());
        let Contents { versions, is_tied_to_root, kernels, whole } =
            serde_json::from_str(&then.moved_to(&root, json)?).ok()?;
        let whole = whole.filter(|it| it.stamp == self.stamp && (then == root || !is_tied_to_root));
        if versions == self.versions {
            self.kernels = Arc::new(KernelCache { root, old: kernels, new: Mutex::default() });
        }
        let Whole { runs, dependencies: before, report, .. } = whole?;
        let mut now = Dependencies::new();
        for Run { input, read } in &runs {
            let mut sources = SourceMap::default();
            sources.add(&file.path, file.text.as_bytes());
            for path in read {
                sources.add(path, &bytes(path).unwrap_or_default());
            }
            add_dependencies(&mut now, &sources, input)?;
        }
        (now == before).then_some(report)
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
        let root = &self.kernels.root;
        let is_tied_to_root = runs.iter().any(|(sources, input)| {
            let texts = sources.files().iter().map(|file| &file.text);
            texts.chain(&input.defines).chain(&input.requires).any(|text| root.matters_to(text))
        });
        let contents =
            Contents { versions: self.versions.clone(), is_tied_to_root, kernels, whole };
        let (root, json) =
            (serde_json::to_string(root).ok()?, serde_json::to_string(&contents).ok()?);
        let rest = format!("{root}\n{json}");
        fs::create_dir_all(self.path.parent()?).ok()?;
        files::write_atomically(&self.path, format!("{}\n{rest}", hash(&rest)).as_bytes()).ok()
    }

    /// `None` if a file changed while the work went on, or if the files that the report depends on
    /// cannot be listed.
    fn whole(&self, report: &FileReport, runs: &[(&SourceMap, &Input)]) -> Option<Whole> {
        let (mut dependencies, mut kept) = (Dependencies::new(), Vec::new());
        for &(sources, input) in runs {
            add_dependencies(&mut dependencies, sources, input)?;
            let read = &sources.files()[1..];
            for file in read {
                let now = bytes(&file.path).unwrap_or_default();
                if file.text != String::from_utf8_lossy(&now).trim_start_matches('\u{feff}') {
                    return None;
                }
            }
            let read = read.iter().map(|file| file.path.clone()).collect();
            kept.push(Run { input: input.clone(), read });
        }
        for path in dependencies.keys() {
            let modified = fs::metadata(path).ok()?.modified().ok()?;
            if (self.opened_at..=SystemTime::now()).contains(&modified) {
                return None;
            }
        }
        Some(Whole { stamp: self.stamp.clone(), runs: kept, dependencies, report: report.clone() })
    }
}

/// `None` if they cannot be listed.
fn add_dependencies(all: &mut Dependencies, sources: &SourceMap, input: &Input) -> Option<()> {
    for path in possible_inputs(sources, input)? {
        if !all.contains_key(&path)
            && let Some(bytes) = bytes(&path)
        {
            let dependency = Dependency { real_path: path.canonicalize().ok()?, hash: hash(bytes) };
            all.insert(path, dependency);
        }
    }
    Some(())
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
