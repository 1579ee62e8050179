// The atomics of libcu++, and the names that its other headers share.

//@ <cuda/atomic> <cuda/std/atomic> <cuda/barrier> <cuda/pipeline> <cooperative_groups/memcpy_async.h>
//+ <cuda/std/barrier> <cuda/semaphore>
namespace cuda {
namespace std {
enum memory_order {
  memory_order_relaxed, memory_order_consume, memory_order_acquire, memory_order_release, memory_order_acq_rel,
  memory_order_seq_cst,
};
}
using std::memory_order;
using std::memory_order_relaxed, std::memory_order_consume, std::memory_order_acquire, std::memory_order_release;
using std::memory_order_acq_rel, std::memory_order_seq_cst;
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };
template <size_t> struct aligned_size_t {
  size_t value;
  __RF_HD explicit constexpr aligned_size_t(size_t n) : value(n) {}
  __RF_HD constexpr operator size_t() const { return value; }
};
__RF_D constexpr int __scope_of(thread_scope s) {
  return s == thread_scope_thread ? 1 : s == thread_scope_block ? __RACEFREE_GROUP : __RACEFREE_GRID;
}
__RF_D void atomic_thread_fence(memory_order m, thread_scope s = thread_scope_system) { __racefree_fence(__scope_of(s), m); }

// `Cell` is `T`, or a reference to one.
template <class T, thread_scope Scope, class Cell> struct __atomic {
  Cell __cell;
  template <int Operation> __RF_D T __run(memory_order m, T v = T()) const {
    return __rf_atomic<Operation>(__scope_of(Scope), m, (T *)&__cell, v);
  }
#define __RF_MEMBER(name, operation) \
  __RF_D T name(T v, memory_order m = memory_order_seq_cst) const { return __run<operation>(m, v); }
  __RF_MEMBER(exchange, __RACEFREE_EXCHANGE) __RF_MEMBER(store, __RACEFREE_STORE)
  __RF_MEMBER(fetch_add, __RACEFREE_ADD) __RF_MEMBER(fetch_sub, __RACEFREE_SUB)
  __RF_MEMBER(fetch_and, __RACEFREE_AND) __RF_MEMBER(fetch_or, __RACEFREE_OR) __RF_MEMBER(fetch_xor, __RACEFREE_XOR)
  __RF_MEMBER(fetch_min, __RACEFREE_MIN) __RF_MEMBER(fetch_max, __RACEFREE_MAX)
  __RF_D T load(memory_order m = memory_order_seq_cst) const { return __run<__RACEFREE_LOAD>(m); }
#define __RF_COMPARE(name, __is_weak) \
  __RF_D bool name(T &e, T v, memory_order m = memory_order_seq_cst, memory_order n = memory_order_relaxed) const { \
    return __rf_compare(__scope_of(Scope), __rf_stronger(m, n), (T *)&__cell, e, v, __is_weak); \
  }
  __RF_COMPARE(compare_exchange_strong, false) __RF_COMPARE(compare_exchange_weak, true)
  __RF_D void wait(T old, memory_order m = memory_order_seq_cst) const { while (load(m) == old) {} }
  __RF_D void notify_one() const {}
  __RF_D void notify_all() const {}
  __RF_D operator T() const { return load(); }
  __RF_D T operator++(int) const { return fetch_add(1); }
  __RF_D T operator--(int) const { return fetch_sub(1); }
  __RF_D T operator++() const { return fetch_add(1) + 1; }
  __RF_D T operator--() const { return fetch_sub(1) - 1; }
  __RF_D T operator+=(T v) const { return fetch_add(v) + v; }
  __RF_D T operator-=(T v) const { return fetch_sub(v) - v; }
  __RF_D T operator&=(T v) const { return fetch_and(v) & v; }
  __RF_D T operator|=(T v) const { return fetch_or(v) | v; }
  __RF_D T operator^=(T v) const { return fetch_xor(v) ^ v; }
};
template <class T, thread_scope Scope = thread_scope_system>
struct alignas(alignof(T) < 4 ? 4 : alignof(T)) atomic : __atomic<T, Scope, T> {
  atomic() = default;
  __RF_HD constexpr atomic(T v) : __atomic<T, Scope, T>{v} {}
  __RF_D T operator=(T v) { this->store(v); return v; }
};
template <class T, thread_scope Scope = thread_scope_system> struct atomic_ref : __atomic<T, Scope, T &> {
  __RF_HD explicit constexpr atomic_ref(T &cell) : __atomic<T, Scope, T &>{cell} {}
  __RF_D T operator=(T v) const { this->store(v); return v; }
};
namespace std { using cuda::atomic, cuda::atomic_ref, cuda::atomic_thread_fence; }
}

//@ <cuda/semaphore>
namespace cuda {
template <thread_scope Scope, ptrdiff_t Most = 0x7fffffff> class counting_semaphore {
  atomic<int, Scope> __free;

public:
  __RF_HD constexpr counting_semaphore(ptrdiff_t n = 0) : __free(n) {}
  static __RF_HD constexpr ptrdiff_t max() { return Most; }
  __RF_D bool try_acquire() {
    int n = Most == 1 ? 1 : __free.load(memory_order_relaxed);
    return n > 0 && __free.compare_exchange_strong(n, n - 1, memory_order_acquire);
  }
  __RF_D void acquire() { while (!try_acquire()) {} }
  __RF_D void release(ptrdiff_t n = 1) {
    if constexpr (Most == 1) __free.store(1, memory_order_release);
    else __free.fetch_add(n, memory_order_release);
  }
};
template <thread_scope Scope> using binary_semaphore = counting_semaphore<Scope, 1>;
}

//@ <cuda/std/cstdint> <cuda/std/cstddef> <cuda/std/type_traits> <cuda/std/limits> <cuda/std/utility>
//+ <cuda/std/functional> <cuda/std/array> <cuda/std/tuple> <cuda/std/cmath>
#if !__has_include(<cuda/std/version>)
namespace std {}
namespace cuda { namespace std { using namespace ::std; } }
#endif

//@ <cooperative_groups.h> <cuda/atomic> <cuda/std/atomic> <cuda/barrier> <cuda/pipeline> <cuda/std/cstdint>
//+ <cuda/std/cstddef> <cuda/std/type_traits> <cuda/std/limits> <cuda/std/utility> <cuda/std/functional>
//+ <cuda/std/array> <cuda/std/tuple> <cuda/std/cmath>
#define CCCL_VERSION 2003002
#define CCCL_MAJOR_VERSION 2
#define CCCL_MINOR_VERSION 3
#define CCCL_PATCH_VERSION 2
#define _LIBCUDACXX_CUDA_API_VERSION CCCL_VERSION
