//xfail:barrier-divergence
//--arch=sm_90 --blockDim=64 --gridDim=1
// The consumers wait for one slot more than is filled.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void arrive(unsigned long long *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory");
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" //~ barrier-divergence
                 : "=r"(done) : "r"(address(bar)), "r"(parity) : "memory");
  } while (!done);
}

__global__ void ring(const float *in, float *out, int steps) {
  __shared__ float slots[2][32];
  __shared__ unsigned long long full[2], empty[2];
  unsigned t = threadIdx.x, lane = t % 32;
  if (t == 0)
    for (int s = 0; s < 2; s++) {
      init(&full[s], 32);
      init(&empty[s], 32);
    }
  __syncthreads();
  float sum = 0;
  if (t < 32) {
    for (int i = 0; i < steps; i++) {
      wait(&empty[i % 2], (i / 2 & 1) ^ 1);
      slots[i % 2][lane] = in[lane];
      arrive(&full[i % 2]);
    }
  } else {
    for (int i = 0; i <= steps; i++) {
      wait(&full[i % 2], i / 2 & 1);
      sum += slots[i % 2][31 - lane];
      arrive(&empty[i % 2]);
    }
  }
  out[t] = sum;
}
