//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// The difference of pointers into two buffers leads from one into the other.
__global__ void rebase(int *a, int *b) {
  (a + (b - a))[threadIdx.x] = 1; //~ unsupported
  b[threadIdx.x + 1] = 2;
}
