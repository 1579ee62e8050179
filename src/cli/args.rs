//! The command line's grammar.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;

use super::discover::Shard;
use crate::base::settings::Dump;
use crate::driver::options::Options;
use crate::driver::{BaselineChoice, Gate};
use crate::front::Rules;
use crate::report::{Detail, FailOn, Format};
use crate::verdict::Kind;

const EXIT_STATUS: &str = "\
Exit status:
  0  everything is verified, valid or as expected
  1  a defect, a rejected input or an unmet expectation
  2  wrong usage, or a broken environment
  3  no defect, but some kernel is unknown";

/// Proves GPU kernels free of data races and barrier divergence, or shows two threads that go wrong
#[derive(Debug, Parser)]
#[command(name = "racefree", after_help = EXIT_STATUS, args_override_self = true, arg_required_else_help = true)]
#[command(subcommand_help_heading = "Commands (`racefree help verify` lists the options)")]
#[command(override_usage = "racefree [verify] [OPTIONS] <PATH>...\n       racefree <COMMAND> ...")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print the versions of racefree and Z3
    #[arg(short = 'V', long)]
    pub version: bool,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Verify every kernel in the files and folders (the default)
    #[command(after_help = EXIT_STATUS)]
    #[group(skip)]
    Verify {
        #[command(flatten)]
        args: Box<Verify>,
        #[command(flatten)]
        edits: Edits,
    },
    /// Run a Python script with no GPU, and verify the Triton launches that it makes
    #[command(after_help = EXIT_STATUS)]
    Triton(Box<Script>),
    /// Name the kernels, their instances and their launches, with no proof
    List(Box<Batch>),
    /// Check syntax, types and well-formedness, with no solver
    Check(Box<Check>),
    /// Print a kernel as a program that runs from barrier to barrier
    Transform(Box<Transform>),
    /// Hold each file to the expectation in its header
    Test(Box<Verify>),
    /// Serve an editor, on standard input and output
    Lsp(Box<Lsp>),
    /// Print the settings in force for a file
    Settings(Box<Settings>),
    /// Explain a kind of finding, or list the kinds
    Explain {
        #[arg(value_parser = PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(|name| name.parse::<Kind>()))]
        kind: Option<Kind>,
    },
    /// Print a completion script for a shell
    Completions { shell: Shell },
    /// Print the manual page
    Man,
}

// Where options come from. A doc comment here would become the description of each command.
#[derive(Debug, Args)]
pub(super) struct Setup {
    /// Use this configuration, and look for no racefree.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Take macros and include folders from the compile_commands.json in this folder
    #[arg(short = 'p', long = "compile-commands", value_name = "DIR")]
    pub build: Option<PathBuf>,
    /// The clang to run for CUDA and OpenCL
    #[arg(long, value_name = "PROGRAM")]
    pub clang: Option<PathBuf>,
    /// Print every finding, kernel and assumption in full
    #[arg(short, long)]
    pub verbose: bool,
    /// When to use colour
    #[arg(long, alias = "colour", value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Neither read nor write cached results
    #[arg(long)]
    pub no_cache: bool,
    #[command(flatten)]
    pub options: Options,
}

// Which files to look at, and how to report on them.
#[derive(Debug, Args)]
pub(super) struct Batch {
    /// Kernel files (.cu, .hip, .cl, .opencl, .comp, .hlsl, .spv, .wgsl, .bpl, .gbpl), folders to
    /// search for them, or - for
    /// standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Print only what fails the run
    #[arg(short, long, overrides_with = "verbose")]
    pub quiet: bool,
    /// The most threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Take only the Kth of N stable parts of the files, from 1
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub setup: Setup,
}

// Which findings fail a run.
#[derive(Debug, Args)]
pub(super) struct GateArgs {
    /// The mildest verdict that fails the run [default: unknown]
    #[arg(long, value_enum, value_name = "VERDICT")]
    fail_on: Option<FailOn>,
    /// Accept the findings that are in this file
    #[arg(long, value_name = "FILE", help_heading = "Baseline")]
    baseline: Option<PathBuf>,
    /// Ignore the baseline that racefree.toml names
    #[arg(long, conflicts_with = "baseline", help_heading = "Baseline")]
    no_baseline: bool,
}

impl GateArgs {
    /// `default` is the baseline if these arguments say nothing of one.
    pub fn gate(&self, default: BaselineChoice) -> Gate {
        let baseline = match &self.baseline {
            Some(path) => BaselineChoice::File(path.clone()),
            None if self.no_baseline => BaselineChoice::None,
            None => default,
        };
        Gate { baseline, fail_on: self.fail_on }
    }
}

impl Batch {
    pub fn detail(&self) -> Detail {
        match (self.quiet, self.setup.verbose) {
            (true, _) => Detail::Quiet,
            (_, true) => Detail::Verbose,
            _ => Detail::Normal,
        }
    }
}

// What `verify` may change in the user's files.
#[derive(Clone, Copy, Debug, Default, Args)]
pub(super) struct Edits {
    /// Apply the checked fixes until none is left, and report on what remains
    #[arg(long, help_heading = "Edits")]
    pub fix: bool,
    /// Record the inferred conditions in racefree.toml
    #[arg(long, conflicts_with = "write_baseline", help_heading = "Edits")]
    pub write_conditions: bool,
    /// Change no file, and print as a patch what --fix or --write-conditions would change
    #[arg(long, conflicts_with_all = ["format", "write_baseline"], help_heading = "Edits")]
    pub diff: bool,
}

impl Edits {
    pub fn are_wanted(self) -> bool {
        self.fix || self.diff || self.write_conditions
    }

    /// `--diff` alone is about the fixes.
    pub fn wants_fixes(self) -> bool {
        self.fix || (self.diff && !self.write_conditions)
    }
}

#[derive(Debug, Args)]
pub(super) struct Verify {
    #[command(flatten)]
    pub batch: Batch,
    #[command(flatten)]
    pub gate: GateArgs,
    /// Accept every finding of this run, and write them to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "shard"], help_heading = "Baseline")]
    pub write_baseline: Option<PathBuf>,
    /// Report the time of each stage, and how each proof was made
    #[arg(long, help_heading = "Inspection")]
    pub stats: bool,
    /// Print a stage of the work on each kernel, on standard error
    #[arg(long, value_enum, value_name = "STAGE", help_heading = "Inspection")]
    pub dump: Option<Dump>,
    /// Save the solver's queries in this folder, as SMT-LIB
    #[arg(long, value_name = "DIR", help_heading = "Inspection")]
    pub dump_smt: Option<PathBuf>,
    /// Have Z3 repeat every proof that was made without it
    #[arg(long, help_heading = "Inspection")]
    pub cross_check: bool,
}

#[derive(Debug, Args)]
#[command(mut_arg("paths", |paths| {
    let paths = paths.required(false).required_unless_present("recording").trailing_var_arg(true);
    paths.value_name("SCRIPT").help("The script, and then its own arguments")
}))]
pub(super) struct Script {
    #[command(flatten)]
    pub verify: Verify,
    /// The Python that has your Triton and torch [default: python3]
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// Stop the script if it makes no new launch for this long [default: twice --timeout, and at
    /// least 20]
    #[arg(long, value_name = "SECONDS")]
    pub script_timeout: Option<u64>,
    /// What `pytest --racefree` has recorded, in place of a script
    #[arg(long, value_name = "DIR", hide = true, conflicts_with = "paths")]
    pub recording: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct Check {
    /// Check only that the files are valid Boogie, and not the rules for kernels
    #[arg(long)]
    pub boogie_only: bool,
    #[command(flatten)]
    pub batch: Batch,
}

impl Check {
    pub fn rules(&self) -> Rules {
        if self.boogie_only { Rules::Language } else { Rules::Kernel }
    }
}

#[derive(Debug, Args)]
pub(super) struct Lsp {
    #[command(flatten)]
    pub gate: GateArgs,
    /// The most threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Some clients name the transport. There is no other
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
    #[command(flatten)]
    pub setup: Setup,
}

#[derive(Debug, Args)]
pub(super) struct Settings {
    /// A kernel file
    pub file: PathBuf,
    #[command(flatten)]
    pub gate: GateArgs,
    #[command(flatten)]
    pub setup: Setup,
}

#[derive(Debug, Args)]
pub(super) struct Transform {
    /// A kernel file
    pub file: PathBuf,
    /// How far to take the program
    #[arg(long, value_enum, default_value_t)]
    pub stage: Stage,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    pub format: Notation,
    #[command(flatten)]
    pub setup: Setup,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Stage {
    /// As it was read
    Parsed,
    /// Split at its barriers, with its accesses logged
    #[default]
    Intervals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Notation {
    /// A Boogie program
    #[default]
    Boogie,
    /// The graph of barriers, for Graphviz
    Dot,
}

/// Puts the command first: one that follows only options, or else `verify`.
pub(super) fn with_default_command(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_command = |word: &OsString| {
        word.to_str().is_some_and(|word| Command::has_subcommand(word) || word == "help")
    };
    let is_own_flag =
        |word: &OsString| matches!(word.to_str(), Some("-h" | "--help" | "-V" | "--version"));
    if words.get(1).is_none_or(|word| is_command(word) || is_own_flag(word)) {
        return words;
    }
    match (2..words.len()).find(|&at| is_command(&words[at]) && are_options(&words[1..at])) {
        Some(at) => words[1..=at].rotate_right(1),
        None => words.insert(1, "verify".into()),
    }
    words
}

/// Whether the words are whole options, so that the next is neither a value nor a second path.
fn are_options(words: &[OsString]) -> bool {
    let start = ["racefree", "verify"].map(OsString::from);
    let lacks_path = |error: clap::Error| error.kind() == ErrorKind::MissingRequiredArgument;
    words.iter().all(|word| word != "--")
        && Cli::try_parse_from(start.iter().chain(words)).is_err_and(lacks_path)
}
