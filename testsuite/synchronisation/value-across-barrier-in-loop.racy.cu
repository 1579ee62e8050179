//xfail:race
//--blockDim=32 --gridDim=1
// Each turn takes its index from what a neighbour wrote in that turn.
__global__ void k(int *g, int n) {
  __shared__ unsigned s[32];
  for (int i = 0; i < n; i++) {
    s[threadIdx.x] = i < 2 ? threadIdx.x : threadIdx.x / 2;
    __syncthreads();
    g[s[threadIdx.x ^ 1]] = threadIdx.x; //~ race
    __syncthreads();
  }
}
