//! What the lowering of C cannot be sure of gives neither a proof nor a defect.

use crate::support::{Tree, text};

fn verdict_of_file(name: &str, source: &str) -> String {
    let options = "--local_size=64 --num_groups=1 --kernel k";
    let kernels = Tree::new(&[(name, source)]).kernels(&format!("{name} {options}"));
    text(&kernels[0]["verdict"]).to_owned()
}

fn verdict(source: &str) -> String {
    verdict_of_file("k.cu", source)
}

#[test]
fn other_code_may_aim_a_pointer_variable() {
    let kernel = "__managed__ int A[65], B[65], *p, *q, *r;
        __global__ void k() { p[threadIdx.x] = A[threadIdx.x] + q[threadIdx.x]; }";
    for (other, expected) in [
        ("__global__ void aim() { p = B; }", "verified"),
        ("__global__ void aim(int *a, int *b) { p = a; q = b; }", "verified"),
        ("void go(int *d) { cudaMemcpyToSymbol(p, &d, 8); A[0] = 1; }", "verified"),
        ("__global__ void aim() { int *local = A; p = local + 1; }", "unknown"),
        ("__global__ void aim(int *a) { p = a + 1; q = a; }", "unknown"),
        ("__global__ void one() { r = A; } __global__ void two() { p = r + 1; }", "unknown"),
        ("void go() { p = A + 1; }", "unknown"),
        (
            "void go() { int *d; cudaGetSymbolAddress((void **)&d, A);
               d++; cudaMemcpyToSymbol(p, &d, 8); }",
            "unknown",
        ),
    ] {
        assert_eq!(verdict(&format!("{kernel}\n{other}")), expected, "{other}");
    }
}

#[test]
fn no_witness_rests_on_an_initialiser_that_may_be_replaced() {
    let kernel = "__device__ int A[65], *p = A;
        __global__ void k() { p[threadIdx.x] = A[threadIdx.x + 1]; }";
    for (other, expected) in [
        ("", "defect"),
        ("void go(int *d) { cudaMemcpyToSymbol(p, &d, 8); }", "unknown"),
        ("__global__ void aim(int *a) { p = a; }", "unknown"),
    ] {
        assert_eq!(verdict(&format!("{kernel}\n{other}")), expected, "{other}");
    }
}

#[test]
fn a_product_may_or_may_not_be_fused() {
    // The square is 16785409, which a float rounds to 16785408.
    for sum in ["a * a - 16785408.f", "16785408.f - a * a", "-(a * a) + 16785408.f"] {
        let source = format!(
            "__global__ void k(int *out) {{
               float a = 4097.f; out[{sum} == 0 ? 0 : threadIdx.x] = threadIdx.x; }}"
        );
        assert_eq!(verdict(&source), "unknown", "{sum}");
    }
    let source = "kernel void k(float a, float b, float c) {
        float product = a * b; __assert(as_int(mad(a, b, c)) == as_int(product + c)); }";
    assert_eq!(verdict_of_file("k.cl", source), "unknown");
}

#[test]
fn a_function_with_no_body_may_write_through_a_constant_pointer() {
    let source = "__constant__ int *p; __device__ void clear();
        __global__ void k() { p[threadIdx.x] = 1; clear(); }";
    assert_eq!(verdict(source), "unknown");
}

#[test]
fn a_log_outside_a_clause_skips_no_clause() {
    let source = "__global__ void k(int *a) { bool seen = __read(a); __assert(threadIdx.x == 0); }";
    assert_eq!(verdict(source), "defect");
}
