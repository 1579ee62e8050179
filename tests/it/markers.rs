//! Line markers, which `racefree test` holds the findings to.

use crate::support::{Run, Tree, racy, safe};

/// The text, with a comment added to the end of some of its lines.
fn marked(text: &str, comments: &[(usize, &str)]) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for &(line, comment) in comments {
        lines[line - 1] += comment;
    }
    lines.join("\n")
}

/// Tests a kernel that expects a race, and has one between lines 7 and 8.
fn test_racy(comments: &[(usize, &str)]) -> Run {
    let text = marked(&format!("//xfail:race\n{}", racy()), comments);
    Tree::new(&[("k.bpl", &text)]).run("test --format short k.bpl")
}

#[test]
fn markers_on_both_accesses_are_met() {
    test_racy(&[(7, " //~ race"), (8, " // a neighbour's //~race ")]).expect(0, &["1 as expected"]);
}

#[test]
fn an_unmarked_access_is_named() {
    let said = "k.bpl:8:1: error[expectation]: \
                line 8 has a finding of kind `race`, but no such marker";
    test_racy(&[(7, " //~ race")]).expect(1, &[said]);
}

#[test]
fn a_marker_with_no_finding_is_named() {
    test_racy(&[(6, " //~ race"), (7, " //~ race"), (8, " //~ race")])
        .expect(1, &["k.bpl:6:1", "line 6 is marked `race`, but has no such finding"]);
    test_racy(&[(7, " //~ race"), (8, " //~ race, assertion")])
        .expect(1, &["line 8 is marked `assertion`"]);
    Tree::new(&[("k.bpl", &marked(&safe(), &[(7, " //~ race")]))])
        .run("test k.bpl")
        .expect(1, &["FAILED", "line 7 is marked `race`"]);
}

#[test]
fn a_marker_of_another_kind_does_not_serve() {
    test_racy(&[(7, " //~ race"), (8, " //~ assertion")])
        .expect(1, &["line 8 is marked `assertion`", "line 8 has a finding of kind `race`"]);
}

#[test]
fn a_long_list_of_mismatches_is_cut_short() {
    let comments = Vec::from_iter((2..=6).map(|line| (line, " //~ race")));
    test_racy(&comments).expect(1, &["line 6 is marked", "; and 2 others"]);
}

#[test]
fn a_misspelt_marker_is_an_error() {
    for comment in ["//~ rcae", "//~", "//~ ", "//~ race,", "//~^ race", "//~~ race", "//~ race x"]
    {
        test_racy(&[(8, comment)]).expect(1, &["the marker on line 8 names", "barrier-divergence"]);
    }
    test_racy(&[(9, " //~~~~~~~~")]).expect(0, &[]);
}

#[test]
fn markers_do_not_replace_the_header() {
    let tree = Tree::new(&[("k.bpl", &marked(&racy(), &[(6, " //~ race"), (7, " //~ race")]))]);
    tree.run("test k.bpl").expect(1, &["expected every kernel to be verified"]);
}

#[test]
fn only_test_reads_markers() {
    let tree = Tree::new(&[("k.bpl", &marked(&safe(), &[(7, " //~ rcae")]))]);
    tree.run("verify k.bpl").expect(0, &["1 verified"]);
    tree.run("test k.bpl").expect(1, &["`rcae`", "1 file cached"]);
}

#[test]
fn markers_work_in_each_language_and_with_crlf() {
    let launch = "//xfail:race\n//--local_size=8 --num_groups=1";
    let body = |id: &str| format!("{{\n  int i = {id};\n\n  a[i] = 1;\n  a[i + 1] = 2;\n}}\n");
    let cuda = format!("{launch}\n__global__ void k(int *a)\n{}", body("threadIdx.x"));
    let opencl = format!("{launch}\nkernel void k(global int *a)\n{}", body("get_local_id(0)"));
    let boogie = format!("//xfail:race\n{}", racy());
    for (name, text) in [("k.cu", cuda), ("k.cl", opencl), ("k.bpl", boogie)] {
        let test = |comments| {
            let text = format!("\u{feff}{}\n", marked(&text, comments)).replace('\n', "\r\n");
            Tree::new(&[(name, &text)]).run(&format!("test {name}"))
        };
        test(&[(7, " //~ race"), (8, " //~ race")]).expect(0, &["1 as expected"]);
        test(&[(8, " //~ race")]).expect(1, &["line 7 has a finding"]);
    }
}

#[test]
fn an_access_in_an_included_file_needs_no_marker() {
    let kernel = "//xfail:race
//--blockDim=8 --gridDim=1
#include \"set.h\"
__global__ void k(int *a) {
  set(a + threadIdx.x);
  a[threadIdx.x + 1] = 2; //~ race
}";
    let header = "__device__ void set(int *p) { *p = 1; }";
    Tree::new(&[("k.cu", kernel), ("set.h", header)]).run("test k.cu").expect(0, &[]);
}
