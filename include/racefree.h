// racefree's annotations. Include this file so that annotated kernels also build with nvcc, clang
// and OpenCL compilers: for them, every annotation disappears. racefree declares them all itself.
#ifndef RACEFREE_H
#define RACEFREE_H
#ifndef __RACEFREE__

// The C library declares a function called `__assert`, which must be read before the macro exists.
#if !defined(__OPENCL_C_VERSION__) && !defined(__OPENCL_VERSION__) && !defined(__CUDACC_RTC__)
#include <assert.h>
#endif

// OpenCL C has no variadic macros, so a clause with a bare comma needs extra parentheses.
#define __requires(e) ((void)0)
#define __ensures(e) ((void)0)
#define __assert(e) ((void)0)
#define __invariant(e) ((void)0)
#define __global_requires(e) ((void)0)
#define __global_ensures(e) ((void)0)
#define __global_assert(e) ((void)0)
#define __global_invariant(e) ((void)0)
#define __candidate_invariant(e) ((void)0)
#define __candidate_global_invariant(e) ((void)0)
#define __function_wide_invariant(e) ((void)0)
#define __function_wide_candidate_invariant(e) ((void)0)
#define __requires_fresh_array(e) ((void)0)
#define __writes_to(e) ((void)0)
// nvcc has an `__assume` of its own, with the same meaning.
#ifndef __NVCC__
#define __assume(e) ((void)0)
#endif
#define __axiom(e) struct __racefree_axiom
#define __array_snapshot(to, from) ((void)0)
#define __read_permission(T, x) ((void)0)
#define __non_temporal_loads_begin() ((void)0)
#define __non_temporal_loads_end() ((void)0)
#define DECLARE_UF_BINARY(f, A, B, R)

// These terms also have a value outside a clause.
#define __implies(a, b) (!(a) | !!(b))
#define __ite(c, a, b) ((c) ? (a) : (b))
#define __is_pow2(x) (((x) & ((x) - 1)) == 0)
#define __mod_pow2(x, y) ((x) & ((y) - 1))
#define __add_noovfl_unsigned_char(a, b) ((unsigned char)((unsigned char)(a) + (unsigned char)(b)))
#define __add_noovfl_unsigned_short(a, b) ((unsigned short)((unsigned short)(a) + (unsigned short)(b)))
#define __add_noovfl_unsigned_int(a, b) ((unsigned int)((unsigned int)(a) + (unsigned int)(b)))
#define __add_noovfl_unsigned_long(a, b) ((unsigned long)((unsigned long)(a) + (unsigned long)(b)))

// A barrier invariant takes up to 41 arguments, so it needs a compiler with variadic macros.
#if defined(__clang__) || !(defined(__OPENCL_C_VERSION__) || defined(__OPENCL_VERSION__))
#define __RACEFREE_ERASE(...) ((void)0)
#define __barrier_invariant_1 __RACEFREE_ERASE
#define __barrier_invariant_2 __RACEFREE_ERASE
#define __barrier_invariant_3 __RACEFREE_ERASE
#define __barrier_invariant_4 __RACEFREE_ERASE
#define __barrier_invariant_5 __RACEFREE_ERASE
#define __barrier_invariant_6 __RACEFREE_ERASE
#define __barrier_invariant_7 __RACEFREE_ERASE
#define __barrier_invariant_8 __RACEFREE_ERASE
#define __barrier_invariant_9 __RACEFREE_ERASE
#define __barrier_invariant_10 __RACEFREE_ERASE
#define __barrier_invariant_11 __RACEFREE_ERASE
#define __barrier_invariant_12 __RACEFREE_ERASE
#define __barrier_invariant_13 __RACEFREE_ERASE
#define __barrier_invariant_14 __RACEFREE_ERASE
#define __barrier_invariant_15 __RACEFREE_ERASE
#define __barrier_invariant_16 __RACEFREE_ERASE
#define __barrier_invariant_17 __RACEFREE_ERASE
#define __barrier_invariant_18 __RACEFREE_ERASE
#define __barrier_invariant_19 __RACEFREE_ERASE
#define __barrier_invariant_20 __RACEFREE_ERASE
#define __barrier_invariant_binary_1 __RACEFREE_ERASE
#define __barrier_invariant_binary_2 __RACEFREE_ERASE
#define __barrier_invariant_binary_3 __RACEFREE_ERASE
#define __barrier_invariant_binary_4 __RACEFREE_ERASE
#define __barrier_invariant_binary_5 __RACEFREE_ERASE
#define __barrier_invariant_binary_6 __RACEFREE_ERASE
#define __barrier_invariant_binary_7 __RACEFREE_ERASE
#define __barrier_invariant_binary_8 __RACEFREE_ERASE
#define __barrier_invariant_binary_9 __RACEFREE_ERASE
#define __barrier_invariant_binary_10 __RACEFREE_ERASE
#define __barrier_invariant_binary_11 __RACEFREE_ERASE
#define __barrier_invariant_binary_12 __RACEFREE_ERASE
#define __barrier_invariant_binary_13 __RACEFREE_ERASE
#define __barrier_invariant_binary_14 __RACEFREE_ERASE
#define __barrier_invariant_binary_15 __RACEFREE_ERASE
#define __barrier_invariant_binary_16 __RACEFREE_ERASE
#define __barrier_invariant_binary_17 __RACEFREE_ERASE
#define __barrier_invariant_binary_18 __RACEFREE_ERASE
#define __barrier_invariant_binary_19 __RACEFREE_ERASE
#define __barrier_invariant_binary_20 __RACEFREE_ERASE
#endif

#endif
#endif
