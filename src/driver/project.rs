//! Finds the configuration, the compile command and the baseline that belong to a file.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Source;
use crate::base::files;
use crate::base::source::SourceMap;
use crate::driver::options::compile_db::Database;
use crate::driver::options::config::Config;
use crate::driver::options::plan::Section;
use crate::front;
use crate::report::{Baseline, FailOn, FileReport, Message};

pub(crate) const CONFIG_NAME: &str = "racefree.toml";

/// The texts of configurations that stand in for what is on disk, by canonical path.
pub(crate) type Unsaved = HashMap<PathBuf, String>;

type Lookup = Result<Option<Arc<Config>>, Message>;

/// Reads each configuration, database and baseline once. Make a new one to see changes on disk.
#[derive(Debug, Default)]
pub(crate) struct Project {
    /// Replaces the search.
    chosen: Option<Arc<Config>>,
    /// Replaces each configuration's `compile-commands`.
    build: Option<PathBuf>,
    gate: Gate,
    unsaved: Unsaved,
    /// By canonical folder.
    nearest: HashMap<PathBuf, Lookup>,
    databases: HashMap<PathBuf, Result<Database, String>>,
    /// By canonical path.
    baselines: BTreeMap<PathBuf, Result<Arc<Baseline>, Message>>,
}

/// What the command line says about the findings that fail a run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gate {
    pub baseline: BaselineChoice,
    pub fail_on: Option<FailOn>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum BaselineChoice {
    #[default]
    None,
    /// For each file, the one that its configuration names.
    Configured,
    File(PathBuf),
}

/// The settings of one file that are no options of its kernels.
pub(crate) struct Surroundings {
    pub config: Option<Arc<Config>>,
    pub baseline: Option<PathBuf>,
    pub compile_commands: Option<PathBuf>,
    pub fail_on: FailOn,
}

/// How a file came to be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Discovery {
    ByName,
    InFolder,
}

impl Project {
    pub fn new(config: Option<&Path>, build: Option<&Path>) -> Result<Project, Message> {
        Project::in_editor(config, build, Unsaved::new())
    }

    pub fn in_editor(
        config: Option<&Path>,
        build: Option<&Path>,
        unsaved: Unsaved,
    ) -> Result<Project, Message> {
        let chosen = config.map(|path| read(path, &unsaved)).transpose()?;
        let mut project =
            Project { chosen, build: build.map(Path::to_owned), unsaved, ..Self::default() };
        if let Some(build) = build {
            project.database(build).map_err(Message::new)?;
        }
        Ok(project)
    }

    /// Without this, no file has a baseline.
    pub fn with_gate(mut self, gate: &Gate) -> Result<Project, Message> {
        if let BaselineChoice::File(path) = &gate.baseline {
            self.baseline(path)?;
        }
        Ok(Project { gate: gate.clone(), ..self })
    }

    /// The file with its options, or `None` if it was not named and the configuration excludes it.
    pub fn source(&mut self, path: &Path, discovery: Discovery) -> Result<Option<Source>, Message> {
        let (named, file) = (discovery == Discovery::ByName, files::located(path));
        let Surroundings { config, baseline, compile_commands, fail_on } =
            self.surroundings(path, &self.gate.clone())?;
        if !named && config.as_ref().is_some_and(|config| config.excludes(&file)) {
            return Ok(None);
        }
        let mut sections = Vec::new();
        let is_compiled = front::for_path(path).is_none_or(|it| it.files().is_compiled)
            && !front::python::is_source(path);
        if let Some(build) = compile_commands.filter(|_| is_compiled) {
            let database = self.database(&build).map_err(|reason| Message {
                help: Some("run the build system first, or correct `compile-commands`".into()),
                ..Message::new(reason)
            })?;
            let options = database.options(path).map_err(Message::new)?;
            sections.extend(options.map(|options| Section { options, ..Section::default() }));
        }
        sections.extend(config.iter().flat_map(|config| config.sections(&file)).cloned());
        let baseline = baseline.map(|path| self.baseline(&path)).transpose()?;
        let path = path.to_owned();
        Ok(Some(Source { path, named, sections, baseline, fail_on, ..Source::default() }))
    }

    /// The command line wins over the configuration.
    pub fn surroundings(&mut self, file: &Path, gate: &Gate) -> Result<Surroundings, Message> {
        let config = self.config(&files::folder_of(file))?;
        let own = config.as_deref();
        Ok(Surroundings {
            baseline: match &gate.baseline {
                BaselineChoice::None => None,
                BaselineChoice::Configured => own.and_then(|it| it.baseline.clone()),
                BaselineChoice::File(path) => Some(path.clone()),
            },
            compile_commands: self.build.clone().or_else(|| own?.compile_commands.clone()),
            fail_on: gate.fail_on.or_else(|| own?.fail_on).unwrap_or_default(),
            config,
        })
    }

    fn database(&mut self, path: &Path) -> Result<&Database, String> {
        let database = self.databases.entry(path.to_owned());
        database.or_insert_with(|| Database::load(path)).as_ref().map_err(Clone::clone)
    }

    fn baseline(&mut self, path: &Path) -> Result<Arc<Baseline>, Message> {
        let read = || Baseline::read(path).map(Arc::new);
        self.baselines.entry(files::located(path)).or_insert_with(read).clone()
    }

    /// For each baseline that has been read, the warnings of its files that are gone, as far as
    /// those are this run's to report.
    pub fn stale_reports(&self, is_asked_for: impl Fn(&Path) -> bool) -> Vec<FileReport> {
        self.baselines.values().flatten().filter_map(|it| it.stale_files(&is_asked_for)).collect()
    }

    /// The configurations that have been read, in the order of their paths.
    pub fn configs(&self) -> Vec<Arc<Config>> {
        let found = self.nearest.values().flatten().flatten();
        let mut configs: Vec<_> = self.chosen.iter().chain(found).cloned().collect();
        configs.sort_by(|a, b| a.path.cmp(&b.path));
        configs.dedup_by(|a, b| a.path == b.path);
        configs
    }

    /// The configuration in force in a canonical folder: the nearest at or above it.
    pub fn config(&mut self, folder: &Path) -> Lookup {
        if self.chosen.is_some() {
            return Ok(self.chosen.clone());
        }
        if let Some(known) = self.nearest.get(folder) {
            return known.clone();
        }
        let path = folder.join(CONFIG_NAME);
        let found = if path.is_file() || self.unsaved.contains_key(&path) {
            let here = std::env::current_dir().unwrap_or_default();
            read(path.strip_prefix(here).unwrap_or(&path), &self.unsaved).map(Some)
        } else {
            folder.parent().map_or(Ok(None), |parent| self.config(parent))
        };
        self.nearest.insert(folder.to_owned(), found.clone());
        found
    }
}

fn read(path: &Path, unsaved: &Unsaved) -> Result<Arc<Config>, Message> {
    let failed = |reason: String| Message::new(format!("cannot read {}: {reason}", path.display()));
    let bytes = match unsaved.get(&files::located(path)) {
        Some(text) => text.clone().into_bytes(),
        None => files::read(path).map_err(|error| failed(error.to_string()))?,
    };
    if let Some(reason) = files::refusal(&bytes) {
        return Err(failed(reason));
    }
    let mut sources = SourceMap::default();
    let file = sources.add(path, &bytes);
    Config::parse(file, &sources, files::folder_of(path))
        .map(Arc::new)
        .map_err(|error| Message::resolve(error, &sources))
}
