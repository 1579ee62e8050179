//pass
//--blockDim=64 --gridDim=1
// One thread allocates for the block, and each writes a cell of its own.
__global__ void k() {
  __shared__ int *cells;
  if (threadIdx.x == 0) cells = new int[64];
  __syncthreads();
  cells[threadIdx.x] = threadIdx.x;
}
