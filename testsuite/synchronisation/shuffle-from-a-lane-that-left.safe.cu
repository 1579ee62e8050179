//pass
//--blockDim=32 --gridDim=1
// A lane may return while others shuffle.
__global__ void fill(int *out) {
  if (threadIdx.x == 0) return;
  int first = __shfl_sync(0xffffffff, threadIdx.x, 0);
  out[threadIdx.x] = first;
}
