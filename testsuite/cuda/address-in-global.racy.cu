//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// An address that is stored as an integer still points where it did.
__global__ void choose(size_t *table, int *a, int *b, int c) {
  if (threadIdx.x == 0) table[0] = c ? (size_t)a : (size_t)b;
  __syncthreads();
  ((int *)table[0])[threadIdx.x] = 1; //~ unsupported
  a[threadIdx.x + 1] = 2;
}
