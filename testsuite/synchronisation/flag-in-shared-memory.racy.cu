//xfail:race
//--blockDim=64 --gridDim=1
// Shared memory starts with any value.
__global__ void hand_over(int *out) {
  __shared__ int flag, box;
  __syncthreads();
  if (threadIdx.x == 0) {
    box = 7; //~ race
    __threadfence_block();
    atomicExch(&flag, 1);
  } else if (threadIdx.x == 32) {
    while (atomicAdd(&flag, 0) == 0) {}
    __threadfence_block();
    *out = box; //~ race
  }
}
