//! Checks that would catch a wrong verdict. A few of each run with the tests; `scripts/selftest`
//! runs any number.
//!
//! Random kernels are held to an oracle that shares no code with the product, and to Oclgrind.
//! Mutants of verified kernels are held to the interpreter.

mod edit;
mod flat;
mod forms;
mod generate;
mod model;
mod mutants;
mod oclgrind;
mod oracle;
mod print;
mod random;
mod replays;

use std::str::FromStr;
use std::time::Duration;

use crate::base::deadline::Deadline;
use crate::base::settings::Checks;
use crate::base::source::SourceMap;
use crate::base::stats::Stats;
use crate::ir::Kernel;
use crate::prove::{Fault, OpenFault};
use crate::report::{Finding, wording};
use crate::suggest::benign;
use crate::verdict::{self, Alarm, FaultAlarm, Outcome, Policy, Strictness};
use crate::witness::{self, Replay};

/// The value of `SELFTEST_<name>`, which `scripts/selftest` sets.
fn setting<T: FromStr>(name: &str, default: T) -> T {
    let Ok(text) = std::env::var(format!("SELFTEST_{name}")) else { return default };
    text.parse().unwrap_or_else(|_| panic!("SELFTEST_{name} cannot be {text}"))
}

fn deadline() -> Deadline {
    Deadline::new(Duration::from_secs(setting("TIMEOUT", 10)), Default::default())
}

/// The faults that a search for these open ones reproduces, in the words of a report.
fn reproduced(
    kernel: &Kernel,
    checks: &Checks,
    open: &[OpenFault],
    sources: &SourceMap,
) -> Vec<Finding> {
    let replays =
        witness::replay(kernel, checks, open, sources, &deadline(), &mut Stats::default());
    let benign = benign::find(&replays, kernel, checks, sources, &deadline());
    let alarm = |replay: Replay| {
        let is_benign = benign.contains(&replay.key);
        Alarm::Fault(Box::new(FaultAlarm { replay, inference: None, is_benign, fix: None }))
    };
    let outcome =
        Outcome { alarms: replays.into_iter().map(alarm).collect(), ..Outcome::default() };
    let policy = Policy { strictness: Strictness::Strict, allowance: &|_, _| None };
    let rulings = verdict::decide(outcome, &policy, sources).rulings;
    let mut findings = wording::findings(rulings, Some(kernel), sources);
    findings.retain(|finding| finding.confirmed);
    findings
}

/// Looks for any fault by running the kernel, with no help from the prover.
fn search_blindly(kernel: &Kernel, checks: &Checks, sources: &SourceMap) -> Vec<Finding> {
    let nothing_proved = OpenFault::without_scenarios(Fault::Irreducible(kernel.entry));
    reproduced(kernel, checks, &[nothing_proved], sources)
}
