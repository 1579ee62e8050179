//xfail:race
//--blockDim=32 --gridDim=1
// A lane's partner is in another team.
__global__ void swap_pairs(int *v) {
  const unsigned lane = threadIdx.x;
  v[lane] = lane; //~ race
  __syncwarp(0xffu << (lane / 8 * 8));
  v[32 + lane] = v[lane ^ 8]; //~ race
}
