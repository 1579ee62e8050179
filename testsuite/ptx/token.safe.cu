//pass
//--arch=sm_90a --blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// The token stands for the phase of the thread's arrival.
__global__ void mirror(int *out) {
  __shared__ int cells[64];
  __shared__ unsigned long long written;
  unsigned bar = address(&written);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(bar));
  __syncthreads();
  unsigned long long token;
  cells[threadIdx.x] = 1;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : "r"(bar));
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.test_wait.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(bar), "l"(token));
  out[threadIdx.x] = cells[63 - threadIdx.x];
}
