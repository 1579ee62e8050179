//! Random kernels that synchronise, judged by an oracle. `scripts/protocols` runs more of them.

use std::process::Command;

use crate::support::{Run, repository};

#[test]
fn no_random_protocol_gets_a_wrong_verdict() {
    let mut command = Command::new(repository("scripts/protocols"));
    let run =
        Run::of(command.args(["100", "--timeout=10", "--bin", env!("CARGO_BIN_EXE_racefree")]));
    run.expect(0, &["100 programs, 0 wrong"]);
    // Both verdicts must occur, or the test would show nothing.
    let total = run.out.lines().last().unwrap();
    assert!(!total.contains("verified 0/") && !total.contains("confirmed 0/"), "{}", run.out);
}

#[test]
fn the_oracle_knows_each_rule() {
    let mut command = Command::new("python3");
    command.args(["-m", "unittest", "random_protocols.test_oracle"]);
    Run::of(command.current_dir(repository("scripts"))).expect(0, &[]);
}
