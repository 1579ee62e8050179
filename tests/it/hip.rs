//! HIP: how it is told from CUDA, its macros, its waves, and AMD's barriers.

use serde_json::json;

use crate::support::{Tree, text};

const RUNTIME: &str = "#include <hip/hip_runtime.h>\n";

/// Safe only if a wave has 32 lanes.
const LEADERS: &str = "__global__ void k(int *a) {
  if (threadIdx.x % 32 == 0) a[threadIdx.x / warpSize] = threadIdx.x;
}
void run(int *a) { k<<<1, 128>>>(a); }
";

fn verdicts(tree: &Tree, words: &str) -> Vec<String> {
    tree.kernels(words).iter().map(|entry| text(&entry["verdict"]).to_owned()).collect()
}

/// Each body is that of a kernel with 128 threads, and must give this worst verdict.
#[track_caller]
fn check(options: &str, cases: &[(&str, &str)]) {
    let kernel = |(at, (_, body)): (usize, &(&str, &str))| {
        format!(
            "__global__ void k{at}(int *a) {{
  __shared__ int s[128]; unsigned t = threadIdx.x;
  {}
}}\n",
            body.replace("; ", ";\n  ")
        )
    };
    let kernels: String = cases.iter().enumerate().map(kernel).collect();
    let prelude = "#include <hip/hip_cooperative_groups.h>
#define FENCE(order, ...) __builtin_amdgcn_fence(__ATOMIC_##order, __VA_ARGS__)\n";
    let tree = Tree::new(&[("k.hip", &[RUNTIME, prelude, &kernels].concat())]);
    let entries = tree.kernels(&format!("--blockDim=128 --gridDim=1 {options} k.hip"));
    let mut wrong = Vec::new();
    for (at, (expected, body)) in cases.iter().enumerate() {
        let has = |verdict: &&str| {
            entries.iter().any(|it| it["kernel"] == format!("k{at}") && it["verdict"] == *verdict)
        };
        let worst = ["rejected", "defect", "unknown", "verified"].into_iter().find(has);
        wrong.extend((worst != Some(expected)).then_some((worst, expected, body)));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn both_widths_of_a_wave_are_checked_unless_a_gpu_is_named() {
    let tree = Tree::new(&[("k.hip", &[RUNTIME, LEADERS].concat())]);
    assert_eq!(verdicts(&tree, "."), ["defect", "verified"]);
    assert_eq!(verdicts(&tree, "--arch sm_80 ."), ["defect", "verified"]);
    assert_eq!(verdicts(&tree, "--arch gfx90a:xnack- ."), ["defect"]);
    assert_eq!(verdicts(&tree, "--arch gfx1030 ."), ["verified"]);
    for (flags, verdict) in [("", "verified"), ("-mwavefrontsize64", "defect")] {
        let command = format!("hipcc --offload-arch=gfx1100 {flags} -c k.cu");
        let database = json!([{"directory": tree.path(""), "file": "k.cu", "command": command}]);
        tree.write("compile_commands.json", database.to_string());
        tree.write("k.cu", LEADERS);
        assert_eq!(verdicts(&tree, "-p . k.cu"), [verdict]);
    }

    tree.write("k.hip", [RUNTIME, &LEADERS.replace("warpSize", "32")].concat());
    tree.run("k.hip").expect(0, &["1 kernel in", "compiled for gfx942 or gfx1100"]);
}

#[test]
fn a_cu_file_is_hip_if_it_really_includes_a_header_of_hip() {
    let either = format!("#ifdef USE_HIP\n{RUNTIME}#endif\n");
    let tree = Tree::new(&[
        ("direct.cu", &[RUNTIME, LEADERS].concat()),
        ("common.h", &either),
        ("either.cu", &["#include \"common.h\"\n", LEADERS].concat()),
        ("library.cu", &["#include <hipcub/hipcub.hpp>\n", LEADERS].concat()),
        ("random.cu", &["#include <hiprand_kernel.h>\n", LEADERS].concat()),
        ("computed.cu", &["#define H <hip/hip_runtime.h>\n#include H\n", LEADERS].concat()),
    ]);
    for words in [
        "library.cu",
        "random.cu",
        "computed.cu",
        "direct.cu",
        "-DUSE_HIP either.cu",
        "--language hip either.cu",
    ] {
        assert_eq!(verdicts(&tree, words), ["defect", "verified"], "{words}");
    }
    for words in ["either.cu", "--language cuda direct.cu", "--arch gfx942 either.cu"] {
        assert_eq!(verdicts(&tree, words), ["verified"], "{words}");
    }
}

#[test]
fn the_macros_are_those_of_hipcc() {
    let yes = [
        "defined(__HIP_PLATFORM_AMD__) && defined(__HIPCC__) && defined(__clang__)",
        "__HIP_DEVICE_COMPILE__ && __gfx942__ && __GFX9__ && !defined(__gfx1100__)",
        "__AMDGCN_WAVEFRONT_SIZE == 64 && HIP_VERSION >= 60000000",
        "!defined(__CUDA_ARCH__) && !defined(__CUDACC__) && !defined(CUDART_VERSION)",
        "__has_builtin(__builtin_amdgcn_s_barrier)",
        "__HIP_ARCH_HAS_WARP_SHUFFLE__ && !__HIP_ARCH_HAS_DYNAMIC_PARALLEL__",
        "__clang_major__ == 20 && defined(__OPTIMIZE__) && __HIP_CLANG_ONLY__",
    ];
    let bodies = yes.map(|it| format!("\n#if {it}\na[0] = t;\n#endif"));
    check("--arch gfx942", &Vec::from_iter(bodies.iter().map(|it| ("defect", it.as_str()))));
}

#[test]
fn a_barrier_orders_memory_only_between_a_release_and_an_acquire() {
    let (group, wave) = ("__builtin_amdgcn_s_barrier()", "__builtin_amdgcn_wave_barrier()");
    let fenced = |scope: &str, barrier| {
        format!("FENCE(RELEASE, {scope}); {barrier}; FENCE(ACQUIRE, {scope})")
    };
    let cases = [
        ("verified", 127, fenced("\"workgroup\"", group)),
        ("verified", 127, format!("__threadfence_block(); {group}; __threadfence()")),
        ("verified", 31, fenced("\"wavefront\"", wave)),
        ("verified", 31, "__syncwarp()".to_owned()),
        ("defect", 32, "__syncwarp()".to_owned()),
        ("defect", 32, fenced("\"wavefront\"", wave)),
        ("defect", 127, format!("FENCE(RELEASE, \"workgroup\"); {group}")),
        ("defect", 127, format!("{group}; FENCE(ACQUIRE, \"workgroup\")")),
        ("defect", 1, wave.to_owned()),
        ("unknown", 127, fenced("\"wavefront\"", group)),
        ("unknown", 127, fenced("\"workgroup\", \"global\"", group)),
        ("unknown", 127, fenced("\"workgroup-one-as\"", group)),
        ("unknown", 127, format!("__builtin_amdgcn_s_waitcnt(0); {group}")),
        ("unknown", 127, format!("__threadfence(); s[t] = 2; {group}; __threadfence()")),
        ("unknown", 127, "asm volatile(\"s_barrier\")".to_owned()),
        ("unknown", 1, "if (t % 2) __syncwarp(); else __syncwarp()".to_owned()),
    ];
    let bodies =
        cases.map(|(it, mask, meet)| (it, format!("s[t] = 1; {meet}; a[t] = s[t ^ {mask}];")));
    check("", &Vec::from_iter(bodies.iter().map(|(verdict, body)| (*verdict, body.as_str()))));
}

#[test]
fn masks_and_shuffles_have_64_lanes() {
    check(
        "--arch gfx942",
        &[
            ("verified", "s[t] = 1; __syncwarp(); a[t] = s[t ^ 63];"),
            ("verified", "a[__shfl_xor_sync(~0ull, t, 33)] = t;"),
            (
                "defect",
                "if (t % 2) { a[t] = __shfl_sync(~0ull, t, 0); } else { __shfl_sync(~0ull, t, 0); }",
            ),
            ("defect", "a[__shfl_down_sync(~0ull, t, 32)] = t;"),
            ("defect", "a[__shfl_sync(~0ull, t, 40) + t % 32] = t;"),
            ("defect", "a[t] = __shfl_sync(0xffffffffull, t, 0);"),
            ("defect", "if (__ballot_sync(~0ull, t % 64 == 40) >> 40) a[0] = t;"),
            (
                "verified",
                "if (t % 64 >= 32) { s[t] = 1; __syncwarp(~0ull << 32); a[t] = s[t ^ 1]; }",
            ),
            ("defect", "s[t] = 1; __syncwarp(t % 64 < 32 ? ~0u : ~0ull << 32); a[t] = s[t ^ 32];"),
            (
                "verified",
                "a[t / 64 * 64 + __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))] = t;",
            ),
            ("defect", "a[t / 64 * 64 + __builtin_amdgcn_mbcnt_lo(~0u, 0)] = t;"),
            ("unknown", "a[__shfl(t, 0) + t % 64] = t;"),
            ("unknown", "a[t] = cooperative_groups::coalesced_threads().size();"),
            ("unknown", "asm(\"v_mov_b32 %0, 0\" : \"=v\"(t)); a[t] = 1;"),
        ],
    );
}

#[test]
fn types_and_votes_are_hips_where_they_differ_from_cudas() {
    check(
        "--arch gfx942",
        &[
            ("defect", "if (t < 2 && __popc(0) - 1 > 100) a[0] = t;"),
            ("defect", "if (alignof(double4) == 32) a[0] = t;"),
            ("verified", "if (!__all_sync(~0ull, true)) a[0] = t;"),
            ("defect", "if (t >= 16) return; if (!__all_sync(~0ull, true)) a[0] = t;"),
        ],
    );
}

#[test]
fn atomics_have_amds_scopes() {
    let add = |scope| {
        format!("__hip_atomic_fetch_add(a, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_{scope});")
    };
    check("", &[("verified", &add("WORKGROUP")), ("defect", &add("WAVEFRONT"))]);
}

#[test]
fn launches_and_buffers_are_read_from_the_host() {
    let program = |arguments: &str| {
        format!(
            "{RUNTIME}template <int N, class T> __global__ void k(T *to, T *from) {{
  to[hipThreadIdx_x % N] = from[hipThreadIdx_x + 1];
}}
int main() {{
  int *a, *b;
  hipDeviceProp_t device;
  hipGetDeviceProperties(&device, 0);
  hipMalloc(&a, 999);
  if (hipMalloc(&b, 999) != hipSuccess) return 1;
  hipLaunchKernelGGL(HIP_KERNEL_NAME(k<64, int>), 1, {arguments});
}}"
        )
    };
    for (arguments, verdict) in [
        ("device.warpSize, 0, 0, a, b", "verified"),
        ("device.warpSize, 0, 0, a, a", "defect"),
        ("2 * device.warpSize, 0, 0, a, b", "defect"),
    ] {
        let tree = Tree::new(&[("k.cu", &program(arguments))]);
        assert_eq!(verdicts(&tree, "k.cu")[0], verdict, "{arguments}");
    }
}

#[test]
fn nvidias_limits_on_a_launch_do_not_help_a_proof() {
    let kernel = "__global__ void k(int *a) { if (threadIdx.z >= 64) a[0] = threadIdx.z; }";
    let tree = Tree::new(&[("k.cu", kernel)]);
    assert_eq!(verdicts(&tree, "--strict k.cu"), ["verified"]);
    assert_eq!(verdicts(&tree, "--strict --language hip k.cu"), ["defect"]);
}

#[test]
fn a_texture_that_lost_host_code_binds_to_a_buffer_stops_a_proof() {
    let kernel = "__global__ void k(hipTextureObject_t t, int *a) {
  a[threadIdx.x] = tex1Dfetch<int>(t, threadIdx.x + 1);
}\n";
    let host = "Missing describe(Missing it) { it.resType = hipResourceTypeLinear; return it; }\n";
    let tree = Tree::new(&[
        ("alone.hip", &[RUNTIME, kernel].concat()),
        ("bound.hip", &[RUNTIME, "#include <missing.h>\n", kernel, host].concat()),
    ]);
    assert_eq!(
        verdicts(&tree, "--arch gfx942 --blockDim=64 --gridDim=1 ."),
        ["verified", "unknown"]
    );
}

#[test]
fn complex_numbers_and_bitwise_operators_on_vectors_are_read() {
    let kernel = |index: &str| {
        format!(
            "{RUNTIME}#include <hip/hip_complex.h>
__global__ void k(float *a) {{
  uint2 at = make_uint2(threadIdx.x, 0);
  at {index} make_uint2(1, 1);
  a[at.x] = hipCrealf(hipCmulf(make_hipFloatComplex(1, 2), make_hipFloatComplex(3, 4)));
}}\n"
        )
    };
    let tree = Tree::new(&[("a.hip", &kernel("^=")), ("b.hip", &kernel("|="))]);
    assert_eq!(
        verdicts(&tree, "--arch gfx942 --blockDim=64 --gridDim=1 ."),
        ["verified", "defect"]
    );
}

#[test]
fn the_storage_of_a_block_reduction_needs_a_barrier_before_its_next_use() {
    let kernel = |between: &str| {
        format!(
            "#include <hipcub/hipcub.hpp>
__global__ void k(int *a) {{
  using Reduce = hipcub::BlockReduce<int, 256>;
  __shared__ Reduce::TempStorage storage;
  int total = Reduce(storage).Sum(a[threadIdx.x + 1]);
  {between}
  int most = Reduce(storage).Reduce(a[threadIdx.x + 1], hipcub::Max());
  if (threadIdx.x == 0) a[0] = total + most;
}}\n"
        )
    };
    let tree = Tree::new(&[("a.hip", &kernel("__syncthreads();")), ("b.hip", &kernel(""))]);
    assert_eq!(
        verdicts(&tree, "--arch gfx942 --blockDim=256 --gridDim=1 ."),
        ["verified", "defect"]
    );
}
