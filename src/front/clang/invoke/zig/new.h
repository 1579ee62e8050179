// CUDA has `new` and `delete` on the device too, where they use the heap of `malloc`.
#pragma once
#include_next <new>

extern "C" __attribute__((device, nothrow)) void *malloc(size_t);
extern "C" __attribute__((device, nothrow)) void free(void *);

#define __RF_OPERATORS(allocate, release) \
  __RF_D void *allocate(size_t __size) { return malloc(__size ? __size : 1); } \
  __RF_D void *allocate(size_t __size, const std::nothrow_t &) noexcept { return allocate(__size); } \
  __RF_D void release(void *__p) noexcept { if (__p) free(__p); } \
  __RF_D void release(void *__p, size_t) noexcept { release(__p); } \
  __RF_D void release(void *__p, const std::nothrow_t &) noexcept { release(__p); } \
  __RF_D void release(void *, void *) noexcept {}
__RF_OPERATORS(operator new, operator delete)
__RF_OPERATORS(operator new[], operator delete[])
#undef __RF_OPERATORS

// From C++26 the library's are `constexpr`, and so serve both sides.
#if _LIBCPP_STD_VER < 26
__RF_D void *operator new(size_t, void *__place) noexcept { return __place; }
__RF_D void *operator new[](size_t, void *__place) noexcept { return __place; }
#endif
