//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// The distance between two buffers leads from one into the other.
__global__ void rebase(int *a, int *b) {
  size_t distance = (size_t)b - (size_t)a;
  ((int *)((size_t)a + distance))[threadIdx.x] = 1; //~ unsupported
  b[threadIdx.x + 1] = 2;
}
