//! OpenCL programs as their hosts put them together.

use std::fs::File;

use crate::support::{Run, Tree, text};

const SAFE: &str = "kernel void safe(global int *a) { a[get_global_id(0)] = 1; }\n";

fn outcomes(tree: &Tree, words: &str) -> Vec<String> {
    let outcome = |it: &serde_json::Value| {
        let name = it["kernel"].as_str().unwrap_or("?");
        format!("{} {name} {}", text(&it["file"]), text(&it["verdict"]))
    };
    tree.kernels(words).iter().map(outcome).collect()
}

#[test]
fn each_raw_string_of_host_code_is_a_program_with_its_own_macros() {
    let source = r#"const char *help = R"(usage: é)", *common = R"(#define ID get_local_id(0)
)";
auto a = R"(
#define STEP 1
kernel void apart(local int *a) { a[ID * STEP] = ID; })";
auto b = R"(
#ifndef STEP
#define STEP 0
#endif
kernel void together(local int *a) { a[ID * STEP] = ID; })";
"#;
    let tree = Tree::new(&[("host.cpp", source), ("other.cpp", "int main() {}")]);
    let texts =
        ["host.cpp:10:38", "adds nothing: host.cpp:1, host.cpp:3", "1 verified", "1 defect"];
    tree.run("--local_size=4 --num_groups=1 host.cpp").expect(1, &texts);
    tree.run("other.cpp").expect(2, &["--language"]);
}

#[test]
fn a_missing_macro_that_looks_like_a_function_is_reported() {
    let uses = "MAKE_KERNEL(int);\nKERNEL(name) { }\n#if 0\nUNUSED(int);\n#endif\nplain(int n) { return n; }\nMORE;";
    let tree = Tree::new(&[("k.cl", &format!("{SAFE}{uses}"))]);
    let expected = [
        "k.cl safe verified",
        "k.cl MAKE_KERNEL unknown",
        "k.cl KERNEL unknown",
        "k.cl MORE unknown",
    ];
    assert_eq!(outcomes(&tree, "k.cl"), expected);
    tree.run("k.cl").expect(3, &["the macro `MAKE_KERNEL` has no definition"]);
}

#[test]
fn joined_files_see_those_before_them_and_report_their_own_kernels() {
    let tree = Tree::new(&[
        ("racefree.toml", "join = ['common.opencl', 'first.cl', 'second.cl']"),
        ("common.opencl", "R\"(\n#define STEP 1\n)\""),
        ("first.cl", &format!("int at() {{ return get_global_id(0) * STEP; }}\n{SAFE}")),
        ("second.cl", "kernel void second(global int *a) { a[at()] = get_local_id(0); }"),
    ]);
    assert_eq!(outcomes(&tree, "."), ["first.cl safe verified", "second.cl second verified"]);
    tree.write("common.opencl", "R\"(\n#define STEP 0\n)\"");
    assert_eq!(outcomes(&tree, "second.cl"), ["second.cl second defect"]);
}

#[test]
fn standard_input_and_other_names_take_a_language() {
    let tree = Tree::new(&[("k.txt", SAFE)]);
    tree.run("--language opencl k.txt").expect(0, &["1 verified"]);
    tree.run("--language fortran k.txt")
        .expect(2, &["cuda, hip, opencl, glsl, hlsl, spirv, wgsl, boogie"]);
    let piped = |words| Run::of(tree.command(words).stdin(File::open(tree.path("k.txt")).unwrap()));
    piped(&["--language=opencl", "-"]).expect(0, &["<stdin>", "1 verified"]);
    piped(&["-"]).expect(2, &["--language"]);
}

#[test]
fn every_missing_macro_is_named_and_spoils_only_its_users() {
    let source = "typedef REAL real;\nREAL twice(REAL x) { return 2 * x; }\n\
        kernel void k(global int *a) { INDEX i = get_global_id(0) * STEP; a[i] = twice(i) + BIAS; }\n";
    let tree = Tree::new(&[("k.cl", &format!("{source}{SAFE}"))]);
    let texts = ["`REAL`, `INDEX`, `STEP`, `BIAS`.", "racefree.toml", "1 verified"];
    tree.run("k.cl").expect(1, &texts);
    tree.write("k.cl", format!("#ifdef WANTED\n{SAFE}#endif\n"));
    tree.run("k.cl").expect(1, &["leaves out every kernel", "`WANTED`"]);
}

#[test]
fn a_lost_declaration_hides_no_kernel_and_exposes_no_built_in_function() {
    for (lost, expected) in [
        ("KERNEL void hidden(global int *a) { *a = 1; }", "? rejected"),
        ("MAKE_KERNEL(int, 4);", "? rejected"),
        ("SIZE get_global_id(uint axis) { return 0; }", "safe unknown"),
    ] {
        let tree = Tree::new(&[("k.cl", &format!("{lost}\n{SAFE}"))]);
        assert_eq!(outcomes(&tree, "k.cl"), [format!("k.cl {expected}")], "{lost}");
    }
}

#[test]
fn a_program_that_needs_a_later_version_gets_it_unless_one_is_given() {
    let source = "kernel void k(global int *a) { a[get_global_id(0)] = work_group_any(1); }";
    let tree = Tree::new(&[("k.cl", source)]);
    tree.run("k.cl").expect(0, &["OpenCL 2.0"]);
    assert_ne!(tree.kernels("--cl-std=CL1.2 k.cl")[0]["verdict"], "verified");
}
