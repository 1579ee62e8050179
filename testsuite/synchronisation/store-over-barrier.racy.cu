//xfail:NOT_ALL_VERIFIED
//--arch=sm_90 --blockDim=32 --gridDim=1
// The data overwrites the barrier.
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
__global__ void overlay(int *out) {
  __shared__ unsigned long long cells[33];
  unsigned t = threadIdx.x;
  if (t == 0) init(&cells[0], 32);
  __syncthreads();
  cells[t] = t; //~ invalid-access
  __syncthreads();
  arrive(&cells[0]);
  wait(&cells[0], 0);
}
