//! `racefree transform`. Boogie 2.4.1 must be on the path.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/transform").join(name)
}

fn run(file: &Path, options: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_racefree"))
        .arg("transform")
        .args(options)
        .arg(file)
        .output()
        .unwrap()
}

#[track_caller]
fn transform(file: &Path, options: &[&str]) -> String {
    let output = run(file, options);
    assert!(
        output.status.success(),
        "{}: {}",
        file.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The text of one procedure.
#[track_caller]
fn procedure<'a>(program: &'a str, name: &str) -> &'a str {
    let heading = format!("{name}(");
    program.split("\nprocedure ").find(|text| text.starts_with(&heading)).expect(name)
}

fn interval_names(program: &str) -> Vec<&str> {
    let names = program
        .lines()
        .filter_map(|line| Some(line.strip_prefix("procedure ")?.split_once('(')?.0));
    names.filter(|name| name.contains("Barrier_") && !name.starts_with('{')).collect()
}

fn logs(procedure: &str) -> Vec<&str> {
    procedure
        .lines()
        .filter_map(|line| Some(line.split_once("call LOG_")?.1.split_once(';')?.0))
        .collect()
}

#[test]
fn there_is_a_procedure_for_each_barrier_and_each_joined_pair() {
    let program = transform(&sample("reduce.bpl"), &[]);
    let expected = [
        "Barrier_0_to_next_barriers",
        "Barrier_0_to_1",
        "Barrier_0_to_2",
        "Barrier_1_to_next_barriers",
        "Barrier_1_to_1",
        "Barrier_1_to_2",
    ];
    assert_eq!(interval_names(&program), expected);
    assert!(program.contains("var s: [ThreadId]int;"));
    for id in 0..3 {
        let call = format!("barrier_label_{id}:\n  call {{:barrier_id {id}}} BARRIER();");
        assert!(procedure(&program, "{:kernel} reduce").contains(&call), "{call}");
    }
}

#[test]
fn a_pair_holds_only_the_paths_between_its_barriers() {
    let program = transform(&sample("reduce.bpl"), &[]);
    let (again, out) =
        (procedure(&program, "Barrier_1_to_1"), procedure(&program, "Barrier_1_to_2"));
    let expected = [
        "READ(A_base, 0, 0, tid, tid)",
        "READ(A_base, 0, 0, tid + s[tid], tid)",
        "WRITE(A_base, 0, 0, tid, tid)",
    ];
    assert_eq!(logs(again), expected);
    assert!(
        again.contains("assume 0 < s[tid];") && again.contains("AT_BARRIER[tid] := 1;"),
        "{again}"
    );
    assert_eq!(logs(out), [""; 0]);
    assert!(out.contains("assume s[tid] <= 0;") && out.contains("AT_BARRIER[tid] := 2;"), "{out}");
}

#[test]
fn shared_locals_are_promoted_and_inlined_barriers_get_fresh_ids() {
    let program = transform(&sample("awkward.bpl"), &[]);
    assert!(
        program.contains("\nvar tile: [int]int;") && program.contains("\nvar b: [ThreadId]bv8;"),
        "{program}"
    );
    assert!(
        program.contains("call LOG_WRITE(cube_base, 1, 2, any_x, me);")
            && !program.contains("own_base")
    );
    assert_eq!(interval_names(&program)[5..], ["Barrier_8_to_8", "Barrier_8_to_9"]);
    assert!(program.len() < 20_000, "a repeated part is printed once");
}

#[test]
fn kernels_of_one_file_share_a_program() {
    let program = transform(&sample("groups.gbpl"), &[]);
    assert!(
        procedure(&program, "{:kernel} count")
            .contains("{:barrier_id 1} {:orders_global false} BARRIER()")
    );
    assert!(
        procedure(&program, "count.Barrier_1_to_2")
            .contains("call {:atomic} LOG_WRITE_bv32(data_base")
    );
    assert!(
        procedure(&program, "fetch.Barrier_0_to_1").contains("call {:group_copy} LOG_READ_bv32(")
    );
}

#[test]
fn boogie_type_checks_both_stages() {
    let folder = tempfile::tempdir().unwrap();
    let mut printed = Vec::new();
    for entry in fs::read_dir(sample("")).unwrap() {
        let file = entry.unwrap().path();
        let has_frames = file.extension().is_some_and(|extension| extension == "bpl");
        for stage in ["intervals"].into_iter().chain(has_frames.then_some("parsed")) {
            let name = format!("{}.{stage}.bpl", file.file_name().unwrap().display());
            fs::write(folder.path().join(&name), transform(&file, &["--stage", stage])).unwrap();
            printed.push(name);
        }
    }
    let mut boogie = Command::new("boogie");
    boogie.current_dir(&folder).args(["/nologo", "/noVerify", "/verifySeparately"]).args(&printed);
    let report = String::from_utf8(boogie.output().expect("`boogie` runs").stdout).unwrap();
    assert_eq!(
        report.matches("finished with 0 verified, 0 errors").count(),
        printed.len(),
        "{report}"
    );
    let mut check = Command::new(env!("CARGO_BIN_EXE_racefree"));
    assert!(
        check
            .args(["check", "--boogie-only"])
            .arg(folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn the_graph_shows_each_interval_between_its_barriers() {
    let graph = transform(&sample("reduce.bpl"), &["--format", "dot"]);
    let edges: Vec<String> = graph
        .lines()
        .filter(|line| line.contains("->"))
        .map(|l| l.trim().replace("k0_", ""))
        .collect();
    let expected = [
        "barrier_0 -> interval_0;",
        "interval_0 -> barrier_1;",
        "interval_0 -> barrier_2;",
        "barrier_1 -> interval_1;",
        "interval_1 -> barrier_1;",
        "interval_1 -> barrier_2;",
    ];
    assert_eq!(edges, expected);
    assert!(graph.contains(r#"label="line 14: read A\lline 14: write A\l""#), "{graph}");
    assert!(
        transform(&sample("groups.gbpl"), &["--format", "dot"])
            .contains("line 26, group memory only")
    );
}

#[test]
fn an_endless_empty_loop_is_printed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("spin.bpl");
    let text = "procedure {:barrier} B(); type {:thread_id} T = bv8; \
        procedure {:kernel} spin(t: T) { again: goto again; }";
    fs::write(&file, text).unwrap();
    let program = transform(&file, &[]);
    assert_eq!(interval_names(&program), ["Barrier_0_to_next_barriers"]);
    assert!(
        procedure(&program, "Barrier_0_to_next_barriers").contains("again:\n  goto again;"),
        "{program}"
    );
}

#[test]
fn cuda_keeps_its_names_and_lines() {
    let program = transform(&sample("tiles.cu"), &[]);
    let (first, second) =
        (procedure(&program, "Barrier_0_to_1"), procedure(&program, "Barrier_1_to_2"));
    assert!(
        first
            .lines()
            .any(|line| line.contains("LOG_WRITE(tile_base") && line.ends_with("// line 9")),
        "{first}"
    );
    assert!(
        second.contains("WARP_BARRIER();") && second.contains("{:atomic} LOG_WRITE(count_base"),
        "{second}"
    );
}
