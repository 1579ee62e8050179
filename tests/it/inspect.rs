//! `--dump` and the log.

use crate::support::{Run, Tree, racy, safe};

fn tree() -> Tree {
    Tree::new(&[("racy.bpl", &racy()), ("safe.bpl", &safe())])
}

#[test]
fn the_ir_of_a_kernel_can_be_read() {
    insta::assert_snapshot!(tree().run("racy.bpl --dump ir").err);
}

#[test]
fn a_summary_lists_the_accesses() {
    insta::assert_snapshot!(tree().run("racy.bpl --dump summary").err);
}

#[test]
fn a_condition_is_shown_with_its_answer() {
    insta::assert_snapshot!(tree().run("racy.bpl --dump conditions").err);
}

#[test]
fn a_dump_changes_no_report_and_bypasses_the_cache() {
    let tree = tree();
    let plain = tree.verdicts(".");
    for stage in ["ir", "summary", "conditions"] {
        assert_eq!(tree.verdicts(&format!(". --dump {stage}")), plain);
        assert!(tree.run(&format!("safe.bpl --dump {stage}")).err.starts_with("kernel k\n"));
    }
}

#[test]
fn the_log_goes_to_standard_error_when_it_is_asked_for() {
    let tree = tree();
    let run = |filter| {
        let mut command = tree.command(&["safe.bpl", "--no-cache", "--format", "json"]);
        Run::of(command.env("RACEFREE_LOG", filter))
    };
    assert_eq!(run("").err, "");
    let logged = run("debug");
    assert!(logged.err.contains("first pass done") && !logged.err.contains("query:"));
    assert_eq!(logged.json()["kernels"][0]["verdict"], "verified");
    assert!(run("racefree::solver=trace").err.contains("query: unsat"));
    run("racefree=loud").expect(2, &["invalid RACEFREE_LOG"]);
}
