//pass
//--arch=sm_80 --blockDim=64 --gridDim=1
// A warp barrier after the wait passes the copy on to the other lanes.
__device__ void copy16(void *to, const void *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from));
}
__device__ void commit() { asm volatile("cp.async.commit_group;"); }
template <int N> __device__ void wait_group() { asm volatile("cp.async.wait_group %0;" ::"n"(N)); }
__global__ void rows(const float4 *in, float *out, int steps) {
  __shared__ float4 slots[64];
  unsigned t = threadIdx.x;
  float sum = 0;
  for (int i = 0; i < steps; i++) {
    copy16(&slots[t], in + t);
    commit();
    wait_group<0>();
    __syncwarp();
    sum += slots[t ^ 1].x;
    __syncwarp();
  }
  out[t] = sum;
}
