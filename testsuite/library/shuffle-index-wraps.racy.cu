//xfail:race
//--blockDim=32 --gridDim=1
// The whole warp reads lane 16.
__global__ void halves(int *out) {
  int first = __shfl_sync(0xffffffff, threadIdx.x, 16, 32);
  out[first + threadIdx.x % 16] = threadIdx.x; //~ race
}
