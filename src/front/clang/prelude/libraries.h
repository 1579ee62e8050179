// The device side of cuRAND, cuComplex and the warp matrix functions.

//@
// A generator reads and writes its state. The threads of a block may share one of the MTGP32 kind.
#define __RF_GENERATOR(name, words, alignment) \
  struct __align__(alignment) name { unsigned __state[words]; }; \
  typedef name name##_t;
__RF_GENERATOR(curandStateXORWOW, 12, 8) __RF_GENERATOR(curandStateMRG32k3a, 12, 8)
__RF_GENERATOR(curandStatePhilox4_32_10, 16, 16) __RF_GENERATOR(curandStateMtgp32, 1028, 8)
__RF_GENERATOR(curandStateSobol32, 35, 4) __RF_GENERATOR(curandStateScrambledSobol32, 35, 4)
__RF_GENERATOR(curandStateSobol64, 134, 8) __RF_GENERATOR(curandStateScrambledSobol64, 134, 8)
typedef curandStateXORWOW curandState, curandState_t, curandStateXORWOW_t;
typedef curandStateMtgp32 curandStateMtgp32_t;
typedef curandStateMRG32k3a curandStateMRG32k3a_t;
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];
template <class S> __RF_D void __rf_advance(S *s) { s->__state[0] += __racefree_guess<unsigned>(); }
__RF_D void __rf_advance(curandStateMtgp32 *s) { atomicAdd_block(s->__state, __racefree_guess<unsigned>()); }
template <class A, class B, class S> __RF_D void curand_init(A, B, S *s) { *s = __racefree_guess<S>(); }
template <class A, class B, class C, class S> __RF_D void curand_init(A, B, C, S *s) { *s = __racefree_guess<S>(); }
template <class S> __RF_D void skipahead(unsigned long long, S *s) { __rf_advance(s); }
template <class S> __RF_D void skipahead_sequence(unsigned long long, S *s) { __rf_advance(s); }
template <class S> __RF_D void skipahead_subsequence(unsigned long long, S *s) { __rf_advance(s); }
#define __RF_DRAW(T, name) \
  template <class S, class... A> __RF_D T name(S *s, A...) { __rf_advance(s); return __racefree_guess<T>(); }
__RF_DRAW(unsigned, curand) __RF_DRAW(uint4, curand4) __RF_DRAW(unsigned, curand_poisson) __RF_DRAW(uint4, curand_poisson4)
__RF_DRAW(float, curand_uniform) __RF_DRAW(float4, curand_uniform4) __RF_DRAW(double, curand_uniform_double)
__RF_DRAW(double2, curand_uniform2_double) __RF_DRAW(double2, curand_normal2_double)
__RF_DRAW(float, curand_normal) __RF_DRAW(float2, curand_normal2) __RF_DRAW(float4, curand_normal4)
__RF_DRAW(double, curand_normal_double) __RF_DRAW(float, curand_log_normal) __RF_DRAW(float2, curand_log_normal2)
__RF_DRAW(float4, curand_log_normal4) __RF_DRAW(double, curand_log_normal_double)
__RF_DRAW(double2, curand_log_normal2_double) __RF_DRAW(double4, curand_uniform4_double)
__RF_DRAW(double4, curand_normal4_double) __RF_DRAW(double4, curand_log_normal4_double)

//@ <cuComplex.h> <cufft.h> <cublas_v2.h> <cublas.h>
#define CU_COMPLEX_H_
#define __RF_COMPLEX(C, V, T, f) \
  typedef V C; \
  __RF_HD C make_##C(T x, T y) { return {x, y}; } \
  __RF_HD T cuCreal##f(C a) { return a.x; } \
  __RF_HD T cuCimag##f(C a) { return a.y; } \
  __RF_HD C cuConj##f(C a) { return {a.x, -a.y}; } \
  __RF_HD C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; } \
  __RF_HD C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; } \
  __RF_HD C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  __RF_HD C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); } \
  __RF_HD C cuCdiv##f(C, C) { return __racefree_guess<C>(); } \
  __RF_HD T cuCabs##f(C) { return __racefree_guess<T>(); }
__RF_COMPLEX(cuFloatComplex, float2, float, f) __RF_COMPLEX(cuDoubleComplex, double2, double, )
typedef cuFloatComplex cuComplex;
__RF_HD cuComplex make_cuComplex(float x, float y) { return {x, y}; }
__RF_HD cuDoubleComplex cuComplexFloatToDouble(cuComplex a) { return {a.x, a.y}; }
__RF_HD cuComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {(float)a.x, (float)a.y}; }

//@ <cufft.h>
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef int cufftHandle;

//@ <mma.h>
// The whole warp must come to each `_sync` function, and none of them orders memory.
// Which lane moves which element is unspecified: any may read each, and an unknown one writes it.
__RF_INEXACT(unsigned, __rf_owner, unsigned, unsigned)
namespace nvcuda { namespace wmma {
struct matrix_a; struct matrix_b; struct accumulator; struct row_major; struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };
template <class Use, int M, int N, int K, class T, class Layout = void> struct __align__(8) fragment {
  typedef __typeof__(__builtin_choose_expr(__is_same(T, precision::tf32), (float *)0, (T *)0)) __pointer;
  typedef __typeof__(*__pointer()) element_type;
  enum { __rows = __is_same(Use, matrix_b) ? K : M, __columns = __is_same(Use, matrix_a) ? K : N };
  enum { num_elements = __is_same(Use, accumulator) || !__is_same(T, __half) ? __rows * __columns / 32 : 16 };
  enum { num_storage_elements = num_elements };
  typedef element_type storage_element_type;
  element_type x[num_elements];
};
template <class F, class T> __RF_D void load_matrix_sync(F &f, const T *p, unsigned n, layout_t layout) {
  __racefree_converge();
  unsigned lines = layout == mem_row_major ? F::__rows : F::__columns, width = F::__rows * F::__columns / lines;
  for (unsigned i = 0; i < lines; i++)
    for (unsigned j = 0; j < width; j++) T read = p[(size_t)i * n + j];
  f = __racefree_guess<F>();
}
template <class U, int M, int N, int K, class E, class L, class T>
__RF_D void load_matrix_sync(fragment<U, M, N, K, E, L> &f, const T *p, unsigned n) {
  load_matrix_sync(f, p, n, __is_same(L, row_major) ? mem_row_major : mem_col_major);
}
template <class F, class T> __RF_D void store_matrix_sync(T *p, const F &, unsigned n, layout_t layout) {
  __racefree_converge();
  unsigned lines = layout == mem_row_major ? F::__rows : F::__columns, width = F::__rows * F::__columns / lines;
  for (unsigned i = 0; i < lines; i++)
    for (unsigned j = 0; j < width; j++)
      if (__rf_owner(i, j) % 32 == __racefree_position_in_group() % 32) p[(size_t)i * n + j] = __racefree_guess<T>();
}
template <class F, class T> __RF_D void fill_fragment(F &f, T) { f = __racefree_guess<F>(); }
template <class F, class... A> __RF_D void mma_sync(F &f, const A &...) {
  __racefree_converge();
  f = __racefree_guess<F>();
}
__RF_INEXACT(float, __float_to_tf32, float)
} }
