//! Compiling CUDA and OpenCL C as people have it, and reading its launches.

use serde_json::Value;

use crate::support::{Run, Tree, repository, text};

const OWN_CELL: &str = "__global__ void own(int *a) { a[threadIdx.x] = 1; }\n";

/// Safe unless `n` is below the size of a block.
const ROWS: &str =
    "__global__ void rows(int *a, int n) { a[blockIdx.x * n + threadIdx.x] = threadIdx.x; }\n";

/// Each kernel of `k.cu` as `name verdict`.
fn verdicts(source: &str, options: &str) -> Vec<String> {
    summary(&Tree::new(&[("k.cu", source)]).kernels(&format!("k.cu {options}")))
}

fn summary(kernels: &[Value]) -> Vec<String> {
    kernels
        .iter()
        .map(|it| format!("{} {}", it["kernel"].as_str().unwrap_or("file"), text(&it["verdict"])))
        .collect()
}

fn rows_is_verified(host: &str) -> bool {
    verdicts(&format!("{ROWS}{host}"), "") == ["rows verified"]
}

#[test]
fn an_error_has_its_place_in_characters() {
    let source = "\u{feff}__global__ void k(int *a) {\r\n\t/* é */ a[0] = nowhere;\r\n}\r\n";
    let kernels = Tree::new(&[("-a \"b\": c.cu", source)]).kernels("-- '-a \"b\": c.cu'");
    let span = &kernels[0]["findings"][0]["spans"][0];
    assert_eq!(summary(&kernels), ["k rejected"]);
    assert_eq!(
        (text(&span["file"]), &span["line"], &span["column"]),
        ("-a \"b\": c.cu", &2.into(), &17.into())
    );
}

#[test]
fn no_clang_is_a_broken_environment() {
    let tree = Tree::new(&[("k.cu", OWN_CELL)]);
    Run::of(tree.command(&["k.cu"]).env("PATH", tree.path(""))).expect(2, &["clang", "install"]);
}

#[test]
fn an_error_rejects_only_the_kernels_that_depend_on_it() {
    let source = format!(
        "__device__ int helper() {{ return nowhere; }}
         __global__ void caller(int *a) {{ a[0] = helper(); }}
         __global__ void signature(Missing *a) {{}}
         {OWN_CELL}
         int host() {{ return 1 + ; }}"
    );
    assert_eq!(verdicts(&source, ""), ["caller rejected", "signature rejected", "own verified"]);
    let opencl = "kernel void bad(global int *a) { a[0] = b; }\n\
        kernel void good(global int *a) { a[get_global_id(0)] = 1; }";
    assert_eq!(
        summary(&Tree::new(&[("k.cl", opencl)]).kernels("k.cl")),
        ["bad rejected", "good verified"]
    );
}

#[test]
fn a_kernel_is_not_lost_in_a_function_that_never_ends() {
    let found = verdicts(&format!("{OWN_CELL}void host() {{\n{ROWS}"), "");
    assert!(found.iter().any(|entry| entry.ends_with("rejected")), "{found:?}");
}

#[test]
fn a_missing_header_is_disclosed_and_leaves_the_launches() {
    let source = format!(
        "#include <vendor/blas.h>
         {ROWS}
         __global__ void needy(float *a) {{ a[0] = vendorMagic(); }}
         void run(vendorHandle_t handle, int *a) {{
           if (vendorStart(handle) != VENDOR_OK) vendorFail();
           rows<<<2, 64>>>(a, 64);
         }}"
    );
    let kernels = Tree::new(&[("k.cu", &source)]).kernels("k.cu");
    assert_eq!(summary(&kernels), ["rows verified", "needy unknown"]);
    assert!(kernels[0]["assumptions"].to_string().contains("vendor/blas.h"));
}

#[test]
fn a_template_without_instances_is_unknown_unless_it_is_compiled_out() {
    let source = format!(
        "template <class T> __global__ void idle(T *a) {{}}
         #ifdef NEVER\ntemplate <class T> __global__ void absent(T *a) {{}}\n#endif\n{OWN_CELL}"
    );
    assert_eq!(verdicts(&source, ""), ["idle unknown", "own verified"]);
}

#[test]
fn a_header_is_checked_through_a_file_that_includes_it() {
    let header =
        "template <int N> __global__ void k(Cell *a) { a[threadIdx.x % N] = threadIdx.x; }";
    let main = format!(
        "typedef int Cell;\n#include \"lib/k.cuh\"\n\
         {OWN_CELL}void run(int *a) {{ k<8><<<1, 8>>>(a); }}"
    );
    let tree = Tree::new(&[("lib/k.cuh", header), ("main.cu", &main), (".git/HEAD", "")]);
    assert_eq!(summary(&tree.kernels("lib/k.cuh")), ["k<8> verified"]);
}

#[test]
fn defines_with_short_names_leave_the_prelude_alone() {
    let source = "__global__ void k(T *a) { atomicAdd(a, N); }";
    assert_eq!(verdicts(source, "-DT=float -DN=4"), ["k verified"]);
}

#[test]
fn requires_is_a_c_expression() {
    let with = |condition: &str| {
        verdicts(ROWS, &format!("--blockDim=64 --gridDim=2 --requires '{condition}'"))
    };
    assert_eq!(with("n > 0 && (unsigned)n >= blockDim.x && n <= 1 << 10"), ["rows verified"]);
    assert_eq!(with("n == 0x3f"), ["rows defect"]);
    assert_eq!(with("n >"), ["rows rejected"]);
}

#[test]
fn kernel_arguments_are_fixed_in_order() {
    let with = |values: &str| {
        verdicts(
            &format!("{OWN_CELL}{ROWS}"),
            &format!("--blockDim=64 --gridDim=2 --kernel-args={values}"),
        )
    };
    assert_eq!(with("rows,0x40"), ["rows verified"]);
    assert_eq!(with("rows,0x3f"), ["rows defect"]);
    assert_eq!(with("rows,0x40,0x1"), ["rows rejected"]);
}

#[test]
fn host_code_that_is_not_followed_constrains_nothing() {
    assert!(rows_is_verified(
        "void change(int *); void run(int *a) { int n = 64, m; change(&m); rows<<<2, 64>>>(a, n); }"
    ));
    for host in [
        "void change(int *); void run(int *a) { int n = 64; change(&n); rows<<<2, 64>>>(a, n); }",
        "void run(int *a) { int n = 64; undeclared(n); rows<<<2, 64>>>(a, n); }",
        "void run(int *a) { rows<<<2, 64>>>(a, 64); rows<<<2, 64>>>(a, undeclared); }",
        "int n = 64; void run(int *a) { rows<<<2, 64>>>(a, n); }",
        "void run(int *a, int n) { rows<<<2, 64>>>(a, n); } void other(int *a) { run(a, 64); }",
        "void run(int n) { rows<<<2, 64>>>(new int[128], n); } \
         void (*table[])(int) = {run}; int main() { run(64); }",
        "void risk(); void run(int *a) { int n = 64; try { risk(); } \
         catch (...) { n = 1; } rows<<<2, 64>>>(a, n); }",
        "int size() { return undeclared; } void run(int *a) { \
         rows<<<2, 64>>>(a, 64); rows<<<2, 64>>>(a, size()); }",
    ] {
        assert!(!rows_is_verified(host), "{host}");
    }
}

#[test]
fn a_grid_is_computed_from_the_arguments() {
    let source = "#include <assert.h>
        __global__ void k(int *a, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; \
            a[i < n ? i : 0] = i; }
        template <class T> T up(T a, T b) { return (a + b - 1) / b; }
        void run(int *a, int n) { CHECK; k<<<up(n, 64), 64>>>(a, n); }";
    assert_eq!(verdicts(source, "'-DCHECK=assert(n > 0 && n % 64 == 0)'"), ["k verified"]);
    assert_ne!(verdicts(source, "-DCHECK="), ["k verified"]);
}

#[test]
fn an_assertion_on_the_launch_is_assumed_only_where_no_launch_is_known() {
    let source = "__global__ void k(int *a) { a[threadIdx.x % 32] = threadIdx.x; \
        assert(blockDim.x == 32); }";
    assert_eq!(verdicts(source, ""), ["k verified"]);
    assert_eq!(verdicts(source, "--blockDim=16 --gridDim=1"), ["k defect"]);
    assert_ne!(verdicts("__global__ void k() { assert(threadIdx.x < 32); }", ""), ["k verified"]);
}

#[test]
fn a_launcher_is_followed_through_a_function_pointer() {
    assert!(rows_is_verified(
        "void run(int n) { rows<<<2, 64>>>(new int[128], n); }
         template <class F, class... A> void timed(F f, A &&...a) { \
             for (int i = 0; i < 9; i++) f(a...); }
         int main() { timed(run, 64); }"
    ));
}

#[test]
fn a_launch_is_found_after_many_loops() {
    let loops = "for (int i = 0; i < 9; i++) sum += i;".repeat(40);
    assert!(rows_is_verified(&format!(
        "int main() {{ int sum = 0; {loops} rows<<<2, 64>>>(new int[128], 64); }}"
    )));
}

#[test]
fn the_whole_prelude_compiles_beside_the_standard_library() {
    let headers = "cmath algorithm cuda_fp8.h cublas_v2.h mma.h cuda/atomic cuda_pipeline.h \
        cuda/pipeline cuda/semaphore cooperative_groups.h nvToolsExt.h";
    let includes: String = headers.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    let source = includes
        + "__global__ void k(half *a, float x) { \
            a[threadIdx.x] = std::sqrt(x) + std::max(pow(x, 2), 1.0f) + isnan(x); }";
    let kernels = Tree::new(&[("k.cu", &source)]).kernels("k.cu");
    assert_eq!(summary(&kernels), ["k verified"]);
    assert!(!kernels[0]["assumptions"].to_string().contains("compile"), "{kernels:?}");
}

#[test]
fn a_library_header_comes_from_a_wheel_and_its_kernels_are_left_out() {
    let wheel = "env/lib/python3.12/site-packages/nvidia/tool/include";
    let source = "#include <tool.h>\n__global__ void k(int *a) { a[threadIdx.x * TOOL_STEP] = 1; }";
    let header = "#include \"vector_types.h\"\n#define TOOL_STEP 2\n\
        __global__ void its_own(int *a) { *a = 1; }";
    let (own, core) = (format!("{wheel}/tool.h"), format!("{wheel}/vector_types.h"));
    let tree = Tree::new(&[("k.cu", source), (&own, header), (&core, "struct dim3 {};")]);
    let run = |variable, folder: &str| {
        Run::of(tree.command(&["k.cu"]).env("CUDA_HOME", "").env(variable, tree.path(folder)))
    };
    run("VIRTUAL_ENV", "nowhere").expect(3, &["tool.h"]);
    run("CUDA_HOME", wheel.trim_end_matches("/include")).expect(0, &["1 kernel in"]);
    if !std::path::Path::new("/usr/local/cuda/include").exists() {
        run("VIRTUAL_ENV", "env").expect(0, &["1 kernel in"]);
        let folder = "home/.local/share/racefree/cuda/include";
        let (own, core) = (format!("{folder}/tool.h"), format!("{folder}/vector_types.h"));
        let tree = Tree::new(&[("k.cu", source), (&own, header), (&core, "")]);
        Run::of(tree.command(&["k.cu"]).env("CUDA_HOME", "").env("HOME", tree.path("home")))
            .expect(0, &["1 kernel in"]);
    }
}

#[test]
fn instances_with_one_finding_show_it_once_and_keep_their_verdicts() {
    let source = "template <int N> __global__ void k(int *a) { a[threadIdx.x / N] = threadIdx.x; }
        void run(int *a) { k<1><<<1, 64>>>(a); k<2><<<1, 64>>>(a); k<4><<<1, 64>>>(a); }";
    assert_eq!(verdicts(source, ""), ["k<1> verified", "k<2> defect", "k<4> defect"]);
    let run = Tree::new(&[("k.cu", source)]).run("k.cu");
    run.expect(1, &["also in k<4>", "2 defect"]);
    assert_eq!(run.out.matches("error[race]").count(), 1, "{}", run.out);
}

#[test]
fn the_shipped_header_erases_annotations_for_other_compilers() {
    let source = "#include \"racefree.h\"
        __axiom(1 > 0);
        kernel void k(global int *a, int n) {
          __requires(__is_pow2(n));
          for (int i = 0; __invariant(i >= 0), i < n; i++) a[get_global_id(0)] = i;
        }";
    let tree = Tree::new(&[("k.cl", source)]);
    assert_eq!(summary(&tree.kernels("k.cl --local_size=8 --num_groups=2")), ["k verified"]);
    let clang = (14..=22)
        .map(|version| format!("clang-{version}"))
        .chain(["clang".into()])
        .find_map(|it| which::which(it).ok());
    let mut command = std::process::Command::new(clang.unwrap());
    Run::of(
        command
            .args(["-fsyntax-only", "-Werror", "-I"])
            .arg(repository("include"))
            .arg(tree.path("k.cl")),
    )
    .expect(0, &[]);
}

#[test]
fn a_block_that_a_kernel_enqueues_is_not_checked_with_that_kernels_launch() {
    let source = "kernel void parent(global int *a) {
      enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ a[0] += 1; });
    }";
    let entries = Tree::new(&[("k.cl", source)])
        .kernels("--cl-std=CL2.0 --local-size=64 --num-groups=1 k.cl");
    assert!(summary(&entries).contains(&"a block in parent unknown".to_owned()), "{entries:?}");
}
