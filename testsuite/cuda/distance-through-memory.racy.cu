//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// The distance between two buffers leads from the one into the other.
__global__ void hop(char *a, char *b) {
  __shared__ long distance[64];
  distance[threadIdx.x] = (long)b - (long)a;
  a[distance[threadIdx.x] + threadIdx.x] = 1; //~ unsupported
  b[threadIdx.x + 1] = 2;
}
