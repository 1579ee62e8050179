//pass
//--blockDim=64 --gridDim=1
// The flag is cleared before a barrier.
__global__ void hand_over(int *out) {
  __shared__ int flag, box;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    box = 7;
    __threadfence_block();
    atomicExch(&flag, 1);
  } else if (threadIdx.x == 32) {
    while (atomicAdd(&flag, 0) == 0) {}
    __threadfence_block();
    *out = box;
  }
}
