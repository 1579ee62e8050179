//xfail:NOT_ALL_VERIFIED
//--arch=sm_90 --blockDim=32 --gridDim=1
// The copy lands on a barrier that has been invalidated.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void inval(u64 *bar) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(address(bar)) : "memory"); //~ race
}
__device__ void expect(u64 *bar, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address(bar)),
               "r"(bytes) : "memory");
}
__device__ void load(void *to, const void *from, unsigned bytes, u64 *bar) {
  asm volatile( //~ race
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          address(to)),
      "l"(from), "r"(bytes), "r"(address(bar)) : "memory");
}
__device__ void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }
__global__ void k(const float *in) {
  __shared__ __align__(128) float s[128];
  __shared__ u64 b;
  if (threadIdx.x == 0) {
    init(&b, 1);
    proxy_fence();
    expect(&b, 512);
    load(s, in, 512, &b);
    inval(&b);
  }
}
