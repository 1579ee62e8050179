//! The step of the GitHub action that runs racefree.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::support::{Run, Tree, racy, repository, safe};

/// Gives the step's own result, and its outputs.
fn check(tree: &Tree, paths: &str, args: &str) -> (Run, String) {
    let temporary = tempfile::tempdir().unwrap();
    let (programs, outputs) = (temporary.path().join("racefree/bin"), temporary.path().join("out"));
    fs::create_dir_all(&programs).unwrap();
    symlink(env!("CARGO_BIN_EXE_racefree"), programs.join("racefree")).unwrap();
    let mut step = Command::new(repository("packaging/action"));
    step.arg("check").current_dir(tree.path(""));
    step.env("RUNNER_TEMP", temporary.path()).env("GITHUB_OUTPUT", &outputs);
    let run =
        Run::of(step.envs([("INPUT_PATHS", paths), ("INPUT_ARGS", args), ("INPUT_SARIF", "true")]));
    let mut summary = Vec::new();
    for line in fs::read_to_string(outputs).unwrap_or_default().lines() {
        summary.push(match line.strip_prefix("sarif=") {
            Some(path) => {
                let log: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
                format!("upload {}", log["runs"][0]["results"].as_array().unwrap().len())
            }
            None => line.to_owned(),
        });
    }
    (run, summary.join(", "))
}

#[test]
fn a_report_is_uploaded_unless_the_run_broke() {
    let open = "__global__ void k(int *a, int n) { a[threadIdx.x * n] = threadIdx.x; }";
    let tree = Tree::new(&[("safe.bpl", &safe()), ("racy.bpl", &racy()), ("open.cu", open)]);
    for (paths, expected) in [
        ("safe.bpl", "upload 0, status=0"),
        ("safe.bpl racy.bpl", "upload 1, status=1"),
        ("open.cu", "upload 1, status=3"),
        ("racy.bpl absent.bpl", "status=2"),
    ] {
        let (run, outputs) = check(&tree, paths, "");
        assert_eq!((run.status, outputs.as_str()), (0, expected), "{run:?}");
    }
    check(&tree, "", "").0.expect(2, &["needs 'paths'"]);
}

#[test]
fn inputs_are_words_and_never_code() {
    let tree =
        Tree::new(&[("a b.bpl", &safe()), ("$(touch ran);*.bpl", &racy()), ("-x.bpl", &safe())]);
    let (run, outputs) = check(&tree, "'a b.bpl'\r\n\"$(touch ran);*.bpl\" -x.bpl\n", "--kernel k");
    run.expect(0, &["::error "]);
    assert_eq!(outputs, "upload 1, status=1");
    assert!(!tree.path("ran").exists());
    let (run, outputs) = check(&tree, "'a b.bpl", "");
    assert!(run.status != 0 && outputs.is_empty(), "{run:?}");
}
