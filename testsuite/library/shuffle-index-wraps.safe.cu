//pass
//--blockDim=32 --gridDim=1
// Each half of the warp reads its own first lane.
__global__ void halves(int *out) {
  int first = __shfl_sync(0xffffffff, threadIdx.x, 16, 16);
  out[first + threadIdx.x % 16] = threadIdx.x;
}
