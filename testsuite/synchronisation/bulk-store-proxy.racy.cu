//xfail:race
//--arch=sm_90 --blockDim=128 --gridDim=2
// The stores use the generic proxy and the bulk copy reads through the async proxy; a barrier alone does not order across proxies.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

__global__ void scale(const float *in, float *out, int tiles) {
  __shared__ __align__(128) float tile[128];
  for (int i = 0; i < tiles; i++) {
    size_t first = ((size_t)i * gridDim.x + blockIdx.x) * 128;
    tile[threadIdx.x] = 2 * in[first + threadIdx.x]; //~ race
    __syncthreads();
    if (threadIdx.x == 0) {
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512;" //~ race
                   ::"l"(out + first), "r"(address(tile)) : "memory");
      asm volatile("cp.async.bulk.commit_group;" ::: "memory");
      asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    }
    __syncthreads();
  }
}
