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

//@ <curand.h> <curand_kernel.h>
// The host's generators write through the pointers that they are given.
typedef enum curandStatus {
  CURAND_STATUS_SUCCESS, CURAND_STATUS_VERSION_MISMATCH = 100, CURAND_STATUS_NOT_INITIALIZED,
  CURAND_STATUS_ALLOCATION_FAILED, CURAND_STATUS_TYPE_ERROR, CURAND_STATUS_OUT_OF_RANGE, CURAND_STATUS_LENGTH_NOT_MULTIPLE,
  CURAND_STATUS_DOUBLE_PRECISION_REQUIRED, CURAND_STATUS_LAUNCH_FAILURE = 201, CURAND_STATUS_PREEXISTING_FAILURE,
  CURAND_STATUS_INITIALIZATION_FAILED, CURAND_STATUS_ARCH_MISMATCH, CURAND_STATUS_INTERNAL_ERROR = 999,
} curandStatus_t;
typedef enum curandRngType {
  CURAND_RNG_PSEUDO_DEFAULT = 100, CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A = 121, CURAND_RNG_PSEUDO_MTGP32 = 141,
  CURAND_RNG_PSEUDO_MT19937, CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161, CURAND_RNG_QUASI_DEFAULT = 200, CURAND_RNG_QUASI_SOBOL32,
} curandRngType_t;
typedef struct curandGenerator_st *curandGenerator_t;

//@ <curand.h>
#define __RF_RANDOM(name) \
  template <class... A> curandStatus_t curand##name(A... a) { return (curandStatus_t)__racefree_runtime(0, __rf_given(a)...); }
__RF_RANDOM(CreateGenerator) __RF_RANDOM(CreateGeneratorHost) __RF_RANDOM(DestroyGenerator) __RF_RANDOM(SetStream)
__RF_RANDOM(SetPseudoRandomGeneratorSeed) __RF_RANDOM(SetGeneratorOffset) __RF_RANDOM(Generate) __RF_RANDOM(GenerateUniform)
__RF_RANDOM(GenerateUniformDouble) __RF_RANDOM(GenerateNormal) __RF_RANDOM(GenerateNormalDouble)
__RF_RANDOM(GenerateLogNormal) __RF_RANDOM(GeneratePoisson)

//@ <cublas_v2.h> <cublas.h> <cublasLt.h> <library_types.h>
#define __LIBRARY_TYPES_H__
typedef enum cudaDataType_t {
  CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I, CUDA_C_32F, CUDA_C_64F, CUDA_C_16F, CUDA_C_8I, CUDA_R_8U, CUDA_C_8U,
  CUDA_R_32I, CUDA_C_32I, CUDA_R_32U, CUDA_C_32U, CUDA_R_16BF, CUDA_C_16BF, CUDA_R_4I, CUDA_C_4I, CUDA_R_4U, CUDA_C_4U,
  CUDA_R_16I, CUDA_C_16I, CUDA_R_16U, CUDA_C_16U, CUDA_R_64I, CUDA_C_64I, CUDA_R_64U, CUDA_C_64U, CUDA_R_8F_E4M3,
  CUDA_R_8F_E5M2,
} cudaDataType;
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
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
extern "C" const char *cublasGetStatusString(cublasStatus_t);
extern "C" const char *cublasGetStatusName(cublasStatus_t);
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
__RF_TYPED_BLAS(scal) __RF_TYPED_BLAS(dot) __RF_TYPED_BLAS(copy) __RF_TYPED_BLAS(nrm2) __RF_TYPED_BLAS(asum)
__RF_TYPED_BLAS(trsm) __RF_TYPED_BLAS(trsmBatched) __RF_TYPED_BLAS(getrfBatched) __RF_TYPED_BLAS(syrk)
__RF_TYPED_BLAS(ger) __RF_BLAS(DotEx) __RF_BLAS(SgemmEx) __RF_BLAS(GetStream) __RF_BLAS(GetMathMode) __RF_BLAS(SetWorkspace)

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
