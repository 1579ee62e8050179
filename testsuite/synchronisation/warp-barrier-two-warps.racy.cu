//xfail:race
//--blockDim=64 --gridDim=1
// A warp barrier does not order two warps.
__global__ void k(int *g) {
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x; //~ race
  __syncwarp();
  g[threadIdx.x] = s[threadIdx.x ^ 32]; //~ race
}
