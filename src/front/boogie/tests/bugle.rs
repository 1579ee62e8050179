//! Lowering of `.gbpl` files.

use std::fs;

use super::*;
use crate::base::source::Span;
use crate::ir::{FloatOp, Role, Space, Update};

pub(super) fn program(declarations: &str, body: &str) -> String {
    let sizes = ["group_size", "num_groups"]
        .map(|size| ["x", "y", "z"].map(|axis| format!("{size}_{axis}")));
    let sizes: String = sizes
        .as_flattened()
        .iter()
        .map(|name| format!("const {{:{name}}} {name}: bv32; "))
        .collect();
    format!(
        "{sizes} const {{:local_id_x}} lx: bv32; \
         var {{:source_name \"A\"}} {{:global}} $$arg.: [bv32]bv32;\n\
         {declarations}\nprocedure {{:source_name \"k\"}} {{:kernel}} $_Z1kii($n: bv32, $m: bv8)\n\
         {{ var v0, v1: bv32; {body} }}"
    )
}

fn kernel(declarations: &str, body: &str) -> Kernel {
    ready(kernels(&program(declarations, body), &Input::default()))
}

#[test]
fn a_switch_needs_no_choice() {
    let kernel = kernel(
        "",
        "goto a, b, c; a: assume {:partition} $n == 1bv32; return;
         b: assume {:partition} $n == 2bv32; return;
         c: assert {:block_sourceloc} true; assume {:partition} $n != 1bv32 && $n != 2bv32;",
    );
    assert_eq!(listing(&kernel), ["branch Eq(n, 1)", "branch Eq(n, 2)"]);
}

#[test]
fn a_pointer_keeps_its_array_while_its_offset_moves() {
    let declarations = "type ptr = bv32; type arrayId = bv2;
        const $arrayId$$a: arrayId; axiom $arrayId$$a == 1bv2;
        function {:inline true} MKPTR(base: arrayId, offset: bv32): ptr { base ++ offset[30:0] }";
    let kernel = kernel(declarations, "var $p.0: ptr; $p.0 := MKPTR($arrayId$$a, lx);");
    assert_eq!(listing(&kernel), ["p := Extract(0)(local_id_x)", "_ := 1"]);
    assert!(kernel.preconditions.is_empty() && kernel.assumptions.is_empty());
}

#[test]
fn arrays_have_their_source_shape() {
    let declarations = "var {:group_shared} $$k.tile: [bv32]bv32; var {:constant} $$c: [bv32]bv32;
        axiom {:array_info \"$$k.tile\"} {:elem_width 32} {:source_name \"tile\"}
              {:source_elem_width 64} {:source_dimensions \"4,8\"} true;";
    let kernel = kernel(declarations, "$$k.tile[lx] := $n; $$c[lx] := $n;");
    assert_eq!(listing(&kernel), ["store tile local_id_x n", "assert false"]);
    let (_, tile) = kernel.objects.iter().next().unwrap();
    assert_eq!((tile.space, tile.length.clone()), (Space::Shared, Some(64.into())));
    assert_eq!(
        (tile.layout.unit_bits, tile.layout.element_bits, &tile.layout.inner_dimensions[..]),
        (32, 64, &[8][..])
    );
}

#[test]
fn a_private_array_with_only_fixed_indices_becomes_variables() {
    let body = "$$s[0bv32] := lx; $$t[0bv32] := lx; v0 := $$s[1bv32]; v1 := $$t[lx];";
    let expected = ["s[0] := local_id_x", "store t 0 local_id_x", "_ := s[1]", "load t local_id_x"];
    assert_eq!(listing(&kernel("var $$s, $$t: [bv32]bv32;", body)), expected);
}

#[test]
fn a_round_trip_through_a_narrow_function_pointer_is_not_assumed() {
    let declarations = "function PTR_TO_FUNCPTR(bv32): bv3; function FUNCPTR_TO_PTR(bv3): bv32;
        axiom (forall x: bv3 :: PTR_TO_FUNCPTR(FUNCPTR_TO_PTR(x)) == x);
        axiom (forall y: bv32 :: FUNCPTR_TO_PTR(PTR_TO_FUNCPTR(y)) == y);";
    let kernel = kernel(declarations, "");
    assert_eq!(preconditions(&kernel), ["Forall(x, Eq(x, PTR_TO_FUNCPTR(FUNCPTR_TO_PTR(x))))"]);
    assert_eq!((kernel.assumptions.len(), kernel.notes.len()), (1, 1));
}

#[test]
fn the_users_precondition_on_a_pointer_replaces_bugles_default() {
    let declaration =
        "function {:inline true} MKPTR(base: bv2, offset: bv32): bv32 { base ++ offset[30:0] }";
    let clauses = "$m: bv8) requires $n == MKPTR(1bv2, 0bv32);
                   requires {:sourceloc_num 0} $n == MKPTR(0bv2, 4bv32);";
    let kernel =
        ready(kernels(&program(declaration, "").replace("$m: bv8)", clauses), &Input::default()));
    assert_eq!(preconditions(&kernel), ["Eq(n, 4)"]);
    assert_eq!(kernel.notes.len(), 1);
}

#[test]
fn hints_are_skipped_and_loads_for_the_other_thread_are_no_accesses() {
    let declarations =
        "function __other_bv32(bv32): bv32; var {:race_checking} {:global} _READ: bool;
                        const {:existential true} _c0: bool;";
    let body = "assume !_READ;\nassert _c0 ==> false;\nassert lx == __other_bv32(lx);
                v0 := __other_bv32(lx); v1 := $$arg.[v0]; v0 := lx; v1 := $$arg.[v0];";
    let kernel = kernel(declarations, body);
    assert_eq!(
        listing(&kernel),
        ["_ := Other(local_id_x)", "ghost A _", "_ := local_id_x", "load A _"]
    );
    assert_eq!(kernel.notes.len(), 3);
}

#[test]
fn atomics_say_what_they_do() {
    let call = |function: &str, arguments: &str| {
        let declaration = "procedure OP(x: [bv32]bv32, y: bv32) returns (z: bv32, A: [bv32]bv32);";
        let attributes = format!("{{:atomic}} {{:atomic_function \"{function}\"}} {arguments}");
        let kernel =
            kernel(declaration, &format!("call {attributes} v0, $$arg. := OP($$arg., 0bv32);"));
        statements(&kernel).find_map(|statement| match statement.action {
            Action::Atomic { update: Update::Add(amount), .. } => {
                Some(format!("add {}", show(&kernel, amount)))
            }
            Action::Atomic { update: Update::Set(value), .. } => Some(show(&kernel, value)),
            _ => None,
        })
    };
    assert_eq!(call("__bugle_atomic_dec_local_int", "").unwrap(), "add 4294967295");
    assert_eq!(call("__atomicAdd_unsigned_int", "{:arg1 $n}").unwrap(), "add n");
    assert_eq!(
        call("__atomicInc_unsigned_int", "{:arg1 $n}").unwrap(),
        "Ite(Less(_, n), Add(_, 1), 0)"
    );
    assert_eq!(call("__atomicMax_int", "{:arg1 $n}").unwrap(), "Ite(SignedLess(_, n), n, _)");
    assert_eq!(call("__atomicCAS_int", "{:arg1 $n} {:arg2 7bv32}").unwrap(), "Ite(Eq(n, _), 7, _)");
    assert_eq!(call("__atomicAdd_float", "{:arg1 $n}").unwrap(), "atomic float add(_, n)");
    assert_eq!(call("__atomicExch_int", "{:arg1 5bv64} {:parts 2} {:part 1}").unwrap(), "5");
}

#[test]
fn bugles_own_names_have_their_meanings() {
    let declarations =
        "function FADD32(bv32, bv32): bv32; function FSIN32(bv32): bv32; function f(bv32): bv32;
        procedure $__threadfence(); procedure {:barrier} $barrier($0: bv1, $1: bv1);
        procedure BV32_CTLZ(value: bv32, undefined: bool) returns (count: bv32);";
    let body =
        "call $__threadfence(); call $barrier(1bv1, 0bv1); call v0 := BV32_CTLZ(16bv32, false);
                v1 := FADD32(FSIN32($n), f($n));";
    let kernel = kernel(declarations, body);
    assert_eq!(listing(&kernel)[..3], ["fence", "barrier true false", "_ := 27"]);
    let roles: Vec<Role> = kernel.functions.iter().map(|(_, function)| function.role).collect();
    assert!(roles.ends_with(&[
        Role::Inexact,
        Role::Input { signed: true },
        Role::Float(FloatOp::Add)
    ]));
}

#[test]
fn options_choose_kernels_and_constrain_them() {
    let text = program("procedure {:kernel} $second() { }", "");
    assert_eq!(kernels(&text, &Input::default()).len(), 2);
    assert_eq!(
        ready(kernels(&text, &Input { kernel: Some("second".into()), ..Input::default() })).name,
        "second"
    );
    let fixing = |values: &[Option<u128>]| Input {
        kernel_args: vec![("k".into(), values.to_vec())],
        ..Input::default()
    };
    let input = Input { requires: vec!["n == group_size_x".into()], ..fixing(&[None, Some(31)]) };
    assert_eq!(preconditions(&ready(kernels(&text, &input))), ["Eq(m, 31)", "Eq(group_size_x, n)"]);
    for wrong in [fixing(&[None, None, None]), fixing(&[None, Some(256)])] {
        assert!(matches!(kernels(&text, &wrong)[..], [Lowered::Rejected { .. }]));
    }
}

#[test]
fn spans_point_at_the_innermost_frame_that_exists() {
    let folder = tempfile::tempdir().unwrap();
    let frame = |line, column, file| format!("{line}\x1f{column}\x1f{file}\x1f.\x1f\x1e");
    let records = [
        frame(9, 1, "absent.h") + &frame(1, 12, "k.cu") + &frame(3, 3, "k.cu"),
        frame(2, 12, "k.cu"),
        frame(99, 1, "k.cu"),
    ];
    fs::write(folder.path().join("k.loc"), records.join("\x1d") + "\x1d").unwrap();
    fs::write(folder.path().join("k.cu"), "int f() {  A[i + 1]; }\r\n/* é */ x = y;\r\n  f();\r\n")
        .unwrap();
    let access = |number| {
        format!("assert {{:sourceloc}} {{:sourceloc_num {number}}} true; v0 := $$arg.[lx];")
    };
    let text = program("", &[0, 1, 2, 3].map(access).concat());
    let (lowered, sources) = lower(&folder.path().join("k.gbpl"), &text, &Input::default());
    let kernel = ready(lowered.unwrap());
    let place =
        |span: Span| (sources.file(span.file).line_column(span.start).0, sources.text(span));
    let places: Vec<_> = statements(&kernel).map(|statement| place(statement.span)).collect();
    assert_eq!(places, [(1, "A[i + 1]"), (2, "= y"), (4, "$$arg.[lx]"), (4, "$$arg.[lx]")]);
    assert_eq!(
        place(statements(&kernel).next().unwrap().callers.as_ref().unwrap().span),
        (3, "f()")
    );
}
