//xfail:race
//--blockDim=64 --gridDim=1

// A pointer keeps its target while it is an integer.
__global__ void by_address(int *a) {
  int *own = (int *)((size_t)a + threadIdx.x * 2 / 4 * 4);
  *own = threadIdx.x; //~ race
}
