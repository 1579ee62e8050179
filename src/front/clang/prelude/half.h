// Floating-point types of 16 and 8 bits. Their values are inexact functions of their bits.

//@ <cuda_fp16.h> <cuda_fp16.hpp> <cuda_bf16.h> <cuda_bf16.hpp> <cuda_fp8.h> <cuda_fp4.h> <mma.h> <cublas_v2.h>
//+ <cublasLt.h>
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define __CUDA_FP16_TYPES_EXIST__
#define __CUDA_BF16_TYPES_EXIST__
#define __RF_NARROW(H, Bits) \
  struct H##_raw { Bits x; }; \
  extern "C" __host__ __device__ Bits __racefree_inexact_to##H(float); \
  extern "C" __host__ __device__ float __racefree_inexact_from##H(Bits); \
  struct H { \
    Bits __x; \
    H() = default; \
    __RF_HD constexpr H(H##_raw r) : __x(r.x) {} \
    template <class T, class = typename __rf_if<__is_arithmetic(T)>::type> \
    __RF_HD H(T v) : __x(__racefree_inexact_to##H(v)) {} \
    template <class T, typename T::__narrow * = nullptr> __RF_HD explicit H(T v) : H((float)v) {} \
    __RF_HD void operator=(H##_raw r) volatile { __x = r.x; } \
    __RF_HD operator H##_raw() const volatile { return {__x}; } \
    __RF_HD operator float() const volatile { return __racefree_inexact_from##H(__x); } \
    typedef H __narrow; \
  };
__RF_NARROW(__half, unsigned short) __RF_NARROW(__nv_bfloat16, unsigned short)
#define __RF_PAIR(P, H) \
  struct __align__(4) P##_raw { unsigned short x, y; }; \
  struct __align__(4) P { \
    H x, y; \
    P() = default; \
    __RF_HD constexpr P(const H &a, const H &b) : x(a), y(b) {} \
    __RF_HD P(P##_raw r) : x(H##_raw{r.x}), y(H##_raw{r.y}) {} \
    __RF_HD operator P##_raw() const { return {x.__x, y.__x}; } \
    typedef H __paired; \
  };
__RF_PAIR(__half2, __half) __RF_PAIR(__nv_bfloat162, __nv_bfloat16)
typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define __RF_ONE template <class H, typename H::__narrow * = nullptr> __RF_HD
#define __RF_TWO template <class P, class H = typename P::__paired, class = void> __RF_HD
#define __RF_HALF_OPERATOR(op, assign, one, two) \
  __RF_ONE H operator op(H a, H b) { return (float)a op (float)b; } \
  __RF_TWO P operator op(P a, P b) { return {a.x op b.x, a.y op b.y}; } \
  __RF_ONE H &operator assign(H &a, typename H::__narrow b) { return a = a op b; } \
  __RF_TWO P &operator assign(P &a, P b) { return a = a op b; } \
  __RF_ONE H one(H a, typename H::__narrow b) { return a op b; } \
  __RF_ONE H one##_rn(H a, typename H::__narrow b) { return a op b; } \
  __RF_TWO P two(P a, P b) { return a op b; } \
  __RF_TWO P two##_rn(P a, P b) { return a op b; } \
  __RF_ONE H one##_sat(H, H) { return __racefree_guess<H>(); } \
  __RF_TWO P two##_sat(P, P) { return __racefree_guess<P>(); }
__RF_HALF_OPERATOR(+, +=, __hadd, __hadd2) __RF_HALF_OPERATOR(-, -=, __hsub, __hsub2)
__RF_HALF_OPERATOR(*, *=, __hmul, __hmul2) __RF_HALF_OPERATOR(/, /=, __hdiv, __h2div)
__RF_ONE H operator-(H a) { return -(float)a; }
__RF_TWO P operator-(P a) { return {-a.x, -a.y}; }
__RF_ONE H operator+(H a) { return a; }
__RF_TWO P operator+(P a) { return a; }
#define __RF_HALF_STEP(step, op) \
  __RF_ONE H &operator step(H &a) { return a = a op H(1); } \
  __RF_ONE H operator step(H &a, int) { H b = a; step a; return b; }
__RF_HALF_STEP(++, +) __RF_HALF_STEP(--, -)

#define __RF_HALF_FUNCTION(one, two) \
  template <class H, class... A, class = typename H::__narrow> __RF_HD H one(H, A...) { return __racefree_guess<H>(); } \
  template <class P, class... A, class = typename P::__paired> __RF_HD P two(P, A...) { return __racefree_guess<P>(); }
#define __RF_HALF_INTRINSIC(name) __RF_HALF_FUNCTION(__h##name, __h##name##2)
#define __RF_HALF_MATH(name) __RF_HALF_FUNCTION(h##name, h2##name)
__RF_HALF_INTRINSIC(fma) __RF_HALF_INTRINSIC(neg) __RF_HALF_INTRINSIC(abs) __RF_HALF_INTRINSIC(min)
__RF_HALF_INTRINSIC(max) __RF_HALF_FUNCTION(__hfma_sat, __hfma2_sat) __RF_HALF_FUNCTION(__hfma_relu, __hfma2_relu)
__RF_HALF_FUNCTION(__hmin_nan, __hmin2_nan) __RF_HALF_FUNCTION(__hmax_nan, __hmax2_nan)
__RF_HALF_MATH(sqrt) __RF_HALF_MATH(rsqrt) __RF_HALF_MATH(rcp) __RF_HALF_MATH(exp) __RF_HALF_MATH(exp2)
__RF_HALF_MATH(exp10) __RF_HALF_MATH(log) __RF_HALF_MATH(log2) __RF_HALF_MATH(log10) __RF_HALF_MATH(sin)
__RF_HALF_MATH(cos) __RF_HALF_MATH(tanh) __RF_HALF_MATH(ceil) __RF_HALF_MATH(floor) __RF_HALF_MATH(trunc)
__RF_HALF_MATH(rint) __RF_HALF_MATH(tanh_approx)
__RF_TWO P __hcmadd(P, P, P) { return __racefree_guess<P>(); }

#define __RF_PAIR_ORDER(name) \
  __RF_TWO P __h##name##2(P a, P b) { return {H(__h##name(a.x, b.x)), H(__h##name(a.y, b.y))}; } \
  __RF_TWO bool __hb##name##2(P a, P b) { return __h##name(a.x, b.x) & __h##name(a.y, b.y); } \
  __RF_TWO unsigned __h##name##2_mask(P, P) { return __racefree_guess<unsigned>(); }
// With a NaN, each comparison is false and its unordered form is true.
#define __RF_HALF_ORDER(name, unordered, op) \
  __RF_ONE bool __h##name(H a, typename H::__narrow b) { return !__builtin_isunordered((float)a, (float)b) & ((float)a op (float)b); } \
  __RF_ONE bool __h##unordered(H a, typename H::__narrow b) { return __builtin_isunordered((float)a, (float)b) | ((float)a op (float)b); } \
  __RF_PAIR_ORDER(name) __RF_PAIR_ORDER(unordered) \
  __RF_TWO bool operator op(P a, P b) { return ((float)a.x op (float)b.x) & ((float)a.y op (float)b.y); }
__RF_HALF_ORDER(eq, equ, ==) __RF_HALF_ORDER(ne, neu, !=) __RF_HALF_ORDER(lt, ltu, <)
__RF_HALF_ORDER(le, leu, <=) __RF_HALF_ORDER(gt, gtu, >) __RF_HALF_ORDER(ge, geu, >=)
__RF_ONE bool __hisnan(H a) { return (float)a != (float)a; }
__RF_TWO P __hisnan2(P a) { return {H(__hisnan(a.x)), H(__hisnan(a.y))}; }
__RF_ONE int __hisinf(H a) { return ((float)a == __builtin_inff()) - ((float)a == -__builtin_inff()); }
__RF_TWO float __low2float(P a) { return a.x; }
__RF_TWO float __high2float(P a) { return a.y; }
__RF_TWO P __lowhigh2highlow(P a) { return {a.y, a.x}; }

#define __RF_ROUNDED(R, name, A) \
  __RF_HD R name##_rn(A) { return __racefree_guess<R>(); } \
  __RF_HD R name##_rz(A) { return __racefree_guess<R>(); } \
  __RF_HD R name##_ru(A) { return __racefree_guess<R>(); } \
  __RF_HD R name##_rd(A) { return __racefree_guess<R>(); }
#define __RF_HALF_INTEGER(H, h, I, i) __RF_ROUNDED(I, __##h##2##i, H) __RF_ROUNDED(H, __##i##2##h, I)
#define __RF_HALF_CONVERSIONS(H, P, h) \
  __RF_HD H __float2##h(float a) { return a; } \
  __RF_HD H __double2##h(double a) { return a; } \
  __RF_HD float __##h##2float(H a) { return a; } \
  __RF_ROUNDED(H, __float2##h, float) \
  __RF_HALF_INTEGER(H, h, int, int) __RF_HALF_INTEGER(H, h, unsigned, uint) __RF_HALF_INTEGER(H, h, short, short) \
  __RF_HALF_INTEGER(H, h, unsigned short, ushort) __RF_HALF_INTEGER(H, h, long long, ll) \
  __RF_HALF_INTEGER(H, h, unsigned long long, ull) \
  __RF_HD signed char __##h##2char_rz(H) { return __racefree_guess<signed char>(); } \
  __RF_HD unsigned char __##h##2uchar_rz(H) { return __racefree_guess<unsigned char>(); } \
  __RF_HD H __ushort_as_##h(unsigned short a) { return H##_raw{a}; } \
  __RF_HD H __short_as_##h(short a) { return H##_raw{(unsigned short)a}; } \
  __RF_HD unsigned short __##h##_as_ushort(H a) { return a.__x; } \
  __RF_HD short __##h##_as_short(H a) { return a.__x; } \
  __RF_HD P make_##h##2(H a, H b) { return {a, b}; } \
  __RF_HD P __halves2##h##2(H a, H b) { return {a, b}; } \
  __RF_HD P __##h##2##h##2(H a) { return {a, a}; } \
  __RF_HD P __float2##h##2_rn(float a) { return {a, a}; } \
  __RF_HD P __floats2##h##2_rn(float a, float b) { return {a, b}; } \
  __RF_HD P __float22##h##2_rn(float2 a) { return {a.x, a.y}; } \
  __RF_HD float2 __##h##22float2(P a) { return {a.x, a.y}; } \
  __RF_HD H __low2##h(P a) { return a.x; } \
  __RF_HD H __high2##h(P a) { return a.y; } \
  __RF_HD P __low2##h##2(P a) { return {a.x, a.x}; } \
  __RF_HD P __high2##h##2(P a) { return {a.y, a.y}; } \
  __RF_HD P __lows2##h##2(P a, P b) { return {a.x, b.x}; } \
  __RF_HD P __highs2##h##2(P a, P b) { return {a.y, b.y}; }
__RF_HALF_CONVERSIONS(__half, __half2, half) __RF_HALF_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)
#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)

//@ <cuda_fp8.h> <cuda_fp4.h>
#define __CUDA_FP8_H__
#define __CUDA_FP8_TYPES_EXIST__
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
__RF_NARROW(__nv_fp8_e4m3, unsigned char) __RF_NARROW(__nv_fp8_e5m2, unsigned char)
#define __RF_FP8(R, name) template <class... A> __RF_HD R name(A...) { return __racefree_guess<R>(); }
__RF_FP8(__nv_fp8_storage_t, __nv_cvt_float_to_fp8) __RF_FP8(__nv_fp8x2_storage_t, __nv_cvt_float2_to_fp8x2)
__RF_FP8(__nv_fp8_storage_t, __nv_cvt_halfraw_to_fp8) __RF_FP8(__nv_fp8_storage_t, __nv_cvt_bfloat16raw_to_fp8)
__RF_FP8(__half_raw, __nv_cvt_fp8_to_halfraw) __RF_FP8(__half2_raw, __nv_cvt_fp8x2_to_halfraw2)
__RF_FP8(__nv_fp8_storage_t, __nv_cvt_double_to_fp8) __RF_FP8(__nv_fp8x2_storage_t, __nv_cvt_double2_to_fp8x2)
__RF_FP8(__nv_fp8x2_storage_t, __nv_cvt_halfraw2_to_fp8x2) __RF_FP8(__nv_fp8x2_storage_t, __nv_cvt_bfloat16raw2_to_fp8x2)
// Several narrow values in one word, which are made from vectors and turned into them.
#define __RF_PACKED(name, Bits, V) \
  struct name { \
    Bits __x; \
    name() = default; \
    template <class... A, class = decltype((A().x, ...))> __RF_HD explicit name(A...) : __x(__racefree_guess<Bits>()) {} \
    __RF_HD explicit operator V() const { Bits read = __x; return __racefree_guess<V>(); } \
    __RF_HD explicit operator __half2() const { Bits read = __x; return __racefree_guess<__half2>(); } \
  };
__RF_PACKED(__nv_fp8x2_e4m3, unsigned short, float2) __RF_PACKED(__nv_fp8x2_e5m2, unsigned short, float2)
__RF_PACKED(__nv_fp8x4_e4m3, unsigned, float4) __RF_PACKED(__nv_fp8x4_e5m2, unsigned, float4)

//@ <cuda_fp4.h>
// These are of CUDA 12.8. A file that includes this header is not for an older one.
typedef unsigned char __nv_fp4_storage_t, __nv_fp4x2_storage_t;
typedef unsigned short __nv_fp4x4_storage_t;
enum __nv_fp4_interpretation_t { __NV_E2M1 };
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
__RF_NARROW(__nv_fp4_e2m1, unsigned char) __RF_NARROW(__nv_fp8_e8m0, unsigned char)
__RF_PACKED(__nv_fp4x2_e2m1, unsigned char, float2) __RF_PACKED(__nv_fp4x4_e2m1, unsigned short, float4)
__RF_FP8(__nv_fp4_storage_t, __nv_cvt_float_to_fp4) __RF_FP8(__nv_fp4x2_storage_t, __nv_cvt_float2_to_fp4x2)
__RF_FP8(__half_raw, __nv_cvt_fp4_to_halfraw) __RF_FP8(__half2_raw, __nv_cvt_fp4x2_to_halfraw2)
__RF_FP8(__nv_fp8_storage_t, __nv_cvt_float_to_e8m0) __RF_FP8(__nv_bfloat16_raw, __nv_cvt_e8m0_to_bf16raw)
