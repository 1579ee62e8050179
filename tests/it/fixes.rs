//! Checked fixes: the barriers that are offered, and those that must not be.

use std::fs;

use serde_json::Value;

use crate::support::{Tree, kernel, racy, repository, text};

const LAUNCH: &str = "//--blockDim=64 --gridDim=1\n";

/// The source with the fix of each finding that has one, applied alone.
fn patched(name: &str, source: &str) -> Vec<String> {
    let tree = Tree::new(&[(name, source)]);
    let kernels = tree.kernels(&format!("--timeout=1000 {name}"));
    assert_eq!(fs::read_to_string(tree.path(name)).unwrap(), source);
    let findings: Vec<_> =
        kernels.iter().flat_map(|kernel| kernel["findings"].as_array().unwrap()).collect();
    assert!(findings.iter().any(|finding| finding["kind"] == "race"), "{name}: {findings:?}");
    findings.iter().filter_map(|finding| Some(apply(finding.get("fix")?, source))).collect()
}

pub fn apply(fix: &Value, source: &str) -> String {
    let [line, column] =
        ["line", "column"].map(|key| fix["span"][key].as_u64().unwrap() as usize - 1);
    let start: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
    let offset = start + source[start..].chars().take(column).map(char::len_utf8).sum::<usize>();
    [&source[..offset], text(&fix["text"]), &source[offset..]].concat()
}

fn without_marker(line: &str) -> &str {
    line.split_once("//~").map_or(line, |(code, _)| code).trim()
}

/// Whether the second text is the first and one barrier, apart from comments and unused
/// declarations.
fn adds_one_barrier(racy: &str, safe: &str) -> bool {
    let is_code =
        |line: &&str| !line.is_empty() && !line.starts_with("//") && !line.starts_with("var base");
    let [racy, mut safe] = [racy, safe]
        .map(|text| text.lines().map(without_marker).filter(is_code).collect::<Vec<_>>());
    let at = racy.iter().zip(&safe).take_while(|(one, other)| one == other).count();
    let starts = ["call {:barrier_id", "barrier(", "__syncthreads(", "__syncwarp("];
    let added = (at < safe.len()).then(|| safe.remove(at));
    added.is_some_and(|line| starts.iter().any(|start| line.starts_with(start))) && racy == safe
}

#[test]
fn a_kernel_that_lacks_one_barrier_gets_a_fix_that_verifies() {
    let mut tried = 0;
    for entry in ["dialect", "field"]
        .iter()
        .flat_map(|it| fs::read_dir(repository("testsuite").join(it)).unwrap())
    {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if !name.contains(".racy.") {
            continue;
        }
        let twins =
            [".safe.", ".fixed."].map(|word| path.with_file_name(name.replace(".racy.", word)));
        let safe = twins.iter().find_map(|twin| fs::read_to_string(twin).ok()).unwrap_or_default();
        let racy = fs::read_to_string(&path).unwrap();
        if adds_one_barrier(&racy, &safe) {
            let fixes = patched(name, &racy);
            assert!(
                !fixes.is_empty() && fixes.iter().all(|fix| *fix == fixes[0]),
                "{name}: {fixes:#?}"
            );
            assert_eq!(
                Tree::new(&[(name, &fixes[0])]).verdicts(name),
                [format!("{name} verified")]
            );
            tried += 1;
        }
    }
    assert!(tried >= 10, "only {tried} kernels");
}

#[test]
fn the_terminal_and_sarif_show_the_fix() {
    let tree = Tree::new(&[("k.bpl", &racy())]);
    let help = [
        "help: add a barrier: with it, the kernel is verified",
        "k.bpl:7:1: `call {:barrier_id 1} BARRIER();`",
    ];
    tree.run("k.bpl").expect(1, &help);
    let sarif = tree.run("--format sarif k.bpl").json();
    let replacement =
        &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(replacement["insertedContent"]["text"], "  call {:barrier_id 1} BARRIER();\n");
}

#[test]
fn no_barrier_is_offered_where_threads_would_diverge() {
    let branch =
        |test| kernel(&format!("if ({test}) {{\n A[tid + 100] := 1;\n x := A[tid + 101];\n }}"));
    assert_eq!(patched("k.bpl", &branch("N > 0")).len(), 1);
    assert_eq!(patched("k.bpl", &branch("tid < 32")), [""; 0]);
}

#[test]
fn a_helper_is_not_patched_if_another_kernel_would_diverge() {
    let source = |test| {
        let helper = "__device__ int swap(int *a, int step) {
            a[threadIdx.x] = 1;
            return a[threadIdx.x ^ step];
        }";
        let kernels = format!(
            "__global__ void p(int *a) {{ swap(a, 32); }}\n\
             __global__ void q(int *a) {{ if ({test}) swap(a, 0); }}"
        );
        format!("{LAUNCH}{helper}\n{kernels}\n")
    };
    assert_eq!(patched("k.cu", &source("blockIdx.x < 32")).len(), 1);
    assert_eq!(patched("k.cu", &source("threadIdx.x < 32")), [""; 0]);
}

#[test]
fn a_body_without_braces_is_left_whole() {
    let head = format!(
        "{LAUNCH}__global__ void k(int *a, int n) {{\r\n\tif (n)\r\n\t\ta[threadIdx.x] = 1;\r\n"
    );
    let tail = "\t#pragma unroll\r\n\tfor (int i = 0; i < 2; i++)\r\n\
        \t\tn ^= a[threadIdx.x + i];\r\n}\r\n";
    assert_eq!(
        patched("k.cu", &format!("{head}{tail}")),
        [format!("{head}\t__syncthreads();\r\n{tail}")]
    );
}

#[test]
fn opencl_gets_the_fences_that_its_races_need() {
    let source = |read| {
        let body = format!("size_t t = get_local_id(0);\ng[t] = 1;\nl[t] = 2;\nint x = {read};");
        format!(
            "//--local_size=64 --num_groups=1\nkernel void k(global int *g, local int *l) {{\n\
             {body}\n}}\n"
        )
    };
    assert!(
        patched("k.cl", &source("g[t ^ 1]"))[0].contains("\nbarrier(CLK_GLOBAL_MEM_FENCE);\nint x")
    );
    let both = patched("k.cl", &source("g[t ^ 1] ^ l[t ^ 1]"));
    assert!(
        both[0].contains("\nbarrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\nint x"),
        "{both:?}"
    );
}

#[test]
fn a_fix_may_leave_another_race() {
    let fixes = patched("k.bpl", &kernel("x := A[tid + 1];\n  A[1000] := tid;"));
    assert_eq!(fixes.len(), 1);
    assert_eq!(
        Tree::new(&[("k.bpl", &fixes[0])]).kernels("k.bpl")[0]["findings"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn nothing_is_tried_for_a_race_that_no_barrier_can_end() {
    let groups = "//--blockDim=1 --gridDim=2\n\
        __global__ void k(int *a) {\n a[blockIdx.x] = 1;\n int x = a[blockIdx.x ^ 1];\n}";
    let tree = Tree::new(&[
        ("itself.bpl", &kernel("A[1000] := tid;")),
        ("groups.cu", groups),
        ("k.bpl", &racy()),
    ]);
    let tried = |name: &str| {
        tree.kernels(&format!("--stats {name}"))[0]["stats"].to_string().contains("fixes")
    };
    assert_eq!(["itself.bpl", "groups.cu", "k.bpl"].map(tried), [false, false, true]);
}
