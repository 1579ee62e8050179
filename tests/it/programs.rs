//! Random CUDA programs, judged by running them on the CPU. `scripts/programs` runs more of them.

use std::process::Command;

use crate::support::{Run, repository};

#[test]
fn no_random_program_gets_a_wrong_verdict() {
    let mut command = Command::new(repository("scripts/programs"));
    let run = Run::of(command.args(["20", "--bin", env!("CARGO_BIN_EXE_racefree")]));
    run.expect(0, &["20 programs, 0 wrong"]);
    // Both verdicts must occur, or the test would show nothing.
    assert!(!run.out.contains("verified 0/") && !run.out.contains("confirmed 0/"), "{}", run.out);
}
