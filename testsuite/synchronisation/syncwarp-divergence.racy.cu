//xfail:barrier-divergence
//--blockDim=64 --gridDim=1
// Half of the lanes in the mask wait at __syncwarp, and the others, which have not exited, at __syncthreads.
__global__ void half_warp(int *out) {
  if (threadIdx.x % 32 < 16) __syncwarp(0xffffffff); //~ barrier-divergence
  __syncthreads(); //~ barrier-divergence
  out[threadIdx.x] = 1;
}
