//xfail:barrier-divergence
//--blockDim=64 --gridDim=1

// The result of `__syncthreads_or` is the same in the whole block.
__global__ void vote(const int *in) { //~ barrier-divergence
  bool mine = in[threadIdx.x] > 0;
  bool anyone = __syncthreads_or(mine);
  if (mine) __syncthreads(); //~ barrier-divergence
}
