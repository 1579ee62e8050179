//pass
//--blockDim=2 --gridDim=2
// The last ticket is that of the last thread.
__global__ void gather(unsigned *count, int *parts, int *sum) {
  __requires(*count == 0);
  if (threadIdx.x == 0) parts[blockIdx.x] = 1;
  __syncthreads();
  __threadfence();
  if (atomicAdd(count, 1) == gridDim.x * blockDim.x - 1) {
    __threadfence();
    *sum = parts[0] + parts[1];
  }
}
