//xfail:race
//--blockDim=64 --gridDim=1

// The store comes after the barrier.
__global__ void swap(int *out) {
  __shared__ int cells[64];
  __barrier_sync_count(1 + threadIdx.x / 32, 32);
  cells[threadIdx.x] = 1; //~ race
  out[threadIdx.x] = cells[threadIdx.x ^ 16]; //~ race
}
