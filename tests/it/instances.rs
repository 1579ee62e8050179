//! The instances of a template share their work, and each still gets its own answer.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Tree, text};

/// A template with this body, launched as it is with each of these values of `N`.
fn template(name: &str, body: &str, launch: &str, values: impl Iterator<Item = u32>) -> String {
    let launches: String =
        values.map(|n| format!("{name}<{n}><<<{launch}>>>(out, in, n);")).collect();
    format!(
        "template <int N> __global__ void {name}(int *out, const int *in, int n) {{
           int t = threadIdx.x;
           {body}
         }}
         void run_{name}(int *out, const int *in, int n, int blocks) {{ {launches} }}\n"
    )
}

fn is_shared(entry: &Value) -> bool {
    entry["stats"]["counts"]["results shared"] == 1
}

#[test]
fn whatever_reaches_an_address_or_a_branch_tells_instances_apart() {
    // Each is safe if `N` is 0, and has a fault if it is 1.
    let bodies = [
        "out[t >> N] = t;",
        "__shared__ int s[32]; s[t] = t >> N; __syncthreads(); out[s[t]] = t;",
        "int own[2]; own[n & 1] = t >> N; out[own[n & 1]] = t;",
        "out[__shfl_sync(~0u, t >> N, t)] = t;",
        "int k = 0; while (k < 32 - N) k++; if (t == 0 || t == k) out[0] = t;",
        "int x = 0; if (in[0] > 0) x = N; out[t + x * (t & 1)] = t;",
        "if (N) out[t] = out[t + 1]; else out[t] = in[t + 1];",
        "for (int k = 0; k < 2 + N * t; k++) __syncthreads();",
        "if (N) ((long *)(out + t * 2))[0] = 0; else out[t * 2] = 0; out[t * 2 + 3] = t;",
        "__shared__ int next; if (t == 0) next = 0; __syncthreads(); out[atomicAdd(&next, 1 - N)] = t;",
    ];
    let own = |(at, body): (usize, &&str)| template(&format!("k{at}"), body, "1, 32", 0..2);
    let tree = Tree::new(&[("k.cu", &bodies.iter().enumerate().map(own).collect::<String>())]);
    let entries = tree.kernels("--strict k.cu");
    assert_eq!(entries.len(), 2 * bodies.len());
    for (pair, body) in entries.chunks(2).zip(bodies) {
        assert_eq!([&pair[0]["verdict"], &pair[1]["verdict"]], ["verified", "defect"], "{body}");
    }
}

const SUM: &str = "int sum = 0; for (int k = 0; k < n; k += N) sum += in[t * n + k] * N;";

#[test]
fn instances_that_differ_in_values_alone_share_a_proof_and_a_condition() {
    let safe = template("safe", &format!("{SUM} out[t] = sum;"), "1, 64", 1..4);
    let rows =
        format!("t += blockIdx.x * 128; if (t >= n) return; {SUM} __syncthreads(); out[t] = sum;");
    let tree =
        Tree::new(&[("k.cu", &(safe + &template("rows", &rows, "(n + 127) / 128, 128", 1..4)))]);
    let entries = tree.kernels("--stats k.cu");
    assert_eq!(Vec::from_iter(entries.iter().map(is_shared)), [false, true, true].repeat(2));
    for entry in &entries[..3] {
        assert_eq!(entry["verdict"], "verified");
        assert!(entry["assumptions"].to_string().contains("launched only"), "{entry}");
    }
    for entry in &entries[3..] {
        assert_eq!(entry["findings"][0]["kind"], "needs-precondition", "{entry}");
    }
}

#[test]
fn a_defect_is_confirmed_on_each_instance_itself() {
    let tree =
        Tree::new(&[("k.cu", &template("k", &format!("{SUM} out[0] = t + sum;"), "1, 64", 1..3))]);
    for entry in tree.kernels("--stats k.cu") {
        assert_eq!(entry["verdict"], "defect");
        assert!(!is_shared(&entry) && !entry.to_string().contains("left out"), "{entry}");
    }
}

#[test]
fn values_count_where_equal_ones_are_allowed() {
    let tree = Tree::new(&[("k.cu", &template("k", "out[0] = N * t;", "1, 64", 0..2))]);
    assert_eq!(tree.verdicts("--allow-benign k.cu"), ["k.cu verified", "k.cu defect"]);
}

#[test]
fn an_edit_leaves_the_other_kernels_cached() {
    let source = |first: &str, host: &str| {
        format!(
            "__global__ void a(int *out) {{ {first} }}
             __global__ void b(int *out) {{ out[threadIdx.x] = 1; }}
             void run(int *out) {{ a<<<1, 64>>>(out);

               b<<<{host}>>>(out); }}"
        )
    };
    let tree = Tree::new(&[]);
    let run = |first, host| {
        tree.write("k.cu", source(first, host));
        let cached = |it: &Value| if it["cached"] == true { " cached" } else { "" };
        let entries = tree.kernels("k.cu");
        let all = entries.iter().map(|it| format!("{}{}", text(&it["verdict"]), cached(it)));
        (Vec::from_iter(all), entries[1]["assumptions"].to_string())
    };
    assert_eq!(run("out[threadIdx.x] = 2;", "1, 64").0, ["verified", "verified"]);
    let (verdicts, assumptions) = run("\nout[0] = threadIdx.x;", "1, 64");
    assert_eq!(verdicts, ["defect", "verified cached"]);
    assert!(assumptions.contains("k.cu:6"), "{assumptions}");
    assert_eq!(run("\nout[0] = threadIdx.x;", "1, 32 * 2").0, ["defect cached", "verified cached"]);
    assert_eq!(run("\nout[0] = threadIdx.x;", "2, 64").0, ["defect cached", "defect"]);
    let allowed = "\nout[0] = threadIdx.x; // racefree: allow(race) any will do\n";
    assert_eq!(run(allowed, "1, 64").0, ["unknown", "verified"]);
}

#[test]
fn a_kernel_is_printed_before_the_next_is_finished() {
    // To prove the second, Z3 would have to show that a number of 127 bits is prime.
    let source = "kernel void easy(global int *a) { a[get_global_id(0)] = 1; }
        kernel void hard(ulong p, ulong q) {
          __assert(p * q != 0xffffffffffffffffUL || mul_hi(p, q) != 0x7fffffffffffffffUL);
        }";
    let tree = Tree::new(&[("k.cl", source)]);
    let mut command =
        tree.command(&["-v", "--local-size=1", "--num-groups=1", "--timeout=1000", "k.cl"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "verified easy in k.cl");
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    child.wait().unwrap();
    assert!(lines.all(|line| !line.unwrap().contains("hard")));
}
