// Streams, guards and the helpers that PyTorch has for kernels.

#define __RF_CHECKED(...) do { (void)(__VA_ARGS__); __racefree_tensor_check(); } while (0)
#define C10_CUDA_CHECK __RF_CHECKED
#define C10_CUDA_CHECK_WARN __RF_CHECKED
#define C10_CUDA_IGNORE_ERROR __RF_CHECKED
#define C10_CUDA_DRIVER_CHECK __RF_CHECKED
#define AT_CUDA_CHECK __RF_CHECKED
#define AT_CUDA_DRIVER_CHECK __RF_CHECKED
#define THCudaCheck __RF_CHECKED
#define TORCH_CUDABLAS_CHECK __RF_CHECKED
#define TORCH_CUDASPARSE_CHECK __RF_CHECKED
#define C10_CUDA_KERNEL_LAUNCH_CHECK() __racefree_tensor_check()

inline cudaDeviceProp __racefree_device_properties;

namespace c10::cuda {
struct CUDAStream {
  cudaStream_t stream() const { return __racefree_guess<cudaStream_t>(); }
  operator cudaStream_t() const { return stream(); }
  void synchronize() const { cudaStreamSynchronize(stream()); __racefree_tensor_check(); }
  bool query() const { return __racefree_guess<bool>(); }
  Device device() const { return kCUDA; }
  DeviceIndex device_index() const { return __rf_torch::input<DeviceIndex>(); }
  int64_t id() const { return __racefree_guess<int64_t>(); }
};
#define __RF_STREAM(name) inline CUDAStream name(__rf_torch::Any = {}, __rf_torch::Any = {}) { return {}; }
__RF_STREAM(getCurrentCUDAStream) __RF_STREAM(getDefaultCUDAStream) __RF_STREAM(getStreamFromPool) __RF_STREAM(getStreamFromExternal)
__RF_GUARD(CUDAGuard) __RF_GUARD(OptionalCUDAGuard) __RF_GUARD(CUDAStreamGuard) __RF_GUARD(OptionalCUDAStreamGuard)
inline void setCurrentCUDAStream(CUDAStream) {}
inline void set_device(DeviceIndex) {}
inline cudaError_t SetDevice(DeviceIndex) { return __racefree_guess<cudaError_t>(); }
inline cudaError_t MaybeSetDevice(DeviceIndex) { return __racefree_guess<cudaError_t>(); }
inline DeviceIndex current_device() { return __rf_torch::input<DeviceIndex>(); }
inline DeviceIndex device_count() { return __rf_torch::input<DeviceIndex>(); }
inline void device_synchronize() { cudaDeviceSynchronize(); }
inline void stream_synchronize(cudaStream_t __s) { cudaStreamSynchronize(__s); }
namespace CUDACachingAllocator {
inline void *raw_alloc(size_t __n) { void *__p; cudaMalloc(&__p, __n); __racefree_tensor_check(); return __p; }
inline void *raw_alloc_with_stream(size_t __n, cudaStream_t) { return raw_alloc(__n); }
inline void raw_delete(void *) {}
inline void emptyCache() {}
struct __rf_data {
  void *__p;
  void *get() const { return __p; }
  void *mutable_get() { return __p; }
};
struct CUDAAllocator { __rf_data allocate(size_t __n) const { return {raw_alloc(__n)}; } };
inline CUDAAllocator *get() { static CUDAAllocator __the; return &__the; }
}
namespace compat {
#define __RF_COMPAT(name, real) template <class T, class... A> __RF_HD T name(T __a, A... __b) { return ::real(__a, __b...); }
__RF_COMPAT(abs, fabs) __RF_COMPAT(exp, exp) __RF_COMPAT(ceil, ceil) __RF_COMPAT(floor, floor) __RF_COMPAT(log, log)
__RF_COMPAT(log1p, log1p) __RF_COMPAT(max, fmax) __RF_COMPAT(min, fmin) __RF_COMPAT(pow, pow) __RF_COMPAT(sqrt, sqrt)
__RF_COMPAT(rsqrt, rsqrt) __RF_COMPAT(tan, tan) __RF_COMPAT(tanh, tanh) __RF_COMPAT(copysign, copysign)
}
}

namespace c10 { using DataPtr = cuda::CUDACachingAllocator::__rf_data; }

namespace at {
// The state of the random number generator, whose values are not followed.
struct PhiloxCudaState {
  union Payload { uint64_t val; int64_t *ptr; };
  Payload seed_, offset_;
  uint32_t offset_intragraph_ = 0;
  bool captured_ = false;
};

namespace cuda {
using namespace c10::cuda;
inline cudaDeviceProp *getCurrentDeviceProperties() {
  cudaGetDeviceProperties(&__racefree_device_properties, 0);
  return &__racefree_device_properties;
}
inline cudaDeviceProp *getDeviceProperties(int64_t) { return getCurrentDeviceProperties(); }
inline CUDACachingAllocator::CUDAAllocator *getCUDADeviceAllocator() { return CUDACachingAllocator::get(); }
inline int warp_size() { return warpSize; }
inline int64_t getNumGPUs() { return device_count(); }
inline bool is_available() { return __rf_torch::input<bool>(); }
struct CUDAEvent {
  CUDAEvent(unsigned = 0) {}
  void record(__rf_torch::Any = {}) {}
  void block(const CUDAStream &) {}
  void synchronize() const { cudaDeviceSynchronize(); }
  float elapsed_time(const CUDAEvent &) const { return __racefree_guess<float>(); }
};
template <class T> __RF_HD T ATenCeilDiv(T __a, T __b) { return (__a + __b - 1) / __b; }
inline dim3 getApplyBlock(int __threads = 512) { return dim3(__threads); }
namespace philox {
__RF_HD std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState __s) { return {__s.seed_.val, __s.offset_.val}; }
}
}
}
namespace torch::cuda {
using at::cuda::is_available, at::cuda::device_count;
inline void synchronize(int64_t = -1) { cudaDeviceSynchronize(); }
}

//@ ATen/cuda/CUDAContext.h ATen/cuda/CUDAContextLight.h ATen/cuda/CUDABlas.h ATen/cuda/CUDAApplyUtils.cuh
namespace at::cuda {
inline cublasHandle_t getCurrentCUDABlasHandle() { return __racefree_guess<cublasHandle_t>(); }
inline cublasLtHandle_t getCurrentCUDABlasLtHandle() { return __racefree_guess<cublasLtHandle_t>(); }
}

//@ ATen/cuda/CUDAGeneratorImpl.h ATen/CUDAGeneratorImpl.h ATen/cuda/CUDAGraphsUtils.cuh
#include <mutex>
namespace at {
struct CUDAGeneratorImpl {
  std::mutex mutex_;
  PhiloxCudaState philox_cuda_state(uint64_t) { return {{__racefree_guess<uint64_t>()}, {__racefree_guess<uint64_t>()}, 0, __racefree_guess<bool>()}; }
  std::pair<uint64_t, uint64_t> philox_engine_inputs(uint64_t) { return {__racefree_guess<uint64_t>(), __racefree_guess<uint64_t>()}; }
};
template <class T> T *check_generator(__rf_torch::Any) { return __racefree_guess<T *>(); }
template <class T> T *get_generator_or_default(__rf_torch::Any, __rf_torch::Any) { return __racefree_guess<T *>(); }
namespace cuda::detail { inline Generator getDefaultCUDAGenerator(DeviceIndex = -1) { return {}; } }
}

//@ ATen/cuda/Atomic.cuh THC/THCAtomics.cuh ATen/cuda/CUDAApplyUtils.cuh ATen/native/cuda/KernelUtils.cuh
// Each is one atomic on its element. The built-in `atomicAdd` takes PyTorch's types already.
#define __RF_GPU_ATOMIC(name, operation) \
  template <class T> __RF_D T name(T *__p, typename __rf_same<T>::type __v) { \
    return __rf_atomic<operation>(__RACEFREE_GRID, __ATOMIC_RELAXED, __p, __v); \
  }
__RF_GPU_ATOMIC(gpuAtomicAdd, __RACEFREE_ADD) __RF_GPU_ATOMIC(gpuAtomicMul, __RACEFREE_OTHER)
__RF_GPU_ATOMIC(gpuAtomicMax, __RACEFREE_MAX) __RF_GPU_ATOMIC(gpuAtomicMin, __RACEFREE_MIN)
__RF_D void gpuAtomicAdd(bool *__p, bool __v) { __rf_atomic<__RACEFREE_OR>(__RACEFREE_GRID, __ATOMIC_RELAXED, (uint8_t *)__p, (uint8_t)__v); }
template <class T> __RF_D void gpuAtomicAdd(c10::complex<T> *__p, c10::complex<T> __v) {
  gpuAtomicAdd(&__p->real_, __v.real_);
  gpuAtomicAdd(&__p->imag_, __v.imag_);
}
template <class T> __RF_D void gpuAtomicAddNoReturn(T *__p, typename __rf_same<T>::type __v) { gpuAtomicAdd(__p, __v); }
namespace at::native {
// A 16-bit float is added as one half of an aligned pair, whose other half gets zero.
template <class T, class I> __RF_D void fastSpecializedAtomicAdd(T *__p, I __i, I __n, T __v) {
  gpuAtomicAdd(__p + __i, __v);
  if constexpr (__is_same(T, c10::Half) || __is_same(T, c10::BFloat16)) {
    bool __is_low = (uintptr_t)(__p + __i) % 4 == 0;
    if (__is_low ? __i < __n - 1 : __i > 0) gpuAtomicAdd(__p + __i + (__is_low ? 1 : -1), T(0));
  }
}
template <class T, class I> __RF_D void fastAtomicAdd(T *__p, I __i, I __n, T __v, bool __is_fast) {
  if (__is_fast) fastSpecializedAtomicAdd(__p, __i, __n, __v);
  else gpuAtomicAdd(__p + __i, __v);
}
}

//@ ATen/cuda/detail/KernelUtils.h
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index) \
  int64_t _i_n_d_e_x = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; \
  for (Index i = _i_n_d_e_x; _i_n_d_e_x < (n); _i_n_d_e_x += blockDim.x * gridDim.x, i = _i_n_d_e_x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)
namespace at::cuda::detail {
constexpr int CUDA_NUM_THREADS = 1024;
inline int GET_BLOCKS(int64_t __n, int64_t __threads = CUDA_NUM_THREADS) {
  TORCH_CHECK(__n > 0);
  int64_t __blocks = (__n - 1) / __threads + 1;
  TORCH_CHECK(__blocks <= INT32_MAX);
  return __blocks;
}
}

//@ ATen/cuda/DeviceUtils.cuh THC/THCDeviceUtils.cuh
__RF_D unsigned ACTIVE_MASK() { return __activemask(); }
__RF_D unsigned WARP_BALLOT(int __vote, unsigned __mask = ~0u) { return __ballot_sync(__mask, __vote); }
#define __RF_WARP(name, real) \
  template <class T> __RF_D T name(T __v, int __lane, int __width = warpSize, unsigned __mask = ~0u) { \
    return real(__mask, __v, __lane, __width); \
  }
__RF_WARP(WARP_SHFL, __shfl_sync) __RF_WARP(WARP_SHFL_XOR, __shfl_xor_sync) __RF_WARP(WARP_SHFL_UP, __shfl_up_sync)
__RF_WARP(WARP_SHFL_DOWN, __shfl_down_sync)
template <class T> __RF_D T doLdg(const T *__p) { return __ldg(__p); }

//@ THC/THCDeviceUtils.cuh THC/THC.h
template <class T> __RF_HD T THCCeilDiv(T __a, T __b) { return at::ceil_div(__a, __b); }
template <class T> __RF_HD T THCRoundUp(T __a, T __b) { return at::round_up(__a, __b); }

//@ ATen/cuda/detail/TensorInfo.cuh ATen/cuda/detail/IndexUtils.cuh ATen/cuda/CUDAApplyUtils.cuh
#define MAX_TENSORINFO_DIMS 25
namespace at::cuda::detail {
template <class T, class I> struct TensorInfo {
  T *data = nullptr;
  I sizes[MAX_TENSORINFO_DIMS], strides[MAX_TENSORINFO_DIMS];
  int dims = 0;
  void reduceDim(int __d) { TORCH_CHECK(__d >= 0 && __d < dims); sizes[__d] = 1; }
  int collapseDims(int = -1) {
    __racefree_runtime(0, this);
    return __racefree_guess<int>();
  }
  __RF_HD bool isContiguous() const { return dims == 1 && strides[0] == 1; }
};
template <class T, class I, int __rank> struct IndexToOffset {
  static __RF_HD I get(I __index, const TensorInfo<T, I> &__of) {
    I __offset = 0;
    for (int __d = (__rank < 0 ? __of.dims : __rank) - 1; __d > 0; __index /= __of.sizes[__d--])
      __offset += __index % __of.sizes[__d] * __of.strides[__d];
    return __offset + __index * __of.strides[0];
  }
};
// The sizes and the strides after the fourth are unknown.
template <class T, class I> TensorInfo<T, I> getTensorInfo(const Tensor &__x) {
  TensorInfo<T, I> __r;
  __r.data = __x.data_ptr<T>(), __r.dims = __x.dim();
  __r.sizes[0] = __x.size(0), __r.sizes[1] = __x.size(1), __r.sizes[2] = __x.size(2), __r.sizes[3] = __x.size(3);
  __r.strides[0] = __x.stride(0), __r.strides[1] = __x.stride(1), __r.strides[2] = __x.stride(2), __r.strides[3] = __x.stride(3);
  return __r;
}
inline bool maybeOverlappingIndices(const Tensor &__x) { return !__x.is_non_overlapping_and_dense(); }
inline bool canUse32BitIndexMath(const Tensor &__x, int64_t __limit = INT32_MAX) { return __x.numel() < __limit && __racefree_guess<bool>(); }
}

//@ torch/extension.h torch/python.h torch/csrc/utils/pybind.h pybind11/
// A function that is handed to Python may be called with any arguments. `llvm/host/program.rs` knows `__racefree_bind`.
namespace pybind11 {
template <class... A> struct init {};
template <class... A> struct call_guard {};
struct arg {
  explicit arg(const char * = nullptr) {}
  template <class T> arg operator=(const T &) const { return *this; }
  arg noconvert(bool = true) const { return *this; }
  arg none(bool = true) const { return *this; }
};
struct none {};
struct kw_only {};
struct module_local {};
enum class return_value_policy { automatic, take_ownership, copy, move, reference, reference_internal };
struct gil_scoped_release {};
struct gil_scoped_acquire {};
namespace literals { inline arg operator""_a(const char *, size_t) { return arg(); } }
template <class... A> struct __rf_overload {
  template <class R> constexpr auto operator()(R (*__f)(A...)) const { return __f; }
  template <class R, class C> constexpr auto operator()(R (C::*__f)(A...)) const { return __f; }
};
template <class... A> constexpr __rf_overload<A...> overload_cast;
struct module_ {
  struct __rf_slot { template <class T> void operator=(const T &) {} };
  __rf_slot doc() { return {}; }
  __rf_slot attr(const char *) { return {}; }
  module_ def_submodule(const char *, const char * = nullptr) { return {}; }
  template <class F, class... A> module_ &def(const char *, F __f, const A &...) { ::__rf_torch::__racefree_bind(__f); return *this; }
};
using module = module_;
template <class T, class...> struct class_ {
  template <class... A> class_(const A &...) {}
  template <class... P, class... A> class_ &def(init<P...>, const A &...) { ::__rf_torch::__racefree_bind_new<T, P...>(); return *this; }
#define __RF_MEMBER(name) \
  template <class... A> class_ &name(const char *, A... __a) { (::__rf_torch::__racefree_bind(__a), ...); return *this; }
  __RF_MEMBER(def) __RF_MEMBER(def_static) __RF_MEMBER(def_readonly) __RF_MEMBER(def_readwrite) __RF_MEMBER(def_property)
  __RF_MEMBER(def_property_readonly)
};
template <class T> struct enum_ {
  template <class... A> enum_(const A &...) {}
  enum_ &value(const char *, T, const char * = nullptr) { return *this; }
  enum_ &export_values() { return *this; }
};
}
namespace py = pybind11;
#define PYBIND11_MODULE(name, variable, ...) void __racefree_bind_module(::pybind11::module_ &variable)
