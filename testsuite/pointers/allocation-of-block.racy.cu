//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1
// One thread allocates for the block, and two threads write each cell.
__global__ void k() {
  __shared__ int *cells;
  if (threadIdx.x == 0) cells = new int[64];
  __syncthreads();
  cells[threadIdx.x / 2] = threadIdx.x; //~ race
}
