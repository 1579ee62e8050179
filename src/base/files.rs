//! Files on disk: their paths, and reading and writing them.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use super::cleanup;
use super::limits::MAX_FILE_BYTES;

/// Reads a file, but no further than the first byte past the limit.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_up_to_limit(File::open(path)?)
}

/// The same for any stream.
pub(crate) fn read_up_to_limit(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Why these bytes cannot be a source text.
pub(crate) fn refusal(bytes: &[u8]) -> Option<String> {
    match bytes {
        _ if bytes.len() > MAX_FILE_BYTES => {
            Some(format!("the file is larger than the limit of {} MB", MAX_FILE_BYTES >> 20))
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            Some("the file's encoding is UTF-16; save it as UTF-8".into())
        }
        _ => None,
    }
}

/// The canonical path of the folder that holds a file, which need not exist.
pub(crate) fn folder_of(file: &Path) -> PathBuf {
    let folder =
        file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

/// The way from a canonical folder to a file, the same wherever the two are checked out.
pub(crate) fn relative_to(folder: &Path, file: &Path) -> String {
    let file = folder_of(file).join(file.file_name().unwrap_or_default());
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(file.components().skip(shared)).collect::<PathBuf>().display().to_string()
}

/// Replaces a file in one step, so that no reader sees half of it.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_through_copy(path, bytes, None)
}

/// The same for a file of the user's, which must still hold `old`, or be absent if that is `None`.
/// It keeps its permissions, and a link to it stays a link.
pub(crate) fn replace(path: &Path, old: Option<&[u8]>, new: &[u8]) -> io::Result<()> {
    let changed = || io::Error::other("it was changed during this run");
    let Some(old) = old else {
        return if path.exists() { Err(changed()) } else { write_atomically(path, new) };
    };
    let path = path.canonicalize()?;
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    if read(&path)? != old {
        return Err(changed());
    }
    write_through_copy(&path, new, Some(permissions))
}

fn write_through_copy(path: &Path, bytes: &[u8], kept: Option<Permissions>) -> io::Result<()> {
    let folder = folder_of(path);
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o666));
    cleanup::undisturbed(|| {
        let mut file = builder.tempfile_in(folder)?;
        file.write_all(bytes)?;
        if let Some(permissions) = kept {
            file.as_file().set_permissions(permissions)?;
        }
        file.persist(path)?;
        Ok(())
    })
}

/// A file's own name, in the canonical path of its folder.
pub(crate) fn located(file: &Path) -> PathBuf {
    folder_of(file).join(file.file_name().unwrap_or_default())
}
