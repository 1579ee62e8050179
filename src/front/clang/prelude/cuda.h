// The CUDA language: qualifiers, ids, synchronisation, atomics and vector types.

//@ always
// Only a system header may overload <cmath> for the device.
#pragma clang system_header
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define __CUDACC_VER_BUILD__ 131
#define __CUDA_API_VER_MAJOR__ 12
#define __CUDA_API_VER_MINOR__ 4
#define __RF_GCC 11
#define __RF_GCC_MINOR 4
#define __RF_GCC_PATCH 0
#define __CUDA_RUNTIME_H__
#define CUDART_VERSION 12040
#define __CUDART_API_VERSION 12040
#define __CUDA_ARCH_HAS_FEATURE__(name) __CUDA_ARCH_FEAT_##name
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define CUDA_DOUBLE_MATH_FUNCTIONS 1
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ _Pragma("message \"racefree: kernel\"") __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __forceinline__ __inline__
#define __inline_hint__
#if __clang_major__ < 15
#define __noinline__ __attribute__((noinline))
#endif
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __maxnreg__(n)
#ifdef __CUDA_ARCH__
#define __cluster_dims__(...) __attribute__((annotate("racefree: cluster", ##__VA_ARGS__)))
#else
#define __cluster_dims__(...)
#endif
#define NULL __null

// With no debug information, what these functions do is reported at their calls.
#define __RF_D inline __attribute__((device, nodebug))
#define __RF_HD inline __attribute__((host, device, nodebug))
#define __RF_C extern "C" __attribute__((device, nothrow))

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef unsigned int uint;
typedef unsigned short ushort;

template <class T> __host__ __device__ T __racefree_guess();
template <class... T> __host__ __device__ bool __racefree_change(T &...);
template <class T> struct __rf_same { typedef T type; };
template <bool B, class T = void> struct __rf_if {};
template <class T> struct __rf_if<true, T> { typedef T type; };
// For signatures: before version 18, clang cannot mangle one that names a built-in trait.
template <class T> struct __rf_is {
  static const bool integral = __is_integral(T), arithmetic = __is_arithmetic(T);
  static const bool address = __is_pointer(T) || __is_array(T);
};

struct uint3;
struct dim3 {
  unsigned x, y, z;
  __RF_HD constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  template <class V, class = typename __rf_if<__is_same(V, uint3)>::type>
  __RF_HD constexpr dim3(V v) : x(v.x), y(v.y), z(v.z) {}
  template <class V, class = typename __rf_if<__is_same(V, uint3)>::type>
  __RF_HD constexpr operator V() const { return {x, y, z}; }
};

#define __RF_AXIS(axis, number, source) \
  __declspec(property(get = __get_##axis)) unsigned axis; \
  static __RF_D unsigned __get_##axis() { return source(number); }
#define __RF_IDS(name, source) \
  struct __rf_##name { \
    __RF_AXIS(x, 0, source) __RF_AXIS(y, 1, source) __RF_AXIS(z, 2, source) \
    template <class V, class = typename __rf_if<__is_same(V, uint3) || __is_same(V, dim3)>::type> \
    __RF_D operator V() const { return {source(0), source(1), source(2)}; } \
  }; \
  extern const __device__ __rf_##name name;
__RF_IDS(threadIdx, __racefree_local_id)
__RF_IDS(blockIdx, __racefree_group_id)
__RF_IDS(blockDim, __racefree_group_size)
__RF_IDS(gridDim, __racefree_num_groups)
constexpr int warpSize = __RF_WARP_SIZE;

#define __syncthreads() __racefree_barrier(__RACEFREE_GROUP, true, true)

// What a repair leaves in place of code and of types that do not compile.
extern "C" __host__ __device__ int __racefree_gap(int);
// An object that lost code declared may have a destructor.
struct __racefree_later { ~__racefree_later(); };
struct __racefree_any {
  __racefree_any() = default;
  template <class T> __racefree_any(T) {}
  template <class T> operator T() const { return __racefree_guess<T>(); }
};

//@
#define __device_builtin__
#define __cudart_builtin__
#define __no_return__ __attribute__((noreturn))
#define __annotate__(a) __attribute__((a))
#define __location__(a) __attribute__((a))

//@
__RF_D int __syncthreads_count(int p) { return __racefree_barrier_count(p); }
__RF_D int __syncthreads_or(int p) { return __racefree_barrier_count(p) != 0; }
__RF_D int __syncthreads_and(int p) { return __racefree_barrier_count(!p) == 0; }
#ifndef __RF_HIP
__RF_D void __syncwarp(unsigned m = 0xffffffff) { __racefree_warp_barrier(m); }
#endif
__RF_D void __threadfence() { __racefree_fence(__RACEFREE_GRID, __ATOMIC_SEQ_CST); }
__RF_D void __threadfence_block() { __racefree_fence(__RACEFREE_GROUP, __ATOMIC_SEQ_CST); }
__RF_D void __threadfence_cluster() { __racefree_fence(__RACEFREE_CLUSTER, __ATOMIC_SEQ_CST); }
__RF_D void __threadfence_system() { __threadfence(); }
__RF_D void __nanosleep(unsigned) {}
__RF_D void __brkpt() {}
__RF_D void __prof_trigger(int) {}
__RF_D void __trap() { __builtin_trap(); }
__RF_D long long clock64() { return __racefree_guess<long long>(); }
__RF_C long clock() __asm__("__racefree_guess_clock");
typedef long clock_t;
__RF_D unsigned __isGlobal(const void *) { return __racefree_guess<bool>(); }
__RF_D unsigned __isShared(const void *) { return __racefree_guess<bool>(); }
__RF_D size_t __cvta_generic_to_shared(const void *p) { return (unsigned)(size_t)p; }
__RF_D void *__cvta_shared_to_generic(size_t p) { return (void *)p; }
__RF_D void __barrier_sync(unsigned id) { asm volatile("barrier.sync %0;" ::"r"(id)); }
__RF_D void __barrier_sync_count(unsigned id, unsigned n) { asm volatile("barrier.sync %0, %1;" ::"r"(id), "r"(n)); }
__RF_D size_t __cvta_generic_to_global(const void *p) { return (size_t)p; }

//@
#define __RF_IN_SPACE(name) __RF_D unsigned name(const void *) { return __racefree_guess<bool>(); }
__RF_IN_SPACE(__isLocal) __RF_IN_SPACE(__isConstant) __RF_IN_SPACE(__isGridConstant) __RF_IN_SPACE(__isCtaShared)
__RF_IN_SPACE(__isClusterShared)
__RF_D void *__cvta_global_to_generic(size_t p) { return (void *)p; }
__RF_D unsigned __nvvm_get_smem_pointer(void *p) { return __cvta_generic_to_shared(p); }

//@
// Shuffles and votes exchange values, and order no memory. A value of a class goes word by word.
template <size_t At = 0, class T, class M> __RF_D T __rf_shuffle(int __n, M m, T v, unsigned s) {
  if constexpr (__is_integral(T) && sizeof(T) < 4) {
    return __racefree_shuffle<int>(__n, m, v, s);
  } else if constexpr (__is_arithmetic(T)) {
    return __racefree_shuffle(__n, m, v, s);
  } else if constexpr (__is_pointer(T)) {
    return (T)__racefree_shuffle(__n, m, (size_t)v, s);
  } else if constexpr (At < sizeof(T)) {
    constexpr size_t __rf_bytes = sizeof(T) - At < 4 ? sizeof(T) - At : 4;
    unsigned w = 0;
    __builtin_memcpy(&w, (char *)&v + At, __rf_bytes);
    w = __racefree_shuffle(__n, m, w, s);
    __builtin_memcpy((char *)&v + At, &w, __rf_bytes);
    return __rf_shuffle<At + 4>(__n, m, v, s);
  } else {
    return v;
  }
}
// The forms with no mask exchange among the lanes that happen to run together, so they give a guess.
__RF_D int __all(int p) { return (p != 0) & __racefree_guess<bool>(); }
__RF_D int __any(int p) { return (p != 0) | __racefree_guess<bool>(); }
#ifndef __RF_HIP
#define __RF_SHUFFLE(legacy, synchronising, __mode, __limit) \
  template <class T> __RF_D T legacy(T, int, int = 32) { return __racefree_guess<T>(); } \
  template <class T> __RF_D T synchronising(unsigned m, T v, int b, int w = 32) { \
    return __rf_shuffle(warpSize, m, v, __racefree_source_lane(__mode, b, (32u - w) << 8 | __limit)); \
  }
__RF_SHUFFLE(__shfl, __shfl_sync, __RACEFREE_INDEX, 31)
__RF_SHUFFLE(__shfl_up, __shfl_up_sync, __RACEFREE_UP, 0)
__RF_SHUFFLE(__shfl_down, __shfl_down_sync, __RACEFREE_DOWN, 31)
__RF_SHUFFLE(__shfl_xor, __shfl_xor_sync, __RACEFREE_BUTTERFLY, 31)
__RF_D unsigned __ballot(int) { return __racefree_guess<unsigned>(); }
__RF_D unsigned __ballot_sync(unsigned m, int p) { return __racefree_ballot(warpSize, m, p); }
__RF_D int __all_sync(unsigned m, int p) { return __ballot_sync(m, !p) == 0; }
__RF_D int __any_sync(unsigned m, int p) { return __ballot_sync(m, p) != 0; }
__RF_D int __uni_sync(unsigned m, int p) { return __all_sync(m, p) | __all_sync(m, !p); }
__RF_D unsigned __activemask() { return __racefree_active(); }
#endif
template <class T> __RF_D unsigned __rf_match(int __n, unsigned m, T v) {
  if constexpr (__is_pointer(T)) return __racefree_match(__n, m, (size_t)v);
  else return __racefree_match(__n, m, +v);
}
template <class T> __RF_D unsigned __rf_match_all(int __n, unsigned m, T v, int &p) {
  unsigned a = __racefree_ballot(__n, m, true);
  p = __rf_match(__n, m, v) == a;
  return p ? a : 0;
}
#ifndef __RF_HIP
template <class T> __RF_D unsigned __match_any_sync(unsigned m, T v) { return __rf_match(warpSize, m, v); }
template <class T> __RF_D unsigned __match_all_sync(unsigned m, T v, int *p) { return __rf_match_all(warpSize, m, v, *p); }
#define __RF_REDUCE(name, __signed_operation, __unsigned_operation) \
  template <class T> __RF_D auto name(unsigned m, T v) -> decltype(+v) { \
    return __racefree_reduce(warpSize, m, decltype(+v)(-1) < 0 ? __signed_operation : __unsigned_operation, +v); \
  }
__RF_REDUCE(__reduce_add_sync, __RACEFREE_ADD, __RACEFREE_ADD)
__RF_REDUCE(__reduce_min_sync, __RACEFREE_MIN, __RACEFREE_UMIN)
__RF_REDUCE(__reduce_max_sync, __RACEFREE_MAX, __RACEFREE_UMAX)
__RF_REDUCE(__reduce_and_sync, __RACEFREE_AND, __RACEFREE_AND)
__RF_REDUCE(__reduce_or_sync, __RACEFREE_OR, __RACEFREE_OR)
__RF_REDUCE(__reduce_xor_sync, __RACEFREE_XOR, __RACEFREE_XOR)
#endif

//@
template <class T> __RF_D T __ldg(const T *p) {
#ifdef __RF_HIP
  return *p;
#endif
  __racefree_cached_begin();
  T v = *p;
  __racefree_cached_end();
  return v;
}

//@
// A cache hint changes nothing about an access.
#define __RF_LOAD(name) template <class T> __RF_D T name(const T *p) { return *p; }
#define __RF_STORE(name) template <class T> __RF_D void name(T *p, typename __rf_same<T>::type v) { *p = v; }
__RF_LOAD(__ldca) __RF_LOAD(__ldcg) __RF_LOAD(__ldcs) __RF_LOAD(__ldlu) __RF_LOAD(__ldcv)
__RF_STORE(__stwb) __RF_STORE(__stcg) __RF_STORE(__stcs) __RF_STORE(__stwt)

//@
// These are templates, so that a program may define overloads of its own.
template <int Operation, class T> __RF_D T __rf_atomic(int s, int m, T *p, T v = T(), T e = T()) {
  constexpr int __on_bits = Operation <= __RACEFREE_COMPARE || Operation == __RACEFREE_STORE ? Operation : __RACEFREE_OTHER;
  if constexpr (__is_integral(T)) {
    constexpr bool __unsigned = T(-1) > T(0) && (Operation == __RACEFREE_MIN || Operation == __RACEFREE_MAX);
    return __racefree_atomic<T>(__unsigned ? Operation + (__RACEFREE_UMIN - __RACEFREE_MIN) : Operation, s, m, p, v, e);
  } else if constexpr (__is_floating_point(T)) {
    return __racefree_atomic<T>(__on_bits, s, m, p, v, e);
  } else if constexpr (sizeof(T) == 16 && Operation == __RACEFREE_ADD) {
    // Each lane of a `float4` is added by itself.
    return {__rf_atomic<Operation>(s, m, &p->x, v.x), __rf_atomic<Operation>(s, m, &p->y, v.y),
            __rf_atomic<Operation>(s, m, &p->z, v.z), __rf_atomic<Operation>(s, m, &p->w, v.w)};
  } else if constexpr (sizeof(T) > 8) {
    __racefree_unsupported("an atomic on more than 8 bytes");
    return v;
  } else {
    typedef __typeof__(__builtin_choose_expr(
        sizeof(T) == 8, 0ull, __builtin_choose_expr(sizeof(T) == 4, 0u,
                              __builtin_choose_expr(sizeof(T) == 2, (unsigned short)0, (unsigned char)0)))) B;
    B r = __racefree_atomic<B>(__on_bits, s, m, (B *)p, *(B *)&v, *(B *)&e);
    return *(T *)&r;
  }
}
#define __RF_SCOPED(name, operation, scope) \
  template <class T> __RF_D T name(T *p, typename __rf_same<T>::type v) { \
    return __rf_atomic<operation>(scope, __ATOMIC_RELAXED, p, v); \
  }
#define __RF_ATOMIC(operation, device, block, system) \
  __RF_SCOPED(device, operation, __RACEFREE_GRID) \
  __RF_SCOPED(block, operation, __RACEFREE_GROUP) \
  __RF_SCOPED(system, operation, __RACEFREE_GRID)
__RF_ATOMIC(__RACEFREE_ADD, atomicAdd, atomicAdd_block, atomicAdd_system)
__RF_ATOMIC(__RACEFREE_SUB, atomicSub, atomicSub_block, atomicSub_system)
__RF_ATOMIC(__RACEFREE_EXCHANGE, atomicExch, atomicExch_block, atomicExch_system)
__RF_ATOMIC(__RACEFREE_MIN, atomicMin, atomicMin_block, atomicMin_system)
__RF_ATOMIC(__RACEFREE_MAX, atomicMax, atomicMax_block, atomicMax_system)
__RF_ATOMIC(__RACEFREE_INC, atomicInc, atomicInc_block, atomicInc_system)
__RF_ATOMIC(__RACEFREE_DEC, atomicDec, atomicDec_block, atomicDec_system)
__RF_ATOMIC(__RACEFREE_AND, atomicAnd, atomicAnd_block, atomicAnd_system)
__RF_ATOMIC(__RACEFREE_OR, atomicOr, atomicOr_block, atomicOr_system)
__RF_ATOMIC(__RACEFREE_XOR, atomicXor, atomicXor_block, atomicXor_system)
#define __RF_SWAP(name, scope) \
  template <class T> __RF_D T name(T *p, typename __rf_same<T>::type e, typename __rf_same<T>::type v) { \
    return __rf_atomic<__RACEFREE_COMPARE>(scope, __ATOMIC_RELAXED, p, v, e); \
  }
__RF_SWAP(atomicCAS, __RACEFREE_GRID) __RF_SWAP(atomicCAS_block, __RACEFREE_GROUP)
__RF_SWAP(atomicCAS_system, __RACEFREE_GRID)

//@
// A compare-and-exchange is one instruction, which has the stronger of its two orders.
__RF_D int __rf_stronger(int a, int b) {
  if (b == __ATOMIC_RELAXED || a >= __ATOMIC_ACQ_REL) return a;
  return a == __ATOMIC_RELEASE || b == __ATOMIC_SEQ_CST ? __ATOMIC_ACQ_REL : __ATOMIC_ACQUIRE;
}
__RACEFREE_API bool __racefree_any_outcome();
template <class T> __RF_D bool __rf_compare(int s, int m, T *p, T &e, T v, bool __is_weak) {
  if (__is_weak && __racefree_any_outcome()) return e = __rf_atomic<__RACEFREE_LOAD>(s, m, p), false;
  T x = e, y = __rf_atomic<__RACEFREE_COMPARE>(s, m, p, v, x);
  if constexpr (__is_scalar(T) && !__is_floating_point(T)) {
    if (x == y) return true;
  } else {
    unsigned long long a = 0, b = 0;
    __builtin_memcpy(&a, &x, sizeof(T) < 8 ? sizeof(T) : 8);
    __builtin_memcpy(&b, &y, sizeof(T) < 8 ? sizeof(T) : 8);
    if (a == b) return true;
  }
  e = y;
  return false;
}

//@
enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum {
  __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM,
};
__RF_D int __rf_nv_scope(int s) {
  return s == __NV_THREAD_SCOPE_THREAD ? 1 : s == __NV_THREAD_SCOPE_BLOCK ? __RACEFREE_GROUP
       : s == __NV_THREAD_SCOPE_CLUSTER ? __RACEFREE_CLUSTER : __RACEFREE_GRID;
}
#define __RF_ORDERED int m, int s = __NV_THREAD_SCOPE_SYSTEM
#define __RF_NV_ATOMIC(R, name, operation) \
  template <class T> __RF_D R name(volatile T *p, typename __rf_same<T>::type v, __RF_ORDERED) { \
    return (R)__rf_atomic<operation>(__rf_nv_scope(s), m, (T *)p, v); \
  }
#define __RF_NV_UPDATE(__fetching, name, operation) __RF_NV_ATOMIC(T, __fetching, operation) __RF_NV_ATOMIC(void, name, operation)
__RF_NV_UPDATE(__nv_atomic_fetch_add, __nv_atomic_add, __RACEFREE_ADD)
__RF_NV_UPDATE(__nv_atomic_fetch_sub, __nv_atomic_sub, __RACEFREE_SUB)
__RF_NV_UPDATE(__nv_atomic_fetch_and, __nv_atomic_and, __RACEFREE_AND)
__RF_NV_UPDATE(__nv_atomic_fetch_or, __nv_atomic_or, __RACEFREE_OR)
__RF_NV_UPDATE(__nv_atomic_fetch_xor, __nv_atomic_xor, __RACEFREE_XOR)
__RF_NV_UPDATE(__nv_atomic_fetch_min, __nv_atomic_min, __RACEFREE_MIN)
__RF_NV_UPDATE(__nv_atomic_fetch_max, __nv_atomic_max, __RACEFREE_MAX)
__RF_NV_ATOMIC(T, __nv_atomic_exchange_n, __RACEFREE_EXCHANGE)
__RF_NV_ATOMIC(void, __nv_atomic_store_n, __RACEFREE_STORE)
template <class T> __RF_D T __nv_atomic_load_n(const volatile T *p, __RF_ORDERED) {
  return __rf_atomic<__RACEFREE_LOAD>(__rf_nv_scope(s), m, (T *)p);
}
template <class T> __RF_D void __nv_atomic_load(const volatile T *p, T *r, __RF_ORDERED) { *r = __nv_atomic_load_n(p, m, s); }
template <class T> __RF_D void __nv_atomic_store(volatile T *p, const T *v, __RF_ORDERED) { __nv_atomic_store_n(p, *v, m, s); }
template <class T> __RF_D void __nv_atomic_exchange(volatile T *p, const T *v, T *r, __RF_ORDERED) {
  *r = __nv_atomic_exchange_n(p, *v, m, s);
}
// These two never fail for no reason.
template <class T>
__RF_D bool __nv_atomic_compare_exchange_n(volatile T *p, T *e, typename __rf_same<T>::type v, bool, int n, __RF_ORDERED) {
  return __rf_compare(__rf_nv_scope(s), __rf_stronger(n, m), (T *)p, *e, v, false);
}
template <class T> __RF_D bool __nv_atomic_compare_exchange(volatile T *p, T *e, const T *v, bool, int n, __RF_ORDERED) {
  return __nv_atomic_compare_exchange_n(p, e, *v, false, n, m, s);
}
__RF_D void __nv_atomic_thread_fence(__RF_ORDERED) { __racefree_fence(__rf_nv_scope(s), m); }

//@
// The C library on the device.
extern "C" __device__ int printf(const char *, ...);
__RF_C void *malloc(size_t);
__RF_C void free(void *);
__RF_C void __assert_fail(const char *, const char *, unsigned, const char *) __attribute__((noreturn));
#define assert(e) ((e) ? (void)0 : __assert_fail(#e, "", 0, ""))
static __RF_D void *memcpy(void *d, const void *s, size_t n) { return __builtin_memcpy(d, s, n); }
static __RF_D void *memset(void *d, int c, size_t n) { return __builtin_memset(d, c, n); }

//@
#ifdef __RF_HIP
#define __RF_QUAD_ALIGNMENT(T) 4 * sizeof(T)
#else
#define __RF_QUAD_ALIGNMENT(T) sizeof(T) < 4 ? 4 * sizeof(T) : 16
#endif
#define __RF_VECTORS(name, T) \
  struct name##1 { typedef T __element; enum { __lanes = 1 }; T x; }; \
  struct __align__(2 * sizeof(T)) name##2 { typedef T __element; enum { __lanes = 2 }; T x, y; }; \
  struct name##3 { typedef T __element; enum { __lanes = 3 }; T x, y, z; }; \
  struct __align__(__RF_QUAD_ALIGNMENT(T)) name##4 { typedef T __element; enum { __lanes = 4 }; T x, y, z, w; }; \
  __RF_HD name##1 make_##name##1(T x) { return {x}; } \
  __RF_HD name##2 make_##name##2(T x, T y) { return {x, y}; } \
  __RF_HD name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  __RF_HD name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

// The toolkit has no arithmetic on vectors, but GPUVerify does. A program's own overloads win over these templates.
#define __RF_LANES(V, step) \
  step(x); \
  if constexpr (V::__lanes > 1) step(y); \
  if constexpr (V::__lanes > 2) step(z); \
  if constexpr (V::__lanes > 3) step(w);
#define __RF_VECTOR template <class V, class = typename V::__element> __RF_HD
#define __RF_FILL(lane) r.lane = s
__RF_VECTOR V __rf_splat(typename V::__element s) { V r; __RF_LANES(V, __RF_FILL) return r; }
#define __RF_ARITHMETIC(op, assign, step) \
  __RF_VECTOR V operator op(V a, V b) { __RF_LANES(V, step) return a; } \
  __RF_VECTOR V operator op(V a, typename V::__element s) { return a op __rf_splat<V>(s); } \
  __RF_VECTOR V operator op(typename V::__element s, V b) { return __rf_splat<V>(s) op b; } \
  __RF_VECTOR void operator assign(V &a, V b) { __RF_LANES(V, step) } \
  __RF_VECTOR void operator assign(V &a, typename V::__element s) { a assign __rf_splat<V>(s); }
#define __RF_ADD(lane) a.lane += b.lane
#define __RF_SUB(lane) a.lane -= b.lane
#define __RF_MUL(lane) a.lane *= b.lane
#define __RF_DIV(lane) a.lane /= b.lane
__RF_ARITHMETIC(+, +=, __RF_ADD) __RF_ARITHMETIC(-, -=, __RF_SUB)
__RF_ARITHMETIC(*, *=, __RF_MUL) __RF_ARITHMETIC(/, /=, __RF_DIV)
#ifdef __RF_HIP
#define __RF_AND(lane) a.lane &= b.lane
#define __RF_OR(lane) a.lane |= b.lane
#define __RF_XOR(lane) a.lane ^= b.lane
__RF_ARITHMETIC(&, &=, __RF_AND) __RF_ARITHMETIC(|, |=, __RF_OR) __RF_ARITHMETIC(^, ^=, __RF_XOR)
#endif
__RF_VECTOR V operator-(V a) { return __rf_splat<V>(0) - a; }
template <class V, class W> __RF_HD V __rf_convert(W w, typename V::__element s) {
  V r = __rf_splat<V>(s);
  r.x = w.x;
  if constexpr (V::__lanes > 1 && W::__lanes > 1) r.y = w.y;
  if constexpr (V::__lanes > 2 && W::__lanes > 2) r.z = w.z;
  if constexpr (V::__lanes > 3 && W::__lanes > 3) r.w = w.w;
  return r;
}
#define __RF_MAKE(name) \
  template <class V = name> __RF_HD V make_##name(name::__element s) { return __rf_splat<V>(s); } \
  __RF_VECTOR name make_##name(V v, name::__element s = 0) { return __rf_convert<name>(v, s); }

//@ char# make_char#
__RF_VECTORS(char, signed char)
//@ uchar# make_uchar#
__RF_VECTORS(uchar, unsigned char)
//@ short# make_short#
__RF_VECTORS(short, short)
//@ ushort# make_ushort#
__RF_VECTORS(ushort, unsigned short)
//@ int# make_int#
__RF_VECTORS(int, int) __RF_MAKE(int2) __RF_MAKE(int3) __RF_MAKE(int4)
//@ uint# make_uint#
__RF_VECTORS(uint, unsigned) __RF_MAKE(uint2) __RF_MAKE(uint3) __RF_MAKE(uint4)
//@ long# make_long# ulong# make_ulong#
__RF_VECTORS(long, long) __RF_VECTORS(ulong, unsigned long)
//@ longlong# make_longlong# ulonglong# make_ulonglong#
__RF_VECTORS(longlong, long long) __RF_VECTORS(ulonglong, unsigned long long)
//@ float# make_float#
__RF_VECTORS(float, float) __RF_MAKE(float2) __RF_MAKE(float3) __RF_MAKE(float4)
//@ double# make_double#
__RF_VECTORS(double, double)
