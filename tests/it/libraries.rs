//! What the libraries' atomics, fences and `volatile` accesses become in the IR.

use crate::support::Tree;

fn ir(name: &str, options: &str, source: &str) -> String {
    let run = Tree::new(&[(name, source)]).run(&format!(
        "--local_size=64 --num_groups=2 --only-divergence --dump ir {options} {name}"
    ));
    let all = format!("{}{}", run.out, run.err);
    assert!(all.contains("entry block0"), "{source}\n{all}");
    all
}

fn cuda(body: &str) -> String {
    let head = "#include <cuda/atomic>\n__global__ void k(volatile int *v, int *a, int *b, int n)";
    ir("k.cu", "", &format!("{head} {{ {body} }}"))
}

fn opencl(body: &str) -> String {
    let head = "kernel void k(global atomic_int *a, read_write image2d_t both, int n)";
    ir("k.cl", "--cl-std=CL2.0", &format!("{head} {{ {body} }}"))
}

/// The lines that start with `start`, after any variable that they set.
fn statements<'a>(ir: &'a str, start: &str) -> Vec<&'a str> {
    let without_target = |line: &'a str| match line.trim().split_once(" := ") {
        Some((target, rest)) if !target.contains(' ') => rest,
        _ => line.trim(),
    };
    ir.lines().map(without_target).filter(|line| line.starts_with(start)).collect()
}

#[test]
fn only_a_cell_that_is_polled_is_a_volatile_flag() {
    let is_flag = |body| cuda(body).contains("VolatileFlag");
    assert!(is_flag("while (v[n] == 0) {}"));
    assert!(is_flag("while (v[0] == 0 && n > 0) __threadfence();"));
    assert!(is_flag("while (__any_sync(~0u, v[threadIdx.x] == 0)) {}"));
    assert!(is_flag("while (atomicCAS((int *)v, 0, 1) != 0) {} v[0] = 0;"));
    assert!(!is_flag("if (v[0] == 0) a[0] = 1;"));
    assert!(!is_flag("for (int i = 0; v[i] != 0; i++) {}"));
    assert!(!is_flag("int sum = 0; for (int i = 0; i < n; i++) if (v[0] > i) sum++; a[0] = sum;"));
    assert!(!is_flag("do { v[0] = a[threadIdx.x]; __syncthreads(); } while (v[0]);"));
}

#[test]
fn the_other_cells_beside_a_volatile_flag_stay_plain() {
    let ir = cuda("v[1] = v[2]; v[0] = 1; while (v[0] == 0) {}");
    assert_eq!(statements(&ir, "atomic").len(), 2, "{ir}");
    assert_eq!(statements(&ir, "store v[4]").len(), 1, "{ir}");
    assert_eq!(statements(&ir, "load v[8]").len(), 1, "{ir}");
}

#[test]
fn data_is_volatile_only_if_all_its_accesses_are() {
    let is_data = |body| cuda(body).contains("VolatileData");
    assert!(is_data("v[0] = 1; __threadfence(); atomicAdd(a, 1);"));
    assert!(!is_data("v[0] = 1; __threadfence(); b[0] = atomicAdd(a, 1) + *(int *)v;"));
    assert!(!is_data("v[0] = 1; atomicAdd(a, 1);"));
}

#[test]
fn a_store_never_acquires_and_a_load_never_releases() {
    let ir = cuda("cuda::atomic_ref<int> cell(*a); cell.store(cell.load());");
    let orders = ["atomic grid acquire a[0] size 4", "atomic grid release a[0] size 4 := "];
    assert!(orders.iter().all(|order| statements(&ir, order).len() == 1), "{ir}");
}

#[test]
fn no_proof_rests_on_an_order_that_varies() {
    for ir in [
        cuda("cuda::atomic_ref<int>(*a).fetch_add(1, (cuda::memory_order)n);"),
        opencl("atomic_fetch_add_explicit(a, 1, (memory_order)n);"),
    ] {
        assert_eq!(statements(&ir, "fence"), ["fence", "fence"], "{ir}");
        assert!(!ir.contains("acquire") && !ir.contains("release"), "{ir}");
    }
}

#[test]
fn an_exchange_with_two_orders_is_listed() {
    let with = |failure| {
        let call = "atomic_compare_exchange_strong_explicit(a, &n, 1, memory_order_acquire";
        opencl(&format!("{call}, memory_order_{failure});")).contains("ExchangeHasOneOrder")
    };
    assert!(with("relaxed") && !with("acquire"));
}

#[test]
fn a_release_orders_no_image() {
    let after = |access| opencl(&format!("{access}; atomic_store(a, 1);"));
    let ir = after("write_imagef(both, (int2)(n, 0), (float4)(0))");
    assert!(!ir.contains("release") && statements(&ir, "fence") == ["fence", "fence"], "{ir}");
    assert!(after("read_imagef(both, (int2)(n, 0))").contains("release"));
}
