//! Small inputs that could take a great deal of time or memory.

use crate::support::Tree;

const DIALECT: &str =
    "procedure {:barrier} BARRIER(); type {:thread_id} Id = int; const N: int; var A: [int]int;";

fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{DIALECT} {declarations}\n\
         procedure {{:kernel}} k(t: Id) requires 0 <= t && t < 8; modifies A; {{ {body} }}"
    )
}

#[test]
fn a_quantifier_that_is_huge_as_a_tree_ends_at_the_time_limit() {
    let nested = (0..40).fold("x".to_owned(), |inner, _| format!("twice({inner})"));
    let declarations = format!(
        "function g(int, int): int; function f(int): int;
         function {{:inline}} twice(x: int): int {{ g(x, x) }}
         axiom (forall x: int :: {nested} == 0);
         axiom (forall x: int :: f(x) == x); axiom f(0) == g(0, 0);"
    );
    let tree = Tree::new(&[("k.bpl", &kernel(&declarations, "A[f(t)] := t;"))]);
    let verdicts = tree.verdicts("--timeout 2 k.bpl");
    assert!(verdicts == ["k.bpl verified"] || verdicts == ["k.bpl unknown"], "{verdicts:?}");
}

#[test]
fn thousands_of_barriers_that_may_be_missed_end_at_the_time_limit() {
    let steps = (1..3000)
        .map(|n| format!("if (A[t] == {n}) {{ return; }} call {{:barrier_id {n}}} BARRIER();\n"));
    let tree = Tree::new(&[("k.bpl", &kernel("", &steps.collect::<String>()))]);
    assert_eq!(tree.verdicts("--timeout 2 --allow-early-exit k.bpl"), ["k.bpl unknown"]);
}
