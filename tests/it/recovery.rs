//! What was not read never helps a proof, and never confirms a fault.

use crate::support::{Tree, text};

/// Safe in one block of at most 32 threads.
const FOLD: &str = "__global__ void fold(int *a) { a[threadIdx.x % 32] = threadIdx.x; }\n";

fn verdicts(source: &str) -> Vec<String> {
    let kernels = Tree::new(&[("k.cu", source)]).kernels("k.cu");
    kernels.iter().map(|it| format!("{} {}", text(&it["kernel"]), text(&it["verdict"]))).collect()
}

#[test]
fn a_namesake_never_takes_the_place_of_a_declaration_that_was_cut() {
    for declarations in [
        "constexpr int width(long) { return 64; } constexpr Missing::Int width(int) { return 32; }
         #define WIDTH width(1)",
        "__device__ int width(long) { return 64; } DEVICE int width(int) { return 32; }
         #define WIDTH width(1)",
        "template <class T> struct Of { static const int width = 64; };
         template <> struct Of<int> { static const int width = 32; Missing other; };
         #define WIDTH Of<int>::width",
        "namespace inner { typedef Missing::Byte uint; }
         #define WIDTH (uint)288",
        "struct Size { __device__ operator int() const { return 64; } };
         __device__ Missing::Int operator+(Size, int) { return 32; }
         #define WIDTH (Size() + 0)",
        "const int WIDTH = 64; namespace inner { enum { WIDTH = 32 + nowhere }; }",
    ] {
        let source = format!(
            "{declarations}
             namespace inner {{ __global__ void k(int *a) {{ a[threadIdx.x % WIDTH] = 1; }} }}
             void run(int *a) {{ inner::k<<<1, 64>>>(a); }}"
        );
        assert_eq!(verdicts(&source), ["inner::k unknown"], "{source}");
    }
}

#[test]
fn no_kernel_or_instance_vanishes() {
    let instances = "template <int N> __global__ void k(int *a) { atomicAdd(a, N); }
        void run(int *a) { k<1><<<1, 32>>>(a); k<2><<<1, 32>>>(nowhere); }";
    assert_eq!(verdicts(instances), ["k<1> verified", "k<2> verified"]);
    let unnamed = instances.replace("k<2>", "k<ELSEWHERE>");
    assert_eq!(verdicts(&unnamed), ["k<1> verified", "k unknown"]);
    let include = "#include \"config.h\"\n";
    assert_eq!(verdicts(&format!("{include}#ifdef HAS_GPU\n{FOLD}#endif")), ["fold unknown"]);
    let by_macro = FOLD.replace("__global__", "KERNEL");
    assert_eq!(verdicts(&format!("{include}{by_macro}")), ["fold unknown"]);
}

#[test]
fn a_missing_header_may_hold_a_launch() {
    let bump = "__global__ void bump(int *a) { a[threadIdx.x] += 1; }\n";
    let (include, launch) = ("#include \"run.h\"\n", "void go(int *a) { bump<<<1, 64>>>(a); }");
    assert_eq!(verdicts(&format!("{bump}{include}{launch}")), ["bump unknown"]);
    assert_eq!(verdicts(&format!("{include}{bump}int main() {{ run(); }}")), ["bump unknown"]);
    assert_eq!(verdicts(&format!("{include}{bump}{launch}")), ["bump verified"]);
}

#[test]
fn a_missing_macro_may_launch_or_declare() {
    for (host, expected) in [
        ("fold<<<1, 32>>>(a); LIB_CHECK(a); LIB_CALL(start(a));", "fold verified"),
        ("fold<<<1, 32>>>(a); RUN_ALL(a);", "fold unknown"),
        ("fold<<<1, 32>>>(a); LAUNCH_ALL(a, sizeof(int));", "fold unknown"),
        ("fold<<<1, n>>>(a); RUN_ALL(a);", "fold defect"),
        ("DECLARE(n); fold<<<1, n>>>(a);", "fold unknown"),
    ] {
        let source =
            format!("#include <mylib.h>\n{FOLD}const int n = 64; void go(int *a) {{ {host} }}");
        assert_eq!(verdicts(&source), [expected], "{host}");
    }
    let late = format!("{FOLD}#include <run.h>\nvoid go(int *a) {{ fold<<<1, 32>>>(a); }}");
    assert_eq!(verdicts(&late), ["fold unknown"]);
}

#[test]
fn a_missing_macro_before_a_kernel_does_not_reject_it() {
    for (before, expected) in
        [("LIB_DECLARE(int)\n", "fold verified"), ("LIB_THREADS(32) ", "fold unknown")]
    {
        let launch = "void go(int *a) { fold<<<1, 32>>>(a); }";
        let source = format!("#include <mylib.h>\n{before}{FOLD}{launch}");
        assert_eq!(verdicts(&source), [expected], "{before}");
    }
}

#[test]
fn another_file_that_includes_a_header_may_launch_its_kernels() {
    let header = format!("{FOLD}inline void run(int n, int *a) {{ fold<<<1, n>>>(a); }}");
    let main = |body: &str| format!("#include \"k.cuh\"\nint a[64]; int main() {{ {body} }}");
    for (other, expected) in [
        ("", "k.cuh verified"),
        ("fold<<<1, 64>>>(a);", "k.cuh unknown"),
        ("run(64, a);", "k.cuh unknown"),
    ] {
        let (first, second) = (main("run(32, a);"), main(other));
        let tree = Tree::new(&[("k.cuh", &header), ("a.cu", &first), ("b.cu", &second)]);
        assert_eq!(tree.verdicts("k.cuh"), [expected], "{other}");
    }
}

#[test]
fn a_variable_that_was_cut_is_missed() {
    for host in [
        "const int n = 32;\n#define DECLARE(name) int name = 64 + nowhere
         int main() { DECLARE(n); fold<<<1, n>>>(0); }",
        "struct Job { Job(int) { fold<<<1, 64>>>(0); } };
         int main() { fold<<<1, 32>>>(0); Job job(nowhere); }",
    ] {
        assert_eq!(verdicts(&format!("{FOLD}{host}")), ["fold unknown"], "{host}");
    }
}

#[test]
fn a_precondition_under_a_branch_does_not_hide_a_launch() {
    let source = "__global__ void k(int *a, int n) { if (n > 3) { __requires(n < 10); } }
        int main() { k<<<1, 1>>>(0, 2); k<<<1, 1>>>(0, SIZE); }";
    assert_eq!(verdicts(&source.replace("SIZE", "32")), ["k defect"]);
    assert_eq!(verdicts(&source.replace("SIZE", "8")), ["k verified"]);
}

#[test]
fn lost_code_behind_a_table_is_not_taken_to_do_nothing() {
    let source = "__device__ int cell; __device__ void lost() { cell = nowhere; }
        __device__ void (*const table[])() = {lost};
        __global__ void k() { table[0](); }";
    assert_ne!(verdicts(source), ["k verified"]);
}

#[test]
fn what_the_code_asks_of_its_target_is_listed() {
    let assumed = |source: &str| {
        let kernel = "__global__ void k(int *a) { atomicAdd(a, 1); }";
        let tree = Tree::new(&[("k.cu", &format!("{source}\n{kernel}"))]);
        tree.kernels("k.cu --arch sm_90")[0]["assumptions"].to_string()
    };
    assert!(assumed("#if __CUDA_ARCH__ >= 700\n#endif").contains("sm_90"));
    assert!(assumed("#if CUDART_VERSION >= 11000\n#endif").contains("CUDA 12.4"));
    assert!(assumed("#include <config.h>\n#ifdef USE_TILES\n#endif").contains("USE_TILES"));
    let plain = assumed("#ifdef USE_TILES\n#endif");
    assert!(!["sm_90", "CUDA 12.4", "USE_TILES"].iter().any(|it| plain.contains(it)), "{plain}");
}

#[test]
fn no_option_lets_an_unread_value_confirm_a_fault() {
    let source = "__global__ void k(int *a, int flag) { if (flag * flag == 49) *a = threadIdx.x; }
        int elsewhere(); int main() { int *a; cudaMalloc(&a, 4); k<<<1, 64>>>(a, elsewhere()); }";
    let kernels = Tree::new(&[("k.cu", source)]).kernels("--strict --blockDim=64 k.cu");
    assert_eq!(kernels[0]["verdict"], "unknown");
}

#[test]
fn where_the_host_puts_a_buffer_confirms_no_fault() {
    let source = "__global__ void k(int *a) { if ((size_t)a % 16 != 0) *a = threadIdx.x; }
        int main() { int *a; cudaMalloc(&a, 4); k<<<1, 64>>>(a); }";
    assert_eq!(verdicts(source), ["k unknown"]);
}

#[test]
fn a_launch_in_dead_code_confirms_no_fault() {
    let source = "template <bool Alone> __global__ void k(int *a) { if (Alone) *a += 1; }
        template <bool Alone> void go(int *a) {
          if (Alone) k<true><<<1, 1>>>(a); else k<false><<<4, 32>>>(a);
        }
        void run(int *a) { go<false>(a); }";
    let found = verdicts(source);
    assert!(found.contains(&"k<true> unknown".to_owned()), "{found:?}");
    let instantiated = "template <int> __global__ void k(int *a) { *a += 1; }
        template __global__ void k<1>(int *); void run(int *a) { k<2><<<1, 1>>>(a); }";
    assert!(verdicts(instantiated).contains(&"k<1> defect".to_owned()));
}

/// The verdict on a kernel that is safe unless `s` is 0, once these statements have set it.
fn verdict_after(declarations: &str, statements: &str) -> Vec<String> {
    verdicts(&format!(
        "#include <glog/logging.h>
         __global__ void k(int *a, int s) {{ a[threadIdx.x * s] = threadIdx.x; }}
         {declarations}
         int main(int argc, char **) {{
           int *d, s = 0; cudaMalloc(&d, 128); {statements} k<<<1, 32>>>(d, s);
         }}"
    ))
}

#[test]
fn no_implicit_member_takes_the_place_of_one_that_was_cut() {
    for member in ["BOTH I() : s(0) {}", "BOTH ~I() {}", "BOTH void operator=(I) {}", "MAKE(I);"] {
        let source = format!(
            "#include <missing.h>
             struct I {{ int s = 1; {member} }};
             __global__ void k(int *a) {{ I i, j; i = j; a[threadIdx.x * i.s] = threadIdx.x; }}
             void run(int *a) {{ k<<<1, 32>>>(a); }}"
        );
        assert_eq!(verdicts(&source), ["k unknown"], "{member}");
    }
    let class = "struct C { int n = 1; C() : n(missing()) {} };";
    assert_eq!(verdict_after(class, "C c; s = c.n;"), ["k unknown"]);
    let classes = "struct B { virtual int f(int) { return 1; } };
        struct D : B { int f(Index) { return 0; } };";
    assert_eq!(verdict_after(classes, "D x; B &b = x; s = b.f(0);"), ["k unknown"]);
}

#[test]
fn a_missing_macro_may_jump() {
    for (declarations, statements) in [
        ("", "do { CHECK(argc > 1); s = 1; } while (0);"),
        ("", "do { CHECK(cudaFree(0)); s = 1; } while (0);"),
        ("", "CHECK(argc > 1); s = 1; done:"),
        ("", "switch (argc) { default: s = 1; break; case MISSING: break; }"),
        ("void set(int &s) { CHECK(missing()); s = 1; }", "set(s);"),
    ] {
        assert_eq!(verdict_after(declarations, statements), ["k unknown"], "{statements}");
    }
    for statements in ["CHECK(cudaFree(0)); s = 1;", "do { s = 1; CHECK(argc > 1); } while (0);"] {
        assert_eq!(verdict_after("", statements), ["k verified"], "{statements}");
    }
}

#[test]
fn a_node_that_is_read_back_may_launch_any_kernel() {
    let edit = "s = 1; cudaGraphNode_t n; cudaKernelNodeParams p; \
        cudaGraphKernelNodeGetParams(n, &p); cudaGraphKernelNodeSetParams(n, &p);";
    assert_eq!(verdict_after("", edit), ["k unknown"]);
}

#[test]
fn what_nvcc_may_accept_is_not_rejected() {
    for body in ["child<<<1, 1>>>();", "__newer_built_in(1);", "__shared__ dim3 size;"] {
        let source = format!("__global__ void child() {{}}\n__global__ void k() {{ {body} }}");
        assert_eq!(verdicts(&source)[1], "k unknown", "{body}");
    }
}

#[test]
fn what_the_code_asks_of_its_platform_is_listed() {
    let source = "#if __GNUC__ < 7\n#error\n#endif\n#if _OPENMP || __has_include(<none.h>)\n#endif
        __global__ void k(int *a) { atomicAdd(a, 1); }";
    let assumed = Tree::new(&[("k.cu", source)]).kernels("k.cu")[0]["assumptions"].to_string();
    assert!(["GCC", "_OPENMP", "none.h"].iter().all(|it| assumed.contains(it)), "{assumed}");
}

#[test]
fn an_instance_of_a_class_that_was_not_read_may_launch() {
    for other in ["struct Other { Missing::Type member; };", "#define Other Missing"] {
        let source = format!(
            "template <class T> __global__ void k(int *a) {{ a[threadIdx.x * sizeof(T) / 4] = 1; }}
             template <class T> struct Op {{ void run(int *a) {{ k<T><<<1, 64>>>(a); }} }};
             {other}\ntemplate struct Op<float>; template struct Op<Other>;"
        );
        let found = verdicts(&source);
        assert!(found.contains(&"k unknown".to_owned()), "{found:?}: {source}");
        assert!(!found.iter().any(|it| it.contains("defect")), "{found:?}: {source}");
    }
}

#[test]
fn the_macros_are_those_of_nvcc() {
    let verdict = |header: &str, condition: &str| {
        verdicts(&format!(
            "#include <{header}>\n__global__ void k(int *a) {{\n#if {condition}\n*a += 1;\n#endif\n}}"
        ))
    };
    assert_eq!(
        verdict("cuda_runtime.h", "CUDA_VERSION || __llvm__ || __clang_major__"),
        ["k verified"]
    );
    assert_eq!(verdict("cuda.h", "CUDA_VERSION && defined(cudaStreamTailLaunch)"), ["k defect"]);
    assert_eq!(verdict("cuda.h", "__has_builtin(__builtin_nontemporal_store)"), ["k verified"]);
    assert_eq!(verdict("cuda.h", "defined(PATH_MAX)"), ["k defect"]);
    assert_eq!(verdict("cuda.h", "defined(MAX_INPUT)"), ["k defect"]);
    assert_eq!(
        verdict("cooperative_groups.h", "CCCL_VERSION && defined(_CG_HAS_GRID_GROUP)"),
        ["k defect"]
    );
    assert_eq!(verdict("cublas_v2.h", "CUBLAS_VER_MAJOR == 12"), ["k defect"]);
}

#[test]
fn a_default_that_a_missing_header_may_override_is_listed() {
    let source = "#include \"config.h\"\n#ifndef STEP\n#define STEP 2\n#endif
        __global__ void k(int *a) { atomicAdd(a, STEP); }";
    let assumed = Tree::new(&[("k.cu", source)]).kernels("k.cu")[0]["assumptions"].to_string();
    assert!(assumed.contains("STEP"), "{assumed}");
}

#[test]
fn a_macro_that_a_stand_in_may_lack_is_listed() {
    let source = "#include <cuda.h>\n#ifndef CU_TRSF_SRGB\n#define CU_TRSF_SRGB 1\n#endif
        #if __has_attribute(packed)\n#endif\n__global__ void k(int *a) { atomicAdd(a, 1); }";
    let assumed = Tree::new(&[("k.cu", source)]).kernels("k.cu")[0]["assumptions"].to_string();
    assert!(assumed.contains("have __has_attribute(packed), and lack CU_TRSF_SRGB"), "{assumed}");
}

/// The sizes are those of nvcc 12.4.
#[test]
fn types_have_the_sizes_that_nvcc_gives_them() {
    let source = "#include <cuda/atomic>\n#include <curand_kernel.h>
        __global__ void k() {
          static_assert(sizeof(long double) == 16 && sizeof(cuda::atomic<char>) == 4);
          static_assert(sizeof(cudaDeviceProp) == 1032 && sizeof(cudaFuncAttributes) == 144);
          static_assert(sizeof(cudaTextureDesc) == 72 && sizeof(curandStateMtgp32) == 4112);
        }";
    assert_eq!(verdicts(source), ["k verified"]);
}

#[test]
fn an_adreno_kernel_has_the_sub_groups_that_it_asks_for() {
    let source = "__attribute__((qcom_reqd_sub_group_size(\"half\")))
        kernel void k() { __assert(get_max_sub_group_size() == 64); }";
    let header = "//pass\n//--local_size=128 --num_groups=1 --cl-std=CL2.0\n";
    let kernels = Tree::new(&[("k.cl", &format!("{header}{source}"))]).kernels("k.cl");
    assert_eq!(kernels[0]["verdict"], "verified");
}

#[test]
fn an_instance_behind_a_pointer_does_not_vanish() {
    let source = "template <int N> __global__ void k(int *a) { a[threadIdx.x * N] = 1; }
        template <int N> constexpr void (*entry)(int *) = k<N>;
        template <int N> static int go(int *a) { entry<N><<<1, 32>>>(a); return 0; }
        void run(int *a) { go<1>(a); CHECK(go<0>(a)); }";
    assert!(verdicts(source).contains(&"k unknown".to_owned()));
}

#[test]
fn a_vendors_built_in_function_is_not_rejected() {
    let tree = Tree::new(&[("k.cl", "kernel void k(global uint *a) { a[0] = amd_none(1); }")]);
    assert_eq!(tree.kernels("k.cl")[0]["verdict"], "unknown");
}

#[test]
fn a_texture_keeps_no_kernel_from_a_proof_unless_code_binds_it() {
    let source = "texture<float> t; __device__ float mix(float);
        #define BIND(a) cudaBindTexture(0, t, a)
        __global__ void k(float *a) { a[threadIdx.x] = mix(tex1Dfetch(t, 0)); }";
    assert_eq!(verdicts(source), ["k verified"]);
    assert_eq!(verdicts(&format!("{source} void run(float *a) {{ BIND(a); }}")), ["k unknown"]);
}

#[test]
fn a_library_that_is_missing_may_decide_a_launch() {
    for size in [
        "template <class T> auto size(T h, int) -> decltype(cudnnCreate(h), 0) { return 64; }
         template <class T> int size(T, long) { return 32; }",
        "int size(void *, int) {\n#if CUDNN_MAJOR >= 8\nreturn 64;\n#endif\nreturn 32; }",
    ] {
        let source = format!(
            "#include <cudnn.h>\n{FOLD}{size} void run(int *a) {{ fold<<<1, size(a, 0)>>>(a); }}"
        );
        assert_eq!(verdicts(&source), ["fold unknown"], "{source}");
    }
}

#[test]
fn what_nvcc_takes_and_clang_does_not_is_respelt() {
    for body in [
        "auto [x, y, z] = threadIdx; auto size = blockDim; size.x *= 2; a[x] = size.x;",
        "\n#pragma unroll\nint i = threadIdx.x;\n#pragma unroll -1\nfor (;; ) a[i] = 1;",
        "typeof(a) b = a; b[threadIdx.x] = 1;",
    ] {
        let source = format!(
            "__global__ void k(int *a) {{ {body} }} void run(int *a) {{ k<<<1, 64>>>(a); }}"
        );
        assert_eq!(verdicts(&source), ["k verified"], "{source}");
    }
}

#[test]
fn a_name_that_gpuverify_predeclares_is_free_for_a_class_or_a_variable() {
    let source = "struct clamp {}; __constant__ int length;
        __global__ void k(int *a) { clamp c; atomicAdd(a, length); }";
    assert_eq!(verdicts(source), ["k verified"]);
}

#[test]
fn an_instance_that_another_file_compiles_does_not_vanish() {
    let source = "template <int N> __global__ void k(int *a) { a[threadIdx.x % N] = 1; }
        extern template __global__ void k<32>(int *);
        void run(int *a) { k<64><<<1, 64>>>(a); k<32><<<1, 64>>>(a); }";
    assert_eq!(verdicts(source), ["k<64> verified", "k unknown"]);
}

#[test]
fn no_overload_is_chosen_by_the_types_of_a_stand_in() {
    let by_id = "template <class T> __device__ int at(T id) { return id.x; } __device__ int at(uint3) { return 0; }
        __global__ void k(int *a) { a[at(threadIdx)] = 1; } void run(int *a) { k<<<1, 64>>>(a); }";
    assert_eq!(verdicts(by_id), ["k defect"]);
    let by_atomic = "template <class T> __device__ auto add(T *p, int) -> decltype(atomicAdd(p, *p)) { return atomicAdd(p, T(1)); }
        template <class T> __device__ void add(T *p, long) { *p += 1; }
        __global__ void k(long long *a) { add(a, 0); }";
    assert_eq!(verdicts(by_atomic), ["k unknown"]);
    let by_trait = "#include <cuda_fp16.h>
        __global__ void k(int *a) { if (!__is_trivially_copyable(half2)) *a += 1; }";
    assert_eq!(verdicts(by_trait), ["k unknown"]);
}

#[test]
fn a_barrier_with_a_narrow_scope_helps_no_proof() {
    for (scope, verdict) in [("work_item", "unknown"), ("device", "verified")] {
        let source = format!(
            "//pass\n//--local_size=64 --num_groups=1 --cl-std=CL2.0
             kernel void k(global int *a) {{ int i = get_local_id(0), x = a[i + 1];
               work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_{scope}); a[i] = x; }}"
        );
        assert_eq!(Tree::new(&[("k.cl", &source)]).kernels("k.cl")[0]["verdict"], verdict);
    }
}

#[test]
fn a_constant_that_is_up_to_the_device_helps_no_proof() {
    let tree = Tree::new(&[("k.cl", "kernel void k() { __assert(FP_ILOGB0 == INT_MIN); }")]);
    assert_eq!(tree.kernels("k.cl")[0]["verdict"], "unknown");
}

#[test]
fn arithmetic_on_a_pointer_to_void_is_not_rejected() {
    assert_eq!(
        verdicts("__global__ void k(void *a) { *(char *)(a + threadIdx.x) = 1; }"),
        ["k unknown"]
    );
}

#[test]
fn a_late_header_that_is_named_like_a_library_may_hold_a_launch() {
    let host = "#include <cublas_launchers.h>\nvoid run(int *a) { fold<<<1, 32>>>(a); }";
    assert_eq!(verdicts(&format!("{FOLD}{host}")), ["fold unknown"]);
}
