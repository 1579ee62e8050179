//! The default report, `--verbose`, `--quiet` and `racefree list`.

use serde_json::json;

use crate::support::{Tree, racy, safe};

/// It has a defect for each of three reads, which one barrier ends.
const RACY: &str = "__global__ void smooth(int *out) {
  __shared__ int tile[68];
  tile[threadIdx.x] = threadIdx.x;
  int sum = tile[threadIdx.x + 1];
  sum += tile[threadIdx.x + 2];
  sum += tile[threadIdx.x + 3];
  out[threadIdx.x] = sum;
}
void run(int *out) { smooth<<<1, 64>>>(out); }
";

fn conditional(name: &str) -> String {
    format!(
        "__global__ void {name}(float *data, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  __syncthreads();
  data[i] *= 2;
}}
void run_{name}(float *data, int n) {{ {name}<<<(n + 127) / 128, 128>>>(data, n); }}
"
    )
}

fn verified(name: &str) -> String {
    format!(
        "__global__ void {name}(int *out) {{ out[threadIdx.x] = 0; }}
void run_{name}(int *out) {{ {name}<<<1, 64>>>(out); }}
"
    )
}

fn repository() -> Tree {
    Tree::new(&[
        ("a.cu", &(conditional("scale") + &verified("clear"))),
        ("b.cu", &(conditional("twice") + &verified("wipe"))),
        ("host.cu", "int main() { return 0; }\n"),
        ("old.cu", RACY),
        ("racefree.toml", "exclude = 'old.cu'\n"),
        ("z.cu", RACY),
    ])
}

#[test]
fn defects_come_first_and_everything_else_is_said_once() {
    let tree = repository();
    let run = tree.run(".");
    run.expect(1, &[]);
    assert!(run.out.starts_with("error[race]"), "{}", run.out);
    for once in [
        "error[race]",
        "2 more like this, on lines 3, 5, 6",
        "n % 128 == 0",
        "a.cu:4:3: scale: barrier divergence",
        "b.cu:4:3: twice: barrier divergence",
        "assumes: the buffers of pointer arguments are large enough\n",
        "launched only as",
        "\n2 verified ",
        "\n2 conditional ",
        "\n1 defect ",
        "5 kernels in 3 files; 1 file skipped with no kernel to check; 1 file excluded",
        "next: `--fix`",
        "`--write-conditions`",
    ] {
        assert_eq!(run.out.matches(once).count(), 1, "{once}\n{}", run.out);
    }

    let all = tree.run("--verbose .");
    all.expect(1, &["skipped host.cu", "unknown scale in a.cu", "launched only as at a.cu:9"]);
    assert_eq!(all.out.matches("error[race]").count(), 3);
    assert_eq!(all.out.matches("leaves the kernel here").count(), 2);
}

#[test]
fn quiet_prints_only_what_fails() {
    let tree = repository();
    let run = tree.run("--quiet .");
    run.expect(1, &["error[race]", "n % 128 == 0"]);
    assert!(!run.out.contains("clear") && !run.out.contains("kernels in"), "{}", run.out);

    let tree = Tree::new(&[("k.bpl", &safe()), ("old.bpl", &racy())]);
    tree.run("--write-baseline known.json .").expect(0, &["1 defect", "(1 accepted)"]);
    for words in
        ["-q --baseline known.json .", "-q --format short k.bpl", "check -q .", "test -q k.bpl"]
    {
        let run = tree.run(words);
        assert_eq!((run.status, &*run.out, &*run.err), (0, "", ""), "{words}");
    }
    tree.run("-v --baseline known.json .").expect(0, &["note[race]", "accepted by the baseline"]);
}

#[test]
fn the_only_kernel_with_findings_shows_its_witness() {
    let tree = Tree::new(&[("a.cu", &conditional("scale"))]);
    let run = tree.run("a.cu");
    run.expect(3, &["leaves the kernel here", "inputs: n = ", "1 conditional"]);
    assert_eq!(run.out.matches("n % 128 == 0").count(), 1, "{}", run.out);
}

#[test]
fn a_defect_or_an_error_that_files_share_is_shown_once() {
    let user = |name: &str| {
        format!(
            "#include \"count.h\"
__global__ void {name}(int *n) {{ count(n); }}
void run(int *n) {{ {name}<<<1, 64>>>(n); }}"
        )
    };
    let broken = "__kernel void k(__global int *a) { a[0] = ; }\n";
    let tree = Tree::new(&[
        ("count.h", "__device__ inline void count(int *n) { *n += 1; }\n"),
        ("a.cu", &user("first")),
        ("b.cu", &user("second")),
        ("c.cl", broken),
        ("d.cl", broken),
    ]);
    let run = tree.run(".");
    run.expect(
        1,
        &["kernel: first in a.cu", "second in b.cu", "also in d.cl", "2 defect", "2 rejected"],
    );
    assert_eq!(run.out.matches("{ *n += 1; }").count(), 1, "{}", run.out);
    assert_eq!(run.out.matches("a[0] = ;").count(), 1, "{}", run.out);
}

#[test]
fn no_name_of_ours_or_of_the_compilers_is_shown() {
    let kernel = |value: &str| {
        format!(
            "//--blockDim=64 --gridDim=1
#include <cuda_fp16.h>
__global__ void k(int *out, int n, __half h) {{ out[{value}] = threadIdx.x; }}"
        )
    };
    for (value, said) in [
        ("threadIdx.x + (int)threadIdx.x / n * !n", "a division by zero"),
        ("threadIdx.x * (int)(h + h)", "not modelled bit for bit"),
        ("threadIdx.x * (int)expf(n)", "the exact result of `exp"),
    ] {
        let run = Tree::new(&[("k.cu", &kernel(value))]).run("k.cu");
        run.expect(3, &[said]);
    }
}

#[test]
fn a_witness_names_the_field_of_a_structure() {
    let kernel = "//--blockDim=64 --gridDim=1
struct Box { int size, count; };
__global__ void k(Box *boxes) { boxes[0].count = threadIdx.x; }";
    Tree::new(&[("k.cu", kernel)]).run("k.cu").expect(1, &["race on `boxes[0].count`"]);
}

#[test]
fn list_names_kernels_instances_and_launches() {
    let text = "template <int N> __global__ void fill(int *a) { a[0] = N; }
template <class T> __global__ void unused(T *a) { a[threadIdx.x] = 0; }
__global__ void alone(int *a) { a[threadIdx.x] = 0; }
void run(int *a, int n) {
  fill<1><<<n, dim3(16, 4)>>>(a);
  fill<2><<<3, 32>>>(a);
}
";
    let tree = Tree::new(&[("k.cu", text), ("k.bpl", &racy()), ("none.cu", "int x;")]);
    tree.run("list .").expect(
        0,
        &[
            "k.bpl:4: k\n",
            "k.cu:1: fill<1>\n    launched at k.cu:5: blockDim (16, 4, 1), gridDim (*, 1, 1)\n",
            "k.cu:1: fill<2>\n    launched at k.cu:6: blockDim (32, 1, 1), gridDim (3, 1, 1)\n",
            "k.cu:2: unused\n    cannot be checked: ",
            "k.cu:3: alone\n    no launch found: blockDim (*, 1, 1)",
            "5 kernels in 2 files; 1 file skipped",
        ],
    );
    let list = tree.run("list --format json --kernel alone --blockDim=8 --gridDim=2 k.cu").json();
    let launch =
        json!({"origin": "given", "span": null, "local_size": [8, 1, 1], "num_groups": [2, 1, 1]});
    assert_eq!(list["kernels"][0]["launches"], json!([launch]));

    tree.write("bad.bpl", "procedure");
    tree.run("list .").expect(1, &["bad.bpl:1:10: error[input]", "alone"]);
    tree.run("list --format sarif .").expect(2, &["`human` and `json`"]);
}
