//! The human, SARIF and JUnit reports in full, for the kernels in `snapshots/kernels`.
//!
//! After a change to the wording, run `INSTA_UPDATE=always scripts/test --test it snapshots`, and
//! read the difference in `snapshots/` before you commit it.

use std::fs;

use serde_json::Value;

use crate::support::{Tree, racy, repository};

/// So long that no stage runs out of its share of it, however slow the machine.
const AMPLE_TIME: &str = "--timeout=100000";

/// A copy of the kernels, so that the reports hold only relative paths.
fn kernels() -> Tree {
    let (tree, folder) = (Tree::new(&[]), repository("tests/it/snapshots/kernels"));
    for entry in ignore::Walk::new(&folder) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&folder).unwrap();
            tree.write(name.to_str().unwrap(), fs::read(&path).unwrap());
        }
    }
    tree
}

/// Runs a command in each format, and compares the reports with the snapshots of this name.
#[track_caller]
fn compare(name: &str, tree: &Tree, command: &str, status: i32) {
    let report = |format: &str| {
        let run = tree.run(&format!("{command} --no-cache --format={format}"));
        assert_eq!((run.status, run.err.as_str()), (status, ""), "{}", run.out);
        run.out
    };
    let reports = [
        ("human", without_total_time(&report("human"))),
        ("sarif", sarif_results(&report("sarif"))),
        ("junit", without_times(&report("junit"))),
    ];
    for (format, text) in reports {
        snapshot(&format!("{name}-{format}"), &text);
    }
}

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// The totals of the human report end in `(0.25 s)`.
fn without_total_time(report: &str) -> String {
    let (totals, after) = report.rsplit_once(" s)\n").unwrap();
    let (before, seconds) = totals.rsplit_once('(').unwrap();
    assert!(seconds.parse::<f64>().is_ok(), "{report}");
    format!("{before}([time] s)\n{after}")
}

/// Each suite and case of a JUnit report has a `time="0.250"`.
fn without_times(report: &str) -> String {
    let mut parts = report.split(" time=\"");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (seconds, rest) = part.split_once('"').unwrap();
        assert!(seconds.parse::<f64>().is_ok(), "{report}");
        text += &format!(" time=\"[time]\"{rest}");
    }
    text
}

/// A SARIF log's one run. The description of the tool is always the same, and has its own snapshot.
fn sarif_results(report: &str) -> String {
    let mut log: Value = serde_json::from_str(report).unwrap();
    log["runs"][0]["tool"] = "[tool]".into();
    format!("{:#}", log["runs"])
}

#[test]
fn a_proof_and_its_assumptions() {
    compare("verified", &kernels(), &format!("verify {AMPLE_TIME} verified.cu"), 0);
}

#[test]
fn confirmed_faults_and_checked_fixes() {
    compare("faults", &kernels(), &format!("verify {AMPLE_TIME} faults"), 1);
}

#[test]
fn undecided_kernels_and_an_inferred_condition() {
    compare("undecided", &kernels(), &format!("verify {AMPLE_TIME} undecided"), 3);
}

#[test]
fn an_inferred_condition_as_a_defect() {
    let command = format!("verify {AMPLE_TIME} --strict undecided/precondition.cu");
    compare("strict", &kernels(), &command, 1);
}

#[test]
fn rejected_files() {
    compare("rejected", &kernels(), &format!("verify {AMPLE_TIME} rejected"), 1);
}

/// A nanosecond has passed when the clock is first read, however fast the machine.
#[test]
fn a_time_limit_that_has_passed() {
    compare("timeout", &kernels(), "verify --timeout=1e-9 faults/loop.bpl", 3);
}

#[test]
fn allow_comments_used_and_unused() {
    compare("allowed", &kernels(), &format!("verify {AMPLE_TIME} allowed.cu"), 0);
}

#[test]
fn a_baseline_with_a_known_and_a_new_finding() {
    let tree = kernels();
    tree.run(&format!("{AMPLE_TIME} --write-baseline=known.json faults/loop.bpl")).expect(0, &[]);
    snapshot("baseline-file", &fs::read_to_string(tree.path("known.json")).unwrap());
    let files = "faults/loop.bpl faults/null.cu";
    compare("baseline", &tree, &format!("verify {AMPLE_TIME} --baseline=known.json {files}"), 1);
}

#[test]
fn headers_met_and_unmet() {
    let tree = Tree::new(&[
        ("met.bpl", &format!("//xfail:race\n{}", racy())),
        ("unmet.bpl", &format!("//pass\n{}", racy())),
    ]);
    compare("headers", &tree, &format!("test {AMPLE_TIME} ."), 1);
}

/// The lessons are those of `racefree explain`, and are not repeated here.
#[test]
fn the_tool_and_its_rules_in_sarif() {
    let mut log = kernels().run("--format=sarif rejected").json();
    log["runs"][0]["results"] = "[results]".into();
    let driver = &mut log["runs"][0]["tool"]["driver"];
    assert_eq!(driver["version"], env!("CARGO_PKG_VERSION"));
    driver["version"] = "[version]".into();
    for rule in driver["rules"].as_array_mut().unwrap() {
        if let Some(help) = rule.get_mut("help") {
            assert!(help["text"].is_string() && help["text"] == help["markdown"], "{help}");
            *help = "[lesson]".into();
        }
    }
    snapshot("tool-sarif", &format!("{log:#}"));
}
