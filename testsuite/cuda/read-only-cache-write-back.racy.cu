//xfail:race
//--blockDim=64 --gridDim=1

// The cache may hold the 7, although the cell has its first value again.
__global__ void restore(int *a, int *out) {
  int first = a[threadIdx.x];
  a[threadIdx.x] = 7;
  a[threadIdx.x] = first;
  out[threadIdx.x] = __ldg(a + threadIdx.x + 0); //~ race
}
