//xfail:race
//--blockDim=32 --gridDim=1
// A warp barrier orders only the lanes in its mask.
__global__ void k(int *g) {
  __shared__ int s[32];
  s[threadIdx.x] = threadIdx.x; //~ race
  __syncwarp(threadIdx.x < 16 ? 0x0000ffff : 0xffff0000);
  g[threadIdx.x] = s[threadIdx.x ^ 16]; //~ race
}
