// Cooperative groups, and the atomics, barriers and asynchronous copies of libcu++.

//@ only cooperative_groups <cooperative_groups.h> <cooperative_groups/reduce.h> <cooperative_groups/scan.h>
//+ <cooperative_groups/memcpy_async.h>
#define _COOPERATIVE_GROUPS_H_
#define _CG_CPP11_FEATURES
#define _CG_HAS_GRID_GROUP
#define _CG_HAS_MATCH_COLLECTIVE
#define _CG_HAS_MULTI_GRID_GROUP
#define _CG_HAS_STL_ATOMICS
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
#define _CG_HAS_OP_REDUX
#define _CG_HAS_RESERVED_SHARED
#endif
namespace cooperative_groups {

// `__scope` is a scope of the intrinsics, or 0x100 for the threads that happen to run together.
struct thread_group {
  int __scope;
  static __RF_D unsigned __block_size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __RF_D unsigned long long __blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
  static __RF_D unsigned long long __block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + (unsigned long long)gridDim.y * blockIdx.z);
  }
  static __RF_D unsigned __rank_in_block() { return __racefree_flat_local_id(); }
  __RF_D unsigned long long num_threads() const {
    if (__scope == __RACEFREE_GROUP) return __block_size();
    if (__scope == __RACEFREE_GRID) return __blocks() * __block_size();
    return __scope > 32 ? __racefree_guess<unsigned>() % 32 + 1 : __scope;
  }
  __RF_D unsigned long long size() const { return num_threads(); }
  __RF_D unsigned long long thread_rank() const {
    if (__scope == __RACEFREE_GROUP) return __rank_in_block();
    if (__scope == __RACEFREE_GRID) return __block_rank() * __block_size() + __rank_in_block();
    return __scope > 32 ? __racefree_guess<unsigned>() % 32 : __racefree_position_in_group() % __scope;
  }
  __RF_D void sync() const {
    if (__scope == __RACEFREE_GROUP) __syncthreads();
    else if (__scope == __RACEFREE_GRID) __racefree_barrier(__RACEFREE_GRID, true, true);
    else if (__scope > 32) __racefree_unsupported("the synchronisation of a group whose members are not known");
#define __RF_TILE(n) else if (__scope == n) __racefree_barrier(n, true, true);
    __RF_TILE(32) __RF_TILE(16) __RF_TILE(8) __RF_TILE(4) __RF_TILE(2)
  }
};

struct thread_block : thread_group {
  __RF_D thread_block() : thread_group{__RACEFREE_GROUP} {}
  static __RF_D void sync() { __syncthreads(); }
  static __RF_D unsigned thread_rank() { return __rank_in_block(); }
  static __RF_D unsigned num_threads() { return __block_size(); }
  static __RF_D unsigned size() { return __block_size(); }
  static __RF_D const __rf_blockIdx &group_index() { return blockIdx; }
  static __RF_D const __rf_threadIdx &thread_index() { return threadIdx; }
  static __RF_D const __rf_blockDim &dim_threads() { return blockDim; }
  static __RF_D const __rf_blockDim &group_dim() { return blockDim; }
};
template <unsigned = 1024, unsigned = 1024> struct block_tile_memory { int __unused; };
template <class... A> __RF_D thread_block this_thread_block(A &...) { return {}; }

struct grid_group : thread_group {
  __RF_D grid_group() : thread_group{__RACEFREE_GRID} {}
  static __RF_D bool is_valid() { return true; }
  static __RF_D void sync() { __racefree_barrier(__RACEFREE_GRID, true, true); }
  static __RF_D unsigned long long block_rank() { return __block_rank(); }
  static __RF_D unsigned long long num_blocks() { return __blocks(); }
  static __RF_D unsigned long long thread_rank() { return __block_rank() * __block_size() + __rank_in_block(); }
  static __RF_D unsigned long long num_threads() { return __blocks() * __block_size(); }
  static __RF_D unsigned long long size() { return num_threads(); }
  static __RF_D const __rf_blockIdx &block_index() { return blockIdx; }
  static __RF_D const __rf_gridDim &dim_blocks() { return gridDim; }
  static __RF_D const __rf_gridDim &group_dim() { return gridDim; }
};
__RF_D grid_group this_grid() { return {}; }

struct __warp_group : thread_group {
  __RF_D __warp_group(int s) : thread_group{s} {}
  template <class T> __RF_D T shfl(T, int) const { return __racefree_guess<T>(); }
  template <class T> __RF_D T shfl_up(T, int) const { return __racefree_guess<T>(); }
  template <class T> __RF_D T shfl_down(T, int) const { return __racefree_guess<T>(); }
  template <class T> __RF_D T shfl_xor(T, int) const { return __racefree_guess<T>(); }
  __RF_D int any(int p) const { return (p != 0) | __racefree_guess<bool>(); }
  __RF_D int all(int p) const { return (p != 0) & __racefree_guess<bool>(); }
  __RF_D unsigned ballot(int) const { return __racefree_guess<unsigned>(); }
  template <class T> __RF_D unsigned match_any(T) const { return __racefree_guess<unsigned>(); }
  template <class T> __RF_D unsigned match_all(T, int &p) const {
    p = __racefree_guess<bool>();
    return __racefree_guess<unsigned>();
  }
};

template <unsigned Size, class Parent = void> struct thread_block_tile : __warp_group {
  unsigned __meta_rank, __meta_size;
  __RF_D thread_block_tile(unsigned r, unsigned s) : __warp_group(Size <= 32 ? Size : 0x100), __meta_rank(r), __meta_size(s) {}
  template <class Other>
  __RF_D thread_block_tile(const thread_block_tile<Size, Other> &t) : thread_block_tile(t.__meta_rank, t.__meta_size) {}
  static __RF_D void sync() { __racefree_barrier(Size, true, true); }
  static __RF_D unsigned thread_rank() { return __racefree_position_in_group() % Size; }
  static __RF_D constexpr unsigned num_threads() { return Size; }
  static __RF_D constexpr unsigned size() { return Size; }
  __RF_D unsigned meta_group_rank() const { return __meta_rank; }
  __RF_D unsigned meta_group_size() const { return __meta_size; }
};
template <unsigned Size, class Parent> __RF_D thread_block_tile<Size, Parent> tiled_partition(const Parent &p) {
  if constexpr (__is_same(Parent, thread_block))
    return {__racefree_position_in_group() / Size, (__racefree_threads_in_group() + Size - 1) / Size};
  else
    return {(unsigned)p.thread_rank() / Size, ((unsigned)p.size() + Size - 1) / Size};
}
__RF_D thread_group tiled_partition(const thread_group &p, unsigned n) {
  return {p.__scope > 32 || n - 1 > 31 || (n & (n - 1)) ? 0x100 : (int)n};
}
__RF_D thread_block_tile<1> this_thread() { return {__racefree_position_in_group(), __racefree_threads_in_group()}; }

struct coalesced_group : __warp_group {
  __RF_D coalesced_group() : __warp_group(0x100) {}
  __RF_D unsigned meta_group_rank() const { return __racefree_guess<unsigned>(); }
  __RF_D unsigned meta_group_size() const { return __racefree_guess<unsigned>(); }
};
__RF_D coalesced_group coalesced_threads() { return {}; }
template <class G, class T> __RF_D coalesced_group labeled_partition(const G &, T) { return {}; }
template <class G> __RF_D coalesced_group binary_partition(const G &, bool) { return {}; }

template <class G> __RF_D void sync(const G &g) { g.sync(); }
template <class G> __RF_D void synchronize(const G &g) { g.sync(); }
template <class G> __RF_D auto thread_rank(const G &g) -> decltype(g.thread_rank()) { return g.thread_rank(); }
template <class G> __RF_D auto group_size(const G &g) -> decltype(g.size()) { return g.size(); }

#define __RF_FUNCTOR(name, value) template <class T> struct name { __RF_D T operator()(T a, T b) const { return value; } };
__RF_FUNCTOR(plus, a + b) __RF_FUNCTOR(less, b < a ? b : a) __RF_FUNCTOR(greater, a < b ? b : a)
__RF_FUNCTOR(bit_and, a & b) __RF_FUNCTOR(bit_or, a | b) __RF_FUNCTOR(bit_xor, a ^ b)
// A collective exchanges values, and orders no memory. Its operator runs in case that touches any.
#define __RF_COLLECTIVE(name) \
  template <class G, class T, class F = plus<T>> __RF_D T name(const G &, T v, F f = F()) { \
    f(v, __racefree_guess<T>()); \
    return __racefree_guess<T>(); \
  }
__RF_COLLECTIVE(reduce) __RF_COLLECTIVE(inclusive_scan) __RF_COLLECTIVE(exclusive_scan)
template <class G, class F, class... A> __RF_D void invoke_one(const G &g, F &&f, A &&...a) {
  if (g.thread_rank() == 0) f(static_cast<A &&>(a)...);
}

template <class G, class T> __RF_D void memcpy_async(const G &g, T *to, const T *from, size_t bytes) {
  if (g.__scope != __RACEFREE_GROUP) __racefree_unsupported("an asynchronous copy by a group that is no block");
  __racefree_group_copy(to, from, sizeof(T), (bytes + sizeof(T) - 1) / sizeof(T), 1);
}
template <class G, class T> __RF_D void memcpy_async(const G &g, T *to, size_t m, const T *from, size_t n) {
  memcpy_async(g, to, from, (m < n ? m : n) * sizeof(T));
}
template <class G> __RF_D void wait(const G &g) { __racefree_wait(1); g.sync(); }
template <unsigned Pending, class G> __RF_D void wait_prior(const G &g) {
  if (Pending) __racefree_unsupported("a wait that leaves some asynchronous copies running");
  wait(g);
}
}

//@ <cuda/atomic> <cuda/std/atomic> <cuda/barrier> <cuda/pipeline> <cooperative_groups/memcpy_async.h>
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

// Only a barrier that the whole block waits at in one step is modelled.
template <thread_scope Scope> struct barrier {
  unsigned long long __state;
  typedef unsigned long long arrival_token;
  __RF_D unsigned __event() const { return 2 + __racefree_pointer_offset(this); }
  friend __RF_D void init(barrier *b, ptrdiff_t n) {
    if (Scope != thread_scope_block || n != __racefree_threads_in_group())
      __racefree_unsupported("a cuda::barrier that is not for the whole block");
    b->__state = 0;
  }
  __RF_D void arrive_and_wait() { __racefree_wait(__event()); __syncthreads(); }
  __RF_D arrival_token arrive(ptrdiff_t = 1) { __racefree_unsupported("arriving at a barrier without waiting"); return 0; }
  __RF_D void arrive_and_drop() { arrive(); }
  __RF_D void wait(arrival_token &&) const { __racefree_unsupported("waiting at a barrier without arriving"); }
};
template <class G, class T, thread_scope Scope>
__RF_D void memcpy_async(const G &g, T *to, const T *from, size_t bytes, barrier<Scope> &b) {
  if (g.__scope != __RACEFREE_GROUP) __racefree_unsupported("an asynchronous copy by a group that is no block");
  __racefree_group_copy(to, from, sizeof(T), (bytes + sizeof(T) - 1) / sizeof(T), b.__event());
}
template <class... A> __RF_D void memcpy_async(void *, const void *, A &&...) {
  __racefree_unsupported("an asynchronous copy by one thread through a cuda::barrier or a cuda::pipeline");
}

template <thread_scope, unsigned char> struct pipeline_shared_state { unsigned long long __state; };
enum class pipeline_role { producer, consumer };
template <thread_scope> struct pipeline {
  __RF_D void producer_acquire() {}
  __RF_D void producer_commit() {}
  __RF_D void consumer_wait() {}
  __RF_D void consumer_release() {}
  __RF_D bool quit() { return __racefree_guess<bool>(); }
};
template <class... A> __RF_D pipeline<sizeof...(A) ? thread_scope_block : thread_scope_thread> make_pipeline(const A &...) {
  __racefree_unsupported("a cuda::pipeline");
  return {};
}
template <class G, class T, thread_scope Scope> __RF_D void memcpy_async(const G &, T *, const T *, size_t, pipeline<Scope> &) {
  __racefree_unsupported("a cuda::pipeline");
}
template <unsigned char, class P> __RF_D void pipeline_consumer_wait_prior(P &) {}
}

//@ <cuda_pipeline.h> <cuda_pipeline_primitives.h>
// A thread's own asynchronous copy is a plain one, provided that the thread waits for it before any barrier.
// `thread_copies.rs` checks that, and removes these marks.
__RF_D void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
  __racefree_thread_copy_start();
  if (zeros < bytes) __builtin_memcpy(to, from, bytes - zeros);
  if (zeros) __builtin_memset((char *)to + bytes - zeros, 0, zeros);
}
__RF_D void __pipeline_commit() { __racefree_thread_copy_commit(); }
__RF_D void __pipeline_wait_prior(size_t pending) {
  if (pending == 0) __racefree_thread_copy_wait();
}

//@ <cuda/std/cstdint> <cuda/std/cstddef> <cuda/std/type_traits> <cuda/std/limits> <cuda/std/utility>
//+ <cuda/std/functional> <cuda/std/array> <cuda/std/tuple> <cuda/std/cmath>
namespace std {}
namespace cuda { namespace std { using namespace ::std; } }

//@ <cooperative_groups.h> <cuda/atomic> <cuda/std/atomic> <cuda/barrier> <cuda/pipeline> <cuda/std/cstdint>
//+ <cuda/std/cstddef> <cuda/std/type_traits> <cuda/std/limits> <cuda/std/utility> <cuda/std/functional>
//+ <cuda/std/array> <cuda/std/tuple> <cuda/std/cmath>
#define CCCL_VERSION 2003002
#define CCCL_MAJOR_VERSION 2
#define CCCL_MINOR_VERSION 3
#define CCCL_PATCH_VERSION 2
#define _LIBCUDACXX_CUDA_API_VERSION CCCL_VERSION
