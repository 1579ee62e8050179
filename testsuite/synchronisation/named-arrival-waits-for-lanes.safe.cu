//pass
//--arch=sm_90 --blockDim=64 --gridDim=1
// Lane 0 lets the other lanes go before it arrives.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void arrive(u64 *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory");
}
__device__ void wait(u64 *bar, unsigned parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(address(bar)), "r"(parity) : "memory");
  } while (!done);
}
__global__ void k() {
  __shared__ u64 b;
  unsigned t = threadIdx.x;
  if (t == 0) init(&b, 1);
  __syncthreads();
  if (t >= 32) {
    asm volatile("barrier.sync 1, 64;" ::: "memory");
    return;
  }
  if (t == 0) arrive(&b);
  wait(&b, 0);
  asm volatile("barrier.arrive 1, 64;" ::: "memory");
}
