// The runtime's host interface: enough for host code to compile, so that its launches can be read.

//@
// With these guards, a toolkit's other headers leave out what is declared here.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define __HOST_DEFINES_H__
#define CUDARTAPI
#define CUDART_CB
enum cudaError {
  cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorInitializationError,
  cudaErrorInvalidConfiguration = 9, cudaErrorInsufficientDriver = 35, cudaErrorInvalidDeviceFunction = 98,
  cudaErrorNoDevice = 100, cudaErrorInvalidDevice, cudaErrorNotReady = 600, cudaErrorPeerAccessAlreadyEnabled = 704,
  cudaErrorAssert = 710, cudaErrorLaunchFailure = 719, cudaErrorNotSupported = 801, cudaErrorUnknown = 999,
};
typedef cudaError cudaError_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct cudaArray *cudaArray_t;
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamLegacy ((cudaStream_t)1)
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
__RF_HD cudaExtent make_cudaExtent(size_t w, size_t h, size_t d) { return {w, h, d}; }
__RF_HD cudaPos make_cudaPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
__RF_HD cudaPitchedPtr make_cudaPitchedPtr(void *p, size_t n, size_t x, size_t y) { return {p, n, x, y}; }

//@ <<<
// Clang turns a launch into calls of these. The reader of host code knows `__racefree_launch`,
// whose last arguments are the bytes of dynamic shared memory, the launch's attributes and their number.
extern "C" void __racefree_launch(const void *, const dim3 *, const dim3 *, void **, size_t, const void *, unsigned);
#ifdef __CUDA_ARCH__
#define __RF_LAUNCH extern "C" __RF_HD
__RF_LAUNCH unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = 0) { return 0; }
__RF_LAUNCH cudaError_t cudaLaunchKernel(const void *, dim3, dim3, void **, size_t = 0, cudaStream_t = 0) {
  __racefree_unsupported("a launch from the device");
  return cudaSuccess;
}
#else
#define __RF_LAUNCH extern "C" __RF_HD __attribute__((used))
// The sizes form a stack, since a launch's arguments may make launches of their own. Below the top two it is unknown.
dim3 __racefree_sizes[2], __racefree_outer_sizes[2];
size_t __racefree_shared, __racefree_outer_shared;
extern "C" cudaError_t __racefree_runtime(int, ...);
__RF_LAUNCH unsigned __cudaPushCallConfiguration(dim3 g, dim3 b, size_t s = 0, void * = 0) {
  __racefree_outer_shared = __racefree_shared;
  __racefree_shared = s;
  __racefree_outer_sizes[0] = __racefree_sizes[0];
  __racefree_outer_sizes[1] = __racefree_sizes[1];
  __racefree_sizes[0] = g;
  __racefree_sizes[1] = b;
  return 0;
}
__RF_LAUNCH unsigned __cudaPopCallConfiguration(dim3 *g, dim3 *b, size_t *s, void *) {
  *s = __racefree_shared;
  __racefree_shared = __racefree_outer_shared;
  __racefree_outer_shared = __racefree_guess<size_t>();
  *g = __racefree_sizes[0];
  *b = __racefree_sizes[1];
  __racefree_sizes[0] = __racefree_outer_sizes[0];
  __racefree_sizes[1] = __racefree_outer_sizes[1];
  __racefree_runtime(0, __racefree_outer_sizes);
  return 0;
}
__RF_LAUNCH cudaError_t cudaLaunchKernel(const void *k, dim3 g, dim3 b, void **a, size_t s = 0, cudaStream_t = 0) {
  __racefree_launch(k, &g, &b, a, s, 0, 0);
  return __racefree_guess<cudaError_t>();
}
#endif
template <class K> cudaError_t cudaLaunchKernel(K *k, dim3 g, dim3 b, void **a, size_t s = 0, cudaStream_t = 0) {
  return cudaLaunchKernel((const void *)k, g, b, a, s);
}
template <class K> cudaError_t cudaLaunchCooperativeKernel(K *k, dim3 g, dim3 b, void **a, size_t s = 0, cudaStream_t = 0) {
  return cudaLaunchKernel((const void *)k, g, b, a, s);
}

//@ only cudaLaunchKernelEx cudaLaunchKernelExC cudaLaunchConfig_t cudaLaunchAttribute
enum cudaLaunchAttributeID {
  cudaLaunchAttributeIgnore, cudaLaunchAttributeCooperative = 2, cudaLaunchAttributeClusterDimension = 4,
  cudaLaunchAttributeClusterSchedulingPolicyPreference, cudaLaunchAttributeProgrammaticStreamSerialization,
  cudaLaunchAttributePriority = 8, cudaLaunchAttributePreferredClusterDimension = 11,
};
enum cudaClusterSchedulingPolicy {
  cudaClusterSchedulingPolicyDefault, cudaClusterSchedulingPolicySpread, cudaClusterSchedulingPolicyLoadBalancing,
};
union __align__(8) cudaLaunchAttributeValue {
  char pad[64];
  int cooperative, programmaticStreamSerializationAllowed, priority;
  struct { unsigned x, y, z; } clusterDim, preferredClusterDim;
  cudaClusterSchedulingPolicy clusterSchedulingPolicyPreference;
};
struct cudaLaunchAttribute { cudaLaunchAttributeID id; char pad[4]; cudaLaunchAttributeValue val; };
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute *attrs;
  unsigned numAttrs;
};
inline cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *c, const void *k, void **a) {
  __racefree_launch(k, &c->gridDim, &c->blockDim, a, c->dynamicSmemBytes, c->attrs, c->numAttrs);
  return __racefree_guess<cudaError_t>();
}
// The arguments are converted to the kernel's parameters first.
template <class... P> cudaError_t __rf_launch_with(const cudaLaunchConfig_t *c, const void *k, P... p) {
  void *a[] = {(void *)__builtin_addressof(p)..., nullptr};
  return cudaLaunchKernelExC(c, k, a);
}
template <class... P, class... A> cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *c, void (*k)(P...), A &&...a) {
  return __rf_launch_with<P...>(c, (const void *)k, static_cast<A &&>(a)...);
}

//@ only cudaKernelNodeParams cudaGraphNode_t cudaGraphAddKernelNode cudaGraphKernelNodeSetParams
//+ cudaGraphExecKernelNodeSetParams
// A node keeps a copy of its parameters, so it counts as a launch where they are given.
typedef struct CUgraphNode_st *cudaGraphNode_t;
struct cudaKernelNodeParams { void *func; dim3 gridDim, blockDim; unsigned sharedMemBytes; void **kernelParams, **extra; };
extern "C" void __racefree_input(void *, size_t);
inline cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t, const cudaKernelNodeParams *p) {
  __racefree_launch(p->func, &p->gridDim, &p->blockDim, p->kernelParams, p->sharedMemBytes, 0, 0);
  return __racefree_guess<cudaError_t>();
}
inline cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t n, const cudaKernelNodeParams *p) {
  return cudaGraphKernelNodeSetParams(n, p);
}
inline cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *n, cudaGraph_t, const cudaGraphNode_t *, size_t,
                                          const cudaKernelNodeParams *p) {
  __racefree_input(n, sizeof *n);
  return cudaGraphKernelNodeSetParams(*n, p);
}

//@
enum cudaMemcpyKind {
  cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault,
};
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout,
  cudaFuncAttributeNonPortableClusterSizeAllowed = 14, cudaFuncAttributeClusterSchedulingPolicyPreference,
};
enum cudaFuncCache {
  cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual,
};
enum cudaLimit {
  cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize, cudaLimitDevRuntimeSyncDepth,
  cudaLimitDevRuntimePendingLaunchCount, cudaLimitMaxL2FetchGranularity, cudaLimitPersistingL2CacheSize,
};
enum cudaComputeMode {
  cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited, cudaComputeModeExclusiveProcess,
};
enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed,
};
enum cudaChannelFormatKind {
  cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat, cudaChannelFormatKindNone,
};
enum cudaResourceType {
  cudaResourceTypeArray, cudaResourceTypeMipmappedArray, cudaResourceTypeLinear, cudaResourceTypePitch2D,
};
enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxBlockDimX, cudaDevAttrMaxBlockDimY, cudaDevAttrMaxBlockDimZ,
  cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY, cudaDevAttrMaxGridDimZ, cudaDevAttrMaxSharedMemoryPerBlock,
  cudaDevAttrTotalConstantMemory, cudaDevAttrWarpSize, cudaDevAttrMaxPitch, cudaDevAttrMaxRegistersPerBlock,
  cudaDevAttrClockRate, cudaDevAttrTextureAlignment, cudaDevAttrGpuOverlap, cudaDevAttrMultiProcessorCount,
  cudaDevAttrKernelExecTimeout, cudaDevAttrIntegrated, cudaDevAttrCanMapHostMemory, cudaDevAttrComputeMode,
  cudaDevAttrSurfaceAlignment = 30, cudaDevAttrConcurrentKernels, cudaDevAttrEccEnabled, cudaDevAttrPciBusId,
  cudaDevAttrPciDeviceId, cudaDevAttrTccDriver, cudaDevAttrMemoryClockRate, cudaDevAttrGlobalMemoryBusWidth,
  cudaDevAttrL2CacheSize, cudaDevAttrMaxThreadsPerMultiProcessor, cudaDevAttrAsyncEngineCount,
  cudaDevAttrUnifiedAddressing, cudaDevAttrPciDomainId = 50, cudaDevAttrTexturePitchAlignment,
  cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrComputeCapabilityMinor, cudaDevAttrStreamPrioritiesSupported = 78,
  cudaDevAttrGlobalL1CacheSupported, cudaDevAttrLocalL1CacheSupported, cudaDevAttrMaxSharedMemoryPerMultiprocessor,
  cudaDevAttrMaxRegistersPerMultiprocessor, cudaDevAttrManagedMemory, cudaDevAttrIsMultiGpuBoard,
  cudaDevAttrMultiGpuBoardGroupID, cudaDevAttrHostNativeAtomicSupported, cudaDevAttrSingleToDoublePrecisionPerfRatio,
  cudaDevAttrPageableMemoryAccess, cudaDevAttrConcurrentManagedAccess, cudaDevAttrComputePreemptionSupported,
  cudaDevAttrCanUseHostPointerForRegisteredMem, cudaDevAttrCooperativeLaunch = 95,
  cudaDevAttrCooperativeMultiDeviceLaunch, cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrHostRegisterSupported = 99, cudaDevAttrPageableMemoryAccessUsesHostPageTables,
  cudaDevAttrDirectManagedMemAccessFromHost, cudaDevAttrMaxBlocksPerMultiprocessor = 106,
  cudaDevAttrMaxPersistingL2CacheSize = 108, cudaDevAttrMaxAccessPolicyWindowSize,
  cudaDevAttrReservedSharedMemoryPerBlock = 111, cudaDevAttrHostRegisterReadOnlySupported = 113,
  cudaDevAttrMemoryPoolsSupported = 115, cudaDevAttrMemoryPoolSupportedHandleTypes = 119, cudaDevAttrClusterLaunch,
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared = 100,
};
enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation, cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy,
};
typedef struct CUuuid_st { char bytes[16]; } cudaUUID_t;
struct cudaDeviceProp {
  char name[256];
  cudaUUID_t uuid;
  char luid[8];
  unsigned luidDeviceNodeMask;
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
  size_t totalConstMem;
  int major, minor;
  size_t textureAlignment, texturePitchAlignment;
  int deviceOverlap, multiProcessorCount, kernelExecTimeoutEnabled, integrated, canMapHostMemory, computeMode,
      maxTexture1D, maxTexture1DMipmap, maxTexture1DLinear, maxTexture2D[2], maxTexture2DMipmap[2],
      maxTexture2DLinear[3], maxTexture2DGather[2], maxTexture3D[3], maxTexture3DAlt[3], maxTextureCubemap,
      maxTexture1DLayered[2], maxTexture2DLayered[3], maxTextureCubemapLayered[2], maxSurface1D, maxSurface2D[2],
      maxSurface3D[3], maxSurface1DLayered[2], maxSurface2DLayered[3], maxSurfaceCubemap, maxSurfaceCubemapLayered[2];
  size_t surfaceAlignment;
  int concurrentKernels, ECCEnabled, pciBusID, pciDeviceID, pciDomainID, tccDriver, asyncEngineCount, unifiedAddressing,
      memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize, maxThreadsPerMultiProcessor,
      streamPrioritiesSupported, globalL1CacheSupported, localL1CacheSupported;
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory, isMultiGpuBoard, multiGpuBoardGroupID, hostNativeAtomicSupported,
      singleToDoublePrecisionPerfRatio, pageableMemoryAccess, concurrentManagedAccess, computePreemptionSupported,
      canUseHostPointerForRegisteredMem, cooperativeLaunch, cooperativeMultiDeviceLaunch;
  size_t sharedMemPerBlockOptin;
  int pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost, maxBlocksPerMultiProcessor,
      accessPolicyMaxWindowSize;
  size_t reservedSharedMemPerBlock;
  int hostRegisterSupported, sparseCudaArraySupported, hostRegisterReadOnlySupported, timelineSemaphoreInteropSupported,
      memoryPoolsSupported, gpuDirectRDMASupported;
  unsigned gpuDirectRDMAFlushWritesOptions;
  int gpuDirectRDMAWritesOrdering;
  unsigned memoryPoolSupportedHandleTypes;
  int deferredMappingCudaArraySupported, ipcEventSupported, clusterLaunch, unifiedFunctionPointers, reserved2[2],
      reserved1[1], reserved[60];
};
struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes,
      preferredShmemCarveout, clusterDimMustBeSet, requiredClusterWidth, requiredClusterHeight, requiredClusterDepth,
      clusterSchedulingPolicyPreference, nonPortableClusterSizeAllowed, reserved[16];
};
struct cudaChannelFormatDesc { int x, y, z, w; cudaChannelFormatKind f; };
template <class T = void, class... A> cudaChannelFormatDesc cudaCreateChannelDesc(A...) {
  return __racefree_guess<cudaChannelFormatDesc>();
}
struct cudaResourceDesc {
  cudaResourceType resType;
  union {
    struct { cudaArray_t array; } array;
    struct { void *devPtr; cudaChannelFormatDesc desc; size_t sizeInBytes; } linear;
    struct { void *devPtr; cudaChannelFormatDesc desc; size_t width, height, pitchInBytes; } pitch2D;
  } res;
};
struct cudaTextureDesc {
  cudaTextureAddressMode addressMode[3];
  cudaTextureFilterMode filterMode;
  cudaTextureReadMode readMode;
  int sRGB;
  float borderColor[4];
  int normalizedCoords;
  unsigned maxAnisotropy;
  cudaTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  int disableTrilinearOptimization, seamlessCubemap;
};
extern "C" __host__ __device__ const char *cudaGetErrorString(cudaError_t);
extern "C" __host__ __device__ const char *cudaGetErrorName(cudaError_t);

// A call may write through the pointers that it is given, keeps none of them, and launches nothing.
extern "C" cudaError_t __racefree_runtime(int, ...);
template <class T> T *__rf_given(T *p) { return p; }
template <class T> typename __rf_if<!__rf_is<T>::address, int>::type __rf_given(const T &) { return 0; }
inline int __rf_given(cudaStream_t) { return 0; }
inline int __rf_given(cudaEvent_t) { return 0; }
#define __RF_CALL(name) template <class... A> cudaError_t name(A... a) { return __racefree_runtime(0, __rf_given(a)...); }
#define __RF_SYMBOL_CALL(name) \
  template <class... A> cudaError_t name(A &&...a) { return __racefree_runtime(0, __rf_given(a)..., &a...); }
// These write only what their first argument points to: a new buffer, or a value that is up to the machine.
extern "C" cudaError_t __racefree_allocate(void *);
extern "C" void __racefree_input(void *, size_t);
#define __RF_ALLOCATOR(name) template <class... A> cudaError_t name(void *p, A...) { return __racefree_allocate(p); }
#define __RF_QUERY(name) \
  template <class T, class... A> cudaError_t name(T *p, A...) { \
    __racefree_input(p, sizeof *p); \
    return __racefree_runtime(0); \
  }
__RF_ALLOCATOR(cudaMalloc) __RF_ALLOCATOR(cudaMallocHost) __RF_ALLOCATOR(cudaMallocManaged)
__RF_ALLOCATOR(cudaMallocAsync) __RF_ALLOCATOR(cudaHostAlloc)
__RF_QUERY(cudaGetDevice) __RF_QUERY(cudaGetDeviceCount) __RF_QUERY(cudaStreamCreate)
__RF_QUERY(cudaStreamCreateWithFlags) __RF_QUERY(cudaStreamCreateWithPriority) __RF_QUERY(cudaEventCreate)
__RF_QUERY(cudaEventCreateWithFlags)
template <class W, class H> cudaError_t cudaMallocPitch(void *p, size_t *pitch, W, H) {
  __racefree_runtime(0, pitch);
  return __racefree_allocate(p);
}
// These give another pointer to memory that the program has already.
template <class F = int> cudaError_t cudaHostGetDevicePointer(void *p, const void *host, F = 0) {
  *(const void **)p = host;
  return __racefree_runtime(0);
}
template <class T> cudaError_t cudaGetSymbolAddress(void *p, const T &symbol) {
  *(const volatile void **)p = __builtin_addressof(symbol);
  return __racefree_runtime(0);
}
// The limits on a block are those of every device since compute capability 2.0.
template <class D> cudaError_t cudaGetDeviceProperties(cudaDeviceProp *p, D) {
  __racefree_input(p, sizeof *p);
  __racefree_input(&p->multiProcessorCount, sizeof(int));
  p->warpSize = warpSize;
  p->maxThreadsPerBlock = p->maxThreadsDim[0] = p->maxThreadsDim[1] = 1024;
#ifdef __RF_HIP
  p->maxThreadsDim[2] = 1024;
#else
  p->maxThreadsDim[2] = 64;
#endif
  return __racefree_runtime(0);
}
template <class D> cudaError_t cudaDeviceGetAttribute(int *p, cudaDeviceAttr a, D) {
  if (a == cudaDevAttrWarpSize) *p = warpSize;
  else if (a >= cudaDevAttrMaxThreadsPerBlock && a <= cudaDevAttrMaxBlockDimY) *p = 1024;
  else if (a == cudaDevAttrMultiProcessorCount) __racefree_input(p, sizeof *p);
  else *p = __racefree_guess<int>();
  return __racefree_runtime(0);
}
__RF_CALL(cudaMallocArray) __RF_CALL(cudaMalloc3D) __RF_CALL(cudaMalloc3DArray)
__RF_CALL(cudaFree) __RF_CALL(cudaFreeHost) __RF_CALL(cudaFreeAsync) __RF_CALL(cudaFreeArray)
__RF_CALL(cudaHostRegister) __RF_CALL(cudaHostUnregister)
__RF_CALL(cudaMemcpy2D) __RF_CALL(cudaMemcpy2DAsync) __RF_CALL(cudaMemcpy2DToArray)
__RF_CALL(cudaMemcpy3D) __RF_CALL(cudaMemcpyPeer) __RF_CALL(cudaMemcpyPeerAsync) __RF_CALL(cudaMemcpyToArray)
__RF_CALL(cudaMemset2D) __RF_CALL(cudaMemGetInfo)
__RF_CALL(cudaMemPrefetchAsync) __RF_CALL(cudaMemAdvise) __RF_CALL(cudaSetDevice)
__RF_CALL(cudaSetDeviceFlags)
__RF_CALL(cudaDeviceSynchronize) __RF_CALL(cudaDeviceReset)
__RF_CALL(cudaThreadSynchronize) __RF_CALL(cudaThreadExit) __RF_CALL(cudaDeviceSetLimit) __RF_CALL(cudaDeviceGetLimit)
__RF_CALL(cudaDeviceSetCacheConfig) __RF_CALL(cudaDeviceSetSharedMemConfig) __RF_CALL(cudaDeviceCanAccessPeer)
__RF_CALL(cudaDeviceEnablePeerAccess) __RF_CALL(cudaDeviceDisablePeerAccess)
__RF_CALL(cudaDeviceGetStreamPriorityRange) __RF_CALL(cudaDriverGetVersion) __RF_CALL(cudaRuntimeGetVersion)
__RF_CALL(cudaGetLastError) __RF_CALL(cudaPeekAtLastError) __RF_CALL(cudaProfilerStart) __RF_CALL(cudaProfilerStop)
__RF_CALL(cudaStreamDestroy) __RF_CALL(cudaStreamSynchronize) __RF_CALL(cudaStreamWaitEvent)
__RF_CALL(cudaStreamQuery) __RF_CALL(cudaStreamBeginCapture) __RF_CALL(cudaStreamEndCapture)
__RF_CALL(cudaStreamAttachMemAsync)
__RF_CALL(cudaEventRecord) __RF_CALL(cudaEventSynchronize) __RF_CALL(cudaEventQuery) __RF_CALL(cudaEventElapsedTime)
__RF_CALL(cudaEventDestroy) __RF_CALL(cudaGraphCreate) __RF_CALL(cudaGraphInstantiate) __RF_CALL(cudaGraphLaunch)
__RF_CALL(cudaGraphDestroy) __RF_CALL(cudaGraphExecDestroy) __RF_CALL(cudaFuncSetAttribute)
__RF_CALL(cudaFuncSetCacheConfig) __RF_CALL(cudaFuncGetAttributes)
__RF_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor) __RF_CALL(cudaOccupancyMaxPotentialBlockSize)
__RF_CALL(cudaCreateTextureObject) __RF_CALL(cudaDestroyTextureObject) __RF_CALL(cudaCreateSurfaceObject)
__RF_CALL(cudaDestroySurfaceObject)
// The same, after an offset into the destination, a length, and the kind of the copy or the byte to fill with.
extern "C" cudaError_t __racefree_write(size_t, size_t, size_t, int, ...);
template <class T> auto __rf_number(const T &n, int) -> decltype(static_cast<size_t>(n)) { return static_cast<size_t>(n); }
template <class T> size_t __rf_number(const T &, ...) { return __racefree_guess<size_t>(); }
#define __RF_COPY(name) \
  template <class T, class F, class N, class K, class... A> cudaError_t name(T to, F from, N n, K kind, A...) { \
    return __racefree_write(0, __rf_number(n, 0), __rf_number(kind, 0), 0, __rf_given(to), __rf_given(from)); \
  }
#define __RF_FILL(name) template <class T, class B, class N, class... A> cudaError_t name(T to, B byte, N n, A...) { \
  return __racefree_write(0, __rf_number(n, 0), __rf_number(byte, 0), 0, __rf_given(to), 0); }
__RF_COPY(cudaMemcpy) __RF_COPY(cudaMemcpyAsync) __RF_FILL(cudaMemset) __RF_FILL(cudaMemsetAsync)
#define __RF_TO_SYMBOL(name) \
  template <class S, class F, class N, class O = size_t, class K = int, class... A> \
  cudaError_t name(S &&s, F from, N n, O offset = 0, K kind = cudaMemcpyHostToDevice, A...) { \
    return __racefree_write(__rf_number(offset, 0), __rf_number(n, 0), __rf_number(kind, 0), 0, &s, __rf_given(from), \
                            __rf_given(s)); \
  }
__RF_TO_SYMBOL(cudaMemcpyToSymbol) __RF_TO_SYMBOL(cudaMemcpyToSymbolAsync) __RF_SYMBOL_CALL(cudaMemcpyFromSymbol)
__RF_SYMBOL_CALL(cudaMemcpyFromSymbolAsync) __RF_SYMBOL_CALL(cudaBindTexture)
__RF_SYMBOL_CALL(cudaBindTexture2D) __RF_SYMBOL_CALL(cudaBindTextureToArray) __RF_SYMBOL_CALL(cudaUnbindTexture)
__RF_SYMBOL_CALL(cudaBindSurfaceToArray)

//@ only CUresult CUDA_SUCCESS cuGetErrorString cuGetErrorName
typedef enum cudaError_enum {
  CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NOT_INITIALIZED, CUDA_ERROR_DEINITIALIZED,
  CUDA_ERROR_NO_DEVICE = 100, CUDA_ERROR_INVALID_DEVICE, CUDA_ERROR_NOT_FOUND = 500, CUDA_ERROR_NOT_READY = 600,
  CUDA_ERROR_NOT_SUPPORTED = 801, CUDA_ERROR_UNKNOWN = 999,
} CUresult;
extern "C" CUresult cuGetErrorString(CUresult, const char **);
extern "C" CUresult cuGetErrorName(CUresult, const char **);

//@ <cudaTypedefs.h> CUtensorMap CUtensorMap_st cuTensorMapEncodeTiled PFN_cuTensorMapEncodeTiled cudaGetDriverEntryPoint
//+ cudaGetDriverEntryPointByVersion
// The driver's tensor maps. The reader of host code knows `cuTensorMapEncodeTiled`, and keeps the size of the box in a
// map's first word.
typedef unsigned cuuint32_t;
typedef __UINT64_TYPE__ cuuint64_t;
typedef struct __align__(64) CUtensorMap_st { unsigned __rf_words[32]; } CUtensorMap;
typedef enum CUtensorMapDataType_enum {
  CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16, CU_TENSOR_MAP_DATA_TYPE_UINT32,
  CU_TENSOR_MAP_DATA_TYPE_INT32, CU_TENSOR_MAP_DATA_TYPE_UINT64, CU_TENSOR_MAP_DATA_TYPE_INT64,
  CU_TENSOR_MAP_DATA_TYPE_FLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
  CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
  CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B,
  CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B,
} CUtensorMapDataType;
typedef enum CUtensorMapInterleave_enum {
  CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_INTERLEAVE_16B, CU_TENSOR_MAP_INTERLEAVE_32B,
} CUtensorMapInterleave;
typedef enum CUtensorMapSwizzle_enum {
  CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B,
  CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B,
} CUtensorMapSwizzle;
typedef enum CUtensorMapL2promotion_enum {
  CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_64B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
  CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
} CUtensorMapL2promotion;
typedef enum CUtensorMapFloatOOBfill_enum {
  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
} CUtensorMapFloatOOBfill;
extern "C" CUresult cuTensorMapEncodeTiled(CUtensorMap *, CUtensorMapDataType, cuuint32_t, void *, const cuuint64_t *,
                                           const cuuint64_t *, const cuuint32_t *, const cuuint32_t *, CUtensorMapInterleave,
                                           CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill);
typedef __typeof__(&cuTensorMapEncodeTiled) PFN_cuTensorMapEncodeTiled, PFN_cuTensorMapEncodeTiled_v12000;
enum cudaGetDriverEntryPointFlags { cudaEnableDefault, cudaEnableLegacyStream, cudaEnablePerThreadDefaultStream };
enum cudaDriverEntryPointQueryResult {
  cudaDriverEntryPointSuccess, cudaDriverEntryPointSymbolNotFound, cudaDriverEntryPointVersionNotSufficent,
};
__RF_CALL(cudaGetDriverEntryPoint) __RF_CALL(cudaGetDriverEntryPointByVersion)

//@
// Flags are macros, and programs test for them.
#define CUDA_IPC_HANDLE_SIZE 64
#define cudaCpuDeviceId (-1)
#define cudaDeviceBlockingSync 4
#define cudaDeviceLmemResizeToMax 16
#define cudaDeviceMapHost 8
#define cudaDeviceMask 255
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceScheduleMask 7
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceSyncMemops 128
#define cudaEventBlockingSync 1
#define cudaEventDefault 0
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4
#define cudaEventRecordDefault 0
#define cudaEventRecordExternal 1
#define cudaEventWaitDefault 0
#define cudaEventWaitExternal 1
#define cudaHostAllocDefault 0
#define cudaHostAllocMapped 2
#define cudaHostAllocPortable 1
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterIoMemory 4
#define cudaHostRegisterMapped 2
#define cudaHostRegisterPortable 1
#define cudaHostRegisterReadOnly 8
#define cudaInvalidDeviceId (-2)
#define cudaIpcMemLazyEnablePeerAccess 1
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaOccupancyDefault 0
#define cudaOccupancyDisableCachingOverride 1
#define cudaPeerAccessDefault 0
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaArrayColorAttachment 32
#define cudaArrayCubemap 4
#define cudaArrayDefault 0
#define cudaArrayDeferredMapping 128
#define cudaArrayLayered 1
#define cudaArraySparse 64
#define cudaArraySparsePropertiesSingleMipTail 1
#define cudaArraySurfaceLoadStore 2
#define cudaArrayTextureGather 8
#define cudaCooperativeLaunchMultiDeviceNoPostSync 2
#define cudaCooperativeLaunchMultiDeviceNoPreSync 1
#define cudaExternalMemoryDedicated 1
#define cudaExternalSemaphoreSignalSkipNvSciBufMemSync 1
#define cudaExternalSemaphoreWaitSkipNvSciBufMemSync 2
#define cudaGraphKernelNodePortDefault 0
#define cudaGraphKernelNodePortLaunchCompletion 2
#define cudaGraphKernelNodePortProgrammatic 1
#define cudaInitDeviceFlagsAreValid 1
#define cudaNvSciSyncAttrSignal 1
#define cudaNvSciSyncAttrWait 2
#define cudaStreamTailLaunch ((cudaStream_t)3)
#define cudaStreamFireAndForget ((cudaStream_t)4)
#define cudaStreamGraphTailLaunch ((cudaStream_t)0x0100000000000000)
#define cudaStreamGraphFireAndForget ((cudaStream_t)0x0200000000000000)
#define cudaStreamGraphFireAndForgetAsSibling ((cudaStream_t)0x0300000000000000)
