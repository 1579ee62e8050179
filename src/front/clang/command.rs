//! Clang's command line, and the scratch folder that it refers to.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::files::absolute;
use super::messages::MISSING_MARK;
use super::toolkit;
use crate::base::settings::Input;
use crate::front::llvm::Language;

/// No pass runs, since even the mildest can delete or invent an access.
const COMMON: &str = "-S -emit-llvm -O0 -Xclang -disable-O0-optnone -Xclang -disable-llvm-passes \
    -fno-discard-value-names -fbracket-depth=2000 -fintegrated-cc1 -fdebug-compilation-dir=/ \
    -Wno-everything -Wsystem-headers -W#pragma-messages -ferror-limit=1000 -fno-spell-checking -fno-crash-diagnostics \
    -fno-caret-diagnostics -fno-color-diagnostics -fno-diagnostics-show-option -fno-diagnostics-fixit-info \
    -Xclang -fno-diagnostics-use-presumed-location";

/// The toolkit's version decides which functions a launch calls.
const CUDA: &str = "-x cuda --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -Xclang -target-feature -Xclang +ptx70 \
    -Xclang -target-sdk-version=11.0 -Xclang -fcuda-allow-variadic-functions";

const OPENCL: &str = "-x cl -fgnu89-inline -cl-kernel-arg-info";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Device,
    Host,
}

/// Holds the prelude, the texts that differ from the disk, stand-ins for headers, and clang's
/// output.
pub(super) struct Scratch {
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        Ok(Scratch { folder: tempfile::Builder::new().prefix("racefree").tempdir()? })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        absolute(self.folder()).join(name)
    }

    pub fn write_prelude(&self, text: &str) -> io::Result<()> {
        std::fs::write(self.path("prelude.h"), text)
    }

    /// Has clang read these texts at these paths.
    pub fn write_overlay<'a>(
        &self,
        texts: impl Iterator<Item = (&'a Path, String)>,
    ) -> io::Result<()> {
        let mut roots = Vec::new();
        for (path, text) in texts {
            let copy = self.path(&format!("text{}", roots.len()));
            std::fs::write(&copy, text)?;
            let (name, contents) = (path.to_string_lossy(), copy.to_string_lossy());
            roots.push(json!({"type": "file", "name": name, "external-contents": contents}));
        }
        let overlay = json!({"version": 0, "use-external-names": false, "roots": roots});
        std::fs::write(self.path("overlay"), overlay.to_string())
    }

    /// Puts an empty header before all others of its name.
    pub fn replace_header(&self, name: &str) -> io::Result<()> {
        self.write_header("first", name, "")
    }

    /// Puts a header after all others of its name, which has clang say that it was needed.
    pub fn stand_in_for(&self, name: &str) -> io::Result<()> {
        self.write_header("last", name, &format!("#pragma message \"{MISSING_MARK}{name}\"\n"))
    }

    /// Passes over a name that would lead out of the folder.
    fn write_header(&self, folder: &str, name: &str, text: &str) -> io::Result<()> {
        let descends =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-+./".contains(c));
        let path = self.path(folder).join(name);
        match path.parent().filter(|_| descends && plain && !name.is_empty()) {
            Some(parent) => {
                std::fs::create_dir_all(parent).and_then(|()| std::fs::write(&path, text))
            }
            None => Ok(()),
        }
    }

    pub fn output(&self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&std::fs::read(self.path("output"))?).into_owned())
    }

    /// The headers that the last run read, but for the system's and our own.
    pub fn headers_read(&self) -> Vec<PathBuf> {
        let listed = std::fs::read_to_string(self.path("headers")).unwrap_or_default();
        listed.lines().map(PathBuf::from).filter(|path| !path.starts_with(self.path(""))).collect()
    }

    pub fn command(
        &self,
        clang: &Path,
        language: Language,
        side: Side,
        input: &Input,
        main: &Path,
    ) -> Command {
        let mut command = Command::new(clang);
        let narrow = input.pointer_bits == Some(32);
        command.args(COMMON.split(' ')).arg(if side == Side::Host {
            "-gline-tables-only"
        } else {
            "-g"
        });
        if language == Language::Cuda {
            command.args(CUDA.split(' ')).args(narrow.then_some("-m32"));
            command.arg(if side == Side::Host { "--cuda-host-only" } else { "--cuda-device-only" });
            command.arg(format!("-std={}", input.cuda_std.as_deref().unwrap_or("c++17")));
            command.arg(format!("--cuda-path={}", self.folder().display()));
            for folder in toolkit::folders() {
                command.arg("-idirafter").arg(folder);
            }
        } else {
            command.args(OPENCL.split(' ')).arg(if narrow {
                "--target=spir"
            } else {
                "--target=spir64"
            });
            command.arg(format!("-cl-std={}", input.cl_std.as_deref().unwrap_or("CL1.2")));
        }
        command.args(input.wrapv.then_some("-fwrapv"));
        let mut option = |name: &str, path: PathBuf| {
            command.arg(name).arg(path);
        };
        option("-ivfsoverlay", self.path("overlay"));
        option("-I", self.path("first"));
        input.include_dirs.iter().for_each(|folder| option("-I", absolute(folder)));
        option("-idirafter", self.path("last"));
        option("-include", self.path("prelude.h"));
        input.preludes.iter().for_each(|header| option("-include", absolute(header)));
        option("-o", self.path("output"));
        command.args(["-Xclang", "-header-include-file", "-Xclang"]).arg(self.path("headers"));
        // Clang looks for its input on the disk before it reads the overlay, but not for a file to
        // include.
        let main = main.to_string_lossy();
        if Path::new(&*main).exists() {
            command.arg(&*main);
        } else {
            command.args(["-include", &main, "/dev/null"]);
        }
        command
    }
}
