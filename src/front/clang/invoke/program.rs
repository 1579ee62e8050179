//! Finds the clang program, and runs it.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::front::Failure;

/// The major versions whose output we read.
const VERSIONS: RangeInclusive<u32> = 14..=22;

/// The version that `scripts/setup` installs.
const PREFERRED: u32 = 19;

/// The clang that the user named, or else the first on the path.
pub(super) fn find(input: &Input) -> Result<PathBuf, Failure> {
    let advice =
        "install clang 14 to 22 (on Debian: `apt-get install clang-19`), or name it with --clang";
    if let Some(named) = &input.clang {
        return which::which(named).map_err(|_| {
            Failure::Environment(format!("cannot run clang as `{}`: {advice}", named.display()))
        });
    }
    let numbered =
        std::iter::once(PREFERRED).chain(VERSIONS.rev()).map(|version| format!("clang-{version}"));
    numbered.chain(["clang".to_owned()]).find_map(|name| which::which(name).ok()).ok_or_else(|| {
        Failure::Environment(format!(
            "CUDA and OpenCL C need clang, which is not on the path: {advice}"
        ))
    })
}

/// How long a run goes between looks at whether its result is still wanted.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Exit {
    pub status: ExitStatus,
    pub said: String,
}

/// Runs clang to its end or to the deadline. Its messages pass through the file `log`.
pub(super) fn run(command: &mut Command, log: &Path, deadline: &Deadline) -> Result<Exit, Failure> {
    let program = Path::new(command.get_program()).display().to_string();
    let broken = |error| Failure::Environment(format!("cannot run {program}: {error}"));

    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(log).map_err(broken)?);
    let mut child = command.spawn().map_err(broken)?;
    loop {
        let patience = deadline.remaining().min(PATIENCE);
        if let Some(status) = child.wait_timeout(patience).map_err(broken)? {
            let said = std::fs::read(log).map_err(broken)?;
            return Ok(Exit { status, said: String::from_utf8_lossy(&said).into_owned() });
        }
        if deadline.check().is_err() {
            child.kill().and_then(|()| child.wait()).map_err(broken)?;
            return Err(Failure::TimedOut);
        }
    }
}
