//xfail:NOT_ALL_VERIFIED
//--blockDim=32 --gridDim=1
// What comes from a lane outside the mask is undefined.
__global__ void fill(int *out) {
  if (threadIdx.x < 16) out[__shfl_xor_sync(0xffff, threadIdx.x, 16)] = 1; //~ race
}
