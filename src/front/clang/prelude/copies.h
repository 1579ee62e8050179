// Asynchronous copies, and the barriers and pipelines that wait for them. They are written over PTX.

//@ only __rf_copy __rf_copies_for __rf_commit_copies __rf_await_copies
// Writes `n` bytes, of which the first `m` are copied. Unlike the hardware, racefree takes this instruction in any size.
__RF_D void __rf_copy(void *to, const void *from, unsigned long long n, unsigned long long m) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"l"(to), "l"(from), "l"(n), "l"(m));
}
// The library may split a group's copy among its threads in any way. A race has only two threads, so it is enough
// that one of them makes all of the copy, and that it may be any.
template <class G> __RF_D bool __rf_copies_for(const G &g, const void *to, size_t n) {
  unsigned r = __racefree_unspecified(to, n);
  return (r < g.size() ? r : 0) == g.thread_rank();
}
__RF_D void __rf_commit_copies() { asm volatile("cp.async.commit_group;"); }
// The library leaves at most eight groups pending.
template <int N = 0> __RF_D void __rf_await_copies(size_t n) {
  if (N == 8 || n == N) asm volatile("cp.async.wait_group %0;" ::"n"(N));
  else if constexpr (N < 8) __rf_await_copies<N + 1>(n);
}

//@ only __rf_mbarrier
struct __rf_mbarrier {
  typedef __UINT64_TYPE__ __word;
  static __RF_D void __init(__word *p, unsigned n) { asm volatile("mbarrier.init.b64 [%0], %1;" ::"l"(p), "r"(n)); }
  static __RF_D void __invalidate(__word *p) { asm volatile("mbarrier.inval.b64 [%0];" ::"l"(p)); }
  static __RF_D void __expect(__word *p, unsigned n) { asm volatile("mbarrier.expect_tx.b64 [%0], %1;" ::"l"(p), "r"(n)); }
  static __RF_D void __await_copies(__word *p) { asm volatile("cp.async.mbarrier.arrive.b64 [%0];" ::"l"(p)); }
  static __RF_D __word __arrive(__word *p, unsigned n = 1) {
    __word t;
    asm volatile("mbarrier.arrive.b64 %0, [%1], %2;" : "=l"(t) : "l"(p), "r"(n));
    return t;
  }
  static __RF_D __word __drop(__word *p) {
    __word t;
    asm volatile("mbarrier.arrive_drop.b64 %0, [%1];" : "=l"(t) : "l"(p));
    return t;
  }
  static __RF_D bool __test(const __word *p, __word t) {
    unsigned r;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }" : "=r"(r) : "l"(p), "l"(t));
    return r;
  }
  static __RF_D bool __test_parity(const __word *p, unsigned n) {
    unsigned r;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }" : "=r"(r) : "l"(p), "r"(n));
    return r;
  }
  static __RF_D void __wait(const __word *p, __word t) { while (!__test(p, t)) {} }
  static __RF_D void __wait_parity(const __word *p, unsigned n) { while (!__test_parity(p, n)) {} }
};

//@ only __rf_bulk
struct __rf_bulk {
  static __RF_D void __load(void *to, const void *from, unsigned n, __rf_mbarrier::__word *p) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 ::"l"(to), "l"(from), "r"(n), "l"(p));
  }
  static __RF_D void __store(void *to, const void *from, unsigned n) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "l"(from), "r"(n));
  }
  // A box has an unknown place in its tensor, so its coordinates do not matter.
  static __RF_D void __load_box(void *to, const void *m, __rf_mbarrier::__word *p) {
    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0}], [%2];"
                 ::"l"(to), "l"(m), "l"(p));
  }
  static __RF_D void __store_box(const void *m, const void *from) {
    asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];" ::"l"(m), "l"(from));
  }
  static __RF_D void __commit() { asm volatile("cp.async.bulk.commit_group;"); }
  template <int N> static __RF_D void __await_reads() { asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(N)); }
};

//@ <cuda_awbarrier_primitives.h> <cuda_awbarrier.h> <cuda_pipeline.h> <cuda_pipeline_primitives.h>
typedef __UINT64_TYPE__ __mbarrier_t, __mbarrier_token_t;
__RF_HD unsigned __mbarrier_maximum_count() { return (1 << 20) - 1; }
__RF_D void __mbarrier_init(__mbarrier_t *b, unsigned n) { __rf_mbarrier::__init(b, n); }
__RF_D void __mbarrier_inval(__mbarrier_t *b) { __rf_mbarrier::__invalidate(b); }
__RF_D __mbarrier_token_t __mbarrier_arrive(__mbarrier_t *b) { return __rf_mbarrier::__arrive(b); }
__RF_D __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t *b) { return __rf_mbarrier::__drop(b); }
__RF_D bool __mbarrier_test_wait(__mbarrier_t *b, __mbarrier_token_t t) { return __rf_mbarrier::__test(b, t); }
__RF_D bool __mbarrier_test_wait_parity(__mbarrier_t *b, bool p) { return __rf_mbarrier::__test_parity(b, p); }
__RF_D bool __mbarrier_try_wait(__mbarrier_t *b, __mbarrier_token_t t, unsigned) { return __rf_mbarrier::__test(b, t); }
__RF_D bool __mbarrier_try_wait_parity(__mbarrier_t *b, bool p, unsigned) { return __rf_mbarrier::__test_parity(b, p); }

//@ <cuda_pipeline.h> <cuda_pipeline_primitives.h>
__RF_D void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
  __rf_copy(to, from, bytes, bytes - zeros);
}
__RF_D void __pipeline_commit() { __rf_commit_copies(); }
__RF_D void __pipeline_wait_prior(size_t pending) { __rf_await_copies(pending); }
__RF_D void __pipeline_arrive_on(__mbarrier_t *b) { __rf_mbarrier::__await_copies(b); }

//@ <cuda/barrier> <cuda/std/barrier> <cuda/pipeline>
#if __SIZEOF_POINTER__ == 8 && __has_include(<bits/move.h>)
#include <bits/move.h>
#endif
namespace cuda {
namespace std {
template <class T> __RF_HD constexpr T &&move(T &v) { return static_cast<T &&>(v); }
template <class T> __RF_HD constexpr T &&move(const T &&v) { return const_cast<T &&>(v); }
}
struct __no_completion {};
template <thread_scope Scope, class Completion = __no_completion> class barrier {
  __rf_mbarrier::__word __state;

public:
  typedef __rf_mbarrier::__word arrival_token;
  __RF_D __rf_mbarrier::__word *__handle() const {
    if (Scope != thread_scope_block) __racefree_unsupported("a cuda::barrier whose scope is not the block");
    if (!__is_same(Completion, __no_completion)) __racefree_unsupported("a cuda::barrier with a completion function");
    return (__rf_mbarrier::__word *)&__state;
  }
  barrier() = default;
  barrier(const barrier &) = delete;
  template <class... F> __RF_D explicit barrier(ptrdiff_t n, F...) { __rf_mbarrier::__init(__handle(), n); }
  template <class... F> friend __RF_D void init(barrier *b, ptrdiff_t n, F...) { __rf_mbarrier::__init(b->__handle(), n); }
  static __RF_HD constexpr ptrdiff_t max() { return (1 << 20) - 1; }
  __RF_D arrival_token arrive(ptrdiff_t n = 1) { return __rf_mbarrier::__arrive(__handle(), n); }
  __RF_D void arrive_and_drop() { __rf_mbarrier::__drop(__handle()); }
  __RF_D void wait(arrival_token &&t) const { __rf_mbarrier::__wait(__handle(), t); }
  __RF_D void wait_parity(bool p) const { __rf_mbarrier::__wait_parity(__handle(), p); }
  __RF_D void arrive_and_wait() { wait(arrive()); }
};
namespace std { template <class Completion = __no_completion> using barrier = cuda::barrier<thread_scope_system, Completion>; }

enum class async_contract_fulfillment { none, async };
template <thread_scope Scope, class F>
__RF_D async_contract_fulfillment memcpy_async(void *to, const void *from, size_t bytes, barrier<Scope, F> &b) {
  __rf_copy(to, from, bytes, bytes);
  __rf_mbarrier::__await_copies(b.__handle());
  return async_contract_fulfillment::async;
}
template <class G, thread_scope Scope, class F>
__RF_D async_contract_fulfillment memcpy_async(const G &g, void *to, const void *from, size_t bytes, barrier<Scope, F> &b) {
  if (__rf_copies_for(g, to, bytes)) memcpy_async(to, from, bytes, b);
  return async_contract_fulfillment::async;
}

namespace device {
typedef barrier<thread_scope_block> __barrier;
__RF_D __rf_mbarrier::__word *barrier_native_handle(__barrier &b) { return b.__handle(); }
__RF_D void barrier_expect_tx(__barrier &b, ptrdiff_t bytes) { __rf_mbarrier::__expect(b.__handle(), bytes); }
__RF_D __barrier::arrival_token barrier_arrive_tx(__barrier &b, ptrdiff_t n, ptrdiff_t bytes) {
  barrier_expect_tx(b, bytes);
  return b.arrive(n);
}

namespace experimental {
__RF_D void fence_proxy_async_shared_cta() { asm volatile("fence.proxy.async.shared::cta;"); }
__RF_D void cp_async_bulk_commit_group() { __rf_bulk::__commit(); }
template <int N> __RF_D void cp_async_bulk_wait_group_read() { __rf_bulk::__await_reads<N>(); }
__RF_D void cp_async_bulk_global_to_shared(void *to, const void *from, unsigned bytes, __barrier &b) {
  __rf_bulk::__load(to, from, bytes, b.__handle());
}
__RF_D void cp_async_bulk_shared_to_global(void *to, const void *from, unsigned bytes) { __rf_bulk::__store(to, from, bytes); }
#define __RF_TENSOR_COPIES(rank, ...) \
  __RF_D void cp_async_bulk_tensor_##rank##_global_to_shared(void *to, const CUtensorMap_st *m, __VA_ARGS__, __barrier &b) { \
    __rf_bulk::__load_box(to, m, b.__handle()); \
  } \
  __RF_D void cp_async_bulk_tensor_##rank##_shared_to_global(const CUtensorMap_st *m, __VA_ARGS__, const void *from) { \
    __rf_bulk::__store_box(m, from); \
  }
__RF_TENSOR_COPIES(1d, int) __RF_TENSOR_COPIES(2d, int, int) __RF_TENSOR_COPIES(3d, int, int, int)
__RF_TENSOR_COPIES(4d, int, int, int, int) __RF_TENSOR_COPIES(5d, int, int, int, int, int)
}

__RF_D async_contract_fulfillment memcpy_async_tx(void *to, const void *from, size_t bytes, __barrier &b) {
  experimental::cp_async_bulk_global_to_shared(to, from, bytes, b);
  return async_contract_fulfillment::async;
}
}
}

//@ <cuda/pipeline>
namespace cuda {
enum class pipeline_role { producer, consumer };
// A stage is full when a phase of `__produced` completes, and empty again when one of `__consumed` does.
template <thread_scope, unsigned char Stages> struct pipeline_shared_state {
  __rf_mbarrier::__word __produced[Stages], __consumed[Stages];
  unsigned __users;
};

template <thread_scope> struct pipeline {
  __rf_mbarrier::__word *__produced, *__consumed;
  // The last two count the batches that this thread has committed and released.
  int __stages, __head, __tail;
  // The first lap passes, since a fresh barrier counts as past a phase of odd parity.
  __RF_D void producer_acquire() { __rf_mbarrier::__wait_parity(__consumed + __head % __stages, (__head / __stages & 1) ^ 1); }
  __RF_D void producer_commit() {
    __rf_mbarrier::__await_copies(__produced + __head % __stages);
    __rf_mbarrier::__arrive(__produced + __head % __stages);
    __head++;
  }
  __RF_D void consumer_wait() { __rf_mbarrier::__wait_parity(__produced + __tail % __stages, __tail / __stages & 1); }
  __RF_D void consumer_release() {
    __rf_mbarrier::__arrive(__consumed + __tail % __stages);
    __tail++;
  }
  __RF_D bool quit() { return __racefree_guess<bool>(); }
};

// One thread's pipeline orders nothing between threads.
template <> struct pipeline<thread_scope_thread> {
  // How many batches are committed and not waited for.
  unsigned char __pending;
  __RF_D void producer_acquire() {}
  __RF_D void producer_commit() { __rf_commit_copies(); __pending++; }
  __RF_D void consumer_wait() { if (__pending) __rf_await_copies(--__pending); }
  __RF_D void consumer_release() {}
  __RF_D bool quit() { return true; }
};
template <unsigned char Prior> __RF_D void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &p) {
  __rf_await_copies(Prior);
  p.__pending = Prior;
}
template <thread_scope Scope> __RF_D void pipeline_producer_commit(pipeline<thread_scope_thread> &, barrier<Scope> &b) {
  __rf_mbarrier::__await_copies(b.__handle());
}

template <int Stages> __RF_D void __init_stages(__rf_mbarrier::__word *p, unsigned n) {
  if constexpr (Stages > 1) __init_stages<Stages - 1>(p, n);
  __rf_mbarrier::__init(p + (Stages - 1), n);
}
template <class G, thread_scope Scope, unsigned char Stages>
__RF_D pipeline<Scope> __make_pipeline(const G &g, pipeline_shared_state<Scope, Stages> *s, unsigned m, unsigned n) {
  if (Scope != thread_scope_block) __racefree_unsupported("a cuda::pipeline that is shared beyond a block");
  if (g.thread_rank() == 0) {
    __init_stages<Stages>(s->__produced, m);
    __init_stages<Stages>(s->__consumed, n);
  }
  g.sync();
  return {s->__produced, s->__consumed, Stages, 0, 0};
}
__RF_D pipeline<thread_scope_thread> make_pipeline() { return {0}; }
template <class G, thread_scope Scope, unsigned char Stages>
__RF_D pipeline<Scope> make_pipeline(const G &g, pipeline_shared_state<Scope, Stages> *s) {
  return __make_pipeline(g, s, g.size(), g.size());
}
template <class G, thread_scope Scope, unsigned char Stages>
__RF_D pipeline<Scope> make_pipeline(const G &g, pipeline_shared_state<Scope, Stages> *s, size_t producers) {
  return __make_pipeline(g, s, producers, g.size() - producers);
}
template <class G, thread_scope Scope, unsigned char Stages>
__RF_D pipeline<Scope> make_pipeline(const G &g, pipeline_shared_state<Scope, Stages> *s, pipeline_role r) {
  if (g.__scope != __RACEFREE_GROUP) __racefree_unsupported("a cuda::pipeline with roles for a group that is no block");
  return make_pipeline(g, s, __racefree_barrier_count(r == pipeline_role::producer));
}

template <thread_scope Scope>
__RF_D async_contract_fulfillment memcpy_async(void *to, const void *from, size_t bytes, pipeline<Scope> &) {
  __rf_copy(to, from, bytes, bytes);
  return async_contract_fulfillment::async;
}
template <class G, thread_scope Scope>
__RF_D async_contract_fulfillment memcpy_async(const G &g, void *to, const void *from, size_t bytes, pipeline<Scope> &p) {
  if (__rf_copies_for(g, to, bytes)) memcpy_async(to, from, bytes, p);
  return async_contract_fulfillment::async;
}
}
