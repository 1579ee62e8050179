//pass
//--blockDim=64 --gridDim=2
// Signed indices, a vector access, a private array, an atomic, a vote and a warp's barrier.
__global__ void tiles(float *in, float4 *out, int *count, int n) {
  __shared__ float tile[64];
  float own[4];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  own[n & 3] = in[i + n];
  tile[threadIdx.x] = own[i & 3];
  int busy = __syncthreads_count(i < n);
  __syncwarp();
  out[i] = ((float4 *)tile)[threadIdx.x / 4];
  atomicAdd(count, busy);
}
