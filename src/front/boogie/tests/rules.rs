//! Well-formedness.

use super::*;
use crate::front::Rules;

fn format_errors(text: &str) -> Vec<(String, usize)> {
    match lower(Path::new("absent/test.bpl"), text, &Input::default()).0 {
        Err(Failure::IllFormed(errors)) => {
            errors.into_iter().map(|e| (e.message, e.labels.len())).collect()
        }
        other => panic!("not ill-formed: {other:?}"),
    }
}

/// Each error has these words, and this many spans.
#[track_caller]
fn breaks(text: &str, expected: &[(&str, usize)]) {
    let errors = format_errors(text);
    let agrees = |((message, spans), (words, count)): (&(String, usize), &(&str, usize))| {
        message.contains(words) && spans == count
    };
    assert!(
        errors.len() == expected.len() && errors.iter().zip(expected).all(agrees),
        "{errors:#?}"
    );
}

#[test]
fn each_missing_mark_is_an_error() {
    breaks("", &[("{:kernel}", 0), ("{:barrier}", 0), ("{:thread_id}", 0)]);
}

#[test]
fn duplicates_show_both_places() {
    let twice = "procedure {:barrier} SYNC(); type {:thread_id} Again = int; \
                 procedure {:kernel} j(tid: Id) {}";
    let calls = "{ call {:barrier_id 3} BARRIER(); while (*) { call {:barrier_id 3} SYNC(); } }";
    breaks(
        &program(twice, calls),
        &[("{:barrier}", 2), ("{:thread_id}", 2), ("{:kernel}", 2), ("share the id 3", 2)],
    );
}

#[test]
fn marks_belong_on_their_own_kind_of_declaration() {
    let misplaced = "var {:kernel} x, y: int; function {:barrier} f(): int; type {:thread_id} T;";
    breaks(
        &program(misplaced, "{}"),
        &[("on a variable", 1), ("on a function", 1), ("no synonym", 1)],
    );
}

#[test]
fn all_faults_of_the_signatures_come_in_one_run() {
    let text = "procedure {:barrier} B(x: int) returns (y: int); type {:thread_id} Id = bool;
                procedure {:kernel} k(tid: int) returns (z: int);";
    let expected = [
        ("no arguments", 1),
        ("barrier procedure must return nothing", 1),
        ("must be `int`", 1),
        ("no implementation", 1),
        ("must have the thread-id type", 2),
        ("kernel must return nothing", 1),
    ];
    breaks(text, &expected);
}

#[test]
fn barrier_ids_are_positive_literals() {
    let calls = "{ call BARRIER(); call {:barrier_id 0} BARRIER(); call {:barrier_id -1} BARRIER();
                   call {:barrier_id N} BARRIER(); call {:barrier_id \"1\"} BARRIER(); }";
    breaks(
        &program("", calls),
        &[("has no", 1), ("positive", 1), ("positive", 1), ("positive", 1), ("positive", 1)],
    );
}

#[test]
fn reserved_globals_may_be_declared_but_not_used() {
    let declarations = "var base: int; procedure peek() returns (r: int) { r := base; }";
    ready(kernels(
        &program(declarations, "{ var offset_x: int; offset_x := 1; }"),
        &Input::default(),
    ));
    breaks(
        &program(declarations, "{ var x: int; call x := peek(); }"),
        &[("`base` is reserved", 2)],
    );
}

#[test]
fn bugles_launch_constants_must_be_complete_and_alike() {
    let text =
        bugle::program("", "").replace("{:num_groups_z}", "").replace("lx: bv32", "lx: bv64");
    breaks(&text, &[("{:num_groups_z}", 1), ("one bit-vector type", 1)]);
}

#[test]
fn boogie_only_leaves_out_the_kernel_rules() {
    let mut sources = SourceMap::default();
    let file = sources.add("absent/plain.bpl", b"procedure p() {}");
    let mut check = |rules| Boogie.check(file, &mut sources, &Input::default(), rules, &deadline());
    assert!(check(Rules::Language).is_ok());
    assert!(matches!(check(Rules::Kernel), Err(Failure::IllFormed(_))));
}
