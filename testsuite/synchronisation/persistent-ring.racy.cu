//xfail:race
//--arch=sm_90 --blockDim=64 --gridDim=1
// The slot is given back before it is read.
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
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(address(bar)), "r"(parity) : "memory");
  } while (!done);
}

constexpr int STAGES = 3;
__global__ void ring(const float *in, float *out, int tiles, int steps) {
  __shared__ float slots[STAGES][32];
  __shared__ unsigned long long full[STAGES], empty[STAGES];
  unsigned t = threadIdx.x, lane = t % 32;
  if (t < STAGES) {
    init(&full[t], 32);
    init(&empty[t], 32);
  }
  __syncthreads();
  int stage = 0, phase = 0;
  float sum = 0;
  if (t < 32) {
    for (int tile = 0; tile < tiles; tile++)
      for (int i = 0; i < steps; i++) {
        wait(&empty[stage], phase ^ 1);
        slots[stage][lane] = in[lane]; //~ race
        arrive(&full[stage]);
        if (++stage == STAGES) stage = 0, phase ^= 1;
      }
  } else {
    for (int tile = 0; tile < tiles; tile++)
      for (int i = 0; i < steps; i++) {
        wait(&full[stage], phase);
        arrive(&empty[stage]);
        sum += slots[stage][31 - lane]; //~ race
        if (++stage == STAGES) stage = 0, phase ^= 1;
      }
  }
  out[t] = sum;
}
