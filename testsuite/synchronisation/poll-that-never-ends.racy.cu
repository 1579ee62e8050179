//xfail:NOT_ALL_VERIFIED
//--arch=sm_90 --blockDim=32 --gridDim=1
// Every thread polls before it arrives.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void arrive(u64 *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory");
}
__global__ void k(int *out) {
  __shared__ u64 b;
  unsigned t = threadIdx.x, done;
  if (t == 0) init(&b, 32);
  __syncthreads();
  for (;;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }" //~ barrier-divergence
                 : "=r"(done) : "r"(address(&b)) : "memory");
    if (done) break;
    out[t]++;
  }
  arrive(&b);
}
