//xfail:NOT_ALL_VERIFIED
//--blockDim=32 --gridDim=1
// What comes from a lane that has returned is undefined.
__global__ void fill(int *out) {
  if (threadIdx.x == 0) return;
  int first = __shfl_sync(0xffffffff, threadIdx.x, 0);
  out[first == 0 ? threadIdx.x : 0] = 1; //~ race
}
