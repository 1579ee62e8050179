//! `__no_overlap`: how it is derived from an address, what it proves, and `--assume-layouts`.

use crate::conditions::{assert_defect, check, precondition};
use crate::support::text;

const CLEAR: &str = "
    __global__ void clear(float *x, int length, long batch_stride, long row_stride, long step) {
      float *row = x + blockIdx.y * batch_stride + blockIdx.x * row_stride;
      for (int i = threadIdx.x; i < length; i += 64) row[i * step] = 0;
    }
    void run(float *x, int b, int r, int length, long s0, long s1, long s2) {
      clear<<<dim3(r, b), 64>>>(x, length, s0, s1, s2);
    }";

fn verdict(source: &str, options: &str) -> String {
    text(&check("k.cu", source, options)["verdict"]).to_owned()
}

#[test]
fn strides_in_any_order_get_one_condition() {
    let layout = "__no_overlap({gridDim.y, gridDim.x, length}, {batch_stride, row_stride, step})";
    assert!(precondition("k.cu", CLEAR).starts_with(layout));
}

#[test]
fn a_start_that_moves_every_row_is_not_named() {
    let source = "kernel void k(global char *base, ulong start, int n, ulong step, ulong pitch) {
        if (get_local_id(0) < n)
          *(global short *)(base + start + get_group_id(0) * pitch + get_local_id(0) * step) = 1;
    }";
    let found = precondition("k.cl", source);
    assert_eq!(found, "n >= 0 && __no_overlap({2, n, get_num_groups(0)}, {1, step, pitch})");
}

#[test]
fn nested_strides_get_comparisons_and_their_bound_comes_last() {
    let source = "__global__ void k(int *a, int w, int h, int pitch, int rows) {
        int x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
        if (x < w && y < h) a[(z * rows + y) * pitch + x] = x;
    }";
    assert_eq!(precondition("k.cu", source), "w <= pitch && h <= rows");
    let source = "__global__ void k(int *a, int w, int pitch) {
        if ((int)threadIdx.x < w) a[blockIdx.x * pitch + threadIdx.x] = 1;
    }";
    let kernel = check("k.cu", source, "");
    let finding = &kernel["findings"][0];
    assert_eq!(finding["condition"], "w <= pitch && (long)gridDim.x * pitch <= 2147483647");
    assert!(finding["notes"].to_string().contains("only keeps an index from wrapping"), "{kernel}");
}

#[test]
fn a_layout_proves_nothing_of_what_lies_outside_it() {
    let short =
        "__no_overlap({gridDim.y, gridDim.x, length - 1}, {batch_stride, row_stride, step})";
    let partial = "__no_overlap({gridDim.x, length}, {row_stride, step})";
    let whole = "__no_overlap({gridDim.y, gridDim.x, length}, {batch_stride, row_stride, step})";
    for condition in [short, partial, &format!("{whole} || length > 0")] {
        let options = format!("--requires '{condition}' --requires 'length < 4096'");
        assert_ne!(verdict(CLEAR, &options), "verified", "{condition}");
    }
}

#[test]
fn an_index_that_wraps_at_32_bits_needs_the_narrow_form() {
    let source = "__global__ void k(char *a, unsigned r, unsigned c) { \
        a[blockIdx.x * r + threadIdx.x * c] = 1; }";
    let options =
        |form| format!("--blockDim=64 --gridDim=4 --requires '{form}({{4, 64}}, {{r, c}})'");
    assert_eq!(verdict(source, &options("__no_overlap")), "defect");
    assert_eq!(verdict(source, &options("__no_overlap_32")), "verified");
}

#[test]
fn a_layout_that_no_launch_has_is_rejected() {
    let source = "__global__ void k(int *a, int r) { a[(long)blockIdx.x * r + threadIdx.x] = 1; }";
    let options = "--blockDim=64 --gridDim=4 --requires 'r == 63 && __no_overlap({4, 64}, {r, 1})'";
    assert_eq!(verdict(source, options), "rejected");
}

#[test]
fn rows_that_overlap_whatever_the_host_does_are_a_defect() {
    assert_defect(
        "__global__ void k(int *a, int w, int h) {
            int x = threadIdx.x, y = blockIdx.x;
            if (x <= w && y < h) a[y * w + x] += 1;
        }",
    );
}

#[test]
fn assumed_layouts_are_listed() {
    let kernel = check("k.cu", CLEAR, "--assume-layouts");
    assert_eq!(kernel["verdict"], "verified", "{kernel}");
    assert!(kernel["assumptions"].to_string().contains("(--assume-layouts): `__no_overlap("));
}

#[test]
fn no_layout_is_assumed_of_a_width_or_against_the_host() {
    let tiles = "__global__ void k(int *a, int n) { a[(long)blockIdx.y * n + blockIdx.x * 64 + threadIdx.x] = 1; }
        void run(int *a, int n) { k<<<dim3((n + 63) / 64, 8), 64>>>(a, n); }";
    let guarded = "__global__ void k(int *a, int n, int pad) {
        if ((int)threadIdx.x < n + pad) a[(long)blockIdx.x * n + threadIdx.x] = 1; }";
    let broken =
        "__global__ void k(int *a, int pitch) { a[(long)blockIdx.x * pitch + threadIdx.x] = 1; }
        void run(int *a) { k<<<4, 64>>>(a, 64); k<<<4, 64>>>(a, 63); }";
    let unordered = "__global__ void k(int *a, long pitch) {
        int *row = a + blockIdx.x * pitch;
        row[threadIdx.x] = row[0]; }";
    for source in [tiles, guarded, broken, unordered] {
        assert_ne!(verdict(source, "--assume-layouts"), "verified", "{source}");
    }
}

#[test]
fn no_layout_is_assumed_that_the_host_keeps_only_for_some_sizes() {
    let kernel = "__global__ void k(int *a, int n, long pitch) {
        if ((int)threadIdx.x < n) a[blockIdx.x * pitch + threadIdx.x] = 1; }";
    let open = "void open(int *a, int rows, int n, long pitch) { k<<<rows, 128>>>(a, n, pitch); }";
    let with = |arguments| {
        let other =
            format!("void run(int *a, int rows, int n) {{ k<<<rows, 128>>>(a, {arguments}); }}");
        verdict(&format!("{kernel}\n{open}\n{other}"), "--assume-layouts")
    };
    assert_eq!(with("64, 128"), "verified");
    for arguments in ["128, 64", "n, n - 1", "n, n / 4 * 4"] {
        assert_ne!(with(arguments), "verified", "{arguments}");
    }
}

#[test]
fn a_width_that_guards_only_a_load_is_no_stride() {
    let source = "template <class T> __global__ void k(T *out, const T *in, int w) {
          int x = threadIdx.x, y = blockIdx.x;
          T v = 0;
          if (x < w) v = in[y * w + x];
          out[y * w + x] = v;
        }
        void run(float *out, float *in, int rows, int w) { k<<<rows, 128>>>(out, in, w); }";
    // With a second instance, the two are checked through a slice, which has no such guard.
    let second = "void run(int *out, int *in, int rows, int w) { k<<<rows, 128>>>(out, in, w); }";
    for source in [source, &format!("{source}\n{second}")] {
        assert_ne!(verdict(source, "--assume-layouts"), "verified", "{source}");
    }
}

#[test]
fn a_branch_on_a_window_does_not_shorten_its_axis() {
    let source = "__global__ void k(int *a, int n, int from, int length, long pitch) {
        for (int i = threadIdx.x; i < n; i += blockDim.x)
          if (i >= from && i < from + length) a[blockIdx.x * pitch + i] = 1;
    }";
    let found = precondition("k.cu", source);
    assert!(found.contains("n <= pitch") && !found.contains("length"), "{found}");
}

#[test]
fn a_stride_in_a_structure_is_named_by_its_field() {
    let source = "struct Image { int width, pitch; };
        __global__ void k(int *a, const Image *image) {
          if ((int)threadIdx.x < image->width) a[blockIdx.x * image->pitch + threadIdx.x] = 1;
        }";
    let found = precondition("k.cu", source);
    assert!(found.contains("image->width") && found.contains("image->pitch"), "{found}");
}
