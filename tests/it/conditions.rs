//! Preconditions that are inferred where the user gave no launch.

use serde_json::Value;

use crate::support::{Tree, text};

const ROWS: &str =
    "__global__ void rows(int *a, int n) { a[blockIdx.x * n + threadIdx.x] = threadIdx.x; }\n";

/// The result for a file's only kernel.
pub fn check(file: &str, source: &str, options: &str) -> Value {
    Tree::new(&[(file, source)]).kernels(&format!("{file} --timeout 300 {options}")).remove(0)
}

fn kinds(kernel: &Value) -> Vec<&str> {
    kernel["findings"].as_array().unwrap().iter().map(|finding| text(&finding["kind"])).collect()
}

fn condition(finding: &Value) -> &str {
    let condition = text(&finding["condition"]);
    assert!(text(&finding["message"]).ends_with(&format!("cannot happen if `{condition}`")));
    condition
}

/// The condition that removes every finding, after checking that it can be pasted.
pub fn precondition(file: &str, source: &str) -> String {
    let kernel = check(file, source, "");
    assert!(kinds(&kernel).iter().all(|&kind| kind == "needs-precondition"), "{kernel}");
    assert_eq!(
        (text(&kernel["verdict"]), &kernel["findings"][0]["confirmed"]),
        ("unknown", &false.into())
    );
    let condition = condition(&kernel["findings"][0]);
    assert_eq!(
        check(file, source, &format!("--requires '{condition}'"))["verdict"],
        "verified",
        "{condition}"
    );
    condition.to_owned()
}

#[track_caller]
pub fn assert_defect(source: &str) {
    let kernel = check("k.cu", source, "");
    assert!(
        kernel["verdict"] == "defect" && !kinds(&kernel).contains(&"needs-precondition"),
        "{kernel}"
    );
}

#[test]
fn a_stride_must_cover_its_row() {
    let source = "__global__ void k(int *a, int width, int stride) {
        if ((int)threadIdx.x < width) a[(long)blockIdx.x * stride + threadIdx.x] = threadIdx.x;
    }";
    let found = precondition("k.cu", source);
    assert!(found.ends_with(" <= stride") && !found.contains("&&"), "{found}");
}

#[test]
fn a_multiplier_and_a_shift_must_divide_by_the_field_beside_them() {
    let source = "__global__ void k(float *out, uint3 width) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned row = (__umulhi(i, width.x) + i) >> width.y;
        if (row == 1) out[i % width.z] = 0;
    }";
    let found = precondition("k.cu", source);
    assert!(found.starts_with("__is_fast_divisor(width.z, width.x, width.y)"), "{found}");
}

#[test]
fn an_early_return_needs_whole_blocks() {
    let source = "__global__ void k(int *a, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        __syncthreads();
        a[i] = 1;
    }
    void host(int *a, int n) { k<<<(n + 127) / 128, 128>>>(a, n); }";
    assert_eq!(precondition("k.cu", source), "n % 128 == 0");
}

#[test]
fn a_dimension_that_an_address_ignores_must_be_flat() {
    let source = "kernel void k(global int *a, local int *row) {
        row[get_local_id(0)] = get_local_id(1);
    }";
    assert_eq!(precondition("k.cl", source), "get_local_size(1) == 1");
}

#[test]
fn one_thread_of_a_row_does_not_need_a_second_row() {
    let source = "kernel void k(local int *total) {
        if (get_local_id(0) == 0) *total = get_global_id(1);
    }";
    assert_eq!(precondition("k.cl", source), "get_local_size(1) == 1");
}

#[test]
fn a_tile_bounds_the_block() {
    let source = "__global__ void k() {
        __shared__ int tile[16][16];
        tile[threadIdx.y][threadIdx.x] = threadIdx.x;
    }";
    assert_eq!(precondition("k.cu", source), "blockDim.x <= 16");
}

#[test]
fn it_is_a_defect_if_the_user_is_strict_or_gave_the_launch() {
    let strict = check("k.cu", ROWS, "--strict");
    assert_eq!((text(&strict["verdict"]), kinds(&strict)), ("defect", vec!["race"]));
    assert!(condition(&strict["findings"][0]).contains("<= n"));
    assert_eq!(check("k.cu", ROWS, "--blockDim=64 --gridDim=2")["verdict"], "defect");
}

#[test]
fn no_precondition_removes_the_parallelism() {
    // One warp.
    assert_defect(
        "__global__ void k() { __shared__ int s[32]; s[threadIdx.x % 32] = threadIdx.x; }",
    );
    // One block, or one that has any work.
    assert_defect(
        "__global__ void k(int *a, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) a[threadIdx.x] = i;
        }",
    );
    // One turn.
    assert_defect(
        "__global__ void k(int *a, int n) {
            __shared__ int s[1024];
            for (int i = 0; i < n; i += 64) {
                s[threadIdx.x] = i;
                __syncthreads();
                a[threadIdx.x] += s[0];
            }
        }",
    );
}

#[test]
fn a_barrier_in_an_edge_case_may_be_ruled_out_but_a_race_may_not() {
    let kernel = |statement| {
        format!(
            "__global__ void k(int *a, int n) {{ if ((int)threadIdx.x >= n) {statement}; \
             else a[threadIdx.x] = 1; }}"
        )
    };
    assert_eq!(precondition("k.cu", &kernel("__syncthreads()")), "(int)blockDim.x <= n");
    assert_defect(&kernel("*a = threadIdx.x"));
}

#[test]
fn a_part_of_the_launch_leaves_the_rest_to_inference() {
    let kernel = check("k.cu", ROWS, "--blockDim=64");
    assert!(condition(&kernel["findings"][0]).starts_with("64 <= n"), "{kernel}");
}

#[test]
fn the_largest_shape_with_no_fault_is_taken() {
    let source = "kernel void k(global float *out, int n) {
        local float part[3 * 64];
        int x = get_local_id(0), y = get_local_id(1);
        if (y > 0) part[(y - 1) * 64 + x] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (y == 0) out[get_global_id(0)] = part[x] + part[64 + x] + part[128 + x];
    }";
    assert_eq!(precondition("k.cl", source), "get_local_size(0) <= 64");
}

#[test]
fn a_counter_that_may_wrap_gets_a_loose_bound() {
    let source = "__global__ void k(int *a, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) a[i] = i;
    }
    void host(int *a, int n) { k<<<1, 96>>>(a, n); }";
    assert_eq!(precondition("k.cu", source), "n <= 1073741824");
}

#[test]
fn a_launch_that_the_host_makes_is_never_ruled_out() {
    assert_defect(&format!(
        "{ROWS}void host(int *a) {{ rows<<<4, 64>>>(a, 64); rows<<<4, 128>>>(a, 64); }}"
    ));
    // The first launch covers the second.
    assert_defect(&format!(
        "{ROWS}void host(int *a, int n) {{ rows<<<4, 64>>>(a, n); rows<<<4, 64>>>(a, 32); }}"
    ));
}

#[test]
fn a_real_race_does_not_hide_a_precondition() {
    let source = "__global__ void k(int *a, int *count, int n) {
        *count = threadIdx.x;
        a[blockIdx.x * n + threadIdx.x] = threadIdx.x;
    }";
    let kernel = check("k.cu", source, "");
    assert_eq!(
        (text(&kernel["verdict"]), kinds(&kernel)),
        ("defect", vec!["race", "needs-precondition"])
    );
}

#[test]
fn an_assertion_on_the_arguments_is_assumed_unless_a_launch_is_known() {
    let kernel = |test: &str| {
        format!("__global__ void k(int *a, int n) {{ assert({test}); a[threadIdx.x % n] = 1; }}\n")
    };
    let source = kernel("n > 0 && blockDim.x <= n");
    let alone = check("k.cu", &source, "");
    assert!(
        alone["verdict"] == "verified" && alone["assumptions"].to_string().contains("k.cu:1"),
        "{alone}"
    );
    assert_defect(&format!("{source}void host(int *a) {{ k<<<1, 64>>>(a, 32); }}"));
    assert_ne!(check("k.cu", &kernel("n > 1024 && threadIdx.x < 100"), "")["verdict"], "verified");
}

#[test]
fn a_tile_needs_whole_columns_and_an_index_that_fits() {
    let source = "__global__ void k(float *c, int m, int n) {
        c += blockIdx.y * 32 * n + blockIdx.x * 32;
        c[threadIdx.x / 32 * n + threadIdx.x % 32] = threadIdx.x;
    }
    void host(float *c, int m, int n) { \
        k<<<dim3((n + 31) / 32, (m + 31) / 32), 1024>>>(c, m, n); }";
    assert!(precondition("k.cu", source).starts_with("n % 32 == 0"));
}

#[test]
fn a_witness_meets_the_usual_conditions_if_any_does() {
    let source = "__global__ void k(int *a, int n) {
        int *row = a + blockIdx.x * n;
        if ((int)threadIdx.x < n) row[threadIdx.x] = row[0] + 1;
    }";
    let kernel = check("k.cu", source, "");
    assert_eq!(kernel["verdict"], "defect");
    assert!(!kernel["findings"][0]["notes"].to_string().contains("n = -"), "{kernel}");
}

#[test]
fn what_the_host_may_arrange_in_memory_is_no_defect_unless_the_user_is_strict() {
    let stride = "__global__ void k(int *a, const int *pitch) { \
        a[blockIdx.x * *pitch + threadIdx.x] = threadIdx.x; }";
    let counter = "__global__ void k(int *sums, unsigned *done) {
            if (threadIdx.x > 0) return;
            sums[blockIdx.x] = 1;
            __threadfence();
            if (atomicAdd(done, 1) == gridDim.x - 1) sums[0] += sums[1];
        }";
    let scatter =
        "__global__ void k(int *out, const int *order) { out[order[threadIdx.x]] = threadIdx.x; }";
    let wide =
        "struct Image { int width; long pitch; }; __global__ void k(int *a, const Image *it) {
        if ((int)threadIdx.x < it->width) a[blockIdx.x * it->pitch + threadIdx.x] = 1; }";
    for source in [stride, wide, counter, scatter] {
        assert_eq!(check("k.cu", source, "")["verdict"], "unknown", "{source}");
    }
    // With its first value known, the counter orders nothing without a second fence.
    assert_eq!(check("k.cu", counter, "--requires '*done == 0'")["verdict"], "defect");
    assert_eq!(check("k.cu", stride, "--strict")["verdict"], "defect");
    assert_defect("__global__ void k(int *bins, const int *data) { bins[data[threadIdx.x]]++; }");
    assert_defect(
        "__global__ void k(int *out, const int *order) { out[order[blockIdx.x]] = threadIdx.x; }",
    );
}

#[test]
fn no_precondition_cuts_a_sum_with_no_atomic_to_one_summand() {
    assert_defect(
        "__global__ void k(const float *a, float *sums, int rows, int columns) {
            int c = blockIdx.x * blockDim.x + threadIdx.x;
            int r = blockIdx.y * blockDim.y + threadIdx.y;
            if (r < rows && c < columns) sums[r] += a[r * columns + c];
        }",
    );
    assert_defect(
        "__global__ void k(float *sums, const float *a, int n, int columns) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n * columns) sums[i % columns] += a[i];
        }",
    );
}

#[test]
fn an_edge_that_two_warps_reach_only_by_wrapping_around_is_no_defect() {
    let source = "kernel void k(global int *out, int count) {
        int at = get_global_id(0) << 2;
        if (count - at == 1) out[at] = 1;
    }";
    assert!(precondition("k.cl", source).contains(" <= "));
}

#[test]
fn one_wide_sub_group_may_fill_local_memory_by_lane() {
    let source = |index| {
        format!(
            "kernel void k(global int *in, global int *out) {{
              local int row[64];
              int lane = get_sub_group_local_id();
              if (lane < 32) row[{index}] = in[get_global_id(0)];
              barrier(CLK_LOCAL_MEM_FENCE);
              out[get_global_id(0)] = row[lane];
            }}"
        )
    };
    let options = "--cl-std=CL3.0 --sub-group-size=64";
    let by_lane = check("k.cl", &source("lane"), options);
    assert!(condition(&by_lane["findings"][0]).contains("get_local_size(0) <= 64"), "{by_lane}");
    assert_eq!(check("k.cl", &source("lane / 2"), options)["verdict"], "defect");
}

#[test]
fn the_product_that_ends_a_loop_gets_one_bound() {
    let source = "__global__ void k(float *out, int n, int c, int w) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n * c * w; i += blockDim.x * gridDim.x)
          out[i] = i;
    }";
    assert!(precondition("k.cu", source).ends_with("(long)n * c * w <= 1073741824"));
}

#[test]
fn places_that_counters_hand_out_are_no_defect_unless_they_have_no_starts() {
    let source = "__global__ void k(const int *key, const int *start, int *used, int *out) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        out[start[key[i]] + atomicAdd(&used[key[i]], 1)] = i;
    }";
    let kernel = check("k.cu", source, "");
    assert_eq!(kernel["verdict"], "unknown");
    assert!(kernel["findings"][0]["notes"].to_string().contains("two counters"), "{kernel}");
    assert_defect(
        "__device__ int used[4] = {0};
        __global__ void k(int *out) { out[atomicAdd(&used[threadIdx.x % 4], 1)] = threadIdx.x; }",
    );
}

#[test]
fn two_results_in_one_buffer_depend_on_the_offset_between_them() {
    let source = "__global__ void k(int *out, long second, int rows, int width) {
        long i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= width) return;
        out[second + 2 * i] = 0;
        for (int y = 0; y < 3 * rows + 1; y++) out[(long)y * width + i] = 1;
    }";
    let kernel = check("k.cu", source, "");
    assert_eq!(kernel["verdict"], "unknown");
    assert!(kernel["findings"].to_string().contains("depends on `second`"), "{kernel}");
}
