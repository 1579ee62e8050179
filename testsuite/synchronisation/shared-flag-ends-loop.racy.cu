//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// A loop may end on a shared flag only if all threads read the same cell.
__global__ void k(int *g) {
  __shared__ int done[32];
  do {
    __syncthreads();
    done[threadIdx.x] = g[threadIdx.x]++;
    __syncthreads();
  } while (!done[threadIdx.x]);
}
