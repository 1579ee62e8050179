//! What clang's output depends on besides the files that it read, for the cache.

use std::path::PathBuf;

use super::{program, toolkit};
use crate::base::settings::Input;
use crate::base::source::{SourceFile, SourceMap};

/// Variables through which clang finds headers.
const VARIABLES: [&str; 5] =
    ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CUDA_HOME", "CUDA_PATH"];

/// Changes whenever clang does, or the folders in which it looks for system headers.
pub(crate) fn identity(input: &Input) -> String {
    let installation = installation(input).unwrap_or_default();
    format!("{installation} {:?}", VARIABLES.map(std::env::var_os))
}

/// Clang's real path, size and date, which cost no process, and the toolkit's folders.
fn installation(input: &Input) -> Option<String> {
    let path = program::find(input).ok()?.canonicalize().ok()?;
    let metadata = path.metadata().ok()?;
    let (size, date) = (metadata.len(), metadata.modified().ok()?);
    let toolkit: Vec<PathBuf> =
        toolkit::folders().iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    Some(format!("{} {size} {date:?} {toolkit:?}", path.display()))
}

/// Every path at which an `#include` in these files could find a header of the user's.
pub(crate) fn possible_includes(sources: &SourceMap, input: &Input) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for file in sources.files() {
        let folders =
            file.path.parent().into_iter().chain(input.include_dirs.iter().map(PathBuf::as_path));
        let names: Vec<&str> = included_names(file).collect();
        paths.extend(folders.flat_map(|folder| names.iter().map(|name| folder.join(name))));
    }
    paths
}

/// The names after `#include` and `__has_include`, whether or not the preprocessor reached them.
fn included_names(file: &SourceFile) -> impl Iterator<Item = &str> {
    file.text.match_indices("include").filter_map(|(at, word)| {
        let rest = file.text[at + word.len()..]
            .trim_start_matches("_next")
            .trim_start_matches([' ', '\t', '(']);
        let name = rest.strip_prefix(['"', '<'])?.split(['"', '>', '\n']).next()?;
        (!name.is_empty()).then_some(name)
    })
}
