//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// Lanes 8 to 15 are not in the mask that they give.
__global__ void mirror(int *out) {
  __shared__ int cell[16];
  unsigned team = __ballot_sync(0xffffffff, threadIdx.x < 8);
  if (threadIdx.x < 16) {
    cell[threadIdx.x] = threadIdx.x; //~ race
    __syncwarp(team); //~ barrier-divergence
    out[threadIdx.x] = cell[15 - threadIdx.x]; //~ race
  }
}
