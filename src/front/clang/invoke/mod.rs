//! Finds clang, runs it, and reads what it says. Nothing outside this folder sees its command line
//! or tests the text of its messages.

mod command;
mod dependencies;
mod messages;
mod program;
mod scratch;
pub(super) mod toolkit;
mod wheel;
mod zig;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::base::cleanup;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::front::Failure;
use crate::front::llvm::Language;
use crate::front::process::{self, no_scratch};
use messages::Messages;
use program::Program;
use scratch::Scratch;

pub(crate) use dependencies::{identity, possible_includes};
pub(super) use messages::{Error, ErrorKind, Position, probe};

/// CUDA is compiled once for each. OpenCL C has only the device's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Device,
    Host,
}

/// The program, and a folder for its inputs and outputs.
pub(super) struct Clang {
    program: Program,
    scratch: Scratch,
}

/// What to compile.
pub(super) struct Job<'a> {
    pub language: Language,
    pub side: Side,
    pub input: &'a Input,
    pub main: &'a Path,
    /// Clang gives it 8 bytes on the device, where nvcc keeps the host's 16.
    pub has_long_double: bool,
    pub prelude: String,
    pub overlay: Vec<Overlaid>,
}

/// A text that clang is to find at a path, whatever is on the disk.
pub(super) struct Overlaid {
    pub path: PathBuf,
    pub text: String,
}

pub(super) struct Run {
    pub outcome: Outcome,
    pub messages: Messages,
    /// The headers that clang read, but for the system's and our own.
    pub headers: Vec<PathBuf>,
}

pub(super) enum Outcome {
    /// The LLVM IR.
    Compiled(String),
    /// At least one of the errors has a position.
    Refused,
    Crashed,
}

impl Clang {
    pub fn find(input: &Input) -> Result<Clang, Failure> {
        Ok(Clang { program: program::find(input)?, scratch: Scratch::new().map_err(no_scratch)? })
    }

    /// Whether it is the wheel's, whose C++ library is not the one that nvcc uses.
    pub fn has_libcxx(&self) -> bool {
        matches!(self.program, Program::Zig(_))
    }

    /// Puts a header before all others of its name.
    pub fn replace_header(&self, name: &str, text: &str) -> Result<(), Failure> {
        scratch::write_header(&self.scratch.first_headers(), name, text).map_err(no_scratch)
    }

    /// Makes a header count as missing, even if the machine has it.
    pub fn hide_header(&self, name: &str) -> Result<(), Failure> {
        self.replace_header(name, &messages::stand_in(name))
    }

    /// Puts a header after all others of its name. It leads to the file that was `found` for it.
    /// If there is none and clang needs it, the run's messages say so.
    pub fn stand_in_for(&self, name: &str, found: Option<&Path>) -> Result<(), Failure> {
        let text = match found {
            Some(path) => format!("#include \"{}\"\n", path.display()),
            None => messages::stand_in(name),
        };
        scratch::write_header(&self.scratch.last_headers(), name, &text).map_err(no_scratch)
    }

    pub fn run(&self, job: &Job, deadline: &Deadline) -> Result<Run, Failure> {
        let run = self.compile(job, deadline);
        if matches!(run, Err(_) | Ok(Run { outcome: Outcome::Crashed, .. })) {
            deadline.note_failure();
        }
        run
    }

    fn compile(&self, job: &Job, deadline: &Deadline) -> Result<Run, Failure> {
        cleanup::undisturbed(|| self.scratch.write_inputs(job)).map_err(no_scratch)?;
        if let Program::Zig(_) = self.program {
            zig::write_headers(job.language, &self.scratch).map_err(no_scratch)?;
        }
        let mut command = command::command(&self.program, job, &self.scratch);
        let exit =
            process::run("clang", &mut command, Stdio::null(), &self.scratch.log(), deadline)?;
        let messages = messages::read(&exit.said);
        let errors = &messages.errors;
        let outcome = if exit.status.success() {
            let ir = self.scratch.read_output();
            Outcome::Compiled(ir.map_err(|_| self.unusable("it wrote no LLVM IR"))?)
        } else if errors.iter().any(|error| error.position.is_some()) {
            Outcome::Refused
        } else if exit.status.code() != Some(1)
            || errors.iter().any(|error| error.kind == ErrorKind::Crash)
        {
            Outcome::Crashed
        } else {
            // It refused its options.
            let why = errors.first().map_or("it failed, and gave no reason", |error| &error.text);
            return Err(self.unusable(why));
        };
        Ok(Run { outcome, messages, headers: self.scratch.headers_read() })
    }

    fn unusable(&self, why: &str) -> Failure {
        let program = self.program.path().display();
        Failure::Environment(format!(
            "{program} cannot be used: {why}; racefree needs clang 14 to 22"
        ))
    }
}
