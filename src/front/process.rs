//! Runs a compiler under a deadline.

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::Failure;
use crate::base::cleanup::{self, Leftover};
use crate::base::deadline::{Deadline, Interruption};
use crate::base::memory;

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

/// Runs a compiler, which reports call `name`, to its end or to a limit. Its messages pass through
/// the file `log`.
pub(super) fn run(
    name: &'static str,
    command: &mut Command,
    input: Stdio,
    log: &Path,
    deadline: &Deadline,
) -> Result<Exit, Failure> {
    let program = Path::new(command.get_program()).display().to_string();
    let broken = |error| Failure::Environment(format!("cannot run {program}: {error}"));

    let time_before = time_of_children();
    let spawned = cleanup::undisturbed(|| {
        command.stdin(input).stdout(Stdio::null()).stderr(File::create(log)?);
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
        deadline.interrupt(Interruption::Lost { program: name });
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

pub(super) fn no_scratch(error: std::io::Error) -> Failure {
    Failure::Environment(format!("cannot use the folder for temporary files: {error}"))
}
