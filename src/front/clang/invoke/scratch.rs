//! The temporary folder that holds the prelude, the texts that differ from the disk, stand-ins for
//! headers, and clang's output.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use super::Job;
use crate::base::cleanup::{self, TemporaryFolder};
use crate::front::clang::files::absolute;

pub(super) struct Scratch(TemporaryFolder);

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        TemporaryFolder::new().map(Scratch)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        absolute(self.folder()).join(name)
    }

    pub fn prelude(&self) -> PathBuf {
        self.path("prelude.h")
    }

    /// It tells clang which files to read from here, in place of the disk.
    pub fn overlay(&self) -> PathBuf {
        self.path("overlay")
    }

    /// The folder that is searched for headers before all others.
    pub fn first_headers(&self) -> PathBuf {
        self.path("first")
    }

    /// The folder that is searched after all others.
    pub fn last_headers(&self) -> PathBuf {
        self.path("last")
    }

    /// The folder for the compiler's own headers that Zig lacks.
    pub fn compiler_headers(&self) -> PathBuf {
        self.path("compiler")
    }

    pub fn output(&self) -> PathBuf {
        self.path("output")
    }

    /// Clang lists the headers that it reads here.
    pub fn header_list(&self) -> PathBuf {
        self.path("headers")
    }

    pub fn log(&self) -> PathBuf {
        self.path("messages")
    }

    pub fn write_inputs(&self, job: &Job) -> io::Result<()> {
        fs::write(self.prelude(), &job.prelude)?;
        let mut roots = Vec::new();
        for (index, file) in job.overlay.iter().enumerate() {
            let copy = self.path(&format!("text{index}"));
            fs::write(&copy, &file.text)?;
            let (name, contents) = (file.path.to_string_lossy(), copy.to_string_lossy());
            roots.push(json!({"type": "file", "name": name, "external-contents": contents}));
        }
        let overlay = json!({"version": 0, "use-external-names": false, "roots": roots});
        fs::write(self.overlay(), overlay.to_string())
    }

    pub fn read_output(&self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.output())?).into_owned())
    }

    /// The headers that clang has read, but for the system's and our own.
    pub fn headers_read(&self) -> Vec<PathBuf> {
        let listed = fs::read_to_string(self.header_list()).unwrap_or_default();
        listed.lines().map(PathBuf::from).filter(|path| !path.starts_with(self.path(""))).collect()
    }
}

/// Passes over a name that would lead out of the folder.
pub(super) fn write_header(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let descends = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-+./".contains(c));
    if name.is_empty() || !descends || !is_plain {
        return Ok(());
    }
    let path = folder.join(name);
    cleanup::undisturbed(|| {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, text)
    })
}
