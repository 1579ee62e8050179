//! The facts about tables that are inferred, and those that must not be.

use crate::support::{Tree, text};

fn tree(parameters: &str, body: &str) -> Tree {
    let source = format!(
        "__global__ void k(const int *t, int *out, {parameters}) {{\n\
         int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}\n}}"
    );
    Tree::new(&[("k.cu", &source)])
}

#[test]
fn an_inferred_fact_verifies_its_kernel() {
    for (body, condition) in [
        ("out[t[i]] = i;", "__injective(t)"),
        ("for (int j = t[i]; j < t[i + 1]; j++) out[j] += n;", "__sorted(t)"),
        ("for (int c = 0; c < n; c++) out[t[i] * n + c] = i;", "__injective(t)"),
        ("if (t[i] >= 0) out[t[i]] = i;", "__injective_or_negative(t)"),
        ("if (t[i] != t[i + 1]) out[t[i]] = i;", "__sorted(t)"),
        ("for (int j = 0; j < u[i]; j++) out[t[i] + j] += n;", "__disjoint(t, u)"),
        ("for (int j = 0; j < t[i]; j++) out[i * n + j] += 1;", "__bounded(t, 0, n + 1)"),
        ("out[i * n + t[i]] += 1;", "__bounded(t, 0, n)"),
        ("out[i * 16 + t[i]] += 1;", "__bounded(t, 0, 16)"),
    ] {
        let tree = tree("int n, const short *u", body);
        let kernels = tree.kernels("k.cu");
        assert_eq!(kernels[0]["findings"][0]["condition"], condition, "{body}");
        tree.run(&format!("--requires '{condition}' k.cu")).expect(0, &[]);
    }
}

#[test]
fn a_kernel_that_is_meant_for_duplicates_keeps_its_defect() {
    for body in [
        "out[t[i]] += 1;",
        "out[t[i]] = 1;",
        "if (!u[t[i]]) out[t[i]] = i;",
        "for (int e = u[i]; e < u[i + 1]; e++) out[t[e]] = i;",
    ] {
        assert_eq!(
            text(&tree("const int *u", body).kernels("k.cu")[0]["verdict"]),
            "defect",
            "{body}"
        );
    }
}

#[test]
fn a_fact_that_cannot_be_meant_is_refused() {
    let tree = tree("float *x", "out[t[i]] = x[i];");
    for (fact, said) in [
        ("__bounded(t, 4, 4)", "leaves no value"),
        ("__bounded(t, 4)", "two bounds"),
        ("__disjoint(t, 4)", "one of lengths"),
        ("__disjoint(t, x)", "does not hold integers"),
        ("__sorted(x)", "does not hold integers"),
        ("__injective(t, t[threadIdx.x])", "the same for every thread"),
    ] {
        tree.run(&format!("check --requires '{fact}' k.cu")).expect(1, &[said]);
    }
}

#[test]
fn a_fact_without_a_length_does_not_spread_to_another_part_of_the_buffer() {
    let source = "__global__ void k(const int *t, const int *u, int *out) {\n\
        out[u[threadIdx.x]] = t[threadIdx.x];\n}\n\
        void run(int *a, int *out) { k<<<1, 64>>>(a, a + 64, out); }";
    let tree = Tree::new(&[("k.cu", source)]);
    tree.run("--requires '__injective(t)' k.cu").expect(1, &["needs a length"]);
    assert_ne!(tree.kernels("--requires '__injective(t, 64)' k.cu")[0]["verdict"], "verified");
}

#[test]
fn a_witness_says_when_it_needs_the_precondition_to_wrap() {
    let tree = tree("int n", "out[n > 1000 ? 0 : i] = i;");
    let run = |condition: &str| {
        tree.run(&format!("--blockDim=4 --gridDim=1 --requires '{condition}' k.cu"))
    };
    run("n * 4 <= 4000").expect(1, &["meets `n * 4 <= 4000` only because"]);
    assert!(!run("n <= 4000").expect(1, &[]).out.contains("only because"));
}

#[test]
fn bounds_that_leave_no_value_are_rejected() {
    let source = "__global__ void k(int *a, const int *t, int n) { a[t[threadIdx.x]] += 1; }";
    let kernel = crate::conditions::check("k.cu", source, "--requires '__bounded(t, n, n)'");
    assert_eq!(kernel["verdict"], "rejected", "{kernel}");
}

#[test]
fn outputs_after_a_prefix_sum_are_no_defect_unless_two_threads_share_an_entry() {
    for (entry, verdict) in [("i", "unknown"), ("blockIdx.x", "defect")] {
        let body = format!(
            "int at = t[{entry}]; for (int j = 0; j < n; j++) if (keep[i] >> j & 1) out[at++] = i;"
        );
        let kernels = tree("int n, const int *keep", &body).kernels("k.cu");
        assert_eq!(kernels[0]["verdict"], verdict, "{entry}");
    }
}
