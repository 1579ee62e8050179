// The commonest names of the libraries that host code calls. Each name that is missing costs a repair.

//@ <cuda.h> <curand_kernel.h> <curand_mtgp32_kernel.h> <cccl>
// The runtime alone does not define it.
#define CUDA_VERSION 12040
#define CUDAAPI
#define CUDA_CB
#define CU_IPC_HANDLE_SIZE 64
#define CU_TENSOR_MAP_NUM_QWORDS 16

//@ <curand_kernel.h>
#define CURAND_VER_MAJOR 10
#define CURAND_VER_MINOR 3
#define CURAND_VER_PATCH 5
#define CURAND_VERSION 10305
#define CURAND_NUM_MTGP32_PARAMS 200

//@ <cublas_v2.h> <cublas.h> <cublasLt.h> <library_types.h>
#define __LIBRARY_TYPES_H__
typedef enum {
  CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I, CUDA_C_32F, CUDA_C_64F, CUDA_C_16F, CUDA_R_8U = 8, CUDA_R_32I = 10,
  CUDA_R_16BF = 14, CUDA_R_8F_E4M3 = 28, CUDA_R_8F_E5M2,
} cudaDataType, cudaDataType_t;
typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;

//@ <cublas_v2.h> <cublas.h> <cublasLt.h>
#define CUBLAS_API_H_
#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 4
#define CUBLAS_VER_PATCH 5
#define CUBLAS_VERSION 120405
typedef cudaDataType cublasDataType_t;
typedef struct cublasContext *cublasHandle_t;
typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct __rf_matmul *cublasLtMatmulDesc_t, *cublasLtMatrixLayout_t, *cublasLtMatmulPreference_t;
typedef struct { unsigned long long data[8]; } cublasLtMatmulAlgo_t;
typedef struct { cublasLtMatmulAlgo_t algo; size_t workspaceSize; } cublasLtMatmulHeuristicResult_t;
typedef enum {
  CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH, CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13, CUBLAS_STATUS_INTERNAL_ERROR, CUBLAS_STATUS_NOT_SUPPORTED,
  CUBLAS_STATUS_LICENSE_ERROR,
} cublasStatus_t;
typedef enum {
  CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C,
} cublasOperation_t;
typedef enum {
  CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE,
} cublasPointerMode_t;
typedef enum {
  CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
} cublasMath_t;
typedef enum {
  CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
} cublasGemmAlgo_t;
typedef enum {
  CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_64F = 70, CUBLAS_COMPUTE_32I = 72,
  CUBLAS_COMPUTE_32F_FAST_16F = 74, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_TF32,
} cublasComputeType_t;
typedef enum {
  CUBLASLT_EPILOGUE_DEFAULT = 1, CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_BIAS = 4, CUBLASLT_EPILOGUE_RELU_BIAS = 6,
  CUBLASLT_EPILOGUE_GELU = 32, CUBLASLT_EPILOGUE_GELU_BIAS = 36, CUBLASLT_EPILOGUE_GELU_AUX = 160,
  CUBLASLT_EPILOGUE_GELU_AUX_BIAS = 164, CUBLASLT_EPILOGUE_DGELU = 192, CUBLASLT_EPILOGUE_BGRADA = 256,
  CUBLASLT_EPILOGUE_BGRADB = 512,
} cublasLtEpilogue_t;
typedef enum {
  CUBLASLT_MATMUL_DESC_SCALE_TYPE, CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB,
  CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_MATMUL_DESC_BIAS_POINTER, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE,
  CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD,
  CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
  CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
} __rf_matmul_attribute;
#define __RF_BLAS(name) \
  template <class... A> cublasStatus_t cublas##name(A... a) { return (cublasStatus_t)__racefree_runtime(0, __rf_given(a)...); }
#define __RF_TYPED_BLAS(name) __RF_BLAS(S##name) __RF_BLAS(D##name) __RF_BLAS(C##name) __RF_BLAS(Z##name) __RF_BLAS(H##name)
__RF_BLAS(Create) __RF_BLAS(Destroy) __RF_BLAS(SetStream) __RF_BLAS(SetMathMode) __RF_BLAS(SetPointerMode)
__RF_BLAS(SetVector) __RF_BLAS(GetVector) __RF_BLAS(SetMatrix) __RF_BLAS(GetMatrix) __RF_BLAS(GemmEx)
__RF_BLAS(GemmBatchedEx) __RF_BLAS(GemmStridedBatchedEx) __RF_BLAS(LtCreate) __RF_BLAS(LtDestroy) __RF_BLAS(LtMatmul)
__RF_BLAS(LtMatmulAlgoGetHeuristic) __RF_BLAS(LtMatmulDescCreate) __RF_BLAS(LtMatmulDescDestroy)
__RF_BLAS(LtMatmulDescSetAttribute) __RF_BLAS(LtMatrixLayoutCreate) __RF_BLAS(LtMatrixLayoutDestroy)
__RF_BLAS(LtMatrixLayoutSetAttribute) __RF_BLAS(LtMatmulPreferenceCreate) __RF_BLAS(LtMatmulPreferenceDestroy)
__RF_BLAS(LtMatmulPreferenceSetAttribute) __RF_TYPED_BLAS(gemm) __RF_TYPED_BLAS(gemmBatched)
__RF_TYPED_BLAS(gemmStridedBatched) __RF_TYPED_BLAS(gemv) __RF_TYPED_BLAS(geam) __RF_TYPED_BLAS(axpy)
__RF_TYPED_BLAS(scal) __RF_TYPED_BLAS(dot) __RF_TYPED_BLAS(copy) __RF_TYPED_BLAS(nrm2)

//@ <nvToolsExt.h> <nvToolsExtCudaRt.h> <nvtx3/nvToolsExt.h> <nvtx3/nvToolsExtCudaRt.h>
__RF_CALL(nvtxRangePush) __RF_CALL(nvtxRangePushA) __RF_CALL(nvtxRangePop) __RF_CALL(nvtxRangeStartA)
__RF_CALL(nvtxRangeEnd) __RF_CALL(nvtxMark) __RF_CALL(nvtxMarkA) __RF_CALL(nvtxNameCudaStreamA)
__RF_CALL(nvtxNameCudaEventA)

//@ only getCurrentCUDAStream getDefaultCUDAStream
// PyTorch's streams, where its headers are missing. A function that the user declares is preferred to these.
#if !__has_include(<c10/macros/cmake_macros.h>)
namespace c10 { namespace cuda {
struct __rf_stream {
  cudaStream_t stream() const { return __racefree_guess<cudaStream_t>(); }
  operator cudaStream_t() const { return __racefree_guess<cudaStream_t>(); }
};
template <class... A> __rf_stream getCurrentCUDAStream(A...) { return {}; }
template <class... A> __rf_stream getDefaultCUDAStream(A...) { return {}; }
} }
namespace at { namespace cuda { using c10::cuda::getCurrentCUDAStream; using c10::cuda::getDefaultCUDAStream; } }
#endif

//@ <cccl>
// What CUB and Thrust need to compile, where a toolkit has them.
constexpr cudaError
  cudaErrorCudartUnloading = cudaError(4), cudaErrorProfilerDisabled = cudaError(5),
  cudaErrorInvalidPitchValue = cudaError(12), cudaErrorInvalidSymbol = cudaError(13),
  cudaErrorInvalidTexture = cudaError(18), cudaErrorInvalidTextureBinding = cudaError(19),
  cudaErrorInvalidChannelDescriptor = cudaError(20), cudaErrorInvalidMemcpyDirection = cudaError(21),
  cudaErrorInvalidFilterSetting = cudaError(26), cudaErrorInvalidNormSetting = cudaError(27),
  cudaErrorDuplicateVariableName = cudaError(43), cudaErrorDuplicateTextureName = cudaError(44),
  cudaErrorDuplicateSurfaceName = cudaError(45), cudaErrorDevicesUnavailable = cudaError(46),
  cudaErrorIncompatibleDriverContext = cudaError(49), cudaErrorMissingConfiguration = cudaError(52),
  cudaErrorLaunchMaxDepthExceeded = cudaError(65), cudaErrorLaunchFileScopedTex = cudaError(66),
  cudaErrorLaunchFileScopedSurf = cudaError(67), cudaErrorSyncDepthExceeded = cudaError(68),
  cudaErrorStartupFailure = cudaError(127), cudaErrorInvalidKernelImage = cudaError(200),
  cudaErrorMapBufferObjectFailed = cudaError(205), cudaErrorUnmapBufferObjectFailed = cudaError(206),
  cudaErrorAlreadyMapped = cudaError(208), cudaErrorNoKernelImageForDevice = cudaError(209),
  cudaErrorECCUncorrectable = cudaError(214), cudaErrorUnsupportedLimit = cudaError(215),
  cudaErrorDeviceAlreadyInUse = cudaError(216), cudaErrorPeerAccessUnsupported = cudaError(217),
  cudaErrorSharedObjectSymbolNotFound = cudaError(302), cudaErrorSharedObjectInitFailed = cudaError(303),
  cudaErrorOperatingSystem = cudaError(304), cudaErrorInvalidResourceHandle = cudaError(400),
  cudaErrorIllegalAddress = cudaError(700), cudaErrorLaunchOutOfResources = cudaError(701),
  cudaErrorLaunchTimeout = cudaError(702), cudaErrorPeerAccessNotEnabled = cudaError(705),
  cudaErrorSetOnActiveProcess = cudaError(708), cudaErrorTooManyPeers = cudaError(711),
  cudaErrorHostMemoryAlreadyRegistered = cudaError(712), cudaErrorHostMemoryNotRegistered = cudaError(713),
  cudaErrorNotPermitted = cudaError(800);
constexpr cudaDeviceAttr cudaDevAttrUnifiedAddressing = cudaDeviceAttr(41);
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
__device__ void *__cvta_global_to_generic(size_t);
__device__ unsigned __isLocal(const void *);
