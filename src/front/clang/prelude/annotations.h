// GPUVerify's annotations, for both languages.

//@ always
#define __RACEFREE__ 1

//@ by-name
#ifdef __CUDA__
#define __RF_SPECIFICATION inline __attribute__((device, nodebug))
#define __RF_POINTER(p) (p)
#define __RF_GROUP_ID(axis) __racefree_group_id(axis)
#else
#define __RF_SPECIFICATION static inline __attribute__((nodebug))
#define __RF_POINTER(p) 0, (p)
#define __RF_GROUP_ID(axis) (int)get_group_id(axis)
#endif

#define __requires(...) (__racefree_spec_begin(), __racefree_requires((__VA_ARGS__)))
#define __assume(...) (__racefree_spec_begin(), __racefree_assume((__VA_ARGS__)))
#define __assert(...) (__racefree_assert_begin(), __racefree_assert((__VA_ARGS__)))
#define __global_assert __assert
#ifdef __RF_ONLY_REQUIRES
#define __invariant(...) ((void)0)
#define __ensures(...) ((void)0)
#define __function_wide_invariant(...) ((void)0)
#define __global_requires(...) ((void)0)
#define __RF_HINT(...) ((void)0)
#else
#define __invariant(...) (__racefree_spec_begin(), __racefree_invariant((__VA_ARGS__)))
#define __ensures(...) (__racefree_ensures_begin(), __racefree_ensures((__VA_ARGS__)))
#define __function_wide_invariant(...) (__racefree_wide_begin(), __racefree_wide_invariant((__VA_ARGS__)))
#define __global_requires __requires
#define __RF_HINT(...) ((void)sizeof(((void)(__VA_ARGS__), 0)), __racefree_skipped())
#endif
#define __global_invariant __invariant
#define __global_ensures __ensures
#define __candidate_invariant __RF_HINT
#define __candidate_global_invariant __RF_HINT
#define __function_wide_candidate_invariant __RF_HINT

#define __RF_JOIN_NOW(a, b) a##b
#define __RF_JOIN(a, b) __RF_JOIN_NOW(a, b)
#ifdef __CUDA__
// With C linkage, it has the same name in any namespace.
#define __axiom(...) \
  extern "C" __device__ __attribute__((used)) bool __RF_JOIN(__racefree_axiom_, __COUNTER__)(void) { return (__VA_ARGS__); }
#else
#define __axiom(...) bool __RF_JOIN(__racefree_axiom_, __COUNTER__)(void) { return (__VA_ARGS__); }
#endif
#define __requires_fresh_array(p) __racefree_fresh_array(__RF_POINTER(&(p)))
#define __array_snapshot(to, from) ((void)(to), (void)(from), __racefree_unsupported("__array_snapshot"))
#define __writes_to(p) ((void)(p), __racefree_unsupported("a function that is only a contract"))
#define __read_permission(T, x) { T __rf_read = (x); }
#define __non_temporal_loads_begin() __racefree_spec_begin()
#define __non_temporal_loads_end() __racefree_spec_end()

#define __implies(a, b) ((bool)(!(a) | !!(b)))
#define __ite(c, a, b) ((c) ? (a) : (b))
#define __is_pow2(x) (((x) & ((x) - 1)) == 0)
#define __is_fast_divisor(d, m, s) \
  (((unsigned)(s) < 32) & ((unsigned)(d) <= 1ul << ((s) & 31)) & (1ul << ((s) & 31) < 2ul * (unsigned)(d)) & \
   ((unsigned)(m) == (((1ul << ((s) & 31)) - (unsigned)(d)) << 32) / (unsigned)(d) + 1))
#define __mod_pow2(x, y) ((x) & ((y) - 1))
#define __ptr_offset_bytes(p) __racefree_pointer_offset(__RF_POINTER(p))
#define __enabled() ((bool)1)
#define __dominator_enabled() ((bool)1)
#define DECLARE_UF_BINARY(f, A, B, R) \
  __RACEFREE_API R __uninterpreted_function_##f(A, B); \
  __RF_SPECIFICATION R f(A __a, B __b) { return __uninterpreted_function_##f(__a, __b); }

__RACEFREE_API int __racefree_other_int(int);
__RACEFREE_API bool __racefree_other_bool(bool);
__RACEFREE_API int __racefree_old_int(int);
__RACEFREE_API bool __racefree_old_bool(bool);
__RACEFREE_API int __racefree_result_int(void);
__RACEFREE_API bool __racefree_result_bool(void);
__RACEFREE_API void *__racefree_result_pointer(void);
#define __other_int(e) __racefree_other_int(e)
#define __other_bool(e) __racefree_other_bool(e)
#define __old_int(e) __racefree_old_int(e)
#define __old_bool(e) __racefree_old_bool(e)
#define __return_val_int() __racefree_result_int()
#define __return_val_bool() __racefree_result_bool()
#define __return_val_ptr() __racefree_result_pointer()
#define __return_val_funptr(T) ((T)__racefree_result_pointer())
#define __uniform_int(e) ((int)(e) == __other_int(e))
#define __uniform_bool(e) ((bool)(e) == __other_bool(e))
#define __distinct_int(e) ((int)(e) != __other_int(e))
#define __distinct_bool(e) ((bool)(e) != __other_bool(e))
#define __all(e) ((bool)((bool)(e) & __other_bool(e)))
#define __exclusive(e) (!__all(e))
#define __same_group \
  ((bool)(__uniform_int(__RF_GROUP_ID(0)) & __uniform_int(__RF_GROUP_ID(1)) & __uniform_int(__RF_GROUP_ID(2))))

//@ only __read __write __no_read __no_write __read_offset_bytes __write_offset_bytes __read_implies __write_implies
//+ __atomic_has_taken_value
// The C++ library has functions of these names, so no other word asks for them.
#define __RF_LOG(p) ((void)sizeof(((void)(p), 0)), __racefree_log())
#define __read(p) (__RF_LOG(p) != 0)
#define __write(p) (__RF_LOG(p) != 0)
#define __no_read(p) (!__read(p))
#define __no_write(p) (!__write(p))
#define __read_offset_bytes(p) ((size_t)__RF_LOG(p))
#define __write_offset_bytes(p) ((size_t)__RF_LOG(p))
#define __read_implies(p, ...) (__RF_LOG(((void)(p), (__VA_ARGS__))) != 0)
#define __write_implies __read_implies
#define __atomic_has_taken_value(p, i, v) (__RF_LOG((p) + (i) + (v)) != 0)

//@ by-name
__RACEFREE_API int4 __racefree_result_int4(void);
#define __return_val_int4() (__RF_JOIN(__racefree_result_, int4)())

//@ by-name
// Whether the sum of up to 16 numbers fits in the unsigned type that is as wide as the first.
#define __RF_UNSIGNED(a) \
  __typeof__(__builtin_choose_expr(sizeof(a) == 1, (unsigned char)0, __builtin_choose_expr( \
      sizeof(a) == 2, (unsigned short)0, __builtin_choose_expr(sizeof(a) == 4, 0u, (__UINT64_TYPE__)0))))
#define __RF_FITS(T, a, b) ((T)((T)(a) + (T)(b)) >= (T)(a))
#define __RF_FITS4(T, a, b, c, d) (__RF_FITS(T, a, b) & __RF_FITS(T, c, d) & __RF_FITS(T, (T)(a) + (T)(b), (T)(c) + (T)(d)))
#define __RF_SUM4(T, a, b, c, d) ((T)(a) + (T)(b) + (T)(c) + (T)(d))
#define __RF_FITS16(T, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, extra, ...) \
  ((void)sizeof(char[(extra) == 0 ? 1 : -1]), \
   (bool)(__RF_FITS4(T, a, b, c, d) & __RF_FITS4(T, e, f, g, h) & \
          __RF_FITS4(T, i, j, k, l) & __RF_FITS4(T, m, n, o, p) & \
          __RF_FITS4(T, __RF_SUM4(T, a, b, c, d), __RF_SUM4(T, e, f, g, h), __RF_SUM4(T, i, j, k, l), \
                     __RF_SUM4(T, m, n, o, p))))
#define __add_noovfl(a, ...) __RF_FITS16(__RF_UNSIGNED(a), a, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define __RF_SUM(T, name) \
  __RF_SPECIFICATION T name(T __a, T __b) { \
    __assume(__RF_FITS(T, __a, __b)); \
    return __a + __b; \
  }
__RF_SUM(unsigned char, __add_noovfl_unsigned_char) __RF_SUM(unsigned short, __add_noovfl_unsigned_short)
__RF_SUM(unsigned, __add_noovfl_unsigned_int) __RF_SUM(unsigned long, __add_noovfl_unsigned_long)

//@ by-name
#define __barrier_invariant_1 __RF_HINT
#define __barrier_invariant_2 __RF_HINT
#define __barrier_invariant_3 __RF_HINT
#define __barrier_invariant_4 __RF_HINT
#define __barrier_invariant_5 __RF_HINT
#define __barrier_invariant_6 __RF_HINT
#define __barrier_invariant_7 __RF_HINT
#define __barrier_invariant_8 __RF_HINT
#define __barrier_invariant_9 __RF_HINT
#define __barrier_invariant_10 __RF_HINT
#define __barrier_invariant_11 __RF_HINT
#define __barrier_invariant_12 __RF_HINT
#define __barrier_invariant_13 __RF_HINT
#define __barrier_invariant_14 __RF_HINT
#define __barrier_invariant_15 __RF_HINT
#define __barrier_invariant_16 __RF_HINT
#define __barrier_invariant_17 __RF_HINT
#define __barrier_invariant_18 __RF_HINT
#define __barrier_invariant_19 __RF_HINT
#define __barrier_invariant_20 __RF_HINT
#define __barrier_invariant_binary_1 __RF_HINT
#define __barrier_invariant_binary_2 __RF_HINT
#define __barrier_invariant_binary_3 __RF_HINT
#define __barrier_invariant_binary_4 __RF_HINT
#define __barrier_invariant_binary_5 __RF_HINT
#define __barrier_invariant_binary_6 __RF_HINT
#define __barrier_invariant_binary_7 __RF_HINT
#define __barrier_invariant_binary_8 __RF_HINT
#define __barrier_invariant_binary_9 __RF_HINT
#define __barrier_invariant_binary_10 __RF_HINT
#define __barrier_invariant_binary_11 __RF_HINT
#define __barrier_invariant_binary_12 __RF_HINT
#define __barrier_invariant_binary_13 __RF_HINT
#define __barrier_invariant_binary_14 __RF_HINT
#define __barrier_invariant_binary_15 __RF_HINT
#define __barrier_invariant_binary_16 __RF_HINT
#define __barrier_invariant_binary_17 __RF_HINT
#define __barrier_invariant_binary_18 __RF_HINT
#define __barrier_invariant_binary_19 __RF_HINT
#define __barrier_invariant_binary_20 __RF_HINT

//@ only __injective __sorted __bounded __injective_or_negative
// `__kind` counts in the order of those names. `%` refuses a table of anything but integers.
__RACEFREE_API bool __racefree_table(int __kind, int __size, bool __has_sign, bool __has_length, __INT64_TYPE__ __low,
                                     __INT64_TYPE__ __high, __INT64_TYPE__ __length, __RACEFREE_POINTER);
#define __RF_TABLE(__kind, __low, __high, __t, __length, __has_length, ...) \
  __racefree_table(__kind, sizeof(*(__t)) + 0 * sizeof(*(__t) % 2), (__typeof__((void)0, *(__t)))-1 < 0, \
                   __has_length, __low, __high, __length, __RF_POINTER(__t))
#define __injective(...) __RF_TABLE(0, 0, 0, __VA_ARGS__, 1, 0, 0)
#define __injective_or_negative(...) __RF_TABLE(3, 0, 0, __VA_ARGS__, 1, 0, 0)
#define __sorted(...) __RF_TABLE(1, 0, 0, __VA_ARGS__, 1, 0, 0)
#define __RF_BOUNDED(__t, __low, __high, ...) __RF_TABLE(2, __low, __high, __t, __VA_ARGS__)
#define __bounded(...) __RF_BOUNDED(__VA_ARGS__, 1, 0, 0)
