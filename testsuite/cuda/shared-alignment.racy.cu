//xfail:race
//--blockDim=64 --gridDim=1

// A variable is as aligned as it is declared.
__global__ void check(int *a) {
  __shared__ __align__(16) int tile[64];
  if ((size_t)tile % 32 != 0) a[0] = threadIdx.x; //~ race
}
