//xfail:race
//--blockDim=64 --gridDim=1

// A pointer may have several targets.
__global__ void either(int *a, int *b) {
  int *p = threadIdx.x % 2 ? a : b;
  p[threadIdx.x / 4] = threadIdx.x; //~ race
}
