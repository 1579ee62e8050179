// The functions of `cuda::ptx` for barriers, fences and bulk copies. Each is one instruction.

//@ only space_shared space_cluster space_global sem_acquire sem_release sem_relaxed sem_acq_rel scope_cta scope_cluster
// A toolkit's own header is written over the same instructions, and serves where it has them all.
#if !__has_include(<cuda/__ptx/ptx_dot_variants.h>)
#define _CUDA_PTX
namespace cuda { namespace ptx {
#define __RF_TAG(name) struct name##_t {}; static constexpr __device__ name##_t name{};
__RF_TAG(sem_relaxed) __RF_TAG(sem_acquire) __RF_TAG(sem_release) __RF_TAG(sem_acq_rel) __RF_TAG(sem_sc)
__RF_TAG(scope_cta) __RF_TAG(scope_cluster) __RF_TAG(scope_gpu) __RF_TAG(scope_sys)
__RF_TAG(space_shared) __RF_TAG(space_cluster) __RF_TAG(space_global)
template <int> struct n32_t {};
typedef __rf_mbarrier::__word __word;

// A step on a barrier, with the order `O` and the scope `S`.
#define __RF_STEP(before, after, ...) \
  if constexpr (__is_same(O, sem_relaxed_t)) asm volatile(before ".relaxed.cluster" after : __VA_ARGS__); \
  else if constexpr (__is_same(S, scope_cluster_t)) asm volatile(before ".cluster" after : __VA_ARGS__); \
  else asm volatile(before after : __VA_ARGS__);
#define __RF_ARRIVAL(name, instruction) \
  template <class O, class S, class A> __RF_D __word name(O, S, A, __word *p, unsigned n = 1) { \
    __word t; \
    __RF_STEP(instruction, ".b64 %0, [%1], %2;", "=l"(t) : "l"(p), "r"(n)) \
    return t; \
  }
#define __RF_TEST(name, instruction, T, constraint) \
  template <class O, class S> __RF_D bool name(O, S, __word *p, T t, unsigned = 0) { \
    unsigned r; \
    __RF_STEP("{ .reg .pred p; " instruction, ".b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }", "=r"(r) : "l"(p), constraint(t)) \
    return r; \
  } \
  __RF_D bool name(__word *p, T t, unsigned = 0) { return name(sem_acquire, scope_cta, p, t); }
__RF_ARRIVAL(mbarrier_arrive, "mbarrier.arrive") __RF_ARRIVAL(mbarrier_arrive_expect_tx, "mbarrier.arrive.expect_tx")
__RF_TEST(mbarrier_test_wait, "mbarrier.test_wait", __word, "l")
__RF_TEST(mbarrier_try_wait, "mbarrier.try_wait", __word, "l")
__RF_TEST(mbarrier_test_wait_parity, "mbarrier.test_wait.parity", unsigned, "r")
__RF_TEST(mbarrier_try_wait_parity, "mbarrier.try_wait.parity", unsigned, "r")
__RF_D __word mbarrier_arrive(__word *p, unsigned n = 1) { return __rf_mbarrier::__arrive(p, n); }
__RF_D void mbarrier_init(__word *p, unsigned n) { __rf_mbarrier::__init(p, n); }
template <class S, class A> __RF_D void mbarrier_expect_tx(sem_relaxed_t, S, A, __word *p, unsigned n) { __rf_mbarrier::__expect(p, n); }

template <class O, class S> __RF_D void fence(O, S) {
  __racefree_fence(__is_same(S, scope_cta_t) ? __RACEFREE_GROUP : __is_same(S, scope_cluster_t) ? __RACEFREE_CLUSTER : __RACEFREE_GRID,
                   __is_same(O, sem_acquire_t) ? __ATOMIC_ACQUIRE : __is_same(O, sem_release_t) ? __ATOMIC_RELEASE : __ATOMIC_ACQ_REL);
}
__RF_D void fence_mbarrier_init(sem_release_t, scope_cluster_t) { asm volatile("fence.mbarrier_init.release.cluster;"); }
__RF_D void fence_proxy_async() { asm volatile("fence.proxy.async;"); }
__RF_D void fence_proxy_async(space_global_t) { asm volatile("fence.proxy.async.global;"); }
__RF_D void fence_proxy_async(space_shared_t) { asm volatile("fence.proxy.async.shared::cta;"); }
__RF_D void fence_proxy_async(space_cluster_t) { asm volatile("fence.proxy.async.shared::cluster;"); }
__RF_D bool elect_sync(unsigned m) {
  unsigned r;
  asm volatile("{ .reg .pred p; elect.sync _|p, %1; selp.b32 %0, 1, 0, p; }" : "=r"(r) : "r"(m));
  return r;
}

template <class A, class B> __RF_D void cp_async_bulk(A, B, void *to, const void *from, unsigned n, __word *p) {
  __rf_bulk::__load(to, from, n, p);
}
__RF_D void cp_async_bulk(space_global_t, space_shared_t, void *to, const void *from, unsigned n) { __rf_bulk::__store(to, from, n); }
template <class A, int N>
__RF_D void cp_async_bulk_tensor(A, space_global_t, void *to, const void *m, const int (&)[N], __word *p) {
  __rf_bulk::__load_box(to, m, p);
}
template <int N> __RF_D void cp_async_bulk_tensor(space_global_t, space_shared_t, const void *m, const int (&)[N], const void *from) {
  __rf_bulk::__store_box(m, from);
}
__RF_D void cp_async_bulk_commit_group() { __rf_bulk::__commit(); }
template <int N> __RF_D void cp_async_bulk_wait_group(n32_t<N>) { asm volatile("cp.async.bulk.wait_group %0;" ::"n"(N)); }
template <int N> __RF_D void cp_async_bulk_wait_group_read(n32_t<N>) { __rf_bulk::__await_reads<N>(); }
} }
#endif
