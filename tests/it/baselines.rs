//! Baselines: what they go on accepting, what they refuse, and what they call stale.

use std::fs;

use serde_json::Value;

use crate::support::{Tree, kernel, racy, repository, safe, text};

#[test]
fn a_baseline_passes_only_what_it_holds() {
    let tree = Tree::new(&[("src/old.bpl", &racy()), ("src/good.bpl", &safe()), ("ci/.keep", "")]);
    tree.run("--write-baseline ci/known.json src").expect(0, &["1 finding in the baseline"]);
    let written = fs::read_to_string(tree.path("ci/known.json")).unwrap();
    let record = concat!(
        r#"{"file":"../src/old.bpl","kernel":"k","kind":"race","#,
        r#""code":[["A[tid]:=tid;"],["x:=A[tid+1];"]],"confirmed":true}"#
    );
    assert_eq!(written, format!("{{\"version\":2,\"findings\":[\n{record}\n]}}\n"));

    let run = || tree.run(&format!("--baseline ci/known.json {}", tree.path("src").display()));
    tree.write("src/old.bpl", format!("// moved\n\n{}", racy().replace("  ", "\t")));
    run().expect(0, &["1 defect"]);
    tree.write("src/good.bpl", kernel("call f();") + "procedure f() { call f(); }");
    run().expect(3, &["1 unknown"]);
    tree.write("src/old.bpl", kernel("x := A[tid + 1];\nx := A[tid + 1];"));
    assert_eq!(run().expect(1, &[]).out.matches("error[race]").count(), 1);
}

#[test]
fn a_possible_fault_in_the_baseline_does_not_excuse_a_confirmed_one() {
    let tree = Tree::new(&[("k.bpl", &racy())]);
    tree.run("--write-baseline known.json k.bpl");
    tree.write(
        "known.json",
        fs::read_to_string(tree.path("known.json")).unwrap().replace("true", "false"),
    );
    tree.run("--baseline known.json k.bpl").expect(1, &["error[race]"]);
    assert_eq!(check(&tree, "k.bpl", 1), NONE);
}

#[test]
fn a_new_baseline_holds_the_faults_that_its_races_lead_to() {
    let text = "procedure {:barrier} BARRIER(); type {:thread_id} Id = int; var A, B: [int]int;
        procedure {:kernel} k(tid: Id) requires 0 <= tid && tid < 4; modifies A, B; { var x: int;
          A[0] := tid;
          x := A[0];
          B[x] := tid;
        }";
    let tree = Tree::new(&[("k.bpl", text)]);
    assert!(!tree.run("k.bpl").out.contains("race on `B`"));
    tree.run("--write-baseline known.json k.bpl").expect(0, &[]);
    assert!(fs::read_to_string(tree.path("known.json")).unwrap().contains("B[x]:=tid;"));
    tree.run("--baseline known.json k.bpl").expect(0, &[]);
    tree.run("--baseline known.json --no-cache k.bpl").expect(0, &[]);
}

#[test]
fn a_baseline_accepts_its_lines_under_another_unconfirmed_kind() {
    let source =
        "kernel void k(global int *a, int n) { a[get_global_id(0) * n] = get_local_id(0); }";
    let tree = Tree::new(&[("k.cl", source)]);
    tree.run("--write-baseline known.json k.cl");
    let known = fs::read_to_string(tree.path("known.json")).unwrap();
    assert!(known.contains("needs-precondition"), "{known}");
    tree.write("known.json", known.replace("needs-precondition", "race"));
    tree.run("--baseline known.json k.cl").expect(0, &[]);
    tree.run("--baseline known.json --strict k.cl").expect(1, &[]);
}

#[test]
fn a_baseline_accepts_a_time_out_only_where_it_has_a_finding() {
    let tree = Tree::new(&[("racy.bpl", &racy()), ("safe.bpl", &safe())]);
    tree.run("--write-baseline known.json .").expect(0, &[]);
    tree.run("--baseline known.json --timeout 1e-9 racy.bpl").expect(0, &["unknown"]);
    tree.run("--baseline known.json --timeout 1e-9 safe.bpl").expect(3, &["unknown"]);
}

#[test]
fn an_unusable_baseline_is_an_error() {
    let tree =
        Tree::new(&[("k.bpl", &racy()), ("new.json", r#"{"version": 3}"#), ("cut.json", "{")]);
    tree.run("--baseline new.json k.bpl").expect(2, &["version 3"]);
    tree.run("--baseline cut.json k.bpl").expect(2, &["cut.json"]);
    tree.run("--write-baseline cut.json k.bpl gone.bpl").expect(2, &["no baseline was written"]);
    assert_eq!(fs::read_to_string(tree.path("cut.json")).unwrap(), "{");
    assert_eq!(text(&tree.kernels("k.bpl")[0]["verdict"]), "defect");
}

/// Checks the tree against its baseline, and gives the warnings.
#[track_caller]
fn check(tree: &Tree, words: &str, status: i32) -> Vec<String> {
    let run = tree.run(&format!("--baseline known.json --format json {words}"));
    let warnings = run.expect(status, &[]).json()["warnings"].take();
    let message = |warning: &Value| text(&warning["message"]).to_owned();
    warnings.as_array().unwrap().iter().map(message).collect()
}

const NONE: [&str; 0] = [];

fn recorded(files: &[(&str, &str)]) -> Tree {
    let tree = Tree::new(files);
    tree.run("--write-baseline known.json .").expect(0, &[]);
    tree
}

#[test]
fn statements_may_be_joined_and_split() {
    let layouts = [
        "if (tid > 0) { x := A[tid + 1] + A[tid + 2]; }",
        "if (tid>0)\n{\n\tx:=A[tid+1] /* left */\n\t+A[tid+2]; // right\n}",
    ];
    for written in layouts {
        let tree = recorded(&[("k.bpl", &kernel(written))]);
        for now in layouts {
            tree.write("k.bpl", kernel(now).replace('\n', "\r\n"));
            assert_eq!(check(&tree, ".", 0), NONE, "{now}");
            tree.write("k.bpl", kernel(&format!("{now}\n{now}")));
            check(&tree, ".", 1);
            tree.write("k.bpl", kernel(&now.replace('2', "3")));
            check(&tree, ".", 1);
        }
    }
}

#[test]
fn a_line_may_be_split_but_a_new_statement_cannot_hide_on_one() {
    let tree = recorded(&[("k.bpl", &kernel("x := A[tid + 1]; x := A[tid + 2];"))]);
    tree.write("k.bpl", kernel("x := A[tid + 1];\nx := A[tid + 2];"));
    assert_eq!(check(&tree, ".", 0), NONE);
    tree.write("k.bpl", kernel("x := A[tid + 1]; x := A[tid + 2]; x := A[tid + 3];"));
    check(&tree, ".", 1);
}

#[test]
fn a_file_keeps_its_entries_when_it_moves_and_a_copy_gets_none() {
    let tree = recorded(&[("a/k.bpl", &racy()), ("a/safe.bpl", &safe())]);
    tree.write("b/copy.bpl", racy());
    check(&tree, "b", 1);
    fs::remove_file(tree.path("a/k.bpl")).unwrap();
    for words in [".", "--no-cache -j1 .", "a", "b", "--shard 1/2 .", "--shard 2/2 ."] {
        assert_eq!(check(&tree, words, 0), NONE, "{words}");
    }
    tree.write("b/second copy.bpl", racy());
    check(&tree, "b/copy.bpl", 0);
    check(&tree, "'b/second copy.bpl'", 1);
}

#[test]
fn stale_entries_are_reported_only_by_a_run_that_looked() {
    let other = kernel("assert tid != 3;");
    let tree = recorded(&[("fixed.bpl", &racy()), ("gone.bpl", &other), ("safe.bpl", &safe())]);
    for words in ["safe.bpl", "--only-divergence .", "--timeout 1e-9 fixed.bpl"] {
        assert_eq!(check(&tree, words, 0), NONE, "{words}");
    }
    tree.write("fixed.bpl", safe());
    assert_eq!(check(&tree, "--kernel k fixed.bpl", 0), NONE);
    fs::remove_file(tree.path("gone.bpl")).unwrap();
    let wanted = [
        "1 stale entry in known.json: gone.bpl is gone",
        "1 stale entry in known.json: race no longer found in `k` in fixed.bpl",
    ];
    for runs in [&["."][..], &["."], &["--shard 1/2 .", "--shard 2/2 ."]] {
        let mut warnings: Vec<_> = runs.iter().flat_map(|words| check(&tree, words, 0)).collect();
        warnings.sort();
        assert_eq!(warnings, wanted);
    }
}

/// racefree 0.1.0, built from commit b828ee4, wrote `baseline.json` with `--write-baseline`, and
/// `tuned/racefree.toml` with `racefree settings`.
#[test]
fn the_files_of_the_first_release_still_pass() {
    let (tree, released) = (Tree::new(&[]), repository("tests/it/released"));
    for entry in ignore::Walk::new(&released).flatten().filter(|it| it.path().is_file()) {
        let name = entry.path().strip_prefix(&released).unwrap().to_str().unwrap();
        tree.write(&name.replace("baseline", "known"), fs::read(entry.path()).unwrap());
    }
    assert_eq!(check(&tree, ".", 0), NONE);
    let findings = |it: &Value| it["findings"].as_array().unwrap().len();
    assert_eq!(tree.kernels("--baseline known.json .").iter().map(findings).sum::<usize>(), 7);

    let source = fs::read_to_string(tree.path("src/shift.cu")).unwrap();
    let joined = source.replace("+\n", "+").replace("32)\n", "32)").replace("// fill", "// set");
    tree.write("src/shift.cu", joined.replace("] = ", "]\n="));
    fs::rename(tree.path("tuned/rotate.bpl"), tree.path("tuned/turn.bpl")).unwrap();
    assert_eq!(check(&tree, ".", 0), NONE);
}

#[test]
fn a_new_overload_with_the_same_race_is_shown() {
    let kernel = |ty: &str| format!("__global__ void k({ty} *a) {{\n  a[0] = threadIdx.x;\n}}\n");
    let tree = Tree::new(&[("k.cu", &kernel("int"))]);
    tree.run("--write-baseline known.json k.cu").expect(0, &[]);
    tree.write("k.cu", kernel("int") + &kernel("long"));
    for format in ["human", "short"] {
        tree.run(&format!("--baseline known.json --format {format} k.cu")).expect(1, &["k.cu:5:"]);
    }
}
