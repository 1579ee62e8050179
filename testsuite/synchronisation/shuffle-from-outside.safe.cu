//pass
//--blockDim=32 --gridDim=1
// Each lane asks another lane of the mask.
__global__ void fill(int *out) {
  if (threadIdx.x < 16) out[__shfl_xor_sync(0xffff, threadIdx.x, 1)] = 1;
}
