//pass
//--blockDim=32 --gridDim=1

// Lane 0 moves a pointer that it has just used, and all lanes use it in the next turn.
__global__ void walk(const unsigned char *bytes, int *sums, int steps) {
  __shared__ const unsigned char *at;
  if (threadIdx.x == 0) at = bytes;
  __syncwarp();
  for (int step = 0; step < steps; step++) {
    sums[threadIdx.x] += at[threadIdx.x];
    __syncwarp();
    if (threadIdx.x == 0) at = at + at[0];
    __syncwarp();
  }
}
