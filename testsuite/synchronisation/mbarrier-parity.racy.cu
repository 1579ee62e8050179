//xfail:race
//--arch=sm_90 --blockDim=96 --gridDim=2
// On the second lap a wait for parity 0 is answered by the first lap's phase, so a consumer reads while the slot is refilled.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void arrive(unsigned long long *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory"); //~ barrier-divergence
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" //~ barrier-divergence
                 : "=r"(done) : "r"(address(bar)), "r"(parity) : "memory");
  } while (!done);
}

constexpr int STAGES = 3;

// Warp 0 produces, and warps 1 and 2 consume.
__global__ void ring(const float *in, float *out, int steps) {
  __shared__ float slots[STAGES][32];
  __shared__ unsigned long long full[STAGES], empty[STAGES];
  unsigned t = threadIdx.x, lane = t % 32;
  if (t == 0)
    for (int s = 0; s < STAGES; s++) {
      init(&full[s], 32);
      init(&empty[s], 64);
    }
  __syncthreads();
  int stage = 0;
  unsigned phase = 0;
  float sum = 0;
  for (int i = 0; i < steps; i++) {
    if (t < 32) {
      wait(&empty[stage], phase ^ 1);
      slots[stage][lane] = in[(size_t)i * 32 + lane]; //~ race
      arrive(&full[stage]);
    } else {
      wait(&full[stage], 0);
      sum += slots[stage][31 - lane]; //~ race
      arrive(&empty[stage]);
    }
    if (++stage == STAGES) {
      stage = 0;
      phase ^= 1;
    }
  }
  out[blockIdx.x * 96 + t] = sum;
}
