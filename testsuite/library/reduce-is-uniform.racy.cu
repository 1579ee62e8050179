//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// Lane 0 goes to the barrier whatever the maximum is.
__global__ void largest() { //~ barrier-divergence
  unsigned most = __reduce_max_sync(0xffffffff, threadIdx.x - 1);
  if (most < 32 || threadIdx.x == 0) __syncthreads(); //~ barrier-divergence
}
