//xfail:assertion
//--blockDim=64 --gridDim=1

// The sum has an `__assume` of its own, which does not end the postcondition.
__device__ void set(unsigned *a) {
  __ensures(a[threadIdx.x] == __add_noovfl_unsigned_int(1, 0)); //~ assertion
  a[threadIdx.x] = 2;
}

__global__ void twice(unsigned *a) {
  a[threadIdx.x] = 1;
  set(a);
}
