//! Finds the configuration and the compile command that belong to a file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Source;
use crate::base::files;
use crate::base::source::SourceMap;
use crate::driver::options::compile_db::Database;
use crate::driver::options::config::Config;
use crate::driver::options::plan::Section;
use crate::report::Message;

const CONFIG_NAME: &str = "racefree.toml";

type Lookup = Result<Option<Arc<Config>>, Message>;

/// Reads each configuration file once. Make a new one to see changes on disk.
#[derive(Debug, Default)]
pub(crate) struct Project {
    /// Replaces the search.
    chosen: Option<Arc<Config>>,
    database: Option<Database>,
    /// By canonical folder.
    nearest: HashMap<PathBuf, Lookup>,
}

/// How a file came to be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Discovery {
    ByName,
    InFolder,
}

impl Project {
    pub fn new(config: Option<&Path>, build: Option<&Path>) -> Result<Project, Message> {
        let chosen = config.map(read).transpose()?;
        Ok(Project {
            chosen,
            database: build.map(Database::load).transpose().map_err(Message::new)?,
            ..Self::default()
        })
    }

    /// The file with its options, or `None` if it was not named and the configuration excludes it.
    pub fn source(&mut self, path: &Path, discovery: Discovery) -> Result<Option<Source>, Message> {
        let named = discovery == Discovery::ByName;
        let compiled = self
            .database
            .as_ref()
            .map(|database| database.options(path))
            .transpose()
            .map_err(Message::new)?;
        let mut sections = Vec::from_iter(
            compiled.flatten().map(|options| Section { options, ..Section::default() }),
        );
        if let Some(config) = self.config(&files::folder_of(path))? {
            let file = files::located(path);
            if !named && config.excludes(&file) {
                return Ok(None);
            }
            sections.extend(config.sections(&file).cloned());
        }
        Ok(Some(Source { path: path.to_owned(), text: None, named, sections }))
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
        let found = if path.is_file() {
            let here = std::env::current_dir().unwrap_or_default();
            read(path.strip_prefix(here).unwrap_or(&path)).map(Some)
        } else {
            folder.parent().map_or(Ok(None), |parent| self.config(parent))
        };
        self.nearest.insert(folder.to_owned(), found.clone());
        found
    }
}

fn read(path: &Path) -> Result<Arc<Config>, Message> {
    let failed = |reason: String| Message::new(format!("cannot read {}: {reason}", path.display()));
    let bytes = files::read(path).map_err(|error| failed(error.to_string()))?;
    if let Some(reason) = files::refusal(&bytes) {
        return Err(failed(reason));
    }
    let mut sources = SourceMap::default();
    let file = sources.add(path, &bytes);
    Config::parse(file, &sources, files::folder_of(path))
        .map(Arc::new)
        .map_err(|error| Message::resolve(error, &sources))
}
