//pass
//--arch=sm_90 --blockDim=64 --gridDim=1
// A block barrier orders the arrival before the invalidation.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void inval(u64 *bar) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(address(bar)) : "memory");
}
__device__ void arrive(u64 *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory");
}
__global__ void k(int *flag) {
  __requires(*flag == 0);
  __shared__ u64 b;
  if (threadIdx.x == 0) init(&b, 1);
  __syncthreads();
  if (threadIdx.x == 0) arrive(&b);
  __syncthreads();
  if (threadIdx.x == 32) {
    inval(&b);
    __threadfence();
    atomicExch(flag, 1);
  }
}
