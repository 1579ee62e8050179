//! Files that compile only with what their build gives them: folders, macros and includers.

use serde_json::Value;

use crate::host::{FOLD, check};
use crate::support::{Tree, text};

const STEPPED: &str =
    "#include \"step.h\"\n__global__ void k(int *a) { a[threadIdx.x * STEP] = threadIdx.x; }
    void run(int *a) { k<<<1, 64>>>(a); }";

fn only_kernel(tree: &Tree, arguments: &str) -> Value {
    let [kernel] = tree.kernels(arguments).try_into().expect("the file has one kernel");
    kernel
}

#[test]
fn a_header_is_found_in_the_repository_and_listed() {
    let tree = Tree::new(&[("src/k.cu", STEPPED), ("include/step.h", "#define STEP 1")]);
    let kernel = only_kernel(&tree, "src/k.cu");
    assert_eq!(text(&kernel["verdict"]), "verified");
    assert!(kernel["assumptions"].to_string().contains("step.h is include/step.h"), "{kernel}");
}

#[test]
fn a_build_file_chooses_among_headers_and_a_flag_overrules_it() {
    let mut files =
        vec![("k/k.cu", STEPPED), ("a/step.h", "#define STEP 1"), ("b/step.h", "#define STEP 0")];
    Tree::new(&files).run("k/k.cu").expect(3, &["it may be", "a/step.h", "b/step.h"]);
    files.push(("k/Makefile", "FLAGS = -O3 -I../b"));
    Tree::new(&files).run("k/k.cu").expect(1, &["error[race]"]);
    Tree::new(&files).run("k/k.cu -I a").expect(0, &["1 verified"]);
}

#[test]
fn a_makefile_gives_macros_only_where_a_kernel_lacks_them() {
    let makefile = ("Makefile", "FLAGS = -DSTEP=1");
    let tree = Tree::new(&[("k.cu", STEPPED), ("step.h", ""), makefile]);
    let kernel = only_kernel(&tree, "k.cu");
    assert_eq!(text(&kernel["verdict"]), "verified");
    assert!(kernel["assumptions"].to_string().contains("STEP=1"), "{kernel}");
    let default = ("step.h", "#ifndef STEP\n#define STEP 0\n#endif");
    Tree::new(&[("k.cu", STEPPED), default, makefile]).run("k.cu").expect(1, &["error[race]"]);
}

#[test]
fn a_source_that_another_includes_is_compiled_through_it() {
    let kernels = "__global__ void k(Cell *a) { a[threadIdx.x % 32] = threadIdx.x; }";
    let launches = "void run(Cell *a) { k<<<1, THREADS>>>(a); }";
    for (threads, verdict) in [(32, "verified"), (64, "defect")] {
        let main = format!(
            "typedef int Cell;\n#define THREADS {threads}\n#include \"k.cu\"\n#include \"run.cu\""
        );
        let tree = Tree::new(&[("main.cu", &main), ("k.cu", kernels), ("run.cu", launches)]);
        for file in ["k.cu", "run.cu"] {
            assert_eq!(text(&only_kernel(&tree, file)["verdict"]), verdict, "{file}");
        }
    }
}

#[test]
fn a_kernel_that_only_the_includer_launches_gets_that_launch() {
    let kernels = "__global__ void k(int *a) { a[threadIdx.x % 32] = threadIdx.x; }
        __global__ void own() {} void run() { own<<<1, 1>>>(); }";
    for (threads, verdict) in [(32, "verified"), (64, "defect")] {
        let main = format!("#include \"k.cu\"\nvoid go(int *a) {{ k<<<1, {threads}>>>(a); }}");
        let tree = Tree::new(&[("main.cu", &main), ("k.cu", kernels)]);
        assert_eq!(text(&tree.kernels("k.cu")[0]["verdict"]), verdict);
    }
}

#[test]
fn an_includer_hides_no_kernel_and_no_launch() {
    let fold = "__global__ void k(int *a) { a[threadIdx.x % 32] = threadIdx.x; }\n";
    let main = |include: &str, threads| {
        format!(
            "#define INCLUDED\n#include \"{include}\"\nvoid go(int *a) {{ k<<<1, {threads}>>>(a); }}"
        )
    };
    for own in [
        "__global__ void bad(int *a) { a[0] = threadIdx.x; }",
        "void run(int *a) { k<<<1, 64>>>(a); }",
    ] {
        let kernels = format!("{fold}__global__ void idle() {{}}\n#ifndef INCLUDED\n{own}\n#endif");
        let tree = Tree::new(&[("main.cu", &main("k.cu", 32)), ("k.cu", &kernels)]);
        assert!(tree.kernels("k.cu").iter().any(|it| it["verdict"] == "defect"), "{own}");
    }
    let hidden = "__global__ void bad(int *a) { a[0] = OF_INCLUDER; }";
    let kernels = format!("{fold}#ifndef INCLUDED\n{hidden}\n#endif");
    let entries = Tree::new(&[("main.cu", &main("k.cu", 32)), ("k.cu", &kernels)]).kernels("k.cu");
    assert!(entries.iter().any(|it| it["kernel"] == "bad" && it["verdict"] == "unknown"));
    let (near, far) = (main("k.cu", 32), main("all.h", 64));
    let files = [("a.cu", &*near), ("b.cu", &far), ("all.h", "#include \"k.cu\""), ("k.cu", fold)];
    assert_eq!(Tree::new(&files).verdicts("k.cu"), ["k.cu unknown"]);
}

#[test]
fn a_header_is_no_library_for_starting_like_one() {
    for header in ["\"cuda/size.h\"", "<cuda_size.h>", "<nvsize.h>"] {
        let source =
            format!("#include {header}\n__global__ void k(Cell *a) {{ a[threadIdx.x] = 1; }}");
        let path = format!("a/include/{}", &header[1..header.len() - 1]);
        let tree = Tree::new(&[("a/k.cu", &source), (&path, "typedef int Cell;")]);
        assert_eq!(text(&only_kernel(&tree, "a/k.cu")["verdict"]), "verified", "{header}");
    }
}

#[test]
fn cub_is_read_where_its_headers_are_installed() {
    let source = |barrier: &str| {
        format!(
            "#include <cub/block/block_reduce.cuh>
            __global__ void k(int *a) {{
              typedef cub::BlockReduce<int, 64> Sum;
              __shared__ Sum::TempStorage storage;
              int first = Sum(storage).Sum(1);
              {barrier}
              a[threadIdx.x] = Sum(storage).Sum(first);
            }}
            void run(int *a) {{ k<<<1, 64>>>(a); }}"
        )
    };
    let [safe, racy] = ["__syncthreads();", ""]
        .map(|barrier| only_kernel(&Tree::new(&[("k.cu", &source(barrier))]), "k.cu"));
    let is_missing = safe.to_string().contains("was not found (cub/");
    let expected = if is_missing { ["unknown"; 2] } else { ["verified", "defect"] };
    assert_eq!([text(&safe["verdict"]), text(&racy["verdict"])], expected);
}

#[test]
fn a_word_of_the_annotations_leaves_the_streams_alone() {
    let host =
        "#include <iostream>\nvoid run(int *a, int axis) { std::cout << axis; k<<<1, 32>>>(a); }";
    let kernel = only_kernel(&Tree::new(&[("k.cu", &format!("{FOLD}\n{host}"))]), "k.cu");
    assert_eq!(text(&kernel["verdict"]), "verified");
    assert!(!kernel["assumptions"].to_string().contains("compile"), "{kernel}");
}

#[test]
fn a_macro_that_nothing_uses_launches_nothing() {
    let host = |statement: &str| {
        format!(
            "#define AGAIN cuLaunchKernel(0)\nvoid run(int *a) {{ k<<<1, 32>>>(a); {statement} }}"
        )
    };
    check(FOLD, "verified", &[&host("")]);
    check(FOLD, "unknown", &[&host("AGAIN;")]);
}

#[test]
fn a_kernel_in_a_cache_is_not_launched_unless_it_can_get_out() {
    let host = |statement: &str| {
        format!(
            "#include <set>\nconst void *last; void tell(const void *); void log(const char *, int);
            const void **slot();
            static bool is_new(const void *kernel) {{
              static std::set<const void *> seen;
              {statement}
              return seen.insert(kernel).second;
            }}
            void run(int *a) {{ if (is_new((const void *)k)) k<<<1, 32>>>(a); }}"
        )
    };
    check(FOLD, "verified", &[&host("log(\"known\", (int)seen.size());")]);
    check(FOLD, "unknown", &[&host("last = kernel;"), &host("tell(*seen.begin());")]);
    let stores = ["*slot() = kernel;", "static const void **to = &last; *to = kernel;"];
    check(FOLD, "unknown", &[&host(stores[0]), &host(stores[1])]);
}
