//! Random CUDA programs, judged by running them on the CPU. `scripts/programs` runs more of them.

use std::process::Command;

use crate::support::{Run, repository};

#[test]
fn no_random_program_with_a_race_is_verified() {
    let mut command = Command::new(repository("scripts/programs"));
    let run = Run::of(command.args(["20", "--bin", env!("CARGO_BIN_EXE_racefree")]));
    assert!(!run.out.contains("is racy, but"), "{}", run.out);
    // The last line has the figures. Both verdicts must occur, or the test would show nothing.
    assert!(run.out.contains("20 programs, "), "{run:?}");
    assert!(!run.out.contains("verified 0/") && !run.out.contains("confirmed 0/"), "{}", run.out);
}
