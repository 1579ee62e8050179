//! Commands, exit statuses, headers and the search for files.

use std::io::{Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Duration;

use racefree::{Kind, Verdict, Verifier};

use crate::support::{Run, Tree, kernel, racy, safe};

/// Euler's case of Fermat's last theorem, which no solver proves.
fn hard() -> String {
    let guard = "a > 0 && b > 0 && c > 0 && a * a * a + b * b * b == c * c * c";
    kernel(&format!("if ({guard}) {{ x := A[tid + 1]; }}")) + "const a, b, c: int;"
}

#[test]
fn the_worst_status_wins() {
    let tree = Tree::new(&[
        ("safe.bpl", &safe()),
        ("racy.bpl", &racy()),
        ("hard.bpl", &hard()),
        ("bad.bpl", "}"),
    ]);
    tree.run("safe.bpl").expect(0, &["verified k in safe.bpl", "1 verified", "1 kernel in 1 file"]);
    tree.run("--timeout 0.3 safe.bpl hard.bpl").expect(3, &["1 verified", "1 unknown"]);
    tree.run("--timeout 0.3 hard.bpl bad.bpl").expect(1, &["bad.bpl:1:1", "1 rejected"]);
    tree.run("racy.bpl").expect(1, &["error[race]", "racy.bpl:6:", "x := A[tid + 1];"]);
    tree.run("gone.bpl racy.bpl").expect(2, &["cannot read gone.bpl", "racy.bpl:6:", "1 defect"]);
}

#[test]
fn wrong_usage_is_named() {
    let tree = Tree::new(&[("k.bpl", &safe()), ("empty/notes.txt", ""), ("k.cu", "")]);
    for (words, said) in [
        ("", "Usage"),
        ("--frob k.bpl", "--frob"),
        ("-j 0 k.bpl", "--jobs"),
        ("--timeout=-1 k.bpl", "positive"),
        ("--shard 3/2 k.bpl", "K from 1 to N"),
        ("--local_size=3 --global_size=4 k.bpl", "multiple"),
        ("empty", ".wgsl, .bpl or .gbpl files under empty"),
        ("empty/notes.txt", "not a kernel file"),
        ("--clang ./none k.cu", "clang"),
        ("--kernel other .", "no kernel to check"),
    ] {
        tree.run(words).expect(2, &[said]);
    }
}

#[test]
fn the_linked_z3_is_recent() {
    let run = Tree::new(&[]).run("--version");
    let version = run
        .out
        .split("(Z3 ")
        .nth(1)
        .unwrap()
        .split('.')
        .take(3)
        .map(|part| part.parse::<u32>().unwrap());
    assert!(Vec::from_iter(version) >= vec![4, 13, 3], "{}", run.out);
}

#[test]
fn folders_give_each_file_once_in_order() {
    let safe = safe();
    let names = ["z.bpl", "sub/A.BPL", "-a b.bpl", "build/k.bpl", "sub/old.bpl", ".git/k.bpl"];
    let tree = Tree::new(&names.map(|name| (name, safe.as_str())));
    tree.write(".gitignore", "build/\nold.bpl\n");
    symlink(".", tree.path("loop")).unwrap();
    symlink("z.bpl", tree.path("zz.bpl")).unwrap();
    symlink("nowhere", tree.path("dangling.txt")).unwrap();
    assert_eq!(
        tree.verdicts(". z.bpl"),
        ["-a b.bpl verified", "sub/A.BPL verified", "z.bpl verified"]
    );
    assert_eq!(tree.verdicts("sub build/k.bpl"), ["sub/A.BPL verified", "build/k.bpl verified"]);
    symlink("nowhere", tree.path("gone.bpl")).unwrap();
    tree.run(".").expect(2, &["cannot read gone.bpl", "3 verified"]);
}

#[test]
fn a_source_file_with_no_kernel_is_skipped_unless_named() {
    let tree = Tree::new(&[("host.cu", "int main() {}"), ("k.bpl", &safe())]);
    assert_eq!(tree.verdicts("."), ["k.bpl verified"]);
    assert_eq!(tree.verdicts(". host.cu"), ["host.cu rejected", "k.bpl verified"]);
}

#[test]
fn a_header_is_checked_only_when_named() {
    let header = "__global__ void k(int *a) { a[threadIdx.x] = VALUE; }";
    let tree =
        Tree::new(&[("k.cuh", header), ("main.cu", "#define VALUE 1\n#include \"k.cuh\"\n")]);
    assert_eq!(tree.verdicts("--blockDim=8 --gridDim=1 ."), ["main.cu verified"]);
    assert_eq!(tree.verdicts("--blockDim=8 --gridDim=1 k.cuh"), ["k.cuh verified"]);
}

#[test]
fn unreadable_text_is_rejected_by_its_cause() {
    let tree = Tree::new(&[]);
    tree.write("wide.bpl", b"\xFF\xFEv\0a\0r\0");
    std::fs::File::create(tree.path("huge.bpl")).unwrap().set_len((64 << 20) + 1).unwrap();
    tree.run(".").expect(1, &["UTF-16", "limit of 64 MB"]);
}

#[test]
fn results_do_not_depend_on_jobs_or_shards() {
    let tree = Tree::new(&[]);
    for index in 0..12 {
        tree.write(&format!("{index:02}.bpl"), kernel(&format!("x := A[tid + {}];", index % 3)));
    }
    let report = |words: &str| {
        let entries = tree.kernels(&format!("--no-cache {words} ."));
        Vec::from_iter(
            entries.iter().map(|entry| format!("{} {}", entry["file"], entry["findings"])),
        )
    };
    let whole = report("-j 1");
    assert_eq!(whole.len(), 12);
    assert_eq!(report("-j 5"), whole);
    let shards = [1, 2, 3].map(|part| report(&format!("--shard {part}/3")));
    assert!(shards.iter().all(|shard| shard.len() < 12));
    let mut together = shards.concat();
    together.sort();
    assert_eq!(together, whole);
    tree.run("--shard 1/1000000 .").expect(0, &[]);
}

#[test]
fn the_command_line_wins_over_the_header() {
    let tree = Tree::new(&[(
        "k.bpl",
        &format!("//pass\n//--only-divergence --frob --loop-unwind=2\n{}", racy()),
    )]);
    tree.run("k.bpl").expect(0, &["`--frob` is not an option", "--loop-unwind has no effect"]);
    tree.run("--only-divergence=false --no-inline k.bpl").expect(1, &["error[race]"]);
    tree.write("k.bpl", format!("//pass\n//--local_size=0\n{}", safe()));
    tree.run("k.bpl").expect(1, &["invalid header", "k.bpl:2:3"]);
}

#[test]
fn test_holds_files_to_their_headers() {
    let tree = Tree::new(&[]);
    for (header, text, met) in [
        ("", safe(), true),
        ("", racy(), false),
        ("//PASS", racy(), false),
        ("//xfail:race", racy(), true),
        ("//xfail:race", safe(), false),
        ("//xfail:race", hard(), false),
        ("//xfail:assertion", racy(), false),
        ("//xfail:rcae", racy(), false),
        ("//xfail:NOT_ALL_VERIFIED", hard(), true),
        ("//xfail:NOT_ALL_VERIFIED", "}".into(), false),
        ("//xfail:input", "}".into(), true),
    ] {
        tree.write("k.bpl", format!("{header}\n{text}"));
        let limit = if text == hard() { 0.3 } else { 30.0 };
        tree.run(&format!("test --timeout {limit} k.bpl"))
            .expect(i32::from(!met), &[if met { "ok" } else { "FAILED" }]);
    }
}

#[test]
fn check_needs_no_proof() {
    let tree = Tree::new(&[("racy.bpl", &racy()), ("plain.bpl", "var x: int;")]);
    tree.run("check racy.bpl").expect(0, &["1 file checked, 0 with errors"]);
    tree.run("check plain.bpl").expect(1, &["3 format errors detected in plain.bpl"]);
    tree.run("check --boogie-only .").expect(0, &[]);
}

#[test]
fn transform_prints_each_stage() {
    let tree = Tree::new(&[("k.bpl", &racy()), ("bad.bpl", &kernel("x := y;"))]);
    tree.run("transform k.bpl").expect(0, &["Barrier_0_to_1", "LOG_READ"]);
    tree.run("transform --format dot k.bpl").expect(0, &["digraph"]);
    tree.run("transform --stage parsed k.bpl").expect(0, &["x := A[tid + 1];"]);
    assert_eq!(tree.run("transform bad.bpl").expect(1, &["bad.bpl:7:8"]).out, "");
}

#[test]
fn colour_and_statistics_come_only_when_asked_for() {
    let tree = Tree::new(&[("k.bpl", &racy())]);
    let plain = tree.run("k.bpl");
    assert!(
        !plain.out.contains('\x1b') && !plain.out.contains("stats:") && plain.err.is_empty(),
        "{plain:?}"
    );
    tree.run("--color always --stats k.bpl").expect(1, &["\x1b[", "stats: front end"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let tree = Tree::new(&[("k.bpl", &safe())]);
    for words in [
        &["k.bpl"][..],
        &["--format=sarif", "k.bpl"],
        &["transform", "k.bpl"],
        &["completions", "bash"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // Another test's child may hold the reading end for a moment, between its fork and its
        // exec.
        while (&writer).write(b".").is_ok() {
            std::thread::yield_now();
        }
        let run = Run::of(tree.command(words).stdout(writer));
        assert_eq!((run.status, run.err.as_str()), (141, ""), "{words:?}");
    }
}

#[test]
fn one_ctrl_c_ends_the_whole_run() {
    let tree = Tree::new(&[("a.bpl", &safe())]);
    (0..100).for_each(|index| tree.write(&format!("b{index}.bpl"), hard()));
    let mut command = tree.command(&["--verbose", "-j2", "--timeout=2", "."]);
    // SAFETY: `signal` may be called between fork and exec. It undoes an inherited SIG_IGN.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        });
    }
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    // Let the workers get inside the solver, which has a handler of its own.
    std::thread::sleep(Duration::from_millis(300));
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(libc::SIGINT));
}

#[test]
fn help_comes_in_every_form() {
    let tree = Tree::new(&[]);
    tree.run("--help").expect(0, &["transform", "Exit status"]);
    tree.run("man").expect(0, &[".TH racefree 1", "allow\\-benign", "\\fBtransform"]);
    tree.run("completions zsh").expect(0, &["#compdef racefree", "--allow-benign"]);
    tree.run("explain race").expect(0, &["# Data race", "__syncthreads"]);
    tree.run("explain racee").expect(2, &["barrier-divergence"]);
}

#[test]
fn the_library_verifies_text() {
    let verifier = Verifier::new(&["--timeout=20"]).unwrap();
    assert_eq!(verifier.verify("no/such/k.bpl", &safe()).unwrap()[0].verdict, Verdict::Verified);
    let finding = &verifier.verify("k.bpl", &racy()).unwrap()[0].findings[0];
    assert_eq!((finding.kind, finding.confirmed, finding.spans.len()), (Kind::Race, true, 2));
    for (path, text) in [
        ("no/such/k.cl", "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"),
        (
            "absent.cu",
            "__global__ void k(int *a) { a[0] = 1; }\nvoid run(int *a) { k<<<1, 1>>>(a); }",
        ),
    ] {
        assert_eq!(verifier.verify(path, text).unwrap()[0].verdict, Verdict::Verified, "{path}");
    }
    assert!(verifier.verify("k.txt", "").is_err() && Verifier::new(&["--frob"]).is_err());
}
