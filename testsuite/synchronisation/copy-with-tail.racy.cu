//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=1
// The last step commits nothing, so its wait leaves the copy that it needs.
__device__ void copy16(void *to, const void *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from)); //~ race
}
__device__ void commit() { asm volatile("cp.async.commit_group;"); }
template <int N> __device__ void wait_group() { asm volatile("cp.async.wait_group %0;" ::"n"(N)); }
__global__ void stages(const float4 *in, float *out, int tiles, int steps) {
  __shared__ float4 slots[2][64];
  unsigned t = threadIdx.x;
  float sum = 0;
  for (int tile = 0; tile < tiles; tile++) {
    if (steps <= 0) break;
    copy16(&slots[0][t], in + t);
    commit();
    int slot = 0;
    for (int i = 0; i < steps; i++) {
      if (i + 1 < steps) {
        copy16(&slots[slot ^ 1][t], in + t);
        commit();
        wait_group<1>();
      } else {
        wait_group<1>();
      }
      __syncthreads();
      sum += slots[slot][63 - t].x; //~ race
      __syncthreads();
      slot ^= 1;
    }
  }
  out[t] = sum;
}
