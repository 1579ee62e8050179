//xfail:race
//--blockDim=32 --gridDim=1
// A warp barrier that is skipped in some turns orders only the others.
__global__ void k(int *g, int n) {
  __shared__ int s[32];
  for (int i = 0; i < n; i++) {
    s[threadIdx.x] = i; //~ race
    if (i != 3) __syncwarp();
    g[threadIdx.x] += s[threadIdx.x ^ 1]; //~ race
    __syncwarp();
  }
}
