//xfail:race
//
// Thread 0 reuses lds[0] while other waves may still be reading the scale from it.
#include <hip/hip_runtime.h>

__global__ void scale_and_swap(float* rows, const float* scales) {
  __shared__ float lds[256];
  unsigned me = hipThreadIdx_x, i = hipBlockIdx_x * hipBlockDim_x + me;
  if (me == 0) lds[0] = scales[hipBlockIdx_x];
  __syncthreads();
  float scale = lds[0]; //~ race
  lds[me] = rows[i] * scale; //~ race
  __syncthreads();
  rows[i] = lds[me ^ 128];
}

void launch(float* rows, const float* scales) {
  hipLaunchKernelGGL(scale_and_swap, dim3(4), dim3(256), 0, 0, rows, scales);
}
