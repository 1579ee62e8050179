//! The configurations that the editor has open, and where a new one would go.
//!
//! A quick fix leaves `racefree.toml` unsaved, so the editor's text counts, and not the disk's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lsp_types::Uri;
use serde_json::Value;

use super::actions::Target;
use super::position::{path_of, uri_of};
use crate::base::files;
use crate::driver::{CONFIG_NAME, Unsaved};

pub(super) struct Configs {
    /// By canonical path.
    open: HashMap<PathBuf, OpenConfig>,
    /// The one that `--config` names, by its canonical path.
    chosen: Option<PathBuf>,
    workspace_folders: Vec<PathBuf>,
    client_creates_files: bool,
}

struct OpenConfig {
    uri: Uri,
    text: String,
}

impl Configs {
    /// `client` is what it said of itself in `initialize`.
    pub fn new(client: &Value, chosen: Option<&Path>) -> Configs {
        let folders = client["workspaceFolders"].as_array().into_iter().flatten();
        let uris = folders.map(|folder| &folder["uri"]).chain([&client["rootUri"]]);
        let operations =
            &client["capabilities"]["workspace"]["workspaceEdit"]["resourceOperations"];
        Configs {
            open: HashMap::new(),
            chosen: chosen.map(files::located),
            workspace_folders: uris.filter_map(|it| path_of(&it.as_str()?.parse().ok()?)).collect(),
            client_creates_files: operations
                .as_array()
                .is_some_and(|it| it.contains(&"create".into())),
        }
    }

    pub fn is_config(&self, path: &Path) -> bool {
        path.ends_with(CONFIG_NAME) || self.chosen == Some(files::located(path))
    }

    /// Takes a configuration's new text, or `None` when it is closed. Tells whether that changes
    /// what a check would read.
    pub fn update(&mut self, path: &Path, uri: Uri, text: Option<String>) -> bool {
        let path = files::located(path);
        let before = self.text(&path);
        match text {
            Some(text) => self.open.insert(path.clone(), OpenConfig { uri, text }),
            None => self.open.remove(&path),
        };
        self.text(&path) != before
    }

    pub fn unsaved(&self) -> Unsaved {
        self.open.iter().map(|(path, config)| (path.clone(), config.text.clone())).collect()
    }

    /// A document's configuration. With none, a new one goes in the document's workspace folder, or
    /// else beside it.
    pub fn target(&self, document: &Path, config: Option<&Path>) -> Option<Target> {
        let around = self.workspace_folders.iter().filter(|folder| document.starts_with(folder));
        let folder = around.max().map(PathBuf::as_path).or(document.parent())?;
        let named = config.map_or_else(|| folder.join(CONFIG_NAME), Path::to_owned);
        let path = files::located(&named);
        let uri = self.open.get(&path).map(|it| it.uri.clone()).or_else(|| uri_of(&named))?;
        let text = self.text(&path);
        (text.is_some() || self.client_creates_files).then_some(Target { path, uri, text })
    }

    fn text(&self, path: &Path) -> Option<String> {
        let on_disk = || {
            let bytes = files::read(path).ok()?;
            Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
        };
        self.open.get(path).map(|config| config.text.clone()).or_else(on_disk)
    }
}
