//! Reads input files, and tells their language.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::ir::Language;

const MAX_FILE_BYTES: usize = 64 << 20;

/// The language that a file's extension names, in any letter case.
pub(crate) fn language(path: &Path) -> Option<Language> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "bpl" | "gbpl" => Some(Language::Boogie),
        "cu" => Some(Language::Cuda),
        "cl" => Some(Language::OpenCl),
        _ => None,
    }
}

/// Reads a file, but no further than the first byte past the limit.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let most = MAX_FILE_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Why these bytes cannot be a source text.
pub(super) fn refusal(bytes: &[u8]) -> Option<String> {
    match bytes {
        _ if bytes.len() > MAX_FILE_BYTES => {
            Some(format!("the file is larger than the limit of {} MB", MAX_FILE_BYTES >> 20))
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Some("the file's encoding is UTF-16; save it as UTF-8".into()),
        _ => None,
    }
}
