//xfail:barrier-divergence
//--arch=sm_90 --blockDim=2 --gridDim=1
// One thread's two arrivals may fill the first phase.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count));
}
__device__ void arrive(unsigned long long *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar))); //~ barrier-divergence
}
__global__ void twice() {
  __shared__ unsigned long long bar;
  if (threadIdx.x == 0) init(&bar, 2);
  __syncthreads();
  arrive(&bar);
  arrive(&bar);
}
