// The types of a tensor's elements.

namespace c10 {
#define __RF_MIXED(H, op, R, N) \
  __RF_HD R operator op(H __a, N __b) { return (R)__a op (R)__b; } \
  __RF_HD R operator op(N __a, H __b) { return (R)__a op (R)__b; }
#define __RF_OPERATOR(H, op, assign) \
  __RF_HD H operator op(const H &__a, const H &__b) { return (float)__a op (float)__b; } \
  __RF_HD H &operator assign(H &__a, const H &__b) { return __a = __a op __b; } \
  __RF_HD float &operator assign(float &__a, const H &__b) { return __a assign (float)__b; } \
  __RF_MIXED(H, op, float, float) __RF_MIXED(H, op, double, double) __RF_MIXED(H, op, H, int) __RF_MIXED(H, op, H, int64_t)
// Their values are inexact functions of their bits, as those of CUDA's narrow types are.
#define __RF_ELEMENT(H, Bits, ...) \
  extern "C" __host__ __device__ Bits __racefree_inexact_to_##H(float); \
  extern "C" __host__ __device__ float __racefree_inexact_from_##H(Bits); \
  struct H { \
    Bits x; \
    struct from_bits_t {}; \
    static __RF_HD constexpr from_bits_t from_bits() { return {}; } \
    H() = default; \
    __RF_HD constexpr H(Bits __bits, from_bits_t) : x(__bits) {} \
    __RF_HD H(float __v) : x(__racefree_inexact_to_##H(__v)) {} \
    __RF_HD operator float() const { return __racefree_inexact_from_##H(x); } \
    __VA_ARGS__ \
  }; \
  __RF_HD H operator-(const H &__a) { return -(float)__a; } \
  __RF_OPERATOR(H, +, +=) __RF_OPERATOR(H, -, -=) __RF_OPERATOR(H, *, *=) __RF_OPERATOR(H, /, /=)
#define __RF_LIKE(H, Cuda) \
  __RF_HD H(const Cuda &__v) : x(static_cast<Cuda##_raw>(__v).x) {} \
  __RF_HD operator Cuda() const { Cuda##_raw __raw; __raw.x = x; return Cuda(__raw); }
__RF_ELEMENT(Half, unsigned short, __RF_LIKE(Half, __half))
__RF_ELEMENT(BFloat16, unsigned short, __RF_LIKE(BFloat16, __nv_bfloat16))
__RF_ELEMENT(Float8_e5m2, uint8_t, ) __RF_ELEMENT(Float8_e4m3fn, uint8_t, )
__RF_ELEMENT(Float8_e5m2fnuz, uint8_t, ) __RF_ELEMENT(Float8_e4m3fnuz, uint8_t, )

template <class T> struct alignas(2 * sizeof(T)) complex {
  using value_type = T;
  T real_ = T(0), imag_ = T(0);
  constexpr complex() = default;
  __RF_HD constexpr complex(const T &__re, const T &__im = T()) : real_(__re), imag_(__im) {}
  template <class C, class = typename C::value_type, class = decltype(std::declval<C>().imag())>
  __RF_HD constexpr complex(const C &__z) : real_(__z.real()), imag_(__z.imag()) {}
  __RF_HD constexpr T real() const { return real_; }
  __RF_HD constexpr T imag() const { return imag_; }
  __RF_HD void real(T __v) { real_ = __v; }
  __RF_HD void imag(T __v) { imag_ = __v; }
  __RF_HD explicit operator bool() const { return real_ || imag_; }
  friend __RF_HD complex operator-(const complex &__a) { return {-__a.real_, -__a.imag_}; }
  friend __RF_HD complex operator+(const complex &__a, const complex &__b) { return {__a.real_ + __b.real_, __a.imag_ + __b.imag_}; }
  friend __RF_HD complex operator-(const complex &__a, const complex &__b) { return {__a.real_ - __b.real_, __a.imag_ - __b.imag_}; }
  friend __RF_HD complex operator*(complex, complex) { return {__racefree_guess<T>(), __racefree_guess<T>()}; }
  friend __RF_HD complex operator/(complex, complex) { return {__racefree_guess<T>(), __racefree_guess<T>()}; }
  friend __RF_HD bool operator==(const complex &__a, const complex &__b) { return __a.real_ == __b.real_ & __a.imag_ == __b.imag_; }
  friend __RF_HD bool operator!=(const complex &__a, const complex &__b) { return !(__a == __b); }
  __RF_HD complex &operator+=(const complex &__b) { return *this = *this + __b; }
  __RF_HD complex &operator-=(const complex &__b) { return *this = *this - __b; }
  __RF_HD complex &operator*=(const complex &__b) { return *this = *this * __b; }
  __RF_HD complex &operator/=(const complex &__b) { return *this = *this / __b; }
};
template <class T> struct is_complex : std::false_type {};
template <class T> struct is_complex<complex<T>> : std::true_type {};
template <class T> struct scalar_value_type { using type = T; };
template <class T> struct scalar_value_type<complex<T>> { using type = T; };
template <class To, class From> __RF_HD To convert(From __v) { return static_cast<To>(__v); }

#define __RF_TYPES(F) \
  F(uint8_t, Byte, 0) F(int8_t, Char, 1) F(int16_t, Short, 2) F(int, Int, 3) F(int64_t, Long, 4) F(c10::Half, Half, 5) \
  F(float, Float, 6) F(double, Double, 7) F(c10::complex<c10::Half>, ComplexHalf, 8) F(c10::complex<float>, ComplexFloat, 9) \
  F(c10::complex<double>, ComplexDouble, 10) F(bool, Bool, 11) F(c10::BFloat16, BFloat16, 15) \
  F(c10::Float8_e5m2, Float8_e5m2, 23) F(c10::Float8_e4m3fn, Float8_e4m3fn, 24) F(c10::Float8_e5m2fnuz, Float8_e5m2fnuz, 25) \
  F(c10::Float8_e4m3fnuz, Float8_e4m3fnuz, 26) F(uint16_t, UInt16, 27) F(uint32_t, UInt32, 28) F(uint64_t, UInt64, 29)
#define __RF_NUMBER(T, name, number) name = number,
enum class ScalarType : int8_t { __RF_TYPES(__RF_NUMBER) QInt8 = 12, QUInt8, QInt32, QUInt4x2 = 16, QUInt2x4, Undefined = 37, NumOptions };
template <class T> struct CppTypeToScalarType;
namespace impl { template <ScalarType> struct ScalarTypeToCPPType; }
#define __RF_NAMES(T, name, number) \
  constexpr ScalarType k##name = ScalarType::name; \
  template <> struct CppTypeToScalarType<T> : std::integral_constant<ScalarType, k##name> {}; \
  template <> struct impl::ScalarTypeToCPPType<k##name> { using type = T; static T t; };
__RF_TYPES(__RF_NAMES)
namespace impl { template <ScalarType __t> using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<__t>::type; }

inline size_t elementSize(ScalarType __t) {
  if (__t == kInt || __t == kFloat || __t == kUInt32 || __t == kComplexHalf || __t == ScalarType::QInt32) return 4;
  if (__t == kShort || __t == kHalf || __t == kBFloat16 || __t == kUInt16 || (int)__t == 22) return 2;
  if (__t == kLong || __t == kDouble || __t == kUInt64 || __t == kComplexFloat) return 8;
  return __t == kComplexDouble ? 16 : 1;
}
inline bool isFloat8Type(ScalarType __t) { return __t >= kFloat8_e5m2 && __t <= kFloat8_e4m3fnuz; }
inline bool isReducedFloatingType(ScalarType __t) { return __t == kHalf || __t == kBFloat16 || isFloat8Type(__t); }
inline bool isFloatingType(ScalarType __t) { return __t == kFloat || __t == kDouble || isReducedFloatingType(__t); }
inline bool isComplexType(ScalarType __t) { return __t >= kComplexHalf && __t <= kComplexDouble; }
inline bool isIntegralType(ScalarType __t, bool __with_bool = false) {
  return (__t >= kByte && __t <= kLong) || (__t >= kUInt16 && __t <= kUInt64) || (__with_bool && __t == kBool);
}
inline ScalarType promoteTypes(ScalarType, ScalarType) { return __racefree_guess<ScalarType>(); }
inline const char *toString(__rf_torch::Any) { return __racefree_guess<const char *>(); }

// Its value is not followed.
struct Scalar {
  Scalar() {}
  template <class T, class = std::enable_if_t<std::is_constructible<complex<double>, T>::value || std::is_convertible<T, float>::value>>
  Scalar(T) {}
  template <class T> T to() const { __racefree_tensor_check(); return __racefree_guess<T>(); }
#define __RF_TO(T, name, number) template <class __T = T> __T to##name() const { return to<__T>(); }
  __RF_TYPES(__RF_TO)
  bool isFloatingPoint() const { return __racefree_guess<bool>(); }
  bool isIntegral(bool = false) const { return __racefree_guess<bool>(); }
};
}

namespace caffe2 {
struct TypeMeta {
  c10::ScalarType __type;
  template <class T> static TypeMeta Make() { return {c10::CppTypeToScalarType<T>::value}; }
  static TypeMeta fromScalarType(c10::ScalarType __t) { return {__t}; }
  template <class T> bool Match() const { return *this == Make<T>(); }
  c10::ScalarType toScalarType() const { return __type; }
  size_t itemsize() const { return c10::elementSize(__type); }
  const char *name() const { return c10::toString(__type); }
  friend bool operator==(TypeMeta __a, TypeMeta __b) { return __a.__type == __b.__type; }
  friend bool operator!=(TypeMeta __a, TypeMeta __b) { return __a.__type != __b.__type; }
  friend bool operator==(TypeMeta __a, c10::ScalarType __b) { return __a.__type == __b; }
  friend bool operator!=(TypeMeta __a, c10::ScalarType __b) { return __a.__type != __b; }
  friend bool operator==(c10::ScalarType __a, TypeMeta __b) { return __a == __b.__type; }
  friend bool operator!=(c10::ScalarType __a, TypeMeta __b) { return __a != __b.__type; }
};
}
namespace c10 {
inline ScalarType typeMetaToScalarType(caffe2::TypeMeta __t) { return __t.__type; }
inline caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType __t) { return {__t}; }
}

namespace at {
template <class T> struct OpMathType { using type = T; };
template <class T, bool __on_device> struct AccumulateType { using type = std::conditional_t<__is_integral(T), int64_t, T>; };
template <bool __d> struct AccumulateType<bool, __d> { using type = bool; };
template <> struct AccumulateType<float, false> { using type = double; };
template <> struct AccumulateType<c10::complex<float>, false> { using type = c10::complex<double>; };
template <bool __d> struct AccumulateType<__half, __d> { using type = float; };
#define __RF_WIDENS(T, Wide) \
  template <> struct OpMathType<T> { using type = Wide; }; \
  template <bool __d> struct AccumulateType<T, __d> { using type = Wide; };
__RF_WIDENS(Half, float) __RF_WIDENS(BFloat16, float) __RF_WIDENS(Float8_e5m2, float) __RF_WIDENS(Float8_e4m3fn, float)
__RF_WIDENS(Float8_e5m2fnuz, float) __RF_WIDENS(Float8_e4m3fnuz, float) __RF_WIDENS(c10::complex<Half>, c10::complex<float>)
template <class T> using opmath_type = typename OpMathType<T>::type;
template <class T, bool __on_device> using acc_type = typename AccumulateType<T, __on_device>::type;
inline ScalarType toOpMathType(ScalarType) { return __racefree_guess<ScalarType>(); }
inline ScalarType toAccumulateType(ScalarType, __rf_torch::Any) { return __racefree_guess<ScalarType>(); }

template <class T> struct numeric_limits {
  using __std = std::numeric_limits<T>;
  static __RF_HD T lowest() { return __std::lowest(); }
  static __RF_HD T max() { return __std::max(); }
  static __RF_HD T lower_bound() { if constexpr (__is_integral(T)) return lowest(); else return -__std::infinity(); }
  static __RF_HD T upper_bound() { if constexpr (__is_integral(T)) return max(); else return __std::infinity(); }
};
template <class T> __RF_HD bool _isnan(T __v) { return __v != __v; }
template <class T> __RF_HD T ceil_div(T __a, T __b) { return (__a + __b - 1) / __b; }
template <class T> __RF_HD T round_up(T __a, T __b) { return ceil_div(__a, __b) * __b; }
}
namespace torch {
using Dtype = at::ScalarType;
constexpr Dtype kUInt8 = at::kByte, kInt8 = at::kChar, kInt16 = at::kShort, kInt32 = at::kInt, kInt64 = at::kLong,
                kFloat16 = at::kHalf, kFloat32 = at::kFloat, kFloat64 = at::kDouble;
constexpr Dtype kU8 = kUInt8, kI8 = kInt8, kI16 = kInt16, kI32 = kInt32, kI64 = kInt64, kF16 = kFloat16, kF32 = kFloat32,
                kF64 = kFloat64;
}

namespace std {
#define __RF_LIMIT(H, name, bits) static __RF_HD constexpr c10::H name() { return {bits, c10::H::from_bits()}; }
#define __RF_LIMITS(H, significant, least, most, negative, unit, endless, not_a_number) \
  template <> struct numeric_limits<c10::H> { \
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false; \
    static constexpr bool has_infinity = endless != 0, has_quiet_NaN = true; \
    static constexpr int digits = significant, radix = 2; \
    __RF_LIMIT(H, min, least) __RF_LIMIT(H, max, most) __RF_LIMIT(H, lowest, negative) __RF_LIMIT(H, epsilon, unit) \
    __RF_LIMIT(H, infinity, endless) __RF_LIMIT(H, quiet_NaN, not_a_number) __RF_LIMIT(H, denorm_min, 1) \
  };
__RF_LIMITS(Half, 11, 0x0400, 0x7bff, 0xfbff, 0x1400, 0x7c00, 0x7e00)
__RF_LIMITS(BFloat16, 8, 0x0080, 0x7f7f, 0xff7f, 0x3c00, 0x7f80, 0x7fc0)
__RF_LIMITS(Float8_e5m2, 3, 0x04, 0x7b, 0xfb, 0x34, 0x7c, 0x7f)
__RF_LIMITS(Float8_e4m3fn, 4, 0x08, 0x7e, 0xfe, 0x20, 0, 0x7f)
__RF_LIMITS(Float8_e5m2fnuz, 3, 0x04, 0x7f, 0xff, 0x34, 0, 0x80)
__RF_LIMITS(Float8_e4m3fnuz, 4, 0x08, 0x7f, 0xff, 0x28, 0, 0x80)
template <class T> __RF_HD T real(const c10::complex<T> &__z) { return __z.real_; }
template <class T> __RF_HD T imag(const c10::complex<T> &__z) { return __z.imag_; }
template <class T> __RF_HD c10::complex<T> conj(const c10::complex<T> &__z) { return {__z.real_, -__z.imag_}; }
#define __RF_OF_COMPLEX(name) template <class T> __RF_HD T name(c10::complex<T>) { return __racefree_guess<T>(); }
__RF_OF_COMPLEX(abs) __RF_OF_COMPLEX(arg) __RF_OF_COMPLEX(norm)
}
namespace c10_complex_math {
#define __RF_COMPLEX(name) \
  template <class T, class... A> __RF_HD c10::complex<T> name(c10::complex<T>, A...) { return {__racefree_guess<T>(), __racefree_guess<T>()}; }
__RF_COMPLEX(exp) __RF_COMPLEX(log) __RF_COMPLEX(sqrt) __RF_COMPLEX(pow) __RF_COMPLEX(sin) __RF_COMPLEX(cos) __RF_COMPLEX(tanh)
}
#define __RF_COMPLEX_MATH \
  using c10_complex_math::exp, c10_complex_math::log, c10_complex_math::sqrt, c10_complex_math::pow, c10_complex_math::sin, \
      c10_complex_math::cos, c10_complex_math::tanh;
__RF_COMPLEX_MATH
namespace std { __RF_COMPLEX_MATH }
