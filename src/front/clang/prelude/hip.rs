//! HIP's names, headers and macros. Most of its runtime is CUDA's under another prefix, so those
//! names become macros for CUDA's.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::CUDA;
use crate::base::settings::Input;
use crate::front::c_tokens::words;

pub(super) const DECLARATIONS: &str = include_str!("hip.h");

/// The release of ROCm that the macros claim.
pub(super) const VERSION: &str = "7.0";

/// Each header that the prelude stands in for, with the one of CUDA's that declares the same.
const HEADERS: [(&str, &str); 14] = [
    ("hip/hip_runtime.h", "cuda_runtime.h"),
    ("hip/hip_runtime_api.h", "cuda_runtime.h"),
    ("hip/hip_common.h", "cuda_runtime.h"),
    ("hip/hip_version.h", "cuda_runtime.h"),
    ("hip/hip_vector_types.h", "cuda_runtime.h"),
    ("hip/hip_math_constants.h", "cuda_runtime.h"),
    ("hip/device_functions.h", "cuda_runtime.h"),
    ("hip/math_functions.h", "cuda_runtime.h"),
    ("hip/hip_fp16.h", "cuda_fp16.h"),
    ("hip/hip_bf16.h", "cuda_bf16.h"),
    ("hip/hip_complex.h", "cuComplex.h"),
    ("hip/hip_cooperative_groups.h", "cooperative_groups.h"),
    ("hiprand/hiprand_kernel.h", "curand_kernel.h"),
    ("hiprand_kernel.h", "curand_kernel.h"),
];

/// How a name starts in HIP, and how it may in CUDA. The first that gives a known name counts.
const STARTS: [(&str, &str); 12] = [
    ("hipDeviceProp_t", "cudaDeviceProp"),
    ("hipDeviceAttribute_t", "cudaDeviceAttr"),
    ("hipDeviceAttributeMultiprocessor", "cudaDevAttrMultiProcessor"),
    ("hipDeviceAttribute", "cudaDevAttr"),
    ("hipHostMalloc", "cudaHostAlloc"),
    ("hipHostFree", "cudaFreeHost"),
    ("hipErrorOutOfMemory", "cudaErrorMemoryAllocation"),
    ("hip", "cuda"),
    ("hip", "cu"),
    ("make_hip", "make_cuda"),
    ("make_hip", "make_cu"),
    ("__hip_", "__nv_"),
];

/// CUDA's names that the prelude makes by pasting tokens, so that they are no words of its text.
const PASTED: &str = "make_cuFloatComplex make_cuDoubleComplex cuCrealf cuCimagf cuConjf cuCaddf \
    cuCsubf cuCmulf cuCfmaf cuCdivf cuCabsf";

/// The libraries of ROCm. Their headers include HIP's.
const LIBRARIES: &str = "hip hipblas hipblaslt hipcub hipfft hiprand hipsolver hipsparse miopen \
    rccl rocblas rocfft rocprim rocrand rocsolver rocsparse rocwmma";

/// What each `__HIP_ARCH_HAS_..__` is in device code. In host code all are 0.
const FEATURES: [(u8, &str); 2] = [
    (
        1,
        "GLOBAL_INT32_ATOMICS GLOBAL_FLOAT_ATOMIC_EXCH SHARED_INT32_ATOMICS \
         SHARED_FLOAT_ATOMIC_EXCH FLOAT_ATOMIC_ADD GLOBAL_INT64_ATOMICS SHARED_INT64_ATOMICS \
         DOUBLES WARP_VOTE WARP_BALLOT WARP_SHUFFLE THREAD_FENCE_SYSTEM 3DGRID",
    ),
    (0, "WARP_FUNNEL_SHIFT SYNC_THREAD_EXT SURFACE_FUNCS DYNAMIC_PARALLEL"),
];

const FLAGS: &str = "__RF_HIP __HIP__ __HIPCC__ __HIP_PLATFORM_AMD__ __AMD__ __AMDGCN__ __AMDGPU__ \
    __HIP_CLANG_ONLY__ __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__";

/// Whether a file that includes this header is HIP.
pub(crate) fn is_its_header(name: &str) -> bool {
    let start = name.strip_suffix(".h").filter(|it| *it != "hip").unwrap_or(name);
    cuda_header(name).is_some() || words(LIBRARIES).any(|it| start.split('/').next() == Some(it))
}

pub(super) fn cuda_header(name: &str) -> Option<&'static str> {
    HEADERS.iter().find(|(own, _)| *own == name).map(|&(_, other)| other)
}

/// Whether `hip.h` has a word.
pub(crate) fn declares(word: &str) -> bool {
    static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| words(DECLARATIONS).collect());
    WORDS.contains(word)
}

/// The name in CUDA's declarations that means the same.
pub(super) fn cuda_name(word: &str) -> Option<String> {
    static KNOWN: LazyLock<FxHashSet<&str>> = LazyLock::new(|| CUDA.words().collect());
    let names =
        STARTS.iter().filter_map(|(own, other)| Some([other, word.strip_prefix(own)?].concat()));
    let is_known = |name: &str| KNOWN.contains(name) || words(PASTED).any(|it| it == name);
    let is_cudas = |name: &String| name.len() > "cuda".len() && is_known(name);
    names.filter(|_| !declares(word)).find(is_cudas)
}

/// Those that hipcc and HIP's headers define. `recovery::dialect` hides nvcc's from the user's files.
pub(super) fn macros(input: &Input) -> String {
    let name = input.arch.as_deref().unwrap_or_default();
    let generation = name.get("gfx".len()..name.len().saturating_sub(2)).unwrap_or_default();
    let (major, minor) = VERSION.split_once('.').expect("it has two parts");
    let mut text = format!(
        "#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}\n\
         #define HIP_VERSION_PATCH 0\n\
         #define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000)\n\
         #define __AMDGCN_WAVEFRONT_SIZE __RF_WARP_SIZE\n\
         #define __AMDGCN_WAVEFRONT_SIZE__ __RF_WARP_SIZE\n\
         #ifdef __CUDA_ARCH__\n#define __HIP_DEVICE_COMPILE__ 1\n\
         #define __{name}__ 1\n#define __GFX{generation}__ 1\n\
         #define __RF_ON_DEVICE 1\n#else\n#define __RF_ON_DEVICE 0\n#endif\n\
         #define __RF_HIPCC_CLANG 20\n"
    );
    for flag in words(FLAGS) {
        let _ = writeln!(text, "#define {flag} 1");
    }
    for (value, names) in FEATURES {
        for name in names.split(' ') {
            let _ = writeln!(text, "#define __HIP_ARCH_HAS_{name}__ ({value} && __RF_ON_DEVICE)");
        }
    }
    text
}
