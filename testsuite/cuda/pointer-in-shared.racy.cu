//xfail:race
//--blockDim=64 --gridDim=1

// A pointer keeps its target in shared memory.
__global__ void publish(int *out) {
  __shared__ int *rows[64];
  rows[threadIdx.x] = out + threadIdx.x;
  *rows[threadIdx.x] = 1; //~ race
  out[threadIdx.x + 1] = 2; //~ race
}
