//! The answer depends on the input alone. A limit, a signal or a failing process can only turn it
//! into `unknown`, and leaves nothing behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Tree, racy, safe, text};

const FILL: &str = "__global__ void k(int *a) { a[threadIdx.x] = 1; }";

/// Only Z3 can prove it.
const INVERSE: &str = "procedure {:barrier} BARRIER(); type {:thread_id} T = int; var A: [int]int;
    function f(int): int; function g(int): int;
    axiom (forall x: int :: {f(x)} g(f(x)) == x);
    procedure {:kernel} k(tid: T) requires 0 <= tid; modifies A; { A[f(tid)] := tid; }";

/// Z3 multiplies it out, and heeds no limit while it does.
const SQUARES: &str = "__global__ void k(int *a, unsigned c) {
      unsigned x = threadIdx.x;
      for (int i = 0; i < 32; i++) x = x * x + c;
      a[x] = 1;
    }";

/// Writes `./cc`, which runs a line of shell and then the real clang.
fn wrap_clang(tree: &Tree, line: &str) {
    let real = ["clang-19", "clang"].into_iter().find_map(|name| which::which(name).ok()).unwrap();
    tree.write("cc", format!("#!/bin/sh\n{line}\nexec {} \"$@\"\n", real.display()));
    fs::set_permissions(tree.path("cc"), fs::Permissions::from_mode(0o755)).unwrap();
}

fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..12_000 {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

fn findings(entry: &Value, field: &str) -> Vec<String> {
    let findings = entry["findings"].as_array().unwrap();
    findings.iter().map(|finding| text(&finding[field]).to_owned()).collect()
}

#[track_caller]
fn expect_unknown(entry: &Value, message: &str) {
    assert_eq!(entry["verdict"], "unknown", "{entry}");
    assert!(findings(entry, "message").iter().any(|it| it.contains(message)), "{entry}");
}

#[test]
fn any_time_limit_gives_the_full_answer_or_a_timeout() {
    // Its race is replayed first, and only then held back by a condition.
    let rows = "kernel void rows(global int *a, int width) {
          a[get_global_id(1) * width + get_global_id(0)] = get_global_id(0);
        }";
    let tree = Tree::new(&[("k.cl", rows)]);
    let run =
        |limit: f64| tree.kernels(&format!("--no-cache -j1 --timeout {limit} k.cl")).remove(0);
    let full = run(1000.0);
    for step in 1..8 {
        let short = run(full["seconds"].as_f64().unwrap() * f64::from(step) / 7.0);
        if findings(&short, "kind").contains(&"timeout".to_owned()) {
            assert_eq!(short["verdict"], "unknown");
        } else {
            assert_eq!(short["findings"], full["findings"]);
        }
    }
}

#[test]
fn a_timeout_is_not_cached() {
    let tree = Tree::new(&[("k.bpl", &racy())]);
    assert_eq!(tree.verdicts("--timeout 1e-9 k.bpl"), ["k.bpl unknown"]);
    assert!(!tree.cache().exists());
}

#[test]
fn a_killed_compiler_is_unknown_and_is_not_cached() {
    let tree = Tree::new(&[("k.cu", FILL), ("once", "")]);
    wrap_clang(&tree, "[ -e once ] && rm once && kill -KILL $$");
    expect_unknown(&tree.kernels("--clang ./cc k.cu")[0], "clang ended with no answer");
    assert_eq!(tree.verdicts("--clang ./cc k.cu"), ["k.cu verified"]);
}

#[test]
fn a_header_that_a_macro_names_is_never_stale() {
    let asks = "#if __has_include(NAME)\n#define W 32\n#else\n#define W 64\n#endif";
    for (lines, options) in [("#include NAME", "-I inc"), (asks, "")] {
        let kernel = FILL.replace("threadIdx.x", "threadIdx.x % W");
        let source = format!("#define NAME \"w.h\"\n{lines}\n{kernel}");
        let tree = Tree::new(&[("k.cu", &source), ("inc/w.h", "#define W 64\n")]);
        let words = format!("--blockDim=64 --gridDim=1 {options} k.cu");
        assert_eq!(tree.verdicts(&words), ["k.cu verified"]);
        tree.write("w.h", "#define W 32\n");
        assert_eq!(tree.verdicts(&words), ["k.cu defect"]);
    }
}

/// The processes that any thread of this one has started.
#[cfg(target_os = "linux")]
fn children(id: u32) -> Vec<i32> {
    let mut found = Vec::new();
    for thread in fs::read_dir(format!("/proc/{id}/task")).unwrap() {
        let list = fs::read_to_string(thread.unwrap().path().join("children")).unwrap_or_default();
        found.extend(list.split_whitespace().map(|child| child.parse::<i32>().unwrap()));
    }
    found
}

#[test]
fn many_jobs_lose_no_proof() {
    let tree = Tree::new(&[]);
    (0..6).for_each(|copy| tree.write(&format!("k{copy}.bpl"), INVERSE));
    tree.run("--no-cache --timeout 1000 -j64 .").expect(0, &["6 verified"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_crash_of_z3_costs_one_kernel() {
    // It keeps Z3 busy for many seconds.
    let factors = "const p, q: bv64;
        function {:bvbuiltin \"bvmul\"} mul(bv128, bv128): bv128;
        procedure {:barrier} BARRIER(); type {:thread_id} T = int;
        procedure {:kernel} k(tid: T) {
          assert mul(0bv64 ++ p, 0bv64 ++ q)
            != 170141183460469231731687303715884105727bv128;
        }";
    let tree = Tree::new(&[("a.bpl", factors), ("b.bpl", INVERSE)]);
    let mut command = tree.command(&["-j1", "--timeout=1000", "--format=short", "."]);
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    let z3 = wait_for(|| children(child.id()).pop());
    // SAFETY: `kill` touches no memory, and the process is one that this test has caused.
    unsafe { libc::kill(z3, libc::SIGKILL) };
    let out = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(
        out.contains("Z3 ended with no answer") && out.contains("1 verified, 1 unknown"),
        "{out}"
    );
    assert_eq!(fs::read_dir(tree.cache()).unwrap().count(), 1);
}

#[test]
fn the_memory_limit_stops_our_own_code() {
    let steps: String = (1..2000).map(|n| format!("x := x + A[tid] * {n};")).collect();
    let tree = Tree::new(&[("k.bpl", &crate::support::kernel(&steps))]);
    let entries = tree.kernels("--timeout 1000 --max-memory 1M k.bpl");
    expect_unknown(&entries[0], "the memory limit of 1 MB");
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_limit_stops_z3_and_costs_one_kernel() {
    let tree = Tree::new(&[("a.cu", SQUARES), ("b.bpl", INVERSE)]);
    let entries = tree.kernels("-j1 --timeout 1000 --max-memory 150M a.cu b.bpl");
    expect_unknown(&entries[0], "the memory limit of 150 MB");
    assert_eq!(entries[1]["verdict"], "verified");
    assert_eq!(fs::read_dir(tree.cache()).unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_limit_stops_clang() {
    let doubling = (0..24).map(|n| format!("#define X{} X{n} X{n}\n", n + 1)).collect::<String>();
    let source = format!("#define X0 1,\n{doubling}__constant int all[] = {{ X24 }};");
    let tree = Tree::new(&[("k.cl", &source)]);
    let entries = tree.kernels("--timeout 1000 --max-memory 50M k.cl");
    expect_unknown(&entries[0], "the memory limit of 50 MB");
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_leaves_no_compiler_and_no_files() {
    let tree = Tree::new(&[("k.cu", FILL)]);
    wrap_clang(&tree, "sleep 1000 & echo $! > pid; wait");
    fs::create_dir(tree.path("tmp")).unwrap();
    let mut command = tree.command(&["--timeout=1000", "--clang=./cc", "k.cu"]);
    let mut child = command.env("TMPDIR", tree.path("tmp")).stdout(Stdio::null()).spawn().unwrap();
    let compiler: u32 = wait_for(|| fs::read_to_string(tree.path("pid")).ok()?.trim().parse().ok());
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(fs::read_dir(tree.path("tmp")).unwrap().count(), 0);
    let state = || fs::read_to_string(format!("/proc/{compiler}/stat")).unwrap_or_default();
    wait_for(|| Some(state()).filter(|state| state.is_empty() || state.contains(") Z")));
}

#[test]
fn options_before_a_command_belong_to_it() {
    let tree = Tree::new(&[("k.bpl", &racy()), ("check/k.bpl", &safe())]);
    tree.run("-j1 check k.bpl").expect(0, &["1 file checked"]);
    tree.run("--format short -j 1 check k.bpl").expect(0, &["1 file checked"]);
    tree.run("--stats check k.bpl").expect(2, &["--stats"]);
    tree.run("-I check k.bpl").expect(1, &["1 defect"]);
    tree.run("-j1 k.bpl check").expect(1, &["1 verified"]);
    tree.run("-j1 -- check").expect(0, &["1 verified"]);
}
