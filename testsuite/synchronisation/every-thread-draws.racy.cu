//xfail:race
//--blockDim=2 --gridDim=2
// Both threads of one block can draw the first two tickets.
__global__ void gather(unsigned *count, int *parts, int *sum) {
  __requires(*count == 0);
  if (threadIdx.x == 0) parts[blockIdx.x] = 1; //~ race
  __syncthreads();
  __threadfence();
  if (atomicAdd(count, 1) == gridDim.x - 1) {
    __threadfence();
    *sum = parts[0] + parts[1]; //~ race
  }
}
