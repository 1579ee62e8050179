//xfail:race
//--blockDim=32 --gridDim=1
// Lane 0 keeps its own value, which lane 1 gets too.
__global__ void shift(int *out) {
  int previous = __shfl_up_sync(0xffffffff, threadIdx.x, 1);
  if (threadIdx.x != 31) out[previous] = 1; //~ race
}
