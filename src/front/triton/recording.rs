//! What the Python package in `python/racefree` records of a program's launches.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

#[derive(Debug, Default)]
pub(crate) struct Recording {
    /// In the order in which they were first made.
    pub(super) launches: Vec<(Arc<Code>, Arc<Launch>)>,
    pub stops: Vec<Stop>,
    /// The recorder saw the program end.
    pub has_ended: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    Code(Code),
    Launch(Launch),
    Stop(Stop),
    End {},
}

/// A kernel that is compiled for one set of constants.
#[derive(Debug, Deserialize)]
pub(super) struct Code {
    pub id: String,
    pub name: String,
    /// Of its `def`.
    pub place: Place,
    /// The folder of Triton's own functions.
    pub library: PathBuf,
    /// Triton's major and minor version.
    pub version: [u32; 2],
    pub constants: Vec<Constant>,
    /// Triton has rewritten its tensor descriptors as pointers.
    pub has_descriptors: bool,
    pub ttir: String,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Place {
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Debug, Deserialize)]
pub(super) struct Constant {
    pub name: String,
    pub value: i128,
    /// It is a `tl.constexpr`. Triton also makes a constant of any argument that is 1.
    pub is_declared: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Launch {
    /// The hash of all the rest.
    pub id: String,
    code: String,
    pub grid: [i64; 3],
    /// How many threads run one program, and in how many thread blocks.
    pub threads: u64,
    pub blocks: u64,
    /// The host had read values that were never computed, and may have acted on them.
    pub follows_garbage: bool,
    /// One for each parameter of the IR.
    pub arguments: Vec<Argument>,
    pub storages: Vec<Storage>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Argument {
    pub name: String,
    pub integer: Option<i128>,
    pub pointer: Option<Pointer>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Pointer {
    pub storage: usize,
    /// In bytes.
    pub offset: u64,
}

/// The memory that all views of a tensor share. No two overlap.
#[derive(Debug, Deserialize)]
pub(super) struct Storage {
    pub bytes: u64,
    /// Only small tensors of integers have them, and only if no kernel should have written them.
    pub contents: Option<Vec<u8>>,
}

/// Why a program did not get to its end.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Stop {
    pub cause: Cause,
    pub message: String,
    pub place: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cause {
    /// A package is missing.
    Environment,
    Raised,
}

impl Recording {
    /// The folder has a file for each process.
    pub fn read(folder: &Path) -> Result<Recording, String> {
        let failed = |error: String| format!("cannot read the recorded launches: {error}");
        let (mut recording, mut codes) = (Recording::default(), IndexMap::new());
        let mut seen = IndexSet::new();
        for path in Recording::files(folder).map_err(|error| failed(error.to_string()))? {
            let text = fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
            // A process that was killed may have left half a line.
            for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
                match serde_json::from_str(line).map_err(|error| failed(error.to_string()))? {
                    Record::Code(code) => drop(codes.insert(code.id.clone(), Arc::new(code))),
                    Record::Launch(launch) => {
                        let code = codes.get(&launch.code).cloned();
                        let code = code.ok_or_else(|| failed("a launch has no code".into()))?;
                        if seen.insert(launch.id.clone()) {
                            recording.launches.push((code, Arc::new(launch)));
                        }
                    }
                    Record::Stop(stop) => recording.stops.push(stop),
                    Record::End {} => recording.has_ended = true,
                }
            }
        }
        Ok(recording)
    }

    pub fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<std::io::Result<Vec<PathBuf>>>()?;
        paths.retain(|path| path.extension().is_some_and(|it| it == "jsonl"));
        paths.sort();
        Ok(paths)
    }

    pub fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }
}

impl Launch {
    /// As `grid (4, 2, 1), n = 100, BLOCK = 64`.
    pub fn describe(&self, code: &Code) -> String {
        let [x, y, z] = self.grid;
        let scalars = self.arguments.iter().filter_map(|it| Some((&it.name, it.integer?)));
        let values = scalars.chain(code.constants.iter().map(|it| (&it.name, it.value)));
        let values: IndexSet<_> =
            values.map(|(name, value)| format!(", {name} = {value}")).collect();
        format!("grid ({x}, {y}, {z}){}", String::from_iter(values))
    }
}
