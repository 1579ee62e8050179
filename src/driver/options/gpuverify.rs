//! GPUVerify's options that are accepted and have no effect.

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

/// Flags that steer GPUVerify's own search or output.
const TUNING_FLAGS: &[&str] = &[
    "adversarial-abstraction",
    "asymmetric-asserts",
    "cuda",
    "debug",
    "equality-abstraction",
    "gen-smt2",
    "infer-info",
    "keep-temps",
    "math-int",
    "no-barrier-access-checks",
    "no-benign",
    "no-benign-tolerance",
    "no-constant-write-checks",
    "no-infer",
    "no-inline",
    "no-refined-atomics",
    "no-smart-predication",
    "no-source-loc-infer",
    "no-uniformity-analysis",
    "opencl",
    "silent",
    "staged-inference",
    "time",
    "verify",
];
const TUNING_VALUES: &[&str] = &[
    "boogie-opt",
    "bugle-opt",
    "call-site-analysis",
    "cruncher-opt",
    "error-limit",
    "k-induction-depth",
    "logic",
    "omit-infer",
    "opt-opt",
    "race-instrumenter",
    "solver",
    "time-as-csv",
];

/// Options under which GPUVerify checks something else.
const DIFFERENCES: &[Difference] = &[
    Difference::valued("atomic", "atomics conflict with every plain access"),
    Difference::valued("clang-opt", "nothing is passed on to clang"),
    Difference::flag("findbugs", "loops are checked for any number of iterations"),
    Difference::flag("invariants-as-candidates", "every invariant must be proved"),
    Difference::valued("loop-unwind", "loops are checked for any number of iterations"),
    Difference::flag("no-annotations", "annotations are still read"),
    Difference::flag("only-log", "races are still checked"),
    Difference::valued("vcgen-opt", "every array is checked"),
];

struct Difference {
    name: &'static str,
    form: Form,
    /// What we do instead.
    instead: &'static str,
}

#[derive(Clone, Copy)]
enum Form {
    Flag,
    Valued,
}

impl Difference {
    const fn flag(name: &'static str, instead: &'static str) -> Difference {
        Difference { name, form: Form::Flag, instead }
    }

    const fn valued(name: &'static str, instead: &'static str) -> Difference {
        Difference { name, form: Form::Valued, instead }
    }
}

fn hidden_option(name: &'static str, form: Form) -> Arg {
    let option = Arg::new(name).long(name).hide(true);
    match form {
        Form::Flag => option.action(ArgAction::SetTrue),
        Form::Valued => option.allow_hyphen_values(true),
    }
}

/// On the command line `--verbose` is racefree's own. In a header it is GPUVerify's.
pub(super) fn verbose() -> Arg {
    hidden_option("verbose", Form::Flag)
}

/// The notes that the ignored options call for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ignored {
    pub notes: Vec<String>,
}

impl Ignored {
    pub fn extend(&mut self, other: &Ignored) {
        super::extend(&mut self.notes, &other.notes, String::clone);
    }
}

impl Args for Ignored {
    fn augment_args(command: Command) -> Command {
        command
            .args(TUNING_FLAGS.iter().map(|name| hidden_option(name, Form::Flag)))
            .args(TUNING_VALUES.iter().map(|name| hidden_option(name, Form::Valued)))
            .args(DIFFERENCES.iter().map(|option| hidden_option(option.name, option.form)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut notes = Vec::new();
        for Difference { name, instead, .. } in DIFFERENCES {
            if matches.value_source(name) == Some(ValueSource::CommandLine) {
                notes.push(format!("--{name} has no effect: {instead}"));
            }
        }
        Ok(Ignored { notes })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.extend(&Self::from_arg_matches(matches)?);
        Ok(())
    }
}
