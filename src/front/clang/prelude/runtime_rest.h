// The less common parts of the runtime's host interface. `scripts/prelude-gaps` lists what is left.
// A function belongs here only if it keeps no pointer, launches nothing and calls nothing back.

//@ only cudaMemset2DAsync cudaMemset3D cudaMemset3DAsync cudaMemcpy2DFromArray
//+ cudaMemcpy2DToArrayAsync cudaMemcpy2DFromArrayAsync cudaMemcpyFromArray cudaMemcpyToArrayAsync cudaArray_const_t
typedef const cudaArray *cudaArray_const_t;
__RF_CALL(cudaMemset2DAsync) __RF_CALL(cudaMemset3D) __RF_CALL(cudaMemset3DAsync) __RF_CALL(cudaMemcpyFromArray)
__RF_CALL(cudaMemcpy2DFromArray) __RF_CALL(cudaMemcpy2DFromArrayAsync) __RF_CALL(cudaMemcpy2DToArrayAsync)
__RF_CALL(cudaMemcpyToArrayAsync)

//@
__RF_CALL(cudaChooseDevice) __RF_CALL(cudaInitDevice) __RF_CALL(cudaGetDeviceFlags) __RF_CALL(cudaDeviceGetPCIBusId)
__RF_CALL(cudaDeviceGetByPCIBusId) __RF_CALL(cudaDeviceGetCacheConfig) __RF_CALL(cudaDeviceGetSharedMemConfig)
__RF_CALL(cudaDeviceGetP2PAttribute) __RF_CALL(cudaThreadSetLimit) __RF_CALL(cudaThreadGetLimit)
__RF_CALL(cudaThreadSetCacheConfig) __RF_CALL(cudaFuncSetSharedMemConfig) __RF_CALL(cudaCtxResetPersistingL2Cache)
__RF_CALL(cudaStreamGetPriority) __RF_CALL(cudaStreamGetFlags) __RF_CALL(cudaStreamGetId)
__RF_CALL(cudaStreamIsCapturing) __RF_CALL(cudaThreadExchangeStreamCaptureMode) __RF_CALL(cudaEventRecordWithFlags)
__RF_CALL(cudaGraphInstantiateWithFlags) __RF_CALL(cudaGraphUpload) __RF_CALL(cudaHostGetFlags)
__RF_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags) __RF_CALL(cudaOccupancyMaxPotentialBlockSizeWithFlags)
__RF_CALL(cudaOccupancyAvailableDynamicSMemPerBlock) __RF_CALL(cudaOccupancyMaxActiveClusters)
__RF_CALL(cudaDeviceGetDefaultMemPool) __RF_CALL(cudaDeviceGetMemPool) __RF_CALL(cudaMemPoolSetAttribute)
__RF_CALL(cudaMemPoolGetAttribute) __RF_CALL(cudaMemPoolTrimTo) __RF_CALL(cudaMemPoolDestroy)
__RF_ALLOCATOR(cudaMallocFromPoolAsync) __RF_SYMBOL_CALL(cudaGetSymbolSize)
typedef struct CUmemPoolHandle_st *cudaMemPool_t;
enum cudaMemPoolAttr {
  cudaMemPoolReuseFollowEventDependencies = 1, cudaMemPoolReuseAllowOpportunistic, cudaMemPoolReuseAllowInternalDependencies,
  cudaMemPoolAttrReleaseThreshold, cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrReservedMemHigh,
  cudaMemPoolAttrUsedMemCurrent, cudaMemPoolAttrUsedMemHigh,
};
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive, cudaStreamCaptureStatusInvalidated };
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaDeviceP2PAttr { cudaDevP2PAttrPerformanceRank = 1, cudaDevP2PAttrAccessSupported, cudaDevP2PAttrNativeAtomicSupported };

//@
constexpr cudaError
  cudaErrorCudartUnloading = cudaError(4), cudaErrorProfilerDisabled = cudaError(5),
  cudaErrorInvalidPitchValue = cudaError(12), cudaErrorInvalidSymbol = cudaError(13),
  cudaErrorInvalidHostPointer = cudaError(16), cudaErrorInvalidDevicePointer = cudaError(17),
  cudaErrorInvalidTexture = cudaError(18), cudaErrorInvalidTextureBinding = cudaError(19),
  cudaErrorInvalidChannelDescriptor = cudaError(20), cudaErrorInvalidMemcpyDirection = cudaError(21),
  cudaErrorSynchronizationError = cudaError(25), cudaErrorInvalidFilterSetting = cudaError(26),
  cudaErrorInvalidNormSetting = cudaError(27), cudaErrorNotYetImplemented = cudaError(31),
  cudaErrorMemoryValueTooLarge = cudaError(32), cudaErrorStubLibrary = cudaError(34),
  cudaErrorCallRequiresNewerDriver = cudaError(36), cudaErrorInvalidSurface = cudaError(37),
  cudaErrorDuplicateVariableName = cudaError(43), cudaErrorDuplicateTextureName = cudaError(44),
  cudaErrorDuplicateSurfaceName = cudaError(45), cudaErrorDevicesUnavailable = cudaError(46),
  cudaErrorIncompatibleDriverContext = cudaError(49), cudaErrorMissingConfiguration = cudaError(52),
  cudaErrorPriorLaunchFailure = cudaError(53), cudaErrorLaunchMaxDepthExceeded = cudaError(65),
  cudaErrorLaunchFileScopedTex = cudaError(66), cudaErrorLaunchFileScopedSurf = cudaError(67),
  cudaErrorSyncDepthExceeded = cudaError(68), cudaErrorLaunchPendingCountExceeded = cudaError(69),
  cudaErrorStartupFailure = cudaError(127), cudaErrorInvalidKernelImage = cudaError(200),
  cudaErrorDeviceUninitialized = cudaError(201), cudaErrorMapBufferObjectFailed = cudaError(205),
  cudaErrorUnmapBufferObjectFailed = cudaError(206), cudaErrorAlreadyMapped = cudaError(208),
  cudaErrorNoKernelImageForDevice = cudaError(209), cudaErrorECCUncorrectable = cudaError(214),
  cudaErrorUnsupportedLimit = cudaError(215), cudaErrorDeviceAlreadyInUse = cudaError(216),
  cudaErrorPeerAccessUnsupported = cudaError(217), cudaErrorInvalidPtx = cudaError(218),
  cudaErrorUnsupportedPtxVersion = cudaError(222), cudaErrorInvalidSource = cudaError(300),
  cudaErrorFileNotFound = cudaError(301), cudaErrorSharedObjectSymbolNotFound = cudaError(302),
  cudaErrorSharedObjectInitFailed = cudaError(303), cudaErrorOperatingSystem = cudaError(304),
  cudaErrorInvalidResourceHandle = cudaError(400), cudaErrorIllegalState = cudaError(401),
  cudaErrorSymbolNotFound = cudaError(500), cudaErrorIllegalAddress = cudaError(700),
  cudaErrorLaunchOutOfResources = cudaError(701), cudaErrorLaunchTimeout = cudaError(702),
  cudaErrorLaunchIncompatibleTexturing = cudaError(703), cudaErrorPeerAccessNotEnabled = cudaError(705),
  cudaErrorSetOnActiveProcess = cudaError(708), cudaErrorContextIsDestroyed = cudaError(709),
  cudaErrorTooManyPeers = cudaError(711), cudaErrorHostMemoryAlreadyRegistered = cudaError(712),
  cudaErrorHostMemoryNotRegistered = cudaError(713), cudaErrorHardwareStackError = cudaError(714),
  cudaErrorIllegalInstruction = cudaError(715), cudaErrorMisalignedAddress = cudaError(716),
  cudaErrorInvalidAddressSpace = cudaError(717), cudaErrorInvalidPc = cudaError(718),
  cudaErrorCooperativeLaunchTooLarge = cudaError(720), cudaErrorNotPermitted = cudaError(800),
  cudaErrorSystemNotReady = cudaError(802), cudaErrorSystemDriverMismatch = cudaError(803),
  cudaErrorStreamCaptureUnsupported = cudaError(900), cudaErrorStreamCaptureInvalidated = cudaError(901),
  cudaErrorCapturedEvent = cudaError(907), cudaErrorTimeout = cudaError(909),
  cudaErrorGraphExecUpdateFailure = cudaError(910), cudaErrorInvalidClusterSize = cudaError(912);

//@ only CUdevice CUdeviceptr CUstream CUevent CUcontext CUmodule CUfunction CUlinkState CUmemGenericAllocationHandle
// The driver's handles, which headers name in their prototypes and members.
typedef int CUdevice;
typedef __typeof__(__builtin_choose_expr(sizeof(void *) == 8, 0ull, 0u)) CUdeviceptr;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUlinkState_st *CUlinkState;
typedef unsigned long long CUmemGenericAllocationHandle;

//@ <cccl>
// What CUB and Thrust need to compile, where a toolkit has them. Thrust takes the addresses of these.
template <class N> cudaError_t cudaMalloc(void **p, N) { return __racefree_allocate(p); }
template <class N> cudaError_t cudaMallocHost(void **p, N) { return __racefree_allocate(p); }

//@ only std new
// What cuda_runtime.h brings in of the C++ library.
#if __SIZEOF_POINTER__ == 8 && __has_include(<bits/stl_algobase.h>)
// Clang's <new> calls it.
using ::malloc;
#include <new>
#include <limits>
#include <utility>
#include <bits/stl_algobase.h>
#endif
