//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// A loop may end on a shared flag only if all threads read the same cell.
__global__ void k(int *g) { //~ barrier-divergence
  __shared__ int done[32];
  do {
    __syncthreads(); //~ barrier-divergence
    done[threadIdx.x] = g[threadIdx.x]++;
    __syncthreads(); // not at fault, but unproved once the first may diverge //~ barrier-divergence
  } while (!done[threadIdx.x]);
}
