//pass
//--arch=sm_90 --blockDim=2 --gridDim=1
// Both sides take the barriers in turn.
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
__global__ void ring(int *out, int steps) {
  __shared__ int slots[2];
  __shared__ unsigned long long full[2], empty[2];
  if (threadIdx.x == 0)
    for (int s = 0; s < 2; s++) {
      init(&full[s], 1);
      init(&empty[s], 1);
    }
  __syncthreads();
  for (int i = 0; i < steps; i++) {
    if (threadIdx.x == 0) {
      wait(&empty[i % 2], (i / 2 & 1) ^ 1);
      slots[i % 2] = i;
      arrive(&full[i % 2]);
    } else {
      wait(&full[i % 2], i / 2 & 1);
      *out += slots[i % 2];
      arrive(&empty[i % 2]);
    }
  }
}
