//pass
//--blockDim=32 --gridDim=1
// Every lane that votes is in the mask.
__global__ void poll(const int *in, int *out) {
  if (threadIdx.x < 16) out[threadIdx.x] = __any_sync(0xffff, in[threadIdx.x]);
}
