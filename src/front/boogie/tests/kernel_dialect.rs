//! Lowering of `.bpl` files.

use super::*;
use crate::ir::cfg::Cfg;
use crate::ir::{Assumption, Clause};
use crate::ir::{Role, Space};

fn kernel(declarations: &str, contract_and_body: &str) -> Kernel {
    ready(kernels(&program(declarations, contract_and_body), &Input::default()))
}

#[test]
fn every_mention_in_a_statement_is_an_access_and_none_in_a_specification() {
    let kernel = kernel("", "{ assert A[0] > 0; if (false && B[1] > 0) { } A[B[tid]] := 1; }");
    assert_eq!(
        listing(&kernel),
        ["ghost A 0", "assert Less(0, _)", "load B 1", "load B tid", "store A _ 1"]
    );
}

#[test]
fn a_parallel_assignment_reads_before_it_writes() {
    let kernel = kernel("", "{ var x, y: int; x, y, A[x] := y, x, 0; }");
    assert_eq!(listing(&kernel), ["store A x 0", "_ := x", "x := y", "y := _"]);
}

#[test]
fn opposite_assumptions_become_a_branch() {
    let kernel = kernel(
        "",
        "{ goto a, b; a: assume tid < N && N > 2; return; b: assume N <= 2 || tid >= N; }",
    );
    assert_eq!(listing(&kernel), ["branch And(Less(tid, N), Less(2, N))"]);
    assert!(kernel.assumptions.is_empty());
}

#[test]
fn overlapping_assumptions_leave_a_choice() {
    let kernel = kernel("", "{ goto a, b; a: assume N <= 0; return; b: assume N >= 0; }");
    let expected =
        ["havoc _", "branch And(Not(Less(0, N)), Or(Less(N, 0), _))", "assume Not(Less(N, 0))"];
    assert_eq!(listing(&kernel), expected);
}

#[test]
fn a_loop_holds_the_barriers_on_its_ways_out() {
    let kernel = kernel(
        "",
        "{ while (*) { while (true) { if (*) { call {:barrier_id 1} BARRIER(); return; } }
           } while (*) { call {:barrier_id 2} BARRIER(); break; } }",
    );
    let cfg = Cfg::new(&kernel).unwrap();
    let barrier_id = |statement: &Statement| {
        if let Action::Barrier(b) = &statement.action { b.id } else { None }
    };
    let mut depths: Vec<(u64, usize)> = (kernel.blocks.iter())
        .filter_map(|(id, block)| {
            Some((block.statements.iter().find_map(barrier_id)?, cfg.nest(id).len()))
        })
        .collect();
    depths.sort();
    assert_eq!(depths, [(1, 2), (2, 1)]);
}

#[test]
fn an_inlined_call_starts_afresh_and_proves_its_contract() {
    let callee = "procedure p(i: int) returns (r: int) requires i > 0; ensures r == old(A[i]);
                  { var m: [int]int; var {:tile_static} t: int; r := m[t]; }";
    let kernel = kernel(callee, "{ var x: int; call x := p(tid); }");
    let expected = [
        "ghost A tid",
        "assert Less(0, tid)",
        "havoc r",
        "clobber m",
        "load t",
        "load m _",
        "assert Eq(r, _)",
        "x := r",
    ];
    assert_eq!(listing(&kernel), expected);
    let space = |name| {
        kernel
            .objects
            .iter()
            .find(|(_, object)| object.name == name)
            .map(|(_, object)| object.space)
    };
    assert_eq!(
        [space("m"), space("t"), space("B")],
        [Some(Space::Private), Some(Space::Shared), None]
    );
}

#[test]
fn what_is_trusted_is_listed() {
    let callee = "procedure p() returns (r: int); modifies B; ensures r > 0;";
    let kernel = kernel(callee, "free requires N > 4; { var x: int where x < 9; call x := p(); }");
    assert_eq!(
        listing(&kernel),
        ["assume Less(x, 9)", "clobber B", "guess r", "assume Less(0, r)", "x := r"]
    );
    let stated = |assumption: &Assumption| match assumption {
        Assumption::Stated { clause, .. } => clause.clone(),
        other => panic!("{other:?}"),
    };
    let postcondition = Clause::Postcondition { procedure: "p".into() };
    assert_eq!(
        Vec::from_iter(kernel.assumptions.iter().map(stated)),
        [Clause::Precondition, Clause::Where, postcondition]
    );
}

#[test]
fn only_requires_keeps_the_postconditions_of_procedures_with_no_body() {
    let body = "ensures false; { var x: int; call x := p(); while (x < N) invariant false; { } }";
    let text = program("procedure p() returns (r: int); ensures r > 0;", body);
    let kernel = ready(kernels(&text, &Input { only_requires: true, ..Input::default() }));
    assert_eq!(listing(&kernel), ["guess r", "assume Less(0, r)", "x := r", "branch Less(x, N)"]);
}

#[test]
fn definitions_are_expanded_and_leave_no_quantifier() {
    let functions = "function twice(x: int): int { 2 * x } function next(int): int;
                     axiom (forall x: int :: next(x) == twice(x) + 1); const unique P, Q: int;";
    let kernel =
        kernel(functions, "requires (forall i: int :: N > 0 && A[i] > 0); { A[next(tid)] := 0; }");
    assert_eq!(listing(&kernel), ["store A Add(Mul(tid, 2), 1) 0"]);
    assert_eq!(
        preconditions(&kernel),
        ["Not(Eq(P, Q))", "Less(0, N)", "Forall(i, Less(0, Select(initial A, i)))"]
    );
}

#[test]
fn what_is_not_modelled_is_inexact_or_reported() {
    let declarations = "var D: [int, int, int, int]int; procedure again() { call again(); }
                        function f(n: int): int { if n > 0 then f(n - 1) else 0 }";
    let body =
        "{ var m: [int]int; A[int(real(tid) * 0.5)] := f(N); m := (lambda i: int :: i + tid);
                  A[0] := D[0, 0, 0, 0]; call again(); }";
    let kernel = kernel(declarations, body);
    assert!(
        kernel.functions.iter().all(|(_, f)| f.parameters.is_empty() || f.role == Role::Inexact)
    );
    let expected = [
        "store m lambda(tid)",
        "unsupported: `D` is not a scalar or a map with one to three scalar indices",
        "unsupported: `again` is recursive, and recursion is not supported",
    ];
    assert_eq!(listing(&kernel)[1..], expected);
}

#[test]
fn builtins_compute_as_in_smt_lib() {
    let cases = [
        ("bvsmod", "249bv8, 3bv8", "2bv8"),
        ("bvsmod", "7bv8, 253bv8", "254bv8"),
        ("bvsmod", "249bv8, 0bv8", "249bv8"),
        ("bvsrem", "249bv8, 3bv8", "255bv8"),
        ("bvnand", "15bv8, 3bv8", "252bv8"),
        ("bvcomp", "3bv8, 3bv8", "1bv1"),
        ("(_ rotate_left 3)", "129bv8", "12bv8"),
        ("(_ extract 7 4)", "165bv8", "10bv4"),
        ("sign_extend 8", "128bv8", "65408bv16"),
        ("(_ int2bv 4)", "-1", "15bv4"),
        ("rem", "7, -3", "-1"),
    ];
    let type_of =
        |literal: &str| literal.find("bv").map_or("int".to_owned(), |at| literal[at..].to_owned());
    for (name, arguments, result) in cases {
        let parameters = arguments.split(", ").map(type_of).collect::<Vec<_>>().join(", ");
        let function =
            format!("function {{:bvbuiltin \"{name}\"}} f({parameters}): {};", type_of(result));
        let kernel = kernel(&function, &format!("{{ assume f({arguments}) != {result}; }}"));
        assert_eq!(listing(&kernel), ["assume false"], "{name}({arguments})");
    }
}

#[test]
fn runaway_inlining_is_unknown() {
    let level =
        |n: u32| format!("procedure p{n}() {{ {} }}\n", format!("call p{}(); ", n + 1).repeat(10));
    let leaf = format!("procedure p9() {{ {} }}", "return; ".repeat(50));
    let text = program(&((0..9).map(level).collect::<String>() + &leaf), "{ call p0(); }");
    let lowered = kernels(&text, &Input::default());
    let [Lowered::Unsupported { reason, .. }] = &lowered[..] else { panic!("{lowered:?}") };
    assert!(reason.contains("a million statements"));
}

#[test]
fn deep_expressions_and_calls_fit_the_stack() {
    let chain: String =
        (0..5000).map(|n| format!("procedure p{n}() {{ call p{}(); }}\n", n + 1)).collect();
    let kernel = kernel(
        &(chain + "procedure p5000();"),
        &format!("{{ A[tid{}] := 0; call p0(); }}", " + 1".repeat(50_000)),
    );
    assert_eq!(
        listing(&kernel),
        ["store A Add(tid, 50000) 0", "unsupported: calls are nested more than 4096 deep"]
    );
}

#[test]
fn requires_from_the_command_line_is_one_expression() {
    let with = |condition: &str| Input { requires: vec![condition.into()], ..Input::default() };
    assert_eq!(
        preconditions(&ready(kernels(&program("", "{}"), &with("tid < N")))),
        ["Less(tid, N)"]
    );
    for bad in ["true; axiom false", "true; requires false", "missing > 0", "1 +"] {
        let (result, _) = lower(Path::new("absent/test.bpl"), &program("", "{}"), &with(bad));
        assert!(matches!(result, Err(Failure::Rejected(_))), "{bad}");
    }
}
