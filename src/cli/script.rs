//! `racefree triton`: runs a Python script under the recorder, which is the only place where racefree
//! runs a user's code.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io};

use wait_timeout::ChildExt;

use super::args::Script;
use crate::base::cleanup::{self, Leftover, TemporaryFolder};
use crate::front::triton::{Cause, Recording, Stop, Triton, shown_path};
use crate::report::Message;

/// The recorder is in the program, so that it works with any Python.
macro_rules! package {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../python/racefree/", $name)))),*]
    };
}
const PACKAGE: &[(&str, &str)] = package!(
    "__init__.py",
    "arguments.py",
    "garbage.py",
    "recording.py",
    "script.py",
    "session.py",
    "stand_in_cuda.py",
    "stand_in_triton.py",
    "steering.py",
    "ttir.py"
);
const MAIN: &str = "from racefree.script import main\n\nmain()\n";

/// Importing torch can take this long on a slow machine.
const LEAST_PATIENCE: Duration = Duration::from_secs(20);
/// How long an interrupted script gets to say where it was.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(200);

/// The front end for each file that defines a kernel which was launched.
pub(super) fn record(args: &Script) -> Result<Vec<(PathBuf, Triton)>, Message> {
    let (recording, stop) = match (&args.recording, &args.verify.batch.paths[..]) {
        (None, [script, arguments @ ..]) => {
            let (recording, stop) = run(script, arguments, args)?;
            let script = shown_path(&std::path::absolute(script).unwrap_or(script.clone()));
            (recording, stop.map(|stop| (script, stop)))
        }
        (Some(folder), _) => (Recording::read(folder).map_err(Message::new)?, None),
        (None, []) => unreachable!("clap demands one of the two"),
    };
    if recording.is_empty() && stop.is_none() {
        return Err(Message::new("no kernel to check: no Triton kernel was launched"));
    }
    Ok(Triton::by_file(recording, stop))
}

fn run(
    script: &Path,
    arguments: &[PathBuf],
    args: &Script,
) -> Result<(Recording, Option<Stop>), Message> {
    if !script.is_file() {
        return Err(Message::new(format!(
            "cannot read {}: there is no such file",
            script.display()
        )));
    }
    let python = args.python.clone().unwrap_or_else(default_python);
    let patience = match args.script_timeout {
        Some(seconds) => Duration::from_secs(seconds),
        None => args.verify.batch.setup.options.limits().time.saturating_mul(2).max(LEAST_PATIENCE),
    };
    let failed = |error: io::Error| Message {
        help: Some("install Python 3, or name it with --python".into()),
        ..Message::new(format!("cannot run {}: {error}", python.display()))
    };
    let scratch = TemporaryFolder::new().map_err(failed)?;
    let folder = scratch.path();
    let mut command = Command::new(&python);
    command.args([folder, folder, script]).args(arguments);
    let ending = write_package(folder).and_then(|()| supervise(command, folder, patience));
    let recording = Recording::read(folder);
    drop(scratch);
    let (ending, mut recording) = (ending.map_err(failed)?, recording.map_err(Message::new)?);
    let stop = |message, place| Some(Stop { cause: Cause::Raised, message, place });
    let stop = match (recording.stops.pop(), ending) {
        (Some(Stop { cause: Cause::Environment, message, .. }), _) => {
            return Err(Message::new(message));
        }
        (last, None) => {
            let seconds = patience.as_secs();
            let message = format!(
                "the script was stopped after {seconds} s with no new launch (`--script-timeout`)"
            );
            stop(message, last.and_then(|it| it.place))
        }
        (Some(own), Some(_)) => Some(own),
        (None, Some(_)) if recording.has_ended => None,
        (None, Some(status)) => stop(format!("Python ended early ({status})"), None),
    };
    Ok((recording, stop))
}

/// The first on the path, unless that lacks Triton and `scripts/setup --tests` has installed one.
fn default_python() -> PathBuf {
    // A folder of that name, such as one in the working folder, has no `origin`.
    const FIND_TRITON: &str = "import importlib.util as u; exit(not u.find_spec('triton').origin)";
    let own = PathBuf::from("python3");
    let installed =
        dirs::home_dir().unwrap_or_default().join(".local/share/racefree/triton/bin/python");
    let has_triton = |python: &OsStr| {
        Command::new(python).args(["-c", FIND_TRITON]).output().is_ok_and(|it| it.status.success())
    };
    if installed.is_file() && !has_triton(own.as_os_str()) { installed } else { own }
}

fn write_package(folder: &Path) -> io::Result<()> {
    cleanup::undisturbed(|| {
        fs::create_dir(folder.join("racefree"))?;
        PACKAGE
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.join("racefree").join(name), text))?;
        fs::write(folder.join("__main__.py"), MAIN)
    })
}

/// `None` if the script had to be stopped. Whatever it has started ends with it.
fn supervise(
    mut command: Command,
    folder: &Path,
    patience: Duration,
) -> io::Result<Option<ExitStatus>> {
    command.stdin(Stdio::null()).stdout(io::stderr()).env("PYTHONUNBUFFERED", "1").process_group(0);
    let (mut child, group) = cleanup::undisturbed(|| {
        let child = command.spawn()?;
        let group = Leftover::Group(child.id()).list();
        io::Result::Ok((child, group))
    })?;
    let ending = wait_while_launching(&mut child, folder, patience);
    if !matches!(ending, Ok(Some(_))) {
        // SAFETY: the child has not been reaped, so the number is still its own.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
        _ = child.wait_timeout(GRACE);
    }
    group.remove();
    ending
}

fn wait_while_launching(
    child: &mut Child,
    folder: &Path,
    patience: Duration,
) -> io::Result<Option<ExitStatus>> {
    let (mut recorded, mut since) = (0, Instant::now());
    while since.elapsed() < patience {
        if let Some(status) = child.wait_timeout(POLL)? {
            return Ok(Some(status));
        }
        let sizes = Recording::files(folder)?.into_iter().map(|path| Ok(fs::metadata(path)?.len()));
        let now = sizes.sum::<io::Result<u64>>()?;
        if now != recorded {
            (recorded, since) = (now, Instant::now());
        }
    }
    Ok(None)
}
