// CUDA's mathematics and its integer and conversion intrinsics.

//@
// A function with no body is known by its name in the C library. Each is in `std` too before <cmath> is read, which
// keeps that header's overloads on the host.
#define __RF_PURE extern "C" __attribute__((device, nothrow, const))
#define __RF_OVERLOAD __attribute__((device, nothrow, const))
#define __RF_STD(name, single) namespace std { using ::name; using ::single; }
#define __RF_NUMBERS(A, B) typename __rf_if<__rf_is<A>::arithmetic && __rf_is<B>::arithmetic, double>::type
#define __RF_UNARY(name, single) \
  __RF_PURE double name(double); \
  __RF_PURE float single(float); \
  __RF_OVERLOAD float name(float) __asm__(#single); \
  template <class A> __RF_D typename __rf_if<__rf_is<A>::integral, double>::type name(A a) { return name((double)a); } \
  __RF_STD(name, single)
#define __RF_BINARY(name, single) \
  __RF_PURE double name(double, double); \
  __RF_PURE float single(float, float); \
  __RF_OVERLOAD float name(float, float) __asm__(#single); \
  template <class A, class B> __RF_D __RF_NUMBERS(A, B) name(A a, B b) { return name((double)a, (double)b); } \
  __RF_STD(name, single)
#define __RF_ROUND(R, name, single) \
  __RF_PURE R name(double); \
  __RF_PURE R single(float); \
  __RF_OVERLOAD R name(float) __asm__(#single); \
  __RF_STD(name, single)
#define __RF_INEXACT(R, name, ...) __RF_OVERLOAD R name(__VA_ARGS__) __asm__("__racefree_inexact_" #name);

//@
__RF_UNARY(sqrt, sqrtf) __RF_UNARY(rsqrt, rsqrtf) __RF_UNARY(fabs, fabsf) __RF_UNARY(floor, floorf)
__RF_UNARY(ceil, ceilf) __RF_UNARY(exp, expf) __RF_UNARY(log, logf) __RF_UNARY(sin, sinf) __RF_UNARY(cos, cosf)
__RF_BINARY(fmin, fminf) __RF_BINARY(fmax, fmaxf) __RF_BINARY(pow, powf)
template <class = void> __RF_D float pow(float a, int b) { return powf(a, b); }

//@
__RF_UNARY(tan, tanf) __RF_UNARY(asin, asinf) __RF_UNARY(acos, acosf) __RF_UNARY(atan, atanf) __RF_UNARY(sinh, sinhf)
__RF_UNARY(cosh, coshf) __RF_UNARY(tanh, tanhf) __RF_UNARY(exp2, exp2f) __RF_UNARY(exp10, exp10f)
__RF_UNARY(expm1, expm1f) __RF_UNARY(log2, log2f) __RF_UNARY(log10, log10f) __RF_UNARY(log1p, log1pf)
__RF_UNARY(cbrt, cbrtf) __RF_UNARY(round, roundf) __RF_UNARY(trunc, truncf) __RF_UNARY(rint, rintf)
__RF_UNARY(nearbyint, nearbyintf) __RF_UNARY(erf, erff) __RF_UNARY(erfc, erfcf)
__RF_BINARY(atan2, atan2f) __RF_BINARY(fmod, fmodf) __RF_BINARY(hypot, hypotf) __RF_BINARY(copysign, copysignf)
__RF_PURE double fma(double, double, double);
__RF_PURE float fmaf(float, float, float);
__RF_OVERLOAD float fma(float, float, float) __asm__("fmaf");
__RF_STD(fma, fmaf)

//@
__RF_UNARY(asinh, asinhf) __RF_UNARY(acosh, acoshf) __RF_UNARY(atanh, atanhf) __RF_UNARY(logb, logbf)
__RF_UNARY(rcbrt, rcbrtf) __RF_UNARY(sinpi, sinpif) __RF_UNARY(cospi, cospif) __RF_UNARY(erfinv, erfinvf)
__RF_UNARY(erfcinv, erfcinvf) __RF_UNARY(erfcx, erfcxf) __RF_UNARY(normcdf, normcdff)
__RF_UNARY(normcdfinv, normcdfinvf) __RF_UNARY(lgamma, lgammaf) __RF_UNARY(tgamma, tgammaf) __RF_UNARY(j0, j0f)
__RF_UNARY(j1, j1f) __RF_UNARY(y0, y0f) __RF_UNARY(y1, y1f) __RF_UNARY(cyl_bessel_i0, cyl_bessel_i0f)
__RF_UNARY(cyl_bessel_i1, cyl_bessel_i1f)
__RF_BINARY(fdim, fdimf) __RF_BINARY(remainder, remainderf) __RF_BINARY(nextafter, nextafterf)
__RF_BINARY(rhypot, rhypotf)
__RF_ROUND(long, lrint, lrintf) __RF_ROUND(long long, llrint, llrintf) __RF_ROUND(int, ilogb, ilogbf)
__RF_ROUND(long, lround, lroundf) __RF_ROUND(long long, llround, llroundf)
#define __RF_BOTH(name, single, ...) \
  namespace __rf_##name { typedef double T; __RF_PURE T name(__VA_ARGS__); } \
  namespace __rf_##single { typedef float T; __RF_PURE T single(__VA_ARGS__); } \
  using __rf_##name::name; \
  using __rf_##single::single;
__RF_BOTH(ldexp, ldexpf, T, int) __RF_BOTH(scalbn, scalbnf, T, int) __RF_BOTH(scalbln, scalblnf, T, long)
__RF_BOTH(jn, jnf, int, T) __RF_BOTH(yn, ynf, int, T)
__RF_BOTH(norm3d, norm3df, T, T, T) __RF_BOTH(rnorm3d, rnorm3df, T, T, T)
__RF_BOTH(norm4d, norm4df, T, T, T, T) __RF_BOTH(rnorm4d, rnorm4df, T, T, T, T)
__RF_OVERLOAD float ldexp(float, int) __asm__("ldexpf");
__RF_OVERLOAD float scalbn(float, int) __asm__("scalbnf");
__RF_STD(ldexp, ldexpf) __RF_STD(scalbn, scalbnf) __RF_STD(scalbln, scalblnf)
static __RF_D double nan(const char *) { return __builtin_nan(""); }
static __RF_D float nanf(const char *) { return __builtin_nanf(""); }

//@
// Functions that store a result through a pointer.
#define __RF_STORING(T, sincos, sincospi, frexp, modf, remquo) \
  static __RF_D void sincos(T a, T *s, T *c) { *s = sin(a); *c = cos(a); } \
  static __RF_D void sincospi(T a, T *s, T *c) { *s = __racefree_guess<T>(); *c = __racefree_guess<T>(); } \
  static __RF_D T frexp(T a, int *e) { *e = __racefree_guess<int>(); return __racefree_guess<T>(); } \
  static __RF_D T modf(T a, T *i) { *i = __racefree_guess<T>(); return __racefree_guess<T>(); } \
  static __RF_D T remquo(T a, T b, int *q) { *q = __racefree_guess<int>(); return __racefree_guess<T>(); }
__RF_STORING(double, sincos, sincospi, frexp, modf, remquo)
__RF_STORING(float, sincos, sincospi, frexp, modf, remquo)
__RF_STORING(float, sincosf, sincospif, frexpf, modff, remquof)
__RF_STD(frexp, frexpf) __RF_STD(modf, modff) __RF_STD(remquo, remquof)

//@
#define __RF_CLASSIFY(T) \
  static __RF_D bool isnan(T a) { return a != a; } \
  static __RF_D bool isinf(T a) { return fabs(a) == __builtin_inff(); } \
  static __RF_D bool isfinite(T a) { return fabs(a) < __builtin_inff(); } \
  static __RF_D bool signbit(T a) { return __builtin_signbit(a); }
__RF_CLASSIFY(float) __RF_CLASSIFY(double)
__RF_STD(isnan, isinf) __RF_STD(isfinite, signbit)

//@
#define __RF_CLASSIFY_IN_C(T, nan, inf, finite, sign) \
  static __RF_D int nan(T a) { return isnan(a); } \
  static __RF_D int inf(T a) { return isinf(a); } \
  static __RF_D int finite(T a) { return isfinite(a); } \
  static __RF_D int sign(T a) { return signbit(a); }
__RF_CLASSIFY_IN_C(float, __isnanf, __isinff, __finitef, __signbitf)
__RF_CLASSIFY_IN_C(double, __isnan, __isinf, __finite, __signbit)

//@ only norm normf rnorm rnormf fdivide
// These are templates, so that a program may have functions of the same names.
#define __RF_NORM(T, name) \
  template <class... Z> __RF_D T name(int n, const T *p, Z...) { \
    for (int i = 0; i < n; i++) T read = p[i]; \
    return __racefree_guess<T>(); \
  }
__RF_NORM(double, norm) __RF_NORM(double, rnorm) __RF_NORM(float, normf) __RF_NORM(float, rnormf)
template <class... Z> __RF_D double fdivide(double a, double b, Z...) { return a / b; }

//@
// The pack makes a program's own template the more specialised.
#define __RF_ORDER(name, order, real, unsigned_int, long_long, unsigned_long_long) \
  template <class A, class B, class... Z, class = __RF_NUMBERS(A, B)> \
  __RF_HD decltype(A() + B()) name(A a, B b, Z...) { \
    decltype(A() + B()) x = a, y = b; \
    if constexpr (__is_integral(decltype(x))) return x order y ? x : y; \
    else if constexpr (sizeof(x) == 4) return __builtin_##real##f(x, y); \
    else return __builtin_##real(x, y); \
  } \
  template <class T = unsigned> __RF_HD T unsigned_int(unsigned a, unsigned b) { return name((T)a, b); } \
  template <class T = long long> __RF_HD T long_long(long long a, long long b) { return name((T)a, b); } \
  template <class T = unsigned long long> \
  __RF_HD T unsigned_long_long(unsigned long long a, unsigned long long b) { return name((T)a, b); } \
  template <class = void> __RF_HD int name(int a, int b) { return a order b ? a : b; } \
  template <class = void> __RF_HD unsigned name(unsigned a, unsigned b) { return a order b ? a : b; } \
  template <class = void> __RF_HD float name(float a, float b) { return __builtin_##real##f(a, b); }
__RF_ORDER(min, <, fmin, umin, llmin, ullmin)
__RF_ORDER(max, >, fmax, umax, llmax, ullmax)

//@
static __RF_D int abs(int a) { return a < 0 ? -a : a; }
static __RF_D long abs(long a) { return a < 0 ? -a : a; }
static __RF_D long long abs(long long a) { return a < 0 ? -a : a; }
static __RF_D float abs(float a) { return __builtin_fabsf(a); }
static __RF_D double abs(double a) { return __builtin_fabs(a); }
static __RF_D long labs(long a) { return abs(a); }
static __RF_D long long llabs(long long a) { return abs(a); }
namespace std { using ::abs; using ::labs; using ::llabs; }

//@
// Only the low 24 bits of each operand count.
__RF_OVERLOAD int __mul24(int, int) __asm__("__nv_mul24");
__RF_OVERLOAD unsigned __umul24(unsigned, unsigned) __asm__("__nv_umul24");

//@
__RF_D int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__RF_D unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
#ifdef __RF_HIP
typedef unsigned __rf_bit_count;
#else
typedef int __rf_bit_count;
#endif
__RF_D __rf_bit_count __popc(unsigned a) { return __builtin_popcount(a); }
__RF_D __rf_bit_count __popcll(unsigned long long a) { return __builtin_popcountll(a); }
__RF_D int __clz(int a) { return a ? __builtin_clz(a) : 32; }
__RF_D int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
__RF_D int __ffs(int a) { return __builtin_ffs(a); }
__RF_D int __ffsll(long long a) { return __builtin_ffsll(a); }
__RF_D unsigned __brev(unsigned a) { return __builtin_bitreverse32(a); }
__RF_D unsigned long long __brevll(unsigned long long a) { return __builtin_bitreverse64(a); }
__RF_D unsigned __sad(int a, int b, unsigned c) { return (a > b ? (unsigned)a - b : (unsigned)b - a) + c; }
__RF_D unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a > b ? a - b : b - a) + c; }
__RF_D int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__RF_D int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__RF_D unsigned __uhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b) >> 1; }
__RF_D unsigned __urhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b + 1) >> 1; }
__RF_D unsigned __funnelshift_l(unsigned a, unsigned b, unsigned n) {
  return ((unsigned long long)b << 32 | a) << (n & 31) >> 32;
}
__RF_D unsigned __funnelshift_r(unsigned a, unsigned b, unsigned n) {
  return ((unsigned long long)b << 32 | a) >> (n & 31);
}
__RF_INEXACT(unsigned, __funnelshift_lc, unsigned, unsigned, unsigned)
__RF_INEXACT(unsigned, __funnelshift_rc, unsigned, unsigned, unsigned)
__RF_INEXACT(unsigned, __byte_perm, unsigned, unsigned, unsigned)
__RF_INEXACT(unsigned, __fns, unsigned, unsigned, int)
__RF_INEXACT(long long, __mul64hi, long long, long long)
__RF_INEXACT(unsigned long long, __umul64hi, unsigned long long, unsigned long long)
template <class A, class C> __RF_D C __dp4a(A, A, C) { return __racefree_guess<C>(); }
template <class A, class B, class C> __RF_D C __dp2a_lo(A, B, C) { return __racefree_guess<C>(); }
template <class A, class B, class C> __RF_D C __dp2a_hi(A, B, C) { return __racefree_guess<C>(); }

//@
#define __RF_FAST(name) __RF_INEXACT(float, name, float)
__RF_FAST(__expf) __RF_FAST(__exp10f) __RF_FAST(__logf) __RF_FAST(__log2f) __RF_FAST(__log10f) __RF_FAST(__sinf)
__RF_FAST(__cosf) __RF_FAST(__tanf) __RF_FAST(__tanhf) __RF_FAST(__frsqrt_rn)
static __RF_D void __sincosf(float a, float *s, float *c) { *s = __sinf(a); *c = __cosf(a); }
__RF_INEXACT(float, __powf, float, float)
__RF_INEXACT(float, __fdividef, float, float)
__RF_D float fdividef(float a, float b) { return a / b; }
__RF_D float __saturatef(float a) { return __builtin_fminf(__builtin_fmaxf(a, 0), 1); }
template <class... Z> __RF_D float saturate(float a, Z...) { return __saturatef(a); }

//@
#define __RF_BITS(name, To, From) __RF_D To name(From a) { return __builtin_bit_cast(To, a); }
__RF_BITS(__float_as_int, int, float) __RF_BITS(__float_as_uint, unsigned, float)
__RF_BITS(__int_as_float, float, int) __RF_BITS(__uint_as_float, float, unsigned)
__RF_BITS(__double_as_longlong, long long, double) __RF_BITS(__longlong_as_double, double, long long)
__RF_D int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
__RF_D int __double2loint(double a) { return __double_as_longlong(a); }
__RF_D double __hiloint2double(int a, int b) {
  return __longlong_as_double((unsigned long long)a << 32 | (unsigned)b);
}

//@ __fadd_r# __fsub_r# __fmul_r# __fdiv_r# __frcp_r# __fsqrt_r# __fmaf_r# __dadd_r# __dsub_r# __dmul_r# __ddiv_r# __drcp_r# __dsqrt_r# __fma_r#
// Arithmetic in each rounding mode.
#define __RF_DIRECTED(R, name, ...) \
  __RF_INEXACT(R, name##_rz, __VA_ARGS__) __RF_INEXACT(R, name##_ru, __VA_ARGS__) __RF_INEXACT(R, name##_rd, __VA_ARGS__)
#define __RF_MODES(R, name, ...) __RF_INEXACT(R, name##_rn, __VA_ARGS__) __RF_DIRECTED(R, name, __VA_ARGS__)
#define __RF_OPERATOR(T, name, op) __RF_D T name##_rn(T a, T b) { return a op b; } __RF_DIRECTED(T, name, T, T)
__RF_OPERATOR(float, __fadd, +) __RF_OPERATOR(float, __fsub, -) __RF_OPERATOR(float, __fmul, *)
__RF_OPERATOR(float, __fdiv, /) __RF_OPERATOR(double, __dadd, +) __RF_OPERATOR(double, __dsub, -)
__RF_OPERATOR(double, __dmul, *) __RF_OPERATOR(double, __ddiv, /)
__RF_MODES(float, __frcp, float) __RF_MODES(float, __fsqrt, float) __RF_MODES(float, __fmaf, float, float, float)
__RF_MODES(double, __drcp, double) __RF_MODES(double, __dsqrt, double) __RF_MODES(double, __fma, double, double, double)

//@ __fmaf_ieee_r#
__RF_MODES(float, __fmaf_ieee, float, float, float)

//@ __vimax_s32_relu __vimax_s16x2_relu __vimin_s32_relu __vimin_s16x2_relu __vimax3_s32 __vimax3_u32
//+ __vimax3_s32_relu __vimax3_s16x2 __vimax3_u16x2 __vimax3_s16x2_relu __vimin3_s32 __vimin3_u32
//+ __vimin3_s32_relu __vimin3_s16x2 __vimin3_u16x2 __vimin3_s16x2_relu __viaddmax_s32 __viaddmax_u32
//+ __viaddmax_s32_relu __viaddmax_s16x2 __viaddmax_u16x2 __viaddmax_s16x2_relu __viaddmin_s32 __viaddmin_u32
//+ __viaddmin_s32_relu __viaddmin_s16x2 __viaddmin_u16x2 __viaddmin_s16x2_relu
// The instructions for dynamic programming.
#define __RF_DPX_RELU(name, ...) \
  __RF_INEXACT(int, name##_s32_relu, __VA_ARGS__) __RF_INEXACT(unsigned, name##_s16x2_relu, __VA_ARGS__)
#define __RF_DPX(name) \
  __RF_DPX_RELU(name, int, int, int) __RF_INEXACT(int, name##_s32, int, int, int) \
  __RF_INEXACT(unsigned, name##_u32, int, int, int) __RF_INEXACT(unsigned, name##_s16x2, int, int, int) \
  __RF_INEXACT(unsigned, name##_u16x2, int, int, int)
__RF_DPX_RELU(__vimax, int, int) __RF_DPX_RELU(__vimin, int, int)
__RF_DPX(__vimax3) __RF_DPX(__vimin3) __RF_DPX(__viaddmax) __RF_DPX(__viaddmin)

//@
// These also say, for each half or for the whole, whether the first operand was taken.
#define __RF_DPX_TELLING(T, name, order) __RF_D T name(T a, T b, bool *p) { *p = a order b; return a order b ? a : b; }
#define __RF_DPX_HALVES(name) \
  __RF_D unsigned name(unsigned, unsigned, bool *p, bool *q) { \
    *p = __racefree_guess<bool>(), *q = __racefree_guess<bool>(); \
    return __racefree_guess<unsigned>(); \
  }
__RF_DPX_TELLING(int, __vibmax_s32, >=) __RF_DPX_TELLING(unsigned, __vibmax_u32, >=)
__RF_DPX_TELLING(int, __vibmin_s32, <=) __RF_DPX_TELLING(unsigned, __vibmin_u32, <=)
__RF_DPX_HALVES(__vibmax_s16x2) __RF_DPX_HALVES(__vibmax_u16x2) __RF_DPX_HALVES(__vibmin_s16x2)
__RF_DPX_HALVES(__vibmin_u16x2)

//@ __float2int_r# __float2uint_r# __float2ll_r# __float2ull_r# __double2int_r# __double2uint_r# __double2ll_r# __double2ull_r#
//+ __int2float_r# __uint2float_r# __ll2float_r# __ull2float_r# __int2double_r# __uint2double_r# __ll2double_r# __ull2double_r# __double2float_r#
#define __RF_CONVERSIONS(F, name, I) __RF_MODES(I, __##F##2##name, F) __RF_MODES(F, __##name##2##F, I)
__RF_CONVERSIONS(float, int, int) __RF_CONVERSIONS(float, uint, unsigned)
__RF_CONVERSIONS(float, ll, long long) __RF_CONVERSIONS(float, ull, unsigned long long)
__RF_CONVERSIONS(double, int, int) __RF_CONVERSIONS(double, uint, unsigned)
__RF_CONVERSIONS(double, ll, long long) __RF_CONVERSIONS(double, ull, unsigned long long)
__RF_MODES(float, __double2float, double)

//@ __vabs# __vabsss# __vneg# __vnegss# __vabsdiffs# __vabsdiffu# __vadd# __vaddss# __vaddus# __vavgs# __vavgu# __vcmpeq#
//+ __vcmpges# __vcmpgeu# __vcmpgts# __vcmpgtu# __vcmples# __vcmpleu# __vcmplts# __vcmpltu# __vcmpne# __vhaddu# __vmaxs#
//+ __vmaxu# __vmins# __vminu# __vsads# __vsadu# __vseteq# __vsetges# __vsetgeu# __vsetgts# __vsetgtu# __vsetles#
//+ __vsetleu# __vsetlts# __vsetltu# __vsetne# __vsub# __vsubss# __vsubus#
// Operations on the bytes or the halves of a word.
#define __RF_SIMD(name, ...) __RF_INEXACT(unsigned, name##2, __VA_ARGS__) __RF_INEXACT(unsigned, name##4, __VA_ARGS__)
#define __RF_SIMD1(name) __RF_SIMD(name, unsigned)
#define __RF_SIMD2(name) __RF_SIMD(name, unsigned, unsigned)
__RF_SIMD1(__vabs) __RF_SIMD1(__vabsss) __RF_SIMD1(__vneg) __RF_SIMD1(__vnegss)
__RF_SIMD2(__vabsdiffs) __RF_SIMD2(__vabsdiffu) __RF_SIMD2(__vadd) __RF_SIMD2(__vaddss) __RF_SIMD2(__vaddus)
__RF_SIMD2(__vavgs) __RF_SIMD2(__vavgu) __RF_SIMD2(__vcmpeq) __RF_SIMD2(__vcmpges) __RF_SIMD2(__vcmpgeu)
__RF_SIMD2(__vcmpgts) __RF_SIMD2(__vcmpgtu) __RF_SIMD2(__vcmples) __RF_SIMD2(__vcmpleu) __RF_SIMD2(__vcmplts)
__RF_SIMD2(__vcmpltu) __RF_SIMD2(__vcmpne) __RF_SIMD2(__vhaddu) __RF_SIMD2(__vmaxs) __RF_SIMD2(__vmaxu)
__RF_SIMD2(__vmins) __RF_SIMD2(__vminu) __RF_SIMD2(__vsads) __RF_SIMD2(__vsadu) __RF_SIMD2(__vseteq)
__RF_SIMD2(__vsetges) __RF_SIMD2(__vsetgeu) __RF_SIMD2(__vsetgts) __RF_SIMD2(__vsetgtu) __RF_SIMD2(__vsetles)
__RF_SIMD2(__vsetleu) __RF_SIMD2(__vsetlts) __RF_SIMD2(__vsetltu) __RF_SIMD2(__vsetne) __RF_SIMD2(__vsub)
__RF_SIMD2(__vsubss) __RF_SIMD2(__vsubus)

//@ kernels-only
// Geometry on vectors, which GPUVerify predeclares.
#define __RF_DOT(lane) s += a.lane * b.lane
#define __RF_HELPER template <class V, class... Z, class = typename V::__element> __RF_D
__RF_HELPER typename V::__element dot(V a, V b, Z...) { typename V::__element s = 0; __RF_LANES(V, __RF_DOT) return s; }
__RF_HELPER float length(V a, Z...) { return sqrtf(dot(a, a)); }
__RF_HELPER V normalize(V a, Z...) { return a * rsqrtf(dot(a, a)); }
__RF_HELPER V reflect(V a, V b, Z...) { return a - 2.0f * b * dot(b, a); }
__RF_HELPER V cross(V a, V b, Z...) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
__RF_HELPER V lerp(V a, V b, float t, Z...) { return a + t * (b - a); }
template <class... Z> __RF_D float lerp(float a, float b, float t, Z...) { return a + t * (b - a); }
#define __RF_MIN(lane) a.lane = min(a.lane, b.lane)
#define __RF_MAX(lane) a.lane = max(a.lane, b.lane)
#define __RF_FLOOR(lane) a.lane = floorf(a.lane)
#define __RF_ABS(lane) a.lane = a.lane < 0 ? -a.lane : a.lane
__RF_HELPER V min(V a, V b, Z...) { __RF_LANES(V, __RF_MIN) return a; }
__RF_HELPER V max(V a, V b, Z...) { __RF_LANES(V, __RF_MAX) return a; }
__RF_HELPER V fminf(V a, V b, Z...) { return min(a, b); }
__RF_HELPER V fmaxf(V a, V b, Z...) { return max(a, b); }
__RF_HELPER V floorf(V a, Z...) { __RF_LANES(V, __RF_FLOOR) return a; }
__RF_HELPER V floor(V a, Z...) { return floorf(a); }
__RF_HELPER V fabs(V a, Z...) { __RF_LANES(V, __RF_ABS) return a; }
__RF_HELPER V abs(V a, Z...) { return fabs(a); }
__RF_HELPER V clamp(V v, V a, V b, Z...) { return max(a, min(v, b)); }
__RF_HELPER V clamp(V v, typename V::__element a, typename V::__element b, Z...) {
  return clamp(v, __rf_splat<V>(a), __rf_splat<V>(b));
}
template <class T, class A, class B, class... Z, class = __RF_NUMBERS(T, A)>
__RF_D T clamp(T v, A a, B b, Z...) { return max((T)a, min(v, (T)b)); }

//@
#define CUDART_INF_F __builtin_inff()
#define CUDART_INF __builtin_inf()
#define CUDART_NAN_F __builtin_nanf("")
#define CUDART_NAN __builtin_nan("")
#define CUDART_MAX_NORMAL_F __FLT_MAX__
#define CUDART_MIN_DENORM_F __FLT_DENORM_MIN__
#define CUDART_NEG_ZERO_F (-0.0f)
#define CUDART_ZERO 0.0
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE 1.0
#define CUDART_ONE_F 1.0f
#define CUDART_THIRD 0.33333333333333333
#define CUDART_THIRD_F 0.33333333333333333f
#define CUDART_PI 3.1415926535897931
#define CUDART_PI_F 3.1415926535897931f
#define CUDART_PIO2 1.5707963267948966
#define CUDART_PIO2_F 1.5707963267948966f
#define CUDART_PIO4 0.78539816339744828
#define CUDART_PIO4_F 0.78539816339744828f
#define CUDART_2_OVER_PI 0.63661977236758138
#define CUDART_2_OVER_PI_F 0.63661977236758138f
#define CUDART_SQRT_2_OVER_PI 0.79788456080286541
#define CUDART_SQRT_2_OVER_PI_F 0.79788456080286541f
#define CUDART_SQRT_TWO 1.4142135623730951
#define CUDART_SQRT_TWO_F 1.4142135623730951f
#define CUDART_SQRT_HALF 0.70710678118654757
#define CUDART_SQRT_HALF_F 0.70710678118654757f
#define CUDART_L2E 1.4426950408889634
#define CUDART_L2E_F 1.4426950408889634f
#define CUDART_L2T 3.3219280948873622
#define CUDART_L2T_F 3.3219280948873622f
#define CUDART_LG2 0.30102999566398120
#define CUDART_LG2_F 0.30102999566398120f
#define CUDART_LGE 0.43429448190325182
#define CUDART_LGE_F 0.43429448190325182f
#define CUDART_LN2 0.69314718055994529
#define CUDART_LN2_F 0.69314718055994529f
#define CUDART_LNT 2.3025850929940459
#define CUDART_LNT_F 2.3025850929940459f
#define CUDART_3PIO4 2.3561944901923448
#define CUDART_3PIO4_F 2.3561944901923448f
#define CUDART_LNPI 1.1447298858494002
#define CUDART_LNPI_F 1.1447298858494002f
#define CUDART_SQRT_2PI 2.5066282746310007
#define CUDART_SQRT_2OPI 0.79788456080286541
#define CUDART_SQRT_PIO2 1.2533141373155003
#define CUDART_TWOTHIRD 0.66666666666666667
#define CUDART_NEG_ZERO (-0.0)
#define CUDART_MIN_DENORM __DBL_DENORM_MIN__
#define CUDART_NORM_HUGE_F __FLT_MAX__
#define CUDART_TWO_TO_23 0x1p23
#define CUDART_TWO_TO_23_F 0x1p23f
#define CUDART_TWO_TO_24_F 0x1p24f
#define CUDART_TWO_TO_31_F 0x1p31f
#define CUDART_TWO_TO_32_F 0x1p32f
#define CUDART_TWO_TO_52 0x1p52
#define CUDART_TWO_TO_53 0x1p53
#define CUDART_TWO_TO_54 0x1p54
#define CUDART_TWO_TO_126_F 0x1p126f
#define CUDART_TWO_TO_M54 0x1p-54
#define CUDART_TWO_TO_M126_F 0x1p-126f
#define CUDART_TWO_TO_M1022 0x1p-1022
