//xfail:race
//--blockDim=64 --gridDim=1
// The code that nvcc compiles is checked, though clang reads it.
__global__ void store(int *a) {
#if defined(__NVCC__) && !defined(__clang__)
  a[0] = threadIdx.x; //~ race
#else
  a[threadIdx.x] = threadIdx.x;
#endif
}
