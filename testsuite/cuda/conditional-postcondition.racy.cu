//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A postcondition under a condition is not assumed on the other paths.
__device__ int __spec_same(int x) {
  if (x > 60) __ensures(__return_val_int() == x); //~ unsupported
  return 0;
}
__global__ void fill(int *a) { a[__spec_same(threadIdx.x)] = 1; } //~ race
