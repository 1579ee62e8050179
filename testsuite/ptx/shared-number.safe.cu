//pass
//--blockDim=64 --gridDim=1

// `__syncthreads` is the named barrier 0, so the two warps meet.
__global__ void hand_over(int *out) {
  __shared__ int cells[32];
  if (threadIdx.x < 32) {
    cells[threadIdx.x] = 1;
    __syncthreads();
  } else {
    asm volatile("bar.sync 0, 64;");
    out[threadIdx.x] = cells[threadIdx.x - 32];
  }
}
