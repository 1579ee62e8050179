// What HIP has and CUDA lacks, or has with another meaning. It follows CUDA's declarations, which
// `hip.rs` gives HIP's names.

#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, ...) __RF_LAUNCH_GGL((kernel), __VA_ARGS__)
#define __RF_LAUNCH_GGL(kernel, grid, block, bytes, stream, ...) \
  do { kernel<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__); } while (0)
#define hipThreadIdx_x __racefree_local_id(0)
#define hipThreadIdx_y __racefree_local_id(1)
#define hipThreadIdx_z __racefree_local_id(2)
#define hipBlockIdx_x __racefree_group_id(0)
#define hipBlockIdx_y __racefree_group_id(1)
#define hipBlockIdx_z __racefree_group_id(2)
#define hipBlockDim_x __racefree_group_size(0)
#define hipBlockDim_y __racefree_group_size(1)
#define hipBlockDim_z __racefree_group_size(2)
#define hipGridDim_x __racefree_num_groups(0)
#define hipGridDim_y __racefree_num_groups(1)
#define hipGridDim_z __racefree_num_groups(2)
typedef void *hipDeviceptr_t;
#define hipMemcpyHtoD(to, from, n) cudaMemcpy(to, from, n, cudaMemcpyHostToDevice)
#define hipMemcpyDtoH(to, from, n) cudaMemcpy(to, from, n, cudaMemcpyDeviceToHost)
#define hipMemcpyDtoD(to, from, n) cudaMemcpy(to, from, n, cudaMemcpyDeviceToDevice)
#define hipMemcpyWithStream cudaMemcpy

// ---- Ids.

#define __RF_AMD_ID(axis, number) \
  __RF_D unsigned __builtin_amdgcn_workitem_id_##axis() { return __racefree_local_id(number); } \
  __RF_D unsigned __builtin_amdgcn_workgroup_id_##axis() { return __racefree_group_id(number); } \
  __RF_D unsigned __builtin_amdgcn_workgroup_size_##axis() { return __racefree_group_size(number); }
__RF_AMD_ID(x, 0) __RF_AMD_ID(y, 1) __RF_AMD_ID(z, 2)
__RF_D constexpr unsigned __builtin_amdgcn_wavefrontsize() { return warpSize; }
__RF_D unsigned __lane_id() { return __racefree_position_in_group() % warpSize; }
// Each adds the number of bits that a half of a mask has below the lane's own.
__RF_D unsigned __rf_bits_below(unsigned m, unsigned n) {
  return m == ~0u ? n : __builtin_popcount(m & (unsigned)((1ull << n) - 1));
}
__RF_D unsigned __builtin_amdgcn_mbcnt_lo(unsigned m, unsigned n) {
  return n + __rf_bits_below(m, __lane_id() < 32 ? __lane_id() : 32);
}
__RF_D unsigned __builtin_amdgcn_mbcnt_hi(unsigned m, unsigned n) {
  return n + __rf_bits_below(m, __lane_id() < 32 ? 0 : __lane_id() - 32);
}

// ---- Barriers and fences. `ir/passes/fenced_barriers.rs` joins the two.

__RF_D void __builtin_amdgcn_s_barrier() { __racefree_barrier(__RACEFREE_GROUP, false, false); }
__RF_D void __builtin_amdgcn_wave_barrier() { __racefree_barrier(warpSize, false, false); }
constexpr bool __rf_is_text(const char *a, const char *b) { return *a == *b && (!*a || __rf_is_text(a + 1, b + 1)); }
// The scopes that end in `one-as` do not order one kind of memory against another, and count as 0.
constexpr int __rf_named_scope(const char *s) {
  return __rf_is_text(s, "singlethread") ? 1 : __rf_is_text(s, "wavefront") ? 2 : __rf_is_text(s, "workgroup") ? 3
       : __rf_is_text(s, "agent") ? 4 : __rf_is_text(s, "") ? 5 : 0;
}
__RF_D int __rf_hip_scope(int s) { return s == 1 ? 1 : s == 2 ? warpSize : s == 3 ? __RACEFREE_GROUP : __RACEFREE_GRID; }
// No proof rests on a fence whose order is a guess.
__RF_D void __rf_vague_fence() { __racefree_fence(__RACEFREE_GRID, __racefree_guess<int>()); }
template <int Scope, bool NamesSpaces> __RF_D void __rf_amd_fence(int m) {
  if constexpr (Scope == 0 || NamesSpaces) __rf_vague_fence();
  else __racefree_fence(__rf_hip_scope(Scope), m);
}
#define __builtin_amdgcn_fence(order, scope, ...) __rf_amd_fence<__rf_named_scope(scope), (sizeof(#__VA_ARGS__) > 1)>(order)
__RF_D void __builtin_amdgcn_s_waitcnt(int) { __rf_vague_fence(); }
// These only steer the scheduler.
__RF_D void __builtin_amdgcn_sched_barrier(int) {}
__RF_D void __builtin_amdgcn_sched_group_barrier(int, int, int) {}
__RF_D void __builtin_amdgcn_s_setprio(int) {}
__RF_D void __builtin_amdgcn_s_sleep(int) {}

// ---- Waves. A mask has 64 bits, of which a wave of 32 lanes ignores the upper half.

#if __RF_WARP_SIZE > 32
typedef unsigned long long __rf_lanes;
__attribute__((device, nothrow)) void __racefree_warp_barrier(__rf_lanes);
__attribute__((device, nothrow)) __rf_lanes __racefree_ballot(int, __rf_lanes, bool);
#else
typedef unsigned __rf_lanes;
#endif

// What has no mask exchanges among the lanes that happen to run together, so it gives a guess.
__RF_D unsigned long long __ballot(int) { return __racefree_guess<__rf_lanes>(); }
__RF_D unsigned long long __ballot64(int p) { return __ballot(p); }
__RF_D unsigned long long __activemask() { return __ballot(true); }
__RF_D unsigned long long __builtin_amdgcn_read_exec() { return __ballot(true); }
__RF_D unsigned long long __builtin_amdgcn_ballot_w64(bool p) { return __ballot(p); }
__RF_D unsigned __builtin_amdgcn_ballot_w32(bool p) { return __ballot(p); }
template <class T> __RF_D unsigned long long __match_any(T) { return __ballot(true); }
#define __RF_AMD_EXCHANGE(name) template <class... A> __RF_D int name(A...) { return __racefree_guess<int>(); }
__RF_AMD_EXCHANGE(__builtin_amdgcn_readfirstlane) __RF_AMD_EXCHANGE(__builtin_amdgcn_readlane)
__RF_AMD_EXCHANGE(__builtin_amdgcn_ds_bpermute) __RF_AMD_EXCHANGE(__builtin_amdgcn_ds_permute)
__RF_AMD_EXCHANGE(__builtin_amdgcn_ds_swizzle) __RF_AMD_EXCHANGE(__builtin_amdgcn_mov_dpp)
__RF_AMD_EXCHANGE(__builtin_amdgcn_update_dpp)

__RF_D void __syncwarp(unsigned long long m = ~0ull) { __racefree_warp_barrier((__rf_lanes)m); }
__RF_D unsigned long long __ballot_sync(unsigned long long m, int p) {
  return __racefree_ballot(warpSize, (__rf_lanes)m, p);
}
__RF_D int __all_sync(unsigned long long m, int p) { return __ballot_sync(m, p) == (__rf_lanes)m; }
__RF_D int __any_sync(unsigned long long m, int p) { return __ballot_sync(m, p) != 0; }
// `at` is the lane, and `first` the first lane of its segment of `w`.
#define __RF_AMD_SHUFFLE(legacy, synchronising, source) \
  template <class T> __RF_D T legacy(T, int, int = warpSize) { return __racefree_guess<T>(); } \
  template <class T> __RF_D T synchronising(unsigned long long m, T v, unsigned n, unsigned w = warpSize) { \
    unsigned at = __lane_id(), first = at - (at & (w - 1)); \
    return __rf_shuffle(warpSize, (__rf_lanes)m, v, source); \
  }
__RF_AMD_SHUFFLE(__shfl, __shfl_sync, first + (n & (w - 1)))
__RF_AMD_SHUFFLE(__shfl_up, __shfl_up_sync, (int)(at - n) < (int)first ? at : at - n)
__RF_AMD_SHUFFLE(__shfl_down, __shfl_down_sync, (int)(at - first + n) >= (int)w ? at : at + n)
__RF_AMD_SHUFFLE(__shfl_xor, __shfl_xor_sync, (int)(at ^ n) >= (int)(first + w) ? at : at ^ n)

// ---- Atomics.

template <class T> __RF_D T unsafeAtomicAdd(T *p, typename __rf_same<T>::type v) { return atomicAdd(p, v); }
template <class T> __RF_D T safeAtomicAdd(T *p, typename __rf_same<T>::type v) { return atomicAdd(p, v); }
template <class T> __RF_D void atomicAddNoRet(T *p, typename __rf_same<T>::type v) { atomicAdd(p, v); }
template <int Operation, class T> __RF_D T __rf_hip_atomic(volatile T *p, typename __rf_same<T>::type v, int m, int s) {
  return __rf_atomic<Operation>(__rf_hip_scope(s), m, (T *)p, v);
}
template <class T> __RF_D T __rf_hip_load(const volatile T *p, int m, int s) {
  return __rf_atomic<__RACEFREE_LOAD>(__rf_hip_scope(s), m, (T *)p);
}
template <bool IsWeak, class T> __RF_D bool __rf_hip_compare(volatile T *p, T *e, typename __rf_same<T>::type v, int n, int m, int s) {
  return __rf_compare(__rf_hip_scope(s), __rf_stronger(n, m), (T *)p, *e, v, IsWeak);
}
#define __hip_atomic_load __rf_hip_load
#define __hip_atomic_store __rf_hip_atomic<__RACEFREE_STORE>
#define __hip_atomic_exchange __rf_hip_atomic<__RACEFREE_EXCHANGE>
#define __hip_atomic_fetch_add __rf_hip_atomic<__RACEFREE_ADD>
#define __hip_atomic_fetch_sub __rf_hip_atomic<__RACEFREE_SUB>
#define __hip_atomic_fetch_and __rf_hip_atomic<__RACEFREE_AND>
#define __hip_atomic_fetch_or __rf_hip_atomic<__RACEFREE_OR>
#define __hip_atomic_fetch_xor __rf_hip_atomic<__RACEFREE_XOR>
#define __hip_atomic_fetch_min __rf_hip_atomic<__RACEFREE_MIN>
#define __hip_atomic_fetch_max __rf_hip_atomic<__RACEFREE_MAX>
#define __hip_atomic_compare_exchange_strong __rf_hip_compare<false>
#define __hip_atomic_compare_exchange_weak __rf_hip_compare<true>

// ---- hipCUB's reduction over a block, with its default algorithm. The rest of hipCUB is missing.

namespace hipcub {
enum BlockReduceAlgorithm { BLOCK_REDUCE_WARP_REDUCTIONS };
struct Sum { template <class T> __RF_HD T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> __RF_HD T operator()(T a, T b) const { return a < b ? b : a; } };
struct Min { template <class T> __RF_HD T operator()(T a, T b) const { return b < a ? b : a; } };
// Each wave leaves its result in the storage, and after a barrier the first threads read them all.
// A block of one wave needs neither, so no proof may count on that barrier.
template <class T, int X, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1>
struct BlockReduce {
  enum { __waves = (X * Y * Z + __RF_WARP_SIZE - 1) / __RF_WARP_SIZE };
  struct TempStorage { int results[__waves]; };
  TempStorage &__storage;
  __RF_D BlockReduce(TempStorage &storage) : __storage(storage) {}
  template <class F> __RF_D T Reduce(T value, F combine, int = 0) {
    combine(value, __racefree_guess<T>());
    if (__waves > 1) {
      unsigned rank = threadIdx.x + (Y > 1 ? X * threadIdx.y : 0) + (Z > 1 ? X * Y * threadIdx.z : 0);
      if (rank % __RF_WARP_SIZE == 0) __storage.results[rank / __RF_WARP_SIZE] = __racefree_guess<int>();
      __syncthreads();
      if (rank < __waves) { int seen = __storage.results[rank]; (void)seen; }
    }
    return __racefree_guess<T>();
  }
  __RF_D T Sum(T value, int = 0) { return Reduce(value, [](T a, T) { return a; }); }
};
}
