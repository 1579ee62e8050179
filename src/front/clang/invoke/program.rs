//! Finds the clang program.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::wheel;
use crate::base::settings::Input;
use crate::front::Failure;

/// The major versions whose output we read.
const VERSIONS: RangeInclusive<u32> = 14..=22;

/// The version that `scripts/setup` installs.
const PREFERRED: u32 = 19;

pub(super) enum Program {
    Clang(PathBuf),
    /// The clang inside the Zig compiler, which is installed with racefree's wheel.
    Zig(PathBuf),
}

impl Program {
    pub fn path(&self) -> &Path {
        let (Program::Clang(path) | Program::Zig(path)) = self;
        path
    }
}

/// The clang that the user named, or else the wheel's, or else the first on the path. The wheel's
/// comes before the path's so that one wheel gives the same answers on every machine.
pub(super) fn find(input: &Input) -> Result<Program, Failure> {
    let advice =
        "install clang 14 to 22 (on Debian: `apt-get install clang-19`), or name it with --clang";
    if let Some(named) = &input.clang {
        return which::which(named).map(Program::Clang).map_err(|_| {
            Failure::Environment(format!("cannot run clang as `{}`: {advice}", named.display()))
        });
    }
    if let Some(zig) = wheel::zig() {
        return Ok(Program::Zig(zig));
    }
    let numbered =
        std::iter::once(PREFERRED).chain(VERSIONS.rev()).map(|version| format!("clang-{version}"));
    let found = numbered.chain(["clang".to_owned()]).find_map(|name| which::which(name).ok());
    found.map(Program::Clang).ok_or_else(|| {
        Failure::Environment(format!(
            "CUDA and OpenCL C need clang, which is not on the path: {advice}"
        ))
    })
}
