//pass
//--blockDim=32 --gridDim=1
// Lane 0 keeps its own value, and is left out.
__global__ void shift(int *out) {
  int previous = __shfl_up_sync(0xffffffff, threadIdx.x, 1);
  if (threadIdx.x != 0) out[previous] = 1;
}
