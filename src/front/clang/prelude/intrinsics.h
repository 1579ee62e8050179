// The functions whose meaning racefree knows. The preludes are written over them; none has a body.
// `llvm/intrinsics/own.rs` gives each name its meaning.
//
// A function is recognised by its unqualified name, so C linkage, overloads, templates and
// `__asm__("name")` labels all work. An argument marked "constant" must be one after inlining.
//
// Also understood, with no help from a prelude: `llvm.*` intrinsics (so `__builtin_fabsf`,
// `__builtin_popcount`, `__builtin_memcpy`, `__builtin_trap`), clang's `__nvvm_*` built-ins,
// `__atomic_*`, common inline PTX, `printf`, `__assertfail` and `__assert_fail`, `__nv_*` and the C
// library's mathematics when declared with no body, `__uninterpreted_function_*`, and every
// built-in function of OpenCL C. Any other call with no body is unsupported, unless it is declared
// `__attribute__((const))` or can reach no memory of the kernel's: then its result is a guess.
#ifndef __RACEFREE_INTRINSICS_H
#define __RACEFREE_INTRINSICS_H

#ifdef __CUDA__
#define __RACEFREE_API extern "C" __attribute__((device, nothrow))
#define __RACEFREE_POINTER const volatile void *
#else
#define __RACEFREE_API
// OpenCL C 1.2 has no generic address space, but a variadic call takes any pointer. The first
// argument is ignored.
#define __RACEFREE_POINTER int, ...
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
#endif

// ---- The launch. `dimension` is 0, 1 or 2; past that an id is 0 and a size is 1.

__RACEFREE_API unsigned __racefree_local_id(unsigned dimension);
__RACEFREE_API unsigned __racefree_group_id(unsigned dimension);
__RACEFREE_API unsigned __racefree_group_size(unsigned dimension);
__RACEFREE_API unsigned __racefree_num_groups(unsigned dimension);
// x + X * (y + Y * z).
__RACEFREE_API unsigned __racefree_flat_local_id(void);
// The same, and X * Y * Z, for finding a thread's warp. They do not count as reading y and z.
__RACEFREE_API unsigned __racefree_position_in_group(void);
__RACEFREE_API unsigned __racefree_threads_in_group(void);
__RACEFREE_API unsigned __racefree_warp_size(void);

// ---- Synchronisation. A scope is constant: one of these three, or the width of a warp or tile.

#define __RACEFREE_GROUP 0
#define __RACEFREE_GRID (-1)
#define __RACEFREE_CLUSTER (-2) // only for atomics and fences

// A barrier, which orders group-shared memory, global memory, both or neither.
__RACEFREE_API void __racefree_barrier(int scope, bool orders_shared, bool orders_global);
// A group barrier that orders everything, and returns the number of threads for which `vote` holds.
__RACEFREE_API unsigned __racefree_barrier_count(bool vote);
// Orders everything among the lanes of a warp that have a bit in `mask`.
__RACEFREE_API void __racefree_warp_barrier(unsigned mask);
// A memory fence. An order is one of `__ATOMIC_RELAXED` to `__ATOMIC_SEQ_CST`. No proof rests on one
// that is not constant.
__RACEFREE_API void __racefree_fence(int scope, int order);

// ---- Annotations.

// Starts a specification, in which loads are not accesses. The next clause below, or
// `__racefree_spec_end`, ends it:
//     #define __requires(e) (__racefree_spec_begin(), __racefree_requires(e))
__RACEFREE_API void __racefree_spec_begin(void);
__RACEFREE_API void __racefree_spec_end(void);
// A precondition of the kernel. In any other function it is proved.
__RACEFREE_API void __racefree_requires(bool);
__RACEFREE_API void __racefree_assume(bool);
__RACEFREE_API void __racefree_assert(bool);
__RACEFREE_API void __racefree_invariant(bool);
// Proved when the function returns. `__racefree_ensures_begin` takes the place of
// `__racefree_spec_begin`.
__RACEFREE_API void __racefree_ensures_begin(void);
__RACEFREE_API void __racefree_ensures(bool);
// Proved at the head of each loop of the function. `__racefree_wide_begin` comes first.
__RACEFREE_API void __racefree_wide_begin(void);
// Starts an `__assert`, whose loads are accesses.
__RACEFREE_API void __racefree_assert_begin(void);
__RACEFREE_API void __racefree_wide_invariant(bool);
// Stands for anything in GPUVerify's access logs: the clause that it is part of is skipped, with a
// note.
__RACEFREE_API int __racefree_log(void);
// A hint that is skipped with a note, such as a candidate invariant. Put its arguments in `sizeof`.
__RACEFREE_API void __racefree_skipped(void);
// The pointer stored at this address starts a buffer of its own.
__RACEFREE_API void __racefree_fresh_array(__RACEFREE_POINTER);
// How many bytes a pointer is past the start of its buffer.
__RACEFREE_API __SIZE_TYPE__ __racefree_pointer_offset(__RACEFREE_POINTER);
// Makes the kernel `unknown` if a thread may get here. `what` is a string literal that ends
// "racefree cannot model".
#ifdef __CUDA__
__RACEFREE_API void __racefree_unsupported(const char *what);
#else
void __racefree_unsupported(__constant char *what);
#endif

// ---- Families. Declare any function whose name starts like one of these, with any types.
//
// T __racefree_other...(T)       the value in the other thread of a pair
// T __racefree_old...(T)         in a postcondition, the value on entry
// T __racefree_result...(void)   in a postcondition, the function's result
// R __racefree_inexact...(A...)  a pure function of its name and its scalar arguments, the same in
//                                all threads, whose values we cannot compute. For example:
//                                float sinf(float) __asm__("__racefree_inexact_sinf");
// R __racefree_guess...(A...)    a real value that we do not model, fresh for each thread and call:
//                                the clock, a texture fetch, a random number. R may be a structure.
//                                It touches no memory.
// R __racefree_any...(void)      any value at all, fresh for each thread and call; a witness may
//                                choose it
// void __racefree_clobber...(T *)  may read and write any part of the buffer
//
// Each function *defined* as `bool __racefree_axiom...(void)` gives a precondition of every kernel.

#ifdef __CUDA__

// Operations of `__racefree_atomic`. Those with no comment combine the cell with `operand`.
#define __RACEFREE_LOAD 0     // leaves the cell alone
#define __RACEFREE_EXCHANGE 1 // stores `operand`
#define __RACEFREE_COMPARE 2  // stores `operand` if the cell holds `expected`
#define __RACEFREE_ADD 3
#define __RACEFREE_SUB 4
#define __RACEFREE_AND 5
#define __RACEFREE_OR 6
#define __RACEFREE_XOR 7
#define __RACEFREE_MIN 8 // signed
#define __RACEFREE_MAX 9 // signed
#define __RACEFREE_UMIN 10
#define __RACEFREE_UMAX 11
#define __RACEFREE_INC 12   // stores old >= operand ? 0 : old + 1
#define __RACEFREE_DEC 13   // stores old == 0 || old > operand ? operand : old - 1
#define __RACEFREE_OTHER 14 // stores an inexact function of the cell and `operand`
#define __RACEFREE_STORE 15 // stores `operand`, and reads nothing

// An atomic, which returns the old value. `T` is an integer or floating type; `operation` is
// constant.
template <class T>
__attribute__((device, nothrow)) T __racefree_atomic(int operation, int scope, int order,
                                                     const volatile T *cell, T operand, T expected);

// The lanes in `mask` meet, of the warp or the tile that is `lanes` (constant) wide. Each must come
// with the same mask or have returned. None of these orders memory. `T` is a number.
__RACEFREE_API void __racefree_meet(int lanes, unsigned mask);
template <class T, class Mask>
__attribute__((device, nothrow)) T __racefree_shuffle(int lanes, Mask mask, T value, unsigned source);
__RACEFREE_API unsigned __racefree_ballot(int lanes, unsigned mask, bool vote);
template <class T>
__attribute__((device, nothrow)) unsigned __racefree_match(int lanes, unsigned mask, T value);
// `operation` is as for an atomic. With `__RACEFREE_OTHER`, all lanes get one guess.
template <class T>
__attribute__((device, nothrow)) T __racefree_reduce(int lanes, unsigned mask, int operation, T value);
// Every lane of the warp must come to this very call.
__RACEFREE_API void __racefree_converge(void);
// The lanes that happen to be at this call together.
__RACEFREE_API unsigned __racefree_active(void);
// The lane that PTX's `shfl` reads, in one of these modes.
#define __RACEFREE_INDEX 0
#define __RACEFREE_UP 1
#define __RACEFREE_DOWN 2
#define __RACEFREE_BUTTERFLY 3
__RACEFREE_API unsigned __racefree_source_lane(int mode, unsigned operand, unsigned control);

// The loads from global memory between these two go through a cache that is not coherent.
__RACEFREE_API void __racefree_cached_begin(void);
__RACEFREE_API void __racefree_cached_end(void);

// A number that a library chooses as it likes, for this call and this range of bytes. It is the
// same in all threads, and a witness may choose it.
__RACEFREE_API unsigned __racefree_unspecified(const void *start, __SIZE_TYPE__ size);

#else
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#endif

#endif
