//xfail:race
//--blockDim=32 --gridDim=1
// After a warp barrier a lane sees what its neighbour wrote.
__global__ void k(int *g) {
  __shared__ int s[32];
  s[threadIdx.x] = threadIdx.x;
  __syncwarp();
  s[threadIdx.x ^ 1] = 0;
  __syncwarp();
  g[s[threadIdx.x]] = threadIdx.x; //~ race
}
