//xfail:barrier-divergence
//--blockDim=32 --gridDim=1 --allow-early-exit
// A thread that leaves a loop early must end, and meet no later barrier.
__global__ void k(int *g, int n) {
  for (int i = 0; i < n; i++) {
    if (i == threadIdx.x) break;
    __syncthreads(); //~ barrier-divergence
  }
  __syncthreads(); //~ barrier-divergence
}
