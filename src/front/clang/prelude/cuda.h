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
#define __cluster_dims__(...)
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
__RF_D int __syncthreads_count(int p) { return __racefree_barrier_count(p); }
__RF_D int __syncthreads_or(int p) { return __racefree_barrier_count(p) != 0; }
__RF_D int __syncthreads_and(int p) { return __racefree_barrier_count(!p) == 0; }
__RF_D void __syncwarp(unsigned m = 0xffffffff) { __racefree_warp_barrier(m); }
__RF_D void __threadfence() { __racefree_fence(); }
__RF_D void __threadfence_block() { __racefree_fence(); }
__RF_D void __threadfence_system() { __racefree_fence(); }
__RF_D void __nanosleep(unsigned) {}
__RF_D void __brkpt() {}
__RF_D void __prof_trigger(int) {}
__RF_D void __trap() { __builtin_trap(); }
__RF_D long long clock64() { return __racefree_guess<long long>(); }
__RF_C long clock() __asm__("__racefree_guess_clock");
typedef long clock_t;
__RF_D unsigned __isGlobal(const void *) { return __racefree_guess<bool>(); }
__RF_D unsigned __isShared(const void *) { return __racefree_guess<bool>(); }
__RF_D size_t __cvta_generic_to_shared(const void *p) { return (size_t)p; }
__RF_D size_t __cvta_generic_to_global(const void *p) { return (size_t)p; }

//@
// Shuffles and votes exchange values, and order no memory.
#define __RF_SHUFFLE(legacy, synchronising) \
  template <class T> __RF_D T legacy(T, int, int = 32) { return __racefree_guess<T>(); } \
  template <class T> __RF_D T synchronising(unsigned, T, int, int = 32) { return __racefree_guess<T>(); }
__RF_SHUFFLE(__shfl, __shfl_sync)
__RF_SHUFFLE(__shfl_up, __shfl_up_sync)
__RF_SHUFFLE(__shfl_down, __shfl_down_sync)
__RF_SHUFFLE(__shfl_xor, __shfl_xor_sync)
__RF_D int __all(int p) { return (p != 0) & __racefree_guess<bool>(); }
__RF_D int __any(int p) { return (p != 0) | __racefree_guess<bool>(); }
__RF_D int __all_sync(unsigned, int p) { return __all(p); }
__RF_D int __any_sync(unsigned, int p) { return __any(p); }
__RF_D int __uni_sync(unsigned, int) { return __racefree_guess<bool>(); }
__RF_D unsigned __ballot(int) { return __racefree_guess<unsigned>(); }
__RF_D unsigned __ballot_sync(unsigned, int) { return __racefree_guess<unsigned>(); }
__RF_D unsigned __activemask() { return __racefree_guess<unsigned>(); }
template <class T> __RF_D unsigned __match_any_sync(unsigned, T) { return __racefree_guess<unsigned>(); }
template <class T> __RF_D unsigned __match_all_sync(unsigned, T, int *p) {
  *p = __racefree_guess<bool>();
  return __racefree_guess<unsigned>();
}
#define __RF_REDUCE(name) template <class T> __RF_D T name(unsigned, T) { return __racefree_guess<T>(); }
__RF_REDUCE(__reduce_add_sync) __RF_REDUCE(__reduce_min_sync) __RF_REDUCE(__reduce_max_sync)
__RF_REDUCE(__reduce_and_sync) __RF_REDUCE(__reduce_or_sync) __RF_REDUCE(__reduce_xor_sync)

//@
template <class T> __RF_D T __ldg(const T *p) {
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
template <int Operation, int Scope, class T> __RF_D T __rf_atomic(T *p, T v, T e = T()) {
  if constexpr (__is_integral(T)) {
    constexpr bool __unsigned = T(-1) > T(0) && (Operation == __RACEFREE_MIN || Operation == __RACEFREE_MAX);
    return __racefree_atomic<T>(__unsigned ? Operation + (__RACEFREE_UMIN - __RACEFREE_MIN) : Operation, Scope, p, v, e);
  } else if constexpr (__is_floating_point(T)) {
    return __racefree_atomic<T>(Operation <= __RACEFREE_COMPARE ? Operation : __RACEFREE_OTHER, Scope, p, v, e);
  } else if constexpr (sizeof(T) > 8) {
    __racefree_unsupported("an atomic on more than 8 bytes");
    return v;
  } else {
    typedef __typeof__(__builtin_choose_expr(
        sizeof(T) == 8, 0ull, __builtin_choose_expr(sizeof(T) == 4, 0u,
                              __builtin_choose_expr(sizeof(T) == 2, (unsigned short)0, (unsigned char)0)))) B;
    B r = __racefree_atomic<B>(Operation <= __RACEFREE_COMPARE ? Operation : __RACEFREE_OTHER, Scope, (B *)p,
                               *(B *)&v, *(B *)&e);
    return *(T *)&r;
  }
}
#define __RF_SCOPED(name, operation, scope) \
  template <class T> __RF_D T name(T *p, typename __rf_same<T>::type v) { return __rf_atomic<operation, scope>(p, v); }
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
    return __rf_atomic<__RACEFREE_COMPARE, scope>(p, v, e); \
  }
__RF_SWAP(atomicCAS, __RACEFREE_GRID) __RF_SWAP(atomicCAS_block, __RACEFREE_GROUP)
__RF_SWAP(atomicCAS_system, __RACEFREE_GRID)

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
#define __RF_VECTORS(name, T) \
  struct name##1 { typedef T __element; enum { __lanes = 1 }; T x; }; \
  struct __align__(2 * sizeof(T)) name##2 { typedef T __element; enum { __lanes = 2 }; T x, y; }; \
  struct name##3 { typedef T __element; enum { __lanes = 3 }; T x, y, z; }; \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { typedef T __element; enum { __lanes = 4 }; T x, y, z, w; }; \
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
