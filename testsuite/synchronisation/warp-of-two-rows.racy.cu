//xfail:race
//--blockDim=[16,4] --gridDim=1
// A warp holds two rows of 16 threads.
__global__ void k(int *g) {
  __shared__ int s[4][16];
  s[threadIdx.y][threadIdx.x] = threadIdx.y; //~ race
  __syncwarp();
  g[threadIdx.y * 16 + threadIdx.x] = s[threadIdx.y ^ 2][threadIdx.x]; //~ race
}
