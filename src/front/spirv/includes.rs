//! The headers that a GLSL or HLSL file may include, whether or not the preprocessor reaches them.
//! They are all added to the sources, so that the cache notices a change in any of them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::base::files;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::front::c_tokens::{Directive, tokens};

/// Each with its bytes.
pub(super) fn directives(text: &str) -> impl Iterator<Item = (Range<usize>, Directive<'_>)> {
    tokens(text).filter_map(|token| Some((token.range(), token.directive()?)))
}

/// The file at a path, which is read unless the sources have it under any name.
pub(super) fn add(path: &Path, sources: &mut SourceMap) -> Option<FileId> {
    let real = path.canonicalize().ok().filter(|it| it.is_file())?;
    let is_same = |other: &Path| {
        other.file_name() == path.file_name() && other.canonicalize().is_ok_and(|it| it == real)
    };
    if let Some(index) = sources.files().iter().position(|file| is_same(&file.path)) {
        return Some(FileId(index as u32));
    }
    let bytes = files::read(path).ok().filter(|bytes| files::refusal(bytes).is_none())?;
    Some(sources.add(path, &bytes))
}

pub(super) fn add_all(sources: &mut SourceMap, input: &Input) {
    input.preludes.iter().for_each(|prelude| _ = add(prelude, sources));
    let mut next = 0;
    while let Some(file) = sources.files().get(next) {
        for places in candidates(&file.path, &file.text, input).into_iter().flatten() {
            places.iter().find_map(|path| add(path, sources));
        }
        next += 1;
    }
}

/// `None` if a macro names a header.
pub(super) fn possible_inputs(sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
    let mut paths = input.preludes.clone();
    for file in sources.files() {
        for places in candidates(&file.path, &file.text, input) {
            paths.extend(places?);
        }
    }
    Some(paths)
}

/// For each `#include` in a file, the paths that glslc tries, in order.
fn candidates(path: &Path, text: &str, input: &Input) -> Vec<Option<Vec<PathBuf>>> {
    let includes = directives(text).filter(|(_, directive)| directive.name == "include");
    let places = |(_, directive): (Range<usize>, Directive)| {
        let name = directive.rest.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
        let own = path.parent().filter(|_| directive.rest.starts_with('"'));
        let folders = own.into_iter().chain(input.include_dirs.iter().map(PathBuf::as_path));
        Some(folders.map(|folder| folder.join(name)).collect())
    };
    includes.map(places).collect()
}
