//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// Lane 16 votes, and is not in the mask.
__global__ void poll(const int *in, int *out) {
  if (threadIdx.x < 17) out[threadIdx.x] = __any_sync(0xffff, in[threadIdx.x]); //~ barrier-divergence
}
