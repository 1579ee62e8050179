//xfail:NOT_ALL_VERIFIED
//--arch=sm_80 --blockDim=32 --gridDim=1 --allow-early-exit
// Each half of the warp waits for the other.
__global__ void k() {
  if (threadIdx.x < 16) __syncthreads(); //~ barrier-divergence
  __syncwarp(); //~ barrier-divergence
}
