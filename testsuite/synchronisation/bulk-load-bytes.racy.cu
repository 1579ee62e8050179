//xfail:race
//--arch=sm_90 --blockDim=160 --gridDim=2
// expect_tx counts one of the two copies, so the phase completes when either lands, and the other is read in flight.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void arrive(unsigned long long *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory");
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  asm volatile("{ .reg .pred p;\n" //~ barrier-divergence
               "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
               "@p bra READY;\n"
               "bra AGAIN;\n"
               "READY: }" ::"r"(address(bar)), "r"(parity) : "memory");
}
__device__ void expect(unsigned long long *bar, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address(bar)), "r"(bytes) : "memory"); //~ barrier-divergence
}
__device__ void load(void *to, const void *from, unsigned bytes, unsigned long long *bar) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" //~ barrier-divergence, race
               ::"r"(address(to)), "l"(from), "r"(bytes), "r"(address(bar)) : "memory");
}
__device__ void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }

constexpr int STAGES = 4, BYTES = 128 * sizeof(float);

// Thread 0 produces, and warps 1 to 4 consume.
__global__ void dot_tiles(const float *a, const float *b, float *out, int tiles) {
  __shared__ __align__(128) float left[STAGES][128], right[STAGES][128];
  __shared__ unsigned long long full[STAGES], empty[STAGES];
  if (threadIdx.x == 0) {
    for (int s = 0; s < STAGES; s++) {
      init(&full[s], 1);
      init(&empty[s], 128);
    }
    proxy_fence();
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int i = 0; i < tiles; i++) {
      int s = i % STAGES;
      wait(&empty[s], (i / STAGES & 1) ^ 1);
      expect(&full[s], BYTES);
      load(left[s], a + (size_t)i * 128, BYTES, &full[s]);
      load(right[s], b + (size_t)i * 128, BYTES, &full[s]);
    }
  } else if (threadIdx.x >= 32) {
    unsigned t = threadIdx.x - 32;
    float sum = 0;
    for (int i = 0; i < tiles; i++) {
      int s = i % STAGES;
      wait(&full[s], i / STAGES & 1);
      sum += left[s][t] * right[s][t]; //~ race
      proxy_fence();
      arrive(&empty[s]);
    }
    out[blockIdx.x * 128 + t] = sum;
  }
}
