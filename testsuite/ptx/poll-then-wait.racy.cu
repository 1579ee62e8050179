//xfail:race
//--arch=sm_90a --blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// A thread whose first poll fails tries only once more.
__device__ bool poll(unsigned bar, unsigned parity) {
  unsigned is_over;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(is_over) : "r"(bar), "r"(parity));
  return is_over;
}

__global__ void mirror(int *out) {
  __shared__ int cells[64];
  __shared__ unsigned long long written;
  unsigned bar = address(&written);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(bar));
  __syncthreads();
  cells[threadIdx.x] = 1; //~ race
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(bar));
  if (!poll(bar, 0)) poll(bar, 0);
  out[threadIdx.x] = cells[63 - threadIdx.x]; //~ race
}
