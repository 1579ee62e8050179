//pass
//--arch=sm_90 --blockDim=2 --gridDim=1
// Each thread sees the first phase complete before it arrives again.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count));
}
__device__ void arrive(unsigned long long *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)));
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(address(bar)), "r"(parity));
}
__global__ void twice() {
  __shared__ unsigned long long bar;
  if (threadIdx.x == 0) init(&bar, 2);
  __syncthreads();
  arrive(&bar);
  wait(&bar, 0);
  arrive(&bar);
}
