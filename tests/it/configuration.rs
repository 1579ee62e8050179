//! `racefree.toml`, compilation databases, and allow comments.

use serde_json::json;

use crate::support::{Run, Tree, kernel, racy, safe};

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
    tree.run("k.bpl").expect(1, &["verified k [far] in k.bpl", "kernel: k [near]", "2 kernels"]);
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
    tree.run("k.cu").expect(1, &["verified rows", "verified one", "kernel: many", "3 kernels"]);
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
    tree.run("k.bpl").expect(0, &["1 unknown", "1 finding allowed"]);
    assert_eq!(tree.kernels("k.bpl")[0]["findings"][0]["accepted"], "comment");
    tree.write("k.bpl", kernel("x := A[tid + 1]; // racefree: allow(race) fine\nx := A[tid + 2];"));
    tree.run("k.bpl").expect(1, &["1 defect", "A[tid + 2]"]);
    tree.write("k.bpl", kernel("x := A[tid + 1]; // racefree: allow(assertion, raec) wrong kinds"));
    tree.run("k.bpl").expect(1, &["unused `allow(assertion)`", "`raec` is not a kind"]);
    tree.write("k.bpl", kernel("x := A[tid]; // racefree: allow(race) fixed since"));
    tree.run("k.bpl").expect(0, &["verified k", "unused `allow(race)`", "k.bpl:7:19"]);
    tree.write("k.bpl", kernel("x := y; // racefree: allow(input) no"));
    tree.run("k.bpl").expect(1, &["rejected"]);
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

#[test]
fn a_comment_that_stands_alone_allows_the_next_line() {
    let tree = Tree::new(&[]);
    let run = |body: &str| {
        tree.write("k.bpl", kernel(body).replace('\n', "\r\n"));
        tree.run("k.bpl")
    };
    // The race stays on one line throughout, so the cache must notice the comments above it.
    run("// no reason\n  // at all\n  x := A[tid + 1];").expect(1, &[]);
    let wrapped = run("// racefree: allow(race) stale\n  // is fine\n  x := A[tid + 1];");
    assert!(!wrapped.expect(0, &["1 finding allowed"]).out.contains("unused"));
    run("/* racefree: allow(race) fine */\n  x := A[tid + 1];").expect(0, &[]);
    run("x := 0; // racefree: allow(race) trails\n  x := A[tid + 1];").expect(1, &["unused"]);
    run("/* racefree: allow(race) leads */ x := 0;\n  x := A[tid + 1];").expect(1, &["unused"]);
    run("// racefree: allow(race) apart\n\n  x := A[tid + 1];").expect(1, &["the line below"]);
    run("// racefree: allow(race) one\n  x := A[tid + 1];\n  x := A[tid + 2];").expect(1, &[]);
}

fn undecided() -> String {
    kernel("call f();") + "procedure f() { call f(); }"
}

#[test]
fn fail_on_defect_passes_only_what_is_unknown() {
    let tree = Tree::new(&[("u.bpl", &undecided()), ("r.bpl", &racy()), ("bad.bpl", "}")]);
    for (words, status) in [("u.bpl", 0), ("u.bpl r.bpl", 1), ("bad.bpl", 1), ("u.bpl no.bpl", 2)] {
        tree.run(&format!("--fail-on defect {words}")).expect(status, &[]);
    }
    tree.run("u.bpl").expect(3, &[]);
    tree.write("racefree.toml", "fail-on = 'defect'");
    tree.write("core/racefree.toml", "");
    tree.write("core/u.bpl", undecided());
    tree.run("u.bpl").expect(0, &["unknown"]);
    tree.run("u.bpl core").expect(3, &[]);
    tree.run("--fail-on unknown u.bpl").expect(3, &[]);
    tree.run("test u.bpl").expect(1, &[]);
    tree.run("--format junit u.bpl").expect(0, &[r#"errors="0" skipped="1""#]);
    tree.run("--format github u.bpl").expect(0, &["::notice "]);
    tree.run("--format sarif u.bpl").expect(0, &[r#""level":"note""#]);
}

#[test]
fn a_configured_baseline_is_read_and_never_written() {
    let tree = Tree::new(&[("src/k.bpl", &racy()), ("own/k.bpl", &racy())]);
    tree.write("racefree.toml", "baseline = 'known.json'");
    tree.write("own/racefree.toml", "baseline = '../own.json'");
    tree.run("src").expect(2, &["--write-baseline known.json"]);
    assert!(!tree.path("known.json").exists());
    tree.run("settings src/k.bpl").expect(0, &["baseline = \"known.json\"", "fail-on = \"unk"]);
    tree.run("--write-baseline known.json src").expect(0, &[]);
    tree.run("--write-baseline own.json own").expect(0, &[]);
    tree.run(".").expect(0, &["2 findings in the baseline"]);
    Run::of(tree.command(&["k.bpl"]).current_dir(tree.path("src"))).expect(0, &[]);
    tree.run("--baseline own.json .").expect(1, &["1 finding in the baseline"]);
    tree.run("--no-baseline src").expect(1, &[]);
    tree.run("test src").expect(1, &[]);
}

const BY_ARCHITECTURE: &str = "//--blockDim=32 --gridDim=1
__global__ void plain(int *a) { a[threadIdx.x * STEP] = threadIdx.x; }
__global__ void tuned(int *a) {
#if __CUDA_ARCH__ >= 900
  a[0] = threadIdx.x;
#endif
}";

#[test]
fn a_configured_database_gives_each_architecture_that_changes_a_kernel() {
    let tree = Tree::new(&[("src/k.cu", BY_ARCHITECTURE), ("src/k.bpl", &safe())]);
    tree.write("racefree.toml", "compile-commands = 'build'");
    tree.run("src/k.bpl").expect(0, &[]);
    tree.run("src/k.cu").expect(2, &["build/compile_commands.json"]);
    let command = "nvcc -Xcompiler -Wall,-DSTEP=1 -gencode arch=compute_80,code=sm_80 \
        -gencode arch=compute_86,code=sm_86 -gencode arch=compute_90,code=sm_90 -c k.cu";
    let database = json!([{"directory": tree.path("src"), "file": "k.cu", "command": command}]);
    tree.write("build/compile_commands.json", database.to_string());
    let kernels = tree.kernels("src/k.cu");
    let found = kernels.iter().map(|it| json!([it["kernel"], it["architecture"], it["verdict"]]));
    let wanted = json!([
        ["plain", null, "verified"],
        ["tuned", null, "verified"],
        ["tuned", "sm_90", "defect"]
    ]);
    assert_eq!(json!(Vec::from_iter(found)), wanted);
    assert!(kernels[1]["assumptions"].to_string().contains("for sm_80 or sm_86;"));
    tree.run("--arch sm_86 src/k.cu").expect(0, &[]);
    tree.run("settings src/k.cu")
        .expect(0, &["compile-commands = \"build\"", "# also compiled for sm_86, sm_90"]);
    // A baseline does not tell architectures apart.
    tree.run("--arch sm_90 --write-baseline known.json src/k.cu").expect(0, &[]);
    tree.run("--baseline known.json src/k.cu").expect(0, &[]);
}
