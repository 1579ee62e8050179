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
#define __add_noovfl_unsigned_int(a, b) ((unsigned)(a) + (unsigned)(b))

#endif
#endif
