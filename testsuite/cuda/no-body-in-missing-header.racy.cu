//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A body in a header that is missing could write a static variable.
static __device__ int cell;
__device__ void bump(int);
#include "bump.inl"
__global__ void count(int *out) { //~ unsupported
  bump(1);
  out[threadIdx.x] = cell;
}
