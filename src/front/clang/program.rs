//! Finds the clang program.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::front::Failure;
use crate::settings::Input;

/// The major versions whose output we read.
const VERSIONS: RangeInclusive<u32> = 14..=22;

/// The version that `scripts/setup` installs.
const PREFERRED: u32 = 19;

/// The clang that the user named, or else the first on the path.
pub(super) fn find(input: &Input) -> Result<PathBuf, Failure> {
    let advice = "install clang 14 to 22 (on Debian: `apt-get install clang-19`), or name it with --clang";
    if let Some(named) = &input.clang {
        return which::which(named)
            .map_err(|_| Failure::Environment(format!("cannot run clang as `{}`: {advice}", named.display())));
    }
    let numbered = std::iter::once(PREFERRED).chain(VERSIONS.rev()).map(|version| format!("clang-{version}"));
    numbered
        .chain(["clang".to_owned()])
        .find_map(|name| which::which(name).ok())
        .ok_or_else(|| Failure::Environment(format!("CUDA and OpenCL C need clang, which is not on the path: {advice}")))
}

/// Changes whenever clang does: its real path, size and date, which cost no process. Empty if there is no clang.
pub(crate) fn identity(input: &Input) -> String {
    let describe = || {
        let path = find(input).ok()?.canonicalize().ok()?;
        let metadata = path.metadata().ok()?;
        Some(format!("{} {} {:?}", path.display(), metadata.len(), metadata.modified().ok()?))
    };
    describe().unwrap_or_default()
}
