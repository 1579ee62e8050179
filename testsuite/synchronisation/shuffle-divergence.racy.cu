//xfail:barrier-divergence
//--blockDim=64 --gridDim=1
// The shuffle waits for all 32 lanes, and half of them, which have not exited, wait at __syncthreads.
__global__ void half_warp(int *out) {
  int v = threadIdx.x;
  if (threadIdx.x % 32 < 16) v += __shfl_xor_sync(0xffffffff, v, 1); //~ barrier-divergence
  __syncthreads(); //~ barrier-divergence
  out[threadIdx.x] = v;
}
