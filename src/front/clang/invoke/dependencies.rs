//! What clang's output depends on besides the files that it read, for the cache.

use std::path::PathBuf;

use super::program::{self, Program};
use super::{toolkit, wheel};
use crate::base::settings::Input;
use crate::base::source::SourceMap;
use crate::front::c_tokens::tokens;
use crate::front::clang::search::{self, Search};

/// Variables through which clang finds headers.
const SEARCH_PATHS: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
const TOOLKIT_PATHS: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

const HAS_INCLUDE: &str = "__has_include";

/// Changes whenever clang does, or the folders in which it looks for system headers.
pub(crate) fn identity(input: &Input) -> String {
    let installation = installation(input).unwrap_or_default();
    let variables = (SEARCH_PATHS.map(std::env::var_os), TOOLKIT_PATHS.map(std::env::var_os));
    format!("{installation} {variables:?}")
}

/// Clang's real path, size and date, which cost no process, and the toolkit's folders.
fn installation(input: &Input) -> Option<String> {
    let program = program::find(input).ok()?;
    let path = program.path().canonicalize().ok()?;
    let metadata = path.metadata().ok()?;
    // pip dates a file when it installs it, which CI does in every run. So versions stand for that.
    let date = match program {
        Program::Clang(_) => Some(metadata.modified().ok()?),
        Program::Zig(_) => None,
    };
    let (size, releases) = (metadata.len(), wheel::releases());
    let toolkit: Vec<PathBuf> =
        toolkit::folders().iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    Some(format!("{} {size} {date:?} {releases:?} {toolkit:?}", path.display()))
}

/// Every path at which an `#include` in these files could find a header of the user's. `None` if a
/// macro names a header, since that could be any file, or if any folder nearby could hold one.
pub(crate) fn possible_includes(sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
    if input.defines.iter().any(|define| define.contains(HAS_INCLUDE)) {
        return None;
    }
    let mut folders = input.include_dirs.clone();
    for list in SEARCH_PATHS.into_iter().filter_map(std::env::var_os) {
        folders.extend(std::env::split_paths(&list));
    }
    let (mut paths, search) = (Vec::new(), Search::new(&sources.files().first()?.path));
    for file in sources.files() {
        for name in included_names(&file.text)? {
            let own = file.path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            let mut places: Vec<PathBuf> = own.map(|folder| folder.join(name)).collect();
            let is_quoted = file.text.contains(&format!("\"{name}\""));
            if !places.iter().any(|path| path.is_file()) && search::applies(name, is_quoted) {
                places.extend(search.places(name));
                if is_quoted && !places.iter().any(|it| it.ends_with(name) && it.is_file()) {
                    return None;
                }
            }
            paths.extend(places);
        }
    }
    paths.extend(search.build_files());
    Some(paths)
}

/// The names after `#include` and `__has_include`, whether or not the preprocessor reached them.
/// `None` if one is not written out.
fn included_names(text: &str) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    for directive in tokens(text).filter_map(|token| token.directive()) {
        if matches!(directive.name, "include" | "include_next" | "import" | "embed") {
            names.push(literal_name(directive.rest)?);
        }
        for after in directive.rest.split(HAS_INCLUDE).skip(1) {
            let after = after.trim_start_matches("_next").trim_start_matches(is_blank);
            match after.strip_prefix('(') {
                Some(operand) => names.push(literal_name(operand)?),
                None if directive.name == "define" || after.starts_with('/') => return None,
                // It only asks whether the operator exists.
                None => {}
            }
        }
    }
    Some(names)
}

fn literal_name(operand: &str) -> Option<&str> {
    operand.trim_start_matches(is_blank).strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\\'
}
