//! Finds the clang program, and runs it.

use std::fs::File;
use std::ops::RangeInclusive;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::wheel;
use crate::base::cleanup::{self, Leftover};
use crate::base::deadline::{Deadline, Interruption};
use crate::base::memory;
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

/// How long a run goes between looks at the limits.
const PATIENCE: Duration = Duration::from_millis(20);

/// Signals that come from outside, as when the system runs out of memory. They say nothing of the
/// input.
const KILLING: [i32; 6] =
    [libc::SIGKILL, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGXCPU, libc::SIGXFSZ];

pub(super) struct Exit {
    pub status: ExitStatus,
    pub said: String,
}

/// Runs clang to its end or to a limit. Its messages pass through the file `log`.
pub(super) fn run(command: &mut Command, log: &Path, deadline: &Deadline) -> Result<Exit, Failure> {
    let program = Path::new(command.get_program()).display().to_string();
    let broken = |error| Failure::Environment(format!("cannot run {program}: {error}"));

    let time_before = time_of_children();
    let spawned = cleanup::undisturbed(|| {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(log)?);
        // In a group of its own, it can be killed with whatever a script around it has started.
        let child = command.process_group(0).spawn()?;
        Ok((Leftover::Group(child.id()).list(), child))
    });
    let (listed, mut child) = spawned.map_err(broken)?;
    let status = loop {
        if let Some(status) = child.wait_timeout(PATIENCE).map_err(broken)? {
            break status;
        }
        if deadline.check_with_child(memory::of_family(child.id())).is_err() {
            listed.remove();
            return Err(Failure::TimedOut);
        }
    };
    deadline.note_clang_time(time_of_children().saturating_sub(time_before));
    // A shell reports the signal that ended its command as a status.
    let signal = status.signal().or(status.code().map(|code| code - 128));
    if signal.is_some_and(|signal| KILLING.contains(&signal)) {
        deadline.interrupt(Interruption::Lost { program: "clang" });
        return Err(Failure::TimedOut);
    }
    let said = std::fs::read(log).map_err(broken)?;
    Ok(Exit { status, said: String::from_utf8_lossy(&said).into_owned() })
}

/// The CPU time of all our processes that have ended. With several jobs, some are another file's.
fn time_of_children() -> Duration {
    // SAFETY: all zeros are a valid `rusage`, and the call writes to nothing else.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
