//! `racefree.toml`, compilation databases, allow comments and baselines.

use std::fs;

use serde_json::json;

use crate::support::{Tree, kernel, racy, safe, text};

/// Safe only if N is 0 or at least 64.
fn offset() -> String {
    kernel("x := A[tid + N];")
}

#[test]
fn the_nearest_configuration_applies_by_path() {
    let racy = racy();
    let tree = Tree::new(
        &["a.bpl", "old/a.bpl", "own/a.bpl", "vendor/a.bpl"].map(|name| (name, racy.as_str())),
    );
    tree.write(
        "racefree.toml",
        "\u{feff}exclude = ['vendor']\r\n[[override]]\r\npath = 'o*'\r\nonly-divergence = true",
    );
    tree.write("own/racefree.toml", "");
    assert_eq!(tree.verdicts("."), ["a.bpl defect", "old/a.bpl verified", "own/a.bpl defect"]);
    assert_eq!(
        tree.verdicts("vendor/a.bpl own/../old/a.bpl"),
        ["vendor/a.bpl defect", "own/../old/a.bpl verified"]
    );
    assert_eq!(tree.verdicts("--config racefree.toml own"), ["own/a.bpl verified"]);
}

#[test]
fn a_kernel_is_checked_in_each_variant() {
    let config = "
        [[override]]
        kernel = 'other'
        only-divergence = true
        [[override]]
        kernel = 'k*'
        requires = ['N >= 0']
        variant = [{ name = 'far', requires = 'N >= 64' },
                   { name = 'near', requires = ['N < 64'] }]";
    let tree = Tree::new(&[("k.bpl", &offset()), ("racefree.toml", config)]);
    tree.run("k.bpl")
        .expect(1, &["verified k [far] in k.bpl", "defect k [near] in k.bpl", "2 kernels"]);
    tree.run("settings --kernel k k.bpl")
        .expect(0, &["name = \"far\"", r#"requires = ["N >= 0", "N >= 64"]"#]);
}

#[test]
fn options_for_one_kernel_leave_the_others_alone() {
    let source = "
        __global__ void rows(int *a, int width) { \
            a[blockIdx.x * width + threadIdx.x] = threadIdx.x; }
        __global__ void one(int *a) { a[threadIdx.x] = blockIdx.x; }
        __global__ void many(int *a) { a[threadIdx.x] = blockIdx.x; }";
    let config = "blockDim = 32\ngridDim = 4
        override = [{ kernel = 'rows', requires = ['width == 32'] },
                    { kernel = 'one', gridDim = 1 }]";
    let tree = Tree::new(&[("k.cu", source), ("racefree.toml", config)]);
    tree.run("k.cu").expect(1, &["verified rows", "verified one", "defect many", "3 kernels"]);
}

#[test]
fn layers_stack_in_order() {
    let config =
        "timeout = 1\nwarp-sync = 1\nsub-group-size = 1\ninclude = ['inc']\ndefine = ['B=config']";
    let tree = Tree::new(&[
        ("src/k.cu", "//pass\n//--warp-sync=2 --sub-group-size=2"),
        ("racefree.toml", config),
    ]);
    let command = "nvcc -DA=db -DB=db -c k.cu";
    let database = json!([{"directory": tree.path("src"), "file": "k.cu", "command": command}]);
    tree.write("build/compile_commands.json", database.to_string());
    let wanted = [
        "# configuration: racefree.toml",
        "timeout = 1.0",
        "warp-sync = 2",
        "sub-group-size = 3",
        r#"include = ["inc"]"#,
        r#"define = ["A=db", "B=config"]"#,
    ];
    tree.run("settings -p build --sub-group-size 3 src/k.cu").expect(0, &wanted);
    tree.run("-p nowhere src/k.cu").expect(2, &["nowhere/compile_commands.json"]);
}

#[test]
fn a_broken_configuration_stops_only_its_files() {
    let tree = Tree::new(&[("a/1.bpl", &safe()), ("a/2.bpl", &safe()), ("b/k.bpl", &safe())]);
    tree.write("a/racefree.toml", "\nalow-benign = true");
    let run = tree.run(".");
    run.expect(
        2,
        &["a/racefree.toml:2:1", "did you mean `allow-benign`?", "verified k in b/k.bpl"],
    );
    assert_eq!(run.err.matches("unknown key").count(), 1);
}

#[test]
fn a_comment_allows_one_kind_on_one_line() {
    let tree =
        Tree::new(&[("k.bpl", &kernel("x := A[tid + 1]; // racefree: allow(race) stale is fine"))]);
    tree.run("k.bpl").expect(0, &["unknown k", "1 finding allowed"]);
    assert_eq!(tree.kernels("k.bpl")[0]["findings"][0]["accepted"], "comment");
    tree.write("k.bpl", kernel("x := A[tid + 1]; // racefree: allow(race) fine\nx := A[tid + 2];"));
    tree.run("k.bpl").expect(1, &["defect k", "A[tid + 2]"]);
    tree.write("k.bpl", kernel("x := A[tid + 1]; // racefree: allow(assertion, raec) wrong kinds"));
    tree.run("k.bpl").expect(1, &["unused `allow(assertion)`", "`raec` is not a kind"]);
    tree.write("k.bpl", kernel("x := A[tid]; // racefree: allow(race) fixed since"));
    tree.run("k.bpl").expect(0, &["verified k", "unused `allow(race)`", "k.bpl:7:19"]);
    tree.write("k.bpl", kernel("x := y; // racefree: allow(input) no"));
    tree.run("k.bpl").expect(1, &["rejected"]);
}

#[test]
fn a_baseline_passes_only_what_it_holds() {
    let tree = Tree::new(&[("src/old.bpl", &racy()), ("src/good.bpl", &safe()), ("ci/.keep", "")]);
    tree.run("--write-baseline ci/known.json src").expect(0, &["1 finding in the baseline"]);
    let written = fs::read_to_string(tree.path("ci/known.json")).unwrap();
    let record = concat!(
        r#"{"file":"../src/old.bpl","kernel":"k","kind":"race","#,
        r#""code":["A[tid] := tid;","x := A[tid + 1];"],"confirmed":true}"#
    );
    assert_eq!(written, format!("{{\"version\":1,\"findings\":[\n{record}\n]}}\n"));

    let run = || tree.run(&format!("--baseline ci/known.json {}", tree.path("src").display()));
    tree.write("src/old.bpl", format!("// moved\n\n{}", racy().replace("  ", "\t")));
    run().expect(0, &["defect k"]);
    tree.write("src/good.bpl", kernel("call f();") + "procedure f() { call f(); }");
    run().expect(3, &["unknown k"]);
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
    assert!(fs::read_to_string(tree.path("known.json")).unwrap().contains("B[x] := tid;"));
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
fn a_comment_inside_a_string_allows_nothing() {
    let run = |statements: &str| {
        let source = format!("__global__ void k(int *a) {{\n*a = threadIdx.x; {statements}\n}}");
        Tree::new(&[("k.cu", &source)]).run("--blockDim=2 --gridDim=1 k.cu").status
    };
    assert_eq!(run(r#"printf("\" // racefree: allow(race)");"#), 1);
    assert_eq!(run(r#"printf("%c\"", '"'); // racefree: allow(race) "any""#), 0);
}

#[test]
fn an_unusable_baseline_is_an_error() {
    let tree =
        Tree::new(&[("k.bpl", &racy()), ("new.json", r#"{"version": 2}"#), ("cut.json", "{")]);
    tree.run("--baseline new.json k.bpl").expect(2, &["version 2"]);
    tree.run("--baseline cut.json k.bpl").expect(2, &["cut.json"]);
    tree.run("--write-baseline cut.json k.bpl gone.bpl").expect(2, &["no baseline was written"]);
    assert_eq!(fs::read_to_string(tree.path("cut.json")).unwrap(), "{");
    assert_eq!(text(&tree.kernels("k.bpl")[0]["verdict"]), "defect");
}

#[test]
fn an_allowed_race_hides_no_other() {
    let text = "procedure {:barrier} BARRIER(); type {:thread_id} Id = int; var A, B: [int]int;
        procedure {:kernel} k(tid: Id) requires 0 <= tid && tid < 4; modifies A, B; { var x: int;
          A[0] := tid; // racefree: allow(race) any winner will do
          x := A[0]; // racefree: allow(race) any winner will do
          B[x] := tid;
        }";
    let run = Tree::new(&[("k.bpl", text)]).run("--format short k.bpl");
    run.expect(3, &["k.bpl:5:", "race on `B`"]);
}
