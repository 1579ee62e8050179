//pass
//--blockDim=64 --gridDim=1

// Each warp has a barrier of its own, and both of its halves meet there.
__global__ void swap(int *out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = 1;
  __barrier_sync_count(1 + threadIdx.x / 32, 32);
  out[threadIdx.x] = cells[threadIdx.x ^ 16];
}
