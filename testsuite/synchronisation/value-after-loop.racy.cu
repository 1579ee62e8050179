//xfail:race
//--blockDim=32 --gridDim=1
// A loop that does not turn leaves the old values.
__global__ void k(int *g, int n) {
  __shared__ unsigned s[32];
  s[threadIdx.x] = 0;
  __syncthreads();
  for (int i = 0; i < n; i++) {
    s[threadIdx.x] = threadIdx.x;
    __syncthreads();
  }
  g[s[threadIdx.x]] = threadIdx.x; //~ race
}
