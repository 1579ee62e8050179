//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=2
// Groups 0 to i + 1 are committed and two may stay pending, so tile i can still be in flight when another thread reads it.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void copy16(void *to, const void *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address(to)), "l"(from) : "memory"); //~ race
}
__device__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int N> __device__ void wait_group() { asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory"); }

constexpr int STAGES = 3;

__global__ void stages(const float4 *in, float *out, int tiles) {
  __shared__ float4 slots[STAGES][64];
  unsigned t = threadIdx.x;
  for (int i = 0; i < STAGES - 1; i++) {
    if (i < tiles) copy16(&slots[i][t], in + i * 64 + t);
    commit();
  }
  float sum = 0;
  for (int i = 0; i < tiles; i++) {
    wait_group<STAGES - 1>();
    __syncthreads();
    unsigned next = (unsigned)i + STAGES - 1;
    if (next < (unsigned)tiles) copy16(&slots[next % STAGES][t], in + (size_t)next * 64 + t);
    commit();
    sum += slots[i % STAGES][63 - t].x; //~ race
  }
  out[blockIdx.x * 64 + t] = sum;
}
