//xfail:race
//--blockDim=64 --gridDim=1

// An arrival waits for nobody.
__global__ void hand_over(int *out) {
  __shared__ int cells[32];
  if (threadIdx.x < 32) {
    cells[threadIdx.x] = 1; //~ race
    __syncthreads();
  } else {
    asm volatile("bar.arrive 0, 64;");
    out[threadIdx.x] = cells[threadIdx.x - 32]; //~ race
  }
}
