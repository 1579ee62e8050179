//! Checks that would catch a wrong verdict. A few of each run with the tests; `scripts/selftest`
//! runs any number.
//!
//! Random kernels are held to an oracle that shares no code with the product, and to Oclgrind.
//! Mutants of verified kernels are held to the interpreter.

mod edit;
mod flat;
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
use crate::ir::Kernel;
use crate::prove::{Fault, Proof, Suspect};
use crate::verdict::Outcome;
use crate::witness;

/// The value of `SELFTEST_<name>`, which `scripts/selftest` sets.
fn setting<T: FromStr>(name: &str, default: T) -> T {
    let Ok(text) = std::env::var(format!("SELFTEST_{name}")) else { return default };
    text.parse().unwrap_or_else(|_| panic!("SELFTEST_{name} cannot be {text}"))
}

fn deadline() -> Deadline {
    Deadline::new(Duration::from_secs(setting("TIMEOUT", 10)), Default::default())
}

/// Looks for any fault by running the kernel, with no help from the prover.
fn search_blindly(kernel: &Kernel, checks: &Checks, sources: &SourceMap) -> Outcome {
    let nothing_proved =
        Suspect { fault: Fault::Irreducible(kernel.entry), scenarios: Vec::new(), gave_up: None };
    witness::judge(
        kernel,
        checks,
        Proof { suspects: vec![nothing_proved], ..Proof::default() },
        sources,
        &deadline(),
    )
}
