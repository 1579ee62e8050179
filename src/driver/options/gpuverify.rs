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
    "verbose",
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

/// Options under which GPUVerify checks something else: the name, whether it takes a value, and
/// what we do.
const DIFFERENCES: &[(&str, bool, &str)] = &[
    ("atomic", true, "atomics conflict with every plain access"),
    ("clang-opt", true, "nothing is passed on to clang"),
    ("findbugs", false, "loops are checked for any number of iterations"),
    ("invariants-as-candidates", false, "every invariant must be proved"),
    ("loop-unwind", true, "loops are checked for any number of iterations"),
    ("no-annotations", false, "annotations are still read"),
    ("only-log", false, "races are still checked"),
    ("vcgen-opt", true, "every array is checked"),
];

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
        let flags = TUNING_FLAGS.iter().map(|&name| (name, false));
        let valued = TUNING_VALUES.iter().map(|&name| (name, true));
        let different = DIFFERENCES.iter().map(|&(name, takes_value, _)| (name, takes_value));
        command.args(flags.chain(valued).chain(different).map(|(name, takes_value)| {
            let arg = Arg::new(name).long(name).hide(true);
            if takes_value { arg.allow_hyphen_values(true) } else { arg.action(ArgAction::SetTrue) }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = DIFFERENCES
            .iter()
            .filter(|(name, ..)| matches.value_source(name) == Some(ValueSource::CommandLine));
        Ok(Ignored {
            notes: given
                .map(|(name, _, instead)| format!("--{name} has no effect: {instead}"))
                .collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.extend(&Self::from_arg_matches(matches)?);
        Ok(())
    }
}
