//xfail:NOT_ALL_VERIFIED
//--blockDim=32 --gridDim=2
// Without a fence the flag orders nothing.
__global__ void k(int *data, int *flag, int *out) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    data[0] = 1; //~ race
    atomicExch(flag, 1);
  } else if (atomicAdd(flag, 0) == 1) {
    out[0] = data[0]; //~ race
  }
}
