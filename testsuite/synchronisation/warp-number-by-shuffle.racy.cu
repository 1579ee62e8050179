//xfail:race
//--blockDim=128 --gridDim=1
// The shuffle gives every warp lane 0's remainder, which is 0, so all four warps write one row.
__global__ void fill(int *rows) {
  int warp = __shfl_sync(0xffffffff, threadIdx.x % 32, 0);
  rows[warp * 32 + threadIdx.x % 32] = threadIdx.x; //~ race
}
