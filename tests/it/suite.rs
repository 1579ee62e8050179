//! Every kernel that the project ships does what its header says.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Run, Tree, repository, text};

/// Runs `racefree test` with `--cross-check`. If Z3 contradicts a proof the program panics, which
/// [`Run::of`] refuses whatever the header expects.
fn hold_to_headers(folder: &str) {
    // With time to spare, the findings do not depend on the machine's speed.
    let words = ["test", "--cross-check", "--stats", "--timeout=600", "--format=json"];
    let run = Run::of(Tree::new(&[]).command(&words).arg(repository(folder)));
    let report = run.json();
    for remarks in ["errors", "unmet", "warnings"] {
        assert!(report[remarks] == json!([]), "{remarks}: {:#}", report[remarks]);
    }
    assert_eq!(run.status, 0, "{}", run.err);
    let kernels = report["kernels"].as_array().unwrap();
    let repeated = |kernel: &Value| kernel["stats"]["counts"]["proofs that Z3 repeated"].as_u64();
    assert!(kernels.iter().filter_map(repeated).sum::<u64>() > 0, "nothing was cross-checked");
    for path in files(folder) {
        let is_reported = |kernel: &Value| path.as_os_str() == text(&kernel["file"]);
        let source = fs::read_to_string(&path).unwrap();
        let is_test = source.starts_with("//pass") || source.starts_with("//xfail");
        assert!(!is_test || kernels.iter().any(is_reported), "{} was skipped", path.display());
    }
}

fn files(folder: &str) -> Vec<PathBuf> {
    let paths = ignore::Walk::new(repository(folder)).map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file()).collect()
}

#[test]
fn testsuite() {
    hold_to_headers("testsuite");
}

#[test]
fn examples() {
    hold_to_headers("examples");
}

fn hold_sources_to_headers(clang: &str) {
    let mut sources = files("testsuite");
    sources
        .retain(|path| path.extension().is_some_and(|it| it == "cu" || it == "cl" || it == "hip"));
    let words = ["test", "--timeout=600", "--format=short", "--clang", clang];
    Run::of(Tree::new(&[]).command(&words).args(sources)).expect(0, &[]);
}

#[test]
fn the_oldest_clang_gives_the_same_verdicts() {
    hold_sources_to_headers("clang-14");
}

#[test]
fn the_newest_clang_gives_the_same_verdicts() {
    hold_sources_to_headers("clang-22");
}

#[test]
fn safe_kernels_expect_a_proof_and_have_a_racy_twin() {
    let mut safe = files("testsuite");
    safe.retain(|path| path.file_name().unwrap().to_str().unwrap().contains(".safe."));
    assert!(!safe.is_empty());
    for path in safe {
        let twin = path.with_file_name(
            path.file_name().unwrap().to_str().unwrap().replace(".safe.", ".racy."),
        );
        assert!(!fs::read_to_string(&path).unwrap().starts_with("//xfail"), "{}", path.display());
        assert!(
            fs::read_to_string(&twin).is_ok_and(|text| text.starts_with("//xfail:")),
            "{}",
            twin.display()
        );
    }
}

#[test]
fn faulty_kernels_mark_the_lines_at_fault() {
    // What is wrong with these is a declaration that they lack.
    let on_no_line = ["ill-formed/no-barrier.bpl", "ill-formed/no-kernel.bpl"];
    let mut faulty = 0;
    for path in files("testsuite") {
        let source = fs::read_to_string(&path).unwrap();
        if source.starts_with("//xfail") && !on_no_line.iter().any(|name| path.ends_with(name)) {
            assert!(
                source.contains("//~ "),
                "{} has no marker, such as `//~ race`",
                path.display()
            );
            faulty += 1;
        }
    }
    assert!(faulty > 0);
}

#[test]
fn the_examples_in_explanations() {
    let tree = Tree::new(&[]);
    for kind in tree.run("explain").out.lines().map(|line| line.split(' ').next().unwrap()) {
        let lesson = tree.run(&format!("explain {kind}")).out;
        let blocks: Vec<_> = lesson
            .split("```cuda\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
            .collect();
        assert!(!blocks.is_empty(), "{kind} has no example");
        for (index, block) in blocks.iter().enumerate() {
            let folder = if block.starts_with("//") { "headed" } else { "bare" };
            tree.write(&format!("{folder}/{kind}-{index}.cu"), block);
        }
    }
    tree.run("test headed").expect(0, &[]);
    tree.run("check bare").expect(0, &[]);
}
