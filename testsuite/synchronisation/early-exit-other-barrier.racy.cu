//xfail:barrier-divergence
//--blockDim=32 --gridDim=1 --allow-early-exit
// A thread may end early, but may not wait at another barrier.
__global__ void k(int *g) {
  if (threadIdx.x >= 16) {
    __syncthreads(); //~ barrier-divergence
    return;
  }
  __syncthreads(); //~ barrier-divergence
}
