//pass
//--blockDim=64 --gridDim=1

// The distance between two buffers leads from the one into the other.
__global__ void hop(char *a, char *b) {
  __shared__ long distance[64];
  distance[threadIdx.x] = (long)b - (long)b;
  a[distance[threadIdx.x] + threadIdx.x] = 1;
  b[threadIdx.x + 1] = 2;
}
