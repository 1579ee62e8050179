//xfail:NOT_ALL_VERIFIED
//--arch=sm_90 --blockDim=64 --gridDim=1 --only-divergence
// With races unchecked, nothing keeps the invalidation after the arrival.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void inval(u64 *bar) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(address(bar)) : "memory"); //~ barrier-divergence
}
__device__ void arrive(u64 *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory"); //~ barrier-divergence
}
__global__ void k() {
  __shared__ u64 b;
  if (threadIdx.x == 0) init(&b, 64);
  __syncthreads();
  arrive(&b);
  if (threadIdx.x == 0) inval(&b);
}
