//pass
//--blockDim=64 --gridDim=1

// An address that is stored as an integer still points where it did.
__global__ void choose(size_t *table, int *a, int *b, int c) {
  if (threadIdx.x == 0) b[0] = c;
  __syncthreads();
  ((int *)table[0])[threadIdx.x] = 1;
  a[threadIdx.x + 1] = 2;
}
