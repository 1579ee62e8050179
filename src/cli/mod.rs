//! The `racefree` program.

mod args;
mod audit;
mod batch;
mod discover;
mod info;
mod log;
mod output;
mod results;
mod rewrite;
mod script;
mod signals;
mod terminal;
mod transform;

use std::io::{self, Write};
use std::path::Path;

use clap::{ColorChoice, Parser};

pub use crate::base::memory::CountingAllocator;
use crate::base::{cleanup, files};
use crate::driver::{BaselineChoice, Cache, Discovery, Driver, Project, Purpose, Source};
use crate::lsp::{self, Ending};
use crate::report::{Baseline, Message, Status};
use args::{Cli, Command, Edits, Lsp, Script, Setup, Verify};
use terminal::Terminal;

/// What a shell reports for a program that SIGPIPE ended.
const CLOSED_PIPE: i32 = 141;

/// What reports call it.
const STANDARD_INPUT: &str = "<stdin>";

/// Why a command could not go on.
enum Stop {
    Usage(Message),
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        Stop::Output(error)
    }
}

impl From<Message> for Stop {
    fn from(message: Message) -> Stop {
        Stop::Usage(message)
    }
}

/// Runs the command that the process's arguments name, and ends the process.
pub fn main() -> ! {
    let cli = Cli::parse_from(args::with_default_command(std::env::args_os().collect()));
    let failed = |message: Message| {
        Terminal::new(ColorChoice::Auto).error(&message);
        2
    };
    let code = match run(cli).and_then(|status| Ok(io::stdout().flush().map(|()| status)?)) {
        Ok(Status::Success) => 0,
        Ok(Status::Failed) => 1,
        Ok(Status::Broken) => 2,
        Ok(Status::Undecided) => 3,
        Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => CLOSED_PIPE,
        Err(Stop::Output(error)) => {
            failed(Message::new(format!("cannot write the output: {error}")))
        }
        Err(Stop::Usage(message)) => failed(message),
    };
    cleanup::remove_all();
    // A normal exit would run static destructors while workers may still be busy.
    // SAFETY: `_exit` has no preconditions, and the output has been flushed.
    unsafe { libc::_exit(code) }
}

fn run(cli: Cli) -> Result<Status, Stop> {
    log::start()?;
    signals::watch().map_err(|error| Message::new(format!("cannot watch for signals: {error}")))?;
    match cli.command.filter(|_| !cli.version) {
        None => info::version(),
        Some(Command::Settings(args)) => info::settings(&args),
        Some(Command::Explain { kind }) => info::explain(kind),
        Some(Command::Completions { shell }) => info::completions(shell),
        Some(Command::Man) => info::man(),
        Some(Command::Verify { args, edits }) => verify(&args, Purpose::Verify, edits, None),
        Some(Command::Triton(args)) => {
            verify(&args.verify, Purpose::Verify, Edits::default(), Some(&args))
        }
        Some(Command::Test(args)) => verify(&args, Purpose::Test, Edits::default(), None),
        Some(Command::Check(args)) => look(&args.batch, Purpose::Check(args.rules())),
        Some(Command::List(args)) => look(&args, Purpose::List),
        Some(Command::Transform(args)) => transform::run(&args),
        Some(Command::Lsp(args)) => serve(&args),
    }
}

fn print(text: &str) -> Result<Status, Stop> {
    io::stdout().write_all(text.as_bytes())?;
    Ok(Status::Success)
}

/// The threads last as long as the process, which saves taking their solvers apart.
fn workers(jobs: Option<usize>) -> Result<&'static rayon::ThreadPool, Message> {
    let workers = crate::driver::workers(jobs).map(|workers| &*Box::leak(Box::new(workers)));
    workers.map_err(|error| Message::new(format!("cannot start the worker threads: {error}")))
}

fn project(setup: &Setup) -> Result<Project, Message> {
    Project::new(setup.config.as_deref(), setup.build.as_deref())
}

/// A file that the command line names, where `-` is standard input.
fn named_source(project: &mut Project, path: &Path) -> Result<Source, Message> {
    let is_piped = path == Path::new("-");
    let path = if is_piped { Path::new(STANDARD_INPUT) } else { path };
    let mut source = project.source(path, Discovery::ByName)?.unwrap_or_default();
    if is_piped {
        let failed = |reason| Message::new(format!("cannot read standard input: {reason}"));
        let bytes =
            files::read_up_to_limit(io::stdin()).map_err(|error| failed(error.to_string()))?;
        if let Some(reason) = files::refusal(&bytes) {
            return Err(failed(reason));
        }
        source.text = Some(String::from_utf8_lossy(&bytes).into_owned());
    }
    Ok(source)
}

fn driver(setup: &Setup, purpose: Purpose) -> Result<Driver, Message> {
    setup.options.settings().map_err(Message::new)?;
    Ok(Driver {
        purpose,
        options: setup.options.clone(),
        clang: setup.clang.clone(),
        ..Driver::default()
    })
}

/// A command that proves nothing and changes nothing.
fn look(args: &args::Batch, purpose: Purpose) -> Result<Status, Stop> {
    batch::run(args, driver(&args.setup, purpose)?, Edits::default(), None, None)
}

fn verify(
    args: &Verify,
    purpose: Purpose,
    edits: Edits,
    script: Option<&Script>,
) -> Result<Status, Stop> {
    let mut driver = driver(&args.batch.setup, purpose)?;
    if let Some(folder) = &args.dump_smt {
        let failed = |error| Message::new(format!("cannot create {}: {error}", folder.display()));
        std::fs::create_dir_all(folder).map_err(failed)?;
    }
    driver.dump = args.dump;
    driver.dump_smt = args.dump_smt.clone();
    driver.cross_check = args.cross_check;
    driver.stats = args.stats;
    let inspecting =
        args.dump.is_some() || args.dump_smt.is_some() || args.cross_check || args.stats;
    if !args.batch.setup.no_cache && !inspecting {
        driver.cache = Cache::new();
    }
    driver.writes_baseline = args.write_baseline.is_some();
    // A test must meet its expectation by itself, and a new baseline holds every finding.
    let stands_alone = purpose == Purpose::Test || driver.writes_baseline;
    driver.gate = args.gate.gate(if stands_alone {
        BaselineChoice::None
    } else {
        BaselineChoice::Configured
    });
    let record = args.write_baseline.as_deref().map(Baseline::empty);
    batch::run(&args.batch, driver, edits, record, script)
}

fn serve(args: &Lsp) -> Result<Status, Stop> {
    let mut driver = driver(&args.setup, Purpose::Verify)?;
    driver.gate = args.gate.gate(BaselineChoice::Configured);
    let (config, build) = (args.setup.config.clone(), args.setup.build.clone());
    match lsp::serve(lsp::Setup { driver, jobs: args.jobs.map(usize::from), config, build }) {
        Ok(Ending::AfterShutdown) => Ok(Status::Success),
        Ok(Ending::Abrupt) => Ok(Status::Failed),
        Err(error) => Err(Message::new(format!("the language server stopped: {error}")).into()),
    }
}
