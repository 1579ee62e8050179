//! What the interpreter confirms and refuses to confirm, with no prover in front of it.

use super::{mutants, search_blindly};
use crate::driver::Source;
use crate::report::Finding;

fn confirmed(file: &str, text: String, options: &str) -> Vec<Finding> {
    let options: Vec<String> = options.split_whitespace().map(str::to_owned).collect();
    let source = Source { path: file.into(), text: Some(text.clone()), ..Source::default() };
    let file = mutants::lower(&source, &options).unwrap_or_else(|| panic!("refused:\n{text}"));
    search_blindly(&file.kernels[0], &file.checks, &file.sources)
}

fn boogie(requires: &str, body: &str, options: &str) -> Vec<Finding> {
    let text = format!(
        "procedure {{:barrier}} B(); type {{:thread_id}} Id = int; const N: int; \
         var A: [int]int; var M: [int][int]int;
         procedure unknown(); modifies A;
         procedure {{:kernel}} k(t: Id) requires {requires}; modifies A, M; \
         {{ var x: int; var row: [int]int;\n{body} }}"
    );
    confirmed("k.bpl", text, options)
}

const TWO: &str = "0 <= t && t < 2";

#[test]
fn a_witness_names_the_threads_the_element_and_the_inputs() {
    let found =
        boogie("0 <= t && t < N", "x := 0; while (x < 2) {\nA[t + x] := t; x := x + 1; }", "");
    assert_eq!(found[0].message, "write-write race on `A[1]`");
    let labels: Vec<&str> = found[0].spans.iter().map(|at| at.label.as_str()).collect();
    assert_eq!(labels, ["write by thread 0", "write by thread 1"]);
    assert_eq!(found[0].notes[0], "thread 0 is in the 2nd iteration of the loop on line 4");
    assert!(found[0].notes[2].starts_with("inputs: N = "), "{found:?}");
}

#[test]
fn a_barrier_opens_only_for_its_whole_group() {
    let after_barrier = "call {:barrier_id 1} B(); A[0] := t;";
    assert_eq!(boogie("0 <= t && 2 * t < 6", after_barrier, "").len(), 1);
    assert!(boogie("0 <= t", after_barrier, "").is_empty());
    assert!(boogie("0 <= t && t < 3", &format!("assume t != 2; {after_barrier}"), "").is_empty());
    assert_eq!(boogie("0 <= t", "A[0] := t;", "").len(), 1);
}

#[test]
fn threads_and_inputs_satisfy_the_preconditions() {
    assert!(boogie("0 <= t && t < 8 && t mod 2 == 0", "A[t div 2] := t;", "").is_empty());
    let indirect = "M[0][A[t]] := t;";
    assert!(
        boogie(&format!("{TWO} && (forall i: int :: 0 <= i && i < 2 ==> A[i] == i)"), indirect, "")
            .is_empty()
    );
    assert_eq!(
        boogie(&format!("{TWO} && (forall i: int :: 0 <= i && i < 2 ==> A[i] == 1)"), indirect, "")
            .len(),
        1
    );
}

#[test]
fn nothing_rests_on_a_tainted_value() {
    assert!(boogie(TWO, "M[0][t div 0] := t;", "").is_empty());
    assert!(boogie(TWO, "call unknown(); M[0][A[t]] := t;", "").is_empty());
    assert_eq!(boogie(TWO, "M[0][0] := t div 0;", "").len(), 1);
    assert_eq!(boogie(TWO, "if (t div 0 > 1) { x := 1; } M[0][0] := x;", "").len(), 1);
    assert!(boogie(TWO, "x := t; if (t div 0 > 1) { x := 0; } M[0][x] := t;", "").is_empty());
}

#[test]
fn a_value_that_was_read_in_a_race_decides_nothing() {
    let body = "A[0] := t;\ncall {:barrier_id 1} B();\nassert A[0] == 5;";
    assert!(boogie(TWO, body, "--only-divergence").is_empty());
    assert_eq!(boogie(TWO, &body.replace("A[0] := t", "A[0] := 1"), "--only-divergence").len(), 1);
}

#[test]
fn equal_values_are_said_to_be_so_and_can_be_allowed() {
    assert!(boogie(TWO, "A[0] := 1;", "")[0].message.contains("`--allow-benign` accepts it"));
    assert!(boogie(TWO, "A[0] := 1; x := A[0];", "--allow-benign").is_empty());
    assert_eq!(boogie(TWO, "x := A[0]; A[0] := 1;", "--allow-benign").len(), 1);
}

#[test]
fn a_row_overlaps_its_cells() {
    assert!(boogie(TWO, "M[t][3] := t; row := M[1 - t];", "")[0].message.ends_with("[3]`"));
    assert!(boogie(TWO, "M[t][3] := t; row := M[t];", "").is_empty());
}

#[test]
fn lock_step_orders_all_but_one_store_and_two_arms() {
    let racy = |body| !boogie("0 <= t && t < 4", body, "--warp-sync=2").is_empty();
    assert!(!racy("A[t] := t; x := A[t + 1 - 2 * (t mod 2)];"));
    assert!(racy("A[t] := t; x := A[3 - t];"));
    assert!(racy("A[t div 2] := t;"));
    assert!(racy("if (t mod 2 == 0) { A[t div 2] := 1; } else { A[t div 2] := 2; }"));
    assert!(!racy("if (t mod 2 == 0) { A[t div 2] := 1; } if (t mod 2 == 1) { A[t div 2] := 2; }"));
}

#[test]
fn an_early_exit_can_be_allowed() {
    let body = "if (t == 0) { A[0] := 1; return; } call {:barrier_id 1} B(); A[0] := 2;";
    assert!(boogie(TWO, body, "")[0].message.contains("never reaches"));
    assert!(boogie(TWO, body, "--allow-early-exit").is_empty());
}
