//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// The maximum is taken as unsigned, so it is the negative one and some lanes skip the barrier.
__global__ void largest() {
  unsigned most = __reduce_max_sync(0xffffffff, threadIdx.x - 1);
  if (most < 32 || threadIdx.x == 0) __syncthreads();
}
