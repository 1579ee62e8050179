//xfail:race
//--blockDim=64 --gridDim=1
// The store follows the arrival.
#include <cuda/barrier>

__global__ void roles(int *out) {
  __shared__ int s[32];
  __shared__ cuda::barrier<cuda::thread_scope_block> bar;
  if (threadIdx.x == 0) init(&bar, 64);
  __syncthreads();
  if (threadIdx.x < 32) {
    bar.arrive_and_wait();
    s[threadIdx.x] = 1; //~ race
  } else {
    bar.arrive_and_wait();
    out[threadIdx.x] = s[threadIdx.x - 32]; //~ race
  }
}
