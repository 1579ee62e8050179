//xfail:race
//--blockDim=64 --gridDim=1

// The compiler may rely on __builtin_assume, and so may a proof.
__global__ void spread(int *a, int step) {
  __builtin_assume(step == 0);
  a[threadIdx.x * step] = threadIdx.x; //~ race
}
