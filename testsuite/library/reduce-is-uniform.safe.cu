//pass
//--blockDim=32 --gridDim=1
// All lanes get one maximum, so they agree on the barrier.
__global__ void largest() {
  unsigned most = __reduce_max_sync(0xffffffff, threadIdx.x - 1);
  if (most < 32) __syncthreads();
}
