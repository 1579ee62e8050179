//! What synchronising kernels learn from their launch: clusters, first values and tensor maps.

use crate::support::Tree;

/// Holds the IR of each case to having a line that starts with `fact`, or to having none.
#[track_caller]
fn check(kernel: &str, fact: &str, is_expected: bool, hosts: &[&str]) {
    let has_fact = |host: &&str| {
        let tree = Tree::new(&[("k.cu", &format!("{kernel}\n{host}"))]);
        let run = tree.run("--arch sm_90 --kernel k --only-divergence --dump ir k.cu");
        let all = format!("{}{}", run.out, run.err);
        assert!(all.contains("entry block0") && !all.contains("unsupported"), "{host}\n{all}");
        all.lines().any(|line| line.trim_start().starts_with(fact))
    };
    let wrong: Vec<_> = hosts.iter().filter(|host| has_fact(host) != is_expected).collect();
    assert!(wrong.is_empty(), "`{fact}` should be {is_expected} for {wrong:#?}");
}

/// The same, for bodies of `main`.
#[track_caller]
fn check_main(kernel: &str, fact: &str, is_expected: bool, bodies: &[&str]) {
    let main = |body| {
        format!(
            "int main(int n, char **) {{ int *a, *b; cudaMalloc(&a, 4096); cudaMalloc(&b, 4096); {body} }}"
        )
    };
    let hosts: Vec<String> = bodies.iter().map(main).collect();
    check(kernel, fact, is_expected, &Vec::from_iter(hosts.iter().map(String::as_str)));
}

const COUNT: &str = r#"
    __global__ void k(int *a) {
      asm volatile("red.relaxed.cluster.global.add.u32 [%0], 1;" ::"l"(a + blockIdx.x / 2) : "memory");
    }
    static void go(int *a, unsigned x, unsigned attributes = 2, int first = 6) {
      cudaLaunchAttribute list[2];
      list[0].id = (cudaLaunchAttributeID)first;
      list[1].id = cudaLaunchAttributeClusterDimension;
      list[1].val.clusterDim = {x, 1, 1};
      cudaLaunchConfig_t config = {};
      config.gridDim = 4, config.blockDim = 1, config.attrs = list, config.numAttrs = attributes;
      cudaLaunchKernelEx(&config, k, a);
    }"#;

#[test]
fn each_cluster_of_a_kernel_is_checked() {
    let with = |expected, bodies: &[&str]| {
        for body in bodies {
            let host = format!("unsigned other(); void run(int *a) {{ {body} }}");
            crate::host::check(COUNT, expected, &[&host]);
        }
    };
    with("verified", &["go(a, 2);", "go(a, 2); go(a, 4);"]);
    with(
        "defect",
        &["go(a, 1);", "go(a, 2, 1);", "go(a, 2); go(a, 1);", "go(a, 2); k<<<4, 1>>>(a);"],
    );
    with(
        "unknown",
        &["go(a, other());", "go(a, 2, other());", "go(a, 2, 2, other());", "go(a, 2, 2, 11);"],
    );
}

#[test]
fn an_attribute_or_an_option_gives_the_cluster() {
    let template = "template <int N> __global__ void __cluster_dims__(2 * N, N) k(int *a) {}
        template __global__ void k<2>(int *);";
    check(template, "cluster [4, 2, 1]", true, &[""]);
    check(template, "requires (gridDim.y % 2bv32) == 0bv32", true, &[""]);
    let tree = Tree::new(&[("k.cu", COUNT.split("static").next().unwrap())]);
    tree.run("--blockDim 1 --gridDim 4 --clusterDim 2 k.cu").expect(0, &[]);
    tree.run("--blockDim 1 --gridDim 4 --clusterDim 1 k.cu").expect(1, &["race"]);
}

const WAIT: &str = "
    __global__ void k(int *flag) { if (blockIdx.x) while (!atomicAdd(flag, 0)) {} else atomicExch(flag, 1); }
    __global__ void other(int *p) { *p = 1; }
    void unknown(int *); struct Job { int *flag, *data; };";

const CLEAR: &str = "requires initial(flag)[0] == 0bv32";

#[test]
fn a_flag_starts_as_the_host_left_it() {
    let bodies = [
        "cudaMemset(a, 0, 4); k<<<2, 1>>>(a);",
        "cudaMemset(a, 1, 4); cudaMemsetAsync(a, 0, 8); cudaMemset(b, 1, 4); k<<<2, 1>>>(a);",
        "int zero = 0; cudaMemcpy(b, &zero, 4, cudaMemcpyHostToDevice);
         cudaMemcpy(a + 1, &zero, 4, cudaMemcpyHostToDevice); cudaMemset(a, 1, 4); k<<<2, 1>>>(a + 1);",
        "cudaMemset(a, 0, 4); other<<<1, 1>>>(b); k<<<2, 1>>>(a);",
        "for (int i = 0; i < n; i++) { cudaMemset(a, 0, 4); k<<<2, 1>>>(a); }",
        "cudaMemset(a, 0, 4); if (n > 1) k<<<2, 1>>>(a); else cudaMemset(a, 1, 4);",
        "cudaMallocManaged(&a, 4); *a = 0; k<<<2, 1>>>(a);",
    ];
    check_main(WAIT, CLEAR, true, &bodies);
    let field = "void run(Job *job) { cudaMemset(job->flag, 0, 4); cudaMemset(job->data, 1, 4); k<<<2, 1>>>(job->flag); }";
    check(WAIT, CLEAR, true, &[field]);
}

#[test]
fn a_flag_that_may_have_changed_is_unknown() {
    let bodies = [
        "k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 2); k<<<2, 1>>>(a);",
        "cudaMemset(b, 0, 4); k<<<2, 1>>>(n > 1 ? a : b);",
        "if (n > 1) cudaMemset(a, 0, 4); k<<<2, 1>>>(a);",
        "for (int i = 1; i < n; i++) cudaMemset(a, 0, 4); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); k<<<2, 1>>>(a); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); for (int i = 0; i < n; i++) k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); for (int i = 0; i < n; i++) cudaMemset(a, 1, 4); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); other<<<1, 1>>>(a); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); unknown(a); k<<<2, 1>>>(a);",
        "unknown(a); cudaMemset(a, 0, 4); unknown(b); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); cudaMemcpy(a, b, 4, cudaMemcpyDeviceToDevice); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); cudaMemset2D(a, 4, 1, 4, 1); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); cudaMemset(n > 1 ? a : b, 1, 4); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); cudaMemset(a + n, 1, 4); k<<<2, 1>>>(a);",
        "cudaMemset(a, 0, 4); k<<<2, 1>>>(a); k<<<2, 1>>>(b);",
        "int *all[] = {a, a}; cudaMemset(all[0], 0, 4); all[n] = b; k<<<2, 1>>>(all[0]);",
        "cudaMallocManaged(&a, 4); *a = 0; a[n] = 1; k<<<2, 1>>>(a);",
    ];
    check_main(WAIT, CLEAR, false, &bodies);
}

const TICKET: &str = "
    __device__ unsigned flag; __device__ unsigned spare;
    __global__ void raise_it() { flag = 1; }
    __global__ void unrelated() { spare = 1; }
    static void set(unsigned value) { cudaMemcpyToSymbol(flag, &value, 4); }";

#[test]
fn a_variable_starts_as_initialised_until_something_changes_it() {
    let kernel = |draw| format!("{TICKET} __global__ void k(int *a) {{ a[{draw}] = 1; }}");
    let (adds, wraps) = (kernel("atomicAdd(&flag, 1)"), kernel("atomicInc(&flag, gridDim.x - 1)"));
    let repeated = "for (int i = 0; i < n; i++) k<<<2, 1>>>(a);";
    let kept = [
        "k<<<2, 1>>>(a); set(1);",
        "unrelated<<<1, 1>>>(); k<<<2, 1>>>(a);",
        "for (int i = 0; i < n; i++) { set(0); k<<<2, 1>>>(a); }",
    ];
    check_main(&adds, CLEAR, true, &kept);
    check_main(&adds, "requires initial(flag)[0] == 7bv32", true, &["set(7); k<<<2, 1>>>(a);"]);
    check_main(&adds, CLEAR, false, &[repeated]);
    check_main(&wraps, CLEAR, true, &[repeated]);
    let changed = [
        "set(1);",
        "set(n); k<<<2, 1>>>(a);",
        "if (n > 1) set(1); k<<<2, 1>>>(a);",
        "raise_it<<<1, 1>>>(); k<<<2, 1>>>(a);",
        "for (int i = 0; i < n; i++) { k<<<2, 1>>>(a); set(1); }",
        "cudaGetSymbolAddress((void **)&b, flag); cudaMemset(b, 1, 4); k<<<2, 1>>>(a);",
        "void unknown(int *); cudaGetSymbolAddress((void **)&b, flag); unknown(b); k<<<2, 1>>>(a);",
    ];
    check_main(&wraps, CLEAR, false, &changed);
    let elsewhere = [
        "void arm() { set(1); } void run(int *a) { k<<<2, 1>>>(a); }",
        "void arm() { raise_it<<<1, 1>>>(); } void run(int *a) { k<<<2, 1>>>(a); }",
    ];
    check(&wraps, CLEAR, false, &elsewhere);
}

#[test]
fn a_fill_reaches_as_far_as_its_length() {
    let kernel = "__global__ void k(int *states, int *out) { out[blockIdx.x] = atomicAdd(states + blockIdx.x, 0); }";
    let host =
        "void run(int *a, int *b, int n) { cudaMemset(a, 0, n * sizeof(int)); k<<<n, 1>>>(a, b); }";
    check(kernel, "fill states with 0 up to `the bytes", true, &[host]);
    check_main(
        kernel,
        "fill states with 16843009 up to 400",
        true,
        &["cudaMemset(a, 1, 404); k<<<n, 1>>>(a + 1, b);"],
    );
}

#[test]
fn a_precondition_on_a_flag_speaks_of_the_start() {
    let source = |clause| {
        format!(
            "__global__ void k(int *flag, int n) {{ {clause} while (atomicAdd(flag, 1)) {{}} }}"
        )
    };
    check(&source("__requires(n > 0 && *flag == 0);"), "assume ", false, &[""]);
    check(&source("*flag = 0; __requires(*flag == 0);"), "requires initial", false, &[""]);
    let tree = Tree::new(&[("k.cu", &source(""))]);
    let run = tree.run("--requires 'flag[blockIdx.x] == 0' --dump ir k.cu");
    run.expect(0, &["requires initial(flag)[unsigned(blockIdx.x) * 4] == 0bv32"]);
}

const LOAD: &str = r#"
    #include <cuda.h>
    #include <cudaTypedefs.h>
    __device__ void load(const CUtensorMap *map) {
      __shared__ __align__(128) char tile[16384];
      __shared__ unsigned long long full;
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, 0}], [%2];"
                   ::"r"((unsigned)__cvta_generic_to_shared(tile)), "l"(map), "r"((unsigned)__cvta_generic_to_shared(&full)));
    }
    static CUtensorMap make(unsigned rows, unsigned width = 32, unsigned step = 1,
                            PFN_cuTensorMapEncodeTiled encode = cuTensorMapEncodeTiled) {
      CUtensorMap map;
      cuuint64_t sizes[] = {1024, 1024}, strides[] = {4096};
      cuuint32_t box[] = {width, rows}, steps[] = {1, step};
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, 0, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
      return map;
    }
    void unknown(void *);"#;

const BOX: &str = "requires map.box_bytes == 1024bv32";

#[test]
fn a_map_that_is_passed_by_value_has_its_box() {
    let kernel = format!(
        "{LOAD} __global__ void k(const __grid_constant__ CUtensorMap map) {{ load(&map); }}
         CUtensorMap kept; int last;"
    );
    let cached = "void run(int n) { if (n != last) kept = make(8), last = n; k<<<1, 1>>>(kept); }";
    let known = [
        "void run() { k<<<1, 1>>>(make(8)); }",
        "void run() { static void *found; if (!found) cudaGetDriverEntryPoint(\"cuTensorMapEncodeTiled\", &found, 0);
                      k<<<1, 1>>>(make(8, 32, 1, (PFN_cuTensorMapEncodeTiled)found)); }",
        cached,
        "void prepare() { kept = make(8); } void run() { k<<<1, 1>>>(kept); }",
    ];
    check(&kernel, BOX, true, &known);
    let unknown = [
        "void run(CUtensorMap map) { k<<<1, 1>>>(map); }",
        "void run() { k<<<1, 1>>>(make(16, 16)); }",
        "void run() { k<<<1, 1>>>(make(8, 32, 2)); }",
        "void run(PFN_cuTensorMapEncodeTiled any) { k<<<1, 1>>>(make(8, 32, 1, any)); }",
        "void run() { CUtensorMap map = make(8); unknown(&map); k<<<1, 1>>>(map); }",
        &format!("{cached} void other() {{ kept = make(16); }}"),
        &format!("{cached} void other() {{ unknown(&kept); }}"),
        &format!("{cached} void other(CUtensorMap map) {{ kept = map; }}"),
        &format!("{cached} CUtensorMap *alias = &kept;"),
    ];
    check(&kernel, BOX, false, &unknown);
}

#[test]
fn a_map_in_device_memory_has_its_box() {
    let helpers = "CUtensorMap *kept;
        static void upload(CUtensorMap *to, CUtensorMap map) { cudaMemcpy(to, &map, sizeof map, cudaMemcpyHostToDevice); }";
    let kernel =
        format!("{LOAD} __global__ void k(const CUtensorMap *map) {{ load(map); }} {helpers}");
    let cached = "void run() { if (!kept) cudaMalloc(&kept, 128), upload(kept, make(8)); k<<<1, 1>>>(kept); }";
    let known = [
        "void run() { CUtensorMap *d; cudaMalloc(&d, 256); upload(d, make(4)); upload(d + 1, make(8)); k<<<1, 1>>>(d + 1); }",
        cached,
        &format!("{cached} void end() {{ cudaFree(kept); kept = 0; }}"),
    ];
    check(&kernel, BOX, true, &known);
    let unknown = [
        "void run(CUtensorMap *d) { k<<<1, 1>>>(d); }",
        &format!("{cached} void other() {{ upload(kept, make(16)); }}"),
        &format!("{cached} void other(int n) {{ upload(kept + n, make(16)); }}"),
        &format!("{cached} void other() {{ unknown(kept); }}"),
        &format!("{cached} void other(CUtensorMap *d) {{ kept = d; }}"),
        &format!("{cached} void other() {{ cudaMalloc(&kept, 128); upload(kept, make(16)); }}"),
        &format!("{cached} CUtensorMap *alias; void link() {{ alias = kept; }} void other() {{ upload(alias, make(16)); }}"),
        &format!("{cached} CUtensorMap *alias; void link(CUtensorMap *d) {{ alias = d ? d : kept; }} void lose() {{ unknown(&alias); }}
                  void other() {{ upload(alias, make(16)); }}"),
    ];
    check(&kernel, BOX, false, &unknown);
    let constant =
        format!("{LOAD} __constant__ CUtensorMap map; __global__ void k() {{ load(&map); }}");
    let host = "void run() { CUtensorMap made = make(8); cudaMemcpyToSymbol(map, &made, sizeof made); k<<<1, 1>>>(); }";
    check(&constant, BOX, true, &[host]);
}

#[test]
fn no_fault_is_confirmed_on_a_guessed_box() {
    let kernel = "__global__ void k(const __grid_constant__ CUtensorMap map, int *a) { *a = threadIdx.x; load(&map); }";
    let tree = Tree::new(&[("k.cu", &format!("{LOAD}{kernel}"))]);
    let launch = "--arch sm_90 --blockDim 2 --gridDim 1 k.cu";
    tree.run(launch).expect(3, &["`map.box_bytes`, the size of a tensor map's box, is not known"]);
    tree.run(&format!("{launch} --requires 'map.box_bytes == 1024'")).expect(1, &["race"]);
}

#[test]
fn a_buffer_that_is_cached_by_a_key_is_not_null() {
    let kernel = "__global__ void k(int *a) { a[threadIdx.x] = 1; } int *buffer, last;";
    let program = |update| {
        format!(
            "static void go(int n) {{ if (last != n) {{ cudaMalloc(&buffer, n); {update} }} k<<<1, 8>>>(buffer); }}
             int main(int n, char **) {{ for (int i = 0; i < n; i++) go(64); }}"
        )
    };
    crate::host::check(kernel, "verified", &[&program("last = n;")]);
    crate::host::check(kernel, "unknown", &[&program("")]);
}

#[test]
fn no_race_is_confirmed_on_a_flag_that_only_a_witness_raises() {
    let kernel = |fence| {
        format!(
            "__global__ void k(int *flag, int *box) {{
               if (blockIdx.x == 0) {{ *box = 1; __threadfence(); atomicExch(flag, 1); }}
               else {{ while (!atomicAdd(flag, 0)) {{}} {fence} *box = 2; }}
             }}"
        )
    };
    let host = "void prepare(int *); void run(int *a, int *b) { prepare(a); k<<<2, 1>>>(a, b); }";
    crate::host::check(&kernel("__threadfence();"), "unknown", &[host]);
    crate::host::check(&kernel(""), "defect", &[host]);
}
