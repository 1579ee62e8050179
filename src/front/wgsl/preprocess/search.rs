//! Finds and reads the files that `#include` and `#import` name.

use std::path::{Path, PathBuf};

use super::lexer::{Kind, Token};
use crate::base::files;
use crate::base::source::{FileId, SourceMap};

/// The file that a line names, if the line is a well-formed `#include` or `#import`.
pub(super) fn named_file(line: &[Token]) -> Option<String> {
    let [hash, directive, operand @ ..] = line else { return None };
    if !hash.is("#") || !(directive.is("include") || directive.is("import")) {
        return None;
    }
    let operand = match operand {
        [operand @ .., last] if last.is(";") => operand,
        _ => operand,
    };
    match operand {
        [name] if name.kind == Kind::Quoted => Some(name.text.trim_matches('"').to_owned()),
        [name] if name.kind != Kind::Symbol && directive.is("import") => {
            Some(format!("{}.wgsl", name.text))
        }
        [open, parts @ .., close] if open.is("<") && close.is(">") => {
            Some(parts.iter().map(|part| &*part.text).collect())
        }
        _ => None,
    }
}

/// The paths at which a file is looked for, in order.
pub(super) fn candidates(name: &str, includer: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let folders = includer.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
    folders.map(|folder| folder.join(name)).collect()
}

/// The file at a path, or `None` if there is none. One that `sources` has is not read again,
/// however its path is spelt.
pub(super) fn load(path: &Path, sources: &mut SourceMap) -> Result<Option<FileId>, String> {
    let known = sources.find(path).or_else(|| {
        let located = files::located(path);
        let index = sources.files().iter().position(|file| {
            file.path.file_name() == path.file_name() && files::located(&file.path) == located
        });
        index.map(|index| FileId(index as u32))
    });
    if known.is_some() || !path.is_file() {
        return Ok(known);
    }
    let unreadable = |cause: String| format!("cannot read `{}`: {cause}", path.display());
    let bytes = files::read(path).map_err(|error| unreadable(error.to_string()))?;
    match files::refusal(&bytes) {
        Some(cause) => Err(unreadable(cause)),
        None => Ok(Some(sources.add(path, &bytes))),
    }
}
